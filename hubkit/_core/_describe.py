"""Parameters as text and as JSON, for the record of a run."""

import math
import re
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


def one_line(value: Any) -> str:
    """A repr without line breaks or memory addresses."""
    if callable(value) and hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def plain(value: Any) -> Any:
    """Return `value` as JSON can hold it. An estimator becomes its class and parameters."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, BaseEstimator):
        return {"class": type(value).__name__, "parameters": plain(value.get_params(deep=False))}
    return one_line(value)


def label(value: Any) -> str | None:
    """A short text for a setting that is a name or an object."""
    return value if value is None or isinstance(value, str) else one_line(value)
