"""A researcher's class, grid, scores and levels of noise on the command line."""

import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

import hubkit as hk
from hubkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

MODULE = """
import hubkit as hk

class Mine(hk.HFNNClassifier):
    pass

class Scaled(hk.Reducer):
    def rescore(self, distances, of_queries, of_items):
        return distances / (of_queries * of_items) ** 0.5
"""


@pytest.fixture
def compared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])

    def run(line):
        assert main(["compare", *line.split(), "--cv", "3", "--output", "run.json"]) == 0
        return hk.Comparison.load("run.json")

    return run


@pytest.mark.slow
def test_classes_reductions_and_grids(compared, tmp_path):
    (tmp_path / "own_method.py").write_text(MODULE)
    methods = {
        "knn": "knn",
        "knn:reduction=nicdm": ("knn", {"reduction": "nicdm"}),
        "knn:reduction=nicdm(n_neighbors=3)": ("knn", {"reduction": hk.NICDM(3, metric=None)}),
        "Mine": "h-fnn",
        "SVC:C=10,gamma=auto": (SVC, {"C": 10, "gamma": "auto"}),
    }
    grid, scoring = {"n_neighbors": [3, 9], "theta": [0, 2]}, ["recall_macro", "f1_minority"]

    found = compared(
        "wine --methods knn,knn:reduction=nicdm,knn:reduction=nicdm(n_neighbors=3) own_method:Mine,"
        "sklearn.svm:SVC:C=10,gamma=auto -k auto:3,9 --param-grid theta=[0,2] "
        "--scoring recall_macro f1_minority"
    )

    expected = hk.compare("wine", methods, param_grid=grid, scoring=scoring, cv=3)
    pd.testing.assert_frame_equal(found.scores, expected.scores)


def test_a_reducer_by_its_module(compared, tmp_path, capsys):
    (tmp_path / "own_method.py").write_text(MODULE)
    own = "hiknn:reduction=own_method:Scaled(n_neighbors=3)"

    found = compared(f"wine --methods knn,{own} --reduction own_method:Scaled:n_neighbors=20")

    methods = [("knn", {"reduction": hk.NICDM(20)}), ("hiknn", {"reduction": hk.NICDM(3)})]
    assert found.scores["accuracy"].equals(hk.compare("wine", methods, cv=3).scores["accuracy"])
    assert main(["audit", "wine", "--reductions", "csls,own_method:Scaled", "--format", "csv"]) == 0
    assert ",Scaled," in capsys.readouterr().out


def test_regressors_are_reported_as_such(compared, capsys):
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = X[:, 0] / 1000
    pd.DataFrame(X, columns=["a", "b"]).assign(cost=y).to_csv("costs.csv", index=False)

    found = compared("costs.csv --label cost --methods frnn-regressor,sklearn.linear_model:Ridge")

    expected = hk.compare((X, y), ["frnn-regressor", Ridge], cv=3).scores
    np.testing.assert_allclose(found.scores[["rmse", "mae", "r2"]], expected[["rmse", "mae", "r2"]])
    text = capsys.readouterr().out
    assert "Regressors compared" in text and "Ridge has the lowest RMSE, 0.0000" in text
    assert "class" not in text


@pytest.mark.slow
def test_each_level_of_noise_is_its_own_run_and_is_ranked_alone(compared, capsys):
    found = compared("wine iris --methods knn,hiknn --label-noise 0.3,0 --report page.html")

    for level in (0, 0.3):
        alone = hk.compare(["wine", "iris"], ["knn", "hiknn"], label_noise=level, cv=3)
        rows = found.scores[found.scores["label_noise"] == level]
        assert rows["accuracy"].tolist() == alone.scores["accuracy"].tolist()
        assert found.ranking(label_noise=level).mean_ranks.equals(alone.ranking().mean_ranks)
    assert "Over 2 data sets with 30% noise" in capsys.readouterr().out
    assert "Over 2 data sets with 30%" in str(found.select(["wine (30% noise)", "iris"]))
    with pytest.raises(ValueError, match="one level of noise"):
        found.ranking()
    lines = hk.plots.score_against_noise(found, dataset="iris").lines
    means = found.summary().query("source == 'iris' and method == 'hiknn'")["mean"]
    np.testing.assert_allclose(lines[1].get_ydata(), 100 * means)


@pytest.mark.parametrize(
    "flags",
    [
        "wine --table ranks",
        "wine --label-noise 0,0.2 --table pairs",
        "wine iris --methods knn --table ranks",
    ],
)
def test_impossible_ranks_are_refused_before_the_run(hubkit, tmp_path, flags):
    run = hubkit(f"compare {flags} --output run.json")

    assert run.status == 2 and "Ranks need two data sets and two methods" in run.err[-1]
    assert not (tmp_path / "run.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--methods absent_module:Mine", "cannot import absent_module"),
        ("--methods sklearn.svm:Svc", "sklearn.svm has no class Svc"),
        ("--methods sklearn.svm:SVC:c=1", "SVC has no parameter 'c'"),
        ("--methods knn:reduction=nidcm", "Unknown reduction"),
        ("--reduction sklearn.svm:SVC", "SVC is no subclass of hubkit.Reducer"),
        ("--label-noise 0.1;0.2", "give shares"),
    ],
)
def test_mistakes_are_named(flags, message, capsys):
    assert main(["compare", "wine", *flags.split()]) == 2
    assert message in capsys.readouterr().err
