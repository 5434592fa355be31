"""Seeded data for the tests of the estimators."""

from fractions import Fraction

import numpy as np


def sample(seed, n_rows=45, n_classes=3, n_queries=12):
    """Rows, codes and queries. Odd seeds lie on a small grid, full of ties and duplicates."""
    rng = np.random.default_rng(seed)
    shape = (n_rows + n_queries, 3)
    points = rng.integers(0, 5, shape).astype(float) if seed % 2 else rng.normal(size=shape)
    points[1] = points[-1] = points[0]
    codes = rng.permutation(np.arange(n_rows) % n_classes)
    codes[points[:n_rows, 0] > np.quantile(points[:n_rows, 0], 0.8)] = 0
    return points[:n_rows], codes, points[n_rows:]


def as_lists(*arrays):
    return [array.tolist() for array in arrays]


def as_fractions(X):
    """Rows on which a restatement is exact, so that it sees every tie."""
    return [[Fraction(value) for value in row] for row in X.tolist()]


def manhattan(a, b):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True))


def nearest_rows(X, query, rows):
    """`rows`, nearest first, and the lower row first among equals."""
    return sorted(rows, key=lambda row: (manhattan(query, X[row]), row))
