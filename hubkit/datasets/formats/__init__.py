"""The table of file formats, and choosing the reader for a file."""

import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from hubkit.datasets._open import format_suffix, guess_encoding, naming, open_text
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable, concatenate, transposed
from hubkit.datasets.formats._arff import is_arff, read_arff
from hubkit.datasets.formats._delimited import read_delimited
from hubkit.datasets.formats._excel import read_excel
from hubkit.datasets.formats._matlab import read_mat
from hubkit.datasets.formats._numpy import read_npy, read_npz
from hubkit.datasets.formats._parquet import read_parquet
from hubkit.datasets.formats._svmlight import is_svmlight, read_svmlight


@dataclass(frozen=True)
class _BinaryFormat:
    suffixes: tuple[str, ...]
    read: Callable[[Path, LoadOptions], Iterator[RawTable]]


@dataclass(frozen=True)
class _TextFormat:
    """Under any other suffix, `recognize` tells the format by the file's first lines."""

    suffixes: tuple[str, ...]
    read: Callable[[IO[str]], Iterator[RawTable]]
    recognize: Callable[[list[str], LoadOptions], bool]


# A file that is none of these is read as delimited text.
_FORMATS = (
    _BinaryFormat((".npy",), read_npy),
    _BinaryFormat((".npz",), read_npz),
    _BinaryFormat((".mat",), read_mat),
    _BinaryFormat((".parquet", ".pq"), read_parquet),
    _BinaryFormat((".xlsx", ".xlsm"), read_excel),
    _TextFormat((".arff",), read_arff, is_arff),
    _TextFormat((".svm", ".libsvm", ".svmlight"), read_svmlight, is_svmlight),
)
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_OTHER_FORMATS = {".xls", ".ods", ".h5", ".hdf5", ".h5ad", ".rds", ".rda", ".rdata", ".feather"}
_OTHER_FORMATS |= {".sav", ".dta", ".json", ".jsonl", ".mtx", ".tar", ".tgz", ".7z", ".z"}


def check_is_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file.")
    if not path.is_file():
        raise ValueError(f"{path}: this is a folder or a pipe; give the path of a saved file.")


def read_table(path: Path, options: LoadOptions) -> RawTable:
    with naming(path.name):
        table = concatenate(read_blocks(path, options))
        return transposed(table) if options.transpose else table


def read_blocks(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    """Yield the rows of a file in blocks, which for text and Parquet have a bounded size."""
    check_is_file(path)
    with naming(path.name):
        if not path.stat().st_size:
            raise ValueError("the file is empty.")
        try:
            yield from _reader(format_suffix(path))(path, options)
        except PermissionError:
            raise
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise ValueError(f"the file is damaged or misnamed ({error}); copy it again.") from None


def _reader(suffix: str) -> Callable[[Path, LoadOptions], Iterator[RawTable]]:
    for kind in _FORMATS:
        if suffix in kind.suffixes:
            return kind.read if isinstance(kind, _BinaryFormat) else _read_text
    if suffix in _PICKLES or suffix in _OTHER_FORMATS:
        why = ", since opening one can run code" if suffix in _PICKLES else ""
        raise ValueError(
            f"{suffix} files are not read{why}; save it as CSV, Parquet, .xlsx or .npz."
        )
    return _read_text


def _read_text(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    encoding = options.encoding or guess_encoding(path)
    is_guess = options.encoding is None and encoding != "utf_8"
    for table in _read_decoded(path, encoding, options):
        if is_guess:
            table.notes = [f"encoding {encoding}", *table.notes]
        yield table


def _read_decoded(path: Path, encoding: str, options: LoadOptions) -> Iterator[RawTable]:
    suffix = format_suffix(path)
    with open_text(path, encoding) as stream:
        head = _read_head(stream)
        if not any(line.strip() for line in head):
            return
        if 10 * sum(line.count("\0") for line in head) > sum(map(len, head)) or "\x03" in head[0]:
            raise ValueError(
                "this is not text; give the file its format's suffix, or pass encoding=, "
                "such as utf-16-le."
            )
        for kind in _FORMATS:
            if isinstance(kind, _TextFormat) and (
                suffix in kind.suffixes or kind.recognize(head, options)
            ):
                break
        else:
            yield from read_delimited(stream, head, options)
            return
    with open_text(path, encoding) as stream:
        yield from kind.read(stream)


def _read_head(stream: IO[str]) -> list[str]:
    """Enough lines to see past any titles, but few if they are long."""
    lines: list[str] = []
    size = n_long = n_filled = 0
    while n_filled < 400 and (size < 2**14 or n_long < 8) and (line := stream.readline()):
        lines.append(line)
        size += len(line)
        is_filled = bool(line.strip()) and line[0] not in "#%!"
        n_filled += is_filled
        n_long += is_filled and 2 * len(line) * len(lines) > size
    return lines
