"""Which column is the label."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from hubkit._core import listed
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._ids import is_id_name
from hubkit.datasets.columns._values import check_no_stray_label, check_present, column_values
from hubkit.datasets.text._cells import NO_VALUE, has_fraction

# The one flag that the library names: a guess is undone alike in Python and in every command.
LABEL_OPTION = "label= (--label)"


class LabelError(ValueError):
    """Labels that cannot serve, which may be because the wrong column was taken for them."""


@contextmanager
def explaining_guess(
    guessed_label: str | None, kind: type[ValueError] = LabelError
) -> Iterator[None]:
    """Add to an error of this kind that the label was a guess, if it was."""
    try:
        yield
    except kind as error:
        if guessed_label is None:
            raise
        raise ValueError(
            f"{error} The label was only guessed to be {guessed_label}; name another with "
            f"{LABEL_OPTION}."
        ) from None


def choose_label(table: RawTable, taken: Collection[int], required: bool) -> tuple[int | None, str]:
    """Return the label's column, if there is one, and a note on how it was found."""
    if table.is_matrix:
        return _label_of_matrix(table, taken)
    free = [j for j in range(table.width) if j not in taken]
    named = named_like_labels(table, free)
    if table.label is not None and table.label not in taken:
        if not required or _is_named_classes(table, table.label):
            # In a sparse file these names are words that were counted.
            others = named if isinstance(table.numbers, np.ndarray) else []
            return table.label, _choice(table, table.label, others)
        raise _not_classes(table, table.label, taken)
    if named:
        if len(named) > 1 and table.name(named[0]) == table.name(named[1]):
            table.find("label", table.name(named[0]))
        may_be_feature = table.name(named[0]).casefold() == "y"  # a coordinate
        if _is_classes(table, named[0], is_named=True) or not (required or may_be_feature):
            return named[0], _choice(table, named[0], named)
        if required:
            raise _not_classes(table, named[0], taken)
    last = next((j for j in reversed(free) if not is_empty(table, j)), None)
    if last is None:
        raise ValueError("every column is empty or left out.")
    if last not in table.in_lists and len(free) > 1 and _is_classes(table, last):
        # Among counts or ratings, the last column looks like classes only as the others do.
        is_clear = _has_words(table, last) or _stands_out(table, last, free)
        first_fits = _has_words(table, free[0]) and _is_classes(table, free[0])
        first_fits = first_fits and not _is_only_binary(table, last, free)
        if (is_clear or (required and not first_fits)) and not _follows_classes(table, last, free):
            return last, f"label is {table.title(last)}, the last"
    if required:
        raise _not_classes(table, last, taken)
    likely = _likely(table, taken)
    if not likely:
        return None, ""
    return None, f"if {table.title(likely[0])} is a label, pass label={table.argument(likely[0])}"


def label_fault(table: RawTable, column: int) -> str:
    """What keeps a guessed label from serving as classes, if anything does."""
    if not _is_named_classes(table, column):
        return "its values do not repeat as classes do."
    try:
        labels = column_values(table, column)
        check_present(labels, "label", table.place)
        if not table.declared:
            check_no_stray_label(labels, table.place)
    except ValueError as error:
        return str(error)
    return ""


def _is_named_classes(table: RawTable, column: int) -> bool:
    return column in table.declared or _is_classes(table, column, is_named=True)


def is_free_text(table: RawTable, column: int) -> bool:
    values = table.factor(column)[1]
    return 2 * sum(value.count(" ") > 1 for value in values) > max(len(values), table.n_rows / 2)


def _choice(table: RawTable, label: int, named: list[int]) -> str:
    others = [table.title(j) for j in named if j != label]
    return f"label is {table.title(label)}" + (f", not {listed(others)}" if others else "")


def _follows_classes(table: RawTable, last: int, free: list[int]) -> bool:
    """Whether the last column is a subject's id, which repeats as classes do, after the label."""
    name = table.name(last)
    if not is_id_name(name) or any(word in name.casefold() for word in (*LABEL_NAMES[:3], "categ")):
        return False
    return last - 1 in free and _is_classes(table, last - 1)


def named_like_labels(table: RawTable, columns: list[int]) -> list[int]:
    names = {j: table.name(j).casefold() for j in columns}
    named = [j for j in columns if names[j] in LABEL_NAMES]
    return sorted(named, key=lambda j: (j not in table.declared, LABEL_NAMES.index(names[j]), -j))


def is_empty(table: RawTable, column: int) -> bool:
    if column in table.declared or not np.isnan(table.column(column)).all():
        return False
    return set(table.factor(column)[1]) <= NO_VALUE


def _label_of_matrix(table: RawTable, taken: Collection[int]) -> tuple[int | None, str]:
    """An array is all features, unless it ends in class numbers beside measurements."""
    last = table.width - 1
    if (
        table.is_open_ended
        or last in taken
        or last < 1
        or not isinstance(table.numbers, np.ndarray)
    ):
        return None, ""
    is_whole = ~has_fraction(np.asarray(table.numbers[:100], float)).any(axis=0)
    if is_whole[last] and is_whole[:last].mean() < 0.5 and _is_classes(table, last):
        return last, f"label is {table.title(last)}, the last"
    return None, ""


def _has_words(table: RawTable, column: int) -> bool:
    if column in table.declared or column in table.worded:
        return True
    return column in table.text and np.isnan(table.column(column)).mean() > 0.5


def _is_classes(table: RawTable, column: int, is_named: bool = False) -> bool:
    """Whether the values repeat as classes do. A name such as "class" lowers the bar."""
    numbers = table.column(column)
    numbers = numbers[np.isfinite(numbers)]
    has_words = _has_words(table, column)
    if not has_words and has_fraction(numbers).any():
        return False
    codes = table.factor(column)[0]
    sizes = np.bincount(codes[codes >= 0])
    sizes = sizes[sizes > 0]
    n_classes, n_rows = len(sizes), table.n_rows
    if n_classes > max(n_rows / 2, 10 if is_named else min(3, n_rows)):
        return has_words and n_classes < n_rows and (is_named or n_classes <= 10)
    if is_named or has_words or n_classes <= 10:
        return is_named or n_classes > 1
    is_numbered = n_classes <= 30 or np.ptp(numbers) < 1.1 * n_classes
    return bool(is_numbered and (sizes == 1).mean() < 1 / 3)


def _stands_out(table: RawTable, column: int, free: list[int]) -> bool:
    others = [j for j in free if j != column and not _has_words(table, j)]
    others = others[:: max(1, len(others) // 20)]
    n_alike = sum(not has_fraction(table.column(j)).any() for j in others)
    if 2 * n_alike < len(others) or not others:
        return True
    n_values = [len(pd.unique(table.column(j))) for j in (column, *others)]
    return bool(4 * n_values[0] <= np.percentile(n_values[1:], 10))


def _is_only_binary(table: RawTable, column: int, free: list[int]) -> bool:
    """Whether it has two values where most columns have more."""
    others = free[: -1 : max(1, len(free) // 20)]
    n_values = [len(table.factor(j)[1]) for j in (column, *others)]
    return bool(n_values[0] == 2 < np.median(n_values[1:]))


def _likely(table: RawTable, taken: Collection[int]) -> list[int]:
    free = sorted(set(range(table.width)).difference(taken, table.in_lists))
    free = free if len(free) <= 200 else free[:100] + free[-100:]
    sizes = {j: len(table.factor(j)[1]) for j in free if _is_classes(table, j)}
    likely = [j for j in sizes if sizes[j] > 1]
    return sorted(likely, key=lambda j: (not _has_words(table, j), j != free[0], sizes[j]))


def _not_classes(table: RawTable, column: int, taken: Collection[int]) -> ValueError:
    likely = [j for j in _likely(table, taken) if j != column]
    choices = [f"{table.title(j)} ({len(table.factor(j)[1])} values)" for j in likely]
    advice = f"Pass {LABEL_OPTION} a name or a position from 1"
    if likely:
        best = table.argument(likely[0])
        flag = "--label " + best.strip("'")
        advice = f"Likely: {listed(choices, 4)}. Pass label={best} ({flag}) or another"
    verdict = "does not look like the classes"
    if is_free_text(table, column):
        verdict = "holds free text, which gives neither classes nor features"
    return ValueError(
        f"{table.title(column)} {verdict} (distinct values: {len(table.factor(column)[1])} in "
        f"{table.n_rows} rows), and was only a guess. {advice}, "
        "or label=False if there is none."
    )
