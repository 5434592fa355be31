"""Plots of a comparison."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import check_choice
from hubkit.evaluation import BUILT_IN, Comparison, Ranking
from hubkit.report.formats._escape import shortened
from hubkit.report.plots._axes import (
    AS_TEXT,
    BLUE,
    COLORS,
    GREEN,
    GREY,
    LONGEST_NAME,
    ORANGE,
    axes,
    check_result,
    legend,
    name_rows,
    title,
    whole_ticks,
)
from hubkit.report.views.comparison._statistics import Notation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MARK_COLORS = {"+": GREEN, "-": ORANGE, "": GREY}
_RANK_TESTS = {"nemenyi": "Nemenyi's test", "wilcoxon": "Wilcoxon's test with Holm's correction"}


def accuracy_against_k(
    comparison: Comparison,
    ax: Axes | None = None,
    *,
    dataset: str | None = None,
    score: str | None = None,
    alpha: float = 0.05,
) -> Axes:
    """Plot each method's mean score against k, with its corrected confidence interval.

    Parameters
    ----------
    comparison : Comparison
        From `compare` with several `n_neighbors`. A method without a k is a level line.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    dataset : str, optional
        Needed if there are several.
    score : str, optional
        By default the first that was computed.
    alpha : float, default=0.05
        The bands cover 1 - `alpha`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(comparison, Comparison, "hk.compare")
    names = list(comparison.datasets["dataset"])
    dataset = check_choice("dataset", dataset or (names[0] if len(names) == 1 else None), names)
    notation = Notation(comparison.score_named(score or comparison.score_names[0]))
    summary = comparison.summary(alpha=alpha, score=notation.score.name)
    return draw_against_k(summary[summary["dataset"] == dataset], notation, axes(ax))


def draw_against_k(runs: pd.DataFrame, notation: Notation, ax: Axes) -> Axes:
    """A weighted form is dashed, in the colour of its plain form."""
    plain = runs.dropna(subset="plain").groupby("method")["plain"].first().to_dict()
    methods = list(dict.fromkeys(runs["method"]))
    families = dict.fromkeys(plain.get(method, method) for method in methods)
    colors = dict(zip(families, itertools.cycle(COLORS)))
    lines = []
    for method in methods:
        own = runs[runs["method"] == method].sort_values("k")
        mean, low, high = (
            notation.bounded(own[c]) * notation.factor for c in ("mean", "low", "high")
        )
        color = colors[plain.get(method, method)]
        band: dict[str, Any] = {"color": color, "alpha": 0.12, "linewidth": 0}
        if own["k"].isna().all():
            lines.append(ax.axhline(mean.iloc[0], color=color, linestyle=":"))
            if low.notna().all():
                ax.axhspan(low.iloc[0], high.iloc[0], **band)
            continue
        k = own["k"].to_numpy(int)
        style: dict[str, Any] = {
            "linestyle": "--" if method in plain else "-",
            "marker": "." if len(k) < 12 else "",
        }
        lines += ax.plot(k, mean, color=color, **style)
        if len(k) > 1:
            ax.fill_between(k, low, high, **band)
        else:
            ax.vlines(k, low, high, color=color)
    whole_ticks(ax.xaxis)
    ax.set(xlabel="k", ylabel=notation.label)
    title(ax, runs["dataset"].iloc[0])
    legend(ax, lines, methods, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax


def draw_intervals(runs: pd.DataFrame, notation: Notation, ax: Axes) -> Axes:
    """One data set's means and intervals, a method to a line."""
    for place, run in enumerate(runs.itertuples()):
        is_baseline = run.method == run.baseline
        color, marker = (BLUE, "s") if is_baseline else (_MARK_COLORS[run.mark], "o")
        if run.mark:
            marker = ">" if run.difference > 0 else "<"
        ax.plot(
            notation.bounded([run.low, run.high]) * notation.factor, [place, place], color=color
        )
        ax.plot(run.mean * notation.factor, place, color=color, marker=marker, markersize=5.5)
        if is_baseline:
            ax.axvline(run.mean * notation.factor, color=BLUE, linestyle=":", linewidth=1)
    name_rows(ax, runs["method"])
    ax.set_xlabel(notation.label)
    ax.grid(axis="y", color="#eeeeee")
    title(ax, runs["dataset"].iloc[0])
    return ax


def critical_difference(
    result: Comparison | Ranking,
    ax: Axes | None = None,
    *,
    test: Literal["nemenyi", "wilcoxon"] = "nemenyi",
) -> Axes:
    """Draw Demšar's diagram of mean ranks over several data sets, the best on the left.

    A bar joins methods that the test cannot tell apart. The title names the test and the score.

    Parameters
    ----------
    result : Comparison or Ranking
        Pass ``comparison.ranking(...)`` to choose the score, the level or one k of a sweep.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    test : {"nemenyi", "wilcoxon"}, default="nemenyi"
        Nemenyi's test joins ranks within its critical difference (CD). Wilcoxon's, with Holm's
        correction, is that of `Ranking.pairs` and of reports. It can separate two methods and not
        a pair around them, which a dashed line then joins.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_choice("test", test, _RANK_TESTS)
    check_result(result, (Comparison, Ranking), "hk.compare or its ranking()")
    ranking = result.ranking() if isinstance(result, Comparison) else result
    score = BUILT_IN.get(ranking.score)
    if isinstance(result, Comparison):
        score = result.score_named(ranking.score)
    name = Notation(score).name if score else ranking.score.replace("_", " ")
    return draw_ranks(ranking, name, test, axes(ax))


def draw_ranks(ranking: Ranking, score_name: str, test: str, ax: Axes) -> Axes:
    ranks, difference = ranking.mean_ranks, ranking.critical_difference
    n_methods, n_left = len(ranks), math.ceil(len(ranks) / 2)
    thin: dict[str, Any] = {"color": "black", "linewidth": 0.8}
    ax.plot([1, n_methods], [0, 0], **thin)
    for rank in range(1, n_methods + 1, math.ceil(n_methods / 15)):
        ax.plot([rank, rank], [0, -0.2], **thin)
        ax.text(rank, -0.3, str(rank), ha="center", va="bottom")
    if test == "nemenyi":
        # With few data sets the critical difference is longer than the axis.
        ax.plot([1, min(1 + difference, n_methods)], [-1.5, -1.5], color=BLUE, linewidth=2)
        remark = ", longer than the axis" if difference > n_methods - 1 else ""
        ax.text(1, -1.7, f"CD = {difference:.2f}{remark}", va="bottom")

    bars, links = _joined(_differing(ranking, test))
    groups = bars + links
    bar: dict[str, Any] = {"linewidth": 3.5, "solid_capstyle": "round"}
    link: dict[str, Any] = {"linewidth": 1, "linestyle": "--", "marker": "o", "markersize": 3}
    for place, ends in enumerate(groups):
        style = bar if place < len(bars) else link
        ax.plot(ranks.iloc[ends].tolist(), [0.4 + 0.35 * place] * 2, color=BLUE, zorder=3, **style)
    top, margin = 0.8 + 0.35 * len(groups), 0.04 * (n_methods - 1)
    names = shortened(ranks.index, LONGEST_NAME)
    for place, (method, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left = place < n_left
        depth = top + (place if is_left else n_methods - 1 - place)
        edge = 1 - margin if is_left else n_methods + margin
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.8)
        side, gap = ("right", -margin / 2) if is_left else ("left", margin / 2)
        ax.text(edge + gap, depth, f"{method} ({rank:.2f})", ha=side, va="center", **AS_TEXT)
    ceiling = -2.6 if test == "nemenyi" else -1.2
    ax.set(xlim=(1 - 8 * margin, n_methods + 8 * margin), ylim=(top + n_left - 0.4, ceiling))
    heading = f"Mean rank by {score_name}\n{_RANK_TESTS[test]}, level {ranking.alpha:g}"
    ax.set_title(heading, fontsize="medium", **AS_TEXT)
    ax.set_axis_off()
    return ax


def _differing(ranking: Ranking, test: str) -> NDArray[np.bool_]:
    """Which methods the test tells apart, with rows and columns in order of rank."""
    ranks = ranking.mean_ranks
    if test == "nemenyi":
        return abs(ranks.to_numpy()[:, None] - ranks.to_numpy()) >= ranking.critical_difference
    differs = np.zeros((len(ranks), len(ranks)), np.bool_)
    pairs = ranking.pairs[ranking.pairs["significant"]]
    differs[ranks.index.get_indexer(pairs["method"]), ranks.index.get_indexer(pairs["other"])] = 1
    return differs | differs.T


def _joined(differs: NDArray[np.bool_]) -> tuple[list[list[int]], list[list[int]]]:
    """The ends of each longest run in which no two differ, and the other pairs that do not."""
    bars, covered, is_shown = [], 0, differs.copy()
    for first in range(len(differs)):
        last = first
        while last + 1 < len(differs) and not differs[last + 1, first : last + 1].any():
            last += 1
        is_shown[first : last + 1, first : last + 1] = True
        if last > max(first, covered):
            bars.append([first, last])
            covered = last
    return bars, np.argwhere(np.triu(~is_shown)).tolist()
