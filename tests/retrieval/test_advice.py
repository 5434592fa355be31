"""Whether the audit's advice holds, and can be read."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hubkit as hk
from experiments import audit_promises
from hubkit.retrieval._advice import decide
from hubkit.retrieval._relevance import Relevance
from hubkit.retrieval._trials import Judge, Parts, Trials
from tests.retrieval.naive import unit

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")


def gaussian(n, seed, n_features=48):
    return np.random.default_rng(seed).normal(size=(n, n_features))


ITEMS = gaussian(600, 0)
QUERIES = ITEMS + 1.5 * gaussian(600, 1) + gaussian(1, 2)


@pytest.fixture(scope="module")
def tuned():
    return hk.audit(ITEMS, QUERIES, truth=np.arange(600))


def bank_of(audit):
    return QUERIES[audit.queries["part"] == "bank"]


@pytest.mark.slow
def test_promised_gains_hold_for_new_wordings(shared):
    found = audit_promises.check(*audit_promises.wordnet(shared / "data"), seed=0)

    assert found["low"] <= found["new queries"] <= found["high"]
    assert found["new queries"] >= 0.025 and found["for the bank's items"] > 0.015


@pytest.mark.slow
@pytest.mark.parametrize("judged", [True, False])
def test_without_hubness_the_advice_is_to_change_nothing(judged):
    advice = []
    for seed in range(20):
        items = gaussian(240, seed, 32)
        queries = items + 2 * gaussian(240, 100 + seed, 32)
        truth = np.arange(240) if judged else None
        advice.append(hk.audit(items, queries, truth=truth, random_state=seed).advice)

    assert sum(text.startswith("Change nothing") for text in advice) >= 19


def test_holding_back_the_banks_items_gains_nothing():
    class Demote(hk.Reducer):
        def describe(self, graph):
            return graph.distances[:, 0]

        def rescore(self, distances, of_queries, of_items):
            return distances + (of_items < 0.01)  # only an item that a bank query all but equals

    pairs = np.repeat(gaussian(300, 0), 2, axis=0)
    items = pairs + 0.4 * gaussian(600, 1)
    is_bank = hk.audit(items, items, reductions=[]).queries["part"] == "bank"
    queries = np.where(is_bank.to_numpy()[:, None], items, pairs + 0.4 * gaussian(600, 2))

    audit = hk.audit(items, queries, truth=np.arange(600), reductions=[Demote()])

    assert audit.trials["score_change"].tolist() == [0, 0]


def test_with_labels_only_a_class_that_the_bank_alone_wants_is_left_out(tuned):
    query_labels = np.arange(600) % 3
    query_labels[np.flatnonzero(tuned.queries["part"] == "bank")[:5]] = 3

    audit = hk.audit(
        ITEMS, QUERIES, labels=np.arange(600) % 5, query_labels=query_labels, reductions="csls"
    )

    assert audit.n_trial_items == 480


def test_a_query_among_left_out_items_is_searched_deeper(tuned):
    items, bank = ITEMS.copy(), (tuned.queries["part"] == "bank").to_numpy()
    items[bank] = gaussian(1, 2) + 0.3 * items[bank]  # they crowd every query's list
    final = np.flatnonzero(tuned.queries["part"] == "final")
    queries = QUERIES + gaussian(1, 2)

    audit = hk.audit(items, queries, truth=np.arange(600), reductions="csls", n_candidates=20)

    similarities = np.where(bank, -9, unit(queries) @ unit(items).T)[final]
    ranks = (similarities > similarities[np.arange(200), final, None]).sum(axis=1)
    assert audit.trials.set_index("reduction")["recall"]["none"] == np.mean(ranks < 10)


def test_a_tuned_trial_is_repeated_by_naming_its_parameters(tuned):
    rows = tuned.trials[tuned.trials["parameters"] != ""]
    names = (rows["reduction"] + ":" + rows["parameters"]).tolist()

    named = hk.audit(ITEMS, QUERIES, truth=np.arange(600), reductions=names).trials

    assert {"nnn", "sinkhorn", "inverted_softmax", "csls", "nicdm"} <= set(rows["reduction"])
    assert_allclose(named.set_index("reduction")["mrr"][names], rows["mrr"])


def test_tuning_follows_the_spread_of_the_similarities(tuned):
    items, queries = (np.c_[unit(rows), np.full(600, 3)] for rows in (ITEMS, QUERIES))

    squeezed = hk.audit(items, queries, truth=np.arange(600))  # similarities spread a tenth as far

    for name, key, factor in (("inverted_softmax", "beta", 10), ("sinkhorn", "temperature", 0.1)):
        expected = factor * tuned.correction(name).parameters[key]
        assert squeezed.correction(name).parameters[key] == pytest.approx(expected, rel=0.1)


def test_exported_offsets_are_not_tuned_and_a_correction_is(tuned):
    assert set(tuned.offsets) == {"csls", "inverted_softmax"}
    for name in tuned.offsets:
        expected = hk.reducer(name, metric="cosine").fit(ITEMS, bank=bank_of(tuned)).offsets_
        assert_allclose(tuned.offsets[name], expected, atol=1e-14)
    for name, fix in tuned.corrections.items():
        again = hk.Correction.fit(ITEMS, bank_of(tuned), name, **fix.parameters)
        assert_allclose(fix.offsets(ITEMS), again.offsets(ITEMS), atol=1e-13)
    assert tuned.correction().method == tuned.recommended
    assert tuned.correction("inverted_softmax").parameters["beta"] != 20


def test_objects_and_parameters_name_their_trials():
    asked = [hk.NNN(4, alpha=1), "nnn:n_neighbors=4,alpha=1", "csls:n_neighbors=5", "icdm"]

    audit = hk.audit(ITEMS, QUERIES, reductions=asked)

    assert set(audit.trials["reduction"]) == {"none", *asked[1:]}
    assert audit.correction("csls").parameters == {"n_neighbors": 5}
    with pytest.raises(ValueError, match="'icdm' was not tried, or is not one offset"):
        audit.correction("icdm")
    with pytest.raises(ValueError, match="holds no correction"):
        hk.audit(ITEMS, QUERIES, reductions="icdm").correction()


@pytest.mark.parametrize(("n_fewer", "expected"), [(1, "csls"), (30, "nicdm")])
def test_an_offset_wins_a_statistical_tie(n_fewer, expected):
    parts, rows = Parts.draw(200, True, 0), np.arange(200)
    judge = Judge(parts, Relevance.from_pairs(np.c_[rows, rows], 200, 200), 200, 1, False)
    trials = Trials(judge, np.roll(rows, 1)[:, None], np.zeros(200, bool))
    weaker = rows.copy()
    weaker[parts.choice[:n_fewer]] = parts.final[0]
    trials.add("nicdm", rows[:, None])
    trials.add("csls", weaker[:, None])

    verdict = decide(trials, "mild", ["csls"], near_copies=False)

    assert (trials.ranking()[0], verdict.reduction) == ("nicdm", expected)


def test_an_offset_that_fails_over_the_whole_index_is_not_to_be_folded(tuned):
    # Queries lean away from these items, which no list of candidates holds.
    strays = -6 * gaussian(1, 2) + gaussian(30, 3)
    options = {"truth": np.arange(600), "reductions": "nnn:alpha=1.6,n_neighbors=200"}

    audit = hk.audit(np.vstack([ITEMS, strays]), QUERIES, n_candidates=20, **options)

    assert audit.recommended is not None and "only to re-rank candidates" in audit.advice
    assert "transform_items" not in audit.code and "transform_items" in tuned.code


@pytest.mark.parametrize("reductions", [[], ["csls"]])
@pytest.mark.parametrize("n_planted", [1, 3])
def test_items_far_above_the_rest_are_named_with_the_figures_without_them(n_planted, reductions):
    lean = gaussian(1, 2, 200)
    items = gaussian(400, 0, 200)
    queries = items + 5 * gaussian(400, 1, 200) + 1.2 * lean
    ids = [f"doc{i}" for i in range(400)] + [f"planted{i}" for i in range(n_planted)]
    planted = np.vstack([items, lean + 0.2 * gaussian(n_planted, 3, 200)])

    advice = hk.audit(planted, queries, ids=ids, truth=np.arange(400), reductions=reductions).advice
    clean = hk.audit(items, queries, truth=np.arange(400), reductions=[])

    assert advice.startswith("First inspect planted") and "inspect" not in clean.advice
    assert ("audit again" in advice) == ("Re-rank" in advice)
    assert all(name in advice for name in ids[400:])
    for name, form in (("overlap", ".2f"), ("skewness", ".2f"), ("recall", ".3f"), ("mrr", ".3f")):
        assert format(clean.measures[name], form) in advice


def test_the_code_serves_the_tuned_correction(tuned):
    found = {"items": ITEMS, "queries": QUERIES}

    exec(tuned.code, found)

    assert_allclose(found["fix"].offsets(ITEMS), tuned.correction().offsets(ITEMS), atol=1e-13)
    reducer = hk.reducer(tuned.recommended, metric="cosine", **tuned.correction().parameters)
    expected = reducer.fit(ITEMS, bank=bank_of(tuned)).neighbor_graph(10, QUERIES)
    assert_array_equal(found["neighbors"], expected.indices)


def test_the_first_screen_needs_none_of_our_terms(tuned):
    for audit in (tuned, hk.audit(ITEMS, QUERIES), hk.audit(ITEMS, gaussian(600, 5))):
        screen = " ".join(str(audit).splitlines()[:40])
        assert "Advice: " in screen
        assert not [term for term in ("overlap", "choice quer", "final quer") if term in screen]
    best = tuned.trials.set_index("reduction").loc[tuned.recommended]
    assert f"{best['n_worse']} got worse" in tuned.advice
    assert f"{best['choice_score']:.3f}" in str(tuned)
