"""auto-knn in a comparison, its report and the command line."""

import warnings

import numpy as np
import pytest
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hubkit as hk
from hubkit.cli import main
from hubkit.evaluation import DEFAULT_METHODS
from tests.learn.test_auto_knn import blobs

X, Y = blobs(48)
GROUPS, FOLDS = np.arange(48) // 6, GroupKFold(2)
GAINS = ["scaling_gain", "metric_gain", "reduction_gain", "rule_gain"]


@pytest.fixture(scope="module")
def result():
    methods = ["auto-knn", ("knn", {"n_neighbors": "auto"})]
    data = hk.Dataset(X, Y, name="blobs")
    return hk.compare(data, methods, cv=FOLDS, groups=GROUPS, scoring="g_mean", ties="random")


def test_it_gets_the_comparisons_score_groups_and_ties(result):
    choices = result.choices[result.choices["method"] == "auto-knn"]

    for (train, _), (_, choice) in zip(FOLDS.split(X, Y, GROUPS), choices.iterrows(), strict=True):
        model = hk.AutoKNNClassifier(scoring="g_mean", ties="random")
        model.fit(X[train], Y[train], groups=GROUPS[train])
        assert choice[list(model.best_params_)].to_dict() == model.best_params_
        assert choice[GAINS].tolist() == model.steps_["gain"].iloc[1:].tolist()
        assert choice["chosen_by"] == "g_mean"
    assert "auto-knn" not in DEFAULT_METHODS


def test_the_report_says_what_was_chosen_and_gained(result, tmp_path):
    result.save(tmp_path / "saved.json")
    text = " ".join(str(hk.Comparison.load(tmp_path / "saved.json")).split())
    gain = 100 * result.choices["scaling_gain"].mean()

    assert "On blobs, auto-knn most often chose" in text
    assert gain > 20 and f"gained +{gain:.1f} points from the scaling" in text
    assert "so they are optimistic" in text and "the vote of that trial and the next best" in text
    assert "settings chosen by leave-one-out (auto-knn)" in text
    assert "manhattan (knn" in text and "What auto-knn chose" in text
    assert "Choice of n_neighbors" in text and "Choice of scaling" not in text


def test_an_instance_runs_as_given_with_a_warning_and_still_gets_the_groups():
    model = make_pipeline(StandardScaler(), hk.AutoKNNClassifier())
    train, test = next(FOLDS.split(X, Y, GROUPS))

    with pytest.warns(hk.HubkitWarning, match="tunes accuracy but .* scoring='g_mean'"):
        found = hk.compare((X, Y), model, cv=[(train, test)], groups=GROUPS, scoring="g_mean")

    model.fit(X[train], Y[train], autoknnclassifier__groups=GROUPS[train])
    assert found.choices["start_score"].item() == model[-1].steps_["score"].iloc[0]


@pytest.mark.slow
def test_heavy_ties_have_it_fitted_again_in_other_orders():
    rng = np.random.default_rng(0)
    bits, y = rng.integers(0, 2, (300, 5)), rng.integers(0, 3, 300)
    train, test = np.arange(100), np.arange(100, 300)

    def reordered(X, **options):
        return hk.compare((X, y), "auto-knn", cv=[(train, test)], **options).reordered_scores

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hk.HubkitWarning)
        scores = reordered(bits).set_index("order")["accuracy"]
        assert reordered(bits, ties="random") is None and reordered(rng.random((300, 2))) is None

    backwards = hk.AutoKNNClassifier().fit(bits[train[::-1]], y[train[::-1]])
    assert scores[1] == pytest.approx(backwards.score(bits[test], y[test]))


def test_distances_are_not_taken_for_features():
    with pytest.raises(ValueError, match="auto-knn needs features"):
        hk.compare((abs(X[:, :1] - X[:, 0]), Y), ["knn", "auto-knn"], metric="precomputed")


def test_the_command_predicts_and_refuses_a_metric(tmp_path, capsys):
    path = tmp_path / "blobs.csv"
    np.savetxt(path, np.c_[X, Y], delimiter=",", header="a,b,c,d,class", comments="")
    command = ["predict", str(path), str(path), "--method", "auto-knn:n_voters=2"]

    assert main(command) == 0
    printed = capsys.readouterr()
    assert len(printed.out.splitlines()) == 49 and "chosen by leave-one-out" in printed.err
    assert main([*command, "--metric", "cosine"]) != 0
    assert "auto-knn has no parameter" in capsys.readouterr().err
