"""Choosing a method's parameters on inner folds, which are cut from the outer fold's graph."""

import copy
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from sklearn.metrics import get_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)

from hubkit._core import Floats
from hubkit.evaluation.folds._filtering import shared_depth
from hubkit.evaluation.folds._fold import Fold, SharedGraph, Source
from hubkit.evaluation.folds._splits import Split, make_splits, reads_groups
from hubkit.evaluation.running._pooling import (
    Predictions,
    over_all_classes,
    score_together,
    scores_to_pool,
)
from hubkit.evaluation.running._predict import (
    Answer,
    needed_depths,
    ordinary_answer,
    shared_answers,
    untuned_answers,
)
from hubkit.evaluation.running._runs import Kind, Run, is_pairwise, predicts_numbers
from hubkit.learn import Depths
from hubkit.scores import FixedPredictions, Score, needs_confidence, score_fold
from hubkit.search import SearchSpec, input_metric

INNER_FOLDS = 5


def depths_with_tuning(runs: list[Run], n_rows: int) -> dict[SearchSpec, Depths]:
    """`needed_depths`, with training graphs deep enough to cut inner folds from."""
    depths = needed_depths([each for run in runs for each in (run, *run.candidates)])
    for run in runs:
        for search, inner in needed_depths(run.candidates).items():
            if search.ignores_other_rows:
                training = max(depths[search].training, _inner_depth(run, inner, n_rows))
                depths[search] = Depths(training, depths[search].test)
    return depths


def tuned_answers(
    fold: Fold, runs: list[Run], score: Score, seed: int, with_confidence: bool
) -> Iterator[tuple[Run, Answer]]:
    """Answer for the tuned runs. Those that we tune go by `score`, on the same inner folds."""
    if ours := [run for run in runs if run.kind is Kind.AUTO]:
        yield from _tune(fold, ours, score, seed, with_confidence)
    for run in runs:
        if run.kind is Kind.GRID_SEARCH:
            try:
                answer = _search_grid(fold, run)
            except ValueError:
                # A candidate failed, and scikit-learn's `error_score` decides what that means.
                answer = ordinary_answer(fold, run.estimator, with_confidence)
            yield run, answer


def _tune(
    fold: Fold, runs: list[Run], score: Score, seed: int, with_confidence: bool
) -> Iterator[tuple[Run, Answer]]:
    splits = _inner_splits(fold, seed, predicts_numbers(runs[0].estimator))
    smallest = min(split.n_train for split in splits)
    grids = [[c for c in run.candidates if (c.k or 0) < smallest] for run in runs]
    if not all(grids):
        raise ValueError(
            f"An inner fold of {smallest} rows is too small for every k to be tried; give a "
            "smaller one."
        )
    candidates = [candidate for grid in grids for candidate in grid]
    values = score.sign * _inner_scores(fold, splits, runs[0], candidates, score)
    scores = dict(zip(candidates, values.tolist(), strict=True))
    best = [_best(grid, scores) for grid in grids]
    for chosen, answer in untuned_answers(fold, best, with_confidence).items():
        yield runs[best.index(chosen)], answer._replace(choice=chosen.choice)


def _inner_splits(fold: Fold, seed: int, is_regression: bool) -> list[Split]:
    groups = None if fold.source.groups is None else fold.source.groups[fold.train]
    n_folds = min(INNER_FOLDS, len(fold.train) // 2 if is_regression else int(fold.sizes.max()))
    if groups is not None:
        n_folds = min(n_folds, len(np.unique(groups)))
    if n_folds < 2:
        raise ValueError("A training fold is too small to tune k in; give n_neighbors=.")
    plain, grouped = (
        (KFold, GroupKFold) if is_regression else (StratifiedKFold, StratifiedGroupKFold)
    )
    cv = (plain if groups is None else grouped)(n_folds, shuffle=True, random_state=seed)
    splits = make_splits(cv, fold.codes, fold.codes, groups)
    # With two classes, the fold that tests a class's only row would train on the other alone.
    return [split for split in splits if np.ptp(fold.codes[split.train])] or splits


def _inner_scores(
    fold: Fold, splits: list[Split], run: Run, candidates: list[Run], score: Score
) -> Floats:
    """A row per candidate, and a column per inner fold or one for their pooled predictions."""
    is_pooled = bool(scores_to_pool([score], splits, fold.codes))
    columns, parts = [], []
    for inner in _inner_folds(fold, splits, run, candidates):
        found = untuned_answers(inner, candidates, needs_confidence([score]), is_reported=False)
        answers = [found[candidate] for candidate in candidates]
        if is_pooled:
            parts.append(over_all_classes(inner, answers, needs_confidence([score])))
        else:
            scored = score_fold([score], inner.truth, inner.known, fold.classes, answers)
            columns.append(scored.scores)
    if not is_pooled:
        return np.hstack(columns)
    truth = np.concatenate([fold.codes[split.test] for split in splits])
    pooled = Predictions(*(np.concatenate(each, axis=1) for each in zip(*parts, strict=True)))
    return score_together([score], truth, fold.classes, pooled)


def _search_grid(fold: Fold, run: Run) -> Answer:
    """What `GridSearchCV` would choose and predict, from the same numbers summed the same way."""
    grid, groups = run.estimator, fold.source.groups
    cv = check_cv(copy.deepcopy(grid.cv), fold.labels, classifier=True)
    groups = groups[fold.train] if groups is not None and reads_groups(cv) else None
    splits = make_splits(
        cv, fold.features(is_pairwise(grid), input_metric(grid)).train, fold.labels, groups
    )
    scores = defaultdict(list)
    for inner in _inner_folds(fold, splits, run, run.candidates):
        for candidate, answer in shared_answers(inner, run.candidates, is_reported=False):
            scores[candidate].append(_grid_score(grid.scoring, inner, answer))
    [(chosen, answer)] = shared_answers(fold, [_best(run.candidates, scores)])
    return answer._replace(choice=chosen.choice)


def _inner_depth(run: Run, depths: Depths, n_rows: int) -> int:
    """A guess, made before the inner folds are drawn. Too shallow a one costs only time."""
    cv = run.estimator.cv if run.kind is Kind.GRID_SEARCH else None
    n_folds = cv if isinstance(cv, int) else getattr(cv, "n_splits", INNER_FOLDS)
    return shared_depth(max(depths), 1 - 1 / min(max(n_folds, 2), INNER_FOLDS), n_rows)


def _inner_folds(
    outer: Fold, splits: list[Split], run: Run, candidates: list[Run]
) -> Iterator[Fold]:
    groups = None if outer.source.groups is None else outer.source.groups[outer.train]
    source = Source(None, outer.classes, outer.codes, groups, outer=outer)
    source.depths = needed_depths(candidates)
    source.keeps_models = outer.source.keeps_models
    for search, depths in source.depths.items():
        if search.ignores_other_rows and any(split.keeps_order for split in splits):
            graph = outer.training_graph(search, _inner_depth(run, depths, len(outer.train)))
            source.shortcuts[search] = SharedGraph(graph)
    return (Fold(source, split) for split in splits)


def _best(candidates: list[Run], scores: dict[Run, list[float]]) -> Run:
    means = np.average(np.array([scores[candidate] for candidate in candidates]), axis=1)
    if not np.isfinite(means).all():
        raise ValueError("An inner fold has no finite score; tune by another one.")
    return candidates[int(means.argmax())]


def _grid_score(scoring: str | None, inner: Fold, answer: Answer) -> float:
    if scoring in (None, "accuracy"):
        return np.count_nonzero(inner.known[answer.codes] == inner.truth) / len(inner.truth)
    # Rounding decides between tied candidates, so the score must come from scikit-learn itself.
    truth = inner.source.classes[inner.truth]
    return float(get_scorer(scoring)(FixedPredictions(inner.classes, answer), inner.test, truth))
