"""Hamming and Jaccard distance: the bits that differ, over all bits or over those set in either."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats
from hubkit.neighbors._rows import Rows, row_blocks
from hubkit.neighbors.metrics._base import Screens
from hubkit.neighbors.metrics._scipy import ScipyMetric

_VALUES_IN_CACHE = 2**16


@dataclass(frozen=True, repr=False)
class BitMetric(ScipyMetric):
    """SciPy's metric, which a search counts itself wherever the rows are bits."""

    over_union: bool = False  # Jaccard distance, for which any value but zero is a set bit

    screens = Screens.BITS
    bits_per_value = 1

    def are_bits(self, rows: Rows) -> bool:
        """Whether `as_bytes` keeps all that the distance depends on."""
        if self.over_union or rows.dtype == bool:
            return True
        values = rows.data[:, None] if sparse.issparse(rows) else rows
        parts = (values[block] for block in row_blocks(values, _VALUES_IN_CACHE))
        return all(((part == 0) | (part == 1)).all() for part in parts)

    def as_bytes(self, rows: Rows) -> NDArray[np.uint8]:
        """A few rows, with eight bits to a byte."""
        is_set = rows != 0
        return np.packbits(is_set.toarray() if sparse.issparse(rows) else is_set, axis=1)


@dataclass(frozen=True, repr=False)
class PackedBitMetric(BitMetric):
    """The same distances, between rows that `numpy.packbits` has made."""

    bits_per_value = 8

    def are_bits(self, rows: Rows) -> bool:
        return True

    def as_bytes(self, rows: Rows) -> NDArray[np.uint8]:
        return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.uint8)

    def pairwise(self, queries: Floats, items: Floats) -> Floats:
        octets = self.as_bytes(queries), self.as_bytes(items)
        unpacked = (np.unpackbits(rows, axis=1).astype(np.float64) for rows in octets)
        return ScipyMetric("jaccard" if self.over_union else "hamming").pairwise(*unpacked)

    def unit_cube_diameter(self, n_features: int) -> None:
        return None  # bytes cannot be scaled

    def check_rows(self, rows: Rows, name: str) -> None:
        if rows.dtype == np.uint8:
            return
        if rows.dtype == bool:
            raise ValueError(
                f"metric={self.name!r} takes bytes, but {name} holds booleans; pass "
                f"np.packbits({name}, axis=1), or use metric={self.name.removeprefix('packed_')!r}."
            )
        values = rows.data[:, None] if sparse.issparse(rows) else rows
        for block in row_blocks(values):
            part = values[block].astype(np.float64)
            if len(wrong := part[part != np.rint(part).clip(0, 255)]):
                raise ValueError(
                    f"metric={self.name!r} takes bytes from 0 to 255, as np.packbits gives them, "
                    f"but {name} holds {wrong[0]:g}; pass uint8 rows, and do not scale them. "
                    "Words of another integer type become bytes with .view(np.uint8)."
                )


BIT_METRICS = (
    BitMetric("hamming"),
    BitMetric("matching"),
    BitMetric("jaccard", over_union=True),
    PackedBitMetric("packed_hamming"),
    PackedBitMetric("packed_jaccard", over_union=True),
)
