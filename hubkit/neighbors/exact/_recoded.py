"""Exact search under a mixed metric.

Without gaps, such a distance is the Manhattan or Euclidean one of recoded rows, up to rounding. So
the fast search nominates, and the metric measures the nominees. Rounding would otherwise decide
between the many equal distances. A list is proven if the last nominee is further than its k-th by
more than rounding; any other query is measured against all items, as all are if an item has a gap.
"""

from collections.abc import Callable

import numpy as np

from hubkit._core import Floats, Integers
from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact._brute import BruteForce, NeighborLists
from hubkit.neighbors.exact._search import empty_lists, search_exactly
from hubkit.neighbors.metrics._compiled import EuclideanMetric, ManhattanMetric
from hubkit.neighbors.metrics._mixed_pairs import ColumnMetric
from hubkit.neighbors.metrics._pairs import rounding

FEWEST_PAIRS = 2**20  # fewer are measured sooner than they are recoded
FEWEST_QUERIES = 64
MOST_WIDENING = 8  # with more recoded columns for each feature, the fast search is the slower
SPARE_NOMINEES = 6


class MixedSearch:
    """`to_columns` turns rows into those that `metric` measures."""

    def __init__(
        self, items: Floats, metric: ColumnMetric, to_columns: Callable[[Floats], Floats]
    ) -> None:
        self._given, self._metric, self._to_columns = items, metric, to_columns
        self._items = to_columns(items)

    def search(
        self, queries: Floats, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> NeighborLists:
        rows = self._items if queries is self._given else self._to_columns(queries)
        indices, distances = empty_lists(len(rows), k)
        is_open = np.ones(len(rows), np.bool_)
        if len(rows) >= FEWEST_QUERIES and len(rows) * len(self._items) >= FEWEST_PAIRS:
            proven, lists = self._screened(rows, k, query_tags, item_tags, n_threads)
            indices[proven], distances[proven], is_open[proven] = *lists, False
        if is_open.any():
            everything = BruteForce(np.asfortranarray(self._items), self._metric)
            tags = read_only(query_tags[is_open])
            found = everything.search(rows[is_open], k, tags, item_tags, n_threads)
            indices[is_open], distances[is_open] = found
        return indices, distances

    def _screened(
        self, rows: Floats, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> tuple[Integers, NeighborLists]:
        """The queries whose lists the fast search proves, and those lists."""
        metric, items, depth = self._metric, self._items, k + k // 4 + SPARE_NOMINEES
        nothing = np.empty(0, np.int64), empty_lists(0, k)
        asked = np.flatnonzero(~np.isnan(rows).any(axis=1))
        if np.isnan(items).any() or len(asked) < FEWEST_QUERIES or 4 * depth > len(items):
            return nothing
        recoding = _Recoding(items, metric)
        if recoding.width > MOST_WIDENING * items.shape[1]:
            return nothing
        points = recoding.apply(items)
        query_points = points if rows is items else recoding.apply(rows[asked])
        plain = EuclideanMetric() if metric.squares else ManhattanMetric()
        nominees, rough = search_exactly(
            points, query_points, depth, plain, query_tags[asked], item_tags, n_threads
        )
        nominees[np.isinf(rough)] = 0  # a large group leaves a query too few; it is not proven
        measured = metric.candidate_distances(items, rows[asked], nominees, n_threads)
        order = np.lexsort((nominees, measured))[:, :k]
        indices, distances = (np.take_along_axis(a, order, axis=1) for a in (nominees, measured))
        # Each coordinate errs in proportion to its size, and each sum to the distance.
        sizes = np.abs(query_points).sum(axis=1) + np.abs(points).sum(axis=1).max()
        unit = 1.0 if metric.squares else metric.weights.sum()
        least = (rough[:, -1] - 4 * rounding(recoding.width) * sizes - 1e-150) / unit
        is_proven = np.isfinite(least) & (least > distances[:, -1])
        return asked[is_proven], (indices[is_proven], distances[is_proven])


class _Recoding:
    """Numeric columns times their scales, and a column for each category of the items.

    A category that the items lack comes out nearer to them than it is, which keeps the bound.
    """

    def __init__(self, items: Floats, metric: ColumnMetric) -> None:
        self._numeric = np.flatnonzero(~metric.is_nominal)
        self._origin = items[:, self._numeric].min(axis=0)
        self._scales = metric.scales
        self._height = 0.5**0.5 if metric.squares else 0.5
        self._categories = {j: np.unique(items[:, j]) for j in np.flatnonzero(metric.is_nominal)}
        widths = (len(known) if len(known) > 2 else 1 for known in self._categories.values())
        self.width = len(self._numeric) + sum(widths)

    def apply(self, rows: Floats) -> Floats:
        parts = [(rows[:, self._numeric] - self._origin) * self._scales[self._numeric]]
        for j, known in self._categories.items():
            if len(known) > 2:
                parts.append((rows[:, [j]] == known) * (self._scales[j] * self._height))
            else:
                parts.append((rows[:, [j]] == known[0]) * self._scales[j])
        return np.hstack(parts)
