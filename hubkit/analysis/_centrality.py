"""Each item's length, and its distance to the centre of the rows whose lists are counted."""

import numpy as np
from scipy import sparse

from hubkit._core import Floats, blocks
from hubkit.neighbors import BLOCK_VALUES, Metric, NeighborIndex, Rows, kernel_rows, row_blocks

_SAMPLED_ROWS = 100


def norm_power(metric: Metric) -> float | None:
    """The p of the norm that suits a metric, or None if means and lengths are foreign to it."""
    if metric.is_angular or metric.is_signed:
        return 2.0
    if metric.is_shift_invariant and metric.power is not None and 1 <= metric.power <= 2:
        return metric.power
    return None


def row_lengths(rows: Rows, power: float) -> Floats:
    if sparse.issparse(rows):
        return np.asarray(abs(rows).power(power).sum(axis=1)).ravel() ** (1 / power)
    return _dense_distances(rows, np.zeros(rows.shape[1]), power)


def unit_rows(rows: Rows, power: float) -> Rows:
    """A copy with rows of length 1. A zero row stays zero."""
    lengths = row_lengths(rows, power)
    lengths[lengths == 0] = 1
    if sparse.issparse(rows):
        values = rows.data / np.repeat(lengths, np.diff(rows.indptr))
        return sparse.csr_matrix((values, rows.indices, rows.indptr), rows.shape)
    return rows / lengths[:, None]


def centroid_distances(index: NeighborIndex, queries: Rows | None) -> Floats:
    """Each item's distance to the mean of the queries, or of the items.

    Under cosine the rows count as of unit length. A metric with no mean gets the mean distance.
    """
    items, power = index.items, norm_power(index.metric)
    if power is None:
        return _mean_distances(index, queries)
    item_scales = _scales(items, index.metric)
    owners = items if queries is None else queries
    weights = (item_scales if queries is None else _scales(queries, index.metric)) / owners.shape[0]
    if sparse.issparse(items):
        return _sparse_distances(items, item_scales, sparse.csr_matrix(owners), weights, power)
    parts = (weights[at] @ kernel_rows(owners[at], as_sparse=False) for at in row_blocks(owners))
    return _dense_distances(items, sum(parts, np.zeros(items.shape[1])), power, item_scales)


def _scales(rows: Rows, metric: Metric) -> Floats:
    if not metric.is_angular:
        return np.ones(rows.shape[0])
    lengths = row_lengths(rows, 2)
    return 1 / np.where(lengths > 0, lengths, 1)


def _dense_distances(
    rows: Rows, centre: Floats, power: float, scales: Floats | None = None
) -> Floats:
    distances = np.empty(rows.shape[0])
    for at in row_blocks(rows):
        block = np.asarray(rows[at], np.float64) * (1 if scales is None else scales[at, None])
        distances[at] = np.linalg.norm(block - centre, power, axis=1)
    return distances


def _sparse_distances(
    items: Rows, scales: Floats, owners: Rows, weights: Floats, power: float
) -> Floats:
    """A zero row's distance, corrected at each stored value; so no row is made dense."""
    # Hashed features may span far more columns than they use.
    used, columns = np.unique(np.r_[owners.indices, items.indices], return_inverse=True)
    weighted = owners.data * np.repeat(weights, np.diff(owners.indptr))
    centre = np.bincount(columns[: owners.nnz], weighted, len(used))
    rows = np.repeat(np.arange(items.shape[0]), np.diff(items.indptr))
    opposite = centre[columns[owners.nnz :]]
    changes = np.abs(items.data * scales[rows] - opposite) ** power - np.abs(opposite) ** power
    sums = np.sum(np.abs(centre) ** power) + np.bincount(rows, changes, items.shape[0])
    return np.asarray(np.maximum(sums, 0) ** (1 / power))


def _mean_distances(index: NeighborIndex, queries: Rows | None) -> Floats:
    """Each item's mean distance from a fixed sample of the queries, or of the other items."""
    owners, n_items = index.items if queries is None else queries, index.n_items
    size = owners.shape[0] if index.metric.is_precomputed else min(owners.shape[0], _SAMPLED_ROWS)
    sample = np.sort(np.random.default_rng(0).choice(owners.shape[0], size, replace=False))
    sums, counts = np.zeros(n_items), np.full(n_items, size)
    for at in blocks(size, BLOCK_VALUES // n_items):
        everything = np.tile(np.arange(n_items), (len(sample[at]), 1))
        distances = index.distances(everything, owners[sample[at]])
        if queries is None:
            distances[np.arange(len(distances)), sample[at]] = 0
            counts[sample[at]] -= 1
        sums += distances.sum(axis=0)
    return sums / counts
