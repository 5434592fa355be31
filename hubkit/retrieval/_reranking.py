"""The lists that each reduction gives, from as few searches as possible."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Integers, check_choice
from hubkit.neighbors import Metric, NeighborGraph, NeighborIndex
from hubkit.preprocessing import Centering
from hubkit.reduction import REDUCTION_NAMES, Reducer, SharedSearch, reducer

# simhub is fitted on labels, and would then be scored on the same ones.
_ALLOWED = (*(name for name in REDUCTION_NAMES if name != "simhub"), "centering")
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
            reducer(name)._check_metric(metric)
        elif not dense:
            raise ValueError("centering would make sparse vectors dense; drop it from reductions.")
    return list(dict.fromkeys(names))


def uses_bank(name: str | None) -> bool:
    return name is not None and name != "centering" and reducer(name)._uses_bank


@dataclass
class Reranked:
    """The unreduced graph, each reduction's lists and offsets, and notes on any left out."""

    plain: NeighborGraph
    lists: dict[str, Integers] = field(default_factory=dict)
    offsets: dict[str, NDArray[np.float64]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def rerank(
    names: list[str],
    items: Any,
    queries: Any,
    bank_rows: Integers,
    n_neighbors: int,
    n_candidates: int,
    search: dict[str, Any],
) -> Reranked:
    """List every query's items under each reduction. Only the bank's queries shape them."""
    reducers = [
        reducer(name, n_candidates=n_candidates, **search) for name in names if name != "centering"
    ]
    index = NeighborIndex(items, **search)
    if reducers:
        bank = None if queries is None else queries[bank_rows]
        result = _rerank_shared(reducers, SharedSearch(index, bank), queries, n_neighbors)
    else:
        result = Reranked(index.graph(n_neighbors, queries))
    del index, reducers  # centering needs a search of its own, and the room

    if "centering" in names:
        centering = Centering().fit(items)
        centered = [
            None if rows is None else centering.transform(rows) for rows in (items, queries)
        ]
        if all(rows is None or rows.any(axis=1).all() for rows in centered):
            graph = NeighborIndex(centered[0], **search).graph(n_neighbors, centered[1])
            result.lists["centering"] = graph.indices
        else:
            result.notes.append("centering was not tried: it would turn a vector into all zeros.")
    return result


def _rerank_shared(
    reducers: list[Reducer], shared: SharedSearch, queries: Any, n_neighbors: int
) -> Reranked:
    candidates = cache(lambda depth: shared.candidates(depth, queries))
    deepest = max(method._depth(n_neighbors) or 0 for method in reducers)
    result = Reranked(candidates(deepest).graph(n_neighbors))
    # Those that read the longest lists of the bank go first, and the rest reuse them.
    for method in sorted(reducers, key=lambda method: method._has_neighborhood):
        method._fit(shared if method._uses_bank else shared.without_bank())
        graphs = method._rerank(candidates(method._depth(n_neighbors)), [n_neighbors])
        result.lists[method.name] = graphs[n_neighbors].indices
        if method.name in WITH_OFFSETS:
            result.offsets[method.name] = method.offsets_  # type: ignore[attr-defined]
    return result
