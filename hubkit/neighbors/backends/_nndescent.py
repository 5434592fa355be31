"""pynndescent's index."""

import threading
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._gate import ApproximateBackend, LibraryIndex

_SPACES = {
    "manhattan": "manhattan",
    "euclidean": "euclidean",
    "cosine": "euclidean",  # on unit rows; its own cosine cannot order negative similarities
    "chebyshev": "chebyshev",
}
_PARALLEL_LOCK = threading.Lock()  # Numba's workqueue aborts the process if two threads enter


class NNDescent(ApproximateBackend):
    """Approximate search by pynndescent: ``backend="pynndescent"``. It takes sparse input.

    The library compiles for minutes on its first use, and for many seconds in each process. A seed
    repeats only at the same `n_jobs`.

    Parameters
    ----------
    n_neighbors : int, default=30
        Links per point in the index. Recall falls steeply below 30.
    epsilon : float, default=0.1
        How far beyond its current neighbours a query looks.
    target_recall : float, optional
        Raise the search effort until a sample reaches this recall, or else search exactly.
    random_state : int, default=0
        Seeds the index and the sample.

    References
    ----------
    Dong, Charikar and Li, "Efficient k-nearest neighbor graph construction for generic similarity
    measures", WWW 2011.

    Examples
    --------
    >>> import hubkit as hk
    >>> model = hk.KNNClassifier(backend=hk.NNDescent(epsilon=0.2))
    >>> model.backend.epsilon
    0.2
    """

    name = "pynndescent"
    is_reproducible = False
    metrics = tuple(_SPACES)
    _distribution = "pynndescent"
    _minimums = {"n_neighbors": 2}
    _takes_sparse = True

    def __init__(
        self,
        *,
        n_neighbors: int = 30,
        epsilon: float = 0.1,
        target_recall: float | None = None,
        random_state: int = 0,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.epsilon = epsilon
        self.target_recall = target_recall
        self.random_state = random_state

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not isinstance(self.epsilon, int | float) or not 0 <= self.epsilon < np.inf:
            raise ValueError(f"epsilon must be a number of at least 0, got {self.epsilon!r}.")

    def _candidates_kept(self) -> int:
        return int(self.n_neighbors) + 1

    def _build(self, items: Rows, metric: str, n_threads: int) -> LibraryIndex:
        options = {
            "metric": _SPACES[metric],
            "random_state": self.random_state,
            "n_jobs": n_threads,
        }
        index, lists = _descend(items, min(self.n_neighbors + 1, items.shape[0] - 1), options)
        return NNDescentIndex(index, lists, items, options, float(self.epsilon))


@dataclass
class NNDescentIndex(LibraryIndex):
    index: Any
    lists: NDArray[Any]
    items: Rows
    options: dict[str, Any]
    epsilon: float
    longer_lists: NDArray[Any] | None = None

    def own_lists(self, k: int) -> NDArray[Any]:
        if k <= self.lists.shape[1]:
            return self.lists[:, :k]
        longer = self.longer_lists
        if longer is None or longer.shape[1] != k:  # a prefix would depend on earlier calls
            longer = self.longer_lists = _descend(self.items, k, self.options)[1]
        return longer

    def query(self, queries: Rows, k: int, effort: int, n_threads: int) -> NDArray[Any]:
        with _PARALLEL_LOCK:
            indices, distances = self.index.query(queries, k, self.epsilon + 0.05 * effort)
        return np.where(np.isfinite(distances), indices, -1)  # it pads with index 0


def _descend(items: Rows, k: int, options: dict[str, Any]) -> tuple[Any, NDArray[Any]]:
    import pynndescent

    with _PARALLEL_LOCK, warnings.catch_warnings():
        # The gate searches short rows again.
        warnings.filterwarnings("ignore", "Failed to correctly find n_neighbors")
        index = pynndescent.NNDescent(items.copy(), n_neighbors=k, **options)
        return index, index.neighbor_graph[0]
