"""A reader of the scores is told when some of the data was filled in."""

import numpy as np
import pytest
from sklearn.impute import KNNImputer

import hubkit as hk

y = np.arange(60) % 2
WHOLE = np.random.default_rng(0).normal(size=(60, 3)) + y[:, None]
GAPPED = WHOLE.copy()
GAPPED[[3, 8, 9], [0, 0, 2]] = np.nan


def compare(data, impute):
    return hk.compare(data, ["knn"], impute=impute, n_splits=3, n_repeats=1)


def words(result):
    return " ".join(str(result).split())


def test_the_gaps_are_counted_and_stated(tmp_path):
    result = compare({"whole": (WHOLE, y), "gapped": (GAPPED, y)}, "median")
    result.save(tmp_path / "saved.json")

    assert result.datasets["n_imputed"].tolist() == [0, 3]
    for shown in (result, hk.Comparison.load(tmp_path / "saved.json")):
        assert "3 missing values in gapped filled with the training fold's median" in words(shown)


@pytest.mark.parametrize("impute", [None, "mean"])
def test_nothing_is_said_of_complete_data(impute):
    text = words(compare((WHOLE, y), impute))

    assert "missing" not in text
    assert "imputed" not in text


def test_a_transformer_is_named():
    assert "imputed by KNNImputer(" in words(compare((GAPPED, y), KNNImputer()))
