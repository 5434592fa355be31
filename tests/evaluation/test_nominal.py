"""Nominal features and gaps through compare, analyze, predict_file and the command line."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from hubkit.analysis import survey
from hubkit.neighbors import resolve_metric
from hubkit.preprocessing import Preprocessor, preprocessing_steps

CV = StratifiedKFold(3, shuffle=True, random_state=0)
KINDS = {"heom": hk.HEOM, "gower": hk.Gower, "hvdm": hk.HVDM}
WORDS = ["soil", "shade", "plot"]


def plants(gaps=0.0, n_rows=90, n_plots=5):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "height": rng.normal(50, 9, n_rows).round(3),
            "soil": rng.choice(["clay", "loam", "sand"], n_rows),
            "width": rng.normal(0, 0.1, n_rows).round(5),
            "shade": rng.choice(["no", "yes"], n_rows, p=[0.8, 0.2]),
            "plot": [f"p{plot}" for plot in rng.integers(n_plots, size=n_rows)],
        }
    )
    odds = (frame["soil"] == "clay") + (frame["height"] - 50) / 9 + rng.normal(size=n_rows)
    return frame.mask(rng.random(frame.shape) < gaps), np.where(odds > 0.3, "fern", "moss")


@pytest.fixture
def saved(tmp_path):
    def save(frame, y, name="plants.csv"):
        frame.assign(label=y).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return save


def scores(data, method, **options):
    result = hk.compare(data, [method], cv=CV, scoring="auc", **options)
    return result.scores["auc"].tolist()


def folds(model, X, y):
    return pytest.approx(cross_val_score(model, X, y, cv=CV, scoring="roc_auc"), abs=1e-12)


def mismatches(frame):
    words = frame[WORDS].to_numpy(object)
    return (words[:, None] != words).sum(axis=2)


def test_a_data_set_knows_its_nominal_columns(saved):
    data = hk.load(saved(*plants(0.1)))

    assert data.nominal == [[1, 2, 3], [5], [6, 7, 8, 9, 10]]
    assert hk.load("iris").nominal == []


@pytest.mark.parametrize("scale", ["minmax", "standard"])
@pytest.mark.parametrize("power", [1, 2, 3])
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_mismatch_counts_one_under_every_scaling(saved, scale, power, layout):
    frame, y = plants()
    data, numbers = hk.load(saved(frame, y)), frame[["height", "width"]].to_numpy()
    X, metric = layout(data.X), resolve_metric(hk.Minkowski(power))
    steps = preprocessing_steps(X, None, scale, data.nominal)

    rows = Preprocessor(steps, X, nominal=data.nominal, metric=metric).train

    rows = rows.toarray() if sparse.issparse(rows) else rows
    numbers = numbers / (np.ptp(numbers, axis=0) if scale == "minmax" else numbers.std(axis=0))
    expected = cdist(numbers, numbers, "minkowski", p=power) ** power + mismatches(frame)
    np.testing.assert_allclose(cdist(rows, rows, "minkowski", p=power) ** power, expected)


@pytest.mark.parametrize("impute", ["mean", SimpleImputer()], ids=["by name", "the user's"])
@pytest.mark.filterwarnings("ignore:Skipping features")
def test_an_empty_column_that_imputation_drops_moves_the_nominal_ones(saved, impute):
    data = hk.load(saved(*plants(0.05)))
    wider = replace(
        data,
        X=np.column_stack([np.full(90, np.nan), data.X]),
        nominal=[[column + 1 for column in feature] for feature in data.nominal],
    )

    for method in ("dw-knn", "frnn-owa"):
        expected = scores(data, method, impute="mean", scale="standard")
        assert scores(wider, method, impute=impute, scale="standard") == pytest.approx(expected)


@pytest.mark.parametrize(("plain", "mixed"), [("manhattan", "gower"), ("euclidean", "heom")])
def test_range_scaling_agrees_with_the_mixed_metrics_on_complete_rows(saved, plain, mixed):
    frame, y = plants(n_plots=30)  # some categories are in no training fold
    path = saved(frame, y)
    data = hk.load(path)
    frnn = hk.FRNNClassifier(metric=plain)

    for method in ("dw-knn", "frnn-owa"):
        expected = folds(hk.classifier(method, metric=mixed), frame, y)
        assert scores(data, method, metric=plain, scale="minmax") == expected
        assert scores(data, (method, {"metric": plain}), scale="minmax") == expected
    for given in (frnn, make_pipeline(frnn)):
        assert scores(data, given) == expected
    told = hk.FRNNClassifier(metric=plain, nominal=data.nominal).fit(data.X[:40], y[:40])
    on_frame = hk.FRNNClassifier(metric=mixed).fit(frame[:40], y[:40])
    np.testing.assert_allclose(
        told.upper_approximation(data.X[40:]), on_frame.upper_approximation(frame[40:])
    )
    [analysis] = survey([data], [5], scale="minmax", metric=plain).analyses
    counts = hk.analyze(frame, y, n_neighbors=5, metric=mixed).points["occurrences"]
    assert analysis.points["occurrences"].equals(counts)


@pytest.mark.parametrize(
    ("method", "metric", "gaps"),
    [("dw-knn", "manhattan", 0), ("frnn-owa", "manhattan", 0), ("frnn-owa", "gower", 0.1)],
)
def test_predict_file_reads_nominal_features_as_one(saved, tmp_path, method, metric, gaps):
    frame, y = plants(gaps)
    files = saved(frame[:60], y[:60]), saved(frame[60:], y[60:], "test.csv"), tmp_path / "out.csv"

    hk.predict_file(*files, method=hk.classifier(method, metric=metric), scale="minmax")

    model = hk.classifier(method, metric="gower").fit(frame[:60], y[:60])
    np.testing.assert_allclose(
        pd.read_csv(files[2])["p_fern"], model.predict_proba(frame[60:])[:, 0]
    )


@pytest.mark.parametrize("method", ["dw-knn", "frnn-owa"])
def test_without_nominal_the_first_releases_numbers_return(saved, method):
    data = hk.load(saved(*plants()))
    every_column_scaled = folds(
        make_pipeline(MinMaxScaler(), hk.classifier(method)), data.X, data.y
    )

    assert scores(replace(data, nominal=[]), method, scale="minmax") == every_column_scaled
    assert scores(data, method, scale="minmax") != every_column_scaled


def test_frnn_finds_the_nominal_columns_behind_a_users_scaler(saved):
    data = hk.load(saved(*plants()))
    scaled = make_pipeline(MinMaxScaler(), hk.FRNNClassifier())

    assert scores(data, scaled) == pytest.approx(scores(data, "frnn-owa"))


def test_a_replaced_matrix_does_not_keep_its_nominal_columns(saved):
    data = hk.load(saved(*plants()))
    data.X = data.X[:, [0, 4]]

    with pytest.warns(hk.HubkitWarning, match="set `nominal` anew"):
        found = scores(data, "knn", scale="minmax")

    assert found == scores((data.X, data.y), "knn", scale="minmax")


@pytest.mark.parametrize("name", KINDS)
def test_compare_equals_cross_val_score(saved, name):
    frame, y = plants(0.1)
    data = hk.load(saved(frame, y))
    grid = GridSearchCV(
        hk.KNNClassifier(metric=name), {"n_neighbors": [1, 7]}, cv=2, scoring="roc_auc"
    )
    models = [
        hk.HIKNNClassifier(metric=name),
        hk.HWKNNClassifier(reduction=hk.NICDM(metric=name)),
        grid,
    ]

    for model in models:
        expected = folds(model, frame, y)
        assert scores((frame, y), model) == expected
        assert scores(data, model) == expected
        assert scores(data, model, impute="mean", scale="standard") == expected
    on_array = hk.HIKNNClassifier(metric=KINDS[name](nominal=data.nominal))
    assert scores(data, "hiknn", metric=name) == folds(on_array, data.X, y)


@pytest.mark.parametrize(
    "selector", [hk.InsightSelector(metric="hvdm"), hk.FuzzyRoughSelector(metric="gower")]
)
def test_a_selector_and_a_classifier_in_a_pipeline(saved, selector):
    pipelines = pytest.importorskip("imblearn.pipeline")
    frame, y = plants(0.1)
    model = pipelines.make_pipeline(selector, hk.KNNClassifier(3, metric=selector.metric))

    assert scores(hk.load(saved(frame, y)), model) == folds(model, frame, y)


def test_each_method_gets_the_features_that_its_metric_takes(saved):
    data = hk.load(saved(*plants(0.1)))
    methods = {"plain": "knn", "mixed": ("knn", {"metric": "heom"})}

    both = hk.compare(data, methods, cv=CV, scoring="auc", impute="mean")
    alone = hk.compare(data, ["knn"], cv=CV, scoring="auc", impute="mean", metric="heom")

    expected = scores(data, "knn", impute="mean") + scores(data, "knn", metric="heom")
    assert both.scores["auc"].tolist() == expected
    assert both.datasets["n_imputed"].item() == plants(0.1)[0].isna().to_numpy().sum()
    assert alone.datasets["n_imputed"].item() == 0


def test_hvdm_on_shuffled_labels_scores_chance():
    rng = np.random.default_rng(0)
    frame, y = pd.DataFrame(rng.integers(100, size=(300, 8)).astype(str)), np.arange(300) % 2
    leaked = hk.HVDM().fit(frame, y)

    def accuracy(metric):
        return hk.compare((frame, y), ["knn"], metric=metric, cv=CV).scores["accuracy"].mean()

    assert abs(accuracy("hvdm") - 0.5) < 0.09  # three standard errors
    with pytest.warns(hk.HubkitWarning, match="metric of knn was fitted to labels beforehand"):
        assert accuracy(leaked) > 0.8


def test_analyze_says_when_the_metric_has_seen_the_labels_that_it_judges():
    frame, y = plants()

    def is_noted(X, labels, **options):
        return any("fitted to labels" in note for note in hk.analyze(X, labels, **options).notes)

    with pytest.warns(hk.HubkitWarning, match="look better"):
        assert is_noted(frame, y, metric="hvdm")
    assert not is_noted(frame, y, metric="heom")
    assert not is_noted(frame[["height", "width"]], y, metric="hvdm")
    assert not is_noted(frame[:60], y[:60], metric="hvdm", queries=frame[60:], query_labels=y[60:])


@pytest.mark.filterwarnings("ignore:hvdm is fitted to labels")
def test_analyze_reads_a_data_set_as_its_frame(saved):
    frame, y = plants(0.1)
    options = {"metric": "hvdm", "reduction": "mp_gaussian"}

    of_data = hk.analyze(hk.load(saved(frame, y)), **options)

    assert of_data.points.equals(hk.analyze(frame, y, **options).points)
