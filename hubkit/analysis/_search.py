"""The search behind an analysis, kept so that it can be repeated with the rows shuffled."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hubkit._core import label
from hubkit.hubness import Labels
from hubkit.neighbors import NeighborGraph, NeighborIndex, Rows, resolve_backend
from hubkit.reduction import resolve_reduction


def backend_words(backend: Any) -> str:
    """The backend as a result records it. Where an exact search ran makes no difference."""
    return "exact" if resolve_backend(backend).is_exact else str(label(backend))


@dataclass(frozen=True)
class Search:
    """Checked rows and what to ask of them. `keywords` are the four of `neighbor_graph`."""

    items: Rows
    y: NDArray[Any] | None
    queries: Rows | None
    groups: Labels | None
    n_neighbors: int
    reduction: Any
    keywords: dict[str, Any]

    def graph(self) -> NeighborGraph:
        """The lists, after any reduction."""
        k, queries = self.n_neighbors, self.queries
        groups = None if self.groups is None else self.groups.items
        query_groups = None if self.groups is None or queries is None else self.groups.rows
        if self.reduction is None:
            return self.index().graph(k, queries, groups=groups, query_groups=query_groups)
        reducer = resolve_reduction(self.reduction, **self.keywords)
        reducer.fit(self.items, self.y, groups=groups)
        return reducer.neighbor_graph(k, queries, query_groups=query_groups)

    def backend(self) -> str:
        """The backend in words. A reducer may bring its own."""
        if self.reduction is None:
            return backend_words(self.keywords["backend"])
        return backend_words(resolve_reduction(self.reduction, **self.keywords).backend)

    def index(self) -> NeighborIndex:
        """The items, with no reduction."""
        return NeighborIndex(self.items, **self.keywords)

    def uncached(self) -> Self:
        """The same search, for lists that nobody will ask for again."""
        return replace(self, keywords=self.keywords | {"cache": False})

    def reordered(self, order: NDArray[np.int64], *, precomputed: bool) -> Self:
        """The same search among a copy of the items in another order."""
        queries, groups = self.queries, self.groups
        return replace(
            self,
            items=self.items[np.ix_(order, order) if precomputed else order],
            y=None if self.y is None else self.y[order],
            queries=queries[:, order] if precomputed and queries is not None else queries,
            groups=None if groups is None else replace(groups, items=groups.items[order]),
        )
