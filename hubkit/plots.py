"""Matplotlib plots of analyses and comparisons. Each takes an `ax`, draws on it and returns it."""

from hubkit.report.plots import (
    accuracy_against_k,
    class_to_class,
    critical_difference,
    good_against_bad,
    occurrence_against_centroid,
    occurrence_distribution,
    score_against_noise,
    skewness_against_k,
    weighted_skewness,
)

__all__ = [
    "accuracy_against_k",
    "class_to_class",
    "critical_difference",
    "good_against_bad",
    "occurrence_against_centroid",
    "occurrence_distribution",
    "score_against_noise",
    "skewness_against_k",
    "weighted_skewness",
]
