"""Scores of a test fold. Each is defined when the fold lacks a class.

All but AUC need only three counts per class, so all the runs of a fold are scored in one go
and no table grows with the square of the number of classes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from hubkit._core import Floats, check_choice, kernel

Codes = NDArray[np.int64]


class Tally(NamedTuple):
    """Test rows per class, with a row per run: of that class, predicted as it, and both."""

    actual: Floats
    predicted: Floats
    hits: Floats


class Scored(NamedTuple):
    """A fold's scores and predicted classes, with a row per answer, and their counts."""

    scores: Floats
    predictions: Codes
    counts: Tally


def score_fold(
    names: Sequence[str], truth: Codes, known: Codes, n_classes: int, answers: Sequence[Any]
) -> Scored:
    """Score answers whose `codes` and `confidence` refer to the classes in `known`."""
    predictions = np.array([answer.codes for answer in answers], np.int64)
    if len(known) < n_classes:
        predictions = known[predictions]
    counts = Tally(*np.zeros((3, len(answers), n_classes)))
    counts.actual[:] = np.bincount(truth, minlength=n_classes)
    _count_predictions(truth, predictions, counts.predicted, counts.hits)
    scores = np.empty((len(answers), len(names)))
    for column, name in enumerate(names):
        if name in _FROM_TALLY:
            scores[:, column] = _FROM_TALLY[name](counts)
        else:
            scores[:, column] = [_auc(truth, known, n_classes, a.confidence) for a in answers]
    return Scored(scores, predictions, counts)


def needs_confidence(names: Sequence[str]) -> bool:
    """Whether any of the scores reads more than the predicted classes."""
    return any(name not in _FROM_TALLY for name in names)


@kernel
def _count_predictions(truth: Codes, predictions: Codes, predicted: Floats, hits: Floats) -> None:
    for row in range(len(truth)):
        for run in range(len(predictions)):
            label = predictions[run, row]
            predicted[run, label] += 1
            hits[run, label] += label == truth[row]


def _ratio(above: Floats, below: Floats, otherwise: float = 0.0) -> Floats:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below > 0)


def _accuracy(counts: Tally) -> Floats:
    return counts.hits.sum(-1) / counts.actual.sum(-1)


def _balanced_accuracy(counts: Tally) -> Floats:
    return _ratio(counts.hits, counts.actual).sum(-1) / np.count_nonzero(counts.actual, axis=-1)


def _f1_macro(counts: Tally) -> Floats:
    both = counts.actual + counts.predicted
    return _ratio(2 * counts.hits, both).sum(-1) / np.count_nonzero(both, axis=-1)


def _g_mean(counts: Tally) -> Floats:
    # Logarithms, since the product of a thousand recalls would underflow.
    with np.errstate(divide="ignore"):
        logarithms = np.log(_ratio(counts.hits, counts.actual, otherwise=1.0))
    return np.exp(logarithms.sum(-1) / np.count_nonzero(counts.actual, axis=-1))


def _agreement_beyond_chance(counts: Tally) -> Floats:
    chance = (counts.actual * counts.predicted).sum(-1)
    return counts.hits.sum(-1) * counts.actual.sum(-1) - chance


def _mcc(counts: Tally) -> Floats:
    pairs = counts.actual.sum(-1) ** 2
    spread = (pairs - (counts.actual**2).sum(-1)) * (pairs - (counts.predicted**2).sum(-1))
    return _ratio(_agreement_beyond_chance(counts), np.sqrt(spread))


def _kappa(counts: Tally) -> Floats:
    room = counts.actual.sum(-1) ** 2 - (counts.actual * counts.predicted).sum(-1)
    return _ratio(_agreement_beyond_chance(counts), room)


def _auc(truth: Codes, known: Codes, n_classes: int, known_confidence: Floats) -> float:
    """Mean one-against-rest area under the ROC curve, over the classes in `truth`."""
    present, sizes = np.unique(truth, return_counts=True)
    if len(present) == 1:
        return 0.5
    if n_classes == 2:  # the second class decides, as in scikit-learn
        present, sizes = present[1:], sizes[1:]
    confidence = np.zeros((len(truth), n_classes))
    confidence[:, known] = known_confidence
    ranks = rankdata(confidence[:, present], axis=0)
    wins = (ranks * (truth[:, None] == present)).sum(0) - sizes * (sizes + 1) / 2
    return float(np.mean(wins / (sizes * (len(truth) - sizes))))


_FROM_TALLY: dict[str, Callable[[Tally], Floats]] = {
    "accuracy": _accuracy,
    "balanced_accuracy": _balanced_accuracy,
    "f1_macro": _f1_macro,
    "g_mean": _g_mean,
    "mcc": _mcc,
    "kappa": _kappa,
    "matthews_corrcoef": _mcc,
}
SCORES = ("accuracy", "balanced_accuracy", "f1_macro", "g_mean", "mcc", "kappa", "auc")
_SCIKIT_LEARN_NAMES = ("matthews_corrcoef", "roc_auc", "roc_auc_ovr")


def check_scoring(scoring: Any) -> tuple[str, ...]:
    """Return the distinct score names in `scoring`, a name or several."""
    scoring = "accuracy" if scoring is None else scoring  # as in scikit-learn
    several = isinstance(scoring, Iterable) and not isinstance(scoring, str | dict)
    names = (list(scoring) if several else []) or [scoring]
    for name in names:
        if name not in _SCIKIT_LEARN_NAMES:
            check_choice("scoring", name, SCORES)
    return tuple(dict.fromkeys(names))
