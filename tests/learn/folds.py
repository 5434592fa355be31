"""Running classifiers on a fold as `compare` does."""

import numpy as np

from hubkit.evaluation.folds._fold import Fold, Source
from hubkit.evaluation.folds._splits import make_splits
from hubkit.learn import fold_predictions
from hubkit.search import SearchSpec


def predict_on_fold(models, X, y, queries):
    rows, codes = np.vstack([X, queries]), np.r_[y, np.zeros(len(queries), int)]
    [split] = make_splits([np.split(np.arange(len(rows)), [len(X)])], rows, codes, None)
    fold = Fold(Source(rows, np.unique(y), codes), split)
    found = dict(fold_predictions(models, fold, SearchSpec.of(models[0]), with_recall=True))
    return [found[place] for place in range(len(models))]
