"""Hamming and Jaccard distance: SciPy's values, from packed words or shared columns."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import hubkit as hk
from hubkit.neighbors.exact.bits import _search
from hubkit.neighbors.metrics import _scipy

METRICS = ["hamming", "jaccard"]


def bits(shape, density=0.4, seed=0):
    X = np.random.default_rng(seed).random(shape) < density
    X[::9], X[1::13], X[2::5] = False, True, X[-1]
    return X


def assert_scipys(graph, X, queries, metric, is_skipped=None, offsets=0.0):
    distances = cdist(queries, X, metric) + offsets
    if is_skipped is not None:
        distances[is_skipped] = np.inf
    order = np.argsort(distances, axis=1, kind="stable")[:, : graph.n_neighbors]
    np.testing.assert_array_equal(graph.indices, order)
    np.testing.assert_array_equal(graph.distances, np.take_along_axis(distances, order, axis=1))


def check(X, metric, k=7, layout=np.asarray, **options):
    index, queries = hk.Index(layout(X), metric=metric, cache=False, **options), ~X[:21] ^ X[3:24]
    assert_scipys(index.search(None, k), X, X, metric, np.eye(len(X), dtype=bool))
    assert_scipys(index.search(layout(queries), k), X, queries, metric)


@pytest.fixture
def without_scipy(monkeypatch):
    monkeypatch.setattr(_scipy, "cdist", None)


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [1, 7, 63, 64, 65, 167, 1024])
def test_words_give_scipys_values(width, metric):
    for n_rows in (31, 32, 333):
        check(bits((n_rows, width)), metric)


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "layout",
    [lambda X: X.astype(np.float32), lambda X: np.asfortranarray(X, int), sparse.csr_array],
)
def test_any_layout_of_zeros_and_ones_is_packed(layout, metric):
    check(bits((150, 90)), metric, layout=layout)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_many_blocks_long_lists_and_groups(n_jobs, metric, monkeypatch):
    monkeypatch.setattr(_search, "BLOCK_ROWS", 40)
    X, groups = bits((420, 20)), np.arange(420) % 3

    check(X, metric, k=419, n_jobs=n_jobs)
    graph = hk.neighbor_graph(X, 280, metric=metric, groups=groups, n_jobs=n_jobs, cache=False)
    assert_scipys(graph, X, X, metric, groups[:, None] == groups)


@pytest.mark.usefixtures("without_scipy")
@pytest.mark.parametrize("metric", METRICS)
def test_thin_sparse_rows_stay_sparse(metric, monkeypatch):
    monkeypatch.setattr(_search, "WordSearch", None)
    X = np.random.default_rng(0).random((80, 5000)) < 0.005
    X[::9] = False
    rows = sparse.csr_array(X.astype(float))
    rows.data[0], X[1, rows.indices[0]] = 0, False  # a stored zero

    index = hk.Index(rows, metric=metric, cache=False)

    assert_scipys(index.search(), X, X, metric, np.eye(80, dtype=bool))
    assert_scipys(index.search(X[:, ::-1]), X, X[:, ::-1], metric)


def test_a_billion_columns_cost_only_their_entries():
    rows = sparse.csr_array(([1, 1, 1, 1], [5, 10**9 - 1, 5, 7], [0, 2, 3, 4]), (3, 10**9))
    graph = hk.neighbor_graph(rows, 2, metric="jaccard")
    assert graph.distances.tolist() == [[0.5, 1], [0.5, 1], [1, 1]]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_other_values_are_categories_for_hamming_and_set_bits_for_jaccard(layout):
    counts = np.random.default_rng(0).integers(-1, 3, (60, 12))
    ones = counts == 1

    for X, queries in ((counts, ones), (ones, counts), (counts, counts)):
        graph = hk.Index(layout(X), metric="hamming").search(queries)
        assert_scipys(graph, X.astype(float), queries.astype(float), "hamming")
    graph = hk.Index(layout(counts), metric="jaccard").search(counts)
    assert_scipys(graph, counts != 0, counts != 0, "jaccard")


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_packed_bytes_give_the_lists_of_their_bits(dtype, metric):
    X, offsets = bits((200, 72)), np.random.default_rng(0).integers(0, 3, 200) / 72
    packed, name = np.packbits(X, axis=1).astype(dtype), f"packed_{metric}"

    assert_scipys(hk.Index(packed, metric=name).search(packed), X, X, metric)
    graph = hk.Index(packed, metric=name, offsets=offsets).search(packed)
    assert_scipys(graph, X, X, metric, offsets=offsets)
    # A wide tie is drawn from distances that are measured pair by pair.
    drawn = hk.Index(packed, metric=name, ties="random").search()
    np.testing.assert_array_equal(
        drawn.indices, hk.Index(X, metric=metric, ties="random").search().indices
    )


@pytest.mark.parametrize("value", [-1, 256, 0.5])
def test_packed_rows_must_be_bytes(value):
    with pytest.raises(ValueError, match=f"from 0 to 255.*X holds {value}"):
        hk.Index([[1, 2], [3, value]], metric="packed_hamming")


def test_booleans_are_not_taken_for_packed_bytes():
    X = bits((20, 16)).astype(bool)
    with pytest.raises(ValueError, match=r"X holds booleans.*metric='hamming'"):
        hk.Index(X, metric="packed_hamming")
    with pytest.raises(ValueError, match="queries holds booleans"):
        hk.Index(np.packbits(X, axis=1), metric="packed_jaccard").search(X[:, :2])


# The kernel is compiled for another CPU, and never run.
ASSEMBLY = """
import numba, numpy as np
import hubkit as hk
from hubkit.neighbors.exact.bits import _search

def show(*arguments):
    signature = tuple(map(numba.typeof, arguments))
    kernel.compile(signature)
    print(kernel.inspect_asm(signature))
    raise SystemExit

kernel, _search.compare_block = _search.compare_block, show
hk.neighbor_graph(np.eye(40), 3, metric="hamming", n_jobs=1)
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="it targets x86")
def test_avx512_counts_with_one_instruction(tmp_path):
    target = {"NUMBA_CPU_NAME": "icelake-server", "NUMBA_CPU_FEATURES": ""}
    environment = {**os.environ, **target, "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", ASSEMBLY]

    assembly = subprocess.check_output(
        command, env=environment, cwd=Path(__file__).parents[3], text=True
    )

    assert re.search(r"vpopcntq\s+%zmm", assembly) and "vpshufb" not in assembly
