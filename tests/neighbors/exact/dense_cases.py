"""Awkward dense data, and the definition of a search in NumPy, for the dense searchers' tests."""

import numpy as np

from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact._dense_job import DenseJob
from hubkit.neighbors.exact._sweep import sweep
from hubkit.neighbors.exact.bytes._screen import ByteScreen
from hubkit.neighbors.exact.tree._search import Tree
from hubkit.neighbors.metrics._resolve import resolve_metric


def one_outlier(rng, shape):
    X = rng.random(shape)
    X[rng.integers(shape[0]), rng.integers(shape[1])] = 1e9
    return X


KINDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "binary": lambda rng, shape: rng.integers(0, 2, shape),
    "pixels": lambda rng, shape: rng.integers(0, 256, shape),
    "tenths": lambda rng, shape: rng.integers(0, 4, shape) / 10,
    "half steps": lambda rng, shape: rng.integers(0, 511, shape) / 2,
    "duplicates": lambda rng, shape: rng.normal(size=shape)[
        rng.integers(0, 7, shape[0]) % shape[0]
    ],
    "all equal": lambda rng, shape: np.full(shape, 0.3),
    "offset": lambda rng, shape: 1e15 + rng.normal(size=shape),
    "tiny": lambda rng, shape: 1e-160 * rng.normal(size=shape),
    "subnormal": lambda rng, shape: 5e-324 * rng.integers(0, 50, shape),
    "huge": lambda rng, shape: 1e149 * rng.uniform(-1, 1, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "lognormal": lambda rng, shape: rng.lognormal(sigma=1.5, size=shape),
    "mostly zero": lambda rng, shape: rng.random(shape) * (rng.random(shape) < 0.05),
    "one outlier": one_outlier,
    "one huge column": lambda rng, shape: rng.random(shape) * np.r_[1e6, np.ones(shape[1] - 1)],
    "trend": lambda rng, shape: rng.random(shape) + np.linspace(0, 50, shape[0])[:, None],
}


def make(kind, shape, seed=0):
    return read_only(KINDS[kind](np.random.default_rng(seed), shape), np.float64)


def lane_sums(terms):
    """Feature f goes to lane f % 8, and the lanes are added by halves."""
    lanes = np.zeros((8, *terms.shape[:-1]))
    for feature in range(terms.shape[-1]):
        lanes[feature % 8] += terms[..., feature]
    while len(lanes) > 1:
        lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
    return lanes[0]


DEFINITIONS = {
    "manhattan": lane_sums,
    "euclidean": lambda gaps: np.sqrt(lane_sums(gaps * gaps)),
    "chebyshev": lambda gaps: gaps.max(axis=-1),
}


def naive_lists(X, job, metric):
    distances = DEFINITIONS[metric](np.abs(job.queries[:, None] - X))
    distances[job.query_tags[:, None] == job.item_tags] = np.nan  # sorts last
    indices = distances.argsort(axis=1, kind="stable")[:, : job.k]
    return indices, np.take_along_axis(distances, indices, axis=1)


def make_job(X, k, queries=None, groups=None, n_threads=1):
    """Queries share the tags of the first items."""
    tags = read_only(np.arange(len(X)) if groups is None else groups, np.int64)
    queries = X if queries is None else read_only(queries, np.float64)
    return DenseJob(queries, k, read_only(np.resize(tags, len(queries)), np.int64), tags, n_threads)


def solve(method, X, job, metric="manhattan"):
    """Run one method on its own, and return the queries that it claims to have solved."""
    everything = np.arange(len(job.queries))
    job.indices[:], job.distances[:] = -1, np.nan
    if method == "screen":
        return np.setdiff1d(everything, ByteScreen(X).solve(job))
    if method == "tree":
        Tree(X, resolve_metric(metric), job.n_threads).solve(job, everything)
    else:
        sweep(X, resolve_metric(metric), job, everything)
    return everything


def check(X, job, metric="manhattan"):
    """Every method gives the naive lists, bit for bit. Returns the share that the screen proves."""
    indices, distances = naive_lists(X, job, metric)
    for method in ("sweep", "tree", "screen")[: 3 if metric == "manhattan" else 2]:
        solved = solve(method, X, job, metric)
        np.testing.assert_array_equal(job.indices[solved], indices[solved], err_msg=method)
        np.testing.assert_array_equal(job.distances[solved], distances[solved], err_msg=method)
    return len(solved) / len(indices)
