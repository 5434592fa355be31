"""Imputation and scaling, fitted on each training fold."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

SCALINGS = ("minmax", "standard")
IMPUTATIONS = ("mean", "median", "most_frequent")


class SparseRangeScaler(MaxAbsScaler):
    """Divides by the range without a shift, which gives the distances of min-max scaling."""

    scale_: NDArray[Any]

    def fit(self, X: Any, y: Any = None) -> Self:
        super().fit(X)
        low, high = (
            np.ravel(end.toarray()).astype(self.scale_.dtype) for end in (X.min(0), X.max(0))
        )
        self.scale_ = np.where(high > low, high - low, 1).astype(self.scale_.dtype)
        return self


class FoldImputer(TransformerMixin, BaseEstimator):
    """`SimpleImputer`, without its warning on every fold about the empty columns that it drops."""

    def __init__(self, strategy: str) -> None:
        self.strategy = strategy

    def fit(self, X: Any, y: Any = None) -> Self:
        self.kept_ = np.flatnonzero(missing_per_column(X) < X.shape[0])
        self.imputer_ = SimpleImputer(strategy=self.strategy).fit(self._select(X))
        return self

    def transform(self, X: Any) -> Any:
        return self.imputer_.transform(self._select(X))

    def _select(self, X: Any) -> Any:
        if len(self.kept_) == X.shape[1]:
            return X
        return X.iloc[:, self.kept_] if isinstance(X, pd.DataFrame) else X[:, self.kept_]


def check_step(name: str, step: Any, choices: tuple[str, ...]) -> None:
    """Refuse a `scale` or `impute` that is neither a known name nor a transformer."""
    is_transformer = hasattr(step, "fit") and hasattr(step, "transform")
    if step is None or (isinstance(step, str) and step in choices):
        return
    if isinstance(step, type) or not is_transformer:
        raise ValueError(f"{name} must be {', '.join(choices)} or a transformer; got {step!r}.")


def preprocessing_steps(X: Any, impute: Any, scale: Any) -> list[Any]:
    """The unfitted transformers that each fold of `X` goes through."""
    if isinstance(impute, str):
        impute = FoldImputer(impute) if missing_per_column(X).any() else None
    if isinstance(scale, str) and scale == "standard":
        scale = StandardScaler(with_mean=not sparse.issparse(X))
    elif isinstance(scale, str):
        scale = SparseRangeScaler() if sparse.issparse(X) else MinMaxScaler()
    return [step for step in (impute, scale) if step is not None]


def is_our_step(step: Any) -> bool:
    """Whether `step` is of a kind that `preprocessing_steps` makes: numbers in, numbers out."""
    return type(step) in (FoldImputer, SparseRangeScaler, MinMaxScaler, StandardScaler)


def preprocess(steps: list[Any], train: Any, labels: NDArray[Any], test: Any) -> tuple[Any, Any]:
    """Transform training and test rows with the calls that a `Pipeline` makes."""
    for step in map(clone, steps):
        if hasattr(step, "fit_transform"):
            train = step.fit_transform(train, labels)
        else:
            train = step.fit(train, labels).transform(train)
        test = step.transform(test)
    return train, test


def missing_per_column(X: Any) -> NDArray[np.int64]:
    """Count the NaNs in each column."""
    if sparse.issparse(X):
        return np.bincount(X.indices[pd.isna(X.data)], minlength=X.shape[1])
    return np.asarray(pd.isna(X).sum(axis=0))


def take_rows(X: Any, rows: NDArray[np.int64], columns: NDArray[np.int64] | None = None) -> Any:
    """Some rows of an array, CSR matrix or data frame, and of a square one some columns too."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows] if columns is None else X.iloc[rows, columns]
    return X[rows] if columns is None else X[np.ix_(rows, columns)]
