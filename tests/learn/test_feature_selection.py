from statistics import pstdev

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hubkit as hk
from tests.learn.samples import as_lists, sample

NORMS = {"manhattan": sum, "chebyshev": max, "euclidean": lambda v: sum(x * x for x in v) ** 0.5}


def naive_selection(X, y, weights, norm, most):
    n, deviations = len(X), [pstdev(column) or 1 for column in zip(*X, strict=True)]

    def quantifier(share):
        t = min(max((share - 0.2) / 0.8, 0), 1)
        return 2 * t * t if t <= 0.5 else 1 - 2 * (1 - t) ** 2

    by_rank = [quantifier((j + 1) / n) - quantifier(j / n) for j in range(n)]
    by_rank = by_rank if weights == "quantifier" else [1] + [0] * (n - 1)

    def region(features):
        def value(i, j):
            gaps = [abs(X[i][f] - X[j][f]) / deviations[f] for f in features]
            return 1 if y[i] == y[j] else min(1, norm(gaps))

        return sum(np.dot(sorted(value(i, j) for j in range(n)), by_rank) for i in range(n))

    chosen, sizes, everything = [], [], range(len(deviations))
    while len(chosen) < most and (not chosen or sizes[-1] < region(everything) - 1e-9 * n):
        trials = {f: region([*chosen, f]) for f in everything if f not in chosen}
        chosen.append(min(f for f in trials if trials[f] >= max(trials.values()) - 1e-9 * n))
        sizes.append(trials[chosen[-1]])
    return chosen, np.divide(sizes, n)


@pytest.mark.parametrize("weights", ["strict", "quantifier"])
@pytest.mark.parametrize(
    ("seed", "metric", "most"),
    [(0, "manhattan", None), (1, "manhattan", 2), (2, "euclidean", None), (3, "chebyshev", None)],
)
def test_selection_matches_the_definition(weights, seed, metric, most):
    X, y, _ = sample(seed, 30)
    X = np.c_[np.full(30, 0.1), X, 10 * X[:, 1], sample(seed + 2, 30)[0][:, 0]]

    model = hk.FuzzyRoughFeatureSelector(most, weights=weights, metric=metric).fit(X, y)

    chosen, sizes = naive_selection(*as_lists(X, y), weights, NORMS[metric], most or 6)
    assert model.selected_.tolist() == chosen
    assert_allclose(model.positive_region_, sizes, 1e-12, 1e-14)


@pytest.mark.parametrize("n_rows", [4, 7, 60])
@pytest.mark.parametrize("kind", ["skewed", "discrete", "constant"])
def test_the_region_of_one_feature_matches_the_definition(kind, n_rows):
    rng = np.random.default_rng(n_rows)
    values = rng.lognormal(size=(n_rows, 1))
    X = {"skewed": values, "discrete": values.round(), "constant": 0 * values}[kind]
    y = np.minimum(np.arange(n_rows) % 7, 2)  # two classes are smaller than the free fifth

    model = hk.FuzzyRoughFeatureSelector(weights="quantifier").fit(X, y)

    _, sizes = naive_selection(*as_lists(X, y), "quantifier", sum, 1)
    assert_allclose(model.positive_region_, sizes, 1e-12, 1e-14)


def test_it_keeps_the_names_of_a_frames_columns():
    frame = pd.DataFrame({"noise": [0, 1, 0, 1], "signal": [0, 0, 5, 5]})

    model = hk.FuzzyRoughFeatureSelector().fit(frame, [0, 0, 1, 1])

    assert model.get_feature_names_out().tolist() == ["signal"]


@pytest.mark.parametrize("bad", [{"n_features": 4}, {"weights": "mean"}, {"metric": "cosine"}])
def test_bad_parameters_are_refused_by_name(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hk.FuzzyRoughFeatureSelector(**bad).fit(*sample(0)[:2])


def test_too_many_rows_for_every_pair_are_refused_at_once():
    with pytest.raises(ValueError, match="at most 100,000"):
        hk.FuzzyRoughFeatureSelector(weights="quantifier").fit(
            np.zeros((100_001, 1)), np.arange(100_001) % 2
        )
