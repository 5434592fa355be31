"""What every reducer does: search candidates, give them new values, and keep the smallest."""

from dataclasses import replace
from functools import cache
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hubkit._core import (
    Floats,
    Integers,
    blocks,
    check_count,
    kernel,
    run_tasks,
    thread_count,
    warn,
)
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    IndexEstimator,
    IndexOptions,
    Metric,
    MetricLike,
    NeighborGraph,
    NeighborIndex,
    Rows,
    RowsLike,
    read_only,
    recall_of,
    resolve_metric,
)
from hubkit.reduction._search import Candidates, SharedSearch

_BLOCK_CANDIDATES = 2**16
# Insertion costs up to this many steps a candidate, so longer lists are sorted.
_LONGEST_INSERTION = 128


class Reducer(IndexEstimator):
    """The base class of the hubness reductions, which re-rank a search's candidates.

    It is for type annotations and the parameters that they share, and is not to be subclassed.

    Parameters
    ----------
    n_neighbors : int, default=10
        The size of the neighbourhood that describes a point. A point with fewer to choose from
        uses them all. It is not the length of the lists that `neighbor_graph` returns.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked, and never fewer than are asked for or make a
        neighbourhood. None is all items, which takes memory for every pair.
    metric, backend, cache, n_jobs
        The primary search, as in `hubkit.neighbor_graph`. A `metric` or `backend` of None is that
        of whatever takes the reducer as its ``reduction=``; on its own, Manhattan and exact.

    Attributes
    ----------
    can_be_negative : bool
        Whether reduced values can be below zero, and so cannot serve as distance weights.
    """

    can_be_negative: ClassVar[bool] = False

    metric: MetricLike | None  # type: ignore[assignment]
    backend: BackendLike | None  # type: ignore[assignment]

    _name: ClassVar[str]
    _needs_labels: ClassVar[bool] = False
    _uses_bank: ClassVar[bool] = True
    _has_neighborhood: ClassVar[bool] = True
    _default_metric: ClassVar[MetricLike] = IndexOptions.metric
    _fitted_attribute = "_shared"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        n_candidates: int | None = 100,
        metric: MetricLike | None = None,
        backend: BackendLike | None = None,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_candidates = n_candidates
        self._set_search(metric, backend, cache, n_jobs)

    @property
    def name(self) -> str:
        """The name that `hubkit.reducer` and ``reduction=`` take."""
        return self._name

    def fit(
        self,
        X: RowsLike,
        y: ArrayLike | None = None,
        bank: RowsLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Measure what the reduction needs to know of each item.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_items, n_features)
            The items.
        y : array-like of shape (n_items,), optional
            Their labels. Only `SimHub` and the metric HVDM read them.
        bank : array-like or sparse matrix of shape (n_bank, n_features), optional
            Typical queries, where those come from another domain than the items. Items are then
            measured against the bank and not against each other. With ``metric="precomputed"``,
            the bank's distances to the items.
        groups : array-like of shape (n_items,), optional
            Items of one group are not each other's neighbours.

        Returns
        -------
        self
        """
        rows = self._training_rows(X)
        self._check_parameters()
        if bank is None and rows.shape[1] > 1 and getattr(y, "shape", ())[1:] == rows.shape[1:]:
            raise ValueError("y has the columns of X, but it is for labels; pass a bank as bank=.")
        index = self._options().index(rows, y)
        search = SharedSearch(index, bank, groups)
        if hasattr(bank, "columns"):
            self._rows(bank, reset=False, name="bank")
        self._fit(search, y)
        index.build()
        return self

    def neighbor_graph(
        self,
        n_neighbors: int = 10,
        queries: RowsLike | None = None,
        *,
        query_groups: ArrayLike | None = None,
    ) -> NeighborGraph:
        """Return the nearest items of each query, or of each item, by reduced value.

        Equal values go to the smaller primary distance, and then to the lower row. A query changes
        nothing that was fitted, so its list does not depend on the other queries.

        Parameters
        ----------
        n_neighbors : int, default=10
            The length of each list. Up to `n_candidates`, a shorter list is a prefix of a longer.
        queries : array-like or sparse matrix of shape (n_queries, n_features), optional
            By default the items themselves, none of which then lists itself.
        query_groups : array-like of shape (n_queries,), optional
            Keeps each query from the items of its group. It needs `groups` in `fit`.

        Returns
        -------
        NeighborGraph
            Its `distances` are the reduced values, and its `recall` is that of the candidates.
        """
        k = check_count("n_neighbors", n_neighbors)
        check_is_fitted(self, self._fitted_attribute)
        if self._fitted_sizes != (self.n_neighbors, self.n_candidates):
            raise ValueError("n_neighbors or n_candidates has changed since fit; call fit again.")
        rows = None if queries is None else self._query_rows(queries, "queries")
        return self._rerank(self._shared.candidates(self._depth(k), rows, query_groups), k)

    def _fit(self, search: SharedSearch, y: ArrayLike | None = None) -> Self:
        """Fit on a search that other reducers may share."""
        self._check_parameters()
        self.n_features_in_ = search.index.items.shape[1]
        self._measure_items(search, y)
        self._fitted_sizes = (self.n_neighbors, self.n_candidates)
        self._shared = search
        return self

    def _rerank(self, candidates: Candidates, k: int) -> NeighborGraph:
        """The graph of `k` neighbours, from candidates of its `_depth`."""
        source = candidates.whole
        candidates.check_length(k)
        kept = min(k + 1, source.n_neighbors)  # one more shows whether a list ends in a tie
        indices = np.empty((len(source), kept), np.int64)
        values, distances = np.empty(indices.shape), np.empty(indices.shape)

        def rerank(block: slice) -> None:
            reduced = self._leading_values(candidates, block, kept)
            places = _smallest_first(reduced, candidates.lengths[block], kept)
            indices[block] = candidates.indices[block].take(places)
            distances[block] = candidates.distances[block].take(places)
            values[block] = reduced.take(places)

        tasks = blocks(len(source), _BLOCK_CANDIDATES // source.n_neighbors)
        run_tasks(rerank, tasks, thread_count(self.n_jobs))

        tied = None
        if source.tied is not None:
            tied = source.tied & (distances[:, k - 1] == candidates.distances[:, -1])
        if tied is not None and k < kept:
            same_value = values[:, k - 1] == values[:, k]
            tied |= same_value & (distances[:, k - 1] == distances[:, k])
        return NeighborGraph(
            indices[:, :k],
            values[:, :k],
            source.n_items,
            same_points=source.same_points,
            metric=source.metric,
            reduction=self.name,
            recall=recall_of([source], k),
            tied=tied,
        )

    def _options(self) -> IndexOptions:
        return replace(
            IndexOptions.held_by(self),
            metric=self._default_metric if self.metric is None else self.metric,
            backend=IndexOptions.backend if self.backend is None else self.backend,
        )

    def _depth(self, n_neighbors: int = 1) -> int | None:
        """How many candidates are re-ranked for lists of this length. None is all."""
        if self.n_candidates is None:
            return None
        neighborhood = self.n_neighbors if self._has_neighborhood else 1
        return int(max(self.n_candidates, neighborhood, n_neighbors))

    def _neighborhoods(self, search: SharedSearch) -> Candidates:
        """Lists that start with each item's neighbourhood."""
        # Among the items, the same search then serves as their candidates.
        lists = search.profiles(self._depth() if search.bank is None else self.n_neighbors)
        if lists.lengths.min() < self.n_neighbors:
            warn(
                f"{self.name} describes a point by its {self.n_neighbors} nearest, but some have "
                "fewer to choose from and use them all; give more rows, or lower the reducer's "
                "n_neighbors."
            )
        return lists

    def _check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        if self.n_candidates is not None:
            check_count("n_candidates", self.n_candidates)
        self._check_metric(resolve_metric(self._options().metric))

    def _check_metric(self, metric: Metric) -> None:
        """Refuse a metric that the formula is not meant for."""

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        """Set the fitted attributes."""
        raise NotImplementedError

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        """The reduced value of each candidate of a block of rows. Padding may get any value."""
        raise NotImplementedError

    def _leading_values(self, candidates: Candidates, block: slice, kept: int) -> Floats:
        """`_values`, but a candidate that cannot be among the first `kept` may get a larger one."""
        return self._values(candidates, block)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_labels
        return tags


def candidate_depth(reducer: Reducer, n_neighbors: int) -> int | None:
    """How many candidates `reducer` re-ranks for lists of this length. None is all."""
    return reducer._depth(n_neighbors)


def uses_bank(reducer: Reducer) -> bool:
    """Whether `reducer` can measure its items against a bank of queries."""
    return reducer._uses_bank


def rerank_together(
    reducers: list[Reducer],
    index: NeighborIndex,
    bank: Rows | None,
    queries: Rows | None,
    n_neighbors: int,
) -> tuple[NeighborGraph, dict[str, Integers]]:
    """Fit reducers on one search. Return the unreduced graph, and each one's lists by its name."""
    shared = SharedSearch(index, bank)
    candidates = cache(lambda depth: shared.candidates(depth, queries))
    deepest = max(reducer._depth(n_neighbors) or 0 for reducer in reducers)
    plain, lists = candidates(deepest).graph(n_neighbors), {}
    # Those that read the longest lists of the bank go first, and the rest reuse them.
    for reducer in sorted(reducers, key=lambda reducer: reducer._has_neighborhood):
        reducer._fit(shared if reducer._uses_bank else shared.without_bank())
        graph = reducer._rerank(candidates(reducer._depth(n_neighbors)), n_neighbors)
        lists[reducer.name] = graph.indices
    return plain, lists


def _smallest_first(values: Floats, lengths: Integers, kept: int) -> Integers:
    """The flat positions of each row's `kept` smallest values. Padding is set to infinity.

    Candidates come ordered by distance and row, so a stable choice is the tie rule.
    """
    n_rows, width = values.shape
    if lengths.min() < width:
        values[np.arange(width) >= lengths[:, None]] = np.inf
    if kept > _LONGEST_INSERTION:
        order = np.argsort(values, axis=1, kind="stable")[:, :kept]
    else:
        order = np.empty((n_rows, kept), np.int64)
        _insert(read_only(values), order, np.empty(kept))
    return order + np.arange(n_rows)[:, None] * width


@kernel
def _insert(values: Floats, order: Integers, best: Floats) -> None:
    kept = order.shape[1]
    for row in range(len(values)):
        for candidate in range(values.shape[1]):
            value = values[row, candidate]
            if candidate >= kept and value >= best[kept - 1]:
                continue
            at = min(candidate, kept - 1)
            while at > 0 and best[at - 1] > value:
                best[at] = best[at - 1]
                order[row, at] = order[row, at - 1]
                at -= 1
            best[at] = value
            order[row, at] = candidate
