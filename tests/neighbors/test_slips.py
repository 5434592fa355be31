"""Input that is off by a rounding error, or by one."""

import warnings

import numpy as np
import pytest

import hubkit as hk


def with_outlier(seed, place):
    X = np.random.default_rng(seed).normal(size=(200, 30))
    X[place] = 9  # it is in no list
    return X


@pytest.mark.parametrize(("seed", "k"), [(0, 1), (1, 5), (2, 20)])
def test_lists_counted_from_one_are_named(seed, k):
    with pytest.warns(hk.HubkitWarning, match="count from 1"):
        hk.NeighborGraph.from_arrays(hk.neighbor_graph(with_outlier(seed, -1), k + 1).indices + 1)


def test_a_first_row_in_no_list_is_not_taken_for_that():
    for X in with_outlier(0, 0), np.r_[-1000, np.arange(100.0)][:, None]:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            hk.NeighborGraph.from_arrays(hk.neighbor_graph(X, 4).indices)


def test_distances_rounded_below_zero_count_as_zero():
    E = np.random.default_rng(0).normal(size=(30, 16)).astype(np.float32).repeat(2, axis=0)
    E /= np.linalg.norm(E, axis=1, keepdims=True)
    D = 1 - E @ E.T

    graph = hk.neighbor_graph(D, 3, metric="precomputed")

    assert D.min() < 0 and graph.distances.min() == 0
    assert np.array_equal(graph.indices[:, 0], np.arange(60) ^ 1)


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7])
def test_other_negative_distances_are_refused(scale):
    D = scale * np.array([[1e30, -0.1, 2, 3], [1, 0, 1, 2], [2, 1, 0, 1], [3, 2, 1, 0]])

    with pytest.raises(ValueError, match="Negative values"):
        hk.neighbor_graph(D, 1, metric="precomputed")
