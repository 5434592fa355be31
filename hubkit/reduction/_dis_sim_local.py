"""DisSimLocal, which flattens the gradient of density towards local centroids."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from hubkit._core import Floats, Integers, Seed, blocks, kernel, run_tasks, thread_count
from hubkit.neighbors import (
    BLOCK_VALUES,
    BackendLike,
    CacheLike,
    Metric,
    MetricLike,
    Rows,
    Ties,
    dot,
    kernel_rows,
    needs_no_copy,
    read_only,
    values_per_row,
)
from hubkit.reduction._reducer import Grid, Reducer
from hubkit.reduction._search import Candidates, SharedSearch


class DisSimLocal(Reducer):
    """The squared Euclidean distance, less each end's squared distance to its local centroid.

    A local centroid is the mean of the `n_neighbors` nearest. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=10
        How many neighbours a local centroid is the mean of.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, default="euclidean"
        Any other is refused.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default that of whatever takes this as its
        ``reduction=``, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Hara, Suzuki, Kobayashi, Fukumizu and Radovanović, "Flattening the density gradient for
    eliminating spatial centrality to reduce hubness", AAAI 2016.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain = hk.neighbor_graph(X, 10, metric="euclidean")
    >>> reduced = hk.DisSimLocal().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [107, 27]
    """

    can_be_negative = True
    _name = "dis_sim_local"
    _item_attributes = ("_centroid_distances",)
    _default_metric = "euclidean"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        n_candidates: int | None = 100,
        metric: MetricLike = "euclidean",
        backend: BackendLike | None = None,
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, n_candidates=n_candidates)
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def _check_metric(self, metric: Metric) -> None:
        if metric.power != 2:
            raise ValueError(
                f"dis_sim_local is defined for Euclidean distance only, but the metric is "
                f"{metric.name}; pass metric='euclidean'."
            )

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        lists = self._neighborhoods(search)
        reference = search.index.items if search.bank is None else search.bank
        parts = run_tasks(
            lambda block: self._to_centroids(lists, block, reference),
            blocks(len(lists.lengths), 512),
            thread_count(self.n_jobs),
        )
        self._centroid_distances = np.concatenate(parts)

    def _grid(self, search: SharedSearch) -> Grid:
        return [[{"n_neighbors": size}] for size in self._sizes(search, (30, 10, 5))]

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        if candidates.whole.same_points and self._shared.bank is None:
            own = self._centroid_distances[block]
        else:
            own = self._to_centroids(candidates, block, self._shared.index.items)
        values = np.square(candidates.distances[block])
        values -= own[:, None]
        values -= self._centroid_distances.take(candidates.indices[block])
        return values

    def _to_centroids(self, lists: Candidates, block: slice, reference: Rows) -> Floats:
        nearest = lists.indices[block, : self.n_neighbors]
        counts = np.minimum(lists.lengths[block], self.n_neighbors)
        rows, is_sparse = lists.rows[block], sparse.issparse(reference)
        measure = _sparse_to_centroids if is_sparse else _dense_to_centroids
        size, parts = BLOCK_VALUES // (values_per_row(reference) * nearest.shape[1]), []
        for part in blocks(len(counts), size):
            points = kernel_rows(rows[part], as_sparse=is_sparse)
            parts.append(measure(points, reference, nearest[part], counts[part]))
        return np.concatenate(parts)


def _dense_to_centroids(rows: Rows, reference: Rows, nearest: Integers, counts: Integers) -> Floats:
    if not needs_no_copy(reference):
        reference = reference[nearest.ravel()]  # convert only the rows that are needed
        nearest = np.arange(nearest.size).reshape(nearest.shape)
    out, step = np.empty(len(rows)), np.empty((1, rows.shape[1]))
    reference = kernel_rows(reference, as_sparse=False)
    _measure_steps(rows, reference, read_only(nearest), read_only(counts), step, out)
    return out


@kernel
def _measure_steps(
    rows: Floats, reference: Floats, nearest: Integers, counts: Integers, step: Floats, out: Floats
) -> None:
    # Summing differences, and not points, keeps the digits of data far from the origin.
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            step[0, feature] = 0.0
        for at in range(counts[row]):
            neighbor, point, total = reference[nearest[row, at]], rows[row], step[0]
            for feature in range(len(point)):
                total[feature] += neighbor[feature] - point[feature]
        out[row] = dot(step, 0, step, 0) / (counts[row] * counts[row])


def _sparse_to_centroids(
    rows: Rows, reference: Rows, nearest: Integers, counts: Integers
) -> Floats:
    listed = nearest[np.arange(nearest.shape[1]) < counts[:, None]]
    differences = reference[listed] - rows[np.repeat(np.arange(len(counts)), counts)]
    starts = np.concatenate([[0], np.cumsum(counts)])
    adder = sparse.csr_matrix((np.ones(len(listed)), np.arange(len(listed)), starts))
    steps = adder @ differences
    return np.asarray(steps.power(2).sum(axis=1)).ravel() / counts**2
