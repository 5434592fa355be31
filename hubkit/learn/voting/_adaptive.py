"""kNN under a distance that is divided by each training point's distance to its nearest enemy."""

from dataclasses import replace

import numpy as np

from hubkit._core import Floats, Integers, Seed
from hubkit.learn._checks import refuse_signed
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.learn.voting._tables import own_class_votes
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    Keys,
    MetricLike,
    NeighborGraph,
    RowsLike,
    Ties,
    order_ties,
    query_keys,
)


class AKNNClassifier(NeighborClassifier):
    """Adaptive kNN: points far from other classes reach farther.

    The points with the least distance over radius vote, where a point's radius is its distance to
    the nearest point of another class. They can be anywhere, so a query is measured against all
    training points. A point with a radius of 0 ranks last.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of points that vote.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine". It must not be negative.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances and tied votes go to the first row and class, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    radii_ : ndarray of shape (n_samples,)
        Each training point's radius.

    References
    ----------
    Wang, Neskovic and Cooper, "Improving nearest neighbor rule with a simple adaptive distance
    measure", Pattern Recognition Letters 28, 2007.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.AKNNClassifier(1).fit([[0], [9], [10]], ["a", "a", "b"]).predict([[20]]).tolist()
    ['a']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def graph_depth(self) -> int:
        """Return 0: the nearest enemy need not be in any list."""
        return 0

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return 1 for each point's own class."""
        return own_class_votes(y)

    def fit_rows(self, X: RowsLike, y: Integers) -> None:
        """Find each point's radius."""
        search = self._search()
        self._list_seed = search.tie_seed
        self._index = replace(search, ties="first", cache=False).index(X, y)
        enemies = self._index.graph(1, groups=y)
        assert enemies.distances is not None
        self.radii_ = enemies.distances[:, 0]

    def query_scores(self, X: RowsLike, query_graph: NeighborGraph) -> Floats:
        """Return each query's count of each class among the points that vote."""
        queries, scores = self._index.check_queries(X), []
        keys = None if self._list_seed is None else query_keys(self._list_seed, queries)
        for block, distances in self._index.distance_blocks(queries):
            ratios = np.full(distances.shape, np.inf)
            np.divide(distances, self.radii_, out=ratios, where=self.radii_ > 0)
            voters = _least(ratios, self.n_neighbors, None if keys is None else keys[block])
            scores.append(self.votes_[voters].sum(axis=1))
        return np.concatenate(scores)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        refuse_signed(self, self._search(), "ratios of distances")


def _least(values: Floats, k: int, keys: Keys | None) -> Integers:
    """The columns of each row's k least values, under the tie rule."""
    last = np.partition(values, k - 1, axis=1)[:, k - 1 : k]
    width = (values <= last).sum(axis=1).max()  # enough for every row's last tie
    columns = np.sort(np.argpartition(values, width - 1, axis=1)[:, :width], axis=1)
    order = np.take_along_axis(values, columns, axis=1).argsort(axis=1, kind="stable")
    columns = np.take_along_axis(columns, order, axis=1)
    if keys is None:
        return columns[:, :k]
    return order_ties(columns, np.take_along_axis(values, columns, axis=1), keys, k)
