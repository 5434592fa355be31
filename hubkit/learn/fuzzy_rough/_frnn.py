"""Fuzzy-rough nearest-neighbour classification with ordered weighted averages."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Seed, check_choice, check_count
from hubkit.datasets import NominalLike, check_nominal
from hubkit.learn._checks import check_class_count, encode_classes
from hubkit.learn._classifier import GraphClassifier, LabelledFold, Prediction
from hubkit.learn.fuzzy_rough._class_search import ClassSearch, pooled_recall
from hubkit.learn.fuzzy_rough._owa import ClassDistances, WeightsLike, split_weights
from hubkit.learn.fuzzy_rough._ranges import check_is_bounded
from hubkit.learn.voting._tally import TIE_TOLERANCE, to_probabilities
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    Keys,
    MetricLike,
    Rows,
    RowsLike,
    Ties,
    draw_best,
)
from hubkit.search import SearchSpec


class FRNNClassifier(GraphClassifier):
    """FRNN-OWA (Lenz, Peralta and Cornelis): fuzzy-rough approximations of each class.

    Features are always divided by their training ranges, and distances by the metric's largest
    value on the unit cube. `fit` builds one index per class; with an approximate backend this is
    approximate FRNN-OWA.

    A row's probabilities are its memberships over their sum. A row too remote for any membership
    gets equal shares, and `predict` gives it the nearest class.

    Parameters
    ----------
    n_neighbors : int, default=20
        The number of neighbours read in each class and outside it, or all where there are fewer.
    weights : str, array-like or a pair of these, default="additive"
        "strict", "trimmed", "mean", "additive", "exponential", or `n_neighbors` numbers, nearest
        first, which are scaled to sum 1. A pair gives the upper and the lower approximation's.
    approximation : {"mean", "upper", "lower"}, default="mean"
        Which membership scores a class. "mean" is that of the other two.
    nominal : list of lists of int, optional
        The columns of each nominal feature, as in `Dataset.nominal`, so that a mismatch counts 1.
        By default none, but `compare` and `predict_file` give the data set's.
    metric : str or metric, default="manhattan"
        A distance that has a largest value on the unit cube; "gower" and "heom" serve for mixed
        columns and missing values.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether the first of the classes with equal scores wins, or one is drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, in the order of the columns of memberships and probabilities.

    References
    ----------
    Lenz, Peralta and Cornelis, "Scalable approximate FRNN-OWA classification", IEEE Transactions on
    Fuzzy Systems, 2020.

    Jensen and Cornelis, "Fuzzy-rough nearest neighbour classification and prediction", Theoretical
    Computer Science 412, 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.FRNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0.25, 0.37, 0.38]])
    """

    n_neighbors: int = 20
    weights: WeightsLike = "additive"
    approximation: str = "mean"
    nominal: NominalLike = None

    _fitted_attribute = "classes_"

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        weights: WeightsLike = "additive",
        approximation: str = "mean",
        nominal: NominalLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.approximation = approximation
        self.nominal = nominal
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Scale the rows `X`, and index those of each class of `y`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        rows = self._training_rows(X)
        classes, codes = encode_classes(y, rows.shape[0])
        self._check_parameters()
        search = self._search()
        self._by_class = ClassSearch(rows, codes, search, self.nominal)
        self._tie_seed = search.tie_seed
        self.classes_ = classes
        return self

    def upper_approximation(self, X: RowsLike) -> Floats:
        """Return how possibly each row belongs to each class, from 0 to 1.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._memberships(X, "upper")

    def lower_approximation(self, X: RowsLike) -> Floats:
        """Return how necessarily each row belongs to each class, from 0 to 1.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._memberships(X, "lower")

    def _memberships(self, X: RowsLike, approximation: str) -> Floats:
        queries = self._query_rows(X)
        parts = self._by_class.nearest(queries, self.n_neighbors)
        return np.concatenate([self._approximate(part, approximation)[0] for part in parts])

    def _prediction(self, X: RowsLike, *, with_recall: bool = False) -> Prediction:
        queries = self._query_rows(X)
        keys = self._tie_keys(queries)
        return _predict_together([self], self._by_class, queries, keys, with_recall=with_recall)[0]

    @classmethod
    def _fold_predictions(
        cls, estimators: Sequence[Self], fold: LabelledFold, search: SearchSpec, with_recall: bool
    ) -> Iterator[tuple[int, Prediction]]:
        train, test = fold.rows(search)
        check_class_count(fold.classes)
        by_class: dict[str, ClassSearch] = {}
        together = defaultdict(list)
        for place, estimator in enumerate(estimators):
            nominal = fold.nominal(search) if estimator.nominal is None else estimator.nominal
            if (columns := str(check_nominal(nominal))) not in by_class:
                by_class[columns] = ClassSearch(train, fold.codes, fold.own_search(search), nominal)
            # Only exact lists are prefixes of longer ones, so that one search serves every k.
            together[columns, 0 if search.is_exact else estimator.n_neighbors].append(place)
        for (columns, _), places in together.items():
            group = [estimators[place] for place in places]
            keys = fold.test_keys(search)
            found = _predict_together(group, by_class[columns], test, keys, with_recall=with_recall)
            yield from zip(places, found, strict=True)

    def _check_parameters(self) -> None:
        split_weights(self.weights, check_count("n_neighbors", self.n_neighbors))
        check_choice("approximation", self.approximation, ("mean", "upper", "lower"))
        check_nominal(self.nominal)
        check_is_bounded(self.metric)

    def _approximate(self, nearest: ClassDistances, approximation: str) -> Floats:
        k = self.n_neighbors
        upper_weights, lower_weights = split_weights(self.weights, k)
        if approximation == "upper":
            return nearest.upper(upper_weights, k)
        if approximation == "lower":
            return nearest.lower(lower_weights, k)
        return (nearest.upper(upper_weights, k) + nearest.lower(lower_weights, k)) / 2

    def _classify(self, nearest: ClassDistances, keys: Keys | None) -> Prediction:
        scores = self._approximate(nearest, self.approximation)
        best = scores.max(axis=2, keepdims=True)
        # Scaled features are rounded relative to 1, however small a score is.
        memberships, uncut = np.where(scores >= best - TIE_TOLERANCE, best, scores)
        uniform = np.full(uncut.shape[1], 1 / uncut.shape[1])
        probabilities = to_probabilities(memberships, uniform)
        return Prediction(draw_best(uncut, keys), probabilities, nearest.recall)


def _predict_together(
    estimators: Sequence[FRNNClassifier],
    by_class: ClassSearch,
    queries: Rows,
    keys: Keys | None,
    *,
    with_recall: bool,
) -> list[Prediction]:
    depth = max(estimator.n_neighbors for estimator in estimators)
    by_block, start = [], 0
    for nearest in by_class.nearest(queries, depth, with_recall=with_recall):
        stop = start + len(nearest)
        own_keys = None if keys is None else keys[start:stop]
        by_block.append([estimator._classify(nearest, own_keys) for estimator in estimators])
        start = stop
    return [_join(parts) for parts in zip(*by_block, strict=True)]


def _join(parts: Sequence[Prediction]) -> Prediction:
    if len(parts) == 1:
        return parts[0]
    codes, probabilities, recalls = zip(*parts, strict=True)
    recall = pooled_recall(recalls, [len(block) for block in codes])
    return Prediction(np.concatenate(codes), np.concatenate(probabilities), recall)
