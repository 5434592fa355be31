"""Labels and groups that come in a file of their own."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import PathLike, counted, listed, quoted
from hubkit.datasets._open import format_suffix, naming, open_text
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._label import named_like_labels
from hubkit.datasets.columns._values import check_present, column_values, settle_labels
from hubkit.datasets.formats import check_is_file, read_table
from hubkit.datasets.formats._arrays import as_column
from hubkit.datasets.formats._numpy import load_npy
from hubkit.datasets.text._cells import NO_VALUE, NUMBER, clean, spell

_WHOLE = re.compile(r"-?[0-9]{1,15}\.0|[0-9]\.[0-9]{18}e\+[0-9]+")  # or as NumPy writes


def read_labels(
    path: PathLike,
    ids: NDArray[Any] | None,
    n_rows: int,
    like: NDArray[Any] | None = None,
    encoding: str | None = None,
) -> NDArray[Any]:
    """A label for each row, as text if those of `like` are."""
    labels, _ = read_side_file(Path(path).expanduser(), "label", None, ids, n_rows, encoding)
    return settle_labels(Path(path).name, labels, like)


def read_side_file(
    path: Path,
    option: str,
    column: Any,
    ids: NDArray[Any] | None,
    n_rows: int,
    encoding: str | None,
) -> tuple[NDArray[Any], str]:
    """Return one value for each row of the data, and a note on how they were matched."""
    check_is_file(path)
    what = "label" if option == "label" else "group"
    with naming(path.name):
        values = _read_list(path, n_rows, encoding) if column is None else None
        how = "in row order"
        if values is None:
            values, how = _join(_read_pairs(path, ids, encoding), option, column, ids)
        if values.shape != (n_rows,):
            raise ValueError(f"it has {counted(len(values), what)} for {counted(n_rows, 'row')}.")
        check_present(values, what, lambda row: f"row {row + 1} of the data")
    return values, f"{what}s from {path.name}, {how}"


def _read_list(path: Path, n_rows: int, encoding: str | None) -> NDArray[Any] | None:
    """The values of a file that has nothing but one value a row. They may contain spaces."""
    suffix = ".parquet" if path.is_dir() else format_suffix(path)
    if suffix == ".npy":
        return as_column(load_npy(path))
    if suffix not in (".txt", ".csv", ".tsv", ".labels", ""):
        return None
    with open_text(path, encoding) as stream:
        lines = [line for line in map(clean, stream) if line]
    if not lines or any(2 * sum(mark in line for line in lines) > len(lines) for mark in ",;\t|"):
        return None
    body = lines[1:] or lines  # R's header has no name for the ids
    if all(" " in line for line in body) and len({line.split()[0] for line in body}) == len(body):
        return None
    first, *rest = lines = [line[1:-1] if line[0] == line[-1] == '"' else line for line in lines]
    if NUMBER["."].fullmatch(first):  # pandas calls a nameless column 0
        has_header = len(rest) == n_rows and first == "0"
    else:
        has_header = first not in rest and (len(rest) == n_rows or first.casefold() in LABEL_NAMES)
    return np.array(["" if line in NO_VALUE else line for line in lines[has_header:]], object)


def _read_pairs(path: Path, ids: NDArray[Any] | None, encoding: str | None) -> RawTable:
    """The ids settle whether the first row is a header, which its looks may not."""

    def read(header: bool | None) -> RawTable:
        options = LoadOptions(header=header, encoding=encoding)
        options.spells_all = True
        return read_table(path, options)

    table = read(header=None)
    if table.line_word != "line" or table.declared:
        return table
    if not table.names and not table.strings(0)[0]:  # pandas' header of ",0"
        return read(header=True)
    if ids is None:
        return table
    known = set(_as_text(ids))
    if table.names and table.names[0] in known:
        return read(header=False)
    if (
        not table.names
        and table.n_rows == len(known) + 1
        and known.isdisjoint(_keys(table, j)[0] for j in range(table.width))
    ):
        return read(header=True)
    return table


def _as_text(ids: NDArray[Any]) -> list[str]:
    """For matching: pandas writes the id 1 as 1.0 once its column has had a gap."""
    words = [spell(name) if isinstance(name, float) else str(name) for name in ids.tolist()]
    plain = [spell(float(word)) if _WHOLE.fullmatch(word) else word for word in words]
    return plain if len(set(plain)) == len(set(words)) else words


def _keys(table: RawTable, column: int) -> list[str]:
    return _as_text(column_values(table, column, as_written=True))


def _join(
    table: RawTable, option: str, column: Any, ids: NDArray[Any] | None
) -> tuple[NDArray[Any], str]:
    columns = list(range(table.width))
    key = None
    if table.width > 1:
        wanted = [] if ids is None else _as_text(ids)
        known = set(map(str, range(table.n_rows + 1)) if ids is None else wanted)
        key = max(columns, key=lambda j: len(known.intersection(_keys(table, j))))
        columns.remove(key)
        if len(columns) > 1 and table.names and table.names[columns[0]] == "":  # a saved index
            del columns[0]
    if column is not None:
        chosen = table.find(option, column)
    else:
        named = named_like_labels(table, columns) if option == "label" else []
        if len(columns) > 1 and not named:
            choices = listed([table.argument(j) for j in columns])
            remedy = "choose one with label=" if option == "label" else "keep just one"
            raise ValueError(f"it has several columns ({choices}); {remedy}.")
        chosen = (named or columns)[0]
    values = column_values(table, chosen)
    if key is None:
        return values, "in row order"
    if ids is None:
        if table.column(key).tolist() in ([*range(len(values))], [*range(1, len(values) + 1)]):
            return values, "in row order"
        raise ValueError("the data has no ids to join it by; give their column as ids=.")
    pairs = pd.DataFrame({"id": _keys(table, key), "value": values}).drop_duplicates()
    index = pd.Index(pairs["id"])
    if index.has_duplicates:
        raise ValueError(f"the id {quoted(index[index.duplicated()][0])} has two different values.")
    rows = index.get_indexer(wanted)
    if (rows < 0).any():
        lacking = [quoted(wanted[row]) for row in np.flatnonzero(rows < 0)]
        raise ValueError(f"it has no row for the id {listed(lacking, 3)}; make the ids agree.")
    if len(spare := index.difference(wanted)):
        spare_ids = listed([quoted(name) for name in spare], 3)
        raise ValueError(f"the data has no row for the id {spare_ids}; make the ids agree.")
    return values[pairs.index[rows]], "joined by id"
