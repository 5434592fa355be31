"""The estimators as scikit-learn's users meet them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import hubkit as hk
from hubkit.learn._names import METHODS
from tests.learn.samples import sample

ESTIMATORS = [
    *(hk.classifier(name) for name in ("knn", "whw-knn", "h-fnn", "whiknn", "fuzzy-knn", "nhbnn")),
    hk.HIKNNClassifier(metric="precomputed"),
    hk.HIKNNClassifier(reduction=hk.NICDM(3)),
    hk.FRNNClassifier(),
    hk.classifier("auto-knn"),
    *map(hk.classifier, ("aknn", "nwknn", "frovoco")),
    *(hk.HubnessRegressor(method=method) for method in ("ewknn", "ecknn", "ewcknn")),
    *map(hk.OneClassNeighbors, ("alp", "lnnd")),
    hk.EditedSelector(),
    hk.CondensedSelector(0.99),
    hk.FuzzyRoughFeatureSelector(),
    hk.FuzzyRoughFeatureSelector(weights="quantifier"),
    hk.FRNNRegressor(),
    hk.HubClustering(3),
    hk.HubClustering(3, method="k-hubs"),
    hk.AntiHubDetector(),
    hk.AntiHubDetector(method="antihub2", novelty=True),
    hk.InsightSelector(),
    hk.FuzzyRoughSelector(),
]


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimator_checks(estimator):
    check_estimator(estimator, on_skip=None)
    if estimator.metric != "precomputed":
        check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.slow
def test_nnd_fails_only_the_check_that_wants_outliers_among_its_training_rows():
    results = check_estimator(hk.OneClassNeighbors("nnd"), on_skip=None, on_fail=None)

    failed = {result["check_name"] for result in results if result["status"] == "failed"}
    assert failed == {"check_outliers_train"}  # each of those rows is at distance 0 from itself


@pytest.mark.parametrize(("power", "weights"), [(0, "uniform"), (1, "distance")])
def test_knn_equals_scikit_learns(power, weights):
    X, y, queries = sample(0)
    y[1] = y[0]
    assert_allclose(
        hk.KNNClassifier(distance_power=power).fit(X, y).predict_proba(queries),
        KNeighborsClassifier(weights=weights, p=1).fit(X, y).predict_proba(queries),
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", METHODS)
def test_frames_text_labels_and_sparse_or_integer_rows_change_nothing(name):
    X, y, queries = sample(1)
    expected = hk.classifier(name).fit(X, y).predict_proba(queries)
    words = np.array(["ant", "bee", "cat"])
    frame, new = (pd.DataFrame(rows, columns=[*"abc"]) for rows in (X, queries))
    for labels in (words[y].tolist(), pd.Series(words[y]), pd.Series(words[y], dtype="category")):
        model = hk.classifier(name).fit(frame, labels)
        assert_array_equal(model.predict(new), words[expected.argmax(axis=1)])
    for convert in (sparse.csr_matrix, sparse.coo_array, np.uint8, np.float32, np.asfortranarray):
        found = hk.classifier(name).fit(convert(X), y).predict_proba(convert(queries))
        assert_allclose(found, expected, atol=1e-14)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"frnn-owa", "frovoco", "auto-knn"}))
def test_cross_validation_slices_precomputed_distances(name):
    X, y, _ = sample(1)
    model, distances = hk.classifier(name, metric="precomputed"), cdist(X, X, "cityblock")
    assert_array_equal(
        cross_val_predict(model, distances, y, cv=3, method="predict_proba"),
        cross_val_predict(hk.classifier(name), X, y, cv=3, method="predict_proba"),
    )


@pytest.mark.parametrize("name", ["wh-fnn", "frnn-owa"])
def test_grid_search_over_a_pipeline(name):
    X, y, _ = sample(0)

    def pipeline(**options):
        return make_pipeline(StandardScaler(), hk.classifier(name, **options))

    grid = {f"{pipeline().steps[1][0]}__n_neighbors": [1, 9]}
    options = {"cv": 3, "scoring": "neg_log_loss"}
    found = GridSearchCV(pipeline(), grid, **options).fit(X, y).cv_results_["mean_test_score"]
    expected = [cross_val_score(pipeline(n_neighbors=k), X, y, **options).mean() for k in (1, 9)]
    assert found.tolist() == expected and found[0] != found[1]


@pytest.mark.parametrize("name", ["knn", "hiknn"])
def test_a_memory_mapped_file_is_not_copied(name, tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "X.npy", rng.random((400, 5000), np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = hk.classifier(name).fit(X, np.arange(400) % 2)
    assert np.shares_memory(model._searcher.source.items, X)


def test_many_small_classes_need_no_table_of_all_pairs(monkeypatch):
    monkeypatch.setattr("hubkit.learn.fuzzy_rough._ranges.BATCH_ENTRIES", 2**17)
    X = np.random.default_rng(0).random((2000, 2))
    model = hk.FRNNClassifier(100, cache=False).fit(X, np.arange(2000) % 20)
    model.predict(X[:100])
    tracemalloc.start()
    model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000**2 / 3


def test_pandas_integer_labels_stay_integers():
    X, y, _ = sample(0)
    labels = pd.Series(2**60 + y, dtype="Int64")
    assert hk.KNNClassifier().fit(X, labels).classes_.tolist() == [2**60, 2**60 + 1, 2**60 + 2]
