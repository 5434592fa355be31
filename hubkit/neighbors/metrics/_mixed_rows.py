"""Tables with nominal columns and gaps, as rows of numbers that remember which are nominal."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse

from hubkit._core import Floats, check_fits_in_memory
from hubkit.datasets import Dataset, Nominal, nominal_of, refuse_series
from hubkit.neighbors._rows import check_rows

# A word's code is a whole number from this to its double, all of which float64 holds exactly.
FIRST_WORD_CODE = 2.0**52
_NUMBERS = ("floating", "integer", "mixed-integer-float", "decimal", "empty")


class MixedRows(np.ndarray):
    """Checked rows. Any selection of them keeps the `nominal` features and the columns' `names`.

    That is how these reach a metric's `fit` through estimators, folds and others' splitters.
    """

    nominal: Nominal
    names: list[Any]

    def __array_finalize__(self, source: Any) -> None:
        same_columns = isinstance(source, MixedRows) and source.shape[1:] == self.shape[1:]
        self.nominal, self.names = (source.nominal, source.names) if same_columns else ([], [])

    def __reduce__(self) -> Any:
        return marked, (np.asarray(self), self.nominal, self.names)


def marked(values: Floats, nominal: Nominal, names: list[Any]) -> MixedRows:
    rows = values.view(MixedRows)
    rows.nominal, rows.names = nominal, names
    return rows


def mixed_rows(X: Any, name: str, nominal: Nominal | None = None) -> MixedRows:
    """A data set, data frame or array as float64. `nominal` are features known to be so."""
    if isinstance(X, Dataset):
        X, nominal = X.X, nominal_of(X)
    refuse_series(X, name)
    if sparse.issparse(X):
        check_fits_in_memory(
            f"A dense copy of {name}", 16 * X.shape[0] * X.shape[1], "use metric='manhattan'"
        )
        X = X.toarray()
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "OUS":
        X = pd.DataFrame(X).apply(_numbers_if_all_are) if X.size else np.empty(X.shape)
    found, names = (X.nominal, X.names) if isinstance(X, MixedRows) else ([], [])
    if isinstance(X, pd.DataFrame) and not X.empty:
        columns = [column for _, column in X.items()]
        found, names = [[j] for j, column in enumerate(columns) if _is_nominal(column)], list(X)
        X = np.column_stack([_values(column, name) for column in columns])
    values = np.asarray(check_rows(X, name, allow_nan=True), np.float64)
    return marked(values, joined(nominal or [], found), names)


def joined(first: Nominal, second: Nominal) -> Nominal:
    """The features of `first`, and those of `second` that share no column with them."""
    taken = {column for feature in first for column in feature}
    return first + [feature for feature in second if taken.isdisjoint(feature)]


def _numbers_if_all_are(column: pd.Series) -> pd.Series:
    """An array has one type for all its columns, so its numbers may be written as text."""
    try:
        return column.astype(np.float64)
    except (TypeError, ValueError):
        return column


def _is_nominal(column: pd.Series) -> bool:
    if column.dtype == object:
        return types.infer_dtype(column) not in _NUMBERS
    return column.dtype.kind not in "iufcmM"


def _values(column: pd.Series, name: str) -> Floats:
    if column.dtype.kind in "cmM":
        raise ValueError(
            f"Column {column.name!r} of {name} holds {column.dtype}; convert it to real numbers "
            "or to text, or drop it."
        )
    if not _is_nominal(column):
        return column.to_numpy(np.float64, na_value=np.nan)
    # A category's code depends on it alone, so that items and queries agree with nothing fitted.
    places, categories = pd.factorize(column)
    values = np.asarray(categories, dtype=object)
    hashes = pd.util.hash_array(
        np.array([str(value) for value in values], object), categorize=False
    )
    codes = (hashes >> np.uint64(12)) + FIRST_WORD_CODE
    is_number = np.array([_is_small_number(value) for value in values], np.bool_)
    codes[is_number] = values[is_number]
    return np.append(codes, np.nan)[places]


def _is_small_number(value: object) -> bool:
    return (types.is_number(value) or types.is_bool(value)) and abs(value) < FIRST_WORD_CODE  # type: ignore[arg-type]
