"""Scores of predictions, and what a `scoring` argument means."""

from hubkit.scores._scores import (
    BUILT_IN,
    KEY_COLUMNS,
    SCORE_NAMES,
    SCORES,
    FixedPredictions,
    Score,
    needs_confidence,
    score_fold,
    smallest_class,
)
from hubkit.scores._scoring import (
    DEFAULT_SCORING,
    REGRESSION_SCORES,
    ScoreLike,
    ScoringLike,
    check_scoring,
    is_scikit_learns,
    listed_scoring,
    responses_of,
)

__all__ = [
    "BUILT_IN",
    "DEFAULT_SCORING",
    "KEY_COLUMNS",
    "REGRESSION_SCORES",
    "SCORES",
    "SCORE_NAMES",
    "FixedPredictions",
    "Score",
    "ScoreLike",
    "ScoringLike",
    "check_scoring",
    "is_scikit_learns",
    "listed_scoring",
    "needs_confidence",
    "responses_of",
    "score_fold",
    "smallest_class",
]
