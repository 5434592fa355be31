import pytest
from sklearn.model_selection import GridSearchCV

import hubkit as hk
from hubkit.reduction._resolve import REDUCTION_NAMES
from tests.evaluation.naive import assert_same_as_scikit_learn, by_name, smooth_data, tied_data
from tests.evaluation.test_shortcut import FOLDS, check, check_instances

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")


@pytest.mark.slow
@pytest.mark.parametrize("name", REDUCTION_NAMES)
def test_reductions_are_refitted_on_each_fold(name):
    methods = ["hw-knn"] if hk.reducer(name).can_be_negative else ["whiknn"]
    check(*tied_data(), methods, search={"reduction": name, "metric": "euclidean"})


def test_k_on_both_sides_of_the_candidate_count():
    (X, y), sweep = smooth_data(), [2, 6, 15]
    reduction = hk.NICDM(3, n_candidates=6, metric="cosine")
    options = {"reduction": reduction, "cv": FOLDS, "keep_predictions": True}

    result = hk.compare((X, y), ["hiknn", "fuzzy-knn"], n_neighbors=sweep, **options)

    for k in sweep:
        estimators = by_name(["hiknn", "fuzzy-knn"], k, reduction=reduction)
        assert_same_as_scikit_learn(result, estimators, X, y, FOLDS, k=k)
    assert result.methods["hiknn"]["metric"] == result.settings["metric"] == "cosine"


def test_one_fit_serves_all_methods_and_k(searches):
    X, y = smooth_data()
    # Two classes and an odd k leave no tied vote, for which a fold would be run again.
    hk.compare((X, y > 0), n_neighbors=[3, 9], reduction="nicdm", cv=2)
    assert [call[:2] for call in searches] == [(45, None), (45, 45)] * 2


def test_instances_keep_their_own_reduction():
    estimators = {
        "none": hk.HIKNNClassifier(),
        "own": hk.HIKNNClassifier(reduction="mp_gaussian"),
        "tuned": GridSearchCV(
            hk.KNNClassifier(), {"reduction": [None, "simhub", hk.CSLS(3)]}, cv=2
        ),
    }
    check_instances(*smooth_data(), estimators, reduction="nicdm")


def test_methods_that_cannot_use_a_reduction():
    with pytest.warns(hk.HubkitWarning, match="unable to use reduction=csls: dw-knn, .*frnn-owa"):
        result = hk.compare(smooth_data(), reduction="csls", cv=2)
    assert list(result.methods) == ["knn", "hw-knn"]
    with pytest.raises(ValueError, match="takes no reduction"):
        hk.compare(smooth_data(), ["frnn-owa"], reduction="nicdm")
