"""Hamming and Jaccard search on 20 000 rows of 1024 bits, all against all."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case
from experiments.benchmarks.machine import has_avx512, load_faiss
from experiments.benchmarks.peers import spread

K, N_BITS = 10, 1024
LAYOUTS: dict[str, Callable[[NDArray[np.bool_]], NDArray[Any]]] = {
    "uint8": lambda bits: bits.astype(np.uint8),
    "float64": lambda bits: bits.astype(np.float64),
    "packed": lambda bits: np.packbits(bits, axis=1),
}


def against_faiss(metric: str, layout: str, bench: Bench) -> list[Row]:
    """faiss is given packed bytes, and searches by Hamming distance, since it has no Jaccard."""
    faiss = load_faiss()
    bits = np.random.default_rng(0).random((300 if bench.quick else 20_000, N_BITS)) < 0.5
    X, packed = LAYOUTS[layout](bits), np.packbits(bits, axis=1)
    name = f"packed_{metric}" if layout == "packed" else metric
    rows = spread(len(bits), 4000)

    def ours(items: NDArray[Any] = X) -> hk.NeighborGraph:
        return hk.neighbor_graph(items, K, metric=name, cache=False, n_jobs=1)

    def build() -> Any:
        index = faiss.IndexBinaryFlat(N_BITS)
        index.add(packed)
        return index

    def check(graph: hk.NeighborGraph, counts: NDArray[np.int32]) -> tuple[bool, str]:
        assert graph.distances is not None
        if metric == "hamming":
            return np.array_equal(graph.distances[rows] * N_BITS, counts[:, 1:]), "equal counts"
        nearest = np.sort(cdist(bits[:20], bits, metric))[:, 1 : K + 1]
        return np.array_equal(graph.distances[:20], nearest), "SciPy's values in 20 lists"

    peer = Peer(
        "faiss IndexBinaryFlat",
        lambda index: index.search(packed[rows], K + 1)[0],
        check,
        3 if has_avx512() else 1.5,
        len(rows) / len(bits),
        build,
    )
    title = f"{metric}, {len(bits)} x {N_BITS} bits, {layout}"
    return bench.race(title, ours, [peer], warm_up=lambda: ours(X[:100]))


for _metric in ("hamming", "jaccard"):
    case(f"bits-{_metric}")(partial(against_faiss, _metric, "uint8"))
for _layout in ("float64", "packed"):
    case(f"bits-hamming-{_layout}")(partial(against_faiss, "hamming", _layout))
