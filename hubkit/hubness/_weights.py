"""What one occurrence in a neighbour list counts for."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import kernel

if TYPE_CHECKING:
    from hubkit.neighbors import NeighborGraph

OccurrenceWeights = str | Callable[[NDArray[np.float64]], ArrayLike]


def check_occurrence_weights(value: object) -> None:
    """Refuse anything but the two names and a function."""
    if not callable(value) and not (isinstance(value, str) and value in ("uniform", "relative")):
        raise ValueError(
            "occurrence_weights must be 'uniform', 'relative' or a function of the distances; "
            f"got {value!r}."
        )


def obstacle_to_relative_weights(graph: NeighborGraph) -> str | None:
    """Say why ratios of this graph's distances mean nothing, or None if they are sound."""
    if graph.distances is None:
        return "this graph has no distances"
    if graph.metric == "inner_product" and graph.reduction is None:
        return "inner products are not distances"
    if graph.distances[:, 0].min(initial=0) < 0:
        return f"{graph.reduction or 'this graph'} gives negative distances"
    return None


def entry_weights(
    graph: NeighborGraph, occurrence_weights: OccurrenceWeights
) -> NDArray[np.float64] | None:
    """Return a weight for each entry of the graph, or None if every entry counts 1."""
    check_occurrence_weights(occurrence_weights)
    if callable(occurrence_weights):
        return _custom_weights(graph, occurrence_weights)
    if occurrence_weights == "uniform":
        return None
    if obstacle := obstacle_to_relative_weights(graph):
        raise ValueError(
            f"Weighted occurrences are ratios of distances, but {obstacle}; "
            "use occurrence_weights='uniform'."
        )
    weights = np.empty(graph.indices.shape)
    _fill_relative_weights(graph.distances, weights)
    return weights


def _custom_weights(
    graph: NeighborGraph, function: Callable[[NDArray[np.float64]], ArrayLike]
) -> NDArray[np.float64]:
    if graph.distances is None:
        raise ValueError(
            "occurrence_weights is a function of distances, but this graph has none; "
            "give the graph its distances or use occurrence_weights='uniform'."
        )
    weights = np.array(function(graph.distances), dtype=np.float64, order="C")
    if weights.shape != graph.indices.shape:
        raise ValueError(
            f"occurrence_weights returned shape {weights.shape}; it must return one weight per "
            f"distance, shape {graph.indices.shape}."
        )
    invalid = ~np.isfinite(weights) | (weights < 0)
    if invalid.any():
        raise ValueError(
            f"occurrence_weights returned {weights[invalid][0]} for the distance "
            f"{graph.distances[invalid][0]}; make it return finite weights of at least 0."
        )
    return weights


@kernel
def _fill_relative_weights(distances: NDArray[np.float64], weights: NDArray[np.float64]) -> None:
    for row in range(distances.shape[0]):
        nearest = distances[row, 0]
        for rank in range(distances.shape[1]):
            distance = distances[row, rank]
            # Equality covers 0/0 among duplicates and inf/inf after a reduction.
            weights[row, rank] = 1.0 if distance == nearest else nearest / distance
