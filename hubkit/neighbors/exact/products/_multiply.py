"""Products of many rows with many rows, in bytes, int16, float32 or float64.

This is a matrix product as BLAS does it. Having our own adds 16-bit integers and bytes, at two and
four times the rate of float32, and needs no control over BLAS's threads, which belong to the whole
process.

A word is one float, two int16 codes or four bytes. Queries lie in rows of words. Items lie in
panels, indexed by (panel, word, row in the panel). Products of integers are exact.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._vectors import (
    I8,
    I16,
    I32,
    I64,
    address,
    call,
    extent,
    has_feature,
    load,
    outer_kernel,
    round_up,
    splat,
    store,
    unpack,
)

Span = tuple[int, int]

PANEL = 16
GROUP = 32  # rows and their codes are padded to a multiple of this, so vector code needs no tail
RUN = 32  # words of bytes that may be summed in 16 bits
DEPTH = 6 * RUN  # words multiplied in one pass, so that the items' stay in the nearest cache


@dataclass(frozen=True)
class Precision:
    """Codes are whole numbers, and a row of them has a length of about `scale`."""

    code: type[np.generic]
    word: type[np.generic]
    scale: float
    epsilon: float

    def error(self, width: int) -> float:
        """Twice the bound on the rounding of a product of unit vectors, fused or not."""
        return math.expm1(width * self.epsilon)


# By Cauchy-Schwarz no partial sum of int16 codes leaves 32 bits, so their products are exact.
INT16 = Precision(np.int16, np.int32, 32000.0, 0.0)
FLOAT32 = Precision(np.float32, np.float32, 2.0**23, 2.0**-23)
FLOAT64 = Precision(np.float64, np.float64, 2.0**52, 2.0**-52)


@dataclass(frozen=True)
class ByteFormat:
    """The limits within which a product of bytes is exact.

    x86 multiplies unsigned bytes by signed ones. So items are stored with `offset` added, and each
    sum starts at minus what that adds. A half is the first or last two bytes of each word of a run.
    """

    largest: int  # of a code's size
    longest_half: float  # of its length before rounding
    typical: float  # of the root mean square of a row's codes
    total: type[np.generic]

    @property
    def offset(self) -> int:
        return self.largest + 1

    def starts(self, half_sums: NDArray[np.int32]) -> NDArray[Any]:
        """Where each of a query's sums starts, from the sums of its codes by (run, half)."""
        if self.total is np.int32:
            half_sums = half_sums.sum(axis=(1, 2), keepdims=True)
        return (-self.offset * half_sums).astype(self.total)


# One instruction adds four products to 32 bits.
FULL_BYTES = ByteFormat(127, math.inf, 40.0, np.int32)
# One adds two products, saturating, but 2·181·90 < 2¹⁵. Another adds those modulo 2¹⁶, which is
# exact at the end of a run: rounding lengthens a half by at most √(2·RUN)/2, and 181² < 2¹⁵.
SMALL_BYTES = ByteFormat(90, 181 - math.sqrt(2 * RUN) / 2, 20.0, np.int16)


def fastest_precision() -> Precision:
    return INT16 if has_feature(cpu_target.target_context, "avx2") else FLOAT32


def fastest_bytes() -> tuple[ByteFormat, float]:
    """The format for this CPU, and the time of its products over that of `fastest_precision`."""
    context = cpu_target.target_context
    if _has_vnni(context) or _has_sdot(context):
        return FULL_BYTES, 0.5
    return (SMALL_BYTES, 0.6) if has_feature(context, "avx2") else (FULL_BYTES, 1.0)


def padded_length(n_rows: int) -> int:
    return round_up(n_rows, GROUP)


def as_panels(words: NDArray[Any]) -> NDArray[Any]:
    """A view of padded rows of words in the items' order of axes."""
    return words.reshape(-1, PANEL, words.shape[1]).transpose(0, 2, 1)


def all_products(
    queries: NDArray[Any], starts: NDArray[Any] | None, panels: NDArray[Any]
) -> NDArray[Any]:
    """The product of every padded query with every item."""
    products = np.empty((len(queries), len(panels) * PANEL), panels.dtype)
    multiply(queries, starts, (0, len(queries)), panels, (0, products.shape[1]), products)
    return products


@outer_kernel
def multiply(queries: Any, starts: Any, rows: Span, panels: Any, columns: Span, tile: Any) -> None:
    """Multiply a range of queries by a range of items, into `tile`. Only bytes have `starts`."""
    n_words = panels.shape[1]
    for word in range(0, n_words, DEPTH):
        words = word, min(word + DEPTH, n_words)
        _multiply_words(queries, starts, rows, panels, columns, words, tile)


def _has_vnni(context: Any) -> bool:
    return has_feature(context, "avx512vnni" if has_feature(context, "avx512bw") else "avxvnni")


def _has_sdot(context: Any) -> bool:
    # LLVM lists no features for Apple's CPUs, which all have this one.
    return has_feature(context, "dotprod") or context.codegen().magic_tuple()[1].startswith("apple")


def _block_shape(context: Any) -> tuple[int, int]:
    """The bits of a vector, and how many queries' pairs of sums fill half of the registers."""
    if has_feature(context, "avx512bw"):
        return 512, 8
    return (128, 8) if _has_sdot(context) else (256, 4)


def _split(builder: Any, words: Any, element: Any) -> Any:
    count = words.type.count * words.type.element.width // element.width
    return builder.bitcast(words, ir.VectorType(element, count))


def _prefetch(builder: Any, pointer: Any) -> None:
    """Start loading a cache line. No address is an error."""
    line = builder.bitcast(pointer, I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(2), I32(1))


def _add_fields(builder: Any, total: Any, query: Any, item: Any, bits: int) -> Any:
    """What `vpdpbusd` does for fields of 8 bits and `vpdpwssd` for 16, on any CPU."""
    lanes = total.type.count
    down = splat(builder, I32(32 - bits), lanes)
    extend_item = builder.lshr if bits == 8 else builder.ashr
    for shift in range(0, 32, bits):
        up = splat(builder, I32(shift), lanes)
        a, b = builder.ashr(builder.shl(query, up), down), extend_item(builder.shl(item, up), down)
        total = builder.add(total, builder.mul(a, b))
    return total


def _add_floats(context: Any, builder: Any, total: Any, query: Any, item: Any) -> Any:
    return builder.fadd(total, builder.fmul(query, item, flags=["contract"]), flags=["contract"])


def _add_int16(context: Any, builder: Any, total: Any, query: Any, item: Any) -> Any:
    if not has_feature(context, "avx2"):
        return _add_fields(builder, total, query, item, 16)
    name = "llvm.x86.avx512.pmaddw.d.512" if total.type.count == 16 else "llvm.x86.avx2.pmadd.wd"
    pairs = (_split(builder, words, I16) for words in (query, item))
    return builder.add(total, call(builder, name, total.type, *pairs))


def _add_full_bytes(context: Any, builder: Any, total: Any, query: Any, item: Any) -> Any:
    if _has_vnni(context):
        name = f"llvm.x86.avx512.vpdpbusd.{32 * total.type.count}"
        return call(builder, name, total.type, total, item, query)
    if _has_sdot(context):  # both sides are signed, so the offset comes off and sums start at 0
        signed = builder.xor(_split(builder, item, I8), splat(builder, I8(-128), 16))
        name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
        return call(builder, name, total.type, total, signed, _split(builder, query, I8))
    return _add_fields(builder, total, query, item, 8)


def _add_small_bytes(context: Any, builder: Any, total: Any, query: Any, item: Any) -> Any:
    is_wide = total.type.count == 16
    name = "llvm.x86.avx512.pmaddubs.w.512" if is_wide else "llvm.x86.avx2.pmadd.ub.sw"
    halves = _split(builder, total, I16)
    pairs = call(builder, name, halves.type, _split(builder, item, I8), _split(builder, query, I8))
    return builder.bitcast(builder.add(halves, pairs), total.type)


@intrinsic
def _multiply_words(
    typing_context: Any, A: Any, starts: Any, rows: Any, B: Any, columns: Any, words: Any, tile: Any
) -> Any:
    """`multiply` over a range of words. Unless they start at 0, this adds to the tile."""
    is_bytes = isinstance(starts, types.Array)
    is_small = is_bytes and starts.dtype == types.int16
    if is_bytes:
        add_products = _add_small_bytes if is_small else _add_full_bytes
    else:
        add_products = _add_int16 if tile.dtype == types.int32 else _add_floats

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        queries, starts, rows, items, columns, words, out = unpack(
            context, builder, signature, args
        )
        rows, columns, words = (cgutils.unpack_tuple(builder, r) for r in (rows, columns, words))
        bits, height = _block_shape(context)
        lanes = bits // tile.dtype.bitwidth
        zero = ir.VectorType(context.get_data_type(tile.dtype), lanes)(None)
        add = builder.add if tile.dtype == types.int32 else builder.fadd
        run = I64(RUN if is_small else DEPTH)

        def start_of(row: Any, first: Any) -> Any:
            if not is_bytes or _has_sdot(context):
                return zero
            if is_small:
                both = address(builder, starts, row, builder.udiv(first, run))
                start = builder.load(builder.bitcast(both, I32.as_pointer()), align=2)
            else:
                start = builder.load(address(builder, starts, row))
                start = builder.select(builder.icmp_signed("==", first, I64(0)), start, I32(0))
            return splat(builder, start, lanes)

        def finished(total: Any) -> Any:
            if not is_small:
                return total
            return _add_int16(context, builder, zero, total, splat(builder, I32(0x10001), lanes))

        def first_word(column: Any) -> Any:
            panel, within = builder.udiv(column, I64(PANEL)), builder.urem(column, I64(PANEL))
            return address(builder, items, panel, I64(0), within)

        def multiply_run(row: Any, height: int, column: Any, first: Any) -> None:
            block = [builder.add(row, I64(down)) for down in range(height)]
            lefts = [address(builder, queries, each) for each in block]
            rights = [first_word(builder.add(column, I64(across))) for across in (0, lanes)]
            begun = [start_of(each, first) for each in block]
            sums = [cgutils.alloca_once(builder, zero.type) for _ in range(2 * height)]
            for at, total in enumerate(sums):
                builder.store(begun[at // 2], total)
            stop = builder.add(first, run)
            stop = builder.select(builder.icmp_signed("<", stop, words[1]), stop, words[1])
            with cgutils.for_range_slice(builder, first, stop, I64(1)) as (word, _):
                places = [builder.gep(right, [builder.mul(word, I64(PANEL))]) for right in rights]
                if height == 1:  # one query waits for memory, not for products
                    ahead = builder.mul(extent(builder, items, 1), I64(max(PANEL, 2 * lanes)))
                    for place in places[: 1 + (lanes == PANEL)]:
                        _prefetch(builder, builder.gep(place, [ahead]))
                loaded = [load(builder, place, lanes) for place in places]
                for at, total in enumerate(sums):
                    a = splat(builder, builder.load(builder.gep(lefts[at // 2], [word])), lanes)
                    found = add_products(context, builder, builder.load(total), a, loaded[at % 2])
                    builder.store(found, total)
            corner = address(
                builder, out, builder.sub(row, rows[0]), builder.sub(column, columns[0])
            )
            places = [
                builder.gep(corner, [builder.mul(extent(builder, out, 1), I64(down))])
                for down in range(height)
            ]
            places = [
                builder.gep(place, [I64(across)]) for place in places for across in (0, lanes)
            ]
            found = [finished(builder.load(total)) for total in sums]
            with builder.if_else(builder.icmp_signed("==", first, I64(0))) as (at_first, later):
                with at_first:
                    for total, place in zip(found, places, strict=True):
                        store(builder, total, place)
                with later:
                    for total, place in zip(found, places, strict=True):
                        store(builder, add(total, load(builder, place, lanes)), place)

        def multiply_all(height: int) -> None:
            (left, right), (top, bottom) = columns, rows
            with (
                cgutils.for_range_slice(builder, left, right, I64(2 * lanes)) as (column, _),
                cgutils.for_range_slice(builder, top, bottom, I64(height)) as (row, _),
                cgutils.for_range_slice(builder, words[0], words[1], run) as (first, _),
            ):
                multiply_run(row, height, column, first)

        is_single = builder.icmp_signed("==", builder.sub(rows[1], rows[0]), I64(1))
        with builder.if_else(is_single) as (one_query, several):
            with one_query:
                multiply_all(1)
            with several:
                multiply_all(height)

    span = types.UniTuple(types.int64, 2)
    return types.none(A, starts, span, B, span, span, tile), codegen


@intrinsic
def code_product(typing_context: Any, A: Any, i: Any, B: Any, j: Any) -> Any:
    """The product of two padded rows of int16 codes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        A, i, B, j = unpack(context, builder, signature, args)
        lanes = _block_shape(context)[0] // 32
        total = cgutils.alloca_once_value(builder, ir.VectorType(I32, lanes)(None))
        rows = address(builder, A, i), address(builder, B, j)
        with cgutils.for_range_slice(builder, I64(0), extent(builder, A, 1), I64(GROUP)) as (at, _):
            for part in range(0, GROUP, 2 * lanes):
                codes = (load(builder, row, 2 * lanes, builder.add(at, I64(part))) for row in rows)
                words = (_split(builder, side, I32) for side in codes)
                builder.store(_add_int16(context, builder, builder.load(total), *words), total)
        return call(builder, f"llvm.vector.reduce.add.v{lanes}i32", I32, builder.load(total))

    return types.int32(A, types.int64, B, types.int64), codegen


@intrinsic
def prefetch_whole_row(typing_context: Any, A: Any, i: Any) -> Any:
    """Start loading a row of any type, up to a page of it."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array, row = unpack(context, builder, signature, args)
        start, length = address(builder, array, row), extent(builder, array, 1)
        line = 512 // A.dtype.bitwidth
        stop = builder.select(
            builder.icmp_signed("<", length, I64(64 * line)), length, I64(64 * line)
        )
        with cgutils.for_range_slice(builder, I64(0), stop, I64(line)) as (at, _):
            _prefetch(builder, builder.gep(start, [at]))

    return types.none(A, types.int64), codegen
