"""The predictions of every run on one fold."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from hubkit.evaluation._search import Search
from hubkit.evaluation.folds._fold import Depths, Fold
from hubkit.evaluation.folds._splits import Rows, reads_groups
from hubkit.evaluation.running._runs import Kind, Run, final_step
from hubkit.learn import fold_predictions, fold_probabilities, searches_by_class, votes_on_graphs


class Answer(NamedTuple):
    """One run's output for the test rows, in terms of the classes of the training fold."""

    codes: Rows
    confidence: NDArray[np.float64] | None
    recall: Callable[[], float | None]  # measuring it can cost a search, and tuning never asks
    choice: dict[str, Any] | None = None


def needed_depths(runs: list[Run]) -> dict[Search, Depths]:
    """The longest lists that the voting runs read, for each search."""
    depths: dict[Search, Depths] = {}
    for run in runs:
        if run.kind is Kind.VOTES and run.search is not None:
            training, test = depths.get(run.search, Depths())
            depths[run.search] = Depths(
                max(training, run.estimator.graph_depth()), max(test, run.estimator.n_neighbors)
            )
    return depths


def shared_answers(
    fold: Fold, runs: list[Run], with_confidence: bool = True
) -> Iterator[tuple[Run, Answer]]:
    """Answer for the runs that share searches, in any order."""
    yield from _vote(fold, [run for run in runs if run.kind is Kind.VOTES], with_confidence)
    by_search = defaultdict(list)
    for run in runs:
        if run.kind is Kind.BY_CLASS and run.search is not None:
            by_search[run.search].append(run)
    for search, together in by_search.items():
        train, test = fold.rows(search)
        estimators = [run.fresh_estimator() for run in together]
        cache = search.cache_for_fold(len(fold.train))
        found = fold_predictions(estimators, train, fold.codes, fold.classes, test, cache)
        for run, prediction in zip(together, found, strict=True):
            recall = partial(getattr, prediction, "recall")
            yield run, Answer(prediction.codes, prediction.probabilities, recall)


def ordinary_answer(fold: Fold, estimator: Any, with_confidence: bool) -> Answer:
    """Clone, fit and predict, as `cross_val_score` does."""
    # Copies, since a method may write to its input, as a scaler with copy=False does.
    train, test = map(_copy, fold.features(is_pairwise(estimator)))
    model, groups = clone(estimator), fold.source.groups
    if groups is not None and reads_groups(getattr(model, "cv", None)):
        model.fit(train, fold.labels.copy(), groups=groups[fold.train])
    else:
        model.fit(train, fold.labels.copy())
    predicted = np.ravel(model.predict(_copy(test)))
    codes = pd.Index(fold.classes).get_indexer(predicted)
    if codes.shape != fold.test.shape or codes.min() < 0:
        raise ValueError(
            f"{type(model).__name__}.predict must give one of the training labels for each row; "
            f"it gave {predicted[codes.argmin()]!r} among {len(codes)} for {len(fold.test)} rows."
        )
    confidence = _confidence(model, test, fold.classes) if with_confidence else None
    recall = _recall(model, test)  # now, so that the model is not kept
    choice = getattr(final_step(model), "best_params_", None)
    return Answer(codes, confidence, lambda: recall, choice)


def is_pairwise(estimator: Any) -> bool:
    """Whether the estimator reads a square matrix of distances or similarities."""
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def _copy(X: Any) -> Any:
    return X.copy(order="K") if isinstance(X, np.ndarray) else X.copy()


def _vote(fold: Fold, runs: list[Run], with_confidence: bool) -> Iterator[tuple[Run, Answer]]:
    """Answer in order of k, so that consecutive runs read the same graphs and counts."""
    n_train = len(fold.train)
    labelling = fold.codes, fold.classes, fold.sizes / n_train
    wanted = graph = test_graph = None
    for run in sorted(runs, key=attrgetter("estimator.n_neighbors")):
        estimator, search = run.fresh_estimator(), run.search
        assert search is not None
        depth, k = estimator._training_depth(n_train), estimator.n_neighbors
        if test_graph is None or wanted != (search, depth, k):
            wanted = search, depth, k
            graph = fold.training_graph(search, depth) if depth else None
            test_graph = fold.test_graph(search, k)
        probabilities = fold_probabilities(estimator, graph, test_graph, *labelling)
        confidence = probabilities if with_confidence else None  # a sweep would hold hundreds
        recall = _full_recall if search.is_exact else partial(getattr, test_graph, "recall")
        yield run, Answer(probabilities.argmax(1), confidence, recall)


def _full_recall() -> float:
    return 1.0


def _confidence(model: Any, test: Any, classes: NDArray[Any]) -> NDArray[np.float64]:
    # scikit-learn's roc_auc prefers a decision function, and its roc_auc_ovr probabilities.
    order = ["predict_proba", "decision_function"][:: -1 if len(classes) == 2 else 1]
    names = [name for name in order if hasattr(model, name)]
    values = np.asarray(getattr(model, names[0])(test) if names else [], dtype=np.float64)
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    # A model may order its classes its own way.
    columns = pd.Index(getattr(model, "classes_", classes)).get_indexer(classes)
    if values.shape != (test.shape[0], len(classes)) or np.isnan(values).any() or columns.min() < 0:
        raise ValueError(
            f"auc needs a number per row and class from {type(model).__name__}'s predict_proba or "
            "decision_function; use another score."
        )
    return values[:, columns]


def _recall(model: Any, test: Any) -> float | None:
    """Measure the recall of one of our estimators, wherever it is wrapped."""
    wrappers = []
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        wrappers.append(model)
        model = model.steps[-1][1] if isinstance(model, Pipeline) else model.best_estimator_
    if not hasattr(model, "measure_recall") or Search.of(model).is_exact:
        return 1.0
    if not (votes_on_graphs(model) or searches_by_class(model)):
        return None  # its own `predict` may change the rows before it searches
    for wrapper in wrappers:
        for _, step in wrapper.steps[:-1] if isinstance(wrapper, Pipeline) else ():
            # "passthrough" and samplers leave test rows alone.
            test = step.transform(test) if hasattr(step, "transform") else test
    return model.measure_recall(test)
