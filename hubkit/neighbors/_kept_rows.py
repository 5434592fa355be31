"""Rows that a selector has kept of a matrix of distances, which remember their own columns.

A pipeline skips its selector when it predicts, so the queries keep a column for every training row.
The next estimator must therefore pick the columns itself, at `fit` and after it.
"""

from typing import Any

import numpy as np
import pandas as pd

from hubkit._core import Integers

_MARK = "_hubkit_own_columns"


class _Marked(np.ndarray):
    """An array that takes an attribute. No slice, copy or sum of it has the attribute."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __reduce_ex__(self, protocol: Any) -> Any:
        columns = own_columns(self)
        if columns is None:
            return np.asarray(self).__reduce_ex__(protocol)
        return with_own_columns, (np.asarray(self), columns)


def with_own_columns(distances: Any, columns: Integers) -> Any:
    """An array or data frame, marked with the column of each of its rows."""
    if isinstance(distances, np.ndarray):
        distances = distances.view(_Marked)
    if isinstance(distances, _Marked | pd.DataFrame):
        object.__setattr__(distances, _MARK, columns)
    return distances


def own_columns(distances: object) -> Integers | None:
    return getattr(distances, "__dict__", {}).get(_MARK)
