"""Instance selection: keeping the training rows that serve a neighbour classifier best."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import Tags, _safe_indexing

from hubkit._core import Floats, Integers, Seed, check_choice, check_count
from hubkit.hubness import occurrences
from hubkit.learn._checks import check_neighbor_count, check_number, encode_classes, share_of
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    MetricLike,
    Rows,
    RowsLike,
    Ties,
    own_columns,
    with_own_columns,
)
from hubkit.search import SearchEstimator

CRITERIA: dict[str, Callable[[Any, Any], Any]] = {
    "good": lambda good, bad: good,
    "good_share": lambda good, bad: good / (good + bad + 1),
    "penalized": lambda good, bad: good - 2 * bad,
    "net_share": lambda good, bad: (good - bad) / (good + bad + 1),
}


Features = TypeVar("Features", bound=RowsLike)
Targets = TypeVar("Targets", bound=ArrayLike)


class Selector(SearchEstimator):
    """The part of imbalanced-learn's sampler interface that its pipeline calls."""

    _fitted_attribute = "sample_indices_"

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Score the rows `X` with labels `y`, and choose `sample_indices_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        rows = self._training_rows(X)
        _, codes = encode_classes(y, rows.shape[0])
        self.scores_, self.sample_indices_ = self._select(rows, codes)
        return self

    def fit_resample(self, X: Features, y: Targets) -> tuple[Features, Targets]:
        """Fit, and return the chosen rows of `X` and `y`, unscaled and in their given order.

        Precomputed distances keep all their columns. Any of hubkit's estimators that is fitted on
        the result reads only those of the chosen rows, in its queries too. `KeptColumns` does that
        for other libraries' estimators.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        kept = self.fit(X, y).sample_indices_
        rows = _take(X, kept)
        if self._is_precomputed():
            columns = own_columns(X)
            rows = with_own_columns(rows, kept if columns is None else columns[kept])
        return rows, _take(y, kept)

    def _select(self, rows: Rows, codes: Integers) -> tuple[Floats, NDArray[np.intp]]:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class InsightSelector(Selector):
    """INSIGHT (Buza, Nanopoulos and Schmidt-Thieme): keep the points that are good neighbours.

    INSIGHT also recounts the occurrences of the kept points with all training points as queries.
    That count cannot pass through `fit_resample`: a hubness-aware classifier later in a pipeline
    counts among the kept points alone.

    Parameters
    ----------
    n_neighbors : int, default=1
        The k at which occurrences are counted.
    criterion : {"good", "good_share", "penalized", "net_share"}, default="good"
        The score: GN, GN / (N + 1), GN - 2 BN or (GN - BN) / (N + 1).
    n_keep : int, optional
        How many of the best points to keep. By default, the fewest that reach `coverage`. Either
        way, the best point of each class that is then missing is added.
    coverage : float, default=0.7
        The share of all occurrences that the kept points must hold.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    sample_indices_ : ndarray
        The row numbers kept, ascending.
    scores_ : ndarray of shape (n_samples,)
        Each row's score.

    References
    ----------
    Buza, Nanopoulos and Schmidt-Thieme, "INSIGHT: efficient and effective instance selection for
    time-series classification", PAKDD 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> X, y = [[0], [1], [3], [10], [11], [13]], [0, 0, 0, 1, 1, 1]
    >>> hk.InsightSelector(n_keep=2).fit_resample(X, y)
    ([[1], [11]], [0, 1])
    """

    def __init__(
        self,
        n_neighbors: int = 1,
        *,
        criterion: str = "good",
        n_keep: int | None = None,
        coverage: float = 0.7,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.criterion = criterion
        self.n_keep = n_keep
        self.coverage = coverage
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def _select(self, rows: Rows, codes: Integers) -> tuple[Floats, NDArray[np.intp]]:
        n_rows = len(codes)
        k = check_neighbor_count(self.n_neighbors, n_rows)
        score = CRITERIA[check_choice("criterion", self.criterion, CRITERIA)]
        needed = share_of(check_number("coverage", self.coverage, 0, 1), k * n_rows)
        if self.n_keep is not None and check_count("n_keep", self.n_keep) > n_rows:
            raise ValueError(f"n_keep={self.n_keep} but n_samples={n_rows}; lower n_keep.")

        counts = occurrences(self._search().index(rows, codes).graph(k), codes)
        scores = score(counts.good, counts.bad).astype(np.float64)
        ranking = np.argsort(-scores, kind="stable")
        n_keep = self.n_keep or np.searchsorted(np.cumsum(counts.total[ranking]), needed) + 1
        _, best_of_class = np.unique(codes[ranking], return_index=True)
        return scores, np.union1d(ranking[:n_keep], ranking[best_of_class])


def _take(values: Any, rows: NDArray[np.intp]) -> Any:
    return values.tocsr()[rows] if sparse.issparse(values) else _safe_indexing(values, rows)
