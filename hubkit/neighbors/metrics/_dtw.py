"""Dynamic time warping."""

import math
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, Picklable, blocks, counted, run_tasks, thread_count
from hubkit.datasets import Nominal
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, RowsLike, read_only
from hubkit.neighbors.exact._series import CELLS_PER_TASK, SeriesSearch
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._series_rows import SeriesRows, series_rows
from hubkit.neighbors.metrics._warping import TENTH, Warping, empty_batch, measure_candidates

_NO_BAND = 2**40


@dataclass(frozen=True)
class DTW(Picklable):
    """Dynamic time warping within a Sakoe-Chiba band, ``metric="dtw"``.

    The distance is the least sum of ``abs(a - b) ** power`` along a path through two series, to the
    power ``1 / power``. All channels share one path, and nothing is normalised. Series come as the
    rows of a 2-D array, as an array of (series, channels, steps), or as a list, in which lengths
    may differ. NaN at the end of a series is padding.

    Parameters
    ----------
    radius : int, optional
        How many steps a path may stray from the diagonal, beyond the difference in length. By
        default a tenth of the longer of the two series, rounded up; ``math.inf`` is no band.
    power : float, default=2
        With 2, a radius of 0 gives Euclidean distance, and with 1 Manhattan distance.

    References
    ----------
    Sakoe and Chiba (1978), Dynamic programming algorithm optimization for spoken word recognition,
    IEEE Transactions on Acoustics, Speech, and Signal Processing 26.

    Examples
    --------
    >>> import hubkit as hk
    >>> series = [[0, 3, 0, 0], [0, 0, 3, 0], [0, 1, 0]]
    >>> hk.DTW(radius=1).pairwise(series[:1], series)
    array([[0., 0., 2.]])
    >>> hk.neighbor_graph(series, 1, metric="dtw").indices.ravel()
    array([1, 0, 0])
    """

    radius: float | None = None
    power: float = 2

    def __post_init__(self) -> None:
        radius, power = self.radius, self.power
        if radius is not None and not (
            _is_number(radius) and (radius == math.inf or (radius >= 0 and radius % 1 == 0))
        ):
            raise ValueError(
                "radius must be a whole number of steps from 0, None for a tenth of the longer "
                f"series, or math.inf for no band; got {radius!r}."
            )
        if not (_is_number(power) and 0 < power < math.inf):
            raise ValueError(f"power must be a finite number above 0, got {power!r}.")

    def pairwise(self, queries: RowsLike, items: RowsLike) -> Floats:
        """Return the distances from each query, a row each, to each item.

        Parameters
        ----------
        queries, items : array-like or list of series
            Each series is its steps, or an array of (channels, steps).
        """
        return WarpingMetric(self).pairwise(queries, items)


@dataclass(frozen=True, repr=False)
class WarpingMetric(Metric):
    """What a `DTW` resolves to, since a metric's own `power` is Minkowski's."""

    settings: DTW
    n_channels: int = 0  # of the items, once it is fitted

    takes_series = converts_input = allow_nan = is_thread_safe = True
    same_width = False
    cost = 20

    @property
    def name(self) -> str:  # type: ignore[override]
        given = (each for each in fields(DTW) if getattr(self.settings, each.name) != each.default)
        shown = ", ".join(f"{each.name}={getattr(self.settings, each.name):g}" for each in given)
        return f"dtw({shown})" if shown else "dtw"

    @property
    def cache_key(self) -> str:
        return f"{self.name} {tuple(self._warping())}"

    def as_rows(self, X: RowsLike, name: str = "X") -> SeriesRows:
        return series_rows(X, name)

    def mark_nominal(self, X: Rows, nominal: Nominal) -> Rows:
        if nominal:
            raise ValueError("Nominal features are no steps of a series; use metric='heom'.")
        return X

    def fit(self, items: RowsLike, y: ArrayLike | None = None) -> Self:
        return replace(self, n_channels=self.as_rows(items).n_channels)

    def pairwise(self, queries: RowsLike, items: RowsLike) -> Floats:
        rows, query_rows = self.as_rows(items), self.as_rows(queries, "queries")
        fitted = self.fit(rows)
        fitted.check_rows(query_rows, "queries")
        everything = np.broadcast_to(np.arange(len(rows)), (len(query_rows), len(rows)))
        return fitted.candidate_distances(rows, query_rows, everything, thread_count(None))

    def unit_cube_diameter(self, n_features: int) -> None:
        return None

    def check_items(self, items: Rows) -> None:
        """Items may have any number of channels."""

    def check_rows(self, rows: Rows, name: str) -> None:
        n_channels = getattr(rows, "n_channels", self.n_channels)
        if self.n_channels and n_channels != self.n_channels:
            raise ValueError(
                f"The series of {name} have {counted(n_channels, 'channel')}, but the items have "
                f"{self.n_channels}; give both as (series, channels, steps)."
            )

    def check_distances(self, farthest: Floats) -> None:
        if np.isinf(farthest).any():
            raise ValueError("DTW distances are too large for float64; rescale the series.")

    def all_distances(self, queries: Rows, items: Rows) -> Floats:
        everything = np.broadcast_to(np.arange(len(items)), (len(queries), len(items)))
        return self.candidate_distances(items, queries, everything, 1)

    def candidate_distances(
        self, items: Rows, queries: Rows, candidates: Integers, n_threads: int
    ) -> Floats:
        out, items, warping = np.empty(candidates.shape), read_only(items), self._warping()
        no_envelope = read_only(np.empty((0, 0)))

        def measure(block: slice) -> None:
            rows, listed = read_only(queries[block]), read_only(candidates[block], np.int64)
            batch = empty_batch(items.shape[1])
            measure_candidates(warping, rows, no_envelope, items, listed, batch, out[block])

        n_listed = max(1, candidates.shape[1])
        cells = n_listed * items.shape[1] * queries.shape[1] // warping.n_channels
        size = min(CELLS_PER_TASK // cells, BLOCK_VALUES // n_listed)
        run_tasks(measure, blocks(len(candidates), size), n_threads)
        self.check_distances(out)
        return out

    def exact_method(self, items: Rows, n_queries: int) -> SeriesSearch:
        return SeriesSearch(items, self._warping())

    def _warping(self) -> Warping:
        radius = self.settings.radius
        steps = TENTH if radius is None else int(min(radius, _NO_BAND))
        return Warping(steps, float(self.settings.power), self.n_channels or 1)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
