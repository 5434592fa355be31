"""Retrieval as teams measure it: graded scores, several k, own ids, texts and given lists."""

import gzip
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import hubkit as hk
from tests.retrieval import naive

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")

rng = np.random.default_rng(0)
ITEMS = rng.normal(size=(200, 24))
QUERIES = ITEMS[:120] + 1.2 * rng.normal(size=(120, 24)) + rng.normal(size=24)
IDS, QUERY_IDS = [f"d{i}" for i in range(200)], [f"q{i}" for i in range(120)]
NAMED = {"ids": IDS, "query_ids": QUERY_IDS}
SIMILARITIES = naive.unit(QUERIES) @ naive.unit(ITEMS).T
QRELS = {
    f"q{i}": {f"d{j}": int(rng.integers(4)) for j in rng.choice(200, i % 25)} | {f"d{i}": 1 + i % 3}
    for i in range(110)
}
RUN = {
    query: {IDS[j]: float(row[j]) for j in np.argsort(-row)[:20]}
    for query, row in zip(QUERY_IDS, SIMILARITIES, strict=True)
}


def write_run(path, run):
    lines = [
        f"{query} Q0 {item} {rank} {score!r} system"
        for query, results in run.items()
        for rank, (item, score) in enumerate(results.items(), 1)
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def dcg(grades):
    return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(grades))


@pytest.mark.parametrize("k", [1, 5, 10])
def test_ndcg_matches_its_definition(k):
    audit = hk.audit(ITEMS, QUERIES, truth=QRELS, n_neighbors=[5, 10, 1], reductions=[], **NAMED)

    expected = [
        dcg(grades.get(item, 0) for item in list(RUN[query])[:k])
        / dcg(sorted(grades.values(), reverse=True)[:k])
        for query, grades in QRELS.items()
    ]
    assert audit.queries[f"ndcg@{k}"][:110].tolist() == pytest.approx(expected)
    assert audit.queries["ndcg"][110:].isna().all()
    assert (audit.n_neighbors, audit.measures["ndcg"]) == (10, audit.measures["ndcg@10"])
    assert f"{np.mean(expected):.3f}" in str(audit)


@pytest.mark.parametrize("given", ["vectors", "run", "short and tied run"])
def test_the_scores_are_those_of_trec_eval(given):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    run, options = RUN, {"truth": QRELS, "n_neighbors": [3, 20], "reductions": [], **NAMED}
    if given == "vectors":
        audit = hk.audit(ITEMS, QUERIES, **options)
    elif given == "run":
        audit = hk.audit(run, **options)
    else:
        run = {
            query: {item: round(score, 1) for item, score in list(results.items())[: 2 + row]}
            for row, (query, results) in enumerate(RUN.items())
        }
        with pytest.warns(hk.HubkitWarning, match="18 of 120 lists hold fewer than 20"):
            audit = hk.audit(run, **options)

    wanted = {"recall.3,20", "ndcg_cut.3,20", "recip_rank"}
    theirs = pytrec_eval.RelevanceEvaluator(QRELS, wanted).evaluate(run).values()
    names = {"recall@3": "recall_3", "recall": "recall_20", "mrr": "recip_rank"}
    for ours, name in (names | {"ndcg@3": "ndcg_cut_3", "ndcg": "ndcg_cut_20"}).items():
        assert audit.measures[ours] == pytest.approx(np.mean([q[name] for q in theirs]), abs=1e-12)


def test_the_chance_of_ndcg_is_that_of_random_lists():
    random = np.random.default_rng(1)
    lists = np.array([random.permutation(30)[:10] for _ in range(3000)])
    truth = np.c_[random.integers(3000, size=9000), random.integers(1, [30, 4], size=(9000, 2))]

    audit = hk.audit(
        hk.NeighborGraph.from_arrays(lists, None, 30), truth=truth, n_neighbors=[3, 10]
    )

    for name in ("ndcg", "ndcg@3", "recall@3", "mrr@3"):
        assert audit.chance[name] == pytest.approx(audit.measures[name], abs=0.012)


def test_the_trials_are_scored_at_each_k():
    options = {"truth": QRELS, "reductions": "csls", **NAMED}

    both, short = (hk.audit(ITEMS, QUERIES, n_neighbors=k, **options) for k in ([3, 10], 3))

    both, short = (audit.trials.set_index("reduction").loc["csls"] for audit in (both, short))
    for part in ("", "_change", "_low"):
        assert both[f"ndcg@3{part}"] == short[f"ndcg{part}"]


@pytest.mark.parametrize("name", ["csls", "nicdm", "centering"])
def test_a_querys_own_item_is_left_out_everywhere(name):
    items, ids = np.vstack([ITEMS, QUERIES[:100]]), IDS + QUERY_IDS[:100]
    options = {"ids": ids, "query_ids": QUERY_IDS, "n_candidates": 400}
    parts = hk.audit(ITEMS, QUERIES, reductions=[]).queries["part"]
    truth = [(row, row) for row in np.flatnonzero(parts != "bank")]

    with pytest.warns(hk.HubkitWarning, match="100 of 120 queries find the item that has their"):
        hk.audit(items, QUERIES, truth=truth, reductions=[], **options)
    audit = hk.audit(items, QUERIES, truth=truth, reductions=name, exclude_self=True, **options)

    is_own = np.array(QUERY_IDS)[:, None] == np.array(ids)
    counts = np.bincount(np.ravel(naive.cosine_lists(items, QUERIES, 10, 9 * is_own)), None, 300)
    assert_array_equal(audit.items["occurrences"], counts)
    found = {"items": items, "queries": QUERIES, "ids": ids, "query_ids": QUERY_IDS}
    if name == "centering":  # it is tried, but gains too little to be advised
        mean = items.mean(axis=0)
        lists = np.array(naive.cosine_lists(items - mean, QUERIES - mean, 10, 9 * is_own))
    else:
        exec(audit.code, found)
        lists = found["neighbors"]
    final = np.flatnonzero(parts == "final")
    ranks = naive.reciprocal_ranks(lists[final].tolist(), [{row} for row in final])
    assert np.mean(ranks) == pytest.approx(audit.trials.set_index("reduction")["mrr"][name])


def test_ids_that_truth_pairs_or_that_meet_by_chance_bring_no_warning():
    options = {"ids": range(200), "query_ids": range(120), "reductions": []}

    assert not hk.audit(ITEMS, QUERIES, truth=np.arange(120), **options).notes
    assert not hk.audit(ITEMS, QUERIES[::-1], **options).notes


def test_with_labels_the_own_item_is_not_wanted():
    labels, options = np.arange(200) // 4, {"ids": IDS, "reductions": []}

    audit = hk.audit(
        ITEMS,
        ITEMS,
        labels=labels,
        query_labels=labels,
        query_ids=IDS,
        exclude_self=True,
        **options,
    )

    alone = hk.audit(ITEMS, labels=labels, **options)
    assert all(audit.measures[name] == alone.measures[name] for name in ("recall", "mrr", "ndcg"))


def test_unknown_ids_are_skipped_on_request():
    truth = QRELS | {"gone": {"d1": 1}, "q119": {"deleted": 2}}
    options = {"reductions": [], **NAMED}

    with pytest.raises(ValueError, match="'gone'.*skip_unknown=True"):
        hk.audit(ITEMS, QUERIES, truth=truth, **options)
    audit = hk.audit(ITEMS, QUERIES, truth=truth, skip_unknown=True, **options)

    assert audit.measures == hk.audit(ITEMS, QUERIES, truth=QRELS, **options).measures
    assert "Skipped: 2 of" in audit.findings[-1]


def test_the_report_shows_each_hubs_text_and_queries_that_hit_it(tmp_path):
    texts = [f"<b>texte n°{i}</b>" for i in range(199)] + [""]
    (tmp_path / "texts.txt").write_text("\n".join(texts) + "\n", "cp1251", "replace")
    asked = {name: f"question\n{name}" for name in QUERY_IDS}
    options = {"truth": QRELS, "reductions": [], "encoding": "cp1251", **NAMED}

    audit = hk.audit(ITEMS, QUERIES, texts=tmp_path / "texts.txt", query_texts=asked, **options)

    hub = audit.hubs.iloc[0]
    assert hub["text"] == texts[hub.name] and len(hub["queries"]) == 3
    for text in hub["queries"]:
        query = text.split()[1]
        assert hub["id"] in list(RUN[query])[:10] and not QRELS.get(query, {}).get(hub["id"])
        assert f"question {query}" in str(audit)
    assert hub["text"] in str(audit) and "<b>texte" not in audit.render("html")


def test_a_run_and_a_graph_give_the_figures_of_their_vectors(tmp_path):
    expected = hk.audit(ITEMS, QUERIES, truth=QRELS, reductions=[], **NAMED)
    graph = hk.neighbor_graph(ITEMS, 20, queries=QUERIES, metric="cosine")
    graph.save(tmp_path / "graph.npz")
    lines = write_run(tmp_path / "run.txt", RUN).read_text().splitlines()
    (tmp_path / "run.gz").write_bytes(gzip.compress("\r\n".join(lines[::-1]).encode("utf-16")))

    audits = [hk.audit(each, truth=QRELS, **NAMED) for each in (graph, tmp_path / "graph.npz")]
    audits += [hk.audit(tmp_path / n, truth=QRELS, n_items=200) for n in ("run.txt", "run.gz")]

    for audit in audits:
        assert audit.measures == pytest.approx(expected.measures)
        assert audit.chance == pytest.approx(expected.chance)
        assert set(audit.hubs["id"]) == set(expected.hubs["id"])
        assert audit.recommended is None and "The lists as given" in str(audit)


def test_a_run_warns_of_what_it_cannot_show(tmp_path):
    distances = {q: {item: 1 - score for item, score in RUN[q].items()} for q in RUN}

    with pytest.warns(hk.HubkitWarning, match="size of the index is unknown"):
        hk.audit(RUN)
    with pytest.warns(hk.HubkitWarning, match="If the scores are distances"):
        hk.audit(write_run(tmp_path / "run", distances), ids=IDS)


def test_a_run_without_the_querys_own_id():
    run = {query: {query: 2.0} | results for query, results in RUN.items()}

    with pytest.warns(hk.HubkitWarning, match="exclude_self=True"):
        hk.audit(run, n_items=400)
    audit = hk.audit(run, truth=QRELS, n_items=400, exclude_self=True)

    assert audit.measures == pytest.approx(hk.audit(RUN, truth=QRELS, n_items=400).measures)


@pytest.mark.parametrize(("depth", "expected"), [(10, "give longer lists"), (12, "no hubness")])
def test_an_item_in_every_list_is_to_be_inspected(depth, expected):
    random = np.random.default_rng(0)
    lists = np.array([[0, *1 + random.permutation(499)[: depth - 1]] for _ in range(100)])

    advice = hk.audit(hk.NeighborGraph.from_arrays(lists, None, 500)).advice

    assert advice.startswith("First inspect row 0") and expected in advice


@pytest.mark.parametrize(
    ("extra", "options", "message"),
    [
        ("q0 Q0 d5 21 high system", {}, "is not query, Q0"),
        ("q0 Q0 d5 21", {}, "is not query, Q0"),
        (f"q0 Q0 {next(iter(RUN['q0']))} 21 0 system", {}, "twice"),
        ("q0 Q0 other 21 -1 system", {"ids": IDS}, "The run names the item 'other'"),
        ("", {"n_items": 50}, "n_items=50, but"),
        ("", {"n_items": 200, "n_neighbors": 21}, "hold only 20"),
        ("", {"reductions": "csls"}, "needs the vectors"),
        ("", {"queries": QUERIES}, "needs the vectors"),
    ],
)
def test_a_faulty_run_is_refused(tmp_path, extra, options, message):
    path = write_run(tmp_path / "run.txt", RUN)
    path.write_text(path.read_text() + extra)

    with pytest.raises(ValueError, match=message):
        hk.audit(path, **options)


def test_ids_texts_and_labels_are_columns_of_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topic").mkdir()
    vectors = np.random.default_rng(0).normal(size=(60, 8))[[*range(59), 0]]
    keys, topics = [f"k{i}" for i in range(60)], ["a", "b", "c"] * 20
    meta = [{"key": key, "text": f"about {key}"} for key in keys]
    frame = pd.DataFrame({"id": range(60), "v": vectors.tolist(), "meta": meta, "topic": topics})
    frame.to_json("dump.jsonl", orient="records", lines=True, double_precision=15)

    audit = hk.audit("dump.jsonl", ids="meta.key", texts="meta.text", labels="topic", reductions=[])

    by_id = pd.Series([each["text"] for each in meta], keys)[::-1]
    given = hk.audit(vectors, ids=keys, texts=by_id, labels=topics, reductions=[])
    assert audit.measures == given.measures and "recall" in audit.measures
    for each in (audit, given):
        assert each.duplicates[["id", "text"]].to_numpy().tolist() == [["k0", "about k0"]]
    with pytest.raises(ValueError, match="no column 'body'; give texts= one of"):
        hk.audit("dump.jsonl", texts="body")
    with pytest.raises(FileNotFoundError, match="names.txt"):
        hk.audit("dump.jsonl", ids="names.txt")


def test_a_run_may_have_0_for_q0(tmp_path):
    lines = [f"q{q} Q0 d{(q + r) % 20} {r} {-r} bm25\n" for q in range(9) for r in range(1, 4)]
    (tmp_path / "usual.txt").write_text("".join(lines))
    (tmp_path / "zero.txt").write_text("".join(lines).replace("Q0", "0"))

    usual, zero = (hk.audit(tmp_path / name, n_items=20) for name in ("usual.txt", "zero.txt"))

    assert zero.measures == usual.measures


def test_a_run_may_list_its_items_best_first():
    run = {f"q{q}": [f"d{(q + rank) % 20}" for rank in range(3)] for q in range(9)}
    truth = {query: items[1] for query, items in run.items()}

    assert hk.audit(run, truth=truth, n_items=20).measures["mrr"] == 0.5
    with pytest.raises(ValueError, match="twice for the query 'q0'"):
        hk.audit(run | {"q0": ["d1", "d2", "d1"]})
    with pytest.raises(ValueError, match="must map each query"):
        hk.audit({"doc1": [0.5, 0.25], "doc2": [0.1, 0.3]})
