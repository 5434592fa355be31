"""Counting the bits that a row shares with each of 32 others, and keeping the near ones.

With s shared bits, rows of a and b set bits differ in a + b − 2s. Their distance is that over the
number of bits, or for Jaccard distance over a + b − s. A pair is passed over only if, in float32,

    differing > limit · total,

where the limit is a list's last distance times 1 + 2⁻²⁰. The four roundings in that test move it
by less than 2⁻²¹, so such a pair is farther than the last. Any other gets SciPy's float64 quotient.

The count is LLVM's `ctpop` on vectors: one instruction with AVX-512's VPOPCNTDQ or on ARM, and a
table lookup in registers with AVX2.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I32,
    I64,
    address,
    as_bits,
    call,
    extent,
    inner_kernel,
    larger,
    load,
    lowest_bit,
    outer_kernel,
    splat,
    store,
    unpack,
)
from hubkit.neighbors.exact._shortlists import offer, sort_list

TILE_ROWS = 32
MARGIN = 1 + 2.0**-20
NO_LIMIT = 2.0  # beyond any distance; infinity times a total of 0 would be NaN

Span = tuple[int, int]


class BitRows(NamedTuple):
    """Queries, as (row, word); or items, as tiles of (tile, word, row in the tile)."""

    words: NDArray[np.uint64]
    n_set: NDArray[np.int32]
    tags: NDArray[np.int64]


class BitJob(NamedTuple):
    """One search. Each list is a max-heap until `finish`."""

    queries: BitRows
    items: BitRows
    n_bits: int
    over_union: bool
    limits: NDArray[np.float32]
    indices: NDArray[np.int64]
    distances: NDArray[np.float64]


@intrinsic
def _count_shared(
    typing_context: Any, tiles: Any, tile: Any, words: Any, row: Any, out: Any
) -> Any:
    """Write how many bits `words[row]` shares with each row of a tile."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        tiles, tile, words, row, out = unpack(context, builder, signature, args)
        longs = ir.VectorType(I64, TILE_ROWS)
        totals = cgutils.alloca_once_value(builder, longs(None))
        with cgutils.for_range(builder, extent(builder, words, 1)) as loop:
            theirs = load(builder, address(builder, tiles, tile, loop.index), TILE_ROWS)
            ours = splat(builder, builder.load(address(builder, words, row, loop.index)), TILE_ROWS)
            counts = call(builder, f"llvm.ctpop.v{TILE_ROWS}i64", longs, builder.and_(ours, theirs))
            builder.store(builder.add(builder.load(totals), counts), totals)
        store(builder, builder.trunc(builder.load(totals), ir.VectorType(I32, TILE_ROWS)), out.data)

    return types.none(tiles, types.int64, words, types.int64, out), codegen


@intrinsic
def _within_limits(
    typing_context: Any,
    shared: Any,
    n_set: Any,
    first: Any,
    query_n_set: Any,
    n_bits: Any,
    over_union: Any,
    limit: Any,
    limits: Any,
    limits_at: Any,
) -> Any:
    """A bit for each pair that is within `limit`, or within its own of the 32 `limits`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shared, n_set, first, *rest = unpack(context, builder, signature, args)
        query_n_set, n_bits, over_union, limit, limits, limits_at = rest
        shared, n_set = (
            load(builder, shared.data, TILE_ROWS),
            load(builder, n_set.data, TILE_ROWS, first),
        )
        union = builder.add(builder.sub(n_set, shared), splat(builder, query_n_set, TILE_ROWS))
        total = builder.select(over_union, union, splat(builder, n_bits, TILE_ROWS))
        floats = ir.VectorType(ir.FloatType(), TILE_ROWS)
        differing, total = (builder.sitofp(n, floats) for n in (builder.sub(union, shared), total))
        own = load(builder, limits.data, TILE_ROWS, limits_at)
        allowed = builder.fmul(larger(builder, own, splat(builder, limit, TILE_ROWS)), total)
        return as_bits(builder, builder.fcmp_ordered("<=", differing, allowed))

    index, count = types.int64, types.int32
    given = shared, n_set, index, count, count, types.boolean, types.float32, limits, index
    return index(*given), codegen


@outer_kernel
def compare_block(
    job: BitJob, rows: Span, columns: Span, mirrored: bool, shared: NDArray[np.int32]
) -> None:
    """Offer the items `columns` to the queries `rows`. `mirrored` also offers the reverse.

    The last 32 of the job's limits are negative, and stand in for the items' if not mirrored.
    """
    queries, items, limits = job.queries, job.items, job.limits
    for first in range(columns[0], columns[1], TILE_ROWS):
        present = (1 << min(columns[1] - first, TILE_ROWS)) - 1
        limits_at = first if mirrored else len(limits) - TILE_ROWS
        for query in range(rows[0], rows[1]):
            _count_shared(items.words, first // TILE_ROWS, queries.words, query, shared)
            n_set, kind = queries.n_set[query], (job.n_bits, job.over_union)
            hits = present & _within_limits(
                shared, items.n_set, first, n_set, *kind, limits[query], limits, limits_at
            )
            while hits:
                lane = lowest_bit(hits)
                hits &= hits - 1
                item = first + lane
                union = n_set + items.n_set[item] - shared[lane]
                distance = (union - shared[lane]) / max(union if job.over_union else job.n_bits, 1)
                if distance <= limits[query] and queries.tags[query] != items.tags[item]:
                    _keep(job.indices, job.distances, limits, query, item, distance)
                if (
                    mirrored
                    and distance <= limits[item]
                    and queries.tags[item] != items.tags[query]
                ):
                    _keep(job.indices, job.distances, limits, item, query, distance)


@inner_kernel
def _keep(
    indices: NDArray[np.int64],
    distances: NDArray[np.float64],
    limits: NDArray[np.float32],
    query: int,
    item: int,
    distance: float,
) -> None:
    offer(indices, distances, query, item, distance)
    limits[query] = min(distances[query, 0] * MARGIN, NO_LIMIT)


@outer_kernel
def finish(indices: NDArray[np.int64], distances: NDArray[np.float64]) -> None:
    """Put the lists in order."""
    for query in range(len(indices)):
        sort_list(indices, distances, query)
