"""Excel workbooks."""

import warnings
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from hubkit._core import check_fits_in_memory, listed, quoted
from hubkit.datasets._open import decoding, open_seekable
from hubkit.datasets._options import LoadOptions, mark_used
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._delimited import spelt_columns, table_of_rows
from hubkit.datasets.text._cells import clean, spell
from hubkit.datasets.text._dialect import Row, choose_decimal
from hubkit.datasets.text._header import filled_length, find_layout

Sheet = dict[int, tuple[Any, ...]]  # the rows that hold anything, by number


def read_excel(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    mark_used("sheet", "decimal", "header")
    sheets = _read_sheets(path, options.sheet, computed=False)
    # The first that is more than a page of notes.
    sizes = {
        name: sum(cell is not None for row in grid.values() for cell in row)
        for name, grid in sheets.items()
    }
    name = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    grid = sheets[name]
    if any(_is_formula(cell) for row in grid.values() for cell in row):
        grid = _computed(grid, _read_sheets(path, name, computed=True)[name])
    typed = [(n, [c if isinstance(c, str) else "" for c in row]) for n, row in grid.items()]
    decimal = options.decimal or choose_decimal(typed, None)
    rows = _as_text(grid, decimal)
    if not rows:
        return
    layout = find_layout(rows[:400], decimal, options, is_spaced=False)
    rows = [row for row in rows if row[0] >= layout.first_line]
    layout.spelt = spelt_columns(layout, rows[:400], options)
    for number, cells in rows:
        if any(cells[layout.width :]):
            raise ValueError(f"row {number} has a value to the right of the table; remove it.")
    table = table_of_rows(rows, layout, decimal, options.decimal is not None)
    table.line_word = "row"
    table.notes = [note.replace("line", "row") for note in table.notes]
    if len(sheets) > 1 and options.sheet is None:
        table.notes.insert(0, f"sheet {quoted(name)} of {len(sheets)} (pass sheet= for another)")
    yield table


def _read_sheets(path: Path, wanted: str | int | None, computed: bool) -> dict[str, Sheet]:
    """The wanted sheet, or else all that are not hidden."""
    with open_seekable(path) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it would not save
        with decoding("an Excel workbook"):
            sheets = _open_workbook(stream, computed).worksheets
        names = [sheet.title for sheet in sheets]
        if wanted is None:
            sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets
        elif wanted in names:
            sheets = [sheets[names.index(wanted)]]
        elif str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            sheets = [sheets[int(wanted) - 1]]
        else:
            raise ValueError(f"there is no sheet {wanted!r}; it has {listed(map(quoted, names))}.")
        with decoding("an Excel workbook"):
            return {sheet.title: _filled_rows(sheet) for sheet in sheets}


def _open_workbook(stream: IO[bytes], computed: bool) -> Any:
    from openpyxl.cell.text import Text
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.xml.constants import SHARED_STRINGS

    class Reader(ExcelReader):
        def read_strings(self) -> None:
            """openpyxl's own undoes one escape, after which _x0020_ could be a space or itself."""
            if part := self.package.find(SHARED_STRINGS):
                for _, node in iterparse(self.archive.open(part.PartName[1:])):
                    if node.tag.endswith("}si"):
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    reader = Reader(stream, read_only=True, data_only=computed)
    reader.read()
    return reader.wb


def _filled_rows(sheet: Any) -> Sheet:
    """Cells that only have a format are cut off, since they can lie in the very last column."""
    sheet.reset_dimensions()  # some programs record a wrong size
    rows = {}
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        n_filled = len(row) - row.count(None)
        if n_filled:
            filled = (at for at, cell in enumerate(row, 1) if cell is not None)
            rows[number] = row[: next(islice(filled, n_filled - 1, None))]
    return rows


def _is_formula(cell: Any) -> bool:
    return cell.startswith("=") if isinstance(cell, str) else hasattr(cell, "ref")


def _computed(formulas: Sheet, values: Sheet) -> Sheet:
    """A formula that no spreadsheet has worked out must not pass for an empty cell."""
    for number, row in formulas.items():
        for cell, result in zip_longest(row, values.get(number, ())):
            if result is None and _is_formula(cell) and '""' not in str(cell):
                raise ValueError(
                    f"row {number}: the formula {quoted(cell)} has no stored result; "
                    "open the workbook in a spreadsheet and save it."
                )
    return values


def _as_text(grid: Sheet, decimal: str) -> list[Row]:
    """The rows that are not blank, all of one length, without the margin on their left."""
    from openpyxl.utils.escape import unescape

    def text(cell: Any) -> str:
        if isinstance(cell, float):
            return spell(cell).replace(".", decimal)
        return "" if cell is None else clean(unescape(str(cell)))

    rows = [(number, [text(cell) for cell in row]) for number, row in grid.items()]
    rows = [row for row in rows if any(row[1])]
    margin = min((next(j for j, c in enumerate(cells) if c) for _, cells in rows), default=0)
    width = max((filled_length(cells) for _, cells in rows), default=0)
    check_fits_in_memory(
        f"A sheet of {len(rows)} rows and {width} columns",
        64 * len(rows) * width,
        "remove any cell far to the right of the table",
    )
    return [(number, cells[margin:width] + [""] * (width - len(cells))) for number, cells in rows]
