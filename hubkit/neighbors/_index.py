"""Checked items with their search options: the way in for every search."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import (
    check_count,
    check_fits_in_memory,
    content_hash,
    encode_column,
    thread_count,
    warn,
)
from hubkit.neighbors._exact_search import Job, Tags, drop_last_column, items_left
from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._rows import Rows, check_rows
from hubkit.neighbors.backends import check_support, resolve_backend
from hubkit.neighbors.backends._base import AlreadyOpen, Exact
from hubkit.neighbors.backends._dask import DaskExact
from hubkit.neighbors.backends._gate import Found, Gate
from hubkit.neighbors.cache._memory import Cache, resolve_cache
from hubkit.neighbors.cache._resume import is_long, search_resumably
from hubkit.neighbors.exact._measure import candidate_distances
from hubkit.neighbors.metrics._metrics import MetricLike, resolve_metric


class NeighborIndex:
    """Items to search, under the four search keywords of `neighbor_graph`."""

    def __init__(
        self,
        X: Any,
        *,
        metric: MetricLike = "manhattan",
        backend: Any = "exact",
        cache: Any = True,
        n_jobs: int | None = None,
    ) -> None:
        unfitted = resolve_metric(metric)
        self.backend = resolve_backend(backend)
        resolve_cache(cache)
        thread_count(n_jobs)
        self.cache, self.n_jobs = cache, n_jobs
        self.items = check_rows(X)
        self.n_items: int = self.items.shape[0]
        self._columns = list(getattr(X, "columns", ()))
        unfitted.check_items(self.items)
        check_support(self.backend, self.items, unfitted)
        self.metric = unfitted.fit(self.items)
        self._gate: Gate | None = None

    @property
    def is_exact(self) -> bool:
        return self.backend.is_exact

    def build(self) -> "NeighborIndex":
        """Build an approximate backend's index now, rather than at the first search."""
        if self._gate is None and not isinstance(self.backend, Exact):
            self._gate = Gate(self.items, self.metric, self.backend, thread_count(self.n_jobs))
        return self

    @contextmanager
    def kept_open(self) -> Iterator["NeighborIndex"]:
        """An index for many searches without groups, between which a cluster keeps the items."""
        if not isinstance(self.backend, DaskExact):
            yield self
            return
        tags, n_threads = np.arange(self.n_items), thread_count(self.n_jobs)
        with self.backend._open(self.items, self.metric, tags, n_threads) as search:
            index = copy(self)
            index.backend = AlreadyOpen(search)
            yield index

    def graph(
        self, n_neighbors: int, queries: Any = None, *, groups: Any = None, query_groups: Any = None
    ) -> NeighborGraph:
        """The nearest items of each query, or of each item. Equal groups are kept apart."""
        k = check_count("n_neighbors", n_neighbors)
        rows = self._check_queries(queries)
        query_tags, item_tags = self._tags(rows, queries is None, groups, query_groups)
        self._check_depth(k, items_left(query_tags, item_tags), groups is not None)
        check_fits_in_memory(
            f"A graph of {rows.shape[0]:,} rows and {k:,} neighbours",
            16 * rows.shape[0] * (k + 1),
            "ask for fewer neighbours, or pass the queries in parts",
        )
        job = Job(None if queries is None else rows, k, query_tags, item_tags)
        cache = self._cache_for(job)
        key = "" if cache is None else self._key(job)
        stored = None if cache is None else cache.get(key)
        if stored is not None and stored["indices"].shape[1] >= k:
            if "warning" in stored:
                warn(stored["warning"].item())
            return NeighborGraph._from_stored(stored).truncate(k)

        found, block_keys = self._search(job, cache, key)
        graph = self._as_graph(found, job)
        if cache is not None:
            warning = {} if found.warning is None else {"warning": np.array(found.warning)}
            cache.put(key, graph._to_arrays() | warning)
            for block_key in block_keys:
                cache.discard(block_key)
        if found.warning is not None:
            warn(found.warning)
        return graph

    def distances(self, candidates: NDArray[np.int64], queries: Any = None) -> NDArray[np.float64]:
        """The distance from each query, or each item, to each of its candidates."""
        rows = self._check_queries(queries)
        return candidate_distances(
            self.items, rows, candidates, self.metric, thread_count(self.n_jobs)
        )

    def _cache_for(self, job: Job) -> Cache | None:
        cache = resolve_cache(self.cache)
        if cache is None or self.metric.function is not None:
            return None
        # A key hashes every item, which costs more than a few exact queries or an index's answer.
        is_quick = job.queries is not None and (len(job.query_tags) < 32 or not self.is_exact)
        return None if is_quick and not cache.persistent else cache

    def _key(self, job: Job) -> str:
        """An exact graph's key leaves k out, since the deepest one serves every smaller k."""
        parts = [self.items, job.queries, job.query_tags, job.item_tags, self.metric.cache_key]
        if not isinstance(self.backend, Exact):
            parts += [job.k, self.backend._cache_key(thread_count(self.n_jobs))]
        return content_hash("graph", *parts)

    def _search(self, job: Job, cache: Cache | None, key: str) -> tuple[Found, list[str]]:
        """The lists, and the keys of any blocks of them that were stored along the way."""
        n_threads = thread_count(self.n_jobs)
        if not isinstance(self.backend, Exact):
            gate = self.build()._gate
            assert gate is not None
            return gate.search(job, n_threads), []
        rows, tags = self.items if job.queries is None else job.queries, job.query_tags
        depth = job.k + 1  # one neighbour more shows which lists are cut inside a tie
        with self.backend._open(self.items, self.metric, job.item_tags, n_threads) as search:
            if cache and cache.persistent and is_long(self.items, len(tags), self.metric):
                lists, block_keys = search_resumably(
                    lambda block: search(rows[block], depth, tags[block]),
                    len(tags),
                    depth,
                    cache,
                    key,
                )
                return Found(lists), block_keys
            return Found(search(rows, depth, tags)), []

    def _as_graph(self, found: Found, job: Job) -> NeighborGraph:
        indices, distances = found.lists
        tied = None
        if indices.shape[1] > job.k:
            tied = distances[:, -2] == distances[:, -1]
            indices, distances = drop_last_column(indices), drop_last_column(distances)
        return NeighborGraph(
            indices,
            distances,
            self.n_items,
            same_points=job.queries is None,
            metric=self.metric.name,
            recall=found.recall,
            tied=tied,
        )

    def _check_queries(self, queries: Any) -> Rows:
        if queries is None:
            return self.items
        rows = check_rows(queries, "queries")
        if rows.shape[1] != self.items.shape[1]:
            raise ValueError(
                f"queries has {rows.shape[1]} columns but X has {self.items.shape[1]}; "
                "give both the same columns."
            )
        columns = list(getattr(queries, "columns", ()))
        if columns != self._columns and set(columns) == set(self._columns):
            raise ValueError(
                "queries has the columns of X in another order; pass queries[X.columns]."
            )
        self.metric.check_rows(rows, "queries")
        return rows

    def _tags(
        self, rows: Rows, same_points: bool, groups: Any, query_groups: Any
    ) -> tuple[Tags, Tags]:
        """Codes for the queries and the items; a query never lists an item with its own."""
        if query_groups is not None and (groups is None or same_points):
            raise ValueError("query_groups needs both queries and groups.")
        if groups is None:
            item_tags = np.arange(self.n_items)
            return item_tags if same_points else np.full(rows.shape[0], -1), item_tags
        names, item_tags = encode_column("groups", groups, self.n_items)
        if same_points:
            return item_tags, item_tags
        if query_groups is None:
            raise ValueError("With queries, groups needs query_groups too: one for each query.")
        query_names, query_codes = encode_column("query_groups", query_groups, rows.shape[0])
        if isinstance(names[0], str) != isinstance(query_names[0], str):
            raise ValueError("groups and query_groups must both be text or both be numbers.")
        at = np.minimum(np.searchsorted(names, query_names), len(names) - 1)
        return np.where(names[at] == query_names, at, -1)[query_codes], item_tags

    def _check_depth(self, k: int, available: NDArray[np.int64], grouped: bool) -> None:
        most = int(available.min())
        if k <= most:
            return
        where = f"row {available.argmin()} has only {most} outside its group"
        reason = where if grouped else f"a row has only {most} to choose from"
        remedy = f"use n_neighbors= of at most {most}" if most else "add more rows"
        raise ValueError(f"n_neighbors={k}, but with n_samples={self.n_items} {reason}; {remedy}.")
