"""What every reducer does: search candidates, give them new values, and keep the smallest."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from hubkit._core import (
    Floats,
    Integers,
    Seed,
    blocks,
    check_count,
    is_ours,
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
    RowsLike,
    Ties,
    read_only,
    recall_of,
    resolve_metric,
)
from hubkit.reduction._offset_rules import OffsetRule
from hubkit.reduction._search import Candidates, SharedSearch

# Settings to tune a reducer with, in groups from the smoothest to the sharpest.
Grid = list[list[dict[str, float]]]

_BLOCK_CANDIDATES = 2**16
# Insertion costs up to this many steps a candidate, so longer lists are sorted.
_LONGEST_INSERTION = 128


class Reducer(IndexEstimator):
    """The base class of the hubness reductions, which re-rank a search's candidates.

    For a reduction of your own, subclass it and write `rescore`, and perhaps `describe`. It can
    then be any ``reduction=``, and one of an audit's ``reductions``.

    Parameters
    ----------
    n_neighbors : int, default=10
        The size of the neighbourhood that describes a point. A point with fewer to choose from
        uses them all. It is not the length of the lists that `neighbor_graph` returns.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked, and never fewer than are asked for or make a
        neighbourhood. None is all items, which takes memory for every pair.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    can_be_negative : bool
        Whether reduced values can be below zero, and so cannot serve as distance weights.

    Examples
    --------
    >>> import hubkit as hk
    >>> class ByItemRadius(hk.Reducer):
    ...     def rescore(self, distances, of_queries, of_items):
    ...         return distances / of_items
    >>> ByItemRadius(1).fit([[0], [1], [5]]).neighbor_graph(1, [[2]]).indices
    array([[2]])
    """

    can_be_negative: ClassVar[bool] = False

    # Defaults for a subclass whose `__init__` sets only some of them.
    n_neighbors: int = 10
    n_candidates: int | None = 100
    metric: MetricLike | None = None  # type: ignore[assignment]
    backend: BackendLike | None = None  # type: ignore[assignment]

    _name: ClassVar[str | None] = None
    _rule: OffsetRule  # what gives a new item its offset, where there are offsets
    _needs_labels: ClassVar[bool] = False
    _uses_bank: ClassVar[bool] = True
    _has_neighborhood: ClassVar[bool] = True
    # Its fitted arrays, if each has a row per item that depends only on that item and the bank.
    _item_attributes: ClassVar[tuple[str, ...]] = ()
    _default_metric: ClassVar[MetricLike] = IndexOptions.metric
    _fitted_attribute = "_shared"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        n_candidates: int | None = 100,
        metric: MetricLike | None = None,
        backend: BackendLike | None = None,
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.n_candidates = n_candidates
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    @property
    def name(self) -> str:
        """The name that `hubkit.reducer` and ``reduction=`` take, or else that of the class."""
        return self._name or type(self).__name__

    @property
    def _has_offsets(self) -> bool:
        return False

    def describe(self, graph: NeighborGraph) -> ArrayLike:
        """A subclass's hook: what `rescore` needs to know of each point, item or query.

        Parameters
        ----------
        graph : NeighborGraph
            Each point's `n_neighbors` nearest: among the bank for an item, if there is one, and
            otherwise among the items. A point's result may not depend on the other rows.

        Returns
        -------
        array-like of shape (n_points,) or (n_points, m)
            By default the mean distance.
        """
        assert graph.distances is not None
        return graph.distances.mean(axis=1)

    def rescore(
        self, distances: Floats, of_queries: NDArray[Any], of_items: NDArray[Any]
    ) -> ArrayLike:
        """A subclass's hook: the new value of each candidate. The smallest come first.

        Parameters
        ----------
        distances : ndarray of shape (n_queries, n_candidates)
            From each of some queries to its candidates, ascending.
        of_queries : ndarray of shape (n_queries, 1) or (n_queries, 1, m)
            What `describe` gave for each query.
        of_items : ndarray of shape (n_queries, n_candidates) or (n_queries, n_candidates, m)
            What it gave for each candidate.

        Returns
        -------
        array-like of shape (n_queries, n_candidates)
            Never NaN, and never negative unless the class sets `can_be_negative`.
        """
        raise NotImplementedError(
            f"{type(self).__name__} must define rescore(distances, of_queries, of_items)."
        )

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

        Equal values go to the smaller primary distance, and then by `ties`. A query changes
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
        self._measure_items(search, y)
        return self._keep_search(search)

    def _keep_search(self, search: SharedSearch) -> Self:
        self.n_features_in_ = search.index.items.shape[1]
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
            ties=source.ties,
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
        kind = type(self)
        has_hooks = (kind.describe, kind.rescore) != (Reducer.describe, Reducer.rescore)
        if has_hooks and (base := next(filter(is_ours, kind.__mro__))) is not Reducer:
            raise ValueError(
                f"{base.__name__} does not call describe or rescore; derive {kind.__name__} from "
                "hk.Reducer."
            )

    def _check_metric(self, metric: Metric) -> None:
        """Refuse a metric that the formula is not meant for."""

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        """Set the fitted attributes."""
        self._descriptions = self._described(self._neighborhoods(search), slice(None))

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        """The reduced value of each candidate of a block of rows. Padding may get any value."""
        indices, distances = candidates.indices[block], candidates.distances[block]
        lengths, of_queries = candidates.lengths[block], self._described(candidates, block)
        values = np.zeros(indices.shape)
        for length in np.unique(lengths).tolist():  # so that the hook sees no padding
            rows = lengths == length
            of_items = self._descriptions[indices[rows, :length]]
            found = self.rescore(distances[rows, :length], of_queries[rows, None], of_items)
            if np.shape(found) != of_items.shape[:2]:
                raise ValueError(
                    f"{self.name}.rescore gave shape {np.shape(found)} for distances of shape "
                    f"{of_items.shape[:2]}; return a value for each."
                )
            values[rows, :length] = found
        if np.isnan(values).any():
            raise ValueError(f"{self.name}.rescore gave NaN; duplicate rows can lead to 0 / 0.")
        if not self.can_be_negative and values.min() < 0:
            raise ValueError(
                f"{self.name}.rescore gave {values.min():g}; set can_be_negative = True in the "
                "class, so that its values are never taken for distances."
            )
        return values

    def _described(self, lists: Candidates, block: slice) -> NDArray[Any]:
        sizes = np.minimum(lists.lengths[block], self.n_neighbors)
        parts = []
        for size in np.unique(sizes).tolist():
            rows = sizes == size
            nearest = lists.indices[block][rows, :size], lists.distances[block][rows, :size]
            graph = NeighborGraph(*nearest, lists.whole.n_items, same_points=False)
            parts.append(np.asarray(self.describe(graph)))
            if parts[-1].shape[:1] != (len(graph),):
                raise ValueError(
                    f"{self.name}.describe gave shape {parts[-1].shape} for {len(graph)} points; "
                    "return a value or a row for each."
                )
        return np.concatenate(parts)[np.argsort(np.argsort(sizes, kind="stable"))]

    def _grid(self, search: SharedSearch) -> Grid:
        return [[{}]]

    def _sizes(
        self, search: SharedSearch, wanted: tuple[int, ...], within_candidates: bool = True
    ) -> list[int]:
        """Sizes of neighbourhood that the reference set, and the search already made, can give."""
        most = search.index.n_items - 1 if search.bank is None else search.bank.shape[0]
        if within_candidates:
            most = min(most, self.n_candidates or most, search.index.n_items - 1)
        return list(dict.fromkeys(min(size, most) for size in wanted))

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


def has_offsets(reducer: Reducer) -> bool:
    """Whether `reducer` ranks by distance plus one offset for each item."""
    return reducer._has_offsets


def offset_rule(reducer: Reducer) -> tuple[OffsetRule, Floats]:
    """A fitted reducer's rule for offsets, and those that it gave the items."""
    return reducer._rule, reducer.offsets_


def _smallest_first(values: Floats, lengths: Integers, kept: int) -> Integers:
    """The flat positions of each row's `kept` smallest values. Padding is set to infinity.

    Candidates come ordered by distance and the tie rule, which a stable choice keeps.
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
