"""Giving blocks of features, such as two kinds of descriptor, equal weight in a distance."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import check_is_fitted, validate_data

from hubkit._core import Floats, Integers, Matrix, Picklable, check_count, varies
from hubkit.neighbors import MetricLike, Rows, RowsLike, check_rows, resolve_metric, row_blocks


class BlockScaler(OneToOneFeatureMixin, TransformerMixin, Picklable, BaseEstimator):
    """Divide each block of columns so that it adds 1 to the mean distance between training rows.

    The mean is exact, over all pairs of different rows, and takes one sort of each column.
    Nothing is shifted, so sparse input stays sparse. A constant block is left as it is.

    Parameters
    ----------
    blocks : sequence, optional
        The widths of consecutive blocks, such as ``[400, 16]``, or each block's columns as a
        slice, or as a sequence of positions or of a DataFrame's names. Every column must be in
        exactly one block. By default each column is a block.
    metric : {"manhattan", "euclidean"}, default="manhattan"
        The distance to be balanced. Under Euclidean distance it is the squares that add up, so
        each block adds 1 to the mean squared distance.

    Attributes
    ----------
    scale_ : ndarray of shape (n_features,)
        What each column is divided by.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.BlockScaler([2, 1]).fit_transform([[0, 0, 0], [1, 3, 500]])
    array([[0.  , 0.  , 0.  ],
           [0.25, 0.75, 1.  ]])
    """

    def __init__(
        self,
        blocks: Iterable[int | slice | Iterable[int | str]] | None = None,
        *,
        metric: MetricLike = "manhattan",
    ) -> None:
        self.blocks = blocks
        self.metric = metric

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Measure each block's mean distance between the rows `X`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        self.__dict__.pop("scale_", None)
        metric = resolve_metric(self.metric)
        if metric.power not in (1, 2):
            raise ValueError(
                f"Blocks do not add up to a {metric.name} distance; use metric='manhattan' or "
                "'euclidean'."
            )
        rows = self._rows(X, reset=True)
        if rows.shape[0] < 2:
            raise ValueError("A mean distance needs two rows, but n_samples=1; give more rows.")
        block_of = self._block_of_columns(rows.shape[1])
        measure = _mean_differences if metric.power == 1 else _mean_squared_differences
        means = np.bincount(block_of, measure(rows) * _varying_columns(rows))
        scales = means if metric.power == 1 else np.sqrt(means)
        self.scale_ = np.where(scales > 0, scales, 1.0)[block_of]
        return self

    def transform(self, X: RowsLike) -> Matrix:
        """Return the rows `X`, each block divided by its scale.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._apply(np.divide, X)

    def inverse_transform(self, X: RowsLike) -> Matrix:
        """Return scaled rows `X` in their original units.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows that `transform` returned.
        """
        return self._apply(np.multiply, X, by_name=False)

    def _apply(self, operation: np.ufunc, X: RowsLike, *, by_name: bool = True) -> Rows:
        check_is_fitted(self, "scale_")
        rows = self._rows(X, reset=False) if by_name else check_rows(X)
        if rows.shape[1] != len(self.scale_):
            raise ValueError(f"X has {rows.shape[1]} columns, but {len(self.scale_)} were fitted.")
        if not sparse.issparse(rows):
            return operation(rows, self.scale_)
        scaled = rows.copy()
        scaled.data = operation(rows.data, self.scale_[rows.indices])
        return scaled

    def _rows(self, X: RowsLike, *, reset: bool) -> Rows:
        return check_rows(
            validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        )

    def _block_of_columns(self, n_columns: int) -> Integers:
        if self.blocks is None:
            return np.arange(n_columns)
        if isinstance(self.blocks, str | dict) or not isinstance(self.blocks, Iterable):
            raise ValueError(f"blocks must be a list, such as [400, 16]; got {self.blocks!r}.")
        blocks = list(self.blocks)
        if all(isinstance(block, Integral) for block in blocks):
            widths = [check_count("A block's width", width) for width in blocks]
            if sum(widths) != n_columns:
                raise ValueError(
                    f"The blocks' widths add up to {sum(widths)}, but X has {n_columns} columns; "
                    "give every block's width."
                )
            return np.repeat(np.arange(len(widths)), widths)
        columns = [self._columns(block, n_columns) for block in blocks]
        listed = np.concatenate(columns)
        uses = np.bincount(listed, minlength=n_columns)
        if (uses != 1).any():
            column = int(np.flatnonzero(uses != 1)[0])
            raise ValueError(
                f"Column {column} is in {uses[column]} blocks; put each column in exactly one."
            )
        return np.repeat(np.arange(len(columns)), [len(part) for part in columns])[listed.argsort()]

    def _columns(self, block: Any, n_columns: int) -> Integers:
        positions = np.arange(n_columns)
        named = {name: at for at, name in enumerate(getattr(self, "feature_names_in_", ()))}
        try:
            if isinstance(block, slice):
                return positions[block]
            return positions[[named[key] if isinstance(key, str) else key for key in block]]
        except (TypeError, IndexError, KeyError):
            raise ValueError(
                f"The block {block!r} does not name columns of X; give a slice, or a list of "
                f"names or of positions below {n_columns}."
            ) from None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _varying_columns(rows: Rows) -> NDArray[np.bool_]:
    ends = rows.min(axis=0), rows.max(axis=0)
    return varies(*(end.toarray().ravel() if sparse.issparse(end) else end for end in ends))


def _mean_differences(rows: Rows) -> Floats:
    """Each column's mean absolute difference.

    In a sorted column, i * (n - i) pairs span the gap that follows the first i values.
    """
    n = rows.shape[0]
    n_pairs = n * (n - 1) / 2
    if not sparse.issparse(rows):
        below = np.arange(1.0, n)
        shares = below * (n - below) / n_pairs
        return np.concatenate(
            [(np.diff(np.sort(part)) * shares).sum(axis=1) for part in _dense_columns(rows)]
        )
    # All of a column's missing zeros are one entry that counts many times.
    n_columns = rows.shape[1]
    n_zeros = n - np.bincount(rows.indices, minlength=n_columns)
    columns = np.concatenate([rows.indices, np.arange(n_columns)])
    values = np.concatenate([rows.data, np.zeros(n_columns)])
    order = np.lexsort((values, columns))
    counts = np.concatenate([np.ones(rows.nnz, np.int64), n_zeros])
    below = (np.cumsum(counts[order]) % n)[:-1].astype(np.float64)  # 0 between two columns
    spanned = np.diff(values[order]) * (below * (n - below) / n_pairs)
    return np.asarray(np.bincount(columns[order][:-1], spanned, n_columns), np.float64)


def _mean_squared_differences(rows: Rows) -> Floats:
    """Each column's mean squared difference, which is twice its variance."""
    n = rows.shape[0]
    if not sparse.issparse(rows):
        # Without its first value, a constant column has no variance even after rounding.
        parts = [(part - part[:, :1]).var(axis=1) for part in _dense_columns(rows)]
        return np.concatenate(parts) * (2 * n / (n - 1))
    return mean_variance_axis(rows, axis=0)[1] * (2 * n / (n - 1))


def _dense_columns(rows: Rows) -> Iterable[Floats]:
    columns = rows.T
    return (np.ascontiguousarray(columns[part], np.float64) for part in row_blocks(columns))
