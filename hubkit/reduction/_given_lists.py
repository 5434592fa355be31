"""Reducing lists that have been searched already."""

import copy

import numpy as np

from hubkit.neighbors import NeighborGraph, NeighborIndex
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch


def reduced_graph(
    reducer: Reducer, index: NeighborIndex, candidates: NeighborGraph, n_neighbors: int
) -> NeighborGraph:
    """The items' own reduced graph, from their lists of the reducer's `n_candidates`."""
    lists = Candidates(candidates, np.full(len(candidates), candidates.n_neighbors), index.items)
    search = SharedSearch(index)
    search._kept["items", candidates.n_neighbors] = lists
    return copy.copy(reducer)._fit(search)._rerank(lists, n_neighbors)
