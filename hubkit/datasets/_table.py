"""A file's cells, before anything is known about what the columns are for."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import takewhile
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import listed, quoted
from hubkit.datasets.text._cells import (
    clean,
    clean_cells,
    has_fraction,
    is_missing,
    number_spellings,
    parse_cells,
    spell,
)

LABEL_NAMES = ("class", "label", "target", "y")
KEY_NAME = re.compile(r"(?i)gene|probe|entrez|feature|name|id\b|id_|index")


@dataclass
class RawTable:
    """Some or all of the rows of a file.

    `numbers` has every cell, with NaN for those that are not numbers. `text` has the columns with
    such cells, with None wherever the number says it all. A column that the file declares nominal
    holds positions in its list in `declared`. For columns that could be labels, ids or groups,
    `spellings` has the numbers as they were written, such as 1.10, with None for plain integers.
    """

    numbers: Any
    text: dict[int, NDArray[Any]] = field(default_factory=dict)
    spellings: dict[int, NDArray[Any]] = field(default_factory=dict)
    names: list[str] | None = None
    lines: NDArray[Any] | None = None
    line_word: str = "line"
    declared: dict[int, list[str]] = field(default_factory=dict)
    label: int | None = None
    not_features: list[int] = field(default_factory=list)
    ignored: list[int] = field(default_factory=list)  # not features, and not ids either
    worded: list[int] = field(default_factory=list)  # nominal, though no values are declared
    in_lists: list[int] = field(default_factory=list)  # entries of one vector, so surely features
    # An array of features, whose columns need no inspection. Its y, ids and groups lie beside it,
    # as do time series, which have no columns.
    is_matrix: bool = False
    beside: dict[str, NDArray[Any]] = field(default_factory=dict)
    beside_names: set[str] = field(default_factory=set)
    guessed_label: str | None = None  # what messages call the y beside it, if no option named it
    # svmlight: column j is feature index j, and the file does not say how many there are.
    is_open_ended: bool = False
    metric: str | None = None  # that of the search which the file was made for
    notes: list[str] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return self.numbers.shape[0]

    @property
    def width(self) -> int:
        return self.numbers.shape[1]

    @property
    def holds_series(self) -> bool:
        return "series" in self.beside

    def name(self, column: int) -> str:
        return self.names[column] if self.names else ""

    def title(self, column: int) -> str:
        """What messages call a column."""
        word = "row" if self.line_word == "column" else "column"  # as the file has it
        return f"{word} {quoted(self.name(column)) if self.name(column) else column + 1}"

    def argument(self, column: int) -> str:
        """The value of a keyword that chooses a column, as Python writes it."""
        name = self.name(column)
        is_simple = name.isidentifier() and (self.names or []).count(name) == 1
        return repr(name) if is_simple else str(column + 1)

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"{self.line_word} {self.lines[row]}"

    def column(self, column: int) -> NDArray[np.float64]:
        values = self.numbers[:, column : column + 1]
        return np.asarray(values.toarray() if sparse.issparse(values) else values, float)[:, 0]

    def factor(self, column: int) -> tuple[NDArray[np.intp], list[str]]:
        """The column's distinct values as text, and each row's position among them, or -1."""
        numbers = self.column(column)
        if column in self.declared:
            return np.nan_to_num(numbers, nan=-1).astype(np.intp), self.declared[column]
        if column not in self.text:
            codes, distinct = pd.factorize(numbers)
            return codes, [spell(number) for number in distinct.tolist()]
        cells = self.text[column].copy()
        unspelt = pd.isna(cells) & ~np.isnan(numbers)
        codes, distinct = pd.factorize(numbers[unspelt])
        cells[unspelt] = np.array([spell(number) for number in distinct.tolist()], object)[codes]
        codes, distinct = pd.factorize(cells)
        return codes, list(distinct)

    def strings(self, column: int) -> NDArray[Any]:
        codes, distinct = self.factor(column)
        return np.array([*distinct, ""], object)[codes]

    def find(self, option: str, wanted: Any) -> int:
        """The column that an option gives by name, or by position from 1."""
        if isinstance(wanted, str):
            for fold in (clean, lambda name: clean(name).casefold()):
                found = [j for j, name in enumerate(self.names or []) if fold(name) == fold(wanted)]
                if len(found) > 1:
                    raise ValueError(
                        f"{len(found)} columns are named {quoted(wanted)}; give {option}= "
                        f"a position: {listed([str(j + 1) for j in found])}."
                    )
                if found:
                    return found[0]
        is_position = isinstance(wanted, Integral | str) and str(wanted).strip().isdecimal()
        if is_position and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        names = f"a name ({listed([quoted(n) for n in self.names], 8)}) or " if self.names else ""
        raise ValueError(
            f"there is no column {wanted!r}; give {option}= {names}"
            f"a position from 1 to {self.width}."
        )

    def find_all(self, option: str, wanted: Any) -> list[int]:
        """The columns of a list, or of one string with commas."""
        if wanted is None:
            return []
        if isinstance(wanted, str) and wanted not in (self.names or []):
            wanted = wanted.split(",")
        elif isinstance(wanted, str | Integral):
            wanted = [wanted]
        return [self.find(option, column) for column in wanted]

    def take(self, rows: slice) -> "RawTable":
        lines = np.arange(rows.start, rows.stop) + 1 if self.lines is None else self.lines[rows]
        return replace(
            self,
            numbers=self.numbers[rows],
            text={column: cells[rows] for column, cells in self.text.items()},
            spellings={column: cells[rows] for column, cells in self.spellings.items()},
            lines=lines,
            line_word="row" if self.lines is None else self.line_word,
            beside={key: values[rows] for key, values in self.beside.items()},
        )

    def fill(
        self,
        columns: list[int],
        cells: NDArray[Any],
        verbatim: Collection[int] = (),
        decimal: str = ".",
        thousands: bool = False,
        spelt: Collection[int] = (),
    ) -> None:
        """Set columns from strings. The `verbatim` ones keep their spelling of numbers: 007."""
        if not columns:
            return
        numbers = parse_cells(cells, decimal, thousands)
        self.numbers[:, columns] = numbers
        is_word = np.isnan(numbers)
        is_word[:, np.isin(columns, list(verbatim))] = True
        for at in np.flatnonzero(np.isin(columns, list(spelt))):
            if (spellings := number_spellings(cells[:, at], decimal)) is not None:
                self.spellings[columns[at]] = spellings
        for at in np.flatnonzero(is_word.any(axis=0)):
            text = self.text[columns[at]] = np.full(len(cells), None, object)
            text[is_word[:, at]] = clean_cells(cells[is_word[:, at], at])


def concatenate(blocks: Iterable[RawTable]) -> RawTable:
    """Join the consecutive blocks of one file."""
    parts = [block for block in blocks if block.n_rows]
    if not parts:
        raise ValueError("there are no rows of data.")
    if len(parts) == 1:
        return parts[0]
    if any(sparse.issparse(part.numbers) for part in parts):
        numbers = stack_sparse([part.numbers for part in parts])
    else:
        numbers = np.concatenate([part.numbers for part in parts])

    def joined(cells: list[dict[int, NDArray[Any]]]) -> dict[int, NDArray[Any]]:
        pairs = list(zip(cells, parts, strict=True))
        return {
            column: np.concatenate([own.get(column, np.full(p.n_rows, None)) for own, p in pairs])
            for column in sorted(set().union(*cells))
        }

    return replace(
        parts[0],
        numbers=numbers,
        text=joined([part.text for part in parts]),
        spellings=joined([part.spellings for part in parts]),
        lines=None if parts[0].lines is None else np.concatenate([p.lines for p in parts]),  # type: ignore
        beside={key: np.concatenate([p.beside[key] for p in parts]) for key in parts[0].beside},
        notes=list(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def stack_sparse(matrices: list[Any]) -> Any:
    width = max(matrix.shape[1] for matrix in matrices)
    return sparse.vstack([widen(sparse.csr_matrix(m), width) for m in matrices], format="csr")


def widen(matrix: Any, width: int) -> Any:
    parts = (matrix.data, matrix.indices, matrix.indptr)
    return sparse.csr_matrix(parts, shape=(matrix.shape[0], width))


def transposed(table: RawTable, label: str | int | None) -> RawTable:
    """Turn a file with a row per feature: its header gives the ids, its first column the names."""
    if table.is_open_ended:
        raise ValueError("svmlight cannot be transposed.")
    if table.is_matrix:
        numbers = table.numbers.T
        numbers = numbers.tocsr() if sparse.issparse(numbers) else numbers
        return replace(table, numbers=numbers, names=None, lines=None)
    if table.declared or sparse.issparse(table.numbers):
        raise ValueError("a file with declared attributes cannot be transposed.")
    keys = table.not_features or _key_columns(table)
    items = [j for j in range(table.width) if j not in keys]
    result = RawTable(
        np.ascontiguousarray(table.numbers[:, items].T), notes=[*table.notes, "transposed"]
    )
    result.lines, result.line_word = np.array(items) + 1, "column"
    if keys:
        key = next((j for j in keys if _is_worded(table, j)), keys[0])
        result.names = table.strings(key).tolist()
        result.notes[-1] += f", with names from column {key + 1}"
        result.notes += [f"{table.title(j)} left out" for j in keys if j != key]
    for at, column in enumerate(items):
        for row in np.flatnonzero(np.isnan(table.column(column))) if column in table.text else ():
            if row not in result.text:
                result.text[int(row)] = np.full(len(items), None, object)
            result.text[int(row)][at] = table.text[column][row]
        for row in np.flatnonzero(pd.notna(table.spellings.get(column, []))):
            if row not in result.spellings:
                result.spellings[int(row)] = np.full(len(items), None, object)
            result.spellings[int(row)][at] = table.spellings[column][row]
    if table.names is not None:
        if 0 in keys and table.names[0] == label and label not in (result.names or []):
            result.beside_names = {table.names[0]}
        is_label = result.beside_names or (0 in keys and table.names[0].casefold() in LABEL_NAMES)
        result.beside = {"y" if is_label else "ids": np.array(table.names, object)[items]}
    return result


def _is_worded(table: RawTable, column: int) -> bool:
    words = table.text.get(column, np.full(table.n_rows, None))[np.isnan(table.column(column))]
    return 2 * sum(word is not None and not is_missing(word) for word in words) > table.n_rows


def _key_columns(table: RawTable) -> list[int]:
    """The columns on the left that name or describe the features."""
    first = table.column(0)
    # Gene numbers, say: distinct whole numbers beside measurements, or under a name that says so.
    stands_out = has_fraction(table.numbers[:, 1:]).any() or KEY_NAME.search(table.name(0))
    is_key = not has_fraction(first).any() and len(set(first)) == len(first) and stands_out
    if not _is_worded(table, 0) and (table.names is None or (table.names[0] and not is_key)):
        return []
    if _is_worded(table, table.width - 1):  # the items are words too
        return [0]
    return [0, *takewhile(lambda j: _is_worded(table, j), range(1, table.width))]
