"""Writing files so that a reader never sees half of one, and CSV that holds no formula."""

import os
import re
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_MOST_LINKS = 40  # as on Linux


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` only if the block succeeds; see `is_stream`."""
    target = Path(path).expanduser()
    try:
        with _open_stream(target) if is_stream(target) else _replacing(target) as stream:
            yield stream
    except OSError as error:
        if error.errno and error.filename is None:  # a failed write names no file
            error.filename = os.fspath(path)
        raise


def is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which must not be replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """The number behind a name such as /dev/stdout, whose last link may lead to a plain file."""
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def _open_stream(path: Path) -> BinaryIO:
    descriptor = _descriptor(path)
    if descriptor is None:
        return path.open("wb")
    for printed in filter(None, (sys.stdout, sys.stderr)):
        printed.flush()
    # Opening the name again would empty a log, and lose the shell's place in it.
    return open(descriptor, "wb", closefd=False)


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    # Cut short, since the name may be as long as names can be.
    temporary = target.with_name(f"{target.name[:40]}.{uuid.uuid4().hex}.part")
    try:
        with temporary.open("xb") as stream:
            _copy_permissions(target, temporary)
            yield stream
            # NumPy writes through a buffer of its own, whose last part can fail unnoticed.
            position = stream.tell()
        if temporary.stat().st_size < position:
            raise OSError(f"Only part of {path} could be written; the disk may be full.")
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(source: Path, target: Path) -> None:
    """As far as there is a source, and the file system and the user's rights allow."""
    with suppress(OSError):
        old = source.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):
                os.chown(target, -1, old.st_gid)
                os.chown(target, old.st_uid, -1)
        target.chmod(stat.S_IMODE(old.st_mode))


def write_text(path: PathLike, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="backslashreplace"))  # a file's name may be no Unicode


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
