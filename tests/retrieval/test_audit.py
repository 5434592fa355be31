import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.datasets import dump_svmlight_file

import hubkit as hk
from hubkit.neighbors._index import NeighborIndex
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._severity import assess
from hubkit.retrieval._trials import Judge, Parts, Trials
from tests.retrieval import naive

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")


def gaussian(n, seed, n_features=48):
    return np.random.default_rng(seed).normal(size=(n, n_features))


def random_lists(n_lists, n_items, rng):
    return np.array([rng.choice(n_items, 10, replace=False) for _ in range(n_lists)])


@pytest.fixture(scope="module")
def shifted():
    """Query i is a noisy item i, and all queries lean one way, which makes hubs."""
    items = gaussian(600, 0)
    return items, items + 1.5 * gaussian(600, 1) + 2 * gaussian(1, 2)


@pytest.fixture(scope="module")
def judged(shifted):
    return hk.audit(*shifted, truth=[(i, i) for i in range(600)])


def rows_of(audit, part):
    return np.flatnonzero(audit.queries["part"] == part)


def truth_outside_the_bank(items, queries, **options):
    """With it the trials have every item, as the audit's code has."""
    parts = hk.audit(items, queries, reductions=[], **options).queries["part"]
    return [(row, row) for row in np.flatnonzero(parts != "bank")]


def run(code, **variables):
    exec(code, variables)
    return variables["neighbors"]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_queries", [None, 100, 3000])
def test_random_retrieval_is_no_hubness(seed, n_queries):
    queries = n_queries and gaussian(n_queries, seed + 10)

    audit = hk.audit(gaussian(800, seed), queries, reductions=["csls"])

    assert (audit.severity, len(audit.hubs), audit.recommended) == ("none", 0, None)
    assert audit.measures["overlap"] == pytest.approx(1, abs=0.15)
    assert audit.advice.startswith("Change nothing")


def test_the_skewness_of_few_queries_over_many_items_is_put_down_to_chance():
    found = assess(random_lists(1000, 200_000, np.random.default_rng(0)), 200_000, False, None)

    assert (found.severity, found.is_hub.sum()) == ("none", 0)
    for figures in (found.measures, found.chance):
        assert figures["skewness"] == pytest.approx(4.5, abs=0.1)
        assert figures["never_retrieved"] == pytest.approx(0.95, abs=0.005)


def test_a_planted_hub_is_named():
    items, queries, lean = gaussian(2000, 0), gaussian(300, 1), gaussian(1, 2)
    items[1234] = lean
    queries += 0.3 * lean

    audit = hk.audit(items, queries, ids=[f"doc{i}" for i in range(2000)], reductions=[])

    counts = np.bincount(np.ravel(naive.cosine_lists(items, queries, 10)), minlength=2000)
    assert audit.severity != "none"
    assert (audit.hubs.index[0], audit.hubs["id"].iloc[0]) == (1234, "doc1234")
    assert "doc1234" in " ".join(audit.findings)
    assert audit.items["occurrences"].tolist() == counts.tolist()
    assert sorted(audit.hubs.index) == np.flatnonzero(counts >= audit.hub_threshold).tolist()
    assert audit.measures["never_retrieved"] == np.mean(counts == 0)


@pytest.mark.parametrize("noise", [0, 1e-6])
def test_a_repeated_query_makes_no_hubs(noise):
    items, queries = gaussian(1000, 0), gaussian(100, 1)
    repeated = np.vstack([queries, queries[7] + noise * gaussian(400, 2)])

    audit = hk.audit(items, repeated, reductions=[])

    assert (audit.severity, audit.n_queries, audit.n_distinct_queries) == ("none", 500, 100)
    assert audit.measures == hk.audit(items, queries, reductions=[]).measures
    assert set(audit.queries["copy_of"][100:]) == {7}
    assert set(audit.queries["part"][100:]) == {audit.queries["part"][7]}


@pytest.mark.parametrize("queries", [None, gaussian(400, 1)])
def test_duplicates_are_not_hubs(queries):
    items = gaussian(500, 0)
    items[100:180] = items[3]

    audit = hk.audit(items, queries, reductions=[])

    assert (audit.severity, len(audit.hubs), audit.n_distinct_items) == ("none", 0, 420)
    assert audit.duplicates[["copies", "hub"]].to_dict("index") == {3: {"copies": 81, "hub": False}}
    assert "Drop the 80 duplicate items" in audit.advice
    if queries is not None:
        listed = hk.neighbor_graph(items, n_neighbors=10, queries=queries, metric="cosine").indices
        is_copy = (audit.items["copy_of"] == 3).to_numpy()
        assert audit.duplicates["slot_share"][3] == pytest.approx(is_copy[listed].mean())


@pytest.mark.parametrize("role", ["items", "queries"])
def test_hubs_made_by_near_copies_bring_no_reduction(role):
    crowded = np.vstack([gaussian(600, 1), gaussian(1, 2) + 0.01 * gaussian(150, 3)])
    vectors = [crowded] if role == "items" else [gaussian(1000, 0), crowded]

    with pytest.warns(hk.HubkitWarning, match=f"{role} that are nearly the same"):
        audit = hk.audit(*vectors, reductions=["nicdm"])
    again = hk.audit(*vectors, reductions=[], duplicate_tolerance=0.05)

    assert audit.recommended is None and "duplicate_tolerance=0.05" in audit.advice
    assert (again.severity, again.n_distinct_queries) == ("none", 601)


def test_too_few_lists_to_name_a_hub_are_not_taken_for_a_clean_bill():
    audit = hk.audit(gaussian(15, 0), reductions=["none"])

    assert "takes 20 lists, and there are only 15" in " ".join(audit.findings)
    assert "exact search" in str(audit)


def test_close_directions_in_few_features_are_not_duplicates():
    items = gaussian(300, 0, 2)

    audit = hk.audit(np.vstack([items, 3 * items[:5].astype(np.float32)]), reductions=[])

    assert audit.n_distinct_items == 300


def test_truth_among_copies_alone_is_refused():
    with pytest.raises(ValueError, match="only with copies"):
        hk.audit(np.tile(gaussian(20, 0), (2, 1)), truth=[(0, 20)])


def test_queries_with_their_columns_in_another_order_are_refused():
    items = pd.DataFrame(gaussian(40, 0))

    with pytest.raises(ValueError, match="another order"):
        hk.audit(items, items.iloc[:, ::-1])


def test_truth_follows_copies_and_repeats():
    items = gaussian(60, 0)
    queries = np.vstack([items[:40], items[:1]])

    audit = hk.audit(np.vstack([items[5], items]), queries, truth=[(5, 6), (40, 1)], reductions=[])

    assert (audit.measures["recall"], audit.measures["mrr"]) == (1, 1)


def test_figures_over_all_queries_match_their_definitions(shifted, judged):
    lists, right = naive.cosine_lists(*shifted, 10), [{i} for i in range(600)]
    hubs = set(judged.hubs.index)
    wrong = [item for row, listed in enumerate(lists) for item in listed if item != row]

    assert judged.severity == "severe"
    assert judged.measures["overlap"] == pytest.approx(naive.overlap(lists, 600))
    assert judged.measures["recall"] == pytest.approx(np.mean(naive.recalls(lists, right)))
    assert judged.measures["mrr"] == pytest.approx(np.mean(naive.reciprocal_ranks(lists, right)))
    assert judged.measures["hub_share_of_wrong"] == np.mean([item in hubs for item in wrong])
    assert judged.hubs["wrong"].tolist() == [wrong.count(hub) for hub in judged.hubs.index]
    assert list(judged.chance) == list(judged.measures)


def test_a_trial_is_fitted_chosen_and_scored_on_separate_queries(shifted):
    items, queries = shifted
    judged = hk.audit(items, queries, truth=np.arange(600), reductions=["csls", "nicdm"])
    bank, choice, final = (rows_of(judged, part) for part in ("bank", "choice", "final"))
    to_bank = naive.unit(items) @ naive.unit(queries[bank]).T
    offsets = np.sort(to_bank)[:, -10:].mean(axis=1) / 2
    similarities = naive.unit(queries) @ naive.unit(items).T
    similarities[:, bank] = -9  # no scored query wants these items
    beyond_candidates = similarities < np.sort(similarities)[:, [-100]]

    def scores(rows, offsets):
        lists = naive.cosine_lists(items, queries[rows], 10, offsets + 9 * beyond_candidates[rows])
        right = [{row} for row in rows]
        return {"recall": naive.recalls(lists, right), "mrr": naive.reciprocal_ranks(lists, right)}

    trial = judged.trials.set_index("reduction").loc["csls"]

    assert len(bank) == len(choice) == len(final) == 200
    assert trial["choice_score"] == pytest.approx(np.mean(list(scores(choice, offsets).values())))
    for name, after in scores(final, offsets).items():
        interval = stats.ttest_rel(after, scores(final, 0)[name]).confidence_interval()
        assert trial[name] == pytest.approx(np.mean(after))
        assert (trial[f"{name}_low"], trial[f"{name}_high"]) == pytest.approx(interval)
    after, before = (np.mean(list(scores(final, each).values()), axis=0) for each in (offsets, 0))
    assert (trial["n_better"], trial["n_worse"]) == ((after > before).sum(), (after < before).sum())
    assert trial["score_change"] == pytest.approx(np.mean(after - before))
    assert judged.n_trial_items == 400
    assert judged.trials["choice_score"].is_monotonic_decreasing
    assert (judged.ranked_by, judged.recommended) == ("truth", "csls")


def test_a_reduction_that_harms_retrieval_is_not_advised(shifted):
    best = [row[0] for row in naive.cosine_lists(*shifted, 1)]

    audit = hk.audit(*shifted, truth=list(enumerate(best)))

    assert (audit.severity, audit.recommended) == ("severe", None)
    assert audit.trials["reduction"][0] == "none"
    assert "Look at the named hubs" in audit.advice
    assert run(audit.code, items=shifted[0], queries=shifted[1])[:, 0].tolist() == best


def test_a_gain_on_the_choice_queries_alone_is_not_advised(shifted, judged):
    choice, final = rows_of(judged, "choice"), rows_of(judged, "final")
    best = naive.cosine_lists(*shifted, 1)
    truth = [(row, row) for row in choice] + [(row, best[row][0]) for row in final]

    audit = hk.audit(*shifted, truth=truth, reductions=["csls"])

    assert (audit.trials["reduction"][0], audit.recommended) == ("csls", None)
    assert "no clear gain" in audit.advice


def test_without_truth_the_ranking_is_by_hubness_and_says_so(shifted):
    audit = hk.audit(*shifted)

    assert audit.ranked_by == "hubness"
    assert audit.trials["choice_score"].is_monotonic_increasing
    assert audit.recommended == audit.trials["reduction"][0]
    assert "recall" not in audit.trials
    assert "need not mean better retrieval" in audit.advice


def test_truth_that_is_off_by_one_is_pointed_out(shifted, judged):
    audit = hk.audit(*shifted, truth=[(i + 1, i) for i in range(599)], reductions=[])

    assert "count from 0" in " ".join(audit.findings)
    assert "check the right answers" in audit.advice
    assert "count from 0" not in " ".join(judged.findings)


def test_labels_stand_in_for_truth():
    labels = np.r_[np.arange(196) % 4, 4, 4, 4, 5]
    items = gaussian(200, 0) + 0.5 * gaussian(6, 1)[labels]
    lists = naive.cosine_lists(items, items, 10, 9 * np.eye(200))
    hits = (labels[lists] == labels[:, None]).sum(axis=1)

    audit = hk.audit(hk.Dataset(items, labels), reductions=["nicdm"])

    assert audit.ranked_by == "labels"
    assert audit.measures["recall"] == pytest.approx(
        np.mean([*hits[:196] / 10, *hits[196:199] / 2])
    )


def test_chance_scores_match_random_lists():
    rng = np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(4000, size=9000), rng.integers(40, size=9000)])
    relevance = Relevance.from_pairs(pairs, 4000, 40)

    found = assess(random_lists(4000, 40, rng), 40, False, relevance)

    for name in ("recall", "mrr"):
        assert found.chance[name] == pytest.approx(found.measures[name], abs=0.015)


def test_the_interval_of_overlap_covers_the_truth():
    rng = np.random.default_rng(0)
    popularity = rng.lognormal(size=(2, 100)) * [[1], [0]] + 0.5
    popularity /= popularity.sum(axis=1, keepdims=True)
    true_change = 100 * np.diff((popularity**2).sum(axis=1)).item()
    covered, no_hubs = 0, np.zeros(100, bool)
    for _ in range(200):
        before, after = (rng.choice(100, (600, 1), p=shares) for shares in popularity)
        trials = Trials(Judge(Parts.draw(600, False, 0), None, 100, 1, False), before, no_hubs)
        trials.add("other", after)
        found = trials.table().set_index("reduction").loc["other"]
        covered += found["overlap_low"] <= true_change <= found["overlap_high"]

    assert 0.88 <= covered / 200 <= 0.995


@pytest.mark.slow
@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize(
    ("name", "metric"),
    [
        ("csls", "cosine"),
        ("inverted_softmax", "cosine"),
        ("nicdm", hk.Minkowski(1.5)),
        ("dis_sim_local", "euclidean"),
        ("dynamic_inverted_softmax", "inner_product"),
    ],
)
def test_the_code_reproduces_the_advised_lists(shifted, tmp_path, name, metric, copies):
    items, queries = (np.vstack([rows[:20], rows]) if copies else rows for rows in shifted)
    np.save(tmp_path / "it's items.npy", items)
    np.save(tmp_path / "queries.npy", queries)
    truth = truth_outside_the_bank(items, queries, metric=metric)

    audit = hk.audit(
        tmp_path / "it's items.npy",
        tmp_path / "queries.npy",
        truth=truth,
        reductions=[name],
        metric=metric,
    )

    final = np.unique(audit.queries["copy_of"][rows_of(audit, "final")])
    ranks = naive.reciprocal_ranks(run(audit.code)[final].tolist(), [{row} for row in final])
    assert audit.recommended == name
    assert np.mean(ranks) == pytest.approx(audit.trials["mrr"][0])


@pytest.mark.parametrize("kind", [pd.DataFrame, np.ndarray.tolist, sparse.coo_matrix])
def test_the_code_takes_the_vectors_as_they_were_given(shifted, kind):
    items, queries = np.vstack([shifted[0][:1], shifted[0]]), shifted[1]
    plain = hk.audit(items, queries, reductions=["csls"])

    audit = hk.audit(kind(items), kind(queries), reductions=["csls"])

    assert audit.recommended == "csls"
    assert_array_equal(
        run(audit.code, items=kind(items), queries=kind(queries)),
        run(plain.code, items=items, queries=queries),
    )


def test_the_code_searches_with_the_backend_that_was_audited(shifted):
    pytest.importorskip("faiss")
    backend, truth = hk.FaissHNSW(M=4, ef=20), truth_outside_the_bank(*shifted)

    with pytest.warns(hk.HubkitWarning, match="has a recall of"):
        audit = hk.audit(*shifted, truth=truth, reductions="csls", n_candidates=20, backend=backend)

    final = rows_of(audit, "final")
    lists = run(audit.code, items=shifted[0], queries=shifted[1])[final]
    assert audit.recommended == "csls" and "approximate search by FaissHNSW" in str(audit)
    assert np.mean((lists == final[:, None]).any(axis=1)) == audit.trials["recall"][0]


def test_a_trial_does_not_depend_on_which_others_are_made(shifted):
    def trials(names):
        audit = hk.audit(*shifted, n_neighbors=2, n_candidates=4, reductions=names)
        return audit.trials.set_index("reduction")

    together = trials(["simcos", "mp_gaussian", "csls"])

    for name in ("simcos", "mp_gaussian", "csls"):
        assert together.loc[name].equals(trials([name]).loc[name])


@pytest.mark.parametrize("name", ["centering", "csls", "mp_empirical"])
def test_the_code_runs_without_queries(name):
    items = gaussian(400, 0) + 1.5

    audit = hk.audit(items, reductions=[name])

    lists = run(audit.code, items=items)[rows_of(audit, "final")]
    assert audit.recommended == name
    assert audit.trials["never_retrieved"][0] == (400 - len(np.unique(lists))) / 400


@pytest.mark.parametrize("name", ["csls", "inverted_softmax"])
def test_exported_offsets_rerank_as_the_reducer_does(shifted, judged, tmp_path, name):
    items, queries = shifted
    reducer = hk.reducer(name, n_candidates=600, metric="cosine")
    reducer.fit(items, bank=queries[rows_of(judged, "bank")])

    judged.export(tmp_path / "offsets.npy", name)
    judged.export(tmp_path / "offsets.csv", name)

    offsets = np.load(tmp_path / "offsets.npy")
    assert_array_equal(
        naive.cosine_lists(items, queries, 10, offsets),
        reducer.neighbor_graph(n_neighbors=10, queries=queries).indices,
    )
    assert_allclose(pd.read_csv(tmp_path / "offsets.csv")["offset"], offsets, atol=1e-14)


@pytest.mark.parametrize("queries", [None, gaussian(90, 1)])
def test_the_reducers_share_one_search_for_candidates(monkeypatch, queries):
    searched, search = [], NeighborIndex.graph

    def counted(index, *arguments, **options):
        searched.append(index.n_items)
        return search(index, *arguments, **options)

    monkeypatch.setattr(NeighborIndex, "graph", counted)

    audit = hk.audit(gaussian(200, 0), queries, metric="euclidean", cache=False)

    assert len(audit.trials) == 9
    assert searched == ([200] if queries is None else [200, 30])


def test_an_exported_id_is_never_a_formula(judged, tmp_path):
    dataclasses.replace(judged, items=judged.items.assign(id="=1+1")).export(tmp_path / "out.csv")

    assert set(pd.read_csv(tmp_path / "out.csv")["id"]) == {"'=1+1"}


def test_export_refuses_what_it_cannot_write(judged, tmp_path):
    with pytest.raises(ValueError, match="'nicdm'"):
        judged.export(tmp_path / "offsets.npy", "nicdm")
    with pytest.raises(ValueError, match=r"\.npy or \.csv"):
        judged.export(tmp_path / "offsets.txt")
    with pytest.raises(ValueError, match="no offsets"):
        dataclasses.replace(judged, offsets=pd.DataFrame()).export(tmp_path / "offsets.npy")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("metric", ["cosine", "euclidean", "manhattan", "inner_product"])
@pytest.mark.parametrize("n_queries", [None, 30])
def test_small_sparse_input_gives_the_figures_of_dense(metric, n_queries):
    items, queries = gaussian(40, 0), n_queries and gaussian(n_queries, 1)
    dense = hk.audit(items, queries, metric=metric).trials.set_index("reduction")

    audit = hk.audit(sparse.csr_matrix(items), queries, metric=metric)

    assert len(audit.trials) > 1
    assert_allclose(audit.trials["overlap"], dense["overlap"][audit.trials["reduction"]])


def test_too_few_queries_or_answers_bring_a_warning(shifted):
    items, queries = shifted

    with pytest.warns(hk.HubkitWarning, match="none was tried"):
        few_queries = hk.audit(items, queries[:20], truth=[(0, 0)])
    with pytest.warns(hk.HubkitWarning, match="have a right item"):
        few_answers = hk.audit(items, queries, truth=[(0, 0)], reductions=["csls"])

    assert few_queries.trials.empty and "recall" in few_queries.measures
    assert few_answers.ranked_by == "hubness"


def test_names_are_read_from_files(tmp_path):
    items = gaussian(40, 0)
    (tmp_path / "ids").write_text("".join(f"naïve, {i}\r\n" for i in range(40)), "utf-8")
    (tmp_path / "query_ids").write_text("q1\nq2\n  \n")

    audit = hk.audit(
        items,
        items[[4, 9]],
        ids=tmp_path / "ids",
        query_ids=str(tmp_path / "query_ids"),
        truth={"q2": "naïve, 9"},
        reductions=[],
    )

    assert audit.items["id"][39] == "naïve, 39"
    assert audit.measures["mrr"] == 1


def check_same_search(audit, items, queries):
    expected = hk.neighbor_graph(items, n_neighbors=10, queries=queries, metric="cosine").indices
    assert_array_equal(audit.items["occurrences"], np.bincount(expected.ravel(), minlength=40))
    assert_array_equal(run(audit.code), expected)


def test_a_file_of_queries_is_matched_to_the_items_by_column_name(tmp_path):
    items, queries = (pd.DataFrame(gaussian(40, seed, 3), columns=list("abc")) for seed in (0, 1))
    paths = tmp_path / "items.csv", tmp_path / "queries.csv"
    items.to_csv(paths[0])
    queries[["c", "a", "b"]].to_csv(paths[1], index=False)

    check_same_search(hk.audit(*paths, reductions=[]), items, queries)
    with pytest.raises(ValueError, match="feature_names of items and queries differ"):
        hk.audit(*(hk.load(path, label=False) for path in paths))
    queries.set_axis(["V1", "V2", "V3"], axis=1).to_csv(paths[1], index=False)
    check_same_search(hk.audit(*paths, reductions=[]), items, queries)


@pytest.mark.filterwarnings("ignore:.*training file lacks")
def test_files_of_items_and_queries_share_their_categories(tmp_path):
    paths, encoded = (tmp_path / "items.csv", tmp_path / "queries.csv"), []
    for seed, kinds in enumerate(("uvw", "vwx")):
        numbers, kind = gaussian(40, seed, 3), np.resize(list(kinds), 40)
        pd.DataFrame(numbers, pd.Index(kind, name="kind"), list("abc")).to_csv(paths[seed])
        encoded.append(np.c_[0.5 * (kind[:, None] == list("uvwx")), numbers])

    check_same_search(hk.audit(*paths, reductions=[]), *encoded)


@pytest.mark.parametrize("unused", [(-1, 0), (0, -1), (1, -1)])
def test_svmlight_items_and_queries_share_their_indices(tmp_path, unused):
    paths, matrices = [str(tmp_path / name) for name in "iq"], [gaussian(40, s, 5) for s in (0, 1)]
    for path, matrix, column in zip(paths, matrices, unused, strict=True):
        matrix[:, column] = 0
        dump_svmlight_file(matrix, np.arange(40) % 2, path)

    audit = hk.audit(*paths, reductions=[])

    check_same_search(audit, *matrices)
    assert "recall" in audit.measures


def test_labels_are_read_from_files(tmp_path):
    items, labels = gaussian(40, 0), np.arange(40) % 3
    np.save(tmp_path / "labels.npy", labels)
    np.save(tmp_path / "ids.npy", np.arange(100, 140))
    np.savetxt(tmp_path / "labels.txt", labels, "class%d", header="label", comments="")
    (tmp_path / "gaps.txt").write_text("a\n\n" * 19 + "a\nb\n")
    expected = hk.audit(items, labels=labels, reductions=[]).measures

    for name in ("labels.npy", "labels.txt"):
        audit = hk.audit(items, ids=tmp_path / "ids.npy", labels=tmp_path / name, reductions=[])
        assert (audit.measures, audit.items["id"][39]) == (expected, 139)
    with pytest.raises(ValueError, match="21 labels for 40 rows"):
        hk.audit(items, labels=tmp_path / "gaps.txt")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ids": ["a"]}, "1 values but there are 50 items"),
        ({"queries": np.ones((5, 48))}, "1 distinct query"),
        ({"queries": gaussian(40, 1, 3)}, "3 columns"),
        ({"queries": np.tril(np.ones((5, 48)), -1)}, "Row 0 of queries"),
        ({"queries": gaussian(40, 1), "labels": np.arange(50)}, "pass both"),
        ({"query_labels": [1]}, "need queries"),
        ({"labels": np.arange(50)}, "No query shares"),
        ({"truth": [(1, 1)]}, "pass queries"),
        ({"n_neighbors": 49}, "there are 50"),
        ({"reductions": ["nope"]}, "nope"),
        ({"reductions": ["nnn:alfa=1"]}, "no parameter 'alfa'; it has alpha"),
        ({"reductions": ["nnn:alpha=high"]}, "alpha must be"),
        ({"reductions": ["centering:k=1"]}, "takes no parameters"),
        ({"reductions": [hk.NNN]}, "a name or a reducer"),
        ({"reductions": [hk.SimHub()]}, "fitted on labels"),
        ({"reductions": [hk.NNN(metric="cosine")], "metric": "manhattan"}, "set it on the audit"),
        ({"reductions": ["simhub"], "labels": np.arange(50) % 2}, "simhub"),
        ({"metric": "precomputed"}, "needs vectors"),
    ],
)
def test_bad_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        hk.audit(gaussian(50, 0), **options)
