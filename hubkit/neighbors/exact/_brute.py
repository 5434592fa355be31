"""Search that measures every pair: for metrics with no bound, and for tiny jobs."""

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, blocks, kernel, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, read_only, values_per_row
from hubkit.neighbors.metrics._base import Metric

NeighborLists = tuple[NDArray[np.int64], NDArray[np.float64]]

LONG_LIST = 256


class BruteForce:
    """Measures a block of queries against all items, and keeps the nearest."""

    def __init__(self, items: Rows, metric: Metric, offsets: Floats | None = None) -> None:
        self.items, self.metric, self.offsets = items, metric, offsets

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        n_queries = queries.shape[0]
        indices, distances = np.empty((n_queries, k), np.int64), np.empty((n_queries, k))

        def search_block(block: slice) -> None:
            measured = read_only(self.measure(queries[block]), np.float64)
            if self.offsets is not None:
                measured = read_only(measured + self.offsets)
            keep = keep_nearest if k <= LONG_LIST else _sort_nearest
            keep(measured, query_tags[block], item_tags, indices[block], distances[block])

        tasks = blocks(n_queries, self.block_size())
        run_tasks(search_block, tasks, n_threads if self.metric.is_thread_safe else 1)
        return indices, distances

    def measure(self, queries: Rows) -> Floats:
        return self.metric.all_distances(queries, self.items)

    def block_size(self) -> int:
        """How many queries to measure at once, for a short task that takes little memory."""
        n_items, width = self.items.shape
        if self.metric.takes_sparse:
            width = values_per_row(self.items)
        cost = 1 if self.metric.is_precomputed else width
        return min(BLOCK_VALUES // max(n_items, width), 16 * BLOCK_VALUES // (n_items * cost))


def _sort_nearest(
    measured: NDArray[np.float64],
    query_tags: NDArray[np.int64],
    item_tags: NDArray[np.int64],
    indices: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """`keep_nearest` for long lists, where insertion would be quadratic."""
    k = indices.shape[1]
    for query, values in enumerate(measured):
        allowed = item_tags != query_tags[query]
        near = np.flatnonzero(allowed & (values <= np.partition(values[allowed], k - 1)[k - 1]))
        indices[query] = near[values[near].argsort(kind="stable")[:k]]
        distances[query] = values[indices[query]]


@kernel
def keep_nearest(
    measured: NDArray[np.float64],
    query_tags: NDArray[np.int64],
    item_tags: NDArray[np.int64],
    indices: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """Items come in row order, so an equal distance never displaces an earlier row."""
    k = indices.shape[1]
    for query in range(len(measured)):
        size = 0
        for item in range(measured.shape[1]):
            value = measured[query, item]
            if size == k and value >= distances[query, k - 1]:
                continue
            if item_tags[item] == query_tags[query]:
                continue
            size = min(size + 1, k)
            at = size - 1
            while at > 0 and distances[query, at - 1] > value:
                distances[query, at] = distances[query, at - 1]
                indices[query, at] = indices[query, at - 1]
                at -= 1
            distances[query, at], indices[query, at] = value, item
