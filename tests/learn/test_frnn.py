import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hubkit as hk
from hubkit.learn.fuzzy_rough import _class_search, _ranges
from hubkit.neighbors._index import NeighborIndex
from tests.learn import naive
from tests.learn.folds import predict_on_fold
from tests.learn.samples import as_lists, sample

FAMILIES = ["strict", "trimmed", "mean", "additive", "exponential"]


def awkward_sample(seed):
    """A constant feature on which queries differ, a class of two, and queries far outside."""
    X, y, queries = sample(seed)
    y[5:7] = 3
    queries[:4] *= [[2], [-3], [7], [-40]]
    return np.c_[X, np.full(len(X), 5.0)], y, np.c_[queries, np.arange(len(queries))]


def assert_memberships(model, queries, upper, lower, atol=1e-13):
    assert_allclose(model.upper_approximation(queries), upper, atol=atol, rtol=0)
    assert_allclose(model.lower_approximation(queries), lower, atol=atol, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("k", [1, 6, 35, 10**9])
def test_memberships_match_the_definition(family, k):
    for seed in range(2):
        X, y, queries = awkward_sample(seed)
        expected = naive.approximations(*as_lists(X, y, queries), k, family)
        assert_memberships(hk.FRNNClassifier(k, weights=family).fit(X, y), queries, *expected)


@pytest.mark.parametrize(
    ("metric", "restated"),
    [
        ("euclidean", "euclidean"),
        ("chebyshev", "chebyshev"),
        ("cityblock", "manhattan"),
        (naive.euclidean, "euclidean"),
        (3, 3),
        (0.5, 0.5),
    ],
)
def test_distances_are_divided_by_the_diameter_of_the_unit_cube(metric, restated):
    X, y, queries = awkward_sample(0)
    metric = hk.Minkowski(metric) if isinstance(metric, int | float) else metric
    expected = naive.approximations(*as_lists(X, y, queries), 6, "additive", restated)
    assert_memberships(hk.FRNNClassifier(6, metric=metric).fit(X, y), queries, *expected)


def test_cosine_sees_features_divided_but_not_shifted():
    model = hk.FRNNClassifier(1, metric="cosine").fit([[2, 30], [4, 20]], [0, 1])
    assert_allclose(model.upper_approximation([[2, 0]]), [[1 / 10**0.5, 1 / 2**0.5]])


@pytest.mark.parametrize("approximation", ["upper", "lower", "mean"])
def test_probabilities_are_cut_and_predictions_are_not(approximation):
    X, y, queries = awkward_sample(0)

    def scores(cut):
        upper, lower = np.array(naive.approximations(*as_lists(X, y, queries), 6, "mean", cut=cut))
        return {"upper": upper, "lower": lower, "mean": (upper + lower) / 2}[approximation]

    cut = np.where(scores(1).sum(axis=1, keepdims=True) < 1e-12, 1, scores(1))
    model = hk.FRNNClassifier(6, weights="mean", approximation=approximation).fit(X, y)
    assert_allclose(model.predict_proba(queries), cut / cut.sum(axis=1)[:, None], atol=1e-13)
    assert_array_equal(model.predict(queries), scores(np.inf).argmax(axis=1))


@pytest.mark.parametrize("approximation", ["upper", "lower", "mean"])
def test_a_remote_query_gets_equal_probabilities_and_its_nearest_class(approximation):
    X, y = np.arange(10.0)[:, None], [0] * 7 + [1] * 3
    model = hk.FRNNClassifier(approximation=approximation).fit(X, y)
    assert model.predict_proba([[1000]]).tolist() == [[0.5, 0.5]]
    assert model.predict([[1000], [-1000]]).tolist() == [1, 0]


@pytest.mark.parametrize("approximation", ["upper", "lower", "mean"])
def test_rounding_in_the_scaling_does_not_decide_a_tie(approximation):
    X, midpoints = np.arange(0, 60, 2)[:, None], np.arange(1, 58, 2)[:, None]
    model = hk.FRNNClassifier(1, approximation=approximation).fit(X, np.arange(30) % 2)
    assert not model.predict(midpoints).any()
    assert not model.predict_proba(midpoints).argmax(axis=1).any()


def test_weights_may_be_a_vector_or_a_pair():
    X, y, queries = awkward_sample(1)
    upper, own_lower = naive.approximations(*as_lists(X, y, queries), 3, [5, 1, 2])
    _, lower = naive.approximations(*as_lists(X, y, queries), 3, "trimmed")
    pair = hk.FRNNClassifier(3, weights=([5, 1, 2], "trimmed")).fit(X, y)
    assert_memberships(pair, queries, upper, lower)
    vector = hk.FRNNClassifier(3, weights=np.array([0, 0, 1])).fit(X, y)
    assert_allclose(vector.lower_approximation(queries), lower)
    trimmed = hk.FRNNClassifier(3, weights="trimmed").fit(X, y)
    assert_array_equal(vector.upper_approximation(queries), trimmed.upper_approximation(queries))
    assert_memberships(hk.FRNNClassifier(3, weights=(5, 1, 2)).fit(X, y), queries, upper, own_lower)


def test_two_numbers_are_a_vector_and_not_a_pair():
    X, y, queries = sample(0)
    expected = naive.approximations(*as_lists(X, y, queries), 2, "additive")
    assert_memberships(hk.FRNNClassifier(2, weights=(2, 1)).fit(X, y), queries, *expected)


def test_exponential_weights_do_not_overflow():
    X, y, queries = sample(0, 2400, 2, 2)
    expected = naive.approximations(*as_lists(X, y, queries), 1100, "exponential")
    assert_memberships(hk.FRNNClassifier(1100, weights="exponential").fit(X, y), queries, *expected)


def test_features_far_from_zero_lose_no_digits():
    X, y, queries = sample(1)
    X, queries = X * 3 + 1e15, queries * 3 + 1e15
    expected = naive.approximations(*as_lists(X, y, queries), 20, "additive")
    assert_memberships(hk.FRNNClassifier().fit(X, y), queries, *expected)


@pytest.mark.parametrize("rows", [np.array, sparse.csr_array])
@pytest.mark.parametrize("new", [np.array, sparse.csr_matrix])
def test_sparse_and_dense_rows_mix_and_are_left_unchanged(rows, new):
    X, y, queries = awkward_sample(1)
    expected = naive.approximations(*as_lists(X, y, queries), 20, "additive")
    given, asked = rows(X), new(queries)
    assert_memberships(hk.FRNNClassifier().fit(given, y), asked, *expected)
    assert (given != rows(X)).sum() == (asked != new(queries)).sum() == 0


def test_batches_of_queries_change_nothing(monkeypatch):
    X, y, queries = awkward_sample(0)
    model = hk.FRNNClassifier().fit(X, y)
    methods = (model.predict_proba, model.predict, model.lower_approximation, model.measure_recall)
    whole = [method(queries) for method in methods]
    monkeypatch.setattr(_ranges, "BATCH_ENTRIES", 250)
    for method, expected in zip(methods, whole, strict=True):
        assert_array_equal(method(queries), expected)


@pytest.mark.parametrize(("tiny", "way"), [(0, "graph"), (2**40, "distance_blocks")])
def test_a_fold_searches_each_class_once_for_all_variants(monkeypatch, tiny, way):
    monkeypatch.setattr(_class_search, "TINY_SEARCH", tiny)
    X, y, queries = awkward_sample(1)
    models = [
        hk.FRNNClassifier(k, approximation=approximation)
        for k in (3, 30, 9)
        for approximation in ("upper", "lower", "mean")
    ]
    searches, search = [], getattr(NeighborIndex, way)
    monkeypatch.setattr(NeighborIndex, way, lambda *args: searches.append(1) or search(*args))
    predictions = predict_on_fold(models, X, y, queries)
    assert len(searches) == 4
    for model, prediction in zip(models, predictions, strict=True):
        assert_array_equal(prediction.probabilities, model.fit(X, y).predict_proba(queries))
        assert_array_equal(prediction.codes, model.predict(queries))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
def test_under_cosine_rows_with_only_constant_features_match_each_other_alone(convert):
    X = convert([[3.0, 0, 5, 0], [0, 2, 5, 0], [0, 0, 5, 0]])
    queries = convert([[0.0, 0, 0, 9], [0, 0, 5, 0], [1, 0, 0, 9]])
    model = hk.FRNNClassifier(1, metric="cosine")
    upper = model.fit(X, [0, 1, 2]).upper_approximation(queries)
    assert upper.tolist() == [[0, 0, 1], [0, 0, 1], [1, 0, 0]]
    assert model.fit(X[:2], [0, 1]).upper_approximation(queries).tolist() == [
        [0, 0],
        [0, 0],
        [1, 0],
    ]
    regressor = hk.FRNNRegressor(1, metric="cosine").fit(X, [10, 20, 30])
    assert regressor.predict(queries).tolist() == [30, 30, 10]
    assert hk.FuzzyRoughSelector(metric="cosine").fit(X, [0, 1, 1]).scores_.tolist() == [1, 1, 1]


@pytest.mark.parametrize("metric", ["manhattan", "euclidean", "chebyshev", "cosine", "gower"])
def test_a_few_queries_get_the_same_bits_as_in_a_large_batch(metric):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(90, 7)), rng.normal(size=(600, 7))
    model = hk.FRNNClassifier(metric=metric).fit(X, np.arange(90) % 3)

    assert np.array_equal(model.predict_proba(queries[:9]), model.predict_proba(queries)[:9])
