"""A voting method with fitted state, longer lists and its queries."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hubkit as hk
from hubkit.learn import family_of

RNG = np.random.default_rng(0)
Y = np.arange(60) % 3
X = RNG.normal(size=(60, 4)) * [1, 2, 3, 4] + Y[:, None]


class LocalMeans(hk.NeighborClassifier):
    """Each class scores by the distance from the query to the mean of its neighbours there."""

    def graph_depth(self):
        return 0

    def query_depth(self):
        return 3 * self.n_neighbors

    def fit_rows(self, X, y):
        self.rows_ = X.copy()
        X[:] = 0

    def votes(self, graph, y):
        return np.eye(y.max() + 1)[y]

    def query_scores(self, X, query_graph):
        members = self.votes_[query_graph.indices]
        sizes = members.sum(axis=1)
        sums = np.einsum("qkc,qkf->qcf", members, self.rows_[query_graph.indices])
        gaps = np.abs(sums / np.maximum(sizes, 1)[..., None] - X[:, None]).sum(axis=2)
        X[:] = 0
        return (sizes > 0) / (1 + gaps)


@pytest.mark.parametrize("k", [2, 30])
def test_the_hooks_get_the_rows_and_the_longer_lists(k):
    train, labels, queries = X[:45], Y[:45], X[45:]
    expected = np.zeros((15, 3))
    for row, distances in enumerate(cdist(queries, train, "cityblock")):
        near = np.argsort(distances)[: 3 * k]
        for label in set(labels[near]):
            mean = train[near[labels[near] == label]].mean(axis=0)
            expected[row, label] = 1 / (1 + np.abs(mean - queries[row]).sum())

    found = LocalMeans(k).fit(train, labels).predict_proba(queries)

    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("scale", [None, "standard"])
def test_compare_runs_the_hooks_on_the_shared_graph(scale):
    methods, cv = {"a": LocalMeans(2), "b": LocalMeans(4)}, StratifiedKFold(4)

    scores = hk.compare((X, Y), methods, cv=cv, scale=scale).scores

    for name, method in methods.items():
        assert family_of(method) is hk.NeighborClassifier
        model = make_pipeline(StandardScaler(), method) if scale else method
        expected = cross_val_score(model, X, Y, cv=cv)
        assert scores.loc[scores["method"] == name, "accuracy"].tolist() == expected.tolist()
