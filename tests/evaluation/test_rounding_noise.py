"""A column in which only rounding varies is constant, under every scaling of ours."""

import numpy as np
import pytest
from scipy import sparse

import hubkit as hk


def exact_and_rounded(size):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    X = rng.normal(size=(60, 2)) + 1.5 * y[:, None]
    noisy = np.where(rng.random(60) < 0.5, np.nextafter(size, np.inf), size)
    return np.c_[X, np.full(60, size)], np.c_[X, noisy], y


@pytest.mark.parametrize("size", [0.3, 3000.3])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("scale", [None, "minmax", "standard"])
def test_in_a_comparison(scale, form, size):
    *tables, y = exact_and_rounded(size)

    exact, rounded = (
        hk.compare((form(X), y), ["dw-knn", "frnn-owa"], scale=scale, cv=3, scoring="auc").scores
        for X in tables
    )

    assert exact.equals(rounded)


def test_in_a_block_scaler():
    _, rounded, _ = exact_and_rounded(0.3)

    assert hk.BlockScaler().fit(rounded).scale_[-1] == 1
