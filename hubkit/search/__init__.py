"""A search as its keywords specify it, and the estimators that hold one."""

from hubkit.search._transformer import NeighborsTransformer

__all__ = [
    "NeighborsTransformer",
]
