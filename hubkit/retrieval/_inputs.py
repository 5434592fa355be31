"""The search that an audit examines: its inputs read and checked, with copies dropped."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hubkit._core import Integers, PathLike
from hubkit.datasets import (
    Dataset,
    as_column,
    clean,
    format_suffix,
    load,
    load_npy,
    nominal_of,
    read_labels,
)
from hubkit.hubness import encode_labels
from hubkit.neighbors import Metric, Rows, RowsLike, check_rows
from hubkit.retrieval._copies import first_of_copies
from hubkit.retrieval._relevance import Relevance, RowNames, TruthLike, truth_pairs


@dataclass(frozen=True)
class Vectors:
    """The items or the queries.

    `distinct` holds the rows `kept`; `position` says which of those stands for each given row.
    `source` is the code that makes a matrix of what was given.
    """

    distinct: Rows
    kept: Integers
    position: Integers
    ids: NDArray[Any] | None
    labels: NDArray[Any] | None
    name: str | None
    source: list[str]

    @property
    def n_copies(self) -> int:
        return len(self.position) - len(self.kept)

    @property
    def names(self) -> NDArray[Any]:
        return np.arange(len(self.position)) if self.ids is None else self.ids


@dataclass(frozen=True)
class VectorFile:
    """A file that has been read, and the lines that make its matrix in the audit's code."""

    data: Dataset
    path: str
    options: dict[str, Any]
    code: list[str]

    @classmethod
    def read(cls, role: str, source: PathLike, **options: Any) -> "VectorFile":
        """`options` are those of `load`."""
        path, options = os.fspath(source), {"require_label": False} | options
        data = load(path, **options)
        if not isinstance(data, Dataset):
            raise ValueError(f"{path} is a folder; name the one file that holds the {role}.")
        return cls(data, path, options, [f"{role} = {_load_call(path, options)}.X"])

    @property
    def is_svmlight(self) -> bool:
        is_bare = sparse.issparse(self.data.X) and self.data.feature_names is None
        return is_bare and format_suffix(Path(self.path).expanduser()) not in (".npz", ".mat")


VectorsLike: TypeAlias = RowsLike | Dataset | PathLike | VectorFile
ColumnLike = ArrayLike | PathLike | None


def _load_call(path: str, options: dict[str, Any]) -> str:
    keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
    return f"hk.load({path!r}, {keywords})"


def in_same_columns(items: Any, queries: Any) -> tuple[Any, Any]:
    """Read any paths, so that a column means the same among the items and the queries.

    A file read alone has its own order of columns, categories and range of svmlight indices.
    """
    items, queries = (
        VectorFile.read(role, source) if isinstance(source, str | os.PathLike) else source
        for role, source in (("items", items), ("queries", queries))
    )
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
    options = items.options | {"test": queries.path} | ({"label": False} if are_svmlight else {})
    both = VectorFile.read("items", items.path, **options).data
    assert both.splits is not None
    code = [
        f"data = {_load_call(items.path, options)}",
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


def read_vectors(
    role: str,
    source: VectorsLike,
    ids: ColumnLike,
    labels: ColumnLike,
    metric: Metric,
    tolerance: float | None,
) -> Vectors:
    """Take an array, a data set or a file. `ids` and `labels` override a data set's own."""
    data = source.data if isinstance(source, VectorFile) else source
    name, nominal = None, []
    if isinstance(data, Dataset):
        ids, labels = data.ids if ids is None else ids, data.y if labels is None else labels
        name, nominal, data = data.name, nominal_of(data), data.X
    X = metric.mark_nominal(check_rows(data, role), nominal)
    metric.check_rows(X, role)
    prefix = "query_" if role == "queries" else ""
    if isinstance(ids, str | os.PathLike):
        ids = _read_ids(Path(ids).expanduser())
    ids = _column(f"{prefix}ids", ids, X.shape[0], role)
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels, ids, X.shape[0])
    labels = _column(f"{prefix}labels", labels, X.shape[0], role)
    kept, position = np.unique(first_of_copies(X, metric, tolerance), return_inverse=True)
    distinct = X if len(kept) == X.shape[0] else X[kept]
    return Vectors(distinct, kept, position, ids, labels, name, _source_code(role, source))


def check_sizes(items: Vectors, queries: Vectors | None, n_neighbors: int) -> None:
    """Refuse a search that is too small to say anything about."""
    if len(items.kept) < n_neighbors + 2:
        raise ValueError(
            f"An audit with n_neighbors={n_neighbors} takes at least {n_neighbors + 2} distinct "
            f"items, but there are {len(items.kept)}; lower n_neighbors= or give more items."
        )
    if queries is not None and len(queries.kept) < 2:
        raise ValueError("There is only 1 distinct query; hubs show across many, so give more.")


def read_relevance(
    truth: TruthLike | None, items: Vectors, queries: Vectors | None, labels_given: bool
) -> Relevance | None:
    """What counts as a right result among the distinct rows: truth if given, else labels."""
    query_side = queries or items
    if truth is not None:
        item_names = RowNames("item", items.ids, len(items.position), "ids=")
        option = "query_ids=" if queries else "ids="
        query_names = RowNames("query", query_side.ids, len(query_side.position), option)
        given = truth_pairs(truth, query_names, item_names)
        pairs = np.column_stack([query_side.position[given[:, 0]], items.position[given[:, 1]]])
        if queries is None:
            pairs = pairs[pairs[:, 0] != pairs[:, 1]]
            if not len(pairs) and (given[:, 0] != given[:, 1]).any():
                raise ValueError(
                    "truth pairs each item only with copies of it, which count as that item here; "
                    "pass the rows to search with as queries=."
                )
        if not len(pairs):
            raise ValueError(
                "truth has no relevant pair that a search could find; give relevances above 0"
                + ("." if queries else ", and pass queries= if they are not the items.")
            )
        return Relevance.from_pairs(pairs, len(query_side.kept), len(items.kept))
    if items.labels is None or query_side.labels is None:
        if labels_given:
            raise ValueError("With queries, labels and query_labels go together; pass both.")
        return None
    ours, theirs = items.labels[items.kept], query_side.labels[query_side.kept]
    for numbers, words in ((ours, theirs), (theirs, ours)):
        # Of two files with the classes 1, 2 and "other", one may hold only the numbers.
        if numbers.dtype.kind == "i" and words.dtype == object and isinstance(words[0], str):
            ours, theirs = ours.astype(str), theirs.astype(str)
    labels = encode_labels(
        ours,
        theirs if queries else None,
        len(items.kept),
        len(queries.kept) if queries else None,
        ("labels", "query_labels"),
    )
    assert labels is not None
    relevance = Relevance.from_labels(labels, same_points=queries is None)
    if not relevance.n_right.any():
        raise ValueError("No query shares its label with an item; check the labels or drop them.")
    return relevance


def _source_code(role: str, source: Any) -> list[str]:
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


def _read_ids(path: Path) -> Any:
    """Ids are free text, so a line is never split into cells as a line of labels may be."""
    if path.suffix.lower() == ".npy":
        return as_column(load_npy(path))
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as such, an id a line.") from None
    return [clean(line) for line in text.rstrip().split("\n")]


def _column(name: str, values: Any, n_rows: int, role: str) -> NDArray[Any] | None:
    if values is None:
        return None
    # Objects, since a fixed-width array would pad every text to the length of the longest.
    column = np.asarray(values, None if hasattr(values, "dtype") else object)
    if column.shape != (n_rows,):
        found = f"{len(column)} values" if column.ndim == 1 else f"shape {column.shape}"
        raise ValueError(f"{name} has {found} but there are {n_rows} {role}; give one per row.")
    return column
