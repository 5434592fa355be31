"""Which items a screen visits, and in what order."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import blocks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, values_per_row


def shuffled(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """In their own order, rows sorted along a trend would each displace the one before."""
    return np.random.default_rng(0).permutation(rows)


def needed_rows(items: Rows, k: int, item_tags: NDArray[np.int64]) -> NDArray[np.int64]:
    """The rows, in order, without copies that no list of `k` can reach.

    Copies tie for every query, so no bound can part them. A copy loses to k earlier ones with its
    own tag. It also loses to 2k earlier ones of which at most k share a tag, because a query skips
    one tag only.
    """
    n_items = items.shape[0]
    keys = _fingerprints(items)
    ordered = np.sort(keys)
    crowded = np.unique(ordered[k:][ordered[k:] == ordered[: max(0, n_items - k)]])
    if len(crowded) == 0:
        return np.arange(n_items)
    rows = np.flatnonzero(np.isin(keys, crowded))
    _, first, kinds = np.unique(keys[rows], return_index=True, return_inverse=True)
    is_copy = _equal_rows(items, rows, rows[first][kinds])
    rows, kinds = rows[is_copy], kinds[is_copy]
    needed = np.ones(n_items, bool)
    within_tag = _earlier_equals(kinds, item_tags[rows]) < k
    needed[rows[~within_tag]] = False
    rows, kinds = rows[within_tag], kinds[within_tag]
    needed[rows[_earlier_equals(kinds) >= 2 * k]] = False
    return np.flatnonzero(needed)


def _fingerprints(items: Rows) -> NDArray[np.float64]:
    """A number per row, equal for equal rows and seldom otherwise."""
    weights = np.random.default_rng(0).uniform(1, 2, min(items.shape[1], BLOCK_VALUES))
    if not sparse.issparse(items):
        return np.einsum("ij,j->i", items[:, : len(weights)], weights)
    return (items if items.shape[1] == len(weights) else items[:, : len(weights)]) @ weights


def _equal_rows(
    items: Rows, rows: NDArray[np.int64], others: NDArray[np.int64]
) -> NDArray[np.bool_]:
    differences = [
        np.asarray((items[rows[block]] != items[others[block]]).sum(axis=1)).ravel()
        for block in blocks(len(rows), BLOCK_VALUES // values_per_row(items))
    ]
    return np.concatenate(differences) == 0


def _earlier_equals(*keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each position, the number of earlier ones at which all the keys are the same."""
    order = np.lexsort(keys)
    positions = np.arange(len(order))
    starts = np.any([key[order] != np.roll(key[order], 1) for key in keys], axis=0)
    counts = np.empty(len(order), np.int64)
    counts[order] = positions - np.maximum.accumulate(positions * starts)
    return counts
