"""Agreement with the values that other libraries gave."""

import json

import numpy as np
import pytest
from scipy.stats import skew
from sklearn.datasets import load_wine
from sklearn.preprocessing import normalize

import hubkit as hk

TRANSFORMERS = {"centering": hk.Centering, "f_norm": hk.FNorm}


def data_set(name):
    if name == "wine":
        return load_wine().data
    return np.random.RandomState(0).standard_normal((500, 100))


def split(mode, entry, n_rows):
    """Row numbers of the items, the queries and the bank."""
    rows = np.arange(n_rows)
    if mode == "one_set":
        return rows, None, None
    if "split" in entry:
        return rows[rows % 5 >= 2], rows[::5], rows[1::5]
    return rows[rows % 5 != 0], rows[::5], rows[::5] if mode == "two_set" else None


def graph_of(name, entry, items, queries, bank):
    if name in TRANSFORMERS:
        transformer = TRANSFORMERS[name]().fit(items)
        items = transformer.transform(items)
        queries = None if queries is None else transformer.transform(queries)
    if name == "none" or name in TRANSFORMERS:
        return hk.neighbor_graph(items, 10, queries=queries, metric=entry["metric"])
    reducer = hk.reducer(
        name, n_neighbors=10, n_candidates=entry["candidates"], metric=entry["metric"]
    )
    return reducer.fit(items, bank=bank).neighbor_graph(10, queries)


@pytest.mark.parametrize("mode", ["one_set", "held_out_queries", "two_set"])
@pytest.mark.parametrize("data_name", ["wine", "gaussian_0"])
def test_every_reference_list(shared, data_name, mode):
    case = json.loads((shared / "reference/skhubness.json").read_text())["datasets"][data_name]
    X = data_set(data_name)
    assert X.sum() == pytest.approx(case["sum_of_X"])
    assert len(case[mode]) >= 7
    for key, entry in case[mode].items():
        parts = split(mode, entry, len(X))
        graph = graph_of(key.split("@")[0], entry, *(None if p is None else X[p] for p in parts))

        shown = np.array(case["rows"]) // (1 if mode == "one_set" else 5)
        values = graph.distances[shown]
        if entry.get("up_to_constant"):
            values = values - values[0, 0]
        assert parts[0][graph.indices[shown]].tolist() == entry["indices"], key
        np.testing.assert_allclose(values, entry["values"], rtol=1e-7, atol=1e-7, err_msg=key)
        if "skewness_after" in entry:
            counts = np.bincount(graph.indices.ravel(), minlength=len(X))
            assert skew(counts) == pytest.approx(entry["skewness_after"], abs=1e-7), key


@pytest.mark.parametrize("case_number", range(4))
def test_simhub_weights(shared, case_number):
    case = json.loads((shared / "reference/hubminer.json").read_text())["cases"][case_number]
    data = hk.load(shared / case["data"])
    train = np.arange(len(data.y)) % 5 != 0

    reducer = hk.SimHub(case["k"]).fit(data.X[train], data.y[train])

    np.testing.assert_allclose(reducer.weights_, case["simhub_weight"], atol=1e-5)


def test_nnn_and_sinkhorn(shared):
    reference = json.loads((shared / "reference/more-methods.json").read_text())
    items, bank, item_bank, queries = (
        normalize(reference["inputs"]["embeddings"][name])
        for name in ("items", "bank", "item_bank", "queries")
    )
    cases = [case for case in reference["cases"] if case["method"] in ("nnn", "sinkhorn")]
    assert len(cases) == 6
    for case in cases:
        given, expected = case["parameters"], case["outputs"]
        if case["method"] == "nnn":
            reducer = hk.NNN(given["k"], alpha=given["alpha"]).fit(items, bank=bank)
            graph = reducer.neighbor_graph(5, queries)
            np.testing.assert_allclose(reducer.offsets_, expected["offsets"], atol=1e-8)
            np.testing.assert_allclose(-graph.distances, expected["top5_scores"], atol=1e-8)
            lists = graph.indices
        else:
            reducer = hk.Sinkhorn(temperature=given["tau"], n_iter=given["iterations"])
            fitted_on = np.vstack([items, item_bank]) if given["item_bank"] else items
            offsets = reducer.fit(fitted_on, bank=bank).offsets_[: len(items)]
            centred = offsets - offsets.mean()
            np.testing.assert_allclose(centred, expected["centred_offsets"], atol=1e-8)
            lists = np.argsort(offsets - queries @ items.T, axis=1)[:, :5]
        assert lists.tolist() == expected["top5"]


def test_icdm_removes_the_skewness_of_caltech(shared):
    X = hk.load(shared / "data/highdim/caltech10_surf.csv.gz").X

    graphs = [hk.ICDM(n_iter=n, n_candidates=None).fit(X).neighbor_graph(10) for n in (1, 3)]

    found = [skew(hk.occurrences(graph).total) for graph in graphs]
    assert found == pytest.approx([3.1, 0.4], abs=0.06)
