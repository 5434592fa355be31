"""The predictions of every run on one fold."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.pipeline import Pipeline

from hubkit._core import Floats, Integers
from hubkit.evaluation.folds._fold import Fold
from hubkit.evaluation.folds._splits import reads_groups
from hubkit.evaluation.folds._tied import find_ties
from hubkit.evaluation.running._runs import (
    Kind,
    Run,
    cloned,
    final_step,
    is_pairwise,
    predicts_numbers,
)
from hubkit.learn import AutoKNNClassifier, Depths, add_kept_columns, family_of, fold_predictions
from hubkit.search import SearchSpec, input_metric, set_nominal


class Answer(NamedTuple):
    """One run's output for the test rows, in terms of the classes of the training fold."""

    codes: Integers
    confidence: Floats | None
    recall: float | None
    choice: dict[str, Any] | None = None
    is_tied: bool = False  # whether the order of the rows or classes could change it
    tied_share: float = 0.0  # of the test rows' lists that end in a tie
    values: Floats | None = None  # a regressor's, which has no codes
    fitted: tuple[Any, Any] | None = None  # the model and its test rows


def needed_depths(runs: list[Run]) -> dict[SearchSpec, Depths]:
    """The longest lists that the runs read from a fold's graphs, for each search."""
    depths: dict[SearchSpec, Depths] = {}
    for run in runs:
        if run.depths is not None and run.search is not None:
            known = depths.get(run.search, Depths())
            depths[run.search] = Depths(*map(max, known, run.depths))
    return depths


def shared_answers(
    fold: Fold, runs: list[Run], with_confidence: bool = True, is_reported: bool = True
) -> Iterator[tuple[Run, Answer]]:
    """Answer for the runs that share searches, in any order.

    Only a fold that `is_reported` has its ties looked at, and its recall, which can cost an exact
    search.
    """
    groups = defaultdict(list)
    for run in runs:
        if run.search is not None:
            groups[run.family, run.search].append(run)
    for (_, search), together in groups.items():
        estimators = [run.fresh_estimator() for run in together]
        measures_recall = is_reported and not search.is_exact
        checks_ties = is_reported and search.is_exact and not search.draws_ties
        distances = _distances_beyond(fold, search, together) if checks_ties else None
        for place, prediction in fold_predictions(estimators, fold, search, measures_recall):
            codes, probabilities, recall = prediction
            confidence = probabilities if with_confidence else None  # a sweep would hold hundreds
            run, ties = together[place], (False, 0.0)
            if distances is not None:
                training, k = run.depths or Depths()
                ties = find_ties(probabilities, distances, k, training > 0)
            yield run, Answer(codes, confidence, 1.0 if search.is_exact else recall, None, *ties)
            del prediction, probabilities  # with many classes, the next run needs the room


def _distances_beyond(fold: Fold, search: SearchSpec, runs: list[Run]) -> Floats | None:
    """The test rows' distances, to one neighbour more than any of the runs reads."""
    k = max((run.depths.test for run in runs if run.depths is not None), default=0)
    return fold.test_graph(search, k + 1).distances if 0 < k < len(fold.train) else np.empty((0, 0))


def untuned_answers(
    fold: Fold, runs: list[Run], with_confidence: bool, is_reported: bool = True
) -> dict[Run, Answer]:
    """Answer for the runs that have no candidates, each in its quickest way."""
    answers = dict(shared_answers(fold, runs, with_confidence, is_reported))
    for run in runs:
        if run.kind is Kind.ORDINARY:
            answers[run] = ordinary_answer(fold, run.estimator, with_confidence)
    return answers


def ordinary_answer(fold: Fold, estimator: Any, with_confidence: bool) -> Answer:
    """Clone, fit and predict, as `cross_val_score` does."""
    # Copies, since a method may write to its input, as a scaler with copy=False does.
    features = fold.features(is_pairwise(estimator), input_metric(estimator))
    train, test = _copy(features.train), _copy(features.test)
    model, groups = cloned(estimator), fold.source.groups
    set_nominal(model, features.nominal)
    add_kept_columns(model)
    if groups is not None and (keyword := _groups_keyword(model)):
        model.fit(train, fold.labels.copy(), **{keyword: groups[fold.train]})
    else:
        model.fit(train, fold.labels.copy())
    predicted = np.ravel(model.predict(_copy(test)))
    choice = _choice(final_step(model))
    fitted = (model, test) if fold.source.keeps_models else None
    if predicts_numbers(model):
        if predicted.shape != fold.test.shape or not np.isfinite(predicted).all():
            raise ValueError(
                f"{type(model).__name__}.predict must give a finite number for each row."
            )
        values = predicted.astype(np.float64)
        return Answer(
            fold.test[:0], None, _recall(model, test), choice, values=values, fitted=fitted
        )
    codes = pd.Index(fold.classes).get_indexer(predicted)
    if codes.shape != fold.test.shape or codes.min() < 0:
        raise ValueError(
            f"{type(model).__name__}.predict must give one of the training labels for each row; "
            f"it gave {predicted[codes.argmin()]!r} among {len(codes)} for {len(fold.test)} rows."
        )
    confidence = confidence_of(model, test, fold.classes) if with_confidence else None
    return Answer(codes, confidence, _recall(model, test), choice, fitted=fitted)


def _groups_keyword(model: Any) -> str | None:
    """Under which name `fit` takes the groups, if it leaves them out together."""
    if isinstance(model, Pipeline) and isinstance(final_step(model), AutoKNNClassifier):
        name, last = model.steps[-1]
        return f"{name}__{_groups_keyword(last)}"
    takes_them = isinstance(model, AutoKNNClassifier) or reads_groups(getattr(model, "cv", None))
    return "groups" if takes_them else None


def _choice(model: Any) -> dict[str, Any] | None:
    """What a fitted model chose and, for auto-knn, what each step gained."""
    if not isinstance(model, AutoKNNClassifier):
        return getattr(model, "best_params_", None)
    start = {"chosen_by": model.score_name_, "start_score": model.steps_["score"].iloc[0]}
    gains = model.steps_["gain"].iloc[1:].add_suffix("_gain")
    return model.best_params_ | start | gains.to_dict()


def _copy(X: Any) -> Any:
    return X.copy(order="K") if isinstance(X, np.ndarray) else X.copy()


def confidence_of(model: Any, test: Any, classes: NDArray[Any]) -> Floats:
    # scikit-learn's roc_auc prefers a decision function, and its roc_auc_ovr probabilities.
    order = ["predict_proba", "decision_function"]
    if len(classes) == 2:
        order.reverse()
    names = [name for name in order if hasattr(model, name)]
    values = np.asarray(getattr(model, names[0])(test) if names else [], dtype=np.float64)
    if values.ndim == 1:
        values = np.column_stack([-values, values])
    # A model may order its classes its own way.
    columns = pd.Index(getattr(model, "classes_", classes)).get_indexer(classes)
    if (
        values.shape != (np.shape(test)[0], len(classes))
        or np.isnan(values).any()
        or columns.min() < 0
    ):
        raise ValueError(
            f"A score such as auc needs a number per row and class from {type(model).__name__}'s "
            "predict_proba or decision_function; use another score."
        )
    return values[:, columns]


def _recall(model: Any, test: Any) -> float | None:
    """Measure the recall of one of our estimators, wherever it is wrapped."""
    wrappers = []
    while isinstance(model, Pipeline) or hasattr(model, "best_estimator_"):
        wrappers.append(model)
        model = model.steps[-1][1] if isinstance(model, Pipeline) else model.best_estimator_
    if not hasattr(model, "measure_recall") or SearchSpec.of(model).is_exact:
        return 1.0
    if family_of(model) is None:
        return None  # its own `predict` may change the rows before it searches
    for wrapper in wrappers:
        for _, step in wrapper.steps[:-1] if isinstance(wrapper, Pipeline) else ():
            # "passthrough" and samplers leave test rows alone.
            test = step.transform(test) if hasattr(step, "transform") else test
    return model.measure_recall(test)
