"""One dense search, which several methods may each solve a part of, and the lists that they fill.

A list is kept in (distance, row) order without a branch. That order is total, so the final lists
do not depend on the order in which items are offered.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from hubkit._core import blocks, intrinsic
from hubkit.neighbors._rows import read_only
from hubkit.neighbors._vectors import (
    I64,
    LANES,
    address,
    aligned_empty,
    as_bits,
    extent,
    larger,
    load,
    round_up,
    shuffle,
    smaller,
    splat,
    store,
    unpack,
)

NO_ITEM = np.iinfo(np.int64).max
SMALL_TASK = 32  # queries; fewer are not worth waking a thread for


@dataclass
class DenseJob:
    """The arguments of `ExactMethod.search`, and the lists found so far."""

    queries: NDArray[Any]  # of a stored type
    k: int
    query_tags: NDArray[np.int64]
    item_tags: NDArray[np.int64]
    n_threads: int
    indices: NDArray[np.int64] = field(init=False)
    distances: NDArray[np.float64] = field(init=False)

    def __post_init__(self) -> None:
        self.indices = np.empty((len(self.queries), self.k), np.int64)
        self.distances = np.empty((len(self.queries), self.k))

    def part(self, block: slice) -> "DenseJob":
        """The job of some consecutive queries, which writes into this one's lists."""
        if block == slice(0, len(self.queries)):
            return self
        part = copy(self)
        part.queries, part.query_tags = self.queries[block], self.query_tags[block]
        part.indices, part.distances = self.indices[block], self.distances[block]
        return part

    def blocks(self, n_queries: int, size: int, unit: int) -> list[slice]:
        """Tasks of about `size` queries, in whole units, and smaller if a thread would idle."""
        n_tasks = -(-n_queries // (max(size, unit) * self.n_threads)) * self.n_threads
        size = max(-(-n_queries // n_tasks), min(size, SMALL_TASK), 1)
        return blocks(n_queries, round_up(size, unit))

    def rows(self, asked: NDArray[np.int64]) -> NDArray[np.float64]:
        """A task's queries, as float64. Copying wide rows would cost a tenth of their search."""
        if len(asked) and (np.diff(asked) == 1).all():
            return read_only(self.queries[asked[0] : asked[-1] + 1], np.float64)
        return read_only(self.queries.take(asked, axis=0), np.float64)

    def record(
        self, asked: NDArray[np.int64], rows: NDArray[np.int64], distances: NDArray[np.float64]
    ) -> None:
        """Keep the lists of the queries `asked`, without their padding."""
        self.indices[asked] = rows[: len(asked), : self.k]
        self.distances[asked] = distances[: len(asked), : self.k]


def open_lists(n_lists: int, k: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Rows and distances that any item displaces, padded to whole vectors."""
    shape = n_lists, round_up(k, LANES)
    rows, distances = aligned_empty(shape, np.int64), aligned_empty(shape, np.float64)
    rows[:], distances[:] = NO_ITEM, np.inf
    return rows, distances


def _precedes(builder: Any, first: Any, second: Any) -> Any:
    (distance, row), (other_distance, other_row) = first, second
    wins_tie = builder.and_(
        builder.fcmp_ordered("==", distance, other_distance),
        builder.icmp_signed("<", row, other_row),
    )
    return builder.or_(builder.fcmp_ordered("<", distance, other_distance), wins_tie)


@intrinsic
def precedes(typing_context: Any, distance: Any, row: Any, last: Any, last_row: Any) -> Any:
    """A bit for each lane where (distance, row) < (last, last_row). Numbers fill every lane."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [splat(builder, arg) for arg in args]
        return as_bits(builder, _precedes(builder, vectors[:2], vectors[2:]))

    return types.int64(distance, row, last, last_row), codegen


@intrinsic
def offer(typing_context: Any, rows: Any, distances: Any, at: Any, row: Any, distance: Any) -> Any:
    """Insert an item into list `at`, if it precedes the list's end."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows, distances, at, row, distance = unpack(context, builder, signature, args)
        offered = splat(builder, distance), splat(builder, row)
        carries = [cgutils.alloca_once_value(builder, vector) for vector in offered]

        def shifted(vector: Any, carry: Any) -> Any:
            previous = builder.load(carry)
            builder.store(vector, carry)
            return shuffle(builder, previous, vector, range(LANES - 1, 2 * LANES - 1))

        # An entry that moves is replaced by the later of the item and the entry before it.
        with cgutils.for_range_slice(builder, I64(0), extent(builder, rows, 1), I64(LANES)) as loop:
            places = [address(builder, array, at, loop[0]) for array in (distances, rows)]
            held = [load(builder, place) for place in places]
            later = shifted(larger(builder, held[0], offered[0]), carries[0])
            store(builder, smaller(builder, held[0], later), places[0])
            moves = _precedes(builder, offered, held)
            later = shifted(builder.select(moves, held[1], offered[1]), carries[1])
            store(builder, builder.select(moves, later, held[1]), places[1])

    return types.none(rows, distances, types.int64, types.int64, types.float64), codegen
