import math

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import hubkit as hk


@pytest.fixture
def waves(tmp_path):
    """waves/Waves_TRAIN.ts and _TEST.ts: two channels, unequal lengths."""
    rng, folder = np.random.default_rng(0), tmp_path / "waves"
    folder.mkdir()
    for part in ("TRAIN", "TEST"):
        lines = ["@problemName Waves", "@classLabel true 0 1", "@data"]
        for label in np.arange(40) % 2:
            series = rng.normal(label / 2, size=(2, rng.integers(6, 15))).round(3)
            lines.append(":".join([*(",".join(map(str, row)) for row in series), str(label)]))
        (folder / f"Waves_{part}.ts").write_text("\n".join(lines))
    return hk.load(folder)[0]


@pytest.mark.parametrize(
    ("flag", "metric"), [("dtw", "dtw"), ("dtw:radius=inf,power=1", hk.DTW(math.inf, 1))]
)
def test_compare_and_predict_use_the_files_split(hubkit, waves, flag, metric):
    model = hk.HIKNNClassifier(3, metric=metric)
    (expected,) = cross_val_score(model, waves.X, waves.y, cv=waves.splits)
    table = hubkit(f"compare waves -k 3 --metric {flag} --format csv").table
    assert table.set_index("method").loc["hiknn", "mean"] == expected
    table = hubkit(f"predict waves/Waves_TRAIN.ts waves/Waves_TEST.ts -k 3 --metric {flag}").table
    assert np.mean(table["predicted"] == waves.y[40:]) == expected


def test_both_files_named_one_by_one_get_a_warning(hubkit, waves):
    options = "--methods knn --metric dtw --cv 2"
    run = hubkit(f"compare waves/Waves_TRAIN.ts waves/Waves_TEST.ts {options}")
    assert any("files of Waves count as separate data sets" in line for line in run.err)
    assert not any("separate" in line for line in hubkit(f"compare waves {options}").err)


def test_analyze_takes_series_as_queries(hubkit, waves):
    files = "waves/Waves_TRAIN.ts --queries waves/Waves_TEST.ts"
    table = hubkit(f"analyze {files} --metric dtw --format csv").table
    expected = hk.analyze(waves.X[:40], queries=waves.X[40:], metric="dtw").measures["skewness"]
    assert expected in table.select_dtypes("number").to_numpy()


@pytest.mark.parametrize(
    "command",
    ["compare waves", "analyze waves", "predict waves/Waves_TRAIN.ts waves/Waves_TEST.ts"],
)
def test_a_metric_for_vectors_points_to_dtw(hubkit, waves, command):
    run = hubkit(command)
    assert run.status != 0
    assert "--metric dtw" in run.err[-1]


def test_the_archives_sets_equal_cross_val_score(hubkit, shared):
    folder = shared / "data/series"
    table = hubkit(f"compare {folder} --methods knn -k 1 --metric dtw --format csv").table
    model = hk.KNNClassifier(1, metric="dtw")
    expected = [cross_val_score(model, d.X, d.y, cv=d.splits)[0] for d in hk.load(folder)]
    assert table["mean"].tolist() == expected
