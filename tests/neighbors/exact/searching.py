"""Running a searcher beside a full sort of every pair's distance."""

import numpy as np

from hubkit.neighbors._rows import read_only
from hubkit.neighbors.metrics._resolve import resolve_metric


def tags_for(items, queries):
    """The tags of a plain search: only a self-search skips anything."""
    item_tags = np.arange(items.shape[0])
    return item_tags if queries is items else np.full(queries.shape[0], -1), item_tags


def sorted_lists(items, queries, k, metric, tags):
    everything = np.tile(np.arange(items.shape[0]), (queries.shape[0], 1))
    distances = resolve_metric(metric).candidate_distances(items, queries, everything, 1)
    distances[tags[0][:, None] == tags[1]] = np.nan  # sorts last
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(distances, order, axis=1)


def search(searcher, queries, k, tags, n_threads=1):
    return searcher.search(queries, k, *(read_only(tag, np.int64) for tag in tags), n_threads)


def assert_same_bits(found, expected):
    np.testing.assert_array_equal(found[0], expected[0])
    np.testing.assert_array_equal(found[1].view(np.int64), expected[1].view(np.int64))
