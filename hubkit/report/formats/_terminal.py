"""A document as plain text that fits the terminal."""

import shutil
import textwrap
import unicodedata

from hubkit._core import printable
from hubkit.report._document import Cell, Document, Number, Table
from hubkit.report.formats._escape import printable_lines, shortened

_GAP = 2
_WIDEST_PROSE = 100
_PLAIN_MARKS = {"+": "^", "-": "v", "": ""}


def to_text(document: Document) -> str:
    """Return the document for a terminal, or 100 columns wide if there is none."""
    width = max(40, shutil.get_terminal_size((_WIDEST_PROSE, 24)).columns)
    parts = [
        f"{_wrap(document.title, width)}\n{_wrap(document.setting, width)}",
        "\n".join(_wrap(finding, width) for finding in document.findings),
        *(_table(table, width) for table in document.tables),
    ]
    if document.advice:
        parts.append(_wrap(f"Advice: {document.advice.text}", width))
        parts.append(printable_lines(document.advice.code))
    return "\n\n".join(filter(None, parts)) + "\n"


def _wrap(text: str, width: int) -> str:
    return textwrap.fill(printable(text), min(width, _WIDEST_PROSE), break_on_hyphens=False)


def _table(table: Table, width: int) -> str:
    longest = max(12, width // (table.n_keys + 1) - 2 * _GAP)
    columns = [_column(table, place, longest) for place in range(table.n_keys)]
    longest = max(12, width - sum(_width(column[0]) + _GAP for column in columns))
    columns += [_column(table, place, longest) for place in range(table.n_keys, len(table.header))]
    widths = [_width(column[0]) + _GAP for column in columns]
    parts = []
    for places in table.split(widths, width + _GAP):
        lines = zip(*(columns[place] for place in places), strict=True)
        parts.append("\n".join((" " * _GAP).join(line).rstrip() for line in lines))
    lines_around = [_wrap(table.title, width), "\n\n".join(parts)]
    if table.note:
        lines_around.append(_wrap(table.legend("*", *"^v"), width))
    return "\n".join(lines_around)


def _column(table: Table, place: int, longest: int) -> list[str]:
    """The heading, a rule and the cells, all of one width. Digits line up whatever their marks."""
    cells = [row[place] for row in table.all_rows]
    [heading] = shortened([table.header[place]], longest)
    names = iter(shortened((cell for cell in cells if not isinstance(cell, Number)), longest))
    texts = [cell.text if isinstance(cell, Number) else next(names) for cell in cells]
    marks = [_marks(cell) for cell in cells]
    mark_width = max(map(len, marks), default=0)
    texts = [text + mark.ljust(mark_width) for text, mark in zip(texts, marks, strict=True)]
    width = max(map(_width, [heading, *texts]))
    to_right = bool(table.numbers(place))

    def padded(text: str) -> str:
        space = " " * (width - _width(text))
        return space + text if to_right else text + space

    return [padded(heading), "-" * width, *map(padded, texts)]


def _marks(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return ""
    marks = ("*" if cell.is_best else "") + cell.mark + _PLAIN_MARKS[cell.plain_mark]
    return marks and f" {marks}"


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(sign) else 1 + (unicodedata.east_asian_width(sign) in "WF")
        for sign in text
    )
