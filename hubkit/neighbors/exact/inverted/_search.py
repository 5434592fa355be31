"""Exact sparse Manhattan, Euclidean, cosine and inner-product search, by an inverted index."""

import numpy as np

from hubkit._core import Integers, blocks, run_tasks
from hubkit.neighbors._rows import Rows
from hubkit.neighbors._vectors import LANES, aligned_empty
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._shortlists import empty_shortlists
from hubkit.neighbors.exact._visiting import needed_rows, shuffled
from hubkit.neighbors.exact.inverted._index import Vocabulary, describe, invert, sums_are_exact
from hubkit.neighbors.exact.inverted._screen import BATCH, SparseJob, Workspace, search_batches
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import rounding

BLOCK_ITEMS = 2048  # whose sums stay in cache
TASK_ENTRIES = 2**25


class InvertedSearch:
    """Sums over shared columns only, and measures the few pairs that those sums leave in doubt."""

    def __init__(self, items: Rows, metric: Metric) -> None:
        self.items = items
        self.kind = metric.kind

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        n_queries = queries.shape[0]
        order = shuffled(needed_rows(self.items, k, item_tags))
        slack = rounding(sum(int(np.diff(rows.indptr).max()) for rows in (queries, self.items)))
        items = describe(self.items, item_tags, self.kind, slack)
        query_side = describe(queries, query_tags, self.kind, slack, items)
        vocabulary = Vocabulary(self.items)
        terms = vocabulary.terms(self.items)
        job = SparseJob(
            query_side,
            terms if queries is self.items else vocabulary.terms(queries),
            items,
            terms,
            order,
            invert(self.items, terms, vocabulary.size, order),
            np.empty((n_queries, k), np.int64),
            np.full((n_queries, k), np.inf),
            self.kind,
            sums_are_exact(items) and (queries is self.items or sums_are_exact(query_side)),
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
