"""Which items a screen visits, and in what order."""

import threading
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, Integers, blocks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, values_per_row

Prepared = TypeVar("Prepared")

GLANCE = 32  # columns, which tell most dense rows apart


class ForNeededRows(Generic[Prepared]):
    """What `prepare` makes of the shuffled `needed_rows`, kept for as long as those suffice."""

    def __init__(
        self, items: Rows, prepare: Callable[[Integers], Prepared], offsets: Floats | None = None
    ) -> None:
        self._items, self._prepare, self._offsets = items, prepare, offsets
        self._lock = threading.Lock()
        self._prepared: Prepared | None = None
        self._depth = 0
        self._tags: Integers | None = None  # they matter only where copies were left out

    def get(self, k: int, item_tags: Integers) -> Prepared:
        with self._lock:
            if self._prepared is None or not self._suffices(k, item_tags):
                self._prepared = None  # so that two are not held at once
                depth = k if k <= self._depth else max(k, 2 * self._depth)
                rows = needed_rows(self._items, depth, item_tags, self._offsets)
                self._depth = depth
                self._tags = None if len(rows) == len(item_tags) else item_tags
                self._prepared = self._prepare(shuffled(rows))
            return self._prepared

    def _suffices(self, k: int, item_tags: Integers) -> bool:
        if self._tags is None:
            return True
        same_tags = item_tags is self._tags or np.array_equal(item_tags, self._tags)
        return same_tags and k <= self._depth


def round_robin(parts: list[slice]) -> Iterator[list[tuple[slice, slice]]]:
    """Rounds in which each of an even number of parts meets itself, and then each other part.

    A part is in one pair of a round, so threads can share the round. The earlier part comes first.
    """
    parts = list(parts)
    yield [(part, part) for part in parts]
    for _ in range(len(parts) - 1):
        pairs = ((parts[at], parts[-1 - at]) for at in range(len(parts) // 2))
        yield [(a, b) if a.start < b.start else (b, a) for a, b in pairs]
        parts.insert(1, parts.pop())


def shuffled(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """In their own order, rows sorted along a trend would each displace the one before."""
    return np.random.default_rng(0).permutation(rows)


def needed_rows(
    items: Rows, k: int, item_tags: Integers, offsets: Floats | None = None
) -> Integers:
    """The rows, in order, without copies that no list of `k` can reach.

    Copies tie for every query, so no bound can part them. A copy loses to k earlier ones with its
    own tag. It also loses to 2k earlier ones of which at most k share a tag, because a query skips
    one tag only. Rows with different `offsets` are not copies.
    """
    n_items = items.shape[0]
    rows = np.arange(n_items)
    if not sparse.issparse(items) and items.shape[1] > 2 * GLANCE:
        middle = items.shape[1] // 2
        rows = rows[_is_crowded(_fingerprints(items[:, middle : middle + GLANCE]), k)]
    if len(rows) == n_items:
        keys = _fingerprints(items)
    else:
        parts = blocks(len(rows), BLOCK_VALUES // items.shape[1])
        keys = np.concatenate([[], *(_fingerprints(items[rows[part]]) for part in parts)])
    if offsets is not None:
        keys = keys + offsets[rows]
    is_crowded = _is_crowded(keys, k)
    if not is_crowded.any():
        return np.arange(n_items)
    rows = rows[is_crowded]
    _, first, kinds = np.unique(keys[is_crowded], return_index=True, return_inverse=True)
    originals = rows[first][kinds]
    is_copy = _equal_rows(items, rows, originals)
    if offsets is not None:
        is_copy &= offsets[rows] == offsets[originals]
    rows, kinds = rows[is_copy], kinds[is_copy]
    needed = np.ones(n_items, bool)
    within_tag = _earlier_equals(kinds, item_tags[rows]) < k
    needed[rows[~within_tag]] = False
    rows, kinds = rows[within_tag], kinds[within_tag]
    needed[rows[_earlier_equals(kinds) >= 2 * k]] = False
    return np.flatnonzero(needed)


def _is_crowded(keys: Floats, k: int) -> NDArray[np.bool_]:
    """Whether each key occurs more than `k` times."""
    ordered = np.sort(keys)
    return np.isin(keys, np.unique(ordered[k:][ordered[k:] == ordered[: max(0, len(keys) - k)]]))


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
