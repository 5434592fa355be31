"""Which searcher serves which job. All give the same bits, so only speed decides."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit.neighbors._rows import Rows
from hubkit.neighbors.exact._brute import BruteForce, Lists
from hubkit.neighbors.exact._dense_search import DenseSearch
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.metrics._metrics import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    INNER_PRODUCT,
    MANHATTAN,
    MINKOWSKI,
    Metric,
)


class Searcher(Protocol):
    """Exact search over fixed items: read-only C-contiguous float64, or canonical CSR."""

    def search(
        self,
        queries: Rows,
        k: int,
        query_tags: NDArray[np.int64],
        item_tags: NDArray[np.int64],
        n_threads: int,
    ) -> Lists:
        """Return each query's `k` nearest items, ordered by (distance, row).

        Queries have the items' layout, and are the same object in a self-search. An item is
        skipped for a query with an equal tag; tags are read-only, and at least `k` items remain.
        """
        ...


def choose_searcher(items: Rows, metric: Metric, n_queries: int) -> Searcher:
    """Build the searcher that should answer about `n_queries` queries soonest."""
    if sparse.issparse(items):
        inverts = n_queries >= 4 and n_queries * (items.nnz + items.shape[0]) >= 2**18
        if metric.kind in (MANHATTAN, EUCLIDEAN, COSINE, INNER_PRODUCT) and inverts:
            return InvertedSearch(items, metric)
        return BruteForce(items, metric)
    # Encoding the items costs about as much as measuring them all for a few queries.
    multiplies = n_queries >= 8 and n_queries * len(items) * (items.shape[1] + 32) >= 2**22
    if metric.kind == EUCLIDEAN and multiplies:
        return DenseSearch(items, metric, ProductSearch)
    if metric.kind in (COSINE, INNER_PRODUCT) and multiplies:
        return ProductSearch(items, metric)
    if metric.kind in (MANHATTAN, EUCLIDEAN, CHEBYSHEV, MINKOWSKI):
        return DenseSearch(items, metric)
    return BruteForce(items, metric)
