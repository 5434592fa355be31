"""What every reader returns."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Matrix, Picklable, counted

SplitRows = tuple[NDArray[np.int64], NDArray[np.int64]]


@dataclass(eq=False, repr=False)
class Dataset(Picklable):
    """Features, and whatever else is known about the rows.

    Attributes
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
        The features. A missing value is NaN.
    y : ndarray of shape (n_rows,) or None
        The labels.
    name : str
        What tables and figures call this data set.
    feature_names : list of str or None
        A name for each column of `X`, where the source has names.
    ids : ndarray of shape (n_rows,) or None
        Row names, for reports.
    groups : ndarray of shape (n_rows,) or None
        Rows with equal values stay on the same side of every split.
    splits : list of (train, test) row numbers, or None
        Folds that came with the data.
    notes : str
        One line that says what was read, and each guess made.
    """

    X: Matrix
    y: NDArray[np.generic] | None = None
    name: str = "data"
    _: KW_ONLY
    feature_names: list[str] | None = None
    ids: NDArray[np.generic] | None = None
    groups: NDArray[np.generic] | None = None
    splits: list[SplitRows] | None = None
    notes: str = ""

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {describe(self)}>"


def describe(data: Dataset, n_features: int | None = None) -> str:
    """Say how large a data set is. `n_features` counts them before they were encoded."""
    shape = np.shape(data.X)
    if len(shape) != 2:
        return f"shape {shape}"
    rows = counted(shape[0], "row", separator="")
    size = f"{rows} x {counted(n_features or shape[1], 'feature', separator='')}"
    if data.y is None:
        return f"{size}, no label"
    labels = pd.unique(np.ravel(data.y))
    if labels.dtype.kind == "f" and (labels % 1).any():
        return f"{size}, a numeric target"
    return f"{size}, {counted(len(labels), 'class')}"
