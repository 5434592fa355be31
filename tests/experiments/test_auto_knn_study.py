"""The tables of the study of auto-knn."""

import pytest
from sklearn.dummy import DummyClassifier

import hubkit as hk
from experiments.auto_knn import accuracies, contrasts
from tests.learn.test_auto_knn import blobs


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*never predicts")
def test_the_tables_set_auto_knn_against_each_rival():
    sets = {name: blobs(60, seed=seed) for seed, name in enumerate("ba")}
    methods = {"svm": DummyClassifier(), "forest": DummyClassifier(), "auto-knn": "auto-knn"}
    by_set = {name: hk.compare(data, methods, cv=2, ties="random") for name, data in sets.items()}
    mean = 50 * sum(r.scores.query("method == 'auto-knn'").accuracy.mean() for r in by_set.values())

    means, tests = accuracies(by_set), contrasts(by_set)

    assert list(means.index) == ["b", "a", "mean"]
    assert means.loc["mean", "auto-knn"] == pytest.approx(mean)
    assert tests.loc["svm", "mean difference"] == pytest.approx(mean - 100 / 3)
    assert tests.loc["svm", "better / equal / worse"] == "2 / 0 / 0"
