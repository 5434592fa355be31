"""faiss's HNSW index."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from hubkit._core import run_faiss
from hubkit.neighbors._rows import Rows
from hubkit.neighbors.backends._gate import HNSWBackend, LibraryIndex

_SPACES = {
    "manhattan": "METRIC_L1",
    "euclidean": "METRIC_L2",
    "cosine": "METRIC_L2",  # on unit rows
    "chebyshev": "METRIC_Linf",
    "inner_product": "METRIC_INNER_PRODUCT",
}


class FaissHNSW(HNSWBackend):
    """Approximate search on faiss's HNSW index: ``backend="faiss"``.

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
    >>> graph = hk.neighbor_graph(X, 10, metric="euclidean", backend=hk.FaissHNSW(ef=200))
    >>> graph.recall > 0.9
    True
    """

    name = "faiss"
    metrics = tuple(_SPACES)
    _distribution = "faiss-cpu"

    def _build(self, items: Rows, metric: str, n_threads: int) -> LibraryIndex:
        import faiss

        index = faiss.IndexHNSWFlat(items.shape[1], int(self.M), getattr(faiss, _SPACES[metric]))
        index.hnsw.efConstruction = int(self.ef_construction)
        index.hnsw.rng = faiss.RandomGenerator(int(self.random_state))
        run_faiss(n_threads, lambda: index.add(items))
        return _FaissIndex(index, int(self.ef))


@dataclass
class _FaissIndex(LibraryIndex):
    index: Any
    ef: int

    def query(self, queries: Rows, k: int, effort: int, n_threads: int) -> NDArray[Any]:
        import faiss

        options = faiss.SearchParametersHNSW(efSearch=max(self.ef, k) << effort)
        return run_faiss(n_threads, lambda: self.index.search(queries, k, params=options)[1])
