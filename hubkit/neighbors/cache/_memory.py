"""The `cache` argument, and the bounded in-memory cache of the process."""

import os
import threading
from collections import OrderedDict

import numpy as np

from hubkit._core import PathLike
from hubkit.neighbors._storage import Arrays
from hubkit.neighbors.cache._disk import GraphCache

CacheLike = bool | PathLike | GraphCache | None

MEMORY_BYTES = 256 * 2**20
_ENTRY_OVERHEAD = 2048  # so that tiny entries cannot pile up without bound


class MemoryCache:
    """Keeps the most recently used entries that fit in `max_bytes`."""

    persistent = False

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._entries: OrderedDict[str, Arrays] = OrderedDict()
        self._n_bytes = 0
        self._lock = threading.RLock()

    def get(self, key: str) -> Arrays | None:
        with self._lock:
            if key in self._entries:
                self._entries.move_to_end(key)
            return self._entries.get(key)

    def put(self, key: str, arrays: Arrays) -> None:
        if _size(arrays) > self.max_bytes:
            return
        for array in arrays.values():
            array.flags.writeable = False
        with self._lock:
            self.discard(key)
            self._entries[key] = arrays
            self._n_bytes += _size(arrays)
            while self._n_bytes > self.max_bytes:
                self.discard(next(iter(self._entries)))

    def discard(self, key: str) -> None:
        with self._lock:
            if key in self._entries:
                self._n_bytes -= _size(self._entries.pop(key))


def _size(arrays: Arrays) -> int:
    return _ENTRY_OVERHEAD + sum(array.nbytes for array in arrays.values())


# Arrays under content hashes. A cache may forget anything at any time.
Cache = MemoryCache | GraphCache

PROCESS_CACHE = MemoryCache(MEMORY_BYTES)


def resolve_cache(cache: CacheLike) -> Cache | None:
    """Check a `cache` argument."""
    if cache is None or isinstance(cache, bool | np.bool_):
        return PROCESS_CACHE if cache else None
    if isinstance(cache, GraphCache):
        return cache
    if isinstance(cache, str | os.PathLike) and cache != "":
        return GraphCache(cache)
    raise ValueError(f"cache must be True, False, a directory or a GraphCache; got {cache!r}.")
