"""The space of the fuzzy-rough methods: features divided by their training ranges."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import Booleans, Floats, Integers, Picklable, blocks, varies
from hubkit.datasets import NominalLike, check_nominal
from hubkit.neighbors import LARGEST_VALUE, Metric, MetricLike, Vocabulary, is_wide, resolve_metric

BATCH_ENTRIES = 2**22


def check_is_bounded(metric: MetricLike) -> None:
    """Refuse what is sure to be refused once there are rows."""
    resolved = resolve_metric(metric)
    # Any other may take only rows of the data's width.
    if isinstance(metric, str) or resolved.converts_input:
        _diameter(resolved, 2)


def _diameter(metric: Metric, n_features: int) -> float:
    diameter = metric.unit_cube_diameter(n_features)
    if diameter is None:
        raise ValueError(
            f"metric={metric.name!r} has no largest value on the unit cube, by which "
            "fuzzy-rough methods divide; use metric='manhattan' or the like, or another method."
        )
    return diameter


class RangeScaling(Picklable):
    """Divides features by their ranges in `X`. `diameter` then brings distances to 0..1.

    The columns of a `nominal` feature count as one. Rows are to be searched under `metric`, which
    is fitted here if it does the scaling itself.
    """

    _vocabulary: Vocabulary | None = None  # for wide rows, which have a divisor for each term

    def __init__(self, X: Any, metric: MetricLike, nominal: NominalLike = None) -> None:
        self._metric = resolve_metric(metric)
        features = check_nominal(nominal, X.shape[1])
        n_features = X.shape[1]
        if self._metric.power is not None:
            n_features -= sum(len(feature) - 1 for feature in features)
        if self._metric.scales_features and self._metric.unit_cube_diameter(n_features):
            self._metric = self._metric.fit(self._metric.mark_nominal(X, features))
        self.diameter = _diameter(self._metric, n_features)
        self._metric.check_rows(X, "X")  # here, while rows still have the user's numbers
        if self._metric.scales_features:
            return
        if is_wide(X) and not features:
            self._vocabulary = Vocabulary(X)
            X = self._vocabulary.narrow(X)
        low, high = _as_vector(X.min(axis=0)), _as_vector(X.max(axis=0))
        # Dividing by infinity makes a constant feature add 0, whatever a query holds there.
        self._divisors = np.where(varies(low, high), high - low, np.inf)
        for feature in (feature for feature in features if len(feature) > 1):
            # A category that training lacks is as far from the others as any.
            ranges = self._divisors[feature]
            ranges[np.isinf(ranges)] = ranges.min()
            self._divisors[feature] = ranges / self._metric.indicator_height
        # Dividing values far from 0 would round away the digits in which they differ.
        self._origin = low if self._metric.is_shift_invariant and not sparse.issparse(X) else None

    @property
    def metric(self) -> Metric:
        return self._metric

    def batches(self, X: Any, entries_per_row: int) -> Iterator[Any]:
        """Yield `X` scaled, in batches for which `entries_per_row` numbers a row fit in memory."""
        self._metric.check_rows(X, "X")
        width = max(entries_per_row, 1 if self._keeps_sparse(X) else X.shape[1])
        for rows in blocks(X.shape[0], BATCH_ENTRIES // width):
            with np.errstate(over="ignore"):
                scaled = self.apply(X[rows])
            if max(scaled.max(), -scaled.min()) > LARGEST_VALUE:
                row = rows.start + _as_vector(abs(scaled).max(axis=1)).argmax()
                raise ValueError(
                    f"Row {row} of X is over {LARGEST_VALUE:g} times the training range of a "
                    "feature; give it in the training rows' units, or drop it."
                )
            yield scaled

    def apply(self, X: Any, rows: Integers | None = None) -> Any:
        """Return a scaled float64 copy of `X`, or of some of its rows."""
        if self._metric.scales_features:
            return X if rows is None else X[rows]
        scaled = self._divide(X, rows)
        is_constant = np.isinf(self._divisors)
        if self._metric.is_angular and is_constant.any():
            return _give_directions(scaled, self._first_constant(is_constant))
        return scaled

    def _first_constant(self, is_constant: Booleans) -> int:
        if self._vocabulary is None or self._vocabulary.columns is None:
            return int(is_constant.argmax())
        varying = self._vocabulary.columns[~is_constant]
        return int(np.setdiff1d(np.arange(len(varying) + 1), varying)[0])

    def _divide(self, X: Any, rows: Integers | None) -> Any:
        if self._keeps_sparse(X):
            chosen = X if rows is None else X[rows]
            scaled = (chosen if sparse.issparse(X) else sparse.csr_matrix(chosen)).astype(
                np.float64
            )
            terms = scaled.indices if self._vocabulary is None else self._vocabulary.terms(scaled)
            scaled.data /= self._divisors[terms]
            return scaled
        scaled = np.empty((X.shape[0] if rows is None else len(rows), X.shape[1]))
        origin = 0.0 if self._origin is None else self._origin
        for block in blocks(len(scaled), 2**16 // X.shape[1]):
            part = X[block if rows is None else rows[block]]
            part = part.toarray() if sparse.issparse(part) else part
            np.subtract(part, origin, out=scaled[block])
            scaled[block] /= self._divisors
        return scaled

    def _keeps_sparse(self, X: Any) -> bool:
        return self._vocabulary is not None or (sparse.issparse(X) and self._origin is None)


def _give_directions(scaled: Any, unused: int) -> Any:
    """Point the rows that held only constant features along a column that no other row uses.

    They are then equal to each other and at a cosine distance of 1 from the rest. Such a row is
    common: a test document none of whose words occur in the training fold.
    """
    if not sparse.issparse(scaled):
        scaled[~scaled.any(axis=1), unused] = 1
        return scaled
    scaled.eliminate_zeros()
    blank = np.flatnonzero(np.diff(scaled.indptr) == 0)
    places = (blank, np.full(len(blank), unused))
    return scaled + sparse.csr_matrix((np.ones(len(blank)), places), scaled.shape)


def _as_vector(row: Any) -> Floats:
    return np.asarray(row.toarray() if sparse.issparse(row) else row, np.float64).ravel()
