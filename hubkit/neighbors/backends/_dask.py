"""Exact search spread over the workers of a Dask cluster.

The items are cut into shards, and a worker keeps the shards that it is sent. Blocks of queries
stream past every shard, and the caller merges the lists by (distance, row), in any order.
"""

import contextlib
import math
import threading
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import DaskClient, Integers, blocks
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._base import Exact, SearchFunction
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._search import empty_lists, merge_lists, search_exactly
from hubkit.neighbors.metrics._base import Metric

SHARD_BYTES = 2**28
BLOCK_BYTES = 2**23  # queries travel inside their task, and Dask warns about larger ones
BLOCK_ROWS = 2**15
BLOCK_ENTRIES = 2**22  # of the lists that a task sends back
WAIT_FOR_WORKERS = 300  # seconds
MOST_LOSSES = 4  # of one task, before it is taken to be what kills the workers


class DaskExact(Exact):
    """Exact search on a Dask cluster, bit for bit the same as in one process.

    The search survives the loss of workers. A pickled copy has no client, and searches locally.

    Parameters
    ----------
    client : distributed.Client
        The caller opens and closes it. The workers need the same release of hubkit.
    """

    name = "dask"
    is_distributed = True

    def __init__(self, client: DaskClient) -> None:
        if not hasattr(client, "scatter"):
            raise ValueError(f"DaskExact needs a distributed.Client, got {client!r}.")
        self.client = client

    def __repr__(self) -> str:
        return "DaskExact(client)"

    def __deepcopy__(self, memo: Any) -> "DaskExact":
        return self  # scikit-learn's clone must share the connection

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"client": None}

    @contextlib.contextmanager
    def searcher(
        self, items: Rows, metric: Metric, item_tags: Integers, n_threads: int
    ) -> Iterator[SearchFunction]:
        """Internal: send shards of the items to the workers as they need them.

        :meta private:
        """
        if self.client is None or metric.is_precomputed:  # there is nothing to compute
            with super().searcher(items, metric, item_tags, n_threads) as search:
                yield search
            return
        if self.client.status in ("closing", "closed"):
            raise ValueError(
                "The client of this DaskExact is closed; keep it open for every search, "
                "predict included, or use backend='exact'."
            )
        cluster = _ShardedItems(self.client, items, metric, item_tags)
        try:
            yield cluster.search
        finally:
            cluster.held.clear()
            cluster.running.clear()


class _ShardedItems:
    """Dask cannot recompute scattered data, so this keeps track of who holds what."""

    def __init__(self, client: Any, items: Rows, metric: Metric, tags: Integers) -> None:
        self.client, self.items, self.metric, self.tags = client, items, metric, tags
        self.held: dict[str, dict[int, Any]] = {}
        self.running: dict[Any, tuple[str, int, slice]] = {}
        self.any_ended = threading.Event()
        # Each shard returns k entries a query, so many workers share a few large shards.
        n_rows = items.shape[0]
        by_size = math.ceil(n_rows * _row_bytes(items) / SHARD_BYTES)
        self.shards = blocks(n_rows, math.ceil(n_rows / max(by_size, min(len(self._live()), 4))))

    def search(self, queries: Rows, k: int, query_tags: Integers) -> NeighborLists:
        n_queries = queries.shape[0]
        fair_share = math.ceil(n_queries * len(self.shards) / (4 * sum(self._live().values())))
        most = min(BLOCK_ROWS, BLOCK_ENTRIES // k, BLOCK_BYTES // (_row_bytes(queries) + 8))
        size = min(most, max(256, fair_share))
        waiting = [deque(blocks(n_queries, size)) for _ in self.shards]
        indices, distances = empty_lists(n_queries, k)
        losses: Counter[tuple[int, int]] = Counter()
        while self.running or any(waiting):
            self._submit(waiting, queries, k, query_tags)
            for future in self._settled():
                worker, shard, block = self.running.pop(future)
                found = _fetch(future)
                if found is not None:
                    merge_lists(indices[block], distances[block], *found, self.shards[shard].start)
                    continue
                losses[shard, block.start] += 1
                if losses[shard, block.start] > MOST_LOSSES:
                    raise RuntimeError(
                        "Dask workers keep dying on one block; give them more memory."
                    )
                self.held.get(worker, {}).pop(shard, None)
                waiting[shard].append(block)
        return indices, distances

    def _live(self) -> dict[str, int]:
        """The threads of each worker. What a dead worker held is forgotten."""
        while not (threads := self.client.nthreads()):
            self.client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS)
        self.held = {worker: self.held.get(worker, {}) for worker in threads}
        return threads

    def _submit(self, waiting: list[deque[slice]], queries: Rows, k: int, tags: Integers) -> None:
        """Give each thread a task to run and one to follow it."""
        threads = self._live()
        busy = Counter(worker for worker, _, _ in self.running.values())
        for turn in range(2 * max(threads.values())):
            for worker in (name for name in threads if busy[name] <= turn < 2 * threads[name]):
                shard = self._shard_for(worker, waiting)
                if shard is None:
                    continue
                block = waiting[shard].popleft()
                task = self.held[worker][shard], _in_memory(queries[block]), tags[block], k
                future = self.client.submit(_search_shard, *task, workers=[worker], pure=False)
                future.add_done_callback(lambda _: self.any_ended.set())
                self.running[future] = worker, shard, block

    def _shard_for(self, worker: str, waiting: list[deque[slice]]) -> int | None:
        """A shard with work left that the worker holds, or is now sent."""
        own = self.held[worker]
        for shard in own:
            if waiting[shard]:
                return shard
        holders = Counter(shard for shards in self.held.values() for shard in shards)
        would_hold_all = len(own) == len(self.shards) - 1
        wanted = [
            shard
            for shard, left in enumerate(waiting)
            if left and (not holders[shard] or not (would_hold_all or len(left) < holders[shard]))
        ]
        if not wanted:
            return None
        shard = max(wanted, key=lambda shard: len(waiting[shard]) / (holders[shard] + 1e-9))
        rows = self.shards[shard]
        payload = _in_memory(self.items[rows]), self.tags[rows], self.metric
        try:
            [own[shard]] = self.client.scatter([payload], workers=[worker], hash=False, timeout=5)
        except (OSError, KeyError):
            if worker in self.client.nthreads():
                raise
            return None
        return shard

    def _settled(self) -> list[Any]:
        """Tasks that have ended, or whose worker has."""
        self.any_ended.wait(timeout=1)
        self.any_ended.clear()
        return [
            future
            for future, (worker, _, _) in self.running.items()
            if future.status != "pending" or worker not in self.held
        ]


def _fetch(future: Any) -> NeighborLists | None:
    """A task's lists, or None if they were lost with their worker."""
    from distributed import KilledWorker

    if future.status not in ("finished", "error"):
        return None
    try:
        indices, distances = future.result()
    except (CancelledError, KilledWorker):
        return None
    return np.array(indices), np.array(distances)


def _search_shard(
    shard: tuple[Rows, Integers, Metric], queries: Rows, tags: Integers, k: int
) -> NeighborLists:
    items, item_tags, metric = shard
    return search_exactly(_in_memory(items), queries, k, metric, tags, item_tags, n_threads=1)


def _in_memory(rows: Rows) -> Rows:
    """A plain array. One that arrives misaligned would be searched in slower, smaller shards."""
    return rows if sparse.issparse(rows) else np.require(rows, requirements=["C", "A", "E"])


def _row_bytes(rows: Rows) -> int:
    return 12 * rows.nnz // rows.shape[0] + 8 if sparse.issparse(rows) else rows[:1].nbytes
