"""Scores where a test fold lacks a class."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneOut, StratifiedKFold, cross_val_predict

import hubkit as hk

pytestmark = [
    pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning"),
    pytest.mark.filterwarnings("ignore:The least populated class"),
]

REFERENCES = {
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "g_mean": lambda y, found: metrics.recall_score(y, found, average=None).prod() ** (1 / 3),
    "f1_macro": lambda y, found: metrics.f1_score(y, found, average="macro"),
    "mcc": metrics.matthews_corrcoef,
    "kappa": metrics.cohen_kappa_score,
}


def rare_class(sizes=(30, 4, 20), seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    return np.random.default_rng(seed).normal(size=(len(y), 3)) + 1.2 * y[:, None], y


def test_the_majority_scores_chance():
    scoring = ["g_mean", "balanced_accuracy", "accuracy"]

    result = hk.compare(rare_class((45, 5)), [DummyClassifier()], scoring=scoring, n_repeats=2)

    summary = result.summary()
    assert summary["mean"].tolist() == pytest.approx([0, 0.5, 0.9])
    assert summary["pooled"].tolist() == [True, True, False]
    assert result.scores["g_mean"].mean() == 0.5
    assert "pooled" in result.notes[0] and "n_splits=5" in result.notes[0]


def test_each_repeat_is_scored_as_one_set_of_predictions():
    X, y = rare_class()
    repeats = [list(StratifiedKFold(6, shuffle=True, random_state=s).split(X, y)) for s in (0, 1)]
    model = hk.HIKNNClassifier(3)

    result = hk.compare((X, y), [model], cv=repeats[0] + repeats[1], scoring=[*REFERENCES, "auc"])

    for cv, row in zip(repeats, result.pooled_scores.to_dict("records"), strict=True):
        found = cross_val_predict(model, X, y, cv=cv)
        for name, reference in REFERENCES.items():
            assert row[name] == pytest.approx(reference(y, found))
        chances = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
        assert row["auc"] == pytest.approx(metrics.roc_auc_score(y, chances, multi_class="ovr"))
    assert result.predictions is None


def test_leave_one_out_is_pooled():
    result = hk.compare(
        rare_class((12, 4)), [DummyClassifier()], cv=LeaveOneOut(), scoring="g_mean"
    )

    assert result.summary()["mean"].item() == 0


def test_a_pooled_score_has_no_test_and_is_ranked_and_saved(tmp_path):
    data = {"rare": rare_class(), "ample": rare_class((20, 20, 20))}
    methods = {"knn": "knn", "dummy": DummyClassifier()}
    result = hk.compare(data, methods, scoring="balanced_accuracy", n_repeats=2)
    result.save(tmp_path / "result.json")

    for each in (result, hk.Comparison.load(tmp_path / "result.json")):
        dummy = each.summary().query("method == 'dummy'")
        assert dummy["mark"].tolist() == ["", "-"]
        assert dummy["low"].isna().tolist() == dummy["pvalue"].isna().tolist() == [True, False]
        assert each.ranking().means.loc["rare", "dummy"] == pytest.approx(1 / 3)
    with pytest.warns(hk.HubkitWarning, match="no valid test"):
        test = result.test("dummy", "knn", dataset="rare")
    assert np.isnan(test.pvalue) and test.difference == dummy["difference"].iloc[0]
    assert np.isnan(result.bayesian_test("dummy", "knn", dataset="rare").p_better)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_auto_tunes_on_pooled_inner_predictions(seed):
    X, y = rare_class((50, 4), seed)
    train, test = np.arange(1, 53), [0, 53]

    result = hk.compare(
        (X, y), ["nhbnn"], n_neighbors="auto", cv=[(train, test)], scoring="f1_macro"
    )

    def pooled(k):
        inner = StratifiedKFold(5, shuffle=True, random_state=0)
        found = cross_val_predict(hk.NHBNNClassifier(k), X[train], y[train], cv=inner)
        return metrics.f1_score(y[train], found, average="macro")

    assert result.choices["n_neighbors"].item() == max([1, 2, 3, 5, 7, 10, 15, 20, 30], key=pooled)
