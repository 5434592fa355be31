"""Imputation and then scaling, fitted on one set of rows and applied to others."""

from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from hubkit._core import Integers
from hubkit.neighbors import Rows, check_rows

SCALINGS = ("minmax", "standard")
IMPUTATIONS = ("mean", "median", "most_frequent")


class Transformer(Protocol):
    """A scikit-learn transformer."""

    def fit(self, X: Any, y: Any = ..., /) -> Any: ...

    def transform(self, X: Any, /) -> Any: ...


StepLike = str | Transformer | None  # what `impute` and `scale` take


def check_preprocessing(impute: StepLike, scale: StepLike) -> None:
    """Refuse an option that is neither a known name nor a transformer."""
    for name, step, choices in (("scale", scale, SCALINGS), ("impute", impute, IMPUTATIONS)):
        if step is None or (isinstance(step, str) and step in choices):
            continue
        if isinstance(step, type) or not (hasattr(step, "fit") and hasattr(step, "transform")):
            raise ValueError(f"{name} must be {', '.join(choices)} or a transformer; got {step!r}.")


def preprocessing_steps(X: Rows, impute: StepLike, scale: StepLike) -> list[Transformer]:
    """The unfitted transformers that rows of `X` go through. Complete rows need no imputer."""
    check_preprocessing(impute, scale)
    if isinstance(impute, str):
        impute = _Imputer(impute) if _has_missing(X) else None
    if isinstance(scale, str) and scale == "standard":
        scale = StandardScaler(with_mean=not sparse.issparse(X))
    elif isinstance(scale, str):
        scale = _SparseRangeScaler() if sparse.issparse(X) else MinMaxScaler()
    return [step for step in (impute, scale) if step is not None and not isinstance(step, str)]


class Preprocessor:
    """Copies of `steps`, fitted on the rows that become `train`. With no step nothing is copied.

    With `labels` it makes the calls that a `Pipeline` makes.
    """

    def __init__(
        self, steps: list[Transformer], train: Rows, labels: ArrayLike | None = None
    ) -> None:
        self._steps = [clone(step) for step in steps]
        self._deferred: tuple[_Imputer, Rows] | None = None
        for step in self._steps:
            if labels is None:
                train = step.fit(train).transform(train)
            elif hasattr(step, "fit_transform"):
                train = step.fit_transform(train, labels)
            else:
                train = step.fit(train, labels).transform(train)
        self.train = train

    @classmethod
    def for_new_rows(cls, train: Rows, impute: StepLike, scale: StepLike) -> Self:
        """For rows that are yet to be read, which may miss values although `train` does not."""
        fitted = cls(preprocessing_steps(train, impute or None, scale), train)
        if impute and isinstance(impute, str) and not fitted.imputes:
            fitted._deferred = _Imputer(impute), train
        return fitted

    @property
    def imputes(self) -> bool:
        """Whether an imputation given by name has been needed so far."""
        return _imputes(self._steps)

    def transform(self, X: Rows) -> Rows:
        if self._deferred is not None and _has_missing(X):
            imputer, train = self._deferred
            self._steps, self._deferred = [imputer.fit(train), *self._steps], None
        for step in self._steps:
            X = step.transform(X)
        return X


def check_features(X: Rows, steps: list[Transformer]) -> Rows | None:
    """Refuse what `steps` will not turn into finite numbers, without fitting them.

    Returns the checked rows, with ones for the values to be imputed; or None if a step is the
    user's own, which may turn anything into numbers.
    """
    ours = (_Imputer, _SparseRangeScaler, MinMaxScaler, StandardScaler)
    if any(type(step) not in ours for step in steps):
        return None
    if _imputes(steps) and sparse.issparse(X):
        X = X.copy()
        X.data[np.isnan(X.data)] = 1
    elif _imputes(steps):
        X = np.where(pd.isna(X), 1, X)
    elif (missing := _missing_per_column(X)).any():
        raise ValueError(
            f"X has {missing.sum()} NaN, the first in column {np.flatnonzero(missing)[0]}; pass "
            "impute='mean' to fill them from each training fold."
        )
    return check_rows(X, "X")


def count_imputed(X: Rows, steps: list[Transformer]) -> int:
    """The missing values that an imputation given by name has to deal with."""
    return int(_missing_per_column(X).sum()) if _imputes(steps) else 0


class _SparseRangeScaler(MaxAbsScaler):
    """Divides by the range without a shift, which gives the distances of min-max scaling."""

    scale_: NDArray[np.floating]

    def fit(self, X: Rows, y: object = None) -> Self:
        super().fit(X)
        low, high = (
            np.ravel(end.toarray()).astype(self.scale_.dtype) for end in (X.min(0), X.max(0))
        )
        self.scale_ = np.where(high > low, high - low, 1).astype(self.scale_.dtype)
        return self


class _Imputer(TransformerMixin, BaseEstimator):
    """`SimpleImputer`, without its warning on every fold about the empty columns that it drops."""

    def __init__(self, strategy: str) -> None:
        self.strategy = strategy

    def fit(self, X: Rows, y: object = None) -> Self:
        self.kept_ = np.flatnonzero(_missing_per_column(X) < X.shape[0])
        self.imputer_ = SimpleImputer(strategy=self.strategy).fit(self._select(X))
        return self

    def transform(self, X: Rows) -> Rows:
        return self.imputer_.transform(self._select(X))

    def _select(self, X: Rows) -> Rows:
        if len(self.kept_) == X.shape[1]:
            return X
        return X.iloc[:, self.kept_] if isinstance(X, pd.DataFrame) else X[:, self.kept_]


def _imputes(steps: list[Transformer]) -> bool:
    return any(isinstance(step, _Imputer) for step in steps)


def _has_missing(X: Rows) -> bool:
    values = X.data if sparse.issparse(X) else X
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        # A minimum passes NaN on, and makes no copy of a memory-mapped file.
        return bool(values.size and np.isnan(values.min()))
    return bool(_missing_per_column(X).any())


def _missing_per_column(X: Rows) -> Integers:
    if sparse.issparse(X):
        return np.bincount(X.indices[pd.isna(X.data)], minlength=X.shape[1])
    return np.asarray(pd.isna(X).sum(axis=0))
