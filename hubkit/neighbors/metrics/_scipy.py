"""Metrics that SciPy's `cdist` measures: its own, and a user's function of two rows."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.distance import cdist

from hubkit._core import Floats, varies
from hubkit.neighbors._rows import Rows, kernel_rows
from hubkit.neighbors.metrics._base import Metric

_FITTED = ("mahalanobis", "seuclidean")
_SQUARED = ("correlation", "cosine", "sqeuclidean")
_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
SCIPY_NAMES = (
    *("braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "matching"),
    *("sqeuclidean", *_FITTED, *_BOOLEAN),
)


@dataclass(frozen=True, repr=False)
class ScipyMetric(Metric):
    name: str
    parameters: dict[str, Any] = field(default_factory=dict, compare=False)
    is_thread_safe = True

    @property
    def fitted_to_data(self) -> bool:  # type: ignore[override]
        return self.name in _FITTED

    @property
    def is_squared(self) -> bool:  # type: ignore[override]
        return self.name in _SQUARED

    @property
    def cache_key(self) -> str:
        return f"{self.name} {scipy.__version__}"  # its formulas have changed between releases

    def pairwise(self, queries: Floats, items: Floats) -> Floats:
        if self.name in _BOOLEAN:  # on counts, SciPy's formulas give nonsense
            queries, items = queries != 0, items != 0
        distances = cdist(queries, items, self.name, **self.parameters)
        # Rounding leaves the correlation distance just below zero for equal rows.
        return np.maximum(distances, 0.0, out=distances, where=distances > -np.inf)

    def unit_cube_diameter(self, n_features: int) -> float | None:
        return 2.0 if self.name == "correlation" else super().unit_cube_diameter(n_features)

    def fit(self, items: Rows, y: ArrayLike | None = None) -> Self:
        """Fix the parameters on the items alone; SciPy would refit them on every block."""
        if not self.fitted_to_data:
            return self
        if sparse.issparse(items):
            raise ValueError(f"metric={self.name!r} needs dense input; call toarray() first.")
        items = kernel_rows(items, as_sparse=False)  # NumPy's sums depend on the layout
        if not varies(items.min(axis=0), items.max(axis=0)).all():
            raise ValueError(f"metric={self.name!r} is undefined for a constant column; drop it.")
        if self.name == "seuclidean":
            return replace(self, parameters={"V": items.var(axis=0, ddof=1)})
        if np.linalg.matrix_rank(np.corrcoef(items, rowvar=False)) < items.shape[1]:
            raise ValueError(
                "metric='mahalanobis' needs an invertible covariance; drop dependent columns, or "
                "use more rows than features."
            )
        inverse = np.linalg.inv(np.atleast_2d(np.cov(items, rowvar=False)))
        return replace(self, parameters={"VI": inverse})


@dataclass(frozen=True, repr=False)
class FunctionMetric(Metric):
    name: str
    function: Callable[..., float]
    is_signed: bool = False
    is_angular: bool = False
    power: float | None = None
    allow_nan: bool = False

    @property
    def is_squared(self) -> bool:  # type: ignore[override]
        return self.name in _SQUARED

    def pairwise(self, queries: Floats, items: Floats) -> Floats:
        # SciPy would give a function named like one of its own that metric's types and options.
        return cdist(queries, items, lambda a, b: self.function(a, b))
