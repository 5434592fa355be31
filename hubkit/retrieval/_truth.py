"""Reading truth: which items are right for which queries, and how right."""

import io
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, Integers, PathLike
from hubkit.datasets import clean, load_npy, naming, open_text
from hubkit.neighbors import RowsLike

TruthLike: TypeAlias = RowsLike | Iterable[tuple[object, ...]] | Mapping[Any, object] | PathLike

_QRELS_LINE = re.compile(r"\S+\s+(Q0|[\d.]+)\s+\S*[^\s,]\s+-?[\d.]+")
_QUERY_HEADING = re.compile(r"(query|question|topic|q)s?[\W_]?(id|no|row|idx|index|name)?", re.I)
_GRADE_HEADING = re.compile(r"rel(evance|evant)?|score|grade|label", re.I)
# A frame's saved index, and the unused second column of qrels.
_UNUSED_HEADING = re.compile(r"|unnamed: \d+|iter(ation)?|q0", re.I)


@dataclass(frozen=True)
class Truth:
    """The relevant (query row, item row) pairs, one a row, and their grades."""

    pairs: Integers
    grades: Floats
    n_skipped: int = 0


class RowNames:
    """Turns what truth calls a row, its id or else its number, into the number."""

    def __init__(self, role: str, ids: NDArray[Any] | None, n_rows: int, option: str) -> None:
        self._role, self._option, self.n_rows = role, option, n_rows
        self._named, self._is_open = ids is not None, False
        self.names = [name_text(name) for name in (range(n_rows) if ids is None else ids)]
        # Row numbers work beside ids, unless an id could be taken for one.
        self._rows: dict[str, int] = {}
        if self._named and not any(map(str.isdigit, self.names)):
            self._rows = {str(row): row for row in range(n_rows)}
        self._rows.update(zip(self.names, range(n_rows), strict=True))
        self._repeated = {name for name, count in Counter(self.names).items() if count > 1}

    @classmethod
    def open(cls, role: str) -> "RowNames":
        """Names that gain a row for each new one that they are asked for."""
        names = cls(role, None, 0, "")
        names._is_open = True
        return names

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def knows(self, name: object) -> bool:
        return self._is_open or self._spelling(name) in self._rows

    def row(self, name: object, source: str = "truth") -> int:
        text = self._spelling(name)
        if text in self._repeated:
            raise ValueError(
                f"{source} names the {self._role} {text!r}, but several rows have that id; "
                f"make {self._option} unique."
            )
        if text not in self._rows and self._is_open:
            self._rows[text], self.n_rows = self.n_rows, self.n_rows + 1
            self.names.append(text)
        if text not in self._rows:
            known = (
                f"one of {self._option}; correct it"
                if self._named
                else f"a row number from 0 to {self.n_rows - 1}; for names pass {self._option}"
            )
            if source == "truth":
                known += ", or pass skip_unknown=True to leave such pairs out"
            raise ValueError(f"{source} names the {self._role} {text!r}, which is not {known}.")
        return self._rows[text]

    def _spelling(self, name: object) -> str:
        text = name_text(name)
        if text in self._rows or self._is_open:
            return text
        is_whole = "." in text and _is_number(text) and float(text) % 1 == 0
        return name_text(float(text)) if is_whole else text  # NumPy saves row 1 as 1.0e+00


def read_truth(
    truth: Any,
    queries: RowNames,
    items: RowNames,
    skip_unknown: bool = False,
    encoding: str | None = None,
) -> Truth:
    """Read any form of `TruthLike`."""
    if isinstance(truth, str | os.PathLike) and Path(truth).suffix.lower() == ".npy":
        truth = load_npy(Path(truth).expanduser())
    if isinstance(truth, str | os.PathLike):
        table = _read_table(Path(truth).expanduser(), encoding)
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
    is_by_row = table.shape[1] == 1 and len(table) == queries.n_rows
    if not is_by_row and table.shape[1] not in (2, 3):
        raise ValueError(
            f"truth has {table.shape[1]} column(s); give pairs of query and item, "
            "with or without a relevance, or a mapping from each query to its items."
        )
    grades = np.ones(len(table))
    if table.shape[1] == 3:
        grades = pd.to_numeric(table.iloc[:, 2], errors="coerce").to_numpy(float, na_value=np.nan)
        if not np.isfinite(grades).all():
            value = table.iloc[:, 2][~np.isfinite(grades)].iloc[0]
            raise ValueError(f"truth has the relevance {value!r}; it must be a number.")
        table, grades = table[grades > 0], grades[grades > 0]
    asked = range(len(table)) if is_by_row else table.iloc[:, 0]
    pairs, kept = [], []
    for at, (query, item) in enumerate(zip(asked, table.iloc[:, 1 - is_by_row], strict=True)):
        if not skip_unknown or ((is_by_row or queries.knows(query)) and items.knows(item)):
            pairs.append((query if is_by_row else queries.row(query), items.row(item)))
            kept.append(at)
    if len(table) and not pairs:
        raise ValueError(
            f"Every pair of truth names an unknown query or item, as in {query!r} and {item!r}; "
            "check ids= and query_ids=."
        )
    return Truth(np.array(pairs, np.int64).reshape(-1, 2), grades[kept], len(table) - len(kept))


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


def name_text(name: Any) -> str:
    """An id as it is matched: 7, 7.0 and "7" are one."""
    is_whole = isinstance(name, float | np.floating) and float(name).is_integer()
    return clean(str(int(name) if is_whole else name))


def _is_number(text: str) -> bool:
    return re.fullmatch(r"-?\d+\.?\d*([eE][+-]\d+)?", text) is not None


def _graded(query: Any, right: Any) -> list[tuple[Any, Any, Any]]:
    if isinstance(right, Mapping):
        return [(query, item, grade) for item, grade in right.items()]
    return [(query, item, 1) for item in (right if pd.api.types.is_list_like(right) else [right])]


def _read_table(path: Path, encoding: str | None) -> pd.DataFrame:
    """The file's fields as text; of TREC qrels, the query, the item and the relevance."""
    with naming(path.name), open_text(path, encoding) as stream:
        text = stream.read()
    first = text.lstrip().partition("\n")[0].strip()
    qrels = _QRELS_LINE.fullmatch(first) is not None and '"' not in first
    separator = r"\s+" if qrels else next((c for c in "\t,;" if c in first), r"\s+")
    try:
        table = pd.read_csv(
            io.StringIO(text), sep=separator, header=None, dtype=str, keep_default_na=False
        )
        table = table.fillna("").map(clean)
        table = table[(table != "").any(axis=1)]  # a spreadsheet saves an empty row as commas
        if table.empty:
            raise ValueError("every cell is empty")
    except ValueError as error:
        raise ValueError(
            f"{path}: {str(error).strip()}; truth must be text with a pair on each line."
        ) from None
    return table.iloc[:, [0, 2, 3]] if qrels else table
