"""Each training row's class scores, as if its label were unknown.

A row is in no list of its own, but hubness-aware votes count its label in the table of every
neighbour that it lists. Both rules here are linear in those counts, so it can be taken out again.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hubkit._core import Floats, Integers
from hubkit.learn.voting._tables import SMOOTHING, own_class_votes
from hubkit.neighbors import NeighborGraph

RULES = ("dw-knn", "hiknn", "h-fnn")
_DECIMALS = 11  # what the subtraction leaves by rounding must not decide a tie


def left_out_scores(
    graph: NeighborGraph, ks: list[int], codes: Integers, groups: Integers | None
) -> Iterator[tuple[str, int, Floats]]:
    """Yield each of `RULES` at each k, with scores that no label of a row's own group is in.

    `graph` is the rows' own, and keeps their `groups` apart.
    """
    assert graph.distances is not None
    nearest = graph.distances[:, :1]
    is_farther = graph.distances != nearest  # as in `sum_votes`, exact matches vote alone
    closeness = np.divide(nearest, graph.distances, np.ones(is_farther.shape), where=is_farther)
    weights, labels = closeness**2, own_class_votes(codes)
    for k in ks:
        by_rule = _scores(graph.indices[:, :k], weights[:, :k], codes, labels, groups)
        for rule, scores in zip(RULES, by_rule, strict=True):
            yield rule, k, scores


def _scores(
    indices: Integers, weights: Floats, codes: Integers, labels: Floats, groups: Integers | None
) -> tuple[Floats, ...]:
    (n_rows, k), n_classes = indices.shape, labels.shape[1]
    voters, asked_by = indices.ravel(), codes.repeat(k)
    counts = _class_counts(voters, asked_by, labels.shape) + labels
    totals = counts.sum(axis=1)
    least_information = np.log2(n_rows / totals.max())
    if groups is None:
        # Whoever lists a voter sees one count less. Its class is subtracted from the sums.
        totals, own = np.maximum(totals - 1, 1), labels
    else:
        # An item is another voter for each group that lists it.
        pairs, voters = np.unique(groups.repeat(k) * n_rows + voters, return_inverse=True)
        of_group = _class_counts(voters, asked_by, (len(pairs), n_classes))
        counts, labels = counts[pairs % n_rows] - of_group, labels[pairs % n_rows]
        totals, own = counts.sum(axis=1), np.zeros((n_rows, 1))
    starts = np.arange(0, voters.size + 1, k)
    lists = sparse.csr_array((weights.ravel(), voters, starts), (n_rows, len(counts)))

    def tally(per_count: Floats, besides: Floats) -> Floats:
        scores = lists @ (per_count[:, None] * counts + besides)
        scores -= own * (lists @ per_count)[:, None]
        return np.maximum(scores.round(_DECIMALS), 0)

    information = np.log2(n_rows / totals)
    alpha = (information - least_information) / (np.log2(n_rows) - least_information + 1e-4)
    share = 1 / (totals + n_classes * SMOOTHING)
    return (
        lists @ labels,
        tally(information * (1 - alpha) / totals, (information * alpha)[:, None] * labels),
        tally(share, SMOOTHING * share[:, None]),
    )


def _class_counts(voters: Integers, asked_by: Integers, shape: tuple[int, ...]) -> Integers:
    return np.bincount(voters * shape[1] + asked_by, minlength=shape[0] * shape[1]).reshape(shape)
