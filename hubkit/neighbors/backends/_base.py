"""What every backend knows about itself, and exact search in this process."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from hubkit._core import Floats, Picklable
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.exact._brute import NeighborLists
from hubkit.neighbors.exact._search import ExactSearch, Request
from hubkit.neighbors.metrics._base import ExactMethod, Metric
from hubkit.neighbors.metrics._resolve import METRICS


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

    A subclass needs `name`, `is_exact` and `prepare`. One that wraps a library's index extends
    `ApproximateBackend`, whose gate measures and repairs the lists and estimates their recall.
    """

    name: ClassVar[str]
    is_exact: ClassVar[bool] = False
    is_reproducible: ClassVar[bool] = False  # its parameters fix its answers, on any thread count
    is_distributed: ClassVar[bool] = False  # it holds the items in other processes
    metrics: ClassVar[tuple[str, ...] | None] = None  # their names; None is every metric

    def prepare(
        self, items: Rows, metric: Metric, offsets: Floats | None, n_expected: int
    ) -> ExactMethod:
        """An object that searches the items, which an index keeps for all of its searches.

        It takes queries in any layout. Where fewer than k items are left, a list ends in infinite
        distances. `offsets` are added to the distances, and `n_expected` queries are foreseen.

        :meta private:
        """
        raise NotImplementedError(f"{type(self).__name__} must define prepare().")

    def _gate(self, items: Rows, metric: Metric, n_threads: int) -> BuiltIndex | None:
        """A library's index of the items, which is kept and takes the place of `prepare`."""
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

    def prepare(
        self, items: Rows, metric: Metric, offsets: Floats | None, n_expected: int
    ) -> ExactMethod:
        """Internal: the methods of this process.

        :meta private:
        """
        return ExactSearch(items, metric, offsets, n_expected)
