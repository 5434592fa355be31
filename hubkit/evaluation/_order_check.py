"""Running the folds that ties could decide under other orders, until the verdict is clear."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd

from hubkit.evaluation._comparison import Comparison
from hubkit.evaluation._tables import score_table
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._reordered import ReorderedJob
from hubkit.evaluation.statistics._order import REACH, order_warning

Execute = Callable[[list[Job]], list[Outcome]]

# Where fewer lists end in a tie, the reversed order is the only one that is tried.
_COMMON_TIES = 0.05
_CLOSE_CALL = 8.0  # as `REACH`, which a few orders cannot measure well


def check_order(result: Comparison, job: Job, outcome: Outcome, execute: Execute) -> str:
    """Add a data set's rows to `result.reordered_scores`, and return any warning that is due."""
    if len(job.problem.splits) == 1 or not outcome["is_tied"].any():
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
        return order_warning(pd.concat(map(pd.DataFrame, rows)))

    if outcome["tied_share"].mean(axis=1).max() < _COMMON_TIES:
        try_orders(1)
    else:
        try_orders(1, 2)
        if warning(_CLOSE_CALL) and not warning(reach=0):
            try_orders(*range(3, 9))
    return warning(REACH)
