"""Neighbour graphs, and the metrics, indexes, backends and caches that make them."""

from hubkit.neighbors._estimator import SEARCH_DEFAULTS, SearchEstimator
from hubkit.neighbors._exact_search import items_left
from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors._rows import (
    BLOCK_VALUES,
    LARGEST_VALUE,
    Rows,
    RowsLike,
    check_rows,
    kernel_rows,
    needs_no_copy,
    read_only,
    row_blocks,
    with_repeats_summed,
)
from hubkit.neighbors._search import neighbor_graph
from hubkit.neighbors.backends import BACKENDS, Backend, BackendLike, resolve_backend
from hubkit.neighbors.backends._dask import DaskExact
from hubkit.neighbors.backends._faiss import FaissHNSW
from hubkit.neighbors.backends._hnswlib import Hnswlib
from hubkit.neighbors.backends._nndescent import NNDescent
from hubkit.neighbors.cache._disk import GraphCache
from hubkit.neighbors.cache._memory import CacheLike, resolve_cache
from hubkit.neighbors.exact._pairs import chebyshev, dot, manhattan, squared_euclidean
from hubkit.neighbors.exact._vectors import aligned_empty
from hubkit.neighbors.metrics._metrics import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    INNER_PRODUCT,
    MANHATTAN,
    MINKOWSKI,
    PRECOMPUTED,
    Metric,
    MetricLike,
    Minkowski,
    resolve_metric,
)

__all__ = [
    "BACKENDS",
    "BLOCK_VALUES",
    "CHEBYSHEV",
    "COSINE",
    "EUCLIDEAN",
    "INNER_PRODUCT",
    "LARGEST_VALUE",
    "MANHATTAN",
    "MINKOWSKI",
    "PRECOMPUTED",
    "SEARCH_DEFAULTS",
    "Backend",
    "BackendLike",
    "CacheLike",
    "DaskExact",
    "FaissHNSW",
    "GraphCache",
    "Hnswlib",
    "Metric",
    "MetricLike",
    "Minkowski",
    "NNDescent",
    "NeighborGraph",
    "NeighborIndex",
    "Rows",
    "RowsLike",
    "SearchEstimator",
    "aligned_empty",
    "chebyshev",
    "check_rows",
    "dot",
    "items_left",
    "kernel_rows",
    "manhattan",
    "needs_no_copy",
    "neighbor_graph",
    "read_only",
    "resolve_backend",
    "resolve_cache",
    "resolve_metric",
    "row_blocks",
    "squared_euclidean",
    "with_repeats_summed",
]
