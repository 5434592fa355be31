"""The values of labels, ids and groups."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import counted, listed, quoted, warn
from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import NO_VALUE, is_missing, spell, to_number

SUMMARY_NAME = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average")


def column_values(table: RawTable, column: int) -> NDArray[Any]:
    """A column as numbers where it has nothing else, and otherwise as text."""
    if column in table.declared:  # there a quoted '?' is a value
        return table.strings(column)
    if column not in table.text:
        return table.column(column)
    codes, distinct = table.factor(column)
    return np.array([*("" if word in NO_VALUE else word for word in distinct), ""], object)[codes]


def missing_rows(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    codes, distinct = pd.factorize(values)
    words = [word for word in distinct if isinstance(word, str) and np.isnan(to_number(word))]
    # NA is a label, but among numbers NaN is how a gap is written.
    gaps = ["", *words] if {word.lower() for word in words} <= {"", "nan"} else [""]
    return np.array([*(word in gaps for word in distinct), True])[codes]


def check_present(values: NDArray[Any], what: str, place: Callable[[int], str]) -> None:
    if len(rows := np.flatnonzero(missing_rows(values))):
        more = f", and in {len(rows) - 1} more" if len(rows) > 1 else ""
        raise ValueError(
            f"{place(rows[0])}: the {what} is missing{more}; fill it in or remove the row."
        )


def settle(values: NDArray[Any], keep_spelling: bool = False) -> NDArray[Any]:
    """Give labels their plainest type: integers, else floats, else text."""
    if values.dtype == object:
        codes, distinct = pd.factorize(values)
        words = [str(word) for word in distinct]
        numbers = np.array([to_number(word) for word in words])
        is_lossy = np.isnan(numbers).any() or (np.abs(numbers) >= 2**53).any()
        if is_lossy or (keep_spelling and words != [spell(n) for n in numbers.tolist()]):
            return np.array(words, object)[codes]
        values = numbers[codes]
    if values.dtype.kind == "f" and (np.abs(values) <= 2**53).all() and not (values % 1).any():
        return values.astype(np.int64)
    return values.astype(np.int64) if values.dtype.kind in "iu" and values.itemsize < 8 else values


def settle_labels(labels: NDArray[Any], like: NDArray[Any] | None = None) -> NDArray[Any]:
    """Labels are text if those of `like` are, even where there are only such as "1"."""
    if like is not None and like.dtype == object:
        return as_words(labels)
    return settle(labels, keep_spelling=like is None and _has_padded_twins(labels))


def _has_padded_twins(labels: NDArray[Any]) -> bool:
    """01 and 1 may be two codes, where 1.0, +1 and 1 are one number."""
    words = {str(label) for label in pd.unique(labels)} if labels.dtype == object else set()
    return any(w.isdigit() and w[0] == "0" and w.lstrip("0") in words for w in words)


def as_words(values: NDArray[Any]) -> NDArray[Any]:
    return values if values.dtype == object else settle(values).astype(str).astype(object)


def check_no_summary_row(table: RawTable, values: dict[str, NDArray[Any]]) -> None:
    """Without labels the ids may be words, and "total" is one."""
    if "ids" in values and "y" in values and SUMMARY_NAME.fullmatch(str(values["ids"][-1])):
        raise ValueError(
            f"{table.place(table.n_rows - 1)}: the row {quoted(values['ids'][-1])} looks like a "
            "summary of the others; remove or rename it."
        )


def check_no_stray_label(labels: NDArray[Any], place: Callable[[int], str]) -> None:
    """One word among numbered classes is a typo, where several are a class."""
    if labels.dtype != object or len(labels) <= 20:
        return
    codes, distinct = pd.factorize(labels)
    words = [at for at, label in enumerate(distinct) if np.isnan(to_number(str(label)))]
    rows = np.flatnonzero(np.isin(codes, words))
    if len(rows) == 1 and not is_missing(labels[rows[0]]):
        raise ValueError(
            f"{place(rows[0])}: the label {quoted(labels[rows[0]])} is the only one that is not a "
            "number; correct it, or if that line names the columns pass header=True."
        )


def lookalikes(where: str, values: NDArray[Any]) -> list[str]:
    """Return values that differ only as hid and hId do. Warn where one is rare, as a typo is."""
    spellings = defaultdict(list)
    for value, size in pd.Series(values, dtype=object).value_counts().items():
        plain = unicodedata.normalize("NFKC", str(value)).casefold().rstrip(".")
        spellings[" ".join(plain.split())].append((quoted(value), size))
    alike = [group for group in spellings.values() if len(group) > 1]
    for (usual, n_usual), *_, (rare, n_rare) in alike:
        if 3 * n_rare <= n_usual:
            warn(
                f"{where} has {rare} in {counted(n_rare, 'row')} and {usual} in {n_usual}. "
                "They stay distinct; if they are the same, correct the file."
            )
    return [" and ".join(sorted(value for value, _ in group)) for group in alike]


def warn_of_new_labels(source: str, labels: NDArray[Any], known: set[Any]) -> None:
    """Add them to `known`, so that each is reported once. Fractions are not classes."""
    if labels.dtype.kind != "f" and (new := set(labels.tolist()) - known):
        names = listed(sorted(map(quoted, new)), 3)
        warn(f"{source}: only the test file has the label {names}.")
        known |= new


def label_notes(source: str, y: NDArray[Any]) -> list[str]:
    if y.dtype != object:
        return []
    notes = []
    if alike := lookalikes(f"{source}: the label", y):
        notes.append(f"labels kept distinct: {listed(alike, 2)}")
    codes, labels = pd.factorize(y)
    if gaps := [quoted(label) for label in labels if is_missing(label)]:
        notes.append(f"{listed(gaps)} read as a class")
    single = [quoted(label) for label in labels[np.bincount(codes) == 1]]
    if single and len(y) > 20:
        notes.append(f"only one row of class {listed(single, 3)}")
    return notes
