"""Type aliases that the packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Matrix = NDArray[Any] | sparse.csr_matrix
Seed = int | np.random.RandomState | np.random.Generator | None
