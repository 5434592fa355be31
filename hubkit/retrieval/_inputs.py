"""The items and queries that an audit examines: checked, named, and with copies dropped."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hubkit._core import Integers, PathLike, take_rows
from hubkit.datasets import (
    Dataset,
    as_column,
    clean,
    holds_series,
    load_npy,
    naming,
    nominal_of,
    open_text,
    read_labels,
)
from hubkit.hubness import encode_labels
from hubkit.neighbors import Metric, Rows, check_rows
from hubkit.retrieval._copies import first_of_copies
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._sources import VectorFile, VectorsLike, names_column, source_code
from hubkit.retrieval._truth import RowNames, Truth, TruthLike, name_text, read_truth

ColumnLike: TypeAlias = ArrayLike | PathLike | None
TextsLike: TypeAlias = ColumnLike | Mapping[Any, str]


@dataclass(frozen=True)
class Columns:
    """What the user gave about the items or the queries, as values or as files."""

    ids: ColumnLike
    labels: ColumnLike
    texts: TextsLike
    encoding: str | None

    def read_ids(self) -> NDArray[Any] | None:
        if isinstance(self.ids, str | os.PathLike):
            return _array(_read_lines(self.ids, 0, self.encoding))
        return None if self.ids is None else _array(self.ids)


@dataclass(frozen=True)
class Side:
    """The items or the queries.

    `kept` are the distinct rows; `position` says which of those stands for each given row.
    `distinct` holds their vectors, if any, and `source` the code that makes a matrix of them all.
    """

    kept: Integers
    position: Integers
    ids: NDArray[Any] | None
    labels: NDArray[Any] | None
    texts: NDArray[Any] | None
    name: str | None
    distinct: Rows = None
    source: list[str] = field(default_factory=list)

    @property
    def n_copies(self) -> int:
        return len(self.position) - len(self.kept)

    @property
    def names(self) -> NDArray[Any]:
        return np.arange(len(self.position)) if self.ids is None else self.ids


def read_side(role: str, n_rows: int, given: Columns, name: str | None) -> Side:
    """Rows without vectors, of which none is known to be a copy."""
    prefix = "query_" if role == "queries" else ""
    ids = _column(f"{prefix}ids", given.read_ids(), n_rows, role)
    labels, texts = given.labels, given.texts
    if isinstance(labels, str | os.PathLike):
        labels = read_labels(labels, ids, n_rows, encoding=given.encoding)
    if isinstance(texts, pd.Series) and ids is not None and texts.index.inferred_type == "string":
        is_by_id = texts.index.is_unique and pd.Index(ids).isin(texts.index).all()
        texts = texts.loc[ids] if is_by_id else texts
    if isinstance(texts, str | os.PathLike):
        texts = _read_lines(texts, n_rows, given.encoding)
    elif isinstance(texts, Mapping):
        by_name = {name_text(key): text for key, text in texts.items()}
        texts = [by_name.get(name_text(key), "") for key in (range(n_rows) if ids is None else ids)]
        if not any(texts):
            raise ValueError(f"No key of {prefix}texts is one of the {role}; check {prefix}ids=.")
    words = _column(f"{prefix}texts", texts, n_rows, role)
    if words is not None:
        words = np.array([str(text) for text in np.where(pd.isna(words), "", words)], object)
    rows = np.arange(n_rows)
    return Side(rows, rows, ids, _column(f"{prefix}labels", labels, n_rows, role), words, name)


def read_vectors(
    role: str, source: VectorsLike, given: Columns, metric: Metric, tolerance: float | None
) -> Side:
    """Take an array, a data set or a file. What is `given` overrides a data set's own."""
    data, name, nominal = source, None, []
    if isinstance(source, VectorFile):
        data = source.data
        if names_column(given.ids):
            given = replace(given, ids=None)  # the file was read with them
        prefix = "query_" if role == "queries" else ""
        if names_column(given.texts):
            given = replace(given, texts=source.column(str(given.texts), f"{prefix}texts"))
        # Without a column of vectors, a column of labels would be among the features too.
        if names_column(given.labels) and source.has_other_columns:
            given = replace(given, labels=source.column(str(given.labels), f"{prefix}labels"))
    if isinstance(data, Dataset):
        ids = data.ids if given.ids is None else given.ids
        given = replace(given, ids=ids, labels=data.y if given.labels is None else given.labels)
        name, nominal, data = data.name, nominal_of(data), data.X
    if holds_series(data):
        raise ValueError(
            "An audit needs vectors, not series with channels or unequal lengths; use hk.analyze."
        )
    X = metric.mark_nominal(check_rows(data, role), nominal)
    metric.check_rows(X, role)
    side = read_side(role, X.shape[0], given, name)
    kept, position = np.unique(first_of_copies(X, metric, tolerance), return_inverse=True)
    distinct = take_rows(X, kept)
    code = source_code(role, source)
    return replace(side, kept=kept, position=position, distinct=distinct, source=code)


def check_sizes(items: Side, queries: Side | None, n_neighbors: int) -> None:
    """Refuse a search that is too small to say anything about."""
    if len(items.kept) < n_neighbors + 2:
        raise ValueError(
            f"An audit with n_neighbors={n_neighbors} takes at least {n_neighbors + 2} distinct "
            f"items, but there are {len(items.kept)}; lower n_neighbors or give more items."
        )
    if queries is not None and len(queries.kept) < 2:
        raise ValueError("There is only 1 distinct query; hubs show across many, so give more.")


def own_items(items: Side, queries: Side | None, exclude_self: bool) -> Integers | None:
    """For each distinct query, the distinct item that has its id, or -1. None without ids."""
    if queries is None:
        return None
    if items.ids is None or queries.ids is None:
        if exclude_self:
            raise ValueError(
                "exclude_self matches queries to items by id; give ids= and query_ids=."
            )
        return None
    names = pd.Index([name_text(name) for name in items.ids])
    asked = pd.Index([name_text(name) for name in queries.ids])
    if exclude_self and len(repeated := names[names.duplicated()].intersection(asked)):
        raise ValueError(
            f"Several items have the id {repeated[0]!r} of a query, so exclude_self cannot tell "
            "which is its own; make ids= unique."
        )
    is_first = ~names.duplicated()
    rows = names[is_first].get_indexer(asked)
    own = np.full(len(queries.kept), -1)
    np.maximum.at(own, queries.position[rows >= 0], items.position[is_first][rows[rows >= 0]])
    return own


def match_truth(
    truth: TruthLike | Truth | None,
    items: Side,
    queries: Side | None,
    skip_unknown: bool,
    encoding: str | None,
) -> Truth | None:
    """Truth by the numbers of the rows as they were given."""
    if truth is None or isinstance(truth, Truth):
        return truth
    asking, option = (items, "ids=") if queries is None else (queries, "query_ids=")
    query_names = RowNames("query", asking.ids, len(asking.position), option)
    item_names = RowNames("item", items.ids, len(items.position), "ids=")
    return read_truth(truth, query_names, item_names, skip_unknown, encoding)


def find_relevance(
    truth: Truth | None, items: Side, queries: Side | None, own: Integers | None, labels_given: bool
) -> Relevance | None:
    """What counts as a right result among the distinct rows: truth if given, else labels.

    A query's `own` item is left out of its list, and so is not among its right ones.
    """
    query_side = queries or items
    own = np.arange(len(items.kept)) if queries is None else own
    if truth is not None:
        given = truth.pairs
        pairs = np.column_stack([query_side.position[given[:, 0]], items.position[given[:, 1]]])
        can_be_found = np.ones(len(pairs), bool) if own is None else own[pairs[:, 0]] != pairs[:, 1]
        if can_be_found.any():
            sizes = len(query_side.kept), len(items.kept)
            return Relevance.from_pairs(pairs[can_be_found], *sizes, truth.grades[can_be_found])
        if queries is None and (given[:, 0] != given[:, 1]).any():
            raise ValueError(
                "truth pairs each item only with copies of it, which count as that item here; "
                "pass the rows to search with as queries=."
            )
        if queries is not None and len(pairs):
            raise ValueError(
                "truth pairs each query only with its own item or a copy of it, which "
                "exclude_self leaves out; drop one or the other."
            )
        raise ValueError(
            "truth has no relevant pair that a search could find; give relevances above 0"
            + ("." if queries else ", and pass queries= if they are not the items.")
        )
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
    relevance = Relevance.from_labels(labels, own)
    if not relevance.n_right.any():
        raise ValueError("No query shares its label with an item; check the labels or drop them.")
    return relevance


def _read_lines(source: PathLike, at_least: int, encoding: str | None) -> Any:
    """Ids and texts are free text, so a line is never split into cells as one of labels may be."""
    path = Path(source).expanduser()
    with naming(path.name):
        if path.suffix.lower() == ".npy":
            return as_column(load_npy(path))
        with open_text(path, encoding) as stream:
            lines = [clean(line) for line in stream]
    while len(lines) > at_least and not lines[-1]:
        lines.pop()
    return lines


def _array(values: Any) -> NDArray[Any]:
    # Objects, since a fixed-width array would pad every text to the length of the longest.
    return np.asarray(values, None if hasattr(values, "dtype") else object)


def _column(name: str, values: Any, n_rows: int, role: str) -> NDArray[Any] | None:
    if values is None:
        return None
    column = _array(values)
    if column.shape != (n_rows,):
        found = f"{len(column)} values" if column.ndim == 1 else f"shape {column.shape}"
        raise ValueError(f"{name} has {found} but there are {n_rows} {role}; give one per row.")
    return column
