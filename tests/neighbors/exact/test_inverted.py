import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors._rows import check_rows
from hubkit.neighbors.exact.inverted import _search as _inverted_search
from hubkit.neighbors.exact.inverted._search import InvertedSearch
from hubkit.neighbors.metrics._resolve import resolve_metric
from tests.neighbors import naive
from tests.neighbors.exact.searching import assert_same_bits, search, sorted_lists, tags_for

METRICS = ["manhattan", "euclidean", "cosine", "inner_product"]

VALUES = {
    "counts": lambda rng, shape: rng.geometric(0.6, shape),
    "ones": lambda rng, shape: np.ones(shape),
    "signed halves": lambda rng, shape: rng.integers(-2, 3, shape) / 2,
    "large counts": lambda rng, shape: 2**50 + rng.integers(4, size=shape),
    "tenths": lambda rng, shape: rng.integers(-3, 4, shape) / 10,
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e7,
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 5,
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e149,
    "all scales": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-130, 140, (shape[0], 1))
    ),
}


def scattered(name, density, metric, shape=(150, 43)):
    """Dense rows that are mostly zero, with copies, and with empty rows where those are allowed."""
    rng = np.random.default_rng(0)
    X = VALUES[name](rng, shape) * (rng.random(shape) < density)
    X[rng.random(len(X)) < 0.1] = 0
    X[rng.random(len(X)) < 0.2] = X[np.abs(X).sum(axis=1).argmax()]
    return X[X.any(axis=1)].astype(float) if metric == "cosine" else X.astype(float)


def check(items, queries, k, metric, tags=None, n_threads=1, convert=sparse.csr_matrix):
    """Compare the sparse search with a full sort of the dense distances."""
    rows = check_rows(convert(items))
    asked = rows if queries is None else check_rows(convert(queries))
    tags = tags or tags_for(rows, asked)
    found = search(InvertedSearch(rows, resolve_metric(metric)), asked, k, tags, n_threads)
    expected = sorted_lists(items, items if queries is None else queries, k, metric, tags)
    assert_same_bits(found, expected)


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", VALUES)
def test_hard_data_gives_the_bits_of_dense_search(name, metric):
    for density, k in [(0.03, 20), (0.2, 1), (1.0, 6)]:
        X = scattered(name, density, metric)
        check(X, None, k, metric)
        check(X[30:], X[:37], k, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_rows_of_equal_norm_are_ordered_by_rounding_alone(metric):
    X = scattered("normal", 0.05, "cosine", (300, 200))
    X /= np.linalg.norm(X, 1 if metric == "manhattan" else 2, axis=1, keepdims=True)
    check(X, None, 90, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_counts_beside_fractions(metric):
    counts, fractions = (scattered(name, 0.4, metric) for name in ("counts", "tenths"))
    check(counts, fractions, 5, metric)
    check(fractions, counts, 5, metric)


def test_a_sum_that_cancels_is_not_taken_for_no_overlap():
    # In column order the products come to 0; in the lanes' order they come to 1.
    items = np.array([[0, 0, 0, 1.5], [1e17, 1, -1e17, 0], [0, 0, 0, 2.5]])
    check(items, np.array([[1.0, 1, 1, 0]]), 3, "inner_product")


@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "inner_product"])
@pytest.mark.parametrize("size", [0.0, 1e-320, 1e-162, 1e-150])
def test_empty_matrices_and_values_that_underflow(metric, size):
    X = scattered("normal", 0.2, metric)
    check(X * size, None, 4, metric)
    check(X, X * size, 4, metric)
    check(X * size, X, 4, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_stored_zeros_change_nothing(metric):
    def store_all(X):
        stored = sparse.csr_matrix(np.ones(X.shape))
        stored.data = X.ravel()
        return stored

    check(scattered("tenths", 0.1, metric), None, 30, metric, convert=store_all)


@pytest.mark.parametrize("metric", METRICS)
def test_two_billion_columns_cost_nothing(metric):
    def widen(X):
        rows = sparse.csr_matrix(X)
        columns = rows.indices * (8 * 6_000_000 + 1)  # each keeps its lane
        return sparse.csr_matrix((rows.data, columns, rows.indptr), (len(X), 2**31 - 1))

    X = scattered("normal", 0.3, metric)
    items = X * (np.arange(X.shape[1]) % 3 > 0)
    check(items[items.any(axis=1)], X, 5, metric, convert=widen)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["counts", "normal"])
def test_groups_blocks_and_threads(name, metric, monkeypatch):
    monkeypatch.setattr(_inverted_search, "BLOCK_ITEMS", 7)
    X = scattered(name, 0.2, metric, (400, 30))
    tags = np.arange(len(X)) % 3
    check(X, None, 8, metric, (tags, tags), n_threads=3)
    check(X, None, len(X) - 1, metric)


@pytest.mark.parametrize("metric", METRICS)
def test_neighbor_graph_matches_the_definition(metric, monkeypatch):
    calls, run = [], InvertedSearch.search
    monkeypatch.setattr(InvertedSearch, "search", lambda *given: calls.append(1) or run(*given))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60)) * (rng.random((300, 60)) < 0.3)
    graph = hk.neighbor_graph(sparse.csr_array(X), n_neighbors=6, metric=metric, cache=False)
    indices, distances = naive.nearest(naive.all_distances(X, X, metric), 6, naive.is_self)
    assert calls
    np.testing.assert_array_equal(graph.indices, indices)
    np.testing.assert_allclose(graph.distances, distances, rtol=1e-12)


def test_neither_rows_nor_pairs_are_made_dense():
    X = sparse.random(
        6000, 100_000, density=1e-4, format="csr", random_state=np.random.default_rng(0)
    )
    hk.neighbor_graph(X[:500], n_neighbors=3, cache=False)
    tracemalloc.start()
    hk.neighbor_graph(X, n_neighbors=3, cache=False, n_jobs=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
