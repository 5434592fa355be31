"""From products of sketches to exact lists. `_codes` and `_sketches` state the bounds.

A pair's lower and upper bounds enclose its score less the query's bias. Euclidean distance plus an
offset does not rise with the score alone, so there they enclose that sum itself.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, intrinsic
from hubkit.neighbors._stored import widen
from hubkit.neighbors._vectors import (
    I32,
    as_bits,
    inlined_kernel,
    inner_kernel,
    load,
    lowest_bit,
    outer_kernel,
    splat,
    unpack,
)
from hubkit.neighbors.exact._shortlists import Shortlists, nominate, offer, prune, sort_list
from hubkit.neighbors.exact.products._codes import Directions
from hubkit.neighbors.exact.products._multiply import (
    GROUP,
    INT16,
    Span,
    code_product,
    multiply,
    prefetch_whole_row,
)
from hubkit.neighbors.metrics._pairs import (
    COSINE,
    EUCLIDEAN,
    cosine_from_dots,
    dot,
    squared_euclidean,
)

TILE = 64, 128  # queries and items whose products stay in cache until they are screened
CODE_UNIT = INT16.scale**-2  # turns a product of kept codes into one of directions


class ProductJob(NamedTuple):
    """Some queries' search in progress. All but the results go by position."""

    queries: Directions
    items: Directions
    doubts: Floats  # see `Encoded.doubts`
    query_tags: Integers
    item_tags: Integers  # none, if no query has a tag
    offsets: Floats  # or none
    lists: Shortlists
    allowances: Integers  # pairs that a query may yet measure; below 0 it has given up
    indices: Integers
    distances: Floats
    kind: int
    error: float  # of a product of directions, from the kept codes
    mirrored: bool  # queries are the items, and a pair is visited once for both of its rows


class Scratch(NamedTuple):
    """One thread's space to work in."""

    pair: Floats  # a query and an item in float64
    biases: Floats  # of a tile's items
    groups: Integers  # of a tile: the place of each that has a pair to pass, and their bits
    passed: Integers  # the places of those pairs; a place is row·2³² + column
    refined: NDArray[np.int32]  # their products of kept codes


def empty_scratch(width: int, tile: NDArray[Any]) -> Scratch:
    return Scratch(
        np.empty((2, width)),
        np.empty(tile.shape[1]),
        np.empty((tile.size // GROUP, 2), np.int64),
        np.empty(tile.size, np.int64),
        np.empty(tile.size, np.int32),
    )


@outer_kernel
def screen_block(
    job: ProductJob,
    query_words: Any,
    starts: Any,
    panels: Any,
    rows: Span,
    columns: Span,
    tile: NDArray[Any],
    scratch: Scratch,
) -> None:
    """Multiply and screen a block of pairs, a tile at a time."""
    left = columns[0]
    while left < columns[1]:
        # The first tiles are narrow, since limits fall fastest at the start.
        right = min(left + min(max(left - columns[0], GROUP), tile.shape[1]), columns[1])
        stop = min(rows[1], len(job.queries.rows), right if job.mirrored else rows[1])
        for top in range(rows[0], stop, tile.shape[0]):
            down = top, min(top + tile.shape[0], stop)
            multiply(query_words, starts, down, panels, (left, right), tile)
            _screen_tile(job, tile, down, (left, right), scratch)
        left = right


def _group_test(combine: str) -> Any:
    """A bit for each of `GROUP` pairs: step·(product·scale + shift) ± term ≥ least."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found, at, steps, terms, first, *numbers = unpack(context, builder, signature, args)
        found = load(builder, found.data, GROUP, at)
        steps, terms = (load(builder, array.data, GROUP, first) for array in (steps, terms))
        scale, shift, least = (splat(builder, number, GROUP) for number in numbers)
        if found.type != steps.type:
            convert = builder.sitofp if found.type.element == I32 else builder.fpext
            found = convert(found, steps.type)
        fused = ("contract",)
        most = builder.fadd(builder.fmul(found, scale, flags=fused), shift, flags=fused)
        most = getattr(builder, combine)(builder.fmul(steps, most, flags=fused), terms, flags=fused)
        return as_bits(builder, builder.fcmp_ordered(">=", most, least))

    @intrinsic
    def group_test(
        typing_context: Any,
        products: Any,
        at: Any,
        steps: Any,
        terms: Any,
        first: Any,
        scale: Any,
        shift: Any,
        least: Any,
    ) -> Any:
        index, real = types.int64, types.float64
        return index(products, index, steps, terms, index, real, real, real), codegen

    return group_test


_less_biases_reach, _plus_limits_reach = _group_test("fsub"), _group_test("fadd")


@inlined_kernel
def _adds_to_roots(job: ProductJob) -> bool:
    return job.kind == EUCLIDEAN and len(job.offsets) > 0


@inlined_kernel
def _pass_pairs(
    job: ProductJob, products: NDArray[Any], rows: Span, columns: Span, scratch: Scratch
) -> int:
    """List and count the pairs of a tile whose lower bound may be within a limit."""
    queries, items, groups, n_groups = job.queries, job.items, scratch.groups, 0
    left, right = columns
    steps, limits = items.steps[left:right], job.lists.limits[left:]
    for row in range(rows[0], rows[1]):
        biases, limit = items.biases[left:right], job.lists.limits[row]
        if _adds_to_roots(job):
            # The distance is at most the limit less the offset, each widened for its rounding.
            offsets, widened = job.offsets[left:right], limit + 2.0**-50 * min(abs(limit), 1e300)
            for at in range(len(offsets)):
                reach = max(widened - offsets[at], 0.0)
                scratch.biases[at] = biases[at] - (0.5 + 2.0**-48) * reach * reach
            biases, limit = scratch.biases, -queries.biases[row]
        scale, shift = queries.steps[row], job.doubts[row]
        for first in range(0, right - left, GROUP):
            at = (row - rows[0]) * products.shape[1] + first
            bits = _less_biases_reach(products, at, steps, biases, first, scale, shift, -limit)
            if job.mirrored:
                bias = queries.biases[row]
                bits |= _plus_limits_reach(products, at, steps, limits, first, scale, shift, bias)
            # Without a branch, which the CPU could not predict.
            groups[n_groups, 0], groups[n_groups, 1] = (row << 32) + left + first, bits
            n_groups += bits != 0
    count = 0
    for at in range(n_groups):
        place, bits = groups[at, 0], groups[at, 1]
        while bits:
            scratch.passed[count] = place + lowest_bit(bits)
            row, column = _row_and_column(scratch.passed[count])
            count += (column < len(items.rows)) & (column >= row * job.mirrored)
            bits &= bits - 1
    return count


@inlined_kernel
def _row_and_column(place: int) -> tuple[int, int]:
    return place >> 32, place & 0xFFFFFFFF


@inner_kernel
def _screen_tile(
    job: ProductJob, products: NDArray[Any], rows: Span, columns: Span, scratch: Scratch
) -> None:
    """Nominate each pair of a tile whose lower bound is within its query's limit."""
    queries, items, limits = job.queries, job.items, job.lists.limits
    count = _pass_pairs(job, products, rows, columns, scratch)
    is_refined = len(items.codes) > 0
    for at in range(count if is_refined else 0):  # on its own, so that the rows' loads overlap
        row, column = _row_and_column(scratch.passed[at])
        scratch.refined[at] = code_product(queries.codes, row, items.codes, column)
    for at in range(count):
        row, column = _row_and_column(scratch.passed[at])
        if is_refined:
            radii = queries.radii[row] * items.radii[column]
            product, doubt = scratch.refined[at] * CODE_UNIT * radii, job.error * radii
        else:
            product = products[row - rows[0], column - columns[0]] * queries.steps[row]
            product, doubt = product * items.steps[column], job.doubts[row] * items.steps[column]
        for side in range(1 + (job.mirrored and column > row)):
            query, item = (column, row) if side else (row, column)
            lower = items.biases[item] - (product + doubt)
            upper = lower + 2 * (doubt + items.margins[item] + queries.margins[query])
            if _adds_to_roots(job):  # rounding is monotonic, so this needs no margin
                lower = math.sqrt(2 * max(lower + queries.biases[query], 0.0)) + job.offsets[item]
                upper = math.sqrt(2 * max(upper + queries.biases[query], 0.0)) + job.offsets[item]
            if lower > limits[query]:
                continue
            if len(job.item_tags) and job.query_tags[query] == job.item_tags[item]:
                continue
            if nominate(job.lists, query, item, lower, upper):
                _measure_waiting(job, query, scratch.pair)


@outer_kernel
def finish(job: ProductJob, first_query: int, stop: int, is_last: bool, pair: Floats) -> None:
    """Measure what is left on some shortlists. After the last items, put their lists in order."""
    for query in range(first_query, stop):
        prune(job.lists, query)
        _measure_waiting(job, query, pair)
        if is_last:
            sort_list(job.indices, job.distances, job.queries.rows[query])


@inner_kernel
def _measure_waiting(job: ProductJob, query: int, pair: Floats) -> None:
    """Move a shortlist into its query's list, whose last distance then limits the rest."""
    queries, items, lists = job.queries, job.items, job.lists
    size, row = lists.sizes[query], queries.rows[query]
    lists.sizes[query] = 0
    job.allowances[query] -= size
    if job.allowances[query] < 0:
        lists.limits[query] = -np.inf
        return
    widen(queries.values, row, pair, 0)
    # Measuring apart from the heap's unpredictable branches lets the rows' loads overlap.
    measured = lists.lowers
    for at in range(size):
        item = lists.waiting[query, at]
        following = lists.waiting[query, min(at + 1, size - 1)]
        prefetch_whole_row(items.values.octets, items.rows[following])
        values, other = items.values.doubles, items.rows[item]
        if len(values) == 0:
            widen(items.values, other, pair, 1)
            values, other = pair, 1
        if job.kind == EUCLIDEAN:
            value = math.sqrt(squared_euclidean(pair, 0, values, other))
        else:
            value = dot(pair, 0, values, other)
            if job.kind == COSINE:
                value = cosine_from_dots(value, queries.squares[query], items.squares[item])
            else:
                value = 0.0 - value
        measured[query, at] = value + job.offsets[item] if len(job.offsets) else value
    for at in range(size):
        other = items.rows[lists.waiting[query, at]]
        offer(job.indices, job.distances, row, other, measured[query, at])
    last = job.distances[row, 0]
    if not _adds_to_roots(job):
        last = (last * last / 2 if job.kind == EUCLIDEAN else last) - queries.biases[query]
    lists.limits[query] = min(lists.limits[query], last)
