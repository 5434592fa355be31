"""Instance selection: keeping the training rows that serve a neighbour classifier best."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Tags, _safe_indexing

from hubkit._core import Floats
from hubkit.learn._estimator import Codes, encode_labels
from hubkit.search import SearchEstimator


class Selector(SearchEstimator):
    """The part of imbalanced-learn's sampler interface that its pipeline calls."""

    _fitted_attribute = "sample_indices_"

    def fit(self, X: Any, y: Any) -> Self:
        """Score the rows `X` with labels `y`, and choose `sample_indices_`."""
        rows = self._training_rows(X)
        _, codes = encode_labels(y, rows.shape[0])
        self.scores_, self.sample_indices_ = self._select(rows, codes)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit, and return the chosen rows of `X` and `y`, unscaled and in their given order."""
        kept = self.fit(X, y).sample_indices_
        return _take(X, kept), _take(y, kept)

    def _select(self, rows: Any, codes: Codes) -> tuple[Floats, NDArray[np.intp]]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    return values.tocsr()[rows] if sparse.issparse(values) else _safe_indexing(values, rows)
