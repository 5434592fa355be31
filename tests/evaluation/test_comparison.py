import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB

import hubkit as hk
from tests.evaluation import naive

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

VERSION_1 = Path(__file__).with_name("comparison-v1.json")


@pytest.fixture(scope="module")
def result():
    X, y = naive.tied_data()
    data = {"smooth": naive.smooth_data(), "tied": (X, np.array(["a", "NA", "=1"])[y])}
    tuned = GridSearchCV(hk.HFNNClassifier(), [{"theta": [0, 2]}, {"metric": ["cosine"]}], cv=2)
    methods = ["hiknn", "whiknn", "knn", "dw-knn", GaussianNB(), tuned]
    options = {"n_splits": 5, "n_repeats": 2, "scoring": ["accuracy", "mcc"]}
    return hk.compare(data, methods, n_neighbors=[3, 40], keep_predictions=True, **options)


def fold_scores(result, method, k, dataset="smooth", score="accuracy"):
    rows = result.scores.query("dataset == @dataset and method == @method")
    return (rows if pd.isna(k) else rows[rows["k"] == k])[score].tolist()


def assert_same_result(first, second):
    for name, value in vars(first).items():
        if isinstance(value, pd.DataFrame):
            pd.testing.assert_frame_equal(value, getattr(second, name), check_exact=True)
        else:
            assert value == getattr(second, name)


def test_layout(result):
    assert list(result.scores) == ["dataset", "method", "k", "repeat", "fold", "accuracy", "mcc"]
    assert len(result.scores) == 2 * (4 * 2 + 2) * 10
    assert result.scores.query("method == 'GaussianNB'")["k"].isna().all()
    assert result.datasets["test_train_ratio"].tolist() == [0.25, 0.25]
    assert result.datasets["n_repeats"].tolist() == [2, 2]
    assert result.methods["whiknn"]["parameters"]["n_neighbors"] == [3, 40]


def test_summary_tests_against_the_better_control_at_each_k(result):
    summary = result.summary(alpha=0.3, score="accuracy").query("dataset == 'smooth'")
    controls = summary[summary["method"].isin(["knn", "dw-knn"])]
    tested = summary.dropna(subset="pvalue")

    assert len(tested) == len(summary) - 2
    for row in tested.itertuples():
        rivals = controls if pd.isna(row.k) else controls[controls["k"] == row.k]
        best = rivals.loc[rivals["mean"].round(12).idxmax()]
        assert (row.baseline, row.baseline_k) == (best["method"], best["k"])
        own = fold_scores(result, row.method, row.k)
        t, p = naive.corrected_t(own, fold_scores(result, row.baseline, row.baseline_k), 0.25)
        assert (row.mean, row.std, row.pvalue) == pytest.approx(
            (np.mean(own), np.std(own, ddof=1), p)
        )
        assert row.mark == ("" if row.adjusted_pvalue >= 0.3 else "+" if t > 0 else "-")
    assert tested["adjusted_pvalue"].tolist() == pytest.approx(
        naive.holm(tested["pvalue"].tolist())
    )


def test_summary_tests_weighted_against_plain(result):
    summary = result.summary(correction=None, baseline="GaussianNB", alpha=0.99)
    weighted = summary.dropna(subset="plain")

    assert set(summary["baseline"]) == {"GaussianNB"}
    assert weighted["method"].tolist() == ["whiknn"] * 8
    for row in weighted.itertuples():
        test = result.test(
            "whiknn", "hiknn", dataset=row.dataset, n_neighbors=row.k, score=row.score
        )
        assert row.plain_adjusted_pvalue == test.pvalue
        assert row.plain_mark == ("" if test.pvalue >= 0.99 else "+" if test.statistic > 0 else "-")


def test_the_ratio_comes_from_the_splits():
    cv = ShuffleSplit(6, test_size=30, train_size=40, random_state=0)
    result = hk.compare(naive.smooth_data(), ["hiknn", "hw-knn"], cv=cv)
    first, second = (fold_scores(result, name, 5, "data") for name in ("hw-knn", "hiknn"))

    test, bayes = result.test("hw-knn", "hiknn"), result.bayesian_test("hw-knn", "hiknn", rope=0.02)

    assert (test.statistic, test.pvalue) == pytest.approx(naive.corrected_t(first, second, 0.75))
    assert bayes == hk.bayesian_t_test(first, second, test_train_ratio=0.75, rope=0.02)
    assert result.summary()["baseline"].tolist() == ["hiknn", "hiknn"]


def test_a_single_split_has_no_tests():
    X, y = naive.smooth_data()
    data = hk.Dataset(X, y, splits=[(np.arange(60), np.arange(60, 90))])

    result = hk.compare(data, ["knn", "hiknn"])

    summary = result.summary()
    assert summary[["std", "low", "pvalue"]].isna().all(axis=None)
    assert summary["mark"].tolist() == ["", ""]
    assert summary["majority_rate"][0] == np.mean(y[60:] == np.bincount(y).argmax())
    with pytest.raises(ValueError, match="at least 2 folds"):
        result.test("knn", "hiknn")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dataset": None}, "pass dataset= with one of smooth, tied"),
        ({"score": None}, "pass score= with one of accuracy, mcc"),
        ({"n_neighbors": None}, "k = 3, 40; pass n_neighbors="),
        ({"n_neighbors": 4}, "not 4"),
        ({"dataset": "other"}, "dataset must be one of"),
    ],
)
def test_an_ambiguous_test_is_refused(result, options, message):
    with pytest.raises(ValueError, match=message):
        result.test(
            "hiknn", "knn", **{"dataset": "tied", "score": "mcc", "n_neighbors": 3} | options
        )


def test_a_method_without_k_meets_any_k(result):
    where = {"dataset": "smooth", "score": "accuracy"}

    test = result.test("GaussianNB", "knn", n_neighbors=40, **where)

    expected = np.mean(fold_scores(result, "GaussianNB", None)) - np.mean(
        fold_scores(result, "knn", 40)
    )
    assert test.difference == pytest.approx(expected)
    with pytest.raises(ValueError, match="was run at k = 3"):
        result.test("GaussianNB", "GridSearchCV", n_neighbors=3, **where)


def test_ranking(result):
    assert "knn (k=40)" in result.ranking().means
    means = result.ranking(n_neighbors=3, score="mcc").means
    assert list(means) == list(result.methods)
    assert means.loc["tied", "knn"] == pytest.approx(
        np.mean(fold_scores(result, "knn", 3, "tied", "mcc"))
    )


def test_confusion_matrix():
    X, y = naive.tied_data()
    result = hk.compare((X, y), ["hiknn"], n_neighbors=[2, 9], cv=3, keep_predictions=True)

    expected = confusion_matrix(y, cross_val_predict(hk.HIKNNClassifier(9), X, y, cv=3))
    assert result.confusion_matrix("hiknn", n_neighbors=9).to_numpy().tolist() == expected.tolist()
    assert (y[result.predictions["row"]] == result.predictions["label"]).all()
    with pytest.raises(ValueError, match="keep_predictions=True"):
        hk.compare((X, y), ["knn"], cv=3).confusion_matrix("knn")


def test_everything_survives_saving(result, tmp_path):
    result.save(tmp_path / "result.json")

    loaded = hk.Comparison.load(tmp_path / "result.json")

    assert_same_result(result, loaded)
    pd.testing.assert_frame_equal(result.summary(), loaded.summary(), check_exact=True)


def test_a_run_can_be_repeated_from_its_record():
    data = naive.tied_data()
    first = hk.compare(
        data, ["hiknn"], n_repeats=1, label_noise=0.1, scale="minmax", random_state=None
    )

    assert_same_result(first, hk.compare(data, list(first.methods), **first.settings))
    changed = hk.compare((data[0] + 1, data[1]), ["hiknn"], **first.settings)
    assert changed.datasets["hash"][0] != first.datasets["hash"][0]
    assert first.versions["numpy"] == np.__version__


def test_version_1_still_opens():
    loaded = hk.Comparison.load(VERSION_1)

    assert loaded.summary()["method"].tolist() == ["knn", "hiknn"]
    right = (
        loaded.predictions.eval("label == predicted").groupby(loaded.predictions["method"]).mean()
    )
    assert loaded.summary()["mean"].tolist() == pytest.approx([right["knn"], right["hiknn"]])
    assert loaded.choices["n_neighbors"].between(1, 30).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "upgrade hubkit"),
        ({"score_facts": {"accuracy": {}}}, "damaged"),
        ({"call": 3}, "damaged"),
        ({"format": "other"}, "not a saved comparison"),
        ({"scores": None}, "damaged"),
        ({"scores": {"k": {"type": "pickle", "values": []}}}, "damaged"),
    ],
)
def test_unreadable_files_are_refused(tmp_path, change, message):
    (tmp_path / "bad.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ValueError, match=message):
        hk.Comparison.load(tmp_path / "bad.json")


def test_a_truncated_file_is_refused(tmp_path):
    (tmp_path / "cut.json").write_text(VERSION_1.read_text()[:200])
    with pytest.raises(ValueError, match="not complete JSON"):
        hk.Comparison.load(tmp_path / "cut.json")


def test_instances_are_paired_with_their_plain_forms():
    methods = {
        "plain": hk.HFNNClassifier(9, theta=1),
        "weighted": hk.HFNNClassifier(9, theta=1, occurrence_weights="relative", n_jobs=1),
        "other theta": hk.HFNNClassifier(9, occurrence_weights="relative"),
        "by name": "hiknn",
        "own weights": hk.HIKNNClassifier(occurrence_weights=np.sqrt),
    }

    summary = hk.compare(naive.smooth_data(), methods, cv=3).summary().dropna(subset="plain")

    pairs = dict(zip(summary["method"], summary["plain"], strict=True))
    assert pairs == {"weighted": "plain", "own weights": "by name"}


def test_folds_stay_paired_in_a_sorted_table(result):
    resorted = dataclasses.replace(result, scores=result.scores.sort_values("accuracy"))
    options = {"dataset": "smooth", "n_neighbors": 3, "score": "accuracy"}

    assert resorted.test("hiknn", "knn", **options) == result.test("hiknn", "knn", **options)


@pytest.mark.slow
def test_equal_differences_share_their_rank_whatever_the_rounding():
    rng = np.random.default_rng(0)
    result = hk.compare([naive.smooth_data()] * 8, ["knn", "hiknn"], cv=2)
    for size in rng.integers(50, 500, 40):
        hits, gains = rng.integers(5, 40, 8), rng.choice([-1, 1, 1, 2], 8)
        result.scores["accuracy"] = np.repeat(np.column_stack([hits, hits + gains]) / size, 2)

        assert result.ranking().pairs["pvalue"][0] == pytest.approx(naive.signed_rank_pvalue(gains))
