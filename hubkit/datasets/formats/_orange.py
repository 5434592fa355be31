"""Orange's tables, whose header gives each column's type and role."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import IO

import numpy as np

from hubkit._core import listed, quoted
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._delimited import read_rows
from hubkit.datasets.text._cells import clean
from hubkit.datasets.text._dialect import split_rows
from hubkit.datasets.text._header import Layout

_HEAD_LINES = 8
_NUMERIC = {"c", "continuous", "n", "numeric"}
_NOMINAL = {"d", "discrete", "categorical"}
_NOT_FEATURES = {"s", "string", "text", "t", "time"}
_TYPES = _NUMERIC | _NOMINAL | _NOT_FEATURES
_CLASS = {"c", "class"}
_IGNORED = {"i", "ignore", "w", "weight"}
_LEFT_OUT = _IGNORED | {"m", "meta"}
_PREFIX = re.compile(r"(?:([cimw]?[CDNST]|[CDNST]?[cimw])#)?(.*)", re.DOTALL)


@dataclass
class _Header:
    sep: str
    names: list[str]
    types: list[str]  # a word of _TYPES, a list of values with spaces between, or nothing
    flags: list[set[str]]
    first_line: int


def is_orange(head: list[str], options: LoadOptions) -> bool:
    return _find_header(head[:_HEAD_LINES]) is not None


def _find_header(lines: list[str]) -> _Header | None:
    sep = next((sep for sep in "\t;" if sep in "".join(lines).lstrip().partition("\n")[0]), ",")
    rows = []
    with suppress(ValueError):  # an open quote, which the reader of plain tables reports
        for line, cells in islice(split_rows(lines, sep), 3):
            rows.append((line, cells))
    if len(rows) < 3:
        return None
    (first, names), (second, types), (third, flags) = rows
    if any("#" in name for name in names) and (header := _prefixed(sep, names, first + 1)):
        return header
    n_unknown = sum(
        1 for kind in map(clean, types) if kind and kind not in _TYPES and " " not in kind
    )
    if n_unknown and (2 * n_unknown >= len(types) or "class" not in flags):
        return None
    names, types = [clean(name) for name in names], [clean(kind) for kind in types]
    roles = [set(re.findall(r"(?:\\ |\S)+", cell)) for cell in flags]
    used = set().union(*roles)
    if not all("=" in flag for flag in used - _CLASS - _LEFT_OUT):
        if third == second + 1:
            return None
        roles, used, third = [], set(), second  # the line of flags is blank
    types += [""] * (len(names) - len(types))
    roles += [set()] * (len(names) - len(roles))
    # Rows of a plain table can hold single letters too, but hardly these beside blanks.
    words = {*types, *used} & (_TYPES | _CLASS | _LEFT_OUT)
    if any(len(word) > 1 for word in words) or (sep == "\t" and words and not all(roles)):
        return _Header(sep, names, types[: len(names)], roles[: len(names)], third + 1)
    return None


def _prefixed(sep: str, cells: list[str], first_line: int) -> _Header | None:
    """The header of one line, as in C#height and cD#kind."""
    parts = [_PREFIX.findall(clean(cell))[0] for cell in cells]
    flags = [set(filter(str.islower, prefix)) for prefix, _ in parts]
    if not any("c" in own and len(part[0]) == 2 for own, part in zip(flags, parts, strict=True)):
        return None
    types = ["".join(filter(str.isupper, prefix)).lower() for prefix, _ in parts]
    return _Header(sep, [name for _, name in parts], types, flags, first_line)


def read_orange(stream: IO[str]) -> Iterator[RawTable]:
    head = list(islice(stream, _HEAD_LINES))
    header = _find_header(head)
    assert header is not None  # the format has no suffix of its own, so it was recognised
    columns = range(len(header.names))
    nominal = [j for j in columns if header.types[j] in _NOMINAL or " " in header.types[j]]
    classes = [j for j in columns if header.flags[j] & _CLASS]
    aside = [j for j in columns if header.flags[j] & _LEFT_OUT or header.types[j] in _NOT_FEATURES]
    ignored = [j for j in columns if header.flags[j] & _IGNORED] + classes[1:]
    layout = Layout(len(columns), len(columns), header.first_line, header.names, nominal + aside)
    layout.has_short_rows = True
    layout.notes.append("Orange's header")
    if ignored:
        layout.notes.append(f"ignored: {listed([quoted(header.names[j]) for j in ignored])}")
    for table in read_rows(stream, head, layout, header.sep, ".", thousands=False):
        for cells in table.text.values():
            cells[np.isin(cells, ["~", "."])] = "?"  # Orange's other marks for a missing value
        table.worded, table.not_features = nominal, aside
        table.ignored = ignored
        table.label = classes[0] if classes else None
        yield table
