"""A search as its keywords specify it, the searcher fitted from it, and estimators that search."""

from hubkit.search._spec import Searcher, SearchEstimator, SearchSpec
from hubkit.search._transformer import NeighborsTransformer
from hubkit.search._wrapped import input_metric, set_nominal

__all__ = [
    "NeighborsTransformer",
    "SearchEstimator",
    "SearchSpec",
    "Searcher",
    "input_metric",
    "set_nominal",
]
