"""Fuzzy-rough classification for imbalanced classes."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, Seed, check_count
from hubkit.datasets import NominalLike, check_nominal
from hubkit.learn._checks import check_class_count, encode_classes
from hubkit.learn._classifier import GraphClassifier, LabelledFold, Prediction
from hubkit.learn.fuzzy_rough._class_search import ClassSearch, pooled_recall
from hubkit.learn.fuzzy_rough._owa import ClassDistances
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

IMBALANCE = 9  # a set is large beside one that it outnumbers by more than this


class FROVOCOClassifier(GraphClassifier):
    """FROVOCO: fuzzy-rough votes between each pair of classes, with weights that suit their sizes.

    Features are divided by their training ranges, and distances by the metric's largest value on
    the unit cube. Fitting searches for the neighbours of every training row in every class. The
    scores of `decision_function` are not probabilities; `predict_proba` only shifts and scales them
    to sum 1, which keeps their order.

    Parameters
    ----------
    n_neighbors : int, default=16
        The most rows read in a class, with exponential weights. Where it has more than 9 times the
        rows of its rival, a tenth of it is read instead, with additive weights.
    nominal : list of lists of int, optional
        The columns of each nominal feature, such as a data set's `nominal`, so that a mismatch
        counts 1.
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
        The sorted labels.
    signatures_ : ndarray of shape (n_classes, n_classes)
        For each class, its training rows' mean membership in each class.

    References
    ----------
    Vluymans, Fernández, Saeys, Cornelis and Herrera, "Dynamic affinity-based classification of
    multi-class imbalanced data with one-versus-one decomposition: a fuzzy rough set approach",
    Knowledge and Information Systems 56, 2018.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.FROVOCOClassifier().fit([[0], [1], [2], [9]], [0, 0, 0, 1]).predict([[3], [7]])
    array([0, 1])
    """

    _fitted_attribute = "signatures_"

    def __init__(
        self,
        n_neighbors: int = 16,
        *,
        nominal: NominalLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.nominal = nominal
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Scale the rows `X`, index those of each class of `y`, and find its signature.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        rows = self._training_rows(X)
        self.classes_, codes = encode_classes(y, rows.shape[0])
        self._check_parameters()
        search = self._search()
        self._tie_seed = search.tie_seed
        return self._learn(ClassSearch(rows, codes, search, self.nominal), rows, codes)

    def decision_function(self, X: RowsLike) -> Floats:
        """Return each row's score for each class; with two, the second's less the first's.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        scores, _ = self._scores(self._query_rows(X), with_recall=False)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _prediction(self, X: RowsLike, *, with_recall: bool = False) -> Prediction:
        queries = self._query_rows(X)
        return self._classify(queries, self._tie_keys(queries), with_recall)

    @classmethod
    def _fold_predictions(
        cls, estimators: Sequence[Self], fold: LabelledFold, search: SearchSpec, with_recall: bool
    ) -> Iterator[tuple[int, Prediction]]:
        train, test = fold.rows(search)
        check_class_count(fold.classes)
        for place, estimator in enumerate(estimators):
            nominal = fold.nominal(search) if estimator.nominal is None else estimator.nominal
            by_class = ClassSearch(train, fold.codes, fold.own_search(search), nominal)
            model = copy(estimator)._learn(by_class, train, fold.codes)
            yield place, model._classify(test, fold.test_keys(search), with_recall)

    def _check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_nominal(self.nominal)
        check_is_bounded(self.metric)

    def _learn(self, by_class: ClassSearch, rows: Rows, codes: Integers) -> Self:
        self._by_class, self._sizes = by_class, np.bincount(codes)
        parts = [self._memberships(nearest)[0] for nearest in self._nearest(rows, False)]
        sums = np.zeros((len(self._sizes),) * 2)
        np.add.at(sums, codes, np.concatenate(parts))
        self.signatures_ = sums / self._sizes[:, None]
        return self

    def _tenths(self) -> tuple[Integers, Integers]:
        """A tenth of each class and of the rows outside it, or 1 where they are never large."""
        sizes, others = self._sizes, self._sizes.sum() - self._sizes
        inside = np.where(sizes > IMBALANCE * sizes.min(), np.rint(sizes / 10), 1)
        outside = np.where(others > IMBALANCE * sizes, np.rint(others / 10), 1)
        return inside.astype(np.int64), outside.astype(np.int64)

    def _nearest(self, queries: Rows, with_recall: bool) -> Iterator[ClassDistances]:
        depth = max(self.n_neighbors, int(np.max(self._tenths())))
        return self._by_class.nearest(queries, depth, with_recall=with_recall)

    def _memberships(self, nearest: ClassDistances) -> tuple[Floats, Floats, Floats]:
        """Each class's membership, and its upper one beside a much smaller rival and any other."""
        sizes, others, k = self._sizes, self._sizes.sum() - self._sizes, self.n_neighbors
        inside, outside = self._tenths()
        as_large, as_usual = (
            nearest.upper("additive", inside)[0],
            nearest.upper("exponential", k)[0],
        )
        upper = np.where(sizes > IMBALANCE * others, as_large, as_usual)
        lower = np.where(
            others > IMBALANCE * sizes,
            nearest.lower("additive", outside)[0],
            nearest.lower("exponential", k)[0],
        )
        return (upper + lower) / 2, as_large, as_usual

    def _block_scores(self, nearest: ClassDistances) -> Floats:
        memberships, as_large, as_usual = self._memberships(nearest)
        votes, errors = np.empty((2, *memberships.shape))
        for code, size in enumerate(self._sizes):
            support = 1 - np.where(self._sizes > IMBALANCE * size, as_large, as_usual)
            own = np.where(size > IMBALANCE * self._sizes, as_large[:, [code]], as_usual[:, [code]])
            total = support + (1 - own)
            shares = np.divide(support, total, out=np.full(total.shape, 0.5), where=total > 0)
            votes[:, code] = shares.sum(axis=1) - 0.5  # its half against itself
            errors[:, code] = ((memberships - self.signatures_[code]) ** 2).mean(axis=1)
        total = len(self._sizes) * errors.sum(axis=1, keepdims=True)
        return (votes + memberships) / 2 - errors / np.where(total > 0, total, 1)

    def _scores(self, queries: Rows, with_recall: bool) -> tuple[Floats, float | None]:
        parts = [(self._block_scores(n), n.recall) for n in self._nearest(queries, with_recall)]
        blocks, recalls = zip(*parts, strict=True)
        scores = np.concatenate(blocks)
        best = scores.max(axis=1, keepdims=True)
        # Sums over the classes round equal scores apart.
        scores = np.where(scores >= best - len(self._sizes) * TIE_TOLERANCE, best, scores)
        return scores, pooled_recall(recalls, list(map(len, blocks)))

    def _classify(self, queries: Rows, keys: Keys | None, with_recall: bool) -> Prediction:
        scores, recall = self._scores(queries, with_recall)
        share = np.full(len(self._sizes), 1 / len(self._sizes))  # no score is below minus this
        probabilities = to_probabilities(np.maximum(scores + share, 0), share)
        return Prediction(draw_best(scores, keys), probabilities, recall)
