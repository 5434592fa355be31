"""Ordered weighted averages: the weight families, and the approximations that they give."""

from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, check_choice, kernel

Weights = str | Floats
WeightsLike = str | ArrayLike | tuple[str | ArrayLike, str | ArrayLike]

# From ranks 1..k. These do not sum to 1: the average divides by the sum that it has itself added
# up, so that equal memberships average to the same bits in classes of any size.
FAMILIES: dict[str, Callable[[Integers], Any]] = {
    "strict": lambda ranks: ranks == 1,
    "trimmed": lambda ranks: ranks == len(ranks),
    "mean": lambda ranks: np.ones(len(ranks)),
    "additive": lambda ranks: len(ranks) + 1 - ranks,
    "exponential": lambda ranks: np.ldexp(1.0, -np.minimum(ranks, 2000)),
}


def split_weights(weights: Any, n_neighbors: int) -> tuple[Weights, Weights]:
    """Return the checked weights of the upper and of the lower approximation."""
    is_pair = (
        isinstance(weights, list | tuple | np.ndarray)
        and getattr(weights, "ndim", 1) > 0
        and len(weights) == 2
        and not isinstance(weights[0], Real)
    )
    upper, lower = weights if is_pair else (weights, weights)
    return _check_weights(upper, n_neighbors), _check_weights(lower, n_neighbors)


def _check_weights(weights: Any, n_neighbors: int) -> Weights:
    if isinstance(weights, str):
        return check_choice("weights", weights, FAMILIES)
    try:
        vector = np.array(weights, np.float64)
    except (TypeError, ValueError):
        vector = np.empty(0)
    if vector.ndim != 1 or not (vector >= 0).all() or not 0 < vector.sum() < np.inf:
        raise ValueError(
            f"weights must be one of {', '.join(FAMILIES)}, a vector of non-negative numbers with "
            f"a positive sum, or a pair of these; got {weights!r}."
        )
    if len(vector) != n_neighbors:
        raise ValueError(
            f"weights has {len(vector)} entries but n_neighbors={n_neighbors}; "
            f"pass n_neighbors={len(vector)}."
        )
    return vector


def weight_vector(weights: Weights, length: int) -> Floats:
    """The weights for `length` neighbours, nearest first."""
    if not isinstance(weights, str):
        if weights[:length].any():
            return weights[:length]
        weights = "trimmed"  # all the weight lies beyond the last neighbour that there is
    return np.asarray(FAMILIES[weights](np.arange(1, length + 1)), np.float64)


class ClassDistances:
    """The distances from some queries to the nearest rows of each class, side by side.

    Candidates of any depth serve every smaller k. An approximation has shape (2, queries, classes):
    memberships from distances cut at 1, then the same from the uncut distances.
    """

    def __init__(self, distances: Floats, widths: Integers, recall: float | None) -> None:
        self._distances, self._widths = distances, widths
        self.recall = recall

    def __len__(self) -> int:
        return len(self._distances)

    def upper(self, weights: Weights, n_neighbors: int | Integers) -> Floats:
        """The average similarity to the nearest rows of each class."""
        lengths = np.minimum(self._widths, n_neighbors)
        starts = np.cumsum(self._widths) - self._widths
        result = np.empty((2, len(self._distances), len(lengths)))
        _average_inside(self._distances, starts, lengths, _weight_table(weights, lengths), result)
        return result

    def lower(self, weights: Weights, n_neighbors: int | Integers) -> Floats:
        """The average distance to the nearest rows outside each class."""
        lengths = np.minimum(self._widths.sum() - self._widths, n_neighbors)
        distances, owners = self._merged
        result = np.empty((2, len(distances), len(lengths)))
        _average_outside(distances, owners, lengths, _weight_table(weights, lengths), result)
        return result

    @cached_property
    def _merged(self) -> tuple[Floats, Integers]:
        """Each query's distances in one ascending list, and the class of each."""
        order = np.argsort(self._distances, axis=1, kind="stable")  # quick on sorted runs
        owners = np.repeat(np.arange(len(self._widths)), self._widths)
        return np.take_along_axis(self._distances, order, axis=1), owners[order]


def _weight_table(weights: Weights, lengths: Integers) -> Floats:
    table = np.zeros((len(lengths), lengths.max()))
    for length in set(lengths.tolist()):
        table[lengths == length, :length] = weight_vector(weights, length)
    return table


@kernel
def _average_inside(
    distances: Floats, starts: Integers, lengths: Integers, weights: Floats, result: Floats
) -> None:
    for query in range(distances.shape[0]):
        for label in range(len(lengths)):
            cut = uncut = total = 0.0
            for rank in range(lengths[label]):
                weight = weights[label, rank]
                similarity = 1.0 - distances[query, starts[label] + rank]
                if weight > 0:  # 0 times an infinite distance would be NaN
                    cut += weight * similarity if similarity > 0 else 0.0
                    uncut += weight * similarity
                    total += weight
            result[0, query, label], result[1, query, label] = cut / total, uncut / total


@kernel
def _average_outside(
    distances: Floats, owners: Integers, lengths: Integers, weights: Floats, result: Floats
) -> None:
    for query in range(distances.shape[0]):
        for label in range(len(lengths)):
            cut = uncut = total = 0.0
            place = 0
            for rank in range(lengths[label]):
                while owners[query, place] == label:
                    place += 1
                weight, distance = weights[label, rank], distances[query, place]
                place += 1
                if weight > 0:
                    cut += weight * distance if distance < 1 else weight
                    uncut += weight * distance
                    total += weight
            result[0, query, label], result[1, query, label] = cut / total, uncut / total
