"""Scoring lists against truth or labels."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Integers
from hubkit.hubness import Labels


@dataclass(frozen=True)
class Relevance:
    """Which items are right for each query. A query with none is not judged."""

    source: str
    n_right: Integers
    is_right: Callable[[Integers, Integers], NDArray[np.bool_]]

    @classmethod
    def from_pairs(cls, pairs: Integers, n_queries: int, n_items: int) -> "Relevance":
        keys = np.unique(pairs[:, 0] * n_items + pairs[:, 1])
        return cls(
            "truth",
            np.bincount(keys // n_items, minlength=n_queries),
            lambda queries, items: np.isin(queries * n_items + items, keys),
        )

    @classmethod
    def from_labels(cls, labels: Labels, same_points: bool) -> "Relevance":
        class_sizes = np.bincount(labels.items, minlength=len(labels.classes))
        return cls(
            "labels",
            class_sizes[labels.rows] - same_points,
            lambda queries, items: labels.rows[queries] == labels.items[items],
        )

    def judged(self, rows: Integers) -> Integers:
        return rows[self.n_right[rows] > 0]

    def scores(self, indices: Integers, rows: Integers) -> pd.DataFrame:
        """Recall and reciprocal rank of each judged query among `rows`."""
        rows = self.judged(rows)
        hits = self.is_right(rows[:, None], indices[rows])
        return pd.DataFrame(
            {
                "recall": hits.sum(axis=1) / self._wanted(rows, indices.shape[1]),
                "mrr": hits.any(axis=1) / (hits.argmax(axis=1) + 1),
            }
        )

    def wrong_counts(self, indices: Integers, rows: Integers, n_items: int) -> Integers:
        """How often each item is a wrong result of a judged query among `rows`."""
        rows = self.judged(rows)
        lists = indices[rows]
        return np.bincount(lists[~self.is_right(rows[:, None], lists)], minlength=n_items)

    def chance(self, rows: Integers, n_neighbors: int, n_eligible: int) -> dict[str, float]:
        """The mean scores of random lists."""
        rows = self.judged(rows)
        n_right = self.n_right[rows]
        none_yet, reciprocal_rank = np.ones(len(rows)), np.zeros(len(rows))
        for rank in range(n_neighbors):
            first_here = none_yet * n_right / (n_eligible - rank)
            reciprocal_rank += first_here / (rank + 1)
            none_yet -= first_here
        recall = n_neighbors * n_right / n_eligible / self._wanted(rows, n_neighbors)
        return {"recall": float(recall.mean()), "mrr": float(reciprocal_rank.mean())}

    def _wanted(self, rows: Integers, n_neighbors: int) -> Integers:
        # A class is usually far longer than a list, and full recall should stay within reach.
        n_right = self.n_right[rows]
        return np.minimum(n_right, n_neighbors) if self.source == "labels" else n_right
