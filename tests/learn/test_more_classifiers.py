"""AKNN, NWKNN and FROVOCO against their definitions."""

import math
from statistics import fmean

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

import hubkit as hk
from tests.learn.samples import as_lists, manhattan, nearest_rows, sample


def naive_aknn(X, y, query, k):
    def ratio(i):
        radius = min(manhattan(X[i], X[j]) for j in range(len(X)) if y[j] != y[i])
        return manhattan(query, X[i]) / radius if radius else math.inf

    voters = [y[i] for i in sorted(range(len(X)), key=ratio)[:k]]
    return [voters.count(label) / k for label in sorted(set(y))]


def naive_nwknn(X, y, query, k):
    smallest, scores = min(map(y.count, y)), dict.fromkeys(sorted(set(y)), 0)
    near = {i: manhattan(query, X[i]) for i in nearest_rows(X, query, range(len(X)))[:k]}
    for i, distance in near.items():
        weight = distance == 0 if 0 in near.values() else distance**-2
        scores[y[i]] += weight * (y.count(y[i]) / smallest) ** -0.25
    return [score / sum(scores.values()) for score in scores.values()]


def naive_frovoco(X, y, queries):
    ranges = [max(column) - min(column) for column in zip(*X, strict=True)]
    X, queries = ([np.divide(row, ranges).tolist() for row in rows] for rows in (X, queries))
    classes = sorted(set(y))
    inside = [[row for row, label in zip(X, y, strict=True) if label == c] for c in classes]
    outside = [[row for row, label in zip(X, y, strict=True) if label != c] for c in classes]

    def upper(query, rows, rival):
        if len(rows) > 9 * len(rival):
            weights = range(max(1, round(len(rows) / 10)), 0, -1)
        else:
            weights = [2**-rank for rank in range(min(16, len(rows)))]
        similarities = [max(0, 1 - manhattan(query, row) / len(ranges)) for row in rows]
        return fmean(sorted(similarities, reverse=True)[: len(weights)], weights)

    def memberships(query):
        pairs = zip(inside, outside, strict=True)
        return [(upper(query, a, b) + 1 - upper(query, b, a)) / 2 for a, b in pairs]

    def vote(query, own, rival):
        support, opposition = 1 - upper(query, rival, own), 1 - upper(query, own, rival)
        return support / (support + opposition) if support + opposition else 0.5

    signatures = [np.mean([memberships(row) for row in rows], axis=0) for rows in inside]
    scores = []
    for query in queries:
        m = np.array(memberships(query))
        errors = np.array([np.mean((m - signature) ** 2) for signature in signatures])
        votes = [sum(vote(query, a, b) for b in inside if b is not a) for a in inside]
        scores.append((votes + m) / 2 - errors / (len(classes) * errors.sum()))
    return np.array(scores)


@pytest.mark.parametrize(("name", "naive"), [("aknn", naive_aknn), ("nwknn", naive_nwknn)])
@pytest.mark.parametrize(("seed", "k"), [(0, 5), (1, 1), (1, 5), (3, 43)])
def test_votes_match_the_definition(name, naive, seed, k):
    X, y, queries = sample(seed)

    found = hk.classifier(name, n_neighbors=k).fit(X, y).predict_proba(queries)

    expected = [naive(*as_lists(X, y), query, k) for query in queries.tolist()]
    assert_allclose(found, expected, atol=1e-14)


def test_aknn_draws_its_tied_voters_evenly():
    X, y = [[-1, 0], [1, 0]], [0, 1]
    queries = np.c_[np.zeros(400), np.arange(400)]

    found = hk.AKNNClassifier(1, ties="random").fit(X, y).predict_proba(queries)

    assert found.mean(axis=0) == pytest.approx([0.5, 0.5], abs=0.08)


@pytest.mark.parametrize("sizes", [(15, 15, 15), (65, 4, 3), (70, 5), (3,) * 11], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_frovoco_matches_the_definition(sizes, seed):
    X, _, queries = sample(seed, sum(sizes))
    y = np.random.default_rng(seed).permutation(np.repeat(range(len(sizes)), sizes))
    queries[0] += 5  # beyond the cut at a distance of 1

    model = hk.FROVOCOClassifier().fit(X, y)

    expected = naive_frovoco(*as_lists(X, y, queries))
    decisions = expected if len(sizes) > 2 else expected[:, 1] - expected[:, 0]
    assert_allclose(model.decision_function(queries), decisions, atol=1e-13)
    assert_array_equal(model.predict(queries), expected.argmax(axis=1))


@pytest.mark.parametrize("ties", ["first", "random"])
@pytest.mark.parametrize("name", ["aknn", "nwknn", "frovoco"])
def test_compare_equals_cross_validation(name, ties):
    X, y, _ = sample(1, 60)
    cv = StratifiedKFold(3)

    result = hk.compare((X, y), [name], n_neighbors=4, cv=cv, ties=ties, random_state=3)

    model = hk.classifier(name, n_neighbors=4, ties=ties, random_state=3)
    assert_array_equal(result.scores["accuracy"], cross_val_score(model, X, y, cv=cv))


@pytest.mark.parametrize(("power", "weights"), [(0, "uniform"), (1, "distance")])
def test_knn_takes_every_training_row_as_scikit_learn_does(power, weights):
    X, y, queries = sample(0, 9)

    found = hk.KNNClassifier(9, distance_power=power).fit(X, y).predict_proba(queries)

    peer = KNeighborsClassifier(9, weights=weights, p=1).fit(X, y)
    assert_allclose(found, peer.predict_proba(queries))
    with pytest.raises(ValueError, match="at least 10 training rows"):
        hk.KNNClassifier(10).fit(X, y)


@pytest.mark.parametrize("name", ["knn", "dw-knn"])
def test_compare_takes_every_row_of_a_training_fold(name):
    X, y, _ = sample(0, 30)
    cv = StratifiedKFold(3)

    result = hk.compare((X, y), [name], n_neighbors=20, cv=cv)

    expected = cross_val_score(hk.classifier(name, n_neighbors=20), X, y, cv=cv)
    assert_array_equal(result.scores["accuracy"], expected)
