"""What holds for every reducer, whatever its formula."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hubkit as hk
from hubkit.neighbors import IndexOptions
from hubkit.neighbors._index import NeighborIndex
from hubkit.reduction._resolve import resolve_reduction
from hubkit.reduction._search import SharedSearch
from tests.reduction.samples import (
    BANK_NAMES,
    NAMES,
    assert_same_graph,
    fitted,
    labels,
    points,
    tied_points,
)

every_reducer = pytest.mark.parametrize("name", NAMES)
DEFAULTS = {"metric": "manhattan", "backend": "exact", "cache": True, "n_jobs": None}


def bank_for(name, rows):
    return rows if name in BANK_NAMES else None


@every_reducer
@pytest.mark.parametrize("make", [points, tied_points])
def test_a_query_does_not_depend_on_its_batch(name, make):
    queries, query_groups = make(8, seed=1), np.arange(8)
    groups = np.minimum(np.arange(30), 5)
    reducer = fitted(name, make(30), groups=groups, n_candidates=20)

    together = reducer.neighbor_graph(5, queries, query_groups=query_groups)

    for row in range(8):
        alone = reducer.neighbor_graph(5, queries[[row]], query_groups=query_groups[[row]])
        assert alone.indices[0].tolist() == together.indices[row].tolist()
        assert alone.distances[0].tolist() == together.distances[row].tolist()


@every_reducer
def test_a_shorter_list_is_a_prefix(name):
    reducer = fitted(name, tied_points(160), n_candidates=150)
    for queries in (None, tied_points(9, seed=1)):
        longest = reducer.neighbor_graph(150, queries)  # long enough to be sorted, not inserted
        for k in (1, 7, 100):
            assert_same_graph(reducer.neighbor_graph(k, queries), longest.truncate(k))


@every_reducer
def test_a_list_longer_than_the_candidates_keeps_their_values(name):
    reducer = fitted(name, points(40), n_candidates=8)
    for queries in (None, points(9, seed=1)):
        short, long = (reducer.neighbor_graph(k, queries) for k in (8, 20))
        listed = short.to_sparse().tocoo()
        np.testing.assert_array_equal(long.to_sparse()[listed.row, listed.col].A1, listed.data)
        assert_same_graph(reducer.neighbor_graph(3, queries), short.truncate(3))


@every_reducer
def test_layout_and_type_change_nothing(name, tmp_path):
    X, queries, bank = (
        np.maximum(points(n, seed=n, n_features=20), 0).astype(np.float32) for n in (40, 9, 15)
    )
    np.save(tmp_path / "X.npy", X)
    bank = bank_for(name, bank)
    expected = fitted(name, X.astype(float), bank).neighbor_graph(5, queries.astype(float))

    for items in (X, np.asfortranarray(X), np.load(tmp_path / "X.npy", mmap_mode="r"), X.tolist()):
        assert_same_graph(fitted(name, items, bank).neighbor_graph(5, queries), expected)
    for layout, other in [(sparse.csr_array, np.asarray), (np.asarray, sparse.coo_matrix)]:
        for bank_layout in (layout, other):
            reducer = fitted(name, layout(X), None if bank is None else bank_layout(bank))
            assert_same_graph(reducer.neighbor_graph(5, other(queries)), expected, rtol=1e-12)


@pytest.mark.slow
@every_reducer
def test_threads_and_blocks_change_no_bit(name):
    X = points(1500)
    one, many = (fitted(name, X, n_candidates=100, n_jobs=n, cache=False) for n in (1, -1))

    assert_same_graph(one.neighbor_graph(5), many.neighbor_graph(5))
    last = many.neighbor_graph(5, X[-3:] + 0.1)
    np.testing.assert_array_equal(one.neighbor_graph(5, X + 0.1).distances[-3:], last.distances)


@pytest.mark.parametrize("metric", ["precomputed", "seuclidean"])
@pytest.mark.parametrize("name", [name for name in NAMES if name != "dis_sim_local"])
def test_distances_that_belong_to_the_items(name, metric):
    X, queries, bank = points(30), points(9, seed=1), 3 * points(14, seed=2)
    unit = X.std(axis=0, ddof=1)
    expected = fitted(name, X / unit, bank_for(name, bank / unit)).neighbor_graph(5, queries / unit)
    if metric == "precomputed":
        X, queries, bank = (cdist(rows / unit, X / unit) for rows in (X, queries, bank))

    graph = fitted(name, X, bank_for(name, bank), metric=metric).neighbor_graph(5, queries)

    assert_same_graph(graph, expected, rtol=1e-10)


@every_reducer
def test_an_approximate_backend_supplies_the_candidates(name):
    X, queries, bank = points(200), points(20, seed=1), bank_for(name, points(50, seed=2))
    thorough = hk.FaissHNSW(ef=200)

    graph = fitted(name, X, bank, backend=thorough).neighbor_graph(5, queries)

    assert_same_graph(graph, fitted(name, X, bank).neighbor_graph(5, queries))


def test_recall_is_that_of_the_candidates():
    X, hasty = points(400, n_features=40), hk.FaissHNSW(M=4, ef_construction=8, ef=8)
    candidates = hk.neighbor_graph(X, 12, metric="euclidean", backend=hasty, cache=False)

    graph = fitted("csls", X, backend=hasty, cache=False).neighbor_graph(5)

    assert graph.recall == graph.truncate(2).recall == candidates.recall < 1
    assert fitted("csls", X).neighbor_graph(5).recall == 1


@pytest.mark.parametrize("name", ["nicdm", "mp_empirical", "simcos"])
def test_uneven_groups_with_an_approximate_backend(name):
    X, options = points(30), {"groups": np.minimum(np.arange(30), 9), "n_candidates": 20}

    graph = fitted(name, X, backend=hk.FaissHNSW(ef=200), **options).neighbor_graph(5)

    assert_same_graph(graph, fitted(name, X, **options).neighbor_graph(5))
    assert pickle.loads(pickle.dumps(graph)).recall == 1


@every_reducer
@pytest.mark.parametrize("factor", [2.0**-450, 2.0**450])
def test_extreme_units_keep_the_order(name, factor):
    metric = "euclidean" if name == "dis_sim_local" else "manhattan"

    def graph(unit):
        own = {"temperature": unit} if name == "sinkhorn" else {}  # it is in units of distance
        return fitted(name, points(30) * unit, metric=metric, **own).neighbor_graph(5)

    plain, scaled = graph(1), graph(factor)

    np.testing.assert_array_equal(scaled.indices, plain.indices)
    assert np.isfinite(scaled.distances).all()


@every_reducer
def test_sharing_a_search_changes_nothing(name):
    X, queries, bank = points(40), points(9, seed=1), points(15, seed=2)
    search = SharedSearch(NeighborIndex(X, metric="euclidean"), bank)
    search.profiles(14), search.candidates(30)
    public = fitted(name, X, bank_for(name, bank))

    shared = clone(public)._fit(search if public._uses_bank else search.without_bank(), labels(40))

    for asked in (None, queries):
        graph = shared._rerank(search.candidates(12, asked), 5)
        assert_same_graph(graph, public.neighbor_graph(5, asked))


@every_reducer
def test_pickling_and_cloning(name):
    reducer, queries = fitted(name, points(30)), points(5, seed=1)

    copy = pickle.loads(pickle.dumps(reducer))

    assert_same_graph(copy.neighbor_graph(5, queries), reducer.neighbor_graph(5, queries))
    assert clone(reducer).get_params() == reducer.get_params()
    with pytest.raises(NotFittedError):
        clone(reducer).neighbor_graph()


@every_reducer
def test_no_array_of_all_pairs_or_of_dense_rows(name):
    X = sparse.hstack([points(4000, n_features=3), sparse.csr_matrix((4000, 20_000))]).tocsr()
    fitted(name, X).neighbor_graph()  # compiles, and leaves the search in the cache
    tracemalloc.start()
    try:
        fitted(name, X, n_jobs=1).neighbor_graph()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 4000 * 4000 * 4


@every_reducer
def test_hubness_falls_on_gaussian_data(name):
    X = points(400, n_features=100) - 0.5
    before = hk.neighbor_graph(X, 10, metric="euclidean")

    after = hk.reducer(name, metric="euclidean").fit(X, labels(400)).neighbor_graph()

    assert hk.skewness(hk.occurrences(after).total) < hk.skewness(hk.occurrences(before).total)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: hk.reducer("nicmd"), "choose local_scaling"),
        (lambda X: hk.reducer("centering"), "hk.Centering"),
        (lambda X: hk.NICDM(0).fit(X), "n_neighbors must be"),
        (lambda X: hk.NICDM(n_candidates=2.5).fit(X), "n_candidates must be"),
        (lambda X: hk.NICDM().fit(X[:1]), "n_samples=1"),
        (lambda X: hk.NICDM().fit(X * [np.nan, 1, 1, 1, 1, 1]), "NaN in row 0"),
        (lambda X: hk.NICDM().fit(X, bank=X[:, :2]), "bank has 2 columns"),
        (lambda X: hk.NICDM().fit(X, bank=X * np.inf), "bank has infinity"),
        (lambda X: hk.NICDM().fit(X, groups=[0] * 60), "only 0 outside its group"),
        (lambda X: hk.NICDM().fit(X, groups=[0, 1]), "one value per row"),
        (lambda X: hk.NICDM().fit(X).neighbor_graph(60), "at most 59"),
        (lambda X: hk.NICDM().fit(X).neighbor_graph(0), "n_neighbors must be"),
        (lambda X: hk.NICDM().fit(X).neighbor_graph(5, X[:, :2]), "2 features"),
        (lambda X: hk.NICDM().fit(X).neighbor_graph(5, X, query_groups=X[:, 0]), "with groups"),
        (lambda X: hk.NICDM(metric=lambda a, b: -1.0).fit(X), "never negative"),
        (lambda X: hk.NNN(alpha=-1).fit(X), "alpha must be"),
        (lambda X: hk.Sinkhorn(temperature=0).fit(X), "temperature must be"),
        (lambda X: hk.Sinkhorn(n_iter=0).fit(X), "n_iter must be"),
        (lambda X: hk.ICDM(n_iter=0).fit(X), "n_iter must be"),
        (lambda X: hk.InvertedSoftmax(beta=0).fit(X), "beta must be"),
        (lambda X: hk.InvertedSoftmax(dynamic="no").fit(X), "dynamic must be"),
        (lambda X: hk.MutualProximityEmpirical().fit(X, bank=X), "no form for two sets"),
        (lambda X: hk.SimHub().fit(X), "give y or label="),
        (lambda X: hk.SimHub().fit(X, np.zeros(60)), "two classes"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call(points(60))


def test_a_failed_refit_leaves_no_model():
    reducer = hk.NICDM().fit(points(30))
    with pytest.raises(ValueError, match="bank has"):
        reducer.fit(points(20), bank=points(5, n_features=2))
    with pytest.raises(NotFittedError):
        reducer.neighbor_graph()


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(points(30), columns=list("abcdef"))
    with pytest.raises(ValueError, match="feature names"):
        hk.NICDM().fit(frame, bank=frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="feature names"):
        hk.NICDM().fit(frame).neighbor_graph(5, frame.iloc[:, ::-1])


def test_warnings():
    with pytest.warns(hk.HubkitWarning, match="fewer to choose from"):
        assert hk.SimCos().fit(points(30)).n_neighbors_ == 29
    with pytest.warns(hk.HubkitWarning, match="bank is not used"):
        graph = hk.SimCos(5).fit(points(30), bank=points(9, seed=1)).neighbor_graph()
    assert_same_graph(graph, hk.SimCos(5).fit(points(30)).neighbor_graph())


@pytest.mark.parametrize(
    ("reduction", "caller", "expected"),
    [
        ("nicdm", "cosine", "cosine"),
        ("inverted_softmax", "manhattan", "manhattan"),
        (hk.NICDM(), "cosine", "cosine"),
        (hk.NICDM(metric="cosine"), "manhattan", "cosine"),
        (hk.NICDM(metric="l2"), "euclidean", "euclidean"),
        (hk.DisSimLocal(), "manhattan", "euclidean"),
        (hk.InvertedSoftmax(), "euclidean", "euclidean"),
        (hk.InvertedSoftmax(beta=5), "manhattan", "manhattan"),
        ("MP-Gaussian", "cosine", "cosine"),
    ],
)
def test_whose_metric_applies(reduction, caller, expected):
    resolved = resolve_reduction(
        reduction, IndexOptions(**DEFAULTS | {"metric": caller, "n_jobs": 1})
    )

    assert (resolved.metric, resolved.n_jobs) == (expected, 1)
    assert resolved is not reduction


@pytest.mark.parametrize(
    ("reduction", "search", "message"),
    [
        ("dis_sim_local", {}, "metric='euclidean'"),
        (hk.DisSimLocal(), {"metric": "cosine"}, "in one place"),
        (hk.NICDM(metric="manhattan"), {"metric": "cosine"}, "in one place"),
        (hk.InvertedSoftmax(metric="cosine"), {"metric": "euclidean"}, "in one place"),
        (hk.NICDM(backend="exact"), {"backend": "faiss"}, "in one place"),
        (hk.NICDM(metric="cosine"), {"metric": "euclidean"}, "in one place"),
        (hk.NICDM(backend="faiss"), {"backend": "pynndescent"}, "in one place"),
        (hk.NICDM, {}, "must be a reducer"),
        (hk.Centering(), {}, "must be a reducer"),
    ],
)
def test_no_metric_is_swapped(reduction, search, message):
    with pytest.raises(ValueError, match=message):
        resolve_reduction(reduction, IndexOptions(**DEFAULTS | search))


@pytest.mark.parametrize(
    ("kind", "metric"),
    [(hk.NICDM, "manhattan"), (hk.DisSimLocal, "euclidean"), (hk.InvertedSoftmax, "cosine")],
)
def test_the_metric_of_a_reducer_on_its_own(kind, metric):
    graph = kind().fit(points(30)).neighbor_graph()

    assert graph.metric == metric
    assert_same_graph(graph, kind(metric=metric).fit(points(30)).neighbor_graph())


def test_a_bank_is_never_lost_in_silence():
    X, bank = points(30), points(20, seed=1)

    with pytest.raises(ValueError, match="bank="):
        hk.CSLS().fit(X, bank)
    with pytest.raises(ValueError, match="lose this one's bank"):
        hk.analyze(X, queries=bank, reduction=hk.CSLS().fit(X, bank=bank))
    assert hk.NeighborsTransformer(reduction="csls").fit_transform(X, X).shape == (30, 30)


@pytest.mark.parametrize("change", [{"n_neighbors": 3}, {"n_candidates": 5}])
def test_sizes_that_change_after_fit_do_not_mix_two_models(change):
    reducer = fitted("nicdm", points(30)).set_params(**change)

    with pytest.raises(ValueError, match="fit again"):
        reducer.neighbor_graph(3)
