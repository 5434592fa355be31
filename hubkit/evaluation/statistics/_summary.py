"""The table of means and significance marks for one data set and one score."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hubkit._core import Booleans, Floats
from hubkit.evaluation.statistics._significance import (
    TIE_DECIMALS,
    TTest,
    adjust_pvalues,
    t_test_of,
)

_NO_TEST = TTest(math.nan, math.nan, 0, math.nan, math.nan)


class RunName(NamedTuple):
    """A method at one k. `k` is None for a method that has none, or that tunes it."""

    method: str
    k: int | None


FoldScores = dict[RunName, Floats]
_FoldScore = tuple[tuple[Any, ...], float]  # by method, k, repeat and fold


def scores_by_run(table: pd.DataFrame, dataset: str, score: str) -> FoldScores:
    """Each run's values in a table of scores, in the order of its repeats and folds."""
    return _by_run(_scores_by_fold(table, np.asarray(table["dataset"]) == dataset, score))


def scores_by_order(
    scores: pd.DataFrame, reordered: pd.DataFrame | None, dataset: str, score: str
) -> dict[int, FoldScores]:
    """Each run's scores under each other order that changed any; `reordered` holds the changes."""
    if reordered is None:
        return {}
    given = _scores_by_fold(scores, np.asarray(scores["dataset"]) == dataset, score)
    is_own, orders = np.asarray(reordered["dataset"]) == dataset, np.asarray(reordered["order"])
    found = {}
    for order in np.unique(orders[is_own]).tolist():
        changes = dict(_scores_by_fold(reordered, is_own & (orders == order), score))
        found[order] = _by_run([(key, changes.get(key, value)) for key, value in given])
    return found


def _scores_by_fold(table: pd.DataFrame, is_wanted: Booleans, score: str) -> list[_FoldScore]:
    """In NumPy and lists, since grouping in pandas would take a twentieth of a small comparison."""
    rows = np.flatnonzero(is_wanted)
    repeats = np.asarray(table["repeat"])[rows]
    folds = np.asarray(table["fold"])[rows] if "fold" in table else repeats
    # Tests pair the folds by position, and a user may have sorted the table.
    order = np.lexsort((folds, repeats))
    methods = np.asarray(table["method"])[rows]
    ks = table["k"].astype("Int64").to_numpy(object, na_value=None)[rows]
    keys = zip(*(column[order].tolist() for column in (methods, ks, repeats, folds)), strict=True)
    return list(zip(keys, np.asarray(table[score])[rows[order]].tolist(), strict=True))


def _by_run(scores: list[_FoldScore]) -> FoldScores:
    runs = defaultdict(list)
    for key, value in scores:
        runs[key[:2]].append(value)
    return {RunName(*run): np.array(values) for run, values in runs.items()}


def summary_rows(
    scores: FoldScores,
    baselines: list[str],
    plain_forms: dict[str, str | None],
    *,
    sign: int,
    ratio: float,
    alpha: float,
    correction: str | None,
) -> list[dict[str, Any]]:
    """Test each run against the best of `baselines`, and against its plain form.

    The two kinds of test answer different questions, so each is adjusted as its own family.
    `sign` is -1 if lower scores are better.
    """
    signed_means = {run: sign * values.mean().round(TIE_DECIMALS) for run, values in scores.items()}
    rows, against_baseline, against_plain = [], [], []
    baseline_runs = [run for run in scores if run.method in baselines]
    for run, values in scores.items():
        at_same_k = [other for other in baseline_runs if other.k == run.k]
        baseline = max(at_same_k or baseline_runs, key=signed_means.__getitem__)
        test = _NO_TEST if baseline == run else t_test_of(values - scores[baseline], ratio)
        plain = RunName(plain_forms[run.method] or "", run.k)
        against_baseline.append(test)
        against_plain.append(
            t_test_of(values - scores[plain], ratio) if plain in scores else _NO_TEST
        )
        low, high = t_test_of(values, ratio).confidence_interval(1 - alpha)
        difference_low, difference_high = test.confidence_interval(1 - alpha)
        rows.append(
            {
                "method": run.method,
                "k": run.k,
                "mean": values.mean(),
                "std": values.std(ddof=1) if len(values) > 1 else math.nan,
                "low": low,
                "high": high,
                "baseline": baseline.method,
                "baseline_k": baseline.k,
                "difference": 0.0 if baseline == run else test.difference,
                "difference_low": difference_low,
                "difference_high": difference_high,
                "plain": plain.method if plain in scores else None,
                "plain_difference": against_plain[-1].difference,
            }
        )
    for prefix, tests in (("", against_baseline), ("plain_", against_plain)):
        adjusted = adjust_pvalues([test.pvalue for test in tests], correction)
        for row, test, pvalue in zip(rows, tests, adjusted, strict=True):
            mark = "+" if sign * test.difference > 0 else "-"
            row[f"{prefix}pvalue"] = test.pvalue
            row[f"{prefix}adjusted_pvalue"] = pvalue
            row[f"{prefix}mark"] = mark if pvalue < alpha else ""
    return rows


SUMMARY_COLUMNS = [
    *("dataset", "score", "method", "k", "mean", "std", "low", "high", "majority_rate"),
    *("baseline", "baseline_k", "difference", "difference_low", "difference_high"),
    *("pvalue", "adjusted_pvalue", "mark"),
    *("plain", "plain_difference", "plain_pvalue", "plain_adjusted_pvalue", "plain_mark"),
    *("pooled", "order_changes_mark", "order_moves_mean"),
]
