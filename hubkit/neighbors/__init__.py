"""Neighbour graphs, and the metrics, indexes, backends and caches that make them."""

from hubkit.neighbors._estimator import IndexEstimator, IndexOptions
from hubkit.neighbors._graph import NeighborGraph, recall_of
from hubkit.neighbors._index import NeighborIndex, neighbor_graph
from hubkit.neighbors._kept import Index
from hubkit.neighbors._kept_rows import own_columns, with_own_columns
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
    values_per_row,
    with_repeats_summed,
)
from hubkit.neighbors._vectors import aligned_empty, outer_kernel
from hubkit.neighbors._vocabulary import Vocabulary, is_wide
from hubkit.neighbors.backends._base import Backend
from hubkit.neighbors.backends._dask import DaskExact
from hubkit.neighbors.backends._faiss import FaissHNSW
from hubkit.neighbors.backends._hnswlib import Hnswlib
from hubkit.neighbors.backends._nndescent import NNDescent
from hubkit.neighbors.backends._resolve import BACKENDS, BackendLike, resolve_backend
from hubkit.neighbors.backends._single_precision import first_copies
from hubkit.neighbors.cache._disk import GraphCache
from hubkit.neighbors.cache._memory import CacheLike, resolve_cache
from hubkit.neighbors.exact._lists import items_left
from hubkit.neighbors.metrics._base import Metric, Screens
from hubkit.neighbors.metrics._dtw import DTW
from hubkit.neighbors.metrics._mixed import HEOM, HVDM, Gower
from hubkit.neighbors.metrics._pairs import dot, four_distances
from hubkit.neighbors.metrics._resolve import METRICS, MetricLike, Minkowski, resolve_metric
from hubkit.neighbors.ties._draws import (
    TIE_RULES,
    Ties,
    draw_best,
    item_keys,
    order_ties,
    query_keys,
)
from hubkit.neighbors.ties._tickets import Keys

__all__ = [
    "BACKENDS",
    "BLOCK_VALUES",
    "DTW",
    "HEOM",
    "HVDM",
    "LARGEST_VALUE",
    "METRICS",
    "TIE_RULES",
    "Backend",
    "BackendLike",
    "CacheLike",
    "DaskExact",
    "FaissHNSW",
    "Gower",
    "GraphCache",
    "Hnswlib",
    "Index",
    "IndexEstimator",
    "IndexOptions",
    "Keys",
    "Metric",
    "MetricLike",
    "Minkowski",
    "NNDescent",
    "NeighborGraph",
    "NeighborIndex",
    "Rows",
    "RowsLike",
    "Screens",
    "Ties",
    "Vocabulary",
    "aligned_empty",
    "check_rows",
    "dot",
    "draw_best",
    "first_copies",
    "four_distances",
    "is_wide",
    "item_keys",
    "items_left",
    "kernel_rows",
    "needs_no_copy",
    "neighbor_graph",
    "order_ties",
    "outer_kernel",
    "own_columns",
    "query_keys",
    "read_only",
    "recall_of",
    "resolve_backend",
    "resolve_cache",
    "resolve_metric",
    "row_blocks",
    "values_per_row",
    "with_own_columns",
    "with_repeats_summed",
]
