"""The options of an index as one value, and the base of the estimators that take them."""

from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hubkit._core import Picklable
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors._rows import Rows, RowsLike, check_rows
from hubkit.neighbors.backends._resolve import BackendLike
from hubkit.neighbors.cache._memory import CacheLike
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._resolve import METRICS, MetricLike, resolve_metric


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

    def index(self, rows: RowsLike, y: ArrayLike | None = None) -> NeighborIndex:
        return NeighborIndex(rows, y, **self.keywords())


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
        metric = self._input_metric()
        if metric.converts_input:
            rows = metric.as_rows(X, name)
            if metric.same_width:  # scikit-learn keeps and compares the columns' number and names
                table = X if hasattr(X, "columns") else rows
                validate_data(self, table, reset=reset, skip_check_array=True)
            return rows
        # Our own check for NaN follows, because it names the row and the remedy.
        options: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": False}
        if np.ma.isMaskedArray(X):  # scikit-learn would read the values under the mask
            X = metric.as_rows(X, name)
        if metric.is_precomputed:  # scikit-learn expects values to be checked before the width
            metric.check_rows(check_rows(check_array(X, **options), name), name)
        return metric.as_rows(validate_data(self, X, reset=reset, **options), name)

    def _input_metric(self) -> Metric:
        """The metric that says what the rows may be: our own, or that of a reducer we hold."""
        default = METRICS["manhattan"]
        for given in (self.metric, getattr(getattr(self, "reduction", None), "metric", None)):
            with suppress(ValueError):  # tags are read before parameters are checked
                if given is not None and (metric := resolve_metric(given)) is not default:
                    return metric
        return default

    def _is_precomputed(self) -> bool:
        return self._input_metric().is_precomputed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        metric = self._input_metric()
        tags.input_tags.pairwise = tags.input_tags.positive_only = metric.is_precomputed
        tags.input_tags.sparse = not (metric.is_precomputed or metric.converts_input)
        tags.input_tags.allow_nan = metric.allow_nan
        return tags
