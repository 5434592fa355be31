import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hubkit as hk
from hubkit.learn._names import METHODS
from hubkit.learn.voting._tables import bad_hubness_votes
from tests.learn import naive
from tests.learn.folds import predict_on_fold
from tests.learn.samples import as_lists, sample

VOTING = [name for name in METHODS if issubclass(METHODS[name][0], hk.NeighborClassifier)]
DEFINITIONS = {
    "knn": ("knn", 0, False),
    "dw-knn": ("knn", 2, False),
    "fuzzy-knn": ("fuzzy", 2, False),
    "hw-knn": ("hw", 0, False),
    "whw-knn": ("hw", 0, True),
    "h-fnn": ("hfnn", 2, False),
    "wh-fnn": ("hfnn", 2, True),
    "hiknn": ("hiknn", 2, False),
    "whiknn": ("hiknn", 2, True),
}


@pytest.mark.parametrize("name", DEFINITIONS)
@pytest.mark.parametrize(("n_rows", "k"), [(45, 1), (45, 4), (45, 17), (8, 7)])
def test_probabilities_match_the_definition(name, n_rows, k):
    method, power, weighted = DEFINITIONS[name]
    for seed in range(4):
        X, y, queries = sample(seed, n_rows)
        expected = naive.vote_probabilities(
            method, *as_lists(X, y, queries), k, power, weighted=weighted
        )
        model = hk.classifier(name, n_neighbors=k).fit(X, y)
        assert_allclose(model.predict_proba(queries), expected, atol=1e-13, rtol=0)


@pytest.mark.parametrize("estimate", ["crisp", "global", "local1", "local2"])
@pytest.mark.parametrize("weights", ["uniform", "relative"])
@pytest.mark.parametrize(("n_rows", "k", "theta"), [(45, 2, 0), (45, 13, 9.01), (9, 3, 2)])
def test_antihub_estimates_match_the_definition(estimate, weights, n_rows, k, theta):
    for seed, power in [(0, 0), (1, 1.5)]:
        X, y, queries = sample(seed, n_rows)
        options = {"weighted": weights == "relative", "theta": theta, "estimate": estimate}
        expected = naive.vote_probabilities("hfnn", *as_lists(X, y, queries), k, power, **options)
        model = hk.HFNNClassifier(
            k,
            occurrence_weights=weights,
            theta=theta,
            antihub_estimate=estimate,
            distance_power=power,
        )
        assert_allclose(model.fit(X, y).predict_proba(queries), expected, atol=1e-13, rtol=0)


@pytest.mark.parametrize("options", [{}, {"theta": -1}, {"theta": 6, "a": 0.9}])
@pytest.mark.parametrize("seed", range(4))
def test_nhbnn_matches_the_definition(seed, options):
    X, y, queries = sample(seed)
    expected = naive.nhbnn_probabilities(*as_lists(X, y, queries), 5, **options)
    assert_allclose(hk.NHBNNClassifier(**options).fit(X, y).predict_proba(queries), expected, 1e-12)


def test_nhbnn_is_right_where_its_product_would_underflow():
    X, y, queries = sample(0, 300, n_queries=2)
    expected = naive.nhbnn_probabilities(*as_lists(X, y, queries), 290)
    assert_allclose(hk.NHBNNClassifier(290).fit(X, y).predict_proba(queries), expected, 1e-9)


@pytest.mark.parametrize(
    ("kind", "options", "plain", "weighted"),
    [
        (hk.HWKNNClassifier, {}, 0.862395, 0.840552),
        (hk.HFNNClassifier, {"distance_power": 0}, 0.708215, 0.676028),
        (hk.HFNNClassifier, {}, 0.692192, 0.656366),
        (hk.HIKNNClassifier, {}, 0.735836, 0.717810),
    ],
)
def test_worked_example(kind, options, plain, weighted):
    for weights, expected in [("uniform", plain), ("relative", weighted)]:
        model = kind(2, occurrence_weights=weights, **options).fit([[0], [1], [3], [7]], [*"ABAA"])
        assert model.predict_proba([[0.4]])[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", VOTING)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**490])
def test_tiny_and_huge_distances_change_nothing(name, scale):
    X, y, queries = sample(0)
    expected = hk.classifier(name).fit(X, y).predict_proba(queries)
    scaled = hk.classifier(name).fit(X * scale, y).predict_proba(queries * scale)
    assert_array_equal(scaled, expected)


@pytest.mark.parametrize("name", VOTING)
def test_equal_rows_give_probabilities(name):
    model = hk.classifier(name).fit(np.ones((12, 2)), np.arange(12) % 3)
    assert_allclose(model.predict_proba([[1, 1], [2, 2]]).sum(axis=1), 1)


def test_an_exact_match_outvotes_any_other_neighbour():
    model = hk.KNNClassifier(3, distance_power=2).fit([[0], [1e-200], [2e-200], [1]], [1, 0, 0, 0])
    assert model.predict_proba([[0]]).tolist() == [[0, 1]]


def test_infinite_distances_vote_only_where_there_is_no_other():
    graph = hk.NeighborGraph(
        np.array([[0, 1], [0, 1]]), np.array([[3, np.inf], [np.inf, np.inf]]), 2, same_points=False
    )
    scores = hk.KNNClassifier(2, distance_power=2).class_scores(graph, np.eye(2))
    assert scores.tolist() == [[1, 0], [1, 1]]


def test_a_tie_goes_to_the_first_class():
    model = hk.KNNClassifier(2).fit([[0], [2], [9]], ["b", "a", "b"])
    assert model.predict([[0.5]]).tolist() == ["a"]


def test_the_order_of_a_sum_does_not_decide_a_tie():
    model = hk.KNNClassifier(3).fit([[1], [2], [3], [9]], [0, 1, 0, 1])
    model.votes_ = np.array([[0.3, 0.1], [0.2, 0.2], [0.1, 0.3], [0, 0]])
    assert 0.3 + 0.2 + 0.1 < 0.1 + 0.2 + 0.3
    assert model.predict([[0]]).tolist() == [0]


def test_bad_hubness_weights_stay_finite_and_positive():
    codes = np.zeros(600_000, np.int64)
    counts = np.tile([0.0, 1.0], (len(codes), 1))
    counts[0, 1] = 0
    weights = bad_hubness_votes(counts, codes)[:, 0]
    assert np.isfinite(100 * weights[0]) and weights[0] > 1e200 and weights.min() > 0.9


def test_bad_counts_that_differ_only_by_rounding_weigh_the_same():
    counts = np.array([[0, 0.1 + 0.2], [0, 0.3], [0, 0.3]])
    assert bad_hubness_votes(counts, np.zeros(3, np.int64))[:, 0].tolist() == [1, 1, 1]


def test_global_estimate_without_smoothing_is_crisp_for_a_class_that_never_occurs():
    model = hk.HFNNClassifier(1, antihub_estimate="global", smoothing=0)
    assert model.fit([[0], [1], [50]], [0, 0, 1]).votes_[2].tolist() == [0, 1]


def test_occurrence_weights_may_be_a_function():
    X, y, queries = sample(2)
    X[1] += 1
    by_name = hk.HIKNNClassifier(occurrence_weights="relative").fit(X, y)
    by_function = hk.HIKNNClassifier(occurrence_weights=lambda d: d[:, :1] / d).fit(X, y)
    assert_array_equal(by_function.predict_proba(queries), by_name.predict_proba(queries))


def test_knn_searches_nothing_when_it_is_fitted():
    calls = []

    def counted(a, b):
        calls.append(1)
        return np.abs(a - b).sum()

    X, y, queries = sample(0)
    model = hk.KNNClassifier(metric=counted).fit(X, y)
    assert not calls
    assert_array_equal(model.predict(queries), hk.KNNClassifier().fit(X, y).predict(queries))


@pytest.mark.parametrize("name", VOTING)
def test_a_fold_on_graphs_equals_the_estimator_and_leaves_it_unfitted(name):
    X, y, queries = sample(1)
    model = hk.classifier(name)
    before = dict(vars(model))
    [fold] = predict_on_fold([model], X, y, queries)
    assert vars(model) == before
    assert_array_equal(fold.probabilities, model.fit(X, y).predict_proba(queries))


def test_votes_refuses_labels_that_do_not_fit_the_graph():
    X, y, queries = sample(0)
    own, foreign = hk.neighbor_graph(X, 5), hk.neighbor_graph(queries, 5, queries=X)
    for graph, codes in [(own, y[1:]), (own, y - 1), (foreign, y)]:
        with pytest.raises(ValueError, match="a code for each"):
            hk.HIKNNClassifier().votes(graph, codes)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "auto-knn"])
def test_on_the_mirror_between_two_classes_the_first_wins(name):
    rng = np.random.default_rng(0)
    half, labels = rng.random((40, 3)) + 0.01, (rng.random(40) < 0.3).astype(int)
    X, y = np.r_[half, half * [-1, 1, 1]], np.r_[labels, 1 - labels]
    queries = rng.random((50, 3)) * [0, 1, 1]
    model = hk.classifier(name, n_neighbors=30, metric="euclidean").fit(X, y)
    first, second = model.predict_proba(queries).T
    assert_array_equal(first, second)
    assert not model.predict(queries).any()
