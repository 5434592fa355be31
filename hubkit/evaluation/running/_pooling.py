"""Scoring several folds' predictions together, where a single fold lacks a class.

A fold without the minority class gives a method that ignores it a perfect G-mean.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers
from hubkit.evaluation.folds._fold import Fold
from hubkit.evaluation.folds._splits import Split
from hubkit.evaluation.running._predict import Answer
from hubkit.scores import Score, score_fold


class Predictions(NamedTuple):
    """A row per run and a column per test row, in terms of all the classes of the data set."""

    codes: Integers
    confidence: Floats  # without columns if no score reads it


def scores_to_pool(
    scoring: Sequence[Score], splits: list[Split], codes: Integers
) -> tuple[Score, ...]:
    """The scores that average over classes, if a test fold lacks a class that another has."""
    averaging = tuple(score for score in scoring if score.averages_over_classes)
    if not averaging:
        return ()
    present = {np.unique(codes[split.test]).tobytes() for split in splits}
    return averaging if len(present) > 1 else ()


def over_all_classes(fold: Fold, answers: Sequence[Answer], with_confidence: bool) -> Predictions:
    """A fold's answers in a form that can be joined to another's."""
    n_rows = len(fold.test) if with_confidence else 0
    confidence = np.zeros((len(answers), n_rows, len(fold.source.classes)))
    if with_confidence:
        confidence[:, :, fold.known] = [answer.confidence for answer in answers]
    return Predictions(fold.known[[answer.codes for answer in answers]], confidence)


def score_together(
    scoring: Sequence[Score], truth: Integers, classes: NDArray[Any], predictions: Predictions
) -> Floats:
    """A row per run and a column per score."""
    answers = [Answer(*each, recall=None) for each in zip(*predictions, strict=True)]
    return score_fold(scoring, truth, np.arange(len(classes)), classes, answers).scores
