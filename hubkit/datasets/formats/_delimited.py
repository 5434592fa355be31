"""CSV, TSV and columns between spaces."""

import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import IO, Any

import numpy as np
import pandas as pd

from hubkit._core import counted
from hubkit.datasets._open import text_blocks
from hubkit.datasets._options import SPACES, LoadOptions, mark_used
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._ids import is_id_name
from hubkit.datasets.text._cells import clean
from hubkit.datasets.text._dialect import Row, choose_decimal, choose_separator, split_rows
from hubkit.datasets.text._header import Layout, find_layout

# Before 3.1, pandas rounds correctly only when asked; from then on it warns when asked.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}
_WIDE = 1000  # from about here on, pandas spends more time on columns than on cells
_FRACTION = re.compile(r"[.,][0-9]*[1-9](?![0-9]*[eE]\+)")
_COMMENT = re.compile(r"[#%!](?![0-9])|\s*$")
_SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", SPACES: "spaces"}


def read_delimited(stream: IO[str], head: list[str], options: LoadOptions) -> Iterator[RawTable]:
    """Read a file whose first lines, `head`, have been taken from `stream` already."""
    mark_used("sep", "decimal", "header")
    sep = options.sep
    if hint := re.fullmatch(r'"?sep=(.)"?[,;\s]*', head[0], re.IGNORECASE):  # meant for Excel
        sep, head = sep or hint[1], ["\n", *head[1:]]
    # A long run of comments would outvote the table. The last may be a header, as NumPy writes.
    n_comments = next((at for at, line in enumerate(head) if not _COMMENT.match(line)), 0)
    if n_comments > 10:
        head = ["\n"] * (n_comments - 1) + head[n_comments - 1 :]
    sep = sep or choose_separator(head)
    rows = list(split_rows(head, sep))
    if not rows:
        return
    decimal = options.decimal or choose_decimal(rows, sep)
    layout = find_layout(rows, decimal, options, is_spaced=sep == SPACES)
    layout.spelt = spelt_columns(layout, [r for r in rows if r[0] >= layout.first_line], options)
    if options.decimal is None and decimal == ",":
        layout.notes.insert(0, "decimal commas")
    if options.sep is None:
        layout.notes.insert(0, f"separated by {_SEPARATOR_WORDS.get(sep, repr(sep))}")
    for table in read_rows(stream, head, layout, sep, decimal, options.decimal is not None):
        if options.transpose and table.spellings and 0 in table.text:
            # Keep those of the rows that an option names, and not a string for each cell.
            given = [str(name).casefold() for name in (options.label, options.ids, options.groups)]
            is_feature = np.array([name.casefold() not in given for name in table.strings(0)])
            for cells in table.spellings.values():
                cells[is_feature] = None
        yield table


def spelt_columns(layout: Layout, rows: list[Row], options: LoadOptions) -> list[int]:
    """The columns of numbers that could become labels, ids or groups."""
    table = RawTable(np.empty((0, layout.width)), names=layout.names)
    given = (options.label, options.ids, options.groups)
    names_a_row = options.transpose and options.labels is None and any(given)
    columns = set(range(layout.width)) if options.spells_all or names_a_row else set()
    for wanted in given:
        if wanted is not None:
            with suppress(ValueError):  # the plan reports it, unless another file has the column
                columns.add(table.find("", wanted))
    for column, name in enumerate(layout.names or []):
        if not name or name.casefold() in LABEL_NAMES or is_id_name(name):
            columns.add(column)
    for column in (0, layout.width - 1):
        cells = (row[column] for _, row in rows if column < len(row))
        # No guess takes fractions for a label, but a test file may lack the header that names it.
        if options.label or not any(map(_FRACTION.search, cells)):
            columns.add(column)
    return sorted(columns.difference(layout.verbatim))


def read_rows(
    stream: IO[str], head: list[str], layout: Layout, sep: str, decimal: str, thousands: bool
) -> Iterator[RawTable]:
    parse = _parse_wide if layout.width > _WIDE else _parse_regular
    start = "".join(head[layout.first_line - 1 :])
    for line, text in text_blocks(stream, layout.first_line, start):
        text = text.replace("\0", " ").rstrip("\n\x1a")
        body, _, last = text.rpartition("\n")
        if _COMMENT.match(last) and sep not in last and layout.width > 1:  # a closing remark
            text = body
        table = parse(text, line, layout, sep, decimal, thousands)
        if table is None:
            rows = list(split_rows(io.StringIO(text), sep, line))
            if layout.has_short_rows:
                rows = [(at, cells + [""] * (layout.width - len(cells))) for at, cells in rows]
            _check_widths(rows, layout, sep)
            table = table_of_rows(rows, layout, decimal, thousands)
        yield table


def _parse_regular(
    text: str, first_line: int, layout: Layout, sep: str, decimal: str, thousands: bool
) -> RawTable | None:
    """Parse with pandas if each line is one whole row. pandas itself would pad a short one."""
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if sep == SPACES else sep,
            decimal=decimal,
            header=None,
            dtype=dict.fromkeys(layout.verbatim + layout.spelt, object) or None,
            na_filter=False,
            skipinitialspace=True,
            low_memory=False,
            **EXACT_FLOATS,
        )
    except (ValueError, OverflowError):
        return None
    n_rows, width = frame.shape
    kinds = [dtype.kind for dtype in frame.dtypes]
    if n_rows != text.count("\n") + 1 or width != layout.padded_width or "b" in kinds:
        return None
    worded = [j for j, kind in enumerate(kinds) if kind not in "iuf"]
    cells = frame[worded].to_numpy(object)
    if worded and pd.api.types.infer_dtype(cells.ravel("K")) != "string":  # huge integers
        return None
    if width - 1 in worded and (cells[:, -1] == "").any():
        is_padding = np.array(worded) >= layout.width
        if (
            sep == SPACES
            or '"' in text
            or text.count(sep) != n_rows * (width - 1)
            or is_padding.sum() != width - layout.width
            or (cells[:, is_padding] != "").any()
            or (len(worded) == width and (cells == "").all(axis=1).any())
        ):
            return None
        worded, cells = worded[: len(worded) - is_padding.sum()], cells[:, ~is_padding]
    elif width != layout.width:
        return None
    table = _empty_table(layout, np.arange(first_line, first_line + n_rows))
    numeric = [j for j, kind in enumerate(kinds) if kind in "iuf"]
    if len(numeric) == width:
        table.numbers = np.require(frame.to_numpy(float), requirements="W")
    else:
        table.numbers[:, numeric] = frame[numeric].to_numpy(float)
    table.fill(worded, cells, layout.verbatim, decimal, thousands, layout.spelt)
    return table


def _parse_wide(
    text: str, first_line: int, layout: Layout, sep: str, decimal: str, thousands: bool
) -> RawTable | None:
    """Parse with NumPy if each line is one whole row, with plain numbers where they belong."""
    if decimal != "." or layout.padded_width != layout.width or not text.strip():
        return None
    as_text = {*layout.verbatim, *layout.spelt}
    if len(as_text) > _WIDE:
        return None
    runs = [list(run) for _, run in groupby(range(layout.width), as_text.__contains__)]
    fields = [(str(run[0]), object if run[0] in as_text else float, (len(run),)) for run in runs]
    lines = text.split("\n")
    try:
        delimiter = None if sep == SPACES else sep
        parsed = np.loadtxt(lines, fields, None, delimiter, quotechar='"', ndmin=1)
    except ValueError:
        return None
    if len(parsed) != len(lines):
        return None
    table = _empty_table(layout, np.arange(first_line, first_line + len(lines)))
    for run in runs:
        cells = parsed[str(run[0])]
        if run[0] not in as_text:
            table.numbers[:, run[0] : run[-1] + 1] = cells
        elif '"' in "".join(cells.ravel()):  # NumPy sees no quote after a space
            return None
        else:
            table.fill(run, cells, layout.verbatim, ".", thousands, layout.spelt)
    return table


def _check_widths(rows: Iterable[Row], layout: Layout, sep: str) -> None:
    width = layout.width
    for line, cells in rows:
        if "\n" in "".join(cells) and any(
            "\n" in cell and cell.count(sep) >= max(width - 1, 1) for cell in cells
        ):
            raise ValueError(f"line {line} opens a quote that is not closed in its row; close it.")
        found = len(cells)
        # Where rows end in a separator, the empty cell after it is not a missing value.
        while found > width - (layout.padded_width > len(cells)) and not clean(cells[found - 1]):
            found -= 1
        if found != width:
            raise ValueError(
                f"line {line} has {counted(found, 'value')} where the other rows have {width:,}; "
                "correct or remove it, or pass sep=."
            )


def table_of_rows(rows: list[Row], layout: Layout, decimal: str, thousands: bool) -> RawTable:
    table = _empty_table(layout, np.array([line for line, _ in rows]))
    cells = np.array([row[: layout.width] for _, row in rows], object).reshape(-1, layout.width)
    table.fill(list(range(layout.width)), cells, layout.verbatim, decimal, thousands, layout.spelt)
    return table


def _empty_table(layout: Layout, lines: Any) -> RawTable:
    numbers = np.empty((len(lines), layout.width), order="F")
    return RawTable(numbers, names=layout.names, lines=lines, notes=list(layout.notes))
