"""Nearest-neighbour normalisation."""

from hubkit._core import Seed
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, Ties
from hubkit.reduction._offset_rules import NearestMean
from hubkit.reduction._offsets import OffsetReducer, check_positive
from hubkit.reduction._reducer import Grid
from hubkit.reduction._search import SharedSearch


class NNN(OffsetReducer):
    """Nearest-neighbour normalisation: an item's offset, less its similarity to the query.

    The offset is `alpha` times the item's mean similarity to its `n_neighbors` nearest bank rows,
    or without a bank to its nearest other items. Under metrics other than cosine and inner
    product, similarity is minus the distance. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=16
        It is lowered to the number of rows that there are to choose from.
    alpha : float, default=0.75
        The strength of the correction. 0.5 ranks as CSLS does.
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
    Chowdhury et al., "Nearest neighbor normalization improves multimodal retrieval", EMNLP 2024.

    Examples
    --------
    >>> import hubkit as hk
    >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.6, 0.8]]
    >>> hk.NNN(2, alpha=1).fit(items, bank=bank).offsets_.round(2)
    array([0.8, 0.4])
    """

    _name = "nnn"
    _has_neighborhood = False  # a query has none, so it needs no more candidates

    def __init__(
        self,
        n_neighbors: int = 16,
        *,
        alpha: float = 0.75,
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
        self.alpha = alpha

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.alpha != 0:  # no correction, which a sweep may well include
            check_positive("alpha", self.alpha)

    def _make_rule(self, search: SharedSearch) -> NearestMean:
        return NearestMean(int(self.n_neighbors), float(self.alpha))

    def _grid(self, search: SharedSearch) -> Grid:
        sizes = self._sizes(search, (256, 64, 16, 4), within_candidates=search.bank is None)
        return [
            [{"n_neighbors": size, "alpha": alpha} for alpha in (0.5, 0.75, 1.0)] for size in sizes
        ]
