"""Some rows of a large array, without a copy of them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hubkit._core._threads import blocks
from hubkit._core._types import Integers

LARGEST_COPY = 2**22  # values; fewer are quicker to copy than to read through a view

RowChange = Callable[[NDArray[Any]], NDArray[Any]]


class RowView:
    """`change(source[rows])`, made only as it is read. It can be indexed by rows alone.

    Exact search takes it a shard at a time, as it takes a file. It pickles as a plain array.
    """

    ndim = 2

    def __init__(self, source: Any, rows: Integers, change: RowChange | None = None) -> None:
        self._source, self._rows, self._change = source, rows, change
        first = self[:1]
        self.dtype, self.shape = first.dtype, (len(rows), first.shape[1])
        self.size = len(rows) * first.shape[1]

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, rows: slice | Integers) -> NDArray[Any]:
        chosen = np.asarray(self._source[self._rows[rows]])
        return chosen if self._change is None else self._change(chosen)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._change is None and np.array_equal(self._rows, np.arange(len(self._source))):
            return np.array(self._source, dtype) if copy else np.asarray(self._source, dtype)
        whole = np.empty(self.shape, dtype or self.dtype)
        for block in blocks(len(self), 2**20 // self.shape[1]):
            whole[block] = self[block]
        return whole

    def __reduce__(self) -> Any:
        return np.asarray, (np.asarray(self),)


def take_rows(source: Any, rows: Integers, change: RowChange | None = None) -> Any:
    """`change(source[rows])`, as a view if that would be a large dense array.

    `change` treats each row on its own.
    """
    is_dense = type(source) in (np.ndarray, np.memmap, RowView)
    if is_dense and len(rows) * source.shape[1] > LARGEST_COPY:
        return RowView(source, rows, change)
    chosen = source if np.array_equal(rows, np.arange(source.shape[0])) else source[rows]
    return chosen if change is None else change(chosen)
