"""From a table's columns to a matrix of features."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import check_fits_in_memory, listed, quoted, warn
from hubkit.datasets._table import RawTable
from hubkit.datasets.columns._plan import ColumnPlan, not_a_number
from hubkit.datasets.text._cells import ERRORS, as_category, is_missing, spell, to_number


def feature_names(table: RawTable, plan: ColumnPlan) -> list[str] | None:
    if table.names is None and not plan.categories:
        return None
    names = []
    for column in plan.features:
        name, values = table.name(column) or str(column + 1), plan.categories.get(column)
        if values is None or len(values) < 2:
            names.append(name)
        else:
            names += [f"{name}={value}" for value in (values if len(values) > 2 else values[1:])]
    return names


def nominal_columns(plan: ColumnPlan) -> list[list[int]]:
    """For each nominal feature, the columns that `encode_features` gives it."""
    if not plan.categories:
        return []
    nominal, start = [], 0
    for column in plan.features:
        n_values = len(plan.categories.get(column, ()))
        width = n_values if n_values > 2 else 1
        if column in plan.categories:
            nominal.append(list(range(start, start + width)))
        start += width
    return nominal


def encode_features(table: RawTable, plan: ColumnPlan) -> Any:
    """Return the features. A memory-mapped array stays one, if its columns are consecutive."""
    # Two declared categories are stored as 0 and 1 already.
    encoded = {
        column
        for column, values in plan.categories.items()
        if len(values) > 2 or table.declared.get(column) != values
    }
    _check_numbers(table, plan)
    is_sparse = sparse.issparse(table.numbers)
    if not encoded:
        X = _columns(table.numbers, plan.features)
        if is_sparse:
            X = X.copy() if X is table.numbers else X
            X.eliminate_zeros()
        elif not isinstance(X, np.memmap):
            X = np.ascontiguousarray(X, np.float32 if X.dtype == np.float32 else float)
        return X
    if not is_sparse:
        width = len(plan.features) + sum(len(plan.categories[column]) for column in encoded)
        check_fits_in_memory(
            f"Encoding {len(encoded)} nominal features as {width} columns",
            16 * table.n_rows * width,
            "leave out those with many values, with drop=",
        )
    parts = []
    for is_nominal, run in groupby(plan.features, encoded.__contains__):
        if is_nominal:
            parts += [_nominal(table, j, plan.categories[j], is_sparse) for j in run]
        else:
            parts.append(_columns(table.numbers, list(run)))
    return (
        sparse.hstack(parts, format="csr") if is_sparse else np.ascontiguousarray(np.hstack(parts))
    )


def _columns(numbers: Any, columns: Any) -> Any:
    if not isinstance(columns, range):
        return numbers[:, columns]
    return numbers if len(columns) == numbers.shape[1] else numbers[:, columns.start : columns.stop]


def _check_numbers(table: RawTable, plan: ColumnPlan) -> None:
    """Refuse the first word or infinity among the numeric features."""
    if isinstance(table.numbers, np.memmap):  # the search checks it, a block at a time
        return
    faults = []
    features = plan.features if isinstance(plan.features, range) else set(plan.features)
    for column in (*table.text, *table.declared):
        if column not in features:
            continue
        if column in plan.categories:
            _check_no_error(table, column)
            continue
        if column in table.declared:
            raise ValueError(f"{table.title(column)} is nominal here but numeric in training.")
        rows = np.flatnonzero(np.isnan(table.column(column)))
        codes, words = pd.factorize(table.text[column][rows])
        is_stray = np.array([*(not is_missing(word) for word in words), False])[codes]
        faults += [(rows[np.argmax(is_stray)], column)] if is_stray.any() else []
    if sparse.issparse(table.numbers):
        at = np.flatnonzero(np.isinf(table.numbers.data))
        infinite = np.searchsorted(table.numbers.indptr, at, "right") - 1, table.numbers.indices[at]
    else:
        is_infinite = np.isinf(table.numbers)
        infinite = np.nonzero(is_infinite) if is_infinite.any() else ((), ())  # type: ignore
    if faults:
        raise not_a_number(table, *min(faults))
    for row, column in zip(*infinite, strict=True):
        if int(column) in features and column not in plan.categories:
            where = f"feature {column}" if table.is_open_ended else table.title(column)
            raise ValueError(f"{table.place(row)}: {where} is infinite; correct or remove the row.")


def _check_no_error(table: RawTable, column: int) -> None:
    """A formula that failed is not a category."""
    if column in table.text and (errors := (ERRORS - {"#N/A"}).intersection(table.text[column])):
        row = int(np.argmax(np.isin(table.text[column], list(errors))))
        raise ValueError(
            f"{table.place(row)}: {quoted(table.text[column][row])} in {table.title(column)} is a "
            "spreadsheet's error; correct it, or leave the cell empty if it is missing."
        )


def _plain_spelling(value: str) -> str:
    number = to_number(value)
    return as_category(value) if np.isnan(number) else spell(number)


def _nominal(table: RawTable, column: int, categories: list[str], is_sparse: bool) -> Any:
    """Encode so that two different values lie at Manhattan distance 1, and a missing one is NaN.

    A value that training did not have is equally far from all that it had.
    """
    missing, unseen = -1, -2
    positions = {value: at for at, value in enumerate(categories)}
    respelt = {_plain_spelling(value): at for value, at in positions.items()}
    codes, values = table.factor(column)
    known = [
        positions.get(v, respelt.get(_plain_spelling(v), missing if is_missing(v) else unseen))
        for v in values
    ]
    at: NDArray[np.intp] = np.array([*known, missing])[codes]
    if (at == unseen).any():
        new = [quoted(values[code]) for code in np.unique(codes[at == unseen])]
        warn(
            f"{table.title(column)} has values that the training file lacks ({listed(new, 3)}); "
            "they count as equally far from all that it has."
        )
    if len(categories) <= 2:
        block = np.select([at == missing, at == unseen], [np.nan, 0.5], at)[:, None]
        return sparse.csr_matrix(block) if is_sparse else block
    rows, gaps = np.flatnonzero(at >= 0), np.flatnonzero(at == missing)
    width = len(categories)
    data = np.r_[np.full(len(rows), 0.5), np.full(len(gaps) * width, np.nan)]
    cells = np.r_[rows, np.repeat(gaps, width)], np.r_[at[rows], np.tile(range(width), len(gaps))]
    matrix = sparse.csr_matrix((data, cells), shape=(len(at), width))
    return matrix if is_sparse else matrix.toarray()
