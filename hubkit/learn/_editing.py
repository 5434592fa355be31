"""Instance selection by editing, which drops noise, and by condensing, which keeps the borders."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_random_state

from hubkit._core import Floats, Integers, check_choice, listed, quoted, warn
from hubkit.learn._checks import check_neighbor_count, check_number, refuse_signed
from hubkit.learn._selection import Selector
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborIndex, Rows, RowsLike


class EditedSelector(Selector):
    """Edited nearest neighbours (ENN): drop the rows that their neighbours disagree with.

    All rows are judged on one graph. Rows of every class can go; if a whole class does, it warns.

    Parameters
    ----------
    n_neighbors : int, default=3
        The number of neighbours that judge a row.
    rule : {"mode", "all", "majority"}, default="mode"
        A row stays if its label wins their vote, with ties going to the lowest class; if all of
        them share it; or if more than half do. "majority" also keeps each class's first row.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    sample_indices_ : ndarray
        The row numbers kept, ascending.
    scores_ : ndarray of shape (n_samples,)
        The share of each row's neighbours that have its label.

    References
    ----------
    Wilson, "Asymptotic properties of nearest neighbor rules using edited data", IEEE Transactions
    on Systems, Man, and Cybernetics 2, 1972.

    Examples
    --------
    >>> import hubkit as hk
    >>> X, y = [[0], [1], [2], [3], [10], [11], [12]], [0, 0, 1, 0, 1, 1, 1]
    >>> hk.EditedSelector().fit(X, y).sample_indices_
    array([0, 1, 3, 4, 5, 6])
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        rule: str = "mode",
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.rule = rule
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Judge the rows `X` with labels `y`, and choose `sample_indices_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        kept = super().fit(X, y).sample_indices_
        labels = np.ravel(y)
        if len(lost := np.setdiff1d(labels, labels[kept])):
            warn(
                f"EditedSelector keeps no row of the class {listed(map(quoted, lost))}, so a "
                "classifier fitted on its rows never predicts that; rule='majority' keeps one."
            )
        return self

    def _select(self, rows: Rows, codes: Integers) -> tuple[Floats, NDArray[np.intp]]:
        k = check_neighbor_count(self.n_neighbors, len(codes))
        check_choice("rule", self.rule, ("mode", "all", "majority"))
        around = codes[self._search().index(rows, codes).graph(k).indices]
        n_agreeing = (around == codes[:, None]).sum(axis=1)
        if self.rule == "mode":
            stays = _modes(around) == codes
        elif self.rule == "all":
            stays = n_agreeing == k
        else:
            stays = 2 * n_agreeing > k
            stays[np.unique(codes, return_index=True)[1]] = True
        return n_agreeing / k, np.flatnonzero(stays)


class CondensedSelector(Selector):
    """Condensed nearest neighbours (CNN, GCNN): keep enough rows for 1-NN to label the rest.

    Starting from one random row of each class, it keeps a random row that is not yet absorbed,
    until there is none. Each kept row is measured against all rows.

    Parameters
    ----------
    rho : float, default=0
        From 0 to 1. A row is absorbed if its nearest kept enemy is farther than its nearest kept
        friend by more than `rho` times the least positive distance between classes. CNN has 0,
        and GCNN 0.99.
    random_state : int, RandomState or None, default=0
        The seed of the draws.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    sample_indices_ : ndarray
        The row numbers kept, ascending.
    scores_ : ndarray of shape (n_samples,)
        Each row's distance to its nearest kept enemy, less that to its nearest kept friend.

    References
    ----------
    Hart, "The condensed nearest neighbor rule", IEEE Transactions on Information Theory 14, 1968.

    Chou, Kuo and Chang, "The generalized condensed nearest neighbor rule as a data reduction
    method", ICPR 2006.

    Examples
    --------
    >>> import hubkit as hk
    >>> X, y = [[0], [1], [2], [10], [11], [12]], [0, 0, 0, 1, 1, 1]
    >>> hk.CondensedSelector().fit_resample(X, y)[1]
    [0, 1]
    """

    def __init__(
        self,
        rho: float = 0,
        *,
        random_state: int | np.random.RandomState | None = 0,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.rho = rho
        self._set_search(metric, backend, cache, n_jobs)
        self.random_state = random_state

    def _select(self, rows: Rows, codes: Integers) -> tuple[Floats, NDArray[np.intp]]:
        index, margin = self._search().index(rows, codes), 0.0
        if rho := check_number("rho", self.rho, 0, 1):
            refuse_signed(self, self._search(), "a share of the least distance between classes")
            margin = rho * _least_gap(index, codes)
        draws = check_random_state(self.random_state)
        friend, enemy = np.full((2, len(codes)), np.inf)
        is_kept = np.zeros(len(codes), bool)
        everything = np.arange(len(codes))[None]

        def keep_one_of(choices: NDArray[np.bool_]) -> None:
            row = draws.choice(np.flatnonzero(choices))
            distances = index.distances(everything, index.items[row : row + 1])[0]
            np.minimum(friend, distances, out=friend, where=codes == codes[row])
            np.minimum(enemy, distances, out=enemy, where=codes != codes[row])
            is_kept[row] = True

        for code in range(codes.max() + 1):
            keep_one_of(codes == code)
        while (is_unabsorbed := ~is_kept & (enemy - friend <= margin)).any():
            keep_one_of(is_unabsorbed)
        return enemy - friend, np.flatnonzero(is_kept)


def _modes(labels: Integers) -> Integers:
    """Each row's commonest label, and the lowest of those that tie."""
    n_classes, rows = labels.max() + 1, np.arange(len(labels))
    cells, counts = np.unique(rows[:, None] * n_classes + labels, return_counts=True)
    ranked = cells[np.lexsort((-counts, cells // n_classes))]
    return ranked[np.searchsorted(ranked // n_classes, rows)] % n_classes


def _least_gap(index: NeighborIndex, codes: Integers) -> float:
    """The least positive distance between rows of different classes, or 0 if there is none."""
    enemies = index.graph(1, groups=codes)
    assert enemies.distances is not None
    gaps = enemies.distances[:, 0].copy()
    touching = np.flatnonzero(gaps == 0)  # an enemy at 0 hides the next one
    for block, distances in index.distance_blocks(index.items[touching]):
        counts = (distances > 0) & (codes[touching[block], None] != codes)
        gaps[touching[block]] = distances.min(axis=1, where=counts, initial=np.inf)
    return float(gaps.min()) if np.isfinite(gaps).any() else 0.0
