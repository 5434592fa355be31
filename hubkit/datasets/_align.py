"""Giving a test file the columns of its training file."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import counted, listed, warn
from hubkit.datasets._table import RawTable, widen
from hubkit.datasets.columns._plan import ColumnPlan
from hubkit.datasets.text._cells import has_fraction


def align(test: RawTable, train: RawTable, plan: ColumnPlan) -> tuple[RawTable, ColumnPlan]:
    """Return the test rows in the training file's columns, and the plan without what they lack."""
    if train.holds_series != test.holds_series:
        raise ValueError(
            "only one of the two files holds time series; save both as .ts, or as NAME_TRAIN.tsv "
            "and NAME_TEST.tsv."
        )
    if train.holds_series:
        ours, theirs = (len(table.beside["series"][0]) for table in (train, test))
        if ours != theirs:
            raise ValueError(f"it has {counted(theirs, 'channel')}, but training has {ours}.")
        return test, plan
    if train.is_open_ended or test.is_open_ended:
        return _align_indices(test, train, plan), plan
    if test.names and not train.names and len(plan.categories) == len(plan.features):
        raise ValueError(
            "its first row may be names, though the training file has none; if it is data, pass "
            "header=False."
        )
    sources = _by_name(test, train, plan) if test.names and train.names else None
    sources = sources or _by_position(test, train, plan)
    label, ids, groups = (j if j in sources else None for j in (plan.label, plan.ids, plan.groups))
    plan = replace(plan, label=label, ids=ids, groups=groups)
    numbers = test.numbers
    if list(sources.items()) != [(j, j) for j in range(test.width)] or test.width != train.width:
        numbers = numbers[:, [sources.get(j, 0) for j in range(train.width)]]
    if sparse.issparse(train.numbers):
        numbers = sparse.csr_matrix(numbers)
    aligned = replace(
        test,
        numbers=numbers,
        names=train.names,
        text={j: test.text[at] for j, at in sources.items() if at in test.text},
        spellings={j: test.spellings[at] for j, at in sources.items() if at in test.spellings},
        declared={j: test.declared[at] for j, at in sources.items() if at in test.declared},
    )
    return aligned, plan


def _keys(table: RawTable, fold: Any) -> list[tuple[str, int]]:
    """Names, numbered where they repeat."""
    counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
    return [(name, next(counters[name])) for name in map(fold, table.names or [])]


def _by_name(test: RawTable, train: RawTable, plan: ColumnPlan) -> dict[int, int]:
    for fold in (str, str.casefold):
        found = {key: at for at, key in enumerate(_keys(test, fold))}
        sources = {j: found[key] for j, key in enumerate(_keys(train, fold)) if key in found}
        if len(sources) == min(train.width, test.width):
            break
    if lacking := [train.title(j) for j in plan.features if j not in sources]:
        raise ValueError(f"it lacks the training file's {listed(lacking)}.")
    return sources


def _by_position(test: RawTable, train: RawTable, plan: ColumnPlan) -> dict[int, int]:
    everything = range(train.width)
    layouts = [everything, [j for j in everything if j != plan.label], plan.features]
    # A file one column short may lack the ids and not the label. Its cells tell which.
    if plan.ids is not None and test.width == train.width - 1 and _lacks_ids(test, train, plan.ids):
        layouts.insert(0, [j for j in everything if j != plan.ids])
    for columns in layouts:
        if len(columns) == test.width:
            return {column: at for at, column in enumerate(columns)}
    raise ValueError(
        f"it has {test.width} columns, but the training file has {train.width}, "
        f"of which {len(plan.features)} are features."
    )


def _lacks_ids(test: RawTable, train: RawTable, column: int) -> bool:
    """Whether the place of the ids holds fractions, or numbers where training has words."""
    if column >= test.width:
        return False
    ours, theirs = train.column(column), test.column(column)
    if np.isnan(ours).all():
        return not np.isnan(theirs).all()
    return bool(has_fraction(theirs).any() and not has_fraction(ours).any())


def _align_indices(test: RawTable, train: RawTable, plan: ColumnPlan) -> RawTable:
    if not (train.is_open_ended and test.is_open_ended):
        raise ValueError("only one of the two files is svmlight; save both in one format.")
    if plan.features[0] == 1 and np.any(test.numbers.indices == 0):
        raise ValueError("it has a feature 0, but the training file's indices start at 1.")
    if test.width <= train.width:
        return replace(test, numbers=widen(test.numbers, train.width))
    warn(f"Features after {train.width - 1}, the last in the training file, are ignored.")
    return replace(test, numbers=test.numbers[:, : train.width])
