"""Classifiers under ties="random"."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import hubkit as hk
from hubkit.learn import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")


@pytest.fixture
def ternary():
    rng = np.random.default_rng(0)
    return rng.integers(0, 3, (160, 4)).astype(float), rng.integers(0, 3, 160)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "auto-knn"])
def test_a_prediction_does_not_depend_on_its_batch(name, ternary):
    X, y = ternary
    model = hk.classifier(name, n_neighbors=4, ties="random", random_state=None).fit(X[20:], y[20:])

    together = model.predict(X[:20])

    assert [model.predict(row[None])[0] for row in X[:20]] == together.tolist()
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X[:20][::-1]), together[::-1])
    shares = model.predict_proba(X[:20])
    assert np.array_equal(shares[np.arange(20), together], shares.max(axis=1))


@pytest.mark.parametrize("name", ["knn", "dw-knn", "frnn-owa"])
def test_tied_votes_are_drawn_evenly(name):
    # Every query is as near to one row of each of the first three classes.
    X = np.c_[np.eye(4), [0, 0, 0, 1]]
    queries = np.zeros((900, 5))
    queries[:, 3] = -np.arange(900) / 1024

    def winners(**options):
        model = hk.classifier(name, n_neighbors=3, **options).fit(X, np.arange(4))
        return model.predict(queries)

    assert not winners().any()
    assert np.allclose(np.bincount(winners(ties="random"), minlength=4), [300] * 3 + [0], atol=50)
    assert np.mean(winners(ties="random") == winners(ties="random", random_state=1)) < 0.45


def test_a_file_gets_the_estimators_draws(ternary, tmp_path):
    X, y = ternary
    table = pd.DataFrame(X, columns=list("abcd")).assign(label=y)
    table[40:].to_csv(tmp_path / "train.csv", index=False)
    table[:40].to_csv(tmp_path / "test.csv", index=False)
    model = hk.KNNClassifier(4, ties="random", random_state=2)
    expected = clone(model).fit(X[40:], y[40:]).predict(X[:40]).tolist()

    for options in (
        {"method": model},
        {"method": hk.KNNClassifier(4), "ties": "random", "random_state": 2},
    ):
        output = io.StringIO()
        hk.predict_file(tmp_path / "train.csv", tmp_path / "test.csv", output, **options)
        assert pd.read_csv(io.StringIO(output.getvalue())).predicted.tolist() == expected


def test_late_duplicates_are_not_antihubs():
    X, y = np.zeros((200, 2)), np.arange(200) % 2
    counts = hk.AntiHubDetector(20, ties="random").fit(X).occurrences_
    assert counts.min() > 5 and hk.AntiHubDetector(20).fit(X).occurrences_.min() == 0
    assert hk.InsightSelector(20, ties="random").fit(X, y).scores_.min() > 0


class SeedSetFirst(hk.KNNClassifier):
    def __init__(self, random_state=None):
        self.random_state = random_state
        super().__init__(4)


class SeedSetLast(hk.KNNClassifier):
    def __init__(self, random_state=None):
        super().__init__(4)
        self.random_state = random_state


class NoParameters(hk.KNNClassifier):
    def __init__(self):
        self.n_neighbors = 4


@pytest.mark.parametrize("model", [SeedSetFirst("its own"), SeedSetLast(7), NoParameters()])
def test_a_subclass_keeps_its_own_random_state_and_draws_nothing(model, ternary):
    X, y = ternary
    fitted = clone(model).fit(X, y)
    assert fitted.get_params() == model.get_params()
    assert np.array_equal(fitted.predict(X), hk.KNNClassifier(4).fit(X, y).predict(X))
    scores = hk.compare((X, y), [model, hk.KNNClassifier(4)], cv=3).scores.accuracy
    assert sorted(scores)[::2] == sorted(scores)[1::2]
