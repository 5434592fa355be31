import numpy as np
import pytest
from numpy.testing import assert_allclose

import hubkit as hk
from hubkit.learn.fuzzy_rough import _ranges
from hubkit.neighbors import _index
from tests.learn import naive
from tests.learn.samples import as_fractions, as_lists, sample


@pytest.mark.parametrize("metric", ["chebyshev", "manhattan"])
@pytest.mark.parametrize("k", [1, 10, 45])
@pytest.mark.parametrize("seed", range(2))
def test_predictions_match_the_definition(seed, k, metric, monkeypatch):
    monkeypatch.setattr(_index, "BLOCK_VALUES", 100)
    monkeypatch.setattr(_ranges, "BATCH_ENTRIES", 15)
    X, y, queries = sample(seed)
    queries[:2] *= [[3], [-20]]
    rows, targets = as_lists(X, X[:, 1] * 3 - y)
    expected = [naive.frnn_regression(rows, targets, query, k, metric) for query in queries]
    found = hk.FRNNRegressor(k, metric=metric).fit(X, targets).predict(queries)
    assert_allclose(found, expected, atol=1e-13)


def test_a_constant_target_is_returned_as_it_is():
    X, _, queries = sample(0)
    assert set(hk.FRNNRegressor().fit(X, np.full(len(X), 0.1)).predict(queries)) == {0.1}


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ([1, np.nan, 3], "NaN or inf in row 1"),
        (["a", "b", "c"], "must hold numbers"),
        ([1, 2], "2 values but there are 3 rows"),
        ([-1e308, 0, 1e308], "range of y overflows"),
    ],
)
def test_bad_targets_are_refused(targets, message):
    with pytest.raises(ValueError, match=message):
        hk.FRNNRegressor(2).fit(np.eye(3), targets)


@pytest.mark.parametrize("metric", ["chebyshev", "manhattan"])
def test_rounding_in_the_scaling_does_not_decide_a_tie(metric):
    rng = np.random.default_rng(0)
    X, targets, queries = (
        rng.integers(0, 11, (40, 2)),
        rng.random(40),
        rng.integers(-5, 16, (15, 2)),
    )
    rows = as_fractions(X)
    expected = [naive.frnn_regression(rows, targets, q, 4, metric) for q in as_fractions(queries)]
    assert_allclose(hk.FRNNRegressor(4, metric=metric).fit(X, targets).predict(queries), expected)
