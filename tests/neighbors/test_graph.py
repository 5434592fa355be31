import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

import hubkit as hk
from tests.neighbors.naive import assert_same_graph

STORED = Path(__file__).parent / "stored"
LINE = [[0.0], [1.0], [3.0], [5.0]]


@pytest.fixture
def X():
    rows = np.random.default_rng(0).normal(size=(40, 5))
    rows[20] = rows[7]
    return rows


def test_a_shorter_list_is_a_prefix(X):
    deep = hk.neighbor_graph(X.round(), 12, cache=False)

    assert_same_graph(deep.truncate(5), hk.neighbor_graph(X.round(), 5, cache=False))
    with pytest.raises(ValueError, match="lists only 12"):
        deep.truncate(13)


def test_reverse_lists_who_lists_each_item():
    lists = hk.neighbor_graph(LINE, 1).reverse()

    assert [rows.tolist() for rows in lists] == [[1], [0, 2], [3], []]


def test_arrays_stay_read_only_through_a_pickle(X):
    graph = pickle.loads(pickle.dumps(hk.neighbor_graph(X, 3)))

    for array in (graph.indices, graph.distances):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 1


def test_the_sparse_form_keeps_zero_distances(X):
    graph = hk.neighbor_graph(X, 4)

    back = hk.NeighborGraph.from_sparse(graph.to_sparse())

    assert back.distances[7, 0] == 0
    np.testing.assert_array_equal(back.indices, graph.indices)
    np.testing.assert_array_equal(back.distances, graph.distances)


@pytest.mark.parametrize("with_self", [False, True])
def test_scikit_learns_graphs_are_adopted(X, with_self):
    expected = hk.neighbor_graph(X, 4).distances
    search = NearestNeighbors(n_neighbors=4 + with_self, p=1).fit(X)
    distances, indices = search.kneighbors(X if with_self else None)
    matrix = kneighbors_graph(X, 4 + with_self, mode="distance", p=1, include_self=with_self)
    matrix.sort_indices()

    for graph in (
        hk.NeighborGraph.from_arrays(indices, distances),
        hk.NeighborGraph.from_arrays(indices, distances, n_items=40),
        hk.NeighborGraph.from_sparse(matrix),
    ):
        assert graph.same_points and graph.recall is None
        assert not (graph.indices == np.arange(40)[:, None]).any()
        np.testing.assert_allclose(graph.distances, expected)


def test_a_point_crowded_out_by_duplicates_loses_its_last_entry():
    graph = hk.NeighborGraph.from_arrays([[0, 1], [0, 1], [0, 1]])

    assert graph.indices.tolist() == [[1], [0], [0]]


def test_paired_queries_keep_their_own_item():
    indices, distances = [[0, 1], [1, 2], [0, 2]], [[0.2, 0.5]] * 3

    assert hk.NeighborGraph.from_arrays(indices, distances, 3).indices.tolist() == indices
    with pytest.raises(ValueError, match="same_points=False"):
        hk.NeighborGraph.from_arrays(indices, distances)


@pytest.mark.parametrize(
    ("indices", "distances", "message"),
    [
        ([[1, -1], [0, 2], [0, 1]], None, "Row 0 has padding"),
        ([[1, 2], [2, 0], [0, 1]], [[1, 2], [1, np.inf], [1, 2]], "Row 1 has padding"),
        ([[1, 2], [2, 0], [0, 1]], [[1, 2], [1, 3.4e38], [1, 2]], "Row 1 has padding"),
        ([[1, 2], [0, 0], [0, 1]], None, "Row 1 lists an item twice"),
        ([[1, 2], [2, 0], [0, 1]], [[0.9, 0.2]] * 3, "similarities"),
        ([[1, 2], [2, 0], [0, 1]], [[-2, 1]] * 3, "negative"),
        ([[1, 5], [2, 0], [0, 1]], None, "pass n_items"),
        ([[0.5, 1.5]], [[1, 2]], "other way round"),
        ([[1, 2], [0]], None, "differ in length"),
    ],
)
def test_bad_lists_are_refused(indices, distances, message):
    with pytest.raises(ValueError, match=message):
        hk.NeighborGraph.from_arrays(indices, distances)


def test_connectivities_are_refused(X):
    distances = kneighbors_graph(X, 4, mode="distance")
    fuzzy = distances.copy()
    fuzzy.data = np.exp(-(fuzzy.data.reshape(40, 4) - fuzzy.data[::4, None])).ravel()
    ring = sparse.csr_array(
        np.array([[0, 1, 0.5, 0], [1, 0, 0, 0.5], [0.5, 0, 0, 1], [0, 0.5, 1, 0]])
    )

    for matrix in (kneighbors_graph(X, 4), fuzzy.maximum(fuzzy.T), ring):
        with pytest.raises(ValueError, match=r"obsp\['distances'\]"):
            hk.NeighborGraph.from_sparse(matrix)


def test_similarities_in_the_order_of_the_search_are_refused(X):
    matrix = kneighbors_graph(X, 4, mode="distance", metric="cosine")
    matrix.data = 1 - matrix.data

    with pytest.raises(ValueError, match="similarities"):
        hk.NeighborGraph.from_sparse(matrix)


def test_distances_whose_rows_scipy_has_reversed_are_adopted(X):
    matrix = kneighbors_graph(10 * X[:20], 4, mode="distance")

    with pytest.warns(hk.HubkitWarning, match="Every row falls"):
        graph = hk.NeighborGraph.from_sparse(matrix @ sparse.eye(20, format="csr"))

    np.testing.assert_array_equal(graph.distances, matrix.data.reshape(20, 4))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("with_self", [False, True])
def test_many_duplicates_are_adopted_without_a_warning(X, with_self):
    rows = np.tile(X[:4], (80, 1))
    found = hk.neighbor_graph(rows, 10 + with_self, queries=rows if with_self else None)

    for graph in (
        hk.NeighborGraph.from_arrays(found.indices, found.distances),
        hk.NeighborGraph.from_sparse(found.to_sparse()),
    ):
        np.testing.assert_array_equal(graph.indices, hk.neighbor_graph(rows, 10).indices)


def test_only_some_rows_of_a_matrix_need_store_the_point_itself():
    matrix = sparse.csr_matrix(([0.0, 2, 2, 3], [0, 1, 0, 1], [0, 2, 3, 4]), shape=(3, 3))

    graph = hk.NeighborGraph.from_sparse(matrix)

    assert graph.indices.tolist() == [[1], [0], [1]]
    assert graph.distances.tolist() == [[2], [2], [3]]


def test_more_queries_than_items_are_not_silently_taken_for_the_items(X):
    indices = hk.neighbor_graph(X, 1, queries=np.tile(X[::-1], (3, 1))).indices

    with pytest.warns(hk.HubkitWarning, match="pass n_items"):
        hk.NeighborGraph.from_arrays(indices)


def test_a_cut_off_first_column_that_leaves_a_point_in_its_own_list_is_reported(X):
    graph = hk.neighbor_graph(X, 5, queries=X)  # row 20 lists its duplicate before itself

    with pytest.warns(hk.HubkitWarning, match="Only 1 of 40 rows list themselves"):
        hk.NeighborGraph.from_arrays(graph.indices[:, 1:], graph.distances[:, 1:])


def test_naming_the_item_count_does_not_keep_points_in_their_own_lists():
    with pytest.warns(hk.HubkitWarning, match="same_points=False"):
        graph = hk.NeighborGraph.from_arrays([[0, 1], [0, 1], [0, 1]], n_items=3)

    assert graph.indices.tolist() == [[1], [0], [0]]


def test_a_path_may_start_at_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    hk.neighbor_graph(LINE, 1).save("~/graph.npz")

    assert hk.NeighborGraph.load("~/graph.npz").indices.tolist() == [[1], [0], [1], [2]]


@pytest.mark.parametrize(
    "names, change, message",
    [
        (["distances"], lambda values: np.where(values == values.max(), np.nan, values), "NaN"),
        (["distances"], lambda values: values[:, ::-1], "not sorted"),
        (["indices", "distances"], lambda values: values[:, :1], "shape"),
        (["indices", "distances", "tied"], lambda values: values[1:], "shape"),
    ],
)
def test_a_graph_with_changed_arrays_is_refused(tmp_path, names, change, message):
    hk.neighbor_graph(LINE, 2, queries=LINE).save(path := tmp_path / "graph.npz")
    arrays = dict(np.load(path))
    np.savez(path, **arrays | {name: change(arrays[name]) for name in names})

    with pytest.raises(ValueError, match=f"is damaged: .*{message}"):
        hk.NeighborGraph.load(path)


def test_an_altered_file_is_refused_or_opens_unchanged(tmp_path):
    graph, path = hk.neighbor_graph(LINE, 1), tmp_path / "graph.npz"
    graph.save(path)
    whole = path.read_bytes()
    for at in range(whole.index(b"PK\x01\x02"), len(whole)):  # the list of members
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        try:
            opened = hk.NeighborGraph.load(path)
        except ValueError as error:
            assert "damaged" in str(error)
        else:
            assert_same_graph(opened, graph)


def test_a_saved_graph_opens_whole(X, tmp_path):
    graphs = hk.neighbor_graph(X, 3, queries=X[:5]), hk.NeighborGraph.from_arrays([[1], [0]])
    for graph in graphs:
        graph.save(tmp_path / "graph")

        assert_same_graph(hk.NeighborGraph.load(tmp_path / "graph"), graph)


def test_format_version_1_opens():
    graph = hk.NeighborGraph.load(STORED / "graph-v1.npz")

    assert graph.indices.tolist() == [[1], [0], [1], [2]]
    assert graph.distances.tolist() == [[1], [1], [2], [2]]
    assert graph.tied.tolist() == [False, False, True, False]
    assert (graph.metric, graph.recall, graph.n_items, graph.same_points) == (
        "manhattan",
        1,
        4,
        True,
    )


def test_a_newer_format_is_refused(tmp_path):
    header = json.dumps({"format": "hubkit-graph", "format_version": 2})
    np.savez(tmp_path / "new.npz", header=header)

    with pytest.raises(ValueError, match="format version 2.*upgrade"):
        hk.NeighborGraph.load(tmp_path / "new.npz")


def test_other_files_are_refused_and_never_unpickled(tmp_path):
    whole = (STORED / "graph-v1.npz").read_bytes()
    (tmp_path / "cut.npz").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps([1]))
    np.savez(tmp_path / "objects.npz", header=np.array([{}], dtype=object))

    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="damaged, or is not a saved graph"):
            hk.NeighborGraph.load(path)
