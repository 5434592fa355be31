import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hubkit as hk
from tests.learn.folds import predict_on_fold
from tests.learn.samples import sample


def wide_sample(sizes):
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return rng.normal(size=(len(y), 30)), y, rng.normal(size=(60, 30))


def test_approximate_search_reports_its_recall_and_survives_pickling():
    X, y, queries = wide_sample([700, 600])
    rough = hk.FaissHNSW(M=3, ef_construction=10, ef=10)
    model = hk.FRNNClassifier(10, backend=rough, cache=False).fit(X, y)
    exact = hk.FRNNClassifier(10).fit(X, y)

    found, true = (next(m._by_class.nearest(queries, 10))._distances for m in (model, exact))
    recall = np.mean([np.isin(a, b) for a, b in zip(found, true, strict=True)])
    assert recall < 0.9 and exact.measure_recall(queries) == 1
    assert model.measure_recall(queries) == pytest.approx(recall, abs=0.02)
    assert (model.upper_approximation(queries) <= exact.upper_approximation(queries)).all()
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict_proba(queries), model.predict_proba(queries))


def test_an_approximate_fold_equals_each_estimator():
    X, y, queries = wide_sample([300, 200, 3])
    rough = hk.FaissHNSW(M=3, ef_construction=10, ef=2)
    models = [hk.FRNNClassifier(k, backend=rough) for k in (2, 25)]
    predictions = predict_on_fold(models, X, y, queries)
    for model, prediction in zip(models, predictions, strict=True):
        assert_array_equal(prediction.probabilities, model.fit(X, y).predict_proba(queries))


def test_approximate_search_takes_many_small_classes():
    X, y, queries = wide_sample([1, 2, 5, 19, 25] * 20)
    model = hk.FRNNClassifier(backend="faiss").fit(X, y)
    assert_array_equal(
        model.predict_proba(queries), hk.FRNNClassifier().fit(X, y).predict_proba(queries)
    )


def test_a_backend_refuses_its_missing_metric_even_if_all_classes_are_small():
    pytest.importorskip("hnswlib", reason="needs hnswlib")
    with pytest.raises(ValueError, match="(?i)manhattan"):
        hk.FRNNClassifier(backend="hnswlib").fit(*sample(0)[:2])


@pytest.mark.parametrize("name", ["knn", "whiknn"])
def test_a_voting_classifier_uses_its_backend_and_survives_pickling(name):
    X, y, queries = wide_sample([700, 600])
    model = hk.classifier(name, backend=hk.FaissHNSW(M=3, ef_construction=10, ef=10), cache=False)
    found = model.fit(X, y).predict_proba(queries)
    assert model.measure_recall(queries) < 0.9
    assert (found != hk.classifier(name).fit(X, y).predict_proba(queries)).any()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), found)


@pytest.mark.parametrize("backend", ["faiss", "hnswlib"])
@pytest.mark.parametrize(
    ("kind", "result"),
    [
        (hk.FRNNRegressor, lambda model, X: model.predict(X)),
        (hk.HubClustering, lambda model, _: model.labels_),
        (hk.AntiHubDetector, lambda model, _: model.outlier_scores_),
        (hk.InsightSelector, lambda model, _: model.sample_indices_),
        (hk.FuzzyRoughSelector, lambda model, _: model.sample_indices_),
    ],
)
def test_the_other_estimators_take_a_backend(backend, kind, result):
    pytest.importorskip(backend)
    X, y, queries = (part[:, :4] if part.ndim == 2 else part for part in wide_sample([40, 40]))
    found, exact = (kind(metric="euclidean", backend=b).fit(X, y) for b in (backend, "exact"))
    assert_array_equal(result(found, queries), result(exact, queries))


@pytest.mark.parametrize("name", ["knn", "frnn-owa"])
def test_predicting_does_not_pay_for_measuring_recall(name, monkeypatch):
    X, y, queries = wide_sample([200, 200])
    model = hk.classifier(name, backend="faiss").fit(X, y)
    monkeypatch.setattr("hubkit.neighbors.backends._gate.search_exactly", None)
    monkeypatch.setattr("hubkit.neighbors.backends._recall.search_exactly", None)
    assert len(model.predict(queries)) == len(queries)
    with pytest.raises(TypeError):
        model.measure_recall(queries)
