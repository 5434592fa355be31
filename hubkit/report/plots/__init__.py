"""Matplotlib figures."""

from hubkit.report.plots._hubness import (
    class_to_class,
    good_against_bad,
    occurrence_against_centroid,
    occurrence_distribution,
    skewness_against_k,
    weighted_skewness,
)
from hubkit.report.plots._noise import score_against_noise
from hubkit.report.plots._scores import accuracy_against_k, critical_difference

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
