"""Any table as complete numeric rows, in the layout that suits its values."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import OneHotEncoder

from hubkit._core import Booleans, Floats, Picklable, varies
from hubkit.datasets import Nominal
from hubkit.neighbors import Rows

INDICATOR_HEIGHT = 0.5  # as in a loaded data set
_MOST_SPARSE_DENSITY, _MOST_DENSE_COLUMNS, _MOST_DENSE_VALUES = 0.1, 1000, 2**24


class NumericColumns(Picklable):
    """Gives each category a column, fills gaps with means, and drops constant columns.

    The result is sparse if it is large and mostly zero, however the rows came, so that their
    layout changes no prediction. `is_nominal` marks its columns of categories.
    """

    def __init__(self, rows: Rows, nominal: Nominal) -> None:
        self._coded = [feature[0] for feature in nominal if len(feature) == 1]
        self._others = np.setdiff1d(np.arange(rows.shape[1]), self._coded)
        if self._coded:
            codes = _dense(rows[:, self._coded])
            # A gap is no category, unless the column holds nothing else.
            known = [np.unique(c if np.isnan(c).all() else c[~np.isnan(c)]) for c in codes.T]
            self._encoder = OneHotEncoder(categories=known, handle_unknown="ignore").fit(codes)
        wide = self._with_indicators(rows)
        low, high = np.nan_to_num(extremes(wide))
        self._means = _known_means(wide)
        is_nominal = np.arange(wide.shape[1]) >= len(self._others)
        is_nominal[: len(self._others)] = np.isin(self._others, sum(nominal, []))
        is_varied = varies(low, high)
        self._kept = np.flatnonzero(is_varied) if is_varied.any() else [0]
        self.is_nominal: Booleans = is_nominal[self._kept]
        heights = np.where(is_nominal & (high > 0), high / INDICATOR_HEIGHT, 1)
        self._factors = 1 / heights[self._kept]
        size = wide.shape[0] * len(self._kept)
        n_nonzero = np.ravel((wide != 0).sum(axis=0))[self._kept].sum()
        is_large = len(self._kept) > _MOST_DENSE_COLUMNS or size > _MOST_DENSE_VALUES
        self._is_sparse = is_large and n_nonzero < _MOST_SPARSE_DENSITY * size

    def transform(self, rows: Rows) -> Rows:
        rows = self._filled(self._with_indicators(rows))[:, self._kept]
        rows = sparse.csr_matrix(rows) if self._is_sparse else np.ascontiguousarray(_dense(rows))
        return times(rows, self._factors)

    def _with_indicators(self, rows: Rows) -> Rows:
        rows = rows.astype(np.float64, copy=False)
        if not self._coded:
            return rows
        indicators = sparse.csr_matrix(self._encoder.transform(_dense(rows[:, self._coded])))
        return sparse.hstack([sparse.csr_matrix(rows[:, self._others]), indicators], "csr")

    def _filled(self, rows: Rows) -> Rows:
        if not sparse.issparse(rows):
            return np.where(np.isnan(rows), self._means, rows)
        values = np.where(np.isnan(rows.data), self._means[rows.indices], rows.data)
        return sparse.csr_matrix((values, rows.indices, rows.indptr), rows.shape)


def extremes(rows: Rows) -> tuple[Floats, Floats]:
    """Each column's least and greatest value, without its gaps."""
    if not sparse.issparse(rows):
        return np.fmin.reduce(rows), np.fmax.reduce(rows)
    low, high = np.full((2, rows.shape[1]), np.nan)
    has_zeros = np.bincount(rows.indices, minlength=rows.shape[1]) < rows.shape[0]
    low[has_zeros] = high[has_zeros] = 0
    np.fmin.at(low, rows.indices, rows.data)
    np.fmax.at(high, rows.indices, rows.data)
    return low, high


def times(rows: Rows, factors: Floats) -> Rows:
    """The rows with each column multiplied by its factor."""
    if not sparse.issparse(rows):
        return rows * factors
    values = rows.data * factors[rows.indices]
    return sparse.csr_matrix((values, rows.indices, rows.indptr), rows.shape)


def _known_means(rows: Rows) -> Floats:
    """Each column's mean without its gaps, or 0 if it has nothing else."""
    if sparse.issparse(rows):
        is_gap, width = np.isnan(rows.data), rows.shape[1]
        sums = np.bincount(rows.indices[~is_gap], rows.data[~is_gap], width)
        n_gaps = np.bincount(rows.indices[is_gap], minlength=width)
    else:
        sums, n_gaps = np.nansum(rows, axis=0), np.isnan(rows).sum(axis=0)
    return sums / np.maximum(rows.shape[0] - n_gaps, 1)


def _dense(rows: Rows) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)
