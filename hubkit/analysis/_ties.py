"""Telling how much of the hubness comes from sending ties to the lower row."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Integers, Seed, check_fits_in_memory
from hubkit.hubness import Labels, skewness
from hubkit.neighbors import NeighborGraph, NeighborIndex, Rows, first_copies
from hubkit.search import SearchSpec

_MANY_LISTS, _MANY_ENTRIES = 0.5, 0.1
_MOST_TIED_PAIRS = 200_000_000
_SAMPLED_LISTS = 32


class Points(NamedTuple):
    """The checked rows that an analysis searches, kept so that it can search them shuffled."""

    items: Rows
    y: NDArray[Any] | None
    queries: Rows | None
    groups: Labels | None

    def graph(
        self, search: SearchSpec, n_neighbors: int, *, draw_by_row: bool = False
    ) -> NeighborGraph:
        """Search them. With `draw_by_row`, identical queries draw their ties apart."""
        groups = None if self.groups is None else self.groups.items
        query_groups = None if self.groups is None or self.queries is None else self.groups.rows
        searcher = search.fit(self.items, self.y, groups=groups)
        if draw_by_row and self.queries is not None and isinstance(searcher.source, NeighborIndex):
            rows = np.arange(self.queries.shape[0])
            return searcher.source.graph(
                n_neighbors, self.queries, groups=groups, query_groups=query_groups, as_items=rows
            )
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

    Ties that were drawn do not count, since they favour no row.
    Whole-number features often cut a quarter of the lists in a tie of two, which changes little.
    """
    if graph.tied is None or graph.distances is None or graph.ties == "random":
        return False
    cut = graph.distances[graph.tied]
    entries = int(np.count_nonzero(cut == cut[:, -1:]))
    return len(cut) >= _MANY_LISTS * len(graph) or entries >= _MANY_ENTRIES * graph.indices.size


def measure_tie_effects(
    graph: NeighborGraph, search: SearchSpec, points: Points, random_state: Seed
) -> TieEffects:
    """Repeat the `search` that gave `graph` under other tie rules."""
    rng, k = np.random.default_rng(random_state), graph.n_neighbors
    permuted = at_random = None
    if _can_be_copied(points.items):
        order = rng.permutation(graph.n_items)
        shuffled = points.reordered(order, precomputed=search.is_precomputed)
        permuted = skewness_of(shuffled.graph(replace(search, cache=False), k))
    # Following a tie takes an exact search, which the user of another backend has not asked for.
    if search.is_exact and not _ties_are_too_wide(graph, search, points):
        seed = random_state if isinstance(random_state, Integral) else rng
        drawn = replace(search, ties="random", random_state=seed)
        at_random = skewness_of(points.graph(drawn, k, draw_by_row=True))
    return TieEffects(permuted, at_random)


def _ties_are_too_wide(graph: NeighborGraph, search: SearchSpec, points: Points) -> bool:
    """Whether a sample of the cut lists puts their ties at too many pairs of distinct rows."""
    if search.is_precomputed or len(graph) * graph.n_items <= _MOST_TIED_PAIRS:
        return False
    queries = points.items if points.queries is None else points.queries
    cut, distinct = (
        np.unique(first_copies(queries)[graph.tied]),
        np.unique(first_copies(points.items)),
    )
    sample = cut[:: max(1, len(cut) // _SAMPLED_LISTS)]
    rank, n_pairs = min(graph.n_neighbors, graph.n_items - 1), 0
    for _, distances in search.index(points.items, points.y).distance_blocks(queries[sample]):
        radii = np.partition(distances, rank)[:, rank, None]
        n_pairs += int(np.count_nonzero(distances[:, distinct] <= radii))
    return n_pairs / len(sample) * len(cut) > _MOST_TIED_PAIRS


def _can_be_copied(items: Rows) -> bool:
    try:
        check_fits_in_memory("A shuffled copy", 2 * items.size * items.dtype.itemsize, "skip it")
    except MemoryError:
        return False
    return True


def skewness_of(graph: NeighborGraph) -> float:
    return skewness(np.bincount(graph.indices.ravel(), minlength=graph.n_items))
