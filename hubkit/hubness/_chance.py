"""What the measures come to when every list is a uniformly random draw.

An item's count is then a sum of independent draws, one per list that may hold it, so the values
follow from its distribution and nothing is simulated.
"""

import math

import numpy as np
from scipy import special

from hubkit._core import Floats, Integers
from hubkit.hubness._counts import Labels
from hubkit.hubness._measures import distribution_measures, hub_count


class RandomLists:
    """Lists of `n_neighbors` items, each drawn from the items outside its owner's group.

    `n_queries` is None when the items are their own queries; each is then its own group unless
    `groups` says otherwise.
    """

    def __init__(
        self, n_items: int, n_queries: int | None, n_neighbors: int, groups: Labels | None = None
    ) -> None:
        if groups is not None:
            self._item_groups, self._row_groups = groups.items, groups.rows
        elif n_queries is None:
            self._item_groups = self._row_groups = np.arange(n_items)
        else:
            self._item_groups = np.zeros(n_items, np.int64)
            self._row_groups = np.ones(n_queries, np.int64)
        n_groups = max(self._item_groups.max(), self._row_groups.max()) + 1
        self._sizes = np.bincount(self._item_groups, minlength=n_groups)
        self._eligible = n_items - self._sizes[self._row_groups]
        self._n_items, self._n_neighbors = n_items, n_neighbors
        self._n_entries = n_neighbors * len(self._row_groups)

    def measures(self) -> dict[str, float]:
        """The chance value of each of `count_measures`."""
        shares = self._count_shares()
        # The counts are treated as independent here, which is close when there are many items.
        all_at_most = np.exp(self._n_items * special.log1p(-np.minimum(_tail(shares)[1:], 1)))
        largest = max(float(np.sum(1 - all_at_most)), self._n_entries / self._n_items)
        return distribution_measures(shares, self._n_entries, self._n_items, largest)

    def hub_threshold(self, alpha: float) -> int:
        """The least count that is a hub's and that chance gives any item with probability alpha."""
        rare = np.append(_tail(self._count_shares()), 0) <= alpha / self._n_items
        return max(int(rare.argmax()), hub_count(self._n_entries, self._n_items))

    def weighted_skewness(self, weights: Floats) -> float:
        """The skewness when each list keeps its weights and gives them to random items."""
        first, second, third = ((weights**p).sum(axis=1) / self._eligible for p in (1, 2, 3))
        means = self._sum_over_other_groups(first)
        variances = self._sum_over_other_groups(second - first**2)
        thirds = self._sum_over_other_groups(third - 3 * first * second + 2 * first**3)
        shares = self._sizes / self._n_items
        shifts = means - shares @ means
        variance = float(shares @ (variances + shifts**2))
        if variance <= 1e-12:
            return 0.0
        return float(shares @ (thirds + 3 * shifts * variances + shifts**3)) / variance**1.5

    def bad_share(self, labels: Labels) -> float:
        """The expected share of entries whose label is not that of the list's owner."""
        return float(1 - np.mean(self._good_shares(labels)))

    def bad_shares_by_class(self, labels: Labels) -> Floats:
        """The expected bad occurrences of each class's items, over all that they can expect."""
        n_classes = len(labels.classes)
        per_item = self._sum_over_other_groups(1 / self._eligible)[self._item_groups]
        total = np.bincount(labels.items, per_item, n_classes)
        good = np.bincount(labels.rows, self._good_shares(labels), n_classes)
        return np.asarray(np.maximum(1 - good / np.where(total > 1e-12, total, np.nan), 0))

    def _good_shares(self, labels: Labels) -> Floats:
        n_classes = len(labels.classes)
        alike = np.bincount(labels.items, minlength=n_classes)[labels.rows]
        cells = np.sort(self._item_groups * n_classes + labels.items)
        own_cells = self._row_groups * n_classes + labels.rows
        excluded = np.searchsorted(cells, own_cells, "right") - np.searchsorted(cells, own_cells)
        return np.asarray((alike - excluded) / self._eligible)

    def _count_shares(self) -> Floats:
        """The expected share of items with each count."""
        hit = self._n_neighbors / self._eligible
        means, squares = self._sum_over_other_groups(hit), self._sum_over_other_groups(hit**2)
        # Groups with as many items and as many lists as each other are alike.
        lists = np.bincount(self._row_groups, minlength=len(self._sizes))
        _, examples, repeats = np.unique(
            self._sizes * (len(hit) + 1) + lists, return_index=True, return_counts=True
        )
        top = means[self._sizes > 0].max()
        counts = np.arange(min(len(hit), math.ceil(top + 12 * math.sqrt(top) + 40)) + 1)
        shares = np.zeros(len(counts))
        for group, repeat in zip(examples, repeats, strict=True):
            if self._sizes[group]:
                alone = lists[group] == len(hit)
                # Exact for equal groups; otherwise the binomial with the same mean and variance.
                trials = 0 if alone else round(means[group] ** 2 / squares[group])
                chances = _binomial(counts, trials, means[group] / max(trials, 1))
                shares += chances * (repeat * self._sizes[group] / self._n_items)
        return shares

    def _sum_over_other_groups(self, per_list: Floats) -> Floats:
        return per_list.sum() - np.bincount(self._row_groups, per_list, len(self._sizes))


def _binomial(counts: Integers, trials: int, probability: float) -> Floats:
    if trials == 0 or probability > 1 - 1e-12:
        return (counts == trials).astype(np.float64)
    from scipy.stats import binom

    return np.asarray(binom.pmf(counts, trials, probability))


def _tail(shares: Floats) -> Floats:
    """The share at or above each count, summed from the small end to keep its precision."""
    return np.cumsum(shares[::-1])[::-1]
