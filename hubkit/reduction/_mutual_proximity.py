"""Mutual proximity: one minus the chance that a third point is farther from both ends."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, kernel
from hubkit.neighbors import read_only
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch

ListArrays = tuple[Integers, Floats, Integers]


class MutualProximityGaussian(Reducer):
    """Mutual proximity, with each point's distances taken as independent and normal.

    The mean and deviation are those of a point's `n_candidates` nearest, so that parameter changes
    the values; None gives the published statistic. Values lie in [0, 1].

    Parameters
    ----------
    n_neighbors : int, default=10
        It has no effect.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Schnitzer, Flexer, Schedl and Widmer, "Local and global scaling reduce hubs in space", JMLR 13,
    2012.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain = hk.neighbor_graph(X, 10)
    >>> reduced = hk.MutualProximityGaussian().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [100, 22]
    """

    _name = "mp_gaussian"
    _item_attributes = ("_means", "_deviations")
    _has_neighborhood = False

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        self._means, self._deviations = self._moments(search.profiles(self._depth()), slice(None))

    def _moments(self, lists: Candidates, block: slice) -> tuple[Floats, Floats]:
        counts = np.minimum(lists.lengths[block], self._depth() or lists.whole.n_neighbors)
        means, deviations = np.empty(len(counts)), np.empty(len(counts))
        _measure_moments(lists.distances[block], read_only(counts), means, deviations)
        return means, deviations

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        distances = candidates.distances[block]
        moments = (*self._moments(candidates, block), self._means, self._deviations)
        out = np.empty(distances.shape)
        _gaussian_values(candidates.indices[block], distances, *map(read_only, moments), out)
        return out


class MutualProximityEmpirical(Reducer):
    """Mutual proximity by counting: the share of the items within a pair's distance of either end.

    A pair farther apart than the item's last candidate gets 1. Values lie in (0, 1] and often tie.
    There is no form for two sets, so a bank is refused.

    Parameters
    ----------
    n_neighbors : int, default=10
        It has no effect.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Schnitzer, Flexer, Schedl and Widmer, "Local and global scaling reduce hubs in space", JMLR 13,
    2012.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain = hk.neighbor_graph(X, 10)
    >>> reduced = hk.MutualProximityEmpirical().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [100, 23]
    """

    _uses_bank = False
    _name = "mp_empirical"
    _has_neighborhood = False

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        if search.bank is not None:
            raise ValueError(
                "mp_empirical has no form for two sets; drop bank, or use mp_gaussian."
            )
        self._profiles = search.candidates(self._depth())

    def _leading_values(self, candidates: Candidates, block: slice, kept: int) -> Floats:
        profiles = self._profiles
        out = np.ones(candidates.indices[block].shape)
        _count_within(
            _arrays(candidates, block),
            _arrays(profiles, slice(None)),
            block.start if candidates.whole.same_points else -1,
            kept,
            np.zeros(len(profiles.lengths), np.uint8),
            np.empty(candidates.whole.n_neighbors + profiles.whole.n_neighbors + 2, np.int64),
            out,
        )
        return out


def _arrays(lists: Candidates, block: slice) -> ListArrays:
    return lists.indices[block], lists.distances[block], read_only(lists.lengths[block])


@kernel
def _measure_moments(
    distances: Floats, counts: Integers, means: Floats, deviations: Floats
) -> None:
    for row in range(len(counts)):
        count, first = counts[row], distances[row, 0]
        span = distances[row, count - 1] - first
        # Equal distances must give exactly that mean and no deviation, whatever the rounding.
        means[row], deviations[row] = first, 0.0
        if span == 0.0:
            continue
        total = 0.0
        for at in range(count):
            total += distances[row, at] - first
        means[row] = first + total / count
        squares = 0.0
        for at in range(count):
            squares += ((distances[row, at] - means[row]) / span) ** 2
        deviations[row] = span * math.sqrt(squares / count)


@kernel
def _survival(distance: float, mean: float, deviation: float) -> float:
    if distance == mean:
        return 0.5
    return 0.5 * math.erfc((distance - mean) / (deviation * math.sqrt(2.0)))  # may be erfc(±inf)


@kernel
def _gaussian_values(
    indices: Integers,
    distances: Floats,
    query_means: Floats,
    query_deviations: Floats,
    means: Floats,
    deviations: Floats,
    out: Floats,
) -> None:
    for row in range(len(indices)):
        for at in range(indices.shape[1]):
            distance, item = distances[row, at], indices[row, at]
            of_query = _survival(distance, query_means[row], query_deviations[row])
            out[row, at] = 1.0 - of_query * _survival(distance, means[item], deviations[item])


@kernel
def _count_within(
    queries: ListArrays,
    items: ListArrays,
    first_item: int,
    kept: int,
    counted: Any,
    tally: Integers,
    out: Floats,
) -> None:
    """`first_item` is the item that the first row is, or -1 where the rows are separate queries.

    No count is below the size of the query's ball, which grows with each candidate. So a row is
    finished once `kept` counts, which `tally` holds by size, are smaller than that.
    """
    (indices, distances, lengths), (item_indices, item_distances, item_lengths) = queries, items
    own = 0 if first_item < 0 else 1
    for row in range(len(indices)):
        if own:
            counted[first_item + row] = 1
        for size in range(len(tally)):
            tally[size] = 0
        reached = settled = 0
        for at in range(lengths[row]):
            distance, item = distances[row, at], indices[row, at]
            while reached < lengths[row] and distances[row, reached] <= distance:
                counted[indices[row, reached]] = 1
                settled += tally[own + reached]
                reached += 1
            if settled >= kept:
                break
            if distance > item_distances[item, item_lengths[item] - 1]:
                continue
            count = own + reached
            for other in range(item_lengths[item]):
                if item_distances[item, other] > distance:
                    break
                count += 1 - counted[item_indices[item, other]]
            tally[count] += 1
            out[row, at] = count / len(counted)
        for at in range(reached):
            counted[indices[row, at]] = 0
        if own:
            counted[first_item + row] = 0
