"""Plots of analyses and audits."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import stats

from hubkit._core import Floats, Integers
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
    from matplotlib.lines import Line2D

Analyses = Analysis | Iterable[Analysis] | Mapping[Any, Analysis]

_MOST_BARS = 60
_MOST_NAMED_CLASSES = 40
_MOST_DOTS, _MOST_VECTOR_DOTS = 20_000, 3000
_SMALLEST_FONT = 5.5
_PALE = "#bbbbbb"


def occurrence_distribution(
    result: Analysis | Audit | Iterable[Analysis | Audit] | Mapping[Any, Analysis | Audit],
    ax: Axes | None = None,
) -> Axes:
    """Plot how many items have each N_k, beside the binomial counts of random lists.

    Anti-hubs, the items in no list, are shown apart from the rest.

    Parameters
    ----------
    result : Analysis or Audit, or a list or dict of them
        Several are overlaid, as shares of the items. A dict's keys name them in the plot.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hubkit as hk
    >>> analysis = hk.analyze(hk.load("wine"))
    >>> ax = hk.plots.occurrence_distribution(analysis)
    >>> ax.figure.savefig("occurrences.png")
    """
    names, results = _named(result, (Analysis, Audit), "hk.analyze or hk.audit")
    counts, ax = [_occurrences(each) for each in results], axes(ax)
    largest = max(each.max() for each in counts)
    # The first bin holds only 0.
    if len(results) == 1:
        step = math.ceil(largest / _MOST_BARS)
        edges = step * np.arange(-1, math.ceil(largest / step) + 1) + 0.5
    else:  # bins that widen suit both a short tail and a long one
        edges = np.r_[-1, 0, np.unique(np.rint(np.geomspace(1, largest, 30)))] + 0.5
    observed = [np.histogram(each, edges)[0] / len(each) for each in counts]
    expected = [_chance_shares(*pair, edges) for pair in zip(results, counts, strict=True)]
    ks = {each.n_neighbors for each in results}
    if len(results) == 1:
        _draw_bars(ax, edges, observed[0], expected[0], len(counts[0]))
    else:
        if len(ks) > 1 and not isinstance(result, Mapping):
            names = [f"{a}, k = {b.n_neighbors}" for a, b in zip(names, results, strict=True)]
        _draw_outlines(ax, edges, names, observed, expected, max(map(len, counts)))
    ax.set_xlabel(f"lists that an item is in, $N_{{{ks.pop() if len(ks) == 1 else 'k'}}}$")
    return ax


def _occurrences(result: Analysis | Audit) -> Integers:
    items = result.points if isinstance(result, Analysis) else result.items
    if isinstance(result, Audit):
        items = items[items["copy_of"] == items.index]
    return np.asarray(items["occurrences"])


def _chance_shares(result: Analysis | Audit, counts: Integers, edges: Floats) -> Floats:
    k, is_own_query = result.n_neighbors, result.n_queries is None
    n_lists, n_choices = counts.sum() // k - is_own_query, len(counts) - is_own_query
    return np.diff(stats.binom.cdf(edges, n_lists, k / n_choices))


def _draw_bars(ax: Axes, edges: Floats, observed: Floats, expected: Floats, n_items: int) -> None:
    heights, colors = np.rint(n_items * observed), [GREY] + [BLUE] * (len(observed) - 1)
    bars = ax.bar(
        edges[:-1], heights, np.diff(edges), align="edge", color=colors, edgecolor="white", lw=0.4
    )
    chance = ax.stairs(n_items * expected, edges, color=ORANGE, linewidth=1.5)
    ax.set(yscale="log", ylabel="items")
    ax.set_ylim(0.6, 2 * n_items * max(observed.max(), expected.max()))
    whole_ticks(ax.xaxis)
    labels = ["observed", f"in no list: {heights[0]:,.0f}", "random lists"]
    legend(ax, [bars[1], bars[0], chance], labels, loc="upper right")


def _draw_outlines(
    ax: Axes,
    edges: Floats,
    names: list[object],
    observed: list[Floats],
    expected: list[Floats],
    most_items: int,
) -> None:
    handles, per_count = [], 100 / np.diff(edges)
    # Analyses of one size and k share their random lists.
    shares_chance = all(np.allclose(each, expected[0]) for each in expected)
    for shares, chance, color in zip(observed, expected, itertools.cycle(COLORS)):
        handles.append(ax.stairs((per_count * shares)[1:], edges[1:], color=color, linewidth=1.5))
        ax.plot(0, 100 * shares[0], "o", color=color, markersize=5)
        ax.stairs(per_count * chance, edges, color=GREY if shares_chance else color, linestyle=":")
    ax.set_xscale("symlog", linthresh=10)
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ticks = [tick for tick in (0, 5, *10 ** np.arange(1, 10)) if tick < edges[-1]]
    ax.set(xticks=ticks, xlim=(-1, edges[-1]), yscale="log", ylabel="items with that count (%)")
    ax.set_ylim(0.6 * per_count.min() / most_items, 150)
    keys = [_dot(GREY), ax.plot([], [], ":", color=GREY)[0]]
    place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend(ax, [*handles, *keys], [*names, "anti-hubs", "random lists"], **place)


def occurrence_against_centroid(analysis: Analysis, ax: Axes | None = None) -> Axes:
    """Plot each item's N_k against its distance to the centroid. Central hubs are at the top left.

    Parameters
    ----------
    analysis : Analysis
        Of rows, and not of a graph.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hubkit as hk
    >>> from matplotlib.figure import Figure
    >>> analysis = hk.analyze(hk.load("wine"))
    >>> hk.plots.occurrence_against_centroid(analysis, Figure().add_subplot()).get_xlabel()
    'distance to the centroid'
    """
    check_result(analysis, Analysis, "hk.analyze")
    if analysis.geometry is None:
        raise ValueError("This analysis has no distances to the centroid; pass X to hk.analyze.")
    points, ax = analysis.points.join(analysis.geometry), axes(ax)
    if len(points) > _MOST_DOTS:  # the tail is what the figure is for
        tail = points["occurrences"].nlargest(_MOST_DOTS // 10).index
        points = points.loc[tail.union(points.sample(_MOST_DOTS, random_state=0).index)]
    ax.scatter(
        points["centroid_distance"],
        points["occurrences"],
        s=10,
        c=np.where(points["hub"], ORANGE, BLUE),
        alpha=0.55,
        linewidths=0,
        rasterized=len(points) > _MOST_VECTOR_DOTS,
    )
    ax.set_xlabel("distance to the centroid")
    ax.set_ylabel(f"lists that an item is in, $N_{{{analysis.n_neighbors}}}$")
    ax.locator_params(axis="x", nbins=5)
    whole_ticks(ax.yaxis)
    correlation = analysis.correlations.get("centroid_distance")
    heading = None if correlation is None else f"rank correlation {correlation:z.2f}"
    options = {"title": heading, "title_fontsize": "small", "loc": "upper right"}
    legend(ax, [_dot(ORANGE), _dot(BLUE)], ["hubs", "other items"], **options)
    return ax


def good_against_bad(analysis: Analysis, ax: Axes | None = None, *, by_class: bool = False) -> Axes:
    """Plot each point's bad occurrences against its good ones. Bad hubs are at the upper left.

    A larger dot is several points.

    Parameters
    ----------
    analysis : Analysis
        Of labelled data.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    by_class : bool, default=False
        Colour the points by class. Of more than ten classes, the nine with the most bad
        occurrences get a colour.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hubkit as hk
    >>> analysis = hk.analyze(hk.load("wine"))
    >>> ax = hk.plots.good_against_bad(analysis, by_class=True)
    """
    check_result(analysis, Analysis, "hk.analyze")
    points = analysis.points
    if "bad" not in points:
        raise ValueError("Good and bad occurrences need labels; pass y to hk.analyze.")
    if by_class:
        kinds, names = _class_kinds(points)
        colors = np.array([*COLORS, _PALE])
    else:
        kinds, names = (
            (points["bad"] > points["good"]).to_numpy(int),
            ["good or even", "mostly bad"],
        )
        colors = np.array([BLUE, ORANGE])
    # Equal points are drawn once, larger, which keeps a figure of a million rows small. The
    # largest come first, and so hide no others.
    spots = points.assign(kind=kinds).value_counts(["good", "bad", "kind"]).reset_index()
    k, ax = analysis.n_neighbors, axes(ax)
    ax.scatter(
        spots["good"],
        spots["bad"],
        s=10 + 8 * np.log2(spots["count"]),
        c=colors[spots["kind"]],
        alpha=0.65,
        linewidths=0,
        rasterized=len(spots) > _MOST_VECTOR_DOTS,
    )
    line = ax.axline((0, 0), slope=1, color=GREY, linestyle=":", linewidth=1)
    ax.set(xlabel=f"good occurrences, $GN_{{{k}}}$", ylabel=f"bad occurrences, $BN_{{{k}}}$")
    whole_ticks(ax.xaxis)
    whole_ticks(ax.yaxis)
    place: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    if by_class:
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    handles = [*map(_dot, colors[: len(names)]), line]
    legend(ax, handles, [*names, "bad = good"], columnspacing=1, handletextpad=0.3, **place)
    return ax


def _class_kinds(points: pd.DataFrame) -> tuple[Integers, list[Any]]:
    """Each point's place in the legend, and the legend's names."""
    bad = points.groupby("label")["bad"].sum()
    if len(bad) <= len(COLORS) + 1:
        return bad.index.get_indexer(points["label"]), list(bad.index)
    named = bad.nlargest(len(COLORS)).index
    kinds = named.get_indexer(points["label"])
    return np.where(kinds < 0, len(named), kinds), [*named, "other classes"]


def _dot(color: str) -> Line2D:
    from matplotlib.lines import Line2D

    return Line2D([], [], color=color, marker="o", markersize=5, linestyle="")


def class_to_class(analysis: Analysis, ax: Axes | None = None, *, weighted: bool = False) -> Axes:
    """Draw a heat map of the share of each class's neighbours that come from each class.

    The percentages are printed where they fit.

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

    Examples
    --------
    >>> import hubkit as hk
    >>> analysis = hk.analyze(hk.load("wine"))
    >>> ax = hk.plots.class_to_class(analysis)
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
    _print_cells(ax, shares.to_numpy(float))
    return ax


def _print_cells(ax: Axes, percentages: Floats) -> None:
    """Write the numbers into a heat map, if they can be read at the size that fits."""
    box = ax.get_window_extent()
    points = 72 / ax.figure.dpi / len(percentages)
    size = min(9.0, points * box.width / 2.1, points * box.height / 1.4)
    if size < _SMALLEST_FONT:
        return
    for (row, column), value in np.ndenumerate(percentages):
        if not np.isnan(value):
            color = "white" if value > 0.6 * np.nanmax(percentages) else "black"
            text = "<1" if 0 < value < 0.5 else ">99" if 99.5 <= value < 100 else f"{value:.0f}"
            ax.text(column, row, text, color=color, fontsize=size, ha="center", va="center")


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

    Examples
    --------
    >>> import hubkit as hk
    >>> wine = hk.load("wine")
    >>> ax = hk.plots.skewness_against_k([hk.analyze(wine, n_neighbors=k) for k in (3, 5, 10)])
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

    Examples
    --------
    >>> import hubkit as hk
    >>> wine = hk.load("wine")
    >>> analyses = {f"k = {k}": hk.analyze(wine, n_neighbors=k) for k in (3, 10)}
    >>> ax = hk.plots.weighted_skewness(analyses)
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


def _named(
    given: object, kinds: tuple[type, ...], source: str, *, use_keys: bool = True
) -> tuple[list[object], list[Any]]:
    """One result or several as a list, named by their keys or by what tells them apart."""
    keys = list(given) if use_keys and isinstance(given, Mapping) else None
    given = given.values() if isinstance(given, Mapping) else given
    results: list[Any] = list(given) if isinstance(given, Iterable) else [given]
    for each in results or [None]:
        check_result(each, kinds, f"{source}, or several")
    settings = [[getattr(each, a, None) for each in results] for a in ("metric", "reduction")]
    differing = [values for values in settings if len(set(values)) > 1]
    parts = zip([each.name or "data" for each in results], *differing, strict=True)
    return keys or [", ".join(filter(None, words)) for words in parts], results


def _skewness_table(analyses: Analyses, *, use_keys: bool) -> pd.DataFrame:
    names, results = _named(analyses, (Analysis,), "hk.analyze", use_keys=use_keys)
    return pd.DataFrame(
        {
            "name": names,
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
