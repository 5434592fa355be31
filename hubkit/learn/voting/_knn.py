"""Voting classifiers that read labels and no occurrences."""

from functools import partial

import numpy as np

from hubkit._core import Floats, Integers, Seed
from hubkit.learn._checks import check_number
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.learn.voting._tables import (
    EVERY_POINT,
    LOCAL_DEPTH,
    SMOOTHING,
    VotesOf,
    keller_votes,
    own_class_votes,
)
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborGraph, Ties
from hubkit.reduction import ReductionLike


class KNNClassifier(NeighborClassifier):
    """k nearest neighbours, each voting for its own class.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote.
    distance_power : float, default=0
        A vote weighs distance to the minus this power; 0 is a plain vote. dw-kNN has 2.
    reduction : str or reducer, optional
        A hubness reduction, such as "nicdm", that is fitted on the training rows.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances and tied votes go to the first row and class, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.KNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0. , 0.4, 0.6]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        distance_power: float = 0,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.distance_power = distance_power
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def graph_depth(self) -> int:
        """Return 0, as labels are all that is read; k in a subclass with votes of its own."""
        return 0 if type(self).votes is KNNClassifier.votes else self.n_neighbors

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return 1 for each point's own class."""
        return own_class_votes(y)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        return partial(own_class_votes, y, 1.0)


class FuzzyKNNClassifier(NeighborClassifier):
    """Fuzzy kNN (Keller, Gray and Givens): a vote is softened by the labels around the voter.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote.
    distance_power : float, default=2
        A vote weighs distance to the minus this power; 0 is a plain vote.
        The fuzzifier m is the power 2 / (m - 1).
    reduction : str or reducer, optional
        A hubness reduction, such as "nicdm", that is fitted on the training rows.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances and tied votes go to the first row and class, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Keller, Gray and Givens, "A fuzzy k-nearest neighbor algorithm", IEEE Transactions on Systems,
    Man, and Cybernetics 15, 1985.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.FuzzyKNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0. , 0.4, 0.6]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        distance_power: float = 2,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.distance_power = distance_power
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def graph_depth(self) -> int:
        """Return 10, whatever k is."""
        return LOCAL_DEPTH

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return 0.51 for each point's own class, and 0.49 shared by the labels around it."""
        return keller_votes(graph, y, SMOOTHING, EVERY_POINT)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        return partial(keller_votes, graph, y, SMOOTHING)


class NWKNNClassifier(NeighborClassifier):
    """Neighbour-weighted kNN: the larger a class, the less its points' votes weigh.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote.
    size_power : float, default=0.25
        A vote weighs its class's size, relative to the smallest class, to the minus this power.
    distance_power : float, default=2
        It also weighs distance to the minus this power; 0 leaves distance out.
    reduction : str or reducer, optional
        A hubness reduction, such as "nicdm", that is fitted on the training rows.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    ties : {"first", "random"}, default="first"
        Whether equal distances and tied votes go to the first row and class, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    References
    ----------
    Tan, "Neighbor-weighted k-nearest neighbor for unbalanced text corpus", Expert Systems with
    Applications 28, 2005.

    Examples
    --------
    >>> import hubkit as hk
    >>> model = hk.NWKNNClassifier(2).fit([[0], [1], [2], [4]], ["a", "a", "a", "b"])
    >>> model.predict_proba([[3]]).round(2)
    array([[0.43, 0.57]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        size_power: float = 0.25,
        distance_power: float = 2,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.size_power = size_power
        self.distance_power = distance_power
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def graph_depth(self) -> int:
        """Return 0, as labels are all that is read."""
        return 0

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return its class's weight for each point's own class."""
        return self._votes_of(graph, y)(EVERY_POINT)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        sizes = np.bincount(y)
        weights = (sizes / sizes.min()) ** -self.size_power
        return lambda points: own_class_votes(y, weights[y[points]], points)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("size_power", self.size_power, low=0)
