"""Occurrence counts and the measures of hubness built on them."""

from hubkit.hubness._chance import RandomLists
from hubkit.hubness._entropy import neighbor_entropy, reverse_entropy
from hubkit.hubness._labels import Labels, encode_labels
from hubkit.hubness._measures import count_measures, hub_count, skewness
from hubkit.hubness._occurrences import Occurrences, class_occurrences, occurrences
from hubkit.hubness._weights import (
    check_occurrence_weights,
    entry_weights,
    obstacle_to_relative_weights,
)

__all__ = [
    "Labels",
    "Occurrences",
    "RandomLists",
    "check_occurrence_weights",
    "class_occurrences",
    "count_measures",
    "encode_labels",
    "entry_weights",
    "hub_count",
    "neighbor_entropy",
    "obstacle_to_relative_weights",
    "occurrences",
    "reverse_entropy",
    "skewness",
]
