"""Occurrence counts and the measures of hubness built on them."""

from hubkit.hubness._chance import RandomLists
from hubkit.hubness._counts import (
    Labels,
    Occurrences,
    OccurrenceWeights,
    check_occurrence_weights,
    class_occurrences,
    encode_labels,
    entry_weights,
    obstacle_to_relative_weights,
    occurrences,
)
from hubkit.hubness._dimension import dimensions_of_graph, dimensions_of_rows, intrinsic_dimension
from hubkit.hubness._measures import (
    count_measures,
    hub_count,
    neighbor_entropy,
    reverse_entropy,
    skewness,
)

__all__ = [
    "Labels",
    "OccurrenceWeights",
    "Occurrences",
    "RandomLists",
    "check_occurrence_weights",
    "class_occurrences",
    "count_measures",
    "dimensions_of_graph",
    "dimensions_of_rows",
    "encode_labels",
    "entry_weights",
    "hub_count",
    "intrinsic_dimension",
    "neighbor_entropy",
    "obstacle_to_relative_weights",
    "occurrences",
    "reverse_entropy",
    "skewness",
]
