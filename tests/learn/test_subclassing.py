"""Methods written as a researcher outside the package would write them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.utils.estimator_checks import check_estimator

import hubkit as hk
from hubkit.learn import family_of
from tests.learn import naive
from tests.learn.samples import as_lists, sample


class Damped(hk.NeighborClassifier):
    def __init__(
        self,
        n_neighbors=5,
        *,
        damping=1.0,
        metric="manhattan",
        backend="exact",
        cache=True,
        n_jobs=None,
    ):
        super().__init__(n_neighbors, metric=metric, backend=backend, cache=cache, n_jobs=n_jobs)
        self.damping = damping

    def votes(self, graph, y):
        bad = hk.occurrences(graph, y).bad
        return np.eye(y.max() + 1)[y] / (1 + self.damping * bad[:, None])


class DampedWithFewKeywords(Damped):
    def __init__(self, n_neighbors=5, damping=1.0, metric="manhattan"):
        self.n_neighbors = n_neighbors
        self.damping = damping
        self.metric = metric


def with_votes(function, base=hk.NeighborClassifier, **attributes):
    return type("Mine", (base,), {"votes": lambda _, graph, y: function(graph, y), **attributes})()


def one_hot(graph, y):
    return np.eye(y.max() + 1, dtype=int)[y]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [Damped, DampedWithFewKeywords])
def test_a_subclass_with_its_own_parameter_is_a_whole_estimator(kind):
    X, y, queries = sample(1)
    rows, labels = as_lists(X, y)
    table = naive.class_hubness(naive.lists_of(rows, 4), labels)
    votes = [
        [(own == c) / (1 + 3 * (sum(row) - row[own])) for c in range(3)]
        for row, own in zip(table, labels, strict=True)
    ]
    expected = [
        naive.normalised(naive.tally(votes, naive.nearest(rows, query, 4), 0)) for query in queries
    ]

    assert_allclose(clone(kind(4, damping=3)).fit(X, y).predict_proba(queries), expected)
    assert family_of(kind())
    search = GridSearchCV(kind(), {"damping": [0, 50]}, cv=3, scoring="neg_log_loss").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    check_estimator(kind(), on_skip=None)


def test_compare_runs_a_subclass_as_cross_validation_would():
    X, y, _ = sample(1, 90)
    cv = StratifiedKFold(5)
    for model in (Damped(7, damping=3), DampedWithFewKeywords(7, 3, "euclidean")):
        scores = hk.compare((X, y), methods=[model], cv=cv).scores
        assert_array_equal(scores["accuracy"], cross_val_score(model, X, y, cv=cv))


def test_distance_power_may_be_a_class_attribute():
    X, y, queries = sample(0)
    assert_array_equal(
        with_votes(one_hot, distance_power=2).fit(X, y).predict_proba(queries),
        hk.classifier("dw-knn").fit(X, y).predict_proba(queries),
    )


@pytest.mark.parametrize(
    ("options", "width"),
    [
        ({}, 5),
        ({"base": hk.KNNClassifier}, 5),
        ({"graph_depth": lambda _: 2}, 2),
        ({"graph_depth": lambda _: 1000}, 44),
    ],
)
def test_votes_reads_a_graph_of_the_depth_asked_for(options, width):
    X, y, _ = sample(0)
    model = with_votes(lambda graph, y: one_hot(graph, y) * graph.n_neighbors, **options)
    assert model.fit(X, y).votes_.max() == width


def test_class_scores_replaces_the_sum():
    X, y, queries = sample(0)
    model = with_votes(one_hot, class_scores=lambda _, graph, votes: votes[graph.indices[:, 0]])
    assert_array_equal(
        model.fit(X, y).predict(queries), hk.KNNClassifier(1).fit(X, y).predict(queries)
    )


def test_no_votes_give_the_priors():
    model = with_votes(lambda _, y: np.zeros((len(y), 2))).fit(np.eye(8), [0, 0] + [1] * 6)
    assert model.predict_proba(np.eye(8)[:1]).tolist() == [[0.25, 0.75]]


@pytest.mark.parametrize(
    ("votes", "hooks", "message"),
    [
        (lambda _, y: np.ones(len(y)), {}, r"Mine.votes gave shape \(45,\); return \(45, 3\)"),
        (
            lambda _, y: np.full((len(y), 3), np.nan),
            {},
            r"scores are \[nan nan nan\]; make `votes`",
        ),
        (lambda _, y: -np.ones((len(y), 3)), {}, "not negative"),
        (one_hot, {"class_scores": lambda _, graph, votes: votes}, "class_scores gave shape"),
        (one_hot, {"class_scores": lambda _, g, v: np.full((len(g), 3), np.inf)}, "finite"),
        (one_hot, {"graph_depth": lambda _: 2.5}, r"graph_depth\(\) must be a whole number"),
    ],
)
def test_a_faulty_hook_is_named(votes, hooks, message):
    X, y, queries = sample(0)
    with pytest.raises(ValueError, match=message):
        with_votes(votes, **hooks).fit(X, y).predict(queries)


def test_the_base_class_asks_for_votes():
    with pytest.raises(NotImplementedError, match="must define votes"):
        hk.NeighborClassifier().fit(*sample(0)[:2])


@pytest.mark.parametrize("method", ["fit", "predict", "predict_proba"])
def test_overriding_a_public_method_leaves_the_fast_path(method):
    assert not family_of(with_votes(one_hot, **{method: lambda *_: None}))
