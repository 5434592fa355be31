"""Manhattan search that rules out nearly every item on 8-bit codes.

Each query scans the items in a shuffled order, and keeps as nominees those whose SAD is below a
limit that falls as the scan goes on. The limit is only a guess. The nominees are then measured,
and the bound in `_codes` either proves that no other item could enter the list, or the query
is left unsolved. So a bad guess costs time, and never changes a result.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES
from hubkit.neighbors._stored import FLOAT64, StoredRows, prefetch_stored, stored, widen
from hubkit.neighbors._vectors import aligned_empty, inner_kernel, outer_kernel, padded
from hubkit.neighbors.exact._dense_job import DenseJob, offer, open_lists
from hubkit.neighbors.exact._visiting import shuffled
from hubkit.neighbors.exact.bytes._codes import Codes, encode, fit_grid
from hubkit.neighbors.exact.bytes._nominees import append_record, count_below, keep_below, tagged
from hubkit.neighbors.exact.bytes._sums import TEAM, TILE_ROWS, compare_tile
from hubkit.neighbors.metrics._pairs import manhattan

WIDEST = 2**22  # features; SADs must fit in 31 bits
SPAN_BYTES = 2**15  # of codes, which stay in the first-level cache while a block of queries passes
TASK_BYTES = 2**34  # of codes compared in one task: about a second on the slowest path
TASK_QUERIES, TASK_NOMINEES = 512, 2**19
QUERIES_AT_ONCE = 2**19  # each holds about 100 bytes of bounds and limits,
CODES_AT_ONCE = 2**25  # and a byte for each feature
BATCH = 4  # nominees measured at once
GAVE_UP = -1  # the limit of a query with too many nominees


class Nominees(NamedTuple):
    """For each query of a block: its nominees' SADs and places in the scan, and its limit."""

    sads: NDArray[np.int32]
    places: NDArray[np.int32]
    counts: NDArray[np.int64]
    limits: NDArray[np.int32]


class ByteScreen:
    """The items' codes in tiles, in a fixed shuffled order so that no trend slows the scan."""

    def __init__(self, items: NDArray[Any]) -> None:
        self.items, self.stored = items, stored(items)
        order = shuffled(np.arange(len(items)))
        self.grid = fit_grid(items, order)
        codes = encode(items, self.grid, 1)
        self.order = padded(order, TILE_ROWS)
        n_words = codes.words.shape[1]
        self.tiles = aligned_empty((len(self.order) // TILE_ROWS, n_words, TILE_ROWS), np.uint64)
        by_tile = self.order.reshape(-1, TILE_ROWS)
        for block in blocks(len(by_tile), 2**20 // self.tiles[0].nbytes):
            self.tiles[block] = codes.words.take(by_tile[block], axis=0).swapaxes(1, 2)
        self.largest_error, self.is_lossless = float(codes.errors.max()), codes.is_lossless
        self._own_codes: Codes | None = codes  # for a first search that is a self-search
        self._tags: tuple[NDArray[np.int64], NDArray[np.int64]] | None = None

    def solve(self, job: DenseJob) -> NDArray[np.int64]:
        """Fill in the lists that can be proved, and return the queries that are left."""
        own, self._own_codes, left = self._own_codes, None, []
        size = min(QUERIES_AT_ONCE, CODES_AT_ONCE // self.items.shape[1])
        for part in blocks(len(job.queries), size):
            if own is not None and job.queries is self.items:
                codes = Codes(
                    own.words[part], own.errors[part], own.overshoots[part], own.is_lossless
                )
            else:
                codes = encode(job.queries[part], self.grid, job.n_threads)
            left.append(part.start + self._solve_part(job.part(part), codes))
        return np.concatenate(left)

    def _solve_part(self, job: DenseJob, codes: Codes) -> NDArray[np.int64]:
        queries, n_items = job.queries, len(self.items)
        slack = codes.errors + self.largest_error
        # The k-th distance strays from the k-th SAD by about 0.4 sqrt(width) steps.
        margins = slack + np.minimum(slack, 1.2 * math.sqrt(queries.shape[1]))
        room = 512 + 8 * job.k
        pending = self._try(job, codes, np.arange(len(queries)), margins, room, is_bold=True)
        return self._try(job, codes, pending, margins, 4 * room + n_items // 16, is_bold=False)

    def _try(
        self,
        job: DenseJob,
        codes: Codes,
        pending: NDArray[np.int64],
        margins: NDArray[np.float64],
        room: int,
        *,
        is_bold: bool,
    ) -> NDArray[np.int64]:
        """Scan once for each pending query, and correct the margins of those that fail."""
        if len(pending) == 0:
            return pending
        n_tiles, n_words, _ = self.tiles.shape
        room = min(room, len(self.order)) + TILE_ROWS
        stages = _stages(n_tiles, job.k, is_bold)
        span = max(1, SPAN_BYTES // self.tiles[0].nbytes)
        items = self.tiles, self._tiled_tags(job.item_tags), len(self.items)
        is_lossless = codes.is_lossless and self.is_lossless

        def solve_block(block: slice) -> NDArray[np.int32]:
            asked = pending[block]
            teams = padded(asked, TEAM)
            sads, places = np.empty((2, len(teams), room), np.int32)
            limits = np.full(len(teams), 255 * 8 * n_words + 1, np.int32)
            nominees = Nominees(sads, places, np.zeros(len(teams), np.int64), limits)
            sums = aligned_empty((span * TEAM + 1, TILE_ROWS), np.int32)
            scratch = sums, np.empty(len(sums), np.int64)
            asking = codes.words[teams], job.query_tags[teams], margins[teams]
            _nominate(*items, *asking, stages, nominees, *scratch)

            rows, distances = open_lists(len(asked), job.k)
            item_side = self.stored, np.empty((BATCH, self.items.shape[1])), self.order
            _measure(*item_side, job.rows(asked), nominees, is_lossless, rows, distances)
            job.record(asked, rows, distances)
            return limits[: len(asked)]

        size = min(TASK_QUERIES, TASK_BYTES // self.tiles.nbytes, TASK_NOMINEES // room)
        size = min(size, BLOCK_VALUES // self.items.shape[1])
        tasks = job.blocks(len(pending), size, TEAM)
        limits = np.concatenate(run_tasks(solve_block, tasks, job.n_threads))
        kth_distances = job.distances[pending, -1]
        shortfalls = self._largest_sads(codes, pending, kth_distances) - limits
        margins[pending] += np.where(np.isfinite(kth_distances), shortfalls + 2, 0)
        # Every item below a query's limit was measured, so a negative shortfall proves its list.
        return pending[shortfalls >= 0]

    def _tiled_tags(self, item_tags: NDArray[np.int64]) -> NDArray[np.int64]:
        """The tags in the order of the scan. Gathering them costs as much as many queries."""
        kept = self._tags
        if kept is None or kept[0] is not item_tags:
            kept = self._tags = item_tags, item_tags[self.order].reshape(-1, TILE_ROWS)
        return kept[1]

    def _largest_sads(
        self, codes: Codes, asked: NDArray[np.int64], kth_distances: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """The largest SAD that an item could have and still be within each k-th distance."""
        # Several times the relative rounding error of a sum over the features.
        rounding = (self.items.shape[1] + 8) * 2.0**-50
        with np.errstate(over="ignore"):
            reach = (kth_distances * (1 + rounding) - codes.overshoots[asked]) * self.grid.scale
        slack = (codes.errors[asked] + self.largest_error) * (1 + rounding) + 255 * rounding
        return np.minimum(reach + slack, 255 * self.items.shape[1])


def _stages(n_tiles: int, k: int, is_bold: bool) -> NDArray[np.int64]:
    """Rows of (tiles scanned, rank): after so many tiles, the limit follows the SAD of that rank.

    A share of the shuffled items holds a binomial number of the k nearest. A bold scan trusts that
    to three standard deviations, and so nominates a third as many items.
    """
    stages, end = [(n_tiles, k)], n_tiles
    while (end := end // 3) >= 2:
        expected = k * end / n_tiles
        likely = expected + 3 * math.sqrt(expected * (1 - end / n_tiles)) + 3
        stages.append((end, min(k, int(likely)) if is_bold else k))
    return np.array(stages[::-1])


@outer_kernel
def _nominate(
    tiles: NDArray[np.uint64],
    item_tags: NDArray[np.int64],
    n_items: int,
    words: NDArray[np.uint64],
    query_tags: NDArray[np.int64],
    margins: NDArray[np.float64],
    stages: NDArray[np.int64],
    nominees: Nominees,
    sums: NDArray[np.int32],
    notes: NDArray[np.int64],
) -> None:
    """Limits only fall, so in the end every item below a query's limit is among its nominees."""
    sads, places, counts, limits = nominees
    span, start = len(notes) // TEAM, 0
    for stage in range(len(stages)):
        while start < stages[stage, 0]:
            stop = min(start + span, stages[stage, 0])
            for team in range(0, len(words), TEAM):
                if limits[team] & limits[team + 1] & limits[team + 2] & limits[team + 3] == GAVE_UP:
                    continue
                n_records = 0
                for tile in range(start, stop):
                    n_records = compare_tile(
                        tiles, tile, words, team, limits, sums, notes, n_records
                    )
                for record in range(n_records):
                    source = notes[record] >> 32
                    query, first = team + source % TEAM, source // TEAM * TILE_ROWS
                    present = (1 << min(n_items - first, TILE_ROWS)) - 1
                    bits = (
                        notes[record]
                        & present
                        & ~tagged(item_tags, source // TEAM, query_tags[query])
                    )
                    count = append_record(
                        sads, places, query, counts[query], sums, record, bits, first
                    )
                    if count > sads.shape[1] - TILE_ROWS:
                        count, limits[query] = 0, GAVE_UP
                    counts[query] = count
            start = stop
        for query in range(len(words)):
            _tighten(nominees, query, stages[stage, 1], margins[query])


@inner_kernel
def _tighten(nominees: Nominees, query: int, rank: int, margin: float) -> None:
    """Lower a query's limit to `margin` beyond the SAD of the given rank, found by bisection."""
    sads, places, counts, limits = nominees
    count, low, high = counts[query], np.int64(0), np.int64(limits[query])
    while high - low > 1:
        middle = (low + high) >> 1
        is_enough = count_below(sads, query, count, middle) >= rank
        low, high = (low, middle) if is_enough else (middle, high)
    limits[query] = min(high + margin, limits[query])
    counts[query] = keep_below(sads, places, query, count, limits[query])


@outer_kernel
def _measure(
    items: StoredRows,
    widened: NDArray[np.float64],
    order: NDArray[np.int64],
    queries: NDArray[np.float64],
    nominees: Nominees,
    is_lossless: bool,
    rows: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """Offer each query's nominees to its list, at their true distances."""
    sads, places, counts, _ = nominees
    for query in range(len(queries)):
        for at in range(counts[query]):
            places[query, at] = order[places[query, at]]
            if is_lossless:
                offer(rows, distances, query, places[query, at], sads[query, at])
    if is_lossless:
        return
    for query in range(len(queries)):
        last, following = counts[query] - 1, min(query + 1, len(queries) - 1)
        for at in range(0, last + 1, BATCH):
            for ahead in range(at, min(at + BATCH, counts[following])):
                prefetch_stored(items, places[following, ahead])
            batch = (
                places[query, at],
                places[query, min(at + 1, last)],
                places[query, min(at + 2, last)],
                places[query, min(at + 3, last)],
            )
            if items.kind == FLOAT64:
                measured = manhattan(queries, query, items.doubles, batch)
            else:
                for member in range(BATCH):
                    widen(items, batch[member], widened, member)
                measured = manhattan(queries, query, widened, (0, 1, 2, 3))
            for member in range(min(BATCH, last + 1 - at)):
                offer(rows, distances, query, batch[member], measured[member])
