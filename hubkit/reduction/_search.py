"""All the searching that reducers do, so that several of them can share it."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, Picklable, blocks, check_fits_in_memory, encode_column
from hubkit.neighbors import (
    BLOCK_VALUES,
    IndexOptions,
    NeighborGraph,
    NeighborIndex,
    Rows,
    RowsLike,
    item_keys,
    items_left,
    order_ties,
    recall_of,
)

PART_ITEMS = 2**12


@dataclass(frozen=True)
class Candidates(Picklable):
    """The nearest reference rows of each of `rows`, by primary distance and then the tie rule.

    Groups can leave some rows fewer to choose from. Cutting all lists to the shortest would make a
    result depend on its batch, so row i has `lengths[i]` entries, and padding after them.
    """

    whole: NeighborGraph
    lengths: Integers
    rows: Rows

    @property
    def indices(self) -> Integers:
        return self.whole.indices

    @property
    def distances(self) -> Floats:
        assert self.whole.distances is not None
        return self.whole.distances

    def graph(self, n_neighbors: int) -> NeighborGraph:
        """The unreduced graph."""
        self.check_length(n_neighbors)
        return self.whole.truncate(n_neighbors)

    def check_length(self, n_neighbors: int) -> None:
        most = int(self.lengths.min())
        if n_neighbors > most:
            raise ValueError(
                f"n_neighbors={n_neighbors}, but with n_samples={self.whole.n_items} row "
                f"{self.lengths.argmin()} has only {most} to choose from; use n_neighbors= of "
                f"at most {most}."
            )

    def first(self, depth: int) -> "Candidates":
        if depth >= self.whole.n_neighbors:
            return self
        return Candidates(self.whole.truncate(depth), np.minimum(self.lengths, depth), self.rows)


class SharedSearch(Picklable):
    """Items, with their groups and a bank of queries. Their lists are searched once and kept."""

    def __init__(
        self, index: NeighborIndex, bank: RowsLike | None = None, groups: ArrayLike | None = None
    ) -> None:
        self.index = index
        self.bank: Rows | None = None if bank is None else self._check_bank(bank)
        self.groups = None
        if groups is not None:
            names, codes = encode_column("groups", groups, index.n_items)
            self.groups = names[codes]
        self._kept: dict[tuple[str, int], Candidates] = {}

    def without_bank(self) -> "SharedSearch":
        """The same items, sharing their lists."""
        other = copy.copy(self)
        other.bank = None
        return other

    @property
    def has_parts(self) -> bool:
        """Whether the items' lists of the bank are many, and come out the same a part at a time."""
        index, metric = self.index, self.index.metric
        is_plain = index.is_exact and not index.backend.is_distributed and index.ties == "first"
        is_fixed = not (metric.fitted_to_data or metric.is_precomputed)
        return self.bank is not None and index.n_items > PART_ITEMS and is_plain and is_fixed

    def parts(self) -> Iterator["SharedSearch"]:
        """Each part of the items, with the whole bank."""
        options = IndexOptions.held_by(self.index)
        if options.cache is True:  # it would hold the lists of every part
            options = replace(options, cache=False)
        for block in blocks(self.index.n_items, PART_ITEMS):
            yield SharedSearch(options.index(self.index.items[block]), self.bank)

    def candidates(
        self,
        depth: int | None,
        queries: RowsLike | None = None,
        query_groups: ArrayLike | None = None,
    ) -> Candidates:
        """The `depth` nearest items of each query, or of each item. None is all of them."""
        if query_groups is not None and (queries is None or self.groups is None):
            raise ValueError("query_groups needs queries, and a reducer fitted with groups.")
        n_items = self.index.n_items
        depth = n_items if depth is None else min(depth, n_items)
        if queries is None:
            return self._keep("items", depth)
        return self._search_items(depth, self.index.check_queries(queries), query_groups)

    def profiles(self, depth: int | None) -> Candidates:
        """Each item's `depth` nearest in its reference set: the bank, or else the other items."""
        if self.bank is None:
            return self.candidates(depth)
        n_bank = self.bank.shape[0]
        return self._keep("bank", n_bank if depth is None else min(depth, n_bank))

    def spread(self) -> float:
        """The standard deviation of a typical query's distances to the items, from a sample."""
        index, rng = self.index, np.random.default_rng(0)
        queries = index.items if self.bank is None else self.bank
        rows = rng.choice(queries.shape[0], min(queries.shape[0], 200), replace=False)
        others = rng.integers(1, index.n_items, size=(len(rows), 200))
        sample = (rows[:, None] + others) % index.n_items  # never an item itself
        spread = float(np.median(index.distances(sample, queries[rows]).std(axis=1)))
        return spread if spread > 1e-300 else 1.0

    def _bank_distances(self, items: slice) -> Floats:
        """The distances from a block of items, a row each, to the whole bank."""
        assert self.bank is not None
        listed = np.arange(items.start, items.stop)
        candidates = np.broadcast_to(listed, (self.bank.shape[0], len(listed)))
        return np.ascontiguousarray(self.index.distances(candidates, self.bank).T)

    def _keep(self, reference: str, depth: int) -> Candidates:
        for (kept_reference, kept_depth), lists in list(self._kept.items()):
            # An approximate list is not a prefix of a longer one.
            serves = kept_depth == depth or (kept_depth > depth and self.index.is_exact)
            if kept_reference == reference and serves:
                return lists.first(depth)
        lists = self._search_bank(depth) if reference == "bank" else self._search_items(depth)
        self._kept[reference, depth] = lists
        return lists

    def _check_bank(self, bank: Any) -> Rows:
        try:
            return self.index.check_queries(bank)
        except ValueError as error:
            raise ValueError(str(error).replace("queries", "bank")) from None

    def _search_items(
        self, depth: int, queries: Rows | None = None, query_groups: ArrayLike | None = None
    ) -> Candidates:
        index, same_points = self.index, queries is None
        rows = index.items if queries is None else queries
        groups = self.groups if same_points or query_groups is not None else None
        query_tags, item_tags = index.tags(rows, same_points, groups, query_groups)
        lengths = np.minimum(items_left(query_tags, item_tags), depth)
        shortest, width = int(lengths.min()), int(lengths.max())
        if shortest in (0, width):  # the index words the error for a row with no neighbour at all
            graph = index.graph(max(shortest, 1), queries, groups=groups, query_groups=query_groups)
            return Candidates(graph, lengths, rows)

        check_fits_in_memory("The candidates", 32 * len(lengths) * width, "lower n_candidates")
        indices = np.zeros((len(lengths), width), np.int64)
        distances = np.full(indices.shape, np.inf)
        tied, parts = np.zeros(len(lengths), bool), []
        for length in np.unique(lengths).tolist():
            at = np.flatnonzero(lengths == length)
            part = index.graph(
                length,
                rows[at],
                groups=item_tags,
                query_groups=query_tags[at],
                as_items=at if same_points else None,
            )
            indices[at, :length], distances[at, :length] = part.indices, part.distances
            tied[at] = False if part.tied is None else part.tied
            parts.append(part)
        graph = NeighborGraph(
            indices,
            distances,
            index.n_items,
            same_points=same_points,
            metric=index.metric.name,
            recall=recall_of(parts, width),
            tied=tied if index.is_exact else None,
            ties=index.ties,
        )
        return Candidates(graph, lengths, rows)

    def _search_bank(self, depth: int) -> Candidates:
        index = self.index
        assert self.bank is not None
        if index.metric.is_precomputed or index.metric.fitted_to_data:
            graph = self._sort_bank_distances(depth)  # these distances belong to the items' index
        else:
            bank_index = IndexOptions.held_by(index).index(self.bank)
            graph = bank_index.graph(depth, index.items, as_items=np.arange(index.n_items))
        return Candidates(graph, np.full(index.n_items, depth), index.items)

    def _sort_bank_distances(self, depth: int) -> NeighborGraph:
        assert self.bank is not None
        indices = np.empty((self.index.n_items, depth), np.int64)
        distances = np.empty(indices.shape)
        for block in blocks(self.index.n_items, BLOCK_VALUES // self.bank.shape[0]):
            measured = self._bank_distances(block)
            order = np.argsort(measured, axis=1, kind="stable")
            if self.index.ties == "random":
                keys = item_keys(self.index.random_state, np.arange(block.start, block.stop))
                order = order_ties(order, np.take_along_axis(measured, order, axis=1), keys, depth)
            indices[block] = order[:, :depth]
            distances[block] = np.take_along_axis(measured, indices[block], axis=1)
        return NeighborGraph(indices, distances, self.bank.shape[0], same_points=False)
