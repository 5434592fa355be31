import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, cross_val_predict

import hubkit as hk
from hubkit.reduction._resolve import REDUCTION_NAMES
from tests.learn import naive
from tests.learn.samples import as_lists, sample

NEGATIVE = [
    "csls",
    "dis_sim_local",
    "inverted_softmax",
    "dynamic_inverted_softmax",
    "nnn",
    "sinkhorn",
]


def test_neighbours_counts_and_weights_all_come_from_reduced_distances():
    rows, y, queries = as_lists(*sample(0))

    def radius(point, skip=None):
        return sum(d for d, _ in naive.nearest(rows, point, 10, skip)) / 10

    radii = [radius(x, i) for i, x in enumerate(rows)]

    def nicdm_list(point, skip=None):
        own, everyone = radius(point, skip), naive.nearest(rows, point, len(rows), skip)
        return sorted((d / (own * radii[j]) ** 0.5, j) for d, j in everyone)[:5]

    lists = [nicdm_list(x, i) for i, x in enumerate(rows)]
    votes = naive.vote_table("hiknn", rows, y, 5, weighted=True, lists=lists)
    expected = [naive.normalised(naive.tally(votes, nicdm_list(query), 2)) for query in queries]
    model = hk.classifier("whiknn", reduction="nicdm").fit(rows, y)
    assert_allclose(model.predict_proba(queries), expected, atol=1e-13)


@pytest.mark.parametrize("reduction", REDUCTION_NAMES)
def test_every_reduction_gives_probabilities_that_ignore_the_batch(reduction):
    X, y, queries = sample(1, 70)
    X[:14] = X[0]  # more duplicates than a neighbourhood holds
    for name in ["hw-knn", "nhbnn"] if reduction in NEGATIVE else ["wh-fnn", "fuzzy-knn"]:
        model = hk.classifier(name, reduction=reduction, metric="euclidean").fit(X, y)
        whole = model.predict_proba(queries)
        assert_allclose(whole.sum(axis=1), 1)
        assert_array_equal(
            pickle.loads(pickle.dumps(model)).predict_proba(queries[-1:]), whole[-1:]
        )


@pytest.mark.parametrize("reduction", NEGATIVE)
@pytest.mark.parametrize(
    ("name", "remedy"),
    [("dw-knn", "distance_power=0"), ("whw-knn", "occurrence_weights='uniform'")],
)
def test_weighing_by_values_that_can_be_negative_is_refused_at_fit(reduction, name, remedy):
    with pytest.raises(ValueError, match=f"'{reduction}' can give negative values; pass {remedy}"):
        hk.classifier(name, reduction=reduction, metric="euclidean").fit(*sample(0)[:2])


def test_a_reducer_can_be_tuned_and_stays_unfitted():
    X, y, _ = sample(0)
    reducer = hk.NICDM()
    model, grid = hk.HIKNNClassifier(reduction=reducer), {"reduction__n_neighbors": [2, 20]}
    search = GridSearchCV(model, grid, cv=3, scoring="neg_log_loss").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    model.fit(X, y)
    assert vars(reducer) == vars(hk.NICDM())


def test_a_reducers_precomputed_metric_makes_the_classifier_pairwise():
    X, y, _ = sample(1)
    model = hk.KNNClassifier(reduction=hk.NICDM(metric="precomputed"))
    assert_array_equal(
        cross_val_predict(model, cdist(X, X, "cityblock"), y),
        cross_val_predict(hk.KNNClassifier(reduction="nicdm"), X, y),
    )


def test_negative_distances_from_a_function_are_refused():
    model = hk.KNNClassifier(1, distance_power=2, metric=lambda a, b: -np.dot(a, b))
    with pytest.raises(ValueError, match="(?i)negative|distance_power=0"):
        model.fit([[1.0], [2.0]], [0, 1]).predict([[3.0]])


def test_inner_products_can_be_weighed_once_reduced_to_distances():
    X, y, _ = sample(0)
    graph = hk.reducer("mp_gaussian", metric="inner_product").fit(X).neighbor_graph(5)
    plain = hk.NeighborGraph.from_arrays(graph.indices, graph.distances)
    model = hk.classifier("whiknn", metric="inner_product", reduction="mp_gaussian").fit(X, y)
    assert_array_equal(model.votes_, hk.classifier("whiknn").votes(plain, y))
