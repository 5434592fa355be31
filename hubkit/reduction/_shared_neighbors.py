"""Distances from the neighbours that two points share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, Seed, encode_column, kernel, warn
from hubkit.hubness import reverse_entropy
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, Ties, read_only
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch


class _SharedNeighbors(Reducer):
    _uses_bank = False

    def __init__(
        self,
        n_neighbors: int = 50,
        *,
        n_candidates: int | None = 100,
        metric: MetricLike | None = None,
        backend: BackendLike | None = None,
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, n_candidates=n_candidates)
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        codes = self._label_codes(y, search.index.n_items)
        if search.bank is not None:
            warn(f"{self.name} takes all neighbours among the items, so the bank is not used.")
        lists = self._neighborhoods(search.without_bank())
        self.n_neighbors_ = int(min(self.n_neighbors, lists.lengths.min()))
        # In row order, so that equal intersections are summed to equal bits and stay tied.
        self._sets = np.sort(lists.indices[:, : self.n_neighbors_], axis=1)
        self.weights_ = self._weights(codes)

    def _label_codes(self, y: Any, n_items: int) -> Any:
        return None

    def _weights(self, codes: Integers) -> Floats:
        return np.ones(len(self._sets))

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        indices = candidates.indices[block]
        out, held = np.empty(indices.shape), np.zeros(len(self._sets))
        _unshared(indices, read_only(self._sets), read_only(self.weights_), held, out)
        return out


class SimCos(_SharedNeighbors):
    """The shared-neighbour distance: `n_neighbors`, less the neighbours that both ends have.

    Values are whole numbers from 0, and often tie. A bank is not used.

    Parameters
    ----------
    n_neighbors : int, default=50
        The size of the neighbour sets that are compared.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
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
    n_neighbors_ : int
        The size of the neighbour sets: `n_neighbors`, or less where there are too few items.

    References
    ----------
    Tomašev and Mladenić, "Hubness-aware shared neighbor distances for high-dimensional k-nearest
    neighbor classification", Knowledge and Information Systems 39.

    Examples
    --------
    >>> import hubkit as hk
    >>> X = [[0], [1], [3], [7], [12]]
    >>> graph = hk.SimCos(2).fit(X).neighbor_graph(2, [[2.5]])
    >>> graph.indices, graph.distances
    (array([[0, 2]]), array([[0., 1.]]))
    """

    _name = "simcos"


class SimHub(_SharedNeighbors):
    """The shared-neighbour distance in which hubs and neighbours of mixed classes count for less.

    `fit` needs labels. Values are never negative. A bank is not used.

    Parameters
    ----------
    n_neighbors : int, default=50
        The size of the neighbour sets that are compared.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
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
    n_neighbors_ : int
        The size of the neighbour sets: `n_neighbors`, or less where there are too few items.
    weights_ : ndarray of shape (n_items,)
        What each item counts for as a shared neighbour, at most 1.

    References
    ----------
    Tomašev and Mladenić, "Hubness-aware shared neighbor distances for high-dimensional k-nearest
    neighbor classification", Knowledge and Information Systems 39.

    Examples
    --------
    >>> import hubkit as hk
    >>> X = [[0], [1], [3], [7], [12]]
    >>> hk.SimHub(2).fit(X, ["a", "a", "a", "b", "b"]).weights_.round(2)
    array([0.56, 0.56, 0.  , 1.  , 1.  ])
    """

    _needs_labels = True
    _name = "simhub"

    def _label_codes(self, y: Any, n_items: int) -> Integers:
        if y is None:
            raise ValueError(
                "simhub requires y to be passed, but the target y is None; give y or label=, "
                "or use simcos."
            )
        classes, codes = encode_column("y", y, n_items)
        if len(classes) < 2:
            raise ValueError("simhub needs at least two classes, but y has one class; use simcos.")
        return codes

    def _weights(self, codes: Integers) -> Floats:
        n_items = len(codes)
        occurrences = np.bincount(self._sets.ravel(), minlength=n_items)
        purity = np.log2(codes.max() + 1) - reverse_entropy(self._sets, codes, n_items)
        weights = np.log2(n_items / (occurrences + 1)) * purity
        return weights / max(1.0, np.abs(weights).max())


@kernel
def _unshared(
    indices: Integers, sets: Integers, weights: Floats, held: Floats, out: Floats
) -> None:
    """A row's own set is the start of its list. `held` is all zero, before and after."""
    size = sets.shape[1]
    for row in range(len(indices)):
        for at in range(size):
            held[indices[row, at]] = weights[indices[row, at]]
        for at in range(indices.shape[1]):
            shared, members = 0.0, sets[indices[row, at]]
            for member in range(size):
                shared += held[np.uint64(members[member])]
            out[row, at] = size - shared
        for at in range(size):
            held[indices[row, at]] = 0.0
