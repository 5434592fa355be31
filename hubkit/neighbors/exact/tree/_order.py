"""The order of rows in a k-d tree. It decides only how much a search can skip."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks, run_tasks
from hubkit.neighbors._rows import read_only
from hubkit.neighbors._vectors import inner_kernel, outer_kernel

TASK_ROWS = 2**15
N_SAMPLES = 24


def float_type(rows: NDArray[Any]) -> np.dtype[Any]:
    """The smaller of float32 and float64 that holds stored rows without rounding."""
    return np.promote_types(rows.dtype, np.float32)


def spatial_order(rows: NDArray[Any], leaf: int, n_threads: int) -> NDArray[np.int64]:
    """Order rows so that each aligned run of `leaf` times a power of two is a compact cell.

    Equal values split by row number, so duplicates end up in row order, leaf by leaf.
    """
    rows, order = read_only(rows, float_type(rows)), np.arange(len(rows))

    def split(task: tuple[slice, int, int]) -> None:
        part = order[task[0]]
        _split(rows, part, *task[1:], np.empty(len(part)), np.empty(rows.shape[1]))

    size = 1 << (len(rows) - 1).bit_length()
    while size > TASK_ROWS:
        run_tasks(split, [(cell, size, size // 2) for cell in blocks(len(rows), size)], n_threads)
        size //= 2
    run_tasks(split, [(cell, size, leaf) for cell in blocks(len(rows), size)], n_threads)
    return order


@outer_kernel
def _split(
    rows: NDArray[Any],
    order: NDArray[np.int64],
    size: int,
    smallest: int,
    keys: NDArray[np.float64],
    spreads: NDArray[np.float64],
) -> None:
    """Halve cells of `size` until they are `smallest`, each where a sample of it is widest."""
    while size > smallest:
        for start in range(0, len(order) - size // 2, size):
            stop = min(start + size, len(order))
            step = (stop - start) // N_SAMPLES + 1
            for feature in range(len(spreads)):
                spreads[feature] = 0.0
            for at in range(start + step, stop, step):
                for feature in range(len(spreads)):
                    gap = np.float64(rows[order[at], feature]) - rows[order[at - step], feature]
                    spreads[feature] += gap * gap
            widest = 0
            for feature in range(len(spreads)):
                widest = feature if spreads[feature] > spreads[widest] else widest
            for at in range(start, stop):
                keys[at] = rows[order[at], widest]
            _partition(keys, order, start, stop, start + size // 2)
        size //= 2


@inner_kernel
def _partition(
    keys: NDArray[np.float64], order: NDArray[np.int64], start: int, stop: int, middle: int
) -> None:
    """Quickselect on (key, row), with pseudo-random pivots and no branch on the data."""
    state = 1
    while start < middle < stop:
        state = state * 48271 % 2147483647
        pivot = start + state % (stop - start)
        pivot_key, pivot_row = keys[pivot], order[pivot]
        keys[pivot], order[pivot] = keys[stop - 1], order[stop - 1]
        edge = np.uint64(start)  # unsigned, which spares the check for a negative index
        for at in range(edge, np.uint64(stop - 1)):
            key, row = keys[at], order[at]
            keys[at], order[at] = keys[edge], order[edge]
            keys[edge], order[edge] = key, row
            edge += np.uint64((key < pivot_key) | ((key == pivot_key) & (row < pivot_row)))
        keys[stop - 1], order[stop - 1] = keys[edge], order[edge]
        keys[edge], order[edge] = pivot_key, pivot_row
        split: Any = np.int64(edge)
        start, stop = (split + 1, stop) if split < middle else (start, split)
