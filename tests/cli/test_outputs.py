"""What a command writes is whole, and costs no other file."""

import io
import os
import sys
from pathlib import Path

import pytest

from hubkit.cli._main import build_parser, main
from hubkit.cli._writing import OUTPUT_FLAGS

QUICK = "--methods knn --repeats 1 --folds 2"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def all_files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def folds(tmp_path):
    """sets/k holds KEEL's two folds of one data set."""
    head = "@relation k\n@attribute a real\n@attribute c {0,1}\n@data\n"
    halves = [
        "".join(f"{i * 0.37 % 1:.3f},{i % 2}\n" for i in range(at, at + 30)) for at in (0, 30)
    ]
    (tmp_path / "sets" / "k").mkdir(parents=True)
    for name, half in {"1tra": 0, "1tst": 1, "2tra": 1, "2tst": 0}.items():
        (tmp_path / "sets" / "k" / f"k-2-{name}.dat").write_text(head + halves[half])


@pytest.mark.parametrize(
    "line",
    [
        "compare sets/k/k-2-1tra.dat --predictions sets/k/k-2-1tst.dat",
        "compare sets --report sets/k/k-2-2tst.dat",
        "analyze sets --points sets/k/../k/k-2-2tra.dat",
        "compare people.csv --predictions link.csv",
        "analyze . --report link.csv",
        "analyze wine --groups people.csv --points link.csv",
    ],
)
def test_no_file_that_is_read_is_overwritten(hubkit, folds, people, line):
    os.link("people.csv", "link.csv")
    before = all_files()

    run = hubkit(line)

    assert (run.status, run.out) == (2, "") and all_files() == before
    assert "Cannot write" in run.err[-1] and "input" in run.err[-1]


def test_an_earlier_result_beside_the_inputs_is_replaced(hubkit, folds):
    Path("sets/k/out.csv").write_text("old")

    assert hubkit("compare sets --methods knn --predictions sets/k/out.csv").status == 0
    assert Path("sets/k/out.csv").read_text().startswith("dataset,")


def test_every_flag_that_writes_a_file_is_guarded():
    actions = [each for command in build_parser().commands.values() for each in command._actions]
    writing = {
        action.dest
        for action in actions
        if action.metavar in ("FILE", "DIR") and {"write", "save"} & set(action.help.split()[:2])
    }

    assert {"report", "output"} <= writing <= set(OUTPUT_FLAGS)


def test_a_correction_for_tests_is_no_file(hubkit):
    run = hubkit(f"compare iris {QUICK} --correction bonferroni --output run.json")

    assert run.status == 0 and "--correction bonferroni" in Path("run.json").read_text()


@posix_only
@pytest.mark.parametrize("path", ["n" * 300, "/dev/fd/987", "loop"])
def test_a_name_that_cannot_be_written_fails_before_any_file_is_read(hubkit, path):
    os.symlink("loop", "loop")

    run = hubkit(f"analyze wine --points {path}")

    assert run.status == 2 and len(run.err) == 1 and "Cannot write --points" in run.err[0]


@posix_only
def test_a_log_behind_a_descriptor_is_kept_and_an_input_is_not_added_to(hubkit, people):
    Path("log.txt").write_text("earlier results\n")
    with open("log.txt", "a") as log, open("people.csv", "a") as data:
        assert hubkit(f"analyze people.csv --points /dev/fd/{log.fileno()}").status == 0
        assert hubkit(f"analyze people.csv --points /dev/fd/{data.fileno()}").status == 2

    assert Path("log.txt").read_text().startswith("earlier results\ndataset,row,")


def test_redirected_output_is_utf8(tmp_path, monkeypatch):
    pets = tmp_path / "pets.csv"
    rows = "".join(f"{i * 0.37 % 1:.3f},{['猫', 'Łódź'][i % 2]}\n" for i in range(20))
    pets.write_text(f"a,class\n{rows}", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "cp1252"))

    assert main(["predict", str(pets), str(pets)]) == 0
    assert "p_Łódź,p_猫".encode() in written.getvalue()


@posix_only
@pytest.mark.parametrize("buffering", [0, -1])
def test_output_that_is_cut_short_is_an_error(hubkit, monkeypatch, buffering):
    import resource

    line, before = "analyze wine --no-cache", resource.getrlimit(resource.RLIMIT_FSIZE)
    assert len(hubkit(line).out) > 500
    with open("out.txt", "wb", buffering) as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(file, write_through=True))
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, before[1]))
        try:
            run = hubkit(line)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    assert run.status == 2 and "File too large" in run.err[-1]
