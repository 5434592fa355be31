"""Secondary distances that re-rank a graph's candidates."""

from hubkit.reduction._dis_sim_local import DisSimLocal
from hubkit.reduction._inverted_softmax import InvertedSoftmax
from hubkit.reduction._mutual_proximity import MutualProximityEmpirical, MutualProximityGaussian
from hubkit.reduction._reducer import Reducer, candidate_depth, rerank_together, uses_bank
from hubkit.reduction._resolve import REDUCTION_NAMES, ReductionLike, reducer, resolve_reduction
from hubkit.reduction._scaling import CSLS, NICDM, LocalScaling
from hubkit.reduction._shared_neighbors import SimCos, SimHub

__all__ = [
    "CSLS",
    "NICDM",
    "REDUCTION_NAMES",
    "DisSimLocal",
    "InvertedSoftmax",
    "LocalScaling",
    "MutualProximityEmpirical",
    "MutualProximityGaussian",
    "Reducer",
    "ReductionLike",
    "SimCos",
    "SimHub",
    "candidate_depth",
    "reducer",
    "rerank_together",
    "resolve_reduction",
    "uses_bank",
]
