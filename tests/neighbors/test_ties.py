"""Lists under ties="random"."""

import numpy as np
import pytest
from scipy import sparse, stats
from scipy.spatial.distance import cdist

import hubkit as hk
from hubkit.neighbors import item_keys, query_keys


def ticket(key, item):
    """SplitMix64's output number `item`, in Python's own integers."""
    bits = (int(key) + (item + 1) * 0x9E3779B97F4A7C15) % 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return (bits ^ bits >> 31) >> 32


def naive_lists(distances, allowed, keys, k):
    lists = []
    for row, may, key in zip(distances, allowed, keys, strict=True):
        near = np.flatnonzero(may & (row <= np.sort(row[may])[k - 1])).tolist()
        lists.append(sorted(near, key=lambda item: (row[item], ticket(key, item)))[:k])
    return lists


def drawn(X, k, seed=0, **options):
    return hk.neighbor_graph(X, k, ties="random", random_state=seed, **options)


def tied_rows(kind):
    rng = np.random.default_rng(0)
    if kind == "ternary":  # narrow ties, which a deeper search follows
        return rng.integers(0, 3, (600, 7)).astype(float)
    if kind == "one-hot":  # all pairs tie, and no rows are equal
        return np.eye(80)
    X = rng.normal(size=(400, 8))
    X[rng.permutation(400)[:100]] = 0
    return X


@pytest.mark.parametrize("kind", ["ternary", "one-hot", "copies"])
@pytest.mark.parametrize("k", [1, 6, 60])
@pytest.mark.parametrize("grouped", [False, True])
def test_lists_are_ordered_by_distance_and_ticket(kind, k, grouped):
    X = tied_rows(kind)
    groups = np.arange(len(X)) % 7 if grouped else np.arange(len(X))
    distances, keys = cdist(X, X, "cityblock"), item_keys(3, np.arange(len(X)))

    graph = drawn(X, k, 3, groups=groups if grouped else None)

    assert graph.indices.tolist() == naive_lists(distances, groups[:, None] != groups, keys, k)
    first = hk.neighbor_graph(X, k, groups=groups)
    assert np.array_equal(graph.distances, first.distances)
    assert np.array_equal(graph.tied, first.tied)


@pytest.mark.parametrize("kind", ["ternary", "one-hot", "copies"])
def test_a_query_draws_by_its_values_alone(kind):
    X = tied_rows(kind)
    items, queries = X[20:], X[:20]
    distances = cdist(queries, items, "cityblock")
    expected = naive_lists(distances, distances >= 0, query_keys(0, queries), 5)

    assert drawn(items, 5, queries=queries).indices.tolist() == expected
    assert drawn(items, 5, queries=queries[::-1]).indices.tolist() == expected[::-1]
    assert drawn(items, 5, queries=queries[7:8]).indices.tolist() == expected[7:8]


def test_type_layout_threads_and_cache_change_no_draw(tmp_path):
    X = tied_rows("ternary")
    expected = drawn(X, 5, queries=X[:50], cache=False, n_jobs=1).indices
    signed_zeros = np.where(X == 0, -0.0, X)
    for rows in (X.astype(np.int8), np.asfortranarray(X), sparse.csr_matrix(X), signed_zeros):
        assert np.array_equal(drawn(rows, 5, queries=rows[:50], n_jobs=2).indices, expected)
    first = hk.neighbor_graph(X, 5, queries=X[:50], cache=False).indices
    drawn(X, 9, 1, queries=X[:50], cache=tmp_path)
    assert np.array_equal(drawn(X, 5, queries=X[:50], cache=tmp_path).indices, expected)
    assert np.array_equal(hk.neighbor_graph(X, 5, queries=X[:50], cache=tmp_path).indices, first)


def test_precomputed_distances_draw_as_their_rows_do():
    X = tied_rows("ternary")[:200]
    given = drawn(cdist(X, X, "cityblock"), 5, metric="precomputed")
    assert np.array_equal(given.indices, drawn(X, 5).indices)


def test_an_index_draws_among_equal_sums_of_distance_and_offset():
    X = tied_rows("ternary")[:, :4]
    offsets = np.arange(len(X)) % 3.0
    index = hk.Index(X, metric="manhattan", offsets=offsets, ties="random", random_state=2)
    sums = cdist(X[:30], X, "cityblock") + offsets

    for k in (3, 20):
        expected = naive_lists(sums, sums >= 0, query_keys(2, X[:30]), k)
        assert index.search(X[:30], k).indices.tolist() == expected


def test_each_tied_item_is_equally_likely():
    # Copies and single rows share one tie, around queries that differ where all items agree.
    items = np.c_[np.eye(12)[[0] * 9 + list(range(1, 12))], np.zeros(20)]
    queries = np.c_[np.zeros((4000, 12)), np.arange(4000)]

    lists = drawn(items, 2, queries=queries).indices

    pairs = np.bincount(lists[:, 0] * 20 + lists[:, 1], minlength=400).reshape(20, 20)
    assert stats.chisquare(pairs[~np.eye(20, dtype=bool)]).pvalue > 0.001
    assert np.mean(lists == drawn(items, 2, 1, queries=queries).indices) < 0.07


def test_identical_items_make_no_hubs():
    counts = np.bincount(drawn(np.zeros((500, 2)), 10).indices.ravel())
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("ef", [5, 100])
def test_an_approximate_search_draws_from_the_whole_tie(ef):
    pytest.importorskip("faiss")
    X = tied_rows("copies")
    copies = np.flatnonzero(~X.any(axis=1))
    graph = drawn(X, 5, metric="euclidean", backend=hk.FaissHNSW(ef=ef))
    assert np.array_equal(graph.indices[copies], drawn(X, 5, metric="euclidean").indices[copies])


def test_a_graph_keeps_its_tie_rule(tmp_path):
    graph = drawn(tied_rows("one-hot"), 4)
    graph.truncate(2).save(tmp_path / "graph.npz")
    assert hk.NeighborGraph.load(tmp_path / "graph.npz").ties == "random"
    assert hk.neighbor_graph(tied_rows("one-hot"), 4).ties == "first"


def test_seeds_of_every_kind():
    X = tied_rows("one-hot")
    for make in (np.random.RandomState, np.random.default_rng):
        assert np.array_equal(drawn(X, 3, make(1)).indices, drawn(X, 3, make(1)).indices)
    assert not np.array_equal(drawn(X, 3, None).indices, drawn(X, 3, None).indices)
    with pytest.raises(ValueError, match="random_state must be a whole number"):
        drawn(X, 3, "one")
    with pytest.raises(ValueError, match="ties must be one of first, random"):
        hk.neighbor_graph(X, 3, ties="last")
