"""What all our estimators share: the search keywords, and checks on their rows."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from hubkit.neighbors._rows import Rows, check_rows

SEARCH_DEFAULTS: dict[str, Any] = {
    "metric": "manhattan",
    "backend": "exact",
    "cache": True,
    "n_jobs": None,
}


class SearchEstimator(BaseEstimator):
    """An estimator that takes the four search keywords."""

    # Defaults for a subclass whose `__init__` lists only some of them.
    metric: Any = SEARCH_DEFAULTS["metric"]
    backend: Any = SEARCH_DEFAULTS["backend"]
    cache: Any = SEARCH_DEFAULTS["cache"]
    n_jobs: int | None = SEARCH_DEFAULTS["n_jobs"]

    _fitted_attribute: str  # set only by a fit that succeeds

    def _set_search(self, metric: Any, backend: Any, cache: Any, n_jobs: int | None) -> None:
        self.metric = metric
        self.backend = backend
        self.cache = cache
        self.n_jobs = n_jobs

    def _search(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SEARCH_DEFAULTS}

    def _training_rows(self, X: Any) -> Rows:
        # A refit that fails must not mix two models.
        self.__dict__.pop(self._fitted_attribute, None)
        return self._rows(X, reset=True)

    def _query_rows(self, X: Any, name: str = "X") -> Rows:
        check_is_fitted(self, self._fitted_attribute)
        return self._rows(X, reset=False, name=name)

    def _rows(self, X: Any, *, reset: bool, name: str = "X") -> Rows:
        # Our own check for NaN follows, because it names the row and the remedy.
        options: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": False}
        if np.ma.isMaskedArray(X):  # scikit-learn would read the values under the mask
            X = check_rows(X, name)
        if self._is_precomputed():  # scikit-learn expects values to be checked before the width
            _check_distances(check_array(X, **options), name)
        return check_rows(validate_data(self, X, reset=reset, **options), name)

    def _is_precomputed(self) -> bool:
        """Whether the rows are distances, by our own metric or by that of a reducer we hold."""
        metrics = (self.metric, getattr(getattr(self, "reduction", None), "metric", None))
        return any(isinstance(metric, str) and metric == "precomputed" for metric in metrics)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed()
        tags.input_tags.sparse = not self._is_precomputed()
        return tags


def _check_distances(X: Any, name: str) -> None:
    if (lowest := check_rows(X, name).min()) < 0:
        raise ValueError(
            f"Negative values in data ({lowest:g}), but metric='precomputed' takes distances; "
            "convert similarities first."
        )
