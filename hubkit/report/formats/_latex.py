"""A document's tables as LaTeX floats. They need only the booktabs package."""

from hubkit._core import blocks
from hubkit.report._document import Cell, Document, Number, Table
from hubkit.report.formats._escape import for_latex, printable_lines

# What fits a full-width page in \footnotesize.
_MOST_CHARACTERS, _MOST_ROWS = 112, 40
_ARROWS = {"+": r"\uparrow", "-": r"\downarrow", "": ""}


def to_latex(document: Document) -> str:
    parts = [r"% Needs \usepackage{booktabs}."]
    for table in document.tables:
        widths = [_width(table, place) for place in range(len(table.header))]
        caption = _caption(table, document.setting)
        for rows in blocks(max(1, len(table.rows)), _MOST_ROWS):
            for places in table.split(widths, _MOST_CHARACTERS):
                parts.append(_float(table, rows, places, caption))
                caption = for_latex(f"{table.title}, continued.")
    if document.advice:
        code = printable_lines(document.advice.code).split("\n")
        parts += [for_latex(document.advice.text), "\n".join(f"% {line}" for line in code)]
    return "\n\n".join(parts) + "\n"


def _width(table: Table, place: int) -> int:
    cells = [table.header[place], *(row[place] for row in table.rows)]
    return 2 + max(len(cell.text if isinstance(cell, Number) else cell) for cell in cells)


def _caption(table: Table, setting: str) -> str:
    caption = for_latex(f"{table.title}. {setting} {table.legend('Bold', '↑', '↓')}".strip())
    return caption.replace("↑", r"$\uparrow$").replace("↓", r"$\downarrow$")


def _float(table: Table, rows: slice, places: list[int], caption: str) -> str:
    def line(cells: list[Cell]) -> str:
        return "    " + " & ".join(_cell(cells[place]) for place in places) + r" \\"

    lines = [
        r"\begin{table}",
        r"  \centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"  \caption{{{caption}}}",
        rf"  \begin{{tabular}}{{{''.join(_alignment(table, place) for place in places)}}}",
        r"    \toprule",
        line(list(table.header)),
        r"    \midrule",
        *(line(list(row)) for row in table.rows[rows]),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _alignment(table: Table, place: int) -> str:
    if table.has_marks(place):  # marks hang into this space, so the digits line up
        return r"r@{\hspace{1.3em}}"
    return "r" if table.numbers(place) else "l"


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return for_latex(cell)
    text = for_latex(cell.text).replace("-", "$-$")
    text = rf"\textbf{{{text}}}" if cell.is_best else text
    marks = cell.mark + _ARROWS[cell.plain_mark]
    return rf"{text}\rlap{{$^{{{marks}}}$}}" if marks else text
