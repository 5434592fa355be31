"""Lists of neighbours, ordered by (distance, row), so that merging them changes nothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Integers, kernel
from hubkit.neighbors._rows import row_blocks
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._dense_job import NO_ITEM


def empty_lists(n_rows: int, k: int) -> NeighborLists:
    """Lists that any real neighbour displaces."""
    return np.full((n_rows, k), NO_ITEM), np.full((n_rows, k), np.inf)


def drop_last_column(lists: NDArray[Any]) -> NDArray[Any]:
    """Close the rows up in place, so that a large result is never held twice."""
    n_rows, width = lists.shape
    if lists.size <= 2**15:
        return lists[:, :-1].copy()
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
        for taken in range(new_indices.shape[1] - 1, -1, -1):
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
