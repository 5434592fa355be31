"""What our classifiers have in common, and all that `compare` and `predict_file` ask of one.

A new kind of classifier subclasses `GraphClassifier` and takes a line in `METHODS`.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from hubkit._core import Floats, Integers
from hubkit.datasets import Nominal
from hubkit.neighbors import Keys, NeighborGraph, Rows, RowsLike, query_keys
from hubkit.search import SearchEstimator, SearchSpec


class Prediction(NamedTuple):
    """The answers for some queries. `recall` is None if unknown or not asked for.

    `codes` index the classes, and can tell apart classes whose `probabilities` are equal.
    """

    codes: NDArray[np.intp]
    probabilities: Floats
    recall: float | None


class Depths(NamedTuple):
    """The longest lists that a search must give, for training rows and for test rows."""

    training: int = 0
    test: int = 0


class LabelledFold(Protocol):
    """A fold as a classifier sees it. `codes` index `classes`, and each class occurs."""

    codes: Integers
    classes: NDArray[Any]
    prior: Floats

    def training_graph(self, search: SearchSpec, depth: int) -> NeighborGraph:
        """Each training row's nearest others, often with no new search."""

    def test_graph(self, search: SearchSpec, depth: int) -> NeighborGraph:
        """Each test row's nearest training rows, likewise."""

    def rows(self, search: SearchSpec) -> tuple[Rows, Rows]:
        """The checked training and test rows, for a classifier that makes its own searches."""

    def test_keys(self, search: SearchSpec) -> Keys | None:
        """What `draw_best` needs to settle the test rows' tied votes."""

    def nominal(self, search: SearchSpec) -> Nominal:
        """The columns of each nominal feature in those rows."""

    def own_search(self, search: SearchSpec) -> SearchSpec:
        """`search` as it should be made on those rows."""


class GraphClassifier(ClassifierMixin, SearchEstimator):
    """A classifier that goes from neighbour graphs to codes, probabilities and recall.

    A subclass writes `fit`, `_check_parameters`, `_prediction` and `_fold_predictions`, and
    `_fold_depths` if it reads a fold's graphs. Without `_fold_predictions` it is fitted on each
    fold like anybody's classifier.
    """

    classes_: NDArray[Any]
    _tie_seed: int | None = None  # that of the fitted search

    def predict_proba(self, X: RowsLike) -> Floats:
        """Return each row's probability of each class in `classes_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._prediction(X).probabilities

    def predict(self, X: RowsLike) -> NDArray[Any]:
        """Return each row's best class.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        codes = self._prediction(X).codes
        return self.classes_[codes]

    def measure_recall(self, X: RowsLike) -> float | None:
        """Return the share of the true neighbours of `X` that the backend finds, on a sample.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        return self._prediction(X, with_recall=True).recall

    def _check_parameters(self) -> None:
        """Refuse parameters that no data could make right."""
        raise NotImplementedError

    def _prediction(self, X: RowsLike, *, with_recall: bool = False) -> Prediction:
        """Classify `X` by one search. Measuring an approximate recall costs an exact one too."""
        raise NotImplementedError

    def _tie_keys(self, queries: Rows) -> Keys | None:
        """What `draw_best` needs to settle the tied votes of checked queries."""
        return None if self._tie_seed is None else query_keys(self._tie_seed, queries)

    def _fold_depths(self) -> Depths | None:
        """How deep `_fold_predictions` reads a fold's graphs, or None if it reads its rows."""
        return None

    @classmethod
    def _fold_predictions(
        cls, estimators: Sequence[Self], fold: LabelledFold, search: SearchSpec, with_recall: bool
    ) -> Iterator[tuple[int, Prediction]]:
        """Yield, in any order, the place of each estimator and what it would predict once fitted.

        They all make `search`, so they can share its work. They are left as they were.
        """
        raise NotImplementedError


def family_of(estimator: object) -> type[GraphClassifier] | None:
    """The class whose code predicts for `estimator`, on a fold as after `fit`.

    None for other people's classifiers, and for one of ours that fits or predicts in its own way.
    """
    if not isinstance(estimator, GraphClassifier):
        return None
    kind = type(estimator)
    family = next(base for base in kind.__mro__ if "_fold_predictions" in vars(base))
    if family is GraphClassifier:
        return None
    steps = ("fit", "predict", "predict_proba", "_prediction")
    return family if all(getattr(kind, step) is getattr(family, step) for step in steps) else None


# The hooks have private names to keep them from users. Other packages call them through these.


def check_parameters(estimator: GraphClassifier) -> None:
    estimator._check_parameters()


def fold_depths(estimator: GraphClassifier) -> Depths | None:
    return estimator._fold_depths()


def fold_predictions(
    estimators: Sequence[GraphClassifier], fold: LabelledFold, search: SearchSpec, with_recall: bool
) -> Iterator[tuple[int, Prediction]]:
    """`GraphClassifier._fold_predictions`, for estimators of one family."""
    return estimators[0]._fold_predictions(estimators, fold, search, with_recall)
