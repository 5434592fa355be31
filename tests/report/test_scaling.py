"""The finding that a lead may come from scaling, and not from the method."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hubkit as hk

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")

WINE = hk.load("wine")
PIPELINE = make_pipeline(FunctionTransformer(), hk.KNNClassifier())


def finding(data, methods, **options):
    result = hk.compare(data, methods, n_splits=3, n_repeats=1, **options)
    return " ".join(result.render("markdown").split())


@pytest.mark.parametrize(
    ("methods", "words"),
    [
        (["knn", "frnn-owa"], "scaled for frnn-owa alone"),
        (["knn", "frnn-owa", "frovoco"], "scaled for frnn-owa and frovoco alone"),
        (["knn", "frnn-owa", PIPELINE], "scaled for frnn-owa but not for knn,"),
    ],
)
def test_it_names_the_methods_that_scale(methods, words):
    assert words in finding(WINE, methods)


@pytest.mark.parametrize(
    ("methods", "scale"),
    [(["knn", "frnn-owa"], "minmax"), (["knn", "hiknn"], None), (["frnn-owa", PIPELINE], None)],
)
def test_it_is_left_out_where_no_method_is_known_to_lack_scaling(methods, scale):
    assert "may explain" not in finding(WINE, methods, scale=scale)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_it_is_left_out_where_scaling_changes_nothing(layout):
    X = 5 * (WINE.X - WINE.X.min(axis=0)) / np.ptp(WINE.X, axis=0)
    methods = {"frnn-owa": "frnn-owa", "knn": ("knn", {"n_neighbors": 100})}

    assert "may explain" not in finding((layout(X), WINE.y), methods)
    assert "may explain" in finding((layout(X * np.arange(1, 14)), WINE.y), methods)


def test_a_nominal_feature_has_range_one(tmp_path):
    rows = [f"{'abc'[i % 3]},{'xy'[i % 2]},{i / 29},{'pq'[i > 14]}" for i in range(30)]
    (tmp_path / "rows.csv").write_text("\n".join(["soil,side,depth,class", *rows]))

    result = hk.compare(tmp_path / "rows.csv", ["knn"], n_splits=2, n_repeats=1)

    assert result.datasets["has_equal_ranges"].item()
