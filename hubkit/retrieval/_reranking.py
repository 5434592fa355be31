"""The lists that each reduction gives, from as few searches as possible."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from scipy import sparse
from sklearn.utils import get_tags

from hubkit._core import Floats, Integers, check_choice
from hubkit.neighbors import IndexOptions, Metric, NeighborGraph
from hubkit.preprocessing import Centering
from hubkit.reduction import (
    REDUCTION_NAMES,
    Reducer,
    reducer,
    rerank_together,
    resolve_reduction,
    uses_bank,
)

# A reducer that is fitted on labels would then be scored on the same ones.
_ALLOWED = [name for name in REDUCTION_NAMES if not get_tags(reducer(name)).target_tags.required]
_ALLOWED.append("centering")
WITH_OFFSETS = ("csls", "inverted_softmax")


def choose_reductions(asked: Sequence[str] | None, metric: Metric, vectors: list[Any]) -> list[str]:
    """Check the names asked for, or pick those that suit the metric and the vectors."""
    dense = not any(map(sparse.issparse, vectors))
    if asked is None:
        names = [*WITH_OFFSETS, "mp_gaussian"]
        names += [] if metric.is_signed else ["nicdm", "local_scaling"]
        names += ["dis_sim_local"] if metric.power == 2 else []
        depends_on_origin = metric.is_angular or metric.is_signed
        return names + (["centering"] if dense and depends_on_origin else [])
    given = [asked] if isinstance(asked, str | Reducer) else asked
    names = [name for name in given if name != "none"]  # doing nothing is always tried
    for name in names:
        check_choice("Each of reductions", name, _ALLOWED)
        if name != "centering":
            resolve_reduction(name, IndexOptions(metric))
        elif not dense:
            raise ValueError("centering would make sparse vectors dense; drop it from reductions.")
    return list(dict.fromkeys(names))


def reads_bank(name: str | None) -> bool:
    return name is not None and name != "centering" and uses_bank(reducer(name))


@dataclass
class Reranked:
    """The unreduced graph, each reduction's lists and offsets, and notes on any left out."""

    plain: NeighborGraph
    lists: dict[str, Integers] = field(default_factory=dict)
    offsets: dict[str, Floats] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def rerank(
    names: list[str],
    items: Any,
    queries: Any,
    bank_rows: Integers,
    n_neighbors: int,
    n_candidates: int,
    options: IndexOptions,
) -> Reranked:
    """List every query's items under each reduction. Only the bank's queries shape them."""
    reducers = [
        reducer(name, n_candidates=n_candidates, **options.keywords())
        for name in names
        if name != "centering"
    ]
    index = options.index(items)
    if reducers:
        bank = None if queries is None else queries[bank_rows]
        result = Reranked(*rerank_together(reducers, index, bank, queries, n_neighbors))
        result.offsets = {
            each.name: each.offsets_  # type: ignore[attr-defined]
            for each in reducers
            if each.name in WITH_OFFSETS
        }
    else:
        result = Reranked(index.graph(n_neighbors, queries))
    del index, reducers  # centering needs a search of its own, and the room

    if "centering" in names:
        centering = Centering().fit(items)
        centered = [
            None if rows is None else centering.transform(rows) for rows in (items, queries)
        ]
        if all(rows is None or rows.any(axis=1).all() for rows in centered):
            graph = options.index(centered[0]).graph(n_neighbors, centered[1])
            result.lists["centering"] = graph.indices
        else:
            result.notes.append("centering was not tried: it would turn a vector into all zeros.")
    return result
