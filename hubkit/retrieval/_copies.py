"""Finding rows that are equal up to rounding, without a neighbour search.

Projecting on a few orthonormal directions can only shrink a distance, so a tree over the
projections finds every pair that may be copies. Each such pair is then measured in full.
"""

from dataclasses import dataclass
from numbers import Real

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils.extmath import row_norms

from hubkit._core import Booleans, Floats, Integers, blocks
from hubkit.neighbors import Metric, MetricLike, Rows, RowsLike, check_rows, resolve_metric

NEAR_COPY_TOLERANCE = 0.05
_HUBS_EXAMINED, _PAIRS_PER_HUB = 100, 40
_MANY_FEATURES = 8
_DIRECTIONS = 12
_SAMPLED_PAIRS = 1000
_BLOCK_ROWS = 1024


def distinct_rows(
    X: RowsLike, *, metric: MetricLike = "cosine", tolerance: float | None = None
) -> Integers:
    """Return the row numbers that are left when copies are dropped, as `audit` drops them.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_rows, n_features)
        The vectors.
    metric : str, default="cosine"
        Under cosine, rows are scaled to unit length first, so multiples are copies.
    tolerance : float, optional
        A row is a copy when its Euclidean distance to an earlier kept row is at most this share
        of the data's spread (the 90th percentile of the distances between rows). The default is
        1e-3 under cosine (1e-6 with fewer than 8 features) and 1e-5 otherwise; 0 finds exact
        copies only.

    Returns
    -------
    ndarray of int
        Ascending row numbers: the first of each set of copies, and every other row.

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.distinct_rows([[1, 0], [0, 1], [2, 0]])
    array([0, 1])
    """
    rows, resolved = check_rows(X), resolve_metric(metric)
    resolved.check_rows(rows, "X")
    return np.unique(first_of_copies(rows, resolved, tolerance))


def first_of_copies(X: Rows, metric: Metric, tolerance: float | None) -> Integers:
    """For each row, the earlier row that it is a copy of, or its own number."""
    unit = metric.is_angular
    if tolerance is None:
        # With few features, unrelated directions come within 1e-3 of each other by chance.
        tolerance = 1e-5 if not unit else 1e-3 if X.shape[1] >= _MANY_FEATURES else 1e-6
    if not isinstance(tolerance, Real) or not 0 <= tolerance < 1:
        raise ValueError(f"The duplicate tolerance must be in [0, 1), got {tolerance!r}.")
    if sparse.issparse(X):  # hashed features may span far more columns than they use
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sparse.csr_matrix((X.data, columns, X.indptr), (X.shape[0], max(len(used), 1)))
    n_rows, n_features = X.shape
    measure, rng = _RowDistances(X, unit), np.random.default_rng(0)
    limit = tolerance * measure.spread(rng) + (1e-15 if unit else 0)
    directions = np.linalg.qr(rng.normal(size=(n_features, min(n_features, _DIRECTIONS))))[0]
    projections = np.vstack([measure.take(at) @ directions for at in blocks(n_rows, _BLOCK_ROWS)])
    radius = limit + 1e-12 * np.abs(projections).max() + np.finfo(float).tiny ** 0.5
    tree = KDTree(projections)

    first = np.arange(n_rows)
    unassigned = np.ones(n_rows, bool)
    for row in _rows_with_close_pair(tree, projections, radius):
        if unassigned[row]:
            unassigned[row] = False
            near = np.array(tree.query_ball_point(projections[row], radius))
            near = near[unassigned[near]]
            if len(near):
                near = near[measure.distances(np.full(len(near), row), near) <= limit]
                unassigned[near], first[near] = False, row
    return first


def hubs_of_near_copies(queries: Rows, metric: Metric, lists: Integers, hubs: Integers) -> Booleans:
    """For each of the leading `hubs`, whether the lists that hold it are mostly of near-copies.

    Such rows are too far apart to be dropped by default, yet make hubs as a repeated query does.
    """
    measure, rng = _RowDistances(queries, metric.is_angular), np.random.default_rng(0)
    limit = NEAR_COPY_TOLERANCE * measure.spread(rng)
    found = []
    for hub in hubs[:_HUBS_EXAMINED]:
        rows = np.flatnonzero(lists == hub) // lists.shape[1]
        left = rng.integers(len(rows), size=_PAIRS_PER_HUB)
        right = (left + rng.integers(1, len(rows), size=_PAIRS_PER_HUB)) % len(rows)
        # If half of these rows are alike, so are a quarter of their pairs.
        found.append(np.mean(measure.distances(rows[left], rows[right]) <= limit) >= 0.25)
    return np.array(found, bool)


@dataclass(frozen=True)
class _RowDistances:
    """Euclidean distances between rows of `X`, which `unit` first scales to length 1."""

    X: Rows
    unit: bool

    def take(self, rows: Integers | slice) -> Rows:
        block = self.X[rows].astype(np.float64)
        if not self.unit:
            return block
        scales = 1 / row_norms(block)
        return sparse.diags(scales) @ block if sparse.issparse(block) else block * scales[:, None]

    def distances(self, left: Integers, right: Integers) -> Floats:
        parts = blocks(len(left), _BLOCK_ROWS)
        return np.concatenate([row_norms(self.take(left[p]) - self.take(right[p])) for p in parts])

    def spread(self, rng: np.random.Generator) -> float:
        pairs = rng.integers(self.X.shape[0], size=(2, _SAMPLED_PAIRS))
        return float(np.quantile(self.distances(*pairs), 0.9))


def _rows_with_close_pair(tree: KDTree, projections: Floats, radius: float) -> Integers:
    """Every row with another within `radius` of it, and perhaps a few more."""
    # Asking the tree about each of many equal rows would take quadratic time; sorting finds them.
    order = np.argsort(projections[:, 0])
    coincide = np.diff(projections[order, 0]) <= radius * 1e-5
    found = np.zeros(len(projections), bool)
    found[order[:-1][coincide]] = found[order[1:][coincide]] = True
    rest = np.flatnonzero(~found)
    found[rest] = np.isfinite(
        tree.query(projections[rest], 2, distance_upper_bound=radius)[0][:, 1]
    )
    return np.flatnonzero(found)
