"""Checking rows of features, and giving them the one layout that kernels are compiled for."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

from hubkit._core import RowView, blocks
from hubkit.datasets import Dataset, held_matrix, refuse_series

# What a user passes, data frames included.
RowsLike: TypeAlias = ArrayLike | sparse.spmatrix | sparse.sparray
Rows = Any  # checked: a 2-D NumPy array, possibly memory-mapped; a CSR matrix; or a `RowView`

# Sums of squares stay finite below this, for any realistic number of features.
LARGEST_VALUE = 1e150
BLOCK_VALUES = 2**20


def check_rows(X: RowsLike, name: str = "X", *, allow_nan: bool = False) -> Rows:
    """Return `X` as a finite 2-D array, in its own type and not copied, or as canonical CSR."""
    X = held_matrix(X)
    rows: Rows = X if sparse.issparse(X) or isinstance(X, RowView) else _numeric_array(X, name)
    if rows.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, a row per point, but has shape {rows.shape}; use "
            "reshape(-1, 1) for one feature or reshape(1, -1) for one point."
        )
    if 0 in rows.shape:
        raise ValueError(f"{name} is empty: its shape is {rows.shape}.")
    if rows.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, got {rows.dtype}.")
    if sparse.issparse(rows):
        rows = _canonical(rows)
    if rows.dtype.kind == "f":
        _check_finite(rows, name, allow_nan)
    return rows


def read_only(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A C-contiguous read-only view, copied only if it must be. Each layout compiles afresh."""
    view = np.ascontiguousarray(array, dtype=dtype)
    # Arrays from the network can be misaligned, and NumPy's `take` then copies all at each call.
    if view.flags.aligned and not view.flags.writeable:
        return view  # the same object, by which a method knows what it has seen
    view = view.view() if view.flags.aligned else view.copy()
    view.flags.writeable = False
    return view


def with_repeats_summed(matrix: Rows) -> Rows:
    """A CSR matrix with sorted columns and at most one entry for each cell."""
    if not matrix.has_canonical_format:
        matrix = matrix.copy()  # the caller's arrays stay as they were
        matrix.sum_duplicates()
    return matrix


def needs_no_copy(rows: NDArray[Any]) -> bool:
    """Whether dense rows have the kernels' layout already."""
    if isinstance(rows, RowView):
        return False
    return rows.dtype == np.float64 and rows.flags.c_contiguous and rows.flags.aligned


def kernel_rows(rows: Rows, *, as_sparse: bool) -> Rows:
    """Checked rows as read-only float64, or as CSR."""
    if as_sparse and not sparse.issparse(rows):
        parts = [_canonical(read_only(rows[block], np.float64)) for block in row_blocks(rows)]
        return parts[0] if len(parts) == 1 else _canonical(sparse.vstack(parts, "csr"))
    if as_sparse:
        return rows
    return read_only(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def csr_parts(rows: Rows) -> tuple[NDArray[np.float64], NDArray[np.int32], NDArray[np.int64]]:
    """The values, columns and row starts of a CSR matrix, in fixed types."""
    return (
        read_only(rows.data, np.float64),
        read_only(rows.indices, np.int32),
        read_only(rows.indptr, np.int64),
    )


def values_per_row(rows: Rows) -> int:
    """How many values a row stores, on average and at least 1."""
    return max(1, rows.nnz // rows.shape[0]) if sparse.issparse(rows) else rows.shape[1]


def row_blocks(rows: Rows, n_values: int = BLOCK_VALUES) -> list[slice]:
    """Slices of rows that each hold about `n_values` values when dense."""
    return blocks(rows.shape[0], n_values // rows.shape[1])


def _numeric_array(X: Any, name: str) -> NDArray[Any]:
    if isinstance(X, Dataset):
        raise ValueError(f"{name} is a whole data set; pass its features, data.X.")
    if isinstance(X, str | os.PathLike):
        raise ValueError(f"{name} is a name or path, not data; read it first, with hk.load.")
    refuse_series(X, name)
    try:
        array = np.asanyarray(X)
        if isinstance(array, np.ma.MaskedArray):
            return np.ma.filled(array.astype(np.float64), np.nan)
        if array.dtype.kind in "OUS":
            is_frame = hasattr(X, "to_numpy")
            return X.to_numpy(np.float64, na_value=np.nan) if is_frame else array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a table of numbers ({error}); encode or drop the other columns."
        ) from None
    return array if isinstance(array, np.memmap) else np.asarray(array)


def _canonical(rows: Rows) -> Rows:
    if rows.shape[1] >= 2**31:
        raise ValueError(f"Sparse rows may have at most 2**31 - 1 columns, got {rows.shape[1]}.")
    return with_repeats_summed(sparse.csr_matrix(rows, dtype=np.float64))


def _check_finite(rows: Rows, name: str, allow_nan: bool) -> None:
    values = rows.data[:, None] if sparse.issparse(rows) else rows
    for block in row_blocks(values):
        part = values[block]
        if allow_nan:
            part = np.where(np.isnan(part), 0, part)
        if part.itemsize < 8:  # such floats are never too large, and this test is the quicker
            if np.isfinite(part).all():
                continue
        elif float(part.min()) >= -LARGEST_VALUE and float(part.max()) <= LARGEST_VALUE:
            continue
        row, column = np.argwhere(~(np.abs(part.astype(np.float64)) <= LARGEST_VALUE))[0]
        value, row = float(part[row, column]), row + block.start
        if sparse.issparse(rows):
            row, column = np.searchsorted(rows.indptr, row, "right") - 1, rows.indices[row]
        place = f"in row {row}, column {column}"
        if np.isnan(value):
            raise ValueError(f"{name} has NaN {place}; fill in missing values or drop the row.")
        if np.isinf(value):
            raise ValueError(f"{name} has infinity {place}; replace it or drop the row.")
        raise ValueError(f"{name} has {value:g} {place}; rescale it to below {LARGEST_VALUE:g}.")
