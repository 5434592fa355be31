"""An inverted index of sparse rows, and what is known of each row beforehand.

With s the sum over the columns that two rows share, their distance (squared, for Euclidean) is

    base(q) + base(x) − s·scale(q)·scale(x).

Manhattan: s sums abs(a) + abs(b) − abs(a − b), and the base is the row's own sum. For the others s
sums a·b. That holds to within margin(q) + margin(x), which allows for rounding both here and in the
distance that `_sparse_pairs` gives.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, csr_parts
from hubkit.neighbors._vectors import LANES, outer_kernel
from hubkit.neighbors.exact.products._codes import SMALLEST_RADIUS
from hubkit.neighbors.metrics._pairs import COSINE, EUCLIDEAN, INNER_PRODUCT, MANHATTAN, add_lanes
from hubkit.neighbors.metrics._sparse_pairs import Csr


class Postings(NamedTuple):
    """Term t occurs in the items `places[starts[t] : starts[t + 1]]`, in rising order."""

    starts: NDArray[np.int64]
    places: NDArray[np.int32]
    values: NDArray[np.float64]


class SparseRows(NamedTuple):
    """Rows of a matrix, with the numbers of the bound for each."""

    csr: Csr
    tags: NDArray[np.int64]
    norms: NDArray[np.float64]  # sums of absolute values for Manhattan, and else of squares
    bases: NDArray[np.float64]  # less the margin
    scales: NDArray[np.float64]
    margins: NDArray[np.float64]


def invert(
    items: Rows, terms: NDArray[np.int32], n_terms: int, order: NDArray[np.int64]
) -> Postings:
    """Index the rows `order`; an item's place is its position there."""
    starts = np.zeros(n_terms + 2, np.int64)
    postings = Postings(starts, np.empty(items.nnz, np.int32), np.empty(items.nnz))
    _sort_by_term(csr_parts(items), terms, order, postings)
    return postings


@outer_kernel
def _sort_by_term(csr: Csr, terms: Any, order: Any, postings: Postings) -> None:
    """A counting sort. Counts are kept one place late, so that filling moves them into place."""
    (values, _, row_starts), starts = csr, postings.starts
    for row in order:
        for entry in range(row_starts[row], row_starts[row + 1]):
            starts[terms[entry] + 2] += 1
    for term in range(2, len(starts)):
        starts[term] += starts[term - 1]
    for place in range(len(order)):
        for entry in range(row_starts[order[place]], row_starts[order[place] + 1]):
            at = starts[terms[entry] + 1]
            postings.places[at], postings.values[at] = place, values[entry]
            starts[terms[entry] + 1] = at + 1


def describe(
    rows: Rows, tags: NDArray[np.int64], kind: int, slack: float, items: SparseRows | None = None
) -> SparseRows:
    """Describe the items, or queries for some `items`. `slack` is the relative rounding error."""
    csr, norms = csr_parts(rows), np.empty(rows.shape[0])
    _fill_norms(csr, kind == MANHATTAN, np.empty(LANES), norms)
    bases, scales, margins = norms, np.ones(len(norms)), slack * norms + 1e-300
    if kind == EUCLIDEAN and items:
        scales *= 2
    elif kind == COSINE:
        bases, scales, margins = scales / 2, 1 / np.sqrt(norms), slack * scales
    elif kind == INNER_PRODUCT:
        longest = np.sqrt(items.norms.max()) + SMALLEST_RADIUS if items else 0.0
        bases, margins = 0 * norms, slack * (np.sqrt(norms) + SMALLEST_RADIUS) * longest
    return SparseRows(csr, tags, norms, bases - margins, scales, margins)


@outer_kernel
def _fill_norms(csr: Csr, absolute: bool, lanes: Any, norms: Any) -> None:
    """Summed in the lanes of `_pairs`, since a norm is also the distance to an empty row."""
    values, columns, starts = csr
    for row in range(len(norms)):
        for lane in range(LANES):
            lanes[lane] = 0.0
        for entry in range(starts[row], starts[row + 1]):
            value = values[entry]
            lanes[columns[entry] & (LANES - 1)] += abs(value) if absolute else value * value
        norms[row] = add_lanes(lanes)


def sums_are_exact(rows: SparseRows) -> bool:
    """Whether values are small multiples of 1/16, as counts are, so that no sum is ever rounded."""
    values = rows.csr[0]
    parts = (16 * values[block] for block in blocks(len(values), BLOCK_VALUES))
    return bool(rows.norms.max() < 2**42) and all((part == np.rint(part)).all() for part in parts)
