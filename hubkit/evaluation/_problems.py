"""From what a user passes as `data` to labelled data sets with their splits."""

import math
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import Bunch

from hubkit._core import Booleans, Integers, content_hash, encode_column, one_line
from hubkit.datasets import (
    Dataset,
    LabelError,
    Nominal,
    held_matrix,
    holds_series,
    holds_vectors,
    join_series,
    load,
    nominal_of,
    split_series,
)
from hubkit.evaluation.folds._splits import Split, default_splitter, make_splits
from hubkit.neighbors import Rows, Vocabulary, is_wide, resolve_metric, with_repeats_summed


@dataclass(frozen=True, eq=False)
class Problem:
    """One data set and its folds. `X` stays a data frame if it was one, for others' pipelines.

    For regression, `classes` are the distinct targets.
    """

    name: str
    X: Any
    classes: NDArray[Any]
    codes: Integers
    groups: Integers | None
    splits: list[Split]
    cv: str
    nominal: Nominal = field(default_factory=list)
    is_regression: bool = False
    source: str | None = None  # the data set's own name, where `name` adds a level of noise

    def data_hash(self) -> str:
        features = [self.X]
        if isinstance(self.X, pd.DataFrame):
            columns = (np.asarray(column) for _, column in self.X.items())
            features = [list(self.X.dtypes.items()), *columns]
        elif holds_series(self.X) and self.X.dtype == object:
            features = list(self.X)
        return content_hash(*features, self.classes.tolist(), self.codes, self.groups)

    def numbers(self) -> Rows | None:
        """`X` as a matrix of finite numbers, or None if it is anything else."""
        try:
            return resolve_metric("manhattan").as_rows(self.X)
        except (TypeError, ValueError):
            return None

    def has_equal_ranges(self) -> bool:
        """Whether range scaling would leave every feature's weight as it is, within 1%."""
        if (rows := self.numbers()) is None:
            return False
        if is_wide(rows) and not self.nominal:
            rows = Vocabulary(rows).narrow(rows)
        ends = (rows.min(axis=0), rows.max(axis=0))
        low, high = (np.ravel(end.toarray() if sparse.issparse(end) else end) for end in ends)
        half_ranges = high / 2 - low / 2  # a whole one can overflow
        half_ranges[[column for feature in self.nominal for column in feature]] = 0.5
        varying = half_ranges[half_ranges > 0]
        return not len(varying) or bool(0.99 * varying.max() <= varying.min())

    def tested_classes(self) -> Booleans:
        """For each class, whether some test fold holds it."""
        tested = np.zeros(len(self.classes), np.bool_)
        for split in self.splits:
            tested[self.codes[split.test]] = True
        return tested

    def splits_hash(self) -> str:
        return content_hash(*(rows for s in self.splits for rows in (s.test, s.listed_train)))


def named_datasets(data: Any) -> list[Dataset]:
    """Return the data sets in `data`, each with a name of its own."""
    if isinstance(data, Mapping) and not isinstance(data, Bunch):
        found = [
            replace(dataset, name=str(name))
            for name, item in data.items()
            for dataset in _datasets_in(item)
        ]
    elif _is_one_source(data) or hasattr(data, "shape") or not isinstance(data, Iterable):
        found = _datasets_in(data)
    else:
        found = [dataset for item in data for dataset in _datasets_in(item)]
    if not found:
        raise ValueError("data is empty; give at least one data set.")
    names = distinct_names([dataset.name for dataset in found])
    return [replace(dataset, name=name) for dataset, name in zip(found, names, strict=True)]


def distinct_names(names: list[str]) -> list[str]:
    """Number the second and later uses of a name."""
    distinct: list[str] = []
    for name in names:
        candidate, number = name, 1
        while candidate in distinct or (number > 1 and candidate in names):
            number += 1
            candidate = f"{name} ({number})"
        distinct.append(candidate)
    return distinct


def make_problem(
    dataset: Dataset,
    cv: Any,
    groups: Any,
    n_splits: int,
    n_repeats: int,
    seed: int,
    is_regression: bool = False,
) -> Problem:
    """Check a data set's labels and groups, and split it."""
    X = _as_table(dataset.X)
    classes, codes = (_encode_targets if is_regression else _encode_labels)(dataset.y, X.shape[0])
    labels, groups = classes[codes], dataset.groups if groups is None else groups
    group_codes = None if groups is None else encode_column("groups", groups, len(codes))[1]
    if cv is not None:
        splits = make_splits(cv, X, labels, None if groups is None else np.ravel(groups))
    elif dataset.splits is not None:
        splits = make_splits(dataset.splits, X, labels, None)
    else:
        cv = default_splitter(codes, group_codes, n_splits, n_repeats, seed, is_regression)
        splits = make_splits(cv, X, codes, group_codes)
    described = one_line(cv) if hasattr(cv, "split") else "given splits"
    return Problem(
        dataset.name,
        X,
        classes,
        codes,
        group_codes,
        splits,
        described,
        nominal_of(dataset),
        is_regression,
    )


def _is_one_source(item: Any) -> bool:
    return isinstance(item, Dataset | Bunch | str | os.PathLike) or _is_pair(item)


def _is_pair(item: Any) -> bool:
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    features = item[0]
    if hasattr(features, "shape"):
        return True
    if not isinstance(features, tuple | list) or not features:
        return False
    if holds_series(features):  # a first pair can look like two series, but no labels follow it
        y = item[1]
        return hasattr(y, "shape") or (isinstance(y, list | tuple) and all(map(np.isscalar, y)))
    # Rows written as lists, and not a first pair, whose own first item would be a table.
    first_row = features[0]
    return np.isscalar(first_row) or (len(np.shape(first_row)) == 1 and not _is_pair(first_row))


def _datasets_in(item: Any) -> list[Dataset]:
    if isinstance(item, str | os.PathLike) or holds_vectors(item):
        item = load(item)
        return item if isinstance(item, list) else [item]
    if isinstance(item, Dataset):
        return [item]
    if isinstance(item, Bunch):
        return [Dataset(item.data, item.target)]
    if _is_pair(item):
        return [Dataset(*item)]
    raise ValueError(
        "data must be a data set, an (X, y) pair, or a list or dict of these; "
        f"got {type(item).__name__}. Write compare((X, y), ...)."
    )


def _as_table(X: Any) -> Any:
    X = held_matrix(X)
    if np.ma.is_masked(X):  # what lies under a mask is no measurement
        X = X.astype(np.float64).filled(np.nan)
    if holds_series(X):
        is_packed = isinstance(X, np.ndarray) and X.dtype != object and X.size
        return np.asarray(X) if is_packed else join_series(split_series(X))
    table: Any = X if isinstance(X, pd.DataFrame) or sparse.issparse(X) else np.asarray(X)
    if table.ndim != 2 or 0 in table.shape:
        raise ValueError(f"X has shape {table.shape}; give a table with a row per point.")
    # scikit-learn's scalers would take each repeated entry for a row.
    return with_repeats_summed(table.tocsr()) if sparse.issparse(table) else table


def _encode_targets(y: Any, n_rows: int) -> tuple[NDArray[Any], Integers]:
    if y is None:
        raise ValueError("There are no targets; give y, or load the file with label=.")
    targets, codes = encode_column("y", y, n_rows)
    if isinstance(targets[0], str):  # as 1.5 beside 1.50 is loaded, in case they are classes
        with suppress(ValueError):
            targets, codes = encode_column("y", targets.astype(np.float64)[codes], n_rows)
    if not all(isinstance(value, Real) and math.isfinite(value) for value in targets.tolist()):
        raise LabelError("A regressor needs finite numbers as y; for classes, give classifiers.")
    if len(targets) < 2:
        raise LabelError(f"y is {targets[0]:g} in every row, so there is nothing to predict.")
    return targets.astype(np.float64), codes


def _encode_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Integers]:
    if y is None:
        raise ValueError("There are no labels; give y, or load the file with label=.")
    classes, codes = encode_column("y", y, n_rows)
    if len(classes) < 2:
        raise LabelError(
            f"y holds only one class, {classes.tolist()[0]!r}; give rows of at least two classes."
        )
    if classes.dtype.kind == "f":
        fractional = classes[~np.isfinite(classes) | (classes != classes.round())]
        if len(fractional):
            raise LabelError(
                f"y holds {fractional[0]:g}, a measurement rather than a class; "
                "give class labels, load the file with label=, or compare regressors."
            )
    return classes, codes
