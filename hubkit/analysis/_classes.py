"""How each class fares: its bad hubness, and the types of its points."""

import numpy as np
import pandas as pd

from hubkit._core import Floats, Integers
from hubkit.hubness import Labels, RandomLists
from hubkit.neighbors import NeighborGraph

TYPE_NEIGHBORS = 5
# How many of those neighbours share the point's class.
POINT_TYPES = {"safe": (4, 5), "borderline": (2, 3), "rare": (1,), "outlier": (0,)}


def describe_classes(
    graph: NeighborGraph, nearest: NeighborGraph, labels: Labels, groups: Labels | None
) -> pd.DataFrame:
    """The table of `Analysis.classes`. The point types are read from `nearest`, if wide enough."""
    n_classes, n_queries = len(labels.classes), None if graph.same_points else len(graph)

    def mean_by_class(values: Floats, codes: Integers = labels.rows) -> Floats:
        sizes = np.bincount(codes, minlength=n_classes)
        return np.bincount(codes, values, n_classes) / np.where(sizes, sizes, np.nan)

    listed = labels.items[graph.indices]
    is_bad = listed != labels.rows[:, None]
    random_lists = RandomLists(graph.n_items, n_queries, graph.n_neighbors, groups)
    table = pd.DataFrame(index=pd.Index(labels.classes, name="class"))
    table["size"] = np.bincount(labels.items, minlength=n_classes)
    if n_queries is not None:
        table["queries"] = np.bincount(labels.rows, minlength=n_classes)
    table["bad_hubness"] = mean_by_class(is_bad.ravel(), listed.ravel())
    table["chance"] = random_lists.bad_shares_by_class(labels)
    table["bad_neighbors"] = mean_by_class(is_bad.mean(axis=1))
    if nearest.n_neighbors >= TYPE_NEIGHBORS:
        alike = labels.items[nearest.indices[:, :TYPE_NEIGHBORS]] == labels.rows[:, None]
        for name, counts in POINT_TYPES.items():
            table[name] = mean_by_class(np.isin(alike.sum(axis=1), counts).astype(float))
    return table
