"""The options of an index as one value, and the base of the estimators that take them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hubkit._core import Picklable
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors._rows import Rows, RowsLike, check_rows
from hubkit.neighbors.backends._resolve import BackendLike
from hubkit.neighbors.cache._memory import CacheLike
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._resolve import METRICS, MetricLike


@dataclass(frozen=True, eq=False)
class IndexOptions:
    """The search keywords of `neighbor_graph`, as given. Inside hubkit they travel as this."""

    metric: MetricLike = "manhattan"
    backend: BackendLike = "exact"
    cache: CacheLike = True
    n_jobs: int | None = None

    @staticmethod
    def held_by(holder: object) -> "IndexOptions":
        """The options that an estimator or an index has as attributes."""
        return IndexOptions(**{name: getattr(holder, name) for name in _KEYWORDS})

    def keywords(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _KEYWORDS}

    def index(self, rows: RowsLike) -> NeighborIndex:
        return NeighborIndex(rows, **self.keywords())


_KEYWORDS = tuple(field.name for field in fields(IndexOptions))


class IndexEstimator(Picklable, BaseEstimator):
    """An estimator that takes the `IndexOptions` as parameters, and checks its rows.

    Reducers derive from this, and all other estimators from `hubkit.search.SearchEstimator`.
    """

    # Defaults for a subclass whose `__init__` lists only some of them.
    metric: MetricLike = IndexOptions.metric
    backend: BackendLike = IndexOptions.backend
    cache: CacheLike = IndexOptions.cache
    n_jobs: int | None = IndexOptions.n_jobs

    _fitted_attribute: str  # set only by a fit that succeeds

    def _set_search(self, metric: Any, backend: Any, cache: CacheLike, n_jobs: int | None) -> None:
        self.metric = metric
        self.backend = backend
        self.cache = cache
        self.n_jobs = n_jobs

    def _training_rows(self, X: RowsLike) -> Rows:
        # A refit that fails must not mix two models.
        self.__dict__.pop(self._fitted_attribute, None)
        return self._rows(X, reset=True)

    def _query_rows(self, X: RowsLike, name: str = "X") -> Rows:
        check_is_fitted(self, self._fitted_attribute)
        return self._rows(X, reset=False, name=name)

    def _rows(self, X: RowsLike, *, reset: bool, name: str = "X") -> Rows:
        # Our own check for NaN follows, because it names the row and the remedy.
        options: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": False}
        if np.ma.isMaskedArray(X):  # scikit-learn would read the values under the mask
            X = check_rows(X, name)
        if self._is_precomputed():  # scikit-learn expects values to be checked before the width
            METRICS["precomputed"].check_rows(check_rows(check_array(X, **options), name), name)
        return check_rows(validate_data(self, X, reset=reset, **options), name)

    def _is_precomputed(self) -> bool:
        """Whether the rows are distances, by our own metric or by that of a reducer we hold."""
        given = (self.metric, getattr(getattr(self, "reduction", None), "metric", None))
        # Not `resolve_metric`: tags are read before parameters are checked, and must not raise.
        metrics = (METRICS.get(metric) if isinstance(metric, str) else metric for metric in given)
        return any(isinstance(metric, Metric) and metric.is_precomputed for metric in metrics)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed()
        tags.input_tags.sparse = not self._is_precomputed()
        return tags
