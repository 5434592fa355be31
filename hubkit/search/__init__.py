"""A search as its keywords specify it, the searcher fitted from it, and estimators that search."""

from hubkit.search._heavy_ties import SAMPLED_LISTS, heavily_tied
from hubkit.search._spec import Searcher, SearchEstimator, SearchSpec
from hubkit.search._transformer import NeighborsTransformer
from hubkit.search._wrapped import input_metric, set_nominal

__all__ = [
    "SAMPLED_LISTS",
    "NeighborsTransformer",
    "SearchEstimator",
    "SearchSpec",
    "Searcher",
    "heavily_tied",
    "input_metric",
    "set_nominal",
]
