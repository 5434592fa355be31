"""Results for programs: CSV that holds no formula, and JSON that holds no NaN."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

_LARGEST_FULL_CONFUSIONS = 1000  # classes


def with_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Make a column of an index of row numbers."""
    return frame.reset_index(names="row")


def matrix_record(counts: pd.DataFrame | None) -> dict[str, Any] | None:
    if counts is None:
        return None
    return {
        "rows": counts.index.name,
        "columns": counts.columns.name,
        "classes": counts.index.tolist(),
        "counts": counts.to_numpy(),
    }


def confusion_record(classes: pd.Index, counts: sparse.coo_array) -> dict[str, Any]:
    """As `matrix_record`, but of many classes only the pairs that occur."""
    record = {"rows": "label", "columns": "predicted", "classes": classes.tolist()}
    if len(classes) <= _LARGEST_FULL_CONFUSIONS:
        return record | {"counts": counts.toarray()}
    return record | {"pairs": np.column_stack([counts.row, counts.col, counts.data])}


def json_text(record: object) -> str:
    return json.dumps(_json_value(record), indent=2, allow_nan=False) + "\n"


def _json_value(value: object) -> object:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    return None if pd.isna(value) else str(value)
