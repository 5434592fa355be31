"""A ranking's sentences, tables and diagram, for a comparison's report or for one of its own."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from hubkit._core import check_choice, check_count, counted, listed
from hubkit.evaluation import TIE_DECIMALS, Ranking
from hubkit.report._document import Cell, Document, Figure, Number, Table
from hubkit.report._words import number, p_equals, pvalue
from hubkit.report.plots._scores import draw_ranks, score_name
from hubkit.report.views.comparison._statistics import check_table_label


class RankingView:
    """A ranking alone, as of a table of published means."""

    OPTIONS = ["table", "caption", "table_label", "digits"]

    def __init__(
        self,
        result: Ranking,
        command: str = "",
        table: str | None = None,
        caption: str = "",
        table_label: str = "",
        digits: int | None = None,
    ) -> None:
        check_table_label(table, caption, table_label)
        self._ranking, self._name = result, score_name(result)
        self._table, self._caption, self._label = table, caption, table_label
        self._digits = digits if digits is None else check_count("digits", digits, minimum=0)

    def document(self, medium: str) -> Document:
        ranking, name = self._ranking, self._name
        tables = {"means": self._means(), "ranks": ranks(ranking, name)}
        if self._table is not None:
            tables["pairs"] = pairs(ranking, name)
            chosen = tables[check_choice("table", self._table, tables)]
            caption = self._caption or chosen.caption
            tables = {self._table: replace(chosen, caption=caption, label=self._label)}
        return Document(
            title=f"Methods ranked by {name}",
            setting=f"{'Higher' if ranking.greater_is_better else 'Lower'} scores are better.",
            findings=findings(ranking, name),
            tables=list(tables.values()),
            figures=[diagram(ranking, name)],
        )

    def frame(self) -> pd.DataFrame:
        return self._ranking.pairs

    def record(self) -> dict[str, Any]:
        return record(self._ranking)

    def _means(self) -> Table:
        ranking, means = self._ranking, self._ranking.means
        digits = self._digits
        if digits is None:  # those of a published table, or else four figures
            most = max(0, 3 - int(np.log10(means.abs().max(axis=None) or 1) // 1))
            digits = next((n for n in range(most + 2) if means.round(n).equals(means)), most)
        rows: list[list[Cell]] = []
        for dataset, row in means.iterrows():
            best = number(row.max() if ranking.greater_is_better else row.min(), digits)
            cells = [number(mean, digits, is_best=number(mean, digits) == best) for mean in row]
            rows.append([str(dataset), *cells])
        return Table(
            f"Mean {self._name}",
            ["data set", *map(str, means)],
            rows,
            "{best} marks the best in the row.",
            footer=[["mean rank", *rank_cells(ranking)]],
            caption=f"Mean {self._name} of {means.shape[1]} methods on {len(means)} data sets",
        )


def record(ranking: Ranking) -> dict[str, Any]:
    fields = {key: value for key, value in vars(ranking).items() if key != "means"}
    return fields | {"mean_ranks": ranking.mean_ranks.to_dict()}


def findings(ranking: Ranking, name: str, where: str = "") -> list[str]:
    """`name` is the score's, and `where` says at what k or noise."""
    mean_ranks = ranking.mean_ranks
    best = mean_ranks.index[mean_ranks == mean_ranks.iloc[0]]
    first = (
        f"Over {len(ranking.means)} data sets{where}, {listed(best)} "
        f"{'has' if len(best) == 1 else 'share'} the best mean rank by {name}: "
        f"{mean_ranks.iloc[0]:.2f} among {len(mean_ranks)} methods."
    )
    do_differ = ranking.friedman_pvalue < ranking.alpha
    friedman = (
        f"The ranks {'' if do_differ else 'do not '}differ significantly "
        f"(Friedman's test, {p_equals(ranking.friedman_pvalue)})"
    )
    if ranking.control is not None:
        return [first, f"{friedman}.", _control_finding(ranking), *_limits(ranking)]
    if not do_differ:
        return [first, f"{friedman}.", *_caveats(ranking)]
    tests = ranking.pairs
    others = tests.loc[(tests["method"] == best[0]) & tests["significant"], "other"]
    second = (
        f"{friedman}, {'and' if len(others) else 'but'} Wilcoxon's test with Holm's correction "
        f"separates {best[0]} from {listed(others) or 'none of the other methods'}."
    )
    return [first, second, *_limits(ranking)]


def _limits(ranking: Ranking) -> list[str]:
    """The caveats, and whether even a win on every data set would have been too little."""
    n_datasets, n_tests = len(ranking.means), len(ranking.pairs)
    if n_tests * 0.5 ** (n_datasets - 1) < ranking.alpha:
        return _caveats(ranking)
    needed = math.floor(math.log2(n_tests / ranking.alpha)) + 2
    return [
        f"With {counted(n_tests, 'comparison')}, Wilcoxon's test needs {needed} data sets to find "
        "even the largest difference, so this is no sign that the methods are alike.",
        *_caveats(ranking),
    ]


def _caveats(ranking: Ranking) -> list[str]:
    if not ranking.order_changes_verdict:
        return []
    return [
        "With ties decided by another order of the rows or classes, a test of the ranks came out "
        "otherwise; pass ties='random' to draw them instead."
    ]


def _qualified(text: str, ranking: Ranking) -> str:
    return " ".join([text, *_caveats(ranking)])


def _control_finding(ranking: Ranking) -> str:
    differing = ranking.pairs.loc[ranking.pairs["significant"], "other"]
    beaten = [other for other in differing if _is_control_ahead(ranking, other)]
    sides = {"better": beaten, "worse": [other for other in differing if other not in beaten]}
    claims = [f"significantly {side} than {listed(own)}" for side, own in sides.items() if own]
    claim = ", and ".join(claims) or "not significantly different from any other method"
    return f"{ranking.control} is {claim}, by {_test_words(ranking)}."


def _is_control_ahead(ranking: Ranking, other: str) -> bool:
    """The side that Wilcoxon's test is on, which need not have most of the wins."""
    leads = (ranking.means[ranking.control] - ranking.means[other]).to_numpy()
    leads = (leads / abs(leads).max()).round(TIE_DECIMALS)
    leads = leads[leads != 0]
    return bool(np.sign(leads) @ rankdata(abs(leads)) > 0) == ranking.greater_is_better


def _test_words(ranking: Ranking) -> str:
    if len(ranking.pairs) == 1:
        return "Wilcoxon's signed-rank test"
    family = "all pairs"
    if ranking.control is not None:
        family = f"the {len(ranking.pairs)} comparisons with {ranking.control}"
    return f"Wilcoxon's signed-rank test with Holm's correction over {family}"


def rank_cells(ranking: Ranking) -> list[Number]:
    """The mean ranks, in the order of the methods."""
    mean_ranks = ranking.mean_ranks
    return [number(r, is_best=r == mean_ranks.min()) for r in mean_ranks[ranking.means.columns]]


def ranks(ranking: Ranking, name: str, where: str = "") -> Table:
    """Mean ranks, and how each method fares against the control, or else the best-ranked one."""
    first = ranking.mean_ranks.index[0] if ranking.control is None else ranking.control
    against_first = ranking.pairs[ranking.pairs["method"] == first].set_index("other")
    against_first = against_first.rename(columns={"wins": "losses", "losses": "wins"})
    rows: list[list[Cell]] = []
    for method, rank in ranking.mean_ranks.items():
        cells = [Number("")] * 2 if method == first else _pair_cells(against_first.loc[method])
        rows.append([str(method), number(rank, is_best=rank == ranking.mean_ranks.min()), *cells])
    note = (
        f"Rank 1 is best, and Friedman's test gives {p_equals(ranking.friedman_pvalue)}. Each "
        f"method's wins, ties and losses count data sets, against {first}, and p is from "
        f"{_test_words(ranking)}."
    )
    over = f"by {name} over {len(ranking.means)} data sets{where}"
    header = ["method", "mean rank", "wins/ties/losses", "p"]
    caption = f"Mean ranks of {len(rows)} methods {over}"
    return Table(f"Ranks {over}", header, rows, _qualified(note, ranking), caption=caption)


def pairs(ranking: Ranking, name: str, where: str = "") -> Table:
    tests = ranking.pairs.itertuples()
    rows: list[list[Cell]] = [[str(p.method), str(p.other), *_pair_cells(p)] for p in tests]
    which = "Every pair of methods"
    if ranking.control is not None:
        which = f"{ranking.control} against each other method"
    note = f"Wins, ties and losses count data sets, and p is from {_test_words(ranking)}."
    header = ["method", "against", "wins/ties/losses", "p"]
    return Table(f"{which} by {name}{where}", header, rows, _qualified(note, ranking), n_keys=2)


def _pair_cells(pair: Any) -> list[Number]:
    return [Number(f"{pair.wins}/{pair.ties}/{pair.losses}"), pvalue(pair.adjusted_pvalue)]


def diagram(ranking: Ranking, name: str, where: str = "") -> Figure:
    joined = "apart the methods that a bar or a dashed line joins"
    if ranking.control is not None:
        joined = f"{ranking.control} from the methods that are dots on the dashed line"
    caption = (
        f"Mean ranks by {name}{where}, the best on the left. Wilcoxon's test with Holm's "
        f"correction, as in the tables, cannot tell {joined}."
    )
    size = (5.4, (1.3 if ranking.control is None else 1.5) + len(ranking.mean_ranks) / 6)
    draw = partial(draw_ranks, ranking, name + where, "wilcoxon")
    return Figure(_qualified(caption, ranking), draw, size)
