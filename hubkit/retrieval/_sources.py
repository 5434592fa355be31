"""Reading an audit's vectors from where they live, with the code that reads them again."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import row_norms

from hubkit._core import listed, quoted
from hubkit.datasets import (
    Dataset,
    SourceLike,
    embedding_columns,
    find_shards,
    format_suffix,
    holds_vectors,
    is_parquet_folder,
    load,
    shards_in,
)
from hubkit.neighbors import Metric, RowsLike

# With any other dot, as in meta.id, a name that is no file's is a nested key.
_FILE_SUFFIXES = {".txt", ".csv", ".tsv", ".npy", ".json", ".jsonl", ".parquet", ".xlsx"}


@dataclass(frozen=True)
class VectorFile:
    """A source that has been read, and the lines that make its matrix in the audit's code."""

    data: Dataset
    source: Any
    options: dict[str, Any]
    code: list[str]

    @classmethod
    def read(cls, role: str, source: Any, **options: Any) -> "VectorFile":
        """`source` and `options` are those of `load`."""
        options = {"require_label": False} | options
        if isinstance(source, str | os.PathLike):
            path = Path(source).expanduser()
            source = shards_in(path) or os.fspath(source)
            if path.is_dir() and not find_shards(source) and not is_parquet_folder(path):
                raise ValueError(
                    f"{source} is a folder without Parquet files; name the file that holds the "
                    f"{role}, or its shards by a pattern such as 'folder/*.npy'."
                )
        elif isinstance(source, list | tuple):
            source = [os.fspath(each) for each in source]
        if "features" not in options:
            options |= _embedding(role, source, options.get("encoding"))
        data = load(source, **options)
        assert isinstance(data, Dataset)
        if isinstance(source, str | list):
            return cls(data, source, options, [f"{role} = {_load_call(repr(source), options)}.X"])
        comment = f"# `{role}` is the {type(source).__name__} that was audited."
        return cls(data, source, options, [comment, f"{role} = {_load_call(role, options)}.X"])

    def column(self, name: str, option: str) -> Any:
        """The texts or labels in a column that is not among the features."""
        read_as = "label" if option.endswith("labels") else "ids"
        options: dict[str, Any] = self.options | {read_as: name}
        try:
            data = load(self.source, **options)
        except ValueError as error:
            raise ValueError(str(error).replace(f"{read_as}=", f"{option}=")) from None
        assert isinstance(data, Dataset)
        return data.y if read_as == "label" else data.ids

    @property
    def has_other_columns(self) -> bool:
        return "features" in self.options or holds_vectors(self.source)

    @property
    def is_one_file(self) -> bool:
        return isinstance(self.source, str) and Path(self.source).expanduser().exists()

    @property
    def is_svmlight(self) -> bool:
        is_bare = sparse.issparse(self.data.X) and self.data.feature_names is None
        if not is_bare or not self.is_one_file or "features" in self.options:
            return False
        return format_suffix(Path(self.source).expanduser()) not in (".npz", ".mat", ".mtx")


VectorsLike: TypeAlias = RowsLike | Dataset | SourceLike | VectorFile


def names_column(value: object) -> bool:
    """Whether ids, texts or labels are a column beside the vectors: a name that is no file's."""
    if not isinstance(value, str):
        return False
    path = Path(value)
    is_file = path.is_file() or _FILE_SUFFIXES.intersection(map(str.lower, path.suffixes))
    return path.name == value and not is_file


def open_vectors(role: str, source: Any, ids: object, options: dict[str, Any]) -> Any:
    """A `VectorFile` of anything that `load` has to read, and otherwise `source` itself."""
    options = {name: value for name, value in options.items() if value is not None}
    is_frame = isinstance(source, pd.DataFrame) and bool(embedding_columns(source))
    is_path = isinstance(source, str | os.PathLike) or find_shards(source)
    if not (is_path or is_frame or holds_vectors(source)):
        return source
    return VectorFile.read(role, source, **options | ({"ids": ids} if names_column(ids) else {}))


def _embedding(role: str, source: Any, encoding: str | None) -> dict[str, Any]:
    """The option that picks a table's one column of vectors, if it has any."""
    columns = embedding_columns(source, encoding)
    if len(columns) > 1:
        raise ValueError(
            f"The {role} have vectors in the columns {listed(map(quoted, columns))}; choose the "
            f"embedding with {'features' if role == 'items' else 'query_features'}=."
        )
    return {"features": columns[0]} if columns else {}


def metric_notes(items: Any, metric: Metric) -> list[str]:
    """Say so if the source was made for a search that ranks otherwise than the audit's."""
    data = items.data if isinstance(items, VectorFile) else items
    if not isinstance(data, Dataset) or data.metric in (None, metric.name):
        return []
    lengths = row_norms(data.X[:: 1 + data.X.shape[0] // 1000].astype(float))
    are_alike = {data.metric, metric.name} <= {"cosine", "euclidean", "inner_product"}
    if are_alike and np.ptp(lengths) <= 2e-3 * lengths.max():  # all three rank them alike
        return []
    return [
        f"The items come from a search by {data.metric}, but the audit is by {metric.name}; to "
        f"audit that search, pass metric={data.metric!r}."
    ]


def _load_call(source: str, options: dict[str, Any]) -> str:
    keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"hk.load({source}, {keywords})"


def in_same_columns(items: Any, queries: Any) -> tuple[Any, Any]:
    """Read both files together where a column would otherwise not mean the same in each.

    A file read alone has its own order of columns, categories and range of svmlight indices.
    """
    are_files = isinstance(items, VectorFile) and isinstance(queries, VectorFile)
    are_svmlight = are_files and items.is_svmlight and queries.is_svmlight
    if not are_svmlight and not _names_clash(items, queries):
        return items, queries
    if not are_files or not all(file.is_one_file for file in (items, queries)):
        raise ValueError(
            "The feature_names of items and queries differ; pass the paths of both files, or "
            "give them the same columns in the same order."
        )
    # In svmlight the labels take no column, and the queries need not have any.
    options = items.options | {"test": queries.source} | ({"label": False} if are_svmlight else {})
    both = VectorFile.read("items", items.source, **options).data
    assert both.splits is not None
    code = [
        f"data = {_load_call(repr(items.source), options)}",
        "items, queries = (data.X[rows] for rows in data.splits[0])",
    ]
    items, queries = (
        replace(file, data=replace(file.data, X=both.X[rows]), code=lines)
        for file, rows, lines in zip((items, queries), both.splits[0], (code, []), strict=True)
    )
    return items, queries


def _names_clash(*sources: Any) -> bool:
    """Columns whose names have nothing in common, as with two tools' defaults, go by position."""
    tables = (source.data if isinstance(source, VectorFile) else source for source in sources)
    ours, theirs = (
        [str(name) for name in table.feature_names]
        if isinstance(table, Dataset) and table.feature_names is not None
        else []
        for table in tables
    )
    columns = {name.partition("=")[0] for name in ours}
    return ours != theirs and any(name.partition("=")[0] in columns for name in theirs)


def source_code(role: str, source: Any) -> list[str]:
    if isinstance(source, VectorFile):
        return source.code
    if isinstance(source, Dataset):
        return [f"# `{role}` is the X of the data set that was audited."]
    lines = [f"# `{role}` is the matrix that was audited."]
    # The rest of the code picks rows by number.
    if sparse.issparse(source):
        if source.format != "csr":
            lines.append(f"{role} = {role}.tocsr()")
    elif not isinstance(source, np.ndarray):
        lines.append(f"{role} = np.asarray({role})")
    return lines
