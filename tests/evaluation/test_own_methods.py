"""A class is configured as a name is."""

import warnings

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC

import hubkit as hk

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
X = RNG.normal(size=(90, 6)) + 0.6 * Y[:, None]
CV = StratifiedKFold(3)
INNER = StratifiedKFold(5, shuffle=True, random_state=0)


class Damped(hk.NeighborClassifier):
    def __init__(self, n_neighbors=5, *, damping=1.0, metric="manhattan", reduction=None):
        super().__init__(n_neighbors, metric=metric, reduction=reduction)
        self.damping = damping

    def votes(self, graph, y):
        return np.eye(y.max() + 1)[y] / (1 + self.damping * hk.occurrences(graph, y).bad[:, None])


class Terse(Damped):
    """It lists no search keyword."""

    def __init__(self, n_neighbors=5, *, damping=1.0):
        super().__init__(n_neighbors, damping=damping)


class TerseWithOwnFit(Terse):
    def fit(self, X, y):
        return super().fit(X, y)


class AlwaysCosine(Damped):
    def __init__(self, n_neighbors=5):
        super().__init__(n_neighbors, metric="cosine")


def compare(methods, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return hk.compare((X, Y), methods, cv=CV, **options)


def folds(result, method, k=None):
    rows = result.scores[result.scores["method"] == method]
    return (rows if k is None else rows[rows["k"] == k])["accuracy"].tolist()


def expected(model):
    return cross_val_score(model, X, Y, cv=CV).tolist()


@pytest.mark.parametrize("kind", [Damped, Terse, TerseWithOwnFit])
def test_a_class_gets_the_sweep_the_metric_and_the_reduction(kind):
    search = {"metric": "cosine", "reduction": "nicdm"}
    methods = {"a": kind, "b": (kind, {"damping": 3, "reduction": None})}

    result = compare(methods, n_neighbors=[3, 8], **search)

    for k in (3, 8):
        assert folds(result, "a", k) == expected(Damped(k, **search))
        assert folds(result, "b", k) == expected(Damped(k, damping=3, metric="cosine"))
    assert [result.methods[name]["reduction"] for name in "ab"] == ["nicdm", None]


def test_other_libraries_classes_get_the_settings_that_they_have():
    forest = (RandomForestClassifier, {"n_estimators": 3})

    result = compare([KNeighborsClassifier, SVC, forest], n_neighbors=[3, 8], random_state=4)

    for k in (3, 8):
        peer = KNeighborsClassifier(k, metric="manhattan")
        assert folds(result, "KNeighborsClassifier", k) == expected(peer)
    assert folds(result, "SVC") == expected(SVC())
    seeded = RandomForestClassifier(3, random_state=4)
    assert folds(result, "RandomForestClassifier:n_estimators=3") == expected(seeded)


def test_a_report_names_the_metric_that_another_librarys_class_got():
    result = compare({"ours": "knn", "theirs": KNeighborsClassifier, "svm": SVC}, n_neighbors=1)

    assert "Apart from svm, the methods use the manhattan metric, " in result.render("latex")


def test_a_p_of_its_own_is_not_overruled_by_the_metric():
    result = compare({"own": (KNeighborsClassifier, {"p": 3})}, metric="cosine")

    assert folds(result, "own") == expected(KNeighborsClassifier(p=3))
    assert result.methods["own"]["metric"] == "minkowski"


@pytest.mark.slow
def test_a_grid_is_tuned_as_by_a_nested_search():
    ks, dampings = [2, 9, 5], [0, 4]
    grid = {"n_neighbors": ks, "damping": dampings, "C": [0.1, 1]}

    result = compare([Damped, "knn", KNeighborsClassifier, SVC], param_grid=grid)

    for name, model, own in [
        ("Damped", Damped(), {"n_neighbors": ks, "damping": dampings}),
        ("knn", hk.KNNClassifier(), {"n_neighbors": ks}),
        ("KNeighborsClassifier", KNeighborsClassifier(metric="manhattan"), {"n_neighbors": ks}),
        ("SVC", SVC(), {"C": [0.1, 1]}),
    ]:
        assert folds(result, name) == expected(GridSearchCV(model, own, cv=INNER))
        assert own.items() <= result.methods[name]["parameters"].items()
    assert result.scores["k"].isna().all()
    assert {"n_neighbors", "damping", "C"} < set(result.choices)


def test_other_parameters_are_tuned_at_each_k_of_a_sweep():
    result = compare([Damped], n_neighbors=[3, 8], param_grid={"damping": [0, 4]})

    for k in (3, 8):
        nested = GridSearchCV(Damped(k), {"damping": [0, 4]}, cv=INNER)
        assert folds(result, "Damped", k) == expected(nested)


def test_one_method_can_tune_k_while_another_does_not():
    methods = {"tuned": ("knn", {"n_neighbors": "auto"}), "fixed": "knn"}

    result = compare(methods, n_neighbors=3)

    assert folds(result, "tuned") == folds(compare("knn", n_neighbors="auto"), "knn")
    assert folds(result, "fixed") == expected(hk.KNNClassifier(3))


def test_the_recorded_call_repeats_a_class_and_its_grid():
    result = compare([(Damped, {"damping": 2})], n_neighbors="auto", param_grid=[2, 7])

    space = {"data": (X, Y), "Damped": Damped}
    exec(result.call, space)

    assert space["result"].scores.equals(result.scores)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        (Damped(), {"n_neighbors": [3, 8]}, r"Damped is an instance.*n_neighbors=\[3, 8\]"),
        (Damped(), {"n_neighbors": "auto"}, "ignores n_neighbors=auto"),
        (Damped(), {"reduction": "nicdm", "metric": "cosine"}, "metric=cosine and reduction=nicdm"),
        (Pipeline([("m", KNeighborsClassifier())]), {"metric": "cosine"}, "ignores metric=cosine"),
        (AlwaysCosine, {"metric": "euclidean"}, "AlwaysCosine ignores metric=euclidean"),
    ],
)
def test_a_method_that_ignores_a_setting_draws_a_warning(method, options, message):
    with pytest.warns(hk.HubkitWarning, match=message):
        result = hk.compare((X, Y), ["knn", method], cv=CV, **options)
    assert len(result.notes) == 1


def test_an_instance_that_agrees_or_has_no_such_setting_draws_none():
    tuner = GridSearchCV(Damped(metric="cosine"), {"n_neighbors": [2, 3]})
    methods = ["knn", Damped(7, metric="cosine"), SVC(), tuner, AlwaysCosine]

    assert compare(methods, n_neighbors=7, metric="cosine").notes == []


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ([dict], {}, "no scikit-learn estimator"),
        ([(Damped(), {"damping": 2})], {}, "a name or a class, not an instance"),
        (["knn"], {"param_grid": [{"n_neighbors": [3]}]}, "param_grid is one dict"),
        ([Pipeline], {}, "Pipeline needs steps"),
        ([KNeighborsClassifier], {"reduction": "nicdm"}, "takes no reduction"),
        ([KNeighborsClassifier], {"metric": hk.Minkowski(0.5)}, "cannot use metric"),
        (["knn"], {"param_grid": {"dampng": [1]}}, "param_grid has dampng"),
        (["knn"], {"param_grid": {"n_neighbors": 3}}, "a list of values"),
        (["knn"], {"param_grid": [1, 3], "n_neighbors": 5}, "n_neighbors fixes it"),
        (["knn"], {"param_grid": [55]}, "too small for every k"),
    ],
)
def test_mistakes_are_named(methods, options, message):
    with pytest.raises(ValueError, match=message):
        compare(methods, **options)
