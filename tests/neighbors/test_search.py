import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors._rows import kernel_rows
from hubkit.neighbors.exact import _search as exact_search
from tests.neighbors.naive import all_distances, assert_same_graph, is_self, nearest

KERNEL_METRICS = ["manhattan", "euclidean", "cosine", "chebyshev", "inner_product"]


def tied_rows(seed, n=70, width=9):
    """Small whole numbers, so that every sum is exact and ties and duplicates abound."""
    X = np.random.default_rng(seed).integers(-1, 3, (n, width)).astype(float)
    X[:, 0] = 1
    X[n // 2 : n // 2 + 6] = X[3]
    return X


@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "chebyshev", "inner_product"])
@pytest.mark.parametrize("k", [1, 7, 69])
def test_ties_go_to_the_lower_row(metric, k):
    X = tied_rows(k)
    indices, distances = nearest(all_distances(X, X, metric), 69, is_self)

    graph = hk.neighbor_graph(X, k, metric=metric, cache=False)

    np.testing.assert_array_equal(graph.indices, indices[:, :k])
    np.testing.assert_array_equal(graph.distances, distances[:, :k])
    cut = distances[:, k - 1] == distances[:, k] if k < 69 else np.zeros(70, bool)
    np.testing.assert_array_equal(graph.tied, cut)


@pytest.mark.parametrize(
    ("metric", "name", "parameters"),
    [
        *((name, name, {}) for name in [*KERNEL_METRICS, "canberra", "correlation"]),
        (hk.Minkowski(0.5), "minkowski", {"p": 0.5}),
        (hk.Minkowski(3), "minkowski", {"p": 3}),
        (lambda a, b: abs(a - b).sum(), "manhattan", {}),
    ],
)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_every_metric_matches_its_definition(metric, name, parameters, layout):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(50, 11)), rng.normal(size=(8, 11))
    indices, distances = nearest(all_distances(queries, X, name, **parameters), 5)

    graph = hk.neighbor_graph(layout(X), 5, queries=layout(queries), metric=metric)

    np.testing.assert_array_equal(graph.indices, indices)
    np.testing.assert_allclose(graph.distances, distances, rtol=1e-12)


@pytest.mark.parametrize("metric", ["mahalanobis", "seuclidean"])
def test_a_fitted_metric_is_fitted_on_the_items_alone(metric):
    rng = np.random.default_rng(1)
    X, queries = rng.normal(size=(40, 4)) * [1, 2, 3, 4], 9 * rng.normal(size=(6, 4))
    fitted = (
        {"VI": np.linalg.inv(np.cov(X.T))} if metric == "mahalanobis" else {"V": X.var(0, ddof=1)}
    )

    graph = hk.neighbor_graph(X, 3, queries=queries, metric=metric)

    expected = nearest(all_distances(queries, X, metric, **fitted), 3)[1]
    np.testing.assert_allclose(graph.distances, expected, rtol=1e-10)


def test_a_large_minkowski_power_does_not_overflow():
    graph = hk.neighbor_graph([[0.0, 0.0], [3e4, 1.0], [1e-5, 0.0]], 2, metric=hk.Minkowski(200))

    np.testing.assert_allclose(graph.distances[0], [1e-5, 3e4])


def test_precomputed_distances_give_the_same_lists():
    X, queries = tied_rows(2), tied_rows(3, 20)
    square, wide = all_distances(X, X, "manhattan"), all_distances(queries, X, "manhattan")

    own = hk.neighbor_graph(square, 6, metric="precomputed")
    asked = hk.neighbor_graph(square, 6, queries=wide, metric="precomputed")

    np.testing.assert_array_equal(own.indices, nearest(square, 6, is_self)[0])
    np.testing.assert_array_equal(asked.indices, nearest(wide, 6)[0])


def test_rows_of_one_group_are_not_neighbours():
    X, queries = tied_rows(4), tied_rows(5, 14)
    groups = np.array(["ann", "bo", "bo", "cy", "cy", "cy", "di"] * 10)
    query_groups = np.array(["cy", "new"] * 7)

    own = hk.neighbor_graph(X, 40, groups=groups)
    asked = hk.neighbor_graph(X, 40, queries=queries, groups=groups, query_groups=query_groups)

    square, wide = all_distances(X, X, "manhattan"), all_distances(queries, X, "manhattan")
    expected = nearest(square, 40, lambda i, j: groups[i] == groups[j])[0]
    np.testing.assert_array_equal(own.indices, expected)
    expected = nearest(wide, 40, lambda i, j: query_groups[i] == groups[j])[0]
    np.testing.assert_array_equal(asked.indices, expected)


@pytest.mark.slow
@pytest.mark.parametrize("metric", KERNEL_METRICS)
@pytest.mark.parametrize("groups", [None, np.arange(70) // 25])
def test_shards_of_any_layout_give_the_same_bits(metric, groups, monkeypatch, tmp_path):
    X = (tied_rows(6) / 3).astype(np.float32)
    search = {"metric": metric, "groups": groups, "cache": False}
    plain = hk.neighbor_graph(X.astype(float), 20, **search)
    np.save(tmp_path / "rows.npy", X)
    monkeypatch.setattr(exact_search, "SHARD_VALUES", 9 * 16)

    for rows in (X, np.asfortranarray(X, float), np.load(tmp_path / "rows.npy", mmap_mode="r")):
        assert_same_graph(hk.neighbor_graph(rows, 20, **search), plain)


def test_misaligned_rows_are_aligned_once_and_give_the_same_graph():
    X = np.random.default_rng(0).normal(size=(600, 12))
    received = np.frombuffer(b"x" + X.tobytes(), offset=1).reshape(X.shape)

    assert not received.flags.aligned
    assert kernel_rows(received, as_sparse=False).flags.aligned
    assert_same_graph(hk.neighbor_graph(received, 5, cache=False), hk.neighbor_graph(X, 5))


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, bool, np.float16])
def test_narrow_types_do_not_wrap(dtype):
    X = np.random.default_rng(7).integers(0, 2 if dtype is bool else 256, (40, 12)).astype(dtype)

    expected = nearest(all_distances(X, X, "manhattan"), 4, is_self)[1]
    np.testing.assert_array_equal(hk.neighbor_graph(X, 4).distances, expected)


def test_dense_and_sparse_may_be_mixed():
    X, queries = tied_rows(8), tied_rows(9, 14)
    plain = hk.neighbor_graph(X, 5, queries=queries)

    assert_same_graph(hk.neighbor_graph(sparse.coo_array(X), 5, queries=queries), plain)
    assert_same_graph(hk.neighbor_graph(X, 5, queries=sparse.csc_matrix(queries)), plain)


def with_value(value):
    X = np.ones((6, 3))
    X[4, 1] = value
    return X


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": with_value(np.nan)}, "NaN in row 4, column 1"),
        ({"X": sparse.csr_array(with_value(np.nan))}, "NaN in row 4, column 1"),
        ({"X": with_value(-np.inf).astype(np.float32)}, "infinity in row 4, column 1"),
        ({"X": with_value(1e200)}, r"1e\+200 in row 4"),
        ({"X": np.ma.masked_equal(with_value(2), 2)}, "NaN in row 4"),
        ({"X": pd.DataFrame({"a": ["x", "y", "z"]})}, "table of numbers"),
        ({"X": np.ones(6)}, "must be 2-D"),
        ({"X": np.ones((6, 2), complex)}, "real numbers"),
        ({"n_neighbors": 6}, "n_neighbors=6, but with n_samples=6 .* at most 5"),
        ({"n_neighbors": 2.5}, "whole number"),
        ({"queries": np.ones((2, 4))}, "queries has 4 columns but X has 3"),
        ({"queries": np.zeros((1, 3)), "metric": "cosine"}, "Row 0 of queries is all zero"),
        ({"groups": [0, 0, 0, 0, 0, 1]}, "row 0 has only 1 outside its group"),
        ({"groups": [0, 1]}, "6 rows"),
        ({"groups": [0, 1] * 3, "queries": np.ones((1, 3))}, "needs query_groups"),
        ({"metric": "taxicab"}, "Unknown metric 'taxicab'"),
        ({"metric": "precomputed"}, "square"),
        ({"metric": "correlation"}, "gives NaN"),
        ({"backend": "annoy"}, "backend must be one of"),
        ({"cache": 3}, "cache must be"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        hk.neighbor_graph(**{"X": np.ones((6, 3)), "n_neighbors": 2, **arguments})


def test_a_result_too_large_for_memory_is_refused_at_once():
    with pytest.raises(MemoryError, match="needs 64,000.0 GB"):
        hk.neighbor_graph(np.zeros((2_000_000, 1)), 1_999_999)
