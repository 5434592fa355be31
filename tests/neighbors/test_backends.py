"""One suite for every backend."""

import gc
import pickle
import weakref
from collections import Counter

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors._index import NeighborIndex
from hubkit.neighbors.backends import _faiss
from hubkit.neighbors.backends._single_precision import SinglePrecision
from hubkit.neighbors.metrics._resolve import resolve_metric
from tests.neighbors.naive import all_distances, assert_same_graph

WEAK = {"M": 3, "ef_construction": 6, "ef": 1}
COMPILES_FOR_MINUTES = [pytest.mark.slow, pytest.mark.xdist_group("pynndescent")]


@pytest.fixture(
    params=["faiss", "hnswlib", pytest.param("pynndescent", marks=COMPILES_FOR_MINUTES)]
)
def weak(request):
    """Builds a backend with settings so poor that it misses neighbours."""
    pytest.importorskip(request.param, reason=f"needs {request.param}")
    kind, poor = {
        "faiss": (hk.FaissHNSW, WEAK),
        "hnswlib": (hk.Hnswlib, WEAK),
        "pynndescent": (hk.NNDescent, {"n_neighbors": 5, "epsilon": 0.0}),
    }[request.param]
    return lambda **parameters: kind(**{**poor, **parameters})


def gaussian(n, seed=0):
    return np.random.default_rng(seed).normal(size=(n, 24))


def search(X, k, backend, **options):
    return hk.neighbor_graph(
        X, k, **{"metric": "euclidean", "cache": False, **options}, backend=backend
    )


def true_recall(graph, exact):
    pairs = zip(graph.indices.tolist(), exact.indices.tolist(), strict=True)
    return np.mean([len(set(found) & set(true)) for found, true in pairs]) / exact.n_neighbors


def assert_sound(graph, queries, X, metric):
    measured = np.take_along_axis(all_distances(queries, X, metric), graph.indices, axis=1)
    np.testing.assert_allclose(graph.distances, measured, rtol=1e-9, atol=1e-12)
    for distances, indices in zip(graph.distances.tolist(), graph.indices.tolist(), strict=True):
        entries = list(zip(distances, indices, strict=True))
        assert entries == sorted(set(entries))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lists_are_sound_and_repeat_for_a_seed(weak, metric):
    X, queries = gaussian(600), gaussian(50, seed=1)
    X[300:330] = X[:30]

    own = search(X, 8, weak(), metric=metric)
    asked = search(X, 8, weak(), metric=metric, queries=queries)

    assert_sound(own, X, X, metric)
    assert_sound(asked, queries, X, metric)
    assert not (own.indices == np.arange(600)[:, None]).any()
    assert own.indices[:30, 0].tolist() == list(range(300, 330))
    assert_same_graph(search(X, 8, weak(), metric=metric), own)
    assert_same_graph(search(X, 8, weak(), metric=metric, queries=queries), asked)
    assert (search(X, 8, weak(random_state=5), metric=metric).indices != own.indices).any()


@pytest.mark.parametrize("n_others", [0, 300])
def test_copies_are_all_found(weak, n_others):
    X = np.vstack([np.tile(gaussian(4), (80, 1)), gaussian(n_others, seed=1)])

    graph = search(X, 30, weak())

    assert (graph.distances[:320] == 0).all()
    assert_sound(graph, X, X, "euclidean")
    assert not (graph.indices == np.arange(len(X))[:, None]).any()


def test_groups_are_kept_apart(weak):
    groups = np.minimum(np.arange(400) // 3, 40)  # small groups and a huge one
    X = gaussian(400) + groups[:, None]

    graph = search(X, 5, weak(), groups=groups)

    assert (groups[graph.indices] != groups[:, None]).all()
    assert_sound(graph, X, X, "euclidean")


def test_reported_recall_is_near_the_truth(weak):
    X = gaussian(6000)
    graph, exact = search(X, 10, weak()), search(X, 10, "exact")

    assert graph.recall < 0.95
    for k in (10, 3):
        expected = true_recall(graph.truncate(k), exact.truncate(k))
        assert graph.truncate(k).recall == pytest.approx(expected, abs=0.02)


def test_target_recall_raises_the_effort(weak):
    X, queries = gaussian(1000), gaussian(200, seed=1)
    plain = search(X, 10, weak(), queries=queries)
    target = plain.recall + 0.05

    graph = search(X, 10, weak(target_recall=target), queries=queries)

    assert target <= graph.recall < 1
    assert graph.recall == pytest.approx(
        true_recall(graph, search(X, 10, "exact", queries=queries))
    )


def test_an_index_pickles(weak):
    index = NeighborIndex(gaussian(300), metric="euclidean", backend=weak()).build()
    queries = gaussian(40, seed=1)

    assert_same_graph(pickle.loads(pickle.dumps(index)).graph(5, queries), index.graph(5, queries))


def test_a_large_offset_or_scale_costs_no_recall(weak):
    X = gaussian(500)
    plain = search(X, 10, weak()).recall

    for moved in (X + 1e9, X * 1e60, X * 1e-60):
        assert search(moved, 10, weak()).recall > plain - 0.1


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "inner_product"])
def test_faiss_searches_in_the_metric_asked_for(metric):
    graph = search(gaussian(500), 10, "faiss", metric=metric)

    assert graph.recall > 0.98
    assert_sound(graph, gaussian(500), gaussian(500), metric)


@pytest.mark.slow
@pytest.mark.xdist_group("pynndescent")
def test_pynndescent_searches_sparse_rows():
    X = sparse.random(400, 60, density=0.15, random_state=0, format="csr")

    graph = search(X, 10, "pynndescent", metric="manhattan")

    assert graph.recall > 0.9
    assert_sound(graph, X.toarray(), X.toarray(), "manhattan")


def test_padding_and_repeats_are_searched_again(monkeypatch):
    def padded(self, queries, k, effort, n_threads):
        return np.tile([3, 3, *[-1] * (k - 2)], (len(queries), 1))

    monkeypatch.setattr(_faiss._FaissIndex, "query", padded)

    graph = search(gaussian(100), 5, "faiss")

    np.testing.assert_array_equal(graph.indices, search(gaussian(100), 5, "exact").indices)


@pytest.mark.parametrize("on_disk", [False, True])
def test_an_unreachable_target_ends_in_exact_search(monkeypatch, tmp_path, on_disk):
    def always_the_first_rows(self, queries, k, effort, n_threads):
        return np.tile(np.arange(k), (len(queries), 1))

    monkeypatch.setattr(_faiss._FaissIndex, "query", always_the_first_rows)
    X, backend = gaussian(100, seed=7), hk.FaissHNSW(target_recall=0.9)

    for _ in ("searched", "from the cache"):
        with pytest.warns(hk.HubkitWarning, match="so the search was exact"):
            graph = search(X, 5, backend, cache=tmp_path if on_disk else True)

        assert_same_graph(graph, search(X, 5, "exact"))


def test_a_tied_entry_does_not_stand_in_for_a_nearer_neighbour():
    X = np.random.default_rng(0).integers(0, 2, (500, 24))
    graph, exact = search(X, 10, hk.FaissHNSW(**WEAK)), search(X, 10, "exact")

    for k in (10, 4, 1):
        pairs = zip(graph.distances[:, :k].tolist(), exact.distances[:, :k].tolist(), strict=True)
        shares = []
        for found, true in pairs:
            shares.append((Counter(found) & Counter(true)).total() / k)
        assert graph.truncate(k).recall == pytest.approx(np.mean(shares))


def test_an_approximate_graph_marks_lists_cut_inside_a_tie():
    X = np.random.default_rng(0).integers(0, 2, (200, 12))
    thorough = hk.FaissHNSW(ef=200)

    for queries in (None, X[:40]):
        graph, exact = (search(X, 5, b, queries=queries) for b in (thorough, "exact"))
        np.testing.assert_array_equal(graph.tied, exact.tied)
    assert search(X, 5, hk.FaissHNSW(ef=5)).tied is None  # looking further would raise ef
    with pytest.warns(hk.HubkitWarning, match="cut inside a tie"):
        assert hk.analyze(X, backend=thorough).measures["tied_share"] > 0.5


def test_recall_is_not_measured_against_changed_items():
    X = gaussian(300)
    graph = search(X, 5, hk.FaissHNSW(**WEAK))
    X *= 10

    with pytest.warns(hk.HubkitWarning, match="changed in place") as caught:
        assert graph.truncate(3).recall is None
    assert caught[0].filename == __file__
    assert graph.recall is None


def test_a_graph_does_not_keep_its_index_alive():
    index = NeighborIndex(gaussian(300), backend="faiss", cache=False).build()
    graph, gate = index.graph(5), weakref.ref(index._gate)
    del index
    gc.collect()

    assert gate() is None
    assert graph.recall > 0.98


def test_cosine_search_ignores_the_lengths_of_rows():
    X = gaussian(300) * 10.0 ** np.random.default_rng(0).integers(-60, 60, (300, 1))

    assert search(X, 5, "faiss", metric="cosine").recall > 0.98


def test_sparse_rows_are_given_unit_length():
    X = sparse.csr_matrix([[3e-40, 0, 4e-40], [0, 2, 0]])
    convert = SinglePrecision(X, resolve_metric("cosine"), keep_sparse=True)

    np.testing.assert_allclose(convert(X).toarray(), [[0.6, 0, 0.8], [0, 1, 0]], rtol=1e-6)
    assert X[1, 1] == 2


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_cached_approximate_graph_serves_only_its_own_job(tmp_path, on_disk):
    X = gaussian(400)
    jobs = [(9, hk.FaissHNSW(**WEAK)), (4, hk.FaissHNSW(**WEAK)), (4, "exact"), (4, "faiss")]
    for k, backend in jobs * 2:
        cached = search(X, k, backend, cache=tmp_path if on_disk else True)

        assert_same_graph(cached, search(X, k, backend))


def test_recall_survives_saving(tmp_path):
    graph = search(gaussian(400), 9, hk.FaissHNSW(**WEAK))
    graph.save(tmp_path / "graph.npz")

    assert_same_graph(hk.NeighborGraph.load(tmp_path / "graph.npz").truncate(2), graph.truncate(2))


def test_hnswlib_refuses_manhattan():
    pytest.importorskip("hnswlib", reason="needs hnswlib")

    with pytest.raises(ValueError, match="no manhattan distance.*backend='faiss'"):
        hk.neighbor_graph(gaussian(100), 5, backend="hnswlib")


@pytest.mark.parametrize(
    ("X", "backend", "message"),
    [
        (sparse.eye(100), "faiss", "dense; use backend='pynndescent'"),
        (gaussian(100), hk.FaissHNSW(M=1), "M must be a whole number of at least 2"),
        (gaussian(100), hk.NNDescent(target_recall=99), "target_recall must be"),
    ],
)
def test_impossible_jobs_are_refused(X, backend, message):
    with pytest.raises(ValueError, match=message):
        hk.neighbor_graph(X, 5, backend=backend)
