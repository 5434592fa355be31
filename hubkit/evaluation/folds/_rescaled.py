"""A fold's neighbour lists when each fold scales the features a little differently.

Both scalers multiply each feature by a weight and shift it. Let r be the least ratio of a fold's
weight to the weight fitted on all rows. Under a norm, a pair's distance in the fold is then at
least r times its distance d in the graph of all rows. So a row's candidates are measured in the
order of that graph until r·d, less an allowance for rounding, exceeds the k-th best distance: no
row further down, or off the list, can enter. A list that ends sooner is searched again.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import check_array

from hubkit._core import Floats, Integers, blocks, run_tasks, thread_count, varies
from hubkit.evaluation.folds._drawn import shared_graph
from hubkit.evaluation.folds._filtering import FoldLists, filter_lists
from hubkit.evaluation.folds._fold import Fold, take_rows
from hubkit.neighbors import (
    Screens,
    aligned_empty,
    four_distances,
    outer_kernel,
    read_only,
    resolve_metric,
)
from hubkit.preprocessing import DeviationScaler, RangeScaler
from hubkit.search import SearchSpec

_DTYPES = (np.float64, np.float32, np.float16)  # those that the scalers keep
_TERMS_PER_TASK = 2**22
_EXTREME_ROWS = 4  # kept at each end of a column; a test fold seldom takes them all
_BATCH = 4  # distances summed side by side, since one sum mostly waits for its own additions


def can_rescale(X: Any, steps: list[Any], search: SearchSpec) -> bool:
    """Whether the bound holds for these features, transformers and metric."""
    return (
        not sparse.issparse(X)
        and len(steps) == 1
        and type(steps[0]) in (RangeScaler, DeviationScaler, MinMaxScaler, StandardScaler)
        and steps[0].get_params() == type(steps[0])().get_params()
        and Screens.RESCALING in resolve_metric(search.metric).screens
    )


class RescaledGraph:
    """The shortcut for min-max and standard scaling."""

    def __init__(self, X: Any, scaler: Any, search: SearchSpec, depth: int, share: float) -> None:
        self._is_minmax = isinstance(scaler, MinMaxScaler)
        self._scaler_type = type(scaler)
        self._kind, self._n_jobs = resolve_metric(search.metric).kind, search.n_jobs
        values = check_array(X, dtype=_DTYPES, order="C")
        # A data frame's layout decides the last bit of a mean, so it is kept for that.
        self._X = values if self._is_minmax else X
        self._epsilon = float(np.finfo(values.dtype).eps)
        self._extremes = low, high = np.array([values.min(axis=0), values.max(axis=0)])
        if self._is_minmax:
            count = min(_EXTREME_ROWS, len(values))
            ranked = np.argpartition(values, (count - 1, -count), axis=0)
            self._extreme_rows = np.array([ranked[:count], ranked[-count:]])
            self._extreme_values = values[self._extreme_rows, np.arange(values.shape[1])]
        fitted = clone(scaler).fit(self._X)
        scale = fitted.scale_.astype(np.float64)
        self._weights = scale if self._is_minmax else 1 / scale
        self._varies = (low < high) & (self._weights > 0)
        self._magnitudes = np.maximum(-low, high).astype(np.float64)[self._varies]
        # Unread candidates cost little, and a list that runs out costs a search.
        self._graph = shared_graph(search, fitted.transform(self._X), 2 * depth + 10, share)

    def lister(self, fold: Fold) -> Callable[[Integers, int], FoldLists]:
        if self._is_minmax:
            extremes = self._training_extremes(fold)
            if np.array_equal(extremes, self._extremes):
                return partial(filter_lists, self._graph, fold.positions)
            drops_noise = self._scaler_type is RangeScaler
            features, weights = _min_max_scaled(self._X, extremes, drops_noise)
        else:
            scaler = self._scaler_type().fit(take_rows(self._X, fold.train))
            features, weights = scaler.transform(self._X), 1 / scaler.scale_.astype(np.float64)
        features = read_only(features, np.float64)
        return partial(self._lists, features, self._bound(weights), fold.positions)

    def _training_extremes(self, fold: Fold) -> NDArray[Any]:
        """Each column's least and greatest value among the training rows."""
        (lows, highs), stays = self._extreme_values, fold.positions[self._extreme_rows] >= 0
        low = lows.min(axis=0, where=stays[0], initial=np.inf)
        high = highs.max(axis=0, where=stays[1], initial=-np.inf)
        lost = np.flatnonzero(np.isinf(low) | np.isinf(high))
        values = self._X.take(lost, axis=1).take(fold.train, axis=0)
        low[lost], high[lost] = values.min(axis=0), values.max(axis=0)
        return np.array([low, high])

    def _bound(self, weights: NDArray[Any]) -> tuple[float, float]:
        """r and an allowance, such that a measured distance is at least r·d - allowance."""
        own, shared = np.array([weights, self._weights], np.float64)[:, self._varies]
        ratio = float((own / shared).min(initial=1.0))
        # Scaling errs by under 12 epsilons of a feature's largest magnitude times its weight, in
        # each of the two rows. The other terms cover the sum over features, and underflow.
        allowance = 32 * self._epsilon * float(self._magnitudes @ (own + ratio * shared)) + 1e-150
        return ratio * (1 - 1e-15 * (len(own) + 8)), allowance

    def _lists(
        self,
        features: Floats,
        bound: tuple[float, float],
        positions: Integers,
        rows: Integers,
        depth: int,
    ) -> FoldLists:
        indices, distances = np.empty((len(rows), depth), np.int64), np.empty((len(rows), depth))
        is_short = np.empty(len(rows), np.bool_)
        graph = self._graph.indices, self._graph.distances

        def measure(block: slice) -> None:
            out = indices[block], distances[block], is_short[block]
            batch = np.empty(_BATCH, np.int64)
            _remeasure(self._kind, features, graph, bound, positions, rows[block], batch, out)

        tasks = blocks(len(rows), _TERMS_PER_TASK // (depth * (features.shape[1] + 32)))
        run_tasks(measure, tasks, thread_count(self._n_jobs))
        return indices, distances, np.flatnonzero(is_short)


def _min_max_scaled(X: NDArray[Any], extremes: NDArray[Any], drops_noise: bool) -> tuple[Any, Any]:
    """The rows and weights that the scaler gives, bit for bit, without its checks and copy."""
    low, high = extremes
    ranges = high - low
    ranges[ranges < 10 * np.finfo(X.dtype).eps] = 1
    weights = 1 / ranges
    if drops_noise:
        weights[(low < high) & ~varies(low, high)] = 0
    scaled = np.multiply(X, weights, out=aligned_empty(X.shape, X.dtype))
    scaled -= low * weights
    return scaled, weights


@outer_kernel
def _remeasure(
    kind: int,
    features: Floats,
    graph: tuple[Integers, Floats],
    bound: tuple[float, float],
    positions: Integers,
    rows: Integers,
    batch: Integers,
    out: tuple[Integers, Floats, NDArray[np.bool_]],
) -> None:
    """Fill the lists of `rows`, and mark those that the bound does not prove."""
    (candidates, shared_distances), (ratio, allowance) = graph, bound
    indices, distances, is_short = out
    depth, width = indices.shape[1], candidates.shape[1]
    lists_every_row = width == len(candidates) - 1
    for query in range(len(rows)):
        row, kept, rank, is_proven = rows[query], 0, 0, False
        while rank < width and not is_proven:
            size = 0
            while size < _BATCH and rank < width:
                batch[size] = candidates[row, rank]
                size += positions[batch[size]] >= 0
                rank += 1
            for spare in range(size, _BATCH):
                batch[spare] = row
            measured = four_distances(kind, features, row, (batch[0], batch[1], batch[2], batch[3]))
            for member in range(size):
                distance, position = measured[member], positions[batch[member]]
                at = kept  # the order hardly changes, so this insertion is short
                while at > 0 and (distance, position) < (
                    distances[query, at - 1],
                    indices[query, at - 1],
                ):
                    if at < depth:
                        indices[query, at] = indices[query, at - 1]
                        distances[query, at] = distances[query, at - 1]
                    at -= 1
                if at < depth:
                    indices[query, at], distances[query, at] = position, distance
                kept = min(kept + 1, depth)
            # Rows that are off the list are no nearer than its last.
            least = ratio * shared_distances[row, min(rank, width - 1)] - allowance
            is_proven = kept == depth and least > distances[query, depth - 1]
        is_short[query] = not (is_proven or (lists_every_row and kept == depth))
