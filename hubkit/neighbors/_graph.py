"""The neighbour graph that everything else reads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hubkit._core import Floats, PathLike, Picklable, check_count
from hubkit.neighbors import _foreign, _storage
from hubkit.neighbors._rows import read_only


class NeighborGraph(Picklable):
    """Each row's nearest items, nearest first.

    Get one from `neighbor_graph`, `from_arrays`, `from_sparse` or `load`.

    Attributes
    ----------
    indices : ndarray of shape (rows, k)
        Row numbers of the neighbours. Read-only.
    distances : ndarray of shape (rows, k), or None
        Their distances. Read-only.
    n_items : int
        How many items there were to choose from.
    same_points : bool
        Whether the rows are the items themselves, none of which then lists itself.
    metric, reduction : str or None
        The metric and the hubness reduction that ordered the lists, where known.
    tied : ndarray of shape (rows,), or None
        Whether a row's list is cut inside a tie, so that the tie rule chose its last entry.
    ties : {"first", "random"}
        Whether equal distances went to the lower row, or were drawn.

    Examples
    --------
    >>> import hubkit as hk
    >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
    >>> graph.indices
    array([[1, 2],
           [0, 2],
           [1, 0],
           [2, 1]])
    >>> graph.n_items, graph.n_neighbors
    (4, 2)
    """

    ties: str = "first"

    def __init__(
        self,
        indices: NDArray[Any],
        distances: NDArray[Any] | None,
        n_items: int,
        *,
        same_points: bool,
        metric: str | None = None,
        reduction: str | None = None,
        recall: float | NDArray[np.float64] | Callable[[], NDArray[np.float64]] | None = None,
        tied: NDArray[np.bool_] | None = None,
        ties: str = "first",
    ) -> None:
        # Kernels do not check bounds, so no graph may exist that would lead them astray.
        if indices.ndim != 2 or indices.size == 0 or indices.dtype.kind not in "iu":
            raise ValueError(
                "indices must be a non-empty 2-D array of whole numbers, "
                f"got {indices.dtype} of shape {indices.shape}."
            )
        self.indices: NDArray[np.int64] = read_only(indices, np.int64)
        if self.indices.view(np.uint64).max() >= n_items:  # negative ones wrap to huge
            raise ValueError(f"Neighbour indices must lie in [0, {n_items}).")
        if distances is not None and distances.shape != indices.shape:
            raise ValueError(f"distances has shape {distances.shape}, indices {indices.shape}.")
        if tied is not None and tied.shape != (len(indices),):
            raise ValueError(f"tied has shape {tied.shape}, indices {indices.shape}.")
        if same_points and len(indices) != n_items:
            raise ValueError(f"{len(indices)} rows cannot be the same points as {n_items} items.")
        self.distances: NDArray[np.float64] | None = (
            None if distances is None else read_only(distances, np.float64)
        )
        self.tied: NDArray[np.bool_] | None = None if tied is None else read_only(tied, np.bool_)
        self.n_items = int(n_items)
        self.same_points = same_points
        self.metric = metric
        self.reduction = reduction
        self.ties = ties
        # An approximate graph has a recall at each depth, since a prefix has one of its own. It
        # may be a function until it is first read: measuring costs an exact search.
        self._recall: Any = recall

    @property
    def n_neighbors(self) -> int:
        """The length of each list."""
        return self.indices.shape[1]

    @property
    def recall(self) -> float | None:
        """The share of the true neighbours found. It is 1.0 from exact search, estimated on a
        seeded sample from an approximate one, and None where unknown."""
        recall = self._measured_recall()
        last = np.nan if recall is None else float(np.ravel(recall)[-1])
        return None if np.isnan(last) else last

    def _measured_recall(self) -> Any:
        if callable(recall := self._recall):
            recall = self._recall = recall()
        return recall

    def __len__(self) -> int:
        return len(self.indices)

    def __repr__(self) -> str:
        known = {"metric": self.metric, "reduction": self.reduction, "recall": self.recall}
        details = "".join(f", {key}={value!r}" for key, value in known.items() if value is not None)
        return (
            f"NeighborGraph(rows={len(self)}, n_neighbors={self.n_neighbors}, "
            f"n_items={self.n_items}{details})"
        )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_recall": self._measured_recall()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, read_only(value, value.dtype))

    def truncate(self, n_neighbors: int) -> "NeighborGraph":
        """Return the graph of the first `n_neighbors` entries of each list.

        Parameters
        ----------
        n_neighbors : int
            The new length of each list, at most the present one.

        Examples
        --------
        >>> import hubkit as hk
        >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
        >>> graph.truncate(1).indices.ravel()
        array([1, 0, 1, 2])
        """
        k = check_count("n_neighbors", n_neighbors)
        if k > self.n_neighbors:
            raise ValueError(
                f"n_neighbors={k}, but the graph lists only {self.n_neighbors}; "
                "ask for fewer or search again."
            )
        if k == self.n_neighbors:
            return self
        distances, recall = self.distances, self._recall
        if callable(recall):
            recall = lambda: self._measured_recall()[:k]  # noqa: E731
        elif np.ndim(recall):
            recall = recall[:k]
        return NeighborGraph(
            self.indices[:, :k],
            None if distances is None else distances[:, :k],
            self.n_items,
            same_points=self.same_points,
            metric=self.metric,
            reduction=self.reduction,
            recall=recall,
            tied=None if distances is None else distances[:, k - 1] == distances[:, k],
            ties=self.ties,
        )

    def reverse(self) -> list[NDArray[np.int64]]:
        """Return, for each item, the rows that list it, in ascending order."""
        listed = self.indices.ravel()
        rows = np.argsort(listed, kind="stable") // self.n_neighbors
        return np.split(rows, np.cumsum(np.bincount(listed, minlength=self.n_items))[:-1])

    def to_sparse(self) -> sparse.csr_matrix:
        """Return scikit-learn's sparse form: a CSR matrix whose rows are sorted by distance.

        Zero distances are stored, so do not call `eliminate_zeros` on it. A graph without
        distances stores ones. No row holds the point itself; `NeighborsTransformer` adds it.
        """
        values = np.ones(self.indices.size) if self.distances is None else self.distances.flatten()
        starts = np.arange(len(self) + 1) * self.n_neighbors
        return sparse.csr_matrix(
            (values, self.indices.flatten(), starts), shape=(len(self), self.n_items)
        )

    def save(self, path: PathLike) -> None:
        """Write the graph to exactly this path, as a versioned .npz file.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import hubkit as hk
        >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
        >>> graph.save("graph.npz")
        >>> hk.NeighborGraph.load("graph.npz").indices[0]
        array([1, 2])
        """
        _storage.write_graph(path, self._to_arrays())

    @classmethod
    def load(cls, path: PathLike) -> "NeighborGraph":
        """Open a graph that `save` wrote, in this release or an earlier one.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import hubkit as hk
        >>> graph = hk.neighbor_graph([[0], [1], [3], [7]], 2)
        >>> graph.save("graph.npz")
        >>> hk.NeighborGraph.load("graph.npz").indices[0]
        array([1, 2])
        """
        arrays = _storage.read_graph(path)
        try:
            graph = cls._from_stored(arrays)
            if graph.distances is not None:
                _storage.check_distances(graph.distances)
            if np.shape(graph._recall) not in ((), (graph.n_neighbors,)):
                raise ValueError(f"its recall is not of lists of {graph.n_neighbors}.")
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is damaged: {error}") from None
        return graph

    @classmethod
    def from_arrays(
        cls,
        indices: ArrayLike,
        distances: ArrayLike | None = None,
        n_items: int | None = None,
        *,
        same_points: bool | None = None,
    ) -> "NeighborGraph":
        """Adopt lists that another library found.

        Parameters
        ----------
        indices, distances : array-like of shape (rows, k)
            The lists, with or without the point itself, which is dropped.
        n_items : int, optional
            The number of items, where the rows are separate queries.
        same_points : bool, optional
            Whether the rows are the items themselves. Needed only for separate queries that are
            exactly as many as the items.

        Examples
        --------
        >>> import hubkit as hk
        >>> hk.NeighborGraph.from_arrays([[0, 1], [1, 0], [2, 1]]).indices.ravel()
        array([1, 0, 1])
        """
        listed, values, count, are_items = _foreign.clean_lists(
            indices, distances, n_items, same_points
        )
        graph = cls(listed, values, count, same_points=are_items)
        if are_items and n_items is None and same_points is None:
            _foreign.warn_of_unlisted_rows(graph.indices, graph.distances)
        return graph

    @classmethod
    def from_sparse(
        cls, matrix: sparse.spmatrix | sparse.sparray, *, same_points: bool | None = None
    ) -> "NeighborGraph":
        """Adopt scikit-learn's or scanpy's sparse matrix of distances.

        Parameters
        ----------
        matrix : sparse matrix of shape (n_rows, n_items)
            Each row's distances to its neighbours, with or without the point itself, which is
            dropped.
        same_points : bool, optional
            Whether the rows are the items themselves. Needed only for separate queries that are
            exactly as many as the items.

        Examples
        --------
        >>> from sklearn.neighbors import kneighbors_graph
        >>> import hubkit as hk
        >>> matrix = kneighbors_graph([[0], [1], [3]], 1, mode="distance")
        >>> hk.NeighborGraph.from_sparse(matrix).indices.ravel()
        array([1, 0, 1])
        """
        indices, distances = _foreign.sparse_lists(matrix)
        n_rows, n_items = matrix.shape
        listed, values, _, are_items = _foreign.clean_lists(
            indices, distances, None if n_rows == n_items else n_items, same_points
        )
        return cls(listed, values, n_items, same_points=are_items)

    def _to_arrays(self) -> dict[str, NDArray[Any]]:
        fields = {name: getattr(self, name) for name in _STORED_FIELDS}
        fields["recall"] = self._measured_recall()
        fields["ties"] = None if self.ties == "first" else self.ties
        return {name: np.asarray(value) for name, value in fields.items() if value is not None}

    @classmethod
    def _from_stored(cls, arrays: dict[str, NDArray[Any]]) -> "NeighborGraph":
        fields: dict[str, Any] = dict.fromkeys(_STORED_FIELDS) | {"ties": "first"}
        for name in fields.keys() & arrays.keys():
            fields[name] = arrays[name] if arrays[name].ndim else arrays[name].item()
        return cls(**fields)


_STORED_FIELDS = (
    "indices",
    "distances",
    "n_items",
    "same_points",
    "metric",
    "reduction",
    "recall",
    "tied",
)


def recall_of(sources: list[NeighborGraph], width: int) -> float | Callable[[], Floats]:
    """The recall of a graph made from `sources`, measured only once it is read."""

    def measure() -> Floats:
        recalls = np.array([source.recall for source in sources], float)  # NaN where unknown
        return np.full(width, np.average(recalls, weights=[len(source) for source in sources]))

    return measure if any(callable(source._recall) for source in sources) else measure()[0]
