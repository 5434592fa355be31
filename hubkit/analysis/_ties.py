"""Telling how much of the hubness comes from sending ties to the lower row."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Integers, Seed, blocks, check_fits_in_memory
from hubkit.hubness import Labels, skewness
from hubkit.neighbors import NeighborGraph, NeighborIndex, Rows
from hubkit.search import SearchSpec

_MANY_LISTS, _MANY_ENTRIES = 0.5, 0.1
_BLOCK_ENTRIES = 2**21
_SPARE_ENTRIES = 20_000_000


class Points(NamedTuple):
    """The checked rows that an analysis searches, kept so that it can search them shuffled."""

    items: Rows
    y: NDArray[Any] | None
    queries: Rows | None
    groups: Labels | None

    def graph(self, search: SearchSpec, n_neighbors: int) -> NeighborGraph:
        groups = None if self.groups is None else self.groups.items
        query_groups = None if self.groups is None or self.queries is None else self.groups.rows
        searcher = search.fit(self.items, self.y, groups=groups)
        return searcher.graph(n_neighbors, self.queries, query_groups=query_groups)

    def reordered(self, order: Integers, *, precomputed: bool) -> "Points":
        """The same points, with a copy of the items in another order."""
        items, y, queries, groups = self
        return Points(
            items[np.ix_(order, order) if precomputed else order],
            None if y is None else y[order],
            queries[:, order] if precomputed and queries is not None else queries,
            None if groups is None else replace(groups, items=groups.items[order]),
        )


class TieEffects(NamedTuple):
    """The skewness with the rows permuted and with ties broken at random, where measured."""

    permuted: float | None = None
    at_random: float | None = None

    def describe(self, as_searched: float) -> str:
        """A sentence that puts them beside the graph's own skewness."""
        text = f"Skewness is {as_searched:.2f}"
        if self.permuted is not None:
            text += "; with the rows permuted, which only moves that bias, "
            text += f"it is {self.permuted:.2f}"
        if self.at_random is not None:
            text += f"; with each list's tie broken at random it is {self.at_random:.2f}"
        return text + "."


def has_many_ties(graph: NeighborGraph) -> bool:
    """Whether half the lists are cut inside a tie, or such ties hold a tenth of all entries.

    Whole-number features often cut a quarter of the lists in a tie of two, which changes little.
    """
    if graph.tied is None or graph.distances is None:
        return False
    cut = graph.distances[graph.tied]
    entries = int(np.count_nonzero(cut == cut[:, -1:]))
    return len(cut) >= _MANY_LISTS * len(graph) or entries >= _MANY_ENTRIES * graph.indices.size


def measure_tie_effects(
    graph: NeighborGraph, search: SearchSpec, points: Points, random_state: Seed
) -> TieEffects:
    """Repeat the `search` that gave `graph` under other tie rules."""
    rng, search = np.random.default_rng(random_state), replace(search, cache=False)
    permuted = counts = None
    if _can_be_copied(points.items):
        order = rng.permutation(graph.n_items)
        shuffled = points.reordered(order, precomputed=search.is_precomputed)
        permuted = skewness_of(shuffled.graph(search, graph.n_neighbors))
    if search.reducer is None and search.is_exact:
        index = search.index(points.items, points.y)
        counts = _counts_with_random_ties(graph, index, points.queries, points.groups, rng)
    return TieEffects(permuted, None if counts is None else skewness(counts))


def _can_be_copied(items: Rows) -> bool:
    try:
        check_fits_in_memory("A shuffled copy", 2 * items.size * items.dtype.itemsize, "skip it")
    except MemoryError:
        return False
    return True


def skewness_of(graph: NeighborGraph) -> float:
    return skewness(np.bincount(graph.indices.ravel(), minlength=graph.n_items))


def _counts_with_random_ties(
    graph: NeighborGraph,
    index: NeighborIndex,
    queries: Rows | None,
    groups: Labels | None,
    rng: np.random.Generator,
) -> Integers | None:
    """Count occurrences with each list's tie broken by a draw of its own.

    Shuffling the rows cannot show this: any one order favours its own first rows in every list.
    The cut lists are searched deeper until their ties end; None if that would take too long.
    """
    assert graph.tied is not None
    n_items, k = graph.n_items, graph.n_neighbors
    if groups is not None:
        item_groups, row_groups = groups.items, groups.rows
    else:
        item_groups = np.arange(n_items)
        row_groups = item_groups if queries is None else np.full(len(graph), n_items)
    eligible = n_items - np.bincount(item_groups, minlength=row_groups.max() + 1)[row_groups]
    query_rows = index.items if queries is None else queries

    counts = np.bincount(graph.indices[~graph.tied].ravel(), minlength=n_items)
    waiting, depth, budget = graph.tied.copy(), k, 16 * graph.indices.size + _SPARE_ENTRIES
    while waiting.any():
        pending = np.flatnonzero(waiting)
        depth = min(2 * depth + 8, int(eligible[pending].min()))
        budget -= depth * len(pending)
        if budget < 0:
            return None
        for block in blocks(len(pending), _BLOCK_ENTRIES // depth):
            rows = pending[block]
            deep = index.graph(
                depth, query_rows[rows], groups=item_groups, query_groups=row_groups[rows]
            )
            assert deep.distances is not None
            ended = (deep.distances[:, -1] > deep.distances[:, k - 1]) | (eligible[rows] == depth)
            distances = deep.distances[ended]
            order = np.lexsort((rng.random(distances.shape), distances))[:, :k]
            chosen = np.take_along_axis(deep.indices[ended], order, axis=1)
            counts += np.bincount(chosen.ravel(), minlength=n_items)
            waiting[rows[ended]] = False
    return counts
