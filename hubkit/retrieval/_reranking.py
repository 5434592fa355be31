"""Running the trials: each method's lists, from as few searches as possible."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from hubkit._core import Booleans, Floats, Integers, take_rows
from hubkit.neighbors import (
    NeighborGraph,
    NeighborIndex,
    Rows,
    resolve_backend,
    resolve_metric,
    row_blocks,
)
from hubkit.reduction import Reducer, Reranker, has_offsets, offset_rule
from hubkit.retrieval._correction import Correction
from hubkit.retrieval._methods import EXPORTED, Method, own_parameters
from hubkit.retrieval._search import AuditedSearch, first_kept
from hubkit.retrieval._trials import Judge


@dataclass(frozen=True)
class Tried:
    """A method's lists, a row for each distinct query. `parameters` are the tuned ones."""

    lists: Integers
    parameters: dict[str, Any] = field(default_factory=dict)
    unfitted: Reducer | None = None
    correction: Correction | None = None
    offsets: Floats | None = None


@dataclass
class Reranked:
    """The unreduced graph over all items, and the lists of the trials over those allowed in them.

    `offsets` are those of methods that were not tuned, best first.
    """

    plain: NeighborGraph
    unreduced: Integers
    tried: dict[str, Tried] = field(default_factory=dict)
    offsets: dict[str, Floats] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def rerank(methods: list[Method], search: AuditedSearch, judge: Judge) -> Reranked:
    """List every query's items under each method. Only the bank's queries shape them."""
    result = _with_reducers(methods, search, judge)
    if any(method.reducer is None for method in methods):  # it needs a search of its own
        lists = _centered_lists(search, judge.allowed, judge.n_neighbors)
        if lists is None:
            result.notes.append("centering was not tried: it would turn a vector into all zeros.")
        else:
            result.tried["centering"] = Tried(lists)
    return result


def _with_reducers(methods: list[Method], search: AuditedSearch, judge: Judge) -> Reranked:
    items, queries = search.items, search.queries
    index = search.options.index(items)
    reducers = {method.label: method.reducer for method in methods if method.reducer is not None}
    bank = None if queries is None or not reducers else queries[judge.parts.bank]
    reranker = Reranker(index, bank, queries, judge.n_neighbors, judge.allowed, search.own)
    result = Reranked(*reranker.unreduced(list(reducers.values())))

    tuned = {method.label for method in methods if method.is_tuned}
    settings = {
        label: reranker.settings(reducer) if label in tuned else [[clone(reducer)]]
        for label, reducer in reducers.items()
    }
    untuned = {
        label: clone(reducer) if label in tuned else settings[label][0][0]
        for label, reducer in reducers.items()
        if has_offsets(reducer) and (label in EXPORTED or label not in tuned)
    }
    everything = [each for groups in settings.values() for group in groups for each in group]
    reranker.fit(everything + [untuned[label] for label in untuned if label in tuned])

    merits = {label: judge.choice(reranker.lists(each)).mean() for label, each in untuned.items()}
    for label in sorted(untuned, key=lambda label: -merits[label]):
        result.offsets[label] = offset_rule(untuned[label])[1]
    for label, groups in settings.items():
        if not groups:
            continue
        best = judge.tune(groups, reranker.lists)
        tried = Tried(reranker.lists(best), _tuned_parameters(best, groups), clone(best))
        if has_offsets(best):
            correction = Correction._of(best, index.items, bank, index.metric)
            tried = replace(tried, correction=correction, offsets=offset_rule(best)[1])
        result.tried[label] = tried
    return result


def _tuned_parameters(best: Reducer, groups: list[list[Reducer]]) -> dict[str, Any]:
    """Those that differ between the settings."""
    others = [own_parameters(each) for group in groups for each in group if each is not best]
    chosen = own_parameters(best).items()
    return {key: value for key, value in chosen if any(each[key] != value for each in others)}


def folded_lists(tried: Tried, search: AuditedSearch, judge: Judge) -> Integers | None:
    """The lists with every item a candidate, as in an index that has the offsets folded in.

    Only the final queries' rows change. None where offsets cannot be folded, or checked exactly.
    """
    items, queries, own, options = search.items, search.queries, search.own, search.options
    folds = resolve_metric(options.metric).similarity_at_zero is not None
    if not folds or not resolve_backend(options.backend).is_exact:
        return None
    final, lists = judge.parts.final, tried.lists.copy()
    groups: Integers | Booleans
    query_groups: Integers | Booleans
    if queries is None:
        asked, groups, query_groups = take_rows(items, final), np.arange(judge.n_items), final
    else:  # a query never lists an item of its own group
        asked, groups, query_groups = queries[final], judge.allowed, np.zeros(len(final), bool)
    index = NeighborIndex(items, offsets=tried.offsets, **options.keywords())
    k = judge.n_neighbors
    found = index.graph(
        k + (own is not None), asked, groups=groups, query_groups=query_groups
    ).indices
    lists[final] = found if own is None else first_kept(found, found != own[final, None], k)
    return lists


def _centered_lists(search: AuditedSearch, allowed: Booleans, n_neighbors: int) -> Integers | None:
    items, queries, own = search.items, search.queries, search.own
    mean, kept = _mean_row(items), np.flatnonzero(allowed)

    def centered(rows: Rows) -> Rows:
        # Single precision stays single, as under `Centering`.
        is_short = rows.dtype in (np.float16, np.float32)
        return np.subtract(rows, mean, out=np.empty(rows.shape, np.float32 if is_short else float))

    items = take_rows(items, kept, centered)
    queries = None if queries is None else take_rows(queries, np.arange(len(queries)), centered)
    if any(rows is not None and _has_zero_row(rows) for rows in (items, queries)):
        return None
    index, groups = search.options.index(items), None if own is None else kept
    return kept[index.graph(n_neighbors, queries, groups=groups, query_groups=own).indices]


def _mean_row(rows: Rows) -> Floats:
    """The mean that `Centering` finds: the rows are added in turn, in float64."""
    total = np.zeros(rows.shape[1])
    for block in row_blocks(rows):
        total = np.vstack([total, rows[block]]).sum(axis=0)
    return total / len(rows)


def _has_zero_row(rows: Rows) -> bool:
    return not all(rows[block].any(axis=1).all() for block in row_blocks(rows))
