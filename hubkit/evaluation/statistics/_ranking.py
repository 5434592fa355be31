"""Comparing methods over several data sets, as Demšar recommends."""

import itertools
import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hubkit._core import Floats, check_choice, listed, warn
from hubkit._displayable import Displayable
from hubkit.evaluation.statistics._significance import TIE_DECIMALS, adjust_pvalues, check_level
from hubkit.scores import BUILT_IN, Score

_COST = re.compile(r"error|loss|time|seconds|\b(r?mse|mae)\b", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Ranking(Displayable):
    """How methods compare over several data sets; see `Comparison.ranking` and `rank`.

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
        `pvalue`, Holm's `adjusted_pvalue` over these rows, and `significant`. With a `control`,
        that is the `method` of every row.
    control : str or None
        The one method that was tested against each other one.
    greater_is_better : bool
    order_changes_verdict : bool
        Whether Friedman's test or a pair's came out otherwise with the rows and classes in another
        order that `compare` tried.

    Examples
    --------
    >>> import pandas as pd
    >>> import hubkit as hk
    >>> means = pd.DataFrame({"mine": [91.2, 78.0, 66.4, 70.1], "knn": [89.9, 78.0, 61.3, 69.0]})
    >>> hk.rank(means).mean_ranks.to_dict()
    {'mine': 1.125, 'knn': 1.875}
    """

    score: str
    alpha: float
    means: pd.DataFrame
    mean_ranks: pd.Series
    friedman_statistic: float
    friedman_pvalue: float
    critical_difference: float
    pairs: pd.DataFrame
    control: str | None = None
    greater_is_better: bool = True
    order_changes_verdict: bool = False


def rank(
    table_of_means: pd.DataFrame,
    control: str | None = None,
    *,
    alpha: float = 0.05,
    score: str = "score",
    greater_is_better: bool | None = None,
) -> Ranking:
    """Rank methods by a table of scores, such as a paper's, with Friedman's and Wilcoxon's tests.

    Parameters
    ----------
    table_of_means : DataFrame
        A row per data set and a column per method, with no gaps.
    control : str, optional
        Tests only this column against each other one, so that Holm's correction covers those
        tests alone. Choose it before you see the scores.
    alpha : float, default=0.05
        The significance level.
    score : str, default="score"
        What tables and diagrams call the numbers.
    greater_is_better : bool, optional
        Pass False for errors or times. By default True, unless `score` is one of hubkit's for
        which less is better, such as "rmse".

    Returns
    -------
    Ranking

    References
    ----------
    Demšar (2006). Statistical comparisons of classifiers over multiple data sets. JMLR 7.

    Examples
    --------
    >>> import hubkit as hk
    >>> import pandas as pd
    >>> means = pd.DataFrame({"mine": [91.2, 78.0, 66.4], "knn": [89.9, 78.0, 61.3]})
    >>> hk.rank(means, control="mine").pairs[["wins", "ties", "losses", "adjusted_pvalue"]]
       wins  ties  losses  adjusted_pvalue
    0     2     1       0              0.5
    """
    check_level("alpha", alpha)
    table = pd.DataFrame(table_of_means)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        raise ValueError(f"Several columns are named {listed(repeated)}; name each method once.")
    means = table.apply(pd.to_numeric, errors="coerce").astype(np.float64)
    if len(broken := np.argwhere(~np.isfinite(means.to_numpy()))):
        row, column = broken[0]
        raise ValueError(
            f"{table.columns[column]} has {table.iat[row, column]} for {table.index[row]}, which "
            "is no score. Leave out a data set or method with gaps, and make the data sets' names "
            "the index."
        )
    for name in map(str, table.index):
        if re.fullmatch(r"(mean|average|avg\.?|median|total)( \w+)?|ranks?", name.strip().lower()):
            warn(f"The row {name} is ranked as a data set; drop it if it sums up the others.")
    if greater_is_better is None:
        greater_is_better = score not in BUILT_IN or BUILT_IN[score].greater_is_better
        if greater_is_better and _COST.search(score) and not score.startswith("neg"):
            warn(
                f"The highest {score} ranks first; if less is better, pass greater_is_better=False."
            )
    means = means.rename_axis(index="dataset", columns="method")
    ranked = Score(score, None, greater_is_better=bool(greater_is_better))
    return rank_methods(means, ranked, alpha, control)


def rank_methods(means: pd.DataFrame, score: Score, alpha: float, control: str | None) -> Ranking:
    """Rank the columns of `means` over its rows."""
    n_datasets, n_methods = means.shape
    if n_datasets < 2 or n_methods < 2:
        raise ValueError(
            f"A ranking needs at least 2 data sets and 2 methods, got {n_datasets} and "
            f"{n_methods}; use summary() for a single data set."
        )
    if control is not None and control not in means:
        check_choice("control", control, list(map(str, means)))
    signed, decimals = score.sign * means, _tie_decimals(means)
    rounded = signed.apply(_rounded, decimals=decimals)
    ranks = rounded.rank(axis=1, ascending=False)
    mean_ranks = ranks.mean().sort_values(kind="stable")
    tested = list(itertools.combinations(mean_ranks.index, 2))
    if control is not None:
        tested = [(control, other) for other in mean_ranks.index.drop(control)]
    statistic = _friedman_statistic(ranks.to_numpy())
    studentized_range = stats.studentized_range.ppf(1 - alpha, n_methods, np.inf)
    pairs = pd.DataFrame(
        {
            "method": method,
            "other": other,
            **_test_pair(_rounded(signed[method] - signed[other], decimals)),
        }
        for method, other in tested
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
        control,
        score.greater_is_better,
    )


def verdict(ranking: Ranking) -> tuple[bool, set[frozenset[str]]]:
    """Whether the ranks differ significantly, and which pairs do."""
    differing = ranking.pairs.loc[ranking.pairs["significant"], ["method", "other"]]
    return ranking.friedman_pvalue < ranking.alpha, set(map(frozenset, differing.to_numpy()))


def _tie_decimals(means: pd.DataFrame) -> list[int]:
    """For each row. They move with the units where scores are large, or all small."""
    sizes = means.abs().max(axis=1).to_numpy()
    sizes = np.maximum(sizes, min(sizes.max(), 1.0) or 1.0)
    return [TIE_DECIMALS - math.ceil(math.log10(size)) for size in sizes]


def _rounded(values: pd.Series, decimals: list[int]) -> Floats:
    return np.array([round(*each) for each in zip(values.tolist(), decimals, strict=True)])


def _friedman_statistic(ranks: Floats) -> float:
    # SciPy's function refuses two methods, and gives NaN when all are tied.
    centred = ranks - ranks.mean()
    spread = (centred**2).sum()
    return float((ranks.shape[1] - 1) * (centred.sum(0) ** 2).sum() / spread) if spread else 0.0


def _test_pair(differences: Floats) -> dict[str, Any]:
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
    for step in doubled_ranks:
        chance_of_sum[step:] += chance_of_sum[:-step].copy()
        chance_of_sum /= 2
    return smaller_sum / 2, min(1.0, 2 * float(chance_of_sum.sum()))
