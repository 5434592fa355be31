"""CSV, TSV and columns between spaces."""

import io
import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

import numpy as np
import pandas as pd

from hubkit._core import counted
from hubkit.datasets._open import text_blocks
from hubkit.datasets._options import SPACES, LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import clean
from hubkit.datasets.text._dialect import Row, choose_decimal, choose_separator, split_rows
from hubkit.datasets.text._header import Layout, find_layout

# Before 3.1, pandas rounds correctly only when asked; from then on it warns when asked.
_IS_OLD_PANDAS = tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1)
EXACT_FLOATS: dict[str, Any] = {"float_precision": "round_trip"} if _IS_OLD_PANDAS else {}
_COMMENT = re.compile(r"[#%!](?![0-9])|\s*$")
_SEPARATOR_WORDS = {",": "commas", ";": "semicolons", "\t": "tabs", SPACES: "spaces"}


def read_delimited(stream: IO[str], head: list[str], options: LoadOptions) -> Iterator[RawTable]:
    """Read a file whose first lines, `head`, have been taken from `stream` already."""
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
    layout = find_layout(
        rows, decimal, options.header, transpose=options.transpose, is_spaced=sep == SPACES
    )
    if options.decimal is None and decimal == ",":
        layout.notes.insert(0, "decimal commas")
    if options.sep is None:
        layout.notes.insert(0, f"separated by {_SEPARATOR_WORDS.get(sep, repr(sep))}")
    thousands = options.decimal is not None
    start = "".join(head[layout.first_line - 1 :])
    for line, text in text_blocks(stream, layout.first_line, start):
        text = text.replace("\0", " ").rstrip("\n\x1a")
        body, _, last = text.rpartition("\n")
        if _COMMENT.match(last) and sep not in last and layout.width > 1:  # a closing remark
            text = body
        table = _parse_regular(text, line, layout, sep, decimal, thousands)
        if table is None:
            rows = list(split_rows(io.StringIO(text), sep, line))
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
            dtype=dict.fromkeys(layout.verbatim, object) or None,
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
    table.fill(worded, cells, layout.verbatim, decimal, thousands)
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
                f"line {line} has {counted(found, 'value')} where the other rows have {width}; "
                "correct or remove it, or pass sep=."
            )


def table_of_rows(rows: list[Row], layout: Layout, decimal: str, thousands: bool) -> RawTable:
    table = _empty_table(layout, np.array([line for line, _ in rows]))
    cells = np.array([row[: layout.width] for _, row in rows], object).reshape(-1, layout.width)
    table.fill(list(range(layout.width)), cells, set(layout.verbatim), decimal, thousands)
    return table


def _empty_table(layout: Layout, lines: Any) -> RawTable:
    numbers = np.empty((len(lines), layout.width), order="F")
    return RawTable(numbers, names=layout.names, lines=lines, notes=list(layout.notes))
