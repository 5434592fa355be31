"""Estimators that read a neighbour graph."""

from hubkit.learn._classifier import (
    Depths,
    GraphClassifier,
    check_parameters,
    family_of,
    fold_depths,
    fold_predictions,
)
from hubkit.learn._clustering import HubClustering
from hubkit.learn._editing import CondensedSelector, EditedSelector
from hubkit.learn._kept_columns import KeptColumns, add_kept_columns
from hubkit.learn._names import METHODS, REGRESSORS, classifier
from hubkit.learn._one_class import OneClassNeighbors
from hubkit.learn._outliers import AntiHubDetector
from hubkit.learn._predict_file import predict_file, predict_rows
from hubkit.learn._regressor import HubnessRegressor
from hubkit.learn._selection import InsightSelector
from hubkit.learn.auto._classifier import AutoKNNClassifier
from hubkit.learn.fuzzy_rough._features import FuzzyRoughFeatureSelector
from hubkit.learn.fuzzy_rough._frnn import FRNNClassifier
from hubkit.learn.fuzzy_rough._frovoco import FROVOCOClassifier
from hubkit.learn.fuzzy_rough._prototypes import FuzzyRoughSelector
from hubkit.learn.fuzzy_rough._regression import FRNNRegressor
from hubkit.learn.voting._adaptive import AKNNClassifier
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.learn.voting._hubness_aware import (
    HFNNClassifier,
    HIKNNClassifier,
    HWKNNClassifier,
    NHBNNClassifier,
)
from hubkit.learn.voting._knn import FuzzyKNNClassifier, KNNClassifier, NWKNNClassifier

__all__ = [
    "METHODS",
    "REGRESSORS",
    "AKNNClassifier",
    "AntiHubDetector",
    "AutoKNNClassifier",
    "CondensedSelector",
    "Depths",
    "EditedSelector",
    "FRNNClassifier",
    "FRNNRegressor",
    "FROVOCOClassifier",
    "FuzzyKNNClassifier",
    "FuzzyRoughFeatureSelector",
    "FuzzyRoughSelector",
    "GraphClassifier",
    "HFNNClassifier",
    "HIKNNClassifier",
    "HWKNNClassifier",
    "HubClustering",
    "HubnessRegressor",
    "InsightSelector",
    "KNNClassifier",
    "KeptColumns",
    "NHBNNClassifier",
    "NWKNNClassifier",
    "NeighborClassifier",
    "OneClassNeighbors",
    "add_kept_columns",
    "check_parameters",
    "classifier",
    "family_of",
    "fold_depths",
    "fold_predictions",
    "predict_file",
    "predict_rows",
]
