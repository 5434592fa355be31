"""From a vote table and the neighbours of queries to class probabilities."""

import numpy as np

from hubkit._core import Floats, Integers, kernel
from hubkit.neighbors import NeighborGraph, read_only

# Scores this close to the best differ from it only by rounding, which must not decide a tie.
TIE_TOLERANCE = 4e-15
_NO_DISTANCES = read_only(np.empty((0, 0)), np.float64)


def sum_votes(graph: NeighborGraph, votes: Floats, distance_power: float) -> Floats:
    """Sum the votes of each query's neighbours, weighed by distance to the minus `distance_power`.

    Weights are relative to the nearest neighbour's. That cancels in the probabilities, and keeps
    them between 0 and 1 however small or large the distances are.
    """
    votes = np.ascontiguousarray(votes, np.float64)
    if votes.ndim != 2 or len(votes) != graph.n_items:  # the kernel does not check bounds
        raise ValueError(f"votes has shape {votes.shape}; give {graph.n_items} rows, one an item.")
    if distance_power and graph.distances is None:
        raise ValueError("The graph has no distances to weigh by; pass distance_power=0.")
    distances = _NO_DISTANCES if graph.distances is None else graph.distances
    scores = np.zeros((len(graph.indices), votes.shape[1]))
    weights = np.empty(graph.n_neighbors)
    lowest = _add_votes(graph.indices, distances, float(distance_power), votes, weights, scores)
    if lowest < 0:
        raise ValueError(f"Cannot weigh by the distance {lowest:g}; pass distance_power=0.")
    return scores


def to_probabilities(scores: Floats, fallback: Floats) -> Floats:
    """Scale each row of scores to sum 1. A row of zeros becomes `fallback`."""
    probabilities = np.array(scores, np.float64, order="C")
    bad_row = _normalise(probabilities, fallback)
    if bad_row >= 0:
        raise ValueError(
            f"A query's class scores are {probabilities[bad_row]}; make `votes` and `class_scores` "
            "give finite values that are not negative."
        )
    return probabilities


@kernel
def _add_votes(
    neighbors: Integers,
    distances: Floats,
    power: float,
    votes: Floats,
    weights: Floats,
    scores: Floats,
) -> float:
    """Return 0, or a negative distance that it cannot weigh by. `weights` is scratch space."""
    k, n_classes = neighbors.shape[1], votes.shape[1]
    for rank in range(k):
        weights[rank] = 1.0
    for query in range(len(neighbors)):
        if power > 0:
            nearest = distances[query, 0]
            if nearest < 0:
                return nearest
            for rank in range(k):
                # 0/0 and inf/inf are 1, so exact matches vote equally and alone.
                distance = distances[query, rank]
                ratio = 1.0 if distance == nearest else nearest / distance
                weights[rank] = ratio * ratio if power == 2 else ratio**power
        # Three rows a pass: with few classes, starting the inner loop costs more than running it.
        for rank in range(0, k - 2, 3):
            a, b, c = neighbors[query, rank], neighbors[query, rank + 1], neighbors[query, rank + 2]
            u, v, w = weights[rank], weights[rank + 1], weights[rank + 2]
            for label in range(n_classes):
                scores[query, label] += (
                    u * votes[a, label] + v * votes[b, label] + w * votes[c, label]
                )
        for rank in range(k - k % 3, k):
            a, u = neighbors[query, rank], weights[rank]
            for label in range(n_classes):
                scores[query, label] += u * votes[a, label]
    return 0.0


@kernel
def _normalise(scores: Floats, fallback: Floats) -> int:
    """Return the first row that is negative or not finite, or -1 once all are scaled."""
    for query in range(scores.shape[0]):
        total = best = 0.0
        for label in range(scores.shape[1]):
            if scores[query, label] < 0:
                return query
            total += scores[query, label]
            best = scores[query, label] if scores[query, label] > best else best
        if not total < np.inf:
            return query
        for label in range(scores.shape[1]):
            score = scores[query, label]
            score = best if score >= best * (1 - TIE_TOLERANCE) else score
            scores[query, label] = score / total if total > 0 else fallback[label]
    return -1
