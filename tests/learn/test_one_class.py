import math
from statistics import fmean, quantiles

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import hubkit as hk
from tests.learn.samples import as_lists, manhattan, nearest_rows, sample

METHODS = ["alp", "nnd", "lnnd"]


def naive_scores(X, queries, method):
    quartiles = [quantiles(column, method="inclusive") for column in zip(*X, strict=True)]
    ranges = [high - low or 1 for low, _, high in quartiles]
    X, queries = ([np.divide(row, ranges).tolist() for row in rows] for rows in (X, queries))
    n = len(X)
    own = [sorted(manhattan(row, other) for other in X)[1:] for row in X]

    def additive_mean(values):
        return fmean(values, range(len(values), 0, -1))

    def share(local, distance):
        return local / (local + distance) if local + distance else 0.5

    def score(query):
        near = nearest_rows(X, query, range(n))
        distances = [manhattan(query, X[row]) for row in near]
        if method == "nnd":
            return 1 / (1 + distances[0])
        if method == "lnnd":
            k = min(round(3.4 * math.log(n)), n - 1)
            return share(own[near[k - 1]][k - 1], distances[k - 1])
        k, local = min(round(5.5 * math.log(n)), n - 1), near[: round(6 * math.log(n))]
        shares = [share(additive_mean([own[j][i] for j in local]), distances[i]) for i in range(k)]
        return additive_mean(sorted(shares, reverse=True))

    return [score(query) for query in queries]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("seed", "n_rows"), [(0, 45), (2, 6), (1, 45)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_scores_match_the_definition(method, seed, n_rows, form):
    X, _, queries = sample(seed, n_rows)
    X[3:, 2] = 0  # an interquartile range of 0

    found = hk.OneClassNeighbors(method).fit(form(X)).score_samples(form(queries))

    assert_allclose(found, naive_scores(*as_lists(X, queries), method), 1e-12)


@pytest.mark.parametrize(("method", "expected"), [("alp", 0.5), ("nnd", 1), ("lnnd", 0.5)])
def test_identical_rows_give_no_nan(method, expected):
    scores = hk.OneClassNeighbors(method).fit(np.ones((9, 2))).score_samples([[1, 1], [1, 2]])

    assert scores[0] == pytest.approx(expected)
    assert scores[1] < expected


@pytest.mark.parametrize("method", METHODS)
def test_about_the_contamination_of_new_normal_rows_is_flagged_and_all_remote_ones(method):
    X, normal = np.random.default_rng(0).normal(size=(2, 1500, 4))

    model = hk.OneClassNeighbors(method, contamination=0.1).fit(X)

    assert (model.predict(normal) == -1).mean() == pytest.approx(0.1, abs=0.03)
    assert_array_equal(model.predict(normal[:50] + 8), -1)


def test_precomputed_distances_are_not_scaled():
    X, _, queries = sample(0)
    model = hk.OneClassNeighbors(metric="precomputed").fit(cdist(X, X, "cityblock"))

    found = model.score_samples(cdist(queries, X, "cityblock"))

    assert_allclose(found, hk.OneClassNeighbors(scale=False).fit(X).score_samples(queries))


@pytest.mark.parametrize(
    "bad",
    [{"method": "lof"}, {"contamination": 0.6}, {"n_local": 46}, {"metric": "inner_product"}],
    ids=str,
)
def test_bad_parameters_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hk.OneClassNeighbors(**bad).fit(sample(0)[0])
