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
from hubkit.datasets.text._cells import (
    ERRORS,
    NO_VALUE,
    has_fraction,
    is_missing,
    parse_cells,
    spell,
)

SUMMARY_NAME = re.compile(r"(?i)(grand )?totals?:?|sum|mean|average")
_PADDED = re.compile("0[0-9]")


def column_values(table: RawTable, column: int, as_written: bool = False) -> NDArray[Any]:
    """A column as numbers where they say it all, and otherwise as text.

    Unless `as_written`, whole numbers such as +1 and 1.0 are spelt 1.
    """
    if column in table.declared:  # there a quoted '?' is a value
        return table.strings(column)
    if column not in table.spellings:
        return _cells(table, column) if column in table.text else table.column(column)
    codes, distinct = pd.factorize(table.spellings[column])
    values = np.array([*(distinct if as_written else _respelt(distinct)), ""], object)[codes]
    if (codes < 0).any():
        values[codes < 0] = _cells(table, column)[codes < 0]
    return values


def _cells(table: RawTable, column: int) -> NDArray[Any]:
    codes, distinct = table.factor(column)
    return np.array([*("" if word in NO_VALUE else word for word in distinct), ""], object)[codes]


def _numbers(distinct: NDArray[Any]) -> NDArray[np.float64]:
    return parse_cells(np.array(list(map(str, distinct)), object))


def _respelt(distinct: NDArray[Any]) -> list[str]:
    """Programs write one whole number as 1, +1 or 1.0, but 01, or 1.00 beside 1.0, is a code."""
    words, numbers = list(map(str, distinct)), _numbers(distinct)
    dotted = numbers[["." in word for word in words]]
    if has_fraction(numbers).any() or len(set(dotted)) < len(dotted):
        return words
    pairs = zip(words, numbers.tolist(), strict=True)
    return [spell(n) if "." in word or word[0] in "+-" else word for word, n in pairs]


def twins(values: NDArray[Any]) -> list[str]:
    """Two spellings of one number, such as 1.1 and 1.10, if all values are numbers."""
    if values.dtype != object:
        return []
    distinct = pd.unique(values)
    numbers = _numbers(distinct)
    if np.isnan(numbers).any() or len(pd.unique(numbers)) == len(numbers):
        return []
    first: dict[float, str] = {}
    for word, number in zip(_respelt(distinct), numbers.tolist(), strict=True):
        if abs(number) < 2**53 and first.setdefault(number, word) != word:
            return [first[number], word]
    return []


def missing_rows(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return ~np.isfinite(values) if values.dtype.kind == "f" else np.zeros(len(values), bool)
    codes, distinct = pd.factorize(values)
    words = [word for word in distinct[np.isnan(_numbers(distinct))] if isinstance(word, str)]
    # NA is a label, but among numbers NaN is how a gap is written.
    gaps = {"", *words} if {word.lower() for word in words} <= {"", "nan"} else {"", *ERRORS}
    return np.array([*(word in gaps for word in distinct), True])[codes]


def check_present(values: NDArray[Any], what: str, place: Callable[[int], str]) -> None:
    if len(rows := np.flatnonzero(missing_rows(values))):
        more = f", and in {len(rows) - 1} more" if len(rows) > 1 else ""
        error = f" ({values[rows[0]]})" if values[rows[0]] in ERRORS else ""
        raise ValueError(
            f"{place(rows[0])}: the {what} is missing{error}{more}; fill it in or remove the row."
        )


def _as_text(values: NDArray[Any]) -> NDArray[Any]:
    codes, distinct = pd.factorize(values)
    return np.array(list(map(str, distinct)), object)[codes]


def settle(values: NDArray[Any]) -> NDArray[Any]:
    """Give values their plainest type: integers, else floats, else text."""
    if values.dtype == object:
        codes, distinct = pd.factorize(values)
        numbers = _numbers(distinct)
        if np.isnan(numbers).any() or (np.abs(numbers) >= 2**53).any():
            return _as_text(values)
        values = numbers[codes]
    if values.dtype.kind == "f" and (np.abs(values) <= 2**53).all() and not (values % 1).any():
        return values.astype(np.int64)
    return values.astype(np.int64) if values.dtype.kind in "iu" and values.itemsize < 8 else values


def settle_ids(ids: NDArray[Any]) -> NDArray[Any]:
    """Ids are numbers only if they would then be written as they were."""
    settled = settle(ids)
    if ids.dtype != object or settled.dtype == object:
        return settled
    for numbers in (settled, settled.astype(float)):
        if list(map(str, numbers.tolist())) == ids.tolist():
            return numbers
    return _as_text(ids)


def settle_groups(source: str, groups: NDArray[Any]) -> NDArray[Any]:
    is_padded = groups.dtype == object and any(_PADDED.match(str(g)) for g in pd.unique(groups))
    if _warn_of_twins(source, "groups", groups) or is_padded:
        return _as_text(groups)
    return settle(groups)


def settle_labels(
    source: str, labels: NDArray[Any], like: NDArray[Any] | None = None
) -> NDArray[Any]:
    """Labels are text if those of `like` are, even where there are only such as "1"."""
    if like is not None:
        return as_words(labels) if like.dtype == object else settle(labels)
    settled = settle(labels)
    if settled.dtype.kind == "f":  # a regression target, unless its values repeat as classes do
        n_rows = len(labels)
        if len(pd.unique(settled)) > max(3, min(n_rows / 2, 30), n_rows / 10):
            return settled
    return _as_text(labels) if _warn_of_twins(source, "labels", labels) else settled


def _warn_of_twins(source: str, what: str, values: NDArray[Any]) -> bool:
    if pair := twins(values):
        warn(
            f"{source}: the {what} {quoted(pair[0])} and {quoted(pair[1])} are equal as numbers, "
            f"so all {what} stay text; if they are the same, correct the file."
        )
    return bool(pair)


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
    rows = np.flatnonzero(np.isnan(_numbers(distinct))[codes])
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
