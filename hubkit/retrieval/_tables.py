"""The audit's tables of items, queries, hubs and duplicates, indexed by row of the input."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Integers
from hubkit.retrieval._inputs import Vectors
from hubkit.retrieval._trials import Parts


def item_table(items: Vectors, counts: Integers, is_hub: NDArray[np.bool_]) -> pd.DataFrame:
    return _every_row(items).assign(occurrences=counts[items.position], hub=is_hub[items.position])


def query_table(queries: Vectors, parts: Parts) -> pd.DataFrame:
    part = np.empty(len(queries.kept), object)
    part[parts.bank], part[parts.choice], part[parts.final] = "bank", "choice", "final"
    return _every_row(queries).assign(part=part[queries.position])


def hub_table(
    items: Vectors,
    counts: Integers,
    is_hub: NDArray[np.bool_],
    n_lists: int,
    wrong: Integers | None,
) -> pd.DataFrame:
    columns: dict[str, NDArray[Any]] = {
        "occurrences": counts,
        "query_share": counts / n_lists,
        "copies": np.bincount(items.position),
    }
    if wrong is not None:
        columns["wrong"] = wrong
    return _distinct_rows(items, is_hub, columns, by=["occurrences"])


def duplicate_table(
    items: Vectors, lists: Integers, counts: Integers, is_hub: NDArray[np.bool_]
) -> pd.DataFrame:
    copies = np.bincount(items.position)
    # Were the copies left in, each would take a slot until the list is full.
    wanted = copies[lists]
    slots = np.clip(lists.shape[1] - (wanted.cumsum(axis=1) - wanted), 0, wanted)
    columns = {
        "copies": copies,
        "occurrences": counts,
        "slot_share": np.bincount(lists.ravel(), slots.ravel(), len(copies)) / lists.size,
        "hub": is_hub,
    }
    return _distinct_rows(items, copies > 1, columns, by=["slot_share", "copies"])


def _every_row(vectors: Vectors) -> pd.DataFrame:
    return pd.DataFrame({"id": vectors.names, "copy_of": vectors.kept[vectors.position]})


def _distinct_rows(
    items: Vectors,
    chosen: NDArray[np.bool_],
    columns: dict[str, NDArray[Any]],
    by: list[str],
) -> pd.DataFrame:
    table = pd.DataFrame({"id": items.names[items.kept], **columns}, index=items.kept)
    return table[chosen].sort_values(by, ascending=False, kind="stable")
