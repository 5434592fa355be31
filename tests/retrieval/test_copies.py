import numpy as np
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors import resolve_metric
from hubkit.retrieval._copies import first_of_copies


@pytest.mark.parametrize("n_features", [1, 3, 40])
@pytest.mark.parametrize("tolerance", [0, None])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_each_row_points_to_its_first_equal(n_features, tolerance, container):
    rng = np.random.default_rng(n_features)
    X = rng.integers(-3, 3, size=(50, n_features))[rng.integers(50, size=120)].astype(float)
    rows = X.tolist()

    first = first_of_copies(container(X), resolve_metric("euclidean"), tolerance)

    assert first.tolist() == [rows.index(row) for row in rows]


def test_rounding_and_length_do_not_hide_a_copy_under_cosine():
    X = np.random.default_rng(0).normal(size=(200, 64))
    X[150], X[151], X[152] = X[3].astype(np.float16), 7 * X[3], X[3] + 0.05 * X[4]

    assert set(range(200)) - set(hk.distinct_rows(X)) == {150, 151}
    assert len(hk.distinct_rows(X, metric="euclidean")) == 200


def test_an_outlier_or_an_offset_does_not_merge_rows():
    X = np.random.default_rng(0).normal(size=(300, 8)) + 1e7
    X[5] = 1e12

    assert len(hk.distinct_rows(X, metric="euclidean")) == 300


@pytest.mark.parametrize("metric", ["cosine", "manhattan"])
def test_many_equal_rows_leave_one(metric):
    assert hk.distinct_rows(np.full((30_000, 20), 0.1), metric=metric).tolist() == [0]


def test_unused_sparse_columns_cost_nothing():
    X = sparse.csr_matrix(([1.0, 1, 2], [5, 2**30, 5], [0, 1, 2, 3]), (3, 2**30 + 1))

    assert hk.distinct_rows(X).tolist() == [0, 1]


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="tolerance.*-1"):
        hk.distinct_rows(np.eye(3), tolerance=-1)
    with pytest.raises(ValueError, match="Row 1"):
        hk.distinct_rows([[1, 2], [0, 0]])
