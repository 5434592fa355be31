"""Secondary distances that re-rank a graph's candidates."""

from hubkit.reduction._dis_sim_local import DisSimLocal
from hubkit.reduction._given_lists import drop_lists, fit_to_lists
from hubkit.reduction._icdm import ICDM
from hubkit.reduction._inverted_softmax import InvertedSoftmax
from hubkit.reduction._mutual_proximity import MutualProximityEmpirical, MutualProximityGaussian
from hubkit.reduction._nnn import NNN
from hubkit.reduction._offset_rules import (
    NearestMean,
    OffsetRule,
    SoftMaximum,
    bank_offsets,
    list_offsets,
)
from hubkit.reduction._offsets import check_positive
from hubkit.reduction._reducer import Reducer, candidate_depth, has_offsets, offset_rule, uses_bank
from hubkit.reduction._resolve import REDUCTION_NAMES, ReductionLike, reducer, resolve_reduction
from hubkit.reduction._scaling import CSLS, NICDM, LocalScaling
from hubkit.reduction._shared_neighbors import SimCos, SimHub
from hubkit.reduction._sinkhorn import Sinkhorn
from hubkit.reduction._together import Reranker

__all__ = [
    "CSLS",
    "ICDM",
    "NICDM",
    "NNN",
    "REDUCTION_NAMES",
    "DisSimLocal",
    "InvertedSoftmax",
    "LocalScaling",
    "MutualProximityEmpirical",
    "MutualProximityGaussian",
    "NearestMean",
    "OffsetRule",
    "Reducer",
    "ReductionLike",
    "Reranker",
    "SimCos",
    "SimHub",
    "Sinkhorn",
    "SoftMaximum",
    "bank_offsets",
    "candidate_depth",
    "check_positive",
    "drop_lists",
    "fit_to_lists",
    "has_offsets",
    "list_offsets",
    "offset_rule",
    "reducer",
    "resolve_reduction",
    "uses_bank",
]
