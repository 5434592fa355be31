"""Vector operations on a query's nominees: the items whose SAD is below its limit.

Row q of `sads` and of `places` holds query q's nominees, with room for a whole tile after the last.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I1,
    I32,
    I64,
    address,
    as_bits,
    call,
    constant,
    has_feature,
    load,
    splat,
    store,
    unpack,
)
from hubkit.neighbors.exact.bytes._sums import TILE_ROWS

_WIDTH = 16


def _append(context: Any, builder: Any, values: Any, bits: Any, targets: Any, count: Any) -> Any:
    """Write the lanes `bits` of each vector after `count` entries of its target; count them."""
    if has_feature(context, "avx512f"):
        flags = builder.bitcast(builder.trunc(bits, ir.IntType(_WIDTH)), ir.VectorType(I1, _WIDTH))
        for vector, target in zip(values, targets, strict=True):
            name, zeros = "llvm.x86.avx512.mask.compress.v16i32", ir.Constant(vector.type, None)
            packed = call(builder, name, vector.type, vector, zeros, flags)
            store(builder, packed, builder.gep(target, [count]))
        return builder.add(count, builder.ctpop(bits))
    n_kept, left = builder.ctpop(bits), cgutils.alloca_once_value(builder, bits)
    with cgutils.for_range(builder, n_kept) as loop:
        bits = builder.load(left)
        lane, at = builder.cttz(bits, I1(1)), builder.add(count, loop.index)
        for vector, target in zip(values, targets, strict=True):
            builder.store(builder.extract_element(vector, lane), builder.gep(target, [at]))
        builder.store(builder.and_(bits, builder.sub(bits, I64(1))), left)
    return builder.add(count, n_kept)


@intrinsic
def append_record(
    typing_context: Any,
    sads: Any,
    places: Any,
    query: Any,
    count: Any,
    sums: Any,
    record: Any,
    bits: Any,
    first_place: Any,
) -> Any:
    """Nominate the rows `bits` of a record from `compare_tile`, and return the new count."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        opened = unpack(context, builder, signature, args)
        sads, places, query, count, sums, record, bits, first_place = opened
        targets = [address(builder, array, query) for array in (sads, places)]
        width = _WIDTH if has_feature(context, "avx512f") else TILE_ROWS
        first = splat(builder, builder.trunc(first_place, I32), width)
        for start in range(0, TILE_ROWS, width):
            values = (
                load(builder, address(builder, sums, record), width, start),
                builder.add(first, constant(I32, range(start, start + width))),
            )
            part = builder.and_(builder.lshr(bits, I64(start)), I64(2**width - 1))
            count = _append(context, builder, values, part, targets, count)
        return count

    index = types.int64
    return index(sads, places, index, index, sums, index, index, index), codegen


def _each_below(builder: Any, sads: Any, count: Any, limit: Any, visit: Any) -> Any:
    """Fold `visit(total, start, flags)` over the nominees, flagging those below `limit`."""
    total = cgutils.alloca_once_value(builder, I64(0))
    limits = splat(builder, builder.trunc(limit, I32), _WIDTH)
    with cgutils.for_range_slice(builder, I64(0), count, I64(_WIDTH)) as (start, _):
        left = splat(builder, builder.trunc(builder.sub(count, start), I32), _WIDTH)
        present = builder.icmp_signed("<", constant(I32, range(_WIDTH)), left)
        below = builder.icmp_signed("<", load(builder, sads, _WIDTH, start), limits)
        bits = as_bits(builder, builder.and_(present, below))
        builder.store(visit(builder.load(total), start, bits), total)
    return builder.load(total)


@intrinsic
def count_below(typing_context: Any, sads: Any, query: Any, count: Any, limit: Any) -> Any:
    """How many of a query's `count` nominees have a SAD below `limit`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sads, query, count, limit = unpack(context, builder, signature, args)

        def add(total: Any, start: Any, bits: Any) -> Any:
            return builder.add(total, builder.ctpop(bits))

        return _each_below(builder, address(builder, sads, query), count, limit, add)

    index = types.int64
    return index(sads, index, index, index), codegen


@intrinsic
def keep_below(
    typing_context: Any, sads: Any, places: Any, query: Any, count: Any, limit: Any
) -> Any:
    """Drop the nominees whose SAD has reached `limit`, and return the new count."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sads, places, query, count, limit = unpack(context, builder, signature, args)
        rows = [address(builder, array, query) for array in (sads, places)]

        def keep(total: Any, start: Any, bits: Any) -> Any:
            values = [load(builder, row, _WIDTH, start) for row in rows]
            return _append(context, builder, values, bits, rows, total)

        return _each_below(builder, rows[0], count, limit, keep)

    index = types.int64
    return index(sads, places, index, index, index), codegen


@intrinsic
def tagged(typing_context: Any, tags: Any, tile: Any, tag: Any) -> Any:
    """The bits of a tile's rows that carry `tag`."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tags, tile, tag = unpack(context, builder, signature, args)
        held = load(builder, address(builder, tags, tile), TILE_ROWS)
        return as_bits(builder, builder.icmp_signed("==", held, splat(builder, tag, TILE_ROWS)))

    return types.int64(tags, types.int64, tags.dtype), codegen
