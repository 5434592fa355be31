import numpy as np
import pytest
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import hubkit as hk
from hubkit.scores import SCORES
from tests.evaluation import naive

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_match_scikit_learn(n_classes):
    X, y = naive.tied_data(n_classes=n_classes)
    cv = StratifiedKFold(3)
    theirs = {name: name for name in ("accuracy", "balanced_accuracy", "f1_macro")} | {
        "g_mean": metrics.make_scorer(naive.g_mean),
        "mcc": "matthews_corrcoef",
        "kappa": metrics.make_scorer(metrics.cohen_kappa_score),
        "auc": "roc_auc" if n_classes == 2 else "roc_auc_ovr",
    }
    estimators = naive.by_name(["knn", "hiknn", "frnn-owa"], 5) | (
        {"svc": SVC()} if n_classes == 2 else {}
    )

    scores = hk.compare((X, y), estimators, cv=cv, scoring=SCORES).scores

    for method, estimator in estimators.items():
        expected = cross_validate(estimator, X, y, cv=cv, scoring=theirs)
        for name in SCORES:
            found = scores.loc[scores["method"] == method, name]
            np.testing.assert_allclose(found, expected[f"test_{name}"], rtol=0, atol=1e-14)


def test_folds_that_lack_a_class():
    X, _ = naive.tied_data(n_rows=40)
    y = np.array([0] * 2 + [1, 2] * 9 + [2] * 10 + [3, 1] * 5)

    scores = hk.compare((X, y), ["knn"], cv=KFold(4), scoring=SCORES).scores

    for (train, test), found in zip(KFold(4).split(X), scores.itertuples(), strict=True):
        model = hk.KNNClassifier().fit(X[train], y[train])
        truth, predicted = y[test], model.predict(X[test])
        area = naive.auc(truth, model.predict_proba(X[test]), model.classes_.tolist())
        assert found.auc == pytest.approx(area)
        assert found.g_mean == pytest.approx(naive.g_mean(truth, predicted))
        assert found.f1_macro == pytest.approx(metrics.f1_score(truth, predicted, average="macro"))
        assert found.mcc == pytest.approx(metrics.matthews_corrcoef(truth, predicted))
        assert found.kappa == pytest.approx(metrics.cohen_kappa_score(truth, predicted))
        balanced = metrics.balanced_accuracy_score(truth, predicted)
        assert found.balanced_accuracy == pytest.approx(balanced)


def test_a_fold_of_one_class_predicted_right():
    X, y = np.arange(12.0)[:, None], np.repeat([0, 1], 6)
    cv = [(np.arange(2, 12), np.arange(2))]

    scores = hk.compare((X, y), ["knn"], n_neighbors=1, cv=cv, scoring=SCORES).scores

    assert scores.loc[0, list(SCORES)].tolist() == [1, 1, 1, 1, 0, 0, 0.5]


def test_auc_reads_a_subclasss_decision_function():
    class Reversed(hk.KNNClassifier):
        def decision_function(self, X):
            return self.predict_proba(X)[:, 0]

    result = hk.compare(naive.smooth_data(n_classes=2), ["knn", Reversed()], cv=3, scoring="auc")

    assert result.summary()["mean"].sum() == pytest.approx(1)


def test_scikit_learn_names_are_accepted():
    scoring = ["auc", "roc_auc", "mcc", "matthews_corrcoef"]
    scores = hk.compare(naive.tied_data(), ["knn"], cv=3, scoring=scoring).scores

    assert scores["auc"].equals(scores["roc_auc"])
    assert scores["mcc"].equals(scores["matthews_corrcoef"])


class LastClassFirst(GaussianNB):
    def fit(self, X, y):
        self.inner_ = GaussianNB().fit(X, y)
        self.classes_ = self.inner_.classes_[::-1]
        return self

    def predict(self, X):
        return self.inner_.predict(X)

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)[:, ::-1]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_auc_follows_a_models_order_of_classes(n_classes):
    data = naive.smooth_data(n_classes=n_classes)

    scores = hk.compare(data, [GaussianNB(), LastClassFirst()], cv=3, scoring="auc").scores

    assert scores["auc"][:3].tolist() == scores["auc"][3:].tolist()


def test_auc_refuses_scores_for_pairs_of_classes():
    with pytest.raises(ValueError, match="decision_function_shape='ovr'"):
        hk.compare(naive.smooth_data(), [SVC(decision_function_shape="ovo")], scoring="auc")


def test_no_scoring_means_accuracy():
    assert hk.compare(naive.smooth_data(), "knn", cv=2, scoring=None).score_names == ["accuracy"]
