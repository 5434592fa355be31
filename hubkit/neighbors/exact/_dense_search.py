"""Dense search under the Minkowski family: by tree, by 8-bit screen, or by measuring every pair."""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Integers
from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._dense_job import DenseJob
from hubkit.neighbors.exact._sweep import sweep
from hubkit.neighbors.exact.bytes._screen import WIDEST, ByteScreen
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.exact.tree._order import float_type
from hubkit.neighbors.exact.tree._search import N_TRIALS, Tree
from hubkit.neighbors.metrics._base import Metric, Screens

FEW_FEATURES = 16  # up to here a tree is tried first
MANY_FEATURES = 64  # beyond this it cannot beat products, unless one feature dominates
FEW_QUERIES = 16  # are swept sooner than the items are encoded
FEW_ITEMS = 2048  # are not worth a tree
SMALL_JOB = 2**22  # terms, which are swept in the time that the screen takes to set up
LARGEST_COPY = 2**30  # bytes; a tree copies the items, which only few features justify beyond this
PILOT_ITEMS, PILOT_SHARE = 2048, 0.8

# Costs in sweeps of one query: of building a tree, and of a query that visits the whole tree, is
# screened, or goes to matrix products.
BUILDING, VISITING, SCREENING, MULTIPLYING = 256, 2.0, 0.1, 0.5


def queries_to_plan_for(n_queries: int, n_in_all: int) -> int:
    """The size of job whose method suits one call, when `n_in_all` queries share the preparation.

    A prepared method still costs more to call than measuring a few pairs does.
    """
    return min(n_in_all, 32 * n_queries)


class DenseSearch:
    """Gives each query to the method that should answer it soonest, and keeps what that builds.

    Nothing is built until the queries so far, with `n_expected` more, would have paid for it.
    With `products`, those take the place of the screen and the sweep.
    """

    def __init__(
        self,
        items: NDArray[Any],
        metric: Metric,
        products: ProductSearch | None = None,
        n_expected: int = 0,
    ) -> None:
        self.items, self.metric, self.products = items, metric, products
        self._n_asked, self._n_unproved = n_expected, 0
        self._is_dominated = len(items) > FEW_ITEMS and _has_dominant_feature(items)
        self._lock = threading.Lock()
        self._screen: ByteScreen | None = None
        self._tree: Tree | None = None
        self._tree_wins: dict[tuple[float, int], bool] = {}  # by rival's cost and size of k

    def search(
        self,
        queries: NDArray[Any],
        k: int,
        query_tags: Integers,
        item_tags: Integers,
        n_threads: int,
    ) -> NeighborLists:
        self._n_asked = n_asked = self._n_asked + len(queries)
        arguments = queries, k, query_tags, item_tags, n_threads
        job, pending = DenseJob(*arguments), np.arange(len(queries))
        screens = self._is_worth_screening(queries_to_plan_for(len(queries), n_asked), k)
        cost = SCREENING if screens else MULTIPLYING if self.products else 1.0
        if self._is_dominated:
            cost = 1.0  # bytes and products see little of the other features
        # With many features a tree seldom wins, so it is tried only where building costs little.
        may_win = self.products is None or self.items.shape[1] <= MANY_FEATURES
        is_cheap = cost == 1 or (may_win and n_asked * cost > 12 * BUILDING)
        tree = None
        if self.items.shape[1] <= FEW_FEATURES or is_cheap:
            tree = self._winning_tree(cost, n_asked, job, pending)
        if tree is None and self.products:
            return self.products.search(*arguments)
        if tree is None and screens:
            pending = self._byte_screen().solve(job)
            self._n_unproved += len(pending)
            if 2 * len(pending) > n_asked:
                self._screen = None  # it is of little use, and a tree may need the room
            if len(pending):
                tree = self._winning_tree(1.0, self._n_unproved, job, pending)
        if tree is None:
            sweep(self.items, self.metric, job, pending)
        else:
            tree.solve(job, pending)
        return job.indices, job.distances

    def _is_worth_screening(self, n_queries: int, k: int) -> bool:
        """The screen must encode the items first, and still measures at least k for a query."""
        n_items, width = self.items.shape
        return (
            Screens.BYTES in self.metric.screens
            and width <= WIDEST
            and n_queries > FEW_QUERIES
            and n_items > 4 * k
            and n_queries * n_items * (width + 64) > SMALL_JOB
        )

    def _byte_screen(self) -> ByteScreen:
        with self._lock:
            screen = self._screen = self._screen or ByteScreen(self.items)
        return screen

    def _winning_tree(
        self, cost: float, n_queries: int, job: DenseJob, pending: Integers
    ) -> Tree | None:
        """The tree, if `n_queries` pay for it and a trial shows that it beats `cost` a query."""
        if len(self.items) <= FEW_ITEMS or n_queries * cost < 2 * BUILDING:
            return None
        case = cost, job.k.bit_length()
        with self._lock:
            if case not in self._tree_wins:
                self._tree_wins[case] = self._try_tree(cost / VISITING, job, pending)
            return self._tree if self._tree_wins[case] else None

    def _try_tree(self, share: float, job: DenseJob, pending: Integers) -> bool:
        """Whether a tree visits less than `share` of the items. It is kept if so."""
        items = self.items
        if len(pending) < N_TRIALS:  # too few to speak for later queries, so items stand in
            job, pending = _trial_job(items[:: len(items) // N_TRIALS], job.k, len(items))
        if self._tree is None and items.shape[1] > FEW_FEATURES:
            is_too_large = items.size * float_type(items).itemsize > LARGEST_COPY
            if is_too_large or not self._pilot_skips_rows(job, pending):
                return False
        tree = self._tree or Tree(items, self.metric, job.n_threads)
        if not tree.visits_less_than(share, job, pending):
            return False
        self._tree = tree
        return True

    def _pilot_skips_rows(self, job: DenseJob, pending: Integers) -> bool:
        """Where a tree of a sample skips next to nothing, copying all the items would be wasted."""
        step = len(self.items) // PILOT_ITEMS
        if step < 4:
            return True
        sample = read_only(self.items[:: min(step, 16)])
        queries = job.queries[pending[:: -(-len(pending) // N_TRIALS)]]
        trial = _trial_job(queries, -(-job.k // min(step, 16)) + 1, len(sample))
        return Tree(sample, self.metric, job.n_threads).visits_less_than(PILOT_SHARE, *trial)


def _trial_job(queries: NDArray[Any], k: int, n_items: int) -> tuple[DenseJob, Integers]:
    tags = read_only(np.full(len(queries), -1)), read_only(np.arange(n_items))
    return DenseJob(queries, k, *tags, 1), np.arange(len(queries))


def _has_dominant_feature(items: NDArray[Any]) -> bool:
    """Whether one feature makes up nearly all of a typical difference between rows."""
    sample = items[:: len(items) // 16].astype(np.float64)
    gaps = np.sort(np.abs(np.diff(sample, axis=0)), axis=0)
    typical = gaps[len(gaps) // 2]
    return bool(typical.max() > 0.9 * typical.sum())
