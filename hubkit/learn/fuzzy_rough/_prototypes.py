"""Instance selection by fuzzy-rough lower membership."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, kernel
from hubkit.datasets import NominalLike
from hubkit.learn._selection import Selector
from hubkit.learn.fuzzy_rough._ranges import RangeScaling
from hubkit.learn.voting._tally import TIE_TOLERANCE
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborIndex, Rows

MAX_FUZZY_ROUGH_ROWS = 100_000


class FuzzyRoughSelector(Selector):
    """Fuzzy-rough prototype selection (Verbiest, Cornelis and Herrera).

    It keeps the rows whose lower membership in their own class reaches a threshold, chosen for the
    best leave-one-out 1-NN accuracy. That can drop a whole class. Features are divided by their
    ranges. Every pair of rows is measured, in blocks; more than 100 000 rows are refused.

    Parameters
    ----------
    nominal : list of lists of int, optional
        The columns of each nominal feature, such as a data set's `nominal`, so that a mismatch
        counts 1.
    metric : str or metric, default="manhattan"
        A distance that has a largest value on the unit cube; "gower" and "heom" serve for mixed
        columns and missing values.
    backend : str or backend, default="exact"
        No backend can spare a pair, so the result is exact with any.
    cache : bool, path or GraphCache, default=True
        No cache can spare a pair either.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    sample_indices_ : ndarray
        The row numbers kept, ascending.
    scores_ : ndarray of shape (n_samples,)
        Each row's quality: its lower membership in its own class.
    threshold_ : float
        The least quality kept.

    References
    ----------
    Verbiest, Cornelis and Herrera, "OWA-FRPS: a prototype selection method based on ordered
    weighted average fuzzy rough set theory", RSFDGrC 2013.

    Examples
    --------
    >>> import hubkit as hk
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12]], [0, 0, 1, 0, 1, 1, 1]
    >>> hk.FuzzyRoughSelector().fit(X, y).sample_indices_
    array([0, 1, 3, 4, 5, 6])
    """

    nominal: NominalLike = None

    def __init__(
        self,
        *,
        nominal: NominalLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.nominal = nominal
        self._set_search(metric, backend, cache, n_jobs)

    def _select(self, rows: Rows, codes: Integers) -> tuple[Floats, NDArray[np.intp]]:
        if len(codes) > MAX_FUZZY_ROUGH_ROWS:
            raise ValueError(
                f"FuzzyRoughSelector measures every pair of rows, and takes at most "
                f"{MAX_FUZZY_ROUGH_ROWS:,}; got {len(codes):,}. Use a sample, or InsightSelector."
            )
        scaling = RangeScaling(rows, self.metric, self.nominal)
        index = replace(self._search(), metric=scaling.metric).index(scaling.apply(rows))
        quality = _lower_memberships(index, codes, scaling.diameter)

        # Every threshold keeps a prefix of this ranking, so one pass scores them all.
        ranking = np.argsort(-quality, kind="stable")
        correct = np.zeros(len(codes), np.int64)
        for block, distances in index.distance_blocks(index.items):
            _count_correct(distances / scaling.diameter, block.start, ranking, codes, correct)
        # Scaling rounds equal distances apart, and with them equal qualities.
        ranked = quality[ranking]
        ends = np.flatnonzero(np.append(ranked[:-1] - ranked[1:] > TIE_TOLERANCE, True))
        ends = ends[ends >= 1][::-1]  # largest set first, which wins a tie
        self.threshold_ = float(ranked[ends[correct[ends].argmax()]])
        return quality, np.flatnonzero(quality >= self.threshold_)


def _lower_memberships(index: NeighborIndex, codes: Integers, diameter: float) -> Floats:
    """Each row's mean distance to all rows of other classes, the i-th nearest weighing 1/i."""
    weights = 1 / np.arange(1, len(codes) + 1)
    totals = np.cumsum(weights)[len(codes) - np.bincount(codes) - 1]
    sums = np.empty(len(codes))
    for block, distances in index.distance_blocks(index.items):
        cut = np.minimum(distances / diameter, 1)
        cut[codes[block, None] == codes] = np.inf
        cut.sort(axis=1)
        sums[block] = (np.where(cut < np.inf, cut, 0) * weights).sum(axis=1)
    return sums / totals[codes]


@kernel
def _count_correct(
    distances: Floats, first_row: int, ranking: Integers, codes: Integers, correct: Integers
) -> None:
    """Add 1 to `correct[p]` for each row that 1-NN among `ranking[: p + 1]` labels rightly."""
    for offset in range(distances.shape[0]):
        row = first_row + offset
        least, nearest, is_right = np.inf, len(codes), False
        for place in range(len(ranking)):
            other = ranking[place]
            distance = distances[offset, other]
            margin = TIE_TOLERANCE if other < nearest else -TIE_TOLERANCE  # a tie: the lower row
            if other != row and distance <= least + margin:
                least, nearest, is_right = distance, other, codes[other] == codes[row]
            correct[place] += is_right
