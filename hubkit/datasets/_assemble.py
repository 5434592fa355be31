"""From the tables of one or more files to a data set."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import counted, listed, printable, quoted, warn
from hubkit.datasets._align import align
from hubkit.datasets._dataset import Dataset, SplitRows, describe
from hubkit.datasets._folds import merge_folds
from hubkit.datasets._open import naming
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._series import join_series
from hubkit.datasets._side_files import read_side_file
from hubkit.datasets._table import RawTable, stack_sparse, widen
from hubkit.datasets.columns._encode import encode_features, feature_names, nominal_columns
from hubkit.datasets.columns._ids import shared_stems
from hubkit.datasets.columns._label import explaining_guess, named_like_labels
from hubkit.datasets.columns._plan import ColumnPlan, add_categories, is_file_option, make_plan
from hubkit.datasets.columns._values import (
    SUMMARY_NAME,
    as_words,
    check_no_stray_label,
    check_no_summary_row,
    check_present,
    column_values,
    label_notes,
    lookalikes,
    settle_groups,
    settle_ids,
    settle_labels,
    twins,
    warn_of_new_labels,
)


def assemble(
    files: list[tuple[str, RawTable]], name: str, options: LoadOptions, are_folds: bool = False
) -> tuple[Dataset, ColumnPlan]:
    """`files` is one named table, or a training and a test table for each split."""
    source, first = files[0]
    with naming(source):
        plan = _shared_plan([table for _, table in files], options)
    parts = [(source, first, plan)]
    for file, table in files[1:]:
        with naming(file):
            aligned, own_plan = align(table, first, plan)
        parts.append((file, aligned, own_plan))
        add_categories(plan, aligned)

    matrices, columns = [], []
    has_codes = False
    for file, table, own_plan in parts:
        with naming(file):
            matrices.append(encode_features(table, own_plan))
            columns.append(row_values(table, own_plan, options, has_codes))
            if len(files) > 1 and table is first and "y" in columns[0]:
                has_codes = bool(twins(columns[0]["y"]))
            _check_row_values(table, plan, columns[-1], columns[0], is_training=table is first)
    roles = [role for role in columns[0] if all(role in part for part in columns)]
    values = {role: _concatenate([part[role] for part in columns]) for role in roles}
    data = Dataset(matrices[0], name=name, feature_names=feature_names(first, plan))
    data.nominal, data.metric = nominal_columns(plan), first.metric
    data.guessed_label = plan.guessed_label
    if len(files) > 1:
        data.X, data.splits = _stack(matrices)
        if are_folds and not sparse.issparse(data.X):
            kept, data.splits = merge_folds(data.X, values.get("y"), data.splits)
            data.X, values = data.X[kept], {role: column[kept] for role, column in values.items()}
    if first.holds_series:
        data.X = join_series(values["series"].tolist())

    notes = first.notes + plan.notes
    with naming(source):
        notes += _attach(data, values, first, plan, options)
    if data.splits:
        test = f"{counted(len(data.splits[0][1]), 'test row', separator='')} from {files[1][0]}"
        notes.append(counted(len(data.splits), "ready-made fold") if are_folds else test)
    _warn_of_likely_mistakes(data, first, plan, options, are_folds)
    notes += _feature_notes(data, first, plan)
    summary = describe(data, len(plan.features), first.holds_series)
    data.notes = printable("; ".join([f"{name if are_folds else source}: {summary}", *notes]))
    return data, plan


def _check_row_values(
    table: RawTable,
    plan: ColumnPlan,
    values: dict[str, NDArray[Any]],
    expected: Collection[str],
    is_training: bool,
) -> None:
    check_no_summary_row(table, values)
    for role, what in (("y", "label"), ("groups", "group")):
        with explaining_guess(plan.guessed_label if role == "y" else None, ValueError):
            if role in values:
                check_present(values[role], what, table.place)
            elif role in expected:
                raise ValueError(f"it has no {what} column, but the training file has one.")
            if role == "y" and is_training and role in values and not table.declared:
                check_no_stray_label(values[role], table.place)


def _stack(matrices: list[Any]) -> tuple[Any, list[SplitRows]]:
    """Join alternating training and test rows."""
    if sparse.issparse(matrices[0]):
        X = stack_sparse(matrices)
    else:
        X = np.vstack([part.toarray() if sparse.issparse(part) else part for part in matrices])
    rows = np.split(np.arange(X.shape[0]), np.cumsum([part.shape[0] for part in matrices])[:-1])
    return X, list(zip(rows[::2], rows[1::2], strict=True))


def _shared_plan(tables: list[RawTable], options: LoadOptions) -> ColumnPlan:
    first = tables[0]
    if not all(table.is_open_ended for table in tables):
        return make_plan(first, options)
    width = max(table.width for table in tables)
    for table in tables:
        table.numbers = widen(table.numbers, width)
    plan = make_plan(first, options)
    if any(np.any(table.numbers.indices == 0) for table in tables) or width == 1:
        plan.notes.append("feature indices start at 0")
    else:
        plan.features = plan.features[1:]
    return plan


def row_values(
    table: RawTable, plan: ColumnPlan, options: LoadOptions, has_codes: bool = False
) -> dict[str, NDArray[Any]]:
    """A table's labels, ids and groups. `has_codes` says that the labels' spelling matters."""
    values = dict(table.beside)
    if options.label is False or options.labels is not None:
        values.pop("y", None)
    for role, column in (("y", plan.label), ("ids", plan.ids), ("groups", plan.groups)):
        if column is not None:
            values[role] = column_values(
                table, column, role == "ids" or (role == "y" and has_codes)
            )
    return values


def _concatenate(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Labels that are numbers in one file and words in another become text in both."""
    if len({part.dtype == object for part in parts}) > 1:
        parts = [as_words(part) for part in parts]
    return np.concatenate(parts)


def _attach(
    data: Dataset,
    values: dict[str, NDArray[Any]],
    table: RawTable,
    plan: ColumnPlan,
    options: LoadOptions,
) -> list[str]:
    """Set the labels, ids and groups, from other files where asked. Return the notes."""
    notes = []
    n_rows = data.X.shape[0]
    if "ids" in values:
        data.ids = settle_ids(values["ids"])
    keys = data.ids if data.ids is not None or plan.groups is None else values["groups"]
    side_files: list[tuple[str, str, Any, Any]] = []
    if options.labels is not None and options.label is not False:
        side_files.append(("y", "label", options.labels, options.label))
    if is_file_option(options.groups, table):
        side_files.append(("groups", "groups", options.groups, None))
    elif options.groups is not None and "groups" not in values:
        if options.labels is None:
            table.find("groups", options.groups)
        side_files.append(("groups", "groups", options.labels, options.groups))
    for role, option, path, column in side_files:
        values[role], note = read_side_file(
            Path(path).expanduser(), option, column, keys, n_rows, options.encoding
        )
        notes.append(note)
    if "y" in values:
        data.y = settle_labels(data.name, values["y"])
        notes += label_notes(data.name, data.y)
    if "groups" in values:
        data.groups = settle_groups(data.name, values["groups"])
        if len(pd.unique(data.groups)) == n_rows:
            data.ids = data.groups if data.ids is None else data.ids
            if (stems := shared_stems(data.groups)) is None:
                warn(f"Every row of {data.name} is a group of its own, so groups change nothing.")
            else:
                data.groups = stems
                notes.append("groups are the names without their last number")
        notes.append(counted(len(pd.unique(data.groups)), "group", separator=""))
    else:
        notes += _suggest_groups(data, table, plan)
    return notes


def _suggest_groups(data: Dataset, table: RawTable, plan: ColumnPlan) -> list[str]:
    if data.y is None or data.splits:
        return []
    for column in plan.aside:
        ids = column_values(table, column)
        n_distinct = len(pd.unique(ids))
        if n_distinct == len(ids) and (stems := shared_stems(ids)) is not None:
            n_distinct = len(set(stems))
        if 1 < n_distinct < len(ids):
            return [
                f"{table.title(column)} repeats ({n_distinct} values): if rows that share one "
                f"belong together, pass groups={table.argument(column)}"
            ]
    return []


def _warn_of_likely_mistakes(
    data: Dataset, table: RawTable, plan: ColumnPlan, options: LoadOptions, are_folds: bool
) -> None:
    for doubt in plan.doubts:
        warn(f"{data.name}: {doubt}")
    last = (data.feature_names or [""])[-1]
    if options.transpose and SUMMARY_NAME.fullmatch(last):
        warn(f"{data.name}: the row {quoted(last)} is a feature; leave it out with drop=.")
    if data.splits and not are_folds and data.y is not None:
        train, test = data.splits[0]
        warn_of_new_labels(data.name, data.y[test], set(data.y[train].tolist()))
    if data.y is not None and table.n_rows > 20 and not table.is_matrix:
        labels = pd.factorize(data.y[: table.n_rows])[0]  # the first file's
        for column in {*plan.categories, *named_like_labels(table, plan.features)}:
            if labels.any() and np.array_equal(pd.factorize(table.factor(column)[0])[0], labels):
                warn(
                    f"{data.name}: {table.title(column)} is a recoding of the label, but is used "
                    f"as a feature; leave it out with drop={table.argument(column)}."
                )


def _feature_notes(data: Dataset, table: RawTable, plan: ColumnPlan) -> list[str]:
    notes = []
    if table.holds_series:
        n_gaps = sum(int(np.isnan(series).sum()) for series in data.X)
        return [counted(n_gaps, "missing value", separator="")] if n_gaps else []
    if plan.categories:
        guessed = [j for j in plan.categories if j not in table.declared]
        for column in guessed:
            lookalikes(f"{data.name}: {table.title(column)}", table.strings(column))
        which = f" ({listed([table.title(j) for j in guessed], 3)})" if guessed else ""
        nominal = counted(len(plan.categories), "nominal feature")
        columns = counted(data.X.shape[1], "column", separator="")
        notes.append(f"{nominal}{which}, which makes {columns} in all")
    if not isinstance(data.X, np.memmap):
        if not isinstance(data.X, np.ndarray):
            gaps = np.bincount(data.X.indices[np.isnan(data.X.data)], minlength=1)
            n_missing = gaps.sum()
        else:
            # Count a nominal feature once, however many columns it has.
            repeats = [column for feature in data.nominal for column in feature[1:]]
            n_missing = np.delete(np.isnan(data.X).sum(axis=0), repeats).sum()
        if n_missing:
            notes.append(counted(int(n_missing), "missing value", separator=""))
    return notes
