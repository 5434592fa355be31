"""One-class scores, FROVOCO, editing and feature selection, beside the libraries that had them."""

import importlib.util
import sys
from typing import Any

import numpy as np
from sklearn.neighbors import NearestNeighbors

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case

ONE_THREAD: dict[str, Any] = {"cache": False, "n_jobs": 1}


def higgs(bench: Bench, n_rows: int) -> tuple[Any, Any, Any]:
    """Training rows, their labels, and a few other rows on which to compare answers."""
    data = bench.load("physics/higgs.csv.gz")
    return data.X[50:][:n_rows], data.y[50:][:n_rows], data.X[:50]


def lacks_fuzzy_rough_learn() -> bool:
    if lacks := importlib.util.find_spec("frlearn") is None:
        print("this case needs: pip install --no-deps fuzzy-rough-learn", file=sys.stderr)
    return lacks


def close(ours: Any, theirs: Any) -> tuple[bool, str]:
    gap = np.abs(ours - theirs).max()
    return bool(gap < 1e-10), f"scores within {gap:.0e}"


@case("alp")
def alp(bench: Bench) -> list[Row]:
    if lacks_fuzzy_rough_learn():
        return []
    from frlearn.data_descriptors import ALP

    X, _, queries = higgs(bench, 20_000)

    def check(ours: Any, theirs: Any) -> tuple[bool, str]:
        return close(ours.score_samples(queries), theirs(queries))

    peer = Peer("fuzzy-rough-learn", lambda: ALP()(X), check, 7)
    ours = hk.OneClassNeighbors(**ONE_THREAD)
    return bench.race("Fitting ALP, 20 000 higgs rows", lambda: ours.fit(X), [peer])


@case("frovoco")
def frovoco(bench: Bench) -> list[Row]:
    if lacks_fuzzy_rough_learn():
        return []
    from frlearn.classifiers import FROVOCO

    X, y, queries = higgs(bench, 20_000)

    def check(ours: Any, theirs: Any) -> tuple[bool, str]:
        return close(ours.decision_function(queries), np.diff(theirs(queries))[:, 0])

    peer = Peer("fuzzy-rough-learn", lambda: FROVOCO()(X, y), check, 50)
    ours = hk.FROVOCOClassifier(**ONE_THREAD)
    return bench.race("Fitting FROVOCO, 20 000 higgs rows", lambda: ours.fit(X, y), [peer])


@case("enn")
def editing(bench: Bench) -> list[Row]:
    from imblearn.under_sampling import EditedNearestNeighbours

    X, y, _ = higgs(bench, 20_000)
    search = NearestNeighbors(n_neighbors=4, metric="manhattan")  # it counts the row itself
    theirs = EditedNearestNeighbours(sampling_strategy="all", n_neighbors=search, kind_sel="mode")

    def check(ours: Any, _: Any) -> tuple[bool, str]:
        differing = np.setxor1d(ours.sample_indices_, theirs.sample_indices_)
        return not len(differing), f"{len(differing)} rows differ"

    peer = Peer("imbalanced-learn", lambda: theirs.fit_resample(X, y), check, 30)
    ours = hk.EditedSelector(**ONE_THREAD)
    return bench.race("ENN, 20 000 higgs rows", lambda: ours.fit(X, y), [peer])


@case("feature-selection")
def feature_selection(bench: Bench) -> list[Row]:
    if lacks_fuzzy_rough_learn():
        return []
    from frlearn.feature_preprocessors import FRFS

    X, y, _ = higgs(bench, 2000)

    def check(ours: Any, theirs: Any) -> tuple[bool, str]:
        return np.array_equal(ours.get_support(), theirs.selection), f"{ours.selected_} selected"

    peer = Peer("fuzzy-rough-learn", lambda: FRFS()(X, y), check, 20)
    ours = hk.FuzzyRoughFeatureSelector(weights="quantifier", **ONE_THREAD)
    return bench.race("Feature selection, 2000 higgs rows", lambda: ours.fit(X, y), [peer])
