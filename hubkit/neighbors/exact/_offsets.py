"""Ranking by distance plus an offset for each item, with methods that know only distances.

The items are cut into layers of similar offsets, and each layer is searched by distance alone. An
item that a layer's list leaves out is at least as far as the list's last, and has at least the
layer's least offset. Rounding is monotonic, so if the sum of those two exceeds the k-th best sum,
the item is out, with no margin. Otherwise the layer is searched again, deeper.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hubkit._core import Floats, Integers, blocks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, values_per_row
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._dense_job import NO_ITEM
from hubkit.neighbors.exact._lists import empty_lists
from hubkit.neighbors.metrics._base import ExactMethod

# Shares of the items. The lowest offsets lie farthest apart, so their layers are the thinnest.
LAYER_EDGES = 1 / 256, 1 / 64, 1 / 16, 3 / 16, 3 / 8, 5 / 8


class Layer(NamedTuple):
    rows: Integers
    least_offset: float
    items: ExactMethod


class OffsetSearch:
    """Holds a copy of the items, in layers. `prepare` gives the search of a layer's rows."""

    def __init__(
        self, items: Rows, offsets: Floats, prepare: Callable[[Rows], ExactMethod]
    ) -> None:
        self.offsets = offsets
        edges = np.quantile(offsets, LAYER_EDGES)
        layer_of = np.searchsorted(edges, offsets)
        members = (np.flatnonzero(layer_of == layer) for layer in np.unique(layer_of))
        self.layers = [Layer(rows, offsets[rows].min(), prepare(items[rows])) for rows in members]

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        lists, row_cost = empty_lists(len(query_tags), k), values_per_row(queries) // 4
        for layer in self.layers:
            pending, depth, tags = np.arange(len(query_tags)), 2 * k, item_tags[layer.rows]
            while len(pending):
                depth, left = min(depth, len(layer.rows)), []
                for block in blocks(len(pending), BLOCK_VALUES // max(depth, row_cost)):
                    asked = pending[block]
                    found = layer.items.search(
                        queries[asked], depth, query_tags[asked], tags, n_threads
                    )
                    left.append(self._merge_proved(lists, asked, layer, found))
                pending, depth = np.concatenate(left), 4 * depth
        return lists

    def _merge_proved(
        self, lists: NeighborLists, asked: Integers, layer: Layer, found: NeighborLists
    ) -> Integers:
        """Merge the lists that were deep enough, and return the other queries."""
        (indices, sums), (places, distances) = lists, found
        is_missing = places == NO_ITEM
        rows = layer.rows[np.where(is_missing, 0, places)]
        values = np.hstack([sums[asked], distances + self.offsets[rows]])
        rows = np.hstack([indices[asked], np.where(is_missing, NO_ITEM, rows)])
        order = np.lexsort((rows, values))[:, : indices.shape[1]]
        rows, values = np.take_along_axis(rows, order, 1), np.take_along_axis(values, order, 1)
        is_whole_layer = is_missing[:, -1] | (places.shape[1] == len(layer.rows))
        proved = is_whole_layer | (distances[:, -1] + layer.least_offset > values[:, -1])
        indices[asked[proved]], sums[asked[proved]] = rows[proved], values[proved]
        return asked[~proved]
