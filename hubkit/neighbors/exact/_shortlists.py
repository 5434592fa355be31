"""Candidates whose distances are known only within bounds.

If k items have upper bounds of at most t, an item whose lower bound exceeds t is not among the
nearest k, even on a tie. So measuring can wait until the end, when little more than k are left.
The measured ones are kept as a max-heap in the result itself, which needs no padded copy.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I64,
    LANES,
    address,
    aligned_empty,
    extent,
    inlined_kernel,
    inner_kernel,
    larger,
    load,
    round_up,
    shuffle,
    smaller,
    splat,
    store,
    unpack,
)

LONGEST_SORTED = 512  # more upper bounds than this are kept as a heap


class Shortlists(NamedTuple):
    """A row for each query in progress."""

    limits: NDArray[np.float64]  # no item with a greater lower bound is wanted
    uppers: NDArray[np.float64]  # the k least upper bounds, greatest first; then −inf
    lowers: NDArray[np.float64]
    waiting: NDArray[np.int32]  # the items that `lowers` belong to
    sizes: NDArray[np.int64]


def empty_shortlists(n_queries: int, k: int) -> Shortlists:
    limits = aligned_empty((n_queries,), np.float64)
    uppers = aligned_empty((n_queries, round_up(k, LANES) + LANES), np.float64)
    limits[:], uppers[:, :k], uppers[:, k:] = np.inf, np.inf, -np.inf
    shape, sizes = (n_queries, _capacity(k)), np.zeros(n_queries, np.int64)
    return Shortlists(limits, uppers, np.empty(shape), np.empty(shape, np.int32), sizes)


def shortlist_bytes(k: int) -> int:
    """The memory that one query's shortlist takes."""
    return 8 * (k + 2 * LANES) + 12 * _capacity(k) + 16


def _capacity(k: int) -> int:
    return 2 * k + 32


@inlined_kernel
def nominate(lists: Shortlists, query: int, item: int, lower: float, upper: float) -> bool:
    """Add a candidate. True means that the shortlist is crowded, and must now be emptied."""
    uppers, size = lists.uppers, lists.sizes[query]
    lists.lowers[query, size], lists.waiting[query, size] = lower, item
    lists.sizes[query] = size + 1
    if uppers.shape[1] <= LONGEST_SORTED:
        _insert_sorted(uppers, query, upper)
    elif upper < uppers[query, 0]:
        _insert_in_heap(uppers, query, upper)
    lists.limits[query] = min(lists.limits[query], uppers[query, 0])
    capacity = lists.lowers.shape[1]
    return size + 1 == capacity and 4 * prune(lists, query) > 3 * capacity


@intrinsic
def _insert_sorted(typing_context: Any, uppers: Any, query: Any, upper: Any) -> Any:
    """Each entry becomes the median of itself, the next and the new value, without a branch."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        uppers, query, upper = unpack(context, builder, signature, args)
        stop, offered = builder.sub(extent(builder, uppers, 1), I64(LANES)), splat(builder, upper)
        with cgutils.for_range_slice(builder, I64(0), stop, I64(LANES)) as (start, _):
            place = address(builder, uppers, query, start)
            held = load(builder, place)
            following = shuffle(
                builder, held, load(builder, place, LANES, LANES), range(1, LANES + 1)
            )
            store(builder, larger(builder, following, smaller(builder, held, offered)), place)

    return types.none(uppers, types.int64, types.float64), codegen


@inner_kernel
def _insert_in_heap(uppers: NDArray[np.float64], query: int, upper: float) -> None:
    at, child = 0, 1
    while child + 1 < uppers.shape[1]:
        child += uppers[query, child + 1] > uppers[query, child]
        if uppers[query, child] <= upper:
            break
        uppers[query, at] = uppers[query, child]
        at, child = child, 2 * child + 1
    uppers[query, at] = upper


@inner_kernel
def prune(lists: Shortlists, query: int) -> int:
    """Drop the candidates that the limit has since ruled out, and count the rest."""
    lowers, waiting, limit, kept = lists.lowers, lists.waiting, lists.limits[query], 0
    for at in range(lists.sizes[query]):
        lower = lowers[query, at]
        lowers[query, kept], waiting[query, kept] = lower, waiting[query, at]
        kept += lower <= limit
    lists.sizes[query] = kept
    return kept


@inlined_kernel
def offer(indices: Any, distances: Any, row: int, item: int, distance: float) -> None:
    """Keep a measured item if it precedes the last of a list, held as a max-heap."""
    last = distances[row, 0]
    if distance < last or (distance == last and item < indices[row, 0]):
        _replace_last(indices, distances, row, indices.shape[1], item, distance)


@inner_kernel
def sort_list(indices: Any, distances: Any, row: int) -> None:
    """Turn a heap into a list ordered by (distance, item)."""
    for size in range(indices.shape[1] - 1, 0, -1):
        item, distance = indices[row, size], distances[row, size]
        indices[row, size], distances[row, size] = indices[row, 0], distances[row, 0]
        _replace_last(indices, distances, row, size, item, distance)


@inlined_kernel
def _replace_last(
    indices: Any, distances: Any, row: int, size: int, item: int, distance: float
) -> None:
    # Unsigned positions spare each step Numba's test for a negative index.
    at, one, end = np.uint64(0), np.uint64(1), np.uint64(size)
    child = one
    while child < end:
        other = min(child + one, end - one)
        left, right = distances[row, child], distances[row, other]
        if right == left:
            child += np.uint64(indices[row, other] > indices[row, child])
        else:
            child += np.uint64(right > left)
        later = max(left, right)
        if later < distance or (later == distance and indices[row, child] < item):
            break
        indices[row, at], distances[row, at] = indices[row, child], later
        at, child = child, child + child + one
    indices[row, at], distances[row, at] = item, distance
