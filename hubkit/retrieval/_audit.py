"""`audit`: is an embedding search dominated by hubs, and would a reduction help?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hubkit._core import check_count, warn
from hubkit.analysis import backend_words, check_column_order, search_notes
from hubkit.neighbors import resolve_metric
from hubkit.retrieval._advice import advise, describe_copies, describe_hubness, near_copy_note
from hubkit.retrieval._code import write_code
from hubkit.retrieval._inputs import check_sizes, in_same_columns, read_relevance, read_vectors
from hubkit.retrieval._reranking import choose_reductions, rerank, uses_bank
from hubkit.retrieval._result import Audit
from hubkit.retrieval._severity import assess
from hubkit.retrieval._tables import duplicate_table, hub_table, item_table, query_table
from hubkit.retrieval._trials import Parts, Trials, obstacle_to_judging, obstacle_to_trials


def audit(
    items: Any,
    queries: Any = None,
    *,
    ids: Any = None,
    query_ids: Any = None,
    truth: Any = None,
    labels: Any = None,
    query_labels: Any = None,
    n_neighbors: int = 10,
    reductions: Sequence[str] | None = None,
    n_candidates: int = 100,
    duplicate_tolerance: float | None = None,
    random_state: int = 0,
    metric: Any = "cosine",
    backend: Any = "exact",
    cache: Any = True,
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
    reductions : list of str, optional
        Names of reducers, or ``"centering"``. By default those that suit the metric and data.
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
    k = check_count("n_neighbors", n_neighbors)
    n_candidates = max(2 * k, check_count("n_candidates", n_candidates))
    seed = check_count("random_state", random_state, 0)
    resolved, searched_by = resolve_metric(metric), backend_words(backend)
    if resolved.name == "precomputed":
        raise ValueError("An audit needs vectors, not precomputed distances; use hk.analyze.")
    same_points = queries is None
    if same_points and (query_ids is not None or query_labels is not None):
        raise ValueError("query_ids and query_labels need queries; pass queries=.")

    check_column_order(items, queries)
    items, queries = in_same_columns(items, queries)
    stored = read_vectors("items", items, ids, labels, resolved, duplicate_tolerance)
    asked = None
    if not same_points:
        asked = read_vectors(
            "queries", queries, query_ids, query_labels, resolved, duplicate_tolerance
        )
    check_sizes(stored, asked, k)
    relevance = read_relevance(truth, stored, asked, labels is not None or query_labels is not None)
    n_items, n_lists = len(stored.kept), len((asked or stored).kept)
    parts = Parts.draw(n_lists, same_points, seed)

    vectors = [stored.distinct, None if asked is None else asked.distinct]
    names = choose_reductions(reductions, resolved.name, vectors)
    notes = []
    if names and (obstacle := obstacle_to_trials(parts, n_items)):
        names, notes = [], [obstacle]
    search = {"metric": metric, "backend": backend, "cache": cache, "n_jobs": n_jobs}
    reranked = rerank(names, vectors[0], vectors[1], parts.bank, k, n_candidates, search)
    graph = reranked.plain
    found = assess(graph.indices, n_items, same_points, relevance)
    notes += search_notes(graph, "hk.analyze measures how much that matters.") + reranked.notes
    if doubt := near_copy_note(found, graph.indices, asked or stored, resolved.name, same_points):
        notes.append(doubt)

    trials = None
    if reranked.lists:
        if obstacle := obstacle_to_judging(parts, relevance):
            notes.append(obstacle)
            relevance = None
        trials = Trials(graph.indices, parts, relevance, found.is_hub, same_points)
        for name, lists in reranked.lists.items():
            trials.add(name, lists)
    for note in notes:
        warn(note)

    ranking = pd.DataFrame(columns=["reduction"]) if trials is None else trials.table()
    hubs = hub_table(stored, found.counts, found.is_hub, n_lists, found.wrong)
    recommended, advice = advise(trials, found, stored, near_copies=doubt is not None)
    return Audit(
        severity=found.severity,
        findings=describe_hubness(found, hubs["id"].tolist()) + describe_copies(stored, asked),
        measures=found.measures,
        chance=found.chance,
        hub_threshold=found.threshold,
        hubs=hubs,
        duplicates=duplicate_table(stored, graph.indices, found.counts, found.is_hub),
        items=item_table(stored, found.counts, found.is_hub),
        queries=query_table(asked or stored, parts),
        trials=ranking,
        trial_chance={} if trials is None else trials.chance(),
        ranked_by="hubness" if trials is None else trials.ranked_by,
        recommended=recommended,
        advice=advice,
        code=write_code(
            recommended,
            stored,
            asked,
            n_neighbors=k,
            n_candidates=n_candidates,
            n_bank=len(parts.bank) if uses_bank(recommended) else 0,
            seed=seed,
            metric=metric,
            backend="exact" if searched_by == "exact" else backend,
            tolerance=duplicate_tolerance,
        ),
        offsets=pd.DataFrame(
            {
                name: reranked.offsets[name][stored.position]
                for name in ranking["reduction"]
                if name in reranked.offsets
            },
            index=np.arange(len(stored.position)),
        ),
        name=stored.name,
        n_items=len(stored.position),
        n_queries=None if asked is None else len(asked.position),
        n_distinct_items=n_items,
        n_distinct_queries=n_lists,
        n_neighbors=k,
        metric=resolved.name,
        backend=searched_by,
        recall=graph.recall,
        notes=notes,
    )
