"""Judging reduced lists beside the unreduced ones, on queries that did not shape them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import special

from hubkit._core import Booleans, Floats, Integers
from hubkit.hubness import RandomLists
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._severity import (
    FALSE_ALARM_RATE,
    chance_measures,
    hub_share,
    list_measures,
    overlaps,
)

MIN_PER_PART = 10
# Each list's overlap involves all the others: to first order that doubles the error.
OVERLAP_SPREAD = 2
_HUBNESS_COLUMNS = ("skewness", "never_retrieved")
Setting = TypeVar("Setting")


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
    """A mean paired difference with its 95% interval, and how many differences have each sign."""

    mean: float
    error: float
    n: int
    n_up: int
    n_down: int

    @classmethod
    def between(cls, after: Floats, before: Floats, spread_factor: float = 1) -> "Change":
        """The difference of two samples that are not paired, with a cautious Welch interval."""
        variance = after.var(ddof=1) / len(after) + before.var(ddof=1) / len(before)
        error, n = spread_factor * math.sqrt(variance), min(len(after), len(before))
        return cls(float(after.mean() - before.mean()), error, n, 0, 0)

    @classmethod
    def of(cls, differences: Floats, spread_factor: float = 1) -> "Change":
        n = len(differences)
        error = spread_factor * differences.std(ddof=1) / math.sqrt(n)
        signs = int((differences > 0).sum()), int((differences < 0).sum())
        return cls(float(differences.mean()), float(error), n, *signs)

    @property
    def low(self) -> float:
        return self.mean - self._margin(0.025)

    @property
    def high(self) -> float:
        return self.mean + self._margin(0.025)

    @property
    def is_certain(self) -> bool:
        """Whether it passes the test that hubness itself must pass."""
        return abs(self.mean) > self._margin(FALSE_ALARM_RATE)

    def columns(self, name: str) -> dict[str, float]:
        return {f"{name}_change": self.mean, f"{name}_low": self.low, f"{name}_high": self.high}

    def _margin(self, tail: float) -> float:
        return float(special.stdtrit(self.n - 1, 1 - tail) * self.error)


@dataclass(frozen=True)
class Judge:
    """Says how good lists are. Lists have a row for each distinct query."""

    parts: Parts
    relevance: Relevance | None
    n_items: int
    n_neighbors: int
    same_points: bool

    @cached_property
    def allowed(self) -> Booleans:
        """The items in the trials: all but those that only the bank's queries want.

        No scored query wants those, so a method that holds them back would gain at no cost here,
        and then fail the new queries that do want them.
        """
        if self.relevance is None or not len(self.parts.bank):
            return np.ones(self.n_items, bool)
        scored = np.concatenate([self.parts.choice, self.parts.final])
        return self.relevance.wanted(scored) | ~self.relevance.wanted(self.parts.bank)

    @property
    def n_allowed(self) -> int:
        return int(self.allowed.sum())

    def merit(self, lists: Integers, rows: Integers) -> Floats:
        """What the methods are ranked by, for each scored query among `rows`. Higher is better."""
        if self.relevance is None:
            return -self.overlaps(lists, rows)
        return self.relevance.merit(lists, rows)

    def choice(self, lists: Integers) -> Floats:
        return self.merit(lists, self.parts.choice)

    def change(self, after: Floats, before: Floats) -> Change:
        """The change from one `merit` to another."""
        return Change.of(after - before, OVERLAP_SPREAD if self.relevance is None else 1)

    def tune(self, groups: list[list[Setting]], lists: Callable[[Setting], Integers]) -> Setting:
        """The best setting of the smoothest group that comes within a standard error of the best.

        A sharp setting leans on single bank queries, and so harms the items that those want. The
        trials cannot see that harm, so sharpness must earn more than chance could give it.
        """
        if len(groups) == len(groups[0]) == 1:
            return groups[0][0]
        leaders = [
            max(((self.choice(lists(each)), each) for each in group), key=lambda x: x[0].mean())
            for group in groups
        ]
        best = max((merit for merit, _ in leaders), key=np.mean)
        shortfalls = ((self.change(best, merit), setting) for merit, setting in leaders)
        return next(setting for short, setting in shortfalls if short.mean <= short.error)

    def overlaps(self, lists: Integers, rows: Integers) -> Floats:
        return overlaps(self.renumbered(lists[rows]), self.n_allowed, self.same_points)

    def renumbered(self, lists: Integers) -> Integers:
        """Lists of allowed items, by their place among those."""
        return lists if self.allowed.all() else (np.cumsum(self.allowed) - 1)[lists]


class Trials:
    """Collects one row of figures for each set of lists, starting with the unreduced ones."""

    def __init__(self, judge: Judge, unreduced: Integers, is_hub: Booleans) -> None:
        self.judge, self._unreduced, self._is_hub = judge, unreduced, is_hub
        self._rows: list[dict[str, str | float]] = []
        self._choice: dict[str, Floats] = {}
        # On the final queries, the change in the merit that the choice queries rank by.
        self.changes: dict[str, Change] = {}
        self.add("none", unreduced)

    @property
    def ranked_by(self) -> str:
        return "hubness" if self.judge.relevance is None else self.judge.relevance.source

    def add(self, name: str, lists: Integers, parameters: str = "") -> None:
        """Score one reduction's lists."""
        judge, final, relevance = self.judge, self.judge.parts.final, self.judge.relevance
        self._choice[name], self.changes[name] = judge.choice(lists), self.gain(lists)
        more_shared = judge.overlaps(lists, final) - judge.overlaps(self._unreduced, final)
        measures = list_measures(judge.renumbered(lists[final]), judge.n_allowed, judge.same_points)
        row = {"overlap": measures["overlap"]}
        row |= Change.of(more_shared, OVERLAP_SPREAD).columns("overlap")
        row |= {column: measures[column] for column in _HUBNESS_COLUMNS}
        choice_score = float(self._choice[name].mean())
        if relevance is None:
            choice_score = -choice_score
        else:
            scores = relevance.scores(lists, final)
            gains = scores - relevance.scores(self._unreduced, final)
            for column in scores:
                row[column] = float(scores[column].mean())
                row |= Change.of(gains[column].to_numpy()).columns(column)
            wrong = relevance.wrong_counts(lists, final, judge.n_items)
            row["hub_share_of_wrong"] = hub_share(wrong, self._is_hub)
            change = self.changes[name]
            row |= {"score": float(judge.merit(lists, final).mean()), **change.columns("score")}
            row |= {"n_better": change.n_up, "n_worse": change.n_down}
        self._rows.append(
            {"reduction": name, "choice_score": choice_score, **row, "parameters": parameters}
        )

    def gain(self, lists: Integers) -> Change:
        """What these lists gain over the unreduced ones, on the final queries."""
        judge, final = self.judge, self.judge.parts.final
        return judge.change(judge.merit(lists, final), judge.merit(self._unreduced, final))

    def ranking(self) -> list[str]:
        """The names, best first; doing nothing wins a tie."""
        return sorted(self._choice, key=lambda name: -self._choice[name].mean())

    def is_tie(self, better: str, worse: str) -> bool:
        """Whether the choice queries cannot tell two methods apart."""
        return self.judge.change(self._choice[better], self._choice[worse]).low <= 0

    def table(self) -> pd.DataFrame:
        rows = {row["reduction"]: row for row in self._rows}
        return pd.DataFrame([rows[name] for name in self.ranking()])

    def chance(self) -> dict[str, float]:
        """What random lists would score on the final queries."""
        judge, final, relevance = self.judge, self.judge.parts.final, self.judge.relevance
        measures = chance_measures(RandomLists(judge.n_allowed, len(final), judge.n_neighbors))
        chance = {name: measures[name] for name in ("overlap", *_HUBNESS_COLUMNS)}
        if relevance is not None:
            n_eligible = judge.n_allowed - judge.same_points
            chance |= relevance.chance(final, judge.n_neighbors, n_eligible)
            chance["hub_share_of_wrong"] = float(self._is_hub[judge.allowed].mean())
        return chance


def obstacle_to_trials(parts: Parts, n_items: int) -> str | None:
    """Say why no reduction can be tried, if so."""
    n_queries = len(parts.bank) + len(parts.choice) + len(parts.final)
    if min(n_queries, n_items) >= 3 * MIN_PER_PART:
        return None
    return (
        f"Trying reductions takes at least {3 * MIN_PER_PART} distinct items and queries, but "
        f"there are {n_items} and {n_queries}; none was tried."
    )


def obstacle_to_judging(judge: Judge) -> str | None:
    """Say why the right answers that were given cannot rank the reductions, if so."""
    parts, relevance = judge.parts, judge.relevance
    if relevance is None:
        return None
    choice, final = len(relevance.judged(parts.choice)), len(relevance.judged(parts.final))
    if min(choice, final) < MIN_PER_PART:
        return (
            f"Of the queries that pick a reduction and those that test it, only {choice} and "
            f"{final} have a right item, and ranking by {relevance.source} takes {MIN_PER_PART} "
            f"of each; give {relevance.source} for more."
        )
    if judge.n_allowed < judge.n_neighbors + 2:
        return (
            f"Only {judge.n_allowed} items are left without those that only the bank's queries "
            f"want, too few to rank the reductions by {relevance.source}; give more items, or "
            "lower n_neighbors."
        )
    return None
