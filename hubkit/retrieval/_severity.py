"""How far a set of lists is from random retrieval."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from hubkit._core import Booleans, Floats, Integers
from hubkit.hubness import RandomLists, count_measures
from hubkit.retrieval._relevance import Relevance

# The chance of finding hubness in random lists, for each of two tests: hub counts and overlap.
FALSE_ALARM_RATE = 0.001
_GRADES = (("severe", 4.0), ("moderate", 2.0), ("mild", 1.25))
_AUDIT_NAMES = {
    "skewness": "skewness",
    "robin_hood": "robin_hood",
    "gini": "gini",
    "antihub_occurrence": "never_retrieved",
    "groupie_ratio": "largest_share",
}


@dataclass(frozen=True)
class Assessment:
    """The hubness of the unreduced lists of all queries. The arrays have an entry per item."""

    severity: str
    measures: dict[str, float]
    chance: dict[str, float]
    n_lists: int
    threshold: int
    counts: Integers
    is_hub: Booleans
    wrong: Integers | None
    by_query: pd.DataFrame


def assess(
    lists: Integers, n_items: int, same_points: bool, relevance: Relevance | None
) -> Assessment:
    """Name the hubs, and put each figure beside its chance value.

    A list that ends in padding is scored, but has no part in the figures of hubness.
    """
    rows, full = np.arange(len(lists)), np.flatnonzero(lists[:, -1] >= 0)
    indices = lists[full]
    n_lists, n_neighbors = indices.shape
    random_lists = RandomLists(n_items, None if same_points else n_lists, n_neighbors)
    measures, chance = list_measures(indices, n_items, same_points), chance_measures(random_lists)
    threshold = random_lists.hub_threshold(FALSE_ALARM_RATE)
    counts = np.bincount(indices.ravel(), minlength=n_items)
    is_hub = counts >= threshold
    measures["hub_share"], chance["hub_share"] = hub_share(counts, is_hub), float(is_hub.mean())
    by_query = pd.DataFrame({"overlap": overlaps(indices, n_items, same_points)}, full)
    wrong, by_query = None, by_query.reindex(rows)
    if relevance is not None:
        wrong, scores = relevance.wrong_counts(lists, full, n_items), relevance.scores(lists, rows)
        by_query = by_query.join(scores)
        measures |= scores.mean().to_dict()
        chance |= relevance.chance(rows, n_neighbors, n_items - same_points)
        measures["hub_share_of_wrong"] = hub_share(wrong, is_hub)
        chance["hub_share_of_wrong"] = chance["hub_share"]
    by_chance = math.comb(n_lists, 2) * _chance_overlap(n_neighbors, n_items, same_points)
    severity = _grade(counts, by_chance) or ("mild" if is_hub.any() else "none")
    return Assessment(
        severity, measures, chance, n_lists, threshold, counts, is_hub, wrong, by_query
    )


def overlaps(indices: Integers, n_items: int, same_points: bool) -> Floats:
    """The items that each list shares with another, on average, as a multiple of chance.

    Their mean is a U-statistic, so unlike skewness it does not drift with the number of lists.
    """
    counts = np.bincount(indices.ravel(), minlength=n_items)
    shared = (counts[indices] - 1).sum(axis=1) / (len(indices) - 1)
    return np.asarray(shared / _chance_overlap(indices.shape[1], n_items, same_points))


def list_measures(indices: Integers, n_items: int, same_points: bool) -> dict[str, float]:
    """The audit's measures of hubness."""
    measures = count_measures(np.bincount(indices.ravel(), minlength=n_items))
    return _renamed(float(overlaps(indices, n_items, same_points).mean()), measures)


def chance_measures(lists: RandomLists) -> dict[str, float]:
    """The chance value of each of `list_measures`."""
    return _renamed(1.0, lists.measures())


def hub_share(counts: Integers, is_hub: Booleans) -> float:
    """The hubs' share of the counts; 0 when there are none to share."""
    return float(counts[is_hub].sum() / max(counts.sum(), 1))


def _grade(counts: Integers, shared_by_chance: float) -> str | None:
    """Grade the items shared by all pairs of lists, unless chance can explain them."""
    shared = int((counts * (counts - 1)).sum()) // 2
    # Under chance `shared` has a variance just below its mean, so Poisson's tail stands in.
    if shared == 0 or special.pdtrc(shared - 1, shared_by_chance) > FALSE_ALARM_RATE:
        return None
    return next((grade for grade, least in _GRADES if shared >= least * shared_by_chance), None)


def _chance_overlap(n_neighbors: int, n_items: int, same_points: bool) -> float:
    # Two items' own lists can share neither of the two.
    return (n_items - 2 * same_points) * (n_neighbors / (n_items - same_points)) ** 2


def _renamed(overlap: float, measures: dict[str, float]) -> dict[str, float]:
    return {"overlap": overlap} | {shown: measures[name] for name, shown in _AUDIT_NAMES.items()}
