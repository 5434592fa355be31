"""The iterated contextual dissimilarity measure."""

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Seed, check_count
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, Ties, row_blocks
from hubkit.reduction._scaling import RatioReducer
from hubkit.reduction._search import Candidates, SharedSearch


class ICDM(RatioReducer):
    """Iterated contextual dissimilarity: the distance times a factor of the item.

    Each round finds every point's radius, the mean of its `n_neighbors` smallest rescaled
    distances, and moves its factor so as to even the radii out. One round ranks as `NICDM` does.
    With a bank, items are measured against it and its rows against the items.

    Parameters
    ----------
    n_neighbors : int, default=10
        How many distances a radius is the mean of.
    n_iter : int, default=3
        The number of rounds. Each re-ranks the same `n_candidates` nearest.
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
    factors_ : ndarray of shape (n_items,)
        Each item's factor. It stays 1 for a point with `n_neighbors` duplicates.

    References
    ----------
    Jégou, Schmid, Harzallah and Verbeek, "Accurate image search using the contextual
    dissimilarity measure", IEEE TPAMI 32(1), 2010.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.ICDM(1, n_iter=1).fit([[0], [1], [5]]).factors_.round(2)
    array([1.41, 1.41, 0.71])
    """

    _name = "icdm"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        n_iter: int = 3,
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
        self.n_iter = n_iter

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_count("n_iter", self.n_iter)

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        of_items = search.profiles(self._depth())
        self._refuse_negative(self._neighborhoods(search).distances)
        of_bank = None if search.bank is None else search.candidates(self._depth(), search.bank)
        factors = np.ones(search.index.n_items)
        bank_factors = factors if of_bank is None else np.ones(len(of_bank.lengths))
        for _ in range(self.n_iter):
            updated = self._updated(of_items, factors, bank_factors)
            if of_bank is None:
                bank_factors = updated
            else:
                bank_factors = self._updated(of_bank, bank_factors, factors)
            factors = updated
        self.factors_ = factors

    def _updated(self, lists: Candidates, own: Floats, listed: Floats) -> Floats:
        radii = own / np.minimum(lists.lengths, self.n_neighbors)
        for rows in row_blocks(lists.distances):
            rescaled = lists.distances[rows] * listed[lists.indices[rows]]
            nearest = np.sort(rescaled, axis=1)[:, : self.n_neighbors]
            radii[rows] *= np.where(np.isfinite(nearest), nearest, 0).sum(axis=1)  # less padding
        steps = np.divide(radii.mean(), radii, out=np.ones(len(radii)), where=radii > 0)
        return own * np.sqrt(steps)

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        self._refuse_negative(candidates.distances[block])
        return candidates.distances[block] * self.factors_.take(candidates.indices[block])
