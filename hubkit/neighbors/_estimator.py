"""The options of an index as one value, and the base of the estimators that take them."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hubkit._core import Integers, Picklable, Seed
from hubkit.datasets import held_matrix, refuse_series
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors._kept_rows import own_columns
from hubkit.neighbors._rows import Rows, RowsLike, check_rows
from hubkit.neighbors.backends._resolve import BackendLike
from hubkit.neighbors.cache._memory import CacheLike
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._resolve import METRICS, MetricLike, resolve_metric
from hubkit.neighbors.ties._draws import Ties, tie_seed


@dataclass(frozen=True, eq=False)
class IndexOptions:
    """The search keywords of `neighbor_graph`. Inside hubkit they travel as this.

    They are as given, but for `random_state`, which becomes the whole number that seeds the ties.
    """

    metric: MetricLike = "manhattan"
    backend: BackendLike = "exact"
    cache: CacheLike = True
    n_jobs: int | None = None
    ties: Ties = "first"
    random_state: Seed = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "random_state", tie_seed(self.ties, self.random_state) or 0)

    @property
    def draws_ties(self) -> bool:
        return self.ties == "random"

    @property
    def tie_seed(self) -> int | None:
        """The seed of the draws, or None if ties go to the first."""
        return tie_seed(self.ties, self.random_state)

    @staticmethod
    def held_by(holder: object) -> "IndexOptions":
        """The options that an estimator or an index has as attributes."""
        options = {name: getattr(holder, name) for name in _KEYWORDS}
        if (ties := getattr(holder, "ties", "first")) != "first":
            # A copy, so that a generator gives the same seed however often it is asked.
            options |= {"ties": ties, "random_state": deepcopy(getattr(holder, "random_state", 0))}
        return IndexOptions(**options)

    def keywords(self) -> dict[str, Any]:
        """The options by name. The default tie rule is left out, for those that take no other."""
        names = (*_KEYWORDS, "ties", "random_state") if self.draws_ties else _KEYWORDS
        return {name: getattr(self, name) for name in names}

    def index(self, rows: RowsLike, y: ArrayLike | None = None) -> NeighborIndex:
        return NeighborIndex(rows, y, **self.keywords())


_KEYWORDS = ("metric", "backend", "cache", "n_jobs")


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
    _selected: tuple[Integers, int] | None = None  # after a selector: which columns, of how many

    def _set_search(self, metric: Any, backend: Any, cache: CacheLike, n_jobs: int | None) -> None:
        self.metric = metric
        self.backend = backend
        self.cache = cache
        self.n_jobs = n_jobs

    def _set_ties(self, ties: Ties, random_state: Seed) -> None:
        self.ties = ties
        # A subclass may have set a `random_state` of its own before it calls our `__init__`.
        is_default = type(random_state) is int and random_state == 0
        if not (is_default and hasattr(self, "random_state")):
            self.random_state = random_state

    def _training_rows(self, X: RowsLike) -> Rows:
        # A refit that fails must not mix two models.
        self.__dict__.pop(self._fitted_attribute, None)
        return self._rows(X, reset=True)

    def _query_rows(self, X: RowsLike, name: str = "X") -> Rows:
        check_is_fitted(self, self._fitted_attribute)
        return self._rows(X, reset=False, name=name)

    def _rows(self, X: RowsLike, *, reset: bool, name: str = "X") -> Rows:
        X, metric = held_matrix(X), self._input_metric()
        if metric.converts_input:
            rows = metric.as_rows(X, name)
            if metric.same_width:  # scikit-learn keeps and compares the columns' number and names
                table = X if hasattr(X, "columns") else rows
                validate_data(self, table, reset=reset, skip_check_array=True)
            return rows
        if not reset and self._needs_no_validation(X):
            return metric.as_rows(X, name)
        refuse_series(X, name)
        if metric.is_precomputed:
            X = self._columns_of_items(X, reset=reset)
        # Our own check for NaN follows, because it names the row and the remedy.
        options: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": False}
        if np.ma.isMaskedArray(X):  # scikit-learn would read the values under the mask
            X = metric.as_rows(X, name)
        if metric.is_precomputed:  # scikit-learn expects values to be checked before the width
            metric.check_rows(check_rows(check_array(X, **options), name), name)
        return metric.as_rows(validate_data(self, X, reset=reset, **options), name)

    def _columns_of_items(self, X: Any, *, reset: bool) -> Any:
        """Precomputed distances, without those to the rows that a selector has dropped."""
        if reset:
            columns = own_columns(X)
            self._selected = None if columns is None else (columns, X.shape[1])
        if self._selected is None or np.shape(X)[1:] != self._selected[1:]:
            return X
        return _safe_indexing(X if hasattr(X, "shape") else np.array(X), self._selected[0], axis=1)

    def _needs_no_validation(self, X: object) -> bool:
        """Whether scikit-learn would pass `X` as it is. Asking costs as much as many queries."""
        return (
            type(X) is np.ndarray
            and X.dtype.kind == "f"
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and len(X) > 0
            and not hasattr(self, "feature_names_in_")
            and not self._is_precomputed()
        )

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
