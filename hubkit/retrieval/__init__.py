"""The audit of an embedding search, its trials and its corrections."""

from hubkit.retrieval._audit import audit
from hubkit.retrieval._change import AuditChange, check_conditions, severe_failure
from hubkit.retrieval._copies import distinct_rows
from hubkit.retrieval._correction import Correction
from hubkit.retrieval._lists import holds_lists
from hubkit.retrieval._methods import EXPORTED, WITH_OFFSETS
from hubkit.retrieval._result import Audit
from hubkit.retrieval._sources import open_vectors

__all__ = [
    "EXPORTED",
    "WITH_OFFSETS",
    "Audit",
    "AuditChange",
    "Correction",
    "audit",
    "check_conditions",
    "distinct_rows",
    "holds_lists",
    "open_vectors",
    "severe_failure",
]
