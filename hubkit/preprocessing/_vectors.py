"""Transformers that reduce hubness by changing the vectors themselves."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hubkit._core import Picklable
from hubkit.neighbors import RowsLike, check_rows, row_blocks


class _DenseTransformer(OneToOneFeatureMixin, TransformerMixin, Picklable, BaseEstimator):
    _fitted_attribute: str

    def _rows(self, X: RowsLike, *, reset: bool) -> NDArray[np.floating]:
        if not reset:
            check_is_fitted(self, self._fitted_attribute)
        if sparse.issparse(X):
            raise ValueError(
                f"{type(self).__name__} would make sparse input dense; call toarray() first, or "
                "use a reducer such as nicdm, which keeps it sparse."
            )
        types = [np.float64, np.float32]
        return check_rows(validate_data(self, X, reset=reset, dtype=types, ensure_all_finite=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Centering(_DenseTransformer):
    """Subtract the training mean, which reduces hubness under cosine and inner product.

    Manhattan and Euclidean neighbours do not change. Input must be dense; float32 stays float32.

    Attributes
    ----------
    mean_ : ndarray of shape (n_features,)
        The mean of the training rows.

    References
    ----------
    Suzuki, Hara, Shimbo, Saerens and Fukumizu, "Centering similarity measures to reduce hubs",
    EMNLP 2013.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.Centering().fit([[1, 2], [3, 6]]).transform([[2, 5]])
    array([[0., 1.]])
    """

    _fitted_attribute = "mean_"

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Measure the mean of the rows `X`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        self.mean_ = self._rows(X, reset=True).mean(axis=0, dtype=np.float64)
        return self

    def transform(self, X: RowsLike) -> NDArray[np.floating]:
        """Return the rows `X` less the training mean.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        rows = self._rows(X, reset=False)
        return np.subtract(rows, self.mean_, out=np.empty(rows.shape, rows.dtype))


class FNorm(_DenseTransformer):
    """Make each feature standard normal by rank, then give each row unit length.

    Equal values share their middle rank, and a value beyond the training range counts as the
    most extreme rank. A row of medians has no direction and stays zero. Input must be dense;
    float32 stays float32.

    References
    ----------
    Nielsen and Hansen, "Hubness reduction improves Sentence-BERT semantic spaces", NLDL 2024.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.FNorm().fit_transform([[1, 50], [2, 10], [9, 20]]).round(2)
    array([[-0.71,  0.71],
           [ 0.  , -1.  ],
           [ 1.  ,  0.  ]])
    """

    _fitted_attribute = "_sorted_columns"

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Keep the sorted values of each column of `X`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        self._sorted_columns = self._rows(X, reset=True).T.copy()
        self._sorted_columns.sort(axis=1)
        return self

    def transform(self, X: RowsLike) -> NDArray[np.floating]:
        """Return the normal scores of the rows `X`, each row scaled to length 1.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        rows = self._rows(X, reset=False)
        n_train = self._sorted_columns.shape[1]
        scores = ndtri(np.clip(np.arange(2 * n_train + 1), 1, 2 * n_train - 1) / (2 * n_train))
        out = np.empty(rows.shape, rows.dtype)
        for block in row_blocks(rows, 2**22):
            half_ranks = [
                np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
                for known, values in zip(self._sorted_columns, rows[block].T, strict=True)
            ]
            normal = scores[np.column_stack(half_ranks)]
            lengths = np.linalg.norm(normal, axis=1, keepdims=True)
            out[block] = normal / np.where(lengths > 0, lengths, 1.0)
        return out
