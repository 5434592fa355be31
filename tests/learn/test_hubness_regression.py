import math
from statistics import fmean, pstdev

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.model_selection import KFold, cross_val_score

import hubkit as hk
from tests.learn.samples import as_lists, nearest_rows, sample

METHODS = ["ewknn", "ecknn", "ewcknn"]


def naive_regression(X, targets, queries, k, method):
    rows = range(len(X))
    lists = [nearest_rows(X, X[i], [j for j in rows if j != i])[:k] for i in rows]
    listers = [[targets[j] for j in rows if i in lists[j]] for i in rows]
    corrected = [fmean(listers[i] or [targets[i]]) for i in rows]
    errors = [fmean([abs(t - targets[i]) for t in listers[i]] or [0]) for i in rows]
    weights = [math.exp(-(error - fmean(errors)) / pstdev(errors)) for error in errors]
    values = targets if method == "ewknn" else corrected
    if method == "ecknn":
        return [fmean(values[i] for i in nearest_rows(X, query, rows)[:k]) for query in queries]
    found = [nearest_rows(X, query, [i for i in rows if listers[i]])[:k] for query in queries]
    return [fmean([values[i] for i in near], [weights[i] for i in near]) for near in found]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("seed", "k"), [(0, 1), (1, 2), (2, 5)])
def test_predictions_match_the_definition(method, seed, k):
    X, codes, queries = sample(seed)
    targets = X[:, 0] + codes

    found = hk.HubnessRegressor(k, method=method).fit(X, targets).predict(queries)

    assert_allclose(found, naive_regression(*as_lists(X, targets, queries), k, method), 1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_precomputed_distances_give_the_same(method):
    X, codes, queries = sample(2)
    model = hk.HubnessRegressor(2, method=method, metric="precomputed")

    found = model.fit(cdist(X, X, "cityblock"), codes).predict(cdist(queries, X, "cityblock"))

    assert_allclose(found, hk.HubnessRegressor(2, method=method).fit(X, codes).predict(queries))


def test_a_constant_target_is_predicted():
    X, _, queries = sample(0)

    assert_allclose(hk.HubnessRegressor().fit(X, np.full(len(X), 0.1)).predict(queries), 0.1)


def test_compare_runs_them_by_name_as_cross_validation_would():
    X, codes, _ = sample(0)
    targets, cv = X[:, 0] + codes, KFold(3)

    scores = hk.compare((X, targets), METHODS, scoring="r2", cv=cv).scores

    for method in METHODS:
        expected = cross_val_score(hk.HubnessRegressor(method=method), X, targets, cv=cv)
        assert_allclose(scores[scores["method"] == method]["r2"], expected)


def test_an_unknown_method_is_refused():
    with pytest.raises(ValueError, match="ewcknn"):
        hk.HubnessRegressor(method="knn").fit(*sample(0)[:2])
