"""The forms of time series that are no plain table: several channels, or unequal lengths."""

from collections.abc import Sequence, Sized

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Floats, counted


def holds_series(X: object) -> bool:
    """Whether the items of `X` have channels, or differ in length."""
    if isinstance(X, np.ndarray) and (X.ndim != 1 or X.dtype != object):
        return X.ndim == 3
    if not isinstance(X, np.ndarray | list | tuple | pd.Series) or not len(X):
        return False
    if not all(map(_is_sequence, X)):
        return False
    first = next(iter(X))
    return any(len(item) != len(first) for item in X) or any(map(_is_sequence, first))


def _is_sequence(value: object) -> bool:
    is_array = isinstance(value, np.ndarray | pd.Series | pd.DataFrame) and value.ndim > 0
    return is_array or isinstance(value, list | tuple | range)


def split_series(X: Sized, name: str = "X") -> list[Floats]:
    """Each series as an array of (channels, steps). All have the same number of channels."""
    found: list[Floats] = []
    for number, given in enumerate(X):  # type: ignore[arg-type,var-annotated]
        series = _one_series(given, f"Series {number} of {name}")
        if found and len(series) != len(found[0]):
            raise ValueError(
                f"Series {number} of {name} has {counted(len(series), 'channel')}, but series 0 "
                f"has {len(found[0])}; give each as (channels, steps), with the same channels."
            )
        found.append(series)
    return found


def _one_series(given: object, title: str) -> Floats:
    if isinstance(given, pd.DataFrame):
        raise ValueError(f"{title} is a data frame; give an array of (channels, steps), frame.T.")
    if not _is_sequence(given):
        raise ValueError(f"{title} is a single value; give a list of series, even of one.")
    if not isinstance(given, np.ndarray) or given.dtype == object:
        given = list(given)  # type: ignore[call-overload]
        if len({len(part) for part in given if _is_sequence(part)}) > 1:
            raise ValueError(f"{title} has channels of different lengths; give them one length.")
    try:
        if np.iscomplexobj(given):
            raise TypeError("it is complex")
        series = np.atleast_2d(np.ma.filled(np.asanyarray(given, np.float64), np.nan))
    except (TypeError, ValueError) as error:
        raise ValueError(f"{title} must hold real numbers ({error}).") from None
    if series.ndim > 2:
        raise ValueError(f"{title} has shape {series.shape}; give (channels, steps).")
    if not series.size:
        raise ValueError(f"{title} is empty; drop it.")
    return series


def join_series(series: Sequence[Floats]) -> NDArray[np.generic]:
    """Arrays of (channels, steps) as one, without that first axis if they have one channel.

    Unequal lengths give a 1-D array of arrays, which takes row numbers as any other does.
    """
    parts = [each[0] for each in series] if len(series[0]) == 1 else series
    if len({each.shape for each in parts}) == 1:
        return np.array(parts)
    return np.fromiter(parts, object, len(parts))


def series_sizes(X: NDArray[np.generic]) -> tuple[int, int, int]:
    """The number of channels, and the fewest and most steps."""
    shapes = [np.shape(each) for each in X]
    lengths = [shape[-1] for shape in shapes]
    return shapes[0][0] if len(shapes[0]) == 2 else 1, min(lengths), max(lengths)


def values_per_item(X: NDArray[np.generic]) -> int:
    """The columns of a table, or the values in the longest series."""
    if X.ndim == 2:
        return X.shape[1]
    n_channels, _, longest = series_sizes(X)
    return n_channels * longest


def describe_series(X: NDArray[np.generic]) -> str:
    n_channels, shortest, longest = series_sizes(X)
    steps = counted(longest, "step", separator="")
    channels = f" in {n_channels} channels" if n_channels > 1 else ""
    return f"{len(X)} series of {f'{shortest} to ' if shortest < longest else ''}{steps}{channels}"


def refuse_series(X: object, name: str = "X") -> None:
    """For whatever takes only a table."""
    if holds_series(X):
        raise ValueError(
            f"{name} must be a 2-D table of numbers, but it holds series with channels or of "
            "unequal lengths; use metric='dtw'."
        )
