"""What every backend knows about itself, and exact search in this process."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, NamedTuple, Protocol

from hubkit._core import Floats, Integers, Picklable
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._search import Request, search_exactly
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._resolve import METRICS

SearchFunction = Callable[[Rows, int, Integers], NeighborLists]


class Found(NamedTuple):
    """The lists of a job, with one neighbour more where that shows which are cut inside a tie."""

    lists: NeighborLists
    recall: float | Floats | Callable[[], Floats] | None = 1.0
    warning: str | None = None


class BuiltIndex(Protocol):
    """An index that is built once and kept, and that knows the recall of its lists."""

    def search(self, request: Request, n_threads: int) -> Found: ...


class Backend(Picklable):
    """A way to search, with the facts that indexes, caches and reports ask of it.

    A subclass needs `name`, `is_exact` and `searcher`. One that wraps a library's index extends
    `ApproximateBackend`, whose gate measures and repairs the lists and estimates their recall.
    """

    name: ClassVar[str]
    is_exact: ClassVar[bool] = False
    is_reproducible: ClassVar[bool] = False  # its parameters fix its answers, on any thread count
    is_distributed: ClassVar[bool] = False  # its searcher holds the items in other processes
    metrics: ClassVar[tuple[str, ...] | None] = None  # their names; None is every metric

    def searcher(
        self, items: Rows, metric: Metric, item_tags: Integers, n_threads: int
    ) -> AbstractContextManager[SearchFunction]:
        """Open a function from queries, k and the queries' tags to (indices, distances).

        Lists are ordered by (distance, row), and skip the items that have the query's tag. Where
        fewer than k are left, a list ends in infinite distances.

        :meta private:
        """
        raise NotImplementedError(f"{type(self).__name__} must define searcher().")

    def _gate(self, items: Rows, metric: Metric, n_threads: int) -> BuiltIndex | None:
        """A library's index of the items, which is kept and takes the place of `searcher`."""
        return None

    def _check_parameters(self) -> None:
        pass

    @classmethod
    def _obstacle(cls, items: Rows, metric: Metric) -> str | None:
        """Why the backend cannot search these items, if it cannot."""
        # A user's metric may have the name of one of ours.
        is_named = type(metric) is type(METRICS.get(metric.name))
        if cls.metrics is None or (is_named and metric.name in cls.metrics):
            return None
        return f"has no {metric.name} distance (it has {', '.join(cls.metrics)})"

    def _cache_key(self, k: int, n_threads: int) -> tuple[Any, ...] | None:
        """What the backend adds to a graph's key, or None if its graphs are not cached.

        An exact graph's key leaves k out, since the deepest one serves every smaller k.
        """
        return () if self.is_exact and self.is_reproducible else None


class Exact(Backend):
    """Exact search in this process."""

    name = "exact"
    is_exact = True
    is_reproducible = True

    def searcher(
        self, items: Rows, metric: Metric, item_tags: Integers, n_threads: int
    ) -> AbstractContextManager[SearchFunction]:
        """Internal: there is nothing to open or close.

        :meta private:
        """
        return nullcontext(
            lambda queries, k, query_tags: search_exactly(
                items, queries, k, metric, query_tags, item_tags, n_threads
            )
        )
