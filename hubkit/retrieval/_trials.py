"""Judging reduced lists beside the unreduced ones, on queries that did not shape them."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from hubkit._core import Booleans, Floats, Integers
from hubkit.hubness import RandomLists
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._severity import chance_measures, hub_share, list_measures, overlaps

MIN_PER_PART = 10
_HUBNESS_COLUMNS = ("skewness", "never_retrieved")


@dataclass(frozen=True)
class Parts:
    """Which distinct queries feed the reductions, pick the best, and give its figures."""

    bank: Integers
    choice: Integers
    final: Integers

    @classmethod
    def draw(cls, n_queries: int, same_points: bool, seed: int) -> "Parts":
        """Thirds, or halves where the items are their own bank. The advice's code repeats this."""
        order = np.random.default_rng(seed).permutation(n_queries)
        n_bank = 0 if same_points else n_queries // 3
        return cls(order[:n_bank], *np.array_split(order[n_bank:], 2))


@dataclass(frozen=True)
class Change:
    """A mean paired difference and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, differences: Floats, spread_factor: float = 1) -> "Change":
        n, mean = len(differences), float(differences.mean())
        error = spread_factor * differences.std(ddof=1) / math.sqrt(n)
        margin = float(special.stdtrit(n - 1, 0.975) * error)
        return cls(mean, mean - margin, mean + margin)

    def columns(self, name: str) -> dict[str, float]:
        return {f"{name}_change": self.mean, f"{name}_low": self.low, f"{name}_high": self.high}


class Trials:
    """Collects one row of figures for each set of lists, starting with the unreduced ones."""

    def __init__(
        self,
        plain: Integers,
        parts: Parts,
        relevance: Relevance | None,
        is_hub: Booleans,
        same_points: bool,
    ) -> None:
        self._plain, self._parts, self._relevance = plain, parts, relevance
        self._is_hub, self._n_items, self._same_points = is_hub, len(is_hub), same_points
        self._rows: list[dict[str, str | float]] = []
        # On the final queries, the change in the figure that the choice queries rank by.
        self.changes: dict[str, Change] = {}
        self.add("none", plain)

    @property
    def ranked_by(self) -> str:
        return "hubness" if self._relevance is None else self._relevance.source

    def add(self, name: str, lists: Integers) -> None:
        """Score one reduction's lists, a row for each distinct query."""
        choice, final = self._parts.choice, self._parts.final
        # Each list's overlap involves all the others: to first order that doubles the error.
        change = Change.of(self._overlaps(lists, final) - self._overlaps(self._plain, final), 2)
        measures = list_measures(lists[final], self._n_items, self._same_points)
        row = {"overlap": measures["overlap"], **change.columns("overlap")}
        row |= {column: measures[column] for column in _HUBNESS_COLUMNS}
        if self._relevance is None:
            choice_score = self._overlaps(lists, choice).mean()
        else:
            choice_score = self._relevance.scores(lists, choice).to_numpy().mean()
            scores = self._relevance.scores(lists, final)
            gains = scores - self._relevance.scores(self._plain, final)
            for column in scores:
                row[column] = float(scores[column].mean())
                row |= Change.of(gains[column].to_numpy()).columns(column)
            wrong = self._relevance.wrong_counts(lists, final, self._n_items)
            row["hub_share_of_wrong"] = hub_share(wrong, self._is_hub)
            change = Change.of(gains.to_numpy().mean(axis=1))
        self._rows.append({"reduction": name, "choice_score": float(choice_score), **row})
        self.changes[name] = change

    def table(self) -> pd.DataFrame:
        """The rows, best first; doing nothing wins a tie."""
        return pd.DataFrame(self._rows).sort_values(
            "choice_score", ascending=self._relevance is None, kind="stable", ignore_index=True
        )

    def chance(self) -> dict[str, float]:
        """What random lists would score on the final queries."""
        final, n_neighbors = self._parts.final, self._plain.shape[1]
        measures = chance_measures(RandomLists(self._n_items, len(final), n_neighbors))
        chance = {name: measures[name] for name in ("overlap", *_HUBNESS_COLUMNS)}
        if self._relevance is not None:
            chance |= self._relevance.chance(final, n_neighbors, self._n_items - self._same_points)
            chance["hub_share_of_wrong"] = float(self._is_hub.mean())
        return chance

    def _overlaps(self, lists: Integers, rows: Integers) -> Floats:
        return overlaps(lists[rows], self._n_items, self._same_points)


def obstacle_to_trials(parts: Parts, n_items: int) -> str | None:
    """Say why no reduction can be tried, if so."""
    n_queries = len(parts.bank) + len(parts.choice) + len(parts.final)
    if min(n_queries, n_items) >= 3 * MIN_PER_PART:
        return None
    return (
        f"Trying reductions takes at least {3 * MIN_PER_PART} distinct items and queries, but "
        f"there are {n_items} and {n_queries}; none was tried."
    )


def obstacle_to_judging(parts: Parts, relevance: Relevance | None) -> str | None:
    """Say why the right answers that were given cannot rank the reductions, if so."""
    if relevance is None:
        return None
    choice, final = len(relevance.judged(parts.choice)), len(relevance.judged(parts.final))
    if min(choice, final) >= MIN_PER_PART:
        return None
    return (
        f"Only {choice} choice and {final} final queries have a right item, and ranking by "
        f"{relevance.source} takes {MIN_PER_PART} of each; give {relevance.source} for more."
    )
