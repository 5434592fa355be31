"""The base class of the classifiers that are a vote table."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import (
    Floats,
    Integers,
    Matrix,
    Seed,
    blocks,
    check_count,
    check_fits_in_memory,
    is_ours,
)
from hubkit.learn._checks import (
    check_class_count,
    check_neighbor_count,
    check_number,
    encode_classes,
    refuse_signed,
)
from hubkit.learn._classifier import Depths, GraphClassifier, LabelledFold, Prediction
from hubkit.learn.voting._tables import VotesOf
from hubkit.learn.voting._tally import sum_votes, to_probabilities
from hubkit.neighbors import (
    BackendLike,
    CacheLike,
    Keys,
    MetricLike,
    NeighborGraph,
    Rows,
    RowsLike,
    Ties,
    draw_best,
)
from hubkit.reduction import ReductionLike
from hubkit.search import SearchSpec

# Rows times classes. Above this, a fold's votes are made for a few test rows' neighbours at a time.
MOST_VOTES = 2**22
_VOTES_AT_ONCE = 2**18


class NeighborClassifier(GraphClassifier):
    """A classifier in which each training point holds a row of class votes.

    Fitting turns the training graph and labels into the vote table. Predicting sums the rows of a
    query's neighbours and scales the sum to 1. To add a method, subclass this and write `votes`:
    that gives it `fit`, `predict`, `predict_proba` and the fast path of `hubkit.compare`.

    A method that needs more than the table can keep fitted attributes in `votes` or `fit_rows`, ask
    for longer lists with `query_depth`, and read the queries themselves in `query_scores`. All of
    these stay on the fast path.

    Votes are plain unless the subclass sets `distance_power`, as a parameter or a class attribute.

    Parameters
    ----------
    n_neighbors : int, default=5
        The number of neighbours that vote. It must be below the number of training rows, or
        equal to it in a method that reads no training graph.
    reduction : str or reducer, optional
        A hubness reduction, fitted on the training rows, that re-ranks all neighbours. One that
        can be negative, such as CSLS, is refused by methods that weigh by distance.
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

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, in the order of the probabilities' columns.
    class_prior_ : ndarray of shape (n_classes,)
        Each class's share of the training rows: the answer where all scores are 0.
    votes_ : ndarray of shape (n_samples, n_classes)
        The vote table.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> class ByIsolation(hk.NeighborClassifier):
    ...     def votes(self, graph, y):
    ...         return np.eye(y.max() + 1)[y] * graph.distances[:, :1]
    >>> model = ByIsolation(n_neighbors=2).fit([[0], [1], [4]], ["a", "a", "b"])
    >>> model.predict_proba([[2]])
    array([[1., 0.]])
    """

    n_neighbors: int = 5
    distance_power: float = 0
    reduction: ReductionLike = None

    _fitted_attribute = "votes_"

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def votes(self, graph: NeighborGraph, y: Integers) -> Floats:
        """Return the vote table. It may also keep attributes, such as `self.radii_`, for scoring.

        Parameters
        ----------
        graph : NeighborGraph
            Each training point's `graph_depth()` nearest other training points.
        y : ndarray of shape (n_samples,)
            Label codes from 0 to `n_classes - 1`. Each of them occurs.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        raise NotImplementedError(f"{type(self).__name__} must define votes(self, graph, y).")

    def graph_depth(self) -> int:
        """Return how many neighbours of each training point `votes` reads: by default k.

        Where there are fewer other points, `votes` gets them all. With a depth of 0 the training
        points are not searched, and `votes` gets None for its graph.
        """
        return self.n_neighbors

    def query_depth(self) -> int:
        """Return how many neighbours of each query are scored: by default k.

        Where there are fewer training points, a query gets them all.
        """
        return self.n_neighbors

    def fit_rows(self, X: Matrix, y: Integers) -> None:
        """Keep what the method needs of the training rows themselves: by default nothing.

        Parameters
        ----------
        X : ndarray or CSR matrix of shape (n_samples, n_features)
            A copy of the rows that are searched. This is called before `votes`.
        y : ndarray of shape (n_samples,)
            Label codes from 0 to `n_classes - 1`.
        """

    def query_scores(self, X: Matrix, query_graph: NeighborGraph) -> Floats:
        """Return `class_scores`. Write this in its place to read the queries themselves.

        Parameters
        ----------
        X : ndarray or CSR matrix of shape (n_queries, n_features)
            A copy of the queries.
        query_graph : NeighborGraph
            Each one's `query_depth()` nearest training points.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
        """
        return self.class_scores(query_graph, self.votes_)

    def class_scores(self, query_graph: NeighborGraph, votes: Floats) -> Floats:
        """Return a score per query and class: by default the sum of its neighbours' votes.

        Parameters
        ----------
        query_graph : NeighborGraph
            Each query's `query_depth()` nearest training points.
        votes : ndarray of shape (n_samples, n_classes)
            What `votes` returned.

        Returns
        -------
        ndarray of shape (n_queries, n_classes)
            Scores that are not negative. Scaled to sum 1, they are the probabilities.
        """
        return sum_votes(query_graph, votes, self.distance_power)

    def fit(self, X: RowsLike, y: ArrayLike) -> Self:
        """Build the vote table from the rows `X` and their labels `y`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        """
        rows = self._training_rows(X)
        classes, codes = encode_classes(y, rows.shape[0])
        self._check_parameters()
        depth = self._training_depth(len(codes))
        search = self._search()
        self._searcher, self._tie_seed = search.fit(rows, codes).build(), search.tie_seed
        graph = self._searcher.graph(depth) if depth else None
        if self._defines("fit_rows"):
            self.fit_rows(rows.copy(), codes.copy())
        return self._fit_graph(graph, codes, classes, np.bincount(codes) / len(codes))

    def predict(self, X: RowsLike) -> NDArray[Any]:
        """Return each row's most probable class. A tie goes to the first, or is drawn.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        probabilities = self.predict_proba(X)
        keys = None if self._tie_seed is None else self._tie_keys(self._query_rows(X))
        return self.classes_[draw_best(probabilities, keys)]

    def _prediction(self, X: RowsLike, *, with_recall: bool = False) -> Prediction:
        queries = self._query_rows(X)
        graph = self._searcher.graph(self._query_width(len(self.votes_)), queries)
        read = queries if self._defines("query_scores") else None
        return self._vote(graph, with_recall, read, self._tie_keys(queries))

    def _fold_depths(self) -> Depths:
        return Depths(self.graph_depth(), self.query_depth())

    @classmethod
    def _fold_predictions(
        cls, estimators: Sequence[Self], fold: LabelledFold, search: SearchSpec, with_recall: bool
    ) -> Iterator[tuple[int, Prediction]]:
        n_rows, wanted, graph, test_graph = len(fold.codes), None, None, None
        # In order of k, so that consecutive estimators read the same graphs and counts.
        for place in sorted(range(len(estimators)), key=lambda at: estimators[at].n_neighbors):
            estimator = estimators[place]
            depth, k = estimator._training_depth(n_rows), estimator._query_width(n_rows)
            if test_graph is None or wanted != (depth, k):
                wanted = depth, k
                graph = fold.training_graph(search, depth) if depth else None
                test_graph = fold.test_graph(search, k)
            if n_rows * len(fold.classes) > MOST_VOTES and is_ours(estimator):
                votes_of = estimator._votes_of(graph, fold.codes)  # type: ignore[arg-type]
                if votes_of is not None:
                    vote, keys = estimator._vote_in_blocks, fold.test_keys(search)
                    yield place, vote(votes_of, test_graph, fold.prior, with_recall, keys)
                    continue
            model = object.__new__(type(estimator))  # `clone` would take longer than the fit
            model.__dict__.update(estimator.__dict__)
            # Cutting and scaling a fold's rows can cost more than its graphs, so only on demand.
            if model._defines("fit_rows"):
                model.fit_rows(fold.rows(search)[0].copy(), fold.codes.copy())
            model._fit_graph(graph, fold.codes, fold.classes, fold.prior)
            queries = fold.rows(search)[1] if model._defines("query_scores") else None
            yield place, model._vote(test_graph, with_recall, queries, fold.test_keys(search))

    def _votes_of(self, graph: NeighborGraph, y: Integers) -> VotesOf | None:
        """A function that gives any rows of `votes`, to the bit, without making the table."""
        return None

    def _vote_in_blocks(
        self,
        votes_of: VotesOf,
        graph: NeighborGraph,
        prior: Floats,
        with_recall: bool,
        keys: Keys | None,
    ) -> Prediction:
        shape = (len(graph), len(prior))
        check_fits_in_memory("A fold's probabilities", 16 * shape[0] * shape[1], "use more folds")
        probabilities = np.empty(shape)
        for rows in blocks(len(graph), max(1, _VOTES_AT_ONCE // (graph.n_neighbors * len(prior)))):
            voters, places = np.unique(graph.indices[rows], return_inverse=True)
            distances = None if graph.distances is None else graph.distances[rows]
            indices = places.reshape(-1, graph.n_neighbors)
            lists = NeighborGraph(indices, distances, len(voters), same_points=False)
            scores = self.class_scores(lists, votes_of(voters))
            probabilities[rows] = to_probabilities(scores, prior)
        recall = graph.recall if with_recall else None
        return Prediction(draw_best(probabilities, keys), probabilities, recall)

    def _defines(self, hook: str) -> bool:
        return getattr(type(self), hook) is not getattr(NeighborClassifier, hook)

    # `compare` calls the steps below too, for every fold, so they validate no data.

    def _check_parameters(self) -> None:
        check_count("n_neighbors", self.n_neighbors)
        check_count("graph_depth()", self.graph_depth(), minimum=0)
        check_count("query_depth()", self.query_depth())
        if check_number("distance_power", self.distance_power, low=0):
            self._refuse_negative_distances("votes weighed by distance", "distance_power=0")

    def _refuse_negative_distances(self, what: str, remedy: str) -> None:
        refuse_signed(self, self._search(), what, f"pass {remedy}, or use knn, hw-knn or nhbnn")

    def _training_depth(self, n_rows: int) -> int:
        """The width of the graph that `_fit_graph` reads. It refuses too large a k."""
        depth = int(self.graph_depth())
        if self.n_neighbors >= n_rows:
            check_neighbor_count(self.n_neighbors, n_rows, among_others=depth > 0)
        return min(depth, n_rows - 1)

    def _query_width(self, n_rows: int) -> int:
        return min(int(self.query_depth()), n_rows)

    def _fit_graph(
        self, graph: NeighborGraph | None, codes: Integers, classes: NDArray[Any], prior: Floats
    ) -> Self:
        check_class_count(classes)
        shape = (len(codes), len(classes))
        check_fits_in_memory("The vote table", 16 * shape[0] * shape[1], "use fewer classes")
        self.classes_ = classes
        self.class_prior_ = prior
        # A copy, so that a method which writes to its labels cannot harm the next one.
        votes = np.ascontiguousarray(self.votes(graph, codes.copy()), np.float64)  # type: ignore[arg-type]
        self._check_shape("votes", votes, shape)
        self.votes_ = votes
        return self

    def _vote(
        self, query_graph: NeighborGraph, with_recall: bool, queries: Rows | None, keys: Keys | None
    ) -> Prediction:
        if queries is None:
            hook, scores = "class_scores", self.class_scores(query_graph, self.votes_)
        else:
            hook, scores = "query_scores", self.query_scores(queries.copy(), query_graph)
        scores = np.asarray(scores)
        self._check_shape(hook, scores, (len(query_graph), len(self.classes_)))
        probabilities = to_probabilities(scores, self.class_prior_)
        recall = query_graph.recall if with_recall else None
        return Prediction(draw_best(probabilities, keys), probabilities, recall)

    def _check_shape(self, hook: str, table: Floats, shape: tuple[int, int]) -> None:
        if table.shape != shape:
            raise ValueError(
                f"{type(self).__name__}.{hook} gave shape {table.shape}; return {shape}, "
                "a row per point and a column per class."
            )
