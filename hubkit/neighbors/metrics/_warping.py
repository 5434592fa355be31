"""The one distance of a pair of series: dynamic time warping, with an item in each vector lane.

A series is a row that holds its steps in order, each with all its channels, and then NaN. No sum is
reassociated, so a distance has the same bits in any lane and with its two series swapped.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from hubkit._core import Floats, Integers, intrinsic, kernel
from hubkit.neighbors._vectors import (
    I64,
    absolute,
    aligned_empty,
    as_bits,
    call,
    inlined_kernel,
    inner_kernel,
    larger,
    load,
    smaller,
    splat,
    store,
    unpack,
)

# Enough to hide the wait for each cell's left neighbour, and few enough to stay in registers.
BATCH = 16
TENTH = -1  # as a radius: a tenth of the longer series
_LIMIT, _LOWEST, _HIGHEST = range(3)
_VECTOR = ir.VectorType(ir.DoubleType(), BATCH)


class Warping(NamedTuple):
    """What fixes the distances."""

    radius: int
    power: float
    n_channels: int


class Batch(NamedTuple):
    """Room for the items that one query meets at once, with a lane for each."""

    items: Integers
    lengths: Integers
    facts: Floats  # the limit of the total, and the lowest and highest diagonal of the band
    values: Floats
    totals: Floats  # a row of the table of least totals, after its border cell
    rest: Floats  # for each of those cells, the least that the item's later steps will add


def empty_batch(width: int) -> Batch:
    """For items whose rows have this many columns."""
    tables = (aligned_empty((n, BATCH), np.float64) for n in (3, width, width + 1, width + 1))
    return Batch(np.zeros(BATCH, np.int64), np.zeros(BATCH, np.int64), *tables)


class _BatchType(types.Type):
    """The Numba type of a number for each item of a batch."""


_LANES = _BatchType("BatchLanes")


@register_model(_BatchType)
class _BatchModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _BatchType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _lanewise(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """An intrinsic of two vectors. A plain number stands for itself in every lane."""

    def operation(typing_context: Any, a: Any, b: Any) -> Any:
        def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return emit(builder, *(splat(builder, value, BATCH) for value in args))

        return result(a, b), codegen

    return intrinsic(operation)


_add = _lanewise(lambda builder, a, b: builder.fadd(a, b))
_multiply = _lanewise(lambda builder, a, b: builder.fmul(a, b))
_subtract = _lanewise(lambda builder, a, b: builder.fsub(a, b))
_gap = _lanewise(lambda builder, a, b: absolute(builder, builder.fsub(a, b)))
_raise = _lanewise(lambda builder, a, b: call(builder, f"llvm.pow.v{BATCH}f64", _VECTOR, a, b))
_min = _lanewise(smaller)
_max = _lanewise(larger)
_infinite_if_less = _lanewise(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered("<", a, b), _VECTOR([math.inf] * BATCH), _VECTOR([0.0] * BATCH)
    )
)
_any_at_most = _lanewise(
    lambda builder, a, b: builder.icmp_unsigned(
        "!=", as_bits(builder, builder.fcmp_ordered("<=", a, b)), I64(0)
    ),
    types.boolean,
)


@intrinsic
def _every_lane(typing_context: Any, value: Any) -> Any:
    return _LANES(types.float64), lambda _, builder, __, args: splat(builder, args[0], BATCH)


@intrinsic
def _get(typing_context: Any, table: Any, row: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table, row = unpack(context, builder, signature, args)
        return load(builder, table.data, BATCH, builder.mul(row, I64(BATCH)))

    return _LANES(table, types.int64), codegen


@intrinsic
def _set(typing_context: Any, table: Any, row: Any, lanes: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        table, row, lanes = unpack(context, builder, signature, args)
        store(builder, lanes, builder.gep(table.data, [builder.mul(row, I64(BATCH))]))

    return types.none(table, types.int64, _LANES), codegen


@inlined_kernel
def n_steps(series: Floats, n_channels: int) -> int:
    """The length of a series, by bisection."""
    filled, most = 1, len(series) // n_channels
    if not math.isnan(series[-1]):
        return most
    while filled < most:
        middle = (filled + most + 1) // 2
        if math.isnan(series[(middle - 1) * n_channels]):
            most = middle - 1
        else:
            filled = middle
    return filled


@inlined_kernel
def _cost(a: Any, b: Any, power: float) -> Any:
    if power == 2:
        difference = _subtract(a, b)
        return _multiply(difference, difference)
    return _gap(a, b) if power == 1 else _raise(_gap(a, b), power)


@inlined_kernel
def _is_alive(batch: Batch, cell: int) -> bool:
    """Whether a path through this cell could end within some item's limit."""
    least = _add(_get(batch.totals, cell), _get(batch.rest, cell))
    return _any_at_most(least, _get(batch.facts, _LIMIT))


@inlined_kernel
def _fill_table(
    query: Floats,
    batch: Batch,
    band: tuple[int, int, int],
    n_channels: int,
    power: float,
    is_ragged: bool,
) -> None:
    """Leave the table's last row in `batch.totals`, which is infinite outside `first:stop`.

    Cells that are not alive are cut from both ends of each row. That changes no total within its
    limit, and can only raise the others.
    """
    lowest, highest, longest = band
    totals, infinite = batch.totals, _every_lane(math.inf)
    for cell in range(1, longest + 1):
        _set(totals, cell, infinite)
    _set(totals, 0, _every_lane(0.0))
    first, stop = 0, 1
    for step in range(n_steps(query, n_channels)):
        cell = first = max(first, step + lowest + 1, 1)
        last = min(step + highest + 1, longest)
        diagonal, total = _get(totals, cell - 1), infinite
        _set(totals, cell - 1, infinite)
        own = step * n_channels
        value = query[own]
        while cell <= last:
            at = (cell - 1) * n_channels
            cost = _cost(value, _get(batch.values, at), power)
            for channel in range(1, n_channels):
                other = _get(batch.values, at + channel)
                cost = _add(cost, _cost(query[own + channel], other, power))
            if is_ragged:  # each item has a band of its own
                offset = float(cell - 1 - step)
                cost = _add(cost, _infinite_if_less(offset, _get(batch.facts, _LOWEST)))
                cost = _add(cost, _infinite_if_less(_get(batch.facts, _HIGHEST), offset))
            above = _get(totals, cell)
            total = _add(cost, _min(_min(diagonal, above), total))
            _set(totals, cell, total)
            diagonal = above
            cell += 1
            if cell > stop and not _is_alive(batch, cell - 1):
                break
        stop = cell
        while first < stop and not _is_alive(batch, first):
            _set(totals, first, infinite)
            first += 1
        if first == stop:
            return
        while not _is_alive(batch, stop - 1):
            stop -= 1
            _set(totals, stop, infinite)


@inner_kernel
def measure_batch(
    warping: Warping, query: Floats, envelope: Floats, items: Floats, batch: Batch, size: int
) -> None:
    """Measure the first `size` of `batch.items`; `distance_in` then gives each result.

    The query's `envelope` holds its least and greatest values within the band, or no rows.
    """
    radius, power, n_channels = warping
    length = n_steps(query, n_channels)
    lowest = highest = longest = 0
    is_ragged = False
    for lane in range(BATCH):
        if lane >= size:
            batch.items[lane], batch.facts[_LIMIT, lane] = batch.items[0], -1.0
        other = batch.lengths[lane] = n_steps(items[batch.items[lane]], n_channels)
        reach = (max(length, other) + 9) // 10 if radius == TENTH else radius
        low, high = min(other - length, 0) - reach, max(other - length, 0) + reach
        batch.facts[_LOWEST, lane], batch.facts[_HIGHEST, lane] = low, high
        lowest, highest, longest = min(lowest, low), max(highest, high), max(longest, other)
        is_ragged |= other != length
    for lane in range(BATCH):
        series, filled = items[batch.items[lane]], batch.lengths[lane] * n_channels
        for at in range(filled):
            batch.values[at, lane] = series[at]
        for at in range(filled, longest * n_channels):
            batch.values[at, lane] = math.inf

    rest = _every_lane(0.0)
    for cell in range(longest, 0, -1):
        _set(batch.rest, cell, rest)
        if len(envelope) and not is_ragged:
            for at in range((cell - 1) * n_channels, cell * n_channels):
                values = _get(batch.values, at)
                nearest = _min(_max(values, envelope[0, at]), envelope[1, at])
                rest = _add(rest, _cost(values, nearest, power))

    band = lowest, highest, longest
    if n_channels == 1 and power == 2 and not is_ragged:  # compiled apart, without the branches
        _fill_table(query, batch, band, 1, 2.0, False)
    else:
        _fill_table(query, batch, band, n_channels, power, is_ragged)


@inlined_kernel
def set_lane(batch: Batch, lane: int, item: int, limit: float) -> None:
    """Put an item in the batch. A total above `limit` is of no interest."""
    batch.items[lane], batch.facts[_LIMIT, lane] = item, limit


@inlined_kernel
def distance_in(batch: Batch, lane: int, power: float) -> float:
    """The distance of a measured item, or infinity if its total is above its limit."""
    total = batch.totals[batch.lengths[lane], lane]
    if total > batch.facts[_LIMIT, lane]:
        return math.inf
    return math.sqrt(total) if power == 2 else total ** (1 / power)


@kernel
def measure_candidates(
    warping: Warping,
    queries: Floats,
    no_envelope: Floats,
    items: Floats,
    candidates: Integers,
    batch: Batch,
    out: Floats,
) -> None:
    for query in range(len(queries)):
        for start in range(0, candidates.shape[1], BATCH):
            size = min(BATCH, candidates.shape[1] - start)
            for lane in range(size):
                set_lane(batch, lane, candidates[query, start + lane], math.inf)
            measure_batch(warping, queries[query], no_envelope, items, batch, size)
            for lane in range(size):
                out[query, start + lane] = distance_in(batch, lane, warping.power)
