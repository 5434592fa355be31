"""Plots of a comparison."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING, Any

import pandas as pd

from hubkit._core import check_choice
from hubkit.evaluation import Comparison, Ranking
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


def critical_difference(result: Comparison | Ranking, ax: Axes | None = None) -> Axes:
    """Draw Demšar's diagram of mean ranks over several data sets, the best on the left.

    A bar joins methods whose ranks lie within Nemenyi's critical difference (CD) of each other.

    Parameters
    ----------
    result : Comparison or Ranking
        Pass ``comparison.ranking(...)`` to choose the score, the level or one k of a sweep.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(result, (Comparison, Ranking), "hk.compare or its ranking()")
    ranking = result.ranking() if isinstance(result, Comparison) else result
    ranks, difference, ax = ranking.mean_ranks, ranking.critical_difference, axes(ax)
    n_methods, n_left = len(ranks), math.ceil(len(ranks) / 2)
    thin: dict[str, Any] = {"color": "black", "linewidth": 0.8}
    ax.plot([1, n_methods], [0, 0], **thin)
    for rank in range(1, n_methods + 1, math.ceil(n_methods / 15)):
        ax.plot([rank, rank], [0, -0.2], **thin)
        ax.text(rank, -0.3, str(rank), ha="center", va="bottom")
    # With few data sets the critical difference is longer than the axis.
    ax.plot([1, min(1 + difference, n_methods)], [-1.5, -1.5], color=BLUE, linewidth=2)
    remark = ", longer than the axis" if difference > n_methods - 1 else ""
    ax.text(1, -1.7, f"CD = {difference:.2f}{remark}", va="bottom")

    groups = _close_groups(ranks.tolist(), difference)
    for place, (low, high) in enumerate(groups):
        depth = 0.4 + 0.35 * place
        ax.plot(
            [low, high], [depth] * 2, color=BLUE, linewidth=3.5, zorder=3, solid_capstyle="round"
        )
    top, margin = 0.8 + 0.35 * len(groups), 0.04 * (n_methods - 1)
    names = shortened(ranks.index, LONGEST_NAME)
    for place, (method, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left = place < n_left
        depth = top + (place if is_left else n_methods - 1 - place)
        edge = 1 - margin if is_left else n_methods + margin
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.8)
        side, gap = ("right", -margin / 2) if is_left else ("left", margin / 2)
        ax.text(edge + gap, depth, f"{method} ({rank:.2f})", ha=side, va="center", **AS_TEXT)
    ax.set(xlim=(1 - 8 * margin, n_methods + 8 * margin), ylim=(top + n_left - 0.4, -2.6))
    ax.set_axis_off()
    return ax


def _close_groups(ranks: list[float], difference: float) -> list[tuple[float, float]]:
    """The ends of each longest run of sorted ranks that lie within `difference` of each other."""
    groups, covered = [], 0
    for first, low in enumerate(ranks):
        last = max(place for place, rank in enumerate(ranks) if rank - low < difference)
        if last > max(first, covered):
            groups.append((low, ranks[last]))
            covered = last
    return groups
