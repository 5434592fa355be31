"""Sixteen queries at a time through an inverted index. `_inverted_index` states the bound.

Documents share their common words, so reading a term's postings once for all sixteen, with a query
in each vector lane, saves most of the reading.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I64,
    LANES,
    absolute,
    address,
    as_bits,
    inlined_kernel,
    inner_kernel,
    load,
    lowest_bit,
    outer_kernel,
    splat,
    store,
    unpack,
)
from hubkit.neighbors.exact._shortlists import Shortlists, nominate, offer, prune, sort_list
from hubkit.neighbors.exact.inverted._index import Postings, SparseRows
from hubkit.neighbors.metrics._pairs import (
    COSINE,
    EUCLIDEAN,
    INNER_PRODUCT,
    MANHATTAN,
    add_lanes,
    cosine_from_dots,
)
from hubkit.neighbors.metrics._sparse_pairs import pair_total

BATCH = 16
_DOUBLES = ir.VectorType(ir.DoubleType(), BATCH)


class SparseJob(NamedTuple):
    """One search."""

    queries: SparseRows
    query_terms: NDArray[np.int32]
    items: SparseRows
    item_terms: NDArray[np.int32]
    order: NDArray[np.int64]  # the row of the item at each place
    postings: Postings
    indices: NDArray[np.int64]
    distances: NDArray[np.float64]
    kind: int
    sums_are_exact: bool


class Workspace(NamedTuple):
    """What one thread writes to. The last axis of each 2-D array is the batch."""

    lists: Shortlists
    sums: NDArray[np.float64]  # for a block of items; −0.0 until a term is shared
    weights: NDArray[np.float64]  # the queries' values, for each term that one of them has
    cursors: NDArray[np.int64]  # how far each of those terms' postings has been read
    ends: NDArray[np.int64]
    slots: NDArray[np.int32]  # by term: its row of `weights`, or 0 outside `_open_batch`
    bounds: NDArray[np.float64]  # the queries' scales, and their bases
    by_term: NDArray[np.float64]  # zeros, except while one query's values are laid out in it
    lanes: NDArray[np.float64]


def _accumulator(contribution: Any) -> Any:
    """An intrinsic that adds a term's postings before place `stop`, and returns its new cursor."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        opened = unpack(context, builder, signature, args)
        sums, weights, term, places, values, start, end, first, stop = opened
        weight = load(builder, address(builder, weights, term), BATCH)
        cursor = cgutils.alloca_once_value(builder, end)
        with cgutils.for_range(builder, end, start=start) as loop:
            place = builder.zext(builder.load(address(builder, places, loop.index)), I64)
            with builder.if_then(builder.icmp_signed(">=", place, stop), likely=False):
                builder.store(loop.index, cursor)
                loop.do_break()
            value = splat(builder, builder.load(address(builder, values, loop.index)), BATCH)
            target = address(builder, sums, builder.sub(place, first))
            added = builder.fadd(load(builder, target, BATCH), contribution(builder, weight, value))
            store(builder, added, target)
        return builder.load(cursor)

    @intrinsic
    def accumulate(
        typing_context: Any,
        sums: Any,
        weights: Any,
        term: Any,
        places: Any,
        values: Any,
        start: Any,
        end: Any,
        first: Any,
        stop: Any,
    ) -> Any:
        index = types.int64
        return index(sums, weights, index, places, values, index, index, index, index), codegen

    return accumulate


def _overlap(builder: Any, a: Any, b: Any) -> Any:
    size_a, size_b, gap = (absolute(builder, values) for values in (a, b, builder.fsub(a, b)))
    return builder.fsub(builder.fadd(size_a, size_b), gap)


def _product(builder: Any, weight: Any, value: Any) -> Any:
    """A query without the term adds −0.0, the one number that changes no sum's bits."""
    bits = ir.VectorType(I64, BATCH)
    absent = builder.zext(builder.fcmp_ordered("==", weight, _DOUBLES(None)), bits)
    signs = builder.shl(absent, splat(builder, I64(63), BATCH))
    return builder.bitcast(
        builder.or_(builder.bitcast(builder.fmul(weight, value), bits), signs), _DOUBLES
    )


_add_overlaps = _accumulator(_overlap)
_add_products = _accumulator(_product)


@intrinsic
def _within_limits(
    typing_context: Any, sums: Any, at: Any, bounds: Any, limits: Any, scale: Any, base: Any
) -> Any:
    """A bit for each query of the batch whose limit admits the item with `sums[at]`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, at, bounds, limits, scale, base = unpack(context, builder, signature, args)
        scales, bases = (load(builder, bounds.data, BATCH, offset) for offset in (0, BATCH))
        shared = builder.fmul(load(builder, address(builder, sums, at), BATCH), scales)
        lower = builder.fsub(
            builder.fadd(bases, splat(builder, base, BATCH)),
            builder.fmul(shared, splat(builder, scale, BATCH)),
        )
        return as_bits(
            builder, builder.fcmp_ordered("<=", lower, load(builder, limits.data, BATCH))
        )

    return types.int64(sums, types.int64, bounds, limits, types.float64, types.float64), codegen


@outer_kernel
def search_batches(job: SparseJob, space: Workspace, first_query: int, query_stop: int) -> None:
    """Fill the lists of a range of queries."""
    sums, (_, places, values), n_items = space.sums, job.postings, len(job.order)
    for query in range(first_query, query_stop, BATCH):
        size = min(BATCH, query_stop - query)
        n_terms = _open_batch(job, space, query, size)
        for first in range(0, n_items, len(sums)):
            stop = min(first + len(sums), n_items)
            for at in range(stop - first):
                for lane in range(BATCH):
                    sums[at, lane] = -0.0
            for term in range(1, n_terms + 1):
                start, end = space.cursors[term], space.ends[term]
                given = sums, space.weights, term, places, values, start, end, first, stop
                space.cursors[term] = (
                    _add_overlaps(*given) if job.kind == MANHATTAN else _add_products(*given)
                )
            _screen_block(job, space, query, first, stop)
        for lane in range(size):
            prune(space.lists, lane)
            _measure_waiting(job, space, query + lane, lane)
            sort_list(job.indices, job.distances, query + lane)


@inner_kernel
def _open_batch(job: SparseJob, space: Workspace, first: int, size: int) -> int:
    """Reset the shortlists, gather the queries' terms in slots from 1, and count those."""
    (values, _, starts), slots, lists = job.queries.csr, space.slots, space.lists
    for lane in range(BATCH):
        query = first + min(lane, size - 1)
        space.bounds[0, lane] = job.queries.scales[query]
        space.bounds[1, lane] = job.queries.bases[query]
        lists.limits[lane] = np.inf if lane < size else -np.inf
        for at in range(job.indices.shape[1]):
            lists.uppers[lane, at] = np.inf
    n_terms = 0
    for lane in range(size):
        for entry in range(starts[first + lane], starts[first + lane + 1]):
            term = job.query_terms[entry]
            if slots[term] == 0:
                n_terms += 1
                slots[term] = n_terms
                space.cursors[n_terms] = job.postings.starts[term]
                space.ends[n_terms] = job.postings.starts[term + 1]
                for other in range(BATCH):
                    space.weights[n_terms, other] = 0.0
            space.weights[slots[term], lane] = values[entry]
    for entry in range(starts[first], starts[first + size]):
        slots[job.query_terms[entry]] = 0
    return n_terms


@inner_kernel
def _screen_block(
    job: SparseJob, space: Workspace, first_query: int, first: int, stop: int
) -> None:
    """Keep each pair within its query's limit: at once if its distance is known, or for later."""
    queries, items, limits, kind = job.queries, job.items, space.lists.limits, job.kind
    for place in range(first, stop):
        item = job.order[place]
        scale, base = items.scales[item], items.bases[item]
        hits = _within_limits(space.sums, place - first, space.bounds, limits, scale, base)
        while hits:
            lane = lowest_bit(hits)
            hits &= hits - 1
            query, shared = first_query + lane, space.sums[place - first, lane]
            if queries.tags[query] == items.tags[item]:
                continue
            norms = queries.norms[query], items.norms[item]
            if job.sums_are_exact or _is_disjoint_and_known(job, query, item, shared):
                total = shared
                if kind in (MANHATTAN, EUCLIDEAN):
                    total = norms[0] + norms[1] - shared * queries.scales[query]
                offer(job.indices, job.distances, query, item, _distance(kind, total, norms))
                last = job.distances[query, 0]
                # Squares that differ in the last bits can share a root.
                last = last * last * (1 + 2.0**-50) + 1e-300 if kind == EUCLIDEAN else last
                limits[lane] = min(limits[lane], last)
                continue
            lower = queries.bases[query] + base - shared * queries.scales[query] * scale
            upper = lower + 2 * (queries.margins[query] + items.margins[item])
            if nominate(space.lists, lane, item, lower, upper):
                _measure_waiting(job, space, query, lane)


@inlined_kernel
def _is_disjoint_and_known(job: SparseJob, query: int, item: int, shared: float) -> bool:
    """A sum is −0.0 only if every term was zero. The product is then 0, in any order.

    Differences are not summed in the order of the two norms, unless one of the rows is empty.
    """
    if job.kind in (COSINE, INNER_PRODUCT):
        return shared == 0.0 and math.copysign(1.0, shared) < 0
    a, b = job.queries.csr[2], job.items.csr[2]
    return a[query] == a[query + 1] or b[item] == b[item + 1]


@inner_kernel
def _measure_waiting(job: SparseJob, space: Workspace, query: int, lane: int) -> None:
    queries, items, lanes = job.queries, job.items, space.lanes
    (query_values, _, query_starts), (values, columns, starts) = queries.csr, items.csr
    for entry in range(query_starts[query], query_starts[query + 1]):
        space.by_term[job.query_terms[entry]] = query_values[entry]
    for at in range(space.lists.sizes[lane]):
        item = np.int64(space.lists.waiting[lane, at])
        if job.kind in (COSINE, INNER_PRODUCT):  # only the item's columns add anything
            for part in range(LANES):
                lanes[part] = 0.0
            for entry in range(np.uint64(starts[item]), np.uint64(starts[item + 1])):
                weight = space.by_term[np.uint32(job.item_terms[entry])]
                lanes[columns[entry] & (LANES - 1)] += weight * values[entry]
            total = add_lanes(lanes)
        else:
            total = pair_total(job.kind, 0.0, 1.0, queries.csr, query, items.csr, item, lanes)
        distance = _distance(job.kind, total, (queries.norms[query], items.norms[item]))
        offer(job.indices, job.distances, query, item, distance)
    for entry in range(query_starts[query], query_starts[query + 1]):
        space.by_term[job.query_terms[entry]] = 0.0
    space.lists.sizes[lane] = 0


@inner_kernel
def _distance(kind: int, total: float, norms: tuple[float, float]) -> float:
    if kind == COSINE:
        return cosine_from_dots(total, norms[0], norms[1])
    if kind == EUCLIDEAN:
        return math.sqrt(total)
    return total if kind == MANHATTAN else 0.0 - total
