"""The data sets, folds and rivals that auto-knn's study and its benchmark share."""

from pathlib import Path

from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer, StandardScaler
from sklearn.svm import SVC

import hubkit as hk

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
_UCI = "isolet sonar vehicle colon ionosphere segment vowel mfeat-factors ecoli parkinsons"
# These had a part in the design.
SEEN = [
    *("highdim/caltech10_surf.csv.gz", "highdim/amazon10_surf.csv.gz"),
    *("highdim/dexter.svm.gz", "highdim/relathe.svm.gz"),
    *(f"uci/{name}.csv.gz" for name in _UCI.split()),
]
# These were scored only once the design was fixed.
UNSEEN = [
    *("highdim/fashion5k.csv.gz", "formats/oh15.wc.arff", "physics/higgs.csv.gz"),
    *("physics/susy.csv.gz", "mixed/credit-a.arff", "mixed/tic-tac-toe.csv.gz"),
    *("mixed/yeast4.csv.gz", "formats/anneal.arff", "formats/glass-10dobscv-1tra.dat"),
    *("formats/heart_scale", "formats/winequality-red.csv", "wine", "digits", "breast_cancer"),
]
# The SVM would take hours on all their rows.
_FIRST_ROWS = {"highdim/fashion5k.csv.gz": 1000, "physics/higgs.csv.gz": 2000}


def load(folder: Path, source: str) -> hk.Dataset:
    data = hk.load(folder / source if "/" in source else source)
    rows = slice(_FIRST_ROWS.get(source))
    return hk.Dataset(data.X[rows], data.y[rows], name=data.name, nominal=data.nominal)


def svm(data: hk.Dataset) -> BaseEstimator:
    """RBF kernel; C and the scaling are chosen on three inner folds."""
    scalings = [StandardScaler(with_mean=not sparse.issparse(data.X)), Normalizer()]
    steps = Pipeline([("scale", "passthrough"), ("svm", SVC())])
    # Many files are sorted by speaker or angle, and unshuffled folds would cost it up to 7 points.
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    return GridSearchCV(steps, {"scale": scalings, "svm__C": [1, 10, 100]}, cv=folds)
