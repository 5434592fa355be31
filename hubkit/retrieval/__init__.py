"""The audit of an embedding search, its trials and its corrections."""

from hubkit.retrieval._audit import audit
from hubkit.retrieval._copies import distinct_rows
from hubkit.retrieval._correction import Correction
from hubkit.retrieval._inputs import VectorFile
from hubkit.retrieval._methods import EXPORTED, WITH_OFFSETS
from hubkit.retrieval._result import Audit

__all__ = [
    "EXPORTED",
    "WITH_OFFSETS",
    "Audit",
    "Correction",
    "VectorFile",
    "audit",
    "distinct_rows",
]
