"""Rows rounded to one byte a feature, and the errors that keep a bound on Manhattan distance.

With s = clip((x - low) * scale, 0, 255), a row's code is rint(s) and its error is
e = sum(abs(s - rint(s))). Clipping only shrinks a difference, and rounding changes it by at most
the two errors. A query is first moved into the items' bounding box, which shortens its distance to
every item by the same overshoot. So, whatever `low` and `scale` are,

    (distance - overshoot) * scale >= SAD - e_query - e_item.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import run_tasks
from hubkit.neighbors._rows import read_only, row_blocks
from hubkit.neighbors._vectors import inlined_kernel, outer_kernel, round_up

N_SAMPLES, LARGEST_SAMPLE = 5, 256
# Spans, in mean differences between two rows' values. Past the first, rounding hides most of what
# tells near rows from far ones, so that clipping long tails costs less.
COARSE, FINE = 28, 16
WIDENED_VALUES = 2**17  # converted to float64 at once, which stay in the cache


class Grid(NamedTuple):
    """The items' bounding box, and each feature's 256 levels: `low + n / scale`."""

    minimum: NDArray[np.float64]
    maximum: NDArray[np.float64]
    low: NDArray[np.float64]
    scale: float


class Codes(NamedTuple):
    """For each row: words of eight codes, the rounding error in steps, and the overshoot."""

    words: NDArray[np.uint64]
    errors: NDArray[np.float64]
    overshoots: NDArray[np.float64]
    is_lossless: bool  # every value is `low` plus its code, in whole numbers


def fit_grid(items: NDArray[Any], shuffled: NDArray[np.int64]) -> Grid:
    """Cover the items' whole range, unless outliers would leave few levels for the rest."""
    minimum, maximum = _extremes(items)
    size = min(len(items) // 64 + 1, LARGEST_SAMPLE)
    samples = np.resize(shuffled[: N_SAMPLES * size], (N_SAMPLES, size))
    # The median of several samples' extremes is a quantile that costs no sorting.
    extremes = np.array([_extremes(items[sample]) for sample in samples])
    usual_low, usual_high = _median_of_five(*extremes)
    usual_span, span = (usual_high - usual_low).max(), (maximum - minimum).max()
    if 0 < 3 * usual_span < span:
        span = 1.5 * usual_span
    sampled = items[samples[:, :8]].astype(np.float64)
    is_whole = span <= 255 and all((part == np.rint(part)).all() for part in (sampled, maximum))
    if is_whole:
        span = 255.0  # a step of 1 rounds whole numbers without error
    middle = (usual_low + usual_high) / 2
    if not is_whole and span > COARSE * (
        gap := np.abs(np.diff(sampled, axis=1)).sum() / sampled.size
    ):
        medians, bulk = _bulk(items[samples[0]].astype(np.float64))
        if 0 < (narrow := max(bulk, FINE * gap)) < 0.75 * span:
            middle, span = medians, narrow
    span = max(span, 1e-300)
    centred = middle - span / 2
    low = np.maximum(np.minimum(np.rint(centred) if is_whole else centred, maximum - span), minimum)
    return Grid(minimum, maximum, low, float(255 / span))


def _bulk(sample: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Each feature's median, and the span about them that holds nearly all other values."""
    medians = np.median(sample, axis=0)
    deviations = np.abs(sample - medians)[sample != medians]
    return medians, 2 * float(np.quantile(deviations, 0.995)) if len(deviations) else 0.0


def encode(rows: NDArray[Any], grid: Grid, n_threads: int) -> Codes:
    """Round rows to the grid."""
    octets = np.zeros((len(rows), round_up(rows.shape[1], 8)), np.uint8)
    errors, overshoots = np.empty(len(rows)), np.empty(len(rows))

    def encode_block(block: slice) -> None:
        values = read_only(rows[block], np.float64)
        _round(values, *grid, octets[block], errors[block], overshoots[block])

    run_tasks(encode_block, row_blocks(rows, WIDENED_VALUES), n_threads)
    may_be_lossless = grid.scale == 1 and not errors.any() and not overshoots.any()
    is_lossless = may_be_lossless and _is_lossless(rows, grid, octets)
    return Codes(octets.view(np.uint64), errors, overshoots, is_lossless)


def _is_lossless(rows: NDArray[Any], grid: Grid, octets: NDArray[np.uint8]) -> bool:
    """Whole numbers add without rounding, so a SAD of two such rows is their very distance."""
    if (grid.low != np.rint(grid.low)).any() or np.abs(grid.low).max() > 2**52:
        return False
    codes = octets[:, : rows.shape[1]]
    return all((codes[block] + grid.low == rows[block]).all() for block in row_blocks(rows, 2**15))


def _median_of_five(*values: NDArray[np.float64]) -> NDArray[np.float64]:
    a, b, c, d, e = values
    lower = np.maximum(np.minimum(a, b), np.minimum(c, d))
    upper = np.minimum(np.maximum(a, b), np.maximum(c, d))
    return np.clip(e, np.minimum(lower, upper), np.maximum(lower, upper))


def _extremes(rows: NDArray[Any]) -> NDArray[np.float64]:
    extremes = rows[[0, 0]].astype(np.float64)
    for block in row_blocks(rows, WIDENED_VALUES):
        _enclose(read_only(rows[block], np.float64), *extremes)
    return extremes


@outer_kernel
def _enclose(
    rows: NDArray[np.float64], minimum: NDArray[np.float64], maximum: NDArray[np.float64]
) -> None:
    for row in range(len(rows)):
        for feature in range(rows.shape[1]):
            minimum[feature] = min(minimum[feature], rows[row, feature])
            maximum[feature] = max(maximum[feature], rows[row, feature])


# Reassociation lets the two sums be vectorised. It may also regroup their terms, so those are
# computed in `_level`, which is compiled strictly.
@outer_kernel(fastmath={"reassoc"})
def _round(
    rows: NDArray[np.float64],
    minimum: NDArray[np.float64],
    maximum: NDArray[np.float64],
    low: NDArray[np.float64],
    scale: float,
    octets: NDArray[np.uint8],
    errors: NDArray[np.float64],
    overshoots: NDArray[np.float64],
) -> None:
    for row in range(len(rows)):
        error = overshoot = 0.0
        for at in range(rows.shape[1]):
            code, missed, moved = _level(rows[row, at], minimum[at], maximum[at], low[at], scale)
            octets[row, at] = code
            error += missed
            overshoot += moved
        errors[row], overshoots[row] = error, overshoot


@inlined_kernel(fastmath=False)
def _level(
    value: float, minimum: float, maximum: float, low: float, scale: float
) -> tuple[np.int32, float, float]:
    inside = min(max(value, minimum), maximum)
    level = min(max((inside - low) * scale, 0.0), 255.0)
    code = np.rint(level)
    return np.int32(code), abs(level - code), abs(value - inside)
