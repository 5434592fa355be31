"""The public index, which users keep between searches."""

from numpy.typing import ArrayLike

from hubkit._core import Picklable, Seed
from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors._rows import RowsLike
from hubkit.neighbors.backends._resolve import BackendLike
from hubkit.neighbors.cache._memory import CacheLike
from hubkit.neighbors.metrics._resolve import MetricLike
from hubkit.neighbors.ties._draws import Ties

# So many that every kind of preparation pays, however few the first search brings.
_QUERIES_EXPECTED = 2**20


class Index(Picklable):
    """Items that are prepared once, and then serve any number of searches from any threads.

    Its lists are those of `neighbor_graph`, bit for bit. Exact search prepares the items during
    the first search, and again after unpickling. Items cannot be added or deleted.

    Parameters
    ----------
    X : array-like, memory-mapped array or sparse matrix of shape (n_items, n_features)
        The items. They are not copied, so leave them unchanged while the index is in use.
        float32, float16 and int8 rows are searched as they are.
    metric : str, metric or callable, default="cosine"
        The distance, such as "euclidean", "manhattan" or "inner_product".
    offsets : array-like of shape (n_items,), optional
        A number for each item, which is added to every distance to it. All items are ranked by
        that sum, and the lists hold it in place of the distance. It needs an exact backend.
    y : array-like of shape (n_items,), optional
        The items' labels, for a metric that is fitted to them.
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
    n_items : int
        How many items there are.

    Examples
    --------
    >>> import hubkit as hk
    >>> items = [[0.0], [1.0], [3.0]]
    >>> hk.Index(items, metric="euclidean").search([[0.25]], 2).indices
    array([[0, 1]])
    >>> graph = hk.Index(items, metric="euclidean", offsets=[5, 0, 0]).search([[0.25]], 2)
    >>> graph.indices, graph.distances
    (array([[1, 2]]), array([[0.75, 2.75]]))
    """

    def __init__(
        self,
        X: RowsLike,
        *,
        metric: MetricLike = "cosine",
        offsets: ArrayLike | None = None,
        y: ArrayLike | None = None,
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self._index = NeighborIndex(
            X,
            y,
            metric=metric,
            offsets=offsets,
            backend=backend,
            ties=ties,
            random_state=random_state,
            cache=cache,
            n_jobs=n_jobs,
            n_expected=_QUERIES_EXPECTED,
        ).build()
        self.n_items = self._index.n_items

    def __len__(self) -> int:
        return self.n_items

    def __repr__(self) -> str:
        index = self._index
        offsets = "" if index.offsets is None else ", with offsets"
        return (
            f"Index(n_items={self.n_items}, metric={index.metric.name!r}, "
            f"backend={index.backend.name!r}{offsets})"
        )

    def search(
        self,
        queries: RowsLike | None = None,
        n_neighbors: int = 10,
        *,
        groups: ArrayLike | None = None,
        query_groups: ArrayLike | None = None,
    ) -> NeighborGraph:
        """Find the nearest items of each query.

        Parameters
        ----------
        queries : array-like or sparse matrix of shape (n_queries, n_features), optional
            By default the items themselves, none of which then lists itself.
        n_neighbors : int, default=10
            The length of each list.
        groups : array-like of shape (n_items,), optional
            A query lists no item of its own group.
        query_groups : array-like of shape (n_queries,), optional
            The queries' groups, needed when there are both `queries` and `groups`.

        Returns
        -------
        NeighborGraph
        """
        return self._index.graph(n_neighbors, queries, groups=groups, query_groups=query_groups)
