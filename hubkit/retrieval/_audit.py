"""`audit`: is an embedding search dominated by hubs, and would a reduction help?"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import Integers, check_count, counted, parameter_text, record_call, warn
from hubkit.analysis import backend_words, check_column_order, search_notes
from hubkit.datasets import warning_of_unused
from hubkit.neighbors import BackendLike, CacheLike, IndexOptions, MetricLike, resolve_metric
from hubkit.retrieval import _tables
from hubkit.retrieval._advice import (
    Verdict,
    advise,
    decide,
    describe_copies,
    describe_hubness,
    describe_left_out,
    describe_serving,
    near_copy_note,
)
from hubkit.retrieval._code import write_code
from hubkit.retrieval._inputs import (
    ColumnLike,
    Columns,
    Side,
    TextsLike,
    check_sizes,
    find_relevance,
    match_truth,
    own_items,
    read_vectors,
)
from hubkit.retrieval._lists import GivenLists, ListsLike, holds_lists, read_lists
from hubkit.retrieval._methods import Method, ReductionsLike, choose_methods
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._reranking import folded_lists, rerank
from hubkit.retrieval._result import Audit
from hubkit.retrieval._search import AuditedSearch, first_kept, self_match_note
from hubkit.retrieval._severity import Assessment, assess
from hubkit.retrieval._sources import VectorsLike, in_same_columns, metric_notes, open_vectors
from hubkit.retrieval._standouts import MOST_STANDOUTS, Standouts, find_standouts
from hubkit.retrieval._trials import Judge, Parts, Trials, obstacle_to_judging, obstacle_to_trials
from hubkit.retrieval._truth import Truth, TruthLike

_DEFAULT_NEIGHBORS = 10
_DATA = (
    *("items", "queries", "ids", "query_ids", "truth"),
    *("labels", "query_labels", "texts", "query_texts"),
)


def audit(
    items: VectorsLike | ListsLike,
    queries: VectorsLike | None = None,
    *,
    ids: ColumnLike = None,
    query_ids: ColumnLike = None,
    truth: TruthLike | None = None,
    labels: ColumnLike = None,
    query_labels: ColumnLike = None,
    texts: TextsLike = None,
    query_texts: TextsLike = None,
    exclude_self: bool = False,
    skip_unknown: bool = False,
    features: str | None = None,
    query_features: str | None = None,
    encoding: str | None = None,
    n_items: int | None = None,
    n_neighbors: int | Iterable[int] = 10,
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
    items : array-like, sparse matrix, Dataset, NeighborGraph, mapping, or a source for `load`
        The vectors in the index. Or else the lists that a real system returned: a graph, a TREC
        run file, ``{query: {item: score}}`` or ``{query: [items, best first]}``. Those are measured
        as they are, with no trials.
    queries : array-like, sparse matrix, Dataset, or a source for `load`, optional
        A sample of real queries. Without it, each item is a query for the others.
    ids, query_ids : array-like, path or str, optional
        A name for each row; a text file with one a line; or a column of the vectors' file.
    truth : pairs, mapping or path, optional
        The right items of each query: (query, item) pairs, perhaps with a relevance; a mapping
        from query to items; one item for each query; or a file of CSV or TREC qrels. Rows go by
        id, or else by row number from 0. A relevance above 0 counts as right, and is the gain in
        nDCG. A query with no right item is not scored.
    labels, query_labels : array-like, path or str, optional
        In place of `truth`: an item is right for a query that has its label. A value for each
        row, a file, or a column of the vectors' file.
    texts, query_texts : array-like, mapping, path or str, optional
        Given as the ids are, or by id. The report shows each hub's text, and queries that hit it.
    exclude_self : bool, default=False
        Leave the item that has a query's id out of that query's list.
    skip_unknown : bool, default=False
        Leave out the pairs of `truth` that name an unknown query or item, instead of refusing.
    features, query_features : str, optional
        The column or array that holds the vectors, where a file has several. `query_features` is
        `features` by default.
    encoding : str, optional
        That of every text file. By default it is recognised.
    n_items : int, optional
        The size of the index, for a run without `ids`.
    n_neighbors : int or list of int, default=10
        The length of a result list. Of several the largest is the length, and retrieval is
        scored at each.
    reductions : list of str or Reducer, optional
        Reducers, their names, ``"name:key=value"`` or ``"centering"``, each tried as it is given.
        By default those that suit the metric and data, each with its parameters tuned.
    n_candidates : int, default=100
        How many nearest items a reduction re-ranks; never fewer than twice `n_neighbors`.
    duplicate_tolerance : float, optional
        How close two rows are if they are copies, as a share of the data's spread. 0 finds exact
        copies only; `distinct_rows` has the defaults.
    random_state : int, default=0
        Seeds the division of the queries.
    metric : str, metric or callable, default="cosine"
        What the search measures, such as "inner_product" or "euclidean".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    Audit

    Examples
    --------
    >>> import hubkit as hk
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> items = rng.normal(size=(300, 32))
    >>> queries = items + rng.normal(size=(300, 32)) + 2 * rng.normal(size=32)
    >>> hk.audit(items, queries, truth=np.arange(300), reductions=["csls"]).recommended
    'csls'
    """
    call = record_call("audit", audit, locals(), _DATA)
    ks = _check_ks(n_neighbors)
    k, seed = ks[-1], check_count("random_state", random_state, 0)
    n_candidates = max(2 * k, check_count("n_candidates", n_candidates))
    options = IndexOptions(metric, backend, cache, n_jobs)
    columns = Columns(ids, labels, texts, encoding)
    query_columns = Columns(query_ids, query_labels, query_texts, encoding)

    with warning_of_unused({"features": query_features or features, "encoding": encoding}):
        given: GivenLists | None = None
        read: TruthLike | Truth | None = truth
        if holds_lists(items, encoding):
            _refuse_for_lists(queries=queries, reductions=reductions, features=features)
            depth = k + MOST_STANDOUTS + 1
            given = read_lists(items, columns, query_columns, truth, n_items, depth, skip_unknown)
            item_set, query_set, read, notes = given.items, given.queries, given.truth, given.notes
            if ks == [_DEFAULT_NEIGHBORS]:
                k = min(k, given.indices.shape[1])
        elif n_items is not None:
            raise ValueError("n_items is for a run file, but vectors were given; leave it out.")
        else:
            sides = (items, columns, features), (queries, query_columns, query_features or features)
            item_set, query_set, notes = _read_both(*sides, metric, duplicate_tolerance)
        matched = match_truth(read, item_set, query_set, skip_unknown, encoding)
    if query_set is None and any(x is not None for x in (query_ids, query_labels, query_texts)):
        raise ValueError("query_ids, query_labels and query_texts need queries; pass queries=.")

    check_sizes(item_set, query_set, k)
    namesakes = own_items(item_set, query_set, exclude_self)
    own = namesakes if exclude_self else None
    has_labels = labels is not None or query_labels is not None
    relevance = find_relevance(matched, item_set, query_set, own, has_labels)
    if relevance is not None and len(ks) > 1:
        relevance = replace(relevance, cutoffs=tuple(ks))
    parts = Parts.draw(len((query_set or item_set).kept), query_set is None, seed)
    subject = _Subject(item_set, query_set, namesakes, own, matched, relevance, parts, k, call)
    if given is not None:
        return _audit_lists(subject, given)
    dense = not any(sparse.issparse(side.distinct) for side in (item_set, query_set) if side)
    methods = choose_methods(reductions, options, n_candidates, dense=dense)
    return _audit_vectors(subject, methods, options, seed, duplicate_tolerance, notes)


def _read_both(
    of_items: tuple[Any, Columns, str | None],
    of_queries: tuple[Any, Columns, str | None],
    metric: MetricLike,
    tolerance: float | None,
) -> tuple[Side, Side | None, list[str]]:
    """Each side is its source, its columns and its `features`. Any warnings come last."""
    resolved = resolve_metric(metric)
    if resolved.is_precomputed:
        raise ValueError("An audit needs vectors, not precomputed distances; use hk.analyze.")
    check_column_order(of_items[0], of_queries[0])
    items, queries = in_same_columns(
        *(
            open_vectors(role, source, given.ids, {"features": name, "encoding": given.encoding})
            for role, (source, given, name) in (("items", of_items), ("queries", of_queries))
        )
    )
    item_set, query_set = read_vectors("items", items, of_items[1], resolved, tolerance), None
    if queries is not None:
        query_set = read_vectors("queries", queries, of_queries[1], resolved, tolerance)
    return item_set, query_set, metric_notes(items, resolved)


@dataclass(frozen=True)
class _Subject:
    """The checked inputs. `namesakes` are the items with the queries' ids: `own` if left out."""

    items: Side
    queries: Side | None
    namesakes: Integers | None
    own: Integers | None
    truth: Truth | None
    relevance: Relevance | None
    parts: Parts
    k: int
    call: str

    def examine(
        self, lists_of: Callable[[int], Integers]
    ) -> tuple[Assessment, Standouts | None, list[str]]:
        """The hubness of the unreduced lists, any items far above the rest, and any warning."""
        lists, n_items, same_points = lists_of(self.k), len(self.items.kept), self.queries is None
        found = assess(lists, n_items, same_points, self.relevance)
        standouts = find_standouts(found, lists_of, self.k, same_points, self.relevance)
        if self.namesakes is None:
            return found, standouts, []
        note = self_match_note(lists, self.namesakes, n_items, self.relevance)
        return found, standouts, [note] if note else []

    def result(
        self, lists: Integers, found: Assessment, trials: Trials | None, **fields: Any
    ) -> Audit:
        items, asking = self.items, self.queries or self.items
        hubs = _tables.hub_table(items, asking, lists, found, self.relevance)
        duplicates = _tables.duplicate_table(items, lists, found)
        for note in fields["notes"]:
            warn(note)
        return Audit(
            severity=found.severity,
            findings=describe_hubness(found, hubs["id"].tolist(), self.k)
            + describe_copies(items, self.queries, duplicates["slot_share"].sum())
            + describe_left_out(self.truth, self.own),
            measures=found.measures,
            chance=found.chance,
            hub_threshold=found.threshold,
            hubs=hubs,
            duplicates=duplicates,
            items=_tables.item_table(items, found),
            queries=_tables.query_table(asking, self.parts, found),
            trials=pd.DataFrame(columns=["reduction"]) if trials is None else trials.table(),
            trial_chance={} if trials is None else trials.chance(),
            ranked_by="hubness" if trials is None else trials.ranked_by,
            name=items.name,
            n_items=len(items.position),
            n_queries=None if self.queries is None else len(self.queries.position),
            n_distinct_items=len(items.kept),
            n_distinct_queries=len(asking.kept),
            n_neighbors=self.k,
            call=self.call,
            **fields,
        )


def _audit_lists(subject: _Subject, given: GivenLists) -> Audit:
    k, deep, notes = subject.k, given.indices, list(given.notes)
    if subject.own is not None:
        deep = first_kept(deep, deep != subject.own[:, None], deep.shape[1])
    lengths = (deep >= 0).sum(axis=1)
    if (lengths >= k).sum() < 2:
        most = np.sort(lengths)[-2]
        raise ValueError(
            f"n_neighbors={k}, but the lists hold only {counted(most, 'item')}; lower n_neighbors."
        )
    if n_short := int((lengths < k).sum()):
        notes.append(
            f"{n_short:,} of {len(deep):,} lists hold fewer than {k} items. They count in the "
            "scores of retrieval, but not in the figures of hubness."
        )
    found, standouts, warnings = subject.examine(lambda depth: deep[:, :depth])
    verdict = Verdict(None, "That takes the vectors.", "No reduction was tried.")
    graph = given.graph
    return subject.result(
        deep[:, :k],
        found,
        None,
        recommended=None,
        advice=advise(verdict, None, found, subject.items, standouts, ""),
        code="",
        offsets=pd.DataFrame(index=subject.items.kept),
        metric=(graph and graph.metric) or "unknown",
        backend="given",
        recall=None if graph is None else graph.recall,
        notes=notes + warnings,
    )


def _audit_vectors(
    subject: _Subject,
    methods: list[Method],
    options: IndexOptions,
    seed: int,
    tolerance: float | None,
    notes: list[str],
) -> Audit:
    items, queries, parts, k = subject.items, subject.queries, subject.parts, subject.k
    n_items, same_points, metric = len(items.kept), queries is None, resolve_metric(options.metric)
    search = AuditedSearch(items.distinct, queries and queries.distinct, subject.own, options)
    if methods and (obstacle := obstacle_to_trials(parts, n_items)):
        methods, notes = [], [*notes, obstacle]
    judge = Judge(parts, subject.relevance if methods else None, n_items, k, same_points)
    if obstacle := obstacle_to_judging(judge):
        notes.append(obstacle)
        judge = replace(judge, relevance=None)
    reranked = rerank(methods, search, judge)
    graph, deep, tried = reranked.plain.truncate(k), reranked.plain.indices, reranked.tried
    found, standouts, warnings = subject.examine(
        lambda depth: deep[:, :depth] if depth <= deep.shape[1] else search.lists(depth)
    )
    notes += warnings + search_notes(graph, "hk.analyze measures how much that matters.")
    notes += reranked.notes
    if near_copies := near_copy_note(found, graph.indices, queries or items, metric, same_points):
        notes.append(near_copies)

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
    verdict = decide(trials, found.severity, corrections, near_copies=near_copies is not None)
    serving, folded = "", None
    if trials is not None and verdict.reduction in corrections:
        lists = folded_lists(tried[verdict.reduction], search, judge)
        folded = None if lists is None else trials.gain(lists)
        serving = describe_serving(folded, trials)
    return subject.result(
        graph.indices,
        found,
        trials,
        recommended=verdict.reduction,
        advice=advise(verdict, trials, found, items, standouts, serving),
        code=write_code(
            None if verdict.reduction is None else tried[verdict.reduction],
            items,
            queries,
            n_neighbors=k,
            n_bank=len(parts.bank),
            seed=seed,
            options=options,
            tolerance=tolerance,
            folds=folded is None or folded.low > 0,
            exclude_self=subject.own is not None,
        ),
        offsets=pd.DataFrame(
            {name: offsets[items.position] for name, offsets in reranked.offsets.items()},
            index=np.arange(len(items.position)),
        ),
        corrections=corrections,
        n_trial_items=judge.n_allowed,
        metric=metric.name,
        backend=backend_words(options.backend),
        recall=graph.recall,
        notes=notes,
    )


def _check_ks(n_neighbors: int | Iterable[int]) -> list[int]:
    is_several = isinstance(n_neighbors, Iterable) and not isinstance(n_neighbors, str)
    given: Any = n_neighbors if is_several else [n_neighbors]
    if not (ks := sorted({check_count("n_neighbors", k) for k in given})):
        raise ValueError("n_neighbors is empty; give at least one length of list.")
    return ks


def _refuse_for_lists(**options: Any) -> None:
    for name, value in options.items():
        is_empty = isinstance(value, list | tuple) and list(value) in ([], ["none"])
        if value is not None and not is_empty:
            raise ValueError(
                f"{name} needs the vectors, but result lists were given; leave it out."
            )
