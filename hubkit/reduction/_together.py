"""Fitting many reducers, and many settings of each, on one search."""

import copy
import math

import numpy as np

from hubkit._core import Booleans, Floats, Integers, blocks
from hubkit.neighbors import BLOCK_VALUES, NeighborGraph, NeighborIndex, Rows
from hubkit.reduction._offsets import OffsetReducer, measure_offsets
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch


class Reranker:
    """Gives the lists of `queries`, or of the items, under any number of reducers.

    Reducers are fitted on all the items, but only those that are `allowed` are ever listed.
    `own` is an item that each query never lists, or -1.
    """

    def __init__(
        self,
        index: NeighborIndex,
        bank: Rows | None,
        queries: Rows | None,
        n_neighbors: int,
        allowed: Booleans,
        own: Integers | None = None,
    ) -> None:
        groups = None if own is None else np.arange(index.n_items)
        self._search, self._queries, self._own = SharedSearch(index, bank, groups), queries, own
        self._k, self._allowed = n_neighbors, allowed
        self._found: dict[int, tuple[Candidates, Candidates]] = {}

    def unreduced(self, reducers: list[Reducer]) -> tuple[NeighborGraph, Integers]:
        """The graph over all items, and the lists of allowed ones, from these reducers' search."""
        depths = [reducer._depth(self._k) or len(self._allowed) for reducer in reducers]
        whole, allowed = self._candidates(max(depths, default=self._k))
        return whole.whole, allowed.graph(self._k).indices

    def settings(self, reducer: Reducer) -> list[list[Reducer]]:
        """Copies of `reducer` to tune it with, in groups from the smoothest to the sharpest.

        There are none if it would take too long on this many items.
        """
        if not self._search.has_parts:  # the longest lists first, and the rest reuse them
            self._search.profiles(reducer._depth())
        grid = reducer._grid(self._search)
        return [[copy.copy(reducer).set_params(**each) for each in group] for group in grid]

    def fit(self, reducers: list[Reducer]) -> None:
        search = self._search
        together = [r for r in reducers if isinstance(r, OffsetReducer) and r._has_offsets]
        # Those that read the longest lists of the bank go first, and the rest reuse them.
        ordered = sorted(reducers, key=lambda r: (r._has_neighborhood, -r.n_neighbors))
        in_parts = [r for r in ordered if r._item_attributes and search.has_parts]
        if in_parts:
            _fit_in_parts(in_parts, search)
        for reducer in ordered:
            if reducer not in together and reducer not in in_parts:
                reducer._fit(search if reducer._uses_bank else search.without_bank())
        if together:
            measure_offsets(together, search)
        for reducer in together:
            reducer._keep_search(search)

    def lists(self, reducer: Reducer) -> Integers:
        depth = reducer._depth(self._k) or len(self._allowed)
        return reducer._rerank(self._candidates(depth)[1], self._k).indices

    def _candidates(self, depth: int) -> tuple[Candidates, Candidates]:
        """At least `depth` of all the items, and exactly that many of the allowed ones."""
        if depth not in self._found:
            if self._allowed.all():
                whole = self._nearest(depth)
                self._found[depth] = whole, whole
            else:
                enough = math.ceil(1.3 * depth / self._allowed.mean())  # for nearly every query
                whole = self._nearest(enough)
                self._found[depth] = whole, self._only_allowed(whole, depth)
        return self._found[depth]

    def _nearest(self, depth: int, rows: Integers | None = None) -> Candidates:
        queries, own = self._queries, self._own
        if rows is not None and queries is not None:
            queries, own = queries[rows], None if own is None else own[rows]
        # Every list then has one length, whether or not its query has an item of its own.
        most = len(self._allowed) - (own is not None)
        return self._search.candidates(min(depth, most), queries, own)

    def _only_allowed(self, whole: Candidates, depth: int) -> Candidates:
        depth = min(depth, int(self._allowed.sum()) - (self._own is not None))
        indices = np.empty((len(whole.lengths), depth), np.int64)
        distances = np.empty(indices.shape)

        def fill(rows: Integers, found: Candidates) -> None:
            is_allowed = self._allowed[found.indices]
            places = np.argsort(~is_allowed, axis=1, kind="stable")[:, :depth]
            indices[rows] = np.take_along_axis(found.indices, places, axis=1)
            distances[rows] = np.take_along_axis(found.distances, places, axis=1)
            short, deeper = rows[is_allowed.sum(axis=1) < depth], 3 * found.whole.n_neighbors
            for part in blocks(len(short), 4 * BLOCK_VALUES // deeper):
                fill(short[part], self._nearest(deeper, short[part]))

        fill(np.arange(len(indices)), whole)
        graph = NeighborGraph(indices, distances, len(self._allowed), same_points=False)
        return Candidates(graph, np.full(len(indices), depth), whole.rows)


def _fit_in_parts(reducers: list[Reducer], search: SharedSearch) -> None:
    """Every item's list of the bank, held at once, would outweigh the items themselves."""
    found: dict[tuple[Reducer, str], list[Floats]] = {
        (reducer, name): [] for reducer in reducers for name in reducer._item_attributes
    }
    for part in search.parts():
        for reducer in reducers:
            reducer._fit(part)
        for (reducer, name), arrays in found.items():
            arrays.append(getattr(reducer, name))
    for (reducer, name), arrays in found.items():
        setattr(reducer, name, np.concatenate(arrays))
        reducer._keep_search(search)
