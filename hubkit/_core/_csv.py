"""CSV that holds every digit and no formula."""

import re

import pandas as pd

from hubkit._core._files import PathLike, atomic_write
from hubkit._core._threads import blocks
from hubkit._core._words import printable

# A plain number, or a sign alone, which is a common class label.
_INERT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_ROWS_AT_ONCE = 2**16


def for_spreadsheet(value: object) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    text = printable(value)
    is_live = text.lstrip().startswith(_FORMULA_STARTS) and not _INERT.fullmatch(text)
    return f"'{text}" if is_live else text


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """Return the columns of `frame` as CSV, with every digit of each number."""
    safe = frame.set_axis(range(frame.shape[1]), axis=1)
    for place, column in safe.items():
        if not pd.api.types.is_numeric_dtype(column):
            safe[place] = column.map(
                {each: for_spreadsheet(each) for each in column.dropna().unique()}
            )
    names = header and [for_spreadsheet(name) for name in frame]
    return safe.to_csv(index=False, header=names, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    with atomic_write(path) as stream:
        for rows in blocks(max(1, len(frame)), _ROWS_AT_ONCE):
            stream.write(csv_text(frame.iloc[rows], header=rows.start == 0).encode())
