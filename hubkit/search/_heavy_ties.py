"""Telling from a sample, without a search, whether the order of the items fills the lists."""

from collections.abc import Collection

import numpy as np

from hubkit.neighbors import NeighborIndex, Rows

SAMPLED_LISTS = 32
_HEAVY_SHARE = 0.25


def heavily_tied(
    index: NeighborIndex, queries: Rows, ks: Collection[int], *, are_items: bool = False
) -> set[int]:
    """Those `ks` at which a quarter of the neighbours are as far as the first item left out."""
    sample = np.random.default_rng(0).permutation(queries.shape[0])[:SAMPLED_LISTS]
    first = int(are_items)  # an item's nearest is itself
    nearest = np.vstack(
        [
            np.sort(distances)[:, first : first + max(ks) + 1].copy()
            for _, distances in index.distance_blocks(queries[sample])
        ]
    )
    return {
        k
        for k in ks
        if k < nearest.shape[1]
        and np.isclose(nearest[:, :k], nearest[:, k, None], 1e-9, 0).mean() >= _HEAVY_SHARE
    }
