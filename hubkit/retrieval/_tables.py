"""An audit's tables of items, queries, hubs and duplicates."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Booleans, Integers
from hubkit.retrieval._inputs import Side
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._severity import Assessment
from hubkit.retrieval._trials import Parts

_N_EXAMPLES = 3


def item_table(items: Side, found: Assessment) -> pd.DataFrame:
    counts, is_hub = found.counts[items.position], found.is_hub[items.position]
    return _every_row(items).assign(occurrences=counts, hub=is_hub)


def query_table(queries: Side, parts: Parts, found: Assessment) -> pd.DataFrame:
    part = np.empty(len(queries.kept), object)
    part[parts.bank], part[parts.choice], part[parts.final] = "bank", "choice", "final"
    figures = found.by_query.iloc[queries.position].reset_index(drop=True)
    return _every_row(queries).assign(part=part[queries.position]).join(figures)


def hub_table(
    items: Side, queries: Side, lists: Integers, found: Assessment, relevance: Relevance | None
) -> pd.DataFrame:
    columns: dict[str, NDArray[Any]] = {
        "occurrences": found.counts,
        "query_share": found.counts / found.n_lists,
        "copies": np.bincount(items.position),
    }
    if found.wrong is not None:
        columns["wrong"] = found.wrong
    if items.texts is not None:
        columns["text"] = items.texts[items.kept]
    if queries.texts is not None:
        columns["queries"] = _examples(queries.texts[queries.kept], lists, found.is_hub, relevance)
    return _chosen_rows(items, found.is_hub, columns, by=["occurrences"])


def duplicate_table(items: Side, lists: Integers, found: Assessment) -> pd.DataFrame:
    copies, lists = np.bincount(items.position), lists[lists[:, -1] >= 0]
    # Were the copies left in, each would take a slot until the list is full.
    wanted = copies[lists]
    slots = np.clip(lists.shape[1] - (wanted.cumsum(axis=1) - wanted), 0, wanted)
    columns = {
        "copies": copies,
        "occurrences": found.counts,
        "slot_share": np.bincount(lists.ravel(), slots.ravel(), len(copies)) / lists.size,
        "hub": found.is_hub,
    }
    if items.texts is not None:
        columns["text"] = items.texts[items.kept]
    return _chosen_rows(items, copies > 1, columns, by=["slot_share", "copies"])


def _examples(
    texts: NDArray[Any], lists: Integers, is_hub: Booleans, relevance: Relevance | None
) -> NDArray[Any]:
    """For each hub, some queries that hit it: first those that it is wrong for, and by its rank."""
    rows, places = np.nonzero(is_hub[lists] & (lists >= 0))
    hubs = lists[rows, places]
    is_right = np.zeros(len(rows), bool) if relevance is None else relevance.grade(rows, hubs) > 0
    hits = pd.DataFrame({"hub": hubs, "row": rows}).iloc[np.lexsort((rows, places, is_right))]
    examples = np.empty(len(is_hub), object)
    for hub, leading in hits.groupby("hub").head(_N_EXAMPLES).groupby("hub")["row"]:
        examples[hub] = texts[leading.to_numpy()].tolist()
    return examples


def _every_row(side: Side) -> pd.DataFrame:
    return pd.DataFrame({"id": side.names, "copy_of": side.kept[side.position]})


def _chosen_rows(
    items: Side, chosen: Booleans, columns: dict[str, NDArray[Any]], by: list[str]
) -> pd.DataFrame:
    table = pd.DataFrame({"id": items.names[items.kept], **columns}, index=items.kept)
    return table[chosen].sort_values(by, ascending=False, kind="stable")
