"""Rows as a radius and a rounded direction, from which products bound three metrics.

Take a centre from each row, leaving a = r·u with abs(u) = 1. A query q then ranks items x by

    key(x) = bias(x) − r(q)·r(x)·(u(q)·u(x)).

Euclidean: the bias is r²/2, and the key is half the squared distance less a constant. Cosine: the
same, on rows first scaled to length 1. Inner product: the bias is 0, and only items are centred.

Directions are rounded to multiples of 1/scale, each moving by a measured length e. By
Cauchy-Schwarz a product of directions moves by at most e(q) + e(x) + e(q)·e(x). So a pair's error
is in proportion to its own radii, and an outlier costs the other rows nothing. Each row also has a
margin for float64 rounding, both here and in the distance that `_pairs` gives.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks, run_tasks
from hubkit.neighbors._vectors import aligned_empty, outer_kernel
from hubkit.neighbors.exact.products._multiply import PANEL, Precision, padded_length
from hubkit.neighbors.metrics._pairs import COSINE, INNER_PRODUCT, dot, rounding

SMALLEST_RADIUS = 1e-140  # its square does not underflow; a shorter row just has abs(u) < 1


class Directions(NamedTuple):
    """Chosen rows of `values`. Everything but `values` goes by position in `rows`."""

    values: NDArray[np.float64]
    rows: NDArray[np.int64]
    tags: NDArray[np.int64]
    squares: NDArray[np.float64]  # of the uncentred rows, for cosine only
    radii: NDArray[np.float64]
    margins: NDArray[np.float64]
    biases: NDArray[np.float64]  # less the margin
    error: float  # the largest e


def find_centre(items: NDArray[np.float64], kind: int) -> NDArray[np.float64]:
    """A trimmed mean of some rows. Any centre is correct; a central one makes the bounds tight."""
    sample = items[:: -(-len(items) // 128)]
    if kind == COSINE:
        sample = sample / np.linalg.norm(sample, axis=1, keepdims=True)
    trim = len(sample) // 10
    return np.sort(sample, axis=0)[trim : len(sample) - trim].mean(axis=0)


def encode(
    values: NDArray[np.float64],
    rows: NDArray[np.int64],
    tags: NDArray[np.int64],
    *,
    kind: int,
    centre: NDArray[np.float64],
    as_queries: bool,
    precision: Precision,
    n_threads: int,
) -> tuple[Directions, NDArray[Any]]:
    """Describe `values[rows]`, and give their codes in panels."""
    size, width = padded_length(len(rows)), values.shape[1]
    panels = precision.empty_panels(size, width)
    numbers = aligned_empty((4, size), np.float64)
    numbers[:] = 0.0
    squares, radii, errors, biases = numbers
    origin = np.zeros(width) if as_queries and kind == INNER_PRODUCT else centre

    def encode_block(block: slice) -> None:
        words = np.zeros((block.stop - block.start, panels.shape[1]), precision.word)
        found = words.view(precision.code), squares[block], radii[block], errors[block]
        scratch = np.empty((1, width))
        _round_rows(values, rows[block], origin, kind == COSINE, precision.scale, scratch, *found)
        part = panels[block.start // PANEL : block.stop // PANEL]
        part[:] = words.reshape(len(part), PANEL, -1).transpose(0, 2, 1)

    run_tasks(encode_block, blocks(size, padded_length(2**18 // width + 1)), n_threads)
    slack = rounding(width)
    if kind == INNER_PRODUCT:
        # A product's own rounding grows with the uncentred item, of length at most r + abs(centre).
        offset = math.hypot(*centre) if as_queries else 0.0
        margins = slack * offset * radii + 1e-300
    else:
        margins = slack * radii**2 + (2 * slack if kind == COSINE else 10 * SMALLEST_RADIUS**2)
        biases[:] = radii**2 / 2 - margins
    error = float(errors.max())
    return Directions(values, rows, tags[rows], squares, radii, margins, biases, error), panels


@outer_kernel
def _round_rows(
    values: NDArray[np.float64],
    rows: NDArray[np.int64],
    centre: NDArray[np.float64],
    unit_length: bool,
    scale: float,
    scratch: NDArray[np.float64],
    codes: NDArray[Any],
    squares: NDArray[np.float64],
    radii: NDArray[np.float64],
    errors: NDArray[np.float64],
) -> None:
    for at in range(len(rows)):
        row, shrink = rows[at], 1.0
        if unit_length:
            squares[at] = dot(values, row, values, row)
            shrink = 1.0 / math.sqrt(squares[at])
        for feature in range(values.shape[1]):
            scratch[0, feature] = values[row, feature] * shrink - centre[feature]
        radii[at] = max(math.sqrt(dot(scratch, 0, scratch, 0)), SMALLEST_RADIUS)
        stretch = scale / radii[at]
        for feature in range(values.shape[1]):
            exact = scratch[0, feature] * stretch
            code = np.rint(exact)
            codes[at, feature], scratch[0, feature] = code, exact - code
        errors[at] = math.sqrt(dot(scratch, 0, scratch, 0)) / scale
