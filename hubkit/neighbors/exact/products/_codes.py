"""Rows as a radius and a rounded direction, from which products bound three metrics.

Take a centre from each row, leaving a = r·u with abs(u) = 1. A query q then ranks items x by

    key(x) = bias(x) − r(q)·r(x)·(u(q)·u(x)),

and key(x) + bias(q) is the pair's score. Euclidean: the bias is r²/2, and the score is half the
squared distance. Cosine: the same, on rows first scaled to length 1, so the score is the distance.
Inner product: only items are centred, and their bias is 0; a query's is −q·centre.

Directions are rounded to multiples of 1/scale, each moving by a measured length e. By
Cauchy-Schwarz a product of directions moves by at most e(q) + e(x) + e(q)·e(x). So a pair's error
is in proportion to its own radii, and an outlier costs the other rows nothing. Each row also has a
margin for float64 rounding, both here and in the distance that `_pairs` gives.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, blocks, run_tasks
from hubkit.neighbors._stored import StoredRows, stored, widen
from hubkit.neighbors._vectors import aligned_empty, outer_kernel
from hubkit.neighbors.exact.products._multiply import (
    GROUP,
    PANEL,
    as_panels,
    padded_length,
    prefetch_whole_row,
)
from hubkit.neighbors.exact.products._sketches import Sketch
from hubkit.neighbors.metrics._pairs import COSINE, EUCLIDEAN, INNER_PRODUCT, dot, rounding

SMALLEST_RADIUS = 1e-140  # its square does not underflow; a shorter row just has abs(u) < 1
BLOCK_CODES = 2**18


class Space(NamedTuple):
    """What all codes of one search have in common."""

    kind: int
    centre: Floats
    offsets: Floats | None  # by item row


class Directions(NamedTuple):
    """Chosen rows of `values`. Everything but `values` goes by position in `rows`."""

    values: StoredRows
    rows: Integers
    squares: Floats  # of the uncentred rows, for cosine only
    radii: Floats
    margins: Floats
    biases: Floats  # less the margin, and with an item's offset if the score is the distance
    steps: Floats  # of the sketch, times the radius
    codes: NDArray[np.int16]  # no rows, unless the sketch keeps them
    error: float  # the largest e


class Encoded(NamedTuple):
    """Rows' directions with their sketches, which are in panels for items."""

    directions: Directions
    words: NDArray[Any]
    starts: NDArray[Any] | None
    offsets: Floats  # of items that have them
    errors: Floats  # E, of each sketch
    longest: float  # the largest 1/s, which is a direction's length in steps
    roughest: float  # the largest E/s

    def doubts(self, items: "Encoded") -> Floats:
        """For each of these queries, a bound on any pair's error over the item's `steps`."""
        bounds = self.errors * items.longest + (1 + self.errors) * items.roughest
        return self.directions.radii * bounds

    def as_queries(self, sketch: Sketch) -> "Encoded":
        """Items as the queries of a self-search."""
        words = np.array(self.words.transpose(0, 2, 1), order="C").reshape(len(self.errors), -1)
        if sketch.offset:
            words.view(np.uint8)[:] -= np.uint8(sketch.offset)
        return self._replace(words=words)


def find_centre(items: NDArray[Any], kind: int) -> Floats:
    """A trimmed mean of some rows. Any centre is correct; a central one makes the bounds tight."""
    sample = items[:: -(-len(items) // 128)].astype(np.float64)
    if kind == COSINE:
        sample /= np.linalg.norm(sample, axis=1, keepdims=True)
    trim = len(sample) // 10
    return np.sort(sample, axis=0)[trim : len(sample) - trim].mean(axis=0)


def encode(
    values: NDArray[Any],
    rows: Integers,
    space: Space,
    sketch: Sketch,
    *,
    as_queries: bool,
    n_threads: int = 1,
) -> Encoded:
    """Describe and sketch `values[rows]`."""
    size, width, source = padded_length(len(rows)), values.shape[1], stored(values)
    squares, radii, margins, biases, steps, errors = np.zeros((6, size))
    is_uncentred = as_queries and space.kind == INNER_PRODUCT
    origin = np.zeros(width) if is_uncentred else space.centre
    kept = aligned_empty((size if sketch.keeps_codes else 0, padded_length(width)), np.int16)
    n_words = sketch.n_words(width)
    shape = (size, n_words) if as_queries else (size // PANEL, n_words, PANEL)
    words = aligned_empty(shape, sketch.precision.word)

    def encode_block(block: slice) -> tuple[NDArray[Any] | None, float]:
        shape = block.stop - block.start, padded_length(width)
        codes = kept[block] if sketch.keeps_codes else np.empty(shape, sketch.precision.code)
        codes[:, width:] = codes[len(rows) - block.start :] = 0
        moved, scratch = np.zeros(len(codes)), np.empty((1, width))
        how = origin, space.kind == COSINE, sketch.precision.scale, scratch
        _round_rows(source, rows[block], *how, codes, squares[block], radii[block], moved)
        found = sketch(codes, width, moved)
        steps[block], errors[block] = found.steps, found.errors + rounding(width) / 2
        if as_queries:
            words[block] = found.words[:, :n_words]
        else:
            panels = words[block.start // PANEL : block.stop // PANEL]
            panels[:] = as_panels(found.words)[:, :n_words]
            if sketch.offset:
                panels.view(np.uint8)[:] += np.uint8(sketch.offset)
        return found.starts, moved.max()

    block_rows = max(GROUP, padded_length(BLOCK_CODES // padded_length(width)))
    starts, moved = zip(*run_tasks(encode_block, blocks(size, block_rows), n_threads), strict=True)
    longest, roughest = 1 / steps.min(), (errors / steps).max()
    steps *= radii
    directions = Directions(source, rows, squares, radii, margins, biases, steps, kept, max(moved))
    offsets = np.empty(0) if as_queries or space.offsets is None else space.offsets[rows]
    _set_biases(directions, values, space, offsets, as_queries)
    all_starts = None if starts[0] is None else np.concatenate(starts)
    return Encoded(directions, words, all_starts, offsets, errors, longest, roughest)


def _set_biases(
    found: Directions, values: NDArray[Any], space: Space, offsets: Floats, as_queries: bool
) -> None:
    rows, slack = found.rows, rounding(values.shape[1])
    radii, margins, biases = (a[: len(rows)] for a in (found.radii, found.margins, found.biases))
    if space.kind != INNER_PRODUCT:
        biases[:] = radii**2 / 2
        margins[:] = slack * radii**2
        margins += 2 * slack if space.kind == COSINE else 10 * SMALLEST_RADIUS**2
    elif as_queries:
        for block in blocks(len(rows), BLOCK_CODES // values.shape[1]):
            biases[block] = -np.einsum("ij,j->i", values[rows[block]], space.centre)
        # A product's own rounding grows with the uncentred item, of length at most r + abs(centre).
        margins[:] = slack * math.hypot(*space.centre) * radii + 1e-300
    else:
        margins[:] = 1e-300
    if len(offsets) and space.kind != EUCLIDEAN:
        biases += offsets
        margins += slack * np.abs(offsets)
    biases -= margins


@outer_kernel
def _round_rows(
    values: StoredRows,
    rows: Integers,
    centre: Floats,
    unit_length: bool,
    scale: float,
    scratch: Floats,
    codes: NDArray[Any],
    squares: Floats,
    radii: Floats,
    errors: Floats,
) -> None:
    for at in range(len(rows)):
        widen(values, rows[at], scratch, 0)
        prefetch_whole_row(values.octets, rows[min(at + 1, len(rows) - 1)])
        shrink = 1.0
        if unit_length:
            squares[at] = dot(scratch, 0, scratch, 0)
            shrink = 1.0 / math.sqrt(squares[at])
        for feature in range(scratch.shape[1]):
            scratch[0, feature] = scratch[0, feature] * shrink - centre[feature]
        radii[at] = max(math.sqrt(dot(scratch, 0, scratch, 0)), SMALLEST_RADIUS)
        stretch = scale / radii[at]
        for feature in range(scratch.shape[1]):
            exact = scratch[0, feature] * stretch
            code = np.rint(exact)
            codes[at, feature], scratch[0, feature] = code, exact - code
        errors[at] = math.sqrt(dot(scratch, 0, scratch, 0)) / scale
