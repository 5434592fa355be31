import os
import shutil
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import hubkit as hk
from hubkit._core import _source
from hubkit.evaluation.running import _execute, _resume
from tests.evaluation.naive import smooth_data, tied_data

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("dask"),
    pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning"),
]

DATA = {"smooth": smooth_data(), "tied": tied_data()}


def assert_same(first, second):
    for table in ("scores", "datasets", "predictions"):
        pd.testing.assert_frame_equal(
            getattr(first, table), getattr(second, table), check_exact=True
        )


def test_a_cluster_gives_the_plain_result(dask_client, tmp_path):
    tuned = GridSearchCV(hk.HFNNClassifier(), {"theta": [0, 3]}, cv=2)
    options = {
        "methods": ["whiknn", "frnn-owa", GaussianNB(), tuned],
        "n_repeats": 3,
        "scale": "minmax",
        "label_noise": 0.1,
        "scoring": ["accuracy", "auc"],
        "keep_predictions": True,
    }
    plain = hk.compare(DATA, **options)

    spread = hk.compare(DATA, client=dask_client, cache=tmp_path, **options)

    assert_same(spread, plain)
    assert_same(hk.compare(DATA, cache=tmp_path, **options), plain)
    pd.testing.assert_frame_equal(spread.choices, plain.choices)
    assert dask_client.status == "running"


def test_searches_and_folds_may_share_a_cluster(dask_client):
    options = {"methods": ["hiknn"], "n_repeats": 1, "keep_predictions": True, "cache": False}

    spread = hk.compare(DATA, client=dask_client, backend=hk.DaskExact(dask_client), **options)

    assert_same(spread, hk.compare(DATA, **options))


def test_a_workers_error_reaches_the_caller(dask_client):
    with pytest.raises(ValueError, match="priors"):
        hk.compare(DATA, [GaussianNB(priors=[1.0])], client=dask_client)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_worker_may_die(start_cluster, tmp_path):
    log, marker, caller = tmp_path / "folds", tmp_path / "died", os.getpid()

    class Fatal(hk.HIKNNClassifier):  # local, so that it travels to the workers by value
        def votes(self, graph, y):
            if os.getpid() != caller:
                with log.open("ab") as stream:
                    stream.write(b".")
                if log.stat().st_size > 25 and not marker.exists():
                    marker.touch()
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().votes(graph, y)

    options = {"methods": {"fatal": Fatal()}, "n_repeats": 4, "keep_predictions": True}
    with start_cluster() as client:
        spread = hk.compare(DATA, client=client, **options)

    assert marker.exists()
    assert_same(spread, hk.compare(DATA, **options))


def test_workers_with_other_code_are_refused(start_cluster, tmp_path):
    copy = shutil.copytree(
        Path(hk.__file__).parent, tmp_path / "hubkit", ignore=shutil.ignore_patterns("__pycache__")
    )
    edited = copy / "learn" / "voting" / "_knn.py"
    original = edited.read_bytes()
    edited.write_bytes(original + b"# edited\n")

    def import_copy():
        sys.path.insert(0, str(tmp_path))
        __import__("hubkit")

    with start_cluster() as client:
        client.run(import_copy, workers=list(client.nthreads())[:1])
        edited.write_bytes(original)  # an upgrade on disk does not reach a running worker

        with pytest.raises(ValueError, match="other hubkit code"):
            hk.compare(DATA, ["knn"], client=client, cache=tmp_path / "cache")
        with pytest.raises(ValueError, match="other hubkit code"):
            hk.neighbor_graph(DATA["smooth"][0], 3, backend=hk.DaskExact(client), cache=False)

    assert hk.GraphCache(tmp_path / "cache").info()["entries"] == 0


def test_a_worker_that_joins_late_checks_for_itself(dask_client, monkeypatch):
    monkeypatch.setattr(_source, "SOURCE_HASH", "of other code")
    monkeypatch.setattr(_execute, "check_workers", lambda client: None)

    with pytest.raises(ValueError, match="other hubkit code than its client"):
        hk.compare(DATA, ["knn"], client=dask_client)


def test_folds_from_other_libraries_are_not_stored(dask_client, monkeypatch, tmp_path):
    stored = []
    monkeypatch.setattr(hk.GraphCache, "put", lambda self, key, arrays: stored.append(key))
    options = {"methods": ["knn"], "client": dask_client, "cache": tmp_path, "n_repeats": 1}
    hk.compare(DATA["smooth"], **options)
    assert stored

    stored.clear()
    monkeypatch.setattr(_resume, "code_hash", lambda: "with another NumPy")
    hk.compare(DATA["smooth"], **options)
    assert not stored


def test_only_a_client_will_do():
    pytest.importorskip("distributed")
    with pytest.raises(ValueError, match="must be a dask.distributed.Client"):
        hk.compare(DATA, client=2)


def test_a_data_set_goes_to_each_worker_once(dask_client, tmp_path):
    log, caller = tmp_path / "arrivals", os.getpid()

    class Tracked(pd.DataFrame):  # local, so that it travels to the workers by value
        def __setstate__(self, state):
            super().__setstate__(state)
            if os.getpid() != caller:
                with log.open("a") as stream:
                    stream.write(f"{os.getpid()}\n")

    X, y = DATA["smooth"]
    # The first method's folds are stored and the second's are not, so they are separate tasks.
    methods = ["hiknn", SVC()]

    hk.compare((Tracked(X), y), methods, n_repeats=6, client=dask_client, cache=tmp_path / "cache")

    arrivals = log.read_text().split()
    assert len(arrivals) == len(set(arrivals)) > 0
