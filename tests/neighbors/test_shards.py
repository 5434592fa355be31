"""Rows that are read a shard at a time give the lists of rows that are held whole."""

import pickle

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit._core import RowView, content_hash, take_rows
from hubkit.neighbors.exact import _search
from tests.neighbors.naive import assert_same_graph

RNG = np.random.default_rng(0)
ROWS = {
    "spread": RNG.normal(size=(1500, 6)),
    "sorted, so that one shard holds a whole list": np.sort(RNG.normal(size=(1500, 6)), axis=0),
    "tied": RNG.integers(1, 3, (1500, 6)) / 10,
    "equal": np.ones((1500, 6)),
}


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr(_search, "SHARD_VALUES", 6 * 170)


@pytest.mark.parametrize("k", [3, 40, 400])
@pytest.mark.parametrize("name", ROWS)
def test_shards_give_whole_lists(name, k):
    X, chosen = ROWS[name], np.arange(3, 1500)
    offsets, groups = np.random.default_rng(1).integers(0, 2, 1497) / 10, chosen // 160
    search = {"queries": X[::150], "groups": groups, "query_groups": groups[::150]}
    for options in ({"metric": "euclidean"}, {"metric": "cosine", "offsets": offsets}):
        whole, shards = (
            hk.Index(rows, cache=False, **options).search(n_neighbors=k, **search)
            for rows in (X[chosen], RowView(X, chosen))
        )
        assert_same_graph(shards, whole)


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "canberra"])
def test_a_view_serves_a_self_search_under_any_metric(metric):
    X, chosen = ROWS["spread"], np.arange(0, 600, 3)
    view = RowView(X, chosen, np.exp)

    graph = hk.neighbor_graph(view, 4, metric=metric, cache=False)

    assert_same_graph(graph, hk.neighbor_graph(np.exp(X[chosen]), 4, metric=metric, cache=False))


def test_a_view_hashes_and_pickles_as_its_values():
    X, chosen = ROWS["spread"], np.arange(0, 600, 3)
    view = RowView(X, chosen, np.exp)

    assert content_hash(view) == content_hash(np.exp(X[chosen]))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(view)), np.exp(X[chosen]), strict=True)


def test_only_a_large_dense_choice_is_a_view():
    large = np.broadcast_to(np.float32(1), (2**13, 2**10))
    assert isinstance(take_rows(large, np.arange(5000)), RowView)
    assert isinstance(take_rows(large, np.arange(50)), np.ndarray)
    assert sparse.issparse(take_rows(sparse.csr_array(large.shape), np.arange(5000)))
    assert np.shares_memory(np.asarray(take_rows(large, np.arange(2**13))), large)
