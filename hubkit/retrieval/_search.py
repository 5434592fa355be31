"""The search that is audited, in which a query may have an item of its own to leave out."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from hubkit._core import Booleans, Integers
from hubkit.neighbors import IndexOptions, Rows
from hubkit.retrieval._relevance import Relevance

# Ids such as 1, 2, 3 on both sides meet by chance.
_COINCIDENCE = 0.01


@dataclass(frozen=True)
class AuditedSearch:
    """Distinct items and queries. `own` is the item that each query must not list, or -1."""

    items: Rows
    queries: Rows | None
    own: Integers | None
    options: IndexOptions

    def lists(self, depth: int) -> Integers:
        groups = None if self.own is None else np.arange(self.items.shape[0])
        index = self.options.index(self.items)
        return index.graph(depth, self.queries, groups=groups, query_groups=self.own).indices


def first_kept(lists: Integers, is_kept: Booleans, depth: int) -> Integers:
    """The first `depth` entries of each list that are kept, and -1 where they run out."""
    places = np.argsort(~is_kept, axis=1, kind="stable")[:, :depth]
    return np.take_along_axis(np.where(is_kept, lists, -1), places, axis=1)


def self_match_note(
    lists: Integers, own: Integers, n_items: int, relevance: Relevance | None
) -> str | None:
    """Say so if queries find the items that have their ids, unless truth calls those right."""
    rows = np.flatnonzero(own >= 0)
    if relevance is not None and relevance.source == "truth":
        rows = rows[relevance.grade(rows, own[rows]) == 0]
    found = lists[rows] == own[rows, None]
    for depth in (1, lists.shape[1]):
        n_found = int(found[:, :depth].sum())
        if n_found and special.pdtrc(n_found - 1, len(rows) * depth / n_items) < _COINCIDENCE:
            return (
                f"{found.sum():,} of {len(lists):,} queries find the item that has their own id. "
                "If that is the query itself, it takes a place in the list and distorts the "
                "figures; to leave it out, pass exclude_self=True."
            )
    return None
