"""A search as its keywords specify it, the searcher fitted from it, and estimators that search."""

from hubkit.search._spec import Searcher, SearchEstimator, SearchSpec
from hubkit.search._transformer import NeighborsTransformer

__all__ = ["NeighborsTransformer", "SearchEstimator", "SearchSpec", "Searcher"]
