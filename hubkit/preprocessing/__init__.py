"""Imputation, scaling and transformers of vectors."""

from hubkit.preprocessing._block_scaler import BlockScaler
from hubkit.preprocessing._preparation import Preparation
from hubkit.preprocessing._steps import (
    IMPUTATIONS,
    SCALINGS,
    FoldImputer,
    check_step,
    is_our_step,
    missing_per_column,
    preprocess,
    preprocessing_steps,
    take_rows,
)
from hubkit.preprocessing._vectors import Centering, FNorm

__all__ = [
    "IMPUTATIONS",
    "SCALINGS",
    "BlockScaler",
    "Centering",
    "FNorm",
    "FoldImputer",
    "Preparation",
    "check_step",
    "is_our_step",
    "missing_per_column",
    "preprocess",
    "preprocessing_steps",
    "take_rows",
]
