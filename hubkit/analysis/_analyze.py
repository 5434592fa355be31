"""`analyze`: from data, or a graph made elsewhere, to an `Analysis`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import check_count, encode_column, warn
from hubkit.analysis._analysis import Analysis
from hubkit.analysis._describe import MAX_TABLED_CLASSES, describe_graph
from hubkit.analysis._notes import search_notes
from hubkit.analysis._search import Search
from hubkit.analysis._ties import TieEffects, has_many_ties, measure_tie_effects, skewness_of
from hubkit.datasets import Dataset
from hubkit.hubness import Labels, encode_labels
from hubkit.neighbors import NeighborGraph, check_rows, resolve_metric

DEFAULT_NEIGHBORS = 10
DEFAULT_METRIC = "manhattan"


def analyze(
    data: Any,
    y: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    queries: Any = None,
    query_labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    reduction: Any = None,
    random_state: Any = 0,
    metric: Any = DEFAULT_METRIC,
    backend: Any = "exact",
    cache: Any = True,
    n_jobs: int | None = None,
) -> Analysis:
    """Measure hubness, with each figure beside its value under random lists.

    Parameters
    ----------
    data : array-like, sparse matrix, Dataset or NeighborGraph
        The items. A data set brings its labels, groups and ids. A graph is measured as it is,
        with no new search.
    y : array-like of shape (n_items,), optional
        The items' labels.
    n_neighbors : int, optional
        The k of N_k. The default is 10, or the width of a narrower graph.
    queries : array-like, sparse matrix or Dataset, optional
        The rows whose lists are counted; by default the items themselves.
    query_labels : array-like of shape (n_queries,), optional
        The queries' labels, without which their occurrences are neither good nor bad.
    groups, query_groups : array-like, optional
        Rows of one group are not each other's neighbours. With a graph, give the groups that it
        was made with, so that the chance values allow for them.
    reduction : str or reducer, optional
        Measure the lists after this hubness reduction.
    random_state : int, default=0
        Seeds the checks on the effect of ties.
    metric, backend, cache, n_jobs
        As in `neighbor_graph`.

    Returns
    -------
    Analysis

    Warns
    -----
    HubkitWarning
        If many lists are cut inside a tie, or the recall is below 0.99.
    """
    if np.isscalar(y):
        raise ValueError(
            f"y must hold a label per row, got {y!r}; pass the labels themselves, and options by "
            "keyword, such as n_neighbors=10."
        )
    if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 2:
        raise ValueError("data is a pair, but analyze takes X and y apart; call analyze(X, y).")
    name = ids = None
    if isinstance(queries, Dataset):
        if y is not None or getattr(data, "y", None) is not None:
            query_labels = queries.y if query_labels is None else query_labels
        if groups is not None or getattr(data, "groups", None) is not None:
            query_groups = queries.groups if query_groups is None else query_groups
        queries = queries.X
    if isinstance(data, Dataset):
        if groups is None and (queries is None or query_groups is not None):
            groups = data.groups
        data, y, name, ids = data.X, data.y if y is None else y, data.name, data.ids
    if n_neighbors is not None:
        check_count("n_neighbors", n_neighbors)

    if isinstance(data, NeighborGraph):
        _check_graph_options(data, queries, reduction, metric)
        n_items, n_queries = data.n_items, None if data.same_points else len(data)
    else:
        check_column_order(data, queries)
        data = check_rows(data, "X")
        queries = None if queries is None else check_rows(queries, "queries")
        n_items, n_queries = data.shape[0], None if queries is None else queries.shape[0]

    given = {} if ids is None else {"id": np.asarray(ids)}
    if y is not None:
        classes, codes = encode_column("y", y, n_items)
        given["label"] = classes[codes]
    unlabelled_queries = n_queries is not None and query_labels is None
    labels = None if unlabelled_queries else encode_labels(y, query_labels, n_items, n_queries)
    grouping = encode_labels(groups, query_groups, n_items, n_queries, ("groups", "query_groups"))

    ties, searched_by = TieEffects(), None
    if isinstance(data, NeighborGraph):
        graph = data.truncate(n_neighbors or min(DEFAULT_NEIGHBORS, data.n_neighbors))
        _check_groups_kept_apart(graph, grouping)
        about_ties = "Analyse the data instead of its graph to see how much that matters."
    else:
        keywords = {"metric": metric, "backend": backend, "cache": cache, "n_jobs": n_jobs}
        k = n_neighbors or DEFAULT_NEIGHBORS
        search = Search(data, given.get("label"), queries, grouping, k, reduction, keywords)
        graph, searched_by = search.graph(), search.backend()
        if has_many_ties(graph):
            ties = measure_tie_effects(graph, search, random_state)
        about_ties = ties.describe(skewness_of(graph))

    notes = search_notes(graph, about_ties)
    if labels is not None and len(labels.classes) > MAX_TABLED_CLASSES:
        notes.append(
            f"The labels form {len(labels.classes)} classes, so the class-to-class table, which "
            f"holds up to {MAX_TABLED_CLASSES}, is left out."
        )
    for note in notes:
        warn(note)
    return describe_graph(
        graph,
        labels,
        grouping,
        given,
        name=name,
        backend=searched_by,
        notes=notes,
        permuted_skewness=ties.permuted,
        random_tie_skewness=ties.at_random,
    )


def _check_graph_options(graph: NeighborGraph, queries: Any, reduction: Any, metric: Any) -> None:
    for option, value in (("queries", queries), ("reduction", reduction)):
        if value is not None:
            raise ValueError(f"{option} needs the data, but a graph was given; pass X instead.")
    asked = resolve_metric(metric).name
    if graph.metric is not None and asked not in (graph.metric, DEFAULT_METRIC):
        raise ValueError(
            f"metric={asked!r}, but the graph was made with {graph.metric!r}; pass X instead."
        )


def check_column_order(items: Any, queries: Any) -> None:
    """Columns are matched by position, so the same names in another order must be a slip."""
    ours, theirs = (list(getattr(frame, "columns", ())) for frame in (items, queries))
    if ours != theirs and set(ours) == set(theirs):
        raise ValueError(
            "queries has the items' columns in another order; pass queries[items.columns] instead."
        )


def _check_groups_kept_apart(graph: NeighborGraph, groups: Labels | None) -> None:
    if groups is None:
        return
    offenders = np.flatnonzero((groups.items[graph.indices] == groups.rows[:, None]).any(axis=1))
    if len(offenders):
        raise ValueError(
            f"Row {offenders[0]} of the graph lists an item of its own group; build the graph "
            "with these groups, or pass X instead."
        )
