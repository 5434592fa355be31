"""What the backends on other libraries' indexes share."""

from importlib.metadata import version
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from hubkit._core import VERSION, check_count
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._base import Backend
from hubkit.neighbors.backends._gate import Gate, LibraryIndex
from hubkit.neighbors.metrics._base import Metric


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

    def _gate(self, items: Rows, metric: Metric, n_threads: int) -> Gate:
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
        key = self.name, sorted(self.get_params().items()), version(self._distribution), VERSION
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
