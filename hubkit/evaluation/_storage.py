"""The saved form of a comparison: one JSON document."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from hubkit._core import PathLike, check_format_version
from hubkit.evaluation._integrity import check_tables
from hubkit.scores import Score

FORMAT = "hubkit-comparison"
FORMAT_VERSION = 2
_TABLES = ("scores", "datasets", "choices", "predictions")
_RECORDS = {"methods": dict, "settings": dict, "versions": dict, "notes": list}
# Since version 2. A file may lack any of these.
_OPTIONAL_RECORDS = {"score_facts": dict, "call": str}
_OPTIONAL_TABLES = ("pooled_scores", "reordered_scores", "missed_classes")
_DTYPES = {"integer": "int64", "optional_integer": "Int64", "number": "float64", "any": "object"}


def to_json(fields: dict[str, Any]) -> str:
    """Return the text for a comparison's fields. Every float keeps all its bits."""
    document: dict[str, Any] = {"format": FORMAT, "format_version": FORMAT_VERSION}
    document |= {name: fields[name] for name in _RECORDS | _OPTIONAL_RECORDS}
    tables = {name: fields[name] for name in _TABLES + _OPTIONAL_TABLES}
    document |= {name: _encode_table(table) for name, table in tables.items()}
    document |= {"n_rows": {name: len(t) for name, t in tables.items() if t is not None}}
    return json.dumps(document, allow_nan=False) + "\n"


def read_fields(path: PathLike) -> dict[str, Any]:
    """Return the fields of the comparison saved at `path`."""
    remedy = "give a file written by Comparison.save or by hubkit compare"
    try:
        document = json.loads(Path(path).expanduser().read_bytes())
    except ValueError:
        raise ValueError(f"{path} is not complete JSON; {remedy}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved comparison; {remedy}.")
    check_format_version(path, document.get("format_version"), FORMAT_VERSION)
    try:
        tables = {name: _decode_table(document[name]) for name in _TABLES}
        tables |= {name: _decode_table(document.get(name)) for name in _OPTIONAL_TABLES}
        fields: dict[str, Any] = tables | {name: document[name] for name in _RECORDS}
        given = {k: kind for k, kind in _OPTIONAL_RECORDS.items() if document.get(k) is not None}
        fields |= {name: document[name] for name in given}
        for name, kind in (_RECORDS | given).items():
            if not isinstance(fields[name], kind):
                raise TypeError(f"{name} is no {kind.__name__}")
        for name, facts in fields.get("score_facts", {}).items():
            Score.from_facts(name, facts)
        check_tables(fields)
        for name, n_rows in document.get("n_rows", {}).items():
            if (table := tables.get(name)) is not None and len(table) != n_rows:
                raise ValueError(f"{name} has {len(table)} rows, not {n_rows}")
        add_exactness(fields["methods"])
    except (ArithmeticError, AttributeError, KeyError, TypeError, ValueError) as error:
        reason = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f"{path} is damaged ({reason}); run the comparison again.") from None
    return fields


def add_exactness(methods: dict[str, dict[str, Any]]) -> None:
    """Complete records of the first release, whose only exact backends had these labels."""
    for record in methods.values():
        backend = record.get("backend")
        record.setdefault("exact", backend and backend.lower().startswith(("exact", "daskexact")))


def column_of(values: list[Any]) -> pd.Series:
    """A column of arbitrary JSON values, built as loading builds it."""
    return pd.Series(values, dtype=object).infer_objects()


def _encode_table(table: pd.DataFrame | None) -> dict[str, Any] | None:
    if table is None:
        return None
    types = {dtype: name for name, dtype in _DTYPES.items()}
    return {
        name: {
            "type": types.get(str(column.dtype), "any"),
            "values": column.astype(object).where(column.notna(), None).tolist(),
        }
        for name, column in table.items()
    }


def _decode_table(columns: dict[str, Any] | None) -> pd.DataFrame | None:
    if columns is None:
        return None
    if len({len(column["values"]) for column in columns.values()}) != 1:
        raise ValueError("columns differ in length")
    return pd.DataFrame(
        {
            name: pd.Series(column["values"], dtype=_DTYPES[column["type"]]).infer_objects()
            for name, column in columns.items()
        }
    )
