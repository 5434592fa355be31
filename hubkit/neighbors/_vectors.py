"""Vectors as values inside kernels, and helpers for writing LLVM code on them.

LLVM cuts a vector into as many registers as the CPU needs, so all of this is portable. Intrinsics
take C-contiguous arrays and check no bounds.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy.typing import DTypeLike, NDArray

from hubkit._core import intrinsic, kernel

LANES = 8
I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)

# For kernels that allocate nothing: counting references to arrays costs more than their work.
outer_kernel = kernel(_nrt=False, no_cfunc_wrapper=True)
inner_kernel = kernel(_nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True)
# A call passes every field of every array in its arguments, which costs more than a small body.
inlined_kernel = kernel(
    _nrt=False, no_cfunc_wrapper=True, no_cpython_wrapper=True, forceinline=True
)


class Lanes(types.Type):
    """The Numba type of eight numbers in a vector."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def round_up(count: int, unit: int) -> int:
    """The least multiple of `unit` that is at least `count`."""
    return -(-count // unit) * unit


def padded(array: NDArray[Any], unit: int) -> NDArray[Any]:
    """The array with its last row repeated up to a multiple of `unit` rows."""
    missing = -len(array) % unit
    return np.concatenate([array, array[-1:].repeat(missing, axis=0)]) if missing else array


def has_feature(context: Any, feature: str) -> bool:
    """Whether the CPU that Numba compiles for has an instruction set."""
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def unpack(context: Any, builder: Any, signature: Any, args: Sequence[Any]) -> list[Any]:
    """An intrinsic's arguments, with each array opened into its `data` and `shape`."""
    return [
        context.make_array(kind)(context, builder, value)
        if isinstance(kind, types.Array)
        else value
        for kind, value in zip(signature.args, args, strict=True)
    ]


def extent(builder: Any, array: Any, axis: int) -> Any:
    """The length of one axis of an opened array."""
    return builder.extract_value(array.shape, axis)


def address(builder: Any, array: Any, *index: Any) -> Any:
    """A pointer to `array[index]`; missing trailing indices are zero."""
    offset = index[0]
    for axis in range(1, array.shape.type.count):
        offset = builder.mul(offset, extent(builder, array, axis))
        if axis < len(index):
            offset = builder.add(offset, index[axis])
    return builder.gep(array.data, [offset])


def load(builder: Any, pointer: Any, count: int = LANES, offset: Any = 0) -> Any:
    """Read a vector that starts `offset` elements after `pointer`."""
    vector = ir.VectorType(pointer.type.pointee, count)
    start = builder.gep(pointer, [I64(offset) if isinstance(offset, int) else offset])
    return builder.load(builder.bitcast(start, vector.as_pointer()), align=1)


def store(builder: Any, vector: Any, pointer: Any) -> None:
    """Write a vector at any alignment."""
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


def constant(kind: Any, values: Sequence[Any]) -> Any:
    """A vector of given elements."""
    return ir.Constant(ir.VectorType(kind, len(values)), list(values))


def shuffle(builder: Any, a: Any, b: Any, picks: Sequence[int]) -> Any:
    """Pick elements from `a` followed by `b`."""
    return builder.shuffle_vector(a, b, constant(I32, picks))


def splat(builder: Any, value: Any, count: int = LANES) -> Any:
    """A vector with `value` in every lane. A vector stays as it is."""
    if isinstance(value.type, ir.VectorType):
        return value
    empty = ir.Constant(ir.VectorType(value.type, count), None)
    first = builder.insert_element(empty, value, I32(0))
    return shuffle(builder, first, empty, [0] * count)


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call one of LLVM's own intrinsics."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def as_bits(builder: Any, flags: Any) -> Any:
    """A vector of truth values as the low bits of an int64."""
    return builder.zext(builder.bitcast(flags, ir.IntType(flags.type.count)), I64)


def absolute(builder: Any, values: Any) -> Any:
    """The absolute values of a vector of doubles."""
    return call(builder, f"llvm.fabs.v{values.type.count}f64", values.type, values)


def larger(builder: Any, a: Any, b: Any) -> Any:
    """The lane-wise maximum of doubles that are not NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    """The lane-wise minimum of doubles that are not NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@intrinsic
def get_lanes(typing_context: Any, array: Any, row: Any) -> Any:
    """Read one row of an array of shape (n, 8)."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, row = unpack(context, builder, signature, args)
        return load(builder, array.data, offset=builder.mul(row, I64(LANES)))

    return Lanes(array.dtype)(array, types.int64), codegen


@intrinsic
def set_lanes(typing_context: Any, array: Any, row: Any, lanes: Any) -> Any:
    """Write one row of an array of shape (n, 8)."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        array, row, lanes = unpack(context, builder, signature, args)
        store(builder, lanes, builder.gep(array.data, [builder.mul(row, I64(LANES))]))

    return types.none(array, types.int64, lanes), codegen


@intrinsic
def lowest_bit(typing_context: Any, bits: Any) -> Any:
    """The position of the lowest set bit of a number that is not zero."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], I1(1))


@intrinsic
def get_lane(typing_context: Any, lanes: Any, lane: Any) -> Any:
    """One number of a vector."""
    signature = lanes.dtype(lanes, types.int64)
    return signature, lambda _, builder, __, args: builder.extract_element(*args)
