"""A fold's lists under ``ties="random"``, from a shared graph that is deep enough for its ties.

A ticket depends on the list's key and the item's place in the fold, so any list that reaches past
the end of its last tie gives the draw of a fresh search.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hubkit._core import Integers
from hubkit.evaluation.folds._filtering import FoldLists, shared_depth
from hubkit.neighbors import Keys, NeighborGraph, RowsLike, order_ties
from hubkit.search import SearchSpec

_MOST_ENTRIES = 2**23  # of a graph that is deepened for its ties
_MOST_DEEPENINGS = 3
_FEW_LISTS = 0.01


def shared_graph(search: SearchSpec, rows: RowsLike, depth: int, share: float) -> NeighborGraph:
    """A graph of all rows, from which folds with this `share` of them cut lists of `depth`."""
    index = replace(search, ties="first").index(rows)
    if not search.draws_ties:
        return index.graph(shared_depth(depth, share, index.n_items))
    graph = index.graph(shared_depth(depth + 1, share, index.n_items))
    most = min(index.n_items - 1, _MOST_ENTRIES // index.n_items)
    for _ in range(_MOST_DEEPENINGS):
        width, distances = graph.n_neighbors, graph.distances
        assert distances is not None
        last = min(math.ceil(depth / share), width) - 1  # about where a fold's list ends
        if (
            width >= most
            or np.mean(distances[:, last] == distances[:, (last + width) // 2]) <= _FEW_LISTS
        ):
            break
        graph = index.graph(min(3 * width, most))
    return graph


def drawn_lists(
    lister: Callable[[Integers, int], FoldLists],
    rows: Integers,
    depth: int,
    keys: Keys,
    n_eligible: int,
) -> FoldLists:
    """What `lister` gives, with ties drawn. A list whose last tie it cannot finish is short."""
    indices, distances = np.empty((len(rows), depth), np.int64), np.empty((len(rows), depth))
    is_short = np.zeros(len(rows), np.bool_)
    pending, width = np.arange(len(rows)), min(depth + 1, n_eligible)
    while len(pending):
        listed, measured, short = lister(rows[pending], width)
        is_short[pending[short]] = True
        is_listed = ~is_short[pending]
        has_ended = (measured[:, -1] > measured[:, depth - 1]) | (width == n_eligible)
        at = np.flatnonzero(is_listed & has_ended)
        done = pending[at]
        indices[done] = order_ties(listed[at], measured[at], keys[done], depth)
        distances[done] = measured[at, :depth]
        pending, width = pending[is_listed & ~has_ended], min(width + width // 2 + 1, n_eligible)
    return indices, distances, np.flatnonzero(is_short)
