"""How often each item is listed as a neighbour: in all, by class, and weighted by distance."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hubkit._core import Floats, Integers, Picklable, check_fits_in_memory, encode_column, kernel
from hubkit.neighbors import METRICS, NeighborGraph

Counts = NDArray[Any]  # whole numbers, or floats when weighted
OccurrenceWeights = str | Callable[[Floats], ArrayLike]

# For each graph and named weighting, the latest labelling and its table.
_latest_tables: WeakKeyDictionary[NeighborGraph, dict[str, tuple[object, Floats]]] = (
    WeakKeyDictionary()
)


@dataclass(frozen=True, eq=False)
class Labels(Picklable):
    """The sorted distinct labels, and the position in them of each item's and each list's."""

    classes: NDArray[Any]
    items: Integers
    rows: Integers


def encode_labels(
    y: ArrayLike | None,
    query_labels: ArrayLike | None,
    n_items: int,
    n_queries: int | None,
    names: tuple[str, str] = ("y", "query_labels"),
) -> Labels | None:
    """Encode both columns together. `n_queries` is None when the items are their own queries."""
    item_name, query_name = names
    if query_labels is not None and n_queries is None:
        raise ValueError(f"{query_name} was given without queries; pass the queries or drop it.")
    if y is None:
        if query_labels is not None:
            raise ValueError(f"{query_name} needs the same for the items; pass {item_name} too.")
        return None
    item_classes, items = encode_column(item_name, y, n_items)
    if n_queries is None:
        return Labels(item_classes, items, items)
    if query_labels is None:
        raise ValueError(
            f"{item_name} describes the items, but the lists belong to {n_queries} separate "
            f"queries; pass {query_name} too."
        )
    query_classes, rows = encode_column(query_name, query_labels, n_queries)
    if isinstance(item_classes[0], str) != isinstance(query_classes[0], str):
        raise ValueError(
            f"One of {item_name} and {query_name} is text and the other numbers; "
            "give both the same type."
        )
    classes = np.union1d(item_classes, query_classes)
    return Labels(
        classes,
        np.searchsorted(classes, item_classes)[items].astype(np.int64),
        np.searchsorted(classes, query_classes)[rows].astype(np.int64),
    )


class Occurrences(Picklable):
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

    Examples
    --------
    >>> import hubkit as hk
    >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
    >>> counts = hk.occurrences(graph, ["a", "a", "b", "b"])
    >>> counts.good, counts.bad
    (array([1, 1, 1, 0]), array([1, 2, 2, 0]))
    """

    def __init__(self, graph: NeighborGraph, labels: Labels | None, weights: Floats | None) -> None:
        self._indices, self._labels, self._weights = graph.indices, labels, weights
        self._dtype: DTypeLike = np.int64 if weights is None else np.float64
        one_class = np.zeros(len(graph), np.int64)
        total = _class_table(graph.indices, weights, one_class, (graph.n_items, 1))
        self.total: Counts = total[:, 0].astype(self._dtype)
        self.good: Counts | None = None
        self.bad: Counts | None = None
        self.classes: NDArray[Any] | None = None
        if labels is not None:
            split = np.zeros((2, graph.n_items))
            _count_good_and_bad(graph.indices, weights, labels.rows, labels.items, split)
            self.good, self.bad = split.astype(self._dtype, copy=False)
            self.classes = labels.classes

    # The two tables wait until they are read: with very many classes they dwarf the graph.
    @cached_property
    def by_class(self) -> Counts | None:
        """Each item's occurrences in each class's lists, of shape (n_items, n_classes)."""
        return self._table(self._indices, len(self.total))

    @cached_property
    def class_to_class(self) -> Counts | None:
        """`by_class` summed by the neighbour's class (row) and the querying class (column)."""
        if self._labels is None:
            return None
        return self._table(self._labels.items[self._indices], len(self._labels.classes))

    def _table(self, entries: Integers, n_rows: int) -> Counts | None:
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

    References
    ----------
    Radovanović, Nanopoulos and Ivanović, "Hubs in space: popular nearest neighbors in
    high-dimensional data", JMLR 11, 2010.

    Tomašev and Mladenić, "The influence of weighting the k-occurrences on hubness-aware
    classification methods", SiKDD 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
    >>> hk.occurrences(graph).total
    array([2, 3, 3, 0])
    >>> hk.occurrences(graph, ["a", "a", "b", "b"]).bad
    array([1, 2, 2, 0])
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
    codes: Integers,
    n_classes: int,
    occurrence_weights: OccurrenceWeights = "uniform",
) -> Floats:
    """Return class hubness as a read-only (n_items, n_classes) array, trusting the arguments.

    `codes` are the labels of the graph's rows, from 0 to `n_classes` - 1. Its last table for each
    named weighting is kept while it lives, so the methods of one fold count once between them.
    """
    codes = np.ascontiguousarray(codes, np.int64)
    labelling = (n_classes, codes.tobytes())
    latest = _latest_tables.setdefault(graph, {})
    kept = latest.get(occurrence_weights) if isinstance(occurrence_weights, str) else None
    if kept is not None and kept[0] == labelling:
        return kept[1]
    weights = entry_weights(graph, occurrence_weights)
    table = _class_table(graph.indices, weights, codes, (graph.n_items, n_classes))
    table.flags.writeable = False
    if isinstance(occurrence_weights, str):
        latest[occurrence_weights] = (labelling, table)
    return table


def _class_table(
    entries: Integers,
    weights: Floats | None,
    row_codes: Integers,
    shape: tuple[int, int],
) -> Floats:
    what = f"A table of {shape[0]} rows by {shape[1]} classes"
    check_fits_in_memory(what, 8 * shape[0] * shape[1], "check that the labels are classes")
    table = np.zeros(shape)
    _count_by_class(entries, weights, row_codes, table)
    return table


# Both kernels are serial: rows share hubs, so parallel increments would race.
@kernel
def _count_by_class(
    entries: Integers,
    weights: Floats | None,
    row_codes: Integers,
    table: Floats,
) -> None:
    for row in range(entries.shape[0]):
        code = np.uint64(row_codes[row])  # unsigned, to skip the test for a negative index
        for rank in range(entries.shape[1]):
            weight = 1.0 if weights is None else weights[row, rank]
            table[np.uint64(entries[row, rank]), code] += weight


@kernel
def _count_good_and_bad(
    indices: Integers,
    weights: Floats | None,
    row_codes: Integers,
    item_codes: Integers,
    split: Floats,
) -> None:
    for row in range(indices.shape[0]):
        for rank in range(indices.shape[1]):
            item = indices[row, rank]
            weight = 1.0 if weights is None else weights[row, rank]
            split[int(item_codes[item] != row_codes[row]), item] += weight


def check_occurrence_weights(value: object) -> None:
    """Refuse anything but the two names and a function."""
    if not callable(value) and not (isinstance(value, str) and value in ("uniform", "relative")):
        raise ValueError(
            "occurrence_weights must be 'uniform', 'relative' or a function of the distances; "
            f"got {value!r}."
        )


def obstacle_to_relative_weights(graph: NeighborGraph) -> str | None:
    """Say why ratios of this graph's distances mean nothing, or None if they are sound."""
    if graph.distances is None:
        return "this graph has no distances"
    metric = METRICS.get(graph.metric or "")  # a graph keeps only the name
    if metric is not None and metric.is_signed and graph.reduction is None:
        return "inner products are not distances"
    if graph.distances[:, 0].min(initial=0) < 0:
        return f"{graph.reduction or 'this graph'} gives negative distances"
    return None


def entry_weights(graph: NeighborGraph, occurrence_weights: OccurrenceWeights) -> Floats | None:
    """Return a weight for each entry of the graph, or None if every entry counts 1."""
    check_occurrence_weights(occurrence_weights)
    if callable(occurrence_weights):
        return _custom_weights(graph, occurrence_weights)
    if occurrence_weights == "uniform":
        return None
    if obstacle := obstacle_to_relative_weights(graph):
        raise ValueError(
            f"Weighted occurrences are ratios of distances, but {obstacle}; "
            "use occurrence_weights='uniform'."
        )
    weights = np.empty(graph.indices.shape)
    _fill_relative_weights(graph.distances, weights)
    return weights


def _custom_weights(graph: NeighborGraph, function: Callable[[Floats], ArrayLike]) -> Floats:
    if graph.distances is None:
        raise ValueError(
            "occurrence_weights is a function of distances, but this graph has none; "
            "give the graph its distances or use occurrence_weights='uniform'."
        )
    weights = np.array(function(graph.distances), dtype=np.float64, order="C")
    if weights.shape != graph.indices.shape:
        raise ValueError(
            f"occurrence_weights returned shape {weights.shape}; it must return one weight per "
            f"distance, shape {graph.indices.shape}."
        )
    invalid = ~np.isfinite(weights) | (weights < 0)
    if invalid.any():
        raise ValueError(
            f"occurrence_weights returned {weights[invalid][0]} for the distance "
            f"{graph.distances[invalid][0]}; make it return finite weights of at least 0."
        )
    return weights


@kernel
def _fill_relative_weights(distances: Floats, weights: Floats) -> None:
    for row in range(distances.shape[0]):
        nearest = distances[row, 0]
        for rank in range(distances.shape[1]):
            distance = distances[row, rank]
            # Equality covers 0/0 among duplicates and inf/inf after a reduction.
            weights[row, rank] = 1.0 if distance == nearest else nearest / distance
