"""Reading a file of queries in the encoding of the items."""

from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import PathLike
from hubkit.datasets._dataset import Dataset
from hubkit.datasets._load import load
from hubkit.datasets._side_files import read_labels
from hubkit.datasets._stream import load_for_prediction


def load_with_queries(
    source: PathLike,
    queries: PathLike,
    query_labels: PathLike | None,
    query_groups: str | None,
    **options: Any,
) -> tuple[Dataset, Dataset]:
    """Return the items and the queries. `options` are those of `load`, for both files."""
    if (options.get("groups") is None) != (query_groups is None):
        raise ValueError("With queries, give both groups= and query_groups=, or neither.")
    items, reader = load_for_prediction(source, queries, require_label=False, **options)
    chunks = list(reader)
    stack = sparse.vstack if sparse.issparse(chunks[0].X) else np.vstack
    query_rows = Dataset(stack([chunk.X for chunk in chunks]), name=chunks[0].name)
    labels = [chunk.y for chunk in chunks if chunk.y is not None]
    if len(labels) == len(chunks):
        query_rows.y = np.concatenate(labels)
    if query_labels is None and query_groups is None:
        return items, query_rows
    if query_labels is not None and items.y is None:
        raise ValueError(
            "Only the queries have labels; give the items theirs with label= or labels=."
        )
    # The queries can have ids where the items have none, and lack those that the items have.
    own: dict[str, Any] = options | {"groups": query_groups, "label": False, "labels": None}
    if options.get("ids") and chunks[0].ids is None:
        own["ids"] = None
    alone = load(queries, **own)
    query_rows.groups = alone.groups
    if query_labels is not None:
        query_rows.y = read_labels(query_labels, alone.ids, query_rows.X.shape[0], like=items.y)
    return items, query_rows
