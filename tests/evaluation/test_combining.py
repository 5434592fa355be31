"""A selected or merged comparison is the one that a single run would have given."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

RNG = np.random.default_rng(0)
DATA = {
    "smooth": (RNG.normal(size=(45, 3)), np.arange(45) % 2),
    "tied": (RNG.integers(0, 2, (45, 3)).astype(float), RNG.permutation(np.arange(45) % 2)),
    "rare": (RNG.normal(size=(45, 3)), np.arange(45) < 2),
}
METHODS = {
    "knn": "knn",
    "hiknn": "hiknn",
    "whiknn": "whiknn",
    "tuned,k": ("h-fnn", {"n_neighbors": "auto"}),
}
SETS, NAMES = tuple(DATA), tuple(METHODS)
TABLES = ["scores", "datasets", "choices", "predictions", "pooled_scores", "missed_classes"]


@cache
def run(datasets=SETS, methods=NAMES, **options):
    defaults = {"n_splits": 3, "n_repeats": 1, "scoring": ("accuracy", "g_mean")}
    return hk.compare(
        {name: DATA[name] for name in datasets},
        {name: METHODS[name] for name in methods},
        **defaults | {"keep_predictions": True} | options,
    )


def assert_same(found, expected):
    for name in TABLES:
        if getattr(expected, name) is None:
            assert getattr(found, name) is None
        else:
            pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name))
    assert list(found.methods.items()) == list(expected.methods.items())
    pd.testing.assert_frame_equal(found.summary(), expected.summary())


@pytest.mark.slow
def test_a_selection_equals_its_own_run():
    whole, part = run(), (("rare", "tied"), ("whiknn", "knn"))
    assert whole.reordered_scores is not None and whole.pooled_scores is not None

    assert_same(whole.select(*part), run(*part))
    alone = whole.select("smooth", "knn")
    assert alone.pooled_scores is alone.reordered_scores is alone.choices is None
    assert not [note for note in alone.notes if note.startswith(("tied", "rare"))]
    assert whole.methods["whiknn"]["plain"] == "hiknn"


@pytest.mark.slow
def test_tiles_merge_into_the_whole_and_a_shared_baseline_counts_once(tmp_path):
    run(SETS[2:]).save(tmp_path / "third.json")
    tiles = [run(SETS[:2], NAMES[:2]), run(SETS[:2], ("knn", *NAMES[2:])), tmp_path / "third.json"]

    merged = hk.Comparison.merge(tiles)

    assert_same(merged, run())
    assert merged.render("markdown") == run().render("markdown")
    merged.save(tmp_path / "merged.json")
    assert_same(hk.Comparison.load(tmp_path / "merged.json"), run())


@pytest.mark.slow
def test_warnings_are_about_the_methods_that_are_left(tmp_path):
    run().save(tmp_path / "whole.json")
    whole = hk.Comparison.load(tmp_path / "whole.json")
    assert "decides ties" in " ".join(whole.notes) and "each never predicts" in whole.notes[-1]

    parts = [whole.select(methods=name) for name in ("knn", "hiknn")]

    for part in parts:
        assert part.notes == run(SETS, tuple(part.methods)).notes
    assert "hiknn" not in " ".join(parts[0].notes)
    assert hk.Comparison.merge(parts).notes == run(SETS, ("knn", "hiknn")).notes


def test_runs_at_other_k_become_a_sweep_and_the_call_repeats_it():
    parts = [run(("smooth",), ("knn",), n_neighbors=k) for k in (3, 7)]

    merged = hk.Comparison.merge(parts).select(methods="knn")

    assert_same(merged, run(("smooth",), ("knn",), n_neighbors=(3, 7)))
    space = {"data": {"smooth": DATA["smooth"]}}
    exec(merged.call, space)
    assert_same(space["result"], merged)


def test_what_not_every_run_has_is_left_out_with_a_warning():
    parts = [run(SETS[2:], ("knn",)), run(SETS[2:], ("hiknn",), scoring="accuracy")]
    parts[1] = replace(parts[1], predictions=None)

    with pytest.warns(hk.HubkitWarning, match="Left out.*g_mean"):
        merged = hk.Comparison.merge(parts)

    assert merged.score_names == ["accuracy"] and "g_mean" not in merged.scores
    assert merged.predictions is merged.pooled_scores is None


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (lambda: run(SETS[:1], ("hiknn",), random_state=1), "different folds of smooth"),
        (lambda: hk.compare({"smooth": DATA["tied"]}, "knn", cv=3), "different data under the"),
        (lambda: run(SETS[:1], ("hiknn",), scale="minmax"), "differ in scale"),
        (lambda: run(SETS[:1], ("hiknn",), label_noise=0.2), "differ in label_noise"),
        (lambda: run(SETS[:1], ("hiknn",), scoring="mcc"), "no score in common"),
        (lambda: run(SETS[1:2], ("knn",), metric="euclidean"), "differ in the metric of knn"),
        (lambda: run(SETS[1:2], ("knn",), n_neighbors="auto"), "choice of k of knn"),
        (lambda: run(SETS[1:2], ("hiknn",)), "No run has scores of hiknn at k = 5 on smooth"),
        (lambda: ["absent"], "takes a list of comparisons"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(other, message):
    with pytest.raises(ValueError, match=message):
        hk.Comparison.merge([run(SETS[:1], ("knn",)), other()])


def test_one_name_cannot_have_two_sets_of_scores():
    first = run(SETS[:1], ("knn",))
    second = replace(first, scores=first.scores.assign(accuracy=0.5))

    with pytest.raises(ValueError, match="different scores for knn on smooth"):
        hk.Comparison.merge([first, second])


def test_unknown_or_no_names_are_refused():
    with pytest.raises(ValueError, match="one of smooth, tied, rare; got 'wine'"):
        run().select(["wine"])
    with pytest.raises(ValueError, match="methods is empty"):
        run().select(methods=[])


def test_a_file_of_the_first_release_is_split_and_joined():
    old = hk.Comparison.load(Path(__file__).with_name("comparison-v1.json"))

    joined = hk.Comparison.merge([old.select(methods=name) for name in old.methods])

    pd.testing.assert_frame_equal(joined.summary(), old.summary())
    assert joined.render("latex") == old.render("latex")


@pytest.mark.slow
def test_the_command_merges_and_selects(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run(SETS[:2], NAMES[:2]).save("a.json")
    run(SETS[:2], ("knn", *NAMES[2:])).save("b.json")
    flags = "--methods tuned,k,hiknn --datasets tied,smooth --control hiknn --table ranks"

    assert main(f"report a.json b.json {flags} --format latex --output c.json".split()) == 0

    expected = run().select(["tied", "smooth"], ["tuned,k", "hiknn"])
    assert capsys.readouterr().out == expected.render("latex", control="hiknn", table="ranks")
    assert_same(hk.Comparison.load("c.json"), expected)
