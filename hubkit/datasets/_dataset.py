"""What every reader returns."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Matrix, Picklable, counted, warn
from hubkit.datasets._series import describe_series, holds_series

SplitRows = tuple[NDArray[np.int64], NDArray[np.int64]]
# For each nominal feature, its columns. A user may give a single column without its list.
Nominal: TypeAlias = list[list[int]]
NominalLike: TypeAlias = Sequence[int | Sequence[int]] | None


@dataclass(eq=False, repr=False)
class Dataset(Picklable):
    """Features, and whatever else is known about the rows. Each parameter is an attribute too.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
        The features. A missing value is NaN. Time series are (n_series, n_steps), or with several
        channels (n_series, n_channels, n_steps); unequal lengths give a 1-D array of arrays.
    y : ndarray of shape (n_rows,) or None
        The labels.
    name : str
        What tables and figures call this data set.
    feature_names : list of str or None
        A name for each column of `X`, where the source has names.
    nominal : list of lists of int
        For each nominal feature, its columns of `X`: a single one, or one for each category.
        Scalings by name and FRNN-OWA keep a mismatch at 1, and the metrics for mixed columns read
        them as one feature.
    ids : ndarray of shape (n_rows,) or None
        Row names, for reports.
    groups : ndarray of shape (n_rows,) or None
        Rows with equal values stay on the same side of every split.
    splits : list of (train, test) row numbers, or None
        Folds that came with the data.
    metric : str or None
        What the source says that its search measures, as a faiss index does.
    guessed_label : str or None
        The column or array that was taken for the label, unless `label=` named it.
    notes : str
        One line that says what was read, and each guess made.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X, y = np.array([[0.0], [1.0], [3.0], [7.0]]), np.array(["a", "a", "b", "b"])
    >>> data = hk.Dataset(X, y, "toy", groups=np.array([1, 1, 2, 3]))
    >>> data.name, data.X.shape
    ('toy', (4, 1))
    """

    X: Matrix
    y: NDArray[np.generic] | None = None
    name: str = "data"
    _: KW_ONLY
    feature_names: list[str] | None = None
    nominal: Nominal = field(default_factory=list)
    ids: NDArray[np.generic] | None = None
    groups: NDArray[np.generic] | None = None
    splits: list[SplitRows] | None = None
    metric: str | None = None
    guessed_label: str | None = None
    notes: str = ""

    def __repr__(self) -> str:
        return f"<Dataset {self.name!r}: {describe(self)}>"


def check_nominal(nominal: NominalLike, n_columns: int | None = None) -> Nominal:
    """Each nominal feature as a list of positions, which must be below `n_columns`."""
    if nominal is None:
        return []
    given = nominal if isinstance(nominal, Iterable) else [nominal]
    features = [list(each) if np.ndim(each) else [each] for each in given]  # type: ignore[arg-type]
    columns = [column for feature in features for column in feature]
    are_positions = all(isinstance(j, Integral) and not isinstance(j, bool) for j in columns)
    if not are_positions or not all(features) or min(columns, default=0) < 0:  # type: ignore[operator,type-var]
        raise ValueError(f"nominal must list positions of columns, from 0; got {nominal!r}.")
    if len(set(columns)) < len(columns):
        raise ValueError(f"nominal lists a column twice: {nominal!r}.")
    checked = [np.array(feature).tolist() for feature in features]
    last = max(map(max, checked), default=-1)
    if n_columns is not None and last >= n_columns:
        raise ValueError(f"nominal has column {last}, but X has {n_columns}, counted from 0.")
    return checked


def nominal_of(data: Dataset) -> Nominal:
    """The checked `data.nominal`, or none if `X` has plainly been replaced by other columns."""
    nominal = check_nominal(data.nominal)
    if not nominal:
        return []
    indicators = [column for feature in nominal if len(feature) > 1 for column in feature]
    is_stale = max(map(max, nominal)) >= np.shape(data.X)[1]
    if not is_stale and indicators and isinstance(data.X, np.ndarray):
        is_stale = bool((data.X[:, indicators] < 0).any())
    if is_stale:
        warn(
            f"{data.name}: X lacks the columns that `nominal` describes, so all count as numeric; "
            "set `nominal` anew when you change X."
        )
    return [] if is_stale else nominal


def describe(data: Dataset, n_features: int | None = None, is_series: bool = False) -> str:
    """Say how large a data set is. `n_features` counts them before they were encoded."""
    if is_series or holds_series(data.X):
        size = describe_series(data.X)
    elif len(shape := np.shape(data.X)) == 2:
        rows = counted(shape[0], "row", separator="")
        size = f"{rows} x {counted(n_features or shape[1], 'feature', separator='')}"
    else:
        return f"shape {shape}"
    if data.y is None:
        return f"{size}, no label"
    labels = pd.unique(np.ravel(data.y))
    if labels.dtype.kind == "f" and (labels % 1).any():
        return f"{size}, a numeric target"
    return f"{size}, {counted(len(labels), 'class')}"
