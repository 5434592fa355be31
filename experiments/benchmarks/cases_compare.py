"""Whole comparisons: 10x10 folds, a sweep of k, nested tuning, and a user's subclass."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case

PAPER_METHODS = ["knn", "hw-knn", "whw-knn", "h-fnn", "wh-fnn", "hiknn", "whiknn"]
ONE_THREAD = {"n_jobs": 1, "cache": False}


def ten_by_ten(name: str, scale: str | None, bench: Bench) -> list[Row]:
    data = bench.load(f"uci/{name}.csv.gz")
    knn = KNeighborsClassifier(30, metric="manhattan")
    model = make_pipeline(MinMaxScaler(), knn) if scale else knn
    peer = _on_first_folds("scikit-learn's kNN alone", model, data, 20, 7 if scale else 30, bench)
    ours = partial(_compare, bench, data, PAPER_METHODS, n_neighbors=30, scale=scale)
    return bench.race(f"10×10, seven methods, {name}{', min-max' if scale else ''}", ours, [peer])


for _name in ("mfeat-factors", "isolet"):
    case(f"compare-{_name}")(partial(ten_by_ten, _name, None))
    case(f"compare-{_name}-minmax")(partial(ten_by_ten, _name, "minmax"))


@case("compare-sweep")
def sweep(bench: Bench) -> list[Row]:
    run = partial(_compare, bench, bench.load("uci/vowel.csv.gz"), PAPER_METHODS)

    def same_at_30(swept: hk.Comparison, single: hk.Comparison) -> tuple[bool, str]:
        at_30 = swept.scores.query("k == 30")["accuracy"]
        return np.array_equal(at_30, single.scores["accuracy"]), "equal scores at k = 30"

    peer = Peer("our run at k = 30", partial(run, n_neighbors=30), same_at_30, 1 / 15)
    return bench.race("10×10, k = 1…30, vowel", partial(run, n_neighbors=range(1, 31)), [peer])


@case("compare-nested")
def nested(bench: Bench) -> list[Row]:
    data, grid = bench.load("uci/mfeat-factors.csv.gz"), {"n_neighbors": [1, 3, 5, 10, 20, 30]}
    theirs = GridSearchCV(KNeighborsClassifier(metric="manhattan"), grid)
    peer = _on_first_folds("scikit-learn's nested kNN", theirs, data, 3, 20, bench)
    tuned = {"knn": GridSearchCV(hk.KNNClassifier(**ONE_THREAD), grid)}
    ours = partial(_compare, bench, data, tuned)
    return bench.race("10×10, six k on five inner folds, mfeat-factors", ours, [peer])


class AdaptiveKNN(hk.NeighborClassifier):
    """The manual's example."""

    def votes(self, graph: hk.NeighborGraph, y: NDArray[np.int64]) -> NDArray[np.float64]:
        self.k_ = 1 + 2 * (y[graph.indices] != y[:, None]).sum(axis=1)
        return np.eye(y.max() + 1)[y]

    def class_scores(
        self, query_graph: hk.NeighborGraph, votes: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        nearest = query_graph.indices
        is_polled = np.arange(nearest.shape[1]) < self.k_[nearest[:, :1]]
        return np.einsum("qk,qkc->qc", is_polled, votes[nearest])


@case("compare-own-method")
def own_method(bench: Bench) -> list[Row]:
    return [row for name in ("vehicle", "mfeat-factors") for row in _race_own_method(name, bench)]


def _race_own_method(name: str, bench: Bench) -> list[Row]:
    data = bench.load(f"uci/{name}.csv.gz")
    run = partial(hk.compare, data, n_neighbors="auto", n_repeats=1, ties="random", **ONE_THREAD)

    def same_folds(ours: hk.Comparison, theirs: hk.Comparison) -> tuple[bool, str]:
        return ours.datasets["splits_hash"].equals(theirs.datasets["splits_hash"]), "same folds"

    peer = Peer("our hiknn", partial(run, "hiknn"), same_folds, 0.5)
    return bench.race(f"a subclass with k tuned, {name}", partial(run, AdaptiveKNN), [peer])


def _compare(bench: Bench, data: hk.Dataset, methods: Any, **options: Any) -> hk.Comparison:
    return hk.compare(data, methods, n_repeats=1 if bench.quick else 10, **ONE_THREAD, **options)


def _on_first_folds(
    name: str, model: Any, data: hk.Dataset, n_folds: int, target: float, bench: Bench
) -> Peer:
    """`cross_val_score` on the first of the folds that `_compare` draws."""
    n_folds, n_in_all = (1, 10) if bench.quick else (n_folds, 100)
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    splits = list(cv.split(data.X, data.y))[:n_folds]

    def agree(ours: hk.Comparison, theirs: Any) -> tuple[bool, str]:
        # scikit-learn orders equal distances its own way, which can move a prediction.
        gap = np.abs(ours.scores.query("method == 'knn'")["accuracy"][:n_folds] - theirs)
        return gap.mean() < 0.002, f"kNN's accuracy equal on {(gap == 0).sum()} of {n_folds} folds"

    run = partial(cross_val_score, model, data.X, data.y, cv=splits)
    return Peer(name, run, agree, target, share=n_folds / n_in_all)
