"""Writing files so that a reader never sees half of one, and CSV that holds no formula."""

import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from hubkit._core._threads import blocks
from hubkit._core._words import printable

PathLike = str | os.PathLike[str]
# A plain number, or a sign alone, which is a common class label.
_INERT = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?|[+-]")
_FORMULA_STARTS = tuple("=+-@\uff1d\uff0b\uff0d\uff20")
_ROWS_AT_ONCE = 2**16


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block succeeds."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # /dev/stdout or a pipe must not be replaced
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    temporary = target.with_name(f"{target.name}.{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as stream:
            yield stream
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode())


def check_format_version(path: PathLike, found: object, newest: int) -> None:
    """Refuse a stored file whose format this release does not know."""
    if not isinstance(found, int) or found < 1:
        raise ValueError(f"{path} has no valid format version; it was not written by hubkit.")
    if found > newest:
        raise ValueError(
            f"{path} has format version {found}, but this release reads up to {newest}; "
            "upgrade hubkit to open it."
        )


def _for_spreadsheet(value: object) -> str:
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
                {each: _for_spreadsheet(each) for each in column.dropna().unique()}
            )
    names = header and [_for_spreadsheet(name) for name in frame]
    return safe.to_csv(index=False, header=names, lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    with atomic_write(path) as stream:
        for rows in blocks(max(1, len(frame)), _ROWS_AT_ONCE):
            stream.write(csv_text(frame.iloc[rows], header=rows.start == 0).encode())
