"""A comparison's scores against the share of wrong labels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hubkit._core import check_choice
from hubkit.evaluation import Comparison
from hubkit.report.plots._axes import axes, check_result, legend, title
from hubkit.report.plots._scores import line_styles
from hubkit.report.views.comparison._statistics import Notation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def score_against_noise(
    comparison: Comparison,
    ax: Axes | None = None,
    *,
    dataset: str | None = None,
    score: str | None = None,
    n_neighbors: int | None = None,
    alpha: float = 0.05,
) -> Axes:
    """Plot each method's mean score against label noise, with its corrected confidence interval.

    Parameters
    ----------
    comparison : Comparison
        From `compare` with a list for `label_noise`.
    ax : matplotlib.axes.Axes, optional
        By default a new figure's.
    dataset : str, optional
        Its name without the level of noise. Needed if there are several.
    score : str, optional
        By default the first that was computed.
    n_neighbors : int, optional
        Picks one k of a sweep. Without it, each k of a method is a line.
    alpha : float, default=0.05
        The bars cover 1 - `alpha`.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import hubkit as hk
    >>> result = hk.compare("wine", "hiknn", label_noise=[0, 0.2], ties="random", n_repeats=1)
    >>> hk.plots.score_against_noise(result).get_ylabel()
    'accuracy (%)'
    """
    check_result(comparison, Comparison, "hk.compare")
    if "label_noise" not in comparison.datasets:
        raise ValueError("There is one level of noise; compare with label_noise=[0, 0.1, 0.2].")
    names = list(comparison.datasets["source"].unique())
    dataset = check_choice("dataset", dataset or (names[0] if len(names) == 1 else None), names)
    notation = Notation(comparison.score_named(score or comparison.score_names[0]))
    summary = comparison.summary(alpha=alpha, score=notation.score.name)
    if n_neighbors is not None and n_neighbors not in summary["k"].dropna().tolist():
        raise ValueError(f"No method was run at k = {n_neighbors!r}; omit n_neighbors.")
    runs = summary[summary["source"] == dataset]
    return draw_against_noise(runs, notation, n_neighbors, axes(ax))


def draw_against_noise(runs: pd.DataFrame, notation: Notation, k: int | None, ax: Axes) -> Axes:
    """The methods stand side by side at each level, so that their bars do not hide each other."""
    is_swept = runs.groupby("method")["k"].transform("nunique") > 1
    if k is None:
        names = runs["method"].mask(is_swept, runs["method"] + " (k=" + runs["k"].astype(str) + ")")
    else:
        runs = runs[~is_swept | (runs["k"] == k)]
        names = runs["method"]
    levels, styles = 100 * np.unique(runs["label_noise"]), line_styles(runs, names)
    step = np.diff(levels).min(initial=100) * min(0.04, 0.3 / len(styles))
    handles = []
    for place, (name, style) in enumerate(styles.items()):
        own = runs[names == name].sort_values("label_noise")
        x = 100 * own["label_noise"] + step * (place - (len(styles) - 1) / 2)
        mean, low, high = (
            notation.bounded(own[c]) * notation.factor for c in ("mean", "low", "high")
        )
        handles += ax.plot(x, mean, **style)
        ax.vlines(x, low, high, color=style["color"], linewidth=0.8, alpha=0.6)
    ax.set(xticks=levels, xlabel="wrong training labels (%)", ylabel=notation.label)
    title(ax, runs["source"].iloc[0])
    legend(ax, handles, list(styles), loc="center left", bbox_to_anchor=(1, 0.5), handlelength=3)
    return ax
