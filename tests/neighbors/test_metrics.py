"""Metrics that run through SciPy, and input that a metric would misread."""

from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_predict

import hubkit as hk
from hubkit.neighbors import BLOCK_VALUES, METRICS, resolve_metric
from tests.neighbors.naive import assert_same_graph

COUNTS = np.random.default_rng(0).integers(0, 4, (50, 8)) + np.eye(50, 8)


@pytest.mark.parametrize("name", ["hamming", "dice", "mahalanobis", "minkowski"])
def test_a_function_may_share_its_name_with_one_of_scipys(name):
    def function(a, b):
        return np.abs(a - b).sum()

    function.__name__ = name

    graph = hk.neighbor_graph(COUNTS, 3, metric=function)

    np.testing.assert_array_equal(graph.distances, hk.neighbor_graph(COUNTS, 3).distances)


def test_a_boolean_metric_reads_any_count_as_true():
    graph = hk.neighbor_graph([[3, 2, 0], [5, 0, 0], [0, 4, 7]], 2, metric="dice")

    np.testing.assert_allclose(graph.distances, [[1 / 3, 1 / 2], [1 / 3, 1], [1 / 2, 1]])


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_a_fitted_metric_gives_the_same_bits_in_any_layout(metric):
    X = np.random.default_rng(0).normal(size=(300, 5))
    graphs = (
        hk.neighbor_graph(rows, 3, metric=metric, cache=False) for rows in (X, np.asfortranarray(X))
    )

    assert_same_graph(*graphs)


def test_distances_that_overflow_are_refused():
    with pytest.raises(ValueError, match="too large for float64.*use a larger p"):
        hk.neighbor_graph(COUNTS, 3, metric=hk.Minkowski(0.001))


def test_precomputed_similarities_are_refused_but_a_masked_diagonal_is_not():
    distances = np.array([[0, 0.2, 0.7], [0.2, 0, 0.4], [0.7, 0.4, 0]])

    masked = hk.neighbor_graph(distances + 1e9 * np.eye(3), 1, metric="precomputed")

    assert masked.indices.tolist() == [[1], [0], [1]]
    with pytest.raises(ValueError, match="holds similarities"):
        hk.neighbor_graph(1 - distances, 1, metric="precomputed")


def test_queries_with_the_columns_in_another_order_are_refused():
    frame = pd.DataFrame(COUNTS).add_prefix("word")

    with pytest.raises(ValueError, match="another order"):
        hk.neighbor_graph(frame, 3, queries=frame[frame.columns[::-1]])


def test_a_whole_data_set_is_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"pass its features, data\.X"):
        hk.neighbor_graph(hk.load("iris"), 3)


@pytest.mark.parametrize("function", [hk.neighbor_graph, hk.analyze])
@pytest.mark.parametrize("source", ["wine", Path("items.npy")])
def test_a_name_or_path_is_refused_with_the_remedy(function, source):
    with pytest.raises(ValueError, match=r"X is a name or path.*hk\.load"):
        function(source, n_neighbors=3)
    with pytest.raises(ValueError, match=r"queries is a name or path.*hk\.load"):
        function(COUNTS, n_neighbors=3, queries=source)


def test_groups_match_whatever_type_holds_their_numbers():
    groups = np.array([7, 8, 7], dtype=object)

    graph = hk.neighbor_graph([[0], [1], [2]], 1, queries=[[0]], groups=groups, query_groups=[7])

    assert graph.indices.tolist() == [[1]]


def test_cross_validation_cuts_both_axes_for_a_precomputed_metric_object():
    points = np.random.default_rng(0).normal(size=(30, 2))
    distances, y = np.abs(points[:, None] - points).sum(axis=2), points[:, 0] > 0
    model = hk.KNNClassifier(3, metric=METRICS["precomputed"])
    found = cross_val_predict(model, distances, y, cv=3)
    assert found.tolist() == cross_val_predict(hk.KNNClassifier(3), points, y, cv=3).tolist()


def test_threads_share_one_block_of_converted_candidates():
    rng, metric = np.random.default_rng(0), resolve_metric("manhattan")
    X, listed = rng.standard_normal((100, 200), np.float32), rng.integers(100, size=(100, 50))
    with mock.patch.object(type(metric), "measure_dense", wraps=metric.measure_dense) as measure:
        found = metric.candidate_distances(X, X, listed, n_threads=16)

    assert 16 * max(call.args[1].size for call in measure.call_args_list) <= BLOCK_VALUES
    np.testing.assert_allclose(found, np.abs(X[:, None] - X[listed].astype(float)).sum(axis=2))
