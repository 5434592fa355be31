"""Metrics that kernels measure: the Minkowski family, cosine and inner product."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, blocks, run_tasks
from hubkit.neighbors._rows import (
    BLOCK_VALUES,
    Rows,
    csr_parts,
    kernel_rows,
    needs_no_copy,
    read_only,
    row_blocks,
    values_per_row,
)
from hubkit.neighbors.metrics import _pairs
from hubkit.neighbors.metrics._base import Metric, Screens
from hubkit.neighbors.metrics._sparse_pairs import Csr, measure_sparse_candidates

_CONVERTED = 2**18  # values made float64 at once, which stay in the cache
_SMALLEST_SQUARE = 1e-290  # below this, a square has lost digits to underflow


@dataclass(frozen=True, repr=False)
class CompiledMetric(Metric):
    """A subclass has a `kind` in `_pairs`, or kernels of its own behind the two `measure_`s."""

    cost = 1
    takes_sparse = True
    is_thread_safe = True

    @property
    def cache_key(self) -> str:
        return self.name

    def measure_dense(
        self, queries: Floats, items: Floats, candidates: NDArray[np.int64], out: Floats
    ) -> None:
        """Fill `out` with each query's distance to each of its candidates."""
        _pairs.measure_candidates(self.kind, self.power or 0.0, queries, items, candidates, out)

    def measure_sparse(
        self, queries: Csr, items: Csr, candidates: NDArray[np.int64], out: Floats
    ) -> None:
        """The same bits as `measure_dense`, from sparse rows."""
        measure_sparse_candidates(self.kind, self.power or 0.0, queries, items, candidates, out)

    def pairwise(self, queries: Floats, items: Floats) -> Floats:
        return self.all_distances(queries, items)

    def all_distances(self, queries: Rows, items: Rows) -> Floats:
        if not (sparse.issparse(items) or needs_no_copy(items)):
            parts = (read_only(items[block], np.float64) for block in row_blocks(items, _CONVERTED))
            return np.hstack([self.all_distances(queries, part) for part in parts])
        everything = np.tile(np.arange(items.shape[0]), (queries.shape[0], 1))
        return self.candidate_distances(items, queries, everything, 1)

    def candidate_distances(
        self, items: Rows, queries: Rows, candidates: NDArray[np.int64], n_threads: int
    ) -> Floats:
        out = np.empty(candidates.shape)
        is_sparse = sparse.issparse(items)
        in_place = is_sparse or needs_no_copy(items)
        if not in_place and candidates.shape[1] > (most := 1 + BLOCK_VALUES // items.shape[1]):
            for part in blocks(candidates.shape[1], most):
                out[:, part] = self.candidate_distances(
                    items, queries, candidates[:, part], n_threads
                )
            return out
        whole: Any = None
        if in_place:
            whole = csr_parts(items) if is_sparse else read_only(items, np.float64)

        def measure(block: slice) -> None:
            listed, rows = candidates[block], kernel_rows(queries[block], as_sparse=is_sparse)
            if is_sparse:
                self.measure_sparse(csr_parts(rows), whole, read_only(listed, np.int64), out[block])
                return
            source = whole
            if source is None:  # convert only the rows that this block needs
                source = read_only(items[listed.ravel()], np.float64)
                listed = np.arange(listed.size).reshape(listed.shape)
            self.measure_dense(rows, source, read_only(listed, np.int64), out[block])

        n_values = candidates.shape[1] * values_per_row(items)
        # The threads share one block of converted rows, or memory would grow with the cores.
        size = (8 * BLOCK_VALUES if in_place else BLOCK_VALUES // n_threads) // n_values
        run_tasks(measure, blocks(len(candidates), size), n_threads)
        return out


class ManhattanMetric(CompiledMetric):
    name, kind, power = "manhattan", _pairs.MANHATTAN, 1.0
    is_shift_invariant = True
    screens = Screens.TILES | Screens.BYTES | Screens.INVERTED | Screens.RESCALING

    def unit_cube_diameter(self, n_features: int) -> float:
        return float(n_features)


class EuclideanMetric(CompiledMetric):
    name, kind, power = "euclidean", _pairs.EUCLIDEAN, 2.0
    is_shift_invariant = True
    screens = Screens.TILES | Screens.PRODUCTS | Screens.INVERTED | Screens.RESCALING

    def unit_cube_diameter(self, n_features: int) -> float:
        return math.sqrt(n_features)


class ChebyshevMetric(CompiledMetric):
    name, kind, power = "chebyshev", _pairs.CHEBYSHEV, math.inf
    is_shift_invariant = True
    screens = Screens.TILES | Screens.RESCALING

    def unit_cube_diameter(self, n_features: int) -> float:
        return 1.0


@dataclass(frozen=True, repr=False)
class PowerMetric(CompiledMetric):
    """Minkowski distance with any other power."""

    name: str
    power: float = 0.0
    kind = _pairs.MINKOWSKI
    is_shift_invariant = True
    screens = Screens.TILES
    cost = 100

    def check_distances(self, farthest: Floats) -> None:
        # Infinite distances all tie, which would make hubs of the first rows.
        if np.isinf(farthest).any():
            raise ValueError(
                f"Minkowski distances with p={self.power:g} are too large for float64 on these "
                "rows; use a larger p."
            )


class InnerProductMetric(CompiledMetric):
    name, kind = "inner_product", _pairs.INNER_PRODUCT
    is_signed = True
    similarity_at_zero = 0.0
    screens = Screens.PRODUCTS | Screens.INVERTED


class CosineMetric(CompiledMetric):
    name, kind = "cosine", _pairs.COSINE
    is_angular = is_squared = True
    similarity_at_zero = 1.0
    screens = Screens.PRODUCTS | Screens.INVERTED

    def unit_cube_diameter(self, n_features: int) -> float:
        return 1.0

    def check_rows(self, rows: Rows, name: str) -> None:
        if sparse.issparse(rows):
            squares = np.asarray(rows.power(2).sum(axis=1)).ravel()
        else:
            parts = (rows[block] for block in row_blocks(rows))
            squares = np.concatenate([_squared_length_bounds(part) for part in parts])
        if squares.min() < _SMALLEST_SQUARE:
            raise ValueError(
                f"Row {squares.argmin()} of {name} is all zero, so its cosine distance is "
                "undefined; drop the row or choose another metric."
            )


def _squared_length_bounds(rows: NDArray[Any]) -> Floats:
    """A lower bound on each squared length. One value shows that most rows are long enough."""
    squares = np.square(rows[:, rows.shape[1] // 2], dtype=np.float64)
    if (is_short := squares < _SMALLEST_SQUARE).any():
        short = np.asarray(rows[is_short], np.float64)
        squares[is_short] = np.einsum("ij,ij->i", short, short)
    return squares
