"""A user's search that tunes another score than the comparison's."""

import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score, get_scorer, make_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from hubkit.evaluation import Scorer
from tests.evaluation.naive import smooth_data

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

K = {"n_neighbors": [1, 9]}


def grid(**options):
    return GridSearchCV(hk.KNNClassifier(), K, cv=2, **options)


@pytest.mark.parametrize(
    ("search", "scoring", "remedy"),
    [
        (grid(), "g_mean", "scoring=hubkit.evaluation.Scorer('g_mean')"),
        (grid(scoring=make_scorer(accuracy_score)), "f1_macro", "scoring='f1_macro'"),
        (grid(scoring=["accuracy", "f1_macro"], refit="accuracy"), "f1_macro", "'f1_macro'"),
        (make_pipeline(MinMaxScaler(), grid(scoring="f1_macro")), "accuracy", "'accuracy'"),
        (RandomizedSearchCV(hk.KNNClassifier(), K, n_iter=2, cv=2), "kappa", "'kappa'"),
        (grid(), ["accuracy", "g_mean"], None),
        (grid(scoring="matthews_corrcoef"), "mcc", None),
        (grid(scoring=Scorer("g_mean")), "g_mean", None),
        (grid(scoring=make_scorer(cohen_kappa_score)), "kappa", None),
    ],
)
def test_a_search_that_tunes_another_score_is_pointed_out(search, scoring, remedy):
    result = hk.compare(smooth_data(), [search], scoring=scoring, cv=2)

    found = [note for note in result.notes if " tunes " in note]
    assert [remedy in note for note in found] == ([True] if remedy else [])


@pytest.mark.parametrize(
    ("name", "theirs"), [("kappa", make_scorer(cohen_kappa_score)), ("auc", "roc_auc_ovr")]
)
def test_our_scorer_is_scikit_learns_and_shares_the_search(name, theirs, searches):
    X, y = smooth_data()
    model = hk.KNNClassifier().fit(X[::2], y[::2])
    assert Scorer(name)(model, X, y) == pytest.approx(get_scorer(theirs)(model, X, y))
    expected = hk.compare((X, y), [grid(scoring=theirs)], cv=3).choices
    searches.clear()

    result = hk.compare((X, y), [grid(scoring=Scorer(name))], cv=3)

    assert result.choices.equals(expected)
    assert sum(queries is None for _, queries, _ in searches) == 1
    assert f"Scorer(name={name!r})" in result.call
