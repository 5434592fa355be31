"""Random mixtures of awkward data and options, at sizes that reach each method."""

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from tests.neighbors.exact.dense_cases import KINDS, lane_sums

SHAPES = [(5300, 2), (2100, 17), (700, 65), (400, 257), (40, 3001)]


def definition(metric, query, X):
    if metric == "manhattan":
        return lane_sums(np.abs(query - X))
    if metric == "euclidean":
        return np.sqrt(lane_sums((query - X) ** 2))
    return 0.0 - lane_sums(query * X)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "inner_product"])
@pytest.mark.parametrize("seed", range(12))
def test_any_mixture_gives_the_bits_of_the_definition(seed, metric):
    rng = np.random.default_rng([seed, len(metric)])
    n, width = SHAPES[seed % len(SHAPES)]
    n += rng.integers(32)
    rows = KINDS[rng.choice(list(KINDS))](rng, (n + 600, width)) * rng.choice([1, -1, 1 / 16])
    rows += rng.choice([0, 0, 1e9, -(2.0**52)])
    rows[n:] += rng.choice([0, 300, -1e17])
    layout = sparse.csr_array if seed % 3 == 0 else np.asarray
    if seed % 3 == 0:
        rows *= rng.random(rows.shape) < 0.1
    groups = rng.integers(rng.choice([2, 5, 300]), size=len(rows))
    asked, options = np.arange(n), {}
    if seed % 2:
        asked = np.arange(n, len(rows))
        options = {"queries": layout(rows[n:]), "query_groups": groups[n:]}
    k = min(rng.choice([1, 7, 8, 40]), n - np.bincount(groups[:n]).max())

    graph = hk.neighbor_graph(
        layout(rows[:n]), k, metric=metric, groups=groups[:n], cache=False, **options
    )

    for at in [0, *rng.integers(len(asked), size=4), -1]:
        distances = definition(metric, rows[asked[at]], rows[:n])
        distances[groups[:n] == groups[asked[at]]] = np.inf
        nearest = distances.argsort(kind="stable")[:k]
        np.testing.assert_array_equal(graph.indices[at], nearest)
        np.testing.assert_array_equal(graph.distances[at], distances[nearest])
