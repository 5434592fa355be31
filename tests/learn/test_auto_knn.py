"""auto-knn: honest trials, the vote of the best, and the inputs that it takes."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.metrics import make_scorer, recall_score
from sklearn.preprocessing import StandardScaler

import hubkit as hk
from hubkit.learn import AutoKNNClassifier
from hubkit.learn.auto._columns import NumericColumns
from hubkit.learn.auto._scalings import SCALINGS
from hubkit.learn.auto._trials import LabelledRows
from hubkit.learn.voting._left_out import left_out_scores
from tests.learn.samples import sample


def blobs(n_rows=90, n_columns=4, seed=0):
    """Only the first column tells the classes apart, and the others are far wider."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    X = rng.normal(size=(n_rows, n_columns)) * 100
    X[:, 0] = y + rng.normal(0, 0.2, n_rows)
    return X, y


@pytest.fixture(scope="module")
def fitted():
    return AutoKNNClassifier().fit(*blobs())


def naive_left_out(lists, distances, y, groups, rule, row):
    n, classes, scores = len(y), range(max(y) + 1), np.zeros(max(y) + 1)
    most = 1 + max(sum(item in each for each in lists) for item in range(n))
    for item, distance in zip(lists[row], distances[row], strict=True):
        askers = [i for i in range(n) if item in lists[i] and groups[i] != groups[row]]
        labels = [y[item]] + [y[i] for i in askers]
        information, least = math.log2(n / len(labels)), math.log2(n / most)
        alpha = (information - least) / (math.log2(n) - least + 1e-4)
        weight = 1 if distance == distances[row][0] else (distances[row][0] / distance) ** 2
        for c in classes:
            own, count = y[item] == c, labels.count(c)
            votes = {
                "dw-knn": own,
                "hiknn": information * (alpha * own + (1 - alpha) * count / len(labels)),
                "h-fnn": (count + 0.001) / (len(labels) + 0.001 * len(classes)),
            }
            scores[c] += weight * votes[rule]
    return scores


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("group_size", [1, 3])
def test_left_out_scores_match_their_definition(seed, group_size):
    X, y, _ = sample(seed, 30)
    groups = np.arange(30) // group_size
    graph = hk.neighbor_graph(X, 6, groups=groups)

    found = list(left_out_scores(graph, [1, 6], y, groups if group_size > 1 else None))

    assert len(found) == 6
    for rule, k, scores in found:
        given = graph.indices[:, :k].tolist(), graph.distances[:, :k].tolist(), y.tolist(), groups
        assert_allclose(scores, [naive_left_out(*given, rule, i) for i in range(30)], atol=1e-10)


def test_a_left_out_row_gets_the_votes_of_a_model_that_never_saw_it():
    X, y, _ = sample(0)
    X[5] = 9  # in no list, so that no other list changes without it
    rest = np.arange(len(y)) != 5
    scores = {rule: s[5] for rule, _, s in left_out_scores(hk.neighbor_graph(X, 4), [4], y, None)}

    for rule, tolerance in [("dw-knn", 1e-9), ("h-fnn", 1e-9), ("hiknn", 0.01)]:  # n is one less
        expected = hk.classifier(rule, n_neighbors=4).fit(X[rest], y[rest]).predict_proba(X[5:6])
        assert_allclose(scores[rule] / scores[rule].sum(), expected[0], atol=tolerance)


def test_no_trial_beats_chance_on_shuffled_labels():
    # With more columns than rows, a scaling that read a row's own label would score 1.
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 250)), rng.permutation(200) % 2
    trials = AutoKNNClassifier().fit(X, y).trials_

    assert trials["scaling"].nunique() == 8 and trials["score"].max() < 0.64
    assert trials.groupby("rule")["score"].mean().between(0.45, 0.55).all()


def test_a_group_does_not_vote_for_itself():
    rng = np.random.default_rng(0)
    groups = np.arange(240) // 4
    X, y = rng.normal(size=(60, 20))[groups] + rng.normal(0, 0.01, (240, 20)), groups % 2

    grouped = AutoKNNClassifier().fit(X, y, groups=groups.astype(str))

    assert AutoKNNClassifier().fit(X, y).best_score_ == 1
    assert grouped.best_score_ < 0.75
    assert grouped.trials_.groupby("rule")["score"].mean().between(0.38, 0.58).all()
    assert (grouped.predict(X) == y).mean() > 0.7


def test_rows_given_twice_do_not_hide_the_best_search():
    X, y = blobs()

    model = AutoKNNClassifier().fit(np.r_[X, X], np.r_[y, y])

    assert model.best_params_["scaling"] != "none" and model.score(*blobs(seed=1)) > 0.95


def test_copies_still_vote_where_only_they_know_the_class():
    X = np.arange(64)[:, None] >> np.arange(6) & 1
    parity = X.sum(axis=1) % 2

    assert AutoKNNClassifier().fit(np.r_[X, X], np.r_[parity, parity]).score(X, parity) == 1


def test_a_trial_scores_what_cross_validation_does(fitted):
    X, y = blobs()
    folds = [(np.delete(np.arange(90), i), [i]) for i in range(90)]
    scaled = StandardScaler().fit_transform(X)
    scores = hk.compare((scaled, y), "dw-knn", n_neighbors=5, metric="cosine", cv=folds).scores

    trials = fitted.trials_.set_index(["scaling", "metric", "reduction", "rule", "n_neighbors"])
    found = trials.loc[("standard", "cosine", "none", "dw-knn", 5), "score"]
    assert found == pytest.approx(scores["accuracy"].mean())


def test_it_finds_the_scaling_and_says_what_it_gained(fitted):
    trials, steps = fitted.trials_, fitted.steps_
    chosen = trials[trials["chosen"]]

    assert fitted.score(*blobs(seed=1)) > 0.95
    assert trials["score"].is_monotonic_decreasing and trials["chosen"].iloc[0]
    assert len(chosen.drop_duplicates(["scaling", "metric", "reduction"])) == len(chosen) == 5
    plain = trials.query(
        "scaling == reduction == 'none' & metric == 'manhattan' & rule == 'dw-knn'"
    )
    assert steps.loc["start", "score"] == plain["score"].max() < 0.5
    assert steps["gain"].idxmax() == "scaling"
    assert steps["gain"].sum() == pytest.approx(fitted.best_score_ - plain["score"].max())


def test_one_voter_is_the_classifier_that_best_params_name():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(200, 2)) * [1, 50]
    y = (np.hypot(X[:, 0], X[:, 1] / 50) + rng.normal(0, 0.3, 200) > 1.1).astype(int)
    model = AutoKNNClassifier(n_voters=1).fit(X[:150], y[:150])
    best, [voter] = model.best_params_, model._voters
    assert best["scaling"] in ("standard", "minmax", "whitened", "relevance")
    rows = voter.scaling.transform(X)
    if voter.learnt is not None:
        rows = rows @ (np.diag(voter.learnt) if voter.learnt.ndim == 1 else voter.learnt)
    reduction = None if best["reduction"] == "none" else hk.NICDM(n_candidates=50)
    options = {"n_neighbors": best["n_neighbors"], "metric": best["metric"], "reduction": reduction}

    expected = hk.classifier(best["rule"], **options).fit(rows[:150], y[:150])

    assert_allclose(model.predict_proba(X[150:]), expected.predict_proba(rows[150:]), atol=1e-6)


@pytest.mark.parametrize("n_columns", [5, 40])
def test_the_scalings_that_read_labels_match_their_definitions(n_columns):
    rng = np.random.default_rng(0)
    y = np.arange(30) % 3
    X = rng.normal(size=(30, n_columns)) + rng.normal(size=(3, n_columns))[y]
    means = np.array([X[y == c].mean(axis=0) for c in range(3)])
    within, share = np.cov((X - means[y]).T, bias=True), n_columns / (n_columns + 30)
    shrunk = (1 - share) * within + share * within.diagonal().mean() * np.eye(n_columns)
    inverse = np.linalg.inv(shrunk)
    relevance, whitening, discriminant = (
        SCALINGS[name].learn(X, y) for name in ("relevance", "whitened", "discriminant")
    )

    assert_allclose(relevance, means[y].std(axis=0) / X.std(axis=0))
    assert_allclose(pdist(X @ whitening), pdist(X, "mahalanobis", VI=inverse))
    assert_allclose(pdist(means @ discriminant), pdist(means, "mahalanobis", VI=inverse))
    assert_allclose(discriminant.T @ shrunk @ discriminant, np.eye(2), atol=1e-9)


def test_it_chooses_by_the_score_that_it_is_given():
    rng = np.random.default_rng(0)
    y = (np.arange(700) % 10 == 0).astype(int)
    X = rng.normal(size=(700, 2)) + y[:, None]

    def fit(scoring):
        return AutoKNNClassifier(scoring=scoring).fit(X[:200], y[:200])

    recalls = [recall_score(y[200:], fit(s).predict(X[200:])) for s in (None, "g_mean")]
    assert recalls[1] > recalls[0] + 0.2
    loss = fit("log_loss")
    assert loss.trials_["score"].round(9).is_monotonic_increasing and loss.steps_["gain"].sum() >= 0


@pytest.mark.slow
def test_a_scorer_chooses_as_the_score_of_that_name_does():
    X, y, _ = sample(0)
    scorings = make_scorer(recall_score, average="macro"), "balanced_accuracy"
    own, named = (AutoKNNClassifier(scoring=each).fit(X, y).trials_ for each in scorings)
    pd.testing.assert_frame_equal(own, named)


def test_sparse_counts_give_what_dense_ones_do_and_may_have_empty_rows():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = rng.poisson(np.where(np.arange(1500) // 100 == y[:, None], 0.3, 0.03)).astype(float)
    X[[3, 70]] = 0

    dense, stored = (
        AutoKNNClassifier().fit(f(X[:60]), y[:60]) for f in (np.array, sparse.csr_array)
    )

    assert "root_relevance" in set(stored.trials_["scaling"])
    assert_array_equal(stored.predict_proba(sparse.csr_array(X[60:])), dense.predict_proba(X[60:]))
    assert stored.score(X[60:], y[60:]) >= 0.9


def test_nominal_columns_count_alike_as_text_and_as_codes():
    rng = np.random.default_rng(0)
    codes, noise = rng.integers(0, 8, 100), rng.normal(size=100)
    noise[::9] = np.nan
    frame = pd.DataFrame({"noise": noise, "kind": np.array([*"hcafbged"])[codes]})
    array, y = np.c_[noise, codes], codes % 2

    by_text = AutoKNNClassifier().fit(frame[:70], y[:70])
    by_codes = AutoKNNClassifier(nominal=[1]).fit(array[:70], y[:70])

    assert by_text.score(frame[70:], y[70:]) == by_codes.score(array[70:], y[70:]) == 1
    assert by_text.steps_["score"].iloc[0] == by_codes.steps_["score"].iloc[0]
    new = pd.DataFrame({"noise": [0.0, 0.0], "kind": ["new", None]})
    assert_array_equal(*by_text.predict_proba(new))
    with pytest.raises(ValueError, match="'noise' of X holds categories"):
        by_text.predict(new.assign(noise="high"))


def test_large_data_is_tried_on_a_sample_and_fitted_whole():
    X, y = blobs(600)
    y[:2] = 3
    part = LabelledRows(X, y, None).sample(60, np.random.default_rng(0))

    model = AutoKNNClassifier(max_samples=60).fit(X, y)

    assert np.bincount(part.codes).tolist() == [20, 20, 20, 2]
    assert_allclose(model.trials_["score"] * 62, (model.trials_["score"] * 62).round())
    assert {len(voter.rule.votes_) for voter in model._voters} == {600}


def test_a_fitted_model_keeps_no_candidates():
    X, y = blobs(600)
    model = AutoKNNClassifier(n_voters=24, max_samples=60).fit(X, y)

    assert "nicdm" in set(model.trials_.query("chosen")["reduction"])
    # One search's candidates would take 800 bytes a row.
    assert len(pickle.dumps(model)) < 200 * len(y) * model.trials_["chosen"].sum()


def test_a_constant_column_with_gaps_stays_constant():
    X, y = blobs(600)
    constant = np.where(np.arange(600) % 7, 0.1, np.nan)
    assert len(NumericColumns(np.c_[X, constant], []).is_nominal) == X.shape[1]


def test_a_prediction_survives_a_pickle_and_ignores_its_batch():
    X, y, queries = sample(1)
    model = AutoKNNClassifier(ties="random", random_state=None).fit(X, y)

    apart = np.vstack([model.predict_proba(row[None]) for row in queries])

    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(queries), apart)


@pytest.mark.parametrize("X", [[[0.0], [1.0]], np.ones((2, 3))])
def test_the_least_data_still_gives_probabilities(X):
    assert_allclose(AutoKNNClassifier().fit(X, ["a", "b"]).predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("options", "groups", "message"),
    [
        ({"scoring": "rmse"}, None, "one score of classes"),
        ({"scoring": ["accuracy", "auc"]}, None, "one score of classes"),
        ({"n_voters": 0}, None, "n_voters"),
        ({"nominal": [9]}, None, "nominal has column 9"),
        ({}, np.zeros(90), "groups has one value"),
    ],
)
def test_bad_settings_are_refused(options, groups, message):
    with pytest.raises(ValueError, match=message):
        AutoKNNClassifier(**options).fit(*blobs(), groups=groups)
