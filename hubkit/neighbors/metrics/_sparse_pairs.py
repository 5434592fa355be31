"""The distance of a pair of sparse rows: zeros add nothing, so the bits are those of `_pairs`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import kernel
from hubkit.neighbors._vectors import LANES, inner_kernel
from hubkit.neighbors.metrics._pairs import (
    CHEBYSHEV,
    COSINE,
    EUCLIDEAN,
    INNER_PRODUCT,
    MANHATTAN,
    add_lanes,
    cosine_from_dots,
)

Csr = tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]


@inner_kernel
def pair_total(
    kind: int, p: float, unit: float, A: Csr, i: int, B: Csr, j: int, lanes: Any
) -> float:
    """Walk both rows in column order, and sum the metric's term."""
    (a_values, a_columns, a_starts), (b_values, b_columns, b_starts) = A, B
    # Unsigned positions spare each step Numba's test for a negative index.
    a, a_end = np.uint64(a_starts[i]), np.uint64(a_starts[i + 1])
    b, b_end = np.uint64(b_starts[j]), np.uint64(b_starts[j + 1])
    for lane in range(LANES):
        lanes[lane] = 0.0
    while a < a_end or b < b_end:
        a_column, x = (np.int64(a_columns[a]), a_values[a]) if a < a_end else (2**31, 0.0)
        b_column, y = (np.int64(b_columns[b]), b_values[b]) if b < b_end else (2**31, 0.0)
        # Which row is next cannot be predicted, so multiply where one might branch.
        in_a, in_b = np.uint64(a_column <= b_column), np.uint64(b_column <= a_column)
        x, y, a, b = x * in_a, y * in_b, a + in_a, b + in_b
        at = min(a_column, b_column) & (LANES - 1)
        if kind == MANHATTAN:
            lanes[at] += abs(x - y)
        elif kind == EUCLIDEAN:
            lanes[at] += (x - y) * (x - y)
        elif kind in (COSINE, INNER_PRODUCT):
            lanes[at] += x * y
        elif kind == CHEBYSHEV:
            lanes[0] = max(lanes[0], abs(x - y))
        else:
            lanes[0] += (abs(x - y) / unit) ** p
    return add_lanes(lanes)


@inner_kernel
def sparse_distance(kind: int, p: float, A: Csr, i: int, B: Csr, j: int, lanes: Any) -> float:
    """The distance from row i of A to row j of B. `lanes` is scratch space for eight floats."""
    total = pair_total(kind, p, 1.0, A, i, B, j, lanes)
    if kind in (MANHATTAN, CHEBYSHEV):
        return total
    if kind == EUCLIDEAN:
        return math.sqrt(total)
    if kind == INNER_PRODUCT:
        return 0.0 - total
    if kind == COSINE:
        square_a = pair_total(kind, p, 1.0, A, i, A, i, lanes)
        return cosine_from_dots(total, square_a, pair_total(kind, p, 1.0, B, j, B, j, lanes))
    if 1e-280 < total < 1e300:
        return total ** (1.0 / p)
    unit = pair_total(np.int64(CHEBYSHEV), p, 1.0, A, i, B, j, lanes)
    return 0.0 if unit == 0.0 else unit * pair_total(kind, p, unit, A, i, B, j, lanes) ** (1.0 / p)


@kernel
def measure_sparse_candidates(
    kind: int, p: float, queries: Csr, items: Csr, candidates: NDArray[Any], out: NDArray[Any]
) -> None:
    """Fill `out` with each query's distance to each of its candidates."""
    lanes = np.empty(LANES)
    for query in range(len(candidates)):
        for at in range(candidates.shape[1]):
            out[query, at] = sparse_distance(
                kind, p, queries, query, items, candidates[query, at], lanes
            )
