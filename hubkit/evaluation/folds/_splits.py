"""Cutting a data set into training and test rows."""

import threading
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    RepeatedKFold,
    RepeatedStratifiedKFold,
    StratifiedGroupKFold,
    StratifiedKFold,
)

from hubkit._core import Integers, check_count, check_fits_in_memory
from hubkit.datasets import LabelError

# Warning filters belong to the process, so threads take turns at changing them.
_FILTER_LOCK = threading.Lock()
# Over all repeats. Leave-one-out may have more.
MOST_FOLDS = 1_000_000


@dataclass(frozen=True)
class Split:
    """Training and test rows.

    Training rows that are simply all the others are not stored, which keeps leave-one-out and a
    hundred folds of a large set small.
    """

    n_rows: int
    test: Integers
    listed_train: Integers | None
    keeps_order: bool  # training rows ascend, without repeats, and none is a test row

    @property
    def train(self) -> Integers:
        return (
            _other_rows(self.test, self.n_rows) if self.listed_train is None else self.listed_train
        )

    @property
    def n_train(self) -> int:
        return self.n_rows - len(self.test) if self.listed_train is None else len(self.listed_train)


@dataclass(frozen=True)
class RepeatedStratifiedGroupKFold:
    """The grouped counterpart of `RepeatedStratifiedKFold`, which scikit-learn lacks."""

    n_splits: int
    n_repeats: int
    random_state: int

    folds = StratifiedGroupKFold

    def split(self, X: Any, y: Any, groups: Any) -> Iterator[tuple[Integers, Integers]]:
        generator = np.random.RandomState(self.random_state)
        for _ in range(self.n_repeats):
            folds = self.folds(self.n_splits, shuffle=True, random_state=generator)
            yield from folds.split(X, y, groups)


class RepeatedGroupKFold(RepeatedStratifiedGroupKFold):
    """The same without strata, for regression."""

    folds = GroupKFold


def default_splitter(
    codes: Integers,
    groups: NDArray[Any] | None,
    n_splits: int,
    n_repeats: int,
    seed: int,
    is_regression: bool = False,
) -> Any:
    """Repeated folds, stratified by any classes, which keep groups whole if there are any."""
    remedy = "pass a smaller n_splits="
    largest = np.bincount(codes).max()
    if is_regression and len(codes) < n_splits:
        raise ValueError(f"There are {len(codes)} rows for {n_splits} folds; {remedy}.")
    if not is_regression and largest < n_splits:
        raise LabelError(f"The largest class has {largest} rows for {n_splits} folds; {remedy}.")
    if n_splits * n_repeats > max(MOST_FOLDS, len(codes)):
        raise ValueError(
            f"{n_repeats:,} repeats of {n_splits:,} folds are more than the limit of "
            f"{MOST_FOLDS:,} folds in all; pass a smaller n_repeats=."
        )
    what = f"Keeping the folds of {n_repeats:,} repeats"
    check_fits_in_memory(what, 8 * len(codes) * n_repeats, "pass a smaller n_repeats=")
    if groups is None:
        plain = RepeatedKFold if is_regression else RepeatedStratifiedKFold
        return plain(n_splits=n_splits, n_repeats=n_repeats, random_state=seed)
    n_groups = len(np.unique(groups))
    if n_groups < n_splits:
        raise ValueError(f"There are {n_groups} groups for {n_splits} folds; {remedy}.")
    grouped = RepeatedGroupKFold if is_regression else RepeatedStratifiedGroupKFold
    return grouped(n_splits, n_repeats, seed)


def check_splitter(cv: Any, is_regression: bool = False) -> Any:
    """Return a splitter, or a list of splits. A number means what it does in scikit-learn."""
    if isinstance(cv, Integral):
        return (KFold if is_regression else StratifiedKFold)(check_count("cv", cv, minimum=2))
    if isinstance(cv, str | type) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise ValueError(
            "cv must be a splitter such as StratifiedKFold(10), a number of folds or a list of "
            f"(train, test) rows; got {cv!r}."
        )
    if hasattr(cv, "split"):
        return cv
    splits = list(islice(cv, MOST_FOLDS + 1))
    _check_number(len(splits))
    return splits


def _check_number(n_folds: int, n_rows: int = 0) -> None:
    if n_folds > max(MOST_FOLDS, n_rows):
        raise ValueError(f"cv gives more than the limit of {MOST_FOLDS:,} folds; ask it for fewer.")


def make_splits(cv: Any, X: Any, y: NDArray[Any], groups: NDArray[Any] | None) -> list[Split]:
    """Run a splitter, or check a list of splits."""
    with _FILTER_LOCK, warnings.catch_warnings():
        # `compare` says both once, with the names; scikit-learn says them for every repeat.
        warnings.filterwarnings("ignore", "The least populated class|The groups parameter is ign")
        if type(cv).__module__.startswith("sklearn."):  # it can tell at once
            _check_number(cv.get_n_splits(X, y, groups), len(y))
        splits: list[Split] = []
        for pair in cv.split(X, y, groups=groups) if hasattr(cv, "split") else cv:
            _check_number(len(splits) + 1, len(y))
            splits.append(_check_split(pair, len(splits), len(y)))
    if not splits:
        raise ValueError("cv gave no splits; if it is a generator, it may have been used up.")
    return splits


def reads_groups(cv: Any) -> bool:
    """Whether `cv` is a splitter that needs the rows' groups."""
    routing = getattr(cv, "get_metadata_routing", None)
    return routing is not None and bool(routing().consumes("split", ["groups"]))


def training_share(splits: list[Split]) -> float:
    """The share of all rows in the smallest training fold."""
    return min(1.0, min(split.n_train for split in splits) / splits[0].n_rows)


def folds_per_repeat(splits: list[Split]) -> int:
    """The length of the runs of splits that each test every row once; all of them otherwise."""
    n_rows = splits[0].n_rows
    length = 1 + int(np.searchsorted(np.cumsum([len(split.test) for split in splits]), n_rows))
    for start in range(0, len(splits), length):
        tested = np.concatenate([split.test for split in splits[start : start + length]])
        if len(splits) % length or (np.bincount(tested, minlength=n_rows) != 1).any():
            return len(splits)
    return length


def _check_split(pair: Any, number: int, n_rows: int) -> Split:
    if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
        raise ValueError(f"Split {number} of cv is not a pair; give (train, test) row numbers.")
    train = _row_numbers(pair[0], f"training rows of split {number}", n_rows)
    test = _row_numbers(pair[1], f"test rows of split {number}", n_rows)
    if len(train) + len(test) == n_rows and np.array_equal(train, _other_rows(test, n_rows)):
        return Split(n_rows, test, None, keeps_order=True)
    keeps_order = (np.diff(train) > 0).all() and not np.isin(test, train).any()
    return Split(n_rows, test, train, bool(keeps_order))


def _row_numbers(given: Any, what: str, n_rows: int) -> Integers:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if rows.size == 0:
        raise ValueError(f"There are no {what}; use fewer folds.")
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise ValueError(f"The {what} must be whole numbers from 0 to {n_rows - 1}; check cv.")
    return rows.astype(np.int64)


def _other_rows(rows: Integers, n_rows: int) -> Integers:
    others = np.ones(n_rows, dtype=bool)
    others[rows] = False
    return np.flatnonzero(others)
