import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedGroupKFold,
    StratifiedKFold,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

import hubkit as hk
from tests.evaluation.naive import assert_same_as_scikit_learn, smooth_data, tied_data
from tests.evaluation.test_shortcut import Tempered

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

OUTER = StratifiedKFold(3, shuffle=True, random_state=1)
K = {"n_neighbors": [1, 4, 9]}
GRIDS = {
    "k and theta": GridSearchCV(hk.HFNNClassifier(), K | {"theta": [0, 3]}, cv=3),
    "metric": GridSearchCV(hk.HIKNNClassifier(), {"metric": ["cosine", "seuclidean"]}, cv=2),
    "subclass": GridSearchCV(Tempered(), {"power": [0.0, 3.0]}, cv=2),
    "fuzzy-rough": GridSearchCV(hk.FRNNClassifier(), K, cv=2),
    "shuffled": GridSearchCV(
        hk.HIKNNClassifier(), K, cv=ShuffleSplit(2, random_state=np.random.RandomState(0))
    ),
    "f1": GridSearchCV(hk.KNNClassifier(), K, cv=2, scoring="f1_macro"),
    "log loss": GridSearchCV(hk.HFNNClassifier(), K, cv=2, scoring="neg_log_loss"),
    "own rule": GridSearchCV(hk.KNNClassifier(), K, cv=2, refit=lambda results: 2),
    "not ours": GridSearchCV(SVC(), {"C": [0.1, 10]}, cv=2),
}


def assert_same_choices(result, grid, X, y):
    for (train, _), choice in zip(
        OUTER.split(X, y), result.choices.to_dict("records"), strict=True
    ):
        expected = clone(grid).fit(X[train], y[train]).best_params_
        assert {name: choice[name] for name in expected} == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", GRIDS)
def test_grid_search_equals_the_nested_run(name):
    X, y = tied_data()

    result = hk.compare((X, y), {name: GRIDS[name]}, cv=OUTER, keep_predictions=True)

    assert_same_as_scikit_learn(result, {name: GRIDS[name]}, X, y, OUTER)
    assert_same_choices(result, GRIDS[name], X, y)


def test_tuning_needs_one_search(searches):
    hk.compare(
        smooth_data(), [GRIDS["k and theta"], GRIDS["f1"], "hiknn"], n_neighbors="auto", n_repeats=1
    )
    assert [call[:2] for call in searches] == [(90, None)]


@pytest.mark.parametrize(
    "cv", [OUTER, ShuffleSplit(2, random_state=0)], ids=["ordered", "shuffled"]
)
def test_scaled(cv):
    X, y = tied_data(1)
    methods = {"tuned": GridSearchCV(hk.classifier("whiknn"), K, cv=3)}

    result = hk.compare((X, y), methods, cv=cv, scale="minmax", keep_predictions=True)

    assert_same_as_scikit_learn(result, methods, X, y, cv, [MinMaxScaler()])


def test_precomputed():
    X, y = tied_data()
    methods = {"tuned": GridSearchCV(hk.HIKNNClassifier(metric="precomputed"), K, cv=KFold(2))}

    result = hk.compare((cdist(X, X), y), methods, cv=OUTER, keep_predictions=True)

    assert_same_as_scikit_learn(result, methods, cdist(X, X), y, OUTER)


def test_inner_folds_get_the_groups():
    (X, y), groups, cv = tied_data(), np.arange(90) // 5, GroupKFold(3)
    methods = {
        "ours": GridSearchCV(hk.HIKNNClassifier(), K, cv=GroupKFold(2)),
        "other": GridSearchCV(SVC(), {"C": [0.1, 10]}, cv=GroupKFold(2)),
    }

    result = hk.compare((X, y), methods, cv=cv, groups=groups, keep_predictions=True)

    assert_same_as_scikit_learn(result, methods, X, y, cv, groups=groups, params={"groups": groups})


@pytest.mark.filterwarnings("ignore:One or more of the test scores are non-finite")
def test_a_failing_candidate_is_left_to_scikit_learn():
    X, y = tied_data()
    grid = GridSearchCV(hk.HIKNNClassifier(), {"n_neighbors": [50, 3]}, cv=2)

    with pytest.warns(FitFailedWarning):
        result = hk.compare((X, y), [grid], cv=OUTER)

    assert result.choices["n_neighbors"].tolist() == [3, 3, 3]
    with pytest.raises(ValueError, match="n_neighbors=50"):
        hk.compare((X, y), [grid.set_params(error_score="raise")], cv=OUTER)


@pytest.mark.parametrize("grouped", [False, True])
def test_auto_is_a_grid_search_over_k(grouped):
    X, y = tied_data(2, n_rows=45)  # inner folds of about 24 rows, too few for k = 30
    groups, cv = (np.arange(45) // 3, GroupKFold(3)) if grouped else (None, OUTER)
    inner = (StratifiedGroupKFold if grouped else StratifiedKFold)(5, shuffle=True, random_state=7)
    grid = {"n_neighbors": [1, 2, 3, 5, 7, 10, 15, 20]}
    options = {"cv": cv, "groups": groups, "random_state": 7, "keep_predictions": True}

    result = hk.compare((X, y), ["knn", "whiknn"], n_neighbors="auto", **options)

    expected = {"whiknn": GridSearchCV(hk.classifier("whiknn"), grid, cv=inner)}
    params = {"groups": groups} if grouped else None
    assert_same_as_scikit_learn(result, expected, X, y, cv, groups=groups, params=params)
    assert result.scores["k"].isna().all()
    assert result.choices["method"].tolist() == ["knn"] * 3 + ["whiknn"] * 3


def test_a_search_at_the_end_of_a_pipeline_records_its_choice():
    X, y = smooth_data()
    piped = make_pipeline(MinMaxScaler(), GridSearchCV(hk.KNNClassifier(), K, cv=2))

    choices = hk.compare((X, y), [piped], cv=OUTER).choices

    fitted = [clone(piped).fit(X[train], y[train])[-1] for train, _ in OUTER.split(X, y)]
    assert choices["n_neighbors"].tolist() == [g.best_params_["n_neighbors"] for g in fitted]


def test_auto_with_one_training_row_in_the_smaller_of_two_classes():
    X, _ = smooth_data()

    result = hk.compare((X, np.arange(90) < 2), ["knn"], n_neighbors="auto", cv=2)

    # From k = 3 on, that row is always outvoted.
    assert result.choices["n_neighbors"].between(1, 3).all()
