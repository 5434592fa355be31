import errno
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hubkit as hk
from hubkit.neighbors.backends import _base
from hubkit.neighbors.cache import _disk as _disk_cache
from hubkit.neighbors.cache import _memory as _cache
from hubkit.neighbors.cache import _resume
from tests.neighbors.naive import assert_same_graph

ROOT = Path(__file__).parents[2]


def rows(seed, n=60):
    return np.random.default_rng(seed).integers(0, 4, (n, 6)).astype(float) + 1


@pytest.fixture
def searched(monkeypatch):
    """The number of queries in each search that really ran."""
    sizes, search = [], _base.ExactSearch.search

    def counting(items, queries, *rest):
        sizes.append(queries.shape[0])
        return search(items, queries, *rest)

    monkeypatch.setattr(_base.ExactSearch, "search", counting)
    monkeypatch.setattr(_cache, "PROCESS_CACHE", _cache.MemoryCache(2**20))
    return sizes


@pytest.fixture(params=["memory", "disk"])
def cache(request, tmp_path):
    return True if request.param == "memory" else tmp_path


def test_a_deep_graph_serves_smaller_k(cache, searched):
    hk.neighbor_graph(rows(0), 9, cache=cache)
    served = [hk.neighbor_graph(rows(0), k, cache=cache) for k in (9, 4)]

    assert searched == [60]
    for graph in (*served, hk.neighbor_graph(rows(0), 12, cache=cache)):
        assert_same_graph(graph, hk.neighbor_graph(rows(0), graph.n_neighbors, cache=False))


def test_everything_that_affects_a_graph_is_in_its_key(cache):
    X = rows(1)
    edited = X.copy()
    edited[59, 5] += 1
    for arguments in (
        {"X": X},
        {"X": edited},
        {"X": X.reshape(120, 3)},
        {"X": X, "queries": X},
        {"X": X, "queries": edited},
        {"X": X, "groups": np.arange(60) % 2},
        {"X": X, "groups": np.arange(60) % 3},
        {"X": X, "metric": "cosine"},
        {"X": X, "metric": hk.Minkowski(3)},
        {"X": X, "metric": hk.Minkowski(3.0000001)},
        {"X": X, "metric": lambda a, b: abs(a[0] - b[0])},
        {"X": X, "metric": lambda a, b: abs(a[1] - b[1])},
    ):
        fresh = hk.neighbor_graph(n_neighbors=5, cache=False, **arguments)
        assert_same_graph(hk.neighbor_graph(n_neighbors=5, cache=cache, **arguments), fresh)


def test_the_memory_cache_is_bounded():
    memory = _cache.MemoryCache(30_000)
    for key in "abc":
        memory.put(key, {"values": np.zeros(1500)})
        memory.get("a")

    assert [key for key in "abc" if memory.get(key)] == ["a", "c"]


def test_the_least_recently_used_entry_goes_and_other_files_stay(tmp_path, searched):
    (tmp_path / "thesis.hubkit").write_bytes(b"x" * 50_000)
    disk = hk.GraphCache(tmp_path, max_bytes=12_000)  # room for two graphs
    for seed in (0, 1, 0, 2, 0, 2):
        hk.neighbor_graph(rows(seed), 5, cache=disk)

    assert len(searched) == 3
    assert disk.info()["entries"] == 2 and disk.info()["bytes"] <= 12_000
    assert disk.clear() == 2
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.hubkit"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[:-9],
        lambda whole: whole + b"\0",
        lambda whole: whole[:900] + bytes([whole[900] ^ 1]) + whole[901:],
        lambda whole: whole.replace(b"[60, 5]", b"[30,10]"),
        lambda whole: whole.replace(b"<i8", b"|O8"),
        lambda whole: whole.replace(b"<i8", b",i8"),
        lambda whole: b"[1]\n",
    ],
)
def test_a_damaged_entry_is_computed_again(tmp_path, damage):
    graph = hk.neighbor_graph(rows(2), 5, cache=tmp_path)
    [entry] = tmp_path.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))

    with pytest.warns(hk.HubkitWarning, match="damaged"):
        assert_same_graph(hk.neighbor_graph(rows(2), 5, cache=tmp_path), graph)
    assert entry.read_bytes() == whole


def test_an_entry_that_cannot_fit_evicts_no_other(tmp_path):
    disk = hk.GraphCache(tmp_path, max_bytes=1000)
    disk.put("small", {"values": np.zeros(1)})
    disk.put("too large with its header", {"values": np.zeros(125)})

    assert disk.get("small") is not None and disk.info()["entries"] == 1


def test_a_scipy_metric_is_cached_for_one_release_of_scipy(cache, searched, monkeypatch):
    for version in ("1.14.0", "1.15.0", "1.15.0"):
        monkeypatch.setattr("scipy.__version__", version)
        hk.neighbor_graph(rows(0), 3, metric="canberra", cache=cache)

    assert len(searched) == 2


def test_an_unwritable_folder_costs_only_the_cache(tmp_path):
    (tmp_path / "file").touch()

    with pytest.warns(hk.HubkitWarning, match="Cannot write to the cache"):
        graph = hk.neighbor_graph(rows(3), 5, cache=tmp_path / "file" / "below")

    assert_same_graph(graph, hk.neighbor_graph(rows(3), 5, cache=False))


def test_a_full_disk_costs_only_the_cache(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(_disk_cache.Path, "replace", full)

    with pytest.warns(hk.HubkitWarning, match="No space left"):
        graph = hk.neighbor_graph(rows(3), 5, cache=tmp_path)

    assert_same_graph(graph, hk.neighbor_graph(rows(3), 5, cache=False))
    assert not list(tmp_path.iterdir())


def test_an_entry_of_format_version_1_is_used(tmp_path, searched):
    shutil.copytree(Path(__file__).parent / "stored" / "cache-v1", tmp_path / "cache")

    graph = hk.neighbor_graph([[0.0], [1.0], [3.0], [5.0]], 1, cache=tmp_path / "cache")

    assert searched == []
    assert graph.distances.tolist() == [[1], [1], [2], [2]]


def test_an_approximate_graph_of_the_first_release_is_used(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "stored" / "cache-v1-faiss", tmp_path / "cache")
    monkeypatch.setattr("hubkit.neighbors.backends._gate.version", lambda name: "1.16.1")
    monkeypatch.setattr(hk.FaissHNSW, "_build", lambda *_: pytest.fail("An index was built."))
    squares = np.arange(70.0)[:, None] ** 2

    graph = hk.neighbor_graph(squares, 1, backend="faiss", cache=tmp_path / "cache")

    assert graph.indices.ravel().tolist() == [1, *range(69)]


def test_writers_that_evict_each_other_all_get_their_result(tmp_path):
    def search(seed):
        return hk.neighbor_graph(rows(seed % 5), 5, cache=hk.GraphCache(tmp_path, 12_000))

    with warnings.catch_warnings(), ThreadPoolExecutor(4) as pool:
        warnings.simplefilter("error")
        graphs = list(pool.map(search, range(100)))

    for seed, graph in enumerate(graphs):
        assert_same_graph(graph, hk.neighbor_graph(rows(seed % 5), 5, cache=False))


STALLING_SEARCH = """
import sys, time
import numpy as np
import hubkit as hk
from hubkit.neighbors.cache import _resume
from hubkit.neighbors.backends import _base

search, calls = _base.ExactSearch.search, []
def stall_in_third_block(*arguments):
    calls.append(1)
    if len(calls) == 3:
        print("stalled", flush=True)
        time.sleep(600)
    return search(*arguments)

_base.ExactSearch.search = stall_in_third_block
_resume.LONG_SEARCH, _resume.FIRST_BLOCK_ROWS = 0, 4
hk.neighbor_graph(np.load(sys.argv[1]), 5, cache=sys.argv[2])
"""


@pytest.mark.slow
def test_a_killed_search_continues_from_its_finished_blocks(tmp_path, searched, monkeypatch):
    np.save(tmp_path / "rows.npy", rows(4, 500))
    command = [sys.executable, "-c", STALLING_SEARCH, tmp_path / "rows.npy", tmp_path / "cache"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "stalled\n"
        child.kill()
    monkeypatch.setattr(_resume, "LONG_SEARCH", 0)

    resumed = hk.neighbor_graph(rows(4, 500), 5, cache=tmp_path / "cache")

    assert 0 < sum(searched) <= 500 - 8
    assert_same_graph(resumed, hk.neighbor_graph(rows(4, 500), 5, cache=False))
    assert hk.GraphCache(tmp_path / "cache").info()["entries"] == 1
