import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.model_selection import StratifiedKFold, cross_val_score

import hubkit as hk
from hubkit.learn import METHODS, Depths, GraphClassifier, family_of
from hubkit.learn._classifier import Prediction


class LastNeighbor(GraphClassifier):
    """Predicts the label of the k-th neighbour, with no vote table."""

    _fitted_attribute = "classes_"

    def __init__(
        self, n_neighbors=3, *, metric="manhattan", backend="exact", cache=True, n_jobs=None
    ):
        self.n_neighbors = n_neighbors
        self._set_search(metric, backend, cache, n_jobs)

    def fit(self, X, y):
        self._searcher = self._search().fit(self._training_rows(X))
        self.classes_, self._codes = np.unique(y, return_inverse=True)
        return self

    def _check_parameters(self):
        pass

    def _prediction(self, X, *, with_recall=False):
        graph = self._searcher.graph(self.n_neighbors, self._query_rows(X))
        return read_last(graph, self._codes, with_recall)

    def _fold_depths(self):
        return Depths(test=self.n_neighbors)

    @classmethod
    def _fold_predictions(cls, estimators, fold, search, with_recall):
        for place, estimator in enumerate(estimators):
            graph = fold.test_graph(search, estimator.n_neighbors)
            yield place, read_last(graph, fold.codes, with_recall)


def read_last(graph, codes, with_recall):
    found = codes[graph.indices[:, -1]]
    return Prediction(found, np.eye(codes.max() + 1)[found], graph.recall if with_recall else None)


def sample(n_rows, n_features):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    return rng.normal(size=(n_rows, n_features)) + y[:, None] / 2, y


def summary(tmp_path, X, y, method):
    np.savetxt(tmp_path / "rows.csv", np.c_[X, y], fmt="%.17g", delimiter=",")
    return hk.predict_file(*[tmp_path / "rows.csv"] * 2, io.StringIO(), method=method)


def test_a_new_kind_of_classifier_is_a_class_and_a_line(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, "last", (LastNeighbor, {}))
    (X, y), cv = sample(60, 3), StratifiedKFold(4)
    expected = cross_val_score(LastNeighbor(4), X, y, cv=cv)
    assert summary(tmp_path, X, y, "last")["recall"] == 1
    monkeypatch.setattr(LastNeighbor, "fit", None)  # the shared graph must serve every fold

    scores = hk.compare((X, y), ["knn", "last"], n_neighbors=4, cv=cv).scores
    tuned = hk.compare((X, y), "last", n_neighbors="auto", cv=cv).scores

    assert_allclose(scores[scores["method"] == "last"]["accuracy"], expected)
    assert len(tuned) == 4


def test_a_subclass_that_predicts_in_its_own_way_has_no_family():
    class Own(hk.KNNClassifier):
        def _prediction(self, X, *, with_recall=False):
            return super()._prediction(X[::-1])

    assert family_of(hk.KNNClassifier()) is hk.NeighborClassifier
    assert family_of(Own()) is None


@pytest.mark.parametrize("name", ["knn", "frnn-owa"])
def test_a_file_gets_the_recall_that_the_classifier_measures(name, tmp_path):
    pytest.importorskip("faiss")
    X, y = sample(400, 30)
    rough = hk.classifier(name, backend=hk.FaissHNSW(M=3, ef_construction=10, ef=2), n_jobs=1)

    recall = summary(tmp_path, X, y, rough)["recall"]

    assert 0 < recall < 1
    assert recall == rough.fit(X, y).measure_recall(X)
    assert summary(tmp_path, X, y, name)["recall"] == 1
