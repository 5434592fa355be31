"""Products of many rows with many rows, in int16, float32 or float64.

This is a matrix product as BLAS does it. Having our own adds 16-bit integers, at twice the rate of
float32, and needs no control over BLAS's threads, which belong to the whole process.

Codes lie in panels, indexed by (panel, word, row in the panel). A word is one float, or the int16
codes of two features.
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
    I16,
    I32,
    I64,
    address,
    aligned_empty,
    call,
    has_feature,
    load,
    round_up,
    splat,
    store,
    unpack,
)

PANEL = 16
GROUP = 32  # rows are padded to a multiple of this, so that vector code needs no tail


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

    def empty_panels(self, n_rows: int, width: int) -> NDArray[Any]:
        per_word = np.dtype(self.word).itemsize // np.dtype(self.code).itemsize
        return aligned_empty((n_rows // PANEL, -(-width // per_word), PANEL), self.word)


# By Cauchy-Schwarz no partial sum of int16 codes leaves 32 bits, so their products are exact.
INT16 = Precision(np.int16, np.int32, 32000.0, 0.0)
FLOAT32 = Precision(np.float32, np.float32, 2.0**23, 2.0**-23)
FLOAT64 = Precision(np.float64, np.float64, 2.0**52, 2.0**-52)


def fastest_precision() -> Precision:
    return INT16 if has_feature(cpu_target.target_context, "avx2") else FLOAT32


def padded_length(n_rows: int) -> int:
    return round_up(n_rows, GROUP)


def _add_products(builder: Any, total: Any, a: Any, b: Any) -> Any:
    lanes = total.type.count
    if total.type.element != I32:
        return builder.fadd(total, builder.fmul(a, b, flags=["contract"]), flags=["contract"])
    name = "llvm.x86.avx512.pmaddw.d.512" if lanes == 16 else "llvm.x86.avx2.pmadd.wd"
    pairs = (builder.bitcast(words, ir.VectorType(I16, 2 * lanes)) for words in (a, b))
    return builder.add(total, call(builder, name, total.type, *pairs))


@intrinsic
def multiply(
    typing_context: Any, A: Any, rows: Any, B: Any, columns: Any, words: Any, tile: Any
) -> Any:
    """Multiply a range of A's rows by a range of B's, over a range of words, into `tile`.

    Each range is (start, stop). Unless the words start at 0, this adds to what the tile holds.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        queries, rows, items, columns, words, out = unpack(context, builder, signature, args)
        rows, columns, words = (cgutils.unpack_tuple(builder, r) for r in (rows, columns, words))
        # A block of sums must fit in registers: 16 of AVX-512's 32, or 8 of AVX2's 16.
        bits, height = (512, 8) if has_feature(context, "avx512bw") else (256, 4)
        lanes = bits // tile.dtype.bitwidth
        zero = ir.VectorType(context.get_data_type(tile.dtype), lanes)(None)
        cells = [(down, across) for down in range(height) for across in (0, lanes)]
        sums = [cgutils.alloca_once(builder, zero.type) for _ in cells]

        def word_of(panels: Any, row: Any, word: Any) -> Any:
            panel, within = builder.udiv(row, I64(PANEL)), builder.urem(row, I64(PANEL))
            return address(builder, panels, panel, word, within)

        def multiply_block(row: Any, column: Any) -> None:
            top, left = builder.sub(row, rows[0]), builder.sub(column, columns[0])
            places = [
                address(builder, out, builder.add(top, I64(down)), builder.add(left, I64(across)))
                for down, across in cells
            ]
            for total in sums:
                builder.store(zero, total)
            with builder.if_then(builder.icmp_signed(">", words[0], I64(0))):
                for total, place in zip(sums, places, strict=True):
                    builder.store(load(builder, place, lanes), total)
            with cgutils.for_range_slice(builder, words[0], words[1], I64(1)) as (word, _):
                first_query = word_of(queries, row, word)
                for (down, across), total in zip(cells, sums, strict=True):
                    a = splat(builder, builder.load(builder.gep(first_query, [I64(down)])), lanes)
                    b = load(builder, word_of(items, builder.add(column, I64(across)), word), lanes)
                    builder.store(_add_products(builder, builder.load(total), a, b), total)
            for total, place in zip(sums, places, strict=True):
                store(builder, builder.load(total), place)

        with (
            cgutils.for_range_slice(builder, columns[0], columns[1], I64(2 * lanes)) as (column, _),
            cgutils.for_range_slice(builder, rows[0], rows[1], I64(height)) as (row, _),
        ):
            multiply_block(row, column)

    span = types.UniTuple(types.int64, 2)
    return types.none(A, span, B, span, span, tile), codegen
