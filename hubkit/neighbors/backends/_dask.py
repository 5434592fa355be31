"""Exact search spread over the workers of a Dask cluster.

The items are cut into shards, and a worker keeps the shards that it is sent. Blocks of queries
stream past every shard, and the caller merges the lists by (distance, row), in any order.
"""

import math
import threading
from collections import Counter, deque
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import DaskClient, Floats, Integers, blocks, check_workers, submit_checked
from hubkit.neighbors._rows import Rows, read_only
from hubkit.neighbors.backends._base import Exact
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._lists import empty_lists, merge_lists
from hubkit.neighbors.exact._search import ExactSearch
from hubkit.neighbors.metrics._base import ExactMethod, Metric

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
        The caller opens and closes it. Workers with other hubkit code are refused.

    Examples
    --------
    >>> from distributed import Client
    >>> import hubkit as hk
    >>> local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    >>> with Client(n_workers=1, processes=False, **local) as client:
    ...     graph = hk.neighbor_graph([[0], [1], [3]], 1, backend=hk.DaskExact(client), cache=False)
    >>> graph.indices.ravel()
    array([1, 0, 1])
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

    def prepare(
        self, items: Rows, metric: Metric, offsets: Floats | None, n_expected: int
    ) -> ExactMethod:
        """Internal: send shards of the items to the workers as they need them.

        :meta private:
        """
        if self.client is None or metric.is_precomputed:  # there is nothing to compute
            return super().prepare(items, metric, offsets, n_expected)
        return _ShardedItems(self.client, items, metric, offsets, n_expected)


class _Shard:
    """What a worker holds. The rows are prepared there once, for every task that follows."""

    def __init__(
        self, rows: Rows, tags: Integers, metric: Metric, offsets: Floats | None, n_expected: int
    ) -> None:
        self.tags = read_only(tags, np.int64)
        self.items = ExactSearch(_in_memory(rows), metric, offsets, n_expected)

    def __reduce__(self) -> Any:
        items = self.items
        return _Shard, (items.items, self.tags, items.metric, items.offsets, items.n_expected)

    def __sizeof__(self) -> int:  # for the worker's account of its memory
        return len(self.tags) * _row_bytes(self.items.items)


class _ShardedItems:
    """Dask cannot recompute scattered data, so this keeps track of who holds what.

    The workers let go of the shards when this object is freed.
    """

    def __init__(
        self, client: Any, items: Rows, metric: Metric, offsets: Floats | None, n_expected: int
    ) -> None:
        self.client, self.items, self.metric = client, items, metric
        self.offsets, self.n_expected = offsets, n_expected
        self.tags: Integers = np.empty(0, np.int64)
        self.shards: list[slice] = []
        self.held: dict[str, dict[int, Any]] = {}
        self.running: dict[Any, tuple[str, int, slice]] = {}
        self.any_ended = threading.Event()
        self.lock = threading.Lock()  # one search keeps the whole cluster busy

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        if self.client.status in ("closing", "closed"):
            raise ValueError(
                "The client of this DaskExact is closed; keep it open for every search, "
                "predict included, or use backend='exact'."
            )
        with self.lock:
            if not np.array_equal(item_tags, self.tags):  # they travel with the shards
                self._cut_shards(item_tags)
            try:
                return self._search(queries, k, query_tags)
            finally:
                self.running.clear()

    def _cut_shards(self, item_tags: Integers) -> None:
        # Each shard returns k entries a query, so many workers share a few large shards.
        n_rows = self.items.shape[0]
        by_size = math.ceil(n_rows * _row_bytes(self.items) / SHARD_BYTES)
        self.shards = blocks(n_rows, math.ceil(n_rows / max(by_size, min(len(self._live()), 4))))
        self.tags, self.held = item_tags, {}

    def _search(self, queries: Rows, k: int, query_tags: Integers) -> NeighborLists:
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
        if joined := [worker for worker in threads if worker not in self.held]:
            check_workers(self.client, joined)
        self.held = {worker: self.held.get(worker, {}) for worker in threads}
        for shards in self.held.values():  # a restart between two searches cancels them
            for shard in [shard for shard in shards if shards[shard].cancelled()]:
                del shards[shard]
        return threads

    def _submit(self, waiting: list[deque[slice]], queries: Rows, k: int, tags: Integers) -> None:
        """Give each thread a task to run and one to follow it."""
        threads, any_ended = self._live(), self.any_ended
        busy = Counter(worker for worker, _, _ in self.running.values())
        for turn in range(2 * max(threads.values())):
            for worker in (name for name in threads if busy[name] <= turn < 2 * threads[name]):
                shard = self._shard_for(worker, waiting)
                if shard is None:
                    continue
                block = waiting[shard].popleft()
                task = self.held[worker][shard], _in_memory(queries[block]), tags[block], k
                future = submit_checked(self.client, _search_shard, *task, workers=[worker])
                future.add_done_callback(lambda _: any_ended.set())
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
        offsets = None if self.offsets is None else self.offsets[rows]
        payload = _Shard(self.items[rows], self.tags[rows], self.metric, offsets, self.n_expected)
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


def _search_shard(shard: _Shard, queries: Rows, tags: Integers, k: int) -> NeighborLists:
    return shard.items.search(queries, k, tags, shard.tags, n_threads=1)


def _in_memory(rows: Rows) -> Rows:
    """A plain array. One that arrives misaligned would be searched in slower, smaller shards."""
    return rows if sparse.issparse(rows) else np.require(rows, requirements=["C", "A", "E"])


def _row_bytes(rows: Rows) -> int:
    return 12 * rows.nnz // rows.shape[0] + 8 if sparse.issparse(rows) else rows[:1].nbytes
