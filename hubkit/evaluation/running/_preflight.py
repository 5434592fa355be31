"""What can be found wrong with a job before any fold is run, and what deserves a warning."""

from typing import Any

import numpy as np
from sklearn.utils import get_tags

from hubkit._core import check_fits_in_memory, listed
from hubkit.datasets import LabelError
from hubkit.evaluation._problems import Problem
from hubkit.evaluation.folds._splits import folds_per_repeat
from hubkit.evaluation.running._job import Job
from hubkit.evaluation.running._runs import Run, is_pairwise
from hubkit.preprocessing import check_features, steps_for
from hubkit.scores import (
    REGRESSION_SCORES,
    Score,
    is_scikit_learns,
    needs_confidence,
    responses_of,
    smallest_class,
)
from hubkit.search import input_metric

_ROOTED = ("rmse", "neg_root_mean_squared_error")


def check_job(job: Job) -> None:
    """Raise the error that some fold of `job` is sure to meet."""
    _check_training_folds(job)
    _check_features(job)
    for score in job.scoring:
        _check_score(score, job)
    n_predictions = len(job.runs) * sum(len(split.test) for split in job.problem.splits)
    if needs_confidence(job.pooled):
        n_bytes = 24 * n_predictions * len(job.problem.classes)
        check_fits_in_memory("Pooling the probabilities", n_bytes, "use fewer methods or repeats")
    if job.keep_predictions:
        remedy = "keep those of fewer methods or repeats"
        check_fits_in_memory("The table of predictions", 150 * n_predictions, remedy)


def _check_score(score: Score, job: Job) -> None:
    problem, methods = job.problem, responses_of(score)
    if problem.is_regression and (methods or score.reads == "counts"):
        raise ValueError(
            f"{score.name} scores classes, but {job.runs[0].name} is a regressor; use "
            f"{', '.join(REGRESSION_SCORES)} or another score of numbers."
        )
    if score.name in REGRESSION_SCORES and problem.classes.dtype.kind not in "biuf":
        raise LabelError(f"{score.name} needs numbers, but the labels are text; use another score.")
    if score.name == "r2" and min(len(split.test) for split in problem.splits) < 2:
        raise ValueError("r2 is undefined on a test fold of one row; pass scoring='mae'.")
    if is_scikit_learns(score):
        labels = problem.classes[problem.codes]
        try:
            score.function(labels, labels)  # type: ignore[misc]
        except ValueError as error:
            raise LabelError(
                f"{score.name} cannot score these labels. {error} Scores such as f1_macro and "
                "f1_minority take any classes."
            ) from None
    for run in job.runs if methods else ():
        if not any(hasattr(run.estimator, name) for name in methods):
            raise ValueError(
                f"{score.name} needs {' or '.join(methods)}, and {run.name} has "
                f"{'neither' if len(methods) > 1 else 'none'}; use another score."
            )
        if _scores_pairs(run.estimator, problem):
            raise ValueError(
                f"{score.name} needs a number per class, but {run.name} gives one per pair of "
                "classes; pass decision_function_shape='ovr'."
            )


def remarks(job: Job) -> list[str]:
    """What a reader of one data set's scores should be told."""
    problem, found = job.problem, []
    if _splits_a_group(problem):
        found.append(
            "The folds put rows of one group on both sides; pass a grouped splitter as cv to keep "
            "them together."
        )
    is_one_row = all(len(split.test) == 1 for split in problem.splits)
    if is_one_row and any(score.name in _ROOTED for score in job.scoring):
        found.append(
            "Each test fold is one row, so the mean of the folds' RMSE is the MAE, which is less "
            "than the RMSE of all rows; for that, pass scoring='neg_mean_squared_error' and take "
            "the root."
        )
    if fitted := [run.name for run in job.runs if _has_seen_labels(run)]:
        found.append(
            f"The metric of {listed(fitted)} was fitted to labels beforehand. If test rows were "
            "among them, the scores are too high; give it unfitted, and each fold fits its own."
        )
    return found if problem.is_regression else found + _remarks_on_classes(job)


def _has_seen_labels(run: Run) -> bool:
    metrics = (input_metric(each.estimator) for each in (run, *run.candidates))
    return any(metric is not None and metric.holds_labels for metric in metrics)


def _remarks_on_classes(job: Job) -> list[str]:
    problem, found = job.problem, []
    sizes, n_folds = np.bincount(problem.codes), folds_per_repeat(problem.splits)
    is_k_fold = sum(len(split.test) for split in problem.splits[:n_folds]) == len(problem.codes)
    if is_k_fold and sizes.min() < n_folds < len(problem.codes):
        small = [f"{problem.classes[c]} ({sizes[c]})" for c in np.flatnonzero(sizes < n_folds)]
        found.append(
            f"Classes with fewer rows than the {n_folds} folds are absent from some test folds: "
            f"{listed(small, 8)}."
        )
    if job.pooled:
        remedy = "use folds that each hold every class"
        if is_k_fold and 1 < sizes.min() < n_folds:
            remedy = f"pass n_splits={sizes.min()}"
        found.append(
            f"As some test folds lack a class, {listed(score.name for score in job.pooled)} "
            f"{'comes' if len(job.pooled) == 1 else 'come'} from each repeat's pooled predictions, "
            f"with no interval or test; for those, {remedy}."
        )
    if any(score.of_minority for score in job.scoring) and (sizes == sizes.min()).sum() > 1:
        found.append(
            f"Several classes are the smallest; the minority is taken to be the last by name, "
            f"{problem.classes[smallest_class(problem.codes)]}."
        )
    tested = problem.tested_classes()
    if not tested.all() and any(score.averages_over_classes for score in job.scoring):
        untested = listed(problem.classes[~tested].tolist(), 8)
        found.append(f"The scores leave out the classes that no test fold holds: {untested}.")
    return found


def _scores_pairs(estimator: Any, problem: Problem) -> bool:
    """Three classes make three pairs, so the width of the decision function cannot tell."""
    if len(problem.classes) == 2 or hasattr(estimator, "predict_proba"):
        return False
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in estimator.get_params().items()
    )


def _splits_a_group(problem: Problem) -> bool:
    groups = problem.groups
    return groups is not None and any(
        np.isin(groups[split.test], groups[split.train]).any() for split in problem.splits
    )


def _check_training_folds(job: Job) -> None:
    problem = job.problem
    smallest = min(split.n_train for split in problem.splits)
    # A training row does not list itself, so it has one row fewer to choose from than a query.
    limits = [(smallest - (run.depths.training > 0), run.k or 0) for run in job.runs if run.depths]
    if too_large := [k for most, k in limits if k > most]:
        raise ValueError(
            f"n_neighbors={max(too_large)} is too large for a training fold of {smallest} rows; "
            f"lower n_neighbors to {min(limits)[0]} or less."
        )
    sizes = np.bincount(problem.codes)
    for number, split in enumerate([] if problem.is_regression else problem.splits):
        if split.keeps_order and split.n_train > sizes.max():
            continue
        codes = problem.codes[split.train]
        if codes.min() == codes.max():
            raise LabelError(
                f"The training rows of split {number} hold only one class, "
                f"{problem.classes[codes[0]]}; give the others more rows, or use stratified folds."
            )


def _check_features(job: Job) -> None:
    X = job.problem.X
    for run in job.runs:
        if is_pairwise(run.estimator) and X.shape[0] != X.shape[1]:
            raise ValueError(f"{run.name} reads a precomputed square matrix, but X is {X.shape}.")
        if is_pairwise(run.estimator) and job.steps:
            raise ValueError(f"{run.name} reads a precomputed matrix; omit scale and impute.")
    if not all(_may_take_anything(run.estimator) for run in job.runs):
        check_features(X, job.steps)
    for search in job.searches():
        metric = search.resolved_metric
        steps = steps_for(job.steps, metric)
        rows = check_features(X, steps, metric)
        if not steps:  # scaling may change what a metric refuses, such as a zero row
            search.index(metric.mark_nominal(rows, job.problem.nominal), job.problem.codes)


def _may_take_anything(estimator: Any) -> bool:
    if not hasattr(estimator, "__sklearn_tags__") or not type(estimator).__module__.startswith(
        "sklearn."
    ):
        return True
    tags = get_tags(estimator)
    wraps = any(hasattr(value, "fit") for value in estimator.get_params().values())
    return wraps or tags.no_validation or tags.input_tags.allow_nan or tags.input_tags.string
