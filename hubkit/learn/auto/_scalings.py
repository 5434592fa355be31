"""The scalings that auto-knn tries, and their metrics. See docs/auto-knn.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.sparsefuncs import mean_variance_axis

from hubkit._core import Booleans, Floats, Integers, Picklable, varies
from hubkit.learn.auto._columns import INDICATOR_HEIGHT, extremes, times
from hubkit.neighbors import Rows, resolve_metric

_MOST_WHITENED_COLUMNS = 256  # beyond this the discriminant gains as much, in far less time
_DECIMALS = 9  # a matrix product's last bits depend on the batch, and must not decide a tie


@dataclass(frozen=True, eq=False)
class FittedScaling(Picklable):
    """The steps that are set apply in the order of these fields."""

    row_power: float | None = None  # rows get a sum of 1, and their values this power
    centre: Floats | None = None
    factors: Floats | None = None

    def transform(self, rows: Rows) -> Rows:
        if self.row_power is not None:
            rows = normalize(rows, "l1")
            values = rows.data if sparse.issparse(rows) else rows
            # A query can be negative where no training row was.
            np.copysign(np.abs(values) ** self.row_power, values, out=values)
        if self.centre is not None:
            rows = rows - self.centre
        return rows if self.factors is None else times(rows, self.factors)


def searchable(rows: Rows, learnt: Floats | None, metric: str) -> Rows:
    """Scaled rows, times the factors or the matrix that was `learnt` from labels."""
    if learnt is not None:
        rows = times(rows, learnt) if learnt.ndim == 1 else (rows @ learnt).round(_DECIMALS)
    if not resolve_metric(metric).is_angular:
        return rows
    # A zero row has no angle. With a column of its own it is equally far from all others.
    is_zero = np.reshape(np.asarray(abs(rows).sum(axis=1)), (-1, 1)) < 1e-130
    if sparse.issparse(rows):
        return sparse.hstack([rows, sparse.csr_matrix(is_zero)], "csr")
    return np.hstack([rows, is_zero])


def _standard(rows: Floats, is_nominal: Booleans) -> FittedScaling:
    spreads = np.where(is_nominal, INDICATOR_HEIGHT, rows.std(axis=0))
    return FittedScaling(None, rows.mean(axis=0), _inverse(spreads, varies(*extremes(rows))))


def _minmax(rows: Rows, is_nominal: Booleans) -> FittedScaling:
    low, high = extremes(rows)
    return FittedScaling(factors=_inverse(np.where(is_nominal, 1, high - low), varies(low, high)))


def _inverse(values: Floats, where: Booleans) -> Floats:
    return np.divide(1, values, np.zeros(len(values)), where=where & (values > 1e-300))


def _class_means(rows: Rows, codes: Integers) -> tuple[Floats, Floats]:
    """Each class's mean, and its offset from that of all rows times the root of its share."""
    sizes = np.bincount(codes)
    means = sparse.csr_matrix((1 / sizes[codes], (codes, np.arange(len(codes))))) @ rows
    means, shares = means.toarray() if sparse.issparse(means) else means, sizes / len(codes)
    return means, (means - shares @ means) * np.sqrt(shares)[:, None]


def _relevance(rows: Rows, codes: Integers) -> Floats:
    """Each column's correlation ratio: the root of the share of its variance between classes."""
    between = np.square(_class_means(rows, codes)[1]).sum(axis=0)
    variances = mean_variance_axis(rows, 0)[1] if sparse.issparse(rows) else rows.var(axis=0)
    return np.sqrt(between * _inverse(variances, variances > 1e-20))


def _within_classes(rows: Floats, codes: Integers) -> tuple[Floats, float, Floats]:
    """R and r such that R'R + rI is the shrunk covariance within classes, and their offsets."""
    (n_rows, n_columns), (means, offsets) = rows.shape, _class_means(rows, codes)
    residuals, shrinkage = rows - means[codes], n_columns / (n_columns + n_rows)
    ridge = shrinkage * max(np.vdot(residuals, residuals) / residuals.size, 1e-6)
    residuals *= np.sqrt((1 - shrinkage) / n_rows)
    return residuals, float(ridge), offsets


def _gram(columns: Floats, ridge: float) -> Floats:
    return columns.T @ columns + ridge * np.eye(columns.shape[1])


def _whitening(rows: Floats, codes: Integers) -> Floats:
    residuals, ridge, _ = _within_classes(rows, codes)
    values, vectors = np.linalg.eigh(_gram(residuals, ridge))
    return vectors / np.sqrt(values)


def _discriminant(rows: Floats, codes: Integers) -> Floats:
    """Whitening, and then a projection on the span of the class means."""
    residuals, ridge, offsets = _within_classes(rows, codes)
    if rows.shape[1] <= rows.shape[0]:
        solved = linalg.cho_solve(linalg.cho_factor(_gram(residuals, ridge)), offsets.T)
    else:  # Woodbury's identity, which solves the smaller system
        dual = linalg.cho_solve(linalg.cho_factor(_gram(residuals.T, ridge)), residuals @ offsets.T)
        solved = (offsets.T - residuals.T @ dual) / ridge
    values, vectors = np.linalg.eigh(offsets @ solved)
    kept = values > max(1e-9 * values[-1], 1e-20)
    if not kept.any():  # the classes have one mean
        return np.zeros((rows.shape[1], 1))
    return solved @ (vectors[:, kept] / np.sqrt(values[kept]))


def _is_dense(rows: Rows) -> bool:
    return not sparse.issparse(rows)


def _is_narrow(rows: Rows) -> bool:
    return _is_dense(rows) and 1 < rows.shape[1] <= _MOST_WHITENED_COLUMNS


def _is_counts(rows: Rows) -> bool:
    return bool(rows.shape[1] > 1 and rows.min() >= 0)


def _is_sparse_counts(rows: Rows) -> bool:
    return sparse.issparse(rows) and _is_counts(rows)


class Scaling(NamedTuple):
    """`fit` reads no labels. `learn`, if there is one, reads those of the rows that `fit` gives."""

    metrics: tuple[str, ...]
    fit: Callable[[Rows, Booleans], FittedScaling]
    suits: Callable[[Rows], bool] = lambda rows: True
    learn: Callable[[Rows, Integers], Floats] | None = None


_ALL_METRICS = ("manhattan", "euclidean", "cosine")
SCALINGS = {
    "none": Scaling(_ALL_METRICS, lambda *_: FittedScaling()),
    "standard": Scaling(_ALL_METRICS, _standard, _is_dense),
    "minmax": Scaling(("manhattan",), _minmax),
    "unit_sum": Scaling(("manhattan",), lambda *_: FittedScaling(1), _is_counts),
    "root": Scaling(("cosine",), lambda *_: FittedScaling(0.5), _is_counts),
    "relevance": Scaling(("manhattan",), _standard, _is_dense, _relevance),
    "root_relevance": Scaling(
        ("cosine",), lambda *_: FittedScaling(0.5), _is_sparse_counts, _relevance
    ),
    "whitened": Scaling(("euclidean",), _standard, _is_narrow, _whitening),
    "discriminant": Scaling(("euclidean",), _standard, _is_dense, _discriminant),
}
