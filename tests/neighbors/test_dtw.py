import json
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import hubkit as hk
from hubkit.neighbors.exact import _series


def naive_dtw(a, b, radius=None, power=2):
    a, b = sorted((np.atleast_2d(each).T.tolist() for each in (a, b)), key=len)
    w = math.ceil(len(b) / 10) if radius is None else radius
    D = {(0, 0): 0.0}
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, 1):
            if -w <= j - i <= w + len(b) - len(a):
                before = (D.get(at, math.inf) for at in [(i - 1, j), (i, j - 1), (i - 1, j - 1)])
                D[i, j] = sum(abs(u - v) ** power for u, v in zip(x, y, strict=True)) + min(before)
    return D[len(a), len(b)] ** (1 / power)


def walks(n, channels=1, lengths=(21, 21), seed=0, whole=False):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(lengths[0], lengths[1] + 1, n)
    series = [rng.normal(size=(channels, size)).cumsum(axis=1) for size in sizes]
    return [(each / 3).round() if whole else each for each in series]


@pytest.mark.parametrize("power", [2, 1, 0.5, 3])
@pytest.mark.parametrize("radius", [None, 0, 2, math.inf])
@pytest.mark.parametrize(("channels", "lengths"), [(1, (21, 21)), (3, (9, 9)), (2, (1, 24))])
def test_distances_follow_the_definition(channels, lengths, radius, power):
    items = walks(18, channels, lengths)
    found = hk.DTW(radius, power).pairwise(items, items)
    expected = [[naive_dtw(a, b, radius, power) for b in items] for a in items[:3]]
    np.testing.assert_allclose(found[:3], expected, rtol=1e-12)
    assert np.array_equal(found, found.T)


@pytest.mark.parametrize("seed", range(60))
def test_search_gives_the_lists_of_all_pairs_bit_for_bit(seed):
    rng = np.random.default_rng(seed)
    lengths = [(30, 30), (1, 1), (2, 2), (1, 25), (19, 21), (6, 6)][seed % 6]
    metric = hk.DTW([None, 0, 1, 4, math.inf][seed % 5], [2, 2, 1, 1.5][rng.integers(4)])
    series = walks(110, rng.choice([1, 1, 3]), lengths, seed, whole=rng.random() < 0.5)
    items, k = series[:90], int(rng.choice([1, 5, 60]))
    groups = rng.integers(0, 9, 110)
    for queries, is_grouped in [(None, False), (None, True), (series[90:], True)]:
        asked = slice(90) if queries is None else slice(90, None)
        matrix = metric.pairwise(series[asked], items)
        tags = groups if is_grouped else np.arange(110)
        matrix[tags[asked, None] == tags[:90]] = np.inf
        graph = hk.neighbor_graph(
            items,
            k,
            queries=queries,
            groups=groups[:90] if is_grouped else None,
            query_groups=None if queries is None else groups[90:],
            metric=metric,
            cache=False,
            n_jobs=int(rng.integers(1, 3)),
        )
        assert np.array_equal(graph.indices, matrix.argsort(axis=1, kind="stable")[:, :k])
        assert np.array_equal(graph.distances, np.sort(matrix, axis=1)[:, :k])


def test_no_pair_is_measured_twice_and_most_are_ruled_out(monkeypatch):
    is_measured, keep = np.zeros((400, 400), bool), _series._keep

    def spy(measured, start, *others):
        is_measured[start : start + len(measured), : measured.shape[1]] = np.isfinite(measured)
        keep(measured, start, *others)

    monkeypatch.setattr(_series, "_keep", spy)
    hk.neighbor_graph(walks(400), 3, metric="dtw", cache=False)
    assert not np.triu(is_measured).any()
    assert 400 < is_measured.sum() < 400 * 399 / 2 / 3


def test_every_form_gives_the_same_bits():
    X = np.array(walks(20, whole=True))
    padded = np.pad(X, [(0, 0), (0, 0), (0, 5)], constant_values=np.nan)
    forms = [X[:, 0], list(X), X[:, 0].tolist(), padded, padded[:, 0], pd.DataFrame(padded[:, 0])]
    forms += [np.ma.masked_invalid(padded), X.astype(np.int8), np.asfortranarray(X), hk.Dataset(X)]
    forms += [pd.Series(list(X[:, 0])), pd.DataFrame({"channel": [pd.Series(x[0]) for x in X]})]
    options = {"metric": "dtw", "ties": "random", "cache": False}
    expected = hk.neighbor_graph(X, 4, queries=X, **options)
    for form in forms:
        graph = hk.neighbor_graph(form, 4, queries=form, **options)
        assert np.array_equal(graph.indices, expected.indices)
        assert np.array_equal(graph.distances, expected.distances)


def test_the_cache_tells_radius_power_and_channels_apart(tmp_path):
    X = np.array(walks(12, 2))
    interleaved = X.transpose(0, 2, 1).reshape(12, -1)
    for series in (X, interleaved):
        for metric in (hk.DTW(), hk.DTW(0), hk.DTW(power=1)):
            graph = hk.neighbor_graph(series, 3, metric=metric, cache=tmp_path)
            assert np.array_equal(graph.distances, np.sort(metric.pairwise(series, series))[:, 1:4])


def test_an_index_with_channels_and_offsets_pickles():
    series, offsets = walks(30, 2, (5, 12)), np.arange(25) / 10
    index = pickle.loads(pickle.dumps(hk.Index(series[:25], metric=hk.DTW(3), offsets=offsets)))
    expected = np.sort(hk.DTW(3).pairwise(series[25:], series[:25]) + offsets)[:, :4]
    assert np.array_equal(index.search(series[25:], 4).distances, expected)


def test_a_graph_names_the_settings_that_are_not_the_defaults():
    metrics = hk.DTW(), hk.DTW(5), hk.DTW(math.inf, 1)
    names = [hk.neighbor_graph(np.eye(3), 1, metric=metric).metric for metric in metrics]
    assert names == ["dtw", "dtw(radius=5)", "dtw(radius=inf, power=1)"]


def test_reference_values(shared):
    reference = json.loads((shared / "reference/more-methods.json").read_text())
    cases = [case for case in reference["cases"] if case["method"] == "dtw"]
    assert cases
    for case in cases:
        X, (radius, cost) = reference["inputs"][case["input"]]["X"], case["parameters"].values()
        metric = hk.DTW(math.inf if radius is None else radius, 2 if cost == "squared" else 1)
        np.testing.assert_allclose(metric.pairwise(X, X), case["outputs"]["distances"], atol=1e-8)


@pytest.mark.parametrize(
    ("name", "errors"),
    [("GunPoint", [13, 9, 14]), ("ItalyPowerDemand", [46, 48, 51]), ("OSULeaf", [116, 96, 99])],
)
def test_errors_on_the_archives_test_files(shared, name, errors):
    train, test = (hk.load(shared / f"data/series/{name}_{p}.ts.gz") for p in ("TRAIN", "TEST"))
    for metric, expected in zip(["euclidean", "dtw", hk.DTW(math.inf)], errors, strict=True):
        model = hk.KNNClassifier(1, metric=metric).fit(train.X, train.y)
        assert (model.predict(test.X) != test.y).sum() == expected


def search(X, metric="dtw", **options):
    return lambda: hk.neighbor_graph(X, 1, metric=metric, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (search([[1, 2], [], [3]]), "Series 1 of X is empty"),
        (search(np.array([[1, 2], [np.nan] * 2])), "Series 1 of X is empty"),
        (search(np.empty((3, 0))), "Series 0 of X is empty"),
        (search([]), "no series"),
        (search([[1, 2], [1, np.nan, 3]]), "Series 1 of X has a gap .* step 1"),
        (search([[1, 2], [None, 3]]), "Series 1 of X has a gap .* step 0"),
        (search([[1, 2], [1, np.inf]]), "infinity at step 1"),
        (search([[1, 2], ["a", "b"]]), "Series 1 of X must hold real numbers"),
        (search([1, 2, 3]), "single value"),
        (search([np.ones((2, 4)), np.ones((3, 4))]), "Series 1 of X has 3 channels"),
        (search([[[1, 2], [3]], [[1], [2]]]), "channels of different lengths"),
        (search(np.array([[[1, 2], [3, np.nan]]] * 2)), "channels of different lengths"),
        (search(np.ones((3, 2, 4)), queries=np.ones((1, 8))), "1 channel, but the items have 2"),
        (search(sparse.eye(3)), "sparse"),
        (search([[1e140], [0]], hk.DTW(power=3)), "too large"),
        (search(np.eye(3), backend="faiss"), "no dtw distance"),
        (search(np.ones((3, 2, 4)), "euclidean"), "series .* metric='dtw'"),
        (search([[1, 2], [3]], "cosine"), "series .* metric='dtw'"),
        (search([[1, 2], [3]], "gower"), "series .* metric='dtw'"),
        (search(np.array(3.0)), "array or a list of series"),
        (lambda: hk.audit(np.ones((3, 2, 4)), metric="dtw"), "use hk.analyze"),
        (lambda: hk.DTW(0.1), "whole number of steps"),
        (lambda: hk.DTW(-1), "whole number of steps"),
        (lambda: hk.DTW(power=0), "above 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
