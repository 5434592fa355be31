"""Which queries a tie could decide, and a graph's ties under another order of the rows."""

from dataclasses import replace

import numpy as np

from hubkit._core import Floats, Integers, kernel
from hubkit.neighbors import NeighborGraph, RowsLike
from hubkit.search import SearchSpec

# Distances this close differ by rounding, and so by the order of the columns.
_TOLERANCE = 1e-13


@kernel
def find_ties(
    probabilities: Floats, distances: Floats, k: int, counts_lists: bool
) -> tuple[bool, float]:
    """Whether a tie could decide some query, and the share of the lists that end in one.

    It could if the best class leads by no more than the tied neighbours can change, each taken to
    hold a k-th of the vote. If the method `counts_lists` of training rows, every vote is also as
    uncertain as the average list. `distances` are read if they go beyond `k`.
    """
    n_queries, n_classes = probabilities.shape
    tied = np.zeros(n_queries)
    mean = share = 0.0
    for query in range(n_queries if 0 < k < distances.shape[1] else 0):
        beyond, rank = distances[query, k], k - 1
        while rank >= 0 and distances[query, rank] >= beyond - _TOLERANCE * abs(beyond):
            rank -= 1
        tied[query] = (k - 1 - rank) / k
        mean += tied[query] / n_queries
        share += (tied[query] > 0) / n_queries
    for query in range(n_queries):
        best = second = -1.0
        for label in range(n_classes):
            value = probabilities[query, label]
            second = max(second, min(best, value))
            best = max(best, value)
        if best - second <= 2 * (tied[query] + (mean if counts_lists else 0.0)) * (1 + 1e-9):
            return True, share
    return False, share


def reordered_graph(
    graph: NeighborGraph, order: Integers, search: SearchSpec, X: RowsLike
) -> NeighborGraph:
    """An exact graph with its rows put in `order`. `X` holds them in that order.

    Only the lists whose last tie goes on beyond their end are searched again.
    """
    assert graph.distances is not None
    indices, distances = np.argsort(order)[graph.indices[order]], graph.distances[order]
    is_cut = np.ones(len(order), np.bool_) if graph.tied is None else graph.tied[order]
    if len(cut := np.flatnonzero(is_cut)):
        rows = search.resolved_metric.as_rows(X)
        index = replace(search, cache=False).index(rows)
        own = np.arange(len(order))  # as a group of its own, a row stays out of its own list
        found = index.graph(graph.n_neighbors, rows[cut], groups=own, query_groups=cut)
        indices[cut], distances[cut] = found.indices, found.distances
    is_farther = np.zeros(distances.shape, np.bool_)
    is_farther[:, 1:] = np.diff(distances) > _TOLERANCE * abs(distances[:, :-1])
    indices = np.sort(is_farther.cumsum(axis=1) * len(order) + indices) % len(order)
    return NeighborGraph(indices, distances, len(order), same_points=True, recall=1.0)
