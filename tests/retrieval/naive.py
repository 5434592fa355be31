"""The audit's figures, restated with lists and loops."""

from itertools import combinations
from statistics import fmean

import numpy as np


def cosine_lists(items, queries, k, offsets=0.0):
    similarities = unit(queries) @ unit(items).T - offsets
    return np.argsort(-similarities, kind="stable")[:, :k].tolist()


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def recalls(lists, right):
    return [len(set(row) & wanted) / len(wanted) for row, wanted in zip(lists, right, strict=True)]


def reciprocal_ranks(lists, right):
    return [
        next((1 / rank for rank, item in enumerate(row, 1) if item in wanted), 0)
        for row, wanted in zip(lists, right, strict=True)
    ]


def overlap(lists, n_items):
    shared = fmean(len(set(a) & set(b)) for a, b in combinations(lists, 2))
    return shared / (len(lists[0]) ** 2 / n_items)
