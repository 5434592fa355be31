"""`hk.Index`: the lists of a full sort, from items that are prepared once."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors.exact import _dense_search, _search, _visiting
from tests.neighbors.naive import assert_same_graph

METRICS = ["manhattan", "euclidean", "cosine", "inner_product", "chebyshev"]
NARROW = [np.float32, np.float16, np.int8]


def rows(shape, seed=0, dtype=np.float64):
    values = np.random.default_rng(seed).normal(size=shape)
    if np.dtype(dtype).kind == "f":
        return values.astype(dtype)
    return (40 * values).clip(-128, 127).astype(int).astype(dtype)


def tied_rows(shape, seed=0):
    return np.random.default_rng(seed).integers(1, 4, shape) / 10


def sorted_sums(X, queries, metric, offsets, k, is_skipped=None):
    """Every pair's distance, from lists as long as the items, plus the offsets, sorted."""
    whole = hk.neighbor_graph(X, X.shape[0], queries=queries, metric=metric, cache=False)
    sums = np.empty(whole.indices.shape)
    np.put_along_axis(sums, whole.indices, whole.distances, axis=1)
    sums += offsets
    if is_skipped is not None:
        sums[is_skipped] = np.inf
    order = np.argsort(sums, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(sums, order, axis=1)


def assert_lists(graph, expected):
    np.testing.assert_array_equal(graph.indices, expected[0])
    np.testing.assert_array_equal(graph.distances, expected[1])


OFFSETS = {
    "slight": lambda rng, n: rng.normal(0, 0.05, n),
    "wide": lambda rng, n: rng.standard_cauchy(n) * 10,
    "tied": lambda rng, n: rng.integers(0, 3, n) / 10,
    "swallowing the distances": lambda rng, n: 1e16 + 2 * rng.integers(0, 3, n),
    "equal": lambda rng, n: np.full(n, -1e7),
}


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", [*METRICS, "canberra"])
def test_offsets_rank_all_items_by_the_sum(metric, layout):
    X = tied_rows((4000, 9))
    X[::7] = X[0]
    queries = np.r_[tied_rows((30, 9), 1), X[:2], 50 + X[2:4]]
    distances = sorted_sums(X, queries, metric, 0.0, len(X))
    for kind, draw in OFFSETS.items():
        offsets = draw(np.random.default_rng(2), len(X))
        index = hk.Index(layout(X), metric=metric, offsets=offsets, cache=False)

        graph = index.search(queries, 6)

        sums = distances[1] + offsets[distances[0]]
        order = np.lexsort((distances[0], sums))[:, :6]
        expected = np.take_along_axis(distances[0], order, 1), np.take_along_axis(sums, order, 1)
        np.testing.assert_array_equal((graph.indices, graph.distances), expected, err_msg=kind)


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_offsets_with_groups_and_in_a_self_search(metric):
    X, offsets = rows((700, 12)), rows(700, 1)
    index = hk.Index(X, metric=metric, offsets=offsets)

    for groups in (np.arange(700), (offsets > -2).astype(int)):
        expected = sorted_sums(X, X, metric, offsets, 5, groups[:, None] == groups)
        assert_lists(index.search(None, 5, groups=groups), expected)


def test_offsets_on_precomputed_distances_and_in_shards(monkeypatch):
    X, offsets = rows((90, 5)), rows(90, 1)
    expected = sorted_sums(X, X[:9], "chebyshev", offsets, 4)
    square = np.abs(X[:, None] - X).max(axis=2)
    monkeypatch.setattr(_search, "SHARD_VALUES", 80)

    given = hk.Index(square, metric="precomputed", offsets=offsets)
    assert_lists(given.search(square[:9], 4), expected)
    tags = np.full(9, -1), np.arange(90)
    shards = _search.ExactSearch(np.asfortranarray(X), hk.neighbors.METRICS["chebyshev"], offsets)
    np.testing.assert_array_equal(shards.search(X[:9], 4, *tags, 1), expected)


def test_the_cache_tells_offsets_apart():
    X = rows((60, 4))
    for offsets in (None, rows(60, 1), rows(60, 2), None):
        expected = sorted_sums(X, X, "cosine", 0 if offsets is None else offsets, 3)
        assert_lists(hk.Index(X, offsets=offsets).search(X, 3), expected)


def test_copies_with_different_offsets_do_not_tie():
    offsets = np.arange(40) % 2
    index = hk.Index(np.ones((40, 3)), offsets=offsets, ties="random")

    listed = index.search(rows((200, 3)), 3).indices

    assert set(listed.ravel()) == set(range(0, 40, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"offsets": [1.0, 2.0]}, r"each of the 3 items, got float64 of shape \(2,\)"),
        ({"offsets": ["a", "b", "c"]}, "one number for each"),
        ({"offsets": [0, np.nan, 0]}, "nan for item 1"),
        ({"offsets": [0, 0, np.inf]}, "inf for item 2"),
        ({"offsets": [0, 0, 0], "backend": "faiss"}, "faiss backend cannot rank"),
    ],
)
def test_bad_offsets_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hk.Index(np.eye(3), **options)


@pytest.fixture
def preparations(monkeypatch):
    """Each preparation of the items, by any screen or tree."""
    made = []
    for module, name in (
        (_dense_search, "ByteScreen"),
        (_dense_search, "Tree"),
        (_visiting, "shuffled"),
    ):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, f=original: made.append(f) or f(*given))
    return made


@pytest.mark.parametrize(
    ("X", "metric"),
    [
        (rows((2000, 40)), "manhattan"),
        (rows((2000, 40), dtype=np.float32), "cosine"),
        (rows((2000, 80)), "euclidean"),
        (rows((9000, 2)), "euclidean"),
        (sparse.csr_array(tied_rows((2000, 30)) - 0.1), "cosine"),
    ],
)
def test_items_are_prepared_once_for_searches_from_several_threads(X, metric, preparations):
    jobs = [
        (slice(5 * n, 5 * n + size), k) for n, size in enumerate([1, 60, 2] * 3) for k in (9, 12)
    ]
    index = hk.Index(X, metric=metric, cache=False)

    with ThreadPoolExecutor(4) as pool:
        graphs = list(pool.map(lambda job: index.search(X[job[0]], job[1]), jobs))

    assert len(preparations) == 1
    for (part, k), graph in zip(jobs, graphs, strict=True):
        assert_same_graph(graph, hk.neighbor_graph(X, k, queries=X[part], metric=metric))


@pytest.mark.parametrize(
    "model", [hk.HIKNNClassifier(), hk.FRNNClassifier(), hk.KNNClassifier(reduction="csls")]
)
def test_a_fitted_estimator_prepares_nothing_again(model, preparations):
    X = rows((4000, 30))
    model.set_params(cache=False).fit(X, np.arange(4000) % 2).predict(X[:64])
    n_made = len(preparations)

    for start in range(0, 320, 32):
        model.predict(X[start : start + 32])

    assert len(preparations) == n_made > 0


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_a_deeper_search_finds_the_copies_that_an_earlier_one_set_aside(layout):
    X = rows((3000, 20))
    X[::10] = X[0]
    index, groups = hk.Index(layout(X), cache=False), np.arange(3000) < 1000

    for k in (2, 40, 5):
        assert_lists(index.search(X[:11], k), sorted_sums(X, X[:11], "cosine", 0, k))
    apart = index.search(X[:11], 5, groups=groups, query_groups=groups[:11])
    assert_lists(apart, sorted_sums(X, X[:11], "cosine", 0, 5, np.tile(groups, (11, 1))))


def test_a_pickle_holds_the_items_and_nothing_prepared():
    X = rows((3000, 40), dtype=np.float32)
    index = hk.Index(X, offsets=rows(3000), cache=False)
    before = len(pickle.dumps(index))
    graph = index.search(X[:50])

    assert len(pickle.dumps(index)) == before < 1.1 * X.nbytes
    assert_same_graph(pickle.loads(pickle.dumps(index)).search(X[:50]), graph)
    assert repr(index) == "Index(n_items=3000, metric='cosine', backend='exact', with offsets)"


def test_items_that_are_rescaled_in_place_are_prepared_again():
    X, queries = rows((3000, 40)), rows((50, 40), 1)
    index = hk.Index(X, metric="manhattan", cache=False)
    index.search(queries)

    X *= -3

    assert_lists(index.search(queries), sorted_sums(X, queries, "manhattan", 0, 10))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [*NARROW, np.uint8, np.int16])
@pytest.mark.parametrize(
    ("shape", "metrics"),
    [((2100, 21), METRICS), ((6000, 2), ["manhattan", hk.Minkowski(3)])],
    ids=["screens and sweep", "tree"],
)
def test_narrow_rows_give_the_bits_of_their_float64_values(shape, metrics, dtype):
    X, queries = rows(shape, dtype=dtype), rows((45, shape[1]), 1)
    for metric in metrics:
        narrow, wide = (hk.Index(part, metric=metric, cache=False) for part in (X, X.astype(float)))
        assert_same_graph(narrow.search(queries), wide.search(queries))
        assert_same_graph(narrow.search(X[:45]), wide.search(X[:45].astype(float)))
    assert_same_graph(narrow.search(None, 3), wide.search(None, 3))


def test_every_finite_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    halves = np.resize(halves[np.isfinite(halves)], (7055, 9))
    for column in range(9):  # the ninth is read on its own
        X = halves * (np.arange(9) == column)
        graph = hk.neighbor_graph(X, 250, queries=np.full((1, 9), -1e5), cache=False)
        assert_same_graph(graph, hk.neighbor_graph(X.astype(float), 250, queries=[[-1e5] * 9]))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine", "euclidean"])
def test_narrow_rows_are_not_copied_to_float64(metric, dtype):
    X = np.tile(rows((3000, 128), dtype=dtype), (10, 1))
    X[:, 70] = np.arange(30000) // 3000
    hk.Index(X, metric=metric).search(X[:9])  # compiles

    tracemalloc.start()
    hk.Index(X, metric=metric, cache=False, n_jobs=1).search(X[:9])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert peak < 0.7 * 8 * X.size
