"""Deciding what each column is for."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import listed, quoted
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.columns._ids import is_surely_id, is_text_id, numeric_ids
from hubkit.datasets.columns._label import (
    choose_label,
    is_empty,
    is_free_text,
    label_fault,
    named_like_labels,
)
from hubkit.datasets.columns._values import SUMMARY_NAME
from hubkit.datasets.text._cells import NO_VALUE, as_category, has_fraction, is_missing, to_number

_AMOUNT = re.compile(r"[(<>~≈]?[-+−]?[$€£¥]? ?[-+−]?[.,]?[0-9][0-9.,'’\s]*([-)]|[^\s0-9_+-]{1,4})?")
_ONLY_IN_AMOUNTS = re.compile(r"[0-9][.,'’\s][0-9]|[%$€£¥(]|[0-9]\s|-$")
_MEASUREMENT = re.compile(r"[\[(<>]?\s*[-+]?[0-9]*[.][0-9]+([dD][-+]|[eE][-+]|\s*[±(,]|\s+[-+0-9])")
_DATE = re.compile(r"[0-9]{1,4}([-/.])\w{1,3}\1[0-9]{2,4}([ T].*)?|[0-9]+:[0-9]{2}(:.*)?")


@dataclass
class ColumnPlan:
    """How the columns of a training file, and of every file read with it, become a data set."""

    features: Any = None  # column numbers; a range if they are consecutive
    categories: dict[int, list[str]] = field(default_factory=dict)
    label: int | None = None
    ids: int | None = None
    groups: int | None = None
    nominal: list[int] = field(default_factory=list)  # as the user asked
    aside: list[int] = field(default_factory=list)  # every column that names rows
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)  # to warn of
    guessed_label: str | None = None  # what messages call a label that the user did not name


def is_file_option(value: Any, table: RawTable) -> bool:
    """Whether `groups` gives a file. A column of that name comes first."""
    if isinstance(value, str):
        return value not in (table.names or []) and Path(value).expanduser().is_file()
    return hasattr(value, "__fspath__")


def make_plan(table: RawTable, options: LoadOptions) -> ColumnPlan:
    plan = ColumnPlan()
    if table.holds_series:
        names_label = options.labels is None and options.label not in (None, False, 1, "1")
        if names_label or options.ids or options.drop or options.nominal or options.transpose:
            raise ValueError(
                "series have no columns; leave out label=, ids=, drop=, nominal= and transpose=."
            )
        return ColumnPlan(features=range(1))

    def given(option: str, value: Any) -> int | None:
        if value is None or value is False or value in table.beside_names:
            return None
        if table.is_open_ended:
            raise ValueError(f"svmlight has no columns to name; leave out {option}=.")
        return table.find(option, value)

    plan.ids = given("ids", options.ids)
    if options.groups is not None and not is_file_option(options.groups, table):
        is_here = options.labels is None or options.groups in (table.names or [])
        plan.groups = given("groups", options.groups) if is_here else None
    if table.is_open_ended and (options.drop or options.nominal):
        raise ValueError("svmlight has no columns to name; leave out drop= and nominal=.")
    dropped = table.find_all("drop", options.drop)
    nominal = plan.nominal = table.find_all("nominal", options.nominal)
    ignored = [j for j in table.ignored if j not in nominal]
    taken = {j for j in (plan.ids, plan.groups, *dropped, *ignored) if j is not None}
    aside = [j for j in table.not_features if j not in nominal]
    if options.labels is not None:
        if not table.is_matrix:  # the file's own classes would give the answer away
            own = named_like_labels(table, list(range(table.width)))
            own = [j for j in own if table.name(j).casefold() != "y"]
            if table.label is not None:
                own.append(table.label)
            taken.update(own)
            plan.notes += [f"{table.title(j)} left out" for j in own]
    elif options.label is not None:
        plan.label = given("label", options.label)
    elif "y" in table.beside:
        plan.guessed_label = table.guessed_label
    else:
        plan.label, note = choose_label(table, taken | set(aside), options.require_label)
        if plan.label is not None and not options.require_label and _is_unusable(table, plan):
            taken.add(plan.label)
            note, plan.label = f"{table.title(plan.label)} left out", None
        if plan.label is not None:
            plan.guessed_label = table.title(plan.label)
        if note:
            plan.notes.append(note)
    taken.update([] if plan.label is None else [plan.label])
    aside = [j for j in aside if j not in taken]

    if table.is_matrix:
        plan.categories = {j: [] for j in (*nominal, *table.declared) if j not in taken}
        free: Any = range(table.width)
        free = [j for j in free if j not in taken] if taken else free
    else:
        free = sorted(set(range(table.width)).difference(taken, aside))
        free = _inspect(table, plan, free, aside, set(nominal), options.ids is not False)
    if not len(free) and (texts := [j for j in plan.aside if is_free_text(table, j)]):
        raise ValueError(
            f"{table.title(texts[0])} holds free text, and no other column is a feature; turn the "
            "text into vectors first, as word counts or embeddings."
        )
    if not len(free):
        raise ValueError(
            f"no column is left as a feature, of {table.width}; check sep=, or pass "
            "ids=False or label=False."
        )
    plan.features = range(free[0], free[-1] + 1) if free[-1] - free[0] + 1 == len(free) else free
    add_categories(plan, table)
    return plan


def _is_unusable(table: RawTable, plan: ColumnPlan) -> bool:
    """Whether to go on without a guessed label. A closing row of totals stays an error."""
    assert plan.label is not None
    fault = label_fault(table, plan.label)
    if not fault or any(SUMMARY_NAME.fullmatch(str(cells[-1])) for cells in table.text.values()):
        return False
    plan.doubts.append(
        f"{table.title(plan.label)} was guessed to be the label, and is left out because {fault} "
        "Pass label= to name the label, or label=False to make this column a feature."
    )
    return True


def add_categories(plan: ColumnPlan, table: RawTable) -> None:
    """Let the encoding cover this table's nominal values too."""
    for column, known in plan.categories.items():
        seen = set(known)
        known += [v for v in _categories(table, column, column in plan.nominal) if v not in seen]


def _inspect(
    table: RawTable,
    plan: ColumnPlan,
    free: list[int],
    aside: list[int],
    nominal: set[int],
    find_ids: bool,
) -> list[int]:
    """Sort the free columns into numbers, nominal features, ids and empty ones."""
    is_dense = not sparse.issparse(table.numbers)
    unfilled = np.isnan(table.numbers[0]) if is_dense else np.zeros(table.width, bool)
    empty = {j for j in free if unfilled[j] and is_empty(table, j)}
    first = next((j for j in range(table.width) if j not in empty), 0)
    declared_aside = set(aside)
    numeric, skipped = [], empty.union(table.in_lists)
    for column in (j for j in free if j not in skipped):
        if column not in nominal and _holds_numbers(table, column):
            numeric.append(column)
        elif column not in nominal and _names_rows(table, column, column == first, find_ids):
            aside.append(column)
        else:
            plan.categories[column] = []
    if find_ids:
        found, doubtful = numeric_ids(table, numeric, first)
        aside += found
        plan.notes += [
            f"{table.title(j)} is a feature but never repeats: if it numbers the rows, pass "
            f"ids={table.argument(j)}"
            for j in doubtful
        ]
    aside.sort()
    plan.doubts += [
        f"{table.title(j)} looks like ids, so it is not a feature. Pass ids=False if it is one, "
        f"or else drop={table.argument(j)} or ids={table.argument(j)}."
        for j in aside
        if j not in declared_aside and not is_surely_id(table, j, j == first)
    ]
    plan.aside = list(aside) if plan.ids is None else [*aside, plan.ids]
    left_out = list(aside)
    if plan.ids is None and aside and find_ids and "ids" not in table.beside:
        plan.ids = max(aside, key=lambda j: _is_key(table, j))
        left_out.remove(plan.ids)
        plan.notes.append(f"ids from {table.title(plan.ids)}")
    if left_out:
        plan.notes.append(f"not features: {listed([table.title(j) for j in left_out])}")
    if named := [table.title(j) for j in sorted(empty) if table.name(j) or table.names is None]:
        plan.notes.append(f"empty and left out: {listed(named)}")
    unused = empty.union(aside)
    return [j for j in free if j not in unused]


def _names_rows(table: RawTable, column: int, is_first: bool, find_ids: bool) -> bool:
    """Whether a column of words holds ids, and not categories. It is refused if it has neither."""
    values = _categories(table, column)
    if column in table.declared:
        return find_ids and len(values) >= table.n_rows > 20 and _is_key(table, column)
    is_id = find_ids and is_text_id(table, column, values, is_first)
    if column not in table.worded:
        _refuse_amounts(table, column, values, is_id)
    return is_id


def _is_key(table: RawTable, column: int) -> bool:
    return len(np.unique(table.factor(column)[0])) == table.n_rows


def _categories(table: RawTable, column: int, keep_all: bool = False) -> list[str]:
    """The values of a nominal column. NA is a missing value, unless `keep_all`; None never is."""
    if column in table.declared:
        return list(table.declared[column])
    values = {as_category(value) for value in table.factor(column)[1]} - NO_VALUE
    return sorted(v for v in values if keep_all or not is_missing(v) or v.lower() == "none")


def _holds_numbers(table: RawTable, column: int) -> bool:
    """Whether any words among the numbers are strays. Doors 2, 3, 4, 5more are categories."""
    if column in table.declared or column in table.worded:
        return False
    if column not in table.text:
        return True
    numbers = table.column(column)
    is_word = np.isnan(numbers)
    codes, words = pd.factorize(table.text[column][is_word])
    sizes = np.bincount(codes[codes >= 0], minlength=len(words))
    sizes = sizes[np.array([not is_missing(word) for word in words], bool)]
    distinct = pd.unique(numbers[~is_word])
    if not len(sizes) or not len(distinct):
        return not len(sizes)
    if len(distinct) <= 12 and not has_fraction(distinct).any():
        is_error = len(sizes) <= 12 and any(w.startswith("#") or w in ("-", ".") for w in words)
        return (
            is_error
            or sizes.sum() < max(2, 0.05 * table.n_rows)
            or (sizes.max() == 1 and 2 * sizes.sum() < table.n_rows)
        )
    return len(distinct) >= len(sizes)


def _refuse_amounts(table: RawTable, column: int, values: list[str], is_id: bool) -> None:
    """12%, $1,200 and dates are not categories, and nobody but the user knows their values."""
    sample = values[:: max(1, len(values) // 200)]
    words = [value for value in sample if np.isnan(to_number(value))]
    dates = [word for word in words if _DATE.fullmatch(word)]
    amounts = [word for word in words if _AMOUNT.fullmatch(word) and word not in dates]
    if is_id or len(values) <= 12:  # "5more" and "12A" are names
        amounts = [word for word in amounts if _ONLY_IN_AMOUNTS.search(word)]
    # A date can name a row, but 1.5±0.1 and [0.1, 0.2] are features that would be lost.
    suspects = list({*amounts, *(filter(_MEASUREMENT.match, words) if is_id else dates)})
    if 2 * len(suspects) > len(words):
        row = int(np.argmax(np.isin(table.strings(column), suspects)))
        raise not_a_number(table, row, column)


def not_a_number(table: RawTable, row: int, column: int) -> ValueError:
    word = table.strings(column)[row]
    remedy = "correct it, or leave it empty if it is missing"
    if re.fullmatch(r"[-+]?[0-9.,'\s]*[0-9]", word):
        remedy = "pass decimal= to say which mark starts the decimals"
    elif word == table.name(column):
        remedy = "remove the repeated header"
    elif row == 0 and np.isnan(table.numbers[:1].sum(axis=0)).all():
        remedy = "remove the line if it gives units or more names"
    return ValueError(
        f"{table.place(row)}: {quoted(word)} in {table.title(column)} is not a number; {remedy}. "
        f"For the whole column, pass nominal= or drop={table.argument(column)}."
    )
