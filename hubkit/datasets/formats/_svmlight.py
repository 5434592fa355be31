"""The sparse text format of LIBSVM and svmlight."""

import io
import re
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from hubkit._core import quoted
from hubkit.datasets._open import text_blocks
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import clean

_ROW = re.compile(r"(?:[^\s:;]+\s+)?(?:qid:\S+\s+)?[0-9]+:[^\s:,;]+(?:\s+[0-9]+:\S+)*")


def _content(line: str) -> str:
    return clean(line.partition("#")[0])


def is_svmlight(head: list[str], options: LoadOptions) -> bool:
    if options.sep:
        return False
    # A row of zeros is a bare label, which says nothing about the format.
    lines = [line for line in map(_content, head[:50]) if len(line.split(None, 1)) > 1]
    return 2 * sum(1 for line in lines if _ROW.fullmatch(line)) > len(lines)


def read_svmlight(stream: IO[str]) -> Iterator[RawTable]:
    has_labels = None
    for start, text in text_blocks(stream, 1):
        numbers, labels, rows = [], [], []
        for number, line in enumerate(map(_content, text.split("\n")), start):
            if not line:
                continue
            first, *rest = line.split(None, 1)
            has_labels = ":" not in first if has_labels is None else has_labels
            if has_labels and (":" in first or "," in first):
                raise ValueError(f"line {number} starts with {quoted(first)}, not with one label.")
            numbers.append(number)
            labels.append(first)
            rows.append("".join(rest) if has_labels else line)
        if rows:
            table = RawTable(_parse(rows, numbers), lines=np.array(numbers))
            table.is_matrix = table.is_open_ended = True
            table.beside = {"y": np.array(labels, object)} if has_labels else {}
            yield table


def _parse(rows: list[str], line_numbers: list[int]) -> Any:
    from sklearn.datasets import load_svmlight_file

    text = "".join(f"0 {row}\n" for row in rows).encode()
    try:
        matrix = load_svmlight_file(io.BytesIO(text), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(rows) > 1:  # scikit-learn does not say where
            middle = len(rows) // 2
            _parse(rows[:middle], line_numbers[:middle])
            _parse(rows[middle:], line_numbers[middle:])
        raise ValueError(
            f"line {line_numbers[0]} is not a label and index:value pairs in rising order "
            f"({str(error)[:80]}); correct or remove it."
        ) from None
    return matrix
