import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import FunctionTransformer

import hubkit as hk
from hubkit.evaluation._fingerprint import fingerprint
from hubkit.evaluation.running._job import Job
from tests.evaluation.naive import smooth_data
from tests.evaluation.test_shortcut import Tempered

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

X, y = smooth_data()
CHILD = """
import os, signal, sys
import hubkit as hk
from hubkit.evaluation.running._job import Job

evaluate = Job._evaluate_fold

def die_in_fold_25(job, number):
    if number == 25:
        os.kill(os.getpid(), signal.SIGKILL)
    return evaluate(job, number)

Job._evaluate_fold = die_in_fold_25
hk.compare("wine", ["knn", "whiknn"], n_repeats=4, keep_predictions=True, cache=sys.argv[1])
"""


@pytest.fixture
def evaluated(monkeypatch):
    """Records the fold number and the methods of each fold that is computed as it was given."""
    calls, evaluate = [], Job._evaluate_fold

    def recording(job, number):
        if not job.order:
            calls.append((number, [run.name for run in job.runs]))
        return evaluate(job, number)

    monkeypatch.setattr(Job, "_evaluate_fold", recording)
    return calls


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_comparison_continues(tmp_path, evaluated):
    root = Path(hk.__file__).parents[1]
    child = subprocess.run([sys.executable, "-c", CHILD, tmp_path], cwd=root, check=False)
    assert child.returncode == -signal.SIGKILL
    options = {"methods": ["knn", "whiknn"], "n_repeats": 4, "keep_predictions": True}

    resumed = hk.compare("wine", cache=tmp_path, **options)

    assert sorted(number for number, _ in evaluated) == list(range(20, 40))
    plain = hk.compare("wine", cache=False, **options)
    for table in ("scores", "predictions", "datasets"):
        pd.testing.assert_frame_equal(
            getattr(resumed, table), getattr(plain, table), check_exact=True
        )


def test_only_what_its_key_fixes_is_stored(tmp_path, evaluated):
    methods = {
        "user's class": Tempered(),
        "by name": "hiknn",
        "unseeded": ExtraTreesClassifier(2),
        "seeded": ExtraTreesClassifier(2, random_state=0),
        "function": hk.HFNNClassifier(occurrence_weights=np.sqrt),
        "tuned": GridSearchCV(hk.KNNClassifier(), {"n_neighbors": [1, 9]}, cv=KFold(2)),
    }
    plain = hk.compare((X, y), methods, cv=2, cache=False)
    hk.compare((X, y), methods, cv=2, cache=tmp_path)
    evaluated.clear()

    again = hk.compare((X, y), methods, cv=2, cache=tmp_path, n_jobs=1)

    assert [names for _, names in evaluated] == [["user's class", "unseeded", "function"]] * 2
    seeded = "method != 'unseeded'"
    pd.testing.assert_frame_equal(again.scores.query(seeded), plain.scores.query(seeded))
    pd.testing.assert_frame_equal(again.choices, plain.choices)


@pytest.mark.parametrize(
    "change",
    [
        {"data": (X[:, ::-1], y)},
        {"data": (X, np.roll(y, 1))},
        {"methods": ["whiknn"]},
        {"n_neighbors": 6},
        {"n_neighbors": "auto"},
        {"cv": KFold(2)},
        {"groups": np.arange(90)},
        {"scale": "standard"},
        {"scoring": "kappa"},
        {"metric": hk.Minkowski(3)},
        {"label_noise": 0.2},
        {"noise_on": "hubs"},
        {"random_state": 1},
        {"keep_predictions": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_any_change_is_computed_afresh(tmp_path, evaluated, change):
    options = {"data": (X, y), "methods": ["hiknn"], "cv": 2, "label_noise": 0.1, "cache": tmp_path}
    hk.compare(**options)
    hk.compare(**options)
    assert len(evaluated) == 2

    hk.compare(**options | change)

    assert len(evaluated) == 4


def test_a_users_transformer_stops_all_storing(tmp_path, evaluated):
    for _ in range(2):
        hk.compare((X, y), ["knn"], cv=2, scale=FunctionTransformer(np.tanh), cache=tmp_path)
    assert len(evaluated) == 4


def test_fingerprints():
    assert fingerprint(FrozenEstimator(GaussianNB().fit(X, y))) is None
    assert fingerprint(KFold(shuffle=True)) is None
    assert fingerprint(KFold(shuffle=True, random_state=np.random.RandomState(0))) is None
    long = np.zeros(5000)
    values = [1, 1.0, "1", [1], (1,), {1: 2}, {"1": 2}, long, long + (np.arange(5000) == 2500)]
    assert len({fingerprint(value) for value in values} - {None}) == len(values)


def test_stored_and_other_methods_share_one_search(tmp_path, searches):
    methods = {
        "function": hk.HFNNClassifier(9, occurrence_weights=np.sqrt, cache=tmp_path),
        "by name": "hiknn",
    }
    plain = hk.compare((X, y), methods, cv=3, cache=False)
    searches.clear()

    stored = hk.compare((X, y), methods, cv=3, cache=tmp_path)

    assert [call[:2] for call in searches] == [(90, None)]
    pd.testing.assert_frame_equal(stored.scores, plain.scores)
