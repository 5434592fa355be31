"""`compare` under ties="random"."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, ShuffleSplit, StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import hubkit as hk
from hubkit.evaluation.folds import _drawn, _fold

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)
SCALERS = {None: [], "minmax": [MinMaxScaler()], "standard": [StandardScaler()]}


def tied_data():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (240, 5)).astype(float)
    X[rng.permutation(240)[:50]] = 1
    return X, (X[:, 0] + rng.integers(0, 2, 240)).astype(int) % 3


def check(X, y, names, ks=(2, 6), cv=FOLDS, scale=None, **options):
    options |= {"ties": "random", "random_state": 4}
    scores = hk.compare((X, y), names, n_neighbors=ks, cv=cv, scale=scale, **options).scores
    for name in names:
        for k in ks:
            model = hk.classifier(name, n_neighbors=k, **options)
            model = make_pipeline(*SCALERS[scale], model) if scale else model
            found = scores[(scores.method == name) & (scores.k == k)].accuracy
            assert found.tolist() == cross_val_score(model, X, y, cv=cv).tolist(), (name, k)


@pytest.mark.parametrize("scale", SCALERS)
def test_scores_are_those_of_cross_val_score(scale):
    check(*tied_data(), ["knn", "hw-knn", "fuzzy-knn", "frnn-owa"], scale=scale)


def test_ties_that_outrun_the_shared_graph_are_searched(monkeypatch):
    monkeypatch.setattr(_drawn, "_MOST_DEEPENINGS", 0)
    check(*tied_data(), ["hw-knn"])


def test_other_inputs_splits_and_searches():
    X, y = tied_data()
    check(sparse.csr_matrix(X), y, ["hw-knn"], [4])
    check(cdist(X, X, "cityblock"), y, ["hw-knn"], [4], metric="precomputed")
    check(X, y, ["hw-knn"], [4], cv=ShuffleSplit(2, random_state=0))
    check(X, y, ["hw-knn"], reduction="mp_empirical")


def test_instances_draw_as_they_would_alone():
    X, y = tied_data()
    seeded = hk.HWKNNClassifier(4, ties="random", random_state=np.random.RandomState(1))
    grid = GridSearchCV(seeded, {"n_neighbors": [2, 4, 8]}, cv=3)
    methods = {"seeded": seeded, "other": hk.HWKNNClassifier(4, ties="random"), "grid": grid}
    scores = hk.compare((X, y), methods, cv=FOLDS).scores
    for name, model in methods.items():
        expected = cross_val_score(model, X, y, cv=FOLDS).tolist()
        assert scores[scores.method == name].accuracy.tolist() == expected


def test_the_shared_graph_serves_tied_lists(monkeypatch):
    monkeypatch.setattr(_fold.FoldGraphs, "_searched", lambda *_: pytest.fail("searched a fold"))
    X = np.random.default_rng(0).integers(0, 3, (240, 5))
    hk.compare((X, np.arange(240) % 2), ["hw-knn"], n_repeats=1, ties="random")


def test_stored_folds_serve_only_their_own_rule(tmp_path):
    def scores(ties, cache):
        methods = ["knn", hk.HWKNNClassifier()]  # the second meets the rule only in the noise
        options = {"label_noise": 0.2, "noise_on": "hubs", "ties": ties, "cache": cache}
        return [
            hk.compare(tied_data(), m, cv=FOLDS, **options).scores.accuracy.tolist()
            for m in methods
        ]

    first, drawn = scores("first", tmp_path), scores("random", tmp_path)
    assert drawn == scores("random", False)
    assert drawn[0] != first[0] and drawn[1] != first[1]


def test_a_report_names_the_rule():
    result = hk.compare(tied_data(), ["knn"], cv=FOLDS, ties="random", random_state=4)
    assert result.settings["ties"] == "random"
    assert "ties drawn at random" in " ".join(str(result).split())
    assert "ties drawn at random" in " ".join(result.render("latex").split())
    assert "ties='random'" in result.call


@pytest.mark.slow
def test_row_order_does_not_decide_tic_tac_toe(shared):
    data = hk.load(shared / "data/mixed/tic-tac-toe.csv.gz")
    rows = np.arange(len(data.y))
    orders = {"given": rows, "reversed": rows[::-1]}
    orders["shuffled"] = np.random.default_rng(0).permutation(rows)
    datasets = {name: (data.X[order], data.y[order]) for name, order in orders.items()}
    scores = hk.compare(datasets, ties="random").scores
    means = scores.groupby(["method", "dataset"]).accuracy.mean().unstack()
    assert (means.max(axis=1) - means.min(axis=1)).max() < 0.015
