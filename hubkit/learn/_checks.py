"""Checks on the labels and parameters of our estimators."""

import math
from fractions import Fraction
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from hubkit._core import Floats, Integers, check_count, encode_column
from hubkit.datasets import LabelError
from hubkit.search import SearchSpec


def target_column(y: Any) -> NDArray[Any]:
    """Return `y` as one column, with the errors and warnings that scikit-learn expects."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return column_or_1d(y, warn=True)


def encode_classes(y: Any, n_rows: int) -> tuple[NDArray[Any], Integers]:
    """Return the sorted classes, of which there are at least two, and each row's code."""
    column = target_column(y)
    # The column has turned a NaN among strings into a word, and pandas' own integers into floats.
    given = list(y) if isinstance(y, list | tuple) else y if isinstance(y, pd.Series) else column
    classes, codes = encode_column("y", given, n_rows)
    with np.errstate(invalid="ignore"):  # it casts an infinite label before it refuses it
        try:
            check_classification_targets(column)
        except ValueError as error:
            raise LabelError(*error.args) from None
    check_class_count(classes)
    return classes, codes


def check_targets(y: Any, n_rows: int) -> Floats:
    """Return a regressor's `y` as one finite number for each row."""
    column = target_column(y)
    try:
        targets = column.astype(np.float64)
    except (TypeError, ValueError):
        raise ValueError("y must hold numbers; for labels, use a classifier.") from None
    if len(targets) != n_rows:
        raise ValueError(f"y has {len(targets)} values but there are {n_rows} rows; give one each.")
    if not np.isfinite(targets).all():
        row = int(np.isfinite(targets).argmin())
        raise ValueError(f"y is NaN or inf in row {row}; fill it in or drop the row.")
    if float(targets.max()) - float(targets.min()) == np.inf:
        raise ValueError("The range of y overflows; scale it down.")
    return targets


def check_class_count(classes: NDArray[Any]) -> None:
    """Refuse training rows that all have the same label."""
    if len(classes) < 2:
        raise LabelError(
            f"The training rows hold only one class, {classes.tolist()[0]!r}; "
            "give rows of at least two classes."
        )


def check_neighbor_count(n_neighbors: Any, n_rows: int, *, among_others: bool = True) -> int:
    """Return `n_neighbors` if each training row has that many others, or a query that many rows."""
    count = check_count("n_neighbors", n_neighbors)
    if (needed := count + among_others) > n_rows:
        raise ValueError(
            f"n_neighbors={count} needs at least {needed} training rows, but "
            f"n_samples={n_rows}; lower n_neighbors or give more rows."
        )
    return count


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` if it is a number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise ValueError(
            f"{name} must be a number{bounds if low > -math.inf else ''}, got {value!r}."
        )
    return float(value)


def check_contamination(contamination: Any) -> float:
    """Return the share of rows that a detector flags."""
    if not 0 < (share := check_number("contamination", contamination)) <= 0.5:
        raise ValueError(f"contamination must be above 0 and at most 0.5, got {contamination!r}.")
    return share


def refuse_signed(
    estimator: object, search: SearchSpec, uses: str, remedy: str = "choose another metric"
) -> None:
    """Go by the kind of distance and not its values, which would depend on the queries."""
    if setting := search.signed_by:
        raise ValueError(
            f"{type(estimator).__name__} uses {uses}, but {setting} can give negative values; "
            f"{remedy}."
        )


def share_of(share: float, count: int) -> int:
    """`share` of `count`, rounded up. In floating point, 0.07 of 100 would round up to 8."""
    return math.ceil(Fraction(str(float(share))) * count)
