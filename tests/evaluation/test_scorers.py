"""scikit-learn's scorers, log-loss, the minority's scores, and regressors."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    RepeatedKFold,
    StratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import SVC

import hubkit as hk
from hubkit.evaluation import Scorer

RNG = np.random.default_rng(0)
IS_RARE = np.arange(96) % 4 == 0
X = RNG.normal(size=(96, 4)) + IS_RARE[:, None]
Y = np.where(IS_RARE, "few", "many")
T = X @ [3, 2, 1, 0] + RNG.normal(size=96)
CV = StratifiedKFold(3)
MODELS = {"hiknn": hk.HIKNNClassifier(7), "linear": LogisticRegression()}


def of_rare(metric, **options):
    return metrics.make_scorer(metric, pos_label="few", **options)


def votes_cast(estimator, X, y):
    return np.mean(estimator.predict(X[::2]) == y[::2]) + estimator.n_features_in_


def folds(result, method, score=None):
    return result.scores.loc[result.scores["method"] == method, score or result.score_names[0]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scoring", "peer", "sign"),
    [
        ("log_loss", "neg_log_loss", -1),
        ("f1_minority", of_rare(metrics.f1_score), 1),
        ("recall_minority", of_rare(metrics.recall_score), 1),
        (
            "average_precision_minority",
            of_rare(metrics.average_precision_score, response_method="predict_proba"),
            1,
        ),
        *(
            (same, same, 1)
            for same in (
                *("neg_log_loss", "recall_macro", "roc_auc_ovo", votes_cast),
                of_rare(metrics.fbeta_score, beta=2),
                metrics.make_scorer(metrics.zero_one_loss, greater_is_better=False),
            )
        ),
    ],
)
def test_scores_and_tuning_equal_scikit_learns(scoring, peer, sign):
    methods = MODELS | {"tuned": "hiknn"}
    inner = StratifiedKFold(5, shuffle=True, random_state=0)
    nested = GridSearchCV(hk.HIKNNClassifier(), {"n_neighbors": [1, 15]}, scoring=peer, cv=inner)

    with pytest.warns(hk.HubkitWarning, match="is an instance"):
        result = hk.compare((X, Y), methods, param_grid=[1, 15], cv=CV, scoring=scoring)

    for name, model in (MODELS | {"tuned": nested}).items():
        expected = sign * cross_val_score(model, X, Y, cv=CV, scoring=peer)
        np.testing.assert_allclose(folds(result, name), expected, rtol=1e-12)


def test_a_loss_and_its_negation_give_the_same_verdicts():
    data = {"a": (X, Y), "b": (X[:, :2], Y), "c": (X[:, 1:], Y)}
    methods = {"knn": ("knn", {"n_neighbors": 1}), "wide": ("knn", {"n_neighbors": 25})}

    result = hk.compare(
        data, methods, n_splits=4, n_repeats=2, scoring=["log_loss", "neg_log_loss"]
    )

    for score in result.score_names:
        assert result.summary(score=score)["mark"].tolist() == ["", "+"] * 3
        assert result.ranking(score=score).mean_ranks.to_dict() == {"wide": 1, "knn": 2}
    assert Scorer("log_loss")(LogisticRegression().fit(X, Y), X, Y) == pytest.approx(
        -metrics.log_loss(Y, LogisticRegression().fit(X, Y).predict_proba(X))
    )


def test_a_dict_names_its_scores_and_the_call_repeats_them():
    f2 = of_rare(metrics.fbeta_score, beta=2)
    result = hk.compare((X, Y), "knn", cv=CV, scoring={"F2": f2, "loss": "log_loss"})

    space = {"data": (X, Y), "F2": f2}
    exec(result.call, space)

    assert result.score_names == ["F2", "loss"]
    assert not result.score_named("loss").greater_is_better
    assert space["result"].scores.equals(result.scores)


def test_a_minority_smaller_than_the_folds_is_scored_on_pooled_predictions():
    y = np.where(np.arange(96) < 4, "few", np.where(np.arange(96) % 2, "a", "z"))
    data = (X + 3 * (y == "few")[:, None], y)
    recall = metrics.make_scorer(
        metrics.recall_score, labels=["few"], average="macro", zero_division=0
    )

    with pytest.warns(hk.HubkitWarning, match="pooled"):
        result = hk.compare(
            data,
            "knn",
            n_neighbors=1,
            n_repeats=1,
            scoring=["recall_minority", recall],
            keep_predictions=True,
        )

    rare = result.predictions[result.predictions["label"] == "few"]
    expected = (rare["predicted"] == "few").mean()
    assert expected > 0
    assert result.summary()["mean"].tolist() == [expected] * 2
    assert result.datasets["minority_class"].tolist() == ["few"]


@pytest.mark.slow
def test_regressors_get_their_own_folds_scores_and_tuning(tmp_path):
    methods = {
        "mean": DummyRegressor,
        "ridge": Ridge(),
        "knn": KNeighborsRegressor,
        "frnn": "frnn-regressor",
    }
    options = {"n_splits": 3, "n_repeats": 2, "keep_predictions": True}

    result = hk.compare((X, T), methods, param_grid=[1, 6], **options)

    inner, peer = KFold(5, shuffle=True, random_state=0), "neg_root_mean_squared_error"
    models = {"mean": DummyRegressor(), "ridge": Ridge()}
    for name, kind in (("knn", KNeighborsRegressor), ("frnn", hk.FRNNRegressor)):
        grid = {"n_neighbors": [1, 6]}
        models[name] = GridSearchCV(kind(metric="manhattan"), grid, scoring=peer, cv=inner)
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    for name, model in models.items():
        found = cross_validate(model, X, T, cv=cv, scoring=[peer, "neg_mean_absolute_error", "r2"])
        np.testing.assert_allclose(folds(result, name, "rmse"), -found[f"test_{peer}"])
        np.testing.assert_allclose(
            folds(result, name, "mae"), -found["test_neg_mean_absolute_error"]
        )
        np.testing.assert_allclose(folds(result, name, "r2"), found["test_r2"])
    assert result.summary(baseline="mean")["mark"].tolist() == ["", "+", "+", "+"] * 3
    assert result.predictions["label"].tolist() == T[result.predictions["row"]].tolist()
    result.save(tmp_path / "run.json")
    assert hk.Comparison.load(tmp_path / "run.json").summary().equals(result.summary())


def test_a_rope_is_in_the_units_of_an_error():
    result = hk.compare((X, 100 * T), [DummyRegressor, Ridge], cv=3, keep_predictions=True)

    test = result.bayesian_test("Ridge", "DummyRegressor", rope=20, score="rmse")
    assert f"{test.p_better:.3f}" in result.render(table="bayesian", rope=20)
    with pytest.raises(ValueError, match="below 1"):
        result.render(score="r2", rope=20)
    with pytest.raises(ValueError, match="no confusion matrix"):
        result.render(confusion=True)


def test_single_rows_have_no_r2_and_no_rmse_of_their_own():
    data, cv = (X[:8], T[:8]), KFold(8)

    with pytest.raises(ValueError, match="r2 is undefined on a test fold of one row"):
        hk.compare(data, Ridge, cv=cv)
    with pytest.warns(hk.HubkitWarning, match="RMSE is the MAE"):
        scores = hk.compare(data, Ridge, cv=cv, scoring=["rmse", "mae"]).scores
    np.testing.assert_allclose(scores["rmse"], scores["mae"])


def test_regression_folds_keep_groups_whole():
    groups = np.arange(96) // 8
    result = hk.compare(
        (X, T), Ridge, groups=groups, n_splits=3, n_repeats=2, keep_predictions=True
    )

    rows = result.predictions.assign(group=groups[result.predictions["row"]])
    assert (rows.groupby(["repeat", "group"])["fold"].nunique() == 1).all()


@pytest.mark.parametrize(
    ("y", "method", "options", "message"),
    [
        (Y, SVC, {"scoring": "log_loss"}, "log_loss needs predict_proba"),
        (Y, "knn", {"scoring": metrics.f1_score}, r"make_scorer\(f1_score\)"),
        (Y, "knn", {"scoring": "f1"}, "f1 cannot score these labels"),
        (Y, "knn", {"scoring": "f1_minor"}, "one of .*f1_minority"),
        (Y, "knn", {"scoring": "rmse"}, "labels are text"),
        (Y, Ridge, {}, "needs finite numbers"),
        (T, Ridge, {"scoring": "accuracy"}, "scores classes, but Ridge is a regressor"),
        (T, Ridge, {"label_noise": 0.1}, "regression lacks"),
        (T, "knn", {}, "compare regressors"),
    ],
)
def test_mistakes_are_named(y, method, options, message):
    with pytest.raises(ValueError, match=message):
        hk.compare((X, y), method, **options)
