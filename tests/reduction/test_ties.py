"""Reduced lists under ties="random"."""

import numpy as np
import pytest
from scipy import stats

import hubkit as hk
from hubkit.reduction import REDUCTION_NAMES

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")


@pytest.mark.parametrize("name", REDUCTION_NAMES)
def test_a_query_gets_the_same_list_in_any_batch(name):
    rng = np.random.default_rng(0)
    X, y = rng.integers(1, 4, (150, 3)).astype(float), np.arange(150) % 2

    def fitted(seed):
        reducer = hk.reducer(name, n_candidates=60, ties="random", random_state=seed)
        return reducer.fit(X[10:], y[10:])

    graph = fitted(1).neighbor_graph(4, X[:10])

    assert graph.ties == "random"
    assert np.array_equal(fitted(1).neighbor_graph(4, X[6:7]).indices, graph.indices[6:7])
    assert not np.array_equal(fitted(2).neighbor_graph(4, X[:10]).indices, graph.indices)


@pytest.mark.parametrize("groups", [None, np.minimum(np.arange(200), 30)])
def test_equal_reduced_values_make_no_hubs(groups):
    # Under the groups, most rows have fewer candidates than the others, and only 30 to list.
    graph = hk.CSLS(ties="random").fit(np.eye(200), groups=groups).neighbor_graph(5)
    counts = np.bincount(graph.indices.ravel(), minlength=200)
    assert stats.chisquare(counts if groups is None else counts[:30]).pvalue > 0.001


class OwnReducer(hk.Reducer):
    def __init__(self, random_state="its own"):
        self.random_state = random_state

    def rescore(self, distances, of_queries, of_items):
        return distances


@pytest.mark.parametrize("reduction", [OwnReducer(), hk.CSLS(), "csls"])
def test_a_reduction_takes_the_rule_of_its_caller(reduction):
    first = hk.analyze(np.eye(200), reduction=reduction)
    drawn = hk.analyze(np.eye(200), reduction=reduction, ties="random")
    assert first.measures["skewness"] > 3 and abs(drawn.measures["skewness"]) < 0.8
    assert first.random_tie_skewness == drawn.measures["skewness"]
