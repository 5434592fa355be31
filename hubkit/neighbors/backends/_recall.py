"""The recall of approximate lists, against exact search on a seeded sample of the queries."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hubkit._core import content_hash, kernel, warn
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.exact._search import Request, search_exactly
from hubkit.neighbors.metrics._base import Metric

# A row's recall deviates by at most 0.5, and in practice under 0.3: the mean is within 0.02.
RECALL_SAMPLE = 2500


class RecallSample:
    """Some queries of a job. It outlives the search, so it holds no index."""

    def __init__(
        self,
        items: Rows,
        items_hash: str,
        metric: Metric,
        request: Request,
        seed: int,
        n_threads: int,
    ) -> None:
        n_queries = len(request.query_tags)
        chosen = np.random.default_rng(seed).choice(n_queries, min(RECALL_SAMPLE, n_queries), False)
        self.rows = np.sort(chosen)
        queries = items if request.queries is None else request.queries
        self._request = request._replace(
            queries=queries[self.rows], query_tags=request.query_tags[self.rows]
        )
        self._items, self._items_hash = items, items_hash
        self._metric, self._n_threads = metric, n_threads

    def recall(self, distances: NDArray[np.float64]) -> NDArray[np.float64]:
        """The recall at each depth of the sample's lists; NaN if it can no longer be known."""
        k = self._request.k
        if self._true_distances is None:
            return np.full(k, np.nan)
        return _recall_by_depth(np.ascontiguousarray(distances[:, :k]), self._true_distances)

    @cached_property
    def _true_distances(self) -> NDArray[np.float64] | None:
        # The items are the caller's own array, and recall may be read long after the search.
        if content_hash(self._items) != self._items_hash:
            warn("X was changed in place after it was indexed, so the recall is unknown.")
            return None
        queries, k, query_tags, item_tags = self._request
        return search_exactly(
            self._items, queries, k, self._metric, query_tags, item_tags, self._n_threads
        )[1]


@kernel
def _recall_by_depth(found: NDArray[np.float64], truth: NDArray[np.float64]) -> NDArray[np.float64]:
    """At each depth, the share of the true list found, with its ties broken in our favour.

    An entry as far as the last true one may stand in for that one, but not for a nearer one.
    """
    n_rows, k = found.shape
    recall = np.zeros(k)
    for row in range(n_rows):
        true_nearer = found_nearer = found_no_farther = 0
        for depth in range(k):
            last = truth[row, depth]
            while truth[row, true_nearer] < last:
                true_nearer += 1
            while found_nearer <= depth and found[row, found_nearer] < last:
                found_nearer += 1
            while found_no_farther <= depth and found[row, found_no_farther] <= last:
                found_no_farther += 1
            recall[depth] += min(found_no_farther, found_nearer + depth + 1 - true_nearer)
    for depth in range(k):
        recall[depth] /= n_rows * (depth + 1)
    return recall
