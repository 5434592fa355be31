"""Distances from one row to eight rows, or to eight boxes, that lie transposed in a tile.

Each lane repeats the additions of `_pairs` in their order, so a distance to a row has the same
bits. Rounding is monotonic, so a distance to a box is at most that to any row inside it, with no
margin. Under Minkowski distance both are only lower bounds, which cost a hundredth of the powers.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from hubkit._core import blocks, intrinsic
from hubkit.neighbors._vectors import (
    DOUBLES,
    I64,
    LANES,
    Lanes,
    address,
    aligned_empty,
    call,
    constant,
    extent,
    larger,
    load,
    smaller,
    splat,
    unpack,
)
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._pairs import (
    CHEBYSHEV,
    EUCLIDEAN,
    MANHATTAN,
    MINKOWSKI,
    absolute_difference,
    fold_lanes,
    squared_difference,
)

# Cubics just below log2(1 + t) and 2**t on [0, 1], highest power first.
_LOG2 = 0.158249, -0.577131, 1.418880, -1e-6
_EXP2 = 0.079205, 0.224336, 0.696457, 0.999785
_MANTISSA_BITS, _BIAS = 52, 1023


def tile_metric(metric: Metric) -> tuple[int, float | None]:
    """The `kind` and `p` for `tile_distances`. A `p` of None spares compiling the powers."""
    return metric.kind, metric.power if metric.kind == MINKOWSKI else None


def cost_of_a_term(metric: Metric) -> int:
    """Roughly, in Manhattan terms. Tasks shrink by this, so that Ctrl-C is answered as soon."""
    return 16 if metric.kind == MINKOWSKI else 1


def make_tiles(rows: NDArray[Any], order: NDArray[np.int64], dtype: DTypeLike) -> NDArray[Any]:
    """`rows[order]` as tiles of shape (width, 8). The length of `order` is a multiple of 8."""
    by_tile = order.reshape(-1, LANES)
    tiles = aligned_empty((len(by_tile), rows.shape[1], LANES), dtype)
    for block in blocks(len(tiles), 2**20 // tiles[0].nbytes):
        tiles[block] = rows.take(by_tile[block], axis=0).swapaxes(1, 2)
    return tiles


def _power_floor(builder: Any, x: Any, p: Any) -> Any:
    """A lower bound on x**p for x >= 0, as 2**(p * log2(x)) with each step rounded down."""

    def number(value: float) -> Any:
        return constant(ir.DoubleType(), [value] * LANES)

    def cubic(coefficients: tuple[float, ...], t: Any) -> Any:
        total = number(coefficients[0])
        for coefficient in coefficients[1:]:
            total = builder.fadd(builder.fmul(total, t), number(coefficient))
        return total

    def as_integers(values: Any) -> Any:
        return builder.bitcast(values, ir.VectorType(I64, LANES))

    def with_mantissa(base: float, bits: Any) -> Any:
        return builder.bitcast(builder.or_(as_integers(number(base)), bits), DOUBLES)

    # Beside 2**52, a whole number is its own mantissa; that converts without AVX-512's help.
    shift, offset = constant(I64, [_MANTISSA_BITS] * LANES), number(2.0**_MANTISSA_BITS + _BIAS)
    exponent = with_mantissa(2.0**_MANTISSA_BITS, builder.lshr(as_integers(x), shift))
    mantissa = builder.and_(as_integers(x), constant(I64, [2**_MANTISSA_BITS - 1] * LANES))
    fraction = builder.fsub(with_mantissa(1.0, mantissa), number(1.0))
    log = builder.fadd(builder.fsub(exponent, offset), cubic(_LOG2, fraction))
    log = smaller(builder, builder.fmul(log, p), number(900.0))
    whole = builder.fadd(builder.fsub(log, number(0.5)), offset)  # rounds down
    scale = builder.bitcast(builder.shl(as_integers(whole), shift), DOUBLES)
    power = builder.fmul(scale, cubic(_EXP2, builder.fsub(log, builder.fsub(whole, offset))))
    is_normal = builder.and_(
        builder.fcmp_ordered(">", x, number(1e-300)), builder.fcmp_ordered(">", log, number(-900.0))
    )
    return builder.select(is_normal, power, number(0.0))


def _fold_features(builder: Any, width: Any, term: Any, add: Any, n_lanes: int = LANES) -> Any:
    """Add `term(f)` to lane `f % n_lanes` for each feature, and then add the lanes."""
    lanes = [cgutils.alloca_once_value(builder, ir.Constant(DOUBLES, None)) for _ in range(n_lanes)]

    def include(lane: int, feature: Any) -> None:
        builder.store(add(builder.load(lanes[lane]), term(feature)), lanes[lane])

    whole = builder.and_(width, I64(-n_lanes))
    with cgutils.for_range_slice(builder, I64(0), whole, I64(n_lanes)) as (start, _):
        for lane in range(n_lanes):
            include(lane, builder.add(start, I64(lane)))
    done = builder.append_basic_block()
    for lane in range(n_lanes - 1):
        feature, more = builder.add(whole, I64(lane)), builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", feature, width), more, done)
        builder.position_at_end(more)
        include(lane, feature)
    builder.branch(done)
    builder.position_at_end(done)
    return fold_lanes([builder.load(lane) for lane in lanes], add)


def _distances(builder: Any, kind: int, p: Any, width: Any, pair: Callable[[Any], Any]) -> Any:
    """Distances between the vectors that `pair(feature)` gives."""

    def gap(feature: Any) -> Any:
        return absolute_difference(builder, *pair(feature))

    if kind == MANHATTAN:
        return _fold_features(builder, width, gap, builder.fadd)
    if kind == CHEBYSHEV:
        return _fold_features(builder, width, gap, lambda a, b: larger(builder, a, b), n_lanes=4)
    if kind == EUCLIDEAN:
        squares = _fold_features(
            builder, width, lambda f: squared_difference(builder, *pair(f)), builder.fadd
        )
        return call(builder, f"llvm.sqrt.v{LANES}f64", DOUBLES, squares)
    power, root = splat(builder, p), splat(builder, builder.fdiv(p.type(1.0), p))
    total = _fold_features(
        builder, width, lambda f: _power_floor(builder, gap(f), power), builder.fadd, n_lanes=1
    )
    return _power_floor(builder, total, root)


@intrinsic
def tile_distances(
    typing_context: Any, kind: Any, p: Any, rows: Any, row: Any, tiles: Any, tile: Any
) -> Any:
    """Distances from `rows[row]` to `tiles[tile]`.

    Tiles of shape (width, 8) hold rows, in float32 or float64, and tiles of shape (width, 2, 8)
    the ends of boxes.
    """
    has_boxes, has_power = tiles.ndim == 4, p != types.none
    tiles_are_float32 = tiles.dtype == types.float32

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, p, rows, row, tiles, tile = unpack(context, builder, signature, args)
        values, start = address(builder, rows, row), address(builder, tiles, tile)

        def pair(feature: Any) -> tuple[Any, Any]:
            value = splat(builder, builder.load(builder.gep(values, [feature])))
            at = builder.gep(start, [builder.mul(feature, I64(LANES * (1 + has_boxes)))])
            if tiles_are_float32:
                return value, builder.fpext(load(builder, at), DOUBLES)
            if not has_boxes:
                return value, load(builder, at)
            low, high = load(builder, at), load(builder, at, offset=LANES)
            return value, smaller(builder, larger(builder, value, low), high)

        width = extent(builder, rows, 1)
        if has_power:
            return _distances(builder, MINKOWSKI, p, width, pair)
        result = cgutils.alloca_once(builder, DOUBLES)
        for case in (MANHATTAN, EUCLIDEAN, CHEBYSHEV):
            with builder.if_then(builder.icmp_signed("==", kind, I64(case))):
                builder.store(_distances(builder, case, p, width, pair), result)
        return builder.load(result)

    index = types.int64
    return Lanes(types.float64)(index, p, rows, index, tiles, index), codegen
