"""The saved form of an audit: one .npz file, with a JSON record and no pickle."""

import json
from typing import Any

import numpy as np
import pandas as pd

from hubkit._core import Arrays, PathLike, read_arrays, warn, write_arrays
from hubkit.retrieval._correction import Correction
from hubkit.retrieval._relevance import SCORES

FORMAT = "hubkit-audit"
FORMAT_VERSION = 1
# Each table, with the columns that it cannot do without.
_TABLES = {
    "hubs": ["id", "occurrences"],
    "duplicates": ["id", "copies"],
    "items": ["id", "copy_of", "occurrences", "hub"],
    "queries": ["id", "copy_of", "part"],
    "trials": ["reduction"],
    "offsets": [],
}


def write_fields(path: PathLike, fields: dict[str, Any]) -> None:
    """Store an audit's fields. Numbers go in arrays, and everything else in the record."""
    arrays: Arrays = {}
    record = {key: value for key, value in fields.items() if key not in (*_TABLES, "corrections")}
    record["tables"] = {name: _encode_table(fields[name], name, arrays) for name in _TABLES}
    record["corrections"] = {}
    for label, correction in fields["corrections"].items():
        try:
            parts = correction._to_arrays()
        except ValueError as error:
            warn(f"The audit is saved without its corrections. {error}")
            break
        record["corrections"][label] = {key: _add(arrays, part) for key, part in parts.items()}
    arrays["record"] = np.frombuffer(json.dumps(record, default=_plain).encode(), np.uint8)
    write_arrays(path, FORMAT, FORMAT_VERSION, arrays)


def read_fields(path: PathLike, names: set[str]) -> dict[str, Any]:
    """Return the fields of the audit that is saved at `path`, which must have these `names`."""
    arrays = read_arrays(path, FORMAT, FORMAT_VERSION, "a saved audit")
    try:
        fields: dict[str, Any] = json.loads(arrays["record"].tobytes())
        tables = fields.pop("tables")
        fields |= {name: _decode_table(tables[name], name, arrays) for name in _TABLES}
        fields["corrections"] = {
            label: Correction._from_arrays({key: arrays[at] for key, at in parts.items()})
            for label, parts in fields["corrections"].items()
        }
        if odd := names ^ fields.keys():
            raise KeyError(min(odd))
        _check_whole(fields)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged ({error!r}); run the audit again.") from None
    return fields


def _check_whole(fields: dict[str, Any]) -> None:
    items, queries = fields["items"], fields["queries"]
    for name, needed in _TABLES.items():
        if fields[name][[column for column in needed if column != "id"]].isna().any(axis=None):
            raise ValueError(f"{name} has gaps")
        fields[name][needed]
    if "overlap" in queries:  # an audit of the first release has no figures for each query
        queries[[name for name in SCORES if name in fields["measures"]]]
    sizes = fields["n_items"], fields["n_items"], fields["n_queries"] or fields["n_items"]
    if (len(items), len(fields["offsets"]), len(queries)) != sizes:
        raise ValueError("rows are missing")
    if set(items["copy_of"][items["hub"]]) != set(fields["hubs"].index):
        raise ValueError("hubs and items disagree")
    if not np.isfinite(fields["offsets"].to_numpy(float)).all():
        raise ValueError("an offset is not a number")


def _add(arrays: Arrays, array: Any) -> str:
    """Store an array once, since corrections share their bank. Return its key."""
    for key, known in arrays.items():
        if known.dtype == array.dtype and np.array_equal(known, array):
            return key
    key = f"part{len(arrays)}"
    arrays[key] = array
    return key


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)


def _encode_table(table: pd.DataFrame, name: str, arrays: Arrays) -> list[dict[str, Any]]:
    arrays[f"{name}.index"] = table.index.to_numpy(np.int64)
    columns = []
    for at, (heading, column) in enumerate(table.items()):
        columns.append({"name": heading})
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            arrays[f"{name}.{at}"] = column.to_numpy()
        else:
            columns[-1] |= {"values": column.tolist(), "is_text": column.dtype != object}
    return columns


def _decode_table(columns: list[dict[str, Any]], name: str, arrays: Arrays) -> pd.DataFrame:
    index = pd.Index(arrays[f"{name}.index"])
    if np.array_equal(index, np.arange(len(index))):
        index = pd.RangeIndex(len(index))
    table = pd.DataFrame(index=index)
    for at, column in enumerate(columns):
        if "values" in column:
            values = pd.Series(column["values"], index, object)
            table[column["name"]] = values.astype(str) if column["is_text"] else values
        else:
            table[column["name"]] = arrays[f"{name}.{at}"]
    return table
