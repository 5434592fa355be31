"""How unevenly occurrences are spread over the items, and how mixed their labels are."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers

HUB_FACTOR = 2


def skewness(counts: ArrayLike) -> float:
    """Return the skewness of occurrence counts, the usual measure of hubness.

    Parameters
    ----------
    counts : array-like of shape (n_items,)
        One count per item, zeros included, such as ``hk.occurrences(graph).total``.

    Returns
    -------
    float
        The third central moment over the cube of the population standard deviation, or 0 when
        all counts are equal.

    References
    ----------
    Radovanović, Nanopoulos and Ivanović, "Hubs in space: popular nearest neighbors in
    high-dimensional data", JMLR 11, 2010.

    Examples
    --------
    >>> import hubkit as hk
    >>> round(hk.skewness([0, 0, 1, 1, 8]), 2)
    1.42
    """
    values = np.asarray(counts)
    if values.ndim != 1 or not len(values) or values.dtype.kind not in "biufO":
        raise ValueError(
            f"counts must be one number per item, got {type(counts).__name__} of shape "
            f"{values.shape}; pass hk.occurrences(graph).total."
        )
    values = values.astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"counts holds {values[~np.isfinite(values)][0]}; all must be finite.")
    # Weighted counts that differ by rounding alone would otherwise give an arbitrary figure.
    spread = np.ptp(values)
    if spread <= 1e-14 * np.abs(values).max():
        return 0.0
    deviations = (values - values.mean()) / spread
    return float(np.mean(deviations**3) / np.mean(deviations**2) ** 1.5)


def hub_count(n_entries: int, n_items: int) -> int:
    """The least count of a hub: twice the mean, rounded up without floating point."""
    return -(-HUB_FACTOR * n_entries // n_items)


def count_measures(counts: Integers) -> dict[str, float]:
    """Every measure that needs the unweighted counts alone."""
    shares = np.bincount(counts) / len(counts)
    measures = distribution_measures(shares, int(counts.sum()), len(counts), int(counts.max()))
    return measures | {"skewness": skewness(counts)}


def distribution_measures(
    shares: Floats, n_entries: int, n_items: int, largest: float
) -> dict[str, float]:
    """The measures when `shares[c]` of the items occur c times, be that observed or expected."""
    counts = np.arange(len(shares))
    mean = n_entries / n_items
    deviations = counts - mean
    variance = float(shares @ deviations**2)
    at_most = np.cumsum(shares)[:-1]
    above = np.cumsum(shares[::-1])[::-1][1:]
    hubs = slice(hub_count(n_entries, n_items), None)
    even = variance < 1e-18
    return {
        "skewness": 0.0 if even else float(shares @ deviations**3) / variance**1.5,
        "skewness_truncnorm": 0.0 if even else _truncated_moment(mean, variance, n_items),
        "robin_hood": float(shares @ np.abs(deviations)) / (2 * mean),
        "atkinson": 0.0 if even else 1 - float(shares @ np.sqrt(counts)) ** 2 / mean,
        "gini": float(at_most @ above) / mean,
        "hub_occurrence": float(shares[hubs] @ counts[hubs]) / mean,
        "antihub_occurrence": float(shares[0]),
        "groupie_ratio": largest / n_entries,
    }


def _truncated_moment(mean: float, variance: float, n_items: int) -> float:
    cut = -mean / math.sqrt(variance * n_items / (n_items - 1))
    density = math.exp(-(cut**2) / 2) / math.sqrt(2 * math.pi)
    return (cut**2 + 2) * density / (math.erfc(cut / math.sqrt(2)) / 2)


def neighbor_entropy(indices: Integers, item_codes: Integers) -> Floats:
    """Entropy of the labels in each list."""
    rows = np.arange(len(indices))[:, None]
    return _entropy_by_owner(rows, item_codes[indices], len(indices))


def reverse_entropy(indices: Integers, row_codes: Integers, n_items: int) -> Floats:
    """Entropy of the labels of the lists that hold each item; 0 for an item in none."""
    return _entropy_by_owner(indices, row_codes[:, None], n_items)


def _entropy_by_owner(owners: Integers, codes: Integers, n_owners: int) -> Floats:
    # Only the pairs that occur are counted, so many classes cost no more than few.
    n_classes = int(codes.max()) + 1
    pairs, counts = np.unique(owners * n_classes + codes, return_counts=True)
    pair_owners = pairs // n_classes
    totals = np.bincount(pair_owners, counts, n_owners)[pair_owners]
    bits = counts / totals * np.log2(totals / counts)
    return np.asarray(np.bincount(pair_owners, bits, n_owners), np.float64)
