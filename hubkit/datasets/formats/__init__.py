"""The table of file formats, and choosing the reader for a file."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from hubkit.datasets._open import (
    damaged,
    format_suffix,
    is_declared_text,
    naming,
    open_text,
    signed_suffix,
)
from hubkit.datasets._options import LoadOptions, mark_used
from hubkit.datasets._signatures import FORMAT_NAMES
from hubkit.datasets._table import RawTable, concatenate, transposed
from hubkit.datasets.formats._arff import is_arff, read_arff
from hubkit.datasets.formats._delimited import read_delimited
from hubkit.datasets.formats._excel import read_excel
from hubkit.datasets.formats._faiss import read_faiss
from hubkit.datasets.formats._hdf5 import read_hdf5
from hubkit.datasets.formats._json_lines import JSON_LINES, read_json_lines
from hubkit.datasets.formats._matlab import read_mat
from hubkit.datasets.formats._matrix_market import is_matrix_market, read_matrix_market
from hubkit.datasets.formats._numpy import read_npy, read_npz
from hubkit.datasets.formats._orange import is_orange, read_orange
from hubkit.datasets.formats._parquet import is_parquet_folder, read_parquet
from hubkit.datasets.formats._svmlight import is_svmlight, read_svmlight
from hubkit.datasets.formats._time_series import is_ts, is_ucr, read_ts, read_ucr
from hubkit.datasets.formats._vectors import VECS_TYPES, read_safetensors, read_vecs


@dataclass(frozen=True)
class _BinaryFormat:
    """Under any other suffix, it is told by its row in `_signatures.py`."""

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
    _BinaryFormat(JSON_LINES, read_json_lines),
    _BinaryFormat(tuple(VECS_TYPES), read_vecs),
    _BinaryFormat((".safetensors",), read_safetensors),
    _BinaryFormat((".faiss",), read_faiss),
    _BinaryFormat((".h5", ".hdf5", ".h5ad"), read_hdf5),
    _BinaryFormat((".xlsx", ".xlsm"), read_excel),
    _TextFormat((".mtx",), read_matrix_market, is_matrix_market),
    _TextFormat((".ts",), read_ts, is_ts),
    _TextFormat((".arff",), read_arff, is_arff),
    _TextFormat((".svm", ".libsvm", ".svmlight"), read_svmlight, is_svmlight),
    _TextFormat((), read_orange, is_orange),
)
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_OTHER_FORMATS = {".xls", ".ods", ".rds", ".rda", ".rdata", ".feather"}
_OTHER_FORMATS |= {".sav", ".dta", ".json", ".tar", ".tgz", ".7z", ".z"}
_OTHER_TEXT = {
    "a web page or XML": re.compile(r"(?i)<(\?xml|!doctype|html|table)\b"),
    "JSON": re.compile(r"""\[?\s*\{\s*("[^"]*"\s*:|$)|\[\s*(\[|$)"""),
    "a Git LFS pointer to the data": re.compile(r"version https://git-lfs"),
}
_SAVE_AS = "save it as CSV, Parquet, .xlsx or .npz."


def check_is_file(path: Path) -> None:
    if not path.exists():
        raise FileNotFoundError(f"{path}: there is no such file.")
    if not path.is_file() and not is_parquet_folder(path):
        raise ValueError(f"{path}: this is a folder or a pipe; give the path of a saved file.")


def read_table(path: Path, options: LoadOptions) -> RawTable:
    with naming(path.name):
        table = concatenate(read_blocks(path, options))
        mark_used("transpose")
        return transposed(table, options.label) if options.transpose else table


def read_blocks(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    """Yield the rows of a file in blocks, which for text and Parquet have a bounded size."""
    check_is_file(path)
    with naming(path.name):
        if path.is_file() and not path.stat().st_size:
            raise ValueError("the file is empty.")
        try:
            yield from _reader(path)(path, options)
        except PermissionError:
            raise
        except OSError as error:
            raise ValueError(damaged(error)) from None


def _reader(path: Path) -> Callable[[Path, LoadOptions], Iterator[RawTable]]:
    if path.is_file() and not signed_suffix(path) and is_declared_text(path):
        return _read_text
    suffix = ".parquet" if path.is_dir() else format_suffix(path)
    for kind in _FORMATS:
        if isinstance(kind, _BinaryFormat) and suffix in kind.suffixes:
            return kind.read
    why = ", since opening one can run code" if suffix in _PICKLES else ""
    if signed_suffix(path):
        raise ValueError(f"this is {FORMAT_NAMES[suffix]}; those are not read{why}; {_SAVE_AS}")
    if suffix in _PICKLES or suffix in _OTHER_FORMATS:
        hint = " If it has a record on each line, name it .jsonl." if suffix == ".json" else ""
        raise ValueError(f"{suffix} files are not read{why}; {_SAVE_AS}{hint}")
    return _read_text


def _read_text(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    with open_text(path, options.encoding) as stream:
        encoding, head = stream.encoding, _read_head(stream)
        if not any(line.strip() for line in head):
            return
        kind = _text_format(head, format_suffix(path), options)
        read = kind.read if kind else read_ucr if is_ucr(path, options) else None
        with open_text(path, encoding) as whole:
            for table in read(whole) if read else read_delimited(stream, head, options):
                if options.encoding is None and encoding != "utf-8-sig":
                    table.notes = [f"encoding {encoding}", *table.notes]
                yield table


def _text_format(head: list[str], suffix: str, options: LoadOptions) -> _TextFormat | None:
    """What the first lines show, else what the suffix says."""
    if 10 * sum(line.count("\0") for line in head) > sum(map(len, head)) or "\x03" in head[0]:
        raise ValueError(
            "this is not text; give the file its format's suffix, or pass encoding=, "
            "such as utf-16-le."
        )
    kinds = [kind for kind in _FORMATS if isinstance(kind, _TextFormat)]
    if recognized := [kind for kind in kinds if kind.recognize(head, options)]:
        return next((kind for kind in recognized if suffix in kind.suffixes), recognized[0])
    first = next(line.strip() for line in head if line.strip())
    for name, start in _OTHER_TEXT.items():
        if start.match(first):
            hint = " If it has a record on each line, name it .jsonl." if name == "JSON" else ""
            raise ValueError(f"this is {name}, not a table; {_SAVE_AS}{hint}")
    return next((kind for kind in kinds if suffix in kind.suffixes), None)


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
