"""Time series: the graph under DTW, beside dtaidistance's matrix."""

import math
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case
from experiments.benchmarks.machine import has_avx512

K = 10


@case("dtw")
def osu_leaf(bench: Bench) -> list[Row]:
    if find_spec("dtaidistance") is None:
        return []
    from dtaidistance import dtw

    files = (f"series/OSULeaf_{part}.ts.gz" for part in ("TRAIN", "TEST"))
    X = np.vstack([bench.load(file, quick_shape=(30, 40)).X for file in files])
    window = math.ceil(X.shape[1] / 10) + 1  # the peer counts the diagonal too

    def ours() -> hk.NeighborGraph:
        return hk.neighbor_graph(X, K, metric="dtw", cache=False, n_jobs=1)

    def theirs() -> NDArray[np.float64]:
        return dtw.distance_matrix_fast(X, window=window, parallel=False)

    def check(graph: hk.NeighborGraph, matrix: NDArray[np.float64]) -> tuple[bool, str]:
        np.fill_diagonal(matrix, np.inf)
        listed = np.take_along_axis(matrix, graph.indices, axis=1)
        error = max(np.abs(d - graph.distances).max() for d in (listed, np.sort(matrix)[:, :K]))
        return bool(error < 1e-9), f"distances within {error:.0e}"

    peer = Peer("dtaidistance, C matrix", theirs, check, target=12 if has_avx512() else 8)
    return bench.race(f"DTW, OSULeaf, {len(X)} x {X.shape[1]}, k = {K}", ours, [peer])
