"""auto-knn beside the grid-searched SVM of its study."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.model_selection import cross_val_score

import hubkit as hk
from experiments.auto_knn_rivals import FOLDS, SEEN, svm
from experiments.benchmarks.harness import Bench, Peer, Row, case


@case("auto-knn")
def auto_knn(bench: Bench) -> list[Row]:
    sources = SEEN[:1] if bench.quick else SEEN
    sets = [bench.load(source, quick_shape=(100, 6)) for source in sources]

    def accuracy(model_for: Callable[[hk.Dataset], BaseEstimator], n_folds: int = 5) -> float:
        scores = []
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for data in sets:
                folds = list(FOLDS.split(data.X, data.y))[:n_folds]
                scores.append(cross_val_score(model_for(data), data.X, data.y, cv=folds).mean())
        return 100 * float(np.mean(scores))

    def ours(n_folds: int = 5) -> float:
        return accuracy(lambda _: hk.AutoKNNClassifier(cache=False, n_jobs=1), n_folds)

    def check(ours: float, theirs: float) -> tuple[bool, str]:
        return bench.quick or ours >= 88, f"mean accuracy {ours:.1f} against {theirs:.1f}"

    peer = Peer("scikit-learn's SVC in a grid search", lambda: accuracy(svm), check, 3)
    title = "auto-knn, five folds of the study's sets"
    return bench.race(title, ours, [peer], warm_up=lambda: ours(1))
