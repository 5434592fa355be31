"""The sparse graph, and the estimators that read it."""

import numpy as np
import pytest
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.neighbors import KNeighborsClassifier, KNeighborsTransformer
from sklearn.pipeline import make_pipeline

import hubkit as hk
from tests.reduction.samples import NAMES, labels, points, tied_points

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


def lists(matrix):
    return (part.reshape(matrix.shape[0], -1) for part in (matrix.indices, matrix.data))


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("k", [1, 6, 29])
def test_it_equals_scikit_learns(mode, k):
    X, queries = points(30), points(8, seed=1)
    ours = hk.NeighborsTransformer(k, mode=mode)
    theirs = KNeighborsTransformer(n_neighbors=k, mode=mode, metric="manhattan")

    for call, rows in [("fit_transform", X), ("transform", queries), ("transform", X)]:
        matrix, expected = (getattr(model, call)(rows) for model in (ours, theirs))
        assert matrix.shape == expected.shape
        assert matrix.indices.tolist() == expected.indices.tolist()
        np.testing.assert_allclose(matrix.data, expected.data)
        matrix.sort_indices()  # callers may write to it


def test_a_row_comes_first_even_among_its_duplicates():
    indices, values = lists(hk.NeighborsTransformer(3).fit_transform(tied_points(30)))

    assert indices[:, 0].tolist() == list(range(30))
    assert values[27].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("make", [points, tied_points])
@pytest.mark.parametrize("name", NAMES)
def test_a_classifier_votes_with_the_reduced_neighbours(name, make):
    X, y, queries = make(60), labels(60), make(20, seed=1)
    reducer = hk.reducer(name, n_neighbors=5, metric="euclidean")
    transformer = hk.NeighborsTransformer(7, reduction=reducer)
    model = make_pipeline(transformer, KNeighborsClassifier(7, metric="precomputed"))

    probabilities = model.fit(X, y).predict_proba(queries)

    neighbors = reducer.fit(X, y).neighbor_graph(7, queries).indices
    np.testing.assert_allclose(probabilities, np.eye(3)[y[neighbors]].mean(axis=1))
    indices, values = lists(transformer.fit_transform(X, y))
    np.testing.assert_array_equal(indices[:, 1:], reducer.neighbor_graph(7).indices)
    assert np.isfinite(values).all() and values.min() == 0 and (np.diff(values) >= 0).all()


@pytest.mark.parametrize("options", [{"reduction": "csls"}, {"metric": "inner_product"}])
def test_negative_values_are_raised_in_order(options):
    X = points(40)
    queries = np.vstack([X, 9 * points(8, seed=1)])
    transformer = hk.NeighborsTransformer(5, **options).fit(X)
    if transformer.reducer_:
        raw = transformer.reducer_.neighbor_graph(6, queries).distances
        lowest = transformer.reducer_.neighbor_graph(5).distances.min()
    else:
        raw = hk.neighbor_graph(X, 6, queries=queries, **options).distances
        lowest = hk.neighbor_graph(X, 5, **options).distances.min()

    _, values = lists(transformer.transform(queries))

    assert raw.min() < lowest < 0 < values.min()
    np.testing.assert_allclose(values[raw >= lowest], raw[raw >= lowest] + transformer.shift_)
    assert (np.diff(values.ravel()[raw.ravel().argsort()]) >= 0).all()
    assert len(np.unique(values)) == len(np.unique(raw))
    assert transformer.transform(queries[-1:]).data.tolist() == values[-1].tolist()


def test_infinite_values_become_the_largest():
    X = np.array([[0.0], [0], [0], [1], [3], [7]])
    reducer = hk.NICDM(2)
    raw = reducer.fit(X).neighbor_graph(4).distances

    _, values = lists(hk.NeighborsTransformer(4, reduction=reducer).fit_transform(X))

    finite = np.isfinite(raw)
    assert not finite.all()
    np.testing.assert_array_equal(values[:, 1:], np.where(finite, raw, 2 * raw[finite].max()))


@pytest.mark.parametrize("reduction", [None, "csls", "dynamic_inverted_softmax"])
def test_the_symmetric_graph_adds_the_reverse_edges(reduction):
    X = tied_points(40)
    plain, both = (
        hk.NeighborsTransformer(4, symmetric=flag, reduction=reduction).fit_transform(X)
        for flag in (False, True)
    )

    def edges(matrix):
        entries = matrix.tocoo()
        return dict(zip(zip(entries.row, entries.col, strict=True), entries.data, strict=True))

    listed = edges(plain)
    expected = {
        pair: min(value, listed.get((j, i), np.inf))
        for (i, j), value in listed.items()
        for pair in [(i, j), (j, i)]
    }
    assert edges(both) == expected and both.nnz == len(expected)
    assert both.indices[both.indptr[:-1]].tolist() == list(range(40))
    assert all((np.diff(row) >= 0).all() for row in np.split(both.data, both.indptr[1:-1]))


def test_dbscan_and_isomap_give_their_own_answers():
    X = points(60, n_features=2)
    graph = hk.NeighborsTransformer(30, metric="euclidean").fit_transform(X)

    clusters = DBSCAN(0.4, min_samples=3, metric="precomputed").fit_predict(graph)
    embedding = Isomap(n_neighbors=8, metric="precomputed").fit_transform(graph)

    assert clusters.max() > 0
    np.testing.assert_array_equal(clusters, DBSCAN(0.4, min_samples=3).fit_predict(X))
    np.testing.assert_allclose(embedding, Isomap(n_neighbors=8).fit_transform(X), atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
def test_tsne_separates_clusters_from_a_reduced_graph():
    y = np.arange(40) % 2
    graph = hk.NeighborsTransformer(16, reduction="csls").fit_transform(points(40) + 9 * y[:, None])
    tsne = TSNE(perplexity=5, metric="precomputed", init="random", max_iter=400, random_state=0)

    embedding = tsne.fit_transform(graph)

    assert (y[hk.neighbor_graph(embedding, 1).indices[:, 0]] == y).mean() > 0.9


@pytest.mark.parametrize(
    ("transformer", "message"),
    [
        (hk.NeighborsTransformer(10), "at least 11 rows"),
        (hk.NeighborsTransformer(mode="distances"), "mode must be"),
        (hk.NeighborsTransformer(reduction="dis_sim_local"), "Euclidean"),
    ],
)
def test_bad_parameters(transformer, message):
    with pytest.raises(ValueError, match=message):
        transformer.fit(points(10))
