"""Imputation and then scaling, fitted on one set of rows and applied to others."""

from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from hubkit._core import varies
from hubkit.datasets import Nominal, holds_series, refuse_series
from hubkit.neighbors import METRICS, Metric, Rows, Vocabulary, is_wide

SCALINGS = ("minmax", "standard")
IMPUTATIONS = ("mean", "median", "most_frequent")
# For a method that is not ours, features are prepared as for the default metric.
_DEFAULT_METRIC = METRICS["manhattan"]
_NO_SCALING_OF_STEPS = (
    "A scaling by name would rescale each time step on its own, and so change the shapes of the "
    "series; leave scale= out, and normalise each series beforehand if need be."
)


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


def preprocessing_steps(
    X: Rows, impute: StepLike, scale: StepLike, nominal: Nominal | None = None
) -> list[Transformer]:
    """The unfitted transformers that rows of `X` go through. Complete rows need no imputer."""
    check_preprocessing(impute, scale)
    if isinstance(impute, str):
        impute = _Imputer(impute) if not holds_series(X) and _has_missing(X) else None
    if isinstance(scale, str) and holds_series(X):
        raise ValueError(_NO_SCALING_OF_STEPS)
    if isinstance(scale, str):
        if nominal:
            scale = _NumericScaler(scale)
        else:
            scale = _WideScaler(scale) if is_wide(X) else _named_scaler(scale, X)
    return [step for step in (impute, scale) if step is not None and not isinstance(step, str)]


def steps_for(steps: list[Transformer], metric: Metric | None) -> list[Transformer]:
    """`steps` without an imputation or scaling by name that `metric` has no use for."""
    by_name = (_NumericScaler, _SparseRangeScaler, RangeScaler, DeviationScaler)
    if metric is not None and metric.takes_series and any(type(s) in by_name for s in steps):
        raise ValueError(_NO_SCALING_OF_STEPS)
    if metric is not None and metric.allow_nan:
        steps = [step for step in steps if not isinstance(step, _Imputer)]
    if metric is not None and metric.scales_features:
        steps = [step for step in steps if not _is_plain_scaler(step)]
    return steps


def preparation_key(metric: Metric | None) -> tuple[object, ...]:
    """Equal for metrics to which a `Preprocessor` gives the same rows."""
    metric = metric or _DEFAULT_METRIC
    return metric.allow_nan, metric.scales_features, metric.indicator_height


class Preprocessor:
    """Copies of `steps`, fitted on the rows that become `train`. With no step nothing is copied.

    With `labels` it makes the calls that a `Pipeline` makes. The rows are for a search under
    `metric`, and the attribute `nominal` says where the steps leave the nominal features.
    """

    def __init__(
        self,
        steps: list[Transformer],
        train: Rows,
        labels: ArrayLike | None = None,
        *,
        nominal: Nominal | None = None,
        metric: Metric | None = None,
    ) -> None:
        metric, self.nominal = metric or _DEFAULT_METRIC, nominal or []
        self._metric = metric
        self._steps = [clone(step) for step in steps_for(steps, metric)]
        self._deferred: tuple[_Imputer, Rows] | None = None
        for step in self._steps:
            if isinstance(step, _NumericScaler):
                step.set_params(nominal=self.nominal, height=metric.indicator_height)
            given = train
            if labels is None:
                train = step.fit(train).transform(train)
            elif hasattr(step, "fit_transform"):
                train = step.fit_transform(train, labels)
            else:
                train = step.fit(train, labels).transform(train)
            if self.nominal:
                self.nominal = _moved(self.nominal, _sources(step, given, train))
        self.train = metric.mark_nominal(train, self.nominal)

    @classmethod
    def for_new_rows(
        cls,
        train: Rows,
        impute: StepLike,
        scale: StepLike,
        nominal: Nominal | None = None,
        metric: Metric | None = None,
    ) -> Self:
        """For rows that are yet to be read, which may miss values although `train` does not."""
        if isinstance(impute, str) and (holds_series(train) or (metric and metric.allow_nan)):
            impute = None
        steps = preprocessing_steps(train, impute or None, scale, nominal)
        fitted = cls(steps, train, nominal=nominal, metric=metric)
        if impute and isinstance(impute, str) and not fitted.imputes:
            fitted._deferred = _Imputer(impute), train
        return fitted

    @property
    def imputes(self) -> bool:
        """Whether an imputation given by name has been needed so far."""
        return _imputes(self._steps)

    def transform(self, X: Rows) -> Rows:
        if self._deferred is not None:
            refuse_series(X)
        if self._deferred is not None and _has_missing(X):
            imputer, train = self._deferred
            self._steps, self._deferred = [imputer.fit(train), *self._steps], None
        for step in self._steps:
            X = step.transform(X)
        return self._metric.mark_nominal(X, self.nominal)


def check_features(
    X: Rows, steps: list[Transformer], metric: Metric = _DEFAULT_METRIC
) -> Rows | None:
    """Refuse what `steps` will not turn into rows for `metric`, without fitting them.

    Returns the checked rows, with ones for the values to be imputed; or None if a step is the
    user's own, which may turn anything into numbers.
    """
    if not all(isinstance(step, _Imputer) or _is_plain_scaler(step) for step in steps):
        return None
    if metric.allow_nan or metric.converts_input:
        return metric.as_rows(X)
    refuse_series(X)
    if _imputes(steps) and sparse.issparse(X):
        X = X.copy()
        X.data[np.isnan(X.data)] = 1
    elif _imputes(steps):
        X = np.where(pd.isna(X), 1, X)
    elif len(missing := _missing_by_column(X)):
        raise ValueError(
            f"X has {missing.sum()} NaN, the first in column {missing.index[0]}; pass "
            "impute='mean' to fill them from each training fold."
        )
    return metric.as_rows(X)


def count_imputed(X: Rows, steps: list[Transformer], nominal: Nominal) -> int:
    """The missing values that an imputation given by name has to deal with.

    A nominal feature's gap counts once, however many columns it has.
    """
    if not _imputes(steps):
        return 0
    repeats = [column for feature in nominal for column in feature[1:]]
    return int(_missing_by_column(X).drop(repeats, errors="ignore").sum())


def _named_scaler(name: str, X: Rows) -> Any:
    if name == "standard":
        return StandardScaler(with_mean=False) if sparse.issparse(X) else DeviationScaler()
    return _SparseRangeScaler() if sparse.issparse(X) else RangeScaler()


def _is_plain_scaler(step: Transformer) -> bool:
    """Whether a step only shifts and divides each column."""
    kinds = (_NumericScaler, _SparseRangeScaler, _WideScaler, RangeScaler, DeviationScaler)
    return type(step) in (*kinds, MinMaxScaler, StandardScaler) and not getattr(step, "clip", False)


def _sources(step: Any, given: Rows, result: Rows) -> list[int | None]:
    """For each column that a fitted step gives, the one that it stands for, if there is one."""
    if isinstance(step, _Imputer):
        return list(np.delete(np.arange(np.shape(given)[1]), step.empty_))
    if not hasattr(step, "get_feature_names_out"):
        width = np.shape(result)[1]
        return list(range(width)) if width == np.shape(given)[1] else []
    names = getattr(step, "feature_names_in_", [f"x{j}" for j in range(np.shape(given)[1])])
    positions = {name: at for at, name in enumerate(names)}
    try:
        return [positions.get(name) for name in step.get_feature_names_out()]
    except AttributeError:  # a pipeline, one of whose steps has no names
        return []


def _moved(nominal: Nominal, sources: list[int | None]) -> Nominal:
    places = {source: place for place, source in enumerate(sources)}
    features = ([places[j] for j in feature if j in places] for feature in nominal)
    return [feature for feature in features if feature]


class _NumericScaler(TransformerMixin, BaseEstimator):
    """A scaling by name for the numeric columns, which keeps a nominal mismatch at 1.

    A feature with a column for each category comes with 0.5 in one of them, and gets `height`.
    """

    def __init__(self, name: str, nominal: Nominal | None = None, height: float = 0.5) -> None:
        self.name, self.nominal, self.height = name, nominal, height

    def fit(self, X: Rows, y: object = None) -> Self:
        self.scaler_ = scaler = _named_scaler(self.name, X).fit(X)
        values = X.to_numpy() if isinstance(X, pd.DataFrame) else X
        for feature in self.nominal or []:
            factor = 1.0
            if len(feature) > 1:  # a user's own indicators hold 1
                factor = self.height / (1.0 if values[:, feature].max() > 0.75 else 0.5)
            if isinstance(scaler, MinMaxScaler):
                scaler.scale_[feature], scaler.min_[feature] = factor, 0
            else:
                scaler.scale_[feature] = 1 / factor
            if isinstance(scaler, StandardScaler):
                scaler.mean_[feature] = 0
        return self

    def transform(self, X: Rows) -> Rows:
        return self.scaler_.transform(X)


class RangeScaler(MinMaxScaler):
    """Min-max scaling that makes 0 of a column in which only rounding varies."""

    def fit(self, X: Rows, y: object = None) -> Self:
        super().fit(X)
        low, high = self.data_min_, self.data_max_
        is_noise = (low < high) & ~varies(low, high)
        self.scale_[is_noise] = self.min_[is_noise] = 0
        return self


class DeviationScaler(StandardScaler):
    """Standard scaling that does likewise. Once centred, rounding would pass for a feature."""

    def fit(self, X: Rows, y: object = None) -> Self:
        super().fit(X)
        if len(unscaled := np.flatnonzero(self.scale_ == 1)):
            values = np.asarray(X)[:, unscaled].astype(np.float64)
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
            self.scale_[unscaled[(low < high) & ~varies(low, high)]] = np.inf
        return self


class _SparseRangeScaler(MaxAbsScaler):
    """Divides by the range without a shift, which gives the distances of min-max scaling."""

    scale_: NDArray[np.floating]

    def fit(self, X: Rows, y: object = None) -> Self:
        super().fit(X)
        low, high = (
            np.ravel(end.toarray()).astype(self.scale_.dtype) for end in (X.min(0), X.max(0))
        )
        self.scale_ = np.where(varies(low, high), high - low, 1).astype(self.scale_.dtype)
        return self


class _WideScaler(TransformerMixin, BaseEstimator):
    """A scaling by name that learns only of the columns in use, and leaves the others be."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: Rows, y: object = None) -> Self:
        X = X.tocsr()
        self.vocabulary_ = Vocabulary(X)
        self.scaler_ = _named_scaler(self.name, X).fit(self.vocabulary_.narrow(X))
        return self

    def transform(self, X: Rows) -> Rows:
        X = sparse.csr_matrix(X, copy=True)
        X.data = self.scaler_.transform(self.vocabulary_.narrow(X)).data
        return X


class _Imputer(TransformerMixin, BaseEstimator):
    """`SimpleImputer`, without its warning on every fold about the empty columns that it drops."""

    def __init__(self, strategy: str) -> None:
        self.strategy = strategy

    def fit(self, X: Rows, y: object = None) -> Self:
        missing = _missing_by_column(X)
        self.empty_ = missing.index[missing == X.shape[0]].to_numpy()
        X = self._select(X)
        self.vocabulary_ = Vocabulary(X) if is_wide(X) else None
        narrow = X if self.vocabulary_ is None else self.vocabulary_.narrow(X)
        self.imputer_ = SimpleImputer(strategy=self.strategy).fit(narrow)
        return self

    def transform(self, X: Rows) -> Rows:
        X = self._select(X)
        if self.vocabulary_ is None:
            return self.imputer_.transform(X)
        X = sparse.csr_matrix(X, dtype=self.imputer_.statistics_.dtype, copy=True)
        is_missing = np.isnan(X.data)
        X.data[is_missing] = self.imputer_.statistics_[self.vocabulary_.terms(X)[is_missing]]
        return X

    def _select(self, X: Rows) -> Rows:
        if not len(self.empty_):
            return X
        if is_wide(X):  # SciPy's indexing takes a number for each column
            entries = X.tocoo()
            kept = ~np.isin(entries.col, self.empty_)
            columns = entries.col[kept] - np.searchsorted(self.empty_, entries.col[kept])
            shape = X.shape[0], X.shape[1] - len(self.empty_)
            return sparse.csr_matrix((entries.data[kept], (entries.row[kept], columns)), shape)
        kept = np.delete(np.arange(X.shape[1]), self.empty_)
        return X.iloc[:, kept] if isinstance(X, pd.DataFrame) else X[:, kept]


def _imputes(steps: list[Transformer]) -> bool:
    return any(isinstance(step, _Imputer) for step in steps)


def _has_missing(X: Rows) -> bool:
    values = X.data if sparse.issparse(X) else X
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        # A minimum passes NaN on, and makes no copy of a memory-mapped file.
        return bool(values.size and np.isnan(values.min()))
    return bool(len(_missing_by_column(X)))


def _missing_by_column(X: Rows) -> pd.Series:
    """How many values each column lacks, for those that lack any, in their order."""
    if sparse.issparse(X):
        return pd.Series(X.indices[pd.isna(X.data)]).value_counts().sort_index()
    counts = pd.Series(np.asarray(pd.isna(X).sum(axis=0)))
    return counts[counts > 0]
