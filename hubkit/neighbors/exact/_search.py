"""Exact search over rows of any type and size, in bounded memory.

The methods take float64. Input that would need a large converted copy, or that lies on disk, is cut
into shards. Lists are ordered by (distance, row), so merging the shards' lists changes nothing.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Integers, blocks, kernel
from hubkit.neighbors._rows import Rows, kernel_rows, needs_no_copy, read_only, row_blocks
from hubkit.neighbors.exact._brute import BruteForce, NeighborLists
from hubkit.neighbors.exact._dense_job import NO_ITEM
from hubkit.neighbors.exact._dense_search import DenseSearch
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.metrics._base import ExactMethod, Metric, Screens

SHARD_VALUES = 2**22


class Request(NamedTuple):
    """What to search for. Without `queries`, the items are the queries."""

    queries: Rows | None
    k: int
    query_tags: Integers
    item_tags: Integers


def search_exactly(
    items: Rows,
    queries: Rows,
    k: int,
    metric: Metric,
    query_tags: Integers,
    item_tags: Integers,
    n_threads: int,
) -> NeighborLists:
    """Each query's `k` nearest items with another tag; `NO_ITEM` at infinity fills a short list."""
    query_tags, item_tags = read_only(query_tags, np.int64), read_only(item_tags, np.int64)
    search = partial(_search, metric, k, n_threads)
    if metric.is_precomputed:
        return search(BruteForce(items, metric), queries, query_tags, item_tags)
    as_sparse = sparse.issparse(items)
    shards = _shards(items, as_sparse)
    query_blocks = _shards(queries, as_sparse)
    if len(shards) > 1 or len(query_blocks) > 1:  # each block's lists are held beside the result
        size = min(query_blocks[0].stop, SHARD_VALUES // (2 * k))
        query_blocks = blocks(queries.shape[0], size)
    else:
        rows = kernel_rows(items, as_sparse=as_sparse)
        query_rows = rows if queries is items else kernel_rows(queries, as_sparse=as_sparse)
        method = choose_method(rows, metric, queries.shape[0])
        return search(method, query_rows, query_tags, item_tags)

    indices, distances = empty_lists(queries.shape[0], k)
    for shard in shards:
        rows = kernel_rows(items if len(shards) == 1 else items[shard], as_sparse=as_sparse)
        method = choose_method(rows, metric, queries.shape[0])
        for block in query_blocks:
            query_rows = kernel_rows(queries[block], as_sparse=as_sparse)
            found = search(method, query_rows, query_tags[block], item_tags[shard])
            merge_lists(indices[block], distances[block], *found, shard.start)
    return indices, distances


def choose_method(items: Rows, metric: Metric, n_queries: int) -> ExactMethod:
    """Build the method that should answer about `n_queries` queries soonest.

    All give the same bits, so only speed decides.
    """
    if (own := metric.exact_method(items, n_queries)) is not None:
        return own
    if sparse.issparse(items):
        inverts = n_queries >= 4 and n_queries * (items.nnz + items.shape[0]) >= 2**18
        if Screens.INVERTED in metric.screens and inverts:
            return InvertedSearch(items, metric)
        return BruteForce(items, metric)
    # Encoding the items costs about as much as measuring them all for a few queries.
    is_large = n_queries >= 8 and n_queries * len(items) * (items.shape[1] + 32) >= 2**22
    multiplies = is_large and Screens.PRODUCTS in metric.screens
    if Screens.TILES in metric.screens:
        return DenseSearch(items, metric, multiplies)
    return (ProductSearch if multiplies else BruteForce)(items, metric)


def empty_lists(n_rows: int, k: int) -> NeighborLists:
    """Lists that any real neighbour displaces."""
    return np.full((n_rows, k), NO_ITEM), np.full((n_rows, k), np.inf)


def drop_last_column(lists: NDArray[Any]) -> NDArray[Any]:
    """Close the rows up in place, so that a large result is never held twice."""
    n_rows, width = lists.shape
    lists = np.require(lists, requirements=["C", "W"])
    narrow = lists.reshape(-1)[: n_rows * (width - 1)].reshape(n_rows, width - 1)
    for block in row_blocks(lists, 2**15):
        narrow[block] = lists[block, :-1]
    return narrow


def items_left(query_tags: Integers, item_tags: Integers) -> NDArray[np.int64]:
    """How many items each query may list. Tags are small codes, or -1 for a query with none."""
    if query_tags.max() < 0:
        return np.full(len(query_tags), len(item_tags))
    sizes = np.bincount(item_tags, minlength=int(query_tags.max()) + 1)
    return len(item_tags) - np.where(query_tags < 0, 0, sizes[query_tags])


def _shards(rows: Rows, as_sparse: bool) -> list[slice]:
    if sparse.issparse(rows):
        in_place = as_sparse
    else:
        in_place = needs_no_copy(rows) and not as_sparse and not isinstance(rows, np.memmap)
    return [slice(0, rows.shape[0])] if in_place else row_blocks(rows, SHARD_VALUES)


def _search(
    metric: Metric,
    k: int,
    n_threads: int,
    method: ExactMethod,
    queries: Rows,
    query_tags: Integers,
    item_tags: Integers,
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
        rows = kernel_rows(queries[at], as_sparse=sparse.issparse(queries))
        indices[at, :length], distances[at, :length] = search(
            rows, length, read_only(query_tags[at])
        )
    return indices, distances


@kernel
def merge_lists(
    indices: NDArray[np.int64],
    distances: NDArray[np.float64],
    new_indices: NDArray[np.int64],
    new_distances: NDArray[np.float64],
    first_row: int,
) -> None:
    """Merge in place, by (distance, row), the lists of a shard that starts at `first_row`."""
    k = indices.shape[1]
    for query in range(len(indices)):
        # From the back: each new entry moves past the old ones that it beats.
        kept = k
        for taken in range(k - 1, -1, -1):
            value = new_distances[query, taken]
            if new_indices[query, taken] == NO_ITEM:
                continue
            row = new_indices[query, taken] + first_row
            while kept > 0 and (value, row) < (
                distances[query, kept - 1],
                indices[query, kept - 1],
            ):
                kept -= 1
                if kept + taken + 1 < k:
                    indices[query, kept + taken + 1] = indices[query, kept]
                    distances[query, kept + taken + 1] = distances[query, kept]
            if kept + taken < k:
                indices[query, kept + taken], distances[query, kept + taken] = row, value
