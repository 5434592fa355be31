"""Checked items with their search options, and the public function that searches them."""

import threading
from collections.abc import Iterator
from copy import copy

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hubkit._core import (
    Floats,
    Integers,
    Picklable,
    RowView,
    Seed,
    State,
    blocks,
    check_count,
    check_fits_in_memory,
    content_hash,
    encode_column,
    thread_count,
    warn,
)
from hubkit.datasets import Dataset
from hubkit.neighbors._graph import NeighborGraph
from hubkit.neighbors._rows import BLOCK_VALUES, LARGEST_VALUE, Rows, RowsLike, read_only
from hubkit.neighbors.backends._base import BuiltIndex, Found
from hubkit.neighbors.backends._resolve import BackendLike, check_support, resolve_backend
from hubkit.neighbors.cache._memory import Cache, CacheLike, resolve_cache
from hubkit.neighbors.cache._resume import is_long, search_resumably
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._lists import drop_last_column, items_left
from hubkit.neighbors.exact._search import Request
from hubkit.neighbors.metrics._base import ExactMethod, Metric, Screens
from hubkit.neighbors.metrics._resolve import MetricLike, resolve_metric
from hubkit.neighbors.ties._cut_lists import Copies, find_copies, redraw_cut_lists
from hubkit.neighbors.ties._draws import Ties, item_keys, order_ties, query_keys, tie_seed

_SAMPLE_VALUES = 2**12


class _Kept:
    """What an index makes at its first search. Copies of the index may share it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.search: ExactMethod | None = None
        self.sample = ""  # the hash of some of the items that `search` was prepared from
        self.row_numbers: Integers | None = None
        self.copies: Copies | None = None


class NeighborIndex(Picklable):
    """Items to search, under the search keywords of `neighbor_graph`.

    Only a metric that is fitted to labels reads `y`. The items are prepared once for all searches:
    at once if `n_expected` queries would pay for that, or else when those so far would have.
    """

    offsets: Floats | None = None  # added to every distance to each item
    n_expected = 0
    ties: Ties = "first"
    random_state: int = 0

    def __init__(
        self,
        X: RowsLike,
        y: ArrayLike | None = None,
        *,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
        offsets: ArrayLike | None = None,
        n_expected: int = 0,
    ) -> None:
        unfitted = resolve_metric(metric)
        self.backend = resolve_backend(backend)
        resolve_cache(cache)
        thread_count(n_jobs)
        self.cache, self.n_jobs = cache, n_jobs
        self.ties, self.random_state = ties, tie_seed(ties, random_state) or 0
        self.items = self._as_rows(unfitted, X, "X")
        self.n_items: int = self.items.shape[0]
        self._columns = list(getattr(X, "columns", ()))
        unfitted.check_items(self.items)
        check_support(self.backend, self.items, unfitted)
        self.metric = unfitted.fit(self.items, X.y if y is None and isinstance(X, Dataset) else y)
        self.offsets = None if offsets is None else self._check_offsets(offsets)
        self.n_expected = n_expected
        self._gate: BuiltIndex | None = None
        self._kept = _Kept()

    def _as_rows(self, metric: Metric, X: RowsLike, name: str) -> Rows:
        is_local = self.is_exact and not self.backend.is_distributed
        if isinstance(X, RowView) and not (is_local and Screens.PRODUCTS in metric.screens):
            X = np.asarray(X)  # other searches need all the rows at once, or lose by shards
        return metric.as_rows(X, name)

    def _check_offsets(self, offsets: ArrayLike) -> Floats:
        if not self.is_exact:
            raise ValueError(
                f"The {self.backend.name} backend cannot rank by distance plus offset; use "
                "backend='exact', or index the vectors of Correction.transform_items."
            )
        values = np.ma.filled(offsets, np.nan) if np.ma.isMaskedArray(offsets) else offsets
        values = np.asarray(values)
        if values.shape != (self.n_items,) or values.dtype.kind not in "iuf":
            raise ValueError(
                f"offsets must hold one number for each of the {self.n_items} items, got "
                f"{values.dtype} of shape {values.shape}."
            )
        values = values.astype(np.float64)  # a copy, since the caller's may change
        if len(bad := np.flatnonzero(~(np.abs(values) <= LARGEST_VALUE))):
            raise ValueError(
                f"offsets has {values[bad[0]]:g} for item {bad[0]}; give finite numbers below "
                f"{LARGEST_VALUE:g}, and leave an unwanted item out of X."
            )
        return read_only(values)

    @property
    def is_exact(self) -> bool:
        return self.backend.is_exact

    def build(self) -> "NeighborIndex":
        """Build an approximate backend's index now, rather than at the first search."""
        if self._gate is None:
            self._gate = self.backend._gate(self.items, self.metric, thread_count(self.n_jobs))
        return self

    def __getstate__(self) -> State:
        """What exact search has prepared suits one CPU and one release, so it is not stored."""
        return {name: value for name, value in super().__getstate__().items() if name != "_kept"}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self._kept = _Kept()

    def graph(
        self,
        n_neighbors: int,
        queries: RowsLike | None = None,
        *,
        groups: ArrayLike | None = None,
        query_groups: ArrayLike | None = None,
        as_items: Integers | None = None,
    ) -> NeighborGraph:
        """The nearest items of each query, or of each item. Equal groups are kept apart.

        Queries draw their ties by their values, or else as the items with the rows `as_items` do.
        """
        k = check_count("n_neighbors", n_neighbors)
        rows = self.check_queries(queries)
        query_tags, item_tags = self.tags(rows, queries is None, groups, query_groups)
        self._check_depth(k, items_left(query_tags, item_tags), groups is not None)
        check_fits_in_memory(
            f"A graph of {rows.shape[0]:,} rows and {k:,} neighbours",
            16 * rows.shape[0] * (k + 1),
            "ask for fewer neighbours, or pass the queries in parts",
        )
        request = Request(None if queries is None else rows, k, query_tags, item_tags)
        graph = self._lowest_rows_first(request)
        return graph if self.ties == "first" else self._with_ties_drawn(graph, request, as_items)

    def _with_ties_drawn(
        self, graph: NeighborGraph, request: Request, as_items: Integers | None
    ) -> NeighborGraph:
        k, tags, seed = request.k, (request.query_tags, request.item_tags), self.random_state
        if graph.tied is None and k < items_left(*tags).min():  # the backend had no room to look
            graph = self._lowest_rows_first(request._replace(k=k + 1)).truncate(k)
        assert graph.distances is not None
        rows = self.items if request.queries is None else request.queries
        as_items = np.arange(self.n_items) if request.queries is None else as_items
        keys = query_keys(seed, rows) if as_items is None else item_keys(seed, as_items)
        indices = order_ties(graph.indices, graph.distances, keys, k)
        cut = np.arange(len(graph)) if graph.tied is None else np.flatnonzero(graph.tied)
        if len(cut):
            plain, lists = self._plain(), (indices, graph.distances)
            redraw_cut_lists(plain, plain._copies(), rows, cut, tags, keys, lists)
        return NeighborGraph(
            indices,
            graph.distances,
            self.n_items,
            same_points=graph.same_points,
            metric=graph.metric,
            recall=graph._recall,
            tied=graph.tied,
            ties="random",
        )

    def _plain(self) -> "NeighborIndex":
        """The same items under exact search, with no draws and no cache."""
        plain = copy(self)
        plain.ties, plain.cache, plain._kept = "first", False, self._kept
        if not self.is_exact:
            plain.backend, plain._gate = resolve_backend("exact"), None
        return plain

    def _copies(self) -> Copies:
        self._prepared()  # which forgets them if the items have changed
        copies = self._kept.copies = self._kept.copies or find_copies(self)
        return copies

    def _lowest_rows_first(self, request: Request) -> NeighborGraph:
        """The lists before any draw. These are cached, so one entry serves every rule and seed."""
        k = request.k
        cache, key = self._cache_and_key(request)
        stored = None if cache is None else cache.get(key)
        if stored is not None and stored["indices"].shape[1] >= k:
            if "warning" in stored:
                warn(stored["warning"].item())
            return NeighborGraph._from_stored(stored).truncate(k)

        found, block_keys = self._search(request, cache, key)
        graph = self._as_graph(found, request)
        if cache is not None:
            warning = {} if found.warning is None else {"warning": np.array(found.warning)}
            cache.put(key, graph._to_arrays() | warning)
            for block_key in block_keys:
                cache.discard(block_key)
        if found.warning is not None:
            warn(found.warning)
        return graph

    def distances(
        self, candidates: NDArray[np.int64], queries: RowsLike | None = None
    ) -> NDArray[np.float64]:
        """The distance, plus any offset, from each query or item to each of its candidates."""
        rows = self.check_queries(queries)
        distances = self.metric.candidate_distances(
            self.items, rows, candidates, thread_count(self.n_jobs)
        )
        return distances if self.offsets is None else distances + self.offsets[candidates]

    def distance_blocks(self, queries: Rows) -> Iterator[tuple[slice, Floats]]:
        """The distances from each block of queries to every item, a row for each query."""
        for block in blocks(queries.shape[0], BLOCK_VALUES // self.n_items):
            everything = np.tile(np.arange(self.n_items), (block.stop - block.start, 1))
            yield block, self.distances(everything, queries[block])

    def _cache_and_key(self, request: Request) -> tuple[Cache | None, str]:
        cache = resolve_cache(self.cache)
        # A key hashes every item, which costs more than a few exact queries or an index's answer.
        few = 32 if self.items.size < 2**17 else 512
        is_quick = request.queries is not None and (
            len(request.query_tags) < few or not self.is_exact
        )
        if cache is None or (is_quick and not cache.persistent):
            return None, ""
        backend_key = self.backend._cache_key(request.k, thread_count(self.n_jobs))
        if backend_key is None or self.metric.cache_key is None:
            return None, ""
        rows = self.items, request.queries, request.query_tags, request.item_tags
        offsets = () if self.offsets is None else ("offsets", self.offsets)
        return cache, content_hash("graph", *rows, self.metric.cache_key, *backend_key, *offsets)

    def _prepared(self) -> ExactMethod:
        """The backend's search of the items, made anew if a sample shows that they have changed."""
        values = self.items.data if sparse.issparse(self.items) else self.items
        sample, kept = content_hash(values[:: 1 + values.size // _SAMPLE_VALUES]), self._kept
        with kept.lock:
            if kept.search is None or kept.sample != sample:
                options = self.metric, self.offsets, self.n_expected
                kept.search, kept.sample = self.backend.prepare(self.items, *options), sample
                kept.copies = None
            return kept.search

    def _search(self, request: Request, cache: Cache | None, key: str) -> tuple[Found, list[str]]:
        """The lists, and the keys of any blocks of them that were stored along the way."""
        n_threads = thread_count(self.n_jobs)
        if (gate := self.build()._gate) is not None:
            return gate.search(request, n_threads), []
        rows, tags = self.items if request.queries is None else request.queries, request.query_tags
        depth = request.k + 1  # one neighbour more shows which lists are cut inside a tie
        prepared = self._prepared()

        def search(queries: Rows, query_tags: Integers) -> NeighborLists:
            return prepared.search(queries, depth, query_tags, request.item_tags, n_threads)

        if cache and cache.persistent and is_long(self.items, len(tags), self.metric):
            lists, block_keys = search_resumably(
                lambda block: search(rows[block], tags[block]), len(tags), depth, cache, key
            )
            return Found(lists), block_keys
        return Found(search(rows, tags), 1.0 if self.is_exact else None), []

    def _as_graph(self, found: Found, request: Request) -> NeighborGraph:
        indices, distances = found.lists
        tied = None
        if indices.shape[1] > request.k:
            tied = distances[:, -2] == distances[:, -1]
            indices, distances = drop_last_column(indices), drop_last_column(distances)
        return NeighborGraph(
            indices,
            distances,
            self.n_items,
            same_points=request.queries is None,
            metric=self.metric.name,
            recall=found.recall,
            tied=tied,
        )

    def check_queries(self, queries: RowsLike | None) -> Rows:
        """The queries as checked rows, or the items for None."""
        if queries is None:
            return self.items
        rows = self._as_rows(self.metric, queries, "queries")
        if self.metric.same_width and rows.shape[1] != self.items.shape[1]:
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

    def tags(
        self,
        rows: Rows,
        same_points: bool,
        groups: ArrayLike | None,
        query_groups: ArrayLike | None,
    ) -> tuple[Integers, Integers]:
        """Codes for the queries and the items; a query never lists an item with its own."""
        if query_groups is not None and (groups is None or same_points):
            raise ValueError("query_groups needs both queries and groups.")
        if groups is None:
            if (item_tags := self._kept.row_numbers) is None:
                item_tags = self._kept.row_numbers = read_only(np.arange(self.n_items))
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


def neighbor_graph(
    X: RowsLike,
    n_neighbors: int = 30,
    *,
    queries: RowsLike | None = None,
    groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    y: ArrayLike | None = None,
    metric: MetricLike = "manhattan",
    backend: BackendLike = "exact",
    ties: Ties = "first",
    random_state: Seed = 0,
    cache: CacheLike = True,
    n_jobs: int | None = None,
) -> NeighborGraph:
    """Find the nearest rows of `X` for each of its own rows, or for each query.

    A row is never its own neighbour, though its duplicates are. An exact graph has the same bits
    at any thread count or cache state.

    Parameters
    ----------
    X : array-like, memory-mapped array or sparse matrix of shape (n_items, n_features)
        The items. With ``metric="precomputed"``, their square matrix of distances.
    n_neighbors : int, default=30
        The length of each list.
    queries : array-like or sparse matrix, optional
        Separate points to find neighbours for. With ``metric="precomputed"``, their distances to
        the items.
    groups : array-like of shape (n_items,), optional
        Rows of one group are not each other's neighbours.
    query_groups : array-like of shape (n_queries,), optional
        The queries' groups, needed when there are both `queries` and `groups`.
    y : array-like of shape (n_items,), optional
        The items' labels, for a metric that is fitted to them.
    metric : str, Minkowski or callable, default="manhattan"
        Also "euclidean", "cosine", "chebyshev", "inner_product" (distances are minus the
        product), "precomputed", or the name of one of SciPy's. `HEOM`, `Gower` and `HVDM`, also by
        name, take a data frame or a whole data set, with nominal columns and missing values.
    backend : str or backend, default="exact"
        Also "faiss", "hnswlib", "pynndescent", or a `FaissHNSW`, `Hnswlib`, `NNDescent` or
        `DaskExact`.
    ties : {"first", "random"}, default="first"
        Equal distances go to the lower row, which can make hubs of the first rows. With "random"
        each list draws among them, and every item tied at its last place is equally likely. A
        query's draw depends on its values and the seed, and not on the other queries.
    random_state : int, RandomState, Generator or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        True is a bounded cache in this process's memory; a path is a folder on disk.
    n_jobs : int, optional
        Threads. None or -1 is all cores, capped by ``NUMBA_NUM_THREADS``.

    Returns
    -------
    NeighborGraph

    Examples
    --------
    >>> import hubkit as hk
    >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
    >>> graph.indices[0], graph.distances[0]
    (array([1, 2]), array([1., 3.]))
    >>> hk.neighbor_graph([[0], [1], [3], [7]], 1, queries=[[6]]).indices
    array([[3]])
    """
    index = NeighborIndex(
        X,
        y,
        metric=metric,
        backend=backend,
        ties=ties,
        random_state=random_state,
        cache=cache,
        n_jobs=n_jobs,
    )
    return index.graph(n_neighbors, queries, groups=groups, query_groups=query_groups)
