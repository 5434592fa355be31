"""Our search and reductions as scikit-learn's precomputed sparse graph."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from hubkit._core import Floats, Integers, Seed, check_choice, check_count
from hubkit.neighbors import BackendLike, CacheLike, MetricLike, NeighborGraph, RowsLike, Ties
from hubkit.reduction import ReductionLike
from hubkit.search._spec import SearchEstimator


class NeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, SearchEstimator):
    """Turn rows into the sparse graph that estimators take with ``metric="precomputed"``.

    The layout is that of scikit-learn's `KNeighborsTransformer`: a CSR matrix with a column per
    training row, each row sorted nearest first, and zeros stored. `fit_transform` puts each
    training row first in its own list, at 0. `transform` takes every row for a new query, so with
    a reduction it does not give the training rows the values that `fit_transform` gave them.

    scikit-learn refuses negative and infinite distances. Values that can be negative (inner
    product, csls, dis_sim_local, inverted_softmax) are therefore raised by `shift_`, and a query's
    values below all of the training graph's are squeezed in above 0. An infinite value of nicdm
    becomes twice the largest finite one in the training graph or in its own row. Each row's order
    is kept, and no row depends on its batch.

    Parameters
    ----------
    n_neighbors : int, default=5
        The neighbours of each row. In "distance" mode a row has one entry more, since a training
        row's first is itself.
    mode : {"distance", "connectivity"}, default="distance"
        Store distances, or ones.
    symmetric : bool, default=False
        Have `fit_transform` store each edge in both directions, as UMAP requires.
    reduction : str or reducer, optional
        A hubness reduction, fitted on the training rows.
    metric : str, metric or callable, default="manhattan"
        The distance between rows, such as "euclidean" or "cosine".
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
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
    n_samples_fit_ : int
        The number of training rows.
    reducer_ : Reducer or None
        The fitted reduction.
    shift_ : float
        What is added to the values. It is 0 where they cannot be negative.

    Examples
    --------
    >>> import hubkit as hk
    >>> graph = hk.NeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [3]])
    >>> graph.toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    _fitted_attribute = "n_samples_fit_"

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        mode: str = "distance",
        symmetric: bool = False,
        reduction: ReductionLike = None,
        metric: MetricLike = "manhattan",
        backend: BackendLike = "exact",
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.mode, self.symmetric = n_neighbors, mode, symmetric
        self.reduction = reduction
        self._set_search(metric, backend, cache, n_jobs)
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike | None = None) -> Self:
        """Index the rows `X`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,), optional
            Their labels, for a reduction or metric that is fitted to them.
        """
        self._fit(X, y)
        return self

    def fit_transform(self, X: RowsLike, y: ArrayLike | None = None) -> sparse.csr_matrix:
        """Fit on `X`, and return the graph of its rows among themselves.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,), optional
            Their labels, for a reduction or metric that is fitted to them.
        """
        graph = self._fit(X, y)
        indices = np.arange(self.n_samples_fit_)[:, None]
        values = np.full(indices.shape, float(self.mode == "connectivity"))
        if self._width > 1:
            graph = self._searcher.graph(self._width - 1) if graph is None else graph
            indices = np.hstack([indices, graph.indices])
            values = np.hstack([values, self._stored_values(graph)])
        return _both_ways(indices, values) if self.symmetric else self._matrix(indices, values)

    def transform(self, X: RowsLike) -> sparse.csr_matrix:
        """Return the graph from the rows `X` to the training rows.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            Rows with the features of the training rows.
        """
        rows = self._query_rows(X)
        graph = self._searcher.graph(self._width, rows)
        return self._matrix(graph.indices.copy(), self._stored_values(graph))

    def _fit(self, X: RowsLike, y: ArrayLike | None) -> NeighborGraph | None:
        """Returns the training graph if fitting had to search it."""
        rows = self._training_rows(X)
        has_distances = check_choice("mode", self.mode, ("distance", "connectivity")) == "distance"
        self._width = check_count("n_neighbors", self.n_neighbors) + has_distances
        if self._width > rows.shape[0]:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} needs at least {self._width} rows, but "
                f"n_samples={rows.shape[0]}; lower n_neighbors or give more rows."
            )
        search = self._search()
        self._searcher = search.fit(rows, y).build()
        self.reducer_, signed = self._searcher.reducer, search.signed_by is not None

        graph = None
        self.shift_, self._largest = 0.0, 0.0
        self._floor: tuple[float, float] | None = None
        if has_distances and (signed or self.reduction is not None):
            graph = self._searcher.graph(self._width - 1)
            self._measure_range(graph, signed)
        self.n_samples_fit_ = self._n_features_out = rows.shape[0]
        return graph

    def _measure_range(self, graph: NeighborGraph, signed: bool) -> None:
        assert graph.distances is not None
        values = graph.distances
        self._largest = float(values.max(where=np.isfinite(values), initial=0.0))
        if signed:
            # The margin keeps the nearest pair from looking like duplicates.
            lowest = float(values.min())
            margin = float((values - lowest).mean()) / 100 or 1.0
            self._floor, self.shift_ = (lowest, margin), margin - lowest

    def _stored_values(self, graph: NeighborGraph) -> Floats:
        if self.mode == "connectivity":
            return np.ones(graph.indices.shape)
        assert graph.distances is not None
        values = graph.distances
        if self._floor is not None:
            lowest, margin = self._floor
            distance = np.abs(values - lowest) + margin
            return np.where(values >= lowest, distance, margin * (margin / distance))
        finite = np.isfinite(values)
        largest = values.max(axis=1, where=finite, initial=self._largest, keepdims=True)
        return np.where(finite, values, np.where(largest > 0, 2 * largest, 1.0))

    def _matrix(self, indices: Integers, values: Floats) -> sparse.csr_matrix:
        starts = np.arange(len(indices) + 1) * indices.shape[1]
        shape = (len(indices), self.n_samples_fit_)
        return sparse.csr_matrix((values.ravel(), indices.ravel(), starts), shape=shape)


def _both_ways(indices: Integers, values: Floats) -> sparse.csr_matrix:
    """Add each missing reverse edge. SciPy's `maximum` would drop the zeros and the order."""
    n_rows, width = indices.shape
    sources, targets = np.repeat(np.arange(n_rows), width), indices.ravel()
    rows, columns = np.concatenate([sources, targets]), np.concatenate([targets, sources])
    _, kept, pair = np.unique(rows * n_rows + columns, return_index=True, return_inverse=True)
    # The two directions can differ by rounding, or under a reduction that is not symmetric.
    data = np.full(len(kept), np.inf)
    np.minimum.at(data, pair, np.tile(values.ravel(), 2))
    order = np.lexsort((kept, data, rows[kept]))  # in a tie, a row's own list comes first
    starts = np.concatenate([[0], np.cumsum(np.bincount(rows[kept]))])
    return sparse.csr_matrix((data[order], columns[kept][order], starts), shape=(n_rows, n_rows))
