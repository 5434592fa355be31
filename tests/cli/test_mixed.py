"""Nominal columns and gaps on the command line."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import hubkit as hk

CV = StratifiedKFold(3)
COMPARE = "compare plants.csv --cv 3 --scoring auc --output run.json"


@pytest.fixture
def plants(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"height": rng.normal(size=60).round(4), "soil": rng.choice([*"abc"], 60)})
    y = np.where(frame["height"] + (frame["soil"] == "a") + rng.normal(size=60) > 0, "fern", "moss")
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame.assign(kind=y).to_csv(tmp_path / "plants.csv", index=False)
    return frame, y


def saved_scores():
    return hk.Comparison.load("run.json").scores["auc"].tolist()


@pytest.mark.parametrize(
    ("flag", "metric"), [("hvdm", "hvdm"), ("gower:weights=[3,1]", hk.Gower(weights=[3, 1]))]
)
def test_nothing_is_imputed_or_scaled_and_the_report_says_so(hubkit, plants, flag, metric):
    run = hubkit(f"{COMPARE} --methods dw-knn --metric {flag} --scale standard")

    model = hk.classifier("dw-knn", metric=metric)
    assert saved_scores() == pytest.approx(
        cross_val_score(model, *plants, cv=CV, scoring="roc_auc")
    )
    text = " ".join(run.out.split())
    assert "scaled by the metric" in text and "filled" not in text
    assert "--metric heom" not in run.err[0]


@pytest.mark.parametrize("command", ["compare --cv 2", "analyze", "predict plants.csv"])
def test_the_metrics_are_mentioned_for_such_a_file(hubkit, plants, command):
    run = hubkit(f"{command} plants.csv")

    assert run.status == 0
    assert "heom, gower or hvdm takes nominal features and missing values" in run.err[0]
    assert "heom" not in hubkit("analyze iris").err[0]


@pytest.mark.filterwarnings("ignore:.*cut inside a tie")
@pytest.mark.filterwarnings("ignore:hvdm is fitted to labels")
def test_analyze_reads_the_files_nominal_columns(hubkit, plants):
    hubkit("analyze plants.csv --metric hvdm --label kind --points points.csv")

    expected = hk.analyze(*plants, metric="hvdm").points["occurrences"]
    assert pd.read_csv("points.csv")["occurrences"].tolist() == expected.tolist()


def test_the_manuals_way_to_the_first_releases_numbers(hubkit, plants):
    data = hk.load("plants.csv")
    np.savez("old.npz", X=data.X, y=data.y.tolist())

    def scores(line):
        assert hubkit(line).status == 0
        return saved_scores()

    old = scores(f"{COMPARE.replace('plants.csv', 'old.npz')} --methods frnn-owa")
    assert scores(f"{COMPARE} --methods frnn-owa:nominal=[]") == old
    assert scores(f"{COMPARE} --methods frnn-owa") != old


@pytest.mark.slow
def test_heom_on_real_files_equals_cross_val_score(hubkit, shared):
    folder = shared / "data/mixed"
    hubkit(f"compare {folder} --metric heom --methods hiknn --cv 3 --output run.json")

    scores = hk.Comparison.load("run.json").scores
    for data in hk.load(folder):
        model = hk.HIKNNClassifier(metric=hk.HEOM(nominal=data.nominal))
        found = scores.loc[scores["dataset"] == data.name, "accuracy"]
        assert found.tolist() == pytest.approx(cross_val_score(model, data.X, data.y, cv=CV))
