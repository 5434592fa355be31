"""Drawing the last entries of lists that are cut inside a tie, from the whole of that tie.

The distances of a list are the same under any tie rule, so only the items at its last distance are
missing. They are found by searching deeper, or by measuring every item where a tie is very wide.
Identical rows make the widest ties, so each distinct query is searched once, among the distinct
items, and the copies come in only at the draw.
"""

from typing import NamedTuple, Protocol

import numpy as np

from hubkit._core import Floats, Integers, blocks, run_tasks, thread_count
from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._rows import Rows, read_only, values_per_row
from hubkit.neighbors.backends._single_precision import first_copies
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.ties._tickets import Keys, draw_last_tie

_BLOCK_ENTRIES = 2**22
_TICKETS_PER_TASK = 2**26
# A search for more than this share of the items is no quicker than measuring them all.
_DEEPEST_SHARE = 1 / 16


class ExactIndex(Protocol):
    """A `NeighborIndex` that searches exactly, and draws nothing itself."""

    items: Rows
    n_items: int
    metric: Metric
    offsets: Floats | None
    n_jobs: int | None

    def graph(
        self, n_neighbors: int, queries: Rows, *, groups: Integers, query_groups: Integers
    ) -> NeighborGraph: ...

    def distances(self, candidates: Integers, queries: Rows) -> Floats: ...


class Copies(NamedTuple):
    """The sets of items that are equally far from any query."""

    first_of: Integers  # for each item, the first of its set
    firsts: Integers
    is_later: Integers  # 1 for an item that is not the first of its set
    sets: tuple[Integers, Integers]  # the items by set, and where the set of each first one starts


def find_copies(index: ExactIndex) -> Copies:
    rows = np.arange(index.n_items)
    first_of = rows if index.metric.is_precomputed else first_copies(index.items)
    if index.offsets is not None:
        first_of = first_copies(np.c_[first_of, index.offsets])
    starts = np.concatenate([[0], np.cumsum(np.bincount(first_of, minlength=index.n_items))])
    sets = np.argsort(first_of, kind="stable"), starts
    return Copies(first_of, rows[first_of == rows], (first_of != rows).astype(np.int64), sets)


def redraw_cut_lists(
    index: ExactIndex,
    copies: Copies,
    queries: Rows,
    cut: Integers,
    tags: tuple[Integers, Integers],
    keys: Keys,
    lists: tuple[Integers, Floats],
) -> None:
    """Redraw in place the ends of the `lists` whose rows are `cut`."""
    first_of, firsts, _, sets = copies
    is_same = queries is index.items and not index.metric.is_precomputed
    query_of = (first_of if is_same else first_copies(queries))[cut]
    tags = read_only(tags[0], np.int64), read_only(tags[1], np.int64)
    keys, radii = read_only(keys, np.uint64), lists[1][cut, -1]

    def draw(rows: Integers, searches: Integers, found: tuple[Integers, Floats]) -> None:
        found = read_only(found[0], np.int64), read_only(found[1], np.float64)

        def draw_block(block: slice) -> None:
            heap = np.empty(lists[0].shape[1], np.uint64)
            draw_last_tie(rows[block], searches[block], found, sets, tags, keys, heap, lists)

        tasks = blocks(len(rows), _TICKETS_PER_TASK // index.n_items)
        run_tasks(draw_block, tasks, thread_count(index.n_jobs))

    depth = 2 * lists[0].shape[1] + 8
    while len(cut):
        if index.metric.is_precomputed or depth > _DEEPEST_SHARE * len(firsts):
            depth = len(firsts)
        distinct, search_of = np.unique(query_of, return_inverse=True)
        is_drawn = np.zeros(len(cut), np.bool_)
        for block in blocks(len(distinct), _BLOCK_ENTRIES // max(depth, values_per_row(queries))):
            found = _nearest(index, queries[distinct[block]], depth, copies)
            ended = np.flatnonzero((block.start <= search_of) & (search_of < block.stop))
            if depth < len(firsts):
                ended = ended[found[1][search_of[ended] - block.start, -1] > radii[ended]]
            draw(cut[ended], search_of[ended] - block.start, found)
            is_drawn[ended] = True
        cut, query_of, radii = cut[~is_drawn], query_of[~is_drawn], radii[~is_drawn]
        depth *= 4


def _nearest(
    index: ExactIndex, queries: Rows, depth: int, copies: Copies
) -> tuple[Integers, Floats]:
    """The `depth` nearest of the distinct items. All of them come unsorted."""
    if depth == len(copies.firsts):
        everything = np.tile(copies.firsts, (queries.shape[0], 1))
        return everything, index.distances(everything, queries)
    # As one group with the queries, the later copies are never listed.
    query_groups = np.ones(queries.shape[0], np.int64)
    graph = index.graph(depth, queries, groups=copies.is_later, query_groups=query_groups)
    assert graph.distances is not None
    return graph.indices, graph.distances
