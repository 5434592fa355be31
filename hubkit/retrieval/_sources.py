"""Reading an audit's vectors from where they live, with the code that reads them again."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from hubkit._core import PathLike
from hubkit.datasets import Dataset, format_suffix, load
from hubkit.neighbors import RowsLike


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
        source, options = os.fspath(source), {"require_label": False} | options
        data = load(source, **options)
        if not isinstance(data, Dataset):
            raise ValueError(f"{source} is a folder; name the one file that holds the {role}.")
        return cls(data, source, options, [f"{role} = {_load_call(repr(source), options)}.X"])

    def column(self, name: str) -> Any:
        """The values of a column that is not among the features."""
        data = load(self.source, **self.options | {"ids": name})
        assert isinstance(data, Dataset)
        return data.ids

    @property
    def is_svmlight(self) -> bool:
        is_bare = sparse.issparse(self.data.X) and self.data.feature_names is None
        if not is_bare or not isinstance(self.source, str):
            return False
        path = Path(self.source).expanduser()
        return path.is_file() and format_suffix(path) not in (".npz", ".mat", ".h5", ".mtx")


VectorsLike: TypeAlias = RowsLike | Dataset | PathLike | Sequence[PathLike] | VectorFile


def names_column(value: object) -> bool:
    """Whether ids or texts are a column beside the vectors: a bare word that names no file."""
    if not isinstance(value, str):
        return False
    return Path(value).name == value and not Path(value).suffix and not Path(value).exists()


def open_vectors(role: str, source: Any, ids: object, options: dict[str, Any]) -> Any:
    """A `VectorFile` of anything that `load` has to read, and otherwise `source` itself."""
    if not isinstance(source, str | os.PathLike):
        return source
    options = {name: value for name, value in options.items() if value is not None}
    return VectorFile.read(role, source, **options | ({"ids": ids} if names_column(ids) else {}))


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
    if not are_files:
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
