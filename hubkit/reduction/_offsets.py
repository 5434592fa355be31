"""Reductions that come down to one offset for each item."""

import math
from collections.abc import Sequence
from numbers import Real

from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers
from hubkit.reduction._offset_rules import OffsetRule, bank_offsets, list_offsets
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch


class OffsetReducer(Reducer):
    """A reducer whose value is an item's offset, less its similarity to the query."""

    can_be_negative = True
    _default_metric = "cosine"

    @property
    def _has_offsets(self) -> bool:
        return True

    def _make_rule(self, search: SharedSearch) -> OffsetRule:
        raise NotImplementedError

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        measure_offsets([self], search)

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        offsets = self._listed_offsets(candidates.indices[block])
        return offsets - (self._similarity_at_zero - candidates.distances[block])

    def _listed_offsets(self, indices: Integers) -> Floats:
        return self.offsets_.take(indices)

    offsets_: Floats
    _similarity_at_zero: float


def measure_offsets(reducers: Sequence[OffsetReducer], search: SharedSearch) -> None:
    """Give each reducer its rule and offsets. All share one pass over the bank."""
    index, rules = search.index, [reducer._make_rule(search) for reducer in reducers]
    if search.bank is not None:
        found = bank_offsets(rules, index.items, search.bank, index.metric, index.n_jobs)
    else:
        found = []
        for reducer, rule in zip(reducers, rules, strict=True):
            depth = reducer._depth(rule.depth or 1)  # the same search serves as candidates
            lists = search.profiles(depth)
            found.append(list_offsets(rule, lists.indices, lists.distances, index.metric))
    for reducer, rule, offsets in zip(reducers, rules, found, strict=True):
        reducer._rule, reducer.offsets_ = rule, offsets
        reducer._similarity_at_zero = index.metric.similarity_at_zero or 0.0


def check_positive(name: str, value: object) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not 0 < value < math.inf:  # type: ignore[operator]
        raise ValueError(f"{name} must be a positive number, got {value!r}.")


def two_digits(value: float) -> float:
    """A tuned parameter as someone would type it."""
    return float(f"{value:.2g}")
