"""Saved audits, their comparison, and the exit status of the command."""

import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import stats

import hubkit as hk
from hubkit.cli import main

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")


def gaussian(n, seed):
    return np.random.default_rng(seed).normal(size=(n, 48))


ITEMS, LEAN = gaussian(300, 0), gaussian(1, 2)
QUERIES = ITEMS + 2 * gaussian(300, 1) + 0.5 * LEAN
NOISIER = QUERIES + 2 * gaussian(300, 3)
IDS = [f"doc{i}" for i in range(300)]


def plain(items=ITEMS, queries=QUERIES, **options):
    return hk.audit(items, queries, **{"reductions": [], "truth": np.arange(300)} | options)


@pytest.mark.parametrize("given", ["everything", "items alone", "a graph"])
def test_a_saved_audit_is_whole(tmp_path, given):
    if given == "everything":
        words = {"ids": IDS, "texts": [f"é {i}" for i in IDS], "query_texts": IDS}
        audit = plain(ITEMS, QUERIES + LEAN, reductions=None, n_neighbors=[1, 10], **words)
    elif given == "items alone":
        audit = hk.audit(np.vstack([ITEMS, ITEMS[:2]]) + 1, reductions=["nnn", "sinkhorn"])
    else:
        audit = hk.audit(hk.neighbor_graph(ITEMS, 5), ids=[*range(299), "last"])
    audit.save(tmp_path / "audit")

    loaded = hk.Audit.load(tmp_path / "audit")

    for field in dataclasses.fields(audit):
        ours, theirs = getattr(audit, field.name), getattr(loaded, field.name)
        if isinstance(ours, pd.DataFrame):
            pd.testing.assert_frame_equal(
                ours, theirs, check_exact=True, check_index_type=False, check_column_type=False
            )
        elif field.name != "corrections":
            assert ours == theirs
    assert list(loaded.corrections) == list(audit.corrections)
    for name, fix in audit.corrections.items():
        assert_array_equal(loaded.correction(name).offsets(ITEMS), fix.offsets(ITEMS))
    assert str(loaded) == str(audit) and loaded.render("json") == audit.render("json")
    with np.load(tmp_path / "audit", allow_pickle=False) as archive:
        assert sum(archive[name].shape[1:] == (48,) for name in archive) == (given != "a graph")


def test_a_file_of_version_1_opens():
    audit = hk.Audit.load(Path(__file__).with_name("audit-v1.npz"))

    again = plain(ITEMS[:60, :8], QUERIES[:60, :8], truth=np.arange(60), reductions="csls")
    assert audit.measures == pytest.approx(again.measures)
    assert audit.correction().offsets(ITEMS[:, :8]) == pytest.approx(
        again.correction().offsets(ITEMS[:, :8])
    )
    assert again.compare(audit).changes["change"].abs().max() < 1e-12


@pytest.mark.parametrize("damage", ["rows", "column", "bytes", "other file"])
def test_a_damaged_audit_is_refused(tmp_path, damage):
    audit, path = plain(), tmp_path / "audit.npz"
    changed = {"rows": audit.queries[:-1], "column": audit.queries.drop(columns="mrr")}
    dataclasses.replace(audit, queries=changed.get(damage, audit.queries)).save(path)
    if damage == "bytes":
        path.write_bytes(path.read_bytes()[:-99])
    elif damage == "other file":
        hk.Correction.fit(ITEMS, QUERIES).save(path)

    with pytest.raises(ValueError, match="is damaged|not a saved audit"):
        hk.Audit.load(path)


def test_the_change_is_paired_by_id_whatever_the_order():
    before, order = plain(query_ids=IDS), np.random.default_rng(0).permutation(300)[:250]
    after = plain(queries=NOISIER[order], query_ids=np.array(IDS)[order], truth=order)

    change = after.compare(before)

    for name in ("recall", "mrr", "ndcg"):
        now, then = after.queries[name].to_numpy(), before.queries[name].to_numpy()[order]
        found = change.changes.loc[name]
        interval = stats.ttest_rel(now, then).confidence_interval()
        assert (found["low"], found["high"]) == pytest.approx(interval)
        assert (found["n_queries"], found["n_worse"]) == (250, (now < then).sum())
    assert list(change.failures()) == ["worse"] and "the same 250 queries" in str(change)
    assert not before.compare(after).failures("worse") and not before.compare(before).failures()
    assert pickle.loads(pickle.dumps(change)).failures() == change.failures()


def test_other_queries_are_compared_unpaired():
    before, after = plain(), plain(queries=NOISIER[:200], truth=np.arange(200))

    change = after.compare(before)

    welch = stats.ttest_ind(after.queries["mrr"], before.queries["mrr"], equal_var=False)
    bounds = change.changes.loc["mrr", ["low", "high"]].tolist()
    assert not change.is_paired and "worse" in change.failures()
    assert bounds == pytest.approx(welch.confidence_interval(), abs=5e-4)


def test_a_new_hub_is_named_even_if_the_rows_have_moved():
    before = plain(ids=IDS, truth=None)
    after = plain(np.vstack([LEAN, ITEMS[::-1]]), ids=["planted", *IDS[::-1]], truth=None)
    changed = plain(np.vstack([ITEMS[:-1], LEAN]), ids=IDS, truth=None)

    assert after.compare(before).new_hubs["id"].tolist() == ["planted"]
    assert before.compare(after).gone_hubs["id"].tolist() == ["planted"]
    assert "doc299" in changed.compare(before).failures()["new-hub"]


def test_hubs_near_the_threshold_do_not_fail_another_sample():
    days = [plain(queries=gaussian(300, 10 + day) + 0.5 * LEAN, truth=None) for day in range(11)]

    crossed = [len(set(day.hubs.index) - set(days[0].hubs.index)) for day in days[1:]]
    assert min(crossed) > 0
    assert sum(len(day.compare(days[0]).new_hubs) for day in days[1:]) <= 1


def test_without_truth_worse_is_more_hubness():
    before, after = plain(truth=None), plain(queries=QUERIES + 2 * LEAN, truth=None)

    assert set(after.compare(before).failures()) == {"new-hub", "worse", "severe"}
    assert not before.compare(after).failures()


def test_a_hub_of_the_baseline_that_takes_over_is_new():
    before = plain(queries=QUERIES + 0.3 * LEAN, truth=None)
    items, hub = ITEMS.copy(), before.hubs.index[-1]
    items[hub] = LEAN

    change = plain(items, QUERIES + 0.3 * LEAN, truth=None).compare(before)

    assert change.new_hubs["id"].tolist() == [hub]
    assert f"row {hub} in" in change.failures()["new-hub"]


def test_a_larger_index_with_the_same_lists_is_not_worse():
    queries = np.c_[QUERIES, np.full(300, 9)]
    items, unwanted = np.c_[ITEMS, np.zeros(300)], np.c_[gaussian(30, 4), np.full(30, -99)]

    change = plain(np.r_[items, unwanted], queries, truth=None).compare(
        plain(items, queries, truth=None)
    )

    overlap = change.changes.loc["overlap"]
    assert overlap["current"] == pytest.approx(1.1 * overlap["baseline"]) and overlap["low"] > 0
    assert not change.failures() and "to judge retrieval" in change.findings[-1]


def test_rows_that_moved_as_the_index_grew_are_pointed_out():
    before = plain(queries=QUERIES + LEAN, truth=None)

    with pytest.warns(hk.HubkitWarning, match="If rows have moved"):
        plain(np.r_[-LEAN, ITEMS], QUERIES + LEAN, truth=None).compare(before)


def test_a_model_that_gives_most_items_one_vector_is_worse():
    before, collapsed = plain(), plain(np.r_[ITEMS[:20], np.tile(LEAN, (280, 1))])

    assert collapsed.measures["recall"] > before.measures["recall"]
    assert "flatter the search" in " ".join(collapsed.findings)
    assert "Duplicates fill" in collapsed.compare(before).failures()["worse"]
    assert not collapsed.compare(collapsed).failures()
    assert before.compare(plain(queries=NOISIER)).findings[-1].endswith("It is better.")


def test_what_cannot_be_compared_never_passes():
    with pytest.raises(ValueError, match="n_neighbors=5"):
        plain().compare(plain(n_neighbors=5))
    with pytest.raises(ValueError, match="no item's id in common"):
        plain(ids=IDS).compare(plain())
    with pytest.warns(hk.HubkitWarning, match="Only the baseline has truth"):
        change = plain(truth=None).compare(plain())
    with pytest.raises(ValueError, match="Cannot tell whether"):
        change.failures("worse")
    with pytest.raises(ValueError, match="one of new-hub, worse, severe"):
        change.failures(["new-hubs"])
    with pytest.warns(hk.HubkitWarning, match="right items for 20 queries"):
        plain(ITEMS[:280], ids=IDS[:280], skip_unknown=True).compare(plain(ids=IDS))


def test_the_command_exits_with_1_and_says_why(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arrays = {"items": ITEMS, "old": QUERIES, "new": NOISIER, "hubs": QUERIES + 3 * LEAN}
    for name, array in (arrays | {"truth": np.arange(300)}).items():
        np.save(f"{name}.npy", array)

    def run(words):
        common = "audit items.npy --truth truth.npy --reductions none --no-cache -k 1,10"
        return main(f"{common} {words}".split()), *capsys.readouterr()

    gate = "--baseline base.npz --fail-on new-hub,worse,severe"
    assert run("--queries old.npy --output base.npz --fail-on severe")[0] == 0
    assert run(f"--queries old.npy {gate} --format csv")[0] == 0
    status, out, err = run(f"--queries new.npy {gate} --format json --report page.html")
    assert status == 1 and err.count("failed on") == 1 and "failed on worse. Measured" in err
    assert json.loads(out)["change"]["changes"][0]["high"] < 0
    assert "Change from the baseline" in Path("page.html").read_text()
    assert run("--queries new.npy --baseline base.npz --fail-on severe")[0] == 0
    assert run("--queries hubs.npy --fail-on severe")[0] == 1
    assert "New hubs" in run(f"--queries hubs.npy {gate}")[1]
    assert run("--queries new.npy --fail-on worse")[0] == 2
    assert run("--queries new.npy --baseline items.npy --fail-on worse")[0] == 2
