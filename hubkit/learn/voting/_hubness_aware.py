"""Classifiers whose votes depend on where a point has occurred as a neighbour."""

import numpy as np
from scipy import sparse

from hubkit._core import Floats, Integers, Seed, check_choice
from hubkit.hubness import (
    OccurrenceWeights,
    check_occurrence_weights,
    class_occurrences,
    entry_weights,
)
from hubkit.learn._checks import check_number
from hubkit.learn.voting import _tables as tables
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.learn.voting._tables import EVERY_POINT, Counts, Points, VotesOf, rows_of
from hubkit.learn.voting._tally import TIE_TOLERANCE, sum_votes
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborGraph, Ties
from hubkit.reduction import ReductionLike

ANTIHUB_ESTIMATES = ("crisp", "global", "local1", "local2")


class OccurrenceClassifier(NeighborClassifier):
    """A voting classifier that reads class hubness at k."""

    occurrence_weights: OccurrenceWeights = "uniform"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_occurrence_weights(self.occurrence_weights)
        if self.occurrence_weights == "relative":
            self._refuse_negative_distances("ratios of distances", "occurrence_weights='uniform'")

    def _class_hubness(self, graph: NeighborGraph, y: Integers) -> Floats:
        # The kernels trust these.
        if len(y) != len(graph) or not graph.same_points or y[y.argmin()] < 0:
            raise ValueError("votes takes the training points' own graph, and a code for each.")
        if graph.n_neighbors != self.n_neighbors:
            graph = graph.truncate(self.n_neighbors)
        return class_occurrences(graph, y, tables.count_classes(y), self.occurrence_weights)

    def _sparse_class_hubness(self, graph: NeighborGraph, y: Integers) -> sparse.csr_array:
        graph = graph.truncate(self.n_neighbors)
        weights = entry_weights(graph, self.occurrence_weights)
        return tables.sparse_counts(
            graph.indices.ravel(),
            y.repeat(graph.n_neighbors),
            None if weights is None else weights.ravel(),
            (len(y), tables.count_classes(y)),
        )


class HWKNNClassifier(OccurrenceClassifier):
    """Hubness-weighted kNN (Radovanović et al.): bad hubs get less of a vote.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote, and the k at which occurrences are counted.
    occurrence_weights : {"uniform", "relative"} or callable, default="uniform"
        What an occurrence counts for: 1; the list's nearest distance over this one, as in whw-kNN;
        or a function of the distances.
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
    Radovanović, Nanopoulos and Ivanović, "Nearest neighbors in high-dimensional data: the emergence
    and influence of hubs", ICML 2009.

    Tomašev and Mladenić, "The influence of weighting the k-occurrences on hubness-aware
    classification methods", SiKDD 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.HWKNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0.  , 0.42, 0.58]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        occurrence_weights: OccurrenceWeights = "uniform",
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.occurrence_weights = occurrence_weights
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return, for each point's own class, a weight that falls with its bad occurrences."""
        return tables.bad_hubness_votes(self._class_hubness(graph, y), y)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        return tables.bad_hubness_votes_of(self._sparse_class_hubness(graph, y), y)


class HFNNClassifier(OccurrenceClassifier):
    """Hubness-based fuzzy kNN (Tomašev et al.): a point votes for the classes that list it.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote, and the k at which occurrences are counted.
    occurrence_weights : {"uniform", "relative"} or callable, default="uniform"
        What an occurrence counts for: 1; the list's nearest distance over this one, as in wh-FNN;
        or a function of the distances.
    distance_power : float, default=2
        A vote weighs distance to the minus this power; 0 is a plain vote.
    theta : float, default=0
        A point with at most this many occurrences is an anti-hub, and its vote is estimated.
    antihub_estimate : {"crisp", "global", "local1", "local2"}, default="crisp"
        An anti-hub votes for its own class, as its whole class does, by the labels of itself and
        its ten nearest neighbours, or as in fuzzy kNN.
    smoothing : float, default=0.001
        Added to each class's count.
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
    Tomašev, Radovanović, Mladenić and Ivanović, "Hubness-based fuzzy measures for high-dimensional
    k-nearest neighbor classification", MLDM 2011.

    Tomašev and Mladenić, "The influence of weighting the k-occurrences on hubness-aware
    classification methods", SiKDD 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.HFNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0.  , 0.36, 0.64]])
    """

    theta: float = 0
    antihub_estimate: str = "crisp"
    smoothing: float = tables.SMOOTHING

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        occurrence_weights: OccurrenceWeights = "uniform",
        distance_power: float = 2,
        theta: float = 0,
        antihub_estimate: str = "crisp",
        smoothing: float = tables.SMOOTHING,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.occurrence_weights = occurrence_weights
        self.distance_power = distance_power
        self.theta = theta
        self.antihub_estimate = antihub_estimate
        self.smoothing = smoothing
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def graph_depth(self) -> int:
        """Return k, or at least 10 for the local estimates."""
        is_local = self.antihub_estimate in ("local1", "local2")
        return max(self.n_neighbors, tables.LOCAL_DEPTH) if is_local else self.n_neighbors

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return each class's share of a point's occurrences, or an estimate for an anti-hub."""
        return self._votes_from(self._class_hubness(graph, y), graph, y)(EVERY_POINT)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        return self._votes_from(self._sparse_class_hubness(graph, y), graph, y)

    def _votes_from(self, counts: Counts, graph: NeighborGraph, y: Integers) -> VotesOf:
        by_class = tables.class_to_class(counts, y) if self.antihub_estimate == "global" else None

        def votes_of(points: Points) -> Floats:
            own = rows_of(counts, points)
            votes = tables.smoothed_shares(own, y[points], self.smoothing)
            if self.theta <= 0 and self.antihub_estimate == "crisp":
                return votes  # with no occurrences, the shares are the crisp estimate already
            is_antihub = own.sum(axis=1) <= self.theta
            return np.where(is_antihub[:, None], self._estimates(graph, y, by_class, points), votes)

        return votes_of

    def _estimates(
        self, graph: NeighborGraph, y: Integers, by_class: Counts | None, points: Points
    ) -> Floats:
        if self.antihub_estimate == "local1":
            return tables.local_shares(graph, y, self.smoothing, points)
        if self.antihub_estimate == "local2":
            return tables.keller_votes(graph, y, self.smoothing, points)
        crisp = tables.own_class_votes(y, 1.0, points)
        counts = (crisp if by_class is None else rows_of(by_class, y[points])) + self.smoothing
        totals = counts.sum(axis=1, keepdims=True)
        # Without smoothing, a class that never occurs has no shares, and stays crisp.
        return np.divide(counts, totals, out=crisp, where=totals > 0)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("theta", self.theta)
        check_number("smoothing", self.smoothing, 0, 1e6)
        check_choice("antihub_estimate", self.antihub_estimate, ANTIHUB_ESTIMATES)


class HIKNNClassifier(OccurrenceClassifier):
    """Hubness information kNN (Tomašev and Mladenić): a rare neighbour says more than a hub.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote, and the k at which occurrences are counted.
    occurrence_weights : {"uniform", "relative"} or callable, default="uniform"
        What an occurrence counts for: 1; the list's nearest distance over this one, as in WHIKNN;
        or a function of the distances.
    distance_power : float, default=2
        A vote weighs distance to the minus this power; 0 is a plain vote.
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
    Tomašev and Mladenić, "Nearest neighbor voting in high dimensional data: learning from past
    occurrences", Computer Science and Information Systems, doi:10.2298/CSIS111211014T.

    Tomašev and Mladenić, "The influence of weighting the k-occurrences on hubness-aware
    classification methods", SiKDD 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.HIKNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0.  , 0.37, 0.63]])
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        occurrence_weights: OccurrenceWeights = "uniform",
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
        self.occurrence_weights = occurrence_weights
        self.distance_power = distance_power
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return a blend of each point's label and class hubness, times its self-information."""
        return tables.information_votes(self._checked(self._class_hubness(graph, y), y), y)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        counts = self._checked(self._sparse_class_hubness(graph, y), y)
        return tables.information_votes_of(counts, y)

    def _checked(self, counts: Counts, y: Integers) -> Counts:
        """A larger count would have negative self-information, and vote against its own class."""
        if callable(self.occurrence_weights) and (most := counts.sum(axis=1).max()) > len(y) - 1:
            raise ValueError(
                f"occurrence_weights gives a point {most:g} occurrences, but HIKNN allows at most "
                f"{len(y) - 1} among {len(y)} rows; make it return weights of at most 1."
            )
        return counts


class NHBNNClassifier(OccurrenceClassifier):
    """Naive hubness Bayesian kNN (Tomašev et al.): each neighbour is a feature of the query.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours read, and the k at which occurrences are counted.
    theta : float, default=2
        A point with at most this many occurrences is an anti-hub. -1 turns that rule off.
    a : float, default=0.4
        The share of an anti-hub's factor that is its own. The rest is that of its class.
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
    Tomašev, Radovanović, Mladenić and Ivanović, "A probabilistic approach to nearest-neighbor
    classification: naive hubness Bayesian kNN", CIKM 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> model = hk.NHBNNClassifier(n_neighbors=10).fit(iris.X, iris.y)
    >>> model.predict_proba([[6.03, 2.81, 4.92, 1.64]]).round(2)
    array([[0.  , 0.03, 0.97]])
    """

    theta: float = 2
    a: float = 0.4

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        theta: float = 2,
        a: float = 0.4,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.theta = theta
        self.a = a
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return the logarithm of each point's factors, plus a k-th of that of the priors."""
        return self._votes_from(self._class_hubness(graph, y), y)(EVERY_POINT)

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf:
        return self._votes_from(self._sparse_class_hubness(graph, y), y)

    def _votes_from(self, counts: Counts, y: Integers) -> VotesOf:
        (n_points, n_classes), k = counts.shape, int(self.n_neighbors)
        sizes = np.bincount(y).astype(np.float64)
        smoothing, epsilon = 1 / (2 * n_classes), 1e-5
        by_class = tables.class_to_class(counts, y)

        def votes_of(points: Points) -> Floats:
            own = rows_of(counts, points)
            factors = own + tables.own_class_votes(y, 1.0, points) + smoothing
            factors /= k * sizes + n_points * smoothing

            antihubs = np.flatnonzero(own.sum(axis=1) <= self.theta)
            codes = y[points][antihubs]
            pooled = rows_of(by_class, codes) + epsilon
            pooled /= (k + 1) * np.outer(sizes[codes], sizes) + n_classes * epsilon
            factors[antihubs] = self.a * _shares(factors[antihubs]) + (1 - self.a) * _shares(pooled)
            return np.log(factors) + np.log(sizes / n_points) / k

        return votes_of

    def class_scores(self, query_graph: NeighborGraph, votes: Floats) -> Floats:
        """Return the product of prior and factors, relative to the best class's."""
        logarithms = sum_votes(query_graph, votes, distance_power=0)
        best = logarithms.max(axis=1, keepdims=True)
        # A sum of logarithms is rounded relative to its own size, which must not decide a tie.
        return np.where(
            best - logarithms <= TIE_TOLERANCE * abs(best), 1, np.exp(logarithms - best)
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("theta", self.theta)
        check_number("a", self.a, 0, 1)


def _shares(rows: Floats) -> Floats:
    return rows / rows.sum(axis=1, keepdims=True)
