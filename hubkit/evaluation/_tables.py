"""The data frames of a `Comparison`, from the outcomes of its jobs."""

import json
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Integers, as_json, blocks
from hubkit.datasets import values_per_item
from hubkit.evaluation._storage import column_of
from hubkit.evaluation.folds._splits import folds_per_repeat
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._pooling import Predictions, score_together
from hubkit.preprocessing import count_imputed, steps_for
from hubkit.scores import smallest_class
from hubkit.search import input_metric


def result_tables(jobs: list[Job], outcomes: list[Outcome]) -> dict[str, Any]:
    """The tables of a comparison, by the names of its attributes."""
    done = list(zip(jobs, outcomes, strict=True))
    scores = pd.concat([score_table(*each) for each in done], ignore_index=True)
    choices = np.concatenate([outcome["choices"].ravel() for outcome in outcomes])
    predictions = None
    if jobs[0].keep_predictions:
        predictions = pd.concat([_predictions(*each) for each in done], ignore_index=True)
    pooled = [_pooled_scores(job, outcome) for job, outcome in done if job.pooled]
    missed = [table for each in done if (table := _missed_classes(*each)) is not None]
    return {
        "scores": scores,
        "pooled_scores": pd.concat(pooled, ignore_index=True) if pooled else None,
        "datasets": pd.DataFrame([_dataset_record(*each) for each in done]),
        "choices": _choices(scores, choices),
        "predictions": predictions,
        "missed_classes": pd.concat(missed, ignore_index=True) if missed else None,
    }


def _keys(job: Job, numbers: Integers) -> dict[str, Any]:
    """The columns that say where a row is from, for each run over the folds in `numbers`."""
    repeats, folds = np.divmod(numbers, folds_per_repeat(job.problem.splits))
    return {
        "dataset": job.problem.name,
        **({"label_noise": job.noise.share} if job.noise.is_swept else {}),
        "method": pd.Series([run.name for run in job.runs]).array.repeat(len(numbers)),
        "k": pd.array([run.k for run in job.runs], dtype="Int64").repeat(len(numbers)),
        "repeat": np.tile(repeats, len(job.runs)),
        "fold": np.tile(folds, len(job.runs)),
    }


def score_table(job: Job, outcome: Outcome) -> pd.DataFrame:
    columns = {
        score.name: outcome["scores"][..., place].ravel() for place, score in enumerate(job.scoring)
    }
    return pd.DataFrame(_keys(job, np.arange(len(job.problem.splits))) | columns)


def _pooled_scores(job: Job, outcome: Outcome) -> pd.DataFrame:
    problem, n_folds = job.problem, folds_per_repeat(job.problem.splits)
    firsts = np.arange(0, len(problem.splits), n_folds)
    truth = problem.codes[np.concatenate([split.test for split in problem.splits])]
    by_repeat = []
    for rows in blocks(len(truth), len(truth) // len(firsts)):
        predictions = Predictions(outcome["predictions"][:, rows], outcome["confidence"][:, rows])
        by_repeat.append(score_together(job.pooled, truth[rows], problem.classes, predictions))
    values = np.stack(by_repeat, axis=1)
    columns = {score.name: values[..., place].ravel() for place, score in enumerate(job.pooled)}
    return pd.DataFrame(_keys(job, firsts) | columns).drop(columns="fold")


def _predictions(job: Job, outcome: Outcome) -> pd.DataFrame:
    problem = job.problem
    tests = [split.test for split in problem.splits]
    numbers = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    rows = np.tile(np.concatenate(tests), len(job.runs))
    # Labels take the types that a saved file gives back.
    labels = column_of(as_json(problem.classes)).array
    predicted = outcome["predictions"].ravel()
    columns = {
        "row": rows,
        "label": labels[problem.codes[rows]],
        "predicted": predicted if problem.is_regression else labels[predicted],
    }
    return pd.DataFrame(_keys(job, numbers) | columns)


def _missed_classes(job: Job, outcome: Outcome) -> pd.DataFrame | None:
    problem = job.problem
    if problem.is_regression:
        return None
    rows, codes = np.nonzero(problem.tested_classes() & ~outcome["ever_predicted"])
    if not len(rows):
        return None
    runs = pd.DataFrame(_keys(job, np.zeros(1, np.int64)))[["dataset", "method", "k"]]
    labels = [str(label) for label in problem.classes[codes].tolist()]
    return runs.iloc[rows].assign(code=codes, label=labels)


def _choices(scores: pd.DataFrame, texts: NDArray[np.str_]) -> pd.DataFrame | None:
    is_tuned = texts != ""
    if not is_tuned.any():
        return None
    table = scores.loc[is_tuned, ["dataset", "method", "repeat", "fold"]].reset_index(drop=True)
    chosen = [json.loads(text) for text in texts[is_tuned]]
    for name in dict.fromkeys(name for choice in chosen for name in choice):
        # A parameter may be called `method`, say.
        heading = f"param_{name}" if name in table else name
        table[heading] = column_of([choice.get(name) for choice in chosen])
    return table


def _dataset_record(job: Job, outcome: Outcome) -> dict[str, Any]:
    problem, splits = job.problem, job.problem.splits
    is_imputed = any(
        steps_for(job.steps, input_metric(run.estimator))[:1] == job.steps[:1] for run in job.runs
    )
    in_majority = problem.codes == np.bincount(problem.codes).argmax()
    majority_rate = np.mean([in_majority[split.test].mean() for split in splits])
    extra: dict[str, Any] = {}
    if job.noise.is_swept:
        extra |= {"source": problem.source, "label_noise": job.noise.share}
    if any(score.of_minority for score in job.scoring):
        extra["minority_class"] = str(problem.classes[smallest_class(problem.codes)])
    return {
        "dataset": problem.name,
        "n_rows": problem.X.shape[0],
        "n_features": values_per_item(problem.X),
        "n_classes": 0 if problem.is_regression else len(problem.classes),
        "n_imputed": count_imputed(problem.X, job.steps, problem.nominal) if is_imputed else 0,
        "has_equal_ranges": problem.has_equal_ranges(),
        "majority_rate": np.nan if problem.is_regression else majority_rate,
        "cv": problem.cv,
        "n_folds": len(splits),
        "n_repeats": len(splits) // folds_per_repeat(splits),
        "test_train_ratio": sum(len(s.test) for s in splits) / sum(s.n_train for s in splits),
        "recall": outcome["recall"].mean(axis=1).min(),
        "hash": problem.data_hash(),
        "splits_hash": problem.splits_hash(),
        **extra,
    }
