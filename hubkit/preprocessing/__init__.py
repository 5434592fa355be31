"""Imputation, scaling and transformers of vectors."""

from hubkit.preprocessing._block_scaler import BlockScaler
from hubkit.preprocessing._pipeline import (
    IMPUTATIONS,
    SCALINGS,
    DeviationScaler,
    Preprocessor,
    RangeScaler,
    StepLike,
    check_features,
    check_preprocessing,
    count_imputed,
    preparation_key,
    preprocessing_steps,
    steps_for,
)
from hubkit.preprocessing._vectors import Centering, FNorm

__all__ = [
    "IMPUTATIONS",
    "SCALINGS",
    "BlockScaler",
    "Centering",
    "DeviationScaler",
    "FNorm",
    "Preprocessor",
    "RangeScaler",
    "StepLike",
    "check_features",
    "check_preprocessing",
    "count_imputed",
    "preparation_key",
    "preprocessing_steps",
    "steps_for",
]
