"""Exact dense Euclidean, cosine and inner-product search, screened by matrix products.

The items are encoded once, under the sketch that a trial chooses, and kept. Queries for which that
rules out too little start again under finer codes, the last of which are float64.
"""

import itertools
import math
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, Integers, blocks, run_tasks
from hubkit.neighbors._rows import kernel_rows, row_blocks
from hubkit.neighbors._vectors import aligned_empty
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._shortlists import empty_shortlists, shortlist_bytes
from hubkit.neighbors.exact._visiting import ForNeededRows, round_robin
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.exact.products._codes import Encoded, Space, encode, find_centre
from hubkit.neighbors.exact.products._multiply import (
    FLOAT64,
    GROUP,
    fastest_precision,
    padded_length,
)
from hubkit.neighbors.exact.products._screen import (
    TILE,
    ProductJob,
    empty_scratch,
    finish,
    screen_block,
)
from hubkit.neighbors.exact.products._sketches import Bytes, Sketch, Whole
from hubkit.neighbors.exact.products._trial import ITEM_BYTES, MANY_QUERIES, choose_sketch
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import INNER_PRODUCT, rounding

Round = list[tuple[slice, slice]]  # blocks of pairs, no two of which touch the same shortlist

TASK_PRODUCTS = 2**32
TASK_QUERIES = 1024
WAVE_BYTES = 2**26
MIRRORED_FROM_WIDTH = 64
TRIAL_FROM_QUERIES = 1024
FEW_QUERIES = 8  # measure every item sooner than the items are encoded again
SPARSE_SHARE = 0.02


class ProductSearch:
    """Bounds every pair from a product of rounded rows, and measures the few that may be near.

    Items and queries are of any stored type. With `offsets`, lists hold distance plus offset.
    """

    def __init__(self, items: NDArray[Any], metric: Metric, offsets: Floats | None = None) -> None:
        self.items, self.metric = items, metric
        self.space = Space(metric.kind, find_centre(items, metric.kind), offsets)
        self._kept = ForNeededRows(items, _KeptItems, offsets)

    def search(
        self,
        queries: NDArray[Any],
        k: int,
        query_tags: Integers,
        item_tags: Integers,
        n_threads: int,
    ) -> NeighborLists:
        if _is_mostly_zero(queries) and self._inverted is not None:
            is_self = queries is self.items
            rows = self._inverted.items if is_self else _as_sparse(queries)
            return self._inverted.search(rows, k, query_tags, item_tags, n_threads)
        lists = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
        call = _Call(self.items, self.space, queries, query_tags, item_tags, lists, n_threads)
        kept = self._kept.get(k, item_tags)
        left = np.arange(len(queries))
        for screen in _screens(call, kept):
            if len(left) >= FEW_QUERIES and screen.sketch.precision != FLOAT64:
                left = screen.answer_if_worthwhile(left, coarse_allowance(k, len(kept.order)))
                if len(left) >= FEW_QUERIES:
                    continue
            if len(left):
                screen.answer(left, len(kept.order))
            break
        return lists

    @cached_property
    def _inverted(self) -> InvertedSearch | None:
        """Rows of mostly zeros tie in crowds, which products cannot part and an index need not."""
        if self.space.offsets is None and _is_mostly_zero(self.items):
            return InvertedSearch(_as_sparse(self.items), self.metric)
        return None


def _is_mostly_zero(rows: NDArray[Any]) -> bool:
    """The first rows go first, so that ordinary data is not read to its end."""
    return all(np.count_nonzero(part) <= SPARSE_SHARE * part.size for part in (rows[:64], rows))


def _as_sparse(rows: NDArray[Any]) -> sparse.csr_matrix:
    parts = [kernel_rows(rows[block], as_sparse=True) for block in row_blocks(rows)]
    return sparse.vstack(parts, format="csr")


def coarse_allowance(k: int, n_items: int) -> int:
    """Measuring a sixteenth of the items costs about as much as the fine screen."""
    return 4 * k + 64 + n_items // 16


class _Call(NamedTuple):
    """One search, and the lists that it fills."""

    items: NDArray[Any]
    space: Space
    queries: NDArray[Any]
    query_tags: Integers
    item_tags: Integers
    lists: NeighborLists
    n_threads: int

    @property
    def k(self) -> int:
        return self.lists[0].shape[1]

    def encode_items(self, rows: Integers, sketch: Sketch) -> Encoded:
        return encode(
            self.items, rows, self.space, sketch, as_queries=False, n_threads=self.n_threads
        )


class _KeptItems:
    """The items in visiting order, encoded at the first search. Searches only read the codes."""

    def __init__(self, order: Integers) -> None:
        self.order = order
        self._lock = threading.Lock()
        self._encoded: tuple[Sketch, Encoded] | None = None
        self._has_seen_many = False

    def get(self, call: _Call) -> tuple[Sketch, Encoded]:
        """The first search of many queries has the sketch chosen again, and is the last to."""
        with self._lock:
            is_many = len(call.queries) >= MANY_QUERIES
            if self._encoded is None or (is_many and not self._has_seen_many):
                sketch = choose_sketch(call.items, self.order, call.queries, call.k, call.space)
                if self._encoded is None or sketch != self._encoded[0]:
                    self._encoded = None  # so that two are not held at once
                    self._encoded = sketch, call.encode_items(self.order, sketch)
                self._has_seen_many = is_many
            return self._encoded


def _screens(call: _Call, kept: _KeptItems) -> Iterator["_Screen"]:
    """Ever finer screens. Only the first keeps its codes."""
    sketch, encoded = kept.get(call)
    yield _Screen(call, kept.order, sketch, encoded)
    if isinstance(sketch, Bytes) and not sketch.keeps_codes:
        yield _Screen(call, kept.order, Whole(fastest_precision()))
    yield _Screen(call, kept.order, Whole(FLOAT64))


class _Screen(NamedTuple):
    """The items under one sketch. Unless they come `encoded`, that is done a span at a time."""

    call: _Call
    order: Integers
    sketch: Sketch
    encoded: Encoded | None = None

    def answer_if_worthwhile(self, rows: Integers, allowance: int) -> Integers:
        """Answer some queries, unless most of a sample give up. Return those left unanswered."""
        if len(rows) >= TRIAL_FROM_QUERIES:
            sample = rows[:: -(-len(rows) // GROUP)].copy()
            if 2 * len(self.answer(sample, allowance)) > len(sample):
                return rows
        return self.answer(rows, allowance)

    def answer(self, rows: Integers, allowance: int) -> Integers:
        """Fill the lists of some queries, and return those that measured too many and gave up."""
        call, allowances = self.call, np.full(len(self.call.queries), allowance)
        call.lists[1][rows] = np.inf
        if self.encoded is not None:
            self._meet(rows, self.encoded, allowances, is_last=True)
        else:
            row_bytes = self.sketch.row_bytes(call.items.shape[1]) + ITEM_BYTES
            for span in blocks(len(self.order), padded_length(WAVE_BYTES // row_bytes + 1)):
                items = call.encode_items(self.order[span], self.sketch)
                self._meet(rows, items, allowances, is_last=span.stop == len(self.order))
                del items
        return rows[allowances[rows] < 0]

    def _meet(self, rows: Integers, items: Encoded, allowances: Integers, *, is_last: bool) -> None:
        call, sketch, width = self.call, self.sketch, self.call.items.shape[1]
        n_items = len(items.errors)
        if self._can_mirror(len(rows), items):
            rounds = _tournament(n_items, width, call.n_threads)
            self._run(items.as_queries(sketch), items, rounds, allowances, is_last, mirrored=True)
            return
        row_bytes = shortlist_bytes(call.k) + sketch.row_bytes(width)
        for wave in blocks(len(rows), padded_length(WAVE_BYTES // row_bytes + 1)):
            queries = encode(
                call.queries,
                rows[wave],
                call.space,
                sketch,
                as_queries=True,
                n_threads=call.n_threads,
            )
            rounds = _grid(len(queries.errors), n_items, width, call.n_threads)
            self._run(queries, items, rounds, allowances, is_last, mirrored=False)

    def _can_mirror(self, n_queries: int, items: Encoded) -> bool:
        """Taking each pair once halves the products, but holds every shortlist at once."""
        call = self.call
        held = 2 * items.words.nbytes + items.directions.codes.nbytes
        spare = 2 * WAVE_BYTES + call.items.nbytes - held
        return (
            call.queries is call.items
            and n_queries == len(call.items) == len(items.directions.rows)
            and call.space.kind != INNER_PRODUCT
            and call.space.offsets is None
            and call.items.shape[1] >= MIRRORED_FROM_WIDTH
            and n_queries * (shortlist_bytes(call.k) + 128) <= spare
        )

    def _run(
        self,
        queries: Encoded,
        items: Encoded,
        rounds: Iterable[Round],
        allowances: Integers,
        is_last: bool,
        *,
        mirrored: bool,
    ) -> None:
        call, width = self.call, self.call.items.shape[1]
        rows, item_rows = queries.directions.rows, items.directions.rows
        query_tags = call.query_tags[rows]
        moved = (1 + queries.directions.error) * (1 + items.directions.error)
        job = ProductJob(
            queries.directions,
            items.directions,
            queries.doubts(items),
            query_tags,
            call.item_tags[item_rows if query_tags.max() >= 0 else item_rows[:0]],
            items.offsets,
            empty_shortlists(len(queries.errors), call.k),
            allowances[rows],
            *call.lists,
            call.space.kind,
            moved - 1 + rounding(width),
            mirrored,
        )
        factors = queries.words, queries.starts, items.words

        def screen_task(task: tuple[slice, slice]) -> None:
            spans = [(side.start, side.stop) for side in task]
            tile = aligned_empty(TILE, items.words.dtype)
            screen_block(job, *factors, *spans, tile, empty_scratch(width, tile))

        def finish_part(part: slice) -> None:
            finish(job, part.start, part.stop, is_last, np.empty((2, width)))

        for tasks in rounds:
            run_tasks(screen_task, tasks, call.n_threads)
        parts = blocks(len(rows), min(256, 2**27 // (call.k * (width + 256))))
        run_tasks(finish_part, parts, call.n_threads)
        allowances[rows] = job.allowances


def _grid(n_queries: int, n_items: int, width: int, n_threads: int) -> Iterator[Round]:
    """Every block of queries meets one span of items in each round."""
    height = min(TASK_QUERIES, padded_length(-(-n_queries // n_threads)))
    for span in blocks(n_items, padded_length(TASK_PRODUCTS // (height * (width + 32)) + 1)):
        yield [(block, span) for block in blocks(n_queries, height)]


def _tournament(n_rows: int, width: int, n_threads: int) -> Iterator[Round]:
    """Every block of rows meets itself, and then each other block."""
    side = math.sqrt(TASK_PRODUCTS / (width + 32))
    count = 2 * n_threads * math.ceil(n_rows / (2 * n_threads * side))
    count = min(count, 2 * math.ceil(n_rows / 256))
    edges = [padded_length(n_rows * part // count) for part in range(count + 1)]
    return round_robin([slice(*pair) for pair in itertools.pairwise(edges)])
