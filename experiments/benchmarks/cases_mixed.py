"""Mixed columns: Gower's distance with gaps, and the fast search without them."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case

K = 10
CATEGORIES = (2, 2, 3, 5, 8, 12, 30)


def survey(n_rows: int, gaps: float, seed: int) -> pd.DataFrame:
    """Eight numeric columns and seven of text, with a share of all cells missing."""
    rng = np.random.default_rng(seed)
    columns: dict[str, Any] = {f"x{j}": rng.normal(10, 1, n_rows) for j in range(8)}
    for j, size in enumerate(CATEGORIES):
        words = np.array([f"answer {value}" for value in range(size)], object)
        columns[f"c{j}"] = pd.Series(rng.choice(words, n_rows), dtype=object)
    frame = pd.DataFrame(columns)
    return frame.mask(rng.random(frame.shape) < gaps)


@case("gower")
def gower_with_gaps(bench: Bench) -> list[Row]:
    """The peer has no rule for gaps, so answers are compared on the rows that have none."""
    try:
        import gower
    except ImportError:
        return []
    n_items, n_queries = (300, 20) if bench.quick else (20_000, 500)
    items = survey(n_items, 0.02, seed=0)
    # The peer takes its ranges over items and queries together, so these stay within the items'.
    queries = survey(n_queries, 0.02, seed=1)
    numeric = items.columns[:8]
    queries[numeric] = queries[numeric].clip(items[numeric].min(), items[numeric].max(), axis=1)
    is_text = [name not in numeric for name in items]

    def ours() -> hk.NeighborGraph:
        return hk.neighbor_graph(items, K, queries=queries, metric="gower", cache=False, n_jobs=1)

    def theirs() -> Any:
        distances = gower.gower_matrix(queries, items, cat_features=is_text)
        np.argpartition(distances, K, axis=1)
        return distances

    def check(graph: Any, distances: Any) -> tuple[bool, str]:
        is_whole = items.notna().all(axis=1).to_numpy()[graph.indices]
        is_whole &= queries.notna().all(axis=1).to_numpy()[:, None]
        listed = np.take_along_axis(distances, graph.indices, axis=1)
        error = np.abs(listed - graph.distances)[is_whole].max()
        return bool(error < 1e-5), f"distances of complete rows within {error:.0e}"

    title = f"Gower, data frame of {n_items} x 15 with gaps, {n_queries} queries"
    return bench.race(title, ours, [Peer("gower", theirs, check, target=50)])


def complete(metric: str, bench: Bench) -> list[Row]:
    """Beside the plain search of the same rows, recoded beforehand."""
    items = survey(300 if bench.quick else 20_000, 0, seed=0)
    numbers, words = items.iloc[:, :8], items.iloc[:, 8:]
    plain, height = ("manhattan", 0.5) if metric == "gower" else ("euclidean", 0.5**0.5)
    recoded = np.hstack([numbers / (numbers.max() - numbers.min()), pd.get_dummies(words) * height])
    search = partial(hk.neighbor_graph, n_neighbors=K, cache=False, n_jobs=1)

    def check(graph: Any, other: Any) -> tuple[bool, str]:
        agrees = np.array_equal(graph.indices, other.indices)
        return agrees, "the same lists" if agrees else "other lists"

    peer = Peer(f"hubkit, {plain}", lambda: search(recoded, metric=plain), check)
    title = f"{metric}, data frame of {len(items)} x 15, no gaps"
    return bench.race(title, lambda: search(items, metric=metric), [peer])


for _metric in ("gower", "heom"):
    case(f"{_metric}-complete")(partial(complete, _metric))
