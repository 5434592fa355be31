"""Mistakes, warnings and the ways in which a run can end."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numba
import pytest

from hubkit.cli import _compare
from hubkit.cli._console import console
from hubkit.cli._main import build_parser
from tests.report.samples import made_up_comparison

BEFORE_ANY_WORK = {
    "": "COMMAND",
    "comprae wine": "invalid choice",
    "compare": "SOURCE",
    "compare wine --meth knn": "unrecognized",
    "compare absent.csv": "absent.csv",
    "compare wine -k 0": "at least 1",
    "compare wine -k 30:2": "write 2:30",
    "compare wine -k 1:1000000000000": "add a step",
    "compare wine --methods svm": "got 'svm'",
    "compare wine --methods knn:theta=2": "no parameter 'theta'",
    "compare wine --methods theta=2": "NAME:KEY=VALUE",
    "compare wine --methods knn:metric=cosine": "--metric",
    "compare wine --metric manhatan": "Unknown metric",
    "compare wine --backend faiss:m=4": "it has M,",
    "compare wine --backend faiss:M=many": "'many'",
    "compare wine --backend exact:M=4": "it has none",
    "compare wine --reduction nicdm:k=3": "no parameter 'k'",
    "compare wine --scoring f2": "got 'f2'",
    "compare wine --cv 10x10": "--repeats",
    "compare wine --cv ShuffleSplit:n_splits=x": "whole number",
    "compare wine --cv ShuffleSplit:test_size=[1]": "test_size",
    "compare wine --cv TimeSeriesSplit:test_size=0.2": "test_size",
    "compare wine --cv KFold:shuffle=3": "true or false",
    "compare people.csv --test people.csv --cv 3": "give one",
    "compare wine --reduction csls --baseline hiknn": "baseline must be one of knn, hw-knn",
    "audit people.csv --ids people.csv --points people.csv": "is an input",
    "audit .": "is a folder",
    "compare wine --cv GroupKFold": "--groups",
    "compare wine --alpha 5": "between 0 and 1",
    "compare wine --baseline nhbnn": "baseline",
    "compare wine -k 2:4 --at-k 9": "--at-k",
    "compare wine -j 0": "n_jobs",
    "compare wine --cache a --no-cache": "contradict",
    "compare wine --cache people.csv": "takes a folder",
    "compare wine --report absent/out.html": "does not exist",
    "compare wine --output .": "is a folder",
    "compare wine --output table.csv": "--format",
    "compare wine --output same --report same": "also given",
    "compare people.csv --predictions people.csv": "is an input",
    "compare . --predictions people.csv": "among the input",
    "report people.csv": "not complete JSON",
    "report absent.json": "absent.json",
    "analyze wine --query-labels people.csv": "need --queries",
    "audit people.csv --export offsets.txt": ".npy or .csv",
    "audit people.csv --export offsets.npy --reductions nicdm": "csls",
    "predict people.csv absent.csv": "absent.csv",
    "predict people.csv people.csv --output people.csv": "is an input",
    "cache empty": "invalid choice",
}
AFTER_READING = {
    "compare wine -k 500": "500",
    "compare wine --label-noise 20": "20",
    "compare wine --methods h-fnn:theta=x": "theta",
    "compare people.csv --impute none": "impute",
    "analyze wine --metric precomputed --scale minmax": "drop it",
    "analyze wine -k 178": "178 rows",
    "analyze wine --no-label --suspects": "--label",
    "predict people.csv people.csv -k 90": "90",
}


@pytest.mark.slow
@pytest.mark.parametrize("line", BEFORE_ANY_WORK | AFTER_READING)
def test_a_mistake_gives_one_line_and_status_2(hubkit, people, line):
    run = hubkit(line)

    assert (run.status, run.out) == (2, "")
    assert len(run.err) == 1 + (line in AFTER_READING)
    assert run.err[-1].startswith("hubkit: error: ")
    assert (BEFORE_ANY_WORK | AFTER_READING)[line] in run.err[-1]
    assert os.listdir() == ["people.csv"]


def test_every_bad_file_is_named_before_the_work(hubkit, people, monkeypatch):
    monkeypatch.setattr(_compare, "compare", lambda *_, **__: pytest.fail("the work began"))
    Path("short.csv").write_text(Path("people.csv").read_text() + "1,2\n")

    run = hubkit("compare people.csv short.csv wine 'absent\x1b[0m.csv'")

    [line] = run.err
    assert run.status == 2 and "short.csv" in line and "absent" in line and line.isprintable()


def test_a_warning_is_one_line_on_standard_error(hubkit, people):
    people.loc[:1, "class"] = "rare"
    people.to_csv("people.csv", index=False)

    run = hubkit("compare people.csv --repeats 1 --methods knn --format csv")

    assert len(run.table) == 1 and len(run.err) == 2
    assert run.err[1].startswith("hubkit: warning: people: ") and "rare" in run.err[1]


@pytest.mark.parametrize("flags", ["--cv 3", "--test people.csv"])
def test_folds_that_are_not_used_get_a_warning(hubkit, people, flags):
    line = f"compare people.csv --methods knn {flags}"

    assert "--folds and --repeats are not used" in " ".join(hubkit(f"{line} --folds 4").err)
    assert "--folds" not in " ".join(hubkit(line).err)


def test_a_target_for_noise_without_any_noise_is_pointed_out(hubkit):
    line = "compare iris --methods knn --folds 2 --repeats 1 --noise-on hubs"

    assert "--noise-on changes no label" in " ".join(hubkit(line).err)
    assert "--noise-on" not in " ".join(hubkit(f"{line} --label-noise 0.1").err)


def test_analyze_passes_on_the_warnings_of_the_search(hubkit):
    first = hubkit("analyze wine --cache kept --format csv")
    for entry in filter(Path.is_file, Path("kept").rglob("*")):
        entry.write_bytes(entry.read_bytes()[:-9])

    second = hubkit("analyze wine --cache kept --format csv")

    assert second.out == first.out and "is damaged" in second.err[-1]


@pytest.mark.parametrize("text", ["a,b\n1,0.5\n2,0.7\n3,0.1\n", "class\nx\ny\nx\ny\n", "a,b\n1\n"])
@pytest.mark.parametrize("command", ["compare", "analyze", "audit", "predict bad.csv"])
def test_an_error_suggests_only_flags_that_the_command_has(hubkit, command, text):
    Path("bad.csv").write_text(text)
    run = hubkit(f"{command} bad.csv")
    known = re.findall(r"--[\w-]+", build_parser().commands[command.split()[0]].format_help())

    assert run.status == 2 and set(re.findall(r"--[\w-]+", run.err[-1])) <= set(known)


@pytest.mark.parametrize("damage", [{"methods": {}}, {"notes": 3}, {"versions": None}])
def test_a_damaged_result_is_one_line(hubkit, damage):
    Path("run.json").write_text(json.dumps(json.loads(made_up_comparison().to_json()) | damage))

    run = hubkit("report run.json --report page.html")

    assert (run.status, run.out, len(run.err)) == (2, "", 1) and "is damaged" in run.err[0]


def test_ctrl_c_ends_quietly(hubkit, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(_compare, "compare", interrupted)
    run = hubkit("compare wine --output run.json")

    assert (run.status, run.out, run.err[-1]) == (130, "", "hubkit: interrupted")
    assert os.listdir() == []


def test_a_file_that_fails_late_does_not_cost_the_table(hubkit, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(_compare, "save_run", disk_full)
    run = hubkit("compare iris --methods knn --repeats 1 --output run.json")

    assert run.status == 2 and "knn" in run.out and "No space left" in run.err[-1]


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    for expected in (1, 0):
        with console():
            first(), second()

        assert capsys.readouterr().err.count("compiling") == expected


@pytest.mark.slow
def test_a_closed_pipe_ends_quietly_and_keeps_the_files(tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "hubkit", "analyze", "wine", "--points", tmp_path / "p.csv"]

    run = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)

    assert run.returncode == 141 and (tmp_path / "p.csv").exists()
    assert all(line.startswith("hubkit: ") for line in run.stderr.splitlines())
    assert "error" not in run.stderr


def test_a_target_that_is_no_class_names_the_way_out(hubkit):
    rows = "".join(f"{row % 7},{row / 8}\n" for row in range(30))
    Path("sizes.csv").write_text(f"a,target\n{rows}")

    guessed = hubkit("analyze sizes.csv")

    assert guessed.status == 0
    assert "column 'target' was guessed" in guessed.err[0] and "--no-label" in guessed.err[0]
    assert hubkit("analyze sizes.csv --no-label").status == 0
