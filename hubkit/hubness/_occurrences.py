"""How often each item is listed as a neighbour, in all and by class."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import check_fits_in_memory, kernel
from hubkit.hubness._labels import Labels, encode_labels
from hubkit.hubness._weights import OccurrenceWeights, entry_weights
from hubkit.neighbors import NeighborGraph

if TYPE_CHECKING:
    from numpy.typing import DTypeLike


class Occurrences:
    """The counts of one graph, as `occurrences` returns them.

    Counts are integers, or floats when weighted. All but `total` are None without labels.

    Attributes
    ----------
    total : ndarray of shape (n_items,)
        N_k: the number of lists that hold each item.
    good, bad : ndarray of shape (n_items,)
        GN_k and BN_k: the lists whose owner has the item's label, and the rest.
    classes : ndarray of shape (n_classes,)
        The sorted labels, which order `by_class` and `class_to_class`.
    """

    def __init__(
        self, graph: NeighborGraph, labels: Labels | None, weights: NDArray[np.float64] | None
    ) -> None:
        self._indices, self._labels, self._weights = graph.indices, labels, weights
        self._dtype: DTypeLike = np.int64 if weights is None else np.float64
        one_class = np.zeros(len(graph), np.int64)
        total = _class_table(graph.indices, weights, one_class, (graph.n_items, 1))
        self.total: NDArray[Any] = total[:, 0].astype(self._dtype)
        self.good: NDArray[Any] | None = None
        self.bad: NDArray[Any] | None = None
        self.classes: NDArray[Any] | None = None
        if labels is not None:
            split = np.zeros((2, graph.n_items))
            _count_good_and_bad(graph.indices, weights, labels.rows, labels.items, split)
            self.good, self.bad = split.astype(self._dtype, copy=False)
            self.classes = labels.classes

    # The two tables wait until they are read: with very many classes they dwarf the graph.
    @cached_property
    def by_class(self) -> NDArray[Any] | None:
        """Each item's occurrences in each class's lists, of shape (n_items, n_classes)."""
        return self._table(self._indices, len(self.total))

    @cached_property
    def class_to_class(self) -> NDArray[Any] | None:
        """`by_class` summed by the neighbour's class (row) and the querying class (column)."""
        if self._labels is None:
            return None
        return self._table(self._labels.items[self._indices], len(self._labels.classes))

    def _table(self, entries: NDArray[np.int64], n_rows: int) -> NDArray[Any] | None:
        if self._labels is None:
            return None
        shape = (n_rows, len(self._labels.classes))
        table = _class_table(entries, self._weights, self._labels.rows, shape)
        return table.astype(self._dtype, copy=False)

    def __repr__(self) -> str:
        classes = "no labels" if self.classes is None else f"{len(self.classes)} classes"
        return f"<Occurrences of {len(self.total)} items in {len(self._indices)} lists, {classes}>"


def occurrences(
    graph: NeighborGraph,
    y: ArrayLike | None = None,
    *,
    occurrence_weights: OccurrenceWeights = "uniform",
    query_labels: ArrayLike | None = None,
) -> Occurrences:
    """Count how often each item is among the neighbours that a graph lists.

    Parameters
    ----------
    graph : NeighborGraph
        Every column counts; use ``graph.truncate(k)`` for a smaller k.
    y : array-like of shape (n_items,), optional
        The items' labels.
    occurrence_weights : {"uniform", "relative"} or callable
        What an occurrence counts for. ``"relative"`` gives WN_k: the distance to the list's
        nearest neighbour over the distance to this one. A function maps the graph's distances
        to weights of the same shape.
    query_labels : array-like of shape (n_queries,), optional
        The queries' labels, needed beside `y` when the graph's rows are separate queries.

    Returns
    -------
    Occurrences
    """
    if not isinstance(graph, NeighborGraph):
        raise ValueError(
            f"graph must be a NeighborGraph, got {type(graph).__name__}; make one with "
            "hk.neighbor_graph(X) or hk.NeighborGraph.from_arrays(indices)."
        )
    labels = encode_labels(
        y, query_labels, graph.n_items, None if graph.same_points else len(graph)
    )
    return Occurrences(graph, labels, entry_weights(graph, occurrence_weights))


def class_occurrences(
    graph: NeighborGraph,
    codes: NDArray[np.int64],
    n_classes: int,
    occurrence_weights: OccurrenceWeights = "uniform",
) -> NDArray[np.float64]:
    """Return class hubness as a read-only (n_items, n_classes) array, trusting the arguments.

    `codes` are the labels of the graph's rows, from 0 to `n_classes` - 1. The graph remembers its
    last table for each named weighting, so the methods of one fold count once between them.
    """
    key = ("class_occurrences", occurrence_weights if isinstance(occurrence_weights, str) else None)
    codes = np.ascontiguousarray(codes, np.int64)
    labelling = (n_classes, codes.tobytes())
    known, table = graph._memo.get(key, (None, None))
    if known != labelling:
        weights = entry_weights(graph, occurrence_weights)
        table = _class_table(graph.indices, weights, codes, (graph.n_items, n_classes))
        table.flags.writeable = False
        if isinstance(occurrence_weights, str):
            graph._memo[key] = (labelling, table)
    return table


def _class_table(
    entries: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    row_codes: NDArray[np.int64],
    shape: tuple[int, int],
) -> NDArray[np.float64]:
    what = f"A table of {shape[0]} rows by {shape[1]} classes"
    check_fits_in_memory(what, 8 * shape[0] * shape[1], "check that the labels are classes")
    table = np.zeros(shape)
    _count_by_class(entries, weights, row_codes, table)
    return table


# Both kernels are serial: rows share hubs, so parallel increments would race.
@kernel
def _count_by_class(
    entries: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    row_codes: NDArray[np.int64],
    table: NDArray[np.float64],
) -> None:
    for row in range(entries.shape[0]):
        code = np.uint64(row_codes[row])  # unsigned, to skip the test for a negative index
        for rank in range(entries.shape[1]):
            weight = 1.0 if weights is None else weights[row, rank]
            table[np.uint64(entries[row, rank]), code] += weight


@kernel
def _count_good_and_bad(
    indices: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    row_codes: NDArray[np.int64],
    item_codes: NDArray[np.int64],
    split: NDArray[np.float64],
) -> None:
    for row in range(indices.shape[0]):
        for rank in range(indices.shape[1]):
            item = indices[row, rank]
            weight = 1.0 if weights is None else weights[row, rank]
            split[int(item_codes[item] != row_codes[row]), item] += weight
