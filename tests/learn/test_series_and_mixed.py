"""Every estimator gives under DTW, HEOM, Gower and HVDM what it gives on their distances."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

import hubkit as hk

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")
N = 60
y = np.arange(N) % 3
CV = StratifiedKFold(3, shuffle=True, random_state=0)


def sample(kind):
    rng = np.random.default_rng(0)
    if kind in ("heom", "gower", "hvdm"):
        soil = np.array(["clay", "loam", "sand"])[(y + (rng.random(N) < 0.3)) % 3]
        frame = pd.DataFrame({"a": rng.normal(y), "b": rng.normal(size=N), "soil": soil})
        return frame.mask(rng.random(frame.shape) < [0, 0.1, 0.1]), kind
    lengths = rng.integers(8, 16, N) if "ragged" in kind else [12] * N
    channels = (2,) if "channels" in kind else ()
    series = [rng.normal(c / 2, size=(*channels, n)) for c, n in zip(y, lengths, strict=True)]
    return series if "ragged" in kind else np.array(series), "dtw"


SERIES = ["plain", "channels", "ragged", "ragged channels"]
VOTERS = ["knn", "dw-knn", "hw-knn", "h-fnn", "hiknn", "whiknn", "nhbnn", "aknn", "nwknn"]
LABELLED = [(hk.classifier(name, n_neighbors=4), "predict_proba") for name in VOTERS]
LABELLED += [
    (hk.KNNClassifier(4, reduction=name), "predict_proba")
    for name in ("nicdm", "mp_empirical", "simhub", "csls")
]
LABELLED += [
    (each, "sample_indices_")
    for each in (hk.InsightSelector(), hk.EditedSelector(), hk.CondensedSelector(0.5))
]
UNLABELLED = [
    (hk.HubnessRegressor(), "predict"),
    (hk.OneClassNeighbors(), "score_samples"),
    (hk.AntiHubDetector(5), "outlier_scores_"),
    (hk.HubClustering(3, method="ghpc"), "predict"),
    (hk.NeighborsTransformer(3), "transform"),
]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["plain", "ragged channels", "heom", "gower", "hvdm"])
def test_estimators_agree_with_precomputed_distances(kind):
    X, name = sample(kind)
    train, test, labels = X[:45], X[45:], y[:45]
    metric = hk.neighbors.resolve_metric(name).fit(train, labels)
    square, across = metric.pairwise(train, train), metric.pairwise(test, train)
    for estimator, output in LABELLED + ([] if kind == "hvdm" else UNLABELLED):
        results = []
        for given, rows, queries in [(name, train, test), ("precomputed", square, across)]:
            model = clone(estimator).set_params(metric=given).fit(rows, labels)
            result = getattr(pickle.loads(pickle.dumps(model)), output)
            result = result(queries) if callable(result) else result
            results.append(result.toarray() if output == "transform" else result)
        np.testing.assert_allclose(*results, rtol=1e-12, err_msg=repr(estimator))


@pytest.mark.slow
@pytest.mark.parametrize("kind", SERIES)
def test_compare_equals_cross_val_score(kind):
    X, metric = sample(kind)[0], hk.DTW(2)
    methods = {name: hk.classifier(name, n_neighbors=3, metric=metric) for name in VOTERS[::4]}
    methods["reduced"] = hk.KNNClassifier(3, metric=metric, reduction="nicdm")
    methods["drawn"] = hk.KNNClassifier(2, metric="dtw", ties="random")
    result = hk.compare((X, y), methods, cv=CV, impute="mean")
    for name, model in methods.items():
        scores = result.scores[result.scores["method"] == name]["accuracy"]
        assert scores.tolist() == cross_val_score(model, X, y, cv=CV).tolist()


def test_a_list_of_pairs_is_not_taken_for_series():
    pairs = [(sample(kind)[0], list(y)) for kind in ("ragged channels", "ragged")]
    result = hk.compare(pairs, "knn", metric="dtw", n_neighbors="auto", cv=2)
    assert result.datasets[["n_rows", "n_features"]].to_numpy().tolist() == [[N, 30], [N, 15]]
    assert result.datasets["hash"].nunique() == 2


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("n_selectors", [1, 2])
def test_selectors_in_a_pipeline_under_dtw_and_on_its_distances(n_selectors, form):
    pipelines = pytest.importorskip("imblearn.pipeline")
    X = sample("ragged channels")[0]

    def pipeline(metric):
        selectors = [hk.EditedSelector(metric=metric), hk.InsightSelector(metric=metric)]
        last = hk.HIKNNClassifier(3, metric=metric)
        return pipelines.make_pipeline(*selectors[-n_selectors:], last)

    expected = cross_val_score(pipeline("dtw"), X, y, cv=CV, error_score="raise").tolist()
    square = hk.DTW().pairwise(X, X)
    assert cross_val_score(pipeline("precomputed"), square, y, cv=CV).tolist() == expected
    for data, metric in [(X, "dtw"), (form(square), "precomputed")]:
        result = hk.compare((data, y), {"pipeline": pipeline(metric)}, cv=CV)
        assert result.scores["accuracy"].tolist() == expected


def test_another_librarys_classifier_follows_a_selector_on_distances():
    make_pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    X = sample("ragged")[0]
    square, selector = hk.DTW().pairwise(X, X), hk.InsightSelector(metric="precomputed")
    nearest, machine = KNeighborsClassifier(1, metric="precomputed"), SVC(kernel="precomputed")

    def kernel(distances):
        return np.exp(-distances / 4)

    def by_hand(model, convert=np.asarray, cut=True):
        scores = []
        for train, test in CV.split(square, y):
            kept = train[selector.fit(square[np.ix_(train, train)], y[train]).sample_indices_]
            values = convert(square[:, kept if cut else train])
            scores.append(model.fit(values[kept], y[kept]).score(values[test], y[test]))
        return scores

    plain = make_pipeline(selector, nearest)
    cut = make_pipeline(selector, hk.KeptColumns(), nearest)
    cases = [
        (plain, by_hand(nearest)),
        (cut, by_hand(nearest)),
        (GridSearchCV(plain, {"kneighborsclassifier__n_neighbors": [1]}, cv=2), by_hand(nearest)),
        (make_pipeline(selector, FunctionTransformer(kernel), machine), by_hand(machine, kernel)),
        (make_pipeline(selector, SVC()), by_hand(SVC(), cut=False)),  # distances as features
    ]
    for model, expected in cases:
        result = hk.compare((square, y), {"pipeline": model}, cv=CV)
        assert result.scores["accuracy"].tolist() == expected
    result = hk.compare((pd.DataFrame(square), y), {"pipeline": plain}, cv=CV)
    assert result.scores["accuracy"].tolist() == by_hand(nearest)
    assert len(plain.steps) == 2
    assert cross_val_score(cut, square, y, cv=CV).tolist() == by_hand(nearest)
    assert np.array_equal(hk.KeptColumns().fit_transform(square[:9]), square[:9])


def test_kept_distances_may_still_be_cut_by_hand():
    X = sample("plain")[0]
    square, selector = hk.DTW().pairwise(X, X), hk.InsightSelector(metric="precomputed")
    rows, labels = selector.fit_resample(square, y)
    kept, model = selector.sample_indices_, hk.KNNClassifier(1, metric="precomputed")
    assert np.array_equal(rows, square[kept])
    expected = model.fit(rows, labels).predict(square)
    assert np.array_equal(model.fit(rows[:, kept], labels).predict(square[:, kept]), expected)
    with pytest.raises(ValueError, match="square"):  # its rows no longer match the mark
        model.fit(rows[::-1], labels[::-1])


def test_centres_have_the_shape_of_the_series():
    X = sample("channels")[0]
    model = hk.HubClustering(3, metric="dtw").fit(X)
    means = [X[model.labels_ == cluster].mean(axis=0) for cluster in range(3)]
    np.testing.assert_allclose(model.cluster_centers_, means)
    assert np.array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("kind", SERIES)
def test_analyze_counts_the_lists_of_the_distances(kind):
    X = sample(kind)[0]
    found = hk.analyze(hk.Dataset(X, y), metric="dtw")
    expected = hk.analyze(hk.DTW().pairwise(X, X), y, metric="precomputed")
    assert found.measures == expected.measures
    assert found.dimension == expected.dimension


@pytest.mark.parametrize("metric", ["dtw", hk.DTW(3), hk.HVDM()])
def test_the_default_methods_leave_out_what_cannot_run(metric):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = hk.compare((sample("plain")[0], y), metric=metric, cv=2)
    assert "hiknn" in result.methods
    assert any("Left out" in str(each.message) and "frnn" in str(each.message) for each in caught)


@pytest.mark.parametrize(
    ("kind", "call", "message"),
    [
        ("ragged", lambda X: hk.KNNClassifier().fit(X, y), "metric='dtw'"),
        ("channels", lambda X: hk.KNNClassifier().fit(X, y), "metric='dtw'"),
        ("channels", lambda X: hk.compare((X, y), "knn", impute="mean"), "metric='dtw'"),
        ("ragged", lambda X: hk.compare((X, y), "knn", metric="heom"), "metric='dtw'"),
        ("ragged", hk.analyze, "metric='dtw'"),
        ("ragged", lambda X: hk.AutoKNNClassifier().fit(X, y), "holds series"),
        ("plain", lambda X: hk.compare((X, y), "knn", metric="dtw", scale="minmax"), "time step"),
        ("ragged", lambda X: hk.compare((X, y), "knn", metric="dtw", scale="minmax"), "time step"),
        ("plain", lambda X: hk.FRNNClassifier(metric="dtw").fit(X, y), "no largest value"),
        ("plain", lambda X: hk.FRNNRegressor(metric="dtw").fit(X, y), "no largest value"),
        ("plain", lambda X: hk.DisSimLocal(metric="dtw").fit(X), "Euclidean distance only"),
        ("ragged", lambda X: hk.HubClustering(metric="dtw").fit(X), "method='ghpc'"),
        ("gower", lambda X: hk.HubClustering(metric="gower").fit(X), "method='ghpc'"),
        ("hvdm", lambda X: hk.HubnessRegressor(metric="hvdm").fit(X, y), "metric='heom'"),
    ],
)
def test_what_has_no_meaning_is_refused(kind, call, message):
    with pytest.raises(ValueError, match=message):
        call(sample(kind)[0])


def test_a_gap_is_not_imputed():
    X = sample("plain")[0]
    X[7, 3] = np.nan
    with pytest.raises(ValueError, match="Series 7 of X has a gap"):
        hk.compare((X, y), "knn", metric="dtw", impute="mean")


@pytest.mark.filterwarnings("error:X has feature names")
def test_a_method_fitted_on_each_fold_gets_training_and_test_rows_in_one_form():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.random(N), "kind": rng.choice(["a", "b"], N)})
    model = hk.FROVOCOClassifier(metric="gower")

    result = hk.compare((frame, y), [model], metric="gower", cv=CV)

    assert result.scores["accuracy"].tolist() == cross_val_score(model, frame, y, cv=CV).tolist()
