"""Which items are right for which queries: reading truth, and scoring lists against it."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Booleans, Integers, PathLike
from hubkit.datasets import clean, load_npy
from hubkit.hubness import Labels
from hubkit.neighbors import RowsLike

TruthLike: TypeAlias = RowsLike | Iterable[tuple[object, ...]] | Mapping[Any, object] | PathLike

_QRELS_LINE = re.compile(r"\S+\s+(Q0|[\d.]+)\s+\S*[^\s,]\s+-?[\d.]+")
_QUERY_HEADING = re.compile(r"(query|question|topic|q)s?[\W_]?(id|no|row|idx|index|name)?", re.I)
_GRADE_HEADING = re.compile(r"rel(evance|evant)?|score|grade|label", re.I)
# A frame's saved index, and the unused second column of qrels.
_UNUSED_HEADING = re.compile(r"|unnamed: \d+|iter(ation)?|q0", re.I)


@dataclass(frozen=True)
class Relevance:
    """Which items are right for each query. A query with none is not judged."""

    source: str
    n_right: Integers
    is_right: Callable[[Integers, Integers], Booleans]
    wanted: Callable[[Integers], Booleans]  # for each item, whether any of these queries wants it

    @classmethod
    def from_pairs(cls, pairs: Integers, n_queries: int, n_items: int) -> "Relevance":
        keys = np.unique(pairs[:, 0] * n_items + pairs[:, 1])
        return cls(
            "truth",
            np.bincount(keys // n_items, minlength=n_queries),
            lambda queries, items: np.isin(queries * n_items + items, keys),
            lambda queries: np.isin(np.arange(n_items), pairs[np.isin(pairs[:, 0], queries), 1]),
        )

    @classmethod
    def from_labels(cls, labels: Labels, same_points: bool) -> "Relevance":
        class_sizes = np.bincount(labels.items, minlength=len(labels.classes))
        return cls(
            "labels",
            class_sizes[labels.rows] - same_points,
            lambda queries, items: labels.rows[queries] == labels.items[items],
            lambda queries: np.isin(labels.items, labels.rows[queries]),
        )

    def judged(self, rows: Integers) -> Integers:
        return rows[self.n_right[rows] > 0]

    def scores(self, indices: Integers, rows: Integers) -> pd.DataFrame:
        """Recall and reciprocal rank of each judged query among `rows`."""
        rows = self.judged(rows)
        hits = self.is_right(rows[:, None], indices[rows])
        return pd.DataFrame(
            {
                "recall": hits.sum(axis=1) / self._wanted(rows, indices.shape[1]),
                "mrr": hits.any(axis=1) / (hits.argmax(axis=1) + 1),
            }
        )

    def wrong_counts(self, indices: Integers, rows: Integers, n_items: int) -> Integers:
        """How often each item is a wrong result of a judged query among `rows`."""
        rows = self.judged(rows)
        lists = indices[rows]
        return np.bincount(lists[~self.is_right(rows[:, None], lists)], minlength=n_items)

    def chance(self, rows: Integers, n_neighbors: int, n_eligible: int) -> dict[str, float]:
        """The mean scores of random lists."""
        rows = self.judged(rows)
        n_right = self.n_right[rows]
        none_yet, reciprocal_rank = np.ones(len(rows)), np.zeros(len(rows))
        for rank in range(n_neighbors):
            first_here = none_yet * n_right / (n_eligible - rank)
            reciprocal_rank += first_here / (rank + 1)
            none_yet -= first_here
        recall = n_neighbors * n_right / n_eligible / self._wanted(rows, n_neighbors)
        return {"recall": float(recall.mean()), "mrr": float(reciprocal_rank.mean())}

    def _wanted(self, rows: Integers, n_neighbors: int) -> Integers:
        # A class is usually far longer than a list, and full recall should stay within reach.
        n_right = self.n_right[rows]
        return np.minimum(n_right, n_neighbors) if self.source == "labels" else n_right


class RowNames:
    """Turns what truth calls a row, its id or else its number, into the number."""

    def __init__(self, role: str, ids: NDArray[Any] | None, n_rows: int, option: str) -> None:
        self._role, self._option, self.n_rows = role, option, n_rows
        self._named = ids is not None
        names = pd.Series([_text(name) for name in (range(n_rows) if ids is None else ids)])
        # Row numbers work beside ids, unless an id could be taken for one.
        self._rows: dict[str, int] = {}
        if self._named and not names.str.isdigit().any():
            self._rows = {str(row): row for row in range(n_rows)}
        self._rows.update(zip(names, range(n_rows), strict=True))
        self._repeated = set(names[names.duplicated()])

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def row(self, name: object) -> int:
        text = _text(name)
        if text not in self._rows and "." in text and _is_number(text) and float(text) % 1 == 0:
            text = _text(float(text))  # as in 1.0e+00, which is how NumPy saves a row number
        if text in self._repeated:
            raise ValueError(
                f"truth names the {self._role} {text!r}, but several rows have that id; "
                f"make {self._option} unique."
            )
        if text not in self._rows:
            known = (
                f"one of {self._option}; correct it or drop the pair"
                if self._named
                else f"a row number from 0 to {self.n_rows - 1}; for names pass {self._option}"
            )
            raise ValueError(f"truth names the {self._role} {text!r}, which is not {known}.")
        return self._rows[text]


def truth_pairs(truth: Any, queries: RowNames, items: RowNames) -> Integers:
    """Return the relevant (query row, item row) pairs, one a row."""
    if isinstance(truth, str | os.PathLike) and Path(truth).suffix.lower() == ".npy":
        truth = load_npy(Path(truth).expanduser())
    if isinstance(truth, str | os.PathLike):
        table = _read_table(truth)
        if _is_header(headings := table.iloc[0].tolist(), queries, items):
            table = _in_order(table.iloc[1:], headings)
    elif isinstance(truth, pd.DataFrame):
        table = _in_order(truth, list(map(str, truth.columns)))
    elif sparse.issparse(truth):
        table = pd.DataFrame(dict(zip("qir", sparse.find(truth), strict=True)))
    elif isinstance(truth, Mapping | pd.Series):
        table = pd.DataFrame([row for entry in truth.items() for row in _graded(*entry)])
    else:
        table = pd.DataFrame(truth if hasattr(truth, "shape") else list(truth))
    if table.empty:
        raise ValueError("truth holds no pairs; give at least one query and its right item.")
    if table.shape[1] == 1 and len(table) == queries.n_rows:
        return np.array(list(enumerate(map(items.row, table.iloc[:, 0]))), np.int64)
    if table.shape[1] not in (2, 3):
        raise ValueError(
            f"truth has {table.shape[1]} column(s); give pairs of query and item, "
            "with or without a relevance, or a mapping from each query to its items."
        )
    if table.shape[1] == 3:
        grades = pd.to_numeric(table.iloc[:, 2], errors="coerce")
        if grades.isna().any():
            value = table.iloc[:, 2][grades.isna()].iloc[0]
            raise ValueError(f"truth has the relevance {value!r}; it must be a number.")
        table = table[grades > 0]
    pairs = zip(table.iloc[:, 0], table.iloc[:, 1], strict=True)
    rows = [(queries.row(query), items.row(item)) for query, item in pairs]
    return np.array(rows, np.int64).reshape(-1, 2)


def _is_header(cells: list[str], queries: RowNames, items: RowNames) -> bool:
    names_an_item = any(cell in items or _is_number(cell) for cell in cells[1:] or cells)
    return not (cells[0] in queries or names_an_item)


def _in_order(table: pd.DataFrame, headings: list[str]) -> pd.DataFrame:
    """Put the query first and the relevance last, where the headings tell which they are."""

    def place(column: int) -> int:
        is_query = _QUERY_HEADING.fullmatch(headings[column])
        return 0 if is_query else 2 if _GRADE_HEADING.fullmatch(headings[column]) else 1

    columns = [at for at, heading in enumerate(headings) if not _UNUSED_HEADING.fullmatch(heading)]
    return table.iloc[:, sorted(columns, key=place)] if len(columns) > 1 else table


def _text(name: Any) -> str:
    is_whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return clean(str(int(name) if is_whole else name))


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?\d+\.?\d*([eE][+-]\d+)?", text) is not None


def _graded(query: Any, right: Any) -> list[tuple[Any, Any, Any]]:
    if isinstance(right, Mapping):
        return [(query, item, grade) for item, grade in right.items()]
    return [(query, item, 1) for item in (right if pd.api.types.is_list_like(right) else [right])]


def _read_table(path: PathLike) -> pd.DataFrame:
    """The file's fields as text; of TREC qrels, the query, the item and the relevance."""
    file = Path(path).expanduser()
    try:
        with file.open(encoding="utf-8-sig") as stream:
            first = next((line.strip() for line in stream if line.strip()), "")
        qrels = _QRELS_LINE.fullmatch(first) is not None and '"' not in first
        separator = r"\s+" if qrels else next((c for c in "\t,;" if c in first), r"\s+")
        table = pd.read_csv(file, sep=separator, header=None, dtype=str, keep_default_na=False)
        table = table.fillna("").map(clean)
        table = table[(table != "").any(axis=1)]  # a spreadsheet saves an empty row as commas
        if table.empty:
            raise ValueError("every cell is empty")
    except ValueError as error:
        raise ValueError(
            f"{path}: {str(error).strip()}; truth must be UTF-8 text with a pair on each line."
        ) from None
    return table.iloc[:, [0, 2, 3]] if qrels else table
