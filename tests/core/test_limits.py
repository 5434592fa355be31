"""The limits of a container or a cluster's job, and life in a forked process."""

import multiprocessing

import numba
import numpy as np
import psutil
import pytest

import hubkit as hk
from hubkit._core import _memory, _threads, check_fits_in_memory, thread_count

MB = 10**6


@pytest.fixture
def cgroups(tmp_path, monkeypatch):
    """Lay out a cgroup file system."""
    monkeypatch.setattr(_memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_memory, "_CGROUP_ROOT", tmp_path)

    def lay_out(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")

    return lay_out


LAYOUTS = {
    "container": {"own": "0::/", "memory.max": 300 * MB, "memory.current": 200 * MB},
    "job with cached files": {
        "own": "0::/slurm/job/step",
        "slurm/job/step/memory.max": "max",
        "slurm/job/memory.max": 300 * MB,
        "slurm/job/memory.current": 290 * MB,
        "slurm/job/memory.stat": f"anon 1\nactive_file {40 * MB}\ninactive_file {50 * MB}",
    },
    "version 1 container, which sees the host's name for it": {
        "own": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc",
        "memory/memory.limit_in_bytes": 300 * MB,
        "memory/memory.usage_in_bytes": 250 * MB,
        "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {50 * MB}",
    },
    "version 1 job": {
        "own": "4:memory:/slurm/job",
        "memory/memory.limit_in_bytes": 2**63 - 4096,
        "memory/slurm/job/memory.limit_in_bytes": 100 * MB,
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_memory_is_the_limit_less_what_is_in_use(cgroups, layout):
    cgroups(LAYOUTS[layout])

    check_fits_in_memory("It", 100 * MB, "ask for less")
    with pytest.raises(MemoryError, match="only 0.1 GB"):
        check_fits_in_memory("It", 101 * MB, "ask for less")


@pytest.mark.parametrize("name, n_cpus", [("SLURM_MEM_PER_NODE", 1), ("SLURM_MEM_PER_CPU", 4)])
def test_a_slurm_jobs_request_counts_without_cgroups(cgroups, monkeypatch, name, n_cpus):
    monkeypatch.delenv("SLURM_MEM_PER_NODE", raising=False)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", str(n_cpus))
    monkeypatch.setenv(name, str((psutil.Process().memory_info().rss // 2**20 + 200) // n_cpus))

    assert _memory.available_memory() == pytest.approx(200 * 2**20, rel=0.1)


def test_threads_follow_the_cpu_quota(monkeypatch):
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 64)
    monkeypatch.setattr(_threads, "_cpu_count", _threads._cpu_count.__wrapped__)
    monkeypatch.setattr(_threads.joblib, "cpu_count", lambda: 3)

    assert [thread_count(n_jobs) for n_jobs in (None, -1, -2, 2, 8)] == [3, 3, 2, 2, 3]


def search_with_faiss():
    X = np.random.default_rng(0).normal(size=(1000, 8))
    return hk.neighbor_graph(X, 5, backend="faiss", cache=False, n_jobs=2).indices


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_can_use_faiss_after_its_parent(tmp_path):
    import faiss

    index = faiss.IndexHNSWFlat(2, 4)
    index.add(vectors := np.random.default_rng(0).random((2000, 2), np.float32))
    faiss.write_index(index, path := str(tmp_path / "items.faiss"))
    expected = search_with_faiss()

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(search_with_faiss).get(60), expected)
        loaded = pool.apply_async(hk.load, [path], {"label": False}).get(60)
        assert np.array_equal(loaded.X, vectors)
