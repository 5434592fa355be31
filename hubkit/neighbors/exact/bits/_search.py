"""Exact Hamming and Jaccard search: on packed words, or on the columns that sparse rows share."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, Integers, blocks, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, row_blocks, values_per_row
from hubkit.neighbors._vectors import aligned_empty, round_up
from hubkit.neighbors._vocabulary import Vocabulary
from hubkit.neighbors.exact._brute import BruteForce, NeighborLists
from hubkit.neighbors.exact._lists import empty_lists
from hubkit.neighbors.exact._visiting import round_robin
from hubkit.neighbors.exact.bits._counts import (
    NO_LIMIT,
    TILE_ROWS,
    BitJob,
    BitRows,
    compare_block,
    finish,
)
from hubkit.neighbors.metrics._base import ExactMethod
from hubkit.neighbors.metrics._bits import BitMetric

BLOCK_WORDS = 2**14  # of queries, which stay in the second-level cache while the tiles pass
BLOCK_ROWS = 2**11
TASK_WORDS = 2**30  # compared in one task
# Sparse rows are packed up to this width, or while words take no more room than their entries.
ALWAYS_PACKED, BITS_PER_ENTRY = 4096, 96

_BITS_IN_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).sum(1, np.uint8)


def bit_search(items: Rows, metric: BitMetric) -> ExactMethod:
    """The search of items that are bits. It takes them, and queries that are, in any layout."""
    is_thin = items.shape[1] > max(ALWAYS_PACKED, BITS_PER_ENTRY * values_per_row(items))
    if is_thin and metric.bits_per_value == 1:
        return SharedColumns(items, metric)
    return WordSearch(items, metric)


class WordSearch:
    """Counts every pair's shared bits, 64 at a time. A self-search counts each pair once."""

    def __init__(self, items: Rows, metric: BitMetric) -> None:
        self.items, self.metric = items, metric
        self.n_bits = items.shape[1] * metric.bits_per_value
        if self.n_bits >= 2**31:
            raise ValueError(f"Rows may have at most 2**31 - 1 bits, got {self.n_bits}.")
        self.n_words = -(-self.n_bits // 64)
        n_rows = round_up(items.shape[0], TILE_ROWS)
        self.tiles = aligned_empty((n_rows // TILE_ROWS, self.n_words, TILE_ROWS), np.uint64)
        self.n_set = np.empty(n_rows, np.int32)
        for block in blocks(n_rows, round_up(1 + 2**18 // items.shape[1], TILE_ROWS)):
            words, self.n_set[block] = self._pack(items[block], block.stop - block.start)
            by_tile = words.reshape(-1, TILE_ROWS, self.n_words).swapaxes(1, 2)
            self.tiles[block.start // TILE_ROWS : block.stop // TILE_ROWS] = by_tile

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        n_queries, n_items = len(query_tags), len(item_tags)
        size = min(BLOCK_ROWS, BLOCK_WORDS // self.n_words + 1)
        rounds: Iterable[list[tuple[slice, slice]]]
        if mirrors := queries is self.items:
            words, n_set = np.ascontiguousarray(self.tiles.swapaxes(1, 2)), self.n_set
            rounds = round_robin(_even_parts(n_items, size, n_threads))
        else:
            words, n_set = self._pack(queries, n_queries)
            size = min(size, TASK_WORDS // (n_items * self.n_words), -(-n_queries // n_threads))
            rounds = [[(block, slice(0, n_items)) for block in blocks(n_queries, size)]]
        limits = np.full(round_up(n_queries, TILE_ROWS) + TILE_ROWS, NO_LIMIT, np.float32)
        limits[n_queries:] = -1
        job = BitJob(
            BitRows(words.reshape(-1, self.n_words), n_set, query_tags),
            BitRows(self.tiles, self.n_set, item_tags),
            self.n_bits,
            self.metric.over_union,
            limits,
            *empty_lists(n_queries, k),
        )

        def compare(task: tuple[slice, slice]) -> None:
            rows, columns = ((side.start, side.stop) for side in task)
            compare_block(
                job, rows, columns, mirrors and rows != columns, np.empty(TILE_ROWS, np.int32)
            )

        for tasks in rounds:
            run_tasks(compare, tasks, n_threads)
        parts = row_blocks(job.indices)
        run_tasks(lambda part: finish(job.indices[part], job.distances[part]), parts, n_threads)
        return job.indices, job.distances

    def _pack(self, rows: Rows, n_rows: int) -> tuple[NDArray[np.uint64], NDArray[np.int32]]:
        """The words of `rows`, followed by zeros up to `n_rows`, and each one's set bits."""
        octets, n_set = np.zeros((n_rows, 8 * self.n_words), np.uint8), np.zeros(n_rows, np.int32)
        for block in row_blocks(rows):
            packed = self.metric.as_bytes(rows[block])
            octets[block, : packed.shape[1]] = packed
            n_set[block] = _BITS_IN_BYTE.take(packed).sum(axis=1, dtype=np.int32)
        return octets.view(np.uint64), n_set


def _even_parts(n_rows: int, size: int, n_threads: int) -> list[slice]:
    """Parts that start on a tile, and that pair up into an equal number for each thread."""
    count = round_up(-(-n_rows // max(size, TILE_ROWS)), 2 * n_threads)
    edges = (min(round_up(n_rows * part // count, TILE_ROWS), n_rows) for part in range(count + 1))
    return [slice(*pair) for pair in pairwise(edges)]


class SharedColumns(BruteForce):
    """Counts shared bits by a sparse product, for rows that are nearly all zeros."""

    def __init__(self, items: Rows, metric: BitMetric) -> None:
        super().__init__(items, metric)
        self.over_union, self.vocabulary = metric.over_union, Vocabulary(items)
        ones, self.n_set = self._ones(items)
        self.by_column = ones.T.tocsr()

    def block_size(self) -> int:
        return BLOCK_VALUES // (8 * self.items.shape[0])

    def measure(self, queries: Rows) -> Floats:
        ones, n_set = self._ones(queries)
        shared = (ones @ self.by_column).toarray()
        union = n_set[:, None] + self.n_set - shared
        return (union - shared) / (np.maximum(union, 1) if self.over_union else self.items.shape[1])

    def _ones(self, rows: Rows) -> tuple[Rows, Floats]:
        rows = sparse.csr_matrix(rows != 0)
        entries = np.ones(rows.nnz), self.vocabulary.terms(rows), rows.indptr
        ones = sparse.csr_matrix(entries, (rows.shape[0], self.vocabulary.size))
        return ones, np.diff(rows.indptr).astype(np.float64)
