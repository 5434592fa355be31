"""Exact sparse Manhattan, Euclidean, cosine and inner-product search, by an inverted index."""

import numpy as np

from hubkit._core import Integers, blocks, run_tasks
from hubkit.neighbors._rows import Rows
from hubkit.neighbors._vectors import LANES, aligned_empty
from hubkit.neighbors._vocabulary import Vocabulary
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._shortlists import empty_shortlists
from hubkit.neighbors.exact._visiting import ForNeededRows
from hubkit.neighbors.exact.inverted._index import describe, invert, sums_are_exact
from hubkit.neighbors.exact.inverted._screen import BATCH, SparseJob, Workspace, search_batches
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import rounding

BLOCK_ITEMS = 2048  # whose sums stay in cache
TASK_ENTRIES = 2**25
_NO_TAGS = np.empty(0, np.int64)  # each search brings its own


class InvertedSearch:
    """Sums over shared columns only, and measures the few pairs that those sums leave in doubt."""

    def __init__(self, items: Rows, metric: Metric) -> None:
        self.items, self.kind = items, metric.kind
        self.vocabulary = vocabulary = Vocabulary(items)
        self.terms = terms = vocabulary.terms(items)
        self.longest = _longest_row(items)
        self.described = describe(items, _NO_TAGS, self.kind, rounding(2 * self.longest))
        self.sums_are_exact = sums_are_exact(self.described)
        self.postings = ForNeededRows(
            items, lambda order: (order, invert(items, terms, vocabulary.size, order))
        )

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        n_queries, vocabulary, longest = queries.shape[0], self.vocabulary, _longest_row(queries)
        order, postings = self.postings.get(k, item_tags)
        slack = rounding(self.longest + max(self.longest, longest))
        items = self.described._replace(tags=item_tags)
        if longest > self.longest:  # the kept margins are too narrow for these sums
            items = describe(self.items, item_tags, self.kind, slack)
        query_side = describe(queries, query_tags, self.kind, slack, items)
        job = SparseJob(
            query_side,
            self.terms if queries is self.items else vocabulary.terms(queries),
            items,
            self.terms,
            order,
            postings,
            np.empty((n_queries, k), np.int64),
            np.full((n_queries, k), np.inf),
            self.kind,
            self.sums_are_exact and (queries is self.items or sums_are_exact(query_side)),
        )

        def search_block(block: slice) -> None:
            edges = np.r_[block.start : block.stop : BATCH, block.stop]
            n_terms = min(int(np.diff(queries.indptr[edges]).max()), vocabulary.size)
            search_batches(
                job, _workspace(n_terms + 1, vocabulary.size, k), block.start, block.stop
            )

        n_batches = min(
            TASK_ENTRIES // (self.items.nnz + 4 * len(order) + 2**12 * k),
            n_queries // (BATCH * 4 * n_threads),
        )
        run_tasks(search_block, blocks(n_queries, BATCH * max(1, n_batches)), n_threads)
        return job.indices, job.distances


def _longest_row(rows: Rows) -> int:
    return int(np.diff(rows.indptr).max())


def _workspace(n_terms: int, vocabulary_size: int, k: int) -> Workspace:
    return Workspace(
        lists=empty_shortlists(BATCH, k),
        sums=aligned_empty((BLOCK_ITEMS, BATCH), np.float64),
        weights=aligned_empty((n_terms, BATCH), np.float64),
        cursors=np.empty(n_terms, np.int64),
        ends=np.empty(n_terms, np.int64),
        slots=np.zeros(vocabulary_size, np.int32),
        bounds=aligned_empty((2, BATCH), np.float64),
        by_term=np.zeros(vocabulary_size),
        lanes=np.empty(LANES),
    )
