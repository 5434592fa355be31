"""Analyses of a data set's hubness."""

from hubkit.analysis._analysis import Analysis
from hubkit.analysis._analyze import (
    DEFAULT_NEIGHBORS,
    analyze,
    backend_words,
    check_column_order,
    search_notes,
)
from hubkit.analysis._survey import Survey, survey
from hubkit.analysis._ties import TieEffects

__all__ = [
    "DEFAULT_NEIGHBORS",
    "Analysis",
    "Survey",
    "TieEffects",
    "analyze",
    "backend_words",
    "check_column_order",
    "search_notes",
    "survey",
]
