"""The lottery that settles ties.

Each list has a 64-bit key. An item's ticket for that list is a hash of the key and its row number,
and among equal distances the lowest tickets come first. So no draw depends on another, on a thread
or on the length of the list, and a shorter list is the start of a longer one.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, kernel

Keys = NDArray[np.uint64]

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FACTORS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_ROW_BITS = np.uint64(2**32 - 1)  # a ticket ends in its row, so that one number carries both
_BLANK = np.uint64(2**64 - 1)


def random_bits(key: Any, place: Any) -> Any:
    """Number `place` of the SplitMix64 stream that starts at `key`. Both are uint64, or arrays."""
    bits = key + (place + np.uint64(1)) * _STEP
    bits = (bits ^ (bits >> np.uint64(30))) * _FACTORS[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _FACTORS[1]
    return bits ^ (bits >> np.uint64(31))


_random_bits = kernel(random_bits)


@kernel
def _ticket(key: np.uint64, item: int) -> np.uint64:
    return (_random_bits(key, np.uint64(item)) & ~_ROW_BITS) | np.uint64(item)


@kernel
def _replace_highest(heap: Keys, size: int, ticket: np.uint64) -> None:
    at, child = 0, 1
    while child < size:
        if child + 1 < size and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= ticket:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = ticket


@kernel
def _write_winners(heap: Keys, size: int, out: Integers, row: int, start: int) -> None:
    for last in range(size - 1, -1, -1):
        out[row, start + last] = np.int64(heap[0] & _ROW_BITS)
        _replace_highest(heap, last, heap[last])


@kernel
def sort_by_ticket(
    indices: Integers, distances: Floats, keys: Keys, heap: Keys, out: Integers
) -> None:
    """Fill `out` with the start of each list, ordered by distance and then by ticket."""
    width, k = indices.shape[1], out.shape[1]
    for row in range(len(indices)):
        start = 0
        while start < k:
            stop = start + 1
            while stop < width and distances[row, stop] == distances[row, start]:
                stop += 1
            if stop == start + 1:
                out[row, start] = indices[row, start]
            else:
                size = min(stop, k) - start
                for place in range(size):
                    heap[place] = _BLANK
                for rank in range(start, stop):
                    ticket = _ticket(keys[row], indices[row, rank])
                    if ticket < heap[0]:
                        _replace_highest(heap, size, ticket)
                _write_winners(heap, size, out, row, start)
            start = stop


@kernel
def draw_last_tie(
    rows: Integers,
    searches: Integers,
    found: tuple[Integers, Floats],
    copies: tuple[Integers, Integers],
    tags: tuple[Integers, Integers],
    keys: Keys,
    heap: Keys,
    lists: tuple[Integers, Floats],
) -> None:
    """Refill the places of the tie that ends each list in `rows`, from all the items in that tie.

    Row `searches[i]` of `found` holds the tie of list `rows[i]`, as the first of each set of
    identical items. The copies of item j are `members[starts[j] : starts[j + 1]]`.
    """
    (firsts, measured), (members, starts) = found, copies
    (query_tags, item_tags), (indices, distances) = tags, lists
    k = indices.shape[1]
    for at in range(len(rows)):
        row, search = rows[at], searches[at]
        key, tag, radius = keys[row], query_tags[row], distances[row, k - 1]
        size = 0
        while size < k and distances[row, k - 1 - size] == radius:
            heap[size] = _BLANK
            size += 1
        highest = _BLANK
        for rank in range(firsts.shape[1]):
            if measured[search, rank] != radius:
                continue
            first = firsts[search, rank]
            # Unsigned subscripts skip Numba's test for a negative index.
            for place in range(np.uint64(starts[first]), np.uint64(starts[first + 1])):
                item = members[place]
                ticket = _ticket(key, item)
                if ticket < highest and item_tags[item] != tag:
                    _replace_highest(heap, size, ticket)
                    highest = heap[0]
        if highest != _BLANK:  # else a user's metric has answered differently this time
            _write_winners(heap, size, indices, row, k - size)
