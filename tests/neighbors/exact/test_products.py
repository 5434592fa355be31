from itertools import combinations_with_replacement

import numpy as np
import pytest

import hubkit as hk
from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact.products import _search as _product_search
from hubkit.neighbors.exact.products._multiply import FLOAT32, INT16, fastest_precision
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.metrics._resolve import resolve_metric
from tests.neighbors import naive
from tests.neighbors.exact.searching import assert_same_bits, search, sorted_lists, tags_for

METRICS = ["euclidean", "cosine", "inner_product"]


def with_value(X, value):
    X[len(X) // 3, 0] = value
    return X


def one_hot(rng, shape):
    return np.eye(shape[1])[rng.integers(shape[1], size=shape[0])]


DATA = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: rng.normal(size=shape) + 1e7,
    "outlier": lambda rng, shape: with_value(rng.normal(size=shape), 1e9),
    "largest value": lambda rng, shape: with_value(rng.normal(size=shape), 1e150),
    "huge column": lambda rng, shape: rng.normal(size=shape) * np.r_[1e6, np.ones(shape[1] - 1)],
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 3,
    "binary": lambda rng, shape: np.c_[np.ones(shape[0]), rng.random(shape) < 0.1][:, :-1],
    "tenths": lambda rng, shape: rng.integers(1, 4, shape) / 10,
    "one-hot": one_hot,
    "trend": lambda rng, shape: rng.normal(size=shape) + np.arange(shape[0])[:, None],
    "equal": lambda rng, shape: np.full(shape, 0.1),
    "copies": lambda rng, shape: rng.normal(size=shape)[rng.geometric(0.2, shape[0])],
    "near copies": lambda rng, shape: 1 + rng.integers(3, size=shape) * 2.0**-52,
    "parallel": lambda rng, shape: np.outer(rng.normal(size=shape[0]), rng.normal(size=shape[1])),
    "clusters": lambda rng, shape: rng.normal(size=shape) + rng.choice([-1e4, 1e9], (shape[0], 1)),
    "huge": lambda rng, shape: rng.normal(size=shape) * 1e149,
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-141,
    "all scales": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-140, 140, (shape[0], 1))
    ),
    # Gaps between neighbours near the screens' own rounding: a bound that is too tight shows here.
    "shell": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-8, -1, (shape[0], 1))
        + rng.normal(size=(4, shape[1]))[rng.integers(4, size=shape[0])]
    ),
}


@pytest.fixture(params=["int16", "float32"])
def coarse(request):
    if request.param == "float32":
        return FLOAT32
    if fastest_precision() != INT16:
        pytest.skip("needs AVX2")
    return INT16


def check(items, queries, k, metric, coarse=None, tags=None, n_threads=1):
    items = read_only(items, np.float64)
    queries = items if queries is None else read_only(queries, np.float64)
    tags = tags or tags_for(items, queries)
    searcher = ProductSearch(items, resolve_metric(metric))
    searcher.coarse = coarse or searcher.coarse
    found = search(searcher, queries, k, tags, n_threads)
    assert_same_bits(found, sorted_lists(items, queries, k, metric, tags))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", DATA)
def test_hard_data_gives_the_bits_of_a_full_sort(name, metric, coarse):
    rng = np.random.default_rng(0)
    for width, k in [(3, 1), (9, 12), (67, 5)]:
        X = DATA[name](rng, (330, width))
        check(X[:290], None, k, metric, coarse)
        check(X[:290], X[280:], k, metric, coarse)


@pytest.mark.parametrize("metric", ["euclidean", "inner_product"])
@pytest.mark.parametrize("size", [0.0, 1e-320, 1e-162, 1e-150])
def test_squares_that_underflow(metric, size, coarse):
    X = np.random.default_rng(0).normal(size=(100, 5))
    check(X * size, None, 4, metric, coarse)
    check(X, X * size, 4, metric, coarse)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("distance", [1e3, 1e9, 1e17, 1e140])
def test_far_queries(metric, distance, coarse):
    X = np.random.default_rng(0).normal(size=(400, 10))
    check(X, X[:40] + distance, 7, metric, coarse)
    check(X + distance, X[:40], 7, metric, coarse)


@pytest.mark.parametrize("n_items", [2, 31, 32, 33, 257, 530])
@pytest.mark.parametrize("width", [1, 2, 401])
def test_any_shape_and_k(n_items, width, coarse):
    X = np.random.default_rng(0).normal(size=(n_items, width))
    for k in (1, n_items - 1):
        check(X, None, k, "euclidean", coarse, n_threads=2)
    check(X, X[:1], n_items, "cosine", coarse)


@pytest.mark.parametrize("metric", METRICS)
def test_mostly_zero_rows_go_to_the_inverted_index(metric, monkeypatch):
    monkeypatch.delattr(_product_search, "_Screen")
    rng = np.random.default_rng(0)
    X = one_hot(rng, (200, 150)) - 0.3 * one_hot(rng, (200, 150))
    check(X, None, 8, metric)
    check(X, X[:20], 8, metric)


@pytest.mark.parametrize("k", [503, 504, 505, 520])
def test_long_lists(k):
    X = np.random.default_rng(0).normal(size=(2500, 6))
    check(X, X[:40], k, "euclidean")


@pytest.mark.parametrize("name", ["normal", "copies", "equal", "clusters"])
@pytest.mark.parametrize("n_groups", [2, 40])
def test_groups_are_skipped(name, n_groups, coarse):
    rng = np.random.default_rng(0)
    X, tags = DATA[name](rng, (300, 70)), rng.integers(n_groups, size=300)
    check(X, None, 9, "euclidean", coarse, (tags, tags))
    check(X, None, 9, "euclidean", coarse, (tags[::-1], np.sort(tags)))
    check(X, None, 9, "cosine", coarse, (np.full(300, -1), tags))


@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("name", ["normal", "clusters", "shell"])
def test_cutting_the_work_up_changes_nothing(name, n_threads, coarse, monkeypatch):
    monkeypatch.setattr(_product_search, "TASK_PRODUCTS", 2**20)
    monkeypatch.setattr(_product_search, "WAVE_BYTES", 2**18)
    monkeypatch.setattr(_product_search, "TRIAL_FROM_QUERIES", 100)
    monkeypatch.setattr(_product_search, "TILE", (32, 64))
    X = DATA[name](np.random.default_rng(0), (700, 80))
    check(X, None, 3, "euclidean", coarse, n_threads=n_threads)
    check(X, X[::-1], 3, "euclidean", coarse, n_threads=n_threads)


@pytest.mark.parametrize("n_rows", [32, 288, 5024])
@pytest.mark.parametrize("n_threads", [1, 3, 64])
def test_a_round_never_shares_a_row_and_all_blocks_meet(n_rows, n_threads):
    met = []
    for tasks in _product_search._tournament(n_rows, 5000, n_threads):
        pairs = [((a.start, a.stop), (b.start, b.stop)) for a, b in tasks]
        rows = [row for pair in pairs for block in set(pair) for row in range(*block)]
        assert sorted(rows) == list(range(n_rows))
        met += pairs
    parts = sorted({block for pair in met for block in pair})
    assert sorted(met) == list(combinations_with_replacement(parts, 2))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["normal", "outlier", "heavy tails", "equal", "huge"])
def test_the_coarse_screen_leaves_little_to_measure(name, metric, coarse, monkeypatch):
    jobs, finish = [], _product_search.finish
    monkeypatch.setattr(
        _product_search, "finish", lambda job, *part: (jobs.append(job), finish(job, *part))
    )
    X = read_only(DATA[name](np.random.default_rng(0), (1000, 20)), np.float64)
    searcher = ProductSearch(X, resolve_metric(metric))
    searcher.coarse = coarse
    search(searcher, X, 10, tags_for(X, X))
    allowance = _product_search.coarse_allowance(10, len(jobs[0].items.rows))
    assert np.median(allowance - jobs[0].allowances) <= 20


@pytest.mark.parametrize("metric", METRICS)
def test_neighbor_graph_matches_the_definition(metric, monkeypatch):
    X = np.random.default_rng(0).normal(size=(400, 70))
    calls, run = [], ProductSearch.search
    monkeypatch.setattr(ProductSearch, "search", lambda *given: calls.append(1) or run(*given))
    graph = hk.neighbor_graph(X, n_neighbors=6, metric=metric, cache=False)
    indices, distances = naive.nearest(naive.all_distances(X, X, metric), 6, naive.is_self)
    assert calls
    np.testing.assert_array_equal(graph.indices, indices)
    np.testing.assert_allclose(graph.distances, distances, rtol=1e-12)
