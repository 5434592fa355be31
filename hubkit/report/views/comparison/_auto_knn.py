"""What auto-knn chose in a comparison's folds, and what each step gained."""

from collections.abc import Iterator

import pandas as pd

from hubkit._core import listed
from hubkit.evaluation import BUILT_IN, Score
from hubkit.report._document import Cell, Table
from hubkit.report.views.comparison._statistics import Notation, Statistics

_STEPS = ("scaling", "metric", "reduction", "rule")
_SCALINGS = {
    "none": "no scaling",
    "standard": "standard scaling",
    "minmax": "min-max scaling",
    "unit_sum": "rows scaled to a sum of 1",
    "root": "the roots of rows scaled to a sum of 1",
    "relevance": "features weighed by their relevance",
    "root_relevance": "the roots of rows, with features weighed by their relevance",
    "whitened": "whitening within classes",
    "discriminant": "a projection on the discriminant axes",
}
_OPTIMISM = (
    "These are leave-one-out scores of each training fold's best trial, so they are optimistic, "
    "and a step's gain depends on those before it."
)
_VOTERS = "Its predictions are the vote of that trial and the next best, unless n_voters is 1."
_MOST_DESCRIBED = 3


def without_auto_knn(choices: pd.DataFrame) -> pd.DataFrame:
    """The rows and columns of the other tuned methods."""
    if "scaling_gain" not in choices:
        return choices
    return choices[choices["scaling_gain"].isna()].dropna(axis=1, how="all")


def findings(stats: Statistics) -> Iterator[str]:
    for method, folds in _by_method(stats):
        notation = _notation(stats, folds)
        parts = list(folds.groupby("dataset", sort=False))
        if len(parts) > _MOST_DESCRIBED:
            subject = f"Averaged over the {len(parts)} data sets, {method}"
            gains = pd.DataFrame([_means(own) for _, own in parts]).mean()
            yield f"{subject} {_gain_words(notation, gains)}"
        else:
            for dataset, own in parts:
                yield (
                    f"On {dataset}, {method} {_choice_words(own)}. "
                    f"It {_gain_words(notation, _means(own))}"
                )
        yield f"{_OPTIMISM} {_VOTERS}"


def tables(stats: Statistics) -> Iterator[Table]:
    for method, folds in _by_method(stats):
        notation, chosen, gained = _notation(stats, folds), [], []
        for dataset, own in folds.groupby("dataset", sort=False):
            cells = [commonest(own[name]) for name in (*_STEPS, "n_neighbors")]
            chosen.append([dataset, *cells])
            start, *gains = _means(own)
            row: list[Cell] = [dataset, notation.cell(start)]
            gained.append(row + [notation.cell(gain, signed=True) for gain in gains])
        note = "Each cell has the commonest choice of the best trial, and its share of the folds."
        yield Table(f"What {method} chose", ["data set", *_STEPS, "k"], chosen, note)
        note = (
            "The start is dw-kNN on the features as given, under Manhattan distance, at its best "
            f"k. A positive gain is for the better. {_OPTIMISM}"
        )
        title = f"What each step of {method} gained in {notation.label}"
        yield Table(title, ["data set", "start", *_STEPS], gained, note)


def commonest(values: pd.Series | None) -> str:
    if values is None:
        return ""
    texts = values.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    shares = texts.value_counts(normalize=True)
    return f"{shares.index[0]} ({shares.iloc[0]:.0%})"


def _by_method(stats: Statistics) -> list[tuple[str, pd.DataFrame]]:
    choices = stats.result.choices
    if choices is None or "scaling_gain" not in choices:
        return []
    return list(choices.dropna(subset="scaling_gain").groupby("method", sort=False))


def _notation(stats: Statistics, folds: pd.DataFrame) -> Notation:
    name, result = folds["chosen_by"].iloc[0], stats.result
    score = result.score_named(name) if name in result.score_names else BUILT_IN.get(name)
    return Notation(score or Score(name, None), stats.options.digits)


def _means(folds: pd.DataFrame) -> pd.Series:
    return folds[["start_score", *(f"{step}_gain" for step in _STEPS)]].astype(float).mean()


def _choice_words(folds: pd.DataFrame) -> str:
    """Each step's commonest choice, which need not be that of one fold."""

    def choice(step: str, words: dict[str, str], otherwise: str) -> str:
        counts = folds[step].value_counts()
        value = counts.index[0]
        share = f" ({counts.iloc[0]} of {len(folds)} folds)" if len(folds) > 1 else ""
        return words.get(value, otherwise.format(value)) + share

    parts = [
        choice("scaling", _SCALINGS, "{}"),
        choice("metric", {}, "the {} metric"),
        choice("reduction", {"none": "no reduction"}, "the reduction {}"),
        choice("rule", {}, "the rule {}"),
        choice("n_neighbors", {}, "k = {:g}"),
    ]
    return f"{'most often ' if len(folds) > 1 else ''}chose {listed(parts, 5)}"


def _gain_words(notation: Notation, means: pd.Series) -> str:
    start, *gains = means
    parts = [
        f"{notation.change(gain)} from the {step}" for step, gain in zip(_STEPS, gains, strict=True)
    ]
    return (
        f"started from plain dw-kNN's {notation.name} of {notation.amount(start)}, and gained "
        f"{listed(parts, 4)}."
    )
