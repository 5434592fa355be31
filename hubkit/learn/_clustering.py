"""Clustering around hubs."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state

from hubkit._core import Floats, Integers, blocks, check_choice, check_count, warn
from hubkit.hubness import occurrences
from hubkit.learn._checks import check_neighbor_count
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    Metric,
    MetricLike,
    NeighborIndex,
    Rows,
    RowsLike,
    resolve_metric,
)
from hubkit.search import SearchEstimator

MAX_ITERATIONS = {"k-hubs": 40, "ghpc": 100, "ghpkm": 100}
# The chance of the deterministic update rises evenly to 1 at this iteration.
SETTLED_AT = 20


class HubClustering(ClusterMixin, SearchEstimator):
    """K-hubs and hubness-proportional clustering (Tomašev et al.): hubs stand in for centroids.

    Occurrences are counted once. Assigning each row to its nearest centre then alternates with
    moving the centres.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    method : {"ghpkm", "ghpc", "k-hubs"}, default="ghpkm"
        "k-hubs" moves a centre to its cluster's largest hub. "ghpc" at first draws a member, with
        a chance in proportion to its squared count, and from iteration 20 on acts as "k-hubs".
        "ghpkm" draws likewise, but settles on the cluster's mean.
    n_neighbors : int, default=5
        The k at which occurrences are counted.
    weighted_occurrences : bool, default=False
        Whether to use WN_k in place of N_k.
    init : "k-means++" or sequence of int, default="k-means++"
        How to choose the first centres, or their row numbers.
    max_iter : int, optional
        By default 100, or 40 for "k-hubs".
    random_state : int, RandomState or None, default=0
        Seeds the first centres and the draws.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine". Under HEOM and Gower, and for
        series of unequal lengths, centres must be rows, so "ghpkm" is refused. So are inner
        products and other fitted metrics.
    backend : str or backend, default="exact"
        What finds the neighbours that are counted, such as "faiss". The nearest centre is always
        exact.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres. Series have the shape of those in `X`; text categories appear as codes.
    center_indices_ : ndarray of shape (n_clusters,)
        Each centre's row number, or -1 for a mean.
    occurrences_ : ndarray of shape (n_samples,)
        N_k or WN_k.
    inertia_ : float
        The sum of squared distances from the rows to their centres.
    n_iter_ : int
        The number of times that the centres were updated.

    References
    ----------
    Tomašev, Radovanović, Mladenić and Ivanović, "The role of hubness in clustering high-dimensional
    data", IEEE TKDE 26, 2014.

    Examples
    --------
    >>> import hubkit as hk
    >>> X = [[0], [1], [3], [20], [21], [23]]
    >>> model = hk.HubClustering(2, method="k-hubs", n_neighbors=1, init=[0, 5]).fit(X)
    >>> model.labels_, model.center_indices_
    (array([0, 0, 0, 1, 1, 1]), array([1, 4]))
    """

    _fitted_attribute = "labels_"
    _metric: Metric | None = None  # as fitted on the rows

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "ghpkm",
        n_neighbors: int = 5,
        weighted_occurrences: bool = False,
        init: str | Sequence[int] | Integers = "k-means++",
        max_iter: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.method = method
        self.n_neighbors = n_neighbors
        self.weighted_occurrences = weighted_occurrences
        self.init = init
        self.max_iter = max_iter
        self.random_state = random_state
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Cluster the rows `X`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        rows = self._training_rows(X)
        self._check_parameters(rows.shape[0])
        random = check_random_state(self.random_state)
        metric = resolve_metric(self.metric)
        if self.method == "ghpkm" and metric.allow_nan and np.isnan(rows.min()):
            raise ValueError("Rows with gaps or unequal lengths have no means; pass method='ghpc'.")
        index = self._search().index(rows)
        graph, self._metric = index.graph(self.n_neighbors), index.metric
        weighting = "relative" if self.weighted_occurrences else "uniform"
        self.occurrences_ = occurrences(graph, occurrence_weights=weighting).total

        self.cluster_centers_ = np.empty((self.n_clusters, rows.shape[1]))
        if metric.takes_series:  # the centres must know their channels
            self.cluster_centers_ = np.empty_like(rows, shape=self.cluster_centers_.shape)
        self.center_indices_ = np.empty(self.n_clusters, np.int64)
        self._seed(rows, random)
        labels, distances = self._assign(rows)
        for iteration in range(1, (self.max_iter or MAX_ITERATIONS[self.method]) + 1):
            certainty = 1.0 if self.method == "k-hubs" else min(1.0, iteration / SETTLED_AT)
            self._update(rows, labels, certainty, random)
            previous, (labels, distances) = labels, self._assign(rows)
            if certainty == 1 and np.array_equal(labels, previous):
                break

        if (n_found := len(np.unique(labels))) < self.n_clusters:
            warn(f"X has distinct rows for only {n_found} of {self.n_clusters} clusters.")
        if metric.takes_series:
            self.cluster_centers_ = self.cluster_centers_.unpacked()  # type: ignore[attr-defined]
        self.n_iter_, self.labels_ = iteration, labels.copy()
        with np.errstate(over="ignore"):
            self.inertia_ = float(np.square(distances).sum())
        return self

    def predict(self, X: RowsLike) -> NDArray[np.int64]:
        """Return the cluster of each row's nearest centre.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._nearest_center(self._query_rows(X))[0].copy()

    def _check_parameters(self, n_rows: int) -> None:
        check_neighbor_count(self.n_neighbors, n_rows)
        check_choice("method", self.method, MAX_ITERATIONS)
        if check_count("n_clusters", self.n_clusters) > n_rows:
            raise ValueError(f"n_clusters={self.n_clusters} but n_samples={n_rows}; lower it.")
        if self.max_iter is not None:
            check_count("max_iter", self.max_iter)
        if not isinstance(self.weighted_occurrences, bool | np.bool_):
            raise ValueError(
                f"weighted_occurrences must be True or False, got {self.weighted_occurrences!r}."
            )
        metric = resolve_metric(self.metric)
        is_mixed = metric.scales_features and metric.converts_input
        if is_mixed and self.method == "ghpkm":
            raise ValueError(
                f"Under metric={metric.name!r} a mean is no centre; pass method='ghpc'."
            )
        if (metric.fitted_to_data and not is_mixed) or metric.is_signed:
            raise ValueError(
                f"metric={metric.name!r} cannot measure the distance to a centre; "
                "use a metric such as 'manhattan', on transformed features if need be."
            )
        if self.method == "ghpkm" and self._is_precomputed():
            raise ValueError("Precomputed distances have no means; pass method='ghpc'.")
        seeds = np.asarray(self.init)
        are_rows = seeds.shape == (self.n_clusters,) and seeds.dtype.kind in "iu"
        if not (0 <= seeds.min() <= seeds.max() < n_rows if are_rows else self._is_seeded_by_draw):
            raise ValueError(
                f"init must be 'k-means++' or {self.n_clusters} row numbers, got {self.init!r}."
            )

    @property
    def _is_seeded_by_draw(self) -> bool:
        return isinstance(self.init, str) and self.init == "k-means++"

    def _seed(self, rows: Rows, random: np.random.RandomState) -> None:
        if not self._is_seeded_by_draw:
            for cluster, row in enumerate(np.asarray(self.init).tolist()):
                self._move_to_row(cluster, rows, row)
            return
        self._move_to_row(0, rows, random.randint(rows.shape[0]))
        gaps = np.full(rows.shape[0], np.inf)
        for cluster in range(1, self.n_clusters):
            gaps = np.minimum(gaps, self._nearest_center(rows, slice(cluster - 1, cluster))[1])
            self._move_to_row(cluster, rows, _draw_by_square(gaps, random))

    def _assign(self, rows: Rows) -> tuple[Integers, Floats]:
        """Find each row's nearest centre, moving any that is left alone to the remotest row."""
        labels, distances = self._nearest_center(rows)
        for _ in range(self.n_clusters):
            sizes = np.bincount(labels, minlength=self.n_clusters)
            if sizes.all() or not distances.any():
                break
            self._move_to_row(int(sizes.argmin()), rows, int(distances.argmax()))
            labels, distances = self._nearest_center(rows)
        return labels, distances

    def _update(
        self, rows: Rows, labels: Integers, certainty: float, random: np.random.RandomState
    ) -> None:
        for cluster in np.unique(labels):
            members = np.flatnonzero(labels == cluster)
            counts = self.occurrences_[members]
            if certainty < 1 and random.random_sample() >= certainty:
                self._move_to_row(cluster, rows, members[_draw_by_square(counts, random)])
            elif self.method == "ghpkm" and self._can_be_center(mean := _mean_of(rows, members)):
                self.cluster_centers_[cluster] = mean
                self.center_indices_[cluster] = -1
            else:
                self._move_to_row(cluster, rows, members[counts.argmax()])

    def _can_be_center(self, mean: Floats) -> bool:
        """Under cosine, members that cancel out leave their mean no direction."""
        return bool(mean.any()) or not resolve_metric(self.metric).is_angular

    def _move_to_row(self, cluster: int, rows: Rows, row: int) -> None:
        self.cluster_centers_[cluster] = (
            rows[[row]].toarray() if sparse.issparse(rows) else rows[row]
        )
        self.center_indices_[cluster] = row

    def _nearest_center(self, rows: Rows, among: slice = slice(None)) -> tuple[Integers, Floats]:
        if self._is_precomputed():
            to_centers = np.asarray(rows[:, self.center_indices_[among]], np.float64)
            return to_centers.argmin(axis=1), to_centers.min(axis=1)
        centers = self.cluster_centers_[among]
        items = sparse.csr_array(centers) if sparse.issparse(rows) else centers
        metric = self._metric or self.metric
        index = NeighborIndex(items, metric=metric, cache=False, n_jobs=self.n_jobs)
        graph = index.graph(1, rows)
        assert graph.distances is not None
        return graph.indices[:, 0], graph.distances[:, 0]


def _draw_by_square(values: NDArray[Any], random: np.random.RandomState) -> int:
    """Draw a position with a chance in proportion to its squared value; evenly if all are 0."""
    chances = np.square(values / values.max()) if values.any() else np.ones(len(values))
    bounds = np.cumsum(chances)
    return int(np.searchsorted(bounds, random.random_sample() * bounds[-1], side="right"))


def _mean_of(rows: Rows, members: NDArray[np.intp]) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(rows[members].astype(np.float64).sum(axis=0)).ravel() / len(members)
    # In blocks, so that a memory-mapped file is not copied.
    parts = blocks(len(members), 2**20 // rows.shape[1])
    sums = [rows[members[part]].sum(axis=0, dtype=np.float64) for part in parts]
    return np.sum(sums, axis=0) / len(members)
