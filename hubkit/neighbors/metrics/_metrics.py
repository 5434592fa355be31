"""What a `metric` argument means."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import scipy
from scipy import sparse
from scipy.spatial.distance import cdist

from hubkit.neighbors._rows import Rows, kernel_rows, row_blocks

MANHATTAN, EUCLIDEAN, CHEBYSHEV, MINKOWSKI, COSINE, INNER_PRODUCT = range(6)
PRECOMPUTED, EXTERNAL = 6, 7

_KINDS = {
    "manhattan": MANHATTAN,
    "euclidean": EUCLIDEAN,
    "cosine": COSINE,
    "chebyshev": CHEBYSHEV,
    "inner_product": INNER_PRODUCT,
    "precomputed": PRECOMPUTED,
}
_ALIASES = {"cityblock": "manhattan", "l1": "manhattan", "l2": "euclidean"}
_NAMED_POWERS = {1.0: "manhattan", 2.0: "euclidean", math.inf: "chebyshev"}
_FITTED = ("mahalanobis", "seuclidean")
_BOOLEAN = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_SCIPY_NAMES = (
    *("braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "matching"),
    *("sqeuclidean", *_FITTED, *_BOOLEAN),
)


@dataclass(frozen=True)
class Minkowski:
    """The distance (Σ abs(x − y)^p)^(1/p), for any p > 0.

    Parameters
    ----------
    p : float
        The power. 1, 2 and infinity are Manhattan, Euclidean and Chebyshev distance.
    """

    p: float

    def __post_init__(self) -> None:
        if not isinstance(self.p, Real) or not self.p > 0:
            raise ValueError(f"Minkowski needs p > 0, got {self.p!r}.")


@dataclass(frozen=True)
class Metric:
    """A resolved metric. `kind` and `p` select a kernel; an external one runs through SciPy."""

    name: str
    kind: int
    p: float = 0.0
    function: Callable[..., float] | None = None
    parameters: dict[str, Any] = field(default_factory=dict, compare=False)

    @property
    def fitted_to_data(self) -> bool:
        """Whether a pair's distance depends on the other items."""
        return self.function is None and self.name in _FITTED

    @property
    def cache_key(self) -> str:
        """What decides a pair's distance. SciPy has changed its formulas between releases."""
        return f"{self.name} {scipy.__version__}" if self.kind == EXTERNAL else self.name

    def fit(self, items: Rows) -> "Metric":
        """Fix a fitted metric on the items alone; SciPy would refit it on every block."""
        if not self.fitted_to_data:
            return self
        if sparse.issparse(items):
            raise ValueError(f"metric={self.name!r} needs dense input; call toarray() first.")
        items = kernel_rows(items, as_sparse=False)  # NumPy's sums depend on the layout
        if (np.ptp(items, axis=0) == 0).any():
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

    def external_distances(self, queries: Rows, items: Rows) -> Any:
        """All distances between two small blocks, from SciPy or the user's function."""
        dense = [kernel_rows(rows, as_sparse=False) for rows in (queries, items)]
        if (function := self.function) is not None:
            # SciPy would give a function named like one of its own that metric's types and options.
            distances = cdist(*dense, lambda a, b: function(a, b))
        elif self.name in _BOOLEAN:  # on counts, SciPy's formulas give nonsense
            distances = cdist(*(rows != 0 for rows in dense), self.name)
        else:
            distances = cdist(*dense, self.name, **self.parameters)
        if not np.isfinite(distances).all():
            raise ValueError(
                f"metric {self.name!r} gives NaN or infinity for some pairs of rows; look for "
                "constant or all-zero rows, or choose another metric."
            )
        # Rounding leaves SciPy's correlation distance just below zero for equal rows.
        return distances if self.function else np.maximum(distances, 0.0)

    def check_items(self, items: Rows) -> None:
        """`check_rows`, and that a precomputed matrix holds the items' distances to each other."""
        self.check_rows(items, "X")
        if self.kind != PRECOMPUTED:
            return
        if items.shape[0] != items.shape[1]:
            raise ValueError(
                f"metric='precomputed' needs a square matrix, got shape {items.shape}."
            )
        # Only a diagonal of ones tells: a large one is a common way to mask the point itself.
        if np.allclose(items.diagonal(), 1) and items.max() < 1 + 1e-5 and items.min() < 1 - 1e-5:
            raise ValueError(
                "X is largest on its diagonal, where it is 1, so it holds similarities; "
                "metric='precomputed' takes distances, such as 1 - X."
            )

    def check_rows(self, rows: Rows, name: str) -> None:
        """Refuse rows on which this metric is undefined."""
        if self.kind == COSINE:
            _check_directions(rows, name)
        if self.kind == PRECOMPUTED:
            if sparse.issparse(rows):
                raise ValueError(
                    "metric='precomputed' takes a dense matrix of all distances; for a sparse "
                    "graph use NeighborGraph.from_sparse."
                )
            if rows.min() < 0:
                raise ValueError(
                    f"{name} holds a negative value ({rows.min():g}), but metric='precomputed' "
                    "takes distances; convert similarities, or clip rounding errors at 0."
                )


MetricLike = str | Minkowski | Metric | Callable[..., float]


def resolve_metric(metric: MetricLike) -> Metric:
    """Check a `metric` argument."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, Minkowski):
        p = float(metric.p)
        if p in _NAMED_POWERS:
            return resolve_metric(_NAMED_POWERS[p])
        return Metric(f"minkowski(p={p!r})", MINKOWSKI, p)
    if callable(metric):
        return Metric(getattr(metric, "__name__", type(metric).__name__), EXTERNAL, function=metric)
    if isinstance(metric, str):
        name = _ALIASES.get(metric, metric)
        if name == "minkowski":  # p is 2 by default in SciPy and scikit-learn
            name = "euclidean"
        if name in _KINDS or name in _SCIPY_NAMES:
            return Metric(name, _KINDS.get(name, EXTERNAL))
    raise ValueError(
        f"Unknown metric {metric!r}; choose {', '.join(_KINDS)}, Minkowski(p), a function, or one "
        f"of SciPy's: {', '.join(_SCIPY_NAMES)}."
    )


def _check_directions(rows: Rows, name: str) -> None:
    if sparse.issparse(rows):
        squares = np.asarray(rows.power(2).sum(axis=1)).ravel()
    else:
        parts = (kernel_rows(rows[block], as_sparse=False) for block in row_blocks(rows))
        squares = np.concatenate([np.einsum("ij,ij->i", part, part) for part in parts])
    # Below this, a square has lost digits to underflow.
    if squares.min() < 1e-290:
        raise ValueError(
            f"Row {squares.argmin()} of {name} is all zero, so its cosine distance is undefined; "
            "drop the row or choose another metric."
        )
