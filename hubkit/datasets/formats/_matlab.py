"""MATLAB files before version 7.3."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hubkit.datasets._open import decoding, open_seekable
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._arrays import table_of_arrays


def read_mat(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    from scipy.io import loadmat

    with open_seekable(path) as stream:
        if stream.read(10) == b"MATLAB 7.3":
            raise ValueError("MATLAB 7.3 files cannot be read; save it again with '-v7'.")
        stream.seek(0)
        with decoding("a MATLAB file"):
            variables = loadmat(stream)
    arrays: dict[str, Any] = {}
    for key, value in variables.items():
        if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:  # a struct
            arrays |= {field: value[field].item() for field in value.dtype.names}
        elif not key.startswith("__"):
            arrays[key] = value
    table = table_of_arrays(arrays, options)
    table.numbers = table.numbers.astype(float)  # MATLAB stores doubles in the narrowest type
    yield table
