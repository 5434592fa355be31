"""Approximate backends, and the one gate through which all their results pass.

The library only nominates. It indexes each distinct row once, because copies cut an HNSW graph
into islands. The gate measures the nominees, adds their copies, drops the point itself by index,
searches short rows exactly and measures recall.
"""

from functools import partial
from importlib.metadata import version
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from hubkit._core import Integers, Picklable, blocks, check_count, content_hash, kernel
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, read_only
from hubkit.neighbors.backends._base import Backend, Found
from hubkit.neighbors.backends._recall import RecallSample
from hubkit.neighbors.backends._single_precision import SinglePrecision, first_copies
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._dense_job import NO_ITEM
from hubkit.neighbors.exact._lists import empty_lists, items_left
from hubkit.neighbors.exact._search import Request, search_exactly
from hubkit.neighbors.metrics._base import Metric

MOST_EFFORT = 5
FEWEST_INDEXED = 64
QUERY_BLOCK = 4096
# In the cache's keys: the release that last changed an approximate list. Raise it with such a
# change and not otherwise, so that stored graphs outlive an upgrade.
REVISION = "0.1.0"


class LibraryIndex(Picklable):
    """Another library's index. It nominates rows, with -1 for none, and the gate does the rest."""

    def query(self, queries: Rows, k: int, effort: int, n_threads: int) -> NDArray[Any]:
        """Candidates for float32 queries. Each step of `effort` above 0 about doubles the work."""
        raise NotImplementedError

    def own_lists(self, k: int) -> NDArray[Any] | None:
        """The items' own candidates, where building finds them anyway."""
        return None


class ApproximateBackend(Backend, BaseEstimator):
    """The parameters of an approximate index."""

    is_exact = False
    is_reproducible = True
    _distribution: ClassVar[str]
    _minimums: ClassVar[dict[str, int]]
    _takes_sparse: ClassVar[bool] = False

    target_recall: float | None
    random_state: int

    def _build(self, items: Rows, metric: str, n_threads: int) -> LibraryIndex:
        """Index float32 rows, which have unit length if the metric is cosine."""
        raise NotImplementedError

    def _candidates_kept(self) -> int:
        """How many neighbours a search can return for the same work."""
        raise NotImplementedError

    def _gate(self, items: Rows, metric: Metric, n_threads: int) -> "Gate":
        return Gate(items, metric, self, n_threads)

    @classmethod
    def _obstacle(cls, items: Rows, metric: Metric) -> str | None:
        # Rows that are at least a third full take no more room as float32 than as CSR.
        is_thin = sparse.issparse(items) and 3 * items.nnz < np.prod(items.shape, dtype=float)
        obstacle = super()._obstacle(items, metric)
        if obstacle is None and is_thin and not cls._takes_sparse:
            return "would make this sparse matrix dense"
        return obstacle

    def _check_parameters(self) -> None:
        for name, minimum in {"random_state": 0, **self._minimums}.items():
            check_count(name, getattr(self, name), minimum)
        target = self.target_recall
        if target is not None and not (isinstance(target, Real) and 0 < float(target) <= 1):
            raise ValueError(f"target_recall must be above 0 and at most 1, got {target!r}.")

    def _cache_key(self, k: int, n_threads: int) -> tuple[Any, ...]:
        key = self.name, sorted(self.get_params().items()), version(self._distribution), REVISION
        return k, key if self.is_reproducible else (*key, n_threads)


class HNSWBackend(ApproximateBackend):
    """The parameters that both HNSW libraries share."""

    _minimums = {"M": 2, "ef_construction": 1, "ef": 1}

    def __init__(
        self,
        *,
        M: int = 16,
        ef_construction: int = 200,
        ef: int = 100,
        target_recall: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.M = M
        self.ef_construction = ef_construction
        self.ef = ef
        self.target_recall = target_recall
        self.random_state = random_state

    def _candidates_kept(self) -> int:
        return int(self.ef)


class Gate(Picklable):
    """A backend's index over some items."""

    def __init__(
        self, items: Rows, metric: Metric, backend: ApproximateBackend, n_threads: int
    ) -> None:
        self.items, self.metric, self.backend = items, metric, backend
        self.distinct, self.vector_of = np.unique(first_copies(items), return_inverse=True)
        self.copies = np.argsort(self.vector_of, kind="stable")
        self.copy_starts = np.concatenate([[0], np.cumsum(np.bincount(self.vector_of))])
        self.index = None
        if len(self.distinct) >= FEWEST_INDEXED:
            self.items_hash = content_hash(items)
            self.convert = SinglePrecision(items, metric, keep_sparse=backend._takes_sparse)
            vectors = self.convert(items)
            if len(self.distinct) < items.shape[0]:
                vectors = vectors[self.distinct]
            self.index = backend._build(vectors, metric.name, n_threads)

    def search(self, request: Request, n_threads: int) -> Found:
        """Search with the least effort that meets the backend's target, or else exactly."""
        queries = _Queries(self, request, n_threads)
        everything = np.arange(len(request.query_tags))
        if self.index is None or queries.width >= len(self.distinct):
            return Found(queries.exact(everything, request.k + 1))

        seed, target = self.backend.random_state, self.backend.target_recall
        sample = RecallSample(self.items, self.items_hash, self.metric, request, seed, n_threads)
        if target is None:
            lists = queries.approximate(everything, effort=0)
            return Found(lists, partial(sample.recall, lists[1][sample.rows]))
        for effort in range(MOST_EFFORT + 1):
            lists = queries.approximate(sample.rows, effort)
            recall = sample.recall(lists[1])
            if recall[-1] >= target and len(sample.rows) < len(everything):
                lists = queries.approximate(everything, effort)
                recall = sample.recall(lists[1][sample.rows])
            if recall[-1] >= target:
                return Found(lists, recall)
        warning = (
            f"{self.backend.name} reached recall {np.floor(recall[-1] * 1000) / 1000:.3f} at most, "
            f"short of target_recall={target}, so the search was exact."
        )
        return Found(queries.exact(everything, request.k + 1), warning=warning)


class _Queries:
    """One set of queries, any rows of which can be searched either way."""

    def __init__(self, gate: Gate, request: Request, n_threads: int) -> None:
        self.gate, self.k, self.n_threads = gate, request.k, n_threads
        self.query_tags, self.item_tags = request.query_tags, read_only(request.item_tags, np.int64)
        self.same_points = request.queries is None
        self.queries = gate.items if request.queries is None else request.queries
        # Ask for as many more as may be dropped. Rows of a huge group go to exact search instead.
        dropped = len(request.item_tags) - int(
            items_left(request.query_tags, request.item_tags).min()
        )
        extra = min(dropped, 4 * request.k)
        # One more shows ties, but must not raise the effort that the user has set.
        self.depth = request.k + (request.k + extra < gate.backend._candidates_kept())
        self.width = self.depth + extra

    def exact(self, rows: NDArray[np.int64], depth: int) -> NeighborLists:
        queries = self.queries if len(rows) == len(self.query_tags) else self.queries[rows]
        items, metric, tags = self.gate.items, self.gate.metric, self.query_tags[rows]
        return search_exactly(items, queries, depth, metric, tags, self.item_tags, self.n_threads)

    def approximate(self, rows: NDArray[np.int64], effort: int) -> NeighborLists:
        gate, index = self.gate, self.gate.index
        assert index is not None
        indices, distances = empty_lists(len(rows), self.depth)
        own_lists = index.own_lists(self.width) if self.same_points and effort == 0 else None
        for block in blocks(len(rows), min(QUERY_BLOCK >> effort, BLOCK_VALUES // self.width)):
            selected = rows[block]
            queries = self.queries[selected]
            if own_lists is not None:
                found = own_lists[gate.vector_of[selected]]
            else:
                found = index.query(gate.convert(queries), self.width, effort, self.n_threads)
            if self.same_points:  # the library can miss a row's own vector, and so its copies
                found = np.column_stack([gate.vector_of[selected], found.astype(np.int64)])
            self._admit(found, queries, self.query_tags[selected], indices[block], distances[block])
        short = np.flatnonzero(indices[:, self.k - 1] == NO_ITEM)
        if len(short):
            indices[short], distances[short] = self.exact(rows[short], self.depth)
        return indices, distances

    def _admit(self, found: NDArray[np.int64], queries: Rows, tags: Integers, *out: object) -> None:
        gate, nominees = self.gate, found.astype(np.int64)
        nominees[(nominees < 0) | (nominees >= len(gate.distinct))] = -1
        measured = gate.metric.candidate_distances(
            gate.items, queries, gate.distinct[nominees], self.n_threads
        )
        _keep_copies(nominees, measured, gate.copies, gate.copy_starts, tags, self.item_tags, *out)


@kernel
def _keep_copies(
    nominees: NDArray[np.int64],
    measured: NDArray[np.float64],
    copies: NDArray[np.int64],
    copy_starts: NDArray[np.int64],
    query_tags: Integers,
    item_tags: Integers,
    indices: NDArray[np.int64],
    distances: NDArray[np.float64],
) -> None:
    """Insert the rows of each nominated vector into empty lists, by (distance, row), once each."""
    k = indices.shape[1]
    for query in range(len(nominees)):
        size = 0
        for rank, vector in enumerate(nominees[query]):
            if vector < 0:
                continue
            value = measured[query, rank]
            for row in copies[copy_starts[vector] : copy_starts[vector + 1]]:
                at = size
                while at > 0 and (value, row) < (distances[query, at - 1], indices[query, at - 1]):
                    at -= 1
                if at == k or (at > 0 and indices[query, at - 1] == row):
                    break  # later copies are farther still, or were inserted before
                if item_tags[row] == query_tags[query]:
                    continue
                size = min(size + 1, k)
                for slot in range(size - 1, at, -1):
                    distances[query, slot] = distances[query, slot - 1]
                    indices[query, slot] = indices[query, slot - 1]
                distances[query, at], indices[query, at] = value, row
