"""A long search in blocks of queries, each stored as it finishes."""

import time
from collections.abc import Callable

from scipy import sparse

from hubkit._core import content_hash
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.cache._memory import Cache
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._lists import empty_lists
from hubkit.neighbors.metrics._base import Metric

FIRST_BLOCK_ROWS = 1024
LONG_SEARCH = 3e10  # feature pairs: a few tenths of a second on the fastest kernel


def is_long(items: Rows, n_queries: int, metric: Metric) -> bool:
    """Whether a search could last long enough for its blocks to be worth storing."""
    cost = max(metric.cost, 10) if sparse.issparse(items) else metric.cost
    return n_queries * items.size * cost > LONG_SEARCH


def search_resumably(
    search: Callable[[slice], NeighborLists], n_queries: int, k: int, cache: Cache, key: str
) -> tuple[NeighborLists, list[str]]:
    """Return the lists, and the keys of the blocks, to discard once the whole is stored.

    A block is stored under its first row, so a later run may choose other sizes.
    """
    indices, distances = empty_lists(n_queries, k)
    block_keys: list[str] = []
    start, size, quickest = 0, FIRST_BLOCK_ROWS, float("inf")
    while start < n_queries:
        block_keys.append(content_hash(key, k, start))
        stored = cache.get(block_keys[-1])
        if stored is None:
            began = time.perf_counter()
            found = search(slice(start, min(start + size, n_queries)))
            seconds = max(time.perf_counter() - began, 1e-6)
            stored = dict(zip(("indices", "distances"), found, strict=True))
            cache.put(block_keys[-1], stored)
            # A block may have a fixed cost, as in shards; the quickest block bounds it.
            quickest = min(quickest, seconds)
            growth = min(8.0, max(1.0, 10 * quickest) / seconds)
            size = max(FIRST_BLOCK_ROWS, int(size * growth))
        block = slice(start, start + len(stored["indices"]))
        indices[block], distances[block] = stored["indices"], stored["distances"]
        start = block.stop
    return (indices, distances), block_keys
