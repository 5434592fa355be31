"""Exact dense Euclidean, cosine and inner-product search, screened by matrix products.

A coarse screen goes first: int16 on x86, and float32 elsewhere. A query for which it rules out too
little starts again in float64, and then measures whatever cannot be ruled out.
"""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Integers, blocks, run_tasks
from hubkit.neighbors._rows import kernel_rows
from hubkit.neighbors._vectors import aligned_empty
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._shortlists import empty_shortlists, shortlist_bytes
from hubkit.neighbors.exact._visiting import needed_rows, shuffled
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.exact.products._codes import Directions, encode, find_centre
from hubkit.neighbors.exact.products._multiply import (
    FLOAT64,
    GROUP,
    Precision,
    fastest_precision,
    padded_length,
)
from hubkit.neighbors.exact.products._screen import TILE, ProductJob, finish, screen_block
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import INNER_PRODUCT, rounding

Round = list[tuple[slice, slice]]  # blocks of pairs, no two of which touch the same shortlist

TASK_PRODUCTS = 2**32
WAVE_BYTES = 2**26
MIRRORED_FROM_WIDTH = 64
TRIAL_FROM_QUERIES = 1024
SPARSE_SHARE = 0.02


class ProductSearch:
    """Bounds every pair from a product of rounded rows, and measures the few that may be near."""

    def __init__(self, items: NDArray[np.float64], metric: Metric) -> None:
        self.items = items
        self.metric = metric
        self.coarse = fastest_precision()

    def search(
        self,
        queries: NDArray[np.float64],
        k: int,
        query_tags: Integers,
        item_tags: Integers,
        n_threads: int,
    ) -> NeighborLists:
        if _is_mostly_zero(self.items) and _is_mostly_zero(queries):
            # Such rows tie in crowds, which products cannot part and an inverted index need not.
            items = kernel_rows(self.items, as_sparse=True)
            query_rows = items if queries is self.items else kernel_rows(queries, as_sparse=True)
            inverted = InvertedSearch(items, self.metric)
            return inverted.search(query_rows, k, query_tags, item_tags, n_threads)
        lists = np.empty((len(queries), k), np.int64), np.empty((len(queries), k))
        order = shuffled(needed_rows(self.items, k, item_tags))
        screen = partial(_Screen, self, order, item_tags, queries, query_tags, lists, n_threads)
        left = screen(self.coarse, coarse_allowance(k, len(order))).answer_if_worthwhile()
        if len(left):
            screen(FLOAT64, len(order)).answer(left)
        return lists


def _is_mostly_zero(rows: NDArray[np.float64]) -> bool:
    """The first rows go first, so that ordinary data is not read to its end."""
    return all(np.count_nonzero(part) <= SPARSE_SHARE * part.size for part in (rows[:64], rows))


def coarse_allowance(k: int, n_items: int) -> int:
    """Measuring a sixteenth of the items costs about as much as the fine screen."""
    return 4 * k + 64 + n_items // 16


class _Screen:
    """The items at one precision. A query may measure `allowance` of them before it gives up."""

    def __init__(
        self,
        search: ProductSearch,
        order: Integers,
        item_tags: Integers,
        queries: NDArray[np.float64],
        query_tags: Integers,
        lists: NeighborLists,
        n_threads: int,
        precision: Precision,
        allowance: int,
    ) -> None:
        self.kind, self.queries, self.query_tags = search.metric.kind, queries, query_tags
        self.lists, self.n_threads = lists, n_threads
        self.precision, self.allowance = precision, allowance
        self.width, self.k = queries.shape[1], lists[0].shape[1]
        self.encode = partial(
            encode,
            kind=self.kind,
            centre=find_centre(search.items, self.kind),
            precision=precision,
            n_threads=n_threads,
        )
        self.items, self.panels = self.encode(search.items, order, item_tags, as_queries=False)

    def answer_if_worthwhile(self) -> Integers:
        """Answer all queries, unless most of a sample give up. Return those left unanswered."""
        rows = np.arange(len(self.queries))
        if len(rows) >= TRIAL_FROM_QUERIES:
            sample = rows[:: -(-len(rows) // GROUP)].copy()
            if 2 * len(self.answer(sample)) > len(sample):
                return rows
        return self.answer(rows)

    def answer(self, rows: Integers) -> Integers:
        """Fill the lists of some queries, and return those that gave up."""
        n_items = len(self.items.rows)
        if self._can_mirror(len(rows)):
            queries = self.items._replace(tags=self.query_tags[self.items.rows])
            rounds = _tournament(padded_length(n_items), self.width, self.n_threads)
            return self._run(queries, self.panels, rounds, mirrored=True)
        left = []
        row_bytes = shortlist_bytes(self.k) + self.panels[0, :, 0].nbytes
        for wave in blocks(len(rows), padded_length(WAVE_BYTES // row_bytes + 1)):
            queries, panels = self.encode(
                self.queries, rows[wave], self.query_tags, as_queries=True
            )
            rounds = _grid(len(queries.radii), padded_length(n_items), self.width, self.n_threads)
            left.append(self._run(queries, panels, rounds, mirrored=False))
        return np.concatenate(left)

    def _can_mirror(self, n_queries: int) -> bool:
        """Taking each pair once halves the products, but holds every shortlist at once."""
        spare = 2 * WAVE_BYTES + self.queries.nbytes - self.panels.nbytes
        return (
            self.queries is self.items.values
            and n_queries == len(self.queries) == len(self.items.rows)
            and self.kind != INNER_PRODUCT
            and self.width >= MIRRORED_FROM_WIDTH
            and n_queries * (shortlist_bytes(self.k) + 128) <= spare
        )

    def _run(
        self, queries: Directions, panels: NDArray[Any], rounds: Iterator[Round], *, mirrored: bool
    ) -> Integers:
        precision, n_queries = self.precision, len(queries.rows)
        moved = (1 + queries.error) * (1 + self.items.error)
        error = moved * (1 + precision.error(self.width)) - 1 + rounding(self.width)
        indices, distances = self.lists
        distances[queries.rows] = np.inf
        job = ProductJob(
            queries,
            self.items,
            empty_shortlists(padded_length(n_queries), self.k),
            np.full(n_queries, self.allowance),
            indices,
            distances,
            self.kind,
            precision.scale**-2,
            error,
            mirrored,
        )

        def screen_task(task: tuple[slice, slice]) -> None:
            spans = [(side.start, side.stop) for side in task]
            screen_block(job, panels, self.panels, *spans, aligned_empty(TILE, precision.word))

        for tasks in rounds:
            run_tasks(screen_task, tasks, self.n_threads)
        parts = blocks(n_queries, min(256, 2**27 // (self.k * (self.width + 256))))
        run_tasks(lambda part: finish(job, part.start, part.stop), parts, self.n_threads)
        return queries.rows[job.allowances < 0]


def _grid(n_queries: int, n_items: int, width: int, n_threads: int) -> Iterator[Round]:
    """Every block of queries meets one span of items in each round."""
    height = min(512, padded_length(-(-n_queries // n_threads)))
    for span in blocks(n_items, padded_length(TASK_PRODUCTS // (height * (width + 32)) + 1)):
        yield [(block, span) for block in blocks(n_queries, height)]


def _tournament(n_rows: int, width: int, n_threads: int) -> Iterator[Round]:
    """Every block of rows meets itself, and then each other block, as in a round robin."""
    side = math.sqrt(TASK_PRODUCTS / (width + 32))
    count = 2 * n_threads * math.ceil(n_rows / (2 * n_threads * side))
    count = min(count, 2 * math.ceil(n_rows / 256))
    edges = [padded_length(n_rows * part // count) for part in range(count + 1)]
    parts = [slice(*pair) for pair in itertools.pairwise(edges)]
    yield [(part, part) for part in parts]
    for _ in range(count - 1):
        pairs = ((parts[at], parts[-1 - at]) for at in range(count // 2))
        yield [(a, b) if a.start < b.start else (b, a) for a, b in pairs]
        parts.insert(1, parts.pop())
