"""Hubness-aware regression."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from hubkit._core import Floats, Seed, check_choice
from hubkit.learn._checks import check_neighbor_count, check_targets
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, RowsLike, Ties
from hubkit.search import SearchEstimator


class HubnessRegressor(RegressorMixin, SearchEstimator):
    """kNN regression that learns how well each point's target has served the points that list it.

    Parameters
    ----------
    n_neighbors : int, default=5
        The k at which points are listed, and the number of targets that are averaged.
    method : {"ewcknn", "ewknn", "ecknn"}, default="ewcknn"
        "ecknn" replaces a point's target by the mean target of the points that list it. "ewknn"
        weighs a point down by its error on them, and skips the points that nobody lists.
        "ewcknn" does both.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    targets_ : ndarray of shape (n_samples,)
        The targets that are averaged: corrected, unless the method is "ewknn".
    errors_ : ndarray of shape (n_samples,)
        Each point's mean absolute error on the points that list it, or 0 if there are none.

    References
    ----------
    Buza, Nanopoulos and Nagy, "Nearest neighbor regression in the presence of bad hubs",
    Knowledge-Based Systems 86, 2015.

    Examples
    --------
    >>> import hubkit as hk
    >>> model = hk.HubnessRegressor(2, method="ecknn").fit([[0], [1], [3], [7]], [0, 2, 4, 6])
    >>> model.predict([[0.5]]).round(2)
    array([3.17])
    """

    _fitted_attribute = "targets_"

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        method: str = "ewcknn",
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Index the rows `X`, and judge each target of `y` by the rows that list it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their targets.
        """
        rows = self._training_rows(X)
        targets = check_targets(y, n_rows := rows.shape[0])
        k = check_neighbor_count(self.n_neighbors, n_rows)
        check_choice("method", self.method, ("ewcknn", "ewknn", "ecknn"))
        self._index = self._search().index(rows).build()
        listed, wanted = self._index.graph(k).indices.ravel(), np.repeat(targets, k)
        counts = np.bincount(listed, minlength=n_rows)
        self._is_orphan = counts == 0
        self.errors_ = np.bincount(listed, abs(wanted - targets[listed]) / counts[listed], n_rows)
        corrected = np.bincount(listed, wanted / counts[listed], n_rows)
        self.targets_ = np.where(self._is_orphan | (self.method == "ewknn"), targets, corrected)
        return self

    def predict(self, X: RowsLike) -> Floats:
        """Return a target for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        queries = self._query_rows(X)
        if self.method == "ecknn":
            return self.targets_[self._index.graph(self.n_neighbors, queries).indices].mean(axis=1)
        # A query never lists its own group, so it joins that of the orphans.
        neighbors = self._index.graph(
            self.n_neighbors,
            queries,
            groups=self._is_orphan,
            query_groups=np.ones(queries.shape[0], bool),
        ).indices
        errors, deviation = self.errors_[neighbors], self.errors_.std()
        # Errors that are equal can differ by rounding, which standardising would blow up.
        if deviation <= 1e-13 * self.errors_.mean():
            return self.targets_[neighbors].mean(axis=1)
        # The mean error cancels, and the least in its place keeps the weights from underflow.
        weights = np.exp((errors.min(axis=1, keepdims=True) - errors) / deviation)
        return np.average(self.targets_[neighbors], axis=1, weights=weights)
