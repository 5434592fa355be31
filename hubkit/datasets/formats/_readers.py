"""Choosing the reader for a file."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hubkit.datasets._open import format_suffix, guess_encoding, naming, open_text
from hubkit.datasets._options import Options
from hubkit.datasets._table import Table, concatenate, transposed
from hubkit.datasets.formats import _svmlight
from hubkit.datasets.formats._arff import is_arff, read_arff
from hubkit.datasets.formats._arrays import read_mat, read_npy, read_npz
from hubkit.datasets.formats._delimited import read_delimited
from hubkit.datasets.formats._excel import read_excel
from hubkit.datasets.formats._frames import read_parquet

_BINARY_READERS = {
    ".npy": read_npy,
    ".npz": read_npz,
    ".mat": read_mat,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".xlsx": read_excel,
    ".xlsm": read_excel,
}
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_OTHER_FORMATS = {".xls", ".ods", ".h5", ".hdf5", ".h5ad", ".rds", ".rda", ".rdata", ".feather"}
_OTHER_FORMATS |= {".sav", ".dta", ".json", ".jsonl", ".mtx", ".tar", ".tgz", ".7z", ".z"}


def check_is_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file.")
    if not path.is_file():
        raise ValueError(f"{path}: this is a folder or a pipe; give the path of a saved file.")


def read_table(path: Path, options: Options) -> Table:
    with naming(path.name):
        table = concatenate(read_blocks(path, options))
        return transposed(table) if options.transpose else table


def read_blocks(path: Path, options: Options) -> Iterator[Table]:
    """Yield the rows of a file in blocks, which for text and Parquet have a bounded size."""
    check_is_file(path)
    with naming(path.name):
        if not path.stat().st_size:
            raise ValueError("the file is empty.")
        try:
            suffix = format_suffix(path)
            if suffix in _PICKLES or suffix in _OTHER_FORMATS:
                why = ", since opening one can run code" * (suffix in _PICKLES)
                raise ValueError(
                    f"{suffix} files are not read{why}; save it as CSV, Parquet, .xlsx or .npz."
                )
            yield from _BINARY_READERS.get(suffix, _read_text)(path, options)
        except PermissionError:
            raise
        except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
            raise ValueError(f"the file is damaged or misnamed ({error}); copy it again.") from None


def _read_text(path: Path, options: Options) -> Iterator[Table]:
    encoding = options.encoding or guess_encoding(path)
    is_guess = options.encoding is None and encoding != "utf_8"
    for table in _read_decoded(path, encoding, options):
        table.notes = [f"encoding {encoding}"] * is_guess + table.notes
        yield table


def _read_decoded(path: Path, encoding: str, options: Options) -> Iterator[Table]:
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
        if suffix == ".arff" or is_arff(head):
            reader = read_arff
        elif suffix in _svmlight.SUFFIXES or (not options.sep and _svmlight.is_svmlight(head)):
            reader = _svmlight.read_svmlight
        else:
            yield from read_delimited(stream, head, options)
            return
    with open_text(path, encoding) as stream:
        yield from reader(stream)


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
