"""Distances that the user has measured."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.metrics._base import Metric

_ROUNDING = 1e-5  # distances from single-precision products fall this far below zero


@dataclass(frozen=True, repr=False)
class PrecomputedMetric(Metric):
    name = "precomputed"
    is_precomputed = True
    cost = 0
    is_thread_safe = True

    @property
    def cache_key(self) -> str:
        return self.name

    def all_distances(self, queries: Rows, items: Rows) -> NDArray[Any]:
        return queries if queries.min(initial=0) >= 0 else np.maximum(queries, 0)

    def candidate_distances(
        self, items: Rows, queries: Rows, candidates: NDArray[np.int64], n_threads: int
    ) -> Floats:
        distances = np.take_along_axis(np.asarray(queries), candidates, axis=1)
        return np.maximum(distances.astype(np.float64), 0)

    def check_items(self, items: Rows) -> None:
        super().check_items(items)
        if items.shape[0] != items.shape[1]:
            raise ValueError(
                f"metric='precomputed' needs a square matrix, got shape {items.shape}."
            )
        # Only a diagonal of ones tells: a large one is a common way to mask the point itself.
        if np.allclose(items.diagonal(), 1) and items.max() < 1 + 1e-5 and items.min() < 1 - 1e-5:
            raise ValueError(
                "X is largest on its diagonal, where it is 1, so it holds similarities; "
                "metric='precomputed' takes distances, such as 1 - X."
            )

    def check_rows(self, rows: Rows, name: str) -> None:
        if sparse.issparse(rows):
            raise ValueError(
                "metric='precomputed' takes a dense matrix of all distances; for a sparse "
                "graph use NeighborGraph.from_sparse."
            )
        if rows.min() >= 0:
            return
        # A median, since a huge diagonal may mask the point itself.
        typical = float(np.median(rows[rows.min(axis=1).argmin()]))
        if rows.min() < -min(_ROUNDING * max(1.0, typical), 0.01 * typical):
            # scikit-learn's checks look for the first four words.
            raise ValueError(
                f"Negative values in data: {name} holds a negative value ({rows.min():g}), but "
                "metric='precomputed' takes distances; convert similarities."
            )
