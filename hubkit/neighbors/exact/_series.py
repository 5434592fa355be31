"""Exact search under dynamic time warping.

A query meets the items in the order of a lower bound (Keogh 2002), a batch at a time. It skips an
item whose bound is above the k-th distance so far, and gives up a batch whose paths all are. In a
self-search a series meets only those before it, and each distance goes to both lists; the limit of
a pair is then the larger of their two.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hubkit._core import Floats, Integers, blocks, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES, read_only
from hubkit.neighbors._vectors import inlined_kernel, outer_kernel
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._lists import empty_lists
from hubkit.neighbors.metrics._warping import (
    BATCH,
    TENTH,
    Batch,
    Warping,
    distance_in,
    empty_batch,
    measure_batch,
    n_steps,
    set_lane,
)

CELLS_PER_TASK = 2**29
_TASKS_PER_THREAD = 4  # in each round, since their costs differ


class SeriesSearch:
    """Items with their envelopes, which take twice their memory."""

    def __init__(self, items: Floats, warping: Warping) -> None:
        self._items, self._warping = items, warping
        self._envelopes = _envelopes(items, warping)

    def search(
        self, queries: Floats, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        items, warping = self._items, self._warping
        is_self = queries is items and np.array_equal(query_tags, item_tags)
        indices, distances = empty_lists(len(queries), k)
        # For the rounding of a path's sum, of a bound's, and of the root.
        margin = 1 + (queries.shape[1] + items.shape[1] + warping.power + 1024) * 2.0**-50

        def measure(item_limits: Floats, block: slice) -> Floats:
            """Some queries' distances, and infinity for each pair that no list needs."""
            rows, n_seen = queries[block], block.stop if is_self else len(items)
            envelopes = self._envelopes[block] if is_self else _envelopes(rows, warping)
            is_open = query_tags[block, None] != item_tags[:n_seen]
            if is_self:
                is_open &= np.tri(len(rows), n_seen, block.start - 1, np.bool_)
            bounds, out = np.full((2, len(rows), n_seen), np.inf)
            _bound(warping, rows, envelopes, items, self._envelopes, is_open, bounds)
            order = is_open, bounds, bounds.argsort(axis=1)
            room = empty_batch(items.shape[1]), np.empty(k)
            _measure_near(warping, rows, envelopes, items, order, item_limits, margin, room, out)
            return out

        cells = len(items) * items.shape[1] * queries.shape[1] // warping.n_channels
        most = max(1, min(CELLS_PER_TASK // cells, BLOCK_VALUES // (len(items) * n_threads * 4)))
        start, n_tasks = 0, _TASKS_PER_THREAD * n_threads if n_threads > 1 else 1
        while start < len(queries):
            # The items' limits stand still during a round, so rounds are short while they fall.
            size = max(start // 8, BATCH) if is_self else len(queries)
            size = min(most, math.ceil(size / n_tasks))
            stop = min(start + size * n_tasks, len(queries))
            tasks = [slice(start + at.start, start + at.stop) for at in blocks(stop - start, size)]
            limits = distances[:, -1].copy() if is_self else np.zeros(len(items))
            found = run_tasks(partial(measure, limits), tasks, n_threads)
            for block, measured in zip(tasks, found, strict=True):
                _keep(measured, block.start, is_self, indices, distances)
            start = stop
        return indices, distances


def _envelopes(rows: Floats, warping: Warping) -> Floats:
    """Each series' least and greatest values within the band of a series of its own length."""
    envelopes = np.zeros((len(rows), 2, rows.shape[1]))
    widths = np.count_nonzero(~np.isnan(rows), axis=1)
    for width in np.unique(widths).tolist():
        members, length = np.flatnonzero(widths == width), width // warping.n_channels
        reach = (length + 9) // 10 if warping.radius == TENTH else min(warping.radius, length)
        series = rows[members, :width].reshape(len(members), length, -1)
        for side, extreme in enumerate((ndimage.minimum_filter1d, ndimage.maximum_filter1d)):
            found = extreme(series, 2 * reach + 1, axis=1, mode="nearest")
            envelopes[members, side, :width] = found.reshape(len(members), width)
    return read_only(envelopes)


@inlined_kernel(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _outside(values: Floats, low: Floats, high: Floats, power: float) -> float:
    """The cost of moving each value into its range."""
    total = 0.0
    if power == 2:
        for at in range(len(values)):
            gap = max(values[at] - high[at], low[at] - values[at], 0.0)
            total += gap * gap
    elif power == 1:
        for at in range(len(values)):
            total += max(values[at] - high[at], low[at] - values[at], 0.0)
    else:
        for at in range(len(values)):
            total += max(values[at] - high[at], low[at] - values[at], 0.0) ** power
    return total


@outer_kernel
def _bound(
    warping: Warping,
    queries: Floats,
    query_envelopes: Floats,
    items: Floats,
    envelopes: Floats,
    is_open: NDArray[np.bool_],
    bounds: Floats,
) -> None:
    """Every path joins both pairs of ends. Between them, equal lengths allow Keogh's bound."""
    _, power, step = warping
    for item in range(bounds.shape[1]):
        b, around_b = items[item], envelopes[item]
        last_b = (n_steps(b, step) - 1) * step
        for query in range(len(queries)):
            if not is_open[query, item]:
                continue
            a, around_a = queries[query], query_envelopes[query]
            last_a = (n_steps(a, step) - 1) * step
            bound = _outside(a[:step], b[:step], b[:step], power)
            if last_a or last_b:
                end = b[last_b : last_b + step]
                bound += _outside(a[last_a : last_a + step], end, end, power)
            if last_a == last_b:
                inner = slice(step, last_a)
                bound += max(
                    _outside(a[inner], around_b[0][inner], around_b[1][inner], power),
                    _outside(b[inner], around_a[0][inner], around_a[1][inner], power),
                )
            bounds[query, item] = bound


@inlined_kernel
def _as_total(distance: float, power: float, margin: float) -> float:
    """Any total above this gives a greater distance."""
    distance = max(distance, 1e-300)
    return (distance * distance if power == 2 else distance**power) * margin + 1e-300


@outer_kernel
def _measure_near(
    warping: Warping,
    queries: Floats,
    envelopes: Floats,
    items: Floats,
    order: tuple[NDArray[np.bool_], Floats, Integers],
    item_limits: Floats,
    margin: float,
    room: tuple[Batch, Floats],
    out: Floats,
) -> None:
    (is_open, bounds, ranked), (batch, nearest), power = order, room, warping.power
    for query in range(len(queries)):
        for rank in range(len(nearest)):
            nearest[rank] = math.inf
        place = 0
        while place < ranked.shape[1]:
            size = 0
            while place < ranked.shape[1] and size < BATCH:
                item = ranked[query, place]
                limit = _as_total(max(nearest[-1], item_limits[item]), power, margin)
                if is_open[query, item] and bounds[query, item] <= limit:
                    set_lane(batch, size, item, limit)
                    size += 1
                place += 1
            if size:
                measure_batch(warping, queries[query], envelopes[query], items, batch, size)
            for lane in range(size):
                distance = out[query, batch.items[lane]] = distance_in(batch, lane, power)
                if distance < nearest[-1]:
                    rank = len(nearest) - 1
                    while rank > 0 and nearest[rank - 1] > distance:
                        nearest[rank] = nearest[rank - 1]
                        rank -= 1
                    nearest[rank] = distance


@outer_kernel
def _keep(
    measured: Floats, start: int, is_self: bool, indices: Integers, distances: Floats
) -> None:
    for query in range(len(measured)):
        for item in range(measured.shape[1]):
            _offer(indices, distances, start + query, item, measured[query, item])
            if is_self:
                _offer(indices, distances, item, start + query, measured[query, item])


@inlined_kernel
def _offer(indices: Integers, distances: Floats, owner: int, item: int, distance: float) -> None:
    """Each list meets its items in row order, so an equal distance never displaces another."""
    rank = indices.shape[1] - 1
    if distance >= distances[owner, rank]:
        return
    while rank > 0 and distances[owner, rank - 1] > distance:
        indices[owner, rank] = indices[owner, rank - 1]
        distances[owner, rank] = distances[owner, rank - 1]
        rank -= 1
    indices[owner, rank], distances[owner, rank] = item, distance
