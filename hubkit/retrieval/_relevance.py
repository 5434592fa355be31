"""Which items are right for which queries, and the scores of lists against that."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hubkit._core import Booleans, Floats, Integers
from hubkit.hubness import Labels

SCORES = ("recall", "mrr", "ndcg")


@dataclass(frozen=True)
class Relevance:
    """How right each item is for each query. A query with no right item is not judged.

    A list that is too short is padded with -1. Lists are also scored at each of `cutoffs`.
    """

    source: str
    n_right: Integers
    total_grade: Floats
    grade: Callable[[Integers, Integers], Floats]
    ideal_dcg: Callable[[int], Floats]
    wanted: Callable[[Integers], Booleans]  # for each item, whether any of these queries wants it
    cutoffs: tuple[int, ...] = ()

    @classmethod
    def from_pairs(
        cls, pairs: Integers, n_queries: int, n_items: int, grades: Floats | None = None
    ) -> "Relevance":
        """A pair that is given twice has its higher grade."""
        keys, which = np.unique(pairs[:, 0] * n_items + pairs[:, 1], return_inverse=True)
        values = np.zeros(len(keys))
        np.maximum.at(values, which, 1.0 if grades is None else grades)
        owners = keys // n_items
        best_first = values[np.lexsort((-values, owners))]
        places = np.arange(len(keys)) - np.searchsorted(owners, owners)

        def grade(queries: Integers, items: Integers) -> Floats:
            asked = queries * n_items + items
            at = np.minimum(np.searchsorted(keys, asked), len(keys) - 1)
            return np.where(keys[at] == asked, values[at], 0.0)

        def ideal_dcg(k: int) -> Floats:
            gains = np.where(places < k, best_first / np.log2(places + 2), 0.0)
            return np.bincount(owners, gains, n_queries).astype(float)

        return cls(
            "truth",
            np.bincount(owners, minlength=n_queries),
            np.bincount(owners, values, n_queries).astype(float),
            grade,
            ideal_dcg,
            lambda queries: np.isin(np.arange(n_items), pairs[np.isin(pairs[:, 0], queries), 1]),
        )

    @classmethod
    def from_labels(cls, labels: Labels, own: Integers | None) -> "Relevance":
        """`own` is the item that each query cannot list, or -1."""
        n_right = np.bincount(labels.items, minlength=len(labels.classes))[labels.rows]
        if own is not None:
            n_right = n_right - ((own >= 0) & (labels.items[own] == labels.rows))
        return cls(
            "labels",
            n_right,
            n_right.astype(float),
            lambda queries, items: (labels.rows[queries] == labels.items[items]).astype(float),
            lambda k: np.r_[0, np.cumsum(_discounts(k))][np.minimum(n_right, k)],
            lambda queries: np.isin(labels.items, labels.rows[queries]),
        )

    def judged(self, rows: Integers) -> Integers:
        return rows[self.n_right[rows] > 0]

    def merit(self, indices: Integers, rows: Integers) -> Floats:
        """The mean of recall and reciprocal rank, for each judged query among `rows`."""
        rows = self.judged(rows)
        recall, reciprocal_rank = self._by_hits(self._grades(indices, rows) > 0, rows)
        return (recall + reciprocal_rank) / 2

    def scores(self, indices: Integers, rows: Integers) -> pd.DataFrame:
        """Recall, reciprocal rank and nDCG of each judged query among `rows`, by its row."""
        rows = self.judged(rows)
        grades = self._grades(indices, rows)
        columns: dict[str, Floats] = {}
        for k, names in self._names(indices.shape[1]):
            ndcg = (grades[:, :k] * _discounts(k)).sum(axis=1) / self.ideal_dcg(k)[rows]
            columns |= dict(
                zip(names, (*self._by_hits(grades[:, :k] > 0, rows), ndcg), strict=True)
            )
        return pd.DataFrame(columns, index=rows)

    def wrong_counts(self, indices: Integers, rows: Integers, n_items: int) -> Integers:
        """How often each item is a wrong result of a judged query among `rows`."""
        rows = self.judged(rows)
        return np.bincount(indices[rows][self._grades(indices, rows) == 0], minlength=n_items)

    def chance(self, rows: Integers, n_neighbors: int, n_eligible: int) -> dict[str, float]:
        """The mean scores of random lists."""
        rows, chance = self.judged(rows), {}
        n_right, mean_grade = self.n_right[rows], self.total_grade[rows] / n_eligible
        for k, names in self._names(n_neighbors):
            none_yet, reciprocal_rank = np.ones(len(rows)), np.zeros(len(rows))
            for rank in range(k):
                first_here = none_yet * n_right / (n_eligible - rank)
                reciprocal_rank += first_here / (rank + 1)
                none_yet -= first_here
            recall = k * n_right / n_eligible / self._n_wanted(rows, k)
            ndcg = mean_grade * _discounts(k).sum() / self.ideal_dcg(k)[rows]
            for name, values in zip(names, (recall, reciprocal_rank, ndcg), strict=True):
                chance[name] = float(values.mean())
        return chance

    def _names(self, n_neighbors: int) -> list[tuple[int, list[str]]]:
        at_cutoffs = [(k, [f"{name}@{k}" for name in SCORES]) for k in self.cutoffs]
        return [(n_neighbors, list(SCORES)), *at_cutoffs]

    def _grades(self, indices: Integers, rows: Integers) -> Floats:
        lists = indices[rows]
        return np.where(lists < 0, 0.0, self.grade(rows[:, None], lists))

    def _by_hits(self, hits: Booleans, rows: Integers) -> tuple[Floats, Floats]:
        recall = hits.sum(axis=1) / self._n_wanted(rows, hits.shape[1])
        return recall, hits.any(axis=1) / (hits.argmax(axis=1) + 1)

    def _n_wanted(self, rows: Integers, n_neighbors: int) -> Integers:
        # A class is usually far longer than a list, and full recall should stay within reach.
        n_right = self.n_right[rows]
        return np.minimum(n_right, n_neighbors) if self.source == "labels" else n_right


def _discounts(k: int) -> Floats:
    return 1 / np.log2(np.arange(k) + 2)
