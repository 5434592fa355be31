"""Choosing a sketch, by the share of a sample's pairs that each would pass. Only speed is at stake.

Costs are for one pair, in the time that one feature takes in `fastest_precision`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers
from hubkit.neighbors.exact.products._codes import Space, encode
from hubkit.neighbors.exact.products._multiply import (
    GROUP,
    all_products,
    fastest_bytes,
    fastest_precision,
)
from hubkit.neighbors.exact.products._sketches import (
    WIDEST,
    Bytes,
    Prefix,
    Sketch,
    Whole,
    principal_axes,
)

MANY_QUERIES = 512  # fewer do not repay a prefix, and may be the first of many calls
PREFIX_WIDTHS = 32, 64, 128
SAMPLE_ROWS = 1024
SPARE_BYTES = 2**26  # that codes may take beyond the size of the items
ITEM_BYTES = 72  # that an item takes beside its codes


def _rows_that_fit(items: NDArray[Any], sketch: Sketch) -> int:
    """How many items may be held at once under a sketch."""
    return (items.nbytes + SPARE_BYTES) // (sketch.row_bytes(items.shape[1]) + ITEM_BYTES)


def choose_sketch(
    items: NDArray[Any], order: Integers, queries: NDArray[Any], k: int, space: Space
) -> Sketch:
    """The sketch that should answer soonest, of those that fit in memory."""
    n_items, width = len(order), items.shape[1]
    whole, (byte_format, byte_cost) = Whole(fastest_precision()), fastest_bytes()
    if width > WIDEST:
        return whole
    costs: dict[Sketch, float] = {}
    if _rows_that_fit(items, whole) >= n_items or width < GROUP:
        costs[whole] = width
    passing = (2000 + 4 * width) * (2 if queries is items else 1)
    # A limit falls as the items go by. On average it passes as many pairs as this many neighbours.
    depth = min(1.0, 5 * k / n_items)
    if costs and (width <= GROUP or 2 * depth * passing > width / 2):
        return whole

    trial = _Trial(items, order, queries, space, depth)
    in_bytes = Bytes(byte_format)
    if _rows_that_fit(items, in_bytes) >= n_items:
        costs[in_bytes] = byte_cost * width + trial.share(in_bytes) * passing
    else:  # each pair that passes is then measured
        in_bytes = Bytes(byte_format, keeps_codes=False)
        costs[in_bytes] = byte_cost * width + trial.share(in_bytes) * 3 * passing
    widths = [size for size in PREFIX_WIDTHS if 4 * size <= width]
    if widths and len(queries) >= MANY_QUERIES and 2 * trial.dimension < widths[-1]:
        others = encode(items, order[-SAMPLE_ROWS:], space, Bytes(byte_format), as_queries=True)
        axes = principal_axes(others.directions.codes[:, :width], widths[-1] - 1)
        for size in widths:
            prefix = Prefix(axes[: size - 1])
            if _rows_that_fit(items, prefix) >= n_items:
                projecting = size * width * (1 / len(queries) + 1 / n_items)
                costs[prefix] = size + projecting + trial.share(prefix) * passing
    return min(costs, key=costs.__getitem__)


class _Trial:
    """A few queries' limits among a sample of the items, at a share `depth` of the way down."""

    def __init__(
        self,
        items: NDArray[Any],
        order: Integers,
        queries: NDArray[Any],
        space: Space,
        depth: float,
    ) -> None:
        self.space = space
        self.items = items, order[: max(SAMPLE_ROWS, min(len(order) // 32, 4 * SAMPLE_ROWS))]
        if len(queries) < GROUP or queries is items:
            self.queries = items, order[-GROUP:]
        else:
            self.queries = queries, np.arange(GROUP) * len(queries) // GROUP
        keys, cosines = self._lower_bounds(Whole())
        rank = min(int(depth * keys.shape[1]), keys.shape[1] - 1)
        self.limits = np.partition(keys, rank, axis=1)[:, rank, None]
        self.dimension = 1 / (np.mean(cosines**2) + 1e-9)  # of directions that are spread evenly

    def share(self, sketch: Sketch) -> float:
        """Of the pairs, those that a sketch cannot rule out."""
        return float(np.mean(self._lower_bounds(sketch)[0] <= self.limits))

    def _lower_bounds(self, sketch: Sketch) -> tuple[Floats, Floats]:
        """Each pair's bound, and its product of directions."""
        queries = encode(*self.queries, self.space, sketch, as_queries=True)
        items = encode(*self.items, self.space, sketch, as_queries=False)
        q, x = queries.directions, items.directions
        products = all_products(queries.words, queries.starts, items.words) * q.steps[:, None]
        bounds = x.biases - (products + queries.doubts(items)[:, None]) * x.steps
        real = slice(len(q.rows)), slice(len(x.rows))
        cosines = products[real] / q.radii[real[0], None] * (x.steps[real[1]] / x.radii[real[1]])
        return bounds[real], cosines
