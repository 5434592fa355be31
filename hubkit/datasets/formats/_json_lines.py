"""JSON Lines: a record, or a bare vector, on each line."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hubkit.datasets._open import naming, open_text
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._embeddings import embedding_tables, names_vectors
from hubkit.datasets.formats._frames import table_of_frame

JSON_LINES = (".jsonl", ".ndjson")
_QUOTED_FRACTION = re.compile(r"-?[0-9]+(\.[0-9]+|(\.[0-9]+)?[eE][-+]?[0-9]+)")


def read_json_lines(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    return read_json_parts([path], options)


def read_json_parts(parts: Sequence[Path], options: LoadOptions) -> Iterator[RawTable]:
    """All records are read at once, since any of them may bring a new key."""
    frame = frame_of_records([each for part in parts for each in records(part, options)])
    if names_vectors(frame, options):
        yield from embedding_tables([frame], options)
    elif len(frame):
        table = table_of_frame(frame, keep_categories=False)
        table.lines, table.line_word = np.arange(len(frame)) + 1, "row"
        yield table


def records(path: Path, options: LoadOptions) -> Iterator[dict[str, Any]]:
    with naming(path.name), open_text(path, options.encoding) as stream:
        for number, line in enumerate(stream, 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError) as error:
                raise ValueError(
                    f"line {number} is not JSON ({getattr(error, 'msg', 'it nests too deeply')}); "
                    "give one whole record on each line."
                ) from None
            if not isinstance(record, dict | list):
                raise ValueError(f"line {number} is a single value, not a record or a vector.")
            yield dict(_fields(record if isinstance(record, dict) else {"vector": record}))


def frame_of_records(rows: list[dict[str, Any]]) -> pd.DataFrame:
    # As objects first, or one gap would round a column of long whole numbers.
    return pd.DataFrame(rows, dtype=object).infer_objects()


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Nested keys are joined with dots. A list of numbers is an array, and any other is text."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield prefix + key, value
        elif value and (kinds := set(map(type, value))) <= {int, float, type(None)}:
            yield prefix + key, np.array(value, None if kinds == {int} else float)
        elif len(value) > 1 and all(_QUOTED_FRACTION.fullmatch(str(each)) for each in value):
            yield prefix + key, np.array(value, float)
        else:
            yield prefix + key, json.dumps(value, ensure_ascii=False)
