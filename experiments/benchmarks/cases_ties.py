"""What drawing ties at random costs, beside the search that sends them to the lower row."""

import warnings

import numpy as np

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case

K = 10


@case("ties")
def race_ties(bench: Bench) -> list[Row]:
    n_rows, rng = 600 if bench.quick else 20000, np.random.default_rng(0)
    copies = rng.normal(size=(n_rows, 16))
    copies[rng.permutation(n_rows)[: n_rows // 2]] = 0
    ternary = rng.integers(3, size=copies.shape).astype(float)

    def search(X: np.ndarray) -> hk.NeighborGraph:
        return hk.neighbor_graph(X, K, cache=False, n_jobs=1)

    def analyze() -> hk.Analysis:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", hk.HubkitWarning)
            return hk.analyze(copies, cache=False, n_jobs=1)

    def has_figure(analysis: hk.Analysis, _: hk.NeighborGraph) -> tuple[bool, str]:
        figure = analysis.random_tie_skewness
        return (False, "no figure") if figure is None else (True, f"skewness {figure:.2f}")

    def same_distances(drawn: hk.NeighborGraph, first: hk.NeighborGraph) -> tuple[bool, str]:
        assert first.distances is not None
        listed = np.abs(ternary[drawn.indices] - ternary[:, None]).sum(axis=2)
        agrees = np.array_equal(listed, first.distances)
        return agrees, "same distances" if agrees else "distances differ"

    return [
        *bench.race(
            f"analyze, half the rows identical, {n_rows} x 16",
            analyze,
            [Peer("its search", lambda: search(copies), has_figure, 0.1)],
        ),
        *bench.race(
            f"random ties, ternary features, {n_rows} x 16",
            lambda: hk.neighbor_graph(ternary, K, ties="random", cache=False, n_jobs=1),
            [Peer("ties to the first", lambda: search(ternary), same_distances)],
        ),
    ]
