"""The one distance of a pair of rows with nominal columns and gaps.

Terms are added in column order. Items lie column by column, so that many are measured at once.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, blocks, kernel, run_tasks
from hubkit.neighbors._rows import BLOCK_VALUES, read_only
from hubkit.neighbors.metrics._base import Metric

_TILE = 512  # items whose sums stay in the fastest cache


@dataclass(frozen=True, repr=False, eq=False)
class ColumnMetric(Metric):
    """A mixed metric on rows that have one column for each term.

    A term is the column's `scale` times the difference, or for a nominal one times [a != b]. With
    `squares`, a gap's term is the column's `weight`, and the distance is the root of the sum of
    squares. Otherwise it is the sum over the columns with no gap, divided by their weights.
    """

    name: str
    squares: bool
    is_nominal: NDArray[np.bool_]
    scales: Floats
    weights: Floats
    is_thread_safe = True

    def all_distances(self, queries: Floats, items: Floats) -> Floats:
        out = np.empty((len(queries), len(items)))
        columns = read_only(items.T)  # no copy, for items in Fortran order
        _measure_all(self._terms(), read_only(queries), columns, out, np.empty((2, _TILE)))
        return out

    def candidate_distances(
        self, items: Floats, queries: Floats, candidates: Integers, n_threads: int
    ) -> Floats:
        out, items, terms = np.empty(candidates.shape), read_only(items), self._terms()

        def measure(block: slice) -> None:
            listed = read_only(candidates[block], np.int64)
            _measure_candidates(terms, read_only(queries[block]), items, listed, out[block])

        size = 8 * BLOCK_VALUES // (candidates.shape[1] * items.shape[1])
        run_tasks(measure, blocks(len(candidates), size), n_threads)
        return out

    def _terms(self) -> tuple[Any, ...]:
        return self.squares, *map(read_only, (self.is_nominal, self.scales, self.weights))


@kernel(forceinline=True)
def _term(a: float, b: float, is_nominal: bool, scale: float) -> float:
    """NaN for a gap."""
    difference = abs(a - b)
    if is_nominal:
        return scale if difference > 0 else difference
    return difference * scale


@kernel(forceinline=True)
def _distance(squares: bool, total: float, shared: float) -> float:
    if squares:
        return math.sqrt(total)
    return total / shared if shared > 0 else 1.0


@kernel
def _measure_all(
    terms: tuple[Any, ...], queries: Floats, columns: Floats, out: Floats, sums: Floats
) -> None:
    squares, is_nominal, scales, weights = terms
    totals, shared = sums[0], sums[1]
    for start in range(0, columns.shape[1], _TILE):
        size = min(_TILE, columns.shape[1] - start)
        for query in range(len(queries)):
            for at in range(size):
                totals[at] = shared[at] = 0.0
            for j in range(len(columns)):
                a, nominal, scale, weight = queries[query, j], is_nominal[j], scales[j], weights[j]
                values = columns[j, start : start + size]
                if squares:
                    for at in range(size):
                        term = _term(a, values[at], nominal, scale)
                        totals[at] += term * term if term >= 0 else weight
                elif not math.isnan(a):
                    for at in range(size):
                        term = _term(a, values[at], nominal, scale)
                        totals[at] += term if term >= 0 else 0.0
                        shared[at] += weight if term >= 0 else 0.0
            distances = out[query, start : start + size]
            for at in range(size):
                distances[at] = _distance(squares, totals[at], shared[at])


@kernel
def _measure_candidates(
    terms: tuple[Any, ...], queries: Floats, items: Floats, candidates: Integers, out: Floats
) -> None:
    squares, is_nominal, scales, weights = terms
    for query in range(len(candidates)):
        for at in range(candidates.shape[1]):
            item, total, shared = candidates[query, at], 0.0, 0.0
            for j in range(items.shape[1]):
                term = _term(queries[query, j], items[item, j], is_nominal[j], scales[j])
                if squares:
                    total += term * term if term >= 0 else weights[j]
                elif term >= 0:
                    total, shared = total + term, shared + weights[j]
            out[query, at] = _distance(squares, total, shared)
