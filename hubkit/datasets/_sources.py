"""Sources that are not one file: shards, and other libraries' objects."""

import glob
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pandas as pd

from hubkit._core import PathLike, counted
from hubkit.datasets._open import format_suffix, naming
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable, concatenate
from hubkit.datasets.formats import check_is_file, read_table
from hubkit.datasets.formats._embeddings import embedding_tables, names_vectors, vector_columns
from hubkit.datasets.formats._faiss import is_faiss_index, table_of_index
from hubkit.datasets.formats._hdf5 import is_anndata, table_of_anndata
from hubkit.datasets.formats._json_lines import (
    JSON_LINES,
    frame_of_records,
    read_json_parts,
    records,
)
from hubkit.datasets.formats._parquet import (
    first_frame,
    folder_parts,
    in_natural_order,
    is_parquet_folder,
    read_parquet_parts,
)
from hubkit.datasets.formats._vectors import VECS_TYPES

_SHARDED = {".parquet", ".npy", ".npz", ".safetensors", ".h5", *JSON_LINES, *VECS_TYPES}


class FaissIndex(Protocol):
    ntotal: int


class AnnData(Protocol):
    obsm: Any


VectorHolder: TypeAlias = FaissIndex | AnnData
SourceLike: TypeAlias = PathLike | Sequence[PathLike] | VectorHolder | pd.DataFrame


def holds_vectors(source: object) -> bool:
    """Whether this is a faiss index or an AnnData. Neither library is imported to find out."""
    return is_faiss_index(source) or is_anndata(source)


def held_matrix(source: Any) -> Any:
    """The matrix of a faiss index or an AnnData, and anything else as it is."""
    return (
        read_object(source, LoadOptions(label=False)).numbers if holds_vectors(source) else source
    )


def read_object(source: Any, options: LoadOptions) -> RawTable:
    """Read a faiss index, an AnnData, or a data frame with a column of vectors."""
    if is_faiss_index(source):
        return table_of_index(source)
    if is_anndata(source):
        return table_of_anndata(source, options)
    if not source.index.equals(pd.RangeIndex(len(source))) and source.index.nlevels == 1:
        source = source.assign(__index_level_0__=source.index)
        source.attrs["index"] = ["__index_level_0__"]
    if not names_vectors(source, options):
        raise ValueError(f"the data frame has no column {options.features!r} of vectors.")
    return concatenate(embedding_tables([source] if len(source) else [], options))


def find_shards(source: object) -> list[Path] | None:
    """The files of a list, or those that a pattern matches, with part-2 before part-10."""
    if isinstance(source, list | tuple):
        if not source or not all(isinstance(each, str | os.PathLike) for each in source):
            return None
        return [file for each in source for file in find_shards(each) or [Path(each).expanduser()]]
    if not isinstance(source, str | os.PathLike):
        return None
    pattern = os.path.expanduser(source)
    if not set("*?[") & set(pattern) or os.path.exists(pattern):
        return None
    files = [Path(name) for name in glob.glob(pattern, recursive=True) if os.path.isfile(name)]
    if not (files := [file for file in files if not file.name.startswith("_")]):
        raise FileNotFoundError(f"{source}: there is no such file, and none matches it.")
    return in_natural_order(files)


def read_shards(files: list[Path], options: LoadOptions) -> RawTable:
    """One table from files that each hold some of its rows."""
    for file in files:
        check_is_file(file)
    if len({file.resolve() for file in files}) < len(files):
        raise ValueError("a file is listed twice; give each shard once.")
    suffixes = {_suffix(file) for file in files}
    if len(suffixes) > 1:
        raise ValueError(f"the shards mix the formats {', '.join(sorted(suffixes))}; give one.")
    if not suffixes <= _SHARDED:  # tables under one pattern are more often separate data sets
        raise ValueError(
            f"{files[0].name} is in no format that comes in shards; give one file at a time, or "
            "their folder for a data set from each."
        )
    if suffixes == {".parquet"} and not options.transpose:
        parts = [p for file in files for p in (folder_parts(file) if file.is_dir() else [file])]
        table = concatenate(read_parquet_parts(parts, options))
    elif suffixes <= set(JSON_LINES) and not options.transpose:
        table = concatenate(read_json_parts(files, options))
    else:
        tables = [read_table(file, options) for file in files]
        for file, each in zip(files, tables, strict=True):
            if _layout(each) != _layout(tables[0]):
                raise ValueError(
                    f"{file.name} has other columns than {files[0].name}; give all shards the same."
                )
        table = concatenate(replace(each, lines=None) for each in tables)
    table.notes = [counted(len(files), "shard"), *table.notes]
    return table


def _layout(table: RawTable) -> tuple[object, ...]:
    return table.width, table.names, set(table.beside)


def _suffix(file: Path) -> str:
    with naming(file.name):
        return ".parquet" if is_parquet_folder(file) else format_suffix(file)


def shards_in(folder: Path) -> str | None:
    """The pattern for a plain folder's Parquet files, if it has any."""
    if not folder.is_dir() or is_parquet_folder(folder):
        return None
    if not (parts := [file for file in folder_parts(folder) if file.suffix == ".parquet"]):
        return None
    inner = [] if any(file.parent == folder for file in parts) else ["**"]
    return os.path.join(glob.escape(str(folder)), *inner, "*.parquet")


def embedding_columns(source: object, encoding: str | None = None) -> list[Any]:
    """The columns of vectors in a data frame, or at the start of Parquet or JSON Lines."""
    if isinstance(source, pd.DataFrame):
        return vector_columns(source)
    if holds_vectors(source):
        return []
    with suppress(ValueError, OSError):  # reading it in full will say what is wrong
        for file in find_shards(source) or [Path(os.path.expanduser(source))]:  # type: ignore[call-overload]
            if (suffix := _suffix(file)) in JSON_LINES:
                rows = islice(records(file, LoadOptions(encoding=encoding)), 100)
                frame = frame_of_records(list(rows))
            elif suffix == ".parquet":
                frame = first_frame(folder_parts(file) if file.is_dir() else [file])
            else:
                break
            if len(frame):
                return vector_columns(frame)
    return []
