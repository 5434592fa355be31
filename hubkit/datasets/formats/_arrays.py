"""A table from named arrays, as NumPy and MATLAB files hold them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import listed, quoted, warn
from hubkit.datasets._options import LoadOptions, mark_used
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._label import explaining_guess
from hubkit.datasets.columns._values import missing_rows
from hubkit.datasets.text._cells import clean, has_fraction

_FEATURE_KEYS = ("x", "data", "features", "fea", "fts", "embeddings")
LABEL_KEYS = (*LABEL_NAMES, "labels", "classes", "targets", "gnd")
_KEYS = {"y": LABEL_KEYS, "ids": ("ids", "id"), "groups": ("groups",)}


def matrix_table(array: Any) -> RawTable:
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"the array has shape {array.shape} and type {array.dtype}; "
            "save real numbers with a row for each item."
        )
    if sparse.issparse(array):
        if hasattr(array, "check_format"):  # SciPy trusts stored indices
            array.check_format(full_check=True)
        array = sparse.csr_matrix(array, dtype=float)
        array.sum_duplicates()
    return RawTable(array, is_matrix=True)


def table_of_arrays(arrays: Mapping[str, Any], options: LoadOptions) -> RawTable:
    mark_used("features")
    contents = listed([f"{quoted(key)} {np.shape(value)}" for key, value in arrays.items()], 8)

    def find(option: str, wanted: Any, usual: tuple[str, ...]) -> str | None:
        if wanted is None:
            return next((key for name in usual for key in arrays if key.lower() == name), None)
        if wanted not in arrays and option == "features":
            raise ValueError(f"there is no array {wanted!r}; it has {contents}.")
        return wanted if wanted in arrays else None

    key = find("features", options.features, _FEATURE_KEYS)
    if key is None:
        matrices = [k for k, v in arrays.items() if np.ndim(v) == 2 and min(np.shape(v)) > 1]
        if len(matrices) != 1:
            raise ValueError(f"choose the features with features= from {contents}.")
        key = matrices[0]
    matrix = arrays[key]  # an HDF5 array is read only here
    table = matrix_table(matrix if sparse.issparse(matrix) else np.asarray(matrix))
    table.notes.append(f"features from {quoted(key)}")
    n_rows = table.width if options.transpose else table.n_rows
    wanted = {"y": options.label, "ids": options.ids, "groups": options.groups}
    found = {role: find(role, wanted[role], usual) for role, usual in _KEYS.items()}
    if options.label is None and found["y"] is None:
        others = [k for k in arrays if k not in (key, "feature_names", *found.values())]
        others = [k for k in others if np.size(arrays[k]) == n_rows]
        if len(others) == 1:  # labels repeat, and names do not
            values = as_column(arrays[others[0]])
            repeats = len(pd.unique(values.ravel())) < n_rows
            if repeats and not (values.dtype.kind == "f" and has_fraction(values).any()):
                found["y"] = others[0]
            elif values.dtype == object and found["ids"] is None:
                found["ids"] = others[0]
    for role, name in found.items():
        if name is None:
            continue
        values = as_column(np.transpose(arrays[name]) if options.transpose else arrays[name])
        guess = None
        if role == "y" and options.label is None and options.labels is None:
            guess = table.guessed_label = f"array {quoted(name)}"
            is_turned = values.shape == (table.width,) != (n_rows,)  # which stays an error
            if not (options.require_label or is_turned) and (fault := _label_fault(values, n_rows)):
                warn(f"The {guess} is not used as the label, as {fault}; pass label= to name one.")
                table.notes.append(f"{quoted(name)} left out")
                continue
        table.beside[role] = values
        table.notes.append(f"{'label' if role == 'y' else role} from {quoted(name)}")
        with explaining_guess(guess, ValueError):
            if values.shape != (n_rows,):
                hint = "; pass transpose=True" if values.shape == (table.width,) else ""
                raise ValueError(
                    f"{quoted(name)} has shape {np.shape(arrays[name])} but {quoted(key)} has "
                    f"{n_rows} rows{hint}."
                )
    table.beside_names = {name for name in found.values() if name is not None}
    if "feature_names" in arrays and np.size(arrays["feature_names"]) == table.width:
        table.names = [str(name) for name in as_column(arrays["feature_names"])]
    return table


def _label_fault(values: NDArray[Any], n_rows: int) -> str:
    if values.shape != (n_rows,):
        return "it does not have one value a row"
    if missing_rows(values).any():
        return "it has gaps"
    is_measured = values.dtype.kind == "f" and has_fraction(values).any()
    return "it holds measurements" if is_measured and 2 * len(set(values)) > n_rows else ""


def as_column(array: Any) -> NDArray[Any]:
    """One value a row, from a row or column vector, a cell array of text or one-hot rows."""
    values = array.toarray() if sparse.issparse(array) else np.array(array)
    if values.ndim == 2 and 1 in values.shape:
        values = values.ravel()
    elif values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) == 1).all():
        values = values.argmax(axis=1)
    if values.ndim == 1 and values.dtype.kind in "OSU":
        cells = [np.ravel(cell)[0] if np.size(cell) == 1 else "" for cell in values]
        words = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in cells]
        return np.array([clean(word) for word in words], object)
    return values
