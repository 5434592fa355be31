"""One search, which several methods may each solve a part of."""

from copy import copy
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks
from hubkit.neighbors.exact._vectors import round_up

SMALL_TASK = 32  # queries; fewer are not worth waking a thread for


@dataclass
class Job:
    """The arguments of `Searcher.search`, and the lists found so far."""

    queries: NDArray[np.float64]
    k: int
    query_tags: NDArray[np.int64]
    item_tags: NDArray[np.int64]
    n_threads: int
    indices: NDArray[np.int64] = field(init=False)
    distances: NDArray[np.float64] = field(init=False)

    def __post_init__(self) -> None:
        self.indices = np.empty((len(self.queries), self.k), np.int64)
        self.distances = np.empty((len(self.queries), self.k))

    def part(self, block: slice) -> "Job":
        """The job of some consecutive queries, which writes into this one's lists."""
        if block == slice(0, len(self.queries)):
            return self
        part = copy(self)
        part.queries, part.query_tags = self.queries[block], self.query_tags[block]
        part.indices, part.distances = self.indices[block], self.distances[block]
        return part

    def blocks(self, n_queries: int, size: int, unit: int) -> list[slice]:
        """Tasks of about `size` queries, in whole units, and smaller if a thread would idle."""
        n_tasks = -(-n_queries // (max(size, unit) * self.n_threads)) * self.n_threads
        size = max(-(-n_queries // n_tasks), min(size, SMALL_TASK), 1)
        return blocks(n_queries, round_up(size, unit))

    def record(
        self, asked: NDArray[np.int64], rows: NDArray[np.int64], distances: NDArray[np.float64]
    ) -> None:
        """Keep the lists of the queries `asked`, without their padding."""
        self.indices[asked] = rows[: len(asked), : self.k]
        self.distances[asked] = distances[: len(asked), : self.k]
