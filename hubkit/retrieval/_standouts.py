"""One or a few items that are retrieved far more often than any other, and life without them."""

from dataclasses import dataclass

import numpy as np

from hubkit._core import Integers
from hubkit.neighbors import IndexOptions, NeighborGraph, Rows
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._severity import Assessment, assess

_MOST_STANDOUTS = 5
_TIMES_THE_NEXT = 2.5


@dataclass(frozen=True)
class Standouts:
    """The distinct items that stand out, most retrieved first, and the figures without them."""

    rows: Integers
    counts: Integers
    next_count: int
    severity: str
    measures: dict[str, float]


def find_standouts(
    found: Assessment,
    graph: NeighborGraph,
    n_neighbors: int,
    items: Rows,
    queries: Rows | None,
    relevance: Relevance | None,
    options: IndexOptions,
) -> Standouts | None:
    """`graph` is the unreduced one, at any depth from `n_neighbors`."""
    n_items, same_points = len(found.counts), queries is None
    leading = np.argsort(-found.counts, kind="stable")[: _MOST_STANDOUTS + 1]
    counts = found.counts[leading]
    gaps = found.is_hub[leading[:-1]] & (counts[:-1] >= _TIMES_THE_NEXT * counts[1:])
    n_rows = int(np.flatnonzero(gaps).max(initial=-1)) + 1
    if not n_rows or n_items - n_rows < n_neighbors + 2:
        return None
    if graph.n_neighbors < n_neighbors + n_rows:
        graph = options.index(items).graph(n_neighbors + n_rows, queries)
    is_kept = np.ones(n_items, bool)
    is_kept[leading[:n_rows]] = False
    deeper = graph.indices[:, : n_neighbors + n_rows]
    places = np.argsort(~is_kept[deeper], axis=1, kind="stable")[:, :n_neighbors]
    lists = np.take_along_axis(deeper, places, axis=1)
    rows = np.flatnonzero(is_kept) if same_points else np.arange(len(lists))

    renumbered = np.cumsum(is_kept) - 1
    without = assess(renumbered[lists[rows]], n_items - n_rows, same_points, None)
    measures = without.measures
    if relevance is not None:
        measures = measures | relevance.scores(lists, rows).mean().to_dict()
    return Standouts(
        leading[:n_rows], counts[:n_rows], int(counts[n_rows]), without.severity, measures
    )
