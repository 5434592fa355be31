import inspect
import json
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit

import hubkit as hk
from hubkit.cli import _values
from hubkit.cli._main import build_parser

QUICK = "--folds 3 --repeats 1"
CASES = {
    "": {},
    "-k 2:4 --methods knn hiknn": {"n_neighbors": [2, 3, 4], "methods": ["knn", "hiknn"]},
    "-k auto --methods knn": {"n_neighbors": "auto", "methods": ["knn"]},
    "--methods h-fnn:theta=2,distance_power=0,knn -k 7": {
        "methods": [hk.HFNNClassifier(7, theta=2, distance_power=0), hk.KNNClassifier(7)]
    },
    "--scale standard --metric minkowski:p=0.5 --seed 3 -j 1": {
        "scale": "standard",
        "metric": hk.Minkowski(0.5),
        "random_state": 3,
    },
    "--scoring mcc auc --label-noise 0.2 --noise-on hubs": {
        "scoring": ["mcc", "auc"],
        "label_noise": 0.2,
        "noise_on": "hubs",
    },
    "--methods knn --reduction nicdm:n_neighbors=3": {
        "methods": ["knn"],
        "reduction": hk.NICDM(n_neighbors=3),
    },
    "--cv ShuffleSplit:n_splits=2,test_size=0.3 --seed 5": {
        "cv": ShuffleSplit(2, test_size=0.3, random_state=5)
    },
}


@pytest.mark.parametrize("flags", CASES)
def test_flags_give_the_library_calls_numbers(hubkit, flags):
    expected = hk.compare("wine", n_splits=3, n_repeats=1, **CASES[flags]).summary()

    table = hubkit(f"compare {flags} wine {QUICK} --format csv").table

    assert table["mean"].tolist() == expected["mean"].tolist()


@pytest.mark.parametrize(
    ("command", "function", "positional"),
    [
        ("compare", hk.compare, {"data"}),
        ("compare", hk.load, {"source", "require_label"}),
        ("analyze", hk.analyze, {"data", "y"}),
        ("audit", hk.audit, {"items"}),
    ],
)
def test_every_keyword_has_a_flag(command, function, positional):
    text = build_parser().commands[command].format_help()
    keywords = set(inspect.signature(function).parameters) - positional
    flags = {
        f"--{keyword.replace('_', '-')}".replace("client", "scheduler") for keyword in keywords
    }

    assert flags <= set(text.replace(",", " ").split())


def test_ranges_of_k_include_both_ends():
    assert _values.k_values("2:30") == list(range(2, 31))
    assert _values.k_values("1,5:15:5,5") == [1, 5, 10, 15]


def test_a_parameter_may_be_a_list():
    assert _values.named_list("frnn-owa:weights=[3,1],n_neighbors=2,knn") == [
        ("frnn-owa", {"weights": [3, 1], "n_neighbors": 2}),
        ("knn", {}),
    ]


def test_loader_flags_and_imputation(hubkit, people):
    people.to_csv("other.txt", sep=";", decimal=",", index=False)
    expected = hk.compare(
        (people[list("abc")], people["class"]),
        groups=people["person"],
        impute="mean",
        n_splits=3,
        n_repeats=1,
    )

    run = hubkit(f"compare other.txt --groups person --drop d --label 6 {QUICK} --format csv")

    assert run.table["mean"].tolist() == expected.summary()["mean"].tolist()
    assert run.err[0].startswith("hubkit: other.txt: 90 rows")


@pytest.mark.slow
def test_a_saved_run_is_shown_again_as_it_was(hubkit, people):
    flags = f"people.csv iris {QUICK} --methods knn,hiknn --alpha 0.2 --confusion"
    first = hubkit(f"compare {flags} --output run.json --report a.html --no-cache")
    Path("people.csv").unlink()

    again = hubkit("report run.json --report b.html --predictions p.csv")

    assert (again.status, again.out) == (0, first.out) and "80% interval" in again.out
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()
    assert f"<code>hubkit compare {flags}</code>" in Path("a.html").read_text(encoding="utf-8")
    assert "99% interval" in hubkit("report run.json --alpha 0.01").out
    assert len(pd.read_csv("p.csv")) == len(hk.Comparison.load("run.json").predictions) == 2 * 240


def test_a_run_saved_by_the_library_is_shown(hubkit):
    result = hk.compare("iris", ["knn"], n_splits=2, n_repeats=1)
    result.save("run.json")

    assert hubkit("report run.json --format latex").out == result.render("latex")


def test_backend_parameters_reach_the_backend_and_the_report(hubkit):
    backend = hk.FaissHNSW(M=2, ef_construction=4, ef=4)
    expected = hk.compare("digits", ["knn"], n_splits=2, n_repeats=1, backend=backend)
    recall = expected.datasets["recall"][0]

    flags = "--backend faiss:M=2,ef_construction=4,ef=4"
    run = hubkit(f"compare digits --methods knn --folds 2 --repeats 1 {flags}")

    assert recall < 0.99 and f"with recall {recall:.3f}" in " ".join(run.out.split())


def test_the_user_cache_is_the_default_and_changes_nothing(hubkit):
    line = f"compare wine {QUICK} --methods knn,hiknn --format json"
    plain = hubkit(f"{line} --no-cache").out
    assert hubkit(f"{line} --cache own").out == plain
    assert hk.GraphCache().info()["entries"] == 0 < hk.GraphCache("own").info()["entries"]

    assert hubkit(line).out == hubkit(line).out == plain
    entries = hk.GraphCache().info()["entries"]
    assert entries > 0 and f"entries    {entries}\n" in hubkit("cache info").out
    assert f"Removed {entries} " in hubkit("cache clear").out
    assert hk.GraphCache().info()["entries"] == 0 < hk.GraphCache("own").info()["entries"]


@pytest.mark.slow
@pytest.mark.xdist_group("dask")
@pytest.mark.parametrize(
    "line",
    [
        f"compare wine {QUICK} --methods knn,hiknn --format csv",
        "analyze wine --format csv",
        "predict people.csv people.csv",
    ],
)
def test_a_scheduler_does_the_work_and_changes_nothing(hubkit, dask_client, people, line):
    def tasks_seen():
        return dask_client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before = tasks_seen()
    run = hubkit(f"{line} --no-cache --scheduler {dask_client.scheduler.address}")

    assert (run.status, run.out) == (0, hubkit(f"{line} --no-cache").out)
    assert tasks_seen() > before


@pytest.mark.slow
def test_every_distributed_format_runs(hubkit, shared):
    labels = {"wine.data": "--label 1", "parkinsons.data": "--label status"}
    for path in sorted((shared / "data" / "formats").iterdir()):
        flags = f"{labels.get(path.name, '')} -k 30 --folds 2 --repeats 1 --format json"
        run = hubkit(f"compare '{path}' {flags}")

        assert run.status == 0, run.err
        assert len(json.loads(run.out)["summary"]) == 9
