"""`compare`'s own check of whether the order of the rows or classes decides its verdict."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, GroupKFold, RepeatedStratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from hubkit.report.views.comparison._view import ComparisonView
from tests.evaluation.naive import smooth_data

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

METHODS = ["knn", "dw-knn", "hw-knn", "hiknn", "whiknn"]
KEYS = ["method", "repeat", "fold"]
FOREIGN = (KNeighborsRegressor, {"algorithm": "brute"})  # a tree has an order of its own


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


@pytest.mark.slow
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


@pytest.mark.parametrize("label_noise", [0, [0, 0.1]], ids=str)
def test_the_warning_reaches_the_figures_of_its_own_data_set(label_noise):
    X, y = smooth_data()
    data = {"smooth": (X, y > 0), "copies": sorted_copies()}
    result = hk.compare(data, ["knn", "hiknn"], n_splits=4, n_repeats=1, label_noise=label_noise)

    ranks, smooth, copies = ComparisonView(result).document("page").figures

    assert "order of the rows" in ranks.caption and "order of the rows" not in smooth.caption
    assert "order of the rows" in copies.caption and copies.shows_caption


def test_a_single_split_warns_if_its_score_moves_beyond_a_binomial_margin():
    split = [(np.flatnonzero(np.arange(160) % 5), np.arange(0, 160, 5))]

    result = hk.compare(sorted_copies(), ["knn"], n_neighbors=3, cv=split)

    assert result.scores["accuracy"].item() == 0.25
    assert result.reordered_scores.query("order == 1")["accuracy"].item() == 0.75
    assert warns(result) and "order of the rows" in result.render("latex")
    # 8 of 32 right: Agresti and Coull's interval has the half-width 0.146.
    for other, is_moved in [(0.39, False), (0.40, True)]:
        result.reordered_scores["accuracy"] = other
        assert result.summary()["order_moves_mean"].item() == is_moved


def test_a_single_split_with_few_ties_is_searched_once(searches):
    split = [(np.arange(0, 90, 2), np.arange(1, 90, 2))]

    hk.compare(smooth_data(), ["knn"], n_neighbors=2, cv=split)

    assert len(searches) == 1


@pytest.mark.slow
@pytest.mark.parametrize("method", ["ecknn", "frnn-regressor", FOREIGN], ids=str)
@pytest.mark.parametrize("tuning", [{"n_neighbors": 3}, {"param_grid": [3]}], ids=str)
def test_a_regressor_is_checked(method, tuning):
    X, y = sorted_copies()
    targets, folds, order = 10.0 * y + X[:, 0], folds_of(y, n_repeats=1), np.arange(160)[::-1]

    result = hk.compare((X, targets), [method], cv=folds, **tuning)

    flipped = (X[::-1], targets[::-1])
    expected = hk.compare(flipped, [method], cv=moved(folds, order), **tuning).scores["rmse"]
    assert result.reordered_scores.query("order == 1")["rmse"].tolist() == pytest.approx(expected)
    assert warns(result)


def test_drawn_ties_free_a_regressor_from_the_order_or_the_warning_says_what_else_to_do():
    X, y = sorted_copies()
    data, folds = (X, y + X[:, 0] / 10), folds_of(y, n_repeats=1)

    drawn = hk.compare(data, ["ecknn"], cv=folds, ties="random")
    unable = hk.compare(data, [FOREIGN], cv=folds, ties="random")

    # The first rows all have the rarer target, which gives an error of 0.87.
    assert drawn.scores["rmse"].mean() < 0.55 and not drawn.notes
    assert "shuffle the rows" in unable.notes[-1] and "pass ties" not in unable.notes[-1]


@pytest.mark.slow
@pytest.mark.parametrize("grid", [{"n_neighbors": [1, 3]}, {"distance_power": [0, 2]}], ids=str)
def test_a_search_that_runs_the_ordinary_way_is_checked(grid):
    X, y = sorted_copies()
    pipeline = make_pipeline(MinMaxScaler(), hk.KNNClassifier(3))
    grid = {f"knnclassifier__{name}": values for name, values in grid.items()}
    search = GridSearchCV(pipeline, grid, cv=GroupKFold(2))

    result = hk.compare((X, y), [search], cv=folds_of(y, n_repeats=1), groups=np.arange(160) % 7)

    assert warns(result)


def test_a_ranking_says_if_another_order_changes_its_verdict():
    X, y = smooth_data()
    result = hk.compare(dict.fromkeys("abcdef", (X, y > 0)), ["knn", "hiknn"], cv=2)
    scores = result.scores
    scores["accuracy"] = 0.6 + 0.2 * scores["fold"] + 0.01 * (scores["method"] == "hiknn")
    own = scores.query("dataset == 'a' and method == 'knn'").assign(order=1)

    # Six wins give p = 1/32, and five do not suffice.
    for gain, is_changed in [(0.005, False), (0.04, True)]:
        result.reordered_scores = own.assign(accuracy=own["accuracy"] + gain)
        ranking = result.ranking()

        assert ranking.pairs["significant"].item()
        assert ranking.order_changes_verdict == is_changed
        for shown in (str(ranking), str(result), result.render("latex", table="pairs")):
            assert ("a test of the ranks came out" in " ".join(shown.split())) == is_changed


@pytest.mark.slow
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


def test_wine_draws_no_warning():
    assert not warns(hk.compare("wine"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["vowel", "mfeat-factors"])
def test_real_sets_with_few_ties_draw_no_warning(shared, name):
    assert not warns(hk.compare(hk.load(shared / f"data/uci/{name}.csv.gz")))
