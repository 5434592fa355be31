"""Rows as the approximate libraries take them: distinct, and in float32 without needless loss."""

import numpy as np
import xxhash
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import row_norms

from hubkit._core import Picklable
from hubkit.neighbors._rows import Rows, kernel_rows, row_blocks
from hubkit.neighbors.metrics._base import Metric

_SAMPLE_ROWS = 1000
_LARGEST = 1e15  # squares of it still add up within float32


def first_copies(rows: Rows) -> NDArray[np.int64]:
    """For each row, the first row with the same values."""
    if sparse.issparse(rows):
        spans = (slice(*span) for span in zip(rows.indptr, rows.indptr[1:], strict=False))
        contents = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
    else:
        contents = (row.tobytes() for row in np.asarray(rows))
    digests = np.fromiter(map(xxhash.xxh3_128_digest, contents), "S16", rows.shape[0])
    _, first, vector_of = np.unique(digests, return_index=True, return_inverse=True)
    return first[vector_of]


class SinglePrecision(Picklable):
    """A shift and a scale that keep the order of distances, fitted on the items.

    In float32, a large offset would swallow the differences and a large scale would overflow.
    """

    def __init__(self, items: Rows, metric: Metric, *, keep_sparse: bool) -> None:
        self.keep_sparse = keep_sparse and sparse.issparse(items)
        self.unit_rows = metric.is_angular
        sample = self._float64(items[:: max(1, items.shape[0] // _SAMPLE_ROWS)])
        may_shift = not self.keep_sparse and (metric.is_shift_invariant or self.unit_rows)
        self.centre = np.median(sample, axis=0) if may_shift else 0.0
        sizes = np.abs(sample.data if self.keep_sparse else sample - self.centre)
        self.scale = 2.0 ** -np.round(np.log2(np.median(sizes[sizes > 0]))) if sizes.any() else 1.0

    def __call__(self, rows: Rows) -> Rows:
        if self.keep_sparse:
            converted = self._float64(rows) * self.scale
            np.clip(converted.data, -_LARGEST, _LARGEST, out=converted.data)
            return converted.astype(np.float32)
        converted = np.empty(rows.shape, np.float32)
        for block in row_blocks(rows):
            scaled = (self._float64(rows[block]) - self.centre) * self.scale
            converted[block] = np.clip(scaled, -_LARGEST, _LARGEST)
        return converted

    def _float64(self, rows: Rows) -> Rows:
        rows = kernel_rows(rows, as_sparse=self.keep_sparse)
        if not self.unit_rows:
            return rows
        # scikit-learn's normalize would leave very short rows as they are.
        lengths = row_norms(rows)
        if not self.keep_sparse:
            return rows / lengths[:, None]
        unit = rows.copy()
        unit.data /= np.repeat(lengths, np.diff(rows.indptr))
        return unit
