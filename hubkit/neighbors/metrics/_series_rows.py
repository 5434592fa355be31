"""Time series as rows of numbers: each step with all its channels, and NaN after the last."""

from collections.abc import Sized
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import Floats, check_fits_in_memory
from hubkit.datasets import Dataset, split_series
from hubkit.neighbors._rows import LARGEST_VALUE, row_blocks


class SeriesRows(np.ndarray):
    """Checked series. Any selection of them keeps `n_channels`."""

    n_channels: int

    def __array_finalize__(self, source: Any) -> None:
        self.n_channels = getattr(source, "n_channels", 1)

    def unpacked(self) -> Floats:
        """As (series, steps), or with several channels (series, channels, steps)."""
        series = np.asarray(self).reshape(len(self), -1, self.n_channels).transpose(0, 2, 1)
        return series[:, 0] if self.n_channels == 1 else series

    def __reduce__(self) -> Any:
        return with_channels, (np.asarray(self), self.n_channels)


def with_channels(values: Floats, n_channels: int) -> SeriesRows:
    rows = values.view(SeriesRows)
    rows.n_channels = n_channels
    return rows


def series_rows(X: Any, name: str) -> SeriesRows:
    """A data set, a table with a series in each row, (series, channels, steps), or a list."""
    if isinstance(X, SeriesRows) and X.ndim == 2 and len(X):
        return X if X.flags.c_contiguous else X.copy()
    if isinstance(X, Dataset):
        X = X.X
    if isinstance(X, pd.DataFrame):
        X = X.to_numpy(na_value=np.nan) if X.isna().any(axis=None) else X.to_numpy()
    if sparse.issparse(X):
        raise ValueError(f"{name} is sparse, but series are dense; call toarray() first.")
    if isinstance(X, str | bytes) or not np.iterable(X) or not isinstance(X, Sized):
        raise ValueError(f"{name} must be an array or a list of series; read a file with hk.load.")
    if not len(X):
        raise ValueError(f"{name} is empty: it has no series.")
    if isinstance(X, np.ndarray) and X.ndim in (2, 3) and X.size and X.dtype.kind in "biuf":
        if np.ma.isMaskedArray(X):
            X = np.ma.filled(X.astype(np.float64), np.nan)
        X = np.asarray(X)
        steps = X[:, :, None] if X.ndim == 2 else X.transpose(0, 2, 1)
    else:
        steps = _padded(split_series(X, name), name)
    values = np.ascontiguousarray(steps, np.float64).reshape(len(steps), -1)
    for block in row_blocks(values):
        _check(values[block].reshape(-1, *steps.shape[1:]), block.start, name)
    return with_channels(values, steps.shape[2])


def _padded(series: list[Floats], name: str) -> Floats:
    shape = len(series), max(each.shape[1] for each in series), len(series[0])
    what = f"{name}, with each series as long as the longest,"
    check_fits_in_memory(what, 24 * shape[0] * shape[1] * shape[2], "drop or cut the longest")
    steps = np.full(shape, np.nan)
    for row, each in zip(steps, series, strict=True):
        row[: each.shape[1]] = each.T
    return steps


def _check(steps: Floats, start: int, name: str) -> None:
    """`steps` is (series, steps, channels), from the series numbered `start`."""
    if steps.min() >= -LARGEST_VALUE and steps.max() <= LARGEST_VALUE:
        return
    is_missing = np.isnan(steps)
    is_gap = np.zeros_like(is_missing)
    is_gap[:, :-1] = is_missing[:, :-1] & ~is_missing[:, 1:]
    faults = {
        "has a gap (NaN) at step {}; interpolate it, since only NaN at the end is padding": is_gap,
        "is empty; drop it": is_missing.all(axis=(1, 2), keepdims=True),
        "has channels of different lengths, from step {}; give them one length": (
            is_missing != is_missing[:, :, :1]
        ),
        "has infinity at step {}; replace it or drop the series": np.isinf(steps),
        f"is above {LARGEST_VALUE:g} at step {{}}; rescale it": np.abs(steps) > LARGEST_VALUE,
    }
    for words, is_at_fault in faults.items():
        if is_at_fault.any():
            number, step, _ = np.unravel_index(is_at_fault.argmax(), is_at_fault.shape)
            raise ValueError(f"Series {start + number} of {name} {words.format(step)}.")
