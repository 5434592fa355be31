"""From a graph and its labels to the tables of an analysis."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit.analysis._analysis import Analysis
from hubkit.analysis._suspects import label_doubts
from hubkit.hubness import (
    Labels,
    Occurrences,
    RandomLists,
    count_measures,
    entry_weights,
    hub_count,
    neighbor_entropy,
    obstacle_to_relative_weights,
    reverse_entropy,
    skewness,
)
from hubkit.neighbors import NeighborGraph

MAX_TABLED_CLASSES = 2000


def describe_graph(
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

    # Left until asked for: it takes several times the memory of all the rest.
    doubts = partial(label_doubts, graph.indices, labels) if labels and graph.same_points else None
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
        recall=graph.recall,
        _doubts=doubts,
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
