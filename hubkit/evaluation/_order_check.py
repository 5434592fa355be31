"""Running the folds that ties could decide under other orders, until the verdict is clear."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import median_low

import numpy as np
import pandas as pd

from hubkit.evaluation._comparison import Comparison
from hubkit.evaluation._configured import innermost
from hubkit.evaluation._tables import score_table
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._reordered import ReorderedJob
from hubkit.evaluation.running._runs import Kind, Run, is_pairwise
from hubkit.evaluation.statistics._order import REACH, order_warning
from hubkit.neighbors import IndexOptions
from hubkit.search import SearchEstimator, SearchSpec, heavily_tied

Execute = Callable[[list[Job]], list[Outcome]]

# Where fewer lists end in a tie, the reversed order is the only one that is tried.
_COMMON_TIES = 0.05
_CLOSE_CALL = 8.0  # as `REACH`, which a few orders cannot measure well


def check_order(result: Comparison, job: Job, outcome: Outcome, execute: Execute) -> str:
    """Add a data set's rows to `result.reordered_scores`, and return any warning that is due."""
    outcome = _with_unseen_ties(job, outcome)
    are_ties_rare = outcome["tied_share"].mean(axis=1).max() < _COMMON_TIES
    # A single split has no mark to change, and no shared graph to make a second look cheap.
    if not outcome["is_tied"].any() or (are_ties_rare and len(job.problem.splits) == 1):
        return ""
    reordered, name = ReorderedJob.of(job, outcome), job.problem.name
    scores = outcome["scores"][outcome["is_tied"].any(axis=1)]

    def try_orders(*orders: int) -> None:
        variants: list[Job] = [replace(reordered, order=order) for order in orders]
        for variant, found in zip(variants, execute(variants), strict=True):
            # NaN, for a fold that was not run again, is no difference.
            differs = (abs(found["scores"] - scores) > 1e-12).any(axis=2).ravel()
            if differs.any():
                changes = score_table(variant, found)[differs].assign(order=variant.order)
                tables = [result.reordered_scores, changes]
                result.reordered_scores = pd.concat(tables, ignore_index=True)

    def warning(reach: float) -> str:
        rows = [result.summary_rows(name, score, reach=reach) for score in result.score_names]
        return order_warning(pd.concat(map(pd.DataFrame, rows)), result.settings)

    if are_ties_rare:
        try_orders(1)
    else:
        try_orders(1, 2)
        if warning(_CLOSE_CALL) and not warning(reach=0):
            try_orders(*range(3, 9))
    return warning(REACH)


def _with_unseen_ties(job: Job, outcome: Outcome) -> Outcome:
    """Mark the folds of methods whose lists no fold sees, if a sample shows heavy ties."""
    ks = [
        (run.k or _chosen_k(run, choices)) if _hides_its_lists(run) else None
        for run, choices in zip(job.runs, outcome["choices"], strict=True)
    ]
    if not any(ks) or (rows := job.problem.numbers()) is None:
        return outcome
    index = SearchSpec.resolve(IndexOptions(cache=False)).index(rows)
    heavy = heavily_tied(index, rows, {k for k in ks if k}, are_items=True)
    is_heavy = np.array([[k in heavy] for k in ks])
    return outcome | {
        "is_tied": outcome["is_tied"] | is_heavy,
        "tied_share": np.where(is_heavy, 1.0, outcome["tied_share"]),
    }


def _chosen_k(run: Run, choices: Iterable[str]) -> int | None:
    """A tuned method's median k over the folds, or the fixed k of the model inside it."""
    chosen = [
        value
        for choice in filter(None, choices)
        for name, value in json.loads(choice).items()
        if name.rpartition("__")[2] == "n_neighbors" and isinstance(value, int)
    ]
    fixed = replace(run, kind=Kind.ORDINARY, estimator=innermost(run.estimator)).k
    return median_low(chosen) if chosen else fixed


def _hides_its_lists(run: Run) -> bool:
    if any(each.kind is not Kind.ORDINARY for each in run.candidates or [run]):
        return False
    if is_pairwise(run.estimator):
        return False
    model = innermost(run.estimator)
    if not isinstance(model, SearchEstimator):
        return True
    search = SearchSpec.of(model)
    return search.is_exact and not search.draws_ties
