"""What a `metric` argument means."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

from hubkit._core import Picklable
from hubkit.neighbors.metrics import _compiled
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._bits import BIT_METRICS
from hubkit.neighbors.metrics._dtw import DTW, WarpingMetric
from hubkit.neighbors.metrics._mixed import HEOM, HVDM, Gower
from hubkit.neighbors.metrics._precomputed import PrecomputedMetric
from hubkit.neighbors.metrics._scipy import SCIPY_NAMES, FunctionMetric, ScipyMetric

_OURS = (
    _compiled.ManhattanMetric(),
    _compiled.EuclideanMetric(),
    _compiled.CosineMetric(),
    _compiled.ChebyshevMetric(),
    _compiled.InnerProductMetric(),
    PrecomputedMetric(),
    HEOM(),
    Gower(),
    HVDM(),
    WarpingMetric(DTW()),
)
METRICS: dict[str, Metric] = {
    metric.name: metric for metric in (*map(ScipyMetric, SCIPY_NAMES), *BIT_METRICS, *_OURS)
}
# Minkowski's p is 2 by default in SciPy and scikit-learn.
_ALIASES = {
    "cityblock": "manhattan",
    "l1": "manhattan",
    "l2": "euclidean",
    "minkowski": "euclidean",
}


@dataclass(frozen=True)
class Minkowski(Picklable):
    """The distance (Σ abs(x − y)^p)^(1/p), for any p > 0.

    Parameters
    ----------
    p : float
        The power. 1, 2 and infinity are Manhattan, Euclidean and Chebyshev distance.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.neighbor_graph([[0, 0], [1, 1]], 1, metric=hk.Minkowski(0.5)).distances[0]
    array([4.])
    """

    p: float

    def __post_init__(self) -> None:
        if not isinstance(self.p, Real) or not self.p > 0:
            raise ValueError(f"Minkowski needs p > 0, got {self.p!r}.")


MetricLike = str | Minkowski | DTW | Metric | Callable[..., float]


def resolve_metric(metric: MetricLike) -> Metric:
    """Check a `metric` argument."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, DTW):
        return WarpingMetric(metric)
    if isinstance(metric, Minkowski):
        p = float(metric.p)
        named = [known for known in _OURS if known.power == p]
        return named[0] if named else _compiled.PowerMetric(f"minkowski(p={p!r})", p)
    if callable(metric):
        name = getattr(metric, "__name__", type(metric).__name__)
        like = METRICS.get(name, Metric)  # scipy.spatial.distance.euclidean is Euclidean
        allow_nan = bool(getattr(metric, "allow_nan", False))
        return FunctionMetric(name, metric, like.is_signed, like.is_angular, like.power, allow_nan)
    if isinstance(metric, str) and (name := _ALIASES.get(metric, metric)) in METRICS:
        return METRICS[name]
    raise ValueError(
        f"Unknown metric {metric!r}; choose {', '.join(known.name for known in _OURS)}, "
        "packed_hamming, packed_jaccard, Minkowski(p), a function, or one of SciPy's: "
        f"{', '.join(SCIPY_NAMES)}."
    )
