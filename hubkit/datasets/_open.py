"""From a path to bytes or text, and from a library's failure to a message."""

import bz2
import gzip
import importlib
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import IO, Any

from hubkit.datasets._options import mark_used
from hubkit.datasets._signatures import (
    DECLARED_TEXT,
    FORMAT_NAMES,
    HEAD_BYTES,
    suffix_of_bytes,
    suffix_of_zip,
)

BLOCK_CHARACTERS = 2**23
# A table has too few words to tell one legacy code page from another, so this has the commonest.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def _only_member(archive: zipfile.ZipFile) -> str:
    members = [
        name
        for name in archive.namelist()
        if not name.endswith("/") and not name.startswith(("__MACOSX", "."))
    ]
    if len(members) != 1:
        raise ValueError(f"the archive holds {len(members)} files; unpack it and give the folder.")
    return members[0]


def _open_zip(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        return archive.open(_only_member(archive))


def _open_zstandard(path: Path) -> IO[bytes]:
    import pyarrow

    return io.BufferedReader(pyarrow.input_stream(str(path), compression="zstd"))


_DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
    ".zst": _open_zstandard,
}


def _signed_suffix(stream: IO[bytes]) -> str | None:
    """The usual suffix of the format whose signature the stream has."""
    head = stream.read(HEAD_BYTES)
    suffix = suffix_of_bytes(head)
    if suffix != ".zip":
        return suffix
    with zipfile.ZipFile(
        stream if stream.seekable() else io.BytesIO(head + stream.read())
    ) as zipped:
        return suffix_of_zip(zipped.namelist())


def _compression(path: Path) -> str | None:
    own = path.suffix.lower()
    with path.open("rb") as stream:
        suffix = _signed_suffix(stream) or own
        if (suffix, own) == (".npz", ".zip") and len(zipfile.ZipFile(stream).namelist()) == 1:
            return own
    return suffix if suffix in _DECOMPRESSORS else None


def is_compressed(path: Path) -> bool:
    return _compression(path) is not None


def plain_name(path: Path) -> Path:
    """The file's name without the suffix of its compression."""
    return Path(path.stem if path.suffix.lower() in _DECOMPRESSORS else path.name)


def signed_suffix(path: Path) -> str | None:
    """The usual suffix of the format inside any compression, if it has a signature."""
    with open_bytes(path) as stream:
        return _signed_suffix(stream)


def is_declared_text(path: Path) -> bool:
    with open_bytes(path) as stream:
        return DECLARED_TEXT.match(stream.read(HEAD_BYTES)) is not None


def format_suffix(path: Path) -> str:
    """The suffix that the file inside any compression should have, or else has, in lower case."""
    if suffix := signed_suffix(path):
        return suffix
    if _compression(path) == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return plain_name(path).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    compression = _compression(path)
    return _DECOMPRESSORS[compression](path) if compression else path.open("rb")


def open_seekable(path: Path) -> IO[bytes]:
    """For formats that are read out of order, which is very slow through a decompressor."""
    if not is_compressed(path):
        return path.open("rb")
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def _guess_encoding(path: Path) -> str:
    import charset_normalizer

    with open_bytes(path) as stream:
        head = stream.read(2**20)
    if len(head) == 2**20 and b"\0" not in head:  # do not cut a character in two
        head = head.rpartition(b"\n")[0] or head
    match = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise ValueError(
            "its encoding is unclear; pass encoding=, such as cp1252 (Western), "
            "cp1251 (Cyrillic) or cp932 (Japanese)."
        )
    return match.encoding


def open_text(path: Path, encoding: str | None = None) -> io.TextIOWrapper:
    """Open any text file that a user gives, compressed or not."""
    mark_used("encoding")
    if not path.is_file():  # a pipe can be read only once, so nothing looks at it first
        return path.open(encoding=encoding or "utf-8-sig")
    if suffix := signed_suffix(path):
        raise ValueError(f"this is {FORMAT_NAMES[suffix]}, not text; save it as a text file.")
    encoding = encoding or _guess_encoding(path)
    is_utf8 = encoding.lower().replace("_", "").replace("-", "") == "utf8"
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig" if is_utf8 else encoding)


def text_blocks(stream: IO[str], first_line: int, start: str = "") -> Iterator[tuple[int, str]]:
    """Yield whole lines, a few megabytes at a time, each block with its first line's number."""
    while text := start + stream.read(BLOCK_CHARACTERS) + stream.readline():
        if '"' in text and text.count('"') % 2:  # the cut may be inside a quoted cell
            for _ in range(1000):
                text += (line := stream.readline())
                if not line or line.count('"') % 2:
                    break
        yield first_line, text
        first_line, start = first_line + text.count("\n"), ""


def damaged(error: Exception) -> str:
    return f"the file is damaged or misnamed ({error}); copy it again."


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Start the message of any `ValueError` with the name of the file."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{name}: cannot be read as {getattr(error, 'encoding', 'text')}; "
            "pass encoding=, such as cp1252."
        ) from None
    except (gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"{name}: {damaged(error)}") from None
    except ValueError as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise ValueError(f"{name}: {error}") from error.__cause__


def optional_library(name: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise ImportError(
            f"Reading this file needs the extra hubkit[{extra}]; run pip install {name}."
        ) from None


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Report a damaged file, for which each library has many exceptions of its own."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        reason = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(f"cannot be read as {what} ({reason}); save or copy it again.") from error
