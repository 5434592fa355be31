"""Choosing the smallest reduced values of each list."""

import numpy as np

from hubkit._core import Floats, Integers, kernel
from hubkit.reduction._search import frozen

# Insertion costs up to this many steps a candidate, so longer lists are sorted.
_LONGEST_INSERTION = 128


def smallest_first(values: Floats, lengths: Integers, kept: int) -> Integers:
    """The flat positions of each row's `kept` smallest values. Padding is set to infinity.

    Candidates come ordered by distance and row, so a stable choice is the tie rule.
    """
    n_rows, width = values.shape
    if lengths.min() < width:
        values[np.arange(width) >= lengths[:, None]] = np.inf
    if kept > _LONGEST_INSERTION:
        order = np.argsort(values, axis=1, kind="stable")[:, :kept]
    else:
        order = np.empty((n_rows, kept), np.int64)
        _insert(frozen(values), order, np.empty(kept))
    return order + np.arange(n_rows)[:, None] * width


@kernel
def _insert(values: Floats, order: Integers, best: Floats) -> None:
    kept = order.shape[1]
    for row in range(len(values)):
        for candidate in range(values.shape[1]):
            value = values[row, candidate]
            if candidate >= kept and value >= best[kept - 1]:
                continue
            at = min(candidate, kept - 1)
            while at > 0 and best[at - 1] > value:
                best[at] = best[at - 1]
                order[row, at] = order[row, at - 1]
                at -= 1
            best[at] = value
            order[row, at] = candidate
