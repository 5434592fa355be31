"""HEOM, Gower and HVDM: their values, their search, and the tables that they read."""

import json
import math
import pickle
import statistics

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors.exact import _recoded

KINDS = {"heom": hk.HEOM, "gower": hk.Gower, "hvdm": hk.HVDM}
NOMINAL = [1, 3, 4]
each_metric = pytest.mark.parametrize("name", KINDS)


def table(n_rows, gaps=0.0, seed=0, n_values=5):
    """Numeric, nominal, constant, two-valued, nominal and whole-numbered columns, and labels."""
    rng = np.random.default_rng(seed)
    codes = [rng.integers(size, size=n_rows) for size in (3, 2, n_values, 7)]
    X = np.column_stack([rng.normal(50, 9, n_rows), codes[0], np.full(n_rows, 2.5), *codes[1:]])
    y = (X[:, 1] + (X[:, 0] > 50) + (rng.random(n_rows) < 0.2)).astype(int) % 3
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


def as_frame(X):
    frame = pd.DataFrame(X, columns=list("abcdef"))
    frame["b"] = frame["b"].map({0: "clay", 1: "loam", 2: "sand"})
    frame["d"] = frame["d"].map({0: False, 1: True})
    frame["e"] = frame["e"].astype("Int64").astype("category")
    return frame


def naive(name, X, y, queries, weights=(1,) * 6):
    def shares(j, value):
        labels = [label for row, label in zip(X, y, strict=True) if row[j] == value]
        return [labels.count(c) / max(len(labels), 1) for c in set(y)]

    known = [[value for value in column if not math.isnan(value)] for column in X.T.tolist()]
    spreads = [4 * statistics.pstdev(v) if name == "hvdm" else max(v) - min(v) for v in known]

    def term(j, a, b):
        if math.isnan(a) or math.isnan(b):
            return None
        if j in NOMINAL:
            return math.dist(shares(j, a), shares(j, b)) if name == "hvdm" else float(a != b)
        return abs(a - b) / spreads[j] if spreads[j] else 0.0

    def distance(p, q):
        terms = [term(j, a, b) for j, (a, b) in enumerate(zip(p, q, strict=True))]
        if name != "gower":
            return math.sqrt(sum(1 if t is None else t * t for t in terms))
        pairs = [(t, w) for t, w in zip(terms, weights, strict=True) if t is not None and w]
        return sum(t * w for t, w in pairs) / sum(w for _, w in pairs) if pairs else 1.0

    return np.array([[distance(query, item) for item in X] for query in queries])


def all_distances(X, queries, metric, y=None):
    graph = hk.neighbor_graph(X, len(y), queries=queries, metric=metric, y=y)
    return np.take_along_axis(graph.distances, graph.indices.argsort(axis=1), axis=1)


@each_metric
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_distances_follow_the_definitions(name, gaps):
    X, y = table(30, gaps)
    queries = table(9, gaps, seed=1, n_values=8)[0]  # with new categories
    queries[0, [0, 2]] = 500  # beyond the range, and off the constant
    queries[1] = np.nan

    found = all_distances(X, queries, KINDS[name](nominal=NOMINAL), y)

    np.testing.assert_allclose(found, naive(name, X, y, queries), rtol=1e-12, atol=1e-15)


def test_gowers_weights():
    (X, y), weights = table(20, 0.4), [3, 0, 1, 0.5, 2, 1]

    found = hk.Gower(NOMINAL, weights).pairwise(X, X)

    np.testing.assert_allclose(found, naive("gower", X, y, X, weights), rtol=1e-12)


@each_metric
def test_reference_values(name, shared):
    stored = json.loads((shared / "reference/more-methods.json").read_text())
    [case] = [case for case in stored["cases"] if case["method"] == name]
    given = stored["inputs"][case["input"]]
    X, queries = (np.array(given[key], float) for key in ("X", "queries"))

    found = all_distances(X, queries, KINDS[name](nominal=given["nominal"]), given["y"])

    tolerance = case["tolerance"]
    np.testing.assert_allclose(found, case["outputs"]["distances"], tolerance, tolerance)


@each_metric
def test_every_form_of_a_table_gives_the_same_bits(name, tmp_path):
    X, y = table(40, 0.1)
    frame = as_frame(X)
    frame.assign(kind=y).to_csv(tmp_path / "plants.csv", index=False)
    data = hk.load(tmp_path / "plants.csv", nominal="e", label="kind")
    data.X[:, 0] = X[:, 0]  # all digits
    coded = pd.DataFrame(X, columns=list("abcdef"))
    expected = hk.neighbor_graph(X, 8, y=y, metric=KINDS[name](nominal=NOMINAL))

    for rows, metric in [
        (frame, name),
        (frame.astype({"e": object}), KINDS[name](nominal=["e"])),
        (frame.to_numpy(object, na_value=None), KINDS[name](nominal=[3, 4])),
        (coded, KINDS[name](nominal=["b", "d", 4])),
        (data, name),
        (data.X, KINDS[name](nominal=data.nominal)),
        (sparse.csr_matrix(X), KINDS[name](nominal=NOMINAL)),
    ]:
        graph = hk.neighbor_graph(rows, 8, y=y, metric=metric, cache=False)
        assert np.array_equal(graph.indices, expected.indices)
        assert np.array_equal(graph.distances, expected.distances)


@each_metric
def test_a_frame_of_queries_may_have_other_categories_and_types(name):
    (X, y), queries = table(40), table(3, seed=2, n_values=9)[0]
    queries[:, 1] = np.nan
    asked = as_frame(queries).assign(b=np.nan, e=queries[:, 4])

    found = all_distances(as_frame(X), asked, name, y)

    assert np.array_equal(found, all_distances(X, queries, KINDS[name](nominal=NOMINAL), y))


@each_metric
@pytest.mark.parametrize("columns", [slice(None), slice(1, None)], ids=["mixed", "many ties"])
def test_the_fast_search_gives_the_lists_of_all_pairs(name, columns, monkeypatch):
    X, y = table(1100, n_values=9)
    queries = table(1000, 0.02, seed=3, n_values=11)[0]
    nominal = np.flatnonzero(np.isin(np.arange(6)[columns], NOMINAL))
    X, queries = X[:, columns], queries[:, columns]
    metric = KINDS[name](nominal=nominal).fit(X, y)
    measured_in_full = []
    search = _recoded.BruteForce.search

    def spy(self, rows, *rest):
        measured_in_full.append(len(rows))
        return search(self, rows, *rest)

    monkeypatch.setattr(_recoded.BruteForce, "search", spy)
    for asked in (None, queries):
        graph = hk.neighbor_graph(X, 5, queries=asked, metric=metric, cache=False)
        distances = metric.pairwise(X if asked is None else asked, X)
        if asked is None:
            np.fill_diagonal(distances, np.inf)
        assert np.array_equal(graph.indices, distances.argsort(axis=1, kind="stable")[:, :5])
        assert np.array_equal(graph.distances, np.sort(distances, axis=1)[:, :5])
    assert sum(measured_in_full) < 700  # of 2100


def test_the_cache_tells_labels_nominal_columns_and_weights_apart(tmp_path):
    X, y = table(40)
    calls = [
        (hk.HVDM(NOMINAL), y),
        (hk.HVDM(NOMINAL), y[::-1]),
        (hk.HEOM(NOMINAL), y),
        (hk.HEOM(), y),
        (hk.Gower(NOMINAL), y),
        (hk.Gower(NOMINAL, [9, 1, 1, 1, 1, 1]), y),
    ]
    for metric, labels in calls * 2:
        cached, fresh = (
            hk.neighbor_graph(X, 5, metric=metric, y=labels, cache=cache)
            for cache in (tmp_path, False)
        )
        assert np.array_equal(cached.distances, fresh.distances)
    assert sum(file.is_file() and file.name[0] != "." for file in tmp_path.rglob("*")) == len(calls)


@each_metric
def test_a_model_fitted_to_a_frame_pickles(name):
    X, y = table(40, 0.1)
    model = hk.HIKNNClassifier(metric=name, reduction="nicdm").fit(as_frame(X), y)
    coded = hk.HIKNNClassifier(metric=KINDS[name](NOMINAL), reduction="nicdm").fit(X, y)

    found = pickle.loads(pickle.dumps(model)).predict_proba(as_frame(X[:9]))

    assert np.array_equal(found, coded.predict_proba(X[:9]))


def test_text_in_a_column_that_the_items_leave_empty_is_a_gap():
    items = pd.DataFrame({"height": [0, 4], "soil": [None, None]})

    found = hk.Gower().pairwise(pd.DataFrame({"height": [1], "soil": ["clay"]}), items)

    assert found.tolist() == [[0.25, 0.75]]


def test_a_function_may_ask_for_rows_with_nan():
    def shared_mean(a, b):
        return np.nanmean(np.abs(a - b))

    X, y = table(30, 0.05)
    with pytest.raises(ValueError, match="has NaN in row"):
        hk.neighbor_graph(X, 3, metric=shared_mean)
    shared_mean.allow_nan = True

    expected = np.nanmean(np.abs(X[:4, None] - X), axis=2)
    np.testing.assert_allclose(all_distances(X, X[:4], shared_mean, y), expected)
    assert hk.KNNClassifier(1, metric=shared_mean).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: hk.neighbor_graph(X, 3, metric="hvdm"), "fitted to labels"),
        (lambda X: hk.HEOM([6]).fit(X), "has column 6, but X has 6"),
        (lambda X: hk.HEOM([1, 1]), "twice"),
        (lambda X: hk.HEOM([True, False]), "positions of columns"),
        (lambda X: hk.HEOM(["soil"]).fit(as_frame(X)), "no such column"),
        (lambda X: hk.Gower(weights=[1, -1, 1]), "none negative"),
        (lambda X: hk.Gower(weights=[1, 1]).fit(X), "2 values for 6 features"),
        (lambda X: hk.Gower().fit(X + np.inf), "infinity in row 0"),
        (lambda X: hk.Gower().fit(X).pairwise(X[:, :5], X), "has 5 columns"),
        (lambda X: hk.Gower().pairwise(as_frame(X).assign(a="?"), as_frame(X)), "'a' of queries"),
        (lambda X: hk.Gower().fit(as_frame(X).assign(a=pd.Timestamp(0))), "holds datetime"),
        (lambda X: hk.neighbor_graph(X, 3, metric="heom", backend="faiss"), "backend='exact'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(table(12)[0])
