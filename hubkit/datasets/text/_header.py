"""Finding the header and the first row of data among a file's first rows."""

import math
import re
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from hubkit._core import counted
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import LABEL_NAMES
from hubkit.datasets.text._cells import NO_VALUE, NUMBER, clean, has_fraction, is_missing, to_number
from hubkit.datasets.text._dialect import Row, usual_width

_CORNER_NAME = re.compile(
    r"(?i)((gene|probe|feature|sample|entrez)[ _]?)?(id|name|id_ref|symbol)?|index"
)
_MAX_COLUMNS = 50  # of a wide table, enough to judge a row by
_SPELLING_MATTERS = re.compile(r"(?:0[0-9]+|[0-9]{16,})\s*")


def filled_length(cells: list[str]) -> int:
    length = len(cells)
    while length and not clean(cells[length - 1]):
        length -= 1
    return length


def _has_label_name(cells: list[str]) -> bool:
    """Not y, which is as often a value."""
    return any(cell.casefold() in LABEL_NAMES[:3] for cell in cells)


def _is_far(values: NDArray[np.float64], columns: NDArray[np.float64]) -> bool:
    """Whether every value lies well outside the range of its column."""
    low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    is_outside = np.maximum(low - values, values - high) > 3 * (high - low)
    return bool(columns.shape[1] >= 3 and (is_outside & (high > low)).all())


def _n_counted(cells: list[str]) -> int:
    """How many cells number the columns: 0, 1, 2, or 1, 2, 3, or 0, 1, 2, 0 after pandas.concat."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
    counter = list(range(len(numbers)))
    if numbers == counter or cells[not cells[0] :] == [str(n + 1) for n in counter]:
        return len(numbers)
    is_joined = len(numbers) > 3 and numbers in ([*counter[:-1], 0], [0, *counter[:-1]])
    return len(numbers) - 1 if is_joined else 0


class _Sample:
    """The first rows. Their later half, the body, shows what each column holds."""

    def __init__(self, rows: list[Row], decimal: str, first_is_named: bool) -> None:
        self.decimal, self.first_is_named = decimal, first_is_named
        self.lines = [line for line, _ in rows]
        self.rows = [cells for _, cells in rows]
        self.padded_width = usual_width(rows)
        fitting = [cells for cells in self.rows if len(cells) == self.padded_width]
        self.width = max(filled_length(cells) for cells in fitting)
        self.columns = list(zip(*fitting[len(fitting) // 2 :], strict=True))[: self.width]
        kinds = [self._kind(cells) for cells in self.columns]
        self.numeric = [j for j, kind in enumerate(kinds) if kind == "numbers"]
        self.textual = [j for j, kind in enumerate(kinds) if kind == "words"]
        self._tallies: dict[int, tuple[int, int]] = {}
        self.n_used = len(self.numeric) + len(self.textual)

    def _kind(self, cells: tuple[str, ...]) -> str:
        if all(map(NUMBER[self.decimal].fullmatch, cells[-3:])):
            return "numbers"
        present = [word for word in map(clean, cells) if not is_missing(word)]
        if not present:
            return "words" if any(map(clean, cells)) else "empty"
        return "numbers" if 2 * sum(map(self.is_number, present)) > len(present) else "words"

    def is_number(self, word: str) -> bool:
        return not math.isnan(self._number(word))

    def _number(self, word: str) -> float:
        return to_number(word, self.decimal, thousands=True)

    def cell(self, at: int, column: int) -> str:
        return clean(self.rows[at][column]) if column < len(self.rows[at]) else ""

    def cells(self, at: int) -> list[str]:
        return [self.cell(at, column) for column in range(self.width)]

    def n_recurring(self, at: int) -> int:
        """How many of a row's words a later row has in the same place: labels do, names do not."""
        later = [i for i in range(at + 1, len(self.rows)) if self.rows[i] != self.rows[at]]
        words = {j: self.cell(at, j) for j in self.textual[-_MAX_COLUMNS:]}
        return sum(any(self.cell(i, j) == word for i in later) for j, word in words.items() if word)

    def tally(self, at: int) -> tuple[int, int]:
        """How many numbers and how many words a row has where numbers belong."""
        if at not in self._tallies:
            row, is_plain = self.rows[at], NUMBER[self.decimal].fullmatch
            others = [j for j in self.numeric if j >= len(row) or not is_plain(row[j])]
            present = [word for j in others if not is_missing(word := self.cell(at, j))]
            n_words = len(present) - sum(map(self.is_number, present))
            self._tallies[at] = len(self.numeric) - len(others) + len(present) - n_words, n_words
        return self._tallies[at]

    def is_data(self, at: int) -> bool:
        if len(self.rows[at]) < self.width or filled_length(self.rows[at]) > self.width:
            return False
        n_recurring = self.n_recurring(at)
        if not self.numeric:
            return n_recurring > 1 or 2 * n_recurring >= len(self.textual)
        numbers, words = self.tally(at)
        if words:
            return words == 1 and n_recurring > 0 and not _has_label_name(self.cells(at))
        is_filled = 2 * sum(map(bool, self.cells(at))) > self.n_used
        return n_recurring > 0 or (numbers > 0 and is_filled and not self._is_numeric_header(at))

    def is_faulty_data(self, at: int) -> bool:
        """Whether a row above the first sound one is short or has a stray word, and is no title."""
        words = [word for word in map(clean, self.rows[at]) if word]
        if not words or words[0].startswith(("#", "%")):
            return False
        if len(words) == 2 < self.width - 1 and at == 0 and words[1] == str(self.width - 1):
            return False  # word2vec's count of words and dimensions
        numbers = sum(map(self.is_number, words))
        if 2 * numbers > len(words) or self.n_recurring(at):
            return True
        if len(words) == self.width and all(map(is_missing, words)):
            return True
        if not numbers or 2 * len(words) < self.n_used:
            return False
        return len(words) == self.n_used or len(words) - numbers <= len(self.textual)

    def could_name_columns(self, at: int) -> bool:
        filled = sum(1 for cell in self.rows[at] if clean(cell))
        if 2 * filled <= self.n_used and not (filled == self.width - 1 and not self.cell(at, 0)):
            return False
        numbers, words = self.tally(at)
        is_all_words = not self.numeric or (self.numeric == [0] and not self.cell(at, 0))
        is_wordy = is_all_words or words > numbers or _has_label_name(self.cells(at))
        return is_wordy or self._is_numeric_header(at)

    def _is_numeric_header(self, at: int) -> bool:
        """Whether numbers name the columns: pandas' 0, 1, 2, years, wavelengths or sample ids."""
        cells = self.names(at)
        if at + 1 == len(self.rows) or cells is None or self.n_recurring(at):
            return False
        if at and len(self.rows[at - 1]) == len(self.rows[at]):
            numbers, words = self.tally(at - 1)
            if words > max(numbers, len(self.numeric) / 2):  # the line above has the names
                return False
        if cells[0] and _CORNER_NAME.fullmatch(cells[0]):
            return True
        columns = list(islice((j for j in self.numeric if self.is_number(cells[j])), _MAX_COLUMNS))
        values = np.array([self._number(cells[j]) for j in columns])
        is_digits = all(cells[j].isdigit() for j in columns)
        n_counted = _n_counted(cells) if is_digits else 0
        if len(values) < 2 or (len(set(values)) < len(values) and not n_counted):
            return False
        steps = np.diff(values)
        is_ordered = bool((steps > 0).all() or (steps < 0).all())
        if _has_label_name(cells) and (is_ordered or is_digits):
            return True
        body = np.array([[self._number(clean(c)) for c in self.columns[j][-30:]] for j in columns])
        is_bare = is_digits and bool(has_fraction(body).mean() > 0.5)
        # A blank corner, a word among numbers, or a value of its own among repeating labels.
        filled = [self.columns[j] for j in self.textual if cells[j] not in NO_VALUE]
        has_odd_cell = (
            not cells[0]
            or self.tally(at)[1] > 0
            or any(2 * len(set(column)) <= len(column) for column in filled)
        )
        if n_counted:
            # Rankings, and tables that count on from row to row, start this way too.
            goes_on = bool((np.diff(np.sort(body, axis=0), axis=0) == 1).all())
            is_long = n_counted >= 4 + values[0] and not goes_on
            is_below = body.shape[1] >= 10 and bool((body > values[:, None]).all()) and not goes_on
            return is_bare or has_odd_cell or is_long or is_below
        is_far = _is_far(values, body)
        if len(steps) >= 7 and is_ordered and not (np.diff(body[:, -1]) * steps > 0).all():
            return is_far or has_odd_cell or np.allclose(steps, steps[0], rtol=0.2)
        if is_far:
            return (is_bare and len(values) > 2) or has_odd_cell
        return is_bare and is_ordered and has_odd_cell and min(body.shape) >= 3

    def names(self, at: int) -> list[str] | None:
        """The row as one name for each column, if it has the right length."""
        names = [clean(cell) for cell in self.rows[at]]
        if names[0] == "#" and len(names) > self.padded_width:  # numpy.savetxt
            del names[0]
        elif names[0].startswith("#") and len(names[0]) > 1:
            names[0] = clean(names[0][1:])
        if len(names) >= self.width >= filled_length(names):
            return names[: self.width]
        first = self.columns[0]
        is_adjacent = self.lines[at + 1 : at + 2] == [self.lines[at] + 1]
        if len(names) == self.width - 1 and is_adjacent and self.first_is_named:
            return ["", *names]
        if len(names) == self.width - 1 and is_adjacent and len(set(first)) == len(first):
            are_keys = 0 in self.textual or all(clean(cell).isdigit() for cell in first)
            return ["", *names] if are_keys else None  # R gives its row names no name
        return None


@dataclass
class Layout:
    width: int  # without the empty columns that trailing separators make
    padded_width: int
    first_line: int
    names: list[str] | None
    verbatim: list[int]  # columns of words or codes
    notes: list[str] = field(default_factory=list)
    spelt: list[int] = field(default_factory=list)  # see RawTable.spellings
    has_short_rows: bool = False  # whether missing values at a row's end may be left off


def find_layout(rows: list[Row], decimal: str, options: LoadOptions, *, is_spaced: bool) -> Layout:
    """`is_spaced` says that spaces separate cells, so that a title has many cells too."""
    header, transpose = options.header, options.transpose
    first_is_named = "1" in map(str, (options.label, options.ids, options.groups))
    sample = _Sample(rows, decimal, first_is_named)
    n_rows = len(rows)
    data = next((at for at in range(n_rows) if sample.is_data(at)), n_rows)
    above = range(data if data < n_rows else max(1, n_rows // 2))
    wordy = [at for at in above if sample.could_name_columns(at)]
    fitting = [at for at in wordy if sample.names(at) is not None]

    def preference(at: int) -> tuple[bool, int, int]:
        names = [name for name in sample.names(at) or [] if name]
        is_plain = not any(name[0] in "([" for name in names)  # not a row of units
        if transpose:  # a row of labels may follow
            return True, len(set(names[-(sample.width - 1) :])), -at
        return _has_label_name(names), len(set(names)) * is_plain, at if sample.numeric else -at

    chosen = max(fitting, key=preference) if fitting and header is not False else None
    if chosen is None and header:
        chosen = next((at for at in range(n_rows) if sample.names(at) is not None), None)
    if chosen is None and header is None and _is_name(options.label) and options.labels is None:
        is_header = not transpose and options.label in (sample.names(0) or [])
        chosen = 0 if is_header and all(options.label not in r for r in sample.rows[1:]) else None
    if chosen is None and header is None and wordy and not is_spaced:
        _refuse_misfit(sample, wordy[-1])
    if chosen is not None:
        start, titles = chosen + 1, chosen
    else:
        # A first row that is short, or has a stray word, is a fault and not a title.
        faulty = (at for at in above if sample.is_faulty_data(at) or at in fitting)
        start = titles = next(faulty, data if data < n_rows else 0)
    notes = [f"skipped {counted(titles, 'line')} above the table"] if titles else []
    if header is None:
        notes.append("no header" if chosen is None else f"header on line {sample.lines[chosen]}")
    return Layout(
        sample.width,
        sample.padded_width,
        sample.lines[start] if start < n_rows else sample.lines[-1] + 1,
        None if chosen is None else sample.names(chosen),
        sample.textual + [j for j in sample.numeric if _has_codes(sample.rows[start:], j)],
        notes,
    )


def _is_name(column: str | int | None) -> bool:
    return isinstance(column, str) and not column.isdecimal()


def _refuse_misfit(sample: _Sample, at: int) -> None:
    if len(sample.rows[at]) > 2 and not sample.rows[at][0].startswith(("#", "%")):
        raise ValueError(
            f"line {sample.lines[at]} has {counted(filled_length(sample.rows[at]), 'name')} but "
            f"the rows have {counted(sample.width, 'value')}; correct it, pass label=1 if the "
            "first value is the label, or if the line is a title pass header=False."
        )


def _has_codes(rows: list[list[str]], column: int) -> bool:
    return any(_SPELLING_MATTERS.fullmatch(row[column]) for row in rows if column < len(row))
