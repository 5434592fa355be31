"""Comparing methods over several data sets, as Demšar recommends."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hubkit._core import Floats, Picklable
from hubkit.evaluation.statistics._significance import TIE_DECIMALS, adjust_pvalues
from hubkit.scores import Score


@dataclass(frozen=True, eq=False)
class Ranking(Picklable):
    """How methods compare over several data sets; see `Comparison.ranking`.

    Attributes
    ----------
    score : str
        The score that was ranked.
    alpha : float
        The significance level.
    means : DataFrame
        Mean score, with a row per data set and a column per method.
    mean_ranks : Series
        Best first. Rank 1 is the best score, and tied methods share their ranks.
    friedman_statistic, friedman_pvalue : float
        Friedman's chi-squared test, corrected for ties, of whether any of the methods differ.
    critical_difference : float
        The gap in mean rank that Nemenyi's test finds significant.
    pairs : DataFrame
        A row per pair of methods, the better ranked first: `method`, `other`, the data sets on
        which `method` `wins`, `ties` and `losses`, then Wilcoxon's signed-rank `statistic` and
        `pvalue`, Holm's `adjusted_pvalue` over all pairs, and `significant`.
    """

    score: str
    alpha: float
    means: pd.DataFrame
    mean_ranks: pd.Series
    friedman_statistic: float
    friedman_pvalue: float
    critical_difference: float
    pairs: pd.DataFrame


def rank_methods(means: pd.DataFrame, score: Score, alpha: float) -> Ranking:
    """Rank the columns of `means` over its rows."""
    n_datasets, n_methods = means.shape
    if n_datasets < 2 or n_methods < 2:
        raise ValueError(
            f"A ranking needs at least 2 data sets and 2 methods, got {n_datasets} and "
            f"{n_methods}; use summary() for a single data set."
        )
    signed = score.sign * means
    ranks = signed.round(TIE_DECIMALS).rank(axis=1, ascending=False)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    statistic = _friedman_statistic(ranks.to_numpy())
    studentized_range = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf)
    pairs = pd.DataFrame(
        {
            "method": method,
            "other": other,
            **_test_pair(signed[method] - signed[other]),
        }
        for method, other in itertools.combinations(mean_ranks.index, 2)
    )
    pairs["adjusted_pvalue"] = adjust_pvalues(pairs["pvalue"], "holm")
    pairs["significant"] = pairs["adjusted_pvalue"] < alpha
    return Ranking(
        score.name,
        alpha,
        means,
        mean_ranks,
        statistic,
        float(stats.chi2.sf(statistic, n_methods - 1)),
        float(studentized_range) * math.sqrt(n_methods * (n_methods + 1) / (12 * n_datasets)),
        pairs,
    )


def _friedman_statistic(ranks: Floats) -> float:
    # SciPy's function refuses two methods, and gives NaN when all are tied.
    centred = ranks - ranks.mean()
    spread = (centred**2).sum()
    return float((ranks.shape[1] - 1) * (centred.sum(0) ** 2).sum() / spread) if spread else 0.0


def _test_pair(by_dataset: pd.Series) -> dict[str, Any]:
    differences = by_dataset.to_numpy().round(TIE_DECIMALS)
    statistic, pvalue = _wilcoxon(differences[differences != 0])
    return {
        "wins": int((differences > 0).sum()),
        "ties": int((differences == 0).sum()),
        "losses": int((differences < 0).sum()),
        "statistic": statistic,
        "pvalue": pvalue,
    }


def _wilcoxon(differences: Floats) -> tuple[float, float]:
    """The two-sided signed-rank test, exact with tied ranks too.

    With ties SciPy enumerates every pattern of signs, a second a pair at 13 data sets, and above
    that it approximates.
    """
    doubled_ranks = np.rint(2 * stats.rankdata(np.abs(differences))).astype(np.int64)
    smaller_sum = int(
        min(doubled_ranks[differences > 0].sum(), doubled_ranks[differences < 0].sum())
    )
    chance_of_sum = np.zeros(smaller_sum + 1)
    chance_of_sum[0] = 1.0
    for rank in doubled_ranks:
        chance_of_sum[rank:] += chance_of_sum[:-rank].copy()
        chance_of_sum /= 2
    return smaller_sum / 2, min(1.0, 2 * float(chance_of_sum.sum()))
