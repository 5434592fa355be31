"""The two kinds of backend."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from numbers import Real
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from hubkit._core import VERSION, check_count
from hubkit.neighbors._exact_search import Tags, search_exactly
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.exact._brute import Lists
from hubkit.neighbors.metrics._metrics import Metric

Search = Callable[[Rows, int, Tags], Lists]


class Exact:
    """Exact search in this process."""

    name: ClassVar[str] = "exact"
    is_exact: ClassVar[bool] = True

    @contextmanager
    def _open(self, items: Rows, metric: Metric, tags: Tags, n_threads: int) -> Iterator[Search]:
        """Give a function from queries, k and the queries' tags to their lists."""
        yield lambda queries, k, query_tags: search_exactly(
            items, queries, k, metric, query_tags, tags, n_threads
        )


class AlreadyOpen(Exact):
    """Exact search that someone else has opened on the same items and tags, and will close."""

    def __init__(self, search: Search) -> None:
        self._search = search

    @contextmanager
    def _open(self, items: Rows, metric: Metric, tags: Tags, n_threads: int) -> Iterator[Search]:
        yield self._search


class LibraryIndex(Protocol):
    """Another library's index. It nominates rows, with -1 for none, and the gate does the rest."""

    def query(self, queries: Rows, k: int, effort: int, n_threads: int) -> NDArray[Any]:
        """Candidates for float32 queries. Each step of `effort` above 0 about doubles the work."""
        ...


class ApproximateBackend(BaseEstimator):
    """The parameters of an approximate index."""

    name: ClassVar[str]
    is_exact: ClassVar[bool] = False
    metrics: ClassVar[tuple[str, ...]]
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

    @classmethod
    def _supports(cls, items: Rows, metric: Metric) -> bool:
        # Rows that are at least a third full take no more room as float32 than as CSR.
        is_thin = sparse.issparse(items) and 3 * items.nnz < np.prod(items.shape, dtype=float)
        has_metric = metric.function is None and metric.name in cls.metrics
        return has_metric and (cls._takes_sparse or not is_thin)

    def _check_parameters(self) -> None:
        for name, minimum in {"random_state": 0, **self._minimums}.items():
            check_count(name, getattr(self, name), minimum)
        target = self.target_recall
        if target is not None and not (isinstance(target, Real) and 0 < float(target) <= 1):
            raise ValueError(f"target_recall must be above 0 and at most 1, got {target!r}.")

    def _cache_key(self, n_threads: int) -> tuple[Any, ...]:
        """Everything about the backend that affects a graph."""
        return self.name, sorted(self.get_params().items()), version(self._distribution), VERSION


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
