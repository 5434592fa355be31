"""Against the outputs of Hub Miner, PyHubs, imbalanced-learn and fuzzy-rough-learn."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets

import hubkit as hk


def one_class(method, X, y, queries, given):
    return hk.OneClassNeighbors(method).fit(X[y == given["target_class"]]).score_samples(queries)


def features(_, X, y, queries, given):
    return hk.FuzzyRoughFeatureSelector(**given).fit(X, y).get_support(indices=True)


def votes(method, X, y, queries, given):
    return hk.classifier(method, n_neighbors=given["k"]).fit(X, y).predict_proba(queries)


def removed(_, X, y, queries, given):
    selector = hk.EditedSelector(given["k"], rule=given["rule"].partition(",")[0])
    return np.delete(np.arange(len(y)), selector.fit(X, y).sample_indices_)


def frovoco(_, X, y, queries, given):
    return hk.FROVOCOClassifier().fit(X, y).decision_function(queries)


def regression(method, X, y, queries, given):
    model = hk.HubnessRegressor(given["k"], method=method, metric=given["metric"])
    return model.fit(X, y).predict(queries)


OURS = {
    **dict.fromkeys(["alp", "nnd", "lnnd"], one_class),
    **dict.fromkeys(["aknn", "nwknn"], votes),
    **dict.fromkeys(["ewknn", "ecknn", "ewcknn"], regression),
    **{"frfs": features, "enn": removed, "frovoco": frovoco},
}


@pytest.mark.parametrize("method", OURS)
def test_outputs_equal_the_peers(shared, method):
    reference = json.loads((shared / "reference/more-methods.json").read_text())
    cases = [case for case in reference["cases"] if case["method"] == method]
    assert cases
    for case in cases:
        source = reference["inputs"][case["input"]]
        X, y = getattr(datasets, source["loader"].rpartition(".")[2])(return_X_y=True)
        train, test = source["train_rows"], source["test_rows"]

        found = OURS[method](method, X[train], y[train], X[test], case["parameters"])

        [expected] = case["outputs"].values()
        assert_allclose(found, expected, case["tolerance"], case["tolerance"])
