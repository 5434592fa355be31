"""Checks on arguments, worded the same way everywhere."""

from collections.abc import Collection
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
    return value


def encode_column(name: str, values: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the sorted distinct values of labels or groups, and each row's position in them."""
    column = np.asarray(values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {column.shape} but there are {n_rows} rows; give one value per row."
        )
    # NumPy turns a NaN in a list of strings into the word "nan".
    as_given = np.asarray(values, dtype=object) if isinstance(values, list | tuple) else column
    missing = np.flatnonzero(pd.isna(as_given))
    if len(missing):
        raise ValueError(f"{name} is missing in row {missing[0]}; fill it in or drop the row.")
    try:
        distinct, codes = np.unique(column, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes text and numbers; convert it with astype(str).") from None
    return distinct, codes.astype(np.int64, copy=False)
