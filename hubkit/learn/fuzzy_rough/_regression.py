"""Fuzzy-rough nearest-neighbour regression."""

from dataclasses import replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin

from hubkit._core import Floats, check_count, kernel
from hubkit.datasets import NominalLike
from hubkit.learn._checks import check_targets
from hubkit.learn.fuzzy_rough._ranges import RangeScaling
from hubkit.learn.voting._tally import TIE_TOLERANCE
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, RowsLike
from hubkit.search import SearchEstimator


class FRNNRegressor(RegressorMixin, SearchEstimator):
    """FRNN regression (Jensen and Cornelis): a mean of the neighbours' targets, by membership.

    A neighbour weighs the mean of the query's lower and upper membership in the fuzzy set of rows
    with a target like the neighbour's. Those read every training row, so a prediction takes time in
    proportion to their number. Features are always divided by their training ranges.

    Parameters
    ----------
    n_neighbors : int, default=10
        The number of targets that are averaged.
    nominal : list of lists of int, optional
        The columns of each nominal feature, such as a data set's `nominal`, so that a mismatch
        counts 1.
    metric : str or metric, default="chebyshev"
        A distance that has a largest value on the unit cube; "gower" and "heom" serve for mixed
        columns and missing values. The default is that of the method's definition.
    backend : str or backend, default="exact"
        No backend can spare a pair, so the result is exact with any.
    cache : bool, path or GraphCache, default=True
        No cache can spare a pair either.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Jensen and Cornelis, "Fuzzy-rough nearest neighbour classification and prediction", Theoretical
    Computer Science 412, 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> model = hk.FRNNRegressor(2).fit([[0], [1], [3], [7]], [0, 2, 4, 6])
    >>> model.predict([[0.25]]).round(2)
    array([1.07])
    """

    nominal: NominalLike = None

    _fitted_attribute = "targets_"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        nominal: NominalLike = None,
        metric: MetricLike = "chebyshev",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.nominal = nominal
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Scale and index the rows `X`, and keep their targets `y`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their targets.
        """
        rows = self._training_rows(X)
        targets = check_targets(y, rows.shape[0])
        if check_count("n_neighbors", self.n_neighbors) > len(targets):
            raise ValueError(
                f"n_neighbors={self.n_neighbors} but n_samples={len(targets)}; "
                "lower n_neighbors or give more rows."
            )
        self._scaling = RangeScaling(rows, self.metric, self.nominal)
        search = replace(self._search(), metric=self._scaling.metric)
        self._index = search.index(self._scaling.apply(rows))
        self.targets_ = targets
        return self

    def predict(self, X: RowsLike) -> Floats:
        """Return a target for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        rows = self._query_rows(X)
        low, spread = self.targets_.min(), np.ptp(self.targets_)
        if spread == 0:
            return np.full(rows.shape[0], low)
        levels = (self.targets_ - low) / spread

        def average(distances: Floats) -> Floats:
            distances = distances / self._scaling.diameter
            neighbors = _nearest(distances, self.n_neighbors)
            memberships = np.empty(neighbors.shape)
            _fill_memberships(distances, levels, levels[neighbors], memberships)
            shares = memberships / memberships.sum(axis=1, keepdims=True)
            return (shares * self.targets_[neighbors]).sum(axis=1)

        batches = map(self._index.distance_blocks, self._scaling.batches(rows, 1))
        return np.concatenate([average(distances) for batch in batches for _, distances in batch])


def _nearest(distances: Floats, k: int) -> NDArray[np.intp]:
    """The k nearest of each row. Scaling rounds equal distances apart, so near ones still tie."""
    last = np.partition(distances, k - 1, axis=1)[:, k - 1 : k]
    margin = TIE_TOLERANCE * np.maximum(last, 1)
    nearer = distances < last - margin
    tied = ~nearer & (distances <= last + margin)
    places_left = k - nearer.sum(axis=1, keepdims=True)
    return np.nonzero(nearer | (tied & (tied.cumsum(axis=1) <= places_left)))[1].reshape(-1, k)


@kernel
def _fill_memberships(
    distances: Floats, levels: Floats, neighbor_levels: Floats, memberships: Floats
) -> None:
    """`levels` are targets scaled to 0..1. Starting at 1 and 0 does the cut of distances at 1."""
    for query in range(neighbor_levels.shape[0]):
        for rank in range(neighbor_levels.shape[1]):
            lower, upper = 1.0, 0.0
            for row in range(len(levels)):
                distance = distances[query, row]
                if distance < lower or 1.0 - distance > upper:  # rare, after the first few rows
                    likeness = 1.0 - abs(neighbor_levels[query, rank] - levels[row])
                    lower = min(lower, max(distance, likeness))
                    upper = max(upper, min(1.0 - distance, likeness))
            memberships[query, rank] = (lower + upper) / 2
