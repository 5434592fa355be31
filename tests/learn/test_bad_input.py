import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import NotFittedError

import hubkit as hk
from tests.learn.samples import sample

X, Y, QUERIES = sample(0)


def with_value(value):
    rows = X.copy()
    rows[7] = value
    return rows


@pytest.mark.parametrize("name", ["knn", "hiknn", "frnn-owa"])
@pytest.mark.parametrize(
    ("rows", "labels", "options", "message"),
    [
        (with_value(np.nan), Y, {}, "NaN.*row 7"),
        (with_value(np.inf), Y, {}, "inf.*row 7"),
        (with_value(0), Y, {"metric": "cosine"}, "(?i)row 7"),
        (X, Y[1:], {}, r"\(44,\) but there are 45 rows"),
        (X, ["a"] * 45, {}, "only one class, 'a'"),
        (X, ["a", "b"] * 22 + [np.nan], {}, "missing in row 44"),
        (X, ["a", "b"] * 22 + [None], {}, "missing in row 44"),
        (X, X[:, 0], {}, "continuous"),
        (X, Y, {"n_neighbors": 0}, "n_neighbors must be .* got 0"),
        (X, Y, {"n_neighbors": 2.5}, "n_neighbors must be .* got 2.5"),
        (X, Y, {"metric": "taxi"}, "taxi"),
        (X, Y, {"backend": "magic"}, "magic"),
    ],
)
def test_fit_refuses_in_one_line(name, rows, labels, options, message):
    with pytest.raises(ValueError, match=message) as error:
        hk.classifier(name, **options).fit(rows, labels)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("name", ["knn", "frnn-owa"])
def test_predict_refuses(name):
    with pytest.raises(NotFittedError):
        hk.classifier(name).predict(QUERIES)
    model = hk.classifier(name, metric="cosine").fit(X, Y)
    for rows, message in [
        (X[:, :2], "2 features"),
        (with_value(np.nan), "NaN.*row 7"),
        (with_value(0), "(?i)row 7"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(rows)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (hk.KNNClassifier(46), "n_neighbors=46 .* n_samples=45; lower"),
        (hk.FuzzyKNNClassifier(45), "n_neighbors=45"),
        (hk.KNNClassifier(distance_power=-1), "distance_power .* at least 0, got -1"),
        (hk.KNNClassifier(distance_power=np.nan), "distance_power"),
        (hk.KNNClassifier(distance_power=2, metric="inner_product"), "distance_power=0"),
        (hk.HWKNNClassifier(occurrence_weights="relative", metric="inner_product"), "'uniform'"),
        (hk.HWKNNClassifier(occurrence_weights="near"), "occurrence_weights .*'near'"),
        (hk.HFNNClassifier(theta="2"), "theta must be a number"),
        (hk.HFNNClassifier(smoothing=-1), "smoothing"),
        (hk.HFNNClassifier(antihub_estimate="local"), "local1, local2; got 'local'"),
        (hk.NHBNNClassifier(a=2), "a must be a number from 0 to 1"),
        (hk.FRNNClassifier(weights="linear"), "additive.*got 'linear'"),
        (hk.FRNNClassifier(weights=[2, 1]), "2 entries but n_neighbors=20"),
        (hk.FRNNClassifier(2, weights=[2, -1]), "non-negative"),
        (hk.FRNNClassifier(2, weights=[0, 0]), "positive sum"),
        (hk.FRNNClassifier(weights=None), "got None"),
        (hk.FRNNClassifier(approximation="both"), "mean, upper, lower"),
        (hk.FRNNClassifier(metric="precomputed"), "no largest value"),
        (hk.FRNNClassifier(metric="mahalanobis"), "no largest value"),
        (hk.FRNNClassifier(metric="inner_product"), "no largest value"),
        (hk.FRNNClassifier(metric=lambda a, b: 0), "no largest value"),
        (hk.FRNNRegressor(46), "n_neighbors=46 but n_samples=45"),
        (hk.HubClustering(46), "n_clusters=46 but n_samples=45"),
        (hk.HubClustering(method="kmeans"), "k-hubs, ghpc, ghpkm"),
        (hk.HubClustering(2, init=[0, 45]), "2 row numbers"),
        (hk.HubClustering(2, init="random"), "2 row numbers"),
        (hk.HubClustering(max_iter=0), "max_iter"),
        (hk.HubClustering(weighted_occurrences="uniform"), "True or False"),
        (hk.HubClustering(metric="inner_product"), "distance to a centre"),
        (hk.HubClustering(metric="precomputed"), "no means"),
        (hk.AntiHubDetector(contamination=0), "above 0"),
        (hk.AntiHubDetector(method="lof"), "antihub, antihub2"),
        (hk.InsightSelector(n_keep=46), "n_keep=46"),
        (hk.InsightSelector(coverage=70), "coverage"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bad_parameters_are_refused_at_fit(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(abs(X), Y)


@pytest.mark.parametrize("name", ["hiknn", "frnn-owa"])
def test_a_failed_refit_does_not_mix_two_models(name):
    model = hk.classifier(name).fit(X, Y)
    with pytest.raises(ValueError):
        model.fit(X[:, :2], Y[1:])
    with pytest.raises(NotFittedError):
        model.predict(QUERIES[:, :2])


def test_classifier_names():
    assert hk.classifier("WH-FNN", n_neighbors=30).get_params() == (
        hk.HFNNClassifier(30, occurrence_weights="relative").get_params()
    )
    with pytest.raises(ValueError, match="knn, dw-knn.*got 'svm'"):
        hk.classifier("svm")
    with pytest.raises(ValueError, match="knn has no parameter 'theta'"):
        hk.classifier("knn", theta=1)


def test_hiknn_refuses_weights_that_make_information_negative():
    X, y = [[0], [1], [3], [7]], [0, 1, 0, 0]  # at k = 2, two points are in all three other lists
    with pytest.raises(ValueError, match="6 occurrences, .* at most 3 among 4 rows"):
        hk.HIKNNClassifier(2, occurrence_weights=lambda d: 2 * np.ones_like(d)).fit(X, y)
    model = hk.HIKNNClassifier(2, occurrence_weights=np.ones_like).fit(X, y)
    assert model.predict_proba([[0.4]])[0, 0] == pytest.approx(0.735836, abs=1e-6)


def test_masked_values_and_a_missing_label_in_a_tuple_are_refused():
    with pytest.raises(ValueError, match="NaN in row 7"):
        hk.KNNClassifier().fit(np.ma.masked_equal(with_value(-999), -999), Y)
    with pytest.raises(ValueError, match="missing in row 44"):
        hk.KNNClassifier().fit(X, ("a", "b") * 22 + (np.nan,))


@pytest.mark.parametrize("convert", [np.array, sparse.csr_array])
@pytest.mark.parametrize("value", [1e100, -1e149])
def test_a_query_that_scaling_overflows_is_named_by_its_own_row(convert, value, monkeypatch):
    monkeypatch.setattr("hubkit.learn.fuzzy_rough._ranges.BATCH_ENTRIES", 135)
    model = hk.FRNNClassifier().fit(convert(X * 1e-170), Y)
    queries = X * 1e-170
    queries[7, 1] = value
    with pytest.raises(ValueError, match="Row 7 of X is over 1e.150 times the training range"):
        model.predict(convert(queries))
