"""Imputation and scaling that are fitted on one set of rows and applied to others."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from hubkit._core import check_choice
from hubkit.preprocessing._steps import (
    IMPUTATIONS,
    SCALINGS,
    FoldImputer,
    check_step,
    preprocessing_steps,
)


class Preparation:
    """Fitted on `X`, which becomes `train`. Rows that need nothing are not copied."""

    def __init__(self, X: Any, scale: Any, impute: str | None) -> None:
        check_step("scale", scale, SCALINGS)
        self._raw, self._scale = X, scale
        self._strategy = impute and check_choice("impute", impute, IMPUTATIONS)
        # Fitted when the first value is missing, which may be in the last of the other rows.
        self._imputer: FoldImputer | None = None
        self.train = self._filled(X)
        self._scalers = [clone(s).fit(self.train) for s in preprocessing_steps(X, None, scale)]
        self.train = self._scaled(self.train)

    def transform(self, X: Any) -> Any:
        return self._scaled(self._filled(X))

    def words(self) -> str:
        words = f"{self._scale} scaling" if self._scale else "unscaled features"
        if self._imputer is None:
            return words
        return f"{words}, missing values filled with the {self._strategy}".replace("_", " ")

    def _filled(self, X: Any) -> Any:
        if self._imputer is None and self._strategy and _has_missing(X):
            self._imputer = FoldImputer(self._strategy).fit(self._raw)
        return X if self._imputer is None else self._imputer.transform(X)

    def _scaled(self, X: Any) -> Any:
        for scaler in self._scalers:
            X = scaler.transform(X)
        return X


def _has_missing(X: Any) -> bool:
    values = X.data if sparse.issparse(X) else X
    # A minimum passes NaN on, and makes no copy of a memory-mapped file.
    return bool(values.size and np.isnan(values.min()))
