"""How normal a row is, by its distances to rows that are known to be normal."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats
from sklearn.utils import Tags

from hubkit._core import Floats, check_choice, check_count
from hubkit.learn._checks import check_contamination, check_neighbor_count, refuse_signed
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborGraph, Rows, RowsLike
from hubkit.search import SearchEstimator

_K_PER_LOG_N = {"alp": 5.5, "lnnd": 3.4, "nnd": 0.0}
_LOCAL_ROWS_PER_LOG_N = 6.0


class OneClassNeighbors(SearchEstimator):
    """Novelty detection by ALP, NND or LNND. Fit it on normal rows, and score new ones.

    It follows scikit-learn's `LocalOutlierFactor(novelty=True)`. A training row that is scored
    again is its own neighbour and looks too normal: use `training_scores_` for those.

    Parameters
    ----------
    method : {"alp", "nnd", "lnnd"}, default="alp"
        Average localised proximity; the distance to the k-th neighbour; or that distance relative
        to the neighbour's own.
    n_neighbors : int, optional
        k. For n training rows the default is 5.5 log n for ALP, 1 for NND and 3.4 log n for LNND.
    n_local : int, optional
        How many neighbours tell ALP the local distances. The default is 6 log n.
    contamination : float, default=0.05
        The share of new normal rows that `predict` should flag.
    scale : bool, default=True
        Whether to divide features by their interquartile ranges. Precomputed distances, series and
        mixed columns are always left to their metric.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine". It must not be negative.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    n_neighbors_ : int
        The k in use.
    training_scores_ : ndarray of shape (n_samples,)
        Each training row's score, with the other rows as its neighbours.
    offset_ : float
        Their `contamination` quantile. `decision_function` is `score_samples` minus this.

    References
    ----------
    Lenz, Peralta and Cornelis, "Average localised proximity: a new data descriptor with good
    default one-class classification performance", Pattern Recognition 118, 2021.

    Examples
    --------
    >>> import hubkit as hk
    >>> normal = hk.load("iris").X[:50]
    >>> hk.OneClassNeighbors().fit(normal).predict([[5, 3.4, 1.5, 0.2], [6, 3, 5, 2]])
    array([ 1, -1])
    """

    novelty = True  # how scikit-learn tells a detector that judges only new rows
    _fitted_attribute = "offset_"

    def __init__(
        self,
        method: str = "alp",
        *,
        n_neighbors: int | None = None,
        n_local: int | None = None,
        contamination: float = 0.05,
        scale: bool = True,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.n_neighbors = n_neighbors
        self.n_local = n_local
        self.contamination = contamination
        self.scale = scale
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Index the normal rows `X`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        rows, search = self._training_rows(X), self._search()
        n_rows, metric = rows.shape[0], search.resolved_metric
        per_log_n = _K_PER_LOG_N[check_choice("method", self.method, _K_PER_LOG_N)]
        contamination = check_contamination(self.contamination)
        refuse_signed(self, search, "ratios of distances")
        k = (
            _by_size(per_log_n, n_rows, n_rows - 1)
            if self.n_neighbors is None
            else self.n_neighbors
        )
        self.n_neighbors_ = self._depth = check_neighbor_count(k, n_rows)
        if self.method == "alp":
            local = _by_size(_LOCAL_ROWS_PER_LOG_N, n_rows, n_rows)
            self._n_local = local if self.n_local is None else check_count("n_local", self.n_local)
            if self._n_local > n_rows:
                raise ValueError(f"n_local={self.n_local} but n_samples={n_rows}; lower n_local.")
            self._depth = max(k, self._n_local)

        reads_features = not (metric.is_precomputed or metric.converts_input or metric.allow_nan)
        self._divisors = _interquartile_ranges(rows) if self.scale and reads_features else None
        self._index = search.index(self._scaled(rows)).build()
        graph = self._index.graph(min(self._depth, n_rows - 1))
        self._distances = _first(graph, k)
        self.training_scores_ = self._scores(graph)
        self.offset_ = float(np.quantile(self.training_scores_, contamination))
        return self

    def score_samples(self, X: RowsLike) -> Floats:
        """Return a score from 0 to 1 for each new row: higher is more normal.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        queries = self._query_rows(X)
        return self._scores(self._index.graph(self._depth, self._scaled(queries)))

    def decision_function(self, X: RowsLike) -> Floats:
        """Return a value for each new row that is negative if it is novel.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: RowsLike) -> NDArray[np.int64]:
        """Return -1 for each novel row of `X`, and 1 for the rest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _scores(self, graph: NeighborGraph) -> Floats:
        k = self.n_neighbors_
        distances = _first(graph, k)
        if self.method == "nnd":
            return 1 / (1 + distances[:, -1])
        if self.method == "lnnd":
            return _proximity(self._distances[graph.indices[:, k - 1], -1], distances[:, -1])
        local = graph.indices[:, : self._n_local]
        weights = np.tile(_additive(local.shape[1]), len(local))
        starts = np.arange(0, local.size + 1, local.shape[1])
        means = sparse.csr_array((weights, local.ravel(), starts), (len(local), graph.n_items))
        proximities = np.sort(_proximity(means @ self._distances, distances), axis=1)
        return (proximities[:, ::-1] * _additive(k)).sum(axis=1)

    def _scaled(self, rows: Rows) -> Rows:
        if self._divisors is None:
            return rows
        if not sparse.issparse(rows):
            return rows / self._divisors
        scaled = rows.astype(np.float64)
        scaled.data /= self._divisors[scaled.indices]
        return scaled

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "outlier_detector"
        return tags


def _by_size(per_log_n: float, n_rows: int, most: int) -> int:
    return max(1, min(round(per_log_n * math.log(n_rows)), most))


def _first(graph: NeighborGraph, k: int) -> Floats:
    assert graph.distances is not None
    return np.ascontiguousarray(graph.distances[:, :k])


def _additive(length: int) -> Floats:
    return np.arange(length, 0, -1) / (length * (length + 1) / 2)


def _proximity(local: Floats, own: Floats) -> Floats:
    total = local + own
    return np.divide(local, total, out=np.full(total.shape, 0.5), where=total > 0)


def _interquartile_ranges(rows: Rows) -> Floats:
    """Each feature's, or 1 where that is 0."""
    ranges = np.zeros(rows.shape[1])
    if sparse.issparse(rows):  # with fewer values than this, both quartiles are 0
        filled = np.flatnonzero(np.bincount(rows.indices) > rows.shape[0] // 4 - 1)
        ranges[filled] = stats.iqr(rows[:, filled].toarray().astype(np.float64), axis=0)
    else:
        ranges[:] = stats.iqr(np.asarray(rows, np.float64), axis=0)
    return np.where(ranges > 0, ranges, 1.0)
