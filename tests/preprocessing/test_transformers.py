"""Centering, f-norm and the block scaler."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.utils.estimator_checks import check_estimator

import hubkit as hk
from tests.reduction import naive
from tests.reduction.samples import NAMES, points, tied_points


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning", "ignore:Skipping check")
@pytest.mark.parametrize(
    "estimator",
    [
        hk.Centering(),
        hk.FNorm(),
        hk.BlockScaler(),
        hk.BlockScaler(metric="euclidean"),
        hk.NeighborsTransformer(),
        hk.NeighborsTransformer(mode="connectivity"),
        hk.NeighborsTransformer(metric="precomputed"),
        *(hk.reducer(name, metric="euclidean") for name in NAMES),
    ],
    ids=repr,
)
def test_estimator_checks(estimator):
    results = check_estimator(estimator)

    assert sum(result["status"] == "passed" for result in results) > 30


def test_centering_subtracts_the_training_mean():
    train, rows = points(20), points(5, seed=1)

    centred = hk.Centering().fit(train).transform(rows)

    np.testing.assert_allclose(centred, rows - sum(train) / 20, atol=1e-15)


@pytest.mark.parametrize("make", [points, tied_points])
def test_f_norm_matches_its_definition(make):
    train = make(21)
    rows = np.vstack([train, 5 * make(6, seed=1), np.median(train, axis=0)])

    transformed = hk.FNorm().fit(train).transform(rows)

    np.testing.assert_allclose(transformed, naive.f_norm(train, rows), atol=1e-14)


def test_f_norm_leaves_a_row_of_medians_zero():
    assert hk.FNorm().fit_transform([[1, 5], [2, 6], [3, 7]])[1].tolist() == [0, 0]


@pytest.mark.parametrize("transformer", [hk.Centering(), hk.FNorm()])
def test_sparse_input_is_not_made_dense(transformer):
    with pytest.raises(ValueError, match="would make sparse input dense"):
        transformer.fit(sparse.eye(5))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix, sparse.csc_array])
@pytest.mark.parametrize(
    ("metric", "adding"), [("manhattan", "cityblock"), ("euclidean", "sqeuclidean")]
)
def test_each_block_adds_one_to_the_mean_distance(metric, adding, layout):
    X = np.round(points(30, n_features=9)) * [1, 2, 0, 4, 5, 1000, 700, 1, 1]
    X[:, 7] += 1e6
    X[:, 8] = 0.1
    scaler = hk.BlockScaler([5, 2, 1, 1], metric=metric)

    scaled = scaler.fit_transform(layout(X))

    assert sparse.issparse(scaled) == (layout is not np.asarray)
    scaled, restored = (
        sparse.csr_matrix(rows).toarray() for rows in (scaled, scaler.inverse_transform(scaled))
    )
    means = [pdist(block, adding).mean() for block in np.split(scaled, [5, 7, 8], axis=1)]
    np.testing.assert_allclose(means, [1, 1, 1, 0], rtol=1e-9)
    assert len(set(scaler.scale_[:5])) == 1
    assert scaler.scale_[8] == 1
    np.testing.assert_allclose(restored, X)


@pytest.mark.parametrize(
    "blocks",
    [
        [[0, 2, 4], [5, 1, 3]],
        [slice(0, None, 2), range(1, 6, 2)],
        [["b", "d", "f"], ["a", "c", "e"]],
        np.array([[0, 2, 4], [1, 3, -1]]),
    ],
)
def test_blocks_by_their_columns(blocks):
    X = points(30) * [1, 10, 2, 20, 3, 30]

    scaler = hk.BlockScaler(blocks).fit(pd.DataFrame(X, columns=list("abcdef")))

    means = [pdist(X[:, start::2], "cityblock").mean() for start in (0, 1)]
    np.testing.assert_allclose(scaler.scale_, means * 3)


@pytest.mark.parametrize(
    ("scaler", "message"),
    [
        (hk.BlockScaler([4, 1]), "add up to 5"),
        (hk.BlockScaler([]), "add up to 0"),
        (hk.BlockScaler([7, -1]), "width must be"),
        (hk.BlockScaler(6), "must be a list"),
        (hk.BlockScaler([[0, 1], [2, 3, 4]]), "Column 5 is in 0 blocks"),
        (hk.BlockScaler([slice(4), slice(3, 6)]), "Column 3 is in 2 blocks"),
        (hk.BlockScaler([range(7)]), "does not name columns"),
        (hk.BlockScaler([["a"], range(5)]), "does not name columns"),
        (hk.BlockScaler([3.0, 3.0]), "does not name columns"),
        (hk.BlockScaler(metric="cosine"), "do not add up"),
    ],
)
def test_bad_blocks(scaler, message):
    with pytest.raises(ValueError, match=message):
        scaler.fit(points(10))
