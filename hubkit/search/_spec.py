"""A search resolved once from its keywords, its fitted searcher, and estimators that have one."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from numpy.typing import ArrayLike
from sklearn.utils import get_tags

from hubkit._core import Picklable
from hubkit.neighbors import (
    IndexEstimator,
    IndexOptions,
    Metric,
    NeighborGraph,
    NeighborIndex,
    RowsLike,
    resolve_backend,
    resolve_metric,
)
from hubkit.reduction import Reducer, ReductionLike, candidate_depth, resolve_reduction


@dataclass(frozen=True, eq=False)
class Searcher(Picklable):
    """Fitted items that give graphs. No caller needs to know whether a reducer re-ranks them."""

    source: NeighborIndex | Reducer
    groups: ArrayLike | None = None

    @property
    def reducer(self) -> Reducer | None:
        return self.source if isinstance(self.source, Reducer) else None

    def build(self) -> Self:
        """Build an approximate backend's index now, and not at the first search that needs it."""
        if not isinstance(self.source, Reducer):  # whose fit has built it
            self.source.build()
        return self

    def graph(
        self,
        n_neighbors: int,
        queries: RowsLike | None = None,
        *,
        query_groups: ArrayLike | None = None,
    ) -> NeighborGraph:
        """The nearest items of each query, or of each item."""
        source = self.source
        if isinstance(source, Reducer):
            return source.neighbor_graph(n_neighbors, queries, query_groups=query_groups)
        return source.graph(n_neighbors, queries, groups=self.groups, query_groups=query_groups)


@dataclass(frozen=True, eq=False)
class SearchSpec(IndexOptions):
    """All that decides how neighbours are found: the options of the index, and an unfitted reducer.

    `fit` gives the lists after the reduction, and `index` those before it.
    """

    reducer: Reducer | None = None

    @classmethod
    def resolve(cls, options: IndexOptions, reduction: ReductionLike = None) -> Self:
        """Check the settings. A reducer object may bring a metric or a backend of its own."""
        resolve_metric(options.metric)
        resolve_backend(options.backend)
        if reduction is None:
            return cls(**options.keywords())
        reducer = resolve_reduction(reduction, options)
        return cls(**IndexOptions.held_by(reducer).keywords(), reducer=reducer)

    @classmethod
    def of(cls, estimator: IndexEstimator) -> Self:
        """The search that one of our estimators makes."""
        return cls.resolve(IndexOptions.held_by(estimator), getattr(estimator, "reduction", None))

    @cached_property
    def resolved_metric(self) -> Metric:
        return resolve_metric(self.metric)

    @cached_property
    def metric_name(self) -> str:
        return self.resolved_metric.name

    @cached_property
    def is_exact(self) -> bool:
        return resolve_backend(self.backend).is_exact

    @cached_property
    def is_precomputed(self) -> bool:
        return self.resolved_metric.is_precomputed

    @cached_property
    def ignores_other_rows(self) -> bool:
        """Whether two rows' order in a list is the same whichever other rows are present."""
        fitted = self.resolved_metric.fitted_to_data
        return self.is_exact and self.reducer is None and not fitted

    @property
    def signed_by(self) -> str | None:
        """The setting, as a user would write it, that lets a graph's distances be negative."""
        if self.reducer is not None:
            return f"reduction={self.reducer.name!r}" if self.reducer.can_be_negative else None
        return f"metric={self.metric_name!r}" if self.resolved_metric.is_signed else None

    def is_prefix(self, shorter: int, longer: int) -> bool:
        """Whether lists of one length are the start of those of another."""
        if shorter >= longer:
            return shorter == longer
        if self.reducer is None:
            return self.is_exact
        return candidate_depth(self.reducer, shorter) == candidate_depth(self.reducer, longer)

    def fit(
        self, rows: RowsLike, y: ArrayLike | None = None, *, groups: ArrayLike | None = None
    ) -> Searcher:
        """Make `rows` the items. Only a metric or reducer that needs labels reads `y`."""
        if self.reducer is None:
            return Searcher(self.index(rows, y), groups)
        reducer = copy.copy(self.reducer)
        # `dataclasses.replace` may have changed these.
        reducer.__dict__.update(self.keywords(), ties=self.ties)
        reads_labels = get_tags(reducer).target_tags.required or self.resolved_metric.fitted_to_data
        return Searcher(reducer.fit(rows, y if reads_labels else None, groups=groups))


class SearchEstimator(IndexEstimator):
    """An estimator with the search keywords and, if it has that parameter, a `reduction`."""

    chooses_search = False  # its `fit` picks the scaling, metric and reduction

    def _search(self) -> SearchSpec:
        return SearchSpec.of(self)
