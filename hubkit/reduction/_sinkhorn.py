"""Sinkhorn normalisation."""

import numpy as np

from hubkit._core import Floats, Seed, check_count
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, Rows, Ties
from hubkit.reduction._offset_rules import (
    SoftMaximum,
    list_offsets,
    similarity_blocks,
    soft_maximum,
)
from hubkit.reduction._offsets import OffsetReducer, check_positive, two_digits
from hubkit.reduction._reducer import Grid
from hubkit.reduction._search import SharedSearch

# Up to this many pairs of an item and a bank row are held at once, which saves most of the time.
MOST_HELD_PAIRS = 2**24
# exp(-600) is still a normal number.
_WIDEST_EXPONENT = 600


class Sinkhorn(OffsetReducer):
    """Sinkhorn normalisation: offsets under which the bank's queries spread evenly over the items.

    Each round gives every bank row a potential, the soft maximum of its similarities less the
    offsets, and then every item an offset in the same way. Without a bank the items are their own,
    each with its `n_candidates` nearest others. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=10
        It has no effect.
    temperature : float, default=0.05
        In units of similarity, which is minus the distance under metrics other than cosine and
        inner product. The default suits cosine; try about the similarities' standard deviation.
    n_iter : int, default=10
        The number of rounds. They need not converge, so it is part of the method.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        cosine.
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
    offsets_ : ndarray of shape (n_items,)
        Sorting a query's candidates by distance plus offset gives this order.

    References
    ----------
    Pan et al., "Hubness reduction with dual bank Sinkhorn normalization for cross-modal
    retrieval", 2025.

    Examples
    --------
    >>> import hubkit as hk
    >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.8, 0.6]]
    >>> hk.Sinkhorn().fit(items, bank=bank).neighbor_graph(1, bank).indices.ravel()
    array([0, 1])
    """

    _name = "sinkhorn"
    _has_neighborhood = False

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        temperature: float = 0.05,
        n_iter: int = 10,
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
        self.temperature, self.n_iter = temperature, n_iter

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_positive("temperature", self.temperature)
        check_count("n_iter", self.n_iter)

    def _make_rule(self, search: SharedSearch) -> SoftMaximum:
        beta = 1 / float(self.temperature)
        if search.bank is None:
            potentials = self._from_lists(search, beta)
        elif (held := self._from_matrix(search, search.bank, beta)) is not None:
            potentials = held
        else:
            potentials = self._from_passes(search, search.bank, beta)
        return SoftMaximum(self._depth(), beta, potentials)

    def _from_lists(self, search: SharedSearch, beta: float) -> Floats:
        lists, other_side = search.profiles(self._depth()), np.zeros(search.index.n_items)
        for _ in range(2 * self.n_iter - 1):  # potentials and offsets in turn
            rule = SoftMaximum(None, beta, other_side)
            other_side = list_offsets(rule, lists.indices, lists.distances, search.index.metric)
        return other_side

    def _from_matrix(self, search: SharedSearch, bank: Rows, beta: float) -> Floats | None:
        """Exponentiate once, so that a step is one product. None if too large or too sharp."""
        index = search.index
        if index.n_items * bank.shape[0] > MOST_HELD_PAIRS:
            return None
        matrix = np.empty((index.n_items, bank.shape[0]))
        for rows, similarities in similarity_blocks(index.items, bank, index.metric, index.n_jobs):
            matrix[rows] = similarities
        largest = matrix.max()
        if beta * (largest - matrix.min()) > _WIDEST_EXPONENT:
            return None
        matrix -= largest
        matrix *= beta
        np.exp(matrix, out=matrix)
        other_side = np.zeros(index.n_items)
        for _ in range(2 * self.n_iter - 1):
            matrix, least = matrix.T, other_side.min()
            with np.errstate(under="ignore"):
                sums = matrix @ np.exp(beta * (least - other_side))
            other_side = largest - least + np.log(sums) / beta
        return other_side

    def _from_passes(self, search: SharedSearch, bank: Rows, beta: float) -> Floats:
        """Stay in logarithms. A block of items gets its offsets, and adds to the potentials."""
        index, potentials = search.index, None
        for _ in range(self.n_iter):
            running = np.full(bank.shape[0], -np.inf)
            for _, similarities in similarity_blocks(index.items, bank, index.metric, index.n_jobs):
                if potentials is not None:
                    similarities -= soft_maximum(similarities - potentials, beta)[:, None]
                both = np.column_stack([running, soft_maximum(similarities.T, beta)])
                running = soft_maximum(both, beta)
            potentials = running
        return running

    def _grid(self, search: SharedSearch) -> Grid:
        width = (self._depth() or np.inf) if search.bank is None else search.bank.shape[0]
        if search.index.n_items * width > MOST_HELD_PAIRS:
            return []
        spread = search.spread()
        return [[{"temperature": two_digits(times * spread)}] for times in (2.5, 1.25, 0.6, 0.3)]
