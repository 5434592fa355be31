"""Dense rows in the type that the user gave, which kernels read as float64 a few at a time.

Every stored type converts to float64 without rounding, so it gives the bits of its float64 values.
The type is a number at run time: one compiled kernel serves them all.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import intrinsic
from hubkit.neighbors._rows import read_only
from hubkit.neighbors._vectors import (
    I8,
    I16,
    I32,
    I64,
    LANES,
    address,
    call,
    constant,
    extent,
    load,
    store,
    unpack,
)

STORED_TYPES = tuple(map(np.dtype, (np.float64, np.float32, np.float16, np.int8, np.uint8)))
FLOAT64 = 0


class StoredRows(NamedTuple):
    """Views of one array."""

    octets: NDArray[np.uint8]  # the bytes of each row
    kind: int  # the type's place in `STORED_TYPES`
    doubles: NDArray[np.float64]  # float64 rows, which need no widening; else no rows


def stored_type(rows: NDArray[Any]) -> np.dtype[Any]:
    """The rows' own type if kernels can read it, or else the smallest float that holds it."""
    if rows.dtype in STORED_TYPES or rows.dtype == bool:
        return rows.dtype
    return np.dtype(np.float32 if np.can_cast(rows.dtype, np.float32) else np.float64)


def is_stored(rows: NDArray[Any]) -> bool:
    """Whether kernels can read dense rows where they lie."""
    return rows.dtype == stored_type(rows) and rows.flags.c_contiguous and rows.flags.aligned


def stored(rows: NDArray[Any]) -> StoredRows:
    """Dense rows as kernels take them, with no copy if `is_stored`."""
    rows = read_only(rows, stored_type(rows))
    kind = STORED_TYPES.index(np.dtype(np.uint8) if rows.dtype == bool else rows.dtype)
    doubles = read_only(rows if kind == FLOAT64 else rows[:0], np.float64)
    return StoredRows(rows.view(np.uint8), kind, doubles)


def _halves_as_floats(builder: Any, halves: Any) -> Any:
    """Finite float16 as mantissa times power of two. LLVM's own needs a library on old CPUs."""
    count = halves.type.count
    floats, bits = (
        ir.VectorType(ir.FloatType(), count),
        builder.zext(halves, ir.VectorType(I32, count)),
    )

    def number(value: int) -> Any:
        return constant(I32, [value] * count)

    exponent = builder.and_(builder.lshr(bits, number(10)), number(31))
    is_normal = builder.icmp_signed(">", exponent, number(0))
    leading = builder.select(is_normal, number(1024), number(0))
    mantissa = builder.or_(builder.and_(bits, number(1023)), leading)
    power = builder.add(builder.select(is_normal, exponent, number(1)), number(127 - 15 - 10))
    sign = builder.shl(builder.lshr(bits, number(15)), number(31))
    scale = builder.bitcast(builder.or_(builder.shl(power, number(23)), sign), floats)
    return builder.fmul(builder.sitofp(mantissa, floats), scale)


# For each of `STORED_TYPES`: its element in LLVM, and how a vector of them becomes doubles.
_READERS: tuple[tuple[Any, Any], ...] = (
    (ir.DoubleType(), lambda builder, values, doubles: values),
    (ir.FloatType(), lambda builder, values, doubles: builder.fpext(values, doubles)),
    (
        I16,
        lambda builder, values, doubles: builder.fpext(_halves_as_floats(builder, values), doubles),
    ),
    (I8, lambda builder, values, doubles: builder.sitofp(values, doubles)),
    (I8, lambda builder, values, doubles: builder.uitofp(values, doubles)),
)


def _row_start(context: Any, builder: Any, kind: Any, rows: Any, row: Any) -> Any:
    octets = context.make_array(kind[0])(context, builder, builder.extract_value(rows, 0))
    return address(builder, octets, row), extent(builder, octets, 1)


def _convert(builder: Any, kind: Any, source: Any, target: Any, n_values: Any) -> None:
    whole, rest = builder.and_(n_values, I64(-LANES)), builder.and_(n_values, I64(LANES - 1))
    for number, (element, to_doubles) in enumerate(_READERS):
        with builder.if_then(builder.icmp_signed("==", kind, I64(number))):
            values = builder.bitcast(source, element.as_pointer())
            for first, length, count in ((I64(0), whole, LANES), (whole, rest, 1)):
                with cgutils.for_range_slice(builder, I64(0), length, I64(count)) as (step, _):
                    at, doubles = builder.add(first, step), ir.VectorType(ir.DoubleType(), count)
                    widened = to_doubles(builder, load(builder, values, count, at), doubles)
                    store(builder, widened, builder.gep(target, [at]))


@intrinsic
def widen(typing_context: Any, rows: Any, row: Any, out: Any, at: Any) -> Any:
    """Write a stored row as float64 into `out[at]`, which is as wide."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows, row, out, at = unpack(context, builder, signature, args)
        source, _ = _row_start(context, builder, signature.args[0], rows, row)
        kind = builder.extract_value(rows, 1)
        _convert(builder, kind, source, address(builder, out, at), extent(builder, out, 1))

    return types.none(rows, types.int64, out, types.int64), codegen


@intrinsic
def prefetch_stored(typing_context: Any, rows: Any, row: Any) -> Any:
    """Start loading the first few cache lines of a stored row."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, length = _row_start(context, builder, signature.args[0], *args)
        last = builder.sub(length, I64(1))
        for offset in range(0, 5 * 64, 64):
            at = builder.select(builder.icmp_signed("<", last, I64(offset)), last, I64(offset))
            line = builder.gep(start, [at])
            call(builder, "llvm.prefetch.p0", ir.VoidType(), line, I32(0), I32(2), I32(1))

    return types.none(rows, types.int64), codegen
