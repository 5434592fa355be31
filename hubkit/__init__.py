"""Hubness-aware nearest-neighbour research on fast exact search.

The public API is the names below, those of `hubkit.plots`, and `Score` and `Scorer` of
`hubkit.evaluation`. The rest of the subpackages is internal.
"""

import importlib
from types import ModuleType

from hubkit import _old_pickles
from hubkit._core import VERSION as __version__
from hubkit._core import HubkitWarning
from hubkit._core import new_object as _new_object  # noqa: F401 (pickles call it)
from hubkit.analysis import Analysis, analyze
from hubkit.datasets import Dataset, load
from hubkit.evaluation import (
    BayesianTest,
    Comparison,
    Ranking,
    TTest,
    bayesian_t_test,
    compare,
    corrected_t_test,
    rank,
)
from hubkit.hubness import Occurrences, intrinsic_dimension, occurrences, skewness
from hubkit.learn import (
    AKNNClassifier,
    AntiHubDetector,
    AutoKNNClassifier,
    CondensedSelector,
    EditedSelector,
    FRNNClassifier,
    FRNNRegressor,
    FROVOCOClassifier,
    FuzzyKNNClassifier,
    FuzzyRoughFeatureSelector,
    FuzzyRoughSelector,
    HFNNClassifier,
    HIKNNClassifier,
    HubClustering,
    HubnessRegressor,
    HWKNNClassifier,
    InsightSelector,
    KeptColumns,
    KNNClassifier,
    NeighborClassifier,
    NHBNNClassifier,
    NWKNNClassifier,
    OneClassNeighbors,
    classifier,
    predict_file,
)
from hubkit.neighbors import (
    DTW,
    HEOM,
    HVDM,
    DaskExact,
    FaissHNSW,
    Gower,
    GraphCache,
    Hnswlib,
    Index,
    Minkowski,
    NeighborGraph,
    NNDescent,
    neighbor_graph,
)
from hubkit.preprocessing import BlockScaler, Centering, FNorm
from hubkit.reduction import (
    CSLS,
    ICDM,
    NICDM,
    NNN,
    DisSimLocal,
    InvertedSoftmax,
    LocalScaling,
    MutualProximityEmpirical,
    MutualProximityGaussian,
    Reducer,
    SimCos,
    SimHub,
    Sinkhorn,
    reducer,
)
from hubkit.retrieval import Audit, AuditChange, Correction, audit, distinct_rows
from hubkit.search import NeighborsTransformer

__all__ = [
    "CSLS",
    "DTW",
    "HEOM",
    "HVDM",
    "ICDM",
    "NICDM",
    "NNN",
    "AKNNClassifier",
    "Analysis",
    "AntiHubDetector",
    "Audit",
    "AuditChange",
    "AutoKNNClassifier",
    "BayesianTest",
    "BlockScaler",
    "Centering",
    "Comparison",
    "CondensedSelector",
    "Correction",
    "DaskExact",
    "Dataset",
    "DisSimLocal",
    "EditedSelector",
    "FNorm",
    "FRNNClassifier",
    "FRNNRegressor",
    "FROVOCOClassifier",
    "FaissHNSW",
    "FuzzyKNNClassifier",
    "FuzzyRoughFeatureSelector",
    "FuzzyRoughSelector",
    "Gower",
    "GraphCache",
    "HFNNClassifier",
    "HIKNNClassifier",
    "HWKNNClassifier",
    "Hnswlib",
    "HubClustering",
    "HubkitWarning",
    "HubnessRegressor",
    "Index",
    "InsightSelector",
    "InvertedSoftmax",
    "KNNClassifier",
    "KeptColumns",
    "LocalScaling",
    "Minkowski",
    "MutualProximityEmpirical",
    "MutualProximityGaussian",
    "NHBNNClassifier",
    "NNDescent",
    "NWKNNClassifier",
    "NeighborClassifier",
    "NeighborGraph",
    "NeighborsTransformer",
    "Occurrences",
    "OneClassNeighbors",
    "Ranking",
    "Reducer",
    "SimCos",
    "SimHub",
    "Sinkhorn",
    "TTest",
    "__version__",
    "analyze",
    "audit",
    "bayesian_t_test",
    "classifier",
    "compare",
    "corrected_t_test",
    "distinct_rows",
    "intrinsic_dimension",
    "load",
    "neighbor_graph",
    "occurrences",
    "predict_file",
    "rank",
    "reducer",
    "skewness",
]

for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__  # so that pickles hold the public name
_old_pickles.install()


def __getattr__(name: str) -> ModuleType:
    # Importing the plots loads matplotlib, so it waits until they are asked for.
    if name == "plots":
        return importlib.import_module("hubkit.plots")
    raise AttributeError(f"module 'hubkit' has no attribute {name!r}")
