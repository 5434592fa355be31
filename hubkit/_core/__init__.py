"""Plumbing that every other package may use."""

from hubkit._core._arrays import Arrays, read_arrays, write_arrays
from hubkit._core._checks import check_choice, check_count, encode_column
from hubkit._core._describe import INCIDENTAL, CodeWriter, as_json, as_text, one_line, record_call
from hubkit._core._files import (
    PathLike,
    atomic_write,
    check_format_version,
    csv_text,
    is_stream,
    write_csv,
    write_text,
)
from hubkit._core._hashing import content_hash
from hubkit._core._jit import intrinsic, kernel
from hubkit._core._memory import check_fits_in_memory, fits_in_memory
from hubkit._core._named import Named, named_list, named_text, parameter_text
from hubkit._core._pickling import UPGRADES, Picklable, State, is_ours, new_object, picklable_class
from hubkit._core._rounding import varies
from hubkit._core._row_view import RowView, take_rows
from hubkit._core._source import SOURCE_HASH, check_workers, submit_checked
from hubkit._core._threads import blocks, run_faiss, run_tasks, thread_count
from hubkit._core._types import Booleans, DaskClient, Floats, Integers, Matrix, Seed
from hubkit._core._version import VERSION
from hubkit._core._warnings import HubkitWarning, warn
from hubkit._core._words import counted, listed, percent, printable, quoted

__all__ = [
    "INCIDENTAL",
    "SOURCE_HASH",
    "UPGRADES",
    "VERSION",
    "Arrays",
    "Booleans",
    "CodeWriter",
    "DaskClient",
    "Floats",
    "HubkitWarning",
    "Integers",
    "Matrix",
    "Named",
    "PathLike",
    "Picklable",
    "RowView",
    "Seed",
    "State",
    "as_json",
    "as_text",
    "atomic_write",
    "blocks",
    "check_choice",
    "check_count",
    "check_fits_in_memory",
    "check_format_version",
    "check_workers",
    "content_hash",
    "counted",
    "csv_text",
    "encode_column",
    "fits_in_memory",
    "intrinsic",
    "is_ours",
    "is_stream",
    "kernel",
    "listed",
    "named_list",
    "named_text",
    "new_object",
    "one_line",
    "parameter_text",
    "percent",
    "picklable_class",
    "printable",
    "quoted",
    "read_arrays",
    "record_call",
    "run_faiss",
    "run_tasks",
    "submit_checked",
    "take_rows",
    "thread_count",
    "varies",
    "warn",
    "write_arrays",
    "write_csv",
    "write_text",
]
