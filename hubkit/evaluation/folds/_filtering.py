"""A fold's neighbour lists, cut from a deeper graph of the whole data set.

Striking the other rows from a list leaves the training rows in order of distance and then of row
number. Where training rows keep their order, that is the order of a fresh search.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from hubkit._core import Integers, kernel
from hubkit.neighbors import NeighborGraph

FoldLists = tuple[
    Integers, NDArray[np.float64], Integers
]  # indices, distances, and which lists are short


def shared_depth(depth: int, training_share: float, n_rows: int) -> int:
    """A depth at which about one fold in a hundred has a list with under `depth` training rows."""
    depths = np.arange(depth, max(depth, min(n_rows - 1, int(3 * depth / training_share) + 20)) + 1)
    too_shallow = bdtr(depth - 1, depths, training_share) > max(0.01 / n_rows, 1e-6)
    return int(min(depths[min(too_shallow.sum(), len(depths) - 1)], n_rows - 1))


def filter_lists(
    graph: NeighborGraph, positions: Integers, rows: Integers, depth: int
) -> FoldLists:
    """The first `depth` training rows in the lists of `rows`.

    `positions` gives each row's place in the training fold, or -1.
    """
    indices, distances = np.empty((len(rows), depth), np.int64), np.empty((len(rows), depth))
    is_short = np.empty(len(rows), np.bool_)
    _filter(graph.indices, graph.distances, positions, rows, indices, distances, is_short)
    return indices, distances, np.flatnonzero(is_short)


def first_neighbors(graph: NeighborGraph, depth: int) -> NeighborGraph:
    """`truncate` for an exact graph, less the marks of ties: a sweep of k does this very often."""
    if depth == graph.n_neighbors:
        return graph
    indices, distances = np.empty((len(graph), depth), np.int64), np.empty((len(graph), depth))
    _copy_columns(graph.indices, graph.distances, indices, distances)
    return NeighborGraph(
        indices,
        distances,
        graph.n_items,
        same_points=graph.same_points,
        recall=1.0,
        metric=graph.metric,
        reduction=graph.reduction,
    )


@kernel
def _copy_columns(
    all_indices: Integers,
    all_distances: NDArray[np.float64],
    indices: Integers,
    distances: NDArray[np.float64],
) -> None:
    for row in range(indices.shape[0]):
        for rank in range(indices.shape[1]):
            indices[row, rank] = all_indices[row, rank]
            distances[row, rank] = all_distances[row, rank]


@kernel
def _filter(
    all_indices: Integers,
    all_distances: NDArray[np.float64],
    positions: Integers,
    rows: Integers,
    indices: Integers,
    distances: NDArray[np.float64],
    is_short: NDArray[np.bool_],
) -> None:
    # Unsigned subscripts skip Numba's test for a negative index.
    width, depth = np.uint64(all_indices.shape[1]), np.uint64(indices.shape[1])
    for query in range(len(rows)):
        row = np.uint64(rows[query])
        kept = rank = np.uint64(0)
        while kept < depth and rank < width:
            # Write every entry and step past those that stay: a branch would often be mispredicted.
            position = positions[np.uint64(all_indices[row, rank])]
            indices[query, kept] = position
            distances[query, kept] = all_distances[row, rank]
            kept += np.uint64(position >= 0)
            rank += np.uint64(1)
        is_short[query] = kept < depth
