"""Outliers as the points that few others list."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from hubkit._core import Floats, Integers, Seed, check_choice
from hubkit.hubness import occurrences
from hubkit.learn._checks import check_contamination, check_neighbor_count, share_of
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, RowsLike, Ties
from hubkit.search import SearchEstimator

# Blends are counted in whole twentieths, so that rounding cannot split a tie.
STEPS = 20


def _for_new_rows(detector: "AntiHubDetector") -> bool:
    if not detector.novelty:
        raise AttributeError(
            "Scoring new rows needs novelty=True; for the training rows use fit_predict and "
            "outlier_scores_."
        )
    return True


def _for_training_rows(detector: "AntiHubDetector") -> bool:
    if detector.novelty:
        raise AttributeError("fit_predict needs novelty=False; for new rows use fit, then predict.")
    return True


class AntiHubDetector(OutlierMixin, SearchEstimator):
    """AntiHub and AntiHub² (Radovanović et al.): an outlier is seldom anyone's neighbour.

    As with scikit-learn's `LocalOutlierFactor`, `fit_predict` judges the training rows, and with
    `novelty=True` `predict`, `decision_function` and `score_samples` judge new ones.

    Parameters
    ----------
    n_neighbors : int, default=5
        The k at which occurrences are counted. A larger k leaves fewer ties.
    method : {"antihub", "antihub2"}, default="antihub"
        "antihub2" blends a point's count with the sum of its neighbours' counts, to break ties.
    contamination : float, default=0.05
        The share of training rows to flag. Rows that tie with the last of them are flagged too.
    novelty : bool, default=False
        Whether to judge new rows. A new row's count is that of the training rows that would list
        it, which takes its distance to each of them.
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
    outlier_scores_ : ndarray of shape (n_samples,)
        1 / (count + 1) for each training row: higher is more outlying.
    occurrences_ : ndarray of shape (n_samples,)
        N_k.
    neighbor_share_ : float
        The neighbours' share of the blend; 0 for "antihub".
    offset_ : float
        `decision_function` is `score_samples` minus this.

    References
    ----------
    Radovanović et al., "Reverse nearest neighbors in unsupervised distance-based outlier
    detection", IEEE TKDE, 2015.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.AntiHubDetector(2, contamination=0.2).fit_predict([[0], [1], [3], [4], [20]])
    array([ 1,  1,  1,  1, -1])
    """

    _fitted_attribute = "offset_"

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        method: str = "antihub",
        contamination: float = 0.05,
        novelty: bool = False,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.method = method
        self.contamination = contamination
        self.novelty = novelty
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Count the occurrences of the rows `X`, and score them.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        rows = self._training_rows(X)
        k = check_neighbor_count(self.n_neighbors, rows.shape[0])
        check_choice("method", self.method, ("antihub", "antihub2"))
        n_outliers = share_of(check_contamination(self.contamination), rows.shape[0])

        self._index = self._search().index(rows)
        graph = self._index.graph(k)
        assert graph.distances is not None
        self._radii = graph.distances[:, -1].copy()
        self.occurrences_ = counts = occurrences(graph).total
        around = counts[graph.indices].sum(axis=1)

        def lowest(step: int) -> Integers:
            return np.partition(_blend(counts, around, step), n_outliers - 1)[:n_outliers]

        steps = range(STEPS + 1 if self.method == "antihub2" else 1)
        self._step = max(steps, key=lambda step: len(np.unique(lowest(step))))
        self.neighbor_share_ = self._step / STEPS
        self.outlier_scores_ = _outlier_score(_blend(counts, around, self._step))
        self.offset_ = -float(_outlier_score(lowest(self._step).max() + 0.5))
        return self

    @available_if(_for_training_rows)
    def fit_predict(self, X: RowsLike, y: ArrayLike | None = None) -> NDArray[np.int64]:
        """Fit, and return -1 for each outlier among the rows `X` and 1 for the rest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : None
            Ignored.
        """
        return np.where(-self.fit(X).outlier_scores_ < self.offset_, -1, 1)

    @available_if(_for_new_rows)
    def score_samples(self, X: RowsLike) -> Floats:
        """Return minus the outlier score of each new row: lower is more outlying.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        queries = self._query_rows(X)
        # At an equal distance the training row stays in the list, as it is the earlier one.
        parts = [(to < self._radii).sum(axis=1) for _, to in self._index.distance_blocks(queries)]
        counts = around = np.concatenate(parts)
        if self._step:
            neighbors = self._index.graph(self.n_neighbors, queries).indices
            around = self.occurrences_[neighbors].sum(axis=1)
        return -_outlier_score(_blend(counts, around, self._step))

    @available_if(_for_new_rows)
    def decision_function(self, X: RowsLike) -> Floats:
        """Return a value for each new row that is negative if it is an outlier.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self.score_samples(X) - self.offset_

    @available_if(_for_new_rows)
    def predict(self, X: RowsLike) -> NDArray[np.int64]:
        """Return -1 for each outlier among the new rows `X`, and 1 for the rest.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)


def _blend(own: Integers, around: Integers, step: int) -> Integers:
    return (STEPS - step) * own + step * around


def _outlier_score(blend: Any) -> Floats:
    return STEPS / (blend + STEPS)
