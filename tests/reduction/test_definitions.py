"""Each reducer against its naive restatement."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import hubkit as hk
from hubkit.reduction import _offset_rules, _sinkhorn
from tests.reduction import naive
from tests.reduction.samples import BANK_NAMES, NAMES, fitted, labels, points, tied_points

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def check(name, X, k=6, *, metric="euclidean", depth=12, size=4, **data):
    bank, groups = data.get("bank"), data.get("groups")
    reducer = fitted(name, X, bank, groups, metric=metric, n_candidates=depth, n_neighbors=size)
    graph = reducer.neighbor_graph(k, data.get("queries"), query_groups=data.get("query_groups"))
    lists = naive.reduced_lists(
        name, X, metric=metric, size=size, depth=depth, y=labels(len(X)), **data
    )

    close = {"rtol": 1e-11, "atol": 1e-11, "equal_nan": False}
    smallest = [[value for value, _, _ in entries[:k]] for entries in lists]
    np.testing.assert_allclose(graph.distances, smallest, **close)
    for entries, indices, values in zip(lists, graph.indices, graph.distances, strict=True):
        # Rounding may order values that are equal on paper, but equal bits must follow the rule.
        known = {row: (value, distance) for value, distance, row in entries}
        np.testing.assert_allclose(values, [known[row][0] for row in indices], **close)
        keys = [(value, known[row][1], row) for value, row in zip(values, indices, strict=True)]
        assert keys == sorted(set(keys))
    assert graph.reduction == name
    assert graph.same_points == ("queries" not in data)
    return graph, lists


@pytest.mark.parametrize("depth", [12, None])
@pytest.mark.parametrize("make", [points, tied_points])
@pytest.mark.parametrize("name", NAMES)
def test_one_set_and_held_out_queries(name, make, depth):
    check(name, make(20), depth=depth)
    check(name, make(20), depth=depth, queries=make(7, seed=1))


@pytest.mark.parametrize("make", [points, tied_points])
@pytest.mark.parametrize("name", BANK_NAMES)
def test_two_sets(name, make):
    for n_bank in (9, 17):
        check(name, make(20), queries=make(7, seed=1) + 1, bank=make(n_bank, seed=2) + 1)
    check(name, make(20), bank=make(9, seed=2) + 1)


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "inner_product"])
@pytest.mark.parametrize("name", NAMES)
def test_other_metrics(name, metric):
    divides = name in ("local_scaling", "nicdm", "icdm")
    if name == "dis_sim_local" or (divides and metric == "inner_product"):
        remedy = "metric='euclidean'" if name == "dis_sim_local" else "metric='cosine'"
        with pytest.raises(ValueError, match=remedy):
            fitted(name, points(20), metric=metric)
    else:
        check(name, points(20), metric=metric)
        bank = {"bank": points(15, seed=2)} if name in BANK_NAMES else {}
        check(name, points(20), metric=metric, queries=points(5, seed=1), **bank)


@pytest.mark.slow
@pytest.mark.parametrize("depth", [8, 15, None])
@pytest.mark.parametrize("name", NAMES)
def test_groups_of_uneven_size(name, depth):
    groups = list("aaaaaaaabbbbbcccddef")
    graph, _ = check(name, points(20), depth=depth, groups=groups)
    assert all(groups[i] != groups[j] for i, row in enumerate(graph.indices) for j in row)
    asked = {"queries": points(5, seed=1), "depth": depth, "groups": groups}
    check(name, points(20), query_groups=list("abfza"), **asked)
    check(name, points(20), **asked)


@pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")
@pytest.mark.parametrize("n_rows", [2, 3, 7])
@pytest.mark.parametrize("name", NAMES)
def test_fewer_rows_than_the_neighbourhood(name, n_rows):
    check(name, points(n_rows), n_rows - 1, depth=100, size=10)
    check(name, points(n_rows), n_rows, depth=100, size=10, queries=points(3, seed=1))
    if name in BANK_NAMES:
        asked = {"queries": points(3, seed=1), "bank": points(1, seed=2)}
        check(name, points(n_rows), 2, depth=100, size=10, **asked)


@pytest.mark.parametrize("name", NAMES)
def test_all_rows_equal(name):
    check(name, np.ones((15, 3)))
    check(name, np.ones((15, 3)), queries=np.array([[1.0, 1, 1], [2, 0, 1]]))


@pytest.mark.parametrize("name", ["simcos", "mp_empirical"])
def test_ties_go_to_the_nearer_and_then_the_lower_row(name):
    graph, lists = check(name, tied_points(30), metric="manhattan")

    assert graph.indices.tolist() == [[row for _, _, row in entries[:6]] for entries in lists]
    cut = [entries[5][:2] == entries[6][:2] for entries in lists]
    assert 0 < sum(cut) < 30
    assert graph.tied[cut].all()
    assert not graph.tied.all()


@pytest.mark.parametrize("make", [points, tied_points])
def test_empirical_proximity_counts_over_all_items(make):
    X = make(25)
    D = cdist(X, X, "cityblock")
    graph = hk.MutualProximityEmpirical(n_candidates=None).fit(X).neighbor_graph(24)

    for y, (row, values) in enumerate(zip(graph.indices, graph.distances, strict=True)):
        assert values.tolist() == [((D[y] <= D[y, x]) | (D[x] <= D[y, x])).mean() for x in row]


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("metric", ["cosine", "inner_product"])
def test_softmax_offsets_of_a_large_bank(metric, layout, monkeypatch):
    monkeypatch.setattr(_offset_rules, "LARGEST_PAIRWISE_JOB", 0)
    X, bank = points(1030), points(4100, seed=1)
    X[3] *= 1e-30
    similarities = X @ bank.T if metric == "inner_product" else 1 - cdist(X, bank, "cosine")

    reducer = hk.InvertedSoftmax(beta=5, metric=metric).fit(layout(X), bank=bank)

    expected = np.log(np.exp(5 * similarities).sum(axis=1)) / 5
    np.testing.assert_allclose(reducer.offsets_, expected, rtol=1e-12)


@pytest.mark.parametrize("name", ["csls", "inverted_softmax", "nnn", "sinkhorn"])
def test_distance_plus_offset_gives_the_order(name):
    X, queries = points(40), points(9, seed=1)
    reducer = fitted(name, X, points(20, seed=2), metric="cosine", n_candidates=None)

    order = np.argsort(cdist(queries, X, "cosine") + reducer.offsets_, axis=1)

    np.testing.assert_array_equal(reducer.neighbor_graph(40, queries).indices, order)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_sinkhorn_in_passes_over_a_bank_too_large_to_hold(metric, monkeypatch):
    monkeypatch.setattr(_sinkhorn, "MOST_HELD_PAIRS", 0)
    monkeypatch.setattr(_offset_rules, "BLOCK_VALUES", 100)

    check("sinkhorn", points(20), metric=metric, queries=points(5, 1), bank=points(15, 2))


def test_sinkhorn_too_sharp_to_exponentiate():
    check("sinkhorn", 100 * points(20), queries=100 * points(5, 1), bank=100 * points(15, 2))


@pytest.mark.parametrize("bank", [None, points(30, seed=2)])
def test_one_round_of_icdm_ranks_as_nicdm(bank):
    icdm, nicdm = fitted("icdm", points(40), bank, n_iter=1), fitted("nicdm", points(40), bank)

    np.testing.assert_array_equal(icdm.neighbor_graph(8).indices, nicdm.neighbor_graph(8).indices)
