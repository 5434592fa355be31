"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hubkit._core import listed, quoted
from hubkit.datasets._open import decoding, open_seekable
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._delimited import table_of_rows
from hubkit.datasets.text._cells import clean, spell
from hubkit.datasets.text._dialect import Row, choose_decimal
from hubkit.datasets.text._header import find_layout

Sheet = list[tuple[Any, ...]]


def read_excel(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    sheets = _read_sheets(path, computed=False)
    name = _choose_sheet(sheets, options.sheet)
    grid = sheets[name]
    if any(map(_is_formula, (cell for row in grid for cell in row))):
        grid = _computed(grid, _read_sheets(path, computed=True)[name])
    typed = [(n, [c if isinstance(c, str) else "" for c in row]) for n, row in enumerate(grid, 1)]
    decimal = options.decimal or choose_decimal(typed, None)
    rows = _as_text(grid, decimal)
    if not rows:
        return
    layout = find_layout(
        rows[:400], decimal, options.header, transpose=options.transpose, is_spaced=False
    )
    rows = [row for row in rows if row[0] >= layout.first_line]
    for number, cells in rows:
        if any(cells[layout.width :]):
            raise ValueError(f"row {number} has a value to the right of the table; remove it.")
    table = table_of_rows(rows, layout, decimal, options.decimal is not None)
    table.line_word = "row"
    table.notes = [note.replace("line", "row") for note in table.notes]
    if len(sheets) > 1 and options.sheet is None:
        table.notes.insert(0, f"sheet {quoted(name)} of {len(sheets)} (pass sheet= for another)")
    yield table


def _read_sheets(path: Path, computed: bool) -> dict[str, Sheet]:
    import openpyxl

    sheets = {}
    with open_seekable(path) as stream, decoding("an Excel workbook"), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it would not save
        book = openpyxl.load_workbook(stream, read_only=True, data_only=computed)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs record a wrong size
            sheets[sheet.title] = list(sheet.iter_rows(values_only=True))
    return sheets


def _choose_sheet(sheets: dict[str, Sheet], wanted: Any) -> str:
    names = list(sheets)
    if wanted is None:  # the first that is more than a page of notes
        sizes = [sum(c is not None for row in grid for c in row) for grid in sheets.values()]
        return next(name for name, size in zip(names, sizes, strict=True) if 4 * size >= max(sizes))
    if wanted in names:
        return wanted
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no sheet {wanted!r}; it has {listed(map(quoted, names))}.")


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def _computed(formulas: Sheet, values: Sheet) -> Sheet:
    """A formula that no spreadsheet has worked out must not pass for an empty cell."""
    for number, (row, results) in enumerate(zip(formulas, values, strict=True), 1):
        for cell, result in zip(row, results, strict=True):
            if result is None and _is_formula(cell) and '""' not in str(cell):
                raise ValueError(
                    f"row {number}: the formula {quoted(cell)} has no stored result; "
                    "open the workbook in a spreadsheet and save it."
                )
    return values


def _as_text(grid: Sheet, decimal: str) -> list[Row]:
    """The rows that are not blank, all of one length, without the margin on their left."""

    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return spell(cell).replace(".", decimal)
        return "" if cell is None else clean(str(cell))

    rows = [(number, [text(cell) for cell in row]) for number, row in enumerate(grid, 1)]
    rows = [row for row in rows if any(row[1])]
    margin = min((next(j for j, c in enumerate(cells) if c) for _, cells in rows), default=0)
    width = max((len(cells) for _, cells in rows), default=0)
    return [(number, cells[margin:] + [""] * (width - len(cells))) for number, cells in rows]
