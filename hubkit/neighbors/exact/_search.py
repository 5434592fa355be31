"""Exact search over rows of any type and size, prepared once and in bounded memory.

A method is built when the queries so far would have paid for it, and is then kept. The screens read
rows where they lie. Rows that would need a large copy, or that lie on disk, are searched in shards,
unless they are searched again and fit in memory.
"""

import math
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from scipy import sparse

from hubkit._core import Floats, Integers, RowView, blocks, fits_in_memory
from hubkit.neighbors._rows import Rows, kernel_rows, needs_no_copy, read_only, row_blocks
from hubkit.neighbors._stored import is_stored, stored_type
from hubkit.neighbors.exact._brute import LONG_LIST, BruteForce, NeighborLists
from hubkit.neighbors.exact._dense_search import DenseSearch, queries_to_plan_for
from hubkit.neighbors.exact._lists import empty_lists, items_left, merge_lists
from hubkit.neighbors.exact._offsets import OffsetSearch
from hubkit.neighbors.exact.bits._search import bit_search
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.metrics._base import ExactMethod, Metric, Screens
from hubkit.neighbors.metrics._bits import BitMetric

SHARD_VALUES = 2**22


class Request(NamedTuple):
    """What to search for. Without `queries`, the items are the queries."""

    queries: Rows | None
    k: int
    query_tags: Integers
    item_tags: Integers


class Layout(NamedTuple):
    """How a method takes its rows."""

    convert: Callable[[Rows], Rows]
    is_in_place: Callable[[Rows], bool]  # so that converting neither copies nor reads a file


def _is_in_memory(rows: Rows) -> bool:
    return not sparse.issparse(rows) and not isinstance(rows, np.memmap | RowView)


def _as_stored(rows: Rows) -> Rows:
    if sparse.issparse(rows):
        return kernel_rows(rows, as_sparse=False)
    return read_only(rows, stored_type(rows))


AS_GIVEN = Layout(lambda rows: rows, lambda rows: True)
SPARSE = Layout(partial(kernel_rows, as_sparse=True), sparse.issparse)
STORED = Layout(_as_stored, lambda rows: _is_in_memory(rows) and is_stored(rows))
FLOAT64 = Layout(
    partial(kernel_rows, as_sparse=False), lambda rows: _is_in_memory(rows) and needs_no_copy(rows)
)


class ExactSearch:
    """Items that serve any number of searches, from any number of threads.

    With `offsets`, lists hold each distance plus its item's offset. `n_expected` queries count as
    asked already, so that methods are built for them from the start.
    """

    def __init__(
        self, items: Rows, metric: Metric, offsets: Floats | None = None, n_expected: int = 0
    ) -> None:
        self.items, self.metric, self.offsets = items, metric, offsets
        self.n_expected = self._n_asked = n_expected
        self._lock = threading.RLock()
        self._kept: dict[Any, Any] = {}

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        """Each query's `k` nearest items with another tag. Rows are checked, in any layout.

        `NO_ITEM` at infinity fills a short list.
        """
        query_tags, item_tags = read_only(query_tags, np.int64), read_only(item_tags, np.int64)
        n_queries = len(query_tags)
        with self._lock:
            self._n_asked += n_queries
            method, layout = self._choose(queries, k)
        if method is None:
            return self._search_shards(layout, queries, k, query_tags, item_tags, n_threads)
        search = partial(_search, self.metric, method, layout, k, item_tags, n_threads)
        if queries is self.items:
            return search(self._rows(layout), query_tags)
        if _is_whole(queries, layout):
            return search(layout.convert(queries), query_tags)
        indices, distances = empty_lists(n_queries, k)
        for block in _query_blocks(n_queries, queries.shape[1], k):
            rows = layout.convert(queries[block])
            indices[block], distances[block] = search(rows, query_tags[block])
        return indices, distances

    def _choose(self, queries: Rows, k: int) -> tuple[ExactMethod | None, Layout]:
        """The method that should answer soonest, or None for shards. All give the same bits."""
        items, screens = self.items, self.metric.screens
        n_items, n_queries = items.shape[0], queries_to_plan_for(queries.shape[0], self._n_asked)
        if self.metric.is_precomputed:
            return BruteForce(items, self.metric, self.offsets), AS_GIVEN
        if Screens.BITS in screens and self._are_bits(queries):
            return self._with_offsets(bit_search, AS_GIVEN, self.metric)
        if sparse.issparse(items):
            inverts = n_queries >= 4 and n_queries * (items.nnz + n_items) >= 2**18
            if Screens.INVERTED in screens and inverts:
                return self._with_offsets(InvertedSearch, SPARSE, self.metric)
            return self._unscreened(SPARSE, n_queries), SPARSE
        layout = STORED if screens & (Screens.TILES | Screens.PRODUCTS) else FLOAT64
        if not self._holds(layout, queries.shape[0]):
            return None, layout
        # Encoding the items costs about as much as measuring them all for a few queries.
        is_large = n_queries >= 8 and n_queries * n_items * (items.shape[1] + 32) >= 2**22
        # Keeping very long lists in order costs more than sorting all distances.
        tiles = Screens.TILES in screens and not (k > LONG_LIST and k * k > 32 * n_items)
        products = None
        if is_large and Screens.PRODUCTS in screens:
            build = partial(ProductSearch, self._rows(layout), self.metric, self.offsets)
            products = self._keep(ProductSearch, build)
            if self.offsets is not None or not tiles:
                return products, layout
        if tiles and (is_large or self.offsets is None):
            return self._with_offsets(DenseSearch, layout, self.metric, products, self.n_expected)
        return self._unscreened(layout, n_queries), layout

    def _are_bits(self, queries: Rows) -> bool:
        metric = cast(BitMetric, self.metric)
        items_are = self._keep("are bits", lambda: metric.are_bits(self.items))
        return items_are and (queries is self.items or metric.are_bits(queries))

    def _with_offsets(
        self, method: Callable[..., ExactMethod], layout: Layout, *arguments: Any
    ) -> tuple[ExactMethod, Layout]:
        """A kept method that knows only distances; or, with offsets, layers that each have one."""
        if self.offsets is None:
            key = method, *map(type, arguments)
            return self._keep(key, lambda: method(self._rows(layout), *arguments)), layout
        layer = partial(ExactSearch, metric=self.metric, n_expected=self.n_expected)
        build = partial(OffsetSearch, self.items, self.offsets, layer)
        return self._keep(OffsetSearch, build), AS_GIVEN

    def _unscreened(self, layout: Layout, n_queries: int) -> ExactMethod:
        rows, own = self._rows(layout), None
        if self.offsets is None:
            own = self._keep("own", lambda: self.metric.exact_method(rows, n_queries))
        return own or BruteForce(rows, self.metric, self.offsets)

    def _holds(self, layout: Layout, n_queries: int) -> bool:
        """Whether to take all the items at once. A large float64 copy is never made."""
        if layout in self._kept or _is_whole(self.items, layout):
            return True
        if isinstance(self.items, RowView):  # it is there to spare the copy
            return False
        is_reused = self._n_asked > n_queries
        may_copy = layout is STORED or needs_no_copy(self.items)
        return is_reused and may_copy and fits_in_memory(4 * self.items.nbytes)

    def _rows(self, layout: Layout) -> Rows:
        return self._keep(layout, lambda: layout.convert(self.items))

    def _keep(self, key: object, build: Callable[[], Any]) -> Any:
        with self._lock:
            if self._kept.get(key) is None:
                self._kept[key] = build()
            return self._kept[key]

    def _search_shards(
        self,
        layout: Layout,
        queries: Rows,
        k: int,
        query_tags: Integers,
        item_tags: Integers,
        n_threads: int,
    ) -> NeighborLists:
        """Each shard first gives its likely share of a list.

        If a list keeps less than all of that, the rest of the shard comes later still and is out.
        Otherwise the shard is searched again, to the whole depth.
        """
        indices, distances = empty_lists(len(query_tags), k)
        shards = row_blocks(self.items, SHARD_VALUES)
        share = k * shards[0].stop / len(item_tags)
        first_depth = min(k, max(16, math.ceil(share + 4 * math.sqrt(share))))

        def merge(shard: slice, asked: Integers, places: slice) -> None:
            offsets = None if self.offsets is None else self.offsets[shard]
            part = ExactSearch(layout.convert(self.items[shard]), self.metric, offsets)
            tags = item_tags[shard]
            for block in _query_blocks(len(asked), 2 * queries.shape[1], 2 * k):
                at = asked[block]
                found = part.search(queries[at], places.stop, query_tags[at], tags, n_threads)
                lists = indices[at], distances[at]
                merge_lists(*lists, *(each[:, places].copy() for each in found), shard.start)
                indices[at], distances[at] = lists

        for shard in shards:
            merge(shard, np.arange(len(query_tags)), slice(0, first_depth))
        for shard in shards if first_depth < k else []:
            if len(asked := np.flatnonzero(_count_within(indices, shard) == first_depth)):
                merge(shard, asked, slice(first_depth, k))
        return indices, distances


def _count_within(indices: Integers, shard: slice) -> Integers:
    """How many entries of each list belong to a shard."""
    parts = (indices[block] for block in row_blocks(indices))
    return np.concatenate([((x >= shard.start) & (x < shard.stop)).sum(axis=1) for x in parts])


def search_exactly(
    items: Rows,
    queries: Rows,
    k: int,
    metric: Metric,
    query_tags: Integers,
    item_tags: Integers,
    n_threads: int,
) -> NeighborLists:
    """One search, which keeps nothing."""
    return ExactSearch(items, metric).search(queries, k, query_tags, item_tags, n_threads)


def _is_whole(rows: Rows, layout: Layout) -> bool:
    return layout.is_in_place(rows) or rows.shape[0] <= max(1, SHARD_VALUES // rows.shape[1])


def _query_blocks(n_queries: int, width: int, k: int) -> list[slice]:
    """Each block's rows and lists are held beside the result."""
    return blocks(n_queries, SHARD_VALUES // max(width, 2 * k))


def _search(
    metric: Metric,
    method: ExactMethod,
    layout: Layout,
    k: int,
    item_tags: Integers,
    n_threads: int,
    queries: Rows,
    query_tags: Integers,
) -> NeighborLists:
    """A method needs k items for every query, so those with fewer are searched separately."""

    def search(rows: Rows, length: int, tags: Integers) -> NeighborLists:
        lists = method.search(rows, length, tags, item_tags, n_threads)
        metric.check_distances(lists[1][:, -1])
        return lists

    lengths = np.minimum(items_left(query_tags, item_tags), k)
    if lengths.min() == k:
        return search(queries, k, query_tags)
    indices, distances = empty_lists(len(lengths), k)
    for length in np.unique(lengths[lengths > 0]).tolist():
        at = np.flatnonzero(lengths == length)
        indices[at, :length], distances[at, :length] = search(
            layout.convert(queries[at]), length, read_only(query_tags[at])
        )
    return indices, distances
