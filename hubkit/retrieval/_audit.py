"""`audit`: is an embedding search dominated by hubs, and would a reduction help?"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Booleans, Integers, check_count, parameter_text, record_call, warn
from hubkit.analysis import backend_words, check_column_order, search_notes
from hubkit.neighbors import BackendLike, CacheLike, IndexOptions, MetricLike, resolve_metric
from hubkit.retrieval._advice import (
    advise,
    decide,
    describe_copies,
    describe_hubness,
    describe_serving,
    near_copy_note,
)
from hubkit.retrieval._code import write_code
from hubkit.retrieval._inputs import (
    ColumnLike,
    Vectors,
    VectorsLike,
    check_sizes,
    in_same_columns,
    read_relevance,
    read_vectors,
)
from hubkit.retrieval._methods import ReductionsLike, choose_methods
from hubkit.retrieval._relevance import TruthLike
from hubkit.retrieval._reranking import folded_lists, rerank
from hubkit.retrieval._result import Audit
from hubkit.retrieval._severity import assess
from hubkit.retrieval._standouts import find_standouts
from hubkit.retrieval._trials import Judge, Parts, Trials, obstacle_to_judging, obstacle_to_trials


def audit(
    items: VectorsLike,
    queries: VectorsLike | None = None,
    *,
    ids: ColumnLike = None,
    query_ids: ColumnLike = None,
    truth: TruthLike | None = None,
    labels: ColumnLike = None,
    query_labels: ColumnLike = None,
    n_neighbors: int = 10,
    reductions: ReductionsLike = None,
    n_candidates: int = 100,
    duplicate_tolerance: float | None = None,
    random_state: int = 0,
    metric: MetricLike = "cosine",
    backend: BackendLike = "exact",
    cache: CacheLike = True,
    n_jobs: int | None = None,
) -> Audit:
    """Find the hubs of an embedding search, try the reductions, and advise.

    Parameters
    ----------
    items : array-like, sparse matrix, Dataset or path
        The vectors in the index.
    queries : array-like, sparse matrix, Dataset or path, optional
        A sample of real queries. Without it, each item is a query for the others.
    ids, query_ids : array-like or path, optional
        A name for each row; a text file holds one a line.
    truth : pairs, mapping or path, optional
        The right items of each query: (query, item) pairs, perhaps with a relevance; a mapping
        from query to items; one item for each query; or a file of CSV or TREC qrels. Rows go by
        id, or else by row number from 0. A relevance above 0 counts as right, and a query with no
        right item is not scored.
    labels, query_labels : array-like or path, optional
        In place of `truth`: an item is right for a query that has its label.
    n_neighbors : int, default=10
        The length of a result list.
    reductions : list of str or Reducer, optional
        Reducers, their names, ``"name:key=value"`` or ``"centering"``, each tried as it is given.
        By default those that suit the metric and data, each with its parameters tuned.
    n_candidates : int, default=100
        How many nearest items a reduction re-ranks; never fewer than twice `n_neighbors`.
    duplicate_tolerance : float, optional
        How close two rows are if they are copies; see `distinct_rows`.
    random_state : int, default=0
        Seeds the division of the queries.
    metric, backend, cache, n_jobs
        As in `neighbor_graph`, but cosine by default.

    Returns
    -------
    Audit
    """
    inputs = ("items", "queries", "ids", "query_ids", "truth", "labels", "query_labels")
    call = record_call("audit", audit, locals(), inputs)
    k = check_count("n_neighbors", n_neighbors)
    n_candidates = max(2 * k, check_count("n_candidates", n_candidates))
    seed = check_count("random_state", random_state, 0)
    resolved, searched_by = resolve_metric(metric), backend_words(backend)
    if resolved.is_precomputed:
        raise ValueError("An audit needs vectors, not precomputed distances; use hk.analyze.")
    same_points = queries is None
    if same_points and (query_ids is not None or query_labels is not None):
        raise ValueError("query_ids and query_labels need queries; pass queries=.")

    check_column_order(items, queries)
    items, queries = in_same_columns(items, queries)
    item_set = read_vectors("items", items, ids, labels, resolved, duplicate_tolerance)
    query_set = None
    if queries is not None:
        query_set = read_vectors(
            "queries", queries, query_ids, query_labels, resolved, duplicate_tolerance
        )
    check_sizes(item_set, query_set, k)
    relevance = read_relevance(
        truth, item_set, query_set, labels is not None or query_labels is not None
    )
    n_items, n_lists = len(item_set.kept), len((query_set or item_set).kept)
    parts = Parts.draw(n_lists, same_points, seed)

    vectors = item_set.distinct, None if query_set is None else query_set.distinct
    options = IndexOptions(metric, backend, cache, n_jobs)
    dense = not any(map(sparse.issparse, vectors))
    methods = choose_methods(reductions, options, n_candidates, dense=dense)
    notes = []
    if methods and (obstacle := obstacle_to_trials(parts, n_items)):
        methods, notes = [], [obstacle]
    judge = Judge(parts, relevance if methods else None, n_items, k, same_points)
    if obstacle := obstacle_to_judging(judge):
        notes.append(obstacle)
        judge = replace(judge, relevance=None)
    reranked = rerank(methods, *vectors, judge, options)
    graph, tried = reranked.plain.truncate(k), reranked.tried
    found = assess(graph.indices, n_items, same_points, relevance)
    standouts = find_standouts(found, reranked.plain, k, *vectors, relevance, options)
    notes += search_notes(graph, "hk.analyze measures how much that matters.") + reranked.notes
    if near_copies_note := near_copy_note(
        found, graph.indices, query_set or item_set, resolved, same_points
    ):
        notes.append(near_copies_note)
    for note in notes:
        warn(note)

    trials = None
    if tried:
        trials = Trials(judge, reranked.unreduced, found.is_hub)
        for name, each in tried.items():
            trials.add(name, each.lists, parameter_text(each.parameters))
    corrections = {
        name: fix
        for name in ([] if trials is None else trials.ranking())
        if name in tried and (fix := tried[name].correction) is not None
    }
    verdict = decide(trials, found.severity, corrections, near_copies=near_copies_note is not None)
    serving, folded = "", None
    if trials is not None and verdict.reduction in corrections:
        lists = folded_lists(tried[verdict.reduction], *vectors, judge, options)
        folded = None if lists is None else trials.gain(lists)
        serving = describe_serving(folded, trials)
    hubs = _hub_table(item_set, found.counts, found.is_hub, n_lists, found.wrong)
    return Audit(
        severity=found.severity,
        findings=describe_hubness(found, hubs["id"].tolist())
        + describe_copies(item_set, query_set),
        measures=found.measures,
        chance=found.chance,
        hub_threshold=found.threshold,
        hubs=hubs,
        duplicates=_duplicate_table(item_set, graph.indices, found.counts, found.is_hub),
        items=_item_table(item_set, found.counts, found.is_hub),
        queries=_query_table(query_set or item_set, parts),
        trials=pd.DataFrame(columns=["reduction"]) if trials is None else trials.table(),
        trial_chance={} if trials is None else trials.chance(),
        ranked_by="hubness" if trials is None else trials.ranked_by,
        recommended=verdict.reduction,
        advice=advise(verdict, trials, found, item_set, standouts, serving),
        code=write_code(
            None if verdict.reduction is None else tried[verdict.reduction],
            item_set,
            query_set,
            n_neighbors=k,
            n_bank=len(parts.bank),
            seed=seed,
            options=options,
            tolerance=duplicate_tolerance,
            folds=folded is None or folded.low > 0,
        ),
        offsets=pd.DataFrame(
            {name: offsets[item_set.position] for name, offsets in reranked.offsets.items()},
            index=np.arange(len(item_set.position)),
        ),
        corrections=corrections,
        n_trial_items=judge.n_allowed,
        name=item_set.name,
        n_items=len(item_set.position),
        n_queries=None if query_set is None else len(query_set.position),
        n_distinct_items=n_items,
        n_distinct_queries=n_lists,
        n_neighbors=k,
        metric=resolved.name,
        backend=searched_by,
        recall=graph.recall,
        notes=notes,
        call=call,
    )


def _item_table(items: Vectors, counts: Integers, is_hub: Booleans) -> pd.DataFrame:
    return _every_row(items).assign(occurrences=counts[items.position], hub=is_hub[items.position])


def _query_table(queries: Vectors, parts: Parts) -> pd.DataFrame:
    part = np.empty(len(queries.kept), object)
    part[parts.bank], part[parts.choice], part[parts.final] = "bank", "choice", "final"
    return _every_row(queries).assign(part=part[queries.position])


def _hub_table(
    items: Vectors,
    counts: Integers,
    is_hub: Booleans,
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
    return _chosen_rows(items, is_hub, columns, by=["occurrences"])


def _duplicate_table(
    items: Vectors, lists: Integers, counts: Integers, is_hub: Booleans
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
    return _chosen_rows(items, copies > 1, columns, by=["slot_share", "copies"])


def _every_row(vectors: Vectors) -> pd.DataFrame:
    return pd.DataFrame({"id": vectors.names, "copy_of": vectors.kept[vectors.position]})


def _chosen_rows(
    items: Vectors,
    chosen: Booleans,
    columns: dict[str, NDArray[Any]],
    by: list[str],
) -> pd.DataFrame:
    table = pd.DataFrame({"id": items.names[items.kept], **columns}, index=items.kept)
    return table[chosen].sort_values(by, ascending=False, kind="stable")
