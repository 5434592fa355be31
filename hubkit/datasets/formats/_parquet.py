"""Parquet files, and folders of their parts, read in batches."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from hubkit._core import listed, quoted
from hubkit.datasets._open import decoding, format_suffix, naming, open_seekable
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._embeddings import embedding_tables, names_vectors
from hubkit.datasets.formats._frames import table_of_frame

_BATCH_CELLS = 2**21
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def is_parquet_folder(path: Path) -> bool:
    """Whether this is one table in parts, as Spark and Dask write it."""
    return path.is_dir() and (path.suffix.lower() == ".parquet" or (path / "_SUCCESS").exists())


def in_natural_order(files: list[Path]) -> list[Path]:
    """With part.2 before part.10."""

    def order(file: Path) -> list[Any]:
        pieces = re.split("([0-9]+)", file.as_posix())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]

    return sorted(files, key=order)


def folder_parts(folder: Path) -> list[Path]:
    """The data files at any depth."""
    files = [
        file
        for file in folder.rglob("*")
        if file.is_file() and not any(name[0] in "._" for name in file.relative_to(folder).parts)
    ]
    return in_natural_order(files)


def read_parquet(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    if path.is_dir():
        parts = folder_parts(path)
        if parts and path.suffix.lower() != ".parquet" and format_suffix(parts[0]) != ".parquet":
            raise ValueError(
                f"{parts[0].name} is not Parquet, the only format that is read in parts; join the "
                "parts, or remove _SUCCESS to read each as a data set."
            )
        return read_parquet_parts(parts, options, path)
    return read_parquet_parts([path], options)


def read_parquet_parts(
    parts: Sequence[Path], options: LoadOptions, folder: Path | None = None
) -> Iterator[RawTable]:
    """The subfolders of `folder` may give columns their values, as in year=2024."""
    frames = _in_same_columns(_frames(parts, folder))
    if (first := next(frames, None)) is None:
        return
    if names_vectors(first, options):
        yield from embedding_tables(chain([first], frames), options)
        return
    start, names = 1, None
    for frame in chain([first], frames):
        table = table_of_frame(frame, keep_categories=False)
        if names not in (None, table.names):
            raise ValueError(f"the lists from row {start} on have another length than before.")
        names = table.names or []
        table.not_features += [names.index(name) for name in frame.attrs["index"] if name in names]
        table.lines, table.line_word = np.arange(start, start + len(frame)), "row"
        start += len(frame)
        yield table


def first_frame(parts: Sequence[Path]) -> pd.DataFrame:
    return next((frame for _, frame in _frames(parts, None)), pd.DataFrame())


def _in_same_columns(frames: Iterator[tuple[Path, pd.DataFrame]]) -> Iterator[pd.DataFrame]:
    columns = None
    for part, frame in frames:
        columns = columns or list(frame.columns)
        if odd := sorted(set(columns).symmetric_difference(frame.columns)):
            raise ValueError(
                f"{part.name} and the part before it differ in the column "
                f"{listed([quoted(name) for name in odd], 3)}; give all parts the same columns."
            )
        yield frame if list(frame.columns) == columns else frame[columns]


def _frames(parts: Sequence[Path], folder: Path | None) -> Iterator[tuple[Path, pd.DataFrame]]:
    """Yield each batch with its part. Its `attrs` name the columns that were pandas' index."""
    from pyarrow.parquet import ParquetFile

    indexes = [_saved_index(part) for part in parts]
    # Row numbers from 0 are what a frame has when nobody gave it an index.
    has_range = all(index[1] is not None for index in indexes) and any(
        names != ["__index_level_0__"] or ids != range(len(ids or ())) for names, ids in indexes
    )
    for part, (index, ids) in zip(parts, indexes, strict=True):
        inner = () if folder is None else part.relative_to(folder).parts[:-1]
        folders = [name.partition("=") for name in inner]
        keys = {unquote(key): unquote(value) for key, equals, value in folders if equals}
        with naming(part.name), open_seekable(part) as stream, decoding("Parquet"):
            file = ParquetFile(stream)
            n_rows = max(1000, _BATCH_CELLS // max(256, file.metadata.num_columns))
            for batch in file.iter_batches(n_rows):
                frame = batch.to_pandas(ignore_metadata=True)
                for key, value in keys.items():
                    frame[key] = None if value == _NULL_PARTITION else value
                if has_range and ids is not None:
                    frame[index[0]], ids = ids[: len(frame)], ids[len(frame) :]
                frame.attrs["index"] = index
                yield part, frame


def _saved_index(part: Path) -> tuple[list[str], range | None]:
    """The names of the index's columns, and its values if pandas stored only their range."""
    from pyarrow.parquet import ParquetFile

    with naming(part.name), open_seekable(part) as stream, decoding("Parquet"):
        file = ParquetFile(stream)
        levels = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        if not levels or isinstance(levels[0], str):
            return [level for level in levels if isinstance(level, str)], None
        name, ids = levels[0]["name"], range(*(levels[0][key] for key in ("start", "stop", "step")))
        if len(ids) != file.metadata.num_rows:  # the range of a whole frame, copied to each part
            return [], None
        is_free = name is not None and str(name) not in file.schema_arrow.names
        return [str(name) if is_free else "__index_level_0__"], ids
