"""A fold's graphs from a shortcut have the bits of a fresh search."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import hubkit as hk
from hubkit.evaluation.folds._fold import Fold, Source
from hubkit.evaluation.folds._rescaled import RescaledGraph, can_rescale
from hubkit.evaluation.folds._splits import make_splits
from hubkit.search import SearchSpec

N_ROWS, K = 240, 6
FOLDS = KFold(3, shuffle=True, random_state=0)
FIRST_TEST = next(FOLDS.split(np.arange(N_ROWS)))[1]


def features(kind, rng):
    normal = rng.normal(size=(N_ROWS, 9))
    return {
        "normal": normal,
        "heavy tails": rng.standard_cauchy(normal.shape),
        "grid": rng.integers(5, size=(N_ROWS, 3)) * 0.1 + (normal[:, :3] > 2.5),
        "binary": normal > 0,
        "far from zero": 1e15 + (8 * normal).round(),
        "single precision": (1e6 + normal).astype(np.float32),
        "half precision": (100 + normal).astype(np.float16),
        "tiny": 1e-17 * normal,
        "nearly constant": np.column_stack(
            [normal, np.ones(N_ROWS), 1e-3 * (np.arange(N_ROWS) == 7)]
        ),
        "all equal": np.ones((N_ROWS, 2)),
        "extremes in one fold": normal
        * np.where(np.isin(np.arange(N_ROWS), FIRST_TEST), 3, 1)[:, None],
        "frame": pd.DataFrame(normal),
        "by column": np.asfortranarray(normal),
    }[kind]


@pytest.mark.slow
@pytest.mark.parametrize("scaler", [MinMaxScaler, StandardScaler])
@pytest.mark.parametrize(
    "kind",
    [
        *("normal", "heavy tails", "grid", "binary", "far from zero", "single precision"),
        *("half precision", "tiny", "nearly constant", "all equal", "frame", "by column"),
        "extremes in one fold",
    ],
)
def test_rescaled_lists(kind, scaler):
    X, codes = features(kind, np.random.default_rng(0)), np.arange(N_ROWS) % 2
    rows = X.iloc if kind == "frame" else X
    for metric in ("manhattan", "euclidean", "chebyshev"):
        search = SearchSpec(metric, "exact", False, 1)
        source = Source(X, np.arange(2), codes, steps=[scaler()])
        source.shortcuts[search] = RescaledGraph(X, scaler(), search, K, 0.7)
        for split in make_splits(FOLDS, X, codes, None):
            fold, fitted = Fold(source, split), scaler().fit(rows[split.train])
            train, test = fitted.transform(rows[split.train]), fitted.transform(rows[split.test])
            for found, queries in [
                (fold.training_graph(search, K), None),
                (fold.test_graph(search, K), test),
            ]:
                fresh = hk.neighbor_graph(train, n_neighbors=K, queries=queries, metric=metric)
                np.testing.assert_array_equal(found.indices, fresh.indices)
                np.testing.assert_array_equal(found.distances, fresh.distances)


@pytest.mark.parametrize("scale", ["minmax", "standard"])
def test_scaled_folds_need_one_search(searches, scale):
    X = np.random.default_rng(0).random((400, 8))
    hk.compare((X, X[:, 0] > 0.5), ["hiknn"], scale=scale, n_repeats=1)
    assert [call[:2] for call in searches] == [(400, None)]


def test_the_bound_is_not_used_where_it_fails():
    X, manhattan, cosine = np.eye(3), *(SearchSpec(m, "exact", False, 1) for m in ("l1", "cosine"))

    assert can_rescale(X, [MinMaxScaler()], manhattan)
    assert not can_rescale(X, [MinMaxScaler(clip=True)], manhattan)
    assert not can_rescale(X, [MinMaxScaler()], cosine)
