"""Plots of analyses and audits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from hubkit.analysis import Analysis
from hubkit.report.formats._escape import shortened
from hubkit.report.plots._axes import (
    AS_TEXT,
    BLUE,
    COLORS,
    GREEN,
    GREY,
    ORANGE,
    axes,
    check_result,
    legend,
    name_rows,
    whole_ticks,
)
from hubkit.retrieval import Audit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Analyses = Analysis | Iterable[Analysis] | Mapping[Any, Analysis]

_MOST_BARS = 60
_MOST_NAMED_CLASSES = 40


def occurrence_distribution(result: Analysis | Audit, ax: Axes | None = None) -> Axes:
    """Plot how many items have each N_k, beside the binomial counts of random lists.

    Parameters
    ----------
    result : Analysis or Audit
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(result, (Analysis, Audit), "hk.analyze or hk.audit")
    if isinstance(result, Audit):
        items = result.items
        counts = items.loc[items["copy_of"] == items.index, "occurrences"].to_numpy()
    else:
        counts = result.points["occurrences"].to_numpy()
    k, ax = result.n_neighbors, axes(ax)
    is_own_query = result.n_queries is None
    n_lists, n_choices = counts.sum() // k - is_own_query, len(counts) - is_own_query
    step = math.ceil((counts.max() + 1) / _MOST_BARS)
    heights = np.bincount(counts // step)
    edges = step * np.arange(len(heights) + 1) - 0.5
    bars = ax.bar(edges[:-1], heights, step, align="edge", color=BLUE, edgecolor="white", lw=0.4)
    expected = len(counts) * np.diff(stats.binom.cdf(edges, n_lists, k / n_choices))
    chance = ax.stairs(expected, edges, color=ORANGE, linewidth=1.5)
    ax.set_yscale("log")
    ax.set_ylim(0.6, 2 * max(heights.max(), expected.max()))
    ax.set(xlabel=f"lists that an item is in, $N_{{{k}}}$", ylabel="items")
    whole_ticks(ax.xaxis)
    legend(ax, [bars, chance], ["observed", "random lists"], loc="upper right")
    return ax


def good_against_bad(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Plot each point's bad occurrences against its good ones. Bad hubs are at the upper left.

    Parameters
    ----------
    analysis : Analysis
        Of labelled data.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(analysis, Analysis, "hk.analyze")
    if "bad" not in analysis.points:
        raise ValueError("Good and bad occurrences need labels; pass y to hk.analyze.")
    # Equal points are drawn once, larger, which keeps a figure of a million rows small.
    spots = analysis.points.value_counts(["good", "bad"]).reset_index()
    k, ax = analysis.n_neighbors, axes(ax)
    ax.scatter(
        spots["good"],
        spots["bad"],
        s=10 + 8 * np.log2(spots["count"]),
        c=np.where(spots["bad"] > spots["good"], ORANGE, BLUE),
        alpha=0.65,
        linewidths=0,
        rasterized=len(spots) > 3000,
    )
    ax.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel=f"good occurrences, $GN_{{{k}}}$", ylabel=f"bad occurrences, $BN_{{{k}}}$")
    whole_ticks(ax.xaxis)
    whole_ticks(ax.yaxis)
    return ax


def class_to_class(analysis: Analysis, ax: Axes | None = None, *, weighted: bool = False) -> Axes:
    """Draw a heat map of the share of each class's neighbours that come from each class.

    Parameters
    ----------
    analysis : Analysis
        Of labelled data.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    weighted : bool, default=False
        Use distance-weighted occurrences.

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_result(analysis, Analysis, "hk.analyze")
    counts = analysis.weighted_class_to_class if weighted else analysis.class_to_class
    if counts is None:
        needs = "labels and distances" if weighted else "labels"
        raise ValueError(f"This analysis has no class-to-class table; it needs {needs}.")
    ax = axes(ax)
    shares = 100 * counts / counts.sum()
    image = ax.imshow(
        shares.to_numpy(float), cmap="Blues", vmin=0, aspect="auto", interpolation="none"
    )
    ax.figure.colorbar(image, ax=ax, label="share of the column (%)")
    places = range(0, len(counts), math.ceil(len(counts) / _MOST_NAMED_CLASSES))
    labels = shortened(counts.index[places], 14)
    style: dict[str, Any] = AS_TEXT | {"fontsize": min(9.0, 170 / len(labels))}
    is_crowded = len(labels) * max(map(len, labels)) > 30
    ax.set_xticks(places, labels, rotation=90 if is_crowded else 0, **style)
    ax.set_yticks(places, labels, **style)
    ax.set(xlabel="class of the query", ylabel="class of the neighbour")
    return ax


def skewness_against_k(analyses: Analyses, ax: Axes | None = None) -> Axes:
    """Plot the skewness of N_k against k, a line for each data set.

    With a single data set, that of WN_k and the chance value are drawn too.

    Parameters
    ----------
    analyses : list of Analysis
        At several k. Those with the same `name`, metric and reduction form a line.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table, ax = _skewness_table(analyses, use_keys=False), axes(ax)
    groups = dict(iter(table.sort_values("k", kind="stable").groupby("name", sort=False)))
    curves = [(label, rows["k"], rows["plain"]) for label, rows in groups.items()]
    if len(groups) == 1:
        [rows] = groups.values()
        columns = {"plain": "N_k", "weighted": "WN_k", "chance": "N_k of random lists"}
        curves = [(columns[c], rows["k"], rows[c]) for c in columns if rows[c].notna().any()]
    lines = []
    styles = itertools.cycle(itertools.product(("-", "--", ":"), COLORS))
    for (_, k, skewness), (style, color) in zip(curves, styles, strict=False):
        lines += ax.plot(k, skewness, color=color, linestyle=style, marker=".")
    whole_ticks(ax.xaxis)
    ax.set(xlabel="k", ylabel="skewness" if len(groups) == 1 else "skewness of $N_k$")
    beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(groups) > 1 else {}
    legend(ax, lines, [label for label, _, _ in curves], **beside)
    return ax


def weighted_skewness(analyses: Analyses, ax: Axes | None = None) -> Axes:
    """Plot the skewness of N_k against that of the distance-weighted WN_k, for each analysis.

    Parameters
    ----------
    analyses : Analysis, or a list or dict of them
        A dict's keys name them in the plot.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = _skewness_table(analyses, use_keys=True)
    if table["weighted"].isna().any():
        raise ValueError("WN_k needs distances that are not negative; an analysis here has none.")
    ax, places = axes(ax), np.arange(len(table))
    bars = [
        ax.barh(places + shift, table[column], 0.4, color=color)
        for column, shift, color in (("plain", -0.2, BLUE), ("weighted", 0.2, GREEN))
    ]
    has_several_k = table["k"].nunique() > 1
    name_rows(ax, [f"{r.name}, k = {r.k}" if has_several_k else r.name for r in table.itertuples()])
    ax.set_xlabel("skewness")
    ax.axvline(0, color="black", linewidth=0.8)
    legend(ax, bars, ["N_k", "WN_k"], loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return ax


def _skewness_table(analyses: Analyses, *, use_keys: bool) -> pd.DataFrame:
    keys = list(analyses) if use_keys and isinstance(analyses, Mapping) else None
    given = analyses.values() if isinstance(analyses, Mapping) else analyses
    results = list(given) if isinstance(given, Iterable) else [given]
    for each in results or [None]:
        check_result(each, Analysis, "hk.analyze, or several")
    differing = [a for a in ("metric", "reduction") if len({getattr(r, a) for r in results}) > 1]
    names = [
        ", ".join(filter(None, [each.name or "data", *(getattr(each, a) for a in differing)]))
        for each in results
    ]
    return pd.DataFrame(
        {
            "name": keys or names,
            "k": [each.n_neighbors for each in results],
            "plain": [each.measures["skewness"] for each in results],
            "weighted": [each.measures.get("weighted_skewness", math.nan) for each in results],
            "chance": [each.chance["skewness"] for each in results],
        }
    )


def draw_trials(trials: pd.DataFrame, figure: str, label: str, ax: Axes) -> Axes:
    """Each reduction's change in one figure of an audit, with its interval."""
    tried = trials[trials["reduction"] != "none"]
    places = np.arange(len(tried))
    ax.hlines(places, tried[f"{figure}_low"], tried[f"{figure}_high"], color=BLUE)
    ax.plot(tried[f"{figure}_change"], places, "o", color=BLUE)
    ax.axvline(0, color=GREY, linestyle=":", linewidth=1)
    name_rows(ax, tried["reduction"])
    ax.set_xlabel(f"change in {label}")
    ax.locator_params(axis="x", nbins=5)
    return ax
