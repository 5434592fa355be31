"""Fitting a reducer to lists that have been searched already."""

import numpy as np

from hubkit.neighbors import NeighborGraph, NeighborIndex
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch


def fit_to_lists(reducer: Reducer, index: NeighborIndex, graph: NeighborGraph) -> Reducer:
    """Fit `reducer` to the items of `index`, whose own `graph` holds its `n_candidates`."""
    search, lengths = SharedSearch(index), np.full(len(graph), graph.n_neighbors)
    search._kept["items", graph.n_neighbors] = Candidates(graph, lengths, index.items)
    return reducer._fit(search)


def drop_lists(reducer: Reducer) -> None:
    """Free the items' own lists, which queries do not need."""
    reducer._shared._kept.clear()
