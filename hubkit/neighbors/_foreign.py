"""Checking neighbour lists that other libraries made."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from hubkit._core import check_count, warn

_PADDING = 3e38  # faiss pads with the largest float32, others with infinity
_ROUNDING = 1e-5  # single-precision cosine distances fall this far below zero
_USE_DISTANCES = (
    "pass distances: scanpy's obsp['distances'], scikit-learn's mode='distance', "
    "or 1 - cosine similarity"
)
_SEARCH_AGAIN = "ask that library for fewer neighbours, or search with hubkit.neighbor_graph"


def clean_lists(
    indices: ArrayLike, distances: ArrayLike | None, n_items: int | None, same_points: bool | None
) -> tuple[NDArray[np.int64], NDArray[np.float64] | None, int, bool]:
    """Return sorted, self-free copies of the lists, the item count, and `same_points`."""
    listed = _whole_numbers(indices)
    count = len(listed) if n_items is None else check_count("n_items", n_items)
    values = None if distances is None else np.array(distances, dtype=np.float64)
    if values is not None and values.shape != listed.shape:
        raise ValueError(
            f"distances has shape {values.shape} but indices has {listed.shape}; they must match."
        )
    _check_entries(listed, values, count)
    if values is not None:
        _check_distances(values)
        order = np.argsort(values, axis=1, kind="stable")
        listed = np.take_along_axis(listed, order, axis=1)
        values = np.take_along_axis(np.maximum(values, 0.0), order, axis=1)

    is_self = listed == np.arange(len(listed))[:, None]
    is_guess = same_points is None
    if is_guess:
        same_points = len(listed) == count and _are_the_items(is_self, values, n_items is not None)
    is_shifted = bool(same_points) and len(listed) == count and _counts_from_one(listed)
    if is_shifted:
        warn(
            "These lists seem to count from 1, as in R, MATLAB and Julia: none holds 0, and far "
            "more neighbours are mutual with 1 taken off. Pass indices - 1, to count from 0."
        )
    if same_points and is_self.any():
        if is_guess and not is_shifted:
            _warn_of_few_selves(is_self.any(axis=1), values)
        if listed.shape[1] == 1:
            raise ValueError("The lists hold only the points themselves; ask for more neighbours.")
        is_self[~is_self.any(axis=1), -1] = True  # a duplicate crowded the point itself out
        listed = listed[~is_self].reshape(len(listed), -1)
        values = None if values is None else values[~is_self].reshape(listed.shape)
    return listed, values, count, bool(same_points)


def sparse_lists(matrix: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the stored entries of each row, explicit zeros included, nearest first."""
    if not sparse.issparse(matrix):
        raise ValueError(
            f"from_sparse takes a SciPy sparse matrix, got {type(matrix).__name__}; use "
            "from_arrays for lists, or metric='precomputed' for a full matrix of distances."
        )
    rows = matrix.tocsr()
    if _holds_similarities(rows):
        raise ValueError(
            f"This matrix holds similarities or connectivities; {_USE_DISTANCES}. If they are "
            "distances after all, use from_arrays."
        )
    indices, distances, lengths = rows.indices, rows.data, np.diff(rows.indptr)
    if lengths.min() != lengths.max():  # some rows may store the point itself, and others not
        owners = np.repeat(np.arange(len(lengths)), lengths)
        is_other = (indices != owners) | (distances != 0)
        indices, distances = indices[is_other], distances[is_other]
        lengths = np.bincount(owners[is_other], minlength=len(lengths))
    if lengths.min() != lengths.max() or lengths.max() == 0:
        raise ValueError(
            f"Rows hold from {lengths.min()} to {lengths.max()} entries, but each must hold the "
            f"same number. If these are connectivities, {_USE_DISTANCES}. If zero distances were "
            "dropped, build the matrix without eliminate_zeros."
        )
    indices, distances = indices.reshape(len(lengths), -1), distances.reshape(len(lengths), -1)
    # Rows that are not in column order may be in the search's, and so betray similarities. SciPy's
    # products also reverse rows, so values above 1 get the benefit of the doubt.
    if _every_row_falls(distances) and (np.diff(indices, axis=1) < 0).any():
        message = f"Every row falls, as similarities do. If these are, {_USE_DISTANCES}."
        if distances.max() <= 1 + _ROUNDING:
            raise ValueError(f"{message} If not, call sort_indices() first.")
        warn(message)
    order = np.argsort(distances, axis=1, kind="stable")
    return np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)


def _holds_similarities(rows: Any) -> bool:
    if rows.nnz == 0 or rows.data.min() <= 0 or rows.data.max() > 1 + _ROUNDING:
        return False
    if (rows.data == 1).all():
        return True
    if rows.shape[0] != rows.shape[1]:
        return False
    # UMAP gives each point's nearest neighbour 1, and is symmetric; a kernel gives itself 1.
    canonical = rows.copy()  # SciPy sorts the columns in place
    if np.allclose(canonical.diagonal(), 1):
        return True
    return np.allclose(canonical.max(axis=1).toarray(), 1) and (canonical != canonical.T).nnz == 0


def _whole_numbers(indices: ArrayLike) -> NDArray[np.int64]:
    try:
        array = np.asarray(indices)
    except ValueError:
        raise ValueError(f"The lists differ in length; {_SEARCH_AGAIN}.") from None
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"indices must have shape (rows, k), got {array.shape}.")
    if array.dtype.kind not in "iu":
        raise ValueError(
            f"indices must be whole numbers, got {array.dtype}; convert them with astype(int). The "
            "order is (indices, distances): scikit-learn and faiss return them the other way round."
        )
    return array.astype(np.int64)


def _check_entries(listed: NDArray[np.int64], values: NDArray[Any] | None, n_items: int) -> None:
    padded = listed < 0 if values is None else (listed < 0) | ~(np.abs(values) < _PADDING)
    if padded.any():
        row = int(padded.any(axis=1).argmax())
        raise ValueError(
            f"Row {row} has padding (an index of -1, or an infinite or NaN distance); "
            f"{_SEARCH_AGAIN}."
        )
    if listed.max() >= n_items:
        raise ValueError(
            f"Index {listed.max()} is out of range for {n_items} items; pass n_items if the rows "
            "are separate queries, and count from 0."
        )
    repeats = (np.diff(np.sort(listed, axis=1), axis=1) == 0).any(axis=1)
    if repeats.any():
        raise ValueError(
            f"Row {repeats.argmax()} lists an item twice, which is padding; {_SEARCH_AGAIN}."
        )


def _every_row_falls(values: NDArray[Any]) -> bool:
    earlier, later = values[:, :-1], values[:, 1:]
    return bool((later <= earlier).all() and (later < earlier).any())


def _check_distances(values: NDArray[np.float64]) -> None:
    if _every_row_falls(values):
        raise ValueError(f"Every row falls, so these are similarities; {_USE_DISTANCES}.")
    if values.min() < -_ROUNDING * max(1.0, values.max()):
        raise ValueError(
            f"A distance is negative ({values.min():g}); {_USE_DISTANCES}, or leave them out."
        )


def _counts_from_one(listed: NDArray[np.int64]) -> bool:
    """The range cannot tell where the last row is in no list, but most neighbours are mutual."""
    rows = np.arange(len(listed))

    def n_mutual(first: int) -> int:
        nearest = listed[:, 0] - first
        return int(((listed[nearest] - first == rows[:, None]).any(1) & (nearest != rows)).sum())

    return bool(listed.min() > 0) and n_mutual(1) > 2 * n_mutual(0) + 4


def _are_the_items(
    is_self: NDArray[np.bool_], values: NDArray[np.float64] | None, n_items_given: bool
) -> bool:
    """Tell a square graph of the items themselves from one of as many separate queries."""
    if not is_self.any():
        return True
    if values is None:
        own = np.asarray(is_self.any(axis=1))
        if not n_items_given or own.all():
            return True
        if own.mean() <= 0.5:
            return False
        # Duplicates and approximate search lose the point itself; paired queries look the same.
        warn(
            f"{own.sum()} of {len(own)} rows list their own number, which was dropped as the point "
            "itself. Pass same_points=False if the rows are separate queries, or else True."
        )
        return True
    # Single-precision searches put a point slightly away from itself.
    if values[is_self].max() <= max(_ROUNDING, 1e-2 * values[:, -1].mean()):
        return True
    if n_items_given:
        return False
    raise ValueError(
        f"A point lists itself at {values[is_self].max():g}, not 0. If the rows are separate "
        f"queries pass same_points=False; if the values are similarities, {_USE_DISTANCES}."
    )


def warn_of_unlisted_rows(listed: NDArray[np.int64], values: NDArray[Any] | None) -> None:
    """More queries than items, taken for the items themselves, would invent anti-hubs."""
    n_listed = int(listed.max()) + 1
    if len(listed) - n_listed < max(32, len(listed) // 10):
        return
    if values is None or values[n_listed:, 0].max() > _ROUNDING:  # late duplicates go unlisted
        warn(
            f"No list holds an index above {n_listed - 1}, but there are {len(listed)} rows. If "
            "they are separate queries pass n_items; if not, pass same_points=True."
        )


def _warn_of_few_selves(lists_itself: NDArray[np.bool_], values: NDArray[Any] | None) -> None:
    """Cutting off the first column removes some rows' duplicates, and leaves the rows in."""
    crowded_out = False if values is None else values[:, -1] <= _ROUNDING
    if (lists_itself | crowded_out).mean() < 0.5:
        warn(
            f"Only {lists_itself.sum()} of {len(lists_itself)} rows list themselves, and every "
            "list lost one entry in dropping them. If you cut off the first column, pass the whole "
            "lists: among duplicates the point itself need not come first. If the rows are "
            "separate queries pass same_points=False, and if all is well same_points=True."
        )
