"""From a path to bytes or text, and from a library's failure to a message."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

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


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _DECOMPRESSORS


def plain_name(path: Path) -> Path:
    """The file's name without the suffix of its compression."""
    return Path(path.stem if is_compressed(path) else path.name)


def format_suffix(path: Path) -> str:
    """The suffix of the file inside any compression, in lower case."""
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return Path(_only_member(archive)).suffix.lower()
    return plain_name(path).suffix.lower()


def open_bytes(path: Path) -> IO[bytes]:
    return _DECOMPRESSORS[path.suffix.lower()](path) if is_compressed(path) else path.open("rb")


def open_seekable(path: Path) -> IO[bytes]:
    """For formats that are read out of order, which is very slow through a decompressor."""
    if not is_compressed(path):
        return path.open("rb")
    with open_bytes(path) as stream:
        return io.BytesIO(stream.read())


def guess_encoding(path: Path) -> str:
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


def open_text(path: Path, encoding: str) -> IO[str]:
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
    except ValueError as error:
        if str(error).startswith(f"{name}: "):
            raise
        raise ValueError(f"{name}: {error}") from error.__cause__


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
