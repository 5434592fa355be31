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
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MOST_BANDS = 3  # more would hide each other and the lines
_MARK_COLORS = {"+": GREEN, "-": ORANGE, "": GREY}
_RANK_TESTS = {"nemenyi": "Nemenyi's test", "wilcoxon": "Wilcoxon's test with Holm's correction"}


def accuracy_against_k(
    comparison: Comparison,
    ax: Axes | None = None,
    *,
    dataset: str | None = None,
    score: str | None = None,
    alpha: float = 0.05,
    bands: bool | None = None,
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
    bands : bool, optional
        Draw every method's interval, or none. By default each of up to three methods has its
        band, and of more only the baseline.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hubkit as hk
    >>> result = hk.compare("wine", "hiknn", n_neighbors=[1, 5, 10], ties="random", n_repeats=1)
    >>> hk.plots.accuracy_against_k(result).get_ylabel()
    'accuracy (%)'
    """
    check_result(comparison, Comparison, "hk.compare")
    names = list(comparison.datasets["dataset"])
    dataset = check_choice("dataset", dataset or (names[0] if len(names) == 1 else None), names)
    notation = Notation(comparison.score_named(score or comparison.score_names[0]))
    summary = comparison.summary(alpha=alpha, score=notation.score.name)
    return draw_against_k(summary[summary["dataset"] == dataset], notation, axes(ax), bands)


def banded_method(runs: pd.DataFrame) -> str:
    """The method whose interval is drawn when not all are: the commonest baseline."""
    return str(runs["baseline"].mode().iloc[0])


def line_styles(runs: pd.DataFrame, names: pd.Series) -> dict[str, dict[str, Any]]:
    """By name. A weighted form is dashed and hollow, in the colour and marker of its plain form."""
    is_weighted = runs["plain"].notna() & (names == runs["method"])
    families = names.mask(is_weighted, runs["plain"])
    cycle = zip(itertools.cycle(COLORS), itertools.cycle("os^DvPX"))
    looks, styles = dict(zip(families.unique(), cycle, strict=False)), {}
    for name, family in zip(names, families, strict=True):
        color, marker = looks[family]
        styles[name] = {"color": color, "marker": marker, "markersize": 4, "linewidth": 1.2}
        if name != family:
            styles[name] |= {"linestyle": "--", "markerfacecolor": "white"}
    return styles


def draw_against_k(
    runs: pd.DataFrame, notation: Notation, ax: Axes, bands: bool | None = None
) -> Axes:
    styles = line_styles(runs, runs["method"])
    methods = list(styles)
    banded = [] if bands is False else methods
    if bands is None and len(methods) > MOST_BANDS:
        banded = [banded_method(runs)]
    handles: list[Artist] = []
    shaded: list[Artist] = []
    for place, method in enumerate(methods):
        own = runs[runs["method"] == method].sort_values("k")
        mean, low, high = (
            notation.bounded(own[c]) * notation.factor for c in ("mean", "low", "high")
        )
        color = styles[method]["color"]
        band: dict[str, Any] = {"color": color, "alpha": 0.12, "linewidth": 0}
        has_band = method in banded and low.notna().all()
        if own["k"].isna().all():
            handles.append(ax.axhline(mean.iloc[0], color=color, linestyle=":"))
            if has_band:
                shaded.append(ax.axhspan(low.iloc[0], high.iloc[0], **band))
            continue
        k = own["k"].to_numpy(int)
        step = math.ceil(len(k) / 8)  # staggered, so that lines which coincide both show
        handles += ax.plot(k, mean, markevery=(place % step, step), **styles[method])
        if has_band and len(k) > 1:
            shaded.append(ax.fill_between(k, low, high, **band))
        elif has_band:
            ax.vlines(k, low, high, color=color)
    if shaded and banded != methods:
        handles, methods = [*handles, *shaded], [*methods, f"interval of {banded[0]}"]
    whole_ticks(ax.xaxis)
    ax.set(xlabel="k", ylabel=notation.label)
    title(ax, runs["dataset"].iloc[0])
    legend(ax, handles, methods, loc="center left", bbox_to_anchor=(1, 0.5), handlelength=3)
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
    test: Literal["nemenyi", "wilcoxon"] | None = None,
) -> Axes:
    """Draw Demšar's diagram of mean ranks over several data sets, the best on the left.

    A bar joins methods that the test cannot tell apart. The title names the test and the score.

    Parameters
    ----------
    result : Comparison or Ranking
        Pass ``comparison.ranking(...)`` to choose the score, the level or one k of a sweep.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    test : {"nemenyi", "wilcoxon"}, optional
        Nemenyi's test joins ranks within its critical difference (CD). Wilcoxon's, with Holm's
        correction, is that of `Ranking.pairs` and of reports. It can separate two methods and not
        a pair around them, which a dashed line then joins. By default Nemenyi's, but Wilcoxon's for
        a ranking with a `control`: then the dots on one dashed line are the control and the
        methods that it cannot be told from.

    Returns
    -------
    matplotlib.axes.Axes

    References
    ----------
    Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.

    Examples
    --------
    >>> import pandas as pd
    >>> import hubkit as hk
    >>> means = pd.DataFrame({"mine": [91, 78, 66], "svm": [92, 75, 60], "knn": [89, 77, 61]})
    >>> ax = hk.plots.critical_difference(hk.rank(means))
    """
    check_result(result, (Comparison, Ranking), "hk.compare, its ranking() or hk.rank")
    ranking = result.ranking() if isinstance(result, Comparison) else result
    usual = "nemenyi" if ranking.control is None else "wilcoxon"
    name = score_name(ranking)
    if isinstance(result, Comparison):
        name = Notation(result.score_named(ranking.score)).name
    return draw_ranks(ranking, name, check_choice("test", test or usual, _RANK_TESTS), axes(ax))


def score_name(ranking: Ranking) -> str:
    score = BUILT_IN.get(ranking.score)
    return Notation(score).name if score else ranking.score.replace("_", " ")


def draw_ranks(ranking: Ranking, name: str, test: str, ax: Axes) -> Axes:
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

    differs, control = _differing(ranking, test), ranking.control if test == "wilcoxon" else None
    bars, links = _joined(differs)
    if control is not None:  # a bar would claim something of pairs that were not tested
        bars, links = [], [np.flatnonzero(~differs[ranks.index.get_loc(control)]).tolist()]
    groups = bars + links
    bar: dict[str, Any] = {"linewidth": 3.5, "solid_capstyle": "round"}
    link: dict[str, Any] = {"linewidth": 1, "linestyle": "--", "marker": "o", "markersize": 4}
    for place, ends in enumerate(groups):
        style, heights = bar if place < len(bars) else link, [0.4 + 0.35 * place] * len(ends)
        ax.plot(ranks.iloc[ends].tolist(), heights, color=BLUE, zorder=3, **style)
    top, margin = 0.8 + 0.35 * len(groups), 0.04 * (n_methods - 1)
    names = shortened(ranks.index, LONGEST_NAME)
    for place, (method, rank) in enumerate(zip(names, ranks, strict=True)):
        is_left = place < n_left
        depth = top + (place if is_left else n_methods - 1 - place)
        edge = 1 - margin if is_left else n_methods + margin
        ax.plot([rank, rank, edge], [0, depth, depth], color=GREY, linewidth=0.8)
        side, gap = ("right", -margin / 2) if is_left else ("left", margin / 2)
        weight = "bold" if ranks.index[place] == control else "normal"
        font: dict[str, Any] = AS_TEXT | {"weight": weight}
        ax.text(edge + gap, depth, f"{method} ({rank:.2f})", ha=side, va="center", **font)
    ceiling = -2.6 if test == "nemenyi" else -1.2
    ax.set(xlim=(1 - 8 * margin, n_methods + 8 * margin), ylim=(top + n_left - 0.4, ceiling))
    heading = f"Mean rank by {name}\n{_RANK_TESTS[test]}, level {ranking.alpha:g}"
    if control is not None:
        heading += f"\nDots: not told apart from {shortened([control], LONGEST_NAME)[0]}"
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
