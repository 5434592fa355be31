"""Types that the packages share."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Booleans = NDArray[np.bool_]
Matrix: TypeAlias = NDArray[Any] | sparse.csr_matrix
Seed = int | np.random.RandomState | np.random.Generator | None


class DaskClient(Protocol):
    """A `dask.distributed.Client`; Dask is optional, so it is not imported."""

    status: str

    @property
    def submit(self) -> Callable[..., object]: ...
