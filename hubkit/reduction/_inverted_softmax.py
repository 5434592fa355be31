"""Inverted softmax, also called querybank normalisation, and its dynamic form."""

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Booleans, Floats, Integers, Seed
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, Ties
from hubkit.reduction._offset_rules import SoftMaximum
from hubkit.reduction._offsets import OffsetReducer, check_positive, two_digits
from hubkit.reduction._reducer import Grid
from hubkit.reduction._search import SharedSearch


class InvertedSoftmax(OffsetReducer):
    """Inverted softmax: an item's offset, less its similarity to the query.

    The offset is ``logsumexp(beta * similarity) / beta`` over the whole bank, so an item that is
    like many queries is held back. Without a bank, the item's `n_candidates` nearest other items
    stand in for one. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=10
        Under metrics other than cosine and inner product, similarity is minus the distance, and
        `beta` is divided by the items' mean distance to this many neighbours.
    beta : float, default=20
        The inverse temperature.
    dynamic : bool, default=False
        Add the offsets only for a query whose nearest item is also the nearest of some bank row.
        Other queries keep their order, with minus the similarity for values.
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
        Sorting a query's candidates by distance plus offset gives the order of the plain form.

    References
    ----------
    Smith, Turban, Hamblin and Hammerla, "Offline bilingual word vectors, orthogonal transformations
    and the inverted softmax", ICLR 2017.

    Bogolin, Croitoru, Jin, Liu and Albanie, "Cross modal retrieval with querybank normalisation",
    CVPR 2022.

    Examples
    --------
    >>> import hubkit as hk
    >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.8, 0.6]]
    >>> hk.InvertedSoftmax().fit(items, bank=bank).offsets_.round(2)
    array([1. , 0.6])
    """

    _name = "inverted_softmax"
    _activated: Booleans | None = None

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        beta: float = 20.0,
        dynamic: bool = False,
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
        self.beta, self.dynamic = beta, dynamic

    @property
    def name(self) -> str:
        return f"dynamic_{self._name}" if self.dynamic else super().name

    @property
    def _has_offsets(self) -> bool:
        return not self.dynamic

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_positive("beta", self.beta)
        if not isinstance(self.dynamic, bool | np.bool_):
            raise ValueError(f"dynamic must be True or False, got {self.dynamic!r}.")

    def _make_rule(self, search: SharedSearch) -> SoftMaximum:
        return SoftMaximum(self._depth(), float(self.beta) / self._unit(search))

    def _unit(self, search: SharedSearch) -> float:
        if search.index.metric.similarity_at_zero is not None:
            return 1.0
        nearest = np.abs(self._neighborhoods(search).distances[:, : self.n_neighbors])
        mean = float(nearest[np.isfinite(nearest)].mean())
        return mean if mean > 1e-300 else 1.0

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        super()._measure_items(search, y)
        self._activated = None
        if self.dynamic:
            depth = self._depth() if search.bank is None or not search.index.is_exact else 1
            nearest = search.candidates(depth, search.bank).indices[:, 0]
            self._activated = np.bincount(nearest, minlength=search.index.n_items) > 0

    def _listed_offsets(self, indices: Integers) -> Floats:
        offsets = super()._listed_offsets(indices)
        if self._activated is not None:
            offsets[~self._activated[indices[:, 0]]] = 0.0
        return offsets

    def _grid(self, search: SharedSearch) -> Grid:
        smallest = two_digits(0.2 * self._unit(search) / search.spread())
        return [[{"beta": smallest * 2**step}] for step in range(5)]
