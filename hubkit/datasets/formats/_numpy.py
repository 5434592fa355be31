"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit.datasets._open import decoding, is_compressed, open_seekable
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._arrays import LABEL_KEYS, matrix_table, table_of_arrays
from hubkit.datasets.formats._frames import table_of_frame


def read_npy(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    array = load_npy(path)
    yield table_of_frame(pd.DataFrame(array)) if array.dtype.names else matrix_table(array)


def load_npy(path: Path) -> Any:
    with open_seekable(path) as stream, decoding("a NumPy array of numbers or text"):
        np.lib.format.read_magic(stream)  # np.load would take anything else for a pickle
        stream.seek(0)
        if is_compressed(path):
            return np.load(stream, allow_pickle=False)
        return np.load(path, mmap_mode="r", allow_pickle=False)


def read_npz(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    with open_seekable(path) as stream, decoding("NumPy arrays of numbers or text"):
        arrays = dict(np.lib.npyio.NpzFile(stream, allow_pickle=False))
        if {"format", "shape", "data"} <= set(arrays):
            stream.seek(0)
            matrix = sparse.load_npz(stream)
            arrays = {key: arrays[key] for key in arrays if key.lower() in LABEL_KEYS}
            arrays["X"] = matrix
    yield table_of_arrays(arrays, options)
