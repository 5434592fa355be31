import json
import math

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

import hubkit as hk

X = np.random.default_rng(0).normal(size=(60, 4))
METHODS = ["mle", "twonn", "twonn_mle"]


def naive_dimension(rows, method, k=20):
    radii = [sorted(math.dist(a, b) for b in rows)[1 : k + 1] for a in rows]
    if method == "mle":
        local = [(k - 1) / sum(math.log(r[-1] / near) for near in r[:-1]) for r in radii]
        return len(local) / sum(1 / each for each in local)
    n = len(rows)
    kept = sorted(math.log(r[1] / r[0]) for r in radii)[: int(0.9 * n)]
    if method == "twonn":
        products = sum(-u * math.log(1 - i / n) for i, u in enumerate(kept, 1))
        return products / sum(u * u for u in kept)
    return (len(kept) - 1) / (sum(kept) + (n - len(kept)) * kept[-1])


@pytest.mark.parametrize("method", METHODS)
def test_every_kind_of_input_gives_the_definition(method):
    twice = np.r_[X, X[:30]]
    found = [
        hk.intrinsic_dimension(X, method),
        hk.intrinsic_dimension(twice, method),
        hk.intrinsic_dimension(sparse.csr_matrix(twice), method),
        hk.intrinsic_dimension(cdist(twice, twice), method, metric="precomputed"),
        hk.intrinsic_dimension(X, method, metric="sqeuclidean"),
        hk.intrinsic_dimension(hk.neighbor_graph(X, 30, metric="euclidean"), method),
    ]

    assert found == pytest.approx([naive_dimension(X, method)] * len(found))


def test_cosine_distance_is_rooted():
    expected = naive_dimension(X / np.linalg.norm(X, axis=1, keepdims=True), "mle")

    assert hk.intrinsic_dimension(X, metric="cosine") == pytest.approx(expected)
    assert hk.intrinsic_dimension(hk.neighbor_graph(X, metric="cosine")) == pytest.approx(expected)


def test_the_dimensions_equal_scikit_dimension(shared):
    reference = json.loads((shared / "reference/more-methods.json").read_text(encoding="utf-8"))
    rows = load_wine().data[reference["inputs"]["labelled"]["train_rows"]]
    cases = [case for case in reference["cases"] if case["method"] in ("mle", "twonn")]

    assert len(cases) == 4
    for case in cases:
        given = case["parameters"]
        method = "twonn_mle" if given.get("fit") == "mle" else case["method"]
        found = hk.intrinsic_dimension(rows, method, n_neighbors=given.get("k", 20))
        assert found == pytest.approx(case["outputs"]["dimension"], rel=1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_points_at_distance_zero_are_left_out_and_counted(method):
    for data in (hk.neighbor_graph(np.r_[X, X[:3]]), np.r_[X, 3 * X[:3]]):
        with pytest.warns(hk.HubkitWarning, match="leaves out 6 points"):
            assert 1 < hk.intrinsic_dimension(data, method, metric="cosine") < 8


@pytest.mark.parametrize("method", METHODS)
def test_equal_distances_give_infinity(method):
    assert hk.intrinsic_dimension(np.eye(8), method) == math.inf


def test_what_has_no_dimension_is_refused():
    refused = {
        "inner products": hk.neighbor_graph(X, metric="inner_product"),
        "no distances": hk.NeighborGraph.from_arrays(hk.neighbor_graph(X).indices),
        "separate queries": hk.neighbor_graph(X, queries=X[:9]),
        "two are needed": hk.neighbor_graph(X, 1),
        "has changed": hk.NICDM().fit(X).neighbor_graph(10),
        "needs 3 points": np.ones((30, 2)),
    }
    for message, data in refused.items():
        with pytest.raises(ValueError, match=message):
            hk.intrinsic_dimension(data)
