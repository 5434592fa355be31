"""Reading which items are right for which queries."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Integers, PathLike
from hubkit.datasets import clean, load_npy
from hubkit.neighbors import RowsLike

TruthLike: TypeAlias = RowsLike | Iterable[tuple[object, ...]] | Mapping[Any, object] | PathLike

_QRELS_LINE = re.compile(r"\S+\s+(Q0|[\d.]+)\s+\S*[^\s,]\s+-?[\d.]+")
_QUERY_HEADING = re.compile(r"(query|question|topic|q)s?[\W_]?(id|no|row|idx|index|name)?", re.I)
_GRADE_HEADING = re.compile(r"rel(evance|evant)?|score|grade|label", re.I)
# A frame's saved index, and the unused second column of qrels.
_UNUSED_HEADING = re.compile(r"|unnamed: \d+|iter(ation)?|q0", re.I)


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
