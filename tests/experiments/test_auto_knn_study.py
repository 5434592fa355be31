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
    result = hk.compare(sets, methods, cv=2, ties="random")
    mean = 100 * result.scores.query("method == 'auto-knn'")["accuracy"].mean()

    means, tests = accuracies(result), contrasts(result)

    assert list(means.index) == ["b", "a", "mean"]
    assert means.loc["mean", "auto-knn"] == pytest.approx(mean)
    assert tests.loc["svm", "mean difference"] == pytest.approx(mean - 100 / 3)
    assert tests.loc["svm", "better / equal / worse"] == "2 / 0 / 0"
