"""Choosing the separator and decimal mark that yield the most numbers."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from hubkit._core import quoted
from hubkit.datasets._options import SPACES
from hubkit.datasets.text._cells import NUMBER

Row = tuple[int, list[str]]  # a line number, and the cells that start there

_SEPARATORS = (",", ";", "\t", "|", SPACES)
_GLUED_NUMBERS = re.compile(r"(?:^|\s)[-+]?[0-9.,]*[0-9]\s+[-+.]?[0-9][0-9.,eE+-]*(?:\s|$)")
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def split_rows(lines: Iterable[str], sep: str, first_line: int = 1) -> Iterator[Row]:
    """Yield the rows that are not blank."""
    if sep == SPACES:
        lines = map(_spaced, lines)
    reader = csv.reader(lines, delimiter=sep, skipinitialspace=True)
    line = first_line
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error:
        raise ValueError(
            f"line {line} opens a quote that is never closed; close or remove it."
        ) from None


def _spaced(line: str) -> str:
    """Tabs count as spaces. A lone quote in the first cell is a word, as word vectors have."""
    line = line.replace("\t", " ").strip()
    word, space, rest = line.partition(" ")
    if line.count('"') == word.count('"') == 1:
        line = '"' + word.replace('"', '""') + '"' + space + rest
    return line + "\n"


def usual_width(rows: list[Row]) -> int:
    """The width of the rows that hold most of the cells, which titles and notes do not."""
    widths = Counter(len(cells) for _, cells in rows)
    return max(widths, key=lambda width: (widths[width] * width, widths[width]))


@dataclass
class _SeparatorTrial:
    sep: str
    rows: list[Row]

    def __post_init__(self) -> None:
        self.width = usual_width(self.rows)
        fits = [len(cells) == self.width for _, cells in self.rows]
        self.is_even = (
            self.width > 1 and all(fits[fits.index(True) :]) and 2 * sum(fits) > len(fits)
        )
        self.splits = self.width > 1 and 3 * sum(fits) > len(fits)
        cells = [c.strip() for _, row in self.rows if len(row) == self.width for c in row]
        self.words = [cell for cell in cells if not NUMBER["."].fullmatch(cell)]
        with_comma = [word for word in self.words if NUMBER[","].fullmatch(word)]
        self.n_with_comma = len(with_comma)
        self.n_numbers = len(cells) - len(self.words) + len(with_comma)
        self.n_digits = sum(map(len, cells + with_comma)) - sum(map(len, self.words))


def choose_separator(lines: list[str]) -> str:
    trials = []
    for sep in _SEPARATORS:
        if sep == SPACES or any(sep in line for line in lines):
            try:
                rows = list(split_rows(lines, sep))
            except ValueError:
                continue
            trials += [_SeparatorTrial(sep, rows)] if rows else []
    trials = [trial for trial in trials if trial.width > 1 and (trial.splits or trial.n_numbers)]
    spaced = next((trial for trial in trials if trial.sep == SPACES), None)
    if spaced and any(_outranks_spaces(trial, spaced) for trial in trials if trial is not spaced):
        trials.remove(spaced)
    if not trials:
        return ","
    return max(trials, key=lambda trial: (trial.n_numbers, trial.n_digits, trial.is_even)).sep


def _outranks_spaces(trial: _SeparatorTrial, spaced: _SeparatorTrial) -> bool:
    """Labels such as "type 1" yield more numbers when cut at the space, so counts can mislead."""
    glued = [word for word in trial.words if _GLUED_NUMBERS.search(word)]
    # Free text has two numbers in a row too, but mostly letters, and uneven counts of words.
    n_numeric = sum(2 * sum(map(str.isalpha, word)) < len(word) for word in glued)
    if not trial.is_even or (glued and spaced.is_even) or 2 * n_numeric > len(trial.rows):
        return False
    if trial.sep == "," and 2 * spaced.n_with_comma > len(spaced.rows):
        return False
    return trial.n_numbers > 0 or not (spaced.is_even and spaced.n_numbers)


def choose_decimal(rows: list[Row], sep: str | None) -> str:
    """Return the mark that more numbers have, unless it could as well mark thousands.

    A workbook has no `sep`.
    """
    if sep != ";" and not any("," in "".join(cells) for _, cells in rows):
        return "."
    marked: dict[str, list[tuple[int, int, str]]] = {".": [], ",": []}
    has_integers = set()
    for line, cells in rows:
        for column, cell in enumerate(map(str.strip, cells)):
            mark = "," if "," in cell else "." if "." in cell else None
            if mark is None:
                if cell.lstrip("-").isdigit():
                    has_integers.add(column)
            elif NUMBER[mark].fullmatch(cell):
                marked[mark].append((line, column, cell))
    clear = {
        mark: sum(1 for *_, cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
        for mark, cells in marked.items()
    }
    mark = max(".,", key=lambda mark: (clear[mark], len(marked[mark])))
    if marked[mark] and not clear[mark]:
        # 950 above 1.200 is how thousands look; a fixed three decimals never leave a bare integer.
        is_mixed = any(column in has_integers for _, column, _ in marked[mark])
        if (is_mixed and sep == ";") or (mark == "," and sep != ";"):
            line, _, cell = marked[mark][0]
            other = "," if mark == "." else "."
            place = f"{'line' if sep else 'row'} {line}"
            raise ValueError(
                f"{place}: {quoted(cell)} may have decimals or thousands; pass decimal='{mark}' "
                f"for decimals, or decimal='{other}' for thousands."
            )
    return mark
