"""Fuzzy-rough feature selection."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hubkit._core import Floats, Integers, blocks, check_choice, check_count, varies
from hubkit.learn._checks import encode_classes
from hubkit.learn.fuzzy_rough._prototypes import MAX_FUZZY_ROUGH_ROWS
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, RowsLike
from hubkit.search import SearchEstimator

_BLOCK_PAIRS = 2**15  # a block's distances stay in the processor's cache


class FuzzyRoughFeatureSelector(SelectorMixin, SearchEstimator):
    """Fuzzy-rough feature selection (FRFS): add features until they tell the classes apart.

    Each step adds the feature that gives the largest positive region, which is the sum of the
    rows' lower memberships in their own classes. Features are standardised, and must be dense.

    Parameters
    ----------
    n_features : int, optional
        The most features to select. It also stops once the region is that of all features.
    weights : {"strict", "quantifier"}, default="strict"
        "strict" reads each row's nearest enemy. "quantifier" averages over all rows but the nearest
        fifth, and so stops sooner; it measures every pair, and refuses more than 100 000 rows.
    metric : str or Minkowski, default="manhattan"
        A Minkowski distance, so that no added feature brings two rows closer.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=False
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    selected_ : ndarray
        The selected columns, in the order in which they were added.
    positive_region_ : ndarray
        The size of the region after each, as a share of the rows.

    References
    ----------
    Cornelis, Verbiest and Jensen, "Ordered weighted average based fuzzy rough sets", RSKT 2010.

    Examples
    --------
    >>> import hubkit as hk
    >>> wine = hk.load("wine")
    >>> hk.FuzzyRoughFeatureSelector(2).fit_transform(wine.X, wine.y).shape
    (178, 2)
    """

    _fitted_attribute = "selected_"

    def __init__(
        self,
        n_features: int | None = None,
        *,
        weights: str = "strict",
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features = n_features
        self.weights = weights
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Choose among the columns of `X` by the labels `y`.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        power = self._search().resolved_metric.power
        if power is None:
            raise ValueError(
                f"Feature selection needs a Minkowski distance, not metric={self.metric!r}; use "
                "'manhattan', 'euclidean', 'chebyshev' or Minkowski(p)."
            )
        if sparse.issparse(X):
            raise ValueError("Feature selection takes no sparse input; call toarray() first.")
        rows = np.asarray(self._training_rows(X), np.float64)
        _, codes = encode_classes(y, n_rows := len(rows))
        most = self._check_parameters(*rows.shape)
        spreads = np.where(varies(rows.min(axis=0), rows.max(axis=0)), rows.std(axis=0), np.inf)
        columns = ((rows - rows.mean(axis=0)) / spreads).T.copy()

        def shortfalls(base: list[int], extra: list[int], open_rows: Integers) -> Floats:
            """1 less the lower membership, with each extra feature added to the base."""
            if self.weights == "quantifier":
                return _quantifier_shortfalls(columns, codes, base, extra, open_rows, power)
            return np.array([self._strict(columns[[*base, f]].T, codes, open_rows) for f in extra])

        left, open_rows, tolerance = list(range(len(columns))), np.arange(n_rows), 1e-9 * n_rows
        least = shortfalls(left[:-1], left[-1:], open_rows).sum()
        selected: list[int] = []
        missing: list[float] = []
        while len(selected) < most and (not missing or missing[-1] > least + tolerance):
            trials = shortfalls(selected, left, open_rows)
            totals = trials.sum(axis=1)
            best = int(np.argmax(totals <= totals.min() + tolerance))
            selected.append(left.pop(best))
            missing.append(totals[best])
            open_rows = open_rows[trials[best] > 0]  # a membership of 1 stays 1
        self.positive_region_ = 1 - np.array(missing) / n_rows
        self.selected_ = np.array(selected)
        return self

    def _check_parameters(self, n_rows: int, n_columns: int) -> int:
        check_choice("weights", self.weights, ("strict", "quantifier"))
        if self.weights == "quantifier" and n_rows > MAX_FUZZY_ROUGH_ROWS:
            raise ValueError(
                f"weights='quantifier' measures every pair of rows, and takes at most "
                f"{MAX_FUZZY_ROUGH_ROWS:,}; got {n_rows:,}. Use a sample, or weights='strict'."
            )
        most = n_columns if self.n_features is None else check_count("n_features", self.n_features)
        if most > n_columns:
            raise ValueError(f"n_features={most}, but X has only {n_columns} feature(s); lower it.")
        return most

    def _strict(self, rows: Floats, codes: Integers, open_rows: Integers) -> Floats:
        index = self._search().index(rows)
        enemies = index.graph(1, rows[open_rows], groups=codes, query_groups=codes[open_rows])
        assert enemies.distances is not None
        return 1 - np.minimum(enemies.distances[:, 0], 1)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, self._fitted_attribute)
        return np.isin(np.arange(self.n_features_in_), self.selected_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.sparse = True, False
        return tags


def _quantifier_shortfalls(
    columns: Floats, codes: Integers, base: list[int], extra: list[int], rows: Integers, p: float
) -> Floats:
    """Only enemies nearer than 1 fall short, and the first `n_free` of them weigh nothing."""
    t = np.clip((np.arange(len(codes) + 1) / len(codes) - 0.2) / 0.8, 0, 1)
    weights = np.diff(np.where(t <= 0.5, 2 * t**2, 1 - 2 * (1 - t) ** 2))
    n_free = int(np.argmax(weights > 0))
    # Powers of distances have the same order, and the same side of 1.
    combine, power = (np.maximum, 1.0) if p == np.inf else (np.add, p)

    def gaps(own: Floats, others: Floats) -> Floats:
        found = np.subtract.outer(own, others)
        return np.abs(found, out=found) if power == 1 else np.abs(found) ** power

    shortfalls = np.zeros((len(extra), len(rows)))
    for code in np.unique(codes[rows]):
        members, enemies = np.flatnonzero(codes[rows] == code), columns[:, codes != code].copy()
        if not base:
            for trial, feature in enumerate(extra):
                values, others = columns[feature, rows[members]], np.sort(enemies[feature])
                shortfalls[trial, members] = _shortfalls_on_a_line(values, others, weights, n_free)
            continue
        for block in blocks(len(members), _BLOCK_PAIRS // enemies.shape[1]):
            places = members[block]
            own, so_far = columns[:, rows[places]], np.zeros((len(places), enemies.shape[1]))
            for feature in base:
                combine(so_far, gaps(own[feature], enemies[feature]), out=so_far)
            for trial, feature in enumerate(extra):
                powers = gaps(own[feature], enemies[feature])
                n_near = (combine(powers, so_far, out=powers) < 1).sum(axis=1, dtype=np.int32)
                short, end = n_near > n_free, n_near.max()
                if end > n_free:
                    nearest = np.sort(powers[short], axis=1)[:, n_free:end]
                    losses = 1 - np.minimum(nearest, 1) ** (1 / power)
                    shortfalls[trial, places[short]] = losses @ weights[n_free:end]
    return shortfalls


def _shortfalls_on_a_line(values: Floats, enemies: Floats, weights: Floats, n_free: int) -> Floats:
    """With one feature and sorted `enemies`, those that weigh lie on either side of the free."""
    first = np.searchsorted(enemies, values - 1)
    n_weighed = np.searchsorted(enemies, values + 1) - first - n_free
    shortfalls, short = np.zeros(len(values)), np.flatnonzero(n_weighed > 0)
    if not len(short):
        return shortfalls
    short = short[np.argsort(n_weighed[short])]  # so that a block's rows are about as wide
    midpoints = (enemies[: len(enemies) - n_free] + enemies[n_free:]) / 2
    first_free = np.clip(np.searchsorted(midpoints, values), first, first + n_weighed)
    padded = np.append(enemies, np.inf)
    for block in blocks(len(short), _BLOCK_PAIRS // n_weighed.max()):
        rows = short[block, None]
        places = first[rows] + np.arange(width := n_weighed[rows].max())
        places += n_free * (places >= first_free[rows])
        distances = np.sort(np.abs(padded.take(places, mode="clip") - values[rows]), axis=1)
        shortfalls[short[block]] = (1 - np.minimum(distances, 1)) @ weights[n_free:][:width]
    return shortfalls
