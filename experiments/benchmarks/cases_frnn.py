"""FRNN-OWA as Lenz et al. ran it: upper approximation, additive weights, k = 40."""

import importlib.util
import sys
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case
from experiments.benchmarks.machine import has_avx512, load_faiss
from experiments.benchmarks.peers import spread

K = 40


def folds(X: Any, y: Any) -> list[tuple[Any, Any]]:
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))


def memberships(X: Any, y: Any, queries: Any) -> Any:
    model = hk.FRNNClassifier(K, approximation="upper", cache=False, n_jobs=1)
    return model.fit(X, y).upper_approximation(queries)


@case("frnn-higgs")
def against_fuzzy_rough_learn(bench: Bench) -> list[Row]:
    if importlib.util.find_spec("frlearn") is None:
        print("frnn-higgs needs: pip install --no-deps fuzzy-rough-learn", file=sys.stderr)
        return []
    from frlearn.classifiers import FRNN

    data = bench.load("physics/higgs.csv.gz")
    X, y, splits = data.X, data.y, folds(data.X, data.y)
    samples = [spread(len(test), 400) for _, test in splits]

    def build() -> list[Any]:
        return [FRNN(upper_k=K, lower_k=0)(X[train], y[train]) for train, _ in splits]

    def query(models: list[Any]) -> list[Any]:
        parts = zip(models, splits, samples, strict=True)
        return [model(X[test[sample]]) for model, (_, test), sample in parts]

    def check(ours: list[Any], theirs: list[Any]) -> tuple[bool, str]:
        parts = zip(ours, theirs, samples, strict=True)
        gap = max(np.abs(mine[sample] - other).max() for mine, other, sample in parts)
        return bool(gap < 1e-12), f"memberships within {gap:.0e}"

    share = sum(map(len, samples)) / len(X)
    peer = Peer("fuzzy-rough-learn", query, check, 45 if has_avx512() else 25, share, build)
    return bench.race(
        "FRNN-OWA, higgs, 5 folds",
        lambda: [memberships(X[train], y[train], X[test]) for train, test in splits],
        [peer],
    )


@case("frnn-small-batches")
def small_batches(bench: Bench) -> list[Row]:
    """A query in a call of 32 may cost three times as much as one in a large batch."""
    data = bench.load("physics/higgs_imbalanced.csv.gz")
    n_queries = 64 if bench.quick else 3200
    X, y = data.X[: n_queries + 105_000], data.y[: n_queries + 105_000]
    model, queries = hk.FRNNClassifier(cache=False, n_jobs=1), X[:n_queries]
    model.fit(X[n_queries:], y[n_queries:])

    def in_calls() -> Any:
        return np.vstack([model.predict_proba(part) for part in np.split(queries, n_queries // 32)])

    def check(ours: Any, theirs: Any) -> tuple[bool, str]:
        return np.array_equal(ours, theirs), "equal probabilities"

    peer = Peer("one call", lambda: model.predict_proba(queries), check, 1 / 3)
    return bench.race(f"fitted FRNN-OWA, {len(X) - n_queries} rows, 32 a call", in_calls, [peer])


def jittered(data: Any, n_rows: int) -> tuple[Any, Any]:
    """Repeat the rows, each moved by Gaussian noise of a tenth of each feature's deviation."""
    rng = np.random.default_rng(0)
    source = rng.permutation(n_rows) % len(data.X)
    noise = rng.normal(size=(n_rows, data.X.shape[1])) * (0.1 * data.X.std(axis=0))
    return data.X[source] + noise, data.y[source]


@case("frnn-million", opt_in=True)
def against_hnsw(bench: Bench) -> list[Row]:
    """Configuration A1 is an HNSW index per class with M = 16, ef_construction = 200, ef = k."""
    faiss = load_faiss()
    X, y = jittered(bench.load("physics/higgs_imbalanced.csv.gz"), 2**11 if bench.quick else 2**20)
    train, test = folds(X, y)[0]
    X_train, y_train, queries, truth = X[train], y[train], X[test], y[test]
    classes, low, ranges = np.unique(y), X_train.min(axis=0), np.ptp(X_train, axis=0)
    weights = np.arange(K, 0, -1) / (K * (K + 1) / 2)

    def approximate() -> Any:
        scores = []
        for label in classes:
            index = faiss.IndexHNSWFlat(X.shape[1], 16, faiss.METRIC_L1)
            index.hnsw.efConstruction, index.hnsw.efSearch = 200, K
            index.add(((X_train[y_train == label] - low) / ranges).astype(np.float32))
            distances = index.search(((queries - low) / ranges).astype(np.float32), K)[0]
            scores.append(np.maximum(0, 1 - distances / X.shape[1]) @ weights)
        return np.column_stack(scores)

    def check(ours: Any, theirs: Any) -> tuple[bool, str]:
        # A missed neighbour can only lower a membership.
        agrees = (theirs <= ours + 1e-5).all() and np.median(ours - theirs) < 1e-3
        exact, rough = (np.mean(classes[table.argmax(axis=1)] == truth) for table in (ours, theirs))
        return bool(agrees), f"accuracy {exact:.2%} exact, {rough:.2%} approximate"

    return bench.race(
        "FRNN-OWA, 2^20 jittered rows of higgs_imbalanced, one fold",
        lambda: memberships(X_train, y_train, queries),
        [Peer("faiss HNSW, A1", approximate, check, 4)],
        warm_up=lambda: memberships(X_train[:20_000], y_train[:20_000], queries[:2000]),
    )
