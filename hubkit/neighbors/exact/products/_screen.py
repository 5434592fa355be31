"""From products of codes to exact lists. `_product_codes` states the bound."""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    as_bits,
    inner_kernel,
    load,
    lowest_bit,
    outer_kernel,
    splat,
    unpack,
)
from hubkit.neighbors.exact._shortlists import Shortlists, nominate, offer, prune, sort_list
from hubkit.neighbors.exact.products._codes import Directions
from hubkit.neighbors.exact.products._multiply import GROUP, multiply
from hubkit.neighbors.metrics._pairs import (
    COSINE,
    EUCLIDEAN,
    cosine_from_dots,
    dot,
    squared_euclidean,
)

Span = tuple[int, int]

TILE = 128, 256  # queries and items whose products stay in cache until they are screened
DEPTH = 192  # words multiplied in one pass, likewise


class ProductJob(NamedTuple):
    """Some queries' search in progress."""

    queries: Directions
    items: Directions
    lists: Shortlists
    allowances: NDArray[np.int64]  # pairs that a query may yet measure; below 0 it has given up
    indices: NDArray[np.int64]
    distances: NDArray[np.float64]
    kind: int
    unit: float  # turns a product of codes into one of directions,
    error: float  # which is then right to within this
    mirrored: bool  # queries are the items, and a pair is visited once for both of its rows


@intrinsic
def _within_limits(
    typing_context: Any,
    products: Any,
    at: Any,
    radii: Any,
    terms: Any,
    first: Any,
    scale: Any,
    shift: Any,
    sign: Any,
    term: Any,
) -> Any:
    """A bit for each of `GROUP` pairs: radius·(product·scale + shift) ≥ sign·(terms − term)."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        found, at, radius, others, first, *numbers = unpack(context, builder, signature, args)
        found = load(builder, found.data, GROUP, at)
        radius, others = (load(builder, array.data, GROUP, first) for array in (radius, others))
        scale, shift, sign, term = (splat(builder, number, GROUP) for number in numbers)
        doubles = ir.VectorType(ir.DoubleType(), GROUP)
        if found.type != doubles:
            widen = builder.sitofp if products.dtype == types.int32 else builder.fpext
            found = widen(found, doubles)
        fused = ("contract",)
        cosine = builder.fadd(builder.fmul(found, scale, flags=fused), shift, flags=fused)
        needed = builder.fmul(sign, builder.fsub(others, term))
        return as_bits(builder, builder.fcmp_ordered(">=", builder.fmul(radius, cosine), needed))

    index, real = types.int64, types.float64
    return index(products, index, radii, terms, index, real, real, real, real), codegen


@outer_kernel
def screen_block(
    job: ProductJob,
    query_panels: Any,
    item_panels: Any,
    rows: Span,
    columns: Span,
    tile: NDArray[Any],
) -> None:
    """Multiply and screen a block of pairs, a tile at a time."""
    n_words = item_panels.shape[1]
    for top in range(rows[0], rows[1], tile.shape[0]):
        down = top, min(top + tile.shape[0], rows[1])
        for left in range(max(columns[0], top * job.mirrored), columns[1], tile.shape[1]):
            across = left, min(left + tile.shape[1], columns[1])
            for word in range(0, n_words, DEPTH):
                words = word, min(word + DEPTH, n_words)
                multiply(query_panels, down, item_panels, across, words, tile)
            _screen_tile(job, tile, down, across)


@inner_kernel
def _screen_tile(job: ProductJob, products: NDArray[Any], rows: Span, columns: Span) -> None:
    """Nominate each pair whose lower bound is within its query's limit."""
    queries, items, limits = job.queries, job.items, job.lists.limits
    for row in range(rows[0], min(rows[1], len(queries.rows))):
        scale, shift = queries.radii[row] * job.unit, queries.radii[row] * job.error
        start = (row - rows[0]) * products.shape[1] - columns[0]
        for first in range(columns[0], columns[1], GROUP):
            pairs = start + first
            hits = _within_limits(
                products, pairs, items.radii, items.biases, first, scale, shift, 1.0, limits[row]
            )
            if job.mirrored:
                bias = items.biases[row]
                hits |= (
                    _within_limits(
                        products, pairs, items.radii, limits, first, scale, shift, -1.0, bias
                    )
                    << GROUP
                )
            while hits:
                bit = lowest_bit(hits)
                hits &= hits - 1
                column, is_mirror = first + bit % GROUP, bit >= GROUP
                if column >= len(items.rows) or (job.mirrored and column < row + is_mirror):
                    continue
                query, item = (column, row) if is_mirror else (row, column)
                radius = items.radii[column]
                product = products[row - rows[0], column - columns[0]]
                lower = items.biases[item] - radius * (product * scale + shift)
                if lower > limits[query] or queries.tags[query] == items.tags[item]:
                    continue
                doubt = radius * shift + items.margins[item] + queries.margins[query]
                if nominate(job.lists, query, item, lower, lower + 2 * doubt):
                    _measure_waiting(job, query)


@outer_kernel
def finish(job: ProductJob, first_query: int, stop: int) -> None:
    """Measure what is left on some shortlists, and put their lists in order."""
    for query in range(first_query, stop):
        prune(job.lists, query)
        _measure_waiting(job, query)
        sort_list(job.indices, job.distances, job.queries.rows[query])


@inner_kernel
def _measure_waiting(job: ProductJob, query: int) -> None:
    queries, items, lists = job.queries, job.items, job.lists
    size, row = lists.sizes[query], queries.rows[query]
    lists.sizes[query] = 0
    job.allowances[query] -= size
    if job.allowances[query] < 0:
        lists.limits[query] = -np.inf
        return
    # Measuring apart from the heap's unpredictable branches lets the rows' loads overlap.
    measured = lists.lowers
    for at in range(size):
        item = lists.waiting[query, at]
        other = items.rows[item]
        if job.kind == EUCLIDEAN:
            value = math.sqrt(squared_euclidean(queries.values, row, items.values, other))
        else:
            value = dot(queries.values, row, items.values, other)
            if job.kind == COSINE:
                value = cosine_from_dots(value, queries.squares[query], items.squares[item])
            else:
                value = 0.0 - value
        measured[query, at] = value
    for at in range(size):
        other = items.rows[lists.waiting[query, at]]
        offer(job.indices, job.distances, row, other, measured[query, at])
