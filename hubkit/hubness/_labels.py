"""The labels of a graph's items and rows, in one coding."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import encode_column


class Labels(NamedTuple):
    """The sorted distinct labels, and the position in them of each item's and each list's."""

    classes: NDArray[Any]
    items: NDArray[np.int64]
    rows: NDArray[np.int64]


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
