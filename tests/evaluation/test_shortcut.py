"""`compare` gives what `cross_val_score` gives, however it gets there."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import hubkit as hk
from tests.evaluation.naive import (
    EVERY_METHOD,
    VOTING,
    assert_same_as_scikit_learn,
    by_name,
    smooth_data,
    tied_data,
)

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

FOLDS = StratifiedKFold(4, shuffle=True, random_state=0)
FEW = ["knn", "whiknn", "frnn-owa"]
ROWS = np.arange(90)
SPLITTERS = {
    "stratified": FOLDS,
    "shuffled": ShuffleSplit(3, test_size=0.2, random_state=0),
    "grouped": GroupKFold(3),
    "growing": TimeSeriesSplit(3),
    "bootstrap": [(np.sort(np.random.default_rng(s).choice(70, 70)), ROWS[70:]) for s in range(2)],
    "overlapping": [(ROWS[:70], ROWS[50:]), (ROWS[20:], ROWS[:40])],
    "some rows unused": [(ROWS[:60], ROWS[:69:-1]), (ROWS[30:], np.array([3, 3, 1, 7]))],
    "mixed": [(ROWS[:70], ROWS[70:]), (ROWS[:19:-1], ROWS[:20]), (ROWS[20:], ROWS[:20])],
}


def check(X, y, names, k=7, cv=FOLDS, steps=(), groups=None, search=None, **options):
    search = search or {}
    options |= {"n_neighbors": k, "cv": cv, "groups": groups, "keep_predictions": True}
    result = hk.compare((X, y), names, **options, **search)
    assert_same_as_scikit_learn(result, by_name(names, k, **search), X, y, cv, steps, groups=groups)


def check_instances(X, y, estimators, cv=FOLDS, steps=(), **options):
    result = hk.compare((X, y), estimators, cv=cv, keep_predictions=True, **options)
    assert_same_as_scikit_learn(result, estimators, X, y, cv, steps)


@pytest.mark.parametrize("scale", [None, "minmax", "standard"])
def test_every_method(scale):
    steps = {None: [], "minmax": [MinMaxScaler()], "standard": [StandardScaler()]}[scale]
    check(*tied_data(), EVERY_METHOD, steps=steps, scale=scale)


@pytest.mark.slow
@pytest.mark.parametrize("name", SPLITTERS)
@pytest.mark.parametrize("scale", [None, "minmax"])
def test_any_splits(name, scale):
    groups = ROWS // 5 if name == "grouped" else None
    steps = [MinMaxScaler()] if scale else []
    check(*tied_data(1), FEW, cv=SPLITTERS[name], groups=groups, steps=steps, scale=scale)


def test_default_folds_are_ten_by_ten():
    X, y = tied_data()
    result = hk.compare((X, y), ["knn"], random_state=3, keep_predictions=True)

    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=3)
    assert_same_as_scikit_learn(result, by_name(["knn"], 5), X, y, cv)
    assert result.scores["repeat"].tolist() == np.repeat(range(10), 10).tolist()
    assert result.scores["fold"].tolist() == list(range(10)) * 10


def test_leave_one_out_with_the_largest_k():
    check(*tied_data(n_rows=14), ["hiknn", "fuzzy-knn"], k=12, cv=LeaveOneOut())


def test_sweep_of_k():
    X, y = tied_data(2)
    names, sweep = ["wh-fnn", "fuzzy-knn", "frnn-owa"], [12, 1, 4]
    result = hk.compare((X, y), names, n_neighbors=sweep, cv=FOLDS, keep_predictions=True)

    for k in sweep:
        assert_same_as_scikit_learn(result, by_name(names, k), X, y, FOLDS, k=k)


@pytest.mark.parametrize("scale", [None, "minmax"])
def test_rows_left_short_are_searched_again(searches, scale):
    # Tight clusters, tested whole: all the near neighbours of a test row are test rows.
    X, y = tied_data(n_rows=200)
    groups = np.arange(200) // 40
    X += 50 * groups[:, None]
    X[39] += 50  # and this training row's neighbours are in the next fold
    steps = [MinMaxScaler()] if scale else []

    check(X, y, ["whiknn"], k=3, cv=GroupKFold(5), groups=groups, steps=steps, scale=scale)

    assert (160, 1, 3) in searches


def test_one_search_serves_everything(searches):
    methods = [*VOTING, hk.HFNNClassifier(9, theta=2)]
    hk.compare(smooth_data(), methods, n_neighbors=[3, 8], n_repeats=2)

    assert [call[:2] for call in searches] == [(90, None)]


def test_a_searched_fold_serves_all_methods(searches):
    X, y = smooth_data()

    # Two classes and an odd k leave no tied vote, for which a fold would be run again.
    hk.compare((X, y > 0), VOTING, n_neighbors=[3, 13], cv=SPLITTERS["shuffled"])

    assert searches == [(72, 18, 14), (72, None, 13)] * 3  # one more neighbour shows a tie


@pytest.mark.parametrize(
    "metric",
    [
        *("euclidean", "cosine", "chebyshev", "canberra", "mahalanobis", "seuclidean"),
        hk.Minkowski(0.5),
        lambda a, b: float(np.maximum(a - b, 0).sum() + 0.5 * np.maximum(b - a, 0).sum()),
    ],
    ids=lambda metric: "asymmetric" if hasattr(metric, "__name__") else str(metric),
)
def test_metrics(metric):
    check(*tied_data(3, n_rows=50), ["whiknn"], search={"metric": metric})


@pytest.mark.parametrize("cv", ["stratified", "shuffled", "bootstrap"])
def test_precomputed(cv):
    X, y = tied_data()
    distances = cdist(X, X, "cityblock") * np.random.default_rng(0).integers(1, 3, (90, 90))
    check(distances, y, ["knn", "whiknn"], cv=SPLITTERS[cv], search={"metric": "precomputed"})


def test_precomputed_rows_left_short():
    X, y = tied_data(n_rows=200)
    X += 50 * (np.arange(200) // 40)[:, None]
    X[39] += 50
    check(cdist(X, X), y, ["whiknn"], k=3, cv=KFold(5), search={"metric": "precomputed"})


def test_precomputed_kernel():
    X, y = smooth_data()
    check_instances(X @ X.T, y, {"svc": SVC(kernel="precomputed")})


@pytest.mark.parametrize("scale", [None, "minmax", "standard"])
def test_sparse(scale):
    X, y = tied_data(n_features=12)
    X = sparse.csr_matrix(X * (np.random.default_rng(0).random(X.shape) < 0.4))
    steps = {None: [], "minmax": [MaxAbsScaler()], "standard": [StandardScaler(with_mean=False)]}
    check(X, y, FEW, steps=steps[scale], scale=scale)


def test_sparse_minmax_has_the_distances_of_dense():
    X, y = smooth_data()
    X[:, 0] += 100
    dense, thin = (
        hk.compare((features, y), ["hiknn"], cv=FOLDS, scale="minmax", scoring="auc").scores
        for features in (X, sparse.coo_array(X))
    )
    pd.testing.assert_frame_equal(dense, thin)


def test_sparse_counts_with_an_entry_for_each_word_are_summed_before_scaling():
    rng = np.random.default_rng(0)
    words, y = rng.geometric(0.3, 60 * 20) % 8, np.arange(60) % 2
    counts = sparse.csr_matrix((np.ones(len(words)), words, np.arange(61) * 20))
    summed = sparse.csr_matrix(counts.toarray())

    ours, expected = (
        hk.compare((X, y), ["dw-knn"], cv=3, scale="standard", scoring="auc").scores
        for X in (counts, summed)
    )

    pd.testing.assert_frame_equal(ours, expected)
    assert counts.nnz == len(words)


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.uint8, bool])
@pytest.mark.parametrize("scale", [None, "minmax"])
def test_other_dtypes(dtype, scale):
    X, y = tied_data(4, n_features=9)
    X = X.mean(axis=0) < X if dtype is bool else X.astype(dtype)
    check(X, y, ["whiknn"], steps=[MinMaxScaler()] if scale else [], scale=scale)


def test_data_frames_and_text_labels():
    X, y = tied_data()
    frame = pd.DataFrame(X, columns=list("abcde"), index=ROWS[::-1])
    labels = pd.Series(np.array(["hid", "hId", "NA"])[y], index=frame.index)
    check(frame, labels, FEW, steps=[StandardScaler()], scale="standard")


def test_a_pipeline_gets_the_data_frame():
    X, y = smooth_data()
    frame = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    encode = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    check_instances(frame, y, {"piped": make_pipeline(encode, hk.HIKNNClassifier())})
    check(frame, y, ["hiknn"], steps=[encode], scale=encode)


def test_a_training_fold_may_lack_a_class():
    X, y = tied_data()
    y = y + 1
    y[:3] = 0
    check(X, y, EVERY_METHOD, cv=KFold(3))


def test_supervised_scaling_sees_training_labels_only():
    check(*smooth_data(), FEW, steps=[SelectKBest(k=2)], scale=SelectKBest(k=2))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipping features without any observed values")
@pytest.mark.parametrize("impute", ["mean", "median", KNNImputer()], ids=str)
def test_imputation(impute):
    X, y = tied_data()
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    X[1:, 4] = np.nan  # empty in one training fold
    imputer = SimpleImputer(strategy=impute) if isinstance(impute, str) else impute
    check(X, y, FEW, steps=[imputer, MinMaxScaler()], impute=impute, scale="minmax")


def test_sparse_imputation():
    X, y = tied_data()
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    check(sparse.csr_matrix(X), y, ["hiknn"], steps=[SimpleImputer()], impute="mean")


class Tempered(hk.NeighborClassifier):
    def __init__(self, n_neighbors=5, *, power=1.0):
        self.n_neighbors, self.power = n_neighbors, power

    def votes(self, graph, y):
        counts = hk.occurrences(graph, y)
        return np.eye(y.max() + 1)[y] / (1.0 + counts.bad[:, None]) ** self.power


class FitsOnHalf(hk.HIKNNClassifier):
    def fit(self, X, y):
        return super().fit(X[::2], y[::2])


class Contrary(hk.KNNClassifier):
    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmin(axis=1)]


class Spoiler(KNeighborsClassifier):
    def fit(self, X, y):
        super().fit(X.copy(), y.copy())
        X[:], y[:] = 0, 0
        return self


def test_instances_run_as_given():
    estimators = {
        "spoiler": Spoiler(),
        "subclass": Tempered(8, power=2.0),
        "own fit": FitsOnHalf(),
        "own predict": Contrary(),
        "own metric": hk.HIKNNClassifier(4, metric="euclidean"),
        "other metric": hk.HIKNNClassifier(4, metric=hk.Minkowski(3)),
        "own weights": hk.HFNNClassifier(6, occurrence_weights=lambda d: 1 / (1 + d)),
        "local": hk.HFNNClassifier(3, theta=2, antihub_estimate="local1"),
        "upper": hk.FRNNClassifier(4, approximation="upper", metric="euclidean"),
        "piped": make_pipeline(StandardScaler(), hk.HWKNNClassifier()),
        "linear": RidgeClassifier(),
    }
    check_instances(*tied_data(), estimators, n_neighbors=20, metric="chebyshev")


@pytest.mark.slow
@pytest.mark.parametrize("scale", [None, "minmax"])
def test_threads_and_cache_change_nothing(scale):
    data = smooth_data(n_rows=5200)  # enough for folds, and parts of folds, to go to threads
    first, second = (
        hk.compare(
            data, ["knn", "whiknn"], n_neighbors=30, cv=3, scale=scale, scoring="auc", **search
        ).scores
        for search in ({"n_jobs": 1, "cache": False}, {"n_jobs": 2})
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_shuffled_labels_give_chance_accuracy():
    X, y = smooth_data(n_rows=400, n_features=20, n_classes=2)
    shuffled = [(X, np.random.default_rng(seed).permutation(y)) for seed in range(10)]

    scores = hk.compare(shuffled, EVERY_METHOD, n_repeats=1).scores

    # 4000 predictions a method, so chance strays by about 0.01.
    assert scores.groupby("method")["accuracy"].mean().between(0.47, 0.53).all()


class Boosted(hk.NeighborClassifier):
    """Its model goes on learning, so without a clone it would know an earlier fold's labels."""

    def __init__(self, n_neighbors=5, *, model=None):
        self.n_neighbors, self.model = n_neighbors, model

    def votes(self, graph, y):
        self.model.partial_fit(graph.distances, y, classes=np.unique(y))
        return self.model.predict_proba(graph.distances)


def test_a_subclass_starts_each_fold_afresh():
    check_instances(*smooth_data(), {"boosted": Boosted(model=GaussianNB())})


def test_a_splitter_gets_groups_by_keyword():
    class Halves:
        def get_n_splits(self, X=None, y=None, groups=None):
            return 1

        def split(self, X, y=None, *, groups=None):
            yield np.flatnonzero(groups), np.flatnonzero(~groups)

    check(*smooth_data(), ["hiknn"], cv=Halves(), groups=ROWS < 45)


def test_masked_values_are_missing():
    X, y = smooth_data()
    masked = np.ma.masked_greater(X, 2)
    options = {"methods": ["hiknn"], "cv": FOLDS, "impute": "mean", "scoring": "auc"}

    found, expected = (hk.compare((A, y), **options) for A in (masked, masked.filled(np.nan)))

    pd.testing.assert_frame_equal(found.scores, expected.scores)
