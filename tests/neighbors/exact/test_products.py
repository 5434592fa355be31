import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement
from unittest import mock

import numpy as np
import pytest

import hubkit as hk
from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact.products import _search as _product_search
from hubkit.neighbors.exact.products import _trial
from hubkit.neighbors.exact.products._multiply import (
    FLOAT32,
    FLOAT64,
    FULL_BYTES,
    INT16,
    SMALL_BYTES,
    fastest_bytes,
    fastest_precision,
)
from hubkit.neighbors.exact.products._search import ProductSearch
from hubkit.neighbors.exact.products._sketches import Bytes, Prefix, Whole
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


def leading_features(width):
    """Axes that keep some features and lose others, and are not quite orthonormal."""
    axes = np.eye(31, width) + 0.01 * np.random.default_rng(0).normal(size=(31, width))
    return Prefix(axes * (np.arange(31) <= width // 2)[:, None])


SKETCHES = {
    "int16": lambda width: Whole(INT16),
    "float32": lambda width: Whole(FLOAT32),
    "full bytes": lambda width: Bytes(FULL_BYTES),
    "small bytes": lambda width: Bytes(SMALL_BYTES),
    "bytes alone": lambda width: Bytes(fastest_bytes()[0], keeps_codes=False),
    "prefix": leading_features,
}
RUNNABLE = [name for name in SKETCHES if name != "small bytes" or fastest_precision() == INT16]


# test_sketches.py checks all their bounds. These cover the ways in which a search uses one.
@pytest.fixture(params=["int16", "bytes alone", "prefix"])
def coarse(request):
    return SKETCHES[request.param]


def quick_if_common(sketch):
    is_common = sketch in ("int16", "bytes alone", "prefix")
    return pytest.param(sketch, marks=[] if is_common else [pytest.mark.slow])


def forcing(coarse, width):
    choose = (lambda *_: coarse(width)) if coarse else _trial.choose_sketch
    return mock.patch.object(_product_search, "choose_sketch", choose)


def check(items, queries, k, metric, coarse=None, tags=None, n_threads=1):
    items = read_only(items)
    queries = items if queries is None else read_only(queries)
    tags = tags or tags_for(items, queries)
    with forcing(coarse, items.shape[1]):
        found = search(ProductSearch(items, resolve_metric(metric)), queries, k, tags, n_threads)
    doubles = (rows.astype(np.float64) for rows in (items, queries))
    assert_same_bits(found, sorted_lists(*doubles, k, metric, tags))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("sketch", [quick_if_common(name) for name in RUNNABLE])
def test_hard_data_gives_the_bits_of_a_full_sort(name, metric, sketch):
    rng, coarse = np.random.default_rng(0), SKETCHES[sketch]
    for width, k in [(3, 1), (9, 12), (67, 5)] if sketch == "int16" else [(67, 5)]:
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


@pytest.mark.slow
@pytest.mark.parametrize("n_items", [2, 31, 32, 33, 257, 530])
@pytest.mark.parametrize("width", [1, 2, 801])
def test_any_shape_and_k(n_items, width, coarse):
    X = np.random.default_rng(0).normal(size=(n_items, width))
    for k in (1, n_items - 1):
        check(X, None, k, "euclidean", coarse, n_threads=2)
    check(X, X[:1], n_items, "cosine", coarse)
    check(X, -X[:1], 1, "inner_product", coarse)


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


@pytest.mark.slow
@pytest.mark.parametrize("n_threads", [1, 3])
@pytest.mark.parametrize("name", ["normal", "clusters", "shell"])
def test_cutting_the_work_up_changes_nothing(name, n_threads, coarse, monkeypatch):
    monkeypatch.setattr(_product_search, "TASK_PRODUCTS", 2**20)
    monkeypatch.setattr(_product_search, "WAVE_BYTES", 2**18)
    monkeypatch.setattr(_product_search, "TASK_QUERIES", 96)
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
@pytest.mark.parametrize("coarse", ["int16", "prefix"])
def test_the_coarse_screen_leaves_little_to_measure(name, metric, coarse, monkeypatch):
    jobs, finish = [], _product_search.finish
    monkeypatch.setattr(
        _product_search, "finish", lambda job, *part: (jobs.append(job), finish(job, *part))
    )
    X = read_only(DATA[name](np.random.default_rng(0), (1000, 20)), np.float64)
    with forcing(SKETCHES[coarse], 20):
        search(ProductSearch(X, resolve_metric(metric)), X, 10, tags_for(X, X))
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


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8, np.uint8])
def test_narrow_types_give_the_bits_of_their_float64_values(dtype, metric):
    X = np.abs(np.random.default_rng(0).normal(size=(200, 67))) * 20
    X[:, ::3] *= 1 if dtype == np.uint8 else -1
    check(X.astype(dtype), None, 5, metric)
    check(X.astype(dtype), X[:9] + 0.1, 5, metric)
    check(X, X[:9].astype(dtype), 5, metric)


OFFSETS = {
    "like the gaps": lambda rng, spread, n: rng.normal(size=n) * spread,
    "far larger": lambda rng, spread, n: rng.normal(size=n) * spread * 1e3,
    "rounding the sum": lambda rng, spread, n: np.full(n, spread * -1e15),
    "barring items": lambda rng, spread, n: rng.choice([0.0, 1e150], n),
    "few values": lambda rng, spread, n: rng.integers(-2, 2, n) / 10,
}


@pytest.mark.slow
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("name", ["normal", "tenths", "copies", "clusters"])
def test_offsets_rank_every_item_by_the_sum(name, metric, coarse):
    rng = np.random.default_rng(0)
    X = read_only(DATA[name](rng, (200, 65)))
    measure = resolve_metric(metric)
    distances = measure.all_distances(X, X)
    for queries in (X, X[:9]):
        for draw in OFFSETS.values():
            offsets = draw(rng, distances.std(), len(X))
            with forcing(coarse, 65):
                found = search(ProductSearch(X, measure, offsets), queries, 6, tags_for(X, queries))
            sums = distances[: len(queries)] + offsets
            if queries is X:
                np.fill_diagonal(sums, np.inf)
            nearest = np.argsort(sums, axis=1, kind="stable")[:, :6]
            assert_same_bits(found, (nearest, np.take_along_axis(sums, nearest, axis=1)))


@pytest.fixture
def encodings(monkeypatch):
    """The sketch and the number of items of each encoding for a search."""
    made, encode = [], _product_search._Call.encode_items

    def record(call, rows, sketch):
        made.append((sketch, len(rows)))
        return encode(call, rows, sketch)

    monkeypatch.setattr(_product_search._Call, "encode_items", record)
    return made


def test_items_are_encoded_once_for_all_threads_and_depths(encodings):
    X = read_only(np.random.default_rng(0).normal(size=(3000, 70)))
    searcher = ProductSearch(X, resolve_metric("cosine"))

    def ask(at):
        queries, k = X[at : 2 * at + 1] + 0.1, 1 + at % 7
        tags = np.full(len(queries), at - 1), np.arange(len(X)) % 30
        expected = sorted_lists(X, queries, k, "cosine", tags)
        assert_same_bits(search(searcher, queries, k, tags), expected)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, range(16)))
    assert len(encodings) == 1


def test_float64_codes_are_made_a_span_at_a_time(encodings, monkeypatch):
    monkeypatch.setattr(_product_search, "WAVE_BYTES", 2**16)
    X = DATA["clusters"](np.random.default_rng(0), (900, 20))
    check(X, X[:50], 4, "euclidean")
    fine = [size for sketch, size in encodings if sketch == Whole(FLOAT64)]
    assert sum(fine) == 900
    assert max(fine) < 450


def embeddings(spectrum, shape):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal(shape, np.float32) * spectrum(np.arange(1, shape[1] + 1))
    return read_only(rows, np.float32)


@pytest.mark.parametrize(
    ("spectrum", "n_queries", "n_items", "expected"),
    [
        (np.ones_like, 600, 12000, Bytes),
        (lambda rank: 1 / rank**1.2, 600, 12000, Prefix),
        (lambda rank: 1 / rank**0.5, 1, 12000, Bytes),
        (np.ones_like, 600, 200, Whole),
    ],
)
def test_the_trial_chooses_what_pays(
    spectrum, n_queries, n_items, expected, encodings, monkeypatch
):
    monkeypatch.setattr(_trial, "fastest_bytes", lambda: (fastest_bytes()[0], 0.5))
    X = embeddings(spectrum, (n_items + n_queries, 384))
    items, queries = X[:n_items], X[n_items:]
    tags = tags_for(items, queries)
    found = search(ProductSearch(items, resolve_metric("euclidean")), queries, 2, tags)
    assert [type(sketch) for sketch, _ in encodings] == [expected]
    expected = sorted_lists(
        items.astype(float), queries[:5], 2, "euclidean", (tags[0][:5], tags[1])
    )
    assert_same_bits([part[:5] for part in found], expected)


@pytest.mark.slow
@pytest.mark.parametrize(("dtype", "share"), [(np.float32, 1), (np.float16, 1), (np.int8, 1.5)])
def test_a_search_holds_about_the_size_of_its_input(dtype, share, monkeypatch):
    monkeypatch.setattr(_trial, "SPARE_BYTES", 0)
    X = read_only(embeddings(lambda rank: 20, (50_000, 384)).astype(dtype))

    def run(items):
        search(ProductSearch(items, resolve_metric("cosine")), X[:20], 5, tags_for(items, X[:20]))

    run(X[:3000])  # compiles
    tracemalloc.start()
    run(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak <= share * X.nbytes
