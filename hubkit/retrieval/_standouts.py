"""One or a few items that are retrieved far more often than any other, and life without them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hubkit._core import Integers
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._search import first_kept
from hubkit.retrieval._severity import Assessment, assess

MOST_STANDOUTS = 5
_TIMES_THE_NEXT = 2.5


@dataclass(frozen=True)
class Standouts:
    """The distinct items that stand out, most retrieved first, and the figures without them.

    There are no figures if the lists that were given are too short to fill the gaps.
    """

    rows: Integers
    counts: Integers
    next_count: int
    severity: str | None = None
    measures: dict[str, float] | None = None


def find_standouts(
    found: Assessment,
    lists_of: Callable[[int], Integers],
    n_neighbors: int,
    same_points: bool,
    relevance: Relevance | None,
) -> Standouts | None:
    """`lists_of` gives the unreduced lists to a depth, or as deep as they go."""
    n_items = len(found.counts)
    leading = np.argsort(-found.counts, kind="stable")[: MOST_STANDOUTS + 1]
    counts = found.counts[leading]
    gaps = found.is_hub[leading[:-1]] & (counts[:-1] >= _TIMES_THE_NEXT * counts[1:])
    n_rows = int(np.flatnonzero(gaps).max(initial=-1)) + 1
    if not n_rows or n_items - n_rows < n_neighbors + 2:
        return None
    standouts = Standouts(leading[:n_rows], counts[:n_rows], int(counts[n_rows]))
    is_kept = np.ones(n_items, bool)
    is_kept[standouts.rows] = False
    deeper = lists_of(n_neighbors + n_rows)
    lists = first_kept(deeper, is_kept[deeper] & (deeper >= 0), n_neighbors)
    rows = np.flatnonzero(is_kept) if same_points else np.arange(len(lists))
    full = rows[lists[rows, -1] >= 0]
    if deeper.shape[1] < n_neighbors + n_rows or 2 * len(full) < max(found.n_lists, 4):
        return standouts

    renumbered = np.cumsum(is_kept) - 1
    without = assess(renumbered[lists[full]], n_items - n_rows, same_points, None)
    measures = without.measures
    if relevance is not None:
        measures = measures | relevance.scores(lists, rows).mean().to_dict()
    return replace(standouts, severity=without.severity, measures=measures)
