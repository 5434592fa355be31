"""`compare`'s own check of whether the order of the rows or classes decides its verdict."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from tests.evaluation.naive import smooth_data

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

METHODS = ["knn", "dw-knn", "hw-knn", "hiknn", "whiknn"]
KEYS = ["method", "repeat", "fold"]


def awkward_data(seed):
    """Discrete, imbalanced and, for odd seeds, duplicated; every third is sorted by class."""
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.integers(60, 120), rng.integers(2, 4)
    y = rng.choice(n_classes, n_rows, p=[[0.75, 0.25], [0.55, 0.3, 0.15]][n_classes - 2])
    levels, width = rng.integers(2, 6), rng.integers(3, 8)
    X = rng.integers(levels, size=(n_rows, width)) + (rng.random((n_rows, width)) < y[:, None] / 2)
    rows = rng.integers(n_rows, size=n_rows) if seed % 2 else np.arange(n_rows)
    rows = rows[np.argsort(y[rows], kind="stable")] if seed % 3 == 0 else rows
    return X[rows] / 10, y[rows]


def folds_of(y, n_repeats=2):
    return list(
        RepeatedStratifiedKFold(n_splits=4, n_repeats=n_repeats, random_state=0).split(y, y)
    )


def moved(folds, order):
    place = np.argsort(order)
    return [(np.sort(place[train]), place[test]) for train, test in folds]


def warns(result):
    return "order of the rows" in " ".join(result.notes)


def marks(result):
    return result.summary()[["mark", "plain_mark"]].to_numpy().tolist()


def rearranged(X, y, folds, seed):
    rng = np.random.default_rng([seed, 99])
    order = rng.permutation(len(y))
    yield (X[order], y[order]), moved(folds, order)
    yield (X, np.roll(np.arange(y.max() + 1), 1)[y]), folds
    yield (X[:, rng.permutation(X.shape[1])], y), folds


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 40))]
)
def test_marks_survive_rearranging_the_data_or_the_result_warns(seed):
    X, y = awkward_data(seed)
    folds = folds_of(y)

    result = hk.compare((X, y), METHODS, cv=folds)

    for data, cv in [] if warns(result) else rearranged(X, y, folds, seed):
        assert marks(hk.compare(data, METHODS, cv=cv)) == marks(result)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scale": "minmax"},
        {"reduction": "nicdm"},
        {"metric": "precomputed"},
        {"scoring": "auc"},
    ],
    ids=str,
)
def test_the_reversed_order_is_that_of_a_reversed_data_set(options):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(72, 3)).astype(float), np.arange(72) // 24
    X = cdist(X, X, "cityblock") if "metric" in options else X
    folds, order = folds_of(y, n_repeats=1), np.arange(72)[::-1]
    flipped = X[::-1, ::-1] if "metric" in options else X[::-1]

    result = hk.compare((X, y), METHODS, cv=folds, **options)

    expected = hk.compare((flipped, 2 - y[::-1]), METHODS, cv=moved(folds, order), **options)
    score = result.score_names[0]
    found = result.scores.set_index(KEYS)[score]
    changes = result.reordered_scores.query("order == 1").set_index(KEYS)[score]
    found[changes.index] = changes
    assert found.tolist() == pytest.approx(expected.scores[score].tolist())


def sorted_copies():
    """Each point comes with both labels, and the rarer one first."""
    X = np.tile(np.arange(4.0), 40)[:, None]
    return X, (np.arange(160) >= 40).astype(int)


@pytest.mark.parametrize("options", [{}, {"n_neighbors": "auto"}, {"label_noise": 0.1}], ids=str)
def test_the_warning_reaches_the_notes_the_finding_and_every_caption(options, tmp_path):
    options = {"n_neighbors": 3} | options
    X, y = sorted_copies()
    if options["n_neighbors"] == "auto":
        X, y = np.zeros_like(X), y
    with pytest.warns(hk.HubkitWarning, match="order of the rows.*ties='random'"):
        result = hk.compare((X, y), ["knn", "hiknn"], n_splits=4, n_repeats=1, **options)
    result.save(tmp_path / "result.json")

    loaded = hk.Comparison.load(tmp_path / "result.json")
    assert loaded.summary()["order_moves_mean"].any()
    assert "order of the rows" in loaded.render("markdown").partition("###")[0]
    captions = [line for line in loaded.render("latex", rope=0.01).split("\n") if "caption" in line]
    assert sum("order of the rows" in caption for caption in captions) == 2


@pytest.mark.parametrize("scoring", ["accuracy", "auc", "neg_brier_score"])
@pytest.mark.parametrize(
    "method",
    [make_pipeline(MinMaxScaler(), hk.HIKNNClassifier(3)), KNeighborsClassifier(3)],
    ids=["pipeline", "scikit-learn"],
)
def test_a_method_that_makes_its_own_searches_is_checked(method, scoring):
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(80, 3)).astype(float), (np.arange(80) >= 30).astype(int)
    folds, order = folds_of(y, n_repeats=1), np.arange(80)[::-1]

    result = hk.compare((X, y), [method], cv=folds, scoring=scoring)

    expected = hk.compare((X[::-1], y[::-1]), [method], cv=moved(folds, order), scoring=scoring)
    found = result.scores.set_index(KEYS)[scoring]
    changes = result.reordered_scores.query("order == 1").set_index(KEYS)[scoring]
    found[changes.index] = changes
    assert len(changes) and found.tolist() == pytest.approx(expected.scores[scoring].tolist())


def test_a_pipeline_warns_of_heavy_ties_and_is_not_fitted_again_without(monkeypatch):
    pipeline, fits = make_pipeline(MinMaxScaler(), hk.KNNClassifier(3)), []
    assert warns(hk.compare(sorted_copies(), [pipeline], n_splits=4, n_repeats=1))
    fit = MinMaxScaler.fit
    monkeypatch.setattr(MinMaxScaler, "fit", lambda *args: fits.append(1) or fit(*args))

    hk.compare("iris", [pipeline], n_splits=4, n_repeats=1)

    assert len(fits) == 4


def test_drawn_ties_need_no_check():
    result = hk.compare(sorted_copies(), ["knn", "hiknn"], n_splits=4, n_repeats=1, ties="random")

    assert not warns(result) and result.reordered_scores is None


def test_data_without_ties_is_searched_once(searches):
    X, y = smooth_data()

    result = hk.compare((X, y > 0), ["knn", "hiknn"], n_splits=3, n_repeats=1)

    assert len(searches) == 1 and result.reordered_scores is None
