import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hubkit as hk
from hubkit.hubness._counts import class_occurrences
from hubkit.hubness._measures import neighbor_entropy, reverse_entropy
from tests.hubness import naive


def graph_of(indices, distances, n_items, same_points=True, **options):
    distances = None if distances is None else np.array(distances, float)
    return hk.NeighborGraph(
        np.array(indices), distances, n_items, same_points=same_points, **options
    )


@pytest.fixture
def example():
    return graph_of(*naive.neighbors([[0], [1], [3], [7]], 2), 4)


def test_worked_example(example):
    plain = hk.occurrences(example, list("ABAA"))
    weighted = hk.occurrences(example, list("ABAA"), occurrence_weights="relative")

    assert plain.total.tolist() == [2, 3, 3, 0]
    assert plain.bad.tolist() == [1, 3, 1, 0]
    assert plain.classes.tolist() == ["A", "B"]
    assert plain.total.dtype == plain.by_class.dtype == np.int64
    assert_allclose(weighted.total, [5 / 3, 8 / 3, 11 / 6, 0])
    assert_allclose(weighted.bad, [1, 8 / 3, 1 / 2, 0])


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("separate_queries", [False, True])
@pytest.mark.parametrize("weighting", ["uniform", "relative", lambda d: np.exp(-d)])
def test_counts_and_entropies_match_their_definitions(seed, separate_queries, weighting):
    rng = np.random.default_rng(seed)
    n, k = 25, [1, 4, 24][seed % 3]
    items = rng.integers(3, size=(n, 3)) if seed < 3 else rng.normal(size=(n, 3))
    queries = rng.integers(3, size=(12, 3)) if separate_queries else None
    y = rng.choice(list("abc"), n)
    rows = rng.choice(list("bcd"), 12) if separate_queries else y
    classes = sorted({*y, *rows})
    indices, distances = naive.neighbors(items, k, queries)
    weights = {"uniform": None, "relative": naive.relative_weights(distances)}.get(
        weighting, np.exp(-np.array(distances))
    )
    table = np.array(naive.class_hubness(indices, rows, classes, n, weights))
    graph = graph_of(indices, distances, n, not separate_queries)
    item_codes, row_codes = np.searchsorted(classes, y), np.searchsorted(classes, rows)

    counts = hk.occurrences(
        graph, y, occurrence_weights=weighting, query_labels=rows if separate_queries else None
    )

    good = table[np.arange(n), item_codes]
    assert_allclose(counts.by_class, table)
    assert_allclose(class_occurrences(graph, row_codes, len(classes), weighting), table)
    assert_allclose(counts.total, table.sum(axis=1))
    assert_allclose(counts.good, good)
    assert_allclose(counts.bad, table.sum(axis=1) - good, atol=1e-12)
    assert_allclose(counts.class_to_class, [table[y == label].sum(axis=0) for label in classes])
    assert_allclose(
        neighbor_entropy(graph.indices, item_codes), [naive.entropy(y[row]) for row in indices]
    )
    assert_allclose(
        reverse_entropy(graph.indices, row_codes, n),
        [naive.entropy([rows[r] for r, row in enumerate(indices) if i in row]) for i in range(n)],
    )


def test_without_labels_only_the_total_is_counted(example):
    counts = hk.occurrences(example)

    assert counts.total.tolist() == [2, 3, 3, 0]
    assert counts.good is counts.bad is counts.by_class is counts.class_to_class is None


def test_infinite_distances_weigh_nothing_unless_all_are_infinite():
    graph = graph_of([[1, 2], [0, 2], [0, 1]], [[1, np.inf], [np.inf, np.inf], [0, 2]], 3)

    assert hk.occurrences(graph, occurrence_weights="relative").total.tolist() == [2, 1, 1]


def test_a_remembered_table_follows_the_labels(example):
    codes = np.array([0, 1, 0, 0])
    first = class_occurrences(example, codes, 2, "uniform")
    assert class_occurrences(example, codes.copy(), 2, "uniform") is first
    assert class_occurrences(example, codes, 3, "uniform").shape == (4, 3)

    codes[:] = 1 - codes

    assert_array_equal(class_occurrences(example, codes, 2, "uniform"), first[:, ::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": [0, 1]}, "4 rows"),
        ({"y": [0, 1, np.nan, 1]}, "missing in row 2"),
        ({"y": [0, 1, 0, 1], "query_labels": [0, 1, 0, 1]}, "without queries"),
        ({"occurrence_weights": "distance"}, "'distance'"),
        ({"occurrence_weights": lambda d: d[:, 0]}, r"shape \(4,\)"),
        ({"occurrence_weights": lambda d: -d}, "returned -1.0"),
        ({"occurrence_weights": lambda d: d * np.nan}, "returned nan"),
    ],
)
def test_bad_arguments_are_refused(example, options, message):
    with pytest.raises(ValueError, match=message):
        hk.occurrences(example, **options)


@pytest.mark.parametrize(
    ("distances", "options", "message"),
    [
        (None, {}, "no distances"),
        ([[1], [1]], {"metric": "inner_product"}, "inner products"),
        ([[-1], [1]], {"reduction": "csls"}, "csls"),
    ],
)
def test_relative_weights_need_true_distances(distances, options, message):
    graph = graph_of([[1], [0]], distances, 2, **options)

    assert hk.occurrences(graph).total.tolist() == [1, 1]
    with pytest.raises(ValueError, match=message):
        hk.occurrences(graph, occurrence_weights="relative")


def test_as_many_queries_as_items_do_not_borrow_the_items_labels():
    graph = graph_of([[1], [0]], None, 2, same_points=False)

    with pytest.raises(ValueError, match="pass query_labels"):
        hk.occurrences(graph, [0, 1])
    with pytest.raises(ValueError, match="text and the other numbers"):
        hk.occurrences(graph, [0, 1], query_labels=["0", "1"])


@pytest.mark.parametrize("case", range(4))
def test_matches_hub_miner(shared, case):
    case = json.loads((shared / "reference/hubminer.json").read_text())["cases"][case]
    train = pd.read_csv(shared / case["data"]).iloc[lambda frame: frame.index % 5 != 0]
    X, y = train.iloc[:, :-1].to_numpy(float), train["class"].to_numpy()

    counts = hk.occurrences(hk.neighbor_graph(X, n_neighbors=case["k"]), y)
    analysis = hk.analyze(X, y, n_neighbors=case["k"])

    assert counts.total.tolist() == case["N_k"]
    assert counts.bad.tolist() == case["BN_k"]
    assert counts.by_class.tolist() == case["class_hubness"]
    assert analysis.class_to_class.to_numpy().tolist() == case["class_to_class"]
    assert hk.skewness(counts.total) == pytest.approx(case["skewness"], abs=1e-5)
    for column in ("neighbor_entropy", "reverse_entropy"):
        assert_allclose(analysis.points[column], case[column], atol=1e-5)
