"""Search that measures every pair, eight queries at a time. No data can slow it much."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import run_tasks
from hubkit.neighbors._stored import FLOAT64, StoredRows, stored, widen
from hubkit.neighbors._vectors import (
    LANES,
    get_lane,
    get_lanes,
    lowest_bit,
    outer_kernel,
    padded,
)
from hubkit.neighbors.exact._dense_job import DenseJob, offer, open_lists, precedes
from hubkit.neighbors.exact._tiles import cost_of_a_term, make_tiles, tile_distances, tile_metric
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import minkowski

GOLDEN_RATIO = (1 + 5**0.5) / 2  # its multiples, modulo 1, jump about evenly
RUN = 16  # items in a row, which stay in the cache while a block of queries passes
QUERY_VALUES = 2**15  # in a block of queries, which stay in the second-level cache
TASK_VALUES = 2**29  # compared in one task


def sweep(items: NDArray[Any], metric: Metric, job: DenseJob, pending: NDArray[np.int64]) -> None:
    """Fill in the lists of the pending queries."""
    if len(pending) == 0:
        return
    # In row order, items sorted along a trend would each enter the list in turn.
    starts = RUN * (np.arange(0, len(items), RUN) * (GOLDEN_RATIO / RUN) % 1).argsort()
    item_side = stored(items), job.item_tags, starts

    def solve_block(block: slice) -> None:
        asked = pending[block]
        queries, lanes = job.rows(asked), padded(np.arange(len(asked)), LANES)
        tiles, lists = make_tiles(queries, lanes, np.float64), open_lists(len(lanes), job.k)
        ends = open_lists(len(tiles), LANES)
        ends[1].flat[len(asked) :] = -np.inf  # nothing enters a spare lane's list
        query_side = queries, tiles, job.query_tags[asked]
        widened = np.empty((RUN, items.shape[1]))
        _sweep(*tile_metric(metric), *item_side, widened, *query_side, job.k, *lists, *ends)
        job.record(asked, *lists)

    size = min(
        128, QUERY_VALUES // items.shape[1], TASK_VALUES // (items.size * cost_of_a_term(metric))
    )
    run_tasks(solve_block, job.blocks(len(pending), size, LANES), job.n_threads)


@outer_kernel
def _sweep(
    kind: int,
    p: float | None,
    items: StoredRows,
    item_tags: NDArray[np.int64],
    starts: NDArray[np.int64],
    widened: NDArray[np.float64],
    queries: NDArray[np.float64],
    tiles: NDArray[np.float64],
    query_tags: NDArray[np.int64],
    k: int,
    rows: NDArray[np.int64],
    distances: NDArray[np.float64],
    last_rows: NDArray[np.int64],
    lasts: NDArray[np.float64],
) -> None:
    """An item is passed over only if it does not precede the k-th entry of the query's list."""
    for start in starts:
        stop = min(start + RUN, len(item_tags))
        values, first = items.doubles, 0
        if items.kind != FLOAT64:
            values, first = widened, start
            for item in range(start, stop):
                widen(items, item, widened, item - start)
        for tile in range(len(tiles)):
            for item in range(start, stop):
                found = tile_distances(kind, p, values, item - first, tiles, tile)
                bits = precedes(found, item, get_lanes(lasts, tile), get_lanes(last_rows, tile))
                while bits:
                    lane = lowest_bit(bits)
                    bits &= bits - 1
                    at = tile * LANES + lane
                    if item_tags[item] == query_tags[at]:
                        continue
                    distance = get_lane(found, lane)
                    if p is not None:
                        distance = minkowski(queries, at, values, item - first, p)
                    offer(rows, distances, at, item, distance)
                    last_rows[tile, lane], lasts[tile, lane] = rows[at, k - 1], distances[at, k - 1]
