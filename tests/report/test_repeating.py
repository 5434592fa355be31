"""The code on a page runs, and gives the result that the page shows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import zero_one_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler, StandardScaler

import hubkit as hk
from hubkit.evaluation import Score
from tests.report.samples import AWKWARD, Page

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

WINE = hk.load("wine")
GROUPS = np.arange(178) // 2
STORED = Path(__file__).parents[1] / "evaluation"


def page_text(result, folder):
    result.report(folder / "page.html")
    return Page((folder / "page.html").read_text(encoding="utf-8")).text


def run(code, **variables):
    assert set(code.splitlines()[0].partition(": ")[2].split(", ")) == set(variables)
    exec(code, variables)
    return variables


@pytest.mark.slow
@pytest.mark.parametrize(
    "keywords",
    [
        {"methods": {"a": ("knn", {"n_neighbors": 30, "metric": "cosine"}), "b": "knn"}},
        {"methods": dict.fromkeys(AWKWARD, "knn")},
        {"methods": iter(["knn", ("hw-knn", {"reduction": hk.CSLS(3)})]), "random_state": None},
        {"methods": [make_pipeline(StandardScaler(), hk.HFNNClassifier(np.int64(3)))]},
        {"methods": [GridSearchCV(hk.KNNClassifier(), {"n_neighbors": np.arange(1, 4)}, cv=2)]},
        {"methods": [GaussianNB(), hk.HIKNNClassifier(occurrence_weights=np.tanh)]},
        {"methods": "knn", "cv": RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=5)},
        {"methods": "knn", "scale": RobustScaler(quantile_range=(10, 90)), "cv": 3},
        {"methods": "knn", "metric": hk.Minkowski(np.inf), "n_neighbors": iter([1, 2])},
        {"methods": "knn", "scoring": ["mcc", Score("loss", zero_one_loss, range=(0, np.inf))]},
        {"reduction": "nicdm", "label_noise": 0.1, "noise_on": "hubs"},
    ],
)
def test_the_call_repeats_a_comparison(keywords):
    result = hk.compare(WINE, n_splits=2, n_repeats=1, **keywords)

    again = run(result.call, data=WINE)["result"]

    pd.testing.assert_frame_equal(again.scores, result.scores, check_exact=True)
    assert (again.call, again.notes) == (result.call, result.notes)


def test_what_cannot_be_written_is_left_to_named_variables():
    class Mine(hk.KNNClassifier):
        pass

    first, second = (lambda d: 1 / (2 + d)), (lambda d: 1 / (1 + d))
    methods = [Mine(3), *(hk.HIKNNClassifier(occurrence_weights=f) for f in (first, second))]
    result = hk.compare(WINE, methods, cv=GroupKFold(2), groups=GROUPS)
    names = {"occurrence_weights": first, "occurrence_weights_2": second, "Mine": Mine}

    assert run(result.call, data=WINE, groups=GROUPS, **names)["result"].scores.equals(
        result.scores
    )


def test_given_splits_stay_off_the_page():
    cv = list(KFold(2, shuffle=True, random_state=0).split(WINE.X))
    result = hk.compare(WINE, "knn", cv=iter(cv))

    assert run(result.call, data=WINE, cv=cv)["result"].scores.equals(result.scores)


def test_a_saved_comparison_shows_its_call(tmp_path):
    result = hk.Comparison.load(STORED / "comparison-v2.json")

    text = page_text(result, tmp_path)

    assert result.call in text
    assert re.search("has the lowest error rate", text)
    again = run(result.call, data=WINE)["result"]
    pd.testing.assert_frame_equal(again.scores, result.scores)


def test_a_comparison_of_version_1_shows_its_settings(tmp_path):
    result = hk.Comparison.load(STORED / "comparison-v1.json")

    text = page_text(result, tmp_path)

    assert result.call is None
    assert "n_neighbors: 'auto'" in text
    assert "hiknn: HIKNNClassifier" in text


@pytest.mark.slow
def test_the_call_repeats_an_analysis(tmp_path):
    options = {"metric": hk.Minkowski(3), "reduction": hk.NICDM(4), "n_neighbors": 6}
    analysis = hk.analyze(WINE.X, WINE.y, groups=GROUPS, **options)

    again = run(analysis.call, data=WINE.X, y=WINE.y, groups=GROUPS)["analysis"]

    assert again.points.equals(analysis.points)
    assert analysis.call in page_text(analysis, tmp_path)


def test_the_call_repeats_an_audit(tmp_path):
    items, queries = np.random.default_rng(0).normal(size=(2, 200, 8))
    data = {"items": items, "queries": items + queries, "truth": np.arange(200)}
    audit = hk.audit(**data, reductions=["csls"], n_candidates=30, random_state=3)

    again = run(audit.call, **data)["audit"]

    assert len(audit.trials) and again.trials.equals(audit.trials)
    assert audit.call in page_text(audit, tmp_path)
