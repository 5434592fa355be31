"""For definitions that read every distance: all of them, a few rows at a time."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hubkit._core import Floats, blocks
from hubkit.neighbors import NeighborIndex

Result = TypeVar("Result")

BLOCK_ENTRIES = 2**20


def map_distances(
    index: NeighborIndex, queries: Any, reduce: Callable[[slice, Floats], Result]
) -> list[Result]:
    """Return `reduce(rows, distances from those queries to every item)` for each block of rows."""
    results = []
    for rows in blocks(queries.shape[0], BLOCK_ENTRIES // index.n_items):
        everything = np.tile(np.arange(index.n_items), (rows.stop - rows.start, 1))
        results.append(reduce(rows, index.distances(everything, queries[rows])))
    return results
