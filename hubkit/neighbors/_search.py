"""The public search function."""

from typing import Any

from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors.metrics._metrics import MetricLike


def neighbor_graph(
    X: Any,
    n_neighbors: int = 30,
    *,
    queries: Any = None,
    groups: Any = None,
    query_groups: Any = None,
    metric: MetricLike = "manhattan",
    backend: Any = "exact",
    cache: Any = True,
    n_jobs: int | None = None,
) -> NeighborGraph:
    """Find the nearest rows of `X` for each of its own rows, or for each query.

    A row is never its own neighbour, though its duplicates are. Equal distances go to the lower
    row. An exact graph has the same bits at any thread count or cache state.

    Parameters
    ----------
    X : array-like, memory-mapped array or sparse matrix of shape (n_items, n_features)
        The items. With ``metric="precomputed"``, their square matrix of distances.
    n_neighbors : int, default=30
        The length of each list.
    queries : array-like or sparse matrix, optional
        Separate points to find neighbours for. With ``metric="precomputed"``, their distances to
        the items.
    groups : array-like of shape (n_items,), optional
        Rows of one group are not each other's neighbours.
    query_groups : array-like of shape (n_queries,), optional
        The queries' groups, needed when there are both `queries` and `groups`.
    metric : str, Minkowski or callable, default="manhattan"
        Also "euclidean", "cosine", "chebyshev", "inner_product" (distances are minus the
        product), "precomputed", or the name of one of SciPy's.
    backend : str or backend, default="exact"
        Also "faiss", "hnswlib", "pynndescent", or a `FaissHNSW`, `Hnswlib`, `NNDescent` or
        `DaskExact`.
    cache : bool, path or GraphCache, default=True
        True is a bounded cache in this process's memory; a path is a folder on disk.
    n_jobs : int, optional
        Threads. None or -1 is all cores, capped by ``NUMBA_NUM_THREADS``.

    Returns
    -------
    NeighborGraph
    """
    index = NeighborIndex(X, metric=metric, backend=backend, cache=cache, n_jobs=n_jobs)
    return index.graph(n_neighbors, queries, groups=groups, query_groups=query_groups)
