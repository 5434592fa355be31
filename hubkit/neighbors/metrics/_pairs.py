"""The one distance of a pair of dense rows.

Feature f is added to lane f % 8, and the lanes are then added in a fixed order. Nothing is
reassociated or fused, so the bits are the same on every CPU.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import intrinsic, kernel
from hubkit.neighbors._vectors import (
    DOUBLES,
    I32,
    I64,
    LANES,
    absolute,
    address,
    call,
    constant,
    extent,
    inlined_kernel,
    load,
    outer_kernel,
    shuffle,
    splat,
    unpack,
)

# The numbers by which kernels know a metric.
MANHATTAN, EUCLIDEAN, CHEBYSHEV, MINKOWSKI, COSINE, INNER_PRODUCT = range(6)

Term = Callable[[Any, Any, Any], Any]


def rounding(width: int) -> float:
    """Twice the relative error of a float64 sum of `width` terms and 32 further operations."""
    return (width + 32) * 2.0**-52


def fold_lanes(lanes: list[Any], add: Callable[[Any, Any], Any]) -> Any:
    """Add eight partial sums in the fixed order."""
    while len(lanes) > 1:
        half = len(lanes) // 2
        lanes = [add(lanes[n], lanes[n + half]) for n in range(half)]
    return lanes[0]


def _sums(builder: Any, term: Term, row: Any, others: list[Any], width: Any) -> list[Any]:
    """Sum `term` over the features of `row` and each of `others`."""
    zeros = ir.Constant(DOUBLES, None)
    totals = [cgutils.alloca_once_value(builder, zeros) for _ in others]

    def add(read: Callable[[Any], Any]) -> None:
        values = read(row)
        for total, other in zip(totals, others, strict=True):
            added = term(builder, values, read(other))
            builder.store(builder.fadd(builder.load(total), added), total)

    whole = builder.and_(width, I64(-LANES))
    with cgutils.for_range_slice(builder, I64(0), whole, I64(LANES)) as (start, _):
        add(lambda pointer: load(builder, pointer, offset=start))
    left = splat(builder, builder.sub(width, whole))
    present = builder.icmp_signed("<", constant(I64, range(LANES)), left)

    def read_rest(pointer: Any) -> Any:
        rest = builder.bitcast(builder.gep(pointer, [whole]), DOUBLES.as_pointer())
        return call(builder, "llvm.masked.load.v8f64.p0", DOUBLES, rest, I32(8), present, zeros)

    add(read_rest)
    return [_fold_vector(builder, builder.load(total)) for total in totals]


def _fold_vector(builder: Any, lanes: Any) -> Any:
    """`fold_lanes` for the elements of one vector."""
    while half := lanes.type.count // 2:
        low, high = (shuffle(builder, lanes, lanes, range(n, n + half)) for n in (0, half))
        lanes = builder.fadd(low, high)
    return builder.extract_element(lanes, I32(0))


def _lane_sum(term: Term) -> Any:
    """An intrinsic `(A, i, B, j)` that sums `term` over row i of A and row j of B.

    A tuple of rows j gives a tuple of sums. That is faster: their additions overlap in the CPU.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        A, i, B, j = unpack(context, builder, signature, args)
        is_batch = isinstance(signature.return_type, types.UniTuple)
        rows = cgutils.unpack_tuple(builder, j) if is_batch else [j]
        others = [address(builder, B, row) for row in rows]
        sums = _sums(builder, term, address(builder, A, i), others, extent(builder, A, 1))
        return cgutils.pack_array(builder, sums) if is_batch else sums[0]

    @intrinsic
    def lane_sum(typing_context: Any, A: Any, i: Any, B: Any, j: Any) -> Any:
        if not all(M.layout == "C" and M.ndim == 2 and M.dtype == types.float64 for M in (A, B)):
            return None
        if isinstance(j, types.UniTuple):
            rows, sums = (types.UniTuple(kind, j.count) for kind in (types.int64, types.float64))
            return sums(A, types.int64, B, rows), codegen
        return types.float64(A, types.int64, B, types.int64), codegen

    return lane_sum


def absolute_difference(builder: Any, a: Any, b: Any) -> Any:
    """The term of Manhattan distance."""
    return absolute(builder, builder.fsub(a, b))


def squared_difference(builder: Any, a: Any, b: Any) -> Any:
    """The term of Euclidean distance."""
    difference = builder.fsub(a, b)
    return builder.fmul(difference, difference)


manhattan = _lane_sum(absolute_difference)
squared_euclidean = _lane_sum(squared_difference)
dot = _lane_sum(lambda builder, a, b: builder.fmul(a, b))


@kernel
def add_lanes(lanes: NDArray[Any]) -> float:
    """Add eight partial sums in the order that the intrinsics use."""
    even = (lanes[0] + lanes[4]) + (lanes[2] + lanes[6])
    return even + ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]))


@kernel
def cosine_from_dots(product: float, square_a: float, square_b: float) -> float:
    """One root of the product gives equal rows exactly 0; two roots avoid overflow."""
    both = square_a * square_b
    norms = math.sqrt(both) if 1e-300 < both < 1e300 else math.sqrt(square_a) * math.sqrt(square_b)
    return min(max(1.0 - product / norms, 0.0), 2.0)


@outer_kernel
def chebyshev(A: NDArray[Any], i: int, B: NDArray[Any], j: int) -> float:
    largest = 0.0
    for feature in range(A.shape[1]):
        largest = max(largest, abs(A[i, feature] - B[j, feature]))
    return largest


@outer_kernel
def minkowski(A: NDArray[Any], i: int, B: NDArray[Any], j: int, p: float) -> float:
    """Summed in feature order, since the powers cost far more than the additions."""
    total = 0.0
    for feature in range(A.shape[1]):
        total += abs(A[i, feature] - B[j, feature]) ** p
    if 1e-280 < total < 1e300:
        return total ** (1.0 / p)
    # A large p overflows or underflows, so measure in units of the largest difference.
    unit, total = chebyshev(A, i, B, j), 0.0
    if unit == 0.0:
        return 0.0
    for feature in range(A.shape[1]):
        total += (abs(A[i, feature] - B[j, feature]) / unit) ** p
    return unit * total ** (1.0 / p)


@inlined_kernel
def distance(kind: int, p: float, A: NDArray[Any], i: int, B: NDArray[Any], j: int) -> float:
    """The distance from row i of A to row j of B under a `Metric`'s `kind` and `power`."""
    if kind == MANHATTAN:
        return manhattan(A, i, B, j)
    if kind == EUCLIDEAN:
        return math.sqrt(squared_euclidean(A, i, B, j))
    if kind == COSINE:
        return cosine_from_dots(dot(A, i, B, j), dot(A, i, A, i), dot(B, j, B, j))
    if kind == INNER_PRODUCT:
        return 0.0 - dot(A, i, B, j)
    if kind == CHEBYSHEV:
        return chebyshev(A, i, B, j)
    return minkowski(A, i, B, j, p)


@outer_kernel
def measure_candidates(
    kind: int,
    p: float,
    queries: NDArray[Any],
    items: NDArray[Any],
    candidates: NDArray[Any],
    out: NDArray[Any],
) -> None:
    """Fill `out` with each query's distance to each of its candidates."""
    for query in range(len(candidates)):
        for at in range(candidates.shape[1]):
            out[query, at] = distance(kind, p, queries, query, items, candidates[query, at])


@inlined_kernel
def four_distances(
    kind: int, X: NDArray[Any], row: int, items: tuple[int, ...]
) -> tuple[float, ...]:
    """The distances from one row to four, for the metrics with `Screens.RESCALING`."""
    if kind == MANHATTAN:
        return manhattan(X, row, X, items)
    if kind == EUCLIDEAN:
        a, b, c, d = squared_euclidean(X, row, X, items)
        return math.sqrt(a), math.sqrt(b), math.sqrt(c), math.sqrt(d)
    a, b = chebyshev(X, row, X, items[0]), chebyshev(X, row, X, items[1])
    return a, b, chebyshev(X, row, X, items[2]), chebyshev(X, row, X, items[3])
