"""Vote tables, from label codes and class hubness. See docs/formulas/classifiers.md."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy import sparse

from hubkit._core import Floats, Integers, kernel
from hubkit.neighbors import NeighborGraph

LOCAL_DEPTH = 10
SMOOTHING = 0.001

# With very many classes, counts are kept sparse, and votes are made for some points at a time.
Counts: TypeAlias = Floats | sparse.csr_array
Points = Integers | slice
VotesOf = Callable[[Points], Floats]
EVERY_POINT = slice(None)


def count_classes(codes: Integers) -> int:
    """The number of classes, given that codes start at 0 and leave no gaps."""
    return int(codes[codes.argmax()]) + 1  # several times quicker than `max` on one fold's labels


def sparse_counts(
    rows: Integers, columns: Integers, weights: Floats | None, shape: tuple[int, int]
) -> sparse.csr_array:
    """Add up each cell in the order given, as for a dense table. SciPy keeps to no order."""
    cells, places = np.unique(rows * shape[1] + columns, return_inverse=True)
    sums = np.bincount(places, weights).astype(np.float64)
    return sparse.csr_array((sums, np.divmod(cells, shape[1])), shape)


def rows_of(counts: Counts, points: Points) -> Floats:
    return counts[points] if isinstance(counts, np.ndarray) else counts[points].toarray()


def own_class_votes(
    codes: Integers, weight: float | Floats = 1.0, points: Points = EVERY_POINT
) -> Floats:
    """Each of the points gives `weight` to its own class."""
    n_classes, codes = count_classes(codes), codes[points]
    votes = np.zeros(len(codes) * n_classes)
    votes[np.arange(0, len(votes), n_classes) + codes] = weight
    return votes.reshape(len(codes), n_classes)


def smoothed_shares(counts: Floats, codes: Integers, smoothing: float) -> Floats:
    """Each class's share of a row of counts, to which the point itself is added."""
    shares = np.empty(counts.shape)
    _fill_smoothed_shares(counts, codes, float(smoothing), shares)
    return shares


def local_shares(graph: NeighborGraph, codes: Integers, smoothing: float, points: Points) -> Floats:
    """Each class's share of a point and its ten nearest neighbours."""
    n_classes, own = count_classes(codes), codes[points]
    cells = codes[graph.indices[points, :LOCAL_DEPTH]] + n_classes * np.arange(len(own))[:, None]
    counts = np.bincount(cells.ravel(), minlength=len(own) * n_classes)
    return smoothed_shares(counts.reshape(-1, n_classes).astype(np.float64), own, smoothing)


def keller_votes(graph: NeighborGraph, codes: Integers, smoothing: float, points: Points) -> Floats:
    """Just over half for the point's own class, and the rest by its local shares."""
    shares = local_shares(graph, codes, smoothing, points)
    return own_class_votes(codes, 0.51, points) + 0.49 * shares


def class_to_class(counts: Counts, codes: Integers) -> Counts:
    """Sum the rows of class hubness by the class of the neighbour."""
    n_classes = counts.shape[1]
    if not isinstance(counts, np.ndarray):
        stored = counts.tocoo()
        return sparse_counts(codes[stored.row], stored.col, stored.data, (n_classes, n_classes))
    cells = n_classes * codes[:, None] + np.arange(n_classes)
    sums = np.bincount(cells.ravel(), counts.ravel(), n_classes**2)
    return np.asarray(sums, np.float64).reshape(n_classes, n_classes)


def bad_hubness_votes(counts: Floats, codes: Integers) -> Floats:
    """hw-kNN's votes: the exponential of minus the standardised bad occurrences."""
    votes = np.zeros(counts.shape)
    _fill_bad_hubness_votes(counts, codes, np.empty(len(codes)), votes)
    return votes


def bad_hubness_votes_of(counts: sparse.csr_array, codes: Integers) -> VotesOf:
    stored = counts.tocoo()
    is_bad = stored.col != codes[stored.row]
    as_two_classes = np.zeros((len(codes), 2))
    np.add.at(as_two_classes[:, 1], stored.row[is_bad], stored.data[is_bad])
    weights = bad_hubness_votes(as_two_classes, np.zeros_like(codes))[:, 0]
    return lambda points: own_class_votes(codes, weights[points], points)


def information_votes(counts: Floats, codes: Integers) -> Floats:
    """HIKNN's votes: the more rarely a point occurs, the more its own label counts."""
    votes = np.empty(counts.shape)
    _fill_information_votes(counts, codes, len(codes), 0.0, np.empty(len(codes)), votes)
    return votes


def information_votes_of(counts: sparse.csr_array, codes: Integers) -> VotesOf:
    totals = np.ones(len(codes))
    np.add.at(totals, counts.tocoo().row, counts.data)
    most = float(totals.max())

    def votes_of(points: Points) -> Floats:
        own = rows_of(counts, points)
        votes = np.empty(own.shape)
        _fill_information_votes(own, codes[points], len(codes), most, np.empty(len(own)), votes)
        return votes

    return votes_of


@kernel
def _fill_smoothed_shares(
    counts: Floats, codes: Integers, smoothing: float, shares: Floats
) -> None:
    n_points, n_classes = counts.shape
    for point in range(n_points):
        total = 1 + n_classes * smoothing
        for label in range(n_classes):
            total += counts[point, label]
        per_count = 1 / total
        for label in range(n_classes):
            shares[point, label] = (counts[point, label] + smoothing) * per_count
        shares[point, codes[point]] = (counts[point, codes[point]] + 1 + smoothing) / total


@kernel
def _fill_bad_hubness_votes(counts: Floats, codes: Integers, bad: Floats, votes: Floats) -> None:
    n_points, n_classes = counts.shape
    mean = variance = 0.0
    for point in range(n_points):
        total, own = 0.0, codes[point]
        for label in range(n_classes):
            total += counts[point, label] if label != own else 0.0
        bad[point] = total
        mean += bad[point]
    mean /= n_points
    for point in range(n_points):
        variance += (bad[point] - mean) * (bad[point] - mean)
    deviation = math.sqrt(variance / n_points)
    for point in range(n_points):
        # Weighted counts that are equal can differ by rounding, which standardising would blow up.
        score = (bad[point] - mean) / deviation if deviation > 1e-13 * mean else 0.0
        # A standard score can reach the root of n. Beyond 690, sums of weights would overflow.
        score = score if abs(score) < 690 else math.copysign(690.0, score)
        votes[point, codes[point]] = math.exp(-score)


@kernel
def _fill_information_votes(
    counts: Floats, codes: Integers, n_all: int, most: float, totals: Floats, votes: Floats
) -> None:
    """`counts` are those of some of `n_all` points, and `most` is the largest total of the rest."""
    n_points, n_classes = counts.shape
    for point in range(n_points):
        total = 1.0
        for label in range(n_classes):
            total += counts[point, label]
        totals[point] = total
        most = total if total > most else most
    least_information = math.log2(n_all / most)
    span = math.log2(n_all) - least_information + 1e-4
    for point in range(n_points):
        information = math.log2(n_all / totals[point])
        alpha = (information - least_information) / span
        per_occurrence = information * (1 - alpha) / totals[point]
        for label in range(n_classes):
            votes[point, label] = per_occurrence * counts[point, label]
        votes[point, codes[point]] += information * alpha + per_occurrence
