"""Dense search under the Minkowski family: by tree, by 8-bit screen, or by measuring every pair."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers
from hubkit.neighbors.exact._brute import LONG_LIST, BruteForce, NeighborLists
from hubkit.neighbors.exact._dense_job import DenseJob
from hubkit.neighbors.exact._sweep import sweep
from hubkit.neighbors.exact.bytes._screen import WIDEST, ByteScreen
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.exact.tree._search import Tree
from hubkit.neighbors.metrics._base import Metric, Screens

FEW_FEATURES = 16  # up to here a tree is tried first
FEW_QUERIES = 16  # are swept sooner than the items are encoded
FEW_ITEMS = 2048  # are not worth a tree
SMALL_JOB = 2**22  # terms, which are swept in the time that the screen takes to set up
LARGEST_COPY = 2**30  # bytes; a tree copies the items, which only few features justify beyond this

# Costs in sweeps of one query: of building a tree, and of a query that visits the whole tree, is
# screened, or goes to matrix products.
BUILDING, VISITING, SCREENING, MULTIPLYING = 256, 2.0, 0.1, 0.5


class DenseSearch:
    """Gives each query to the method that should answer it soonest.

    With `multiplies`, matrix products take the place of the screen and the sweep.
    """

    def __init__(
        self, items: NDArray[np.float64], metric: Metric, multiplies: bool = False
    ) -> None:
        self.items, self.metric, self.multiplies = items, metric, multiplies
        self._built: dict[Any, Any] = {}

    def search(
        self, queries: Floats, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        n_items, width = self.items.shape
        arguments = queries, k, query_tags, item_tags, n_threads
        # Keeping very long lists in order costs more than sorting all distances.
        if k > LONG_LIST and k * k > 32 * n_items:
            method = ProductSearch if self.multiplies else BruteForce
            return self._build(method, self.metric).search(*arguments)
        job, pending = DenseJob(*arguments), np.arange(len(queries))
        screens = self._is_worth_screening(job)
        cost = SCREENING if screens else MULTIPLYING if self.multiplies else 1.0
        if n_items > FEW_ITEMS and _has_dominant_feature(self.items):
            cost = 1.0  # bytes and products see little of the other features
        # With many features a tree seldom wins, so it is tried only where building costs little.
        is_cheap = cost == 1 or len(queries) * cost > 12 * BUILDING
        if (width <= FEW_FEATURES or is_cheap) and self._solve_in_tree(job, pending, cost):
            return job.indices, job.distances
        if self.multiplies:
            return self._build(ProductSearch, self.metric).search(*arguments)
        if screens:
            pending = self._build(ByteScreen).solve(job)
        if not (screens and self._solve_in_tree(job, pending, 1.0)):
            sweep(self.items, self.metric, job, pending)
        return job.indices, job.distances

    def _is_worth_screening(self, job: DenseJob) -> bool:
        """The screen must encode the items first, and still measures at least k for a query."""
        (n_items, width), n_queries = self.items.shape, len(job.queries)
        return (
            Screens.BYTES in self.metric.screens
            and width <= WIDEST
            and n_queries > FEW_QUERIES
            and n_items > 4 * job.k
            and n_queries * n_items * (width + 64) > SMALL_JOB
        )

    def _solve_in_tree(self, job: DenseJob, pending: NDArray[np.int64], cost: float) -> bool:
        """Use a tree if a trial shows that it beats `cost` a query, and say whether it did."""
        if len(self.items) <= FEW_ITEMS or len(pending) * cost < 2 * BUILDING:
            return False
        if self.items.shape[1] > FEW_FEATURES and self.items.nbytes > LARGEST_COPY:
            return False
        tree = self._build(Tree, self.metric, job.n_threads)
        if not tree.visits_less_than(cost / VISITING, job, pending):
            return False
        tree.solve(job, pending)
        return True

    def _build(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Keep one method's copy of the items at a time, for the next block of queries."""
        built = self._built.get(method)
        if built is None:
            self._built.clear()
            built = self._built[method] = method(self.items, *arguments)
        return built


def _has_dominant_feature(items: NDArray[np.float64]) -> bool:
    """Whether one feature makes up nearly all of a typical difference between rows."""
    gaps = np.sort(np.abs(np.diff(items[:: len(items) // 16], axis=0)), axis=0)
    typical = gaps[len(gaps) // 2]
    return bool(typical.max() > 0.9 * typical.sum())
