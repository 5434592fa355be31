"""A score that is defined outside the package, as one object."""

import json
import math
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import log_loss, make_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score

import hubkit as hk
from hubkit.evaluation import Score
from tests.evaluation import naive
from tests.report.samples import Page

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

MISTAKES = Score(
    "mistakes",
    lambda truth, predicted: np.sum(truth != predicted),
    label="wrong answers",
    range=(0, math.inf),
    greater_is_better=False,
)
ERROR = Score(
    "error",
    lambda counts: 1 - counts.hits.sum(-1) / counts.actual.sum(-1),
    reads="counts",
    range=(0, 1),
    greater_is_better=False,
    in_percent=True,
)
METHODS = {"knn": "knn", "dw-knn": "dw-knn", "hiknn": "hiknn", "guess": DummyClassifier()}


def compared(scoring, data=("iris", "wine"), **keywords):
    return hk.compare(data, METHODS, scoring=scoring, n_splits=5, n_repeats=1, **keywords)


def test_it_gets_the_labels_as_scikit_learn_gives_them():
    X, codes = naive.smooth_data(n_classes=3)
    y, cv = np.array(["c", "a", "b"])[codes], StratifiedKFold(3)
    missed = Score("missed", lambda truth, predicted: np.sum((truth == "c") & (predicted != "c")))
    loss = Score("loss", log_loss, reads="confidence", greater_is_better=False)

    scores = hk.compare((X, y), ["hiknn"], cv=cv, scoring=[missed, loss]).scores

    def expected(scoring):
        return cross_val_score(hk.HIKNNClassifier(), X, y, cv=cv, scoring=scoring)

    assert scores["missed"].tolist() == expected(make_scorer(missed.function)).tolist()
    np.testing.assert_allclose(scores["loss"], -expected("neg_log_loss"))


@pytest.mark.slow
@pytest.mark.parametrize("n_neighbors", [9, "auto"])
def test_negating_a_score_and_its_direction_changes_no_conclusion(n_neighbors):
    # Unlike 1 - accuracy, this rounds as accuracy does, so tied candidates stay tied.
    negated = replace(ERROR, function=lambda c: -c.hits.sum(-1) / c.actual.sum(-1), range=(-1, 0))
    up, down = (compared(score, n_neighbors=n_neighbors) for score in ("accuracy", negated))

    same = ["method", "baseline", "mark", "adjusted_pvalue"]
    pd.testing.assert_frame_equal(up.summary()[same], down.summary()[same])
    assert "-" in set(down.summary()["mark"])
    assert n_neighbors != "auto" or up.choices.equals(down.choices)
    assert up.ranking().mean_ranks.equals(down.ranking().mean_ranks)
    assert up.ranking().pairs.equals(down.ranking().pairs)
    assert down.bayesian_test("knn", "guess", dataset="iris").p_better > 0.99
    rows = json.loads(down.render("json", rope=0.01))["summary"]
    assert all(row["p_worse"] > 0.99 for row in rows if row["method"] == "guess")


def test_the_report_names_it_and_marks_its_lowest_value():
    result = compared(MISTAKES, "iris")
    means = result.summary().set_index("method")["mean"]

    text = " ".join(result.render("markdown", baseline="guess").split())

    assert f"the lowest wrong answers, {means.min():.3f}" in text
    assert set(re.findall(r"\*\*([\d.]+)\*\*", text)) == {f"{means.min():.3f}"}
    assert "Significantly better than the baseline, guess" in text
    assert "20.000 to 20.000" in result.render(details=True)


@pytest.mark.slow
def test_a_stored_result_reports_without_the_scores_code(tmp_path):
    result = compared([MISTAKES, ERROR])
    result.save(tmp_path / "result.json")

    for loaded in hk.Comparison.load(tmp_path / "result.json"), pickle.loads(pickle.dumps(result)):
        assert loaded.render(details=True, rope=0.01) == result.render(details=True, rope=0.01)
    loaded.report(tmp_path / "page.html")
    assert "Ranks by wrong answers" in Page((tmp_path / "page.html").read_text("utf-8")).text


def test_changed_code_is_not_answered_from_the_cache(tmp_path):
    for value in (1, 2):
        score = Score("constant", lambda *_, value=value: value)
        assert set(compared(score, "iris", cache=tmp_path).scores["constant"]) == {value}


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        (replace(ERROR, name="accuracy"), "Another score is called accuracy"),
        ([ERROR, replace(MISTAKES, name="error")], "Another score is called error"),
        (Score("empty", None), "needs a function"),
        (Score("gap", lambda *_: math.nan), "gap is nan"),
    ],
)
def test_a_bad_score_is_refused(scoring, message):
    with pytest.raises(ValueError, match=message):
        compared(scoring, "iris")


@pytest.mark.parametrize("fact", [{"name": "fold"}, {"range": (1, 0)}, {"reads": "rows"}])
def test_a_bad_fact_is_refused(fact):
    with pytest.raises(ValueError, match=next(iter(fact))):
        replace(ERROR, **fact)


def test_a_score_has_one_range_under_all_its_names():
    noise = np.random.default_rng(1).normal(size=(60, 3)), np.arange(60) % 2
    short, long = (
        re.findall(r"-?\d\.\d+", str(hk.compare(noise, "knn", scoring=name, n_repeats=2)))
        for name in ("mcc", "matthews_corrcoef")
    )

    assert short == long
    assert min(map(float, long)) < 0
