"""Telling a feature's spread from its rounding errors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def varies(low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.bool_]:
    """Which columns with these least and greatest values differ by more than rounding.

    Dividing by its range would make a full feature of a column that holds 0.3 and 0.1 + 0.2.
    """
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    rounding = 10 * np.finfo(np.float64).eps * np.maximum(-low, high)
    # Whole numbers are exact, however large.
    return np.asarray(high - low > np.minimum(rounding, 0.5))
