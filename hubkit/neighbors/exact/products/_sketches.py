"""What is multiplied for every pair: a row's codes, or something smaller that is made from them.

A sketch turns the codes of a direction u into whole numbers z, a step s and an error E, such that

    u(q)·u(x) ≤ s(q)·s(x)·(z(q)·z(x)) + E(q) + E(x) + E(q)·E(x).

For all but a prefix, the bound holds from below too, with the errors subtracted.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats
from hubkit.neighbors._vectors import outer_kernel
from hubkit.neighbors.exact.products._multiply import (
    INT16,
    PANEL,
    RUN,
    ByteFormat,
    Precision,
    all_products,
    as_panels,
    padded_length,
)
from hubkit.neighbors.metrics._pairs import rounding

WIDEST = 2**15  # features in bytes or a prefix, whose sums and codes then keep within their types


class Sketched(NamedTuple):
    """A row for each row of codes. Words past the sketch's `n_words` are zero."""

    words: NDArray[Any]
    steps: Floats | float
    errors: Floats | float
    starts: NDArray[Any] | None = None


class Sketch:
    """`precision` is that of the codes. If it `keeps_codes`, they bound the pairs it passes."""

    precision = INT16
    keeps_codes = False

    @property
    def offset(self) -> int:
        """What is added to each byte of an item."""
        return 0

    def n_words(self, width: int) -> int:
        raise NotImplementedError

    def row_bytes(self, width: int) -> int:
        """The memory that a row's sketch and codes take."""
        words = self.n_words(width) * np.dtype(self.precision.word).itemsize
        return words + (2 * padded_length(width) if self.keeps_codes else 0)

    def __call__(self, codes: NDArray[Any], width: int, errors: Floats) -> Sketched:
        """Sketch padded codes, whose `width` features lie within `errors` of their directions."""
        raise NotImplementedError


@dataclass(frozen=True)
class Whole(Sketch):
    """The codes themselves."""

    precision: Precision = INT16

    def n_words(self, width: int) -> int:
        return -(-width // 2) if self.precision == INT16 else width

    def __call__(self, codes: NDArray[Any], width: int, errors: Floats) -> Sketched:
        errors = errors + (1 + errors) * self.precision.error(width) / 2
        return Sketched(codes.view(self.precision.word), 1 / self.precision.scale, errors)


@dataclass(frozen=True)
class Bytes(Sketch):
    """The codes rounded again, each row with the finest step that the format allows."""

    format: ByteFormat
    keeps_codes: bool = True

    @property
    def offset(self) -> int:
        return self.format.offset

    def n_words(self, width: int) -> int:
        return -(-width // 4)

    def __call__(self, codes: NDArray[Any], width: int, errors: Floats) -> Sketched:
        found = np.empty(codes.shape, np.int8)
        half_sums = np.empty((len(codes), -(-width // (4 * RUN)), 2), np.int32)
        stretches, moved = np.empty((2, len(codes)))
        # One row with a much finer step than the rest would loosen the bound that they share.
        most = self.format.typical * math.sqrt(width) / INT16.scale
        limits = float(self.format.largest), self.format.longest_half, most
        _round_to_bytes(codes, limits, _IN_SECOND_HALF, found, half_sums, stretches, moved)
        steps = 1 / (stretches * INT16.scale)
        # In float32, the sum of squares is within 2⁻¹⁶ of itself and each term within 10⁻⁵.
        errors = errors + steps * (1.0001 * moved + 1e-5 * math.sqrt(width))
        return Sketched(found.view(np.int32), steps, errors, self.format.starts(half_sums))


_IN_SECOND_HALF = np.tile(np.array([0, 0, 1, 1], np.float32), RUN)


@outer_kernel(fastmath=True)
def _round_to_bytes(
    codes: NDArray[np.int16],
    limits: tuple[float, float, float],
    in_second_half: NDArray[np.float32],
    found: NDArray[np.int8],
    half_sums: NDArray[np.int32],
    stretches: Floats,
    moved: Floats,
) -> None:
    """Give each row's bytes, their sums, its factor, and the length by which rounding moved it."""
    largest, longest_half, most = limits
    zero, size = np.float32(0), len(in_second_half)
    for row in range(len(codes)):
        peak, longest = np.int16(1), np.float32(1)
        for at in range(codes.shape[1]):
            peak = max(peak, np.int16(abs(codes[row, at])))
        for run in range(half_sums.shape[1]):
            part, both, second = codes[row, run * size : (run + 1) * size], zero, zero
            for at in range(len(part)):
                square = np.float32(part[at]) * np.float32(part[at])
                both += square
                second += square * in_second_half[at]
            longest = max(longest, second, both - second)
        stretch = np.float32(min(largest / peak, longest_half / math.sqrt(longest), most))
        total = 0.0
        for run in range(half_sums.shape[1]):
            part, out = codes[row, run * size : (run + 1) * size], found[row, run * size :]
            both = second = squares = zero
            for at in range(len(part)):
                exact = np.float32(part[at]) * stretch
                code = np.rint(exact)
                out[at] = code
                both += code
                second += code * in_second_half[at]
                squares += (exact - code) * (exact - code)
            half_sums[row, run, 0], half_sums[row, run, 1] = both - second, second
            total += float(squares)
        stretches[row], moved[row] = stretch, math.sqrt(total)


class Prefix(Sketch):
    """A direction's coordinates on a few axes, and the length of the rest as one more.

    Let the axes be the rows of W, of norm at most 1. Then I − WᵀW is positive semidefinite, and by
    Cauchy-Schwarz under it u·v ≤ Wu·Wv + t(u)·t(v), where t(u)² ≥ abs(u)² − abs(Wu)². So any axes
    are correct, and principal ones make the bound tight.
    """

    keeps_codes = True

    def __init__(self, axes: Floats) -> None:
        """There is one axis fewer than a multiple of `GROUP`."""
        words = _as_codes(axes).view(np.int32)
        self.panels = np.ascontiguousarray(as_panels(words))
        gram = all_products(words, None, self.panels)
        # W is the rounded axes over this, which by Gershgorin's theorem exceeds their norm.
        self.norm = math.sqrt(np.abs(gram.astype(np.int64)).sum(axis=1).max() + 1)

    def n_words(self, width: int) -> int:
        return len(self.panels) * PANEL // 2

    def __call__(self, codes: NDArray[Any], width: int, errors: Floats) -> Sketched:
        found = all_products(codes.view(np.int32), None, self.panels) / (self.norm * INT16.scale)
        slack = rounding(width)
        moved = math.sqrt(width) / (2 * INT16.scale) + 4 * slack  # the farthest that is from Wu
        shortest = np.maximum(np.sqrt(np.einsum("ij,ij->i", found, found)) - moved, 0)
        found[:, -1] = np.sqrt(np.maximum(1 + 2 * slack - shortest**2, 0))
        # With t too large, (Wu, t) is longer than 1, and errors count for as much more.
        error = (1 + 3 * moved) * (moved + math.sqrt(found.shape[1]) / (2 * INT16.scale))
        found *= INT16.scale
        words = np.rint(found, out=found).astype(np.int16).view(np.int32)
        return Sketched(words, 1 / INT16.scale, error)


def principal_axes(codes: NDArray[np.int16], count: int) -> Floats:
    """Roughly the leading axes of some rows of codes, by two steps of orthogonal iteration."""
    by_row, by_feature = (
        np.ascontiguousarray(as_panels(_as_codes(side).view(np.int32))) for side in (codes, codes.T)
    )
    axes = codes[:count].astype(np.float64)
    for _ in range(2):
        for panels in (by_row, by_feature):
            axes /= np.sqrt(np.einsum("ij,ij->i", axes, axes) + 1e-300)[:, None]
            axes = all_products(_as_codes(axes).view(np.int32), None, panels).astype(np.float64)
        _orthonormalize(axes)
    return axes[:count, : codes.shape[1]]


def _orthonormalize(axes: Floats) -> None:
    """Gram-Schmidt, since LAPACK would start BLAS's threads. A dependent axis becomes zero."""
    for at, axis in enumerate(axes):
        for _ in range(2):  # one pass leaves nearly dependent axes askew
            axis -= np.einsum("i,ij->j", np.einsum("ij,j->i", axes[:at], axis), axes[:at])
        length = math.sqrt(np.einsum("i,i", axis, axis))
        axis *= 1 / length if length > 1 else 0.0  # it began as whole numbers


def _as_codes(rows: NDArray[Any]) -> NDArray[np.int16]:
    """Padded rows, all scaled alike so that the longest has the length of int16 codes."""
    rows = rows.astype(np.float64)
    rows *= INT16.scale / math.sqrt(np.einsum("ij,ij->i", rows, rows).max() + 1e-200)
    codes = np.zeros((padded_length(len(rows)), padded_length(rows.shape[1])), np.int16)
    codes[: len(rows), : rows.shape[1]] = np.rint(rows, out=rows)
    return codes
