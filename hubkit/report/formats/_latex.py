"""A document's tables as LaTeX floats that fit the `article` class."""

import math
import textwrap
import unicodedata
from collections.abc import Iterator

from hubkit._core import printable
from hubkit.report._document import Cell, Document, Number, Table, distinct_slugs
from hubkit.report.formats._escape import printable_lines
from hubkit.report.formats._latex_text import for_latex, preamble, width_in_ems

# The text of an article of 10 or 11 points: its width in ems of each size, and its height.
_EMS = {r"\footnotesize": 38.8, r"\scriptsize": 42.0}
_LINES, _CAPTION_CHARACTERS_PER_LINE = 48, 60
_GAP, _WIDEST_GAP = 0.6, 1.5
_MARK_ROOM = (0.0, 0.5, 1.0)  # by the number of marks
_BOLD = 1.16
_LONGEST_LINE = 30
_ARROWS = {"+": r"\uparrow", "-": r"\downarrow", "": ""}


def to_latex(document: Document) -> str:
    parts: list[str] = []
    setting = document.setting_in_prose or document.setting
    names = distinct_slugs(table.title for table in document.tables)
    for table, name in zip(document.tables, names, strict=True):
        parts += _floats(table, setting, table.label or f"tab:{name}")
    if document.advice:
        code = printable_lines(document.advice.code).split("\n")
        parts += [for_latex(document.advice.text), "\n".join(f"% {line}" for line in code)]
    latex = "\n\n".join(parts)
    return f"{preamble(latex)}\n\n{latex}\n"


def _floats(table: Table, setting: str, label: str) -> Iterator[str]:
    """Columns that do not fit go below the others, and rows that do not fit in another float."""
    widths = [_column_width(table, place) + _GAP for place in range(len(table.header))]
    splits = {size: table.split(widths, ems + _GAP) for size, ems in _EMS.items()}
    size = min(splits, key=lambda each: len(splits[each]))
    opening = (table.caption or table.title).removesuffix(".")
    legend = table.legend("Bold", "↑", "↓").replace("+ or -", "+ or −")
    caption = f"{opening}. {setting} {legend}".strip()
    room = max(12, _LINES - math.ceil(len(caption) / _CAPTION_CHARACTERS_PER_LINE))

    head_height = 2 + max(len(_lines(heading)) for heading in table.header)
    floats: list[list[str]] = []
    left = 0
    for rows, height in _row_blocks(table, room - head_height):
        for places in splits[size]:
            if head_height + height > left:
                floats, left = [*floats, []], room
            spare = _EMS[size] + _GAP - sum(widths[place] for place in places)
            gap = round(min(_GAP + max(0, spare) / len(places), _WIDEST_GAP), 2)
            floats[-1].append(_tabular(table, rows, places, gap))
            left -= head_height + height

    for number, tabulars in enumerate(floats, 1):
        lines = [
            r"\begin{table}",
            rf"  \centering{size}",
            _caption(caption if number == 1 else f"{opening}, continued.", opening),
            rf"  \label{{{label if number == 1 else f'{label}:{number}'}}}",
            r"  \medskip",
            "\n  \\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
        yield "\n".join(lines)


def _row_blocks(table: Table, most_lines: int) -> Iterator[tuple[slice, int]]:
    """The rows of each float, and how many lines they take."""
    first, lines = 0, 0
    for number, row in enumerate(table.all_rows):
        height = max(len(_lines(cell)) for cell in row)
        if lines and lines + height > most_lines:
            yield slice(first, number), lines
            first, lines = number, 0
        lines += height
    yield slice(first, None), lines


def _caption(text: str, opening: str) -> str:
    latex, short = for_latex(text), ""
    if r"\hubkit" in latex:  # a list of tables is read before our commands are defined
        letters = unicodedata.normalize("NFKD", opening).encode("ascii", "ignore").decode()
        short = f"[{for_latex(letters)}]"
    return rf"  \caption{short}{{{latex}}}"


def _tabular(table: Table, rows: slice, places: list[int], gap: float) -> str:
    def line(cells: Iterator[str]) -> str:
        return "    " + " & ".join(cells) + r" \\"

    columns = "".join(_alignment(table, place, gap) for place in places[:-1])
    columns += _alignment(table, places[-1], 0)
    lines = [
        rf"  \setlength{{\tabcolsep}}{{{gap / 2:g}em}}%",
        rf"  \begin{{tabular}}{{@{{}}{columns}@{{}}}}",
        r"    \toprule",
        line(_heading(table, place, 0 if place == places[-1] else gap) for place in places),
        r"    \midrule",
    ]
    for number, row in list(enumerate(table.all_rows))[rows]:
        if number == len(table.rows):
            lines.append(r"    \midrule")
        lines.append(line(_cell(row[place]) for place in places))
    return "\n".join([*lines, r"    \bottomrule", r"  \end{tabular}"])


def _lines(cell: Cell) -> list[str]:
    if isinstance(cell, Number):
        return [cell.text]
    return textwrap.wrap(printable(cell), _LONGEST_LINE) or [""]


def _cell_width(cell: Cell) -> float:
    if isinstance(cell, Number):
        return width_in_ems(cell.text.replace("-", "+")) * (_BOLD if cell.is_best else 1)
    return max(map(width_in_ems, _lines(cell)))


def _mark_room(table: Table, place: int) -> float:
    counts = (len(cell.mark + cell.plain_mark) for cell in table.numbers(place))
    return _MARK_ROOM[max(counts, default=0)]


def _column_width(table: Table, place: int) -> float:
    widest = max((_cell_width(row[place]) for row in table.all_rows), default=0)
    return max(widest + _mark_room(table, place), _cell_width(table.header[place]))


def _alignment(table: Table, place: int, gap: float) -> str:
    if room := _mark_room(table, place):  # marks hang into this space, so the digits line up
        return rf"r@{{\hspace{{{room + gap:g}em}}}}"
    return "r" if table.numbers(place) else "l"


def _heading(table: Table, place: int, gap: float) -> str:
    """A wide heading also takes the room that is kept for the marks."""
    heading = table.header[place]
    if _mark_room(table, place) and _cell_width(heading) + 0.5 > _column_width(table, place):
        return rf"\multicolumn{{1}}{{r@{{\hspace{{{gap:g}em}}}}}}{{{_cell(heading)}}}"
    return _cell(heading)


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        lines = r"\\".join(map(for_latex, _lines(cell)))
        return rf"\shortstack[l]{{{lines}}}" if len(_lines(cell)) > 1 else lines
    text = for_latex(cell.text).replace("-", "$-$")
    text = rf"\textbf{{{text}}}" if cell.is_best else text
    marks = cell.mark + _ARROWS[cell.plain_mark]
    return rf"{text}\rlap{{$^{{{marks}}}$}}" if marks else text
