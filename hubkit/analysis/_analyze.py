"""`analyze`: from data, or a graph made elsewhere, to an `Analysis`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from hubkit._core import Seed, as_text, check_choice, check_count, encode_column, record_call, warn
from hubkit.analysis._analysis import Analysis
from hubkit.analysis._causes import explain_graph, explain_rows
from hubkit.analysis._classes import TYPE_NEIGHBORS, describe_classes
from hubkit.analysis._suspects import LabelVotes
from hubkit.analysis._ties import (
    Points,
    TieEffects,
    has_many_ties,
    measure_tie_effects,
    skewness_of,
)
from hubkit.datasets import Dataset, VectorHolder, holds_vectors, load, nominal_of
from hubkit.hubness import (
    Labels,
    Occurrences,
    RandomLists,
    count_measures,
    encode_labels,
    entry_weights,
    hub_count,
    neighbor_entropy,
    obstacle_to_relative_weights,
    reverse_entropy,
    skewness,
)
from hubkit.neighbors import (
    TIE_RULES,
    BackendLike,
    CacheLike,
    IndexOptions,
    Metric,
    MetricLike,
    NeighborGraph,
    Rows,
    RowsLike,
    Ties,
    resolve_backend,
    resolve_metric,
)
from hubkit.reduction import ReductionLike
from hubkit.search import SearchSpec

DEFAULT_NEIGHBORS = 10
MAX_TABLED_CLASSES = 2000
MIN_RECALL = 0.99


def analyze(
    data: RowsLike | Dataset | VectorHolder | NeighborGraph,
    y: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    queries: RowsLike | Dataset | VectorHolder | None = None,
    query_labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    reduction: ReductionLike = None,
    ties: Ties = "first",
    random_state: Seed = 0,
    metric: MetricLike = "manhattan",
    backend: BackendLike = "exact",
    cache: CacheLike = True,
    n_jobs: int | None = None,
) -> Analysis:
    """Measure hubness, with each figure beside its chance value, and look for its cause.

    Parameters
    ----------
    data : array-like, sparse matrix, Dataset, AnnData, faiss index or NeighborGraph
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
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, which can itself make hubs, or are drawn.
    random_state : int, default=0
        Seeds those draws, and the checks on the effect of ties.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    Analysis

    Warns
    -----
    HubkitWarning
        If many lists are cut inside a tie, the recall is below 0.99, or the metric is fitted to
        the labels that are judged.

    References
    ----------
    Radovanović, Nanopoulos and Ivanović, "Hubs in space: popular nearest neighbors in
    high-dimensional data", JMLR 11, 2010.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> analysis = hk.analyze(X)
    >>> round(analysis.measures["skewness"], 1), round(analysis.chance["skewness"], 1)
    (3.3, 0.3)
    >>> analysis.causes
    ['centrality']
    """
    inputs = ("data", "y", "queries", "query_labels", "groups", "query_groups")
    call = record_call("analysis", analyze, locals(), inputs)
    if np.isscalar(y):
        raise ValueError(
            f"y must hold a label per row, got {y!r}; pass the labels themselves, and options by "
            "keyword, such as n_neighbors=10."
        )
    if isinstance(data, tuple) and len(data) == 2 and np.ndim(data[0]) == 2:
        raise ValueError("data is a pair, but analyze takes X and y apart; call analyze(X, y).")
    data, queries = _as_dataset(data), _as_dataset(queries)
    name = ids = None
    nominal = nominal_of(data) if isinstance(data, Dataset) else []
    if isinstance(queries, Dataset):
        if y is not None or getattr(data, "y", None) is not None:
            query_labels = queries.y if query_labels is None else query_labels
        if groups is not None or getattr(data, "groups", None) is not None:
            query_groups = queries.groups if query_groups is None else query_groups
        queries = queries.X
    if isinstance(data, Dataset):
        if groups is None and (queries is None or query_groups is not None):
            groups = data.groups
        y, name, ids = data.y if y is None else y, data.name, data.ids
        data = data.X
    if n_neighbors is not None:
        check_count("n_neighbors", n_neighbors)

    if isinstance(data, NeighborGraph):
        _check_graph_options(data, queries, reduction, metric, ties)
        n_items, n_queries = data.n_items, None if data.same_points else len(data)
    else:
        check_column_order(data, queries)
        options = IndexOptions(metric, backend, cache, n_jobs, ties, random_state)
        search = SearchSpec.resolve(options, reduction)
        measure = search.resolved_metric
        data = measure.mark_nominal(measure.as_rows(data), nominal)
        queries = None if queries is None else measure.as_rows(queries, "queries")
        n_items, n_queries = data.shape[0], None if queries is None else queries.shape[0]

    given = {} if ids is None else {"id": np.asarray(ids)}
    if y is not None:
        classes, codes = encode_column("y", y, n_items)
        given["label"] = classes[codes]
    unlabelled_queries = n_queries is not None and query_labels is None
    labels = None if unlabelled_queries else encode_labels(y, query_labels, n_items, n_queries)
    grouping = encode_labels(groups, query_groups, n_items, n_queries, ("groups", "query_groups"))

    effects, searched_by = TieEffects(), None
    if isinstance(data, NeighborGraph):
        graph = data.truncate(n_neighbors or min(DEFAULT_NEIGHBORS, data.n_neighbors))
        _check_groups_kept_apart(graph, grouping)
        nearest = data
        about_ties = "Analyse the data instead of its graph to see how much that matters."
    else:
        points = Points(data, given.get("label"), queries, grouping)
        graph = points.graph(search, n_neighbors or DEFAULT_NEIGHBORS)
        nearest = graph if labels is None else _wide_enough_for_types(graph, search, points)
        searched_by = backend_words(search.backend)
        if has_many_ties(graph):
            effects = measure_tie_effects(graph, search, points, random_state)
        about_ties = f"{effects.describe(skewness_of(graph))} To draw them, pass ties='random'."

    notes = search_notes(graph, about_ties)
    if not isinstance(data, NeighborGraph) and y is not None and queries is None:
        notes += _notes_on_seen_labels(measure, data, given["label"])
    if labels is not None and len(labels.classes) > MAX_TABLED_CLASSES:
        notes.append(
            f"The labels form {len(labels.classes)} classes, so the class-to-class table, which "
            f"holds up to {MAX_TABLED_CLASSES}, is left out."
        )
    for note in notes:
        warn(note)
    analysis = _describe_graph(
        graph,
        labels,
        grouping,
        given,
        name=name,
        backend=searched_by,
        notes=notes,
        call=call,
        classes=None if labels is None else describe_classes(graph, nearest, labels, grouping),
        permuted_skewness=effects.permuted,
        random_tie_skewness=effects.at_random,
    )
    if isinstance(data, NeighborGraph):
        return explain_graph(analysis, data)
    return explain_rows(analysis, graph, search, points)


def _as_dataset(source: Any) -> Any:
    """An AnnData or a faiss index brings its ids, and any labels."""
    return load(source, require_label=False) if holds_vectors(source) else source


def _notes_on_seen_labels(metric: Metric, rows: Rows, labels: ArrayLike) -> list[str]:
    if not (metric.fitted_to_data and metric.fit(rows, labels).holds_labels):
        return []
    return [
        f"{metric.name} is fitted to labels, and draws the rows that it has seen towards their own "
        "class, even for random labels. So bad hubness and the classes look better than they "
        "would for new rows; give labelled queries, or use metric='heom'."
    ]


def _wide_enough_for_types(
    graph: NeighborGraph, search: SearchSpec, points: Points
) -> NeighborGraph:
    if graph.n_neighbors >= TYPE_NEIGHBORS:
        return graph
    try:
        return points.graph(search, TYPE_NEIGHBORS)
    except ValueError:  # a row has too few others to choose from
        return graph


def _check_graph_options(
    graph: NeighborGraph, queries: object, reduction: object, metric: MetricLike, ties: Ties
) -> None:
    for option, value in (("queries", queries), ("reduction", reduction)):
        if value is not None:
            raise ValueError(f"{option} needs the data, but a graph was given; pass X instead.")
    if check_choice("ties", ties, TIE_RULES) not in ("first", graph.ties):
        raise ValueError("ties='random' needs the data, but a graph was given; pass X instead.")
    asked = resolve_metric(metric).name
    if graph.metric is not None and asked not in (graph.metric, IndexOptions.metric):
        raise ValueError(
            f"metric={asked!r}, but the graph was made with {graph.metric!r}; pass X instead."
        )


def check_column_order(items: object, queries: object) -> None:
    """Columns are matched by position, so the same names in another order are a mistake."""
    ours, theirs = (list(getattr(frame, "columns", ())) for frame in (items, queries))
    if ours != theirs and set(ours) == set(theirs):
        raise ValueError(
            "queries has the items' columns in another order; pass queries[items.columns] instead."
        )


def _check_groups_kept_apart(graph: NeighborGraph, groups: Labels | None) -> None:
    if groups is None:
        return
    rows = np.flatnonzero((groups.items[graph.indices] == groups.rows[:, None]).any(axis=1))
    if len(rows):
        raise ValueError(
            f"Row {rows[0]} of the graph lists an item of its own group; build the graph "
            "with these groups, or pass X instead."
        )


def _describe_graph(
    graph: NeighborGraph,
    labels: Labels | None,
    groups: Labels | None,
    given: dict[str, NDArray[Any]],
    **fields: Any,
) -> Analysis:
    """Measure a graph. `given` are the first columns of `points`; `fields` go to the result."""
    n_queries = None if graph.same_points else len(graph)
    weights = None if obstacle_to_relative_weights(graph) else entry_weights(graph, "relative")
    plain = Occurrences(graph, labels, None)
    weighted = None if weights is None else Occurrences(graph, labels, weights)

    random_lists = RandomLists(graph.n_items, n_queries, graph.n_neighbors, groups)
    measures, chance = count_measures(plain.total), random_lists.measures()
    if weights is not None and weighted is not None:
        measures = _with_weighted_skewness(measures, skewness(weighted.total))
        chance = _with_weighted_skewness(chance, random_lists.weighted_skewness(weights))
    if labels is not None and plain.bad is not None:
        measures["bad_hubness"] = float(plain.bad.sum() / graph.indices.size)
        chance["bad_hubness"] = random_lists.bad_share(labels)
    if graph.tied is not None:
        measures["tied_share"], chance["tied_share"] = float(np.mean(graph.tied)), 0.0

    columns = given | _count_columns(plain, "") | _count_columns(weighted, "weighted_")
    if labels is not None:
        if graph.same_points:
            columns["neighbor_entropy"] = neighbor_entropy(graph.indices, labels.items)
        columns["reverse_entropy"] = reverse_entropy(graph.indices, labels.rows, graph.n_items)
    columns["hub"] = plain.total >= hub_count(graph.indices.size, graph.n_items)
    columns["antihub"] = plain.total == 0

    # Counted only when asked for: that takes several times the memory of all the rest.
    votes = LabelVotes(graph.indices, labels) if labels and graph.same_points else None
    return Analysis(
        measures=measures,
        chance=chance,
        points=pd.DataFrame(columns),
        class_to_class=_class_table(plain),
        weighted_class_to_class=_class_table(weighted),
        n_items=graph.n_items,
        n_queries=n_queries,
        n_neighbors=graph.n_neighbors,
        metric=graph.metric,
        reduction=graph.reduction,
        ties=graph.ties,
        recall=graph.recall,
        _votes=votes,
        **fields,
    )


def _with_weighted_skewness(measures: dict[str, float], value: float) -> dict[str, float]:
    return {"skewness": measures["skewness"], "weighted_skewness": value} | measures


def _count_columns(counts: Occurrences | None, prefix: str) -> dict[str, NDArray[Any]]:
    if counts is None:
        return {}
    columns = {"occurrences": counts.total, "good": counts.good, "bad": counts.bad}
    return {prefix + name: values for name, values in columns.items() if values is not None}


def _class_table(counts: Occurrences | None) -> pd.DataFrame | None:
    if counts is None or counts.classes is None or len(counts.classes) > MAX_TABLED_CLASSES:
        return None
    return pd.DataFrame(
        counts.class_to_class,
        index=pd.Index(counts.classes, name="neighbor"),
        columns=pd.Index(counts.classes, name="query"),
    )


def backend_words(backend: BackendLike) -> str:
    """The backend as a result records it. Where an exact search ran makes no difference."""
    return "exact" if resolve_backend(backend).is_exact else str(as_text(backend))


def search_notes(graph: NeighborGraph, about_ties: str) -> list[str]:
    """Say where the search itself may have shaped the counts. `about_ties` ends that note."""
    notes = []
    if graph.recall is not None and graph.recall < MIN_RECALL:
        notes.append(
            f"The search has a recall of {int(graph.recall * 1000) / 1000:.3f}, below "
            f"{MIN_RECALL}. Approximate search misses rarely retrieved items most, so it "
            "overstates how many are never retrieved; use the exact backend or set target_recall."
        )
    if graph.tied is not None and has_many_ties(graph):
        notes.append(
            f"{graph.tied.mean():.0%} of the lists are cut inside a tie. Ties go to the lower "
            f"row, which can itself make hubs. {about_ties}"
        )
    return notes
