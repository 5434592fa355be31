"""hnswlib's index."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import blocks
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._gate import HNSWBackend, LibraryIndex

_SPACES = {"euclidean": "l2", "cosine": "l2", "inner_product": "ip"}  # cosine rows are unit rows
_EF_LOCK = threading.Lock()  # ef is the index's state, not an argument of the query


class Hnswlib(HNSWBackend):
    """Approximate search on hnswlib: ``backend="hnswlib"``. It has no Manhattan distance.

    It needs the ``hnswlib`` extra.

    Parameters
    ----------
    M : int, default=16
        Links per point.
    ef_construction : int, default=200
        Candidates kept while building.
    ef : int, default=100
        Candidates kept while searching; never fewer than the neighbours asked for.
    target_recall : float, optional
        Raise the search effort until a sample reaches this recall, or else search exactly.
    random_state : int, default=0
        Seeds the index and the sample.

    References
    ----------
    Malkov and Yashunin, "Efficient and robust approximate nearest neighbor search using
    hierarchical navigable small world graphs", IEEE TPAMI, doi:10.1109/TPAMI.2018.2889473.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> graph = hk.neighbor_graph(X, 10, metric="euclidean", backend=hk.Hnswlib(ef=200))
    >>> graph.recall > 0.9
    True
    """

    name = "hnswlib"
    metrics = tuple(_SPACES)
    _distribution = "hnswlib"

    def _check_parameters(self) -> None:
        super()._check_parameters()
        try:
            import hnswlib  # noqa: F401
        except ImportError as error:
            raise ImportError(
                "The hnswlib backend needs the extra hubkit[hnswlib]; run pip install hnswlib, "
                "which takes a C++ compiler. backend='faiss' needs neither."
            ) from error

    def _build(self, items: Rows, metric: str, n_threads: int) -> LibraryIndex:
        import hnswlib

        index = hnswlib.Index(_SPACES[metric], items.shape[1])
        index.init_index(len(items), self.M, self.ef_construction, self.random_state)
        # Only a serial build repeats for a seed. Blocks let Ctrl-C through.
        for block in blocks(len(items), 1024):
            index.add_items(items[block], np.arange(block.start, block.stop), num_threads=1)
        return _HnswlibIndex(index, int(self.ef))


@dataclass
class _HnswlibIndex(LibraryIndex):
    index: Any
    ef: int

    def query(self, queries: Rows, k: int, effort: int, n_threads: int) -> NDArray[Any]:
        try:
            with _EF_LOCK:
                self.index.set_ef(max(self.ef, k) << effort)
                return self.index.knn_query(queries, k, num_threads=n_threads)[0]
        except RuntimeError as error:
            if "contiguous 2D array" not in str(error):
                raise
        # One query that reaches fewer than k points fails its whole batch.
        if len(queries) == 1:
            return np.full((1, k), -1)
        halves = (self.query(half, k, effort, n_threads) for half in np.array_split(queries, 2))
        return np.vstack([half.astype(np.int64) for half in halves])
