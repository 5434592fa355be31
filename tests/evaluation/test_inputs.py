"""What `compare` accepts, refuses and warns about."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import hubkit as hk
from tests.evaluation.naive import smooth_data

X, y = smooth_data()


def with_value(value, row=4, column=2):
    changed = X.copy()
    changed[row, column] = value
    return changed


@pytest.mark.parametrize(
    ("data", "names"),
    [
        ([X, y], ["data"]),
        ((X.tolist(), y.tolist()), ["data"]),
        (((X, y), (X.tolist(), y)), ["data", "data (2)"]),
        ([(X.tolist(), y), hk.Dataset(X, y, "mine")], ["data", "mine"]),
        (["iris", "wine"], ["iris", "wine"]),
        ({"a": (X, y), 2: hk.Dataset(X, y, "mine")}, ["a", "2"]),
        (load_iris(), ["data"]),
    ],
)
def test_forms_of_data(data, names):
    splits = ((np.arange(0, 90, 2), np.arange(1, 90, 2)) for _ in range(2))  # can be read only once
    result = hk.compare(data, "knn", cv=splits)

    assert result.scores["dataset"].tolist() == np.repeat(names, 2).tolist()


def test_names_and_default_k():
    methods = ["HIKNN", "frnn-owa", SVC(), hk.KNNClassifier(3), hk.KNNClassifier(4), "hiknn"]

    summary = hk.compare((X, y), methods, cv=2).summary()

    assert summary["method"].tolist() == [
        *("hiknn", "frnn-owa", "SVC"),
        *("KNNClassifier(n_neighbors=3)", "KNNClassifier(n_neighbors=4)", "hiknn (2)"),
    ]
    assert summary["k"].fillna(0).tolist() == [5, 20, 0, 3, 4, 5]


def test_a_name_may_come_with_parameters():
    methods = [
        ("h-fnn", {"theta": 2}),
        ("wh-fnn", {"theta": 2}),
        "wh-fnn",
        ("knn", {"n_neighbors": 1}),
    ]

    result = hk.compare((X, y), methods, n_neighbors=[3, 9], metric="cosine", cv=3, scoring="auc")

    summary = result.summary().set_index("method")
    assert summary["k"].tolist() == [3, 9, 3, 9, 3, 9, 1]
    assert summary["plain"].dropna().to_dict() == {"wh-fnn:theta=2": "h-fnn:theta=2"}
    alone = hk.compare((X, y), hk.HFNNClassifier(9, theta=2, metric="cosine"), cv=3, scoring="auc")
    assert summary["mean"].iloc[1] == alone.summary()["mean"][0]


def test_renamed_methods_keep_their_plain_form():
    result = hk.compare((X, y), {"ours": "whiknn", "theirs": "hiknn"}, cv=2)
    assert result.summary()["plain"][0] == "theirs"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ((with_value(np.nan), y), {}, "NaN.*impute='mean'"),
        ((with_value(np.nan), y), {"methods": [SVC()]}, "NaN.*impute='mean'"),
        ((with_value(np.inf), y), {"scale": "minmax"}, "inf"),
        ((with_value(0, column=slice(None)), y), {"metric": "cosine"}, "(?i)row 4"),
        ((X, y[:-1]), {}, "89.*90 rows"),
        ((X, np.zeros(90)), {}, "only one class"),
        ((X, np.arange(90) == 0), {}, "split . hold only one class"),
        ((X, X[:, 0]), {}, "measurement"),
        ((X, np.arange(90)), {}, "largest class has 1 rows"),
        ((X[:, 0], y), {}, "shape"),
        (hk.Dataset(X), {}, "no labels"),
        (X, {}, r"\(X, y\) pair"),
        (X, {"methods": y}, r"compare\(\(X, y\)"),
        ([], {}, "empty"),
        ((X, y), {"n_neighbors": 81}, "n_neighbors=81 .* 80 or less"),
        ((X, y), {"n_neighbors": [3, 0]}, "n_neighbors .* got 0"),
        ((X, y), {"n_neighbors": []}, "n_neighbors"),
        ((X, y), {"methods": ["hknn"]}, "hiknn.*got 'hknn'"),
        ((X, y), {"methods": []}, "empty"),
        ((X, y), {"methods": [(SVC, {"k": 1})]}, "SVC has no parameter 'k'"),
        ((X, y), {"methods": ["knn", LinearRegression()]}, "regressor"),
        ((X, y), {"methods": ["frnn-owa"], "metric": "mahalanobis"}, "unit cube"),
        ((X, y), {"methods": ["knn"], "metric": "precomputed"}, "square"),
        ((np.abs(X @ X.T), y), {"metric": "precomputed", "scale": "minmax"}, "omit scale"),
        ((X, y), {"metric": "manhatan"}, "manhatan"),
        ((X, y), {"scale": "zscore"}, "minmax, standard"),
        ((X, y), {"impute": 0}, "mean, median"),
        ((X, y), {"scoring": "f1"}, "f1_macro"),
        ((X, y), {"groups": np.arange(90) % 3}, "3 groups for 10 folds"),
        ((X, y), {"groups": [1, 2]}, "groups has shape"),
        ((X, y), {"groups": {"other": y}}, "groups names 'other'"),
        ((X, y), {"cv": "ten"}, "cv must be"),
        ((X, y), {"cv": [([0, 1, 90], [2])]}, "from 0 to 89"),
        ((X, y), {"cv": [(range(90), [])]}, "no test rows"),
        ((X, y), {"label_noise": 10}, "from 0 to 1"),
        ((X, y), {"noise_on": "all"}, "random, hubs"),
    ],
)
def test_mistakes_are_refused_before_any_search(searches, data, options, message):
    with pytest.raises(ValueError, match=message):
        hk.compare(data, **options)
    assert not searches


def test_every_bad_data_set_is_reported_at_once(searches):
    data = {"good": (X, y), "holes": (with_value(np.nan), y), "tiny": (X[:40], y[:40])}

    with pytest.raises(ValueError, match=r"^holes: .*NaN.*\ntiny: n_neighbors=40"):
        hk.compare(data, n_neighbors=40)
    assert not searches


def test_an_error_in_a_fold_names_its_data_set():
    with pytest.raises(ValueError, match="^small, split 0: .*n_neighbors"):
        hk.compare({"large": (X, y), "small": (X[:30], y[:30])}, [KNeighborsClassifier(20)], cv=2)


def test_a_method_that_takes_nan_gets_it():
    result = hk.compare((with_value(np.nan), y), [DecisionTreeClassifier(random_state=0)], cv=3)
    assert result.scores["accuracy"].mean() > 0.4


def test_default_methods_leave_out_what_cannot_use_the_metric():
    with pytest.warns(hk.HubkitWarning, match="unable to use metric=mahalanobis: frnn-owa"):
        result = hk.compare((X, y), metric="mahalanobis", cv=2)
    assert len(result.methods) == 8


def test_a_small_class_gives_one_warning():
    labels = np.where(np.arange(90) < 2, "rare", y.astype(str))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = hk.compare((X, labels), ["knn", "hiknn"], n_neighbors=20, n_repeats=3)

    assert [str(warning.message) for warning in caught] == result.notes
    [note] = result.notes
    assert "rare (2)" in note
    assert "knn and hiknn each never predicts class rare" in note


def test_a_class_that_is_never_predicted():
    with pytest.warns(hk.HubkitWarning, match="data: DummyClassifier never predicts class True"):
        result = hk.compare((X, y == 0), ["knn", DummyClassifier()], cv=4)

    dummy = result.summary().iloc[1]
    assert dummy["mean"] == pytest.approx(dummy["majority_rate"])


def test_default_folds_keep_groups_whole():
    groups = np.array(list("abcdefghijklmnopqr"))[np.arange(90) % 18]
    options = {"n_splits": 3, "n_repeats": 2, "keep_predictions": True}

    result = hk.compare(hk.Dataset(X, y, groups=groups), ["knn"], **options)

    rows = result.predictions.assign(group=groups[result.predictions["row"]])
    assert (rows.groupby(["repeat", "group"])["fold"].nunique() == 1).all()
    first, second = (part["row"].tolist() for _, part in rows.groupby("repeat"))
    assert first != second
    assert sorted(first) == sorted(second) == list(range(90))
    by_keyword = hk.compare((X, y), ["knn"], groups={"data": groups}, **options)
    pd.testing.assert_frame_equal(by_keyword.scores, result.scores)


def test_folds_that_split_a_group_are_pointed_out():
    with pytest.warns(hk.HubkitWarning, match="one group on both sides"):
        hk.compare((X, y), ["knn"], groups=np.arange(90) % 18, cv=KFold(3))


@pytest.mark.parametrize("progress", [None, True])
def test_progress_goes_to_standard_error(capsys, progress):
    hk.compare((X, y), ["knn"], cv=3, progress=progress)

    shown = capsys.readouterr()
    assert (shown.out, "0/3" in shown.err) == ("", bool(progress))


def test_text_labels_in_the_place_of_methods():
    with pytest.raises(ValueError, match=r"compare\(\(X, y\)"):
        hk.compare(X, y.astype(str))
