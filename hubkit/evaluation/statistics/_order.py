"""Whether a summary holds under other orders of the rows and classes."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from hubkit._core import Floats, listed
from hubkit.evaluation.statistics._significance import TIE_DECIMALS, adjust_pvalues
from hubkit.scores import Score

Rows = list[dict[str, Any]]

# An untried order may move a test by this many standard deviations of those that were tried.
REACH = 2.5
_LARGEST_Z = 6.0  # beyond this a test is significant, however far it moves


def changed_marks(
    rows: Rows, others: list[Rows], alpha: float, correction: str | None, reach: float
) -> list[bool]:
    """Which rows have another mark in one of `others`, or a test within `reach` of one."""
    changed = np.zeros(len(rows), np.bool_)
    for prefix in ("", "plain_"):
        marks = np.array([[row[f"{prefix}mark"] for row in each] for each in [rows, *others]])
        changed |= (marks != marks[0]).any(axis=0)
        if not reach:
            continue
        z = np.array([_z_scores(each, prefix) for each in [rows, *others]])
        is_tested, z = ~np.isnan(z[0]), np.nan_to_num(z)
        size, moves = (
            np.where(is_tested, abs(z.mean(axis=0)), np.nan),
            reach * z.std(axis=0, ddof=1),
        )
        weakest, strongest = (
            adjust_pvalues(2 * ndtr(-np.maximum(size + move, 0)), correction) < alpha
            for move in (-moves, moves)
        )
        changed |= weakest != strongest
    return list(changed)


def moved_means(rows: Rows, others: list[Rows], margins: list[float]) -> list[bool]:
    """Which rows have, in one of `others`, a mean more than their margin away."""
    return [
        any(round(abs(each["mean"] - row["mean"]) - margin, TIE_DECIMALS) > 0 for each in variants)
        for margin, row, *variants in zip(margins, rows, *others, strict=True)
    ]


def single_split_margin(mean: float, score: Score, n_test: float, alpha: float) -> float:
    """A rough margin of error for a score that has no interval.

    A score of at most 1 is taken for a share of the test rows, as by Agresti and Coull. Any other
    is taken for a mean of errors that vary by as much as their size.
    """
    z = -float(ndtri(alpha / 2))
    if score.range[1] != 1:
        return z * abs(mean) / math.sqrt(n_test)
    share = (max(mean, 0) * n_test + z**2 / 2) / (n_test + z**2)
    return z * math.sqrt(share * (1 - share) / (n_test + z**2))


def order_warning(summary: pd.DataFrame, settings: Mapping[str, Any], where: str = "") -> str:
    """What to say of these rows of a summary, if anything. `settings` are its comparison's."""
    effects = [
        words.format(listed(summary.loc[summary[column], "method"].unique()))
        for column, words in (
            ("order_changes_mark", "change the marks of {}"),
            ("order_moves_mean", "move the mean of {} by more than its margin of error"),
        )
        if summary[column].any()
    ]
    if not effects:
        return ""
    remedy = "pass ties='random' to draw them instead"
    if settings.get("ties") == "random":
        remedy = "build each instance with ties='random', and shuffle the rows for any that lack it"
    return (
        f"The order of the rows or classes{where} decides ties, and can {', and '.join(effects)}; "
        f"{remedy}."
    )


def _z_scores(rows: Rows, prefix: str) -> Floats:
    pvalues, differences = (
        np.array([row[prefix + key] for row in rows]) for key in ("pvalue", "difference")
    )
    return np.sign(differences) * np.minimum(-ndtri(pvalues / 2), _LARGEST_Z)
