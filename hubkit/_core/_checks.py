"""Checks on arguments, worded the same way everywhere."""

import contextlib
from collections.abc import Collection
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil
from numpy.typing import NDArray

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value` if it is a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value!r}.")
    return int(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}; got {value!r}.")
    return value


def encode_column(name: str, values: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Return the sorted distinct values of labels or groups, and each row's position in them."""
    column = np.asarray(values)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.shape != (n_rows,):
        raise ValueError(
            f"{name} has shape {column.shape} but there are {n_rows} rows; give one value per row."
        )
    # NumPy turns a NaN in a list of strings into the word "nan".
    as_given = np.asarray(values, dtype=object) if isinstance(values, list | tuple) else column
    missing = np.flatnonzero(pd.isna(as_given))
    if len(missing):
        raise ValueError(f"{name} is missing in row {missing[0]}; fill it in or drop the row.")
    try:
        distinct, codes = np.unique(column, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes text and numbers; convert it with astype(str).") from None
    return distinct, codes.astype(np.int64, copy=False)


def fits_in_memory(n_bytes: int) -> bool:
    """Whether this process could hold an array of this size."""
    return n_bytes < 2**26 or n_bytes <= _memory_limit()


def check_fits_in_memory(what: str, n_bytes: int, remedy: str) -> None:
    """Refuse, before any work is done, an array that this process could not hold."""
    if not fits_in_memory(n_bytes):
        limit = _memory_limit()
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, but only {limit / 1e9:,.1f} GB of memory is "
            f"available; {remedy}."
        )


def _memory_limit() -> int:
    limits = [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        used = process.memory_info()
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) > 0:
                limits.append(max(0, limit - taken))
    # In a container psutil sees the host's memory, and going past the limit kills the process.
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # there is no such file, or it says "max"
            limits.append(int(Path(path).read_text()))
    return int(min(limits))
