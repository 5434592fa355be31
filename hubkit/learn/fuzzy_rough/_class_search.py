"""One neighbour index per class, over range-scaled features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import Integers, Picklable, check_fits_in_memory
from hubkit.datasets import NominalLike
from hubkit.learn.fuzzy_rough._owa import ClassDistances
from hubkit.learn.fuzzy_rough._ranges import RangeScaling
from hubkit.neighbors import NeighborIndex, resolve_backend
from hubkit.search import SearchSpec

# An approximate index over so few rows would visit them all, and still has to be built.
SMALL_CLASS = 64
# Pairs times features. Below this, sorting all the distances is quicker than starting a search.
TINY_SEARCH = 2**18


class ClassSearch(Picklable):
    """The training rows of each class, scaled and indexed. It holds one copy of them."""

    def __init__(
        self, X: Any, codes: Integers, search: SearchSpec, nominal: NominalLike = None
    ) -> None:
        n_values = X.nnz if sparse.issparse(X) else X.size
        check_fits_in_memory("A scaled copy of X", 8 * n_values, "use fewer rows")
        self._scaling = RangeScaling(X, search.metric, nominal)
        search = replace(search, metric=self._scaling.metric)
        self._sizes = np.bincount(codes)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(self._sizes)[:-1])
        # The largest class always meets the backend, which may have to refuse the metric.
        is_small = self._sizes <= SMALL_CLASS
        is_small[self._sizes.argmax()] = False
        search = replace(search, ties="first")  # only distances are read, and no draw changes those
        self._indexes = []
        for rows, small in zip(members, is_small, strict=True):
            own = replace(search, backend="exact") if small else search
            self._indexes.append(own.index(self._scaling.apply(X, rows)).build())

    def nearest(
        self, X: Any, n_neighbors: int, *, with_recall: bool = False
    ) -> Iterator[ClassDistances]:
        """Yield the distances to each class's nearest rows, for one block of `X` after another.

        Measuring an approximate backend's recall costs an exact search of a sample.
        """
        widths = np.minimum(self._sizes, n_neighbors)
        ends = np.cumsum(widths)
        # Many small classes list every training row between them.
        for queries in self._scaling.batches(X, int(ends[-1])):
            distances, recalls = np.empty((queries.shape[0], ends[-1])), []
            for index, width, end in zip(self._indexes, widths.tolist(), ends, strict=True):
                if _is_tiny(index, queries):
                    [(_, measured)] = index.distance_blocks(queries)
                    distances[:, end - width : end] = np.sort(measured)[:, :width]
                    recalls.append(1.0 if with_recall else None)
                    continue
                graph = index.graph(width, queries)
                assert graph.distances is not None
                distances[:, end - width : end] = graph.distances
                recalls.append(graph.recall if with_recall else None)
            distances /= self._scaling.diameter
            yield ClassDistances(distances, widths, pooled_recall(recalls, widths.tolist()))


def _is_tiny(index: NeighborIndex, queries: Any) -> bool:
    is_default = type(index.backend) is type(resolve_backend("exact"))
    work = queries.shape[0] * index.n_items * (queries.shape[1] + 16)
    return is_default and work <= TINY_SEARCH and not sparse.issparse(queries)


def pooled_recall(recalls: Sequence[float | None], counts: Sequence[int]) -> float | None:
    """The recall of several searches together, given how many neighbours each has listed."""
    if None in recalls:
        return None
    return float(np.average(np.array(recalls), weights=counts))
