"""Estimators that read a neighbour graph."""

from hubkit.learn._clustering import HubClustering
from hubkit.learn._insight import InsightSelector
from hubkit.learn._names import METHODS, classifier
from hubkit.learn._outliers import AntiHubDetector
from hubkit.learn._predict_file import predict_file, predict_rows
from hubkit.learn.fuzzy_rough._frnn import FRNNClassifier, fold_predictions, searches_by_class
from hubkit.learn.fuzzy_rough._prototypes import FuzzyRoughSelector
from hubkit.learn.fuzzy_rough._ranges import RangeScaling
from hubkit.learn.fuzzy_rough._regression import FRNNRegressor
from hubkit.learn.voting._base import NeighborClassifier, fold_probabilities, votes_on_graphs
from hubkit.learn.voting._hubness_aware import (
    HFNNClassifier,
    HIKNNClassifier,
    HWKNNClassifier,
    NHBNNClassifier,
)
from hubkit.learn.voting._knn import FuzzyKNNClassifier, KNNClassifier

__all__ = [
    "METHODS",
    "AntiHubDetector",
    "FRNNClassifier",
    "FRNNRegressor",
    "FuzzyKNNClassifier",
    "FuzzyRoughSelector",
    "HFNNClassifier",
    "HIKNNClassifier",
    "HWKNNClassifier",
    "HubClustering",
    "InsightSelector",
    "KNNClassifier",
    "NHBNNClassifier",
    "NeighborClassifier",
    "RangeScaling",
    "classifier",
    "fold_predictions",
    "fold_probabilities",
    "predict_file",
    "predict_rows",
    "searches_by_class",
    "votes_on_graphs",
]
