"""Telling row names, ids and saved indexes from features."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import has_fraction

_PERSON = "subject|patient|speaker|participant|person|user"
_ENTITY = f"{_PERSON}|sample|record|case|row|instance|serial"
_SURELY_ID = re.compile(
    rf"(?i:(.*[\W_])?(id|ids|uuid)|id[\W_].*|unnamed: [0-9.]+|__index_level_.*|level_[0-9]"
    rf"|({_ENTITY})[\W_]*(id|no\.?|nr|num|number|names?|code|code number|#|index))|.*[a-z]I[Dd]"
)
_PERHAPS_ID = re.compile(
    rf"(?i){_ENTITY}|index|idx|names?|(s[lr]?\W*)?no\.?|nr\.?|#|key|file(name)?|obs|identifier"
)
# What R and others call a column that had no name, and names that only hint at an id.
_GENERIC_NAME = re.compile(
    r"(?i)|(?-i:X)(\.[0-9])?|\.\.\.1|(v|var|column ?|id)1|_c0"
    r"|unnamed\W+0|r?n|num(ber)?|.*(id|index)"
)
_NUMBERED_PART = re.compile(r"[\W_]+[0-9]+(\.[A-Za-z]\w*)?$")


def is_text_id(table: RawTable, column: int, values: list[str], is_first: bool) -> bool:
    name, n_values = table.name(column), len(values)
    is_coded = is_first and all(re.search("[A-Za-z].*[0-9]", value) for value in values)
    if n_values == table.n_rows > (1 if is_coded else 5) or n_values > max(20, table.n_rows / 2):
        return True
    if _SURELY_ID.fullmatch(name) or (is_first and table.names is not None and not name):
        return True
    if _PERHAPS_ID.fullmatch(name):
        return n_values > 2 or n_values == table.n_rows
    return is_coded and n_values >= 10


def is_id_name(name: str) -> bool:
    return bool(_SURELY_ID.fullmatch(name) or _PERHAPS_ID.fullmatch(name))


def is_surely_id(table: RawTable, column: int, is_first: bool) -> bool:
    """Whether a column that was taken for ids can hardly be a feature."""
    name = table.name(column)
    if _SURELY_ID.fullmatch(name) or re.fullmatch(f"(?i){_PERSON}", name):
        return True
    if table.names is not None and not name:
        return True
    numbers = table.column(column)
    if np.isnan(numbers).mean() > 0.5:
        is_key = len(table.factor(column)[1]) > 0.9 * table.n_rows
        return is_key and (is_first or is_id_name(name))
    is_key = len(pd.unique(numbers)) == table.n_rows
    return is_key and (is_id_name(name) or bool(np.ptp(numbers) == table.n_rows - 1))


def numeric_ids(table: RawTable, columns: list[int], first: int) -> tuple[list[int], list[int]]:
    """Return the columns of numbers that name or count the rows, and those that only might.

    `first` is the leftmost column in use.
    """
    if sparse.issparse(table.numbers):  # the rest are counts, under names that may be any word
        columns = [j for j in columns[:1] if j == first and _SURELY_ID.fullmatch(table.name(j))]
        return [j for j in columns if _is_numeric_id(table, j, is_leading=True)], []
    ordered = np.sort(table.numbers[:50][:, columns], axis=0)
    is_whole = ~has_fraction(ordered).any(axis=0)
    is_distinct = (ordered[1:] != ordered[:-1]).all(axis=0)
    found: list[int] = []
    doubtful = []
    for column, whole, distinct in zip(columns, is_whole, is_distinct, strict=True):
        name, is_leading = table.name(column), column == first + len(found)
        if is_leading and table.names is not None and not name:
            found.append(column)
        elif whole and (distinct or is_leading or is_id_name(name)):
            if _is_numeric_id(table, column, is_leading):
                found.append(column)
            elif is_leading and _never_repeats(table.column(column)):
                doubtful.append(column)
    return found, doubtful


def _never_repeats(values: NDArray[np.float64]) -> bool:
    """Whether whole numbers are all different where measurements would be so once in a thousand."""
    n_rows = len(values)
    if n_rows < 30 or len(pd.unique(values)) < n_rows:
        return False
    return bool((np.diff(values) > 0).all() or n_rows**2 > 14 * np.ptp(values))


def _is_numeric_id(table: RawTable, column: int, is_leading: bool) -> bool:
    values, name, n_rows = table.column(column), table.name(column), table.n_rows
    if has_fraction(values).any():
        return False
    if _SURELY_ID.fullmatch(name):
        return bool((values == 0).mean() <= 0.5)  # not the counts of the word "id"
    if not np.isfinite(values).all():
        return False
    n_values, steps = len(pd.unique(values)), np.diff(values)
    counts_up = n_values >= 10 and bool((steps == 1).mean() > 0.8)  # perhaps starting again
    if _PERHAPS_ID.fullmatch(name):
        is_person = re.fullmatch(f"(?i){_ENTITY}", name) and (values == 0).mean() < 0.3
        is_key = n_values == n_rows and (is_leading or name != "NO")  # nitric oxide
        return is_key or counts_up or (n_values > 2 and bool(is_person))
    if n_values == n_rows >= 10 and values.min() in (0, 1) and np.ptp(values) == n_rows - 1:
        return is_leading or counts_up
    # With no header, only the very first column is judged by its looks.
    if (
        not is_leading
        or not _GENERIC_NAME.fullmatch(name)
        or table.width < 3
        or (column and not name)
    ):
        return False
    if _never_repeats(values) or (counts_up and 4 * n_values >= n_rows >= 30):
        return True
    if name or n_rows < 30 or n_values <= 0.9 * n_rows or values.min() < 1000:
        return False
    others = np.nan_to_num(np.abs(table.numbers[:200, column + 1 :]))
    return bool(np.median(values) > max(1e5, 100 * np.median(others, axis=0).max()))


def shared_stems(ids: NDArray[Any]) -> NDArray[Any] | None:
    """S01_1, S01_2, S02_1 are recordings of S01 and S02. Return such stems, if there are any."""
    if ids.dtype != object or not all(map(_NUMBERED_PART.search, ids)):
        return None
    stems = np.array([_NUMBERED_PART.sub("", name) for name in ids], object)
    return stems if 2 < len(set(stems)) < len(ids) else None
