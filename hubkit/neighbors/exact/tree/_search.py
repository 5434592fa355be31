"""Search in a tree of boxes, eight to a node, for rows that vary in few directions.

A box knows its lowest row number. It is skipped only if (distance to the box, lowest row) does not
precede the k-th entry of the list, and then nothing inside it does. So duplicates beyond the first
k are skipped too.
"""

from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from hubkit._core import blocks, intrinsic, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES
from hubkit.neighbors._stored import StoredRows, stored, widen
from hubkit.neighbors._vectors import (
    I1,
    I8,
    LANES,
    aligned_empty,
    as_bits,
    constant,
    get_lane,
    get_lanes,
    lowest_bit,
    outer_kernel,
    padded,
    set_lanes,
    shuffle,
    smaller,
)
from hubkit.neighbors.exact._dense_job import DenseJob, offer, open_lists, precedes
from hubkit.neighbors.exact._tiles import cost_of_a_term, make_tiles, tile_distances, tile_metric
from hubkit.neighbors.exact.tree._order import float_type, spatial_order
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import minkowski

LEAF_TILES = 4
LEAF = LEAF_TILES * LANES
TASK_VALUES = 2**32  # compared in one task, if nothing were skipped
TASK_ENTRIES = 2**15
N_TRIALS = 32


class Nodes(NamedTuple):
    """Levels of nodes, from the leaves' parents up to the root.

    Child c of a level's node n is number 8n + c of the level below.
    """

    boxes: NDArray[np.float64]  # node, feature, low or high end, child
    lowest_rows: NDArray[np.int64]  # node, child
    firsts: NDArray[np.int64]  # each level's first node
    n_children: NDArray[np.int64]  # of all of each level's nodes


class Tree:
    """The items in spatial order as tiles, and the boxes around them."""

    def __init__(self, items: NDArray[Any], metric: Metric, n_threads: int) -> None:
        self.items, self.stored, self.metric = items, stored(items), metric
        order = padded(spatial_order(items, LEAF, n_threads), LEAF)
        self.rows = order.reshape(-1, LANES)
        self.tiles = make_tiles(items, order, float_type(items))
        self.nodes = _enclose(self.tiles, self.rows)

    def visits_less_than(self, share: float, job: DenseJob, pending: NDArray[np.int64]) -> bool:
        """Whether a sample of the queries measures less than `share` of the tiles of a sweep."""
        sample = pending[:: -(-len(pending) // N_TRIALS)]
        visits = accumulate(self._solve_block(job, asked) for asked in sample[:, None])
        return all(total < share * len(sample) * len(self.tiles) for total in visits)

    def solve(self, job: DenseJob, pending: NDArray[np.int64]) -> None:
        """Fill in the lists of the pending queries."""
        # Queries that follow their neighbours find the same leaves still in the cache.
        if job.queries is self.items:
            order = self.rows.ravel()[: len(self.items)]
        elif len(job.queries) <= 8 * LEAF:
            order = pending
        else:
            order = spatial_order(job.queries, 8 * LEAF, job.n_threads)
        if len(pending) < len(order):
            order = order[np.isin(order, pending, kind="table")]
        most = self.tiles.size * cost_of_a_term(self.metric)
        size = min(TASK_ENTRIES // job.k, TASK_VALUES // most, BLOCK_VALUES // self.items.shape[1])
        tasks = job.blocks(len(order), size, 1)
        run_tasks(lambda block: self._solve_block(job, order[block]), tasks, job.n_threads)

    def _solve_block(self, job: DenseJob, asked: NDArray[np.int64]) -> int:
        lists, depth = open_lists(len(asked), job.k), len(self.nodes.firsts)
        path = np.empty((depth, LANES)), np.empty(depth, np.int64)
        widened = np.empty((1, self.items.shape[1]))
        tree = self.stored, widened, job.item_tags, self.tiles, self.rows, self.nodes
        query_side = job.rows(asked), job.query_tags[asked], job.k
        n_visited: int = _descend(*tile_metric(self.metric), *tree, *query_side, *lists, *path)
        job.record(asked, *lists)
        return n_visited


def _enclose(tiles: NDArray[Any], rows: NDArray[np.int64]) -> Nodes:
    counts = [len(tiles) // LEAF_TILES]
    while len(counts) == 1 or counts[-1] > 1:
        counts.append(-(-counts[-1] // LANES))
    firsts = np.cumsum([0, *counts[1:]])
    boxes = aligned_empty((firsts[-1], tiles.shape[1], 2, LANES), np.float64)
    lowest_rows = np.empty((firsts[-1], LANES), np.int64)
    # Each of these has the shape (child, things in the child, ..., 8).
    lows = highs = tiles.reshape(counts[0], LEAF_TILES, -1, LANES)
    lowest = rows.reshape(counts[0], LEAF_TILES, LANES)
    for first, end in zip(firsts[:-1], firsts[1:], strict=True):
        for node in blocks(end - first, 2**12 // tiles.shape[1]):
            children = slice(node.start * LANES, node.stop * LANES)
            boxes[first:end][node, :, 0] = _gather(np.minimum, lows[children])
            boxes[first:end][node, :, 1] = _gather(np.maximum, highs[children])
            lowest_rows[first:end][node] = _gather(np.minimum, lowest[children])
        lows, highs = boxes[first:end, None, :, 0], boxes[first:end, None, :, 1]
        lowest = lowest_rows[first:end, None]
    return Nodes(boxes, lowest_rows, firsts[:-1], np.array(counts[:-1]))


def _gather(extreme: np.ufunc, children: NDArray[Any]) -> NDArray[Any]:
    """Each child's extreme, with eight children side by side on the last axis."""
    lanes = np.moveaxis(extreme.reduce(children, axis=1), -1, 0)
    extremes = padded(reduce(extreme, lanes), LANES)
    return np.moveaxis(extremes.reshape(-1, LANES, *extremes.shape[1:]), 1, -1)


@intrinsic
def _nearest_lane(typing_context: Any, distances: Any, bits: Any) -> Any:
    """The first lane with the smallest distance, among the lanes `bits`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        distances, bits = args
        flags = builder.bitcast(builder.trunc(bits, I8), ir.VectorType(I1, LANES))
        least = builder.select(flags, distances, constant(ir.DoubleType(), [np.inf] * LANES))
        for step in (4, 2, 1):
            others = shuffle(builder, least, least, [lane ^ step for lane in range(LANES)])
            least = smaller(builder, least, others)
        nearest = as_bits(builder, builder.fcmp_ordered("==", distances, least))
        return builder.cttz(builder.and_(nearest, bits), I1(1))

    return types.int64(distances, types.int64), codegen


@outer_kernel
def _descend(
    kind: int,
    p: float | None,
    items: StoredRows,
    widened: NDArray[np.float64],
    item_tags: NDArray[np.int64],
    tiles: NDArray[Any],
    tile_rows: NDArray[np.int64],
    nodes: Nodes,
    queries: NDArray[np.float64],
    query_tags: NDArray[np.int64],
    k: int,
    rows: NDArray[np.int64],
    distances: NDArray[np.float64],
    bounds: NDArray[np.float64],
    waiting: NDArray[np.int64],
) -> int:
    """Search depth first, nearest box first, and return how many tiles were measured.

    For the current node of each level, `bounds` holds the distances to its boxes and `waiting` the
    bits of those still to visit.
    """
    boxes, lowest_rows, firsts, n_children = nodes
    n_visited, top, n_tiles = 0, len(firsts) - 1, -(-len(item_tags) // LANES)
    for query in range(len(queries)):
        level, node, is_new = top, 0, True
        while level <= top:
            if is_new:
                found = tile_distances(kind, p, queries, query, boxes, firsts[level] + node)
                set_lanes(bounds, level, found)
                waiting[level] = (1 << min(n_children[level] - node * LANES, LANES)) - 1
                n_visited, is_new = n_visited + 2, False
            found, lowest = get_lanes(bounds, level), get_lanes(lowest_rows, firsts[level] + node)
            bits = waiting[level] & precedes(
                found, lowest, distances[query, k - 1], rows[query, k - 1]
            )
            if bits == 0:
                level, node = level + 1, node // LANES
                continue
            lane = _nearest_lane(found, bits)
            waiting[level], child = bits ^ (1 << lane), node * LANES + lane
            if level > 0:
                level, node, is_new = level - 1, child, True
                continue
            n_visited += LEAF_TILES
            for tile in range(child * LEAF_TILES, min((child + 1) * LEAF_TILES, n_tiles)):
                found = tile_distances(kind, p, queries, query, tiles, tile)
                listed = get_lanes(tile_rows, tile)
                bits = precedes(found, listed, distances[query, k - 1], rows[query, k - 1])
                bits &= (1 << min(len(item_tags) - tile * LANES, LANES)) - 1
                while bits:
                    lane = lowest_bit(bits)
                    bits &= bits - 1
                    item, distance = tile_rows[tile, lane], get_lane(found, lane)
                    if item_tags[item] != query_tags[query]:
                        if p is not None:
                            widen(items, item, widened, 0)
                            distance = minkowski(queries, query, widened, np.int64(0), p)
                        offer(rows, distances, query, item, distance)
    return n_visited
