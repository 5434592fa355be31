"""Dense search through `neighbor_graph`: routing, threads, Ctrl-C and memory."""

import _thread
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors.exact import _dense_search
from hubkit.neighbors.exact.bytes import _screen as _byte_screen
from tests.neighbors.exact.dense_cases import KINDS, make, make_job, naive_lists


def lists(X, k=10, **options):
    graph = hk.neighbor_graph(X, k, cache=False, **options)
    return graph.indices, graph.distances


def assert_exact(X, k, metric="manhattan", **options):
    """Checks the first rows, whose tags are their own row numbers."""
    indices, distances = lists(X, k, metric=metric, **options)
    expected = naive_lists(X, make_job(X, k, X[:25]), metric)
    np.testing.assert_array_equal((indices[:25], distances[:25]), expected)
    assert indices.min() >= 0 and (np.diff(distances) >= 0).all()


@pytest.fixture
def methods_used(monkeypatch):
    used = set()

    def watch(owner, name, label):
        method = getattr(owner, name)

        def watched(*arguments):
            if label != "sweep" or len(arguments[-1]):
                used.add(label)
            return method(*arguments)

        monkeypatch.setattr(owner, name, watched)

    watch(_dense_search.ByteScreen, "solve", "screen")
    watch(_dense_search.Tree, "solve", "tree")
    watch(_dense_search, "sweep", "sweep")
    return used


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "shape", "metric", "expected"),
    [
        ("normal", (60, 10), "manhattan", {"sweep"}),
        ("pixels", (1000, 30), "manhattan", {"screen"}),
        ("normal", (1000, 30), "chebyshev", {"sweep"}),
        ("normal", (20000, 2), "manhattan", {"tree"}),
        ("normal", (6000, 2), "euclidean", {"tree"}),
        ("normal", (6000, 2), "chebyshev", {"tree"}),
        ("normal", (4500, 16), "euclidean", set()),
        ("one huge column", (3000, 40), "manhattan", {"tree"}),
        ("trend", (32000, 17), "manhattan", {"tree"}),
        ("all equal", (6000, 20), "manhattan", {"screen", "tree"}),
    ],
)
def test_each_job_goes_to_its_method(kind, shape, metric, expected, methods_used):
    assert_exact(make(kind, shape), 10, metric)
    assert methods_used == expected


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_queries_that_the_screen_leaves_are_still_answered(kind):
    assert_exact(make(kind, (4200, 17)), 5)


def test_the_tree_answers_some_of_separate_queries(methods_used):
    """Half of the queries fall among too many copies for the screen."""
    X = np.r_[np.zeros((6000, 20)), make("normal", (2000, 20))]
    queries = X[5000:7000]

    indices, distances = lists(X, 4, queries=queries)

    job = make_job(X, 4, queries[990:1010])
    job.query_tags = np.full(20, -1)
    expected = naive_lists(X, job, "manhattan")
    np.testing.assert_array_equal((indices[990:1010], distances[990:1010]), expected)
    assert (indices[:1000] == np.arange(4)).all()
    assert methods_used == {"screen", "tree"}


@pytest.mark.parametrize(("n_items", "k"), [(300, 299), (1200, 250), (3000, 300), (700, 699)])
def test_long_lists(n_items, k):
    assert_exact(make("tenths", (n_items, 7)), k)


@pytest.mark.parametrize(
    ("shape", "p", "layout"),
    [
        ((20, 2000), 0.01, np.array),
        ((20, 2000), 0.01, sparse.csr_array),
        ((2100, 3), 1e-3, np.array),
    ],
)
def test_minkowski_distances_that_overflow_are_refused(shape, p, layout):
    with pytest.raises(ValueError, match=f"p={p} are too large"):
        lists(layout(make("normal", shape)), 3, metric=hk.Minkowski(p))


def test_an_overflow_outside_the_lists_does_no_harm():
    X = np.repeat(make("normal", (2, 2000)), 3, axis=0)
    indices, distances = lists(X, 1, metric=hk.Minkowski(0.01))
    assert indices.ravel().tolist() == [1, 0, 0, 4, 3, 3]
    assert not distances.any()


@pytest.mark.parametrize("shape", [(3000, 20), (20000, 2)])
def test_any_thread_count_and_several_callers_give_the_same_bits(shape):
    X = make("tenths", shape)
    expected = lists(X, n_jobs=1)
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(lambda n_jobs: lists(X, n_jobs=n_jobs), [1, 2, 2]):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.slow
def test_joblib_workers_search_a_read_only_map():
    X = make("normal", (2000, 20))
    expected = lists(X)
    search = joblib.delayed(hk.neighbor_graph)(X, 10, cache=False)

    for graph in joblib.Parallel(n_jobs=2, max_nbytes=1000)([search, search]):
        np.testing.assert_array_equal((graph.indices, graph.distances), expected)


@pytest.fixture
def interruptible():
    """A shell starts background jobs with Ctrl-C ignored."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


@pytest.mark.usefixtures("interruptible")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_abandons_the_remaining_tasks(n_jobs, monkeypatch):
    nominate, calls, lock = _byte_screen._nominate, [], threading.Lock()

    def interrupted(*arguments):
        with lock:
            calls.append(None)
            if len(calls) == 3:
                _thread.interrupt_main()
        time.sleep(0.02)
        nominate(*arguments)

    monkeypatch.setattr(_byte_screen, "_nominate", interrupted)
    with pytest.raises(KeyboardInterrupt):
        lists(make("normal", (30000, 20)), n_jobs=n_jobs)
    assert len(calls) < 30000 / _byte_screen.TASK_QUERIES / 2


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "width"), [("normal", 28), ("normal", 3), ("all equal", 20)])
def test_memory_stays_near_the_size_of_the_input(kind, width):
    X = make(kind, (30000, width))
    lists(X[:6000], 1)
    tracemalloc.start()
    lists(X, 1, n_jobs=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < X.nbytes + 15e6
