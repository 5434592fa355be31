"""With very many classes, a fold is voted on in blocks, and no table of all votes is made."""

import tracemalloc
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hubkit as hk
from hubkit.learn import fold_predictions
from hubkit.learn.voting import _base

NAMES = [
    "knn",
    "dw-knn",
    "nwknn",
    "fuzzy-knn",
    "hw-knn",
    "whw-knn",
    "h-fnn",
    "hiknn",
    "whiknn",
    "nhbnn",
]
MODELS = [hk.classifier(name) for name in NAMES] + [
    hk.HFNNClassifier(theta=2, antihub_estimate=estimate, occurrence_weights="relative")
    for estimate in ("crisp", "global", "local1", "local2")
]


def fold_of(n_rows, n_classes):
    rng = np.random.default_rng(0)
    X, queries = rng.normal(size=(n_rows, 8)), rng.normal(size=(n_rows // 20, 8))
    codes = rng.permutation(n_rows) % n_classes
    own, asked = hk.neighbor_graph(X, 10), hk.neighbor_graph(X, 10, queries=queries)
    return SimpleNamespace(
        X=X,
        queries=queries,
        codes=codes,
        classes=np.arange(n_classes),
        prior=np.bincount(codes) / n_rows,
        training_graph=lambda search, depth: own.truncate(depth),
        test_graph=lambda search, depth: asked.truncate(depth),
        test_keys=lambda search: None,
    )


def predicted(model, fold):
    return next(fold_predictions([model], fold, None, False))[1]


class Doubled(hk.KNNClassifier):
    def votes(self, graph, y):
        return super().votes(graph, y) * (1 + np.arange(y.max() + 1) % 2)


@pytest.mark.parametrize("model", [*MODELS, Doubled()], ids=repr)
def test_blocks_give_the_bits_of_a_fitted_model(model, monkeypatch):
    monkeypatch.setattr(_base, "MOST_VOTES", 0)
    monkeypatch.setattr(_base, "_VOTES_AT_ONCE", 500)
    fold = fold_of(400, 13)

    found = predicted(model, fold)

    model.fit(fold.X, fold.codes)
    assert_array_equal(found.probabilities, model.predict_proba(fold.queries))
    assert_array_equal(found.codes, model.predict(fold.queries))


def test_no_table_of_rows_by_classes_is_made():
    fold, small = fold_of(3000, 2000), fold_of(100, 3)
    for model in MODELS:
        predicted(model, small)  # loads the kernels
        tracemalloc.start()
        predicted(model, fold)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 8 * 3000 * 2000 / 2, model
