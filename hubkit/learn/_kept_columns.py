"""Precomputed distances between a selector and another library's estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hubkit._core import Floats, Picklable
from hubkit.learn._selection import Selector
from hubkit.neighbors import own_columns
from hubkit.search import SearchEstimator


class KeptColumns(Picklable, TransformerMixin, BaseEstimator):
    """Cut precomputed distances down to the columns of the rows that a selector has kept.

    A pipeline skips its selector when it predicts, so queries have a column for every training
    row. Put this step right after the selector if another library's estimator follows. hubkit's
    estimators need none, and `compare` adds it where it is missing.

    Attributes
    ----------
    columns_ : ndarray
        The columns that `transform` returns, one for each kept row.

    Examples
    --------
    >>> import hubkit as hk
    >>> import numpy as np
    >>> x = np.array([0.0, 1.0, 3.0, 10.0, 11.0, 13.0])
    >>> distances = abs(x[:, None] - x)
    >>> selector = hk.InsightSelector(n_keep=2, metric="precomputed")
    >>> rows, labels = selector.fit_resample(distances, [0, 0, 0, 1, 1, 1])
    >>> hk.KeptColumns().fit(rows).transform(distances[:1])
    array([[ 1., 11.]])
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Note the columns of the rows `X` that a selector kept. Any other `X` keeps all.

        Parameters
        ----------
        X : array-like of shape (n_kept, n_samples)
            The kept rows' distances to all training rows.
        y : None
            Ignored.
        """
        columns, width = own_columns(X), validate_data(self, X).shape[1]
        self.columns_ = np.arange(width) if columns is None else columns
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """From the distances to all training rows, return those to the kept ones.

        Parameters
        ----------
        X : array-like of shape (n_queries, n_samples)
            Each query's distances.
        """
        check_is_fitted(self, "columns_")
        return validate_data(self, X, reset=False).take(self.columns_, axis=1)


def add_kept_columns(model: object) -> None:
    """Give `KeptColumns` to each pipeline of an unfitted model that would fail without it."""
    if not isinstance(model, Pipeline):
        if hasattr(model, "estimator"):  # a tuner
            add_kept_columns(model.estimator)
        return
    for at in reversed(range(1, len(model.steps))):
        name, before = model.steps[at - 1]
        later = [step for _, step in model.steps[at:]]
        if not (isinstance(before, Selector) and _reads_distances(before)):
            continue
        picks_columns = isinstance(later[0], SearchEstimator | KeptColumns)
        if not picks_columns and any(map(_reads_distances, later)):
            model.steps.insert(at, (f"kept_columns_of_{name}", KeptColumns()))


def _reads_distances(step: object) -> bool:
    return hasattr(step, "__sklearn_tags__") and get_tags(step).input_tags.pairwise
