"""The reductions restated pair by pair, from their definitions."""

import math
from collections import Counter
from statistics import NormalDist, mean, pstdev

import numpy as np


def distance(a, b, metric):
    if metric == "manhattan":
        return float(np.abs(a - b).sum())
    if metric == "euclidean":
        return math.sqrt(((a - b) ** 2).sum())
    if metric == "inner_product":
        return -float(a @ b)
    return 1 - float(a @ b) / math.sqrt((a @ a) * (b @ b))


def profile(point, reference, metric, skipped=()):
    """(distance, row) for each reference row, ascending."""
    pairs = enumerate(reference)
    return sorted((distance(point, other, metric), j) for j, other in pairs if j not in skipped)


def divide(top, bottom):
    return 0.0 if top == 0 else math.inf if bottom == 0 else top / bottom


def radius(entries):
    return sum(d for d, _ in entries) / len(entries)


def survival(d, entries):
    centre, spread = mean(d for d, _ in entries), pstdev([d for d, _ in entries])
    if spread == 0:
        return 1.0 if d < centre else 0.5 if d == centre else 0.0
    return 1 - NormalDist(centre, spread).cdf(d)


def soft_max(values, temperature=0.05):
    top = max(values)
    return top + temperature * math.log(sum(math.exp((v - top) / temperature) for v in values))


def icdm_round(profiles, own, listed, size):
    radii = [
        mean(sorted(d * factor * listed[j] for d, j in entries)[:size])
        for factor, entries in zip(own, profiles, strict=True)
    ]
    return [f * math.sqrt(mean(radii) / r) if r else f for f, r in zip(own, radii, strict=True)]


def simhub_weights(sets, labels):
    weights = []
    for item in range(len(sets)):
        seen = Counter(label for own, label in zip(sets, labels, strict=True) if item in own)
        total = sum(seen.values())
        entropy = -sum(count / total * math.log2(count / total) for count in seen.values())
        weights.append(math.log2(len(sets) / (total + 1)) * (math.log2(len(set(labels))) - entropy))
    return [weight / max(1, *map(abs, weights)) for weight in weights]


def reduced_lists(
    name, X, *, metric, size, depth, y=None, queries=None, bank=None, groups=None, query_groups=None
):
    """For each query, (value, distance, row) of each of its candidates, ascending."""
    n, beta = len(X), 20.0
    groups = list(range(n) if groups is None else groups)

    def members(group):
        return {j for j in range(n) if groups[j] == group}

    own = [profile(x, X, metric, members(groups[i]))[:depth] for i, x in enumerate(X)]
    whole = own if bank is None else [profile(x, bank, metric) for x in X]
    of_item = [entries[:depth] for entries in whole]
    if queries is None:
        points, asked = X, own
    else:
        tags = [None] * len(queries) if query_groups is None else query_groups
        points = queries
        asked = [
            profile(q, X, metric, members(tag))[:depth]
            for q, tag in zip(queries, tags, strict=True)
        ]

    if name.startswith("sim"):
        size = min(size, *map(len, own))
        sets = [{j for _, j in entries[:size]} for entries in own]
        weights = simhub_weights(sets, list(y)) if name == "simhub" else [1] * n
    if name.endswith("softmax"):
        if metric not in ("cosine", "inner_product"):
            beta /= mean(d for entries in whole for d, _ in entries[:size]) or 1
        top = own if bank is None else [profile(b, X, metric) for b in bank]
        activated = {entries[0][1] for entries in top}

    def similarity(d):
        return 1 - d if metric == "cosine" else -d

    # Each bank row's items, or without a bank each item's.
    of_bank = own if bank is None else [profile(b, X, metric) for b in bank]
    if name == "sinkhorn":
        offsets = [0.0] * n
        for _ in range(10):
            potentials = [soft_max([similarity(d) - offsets[x] for d, x in e]) for e in of_bank]
            offsets = [soft_max([similarity(d) - potentials[b] for d, b in e]) for e in whole]
    if name == "icdm":
        factors, bank_factors = [1.0] * n, [1.0] * len(of_bank)
        for _ in range(3):
            factors, bank_factors = (
                icdm_round(of_item, factors, bank_factors, size),
                icdm_round([e[:depth] for e in of_bank], bank_factors, factors, size),
            )

    def to_centroid(point, entries, reference):
        return ((point - np.mean([reference[j] for _, j in entries], axis=0)) ** 2).sum()

    def value(row, d, x):
        near, far = asked[row][:size], of_item[x][:size]
        if name == "local_scaling":
            return 1 - math.exp(-divide(d * d, near[-1][0] * far[-1][0]))
        if name == "nicdm":
            return divide(d, math.sqrt(radius(near) * radius(far)))
        if name == "csls":
            return 2 * d - radius(near) - radius(far)
        if name == "nnn":
            return 0.75 * similarity(radius(far)) - similarity(d)
        if name == "sinkhorn":
            return offsets[x] - similarity(d)
        if name == "icdm":
            return d * factors[x]
        if name == "dis_sim_local":
            reference = X if bank is None else bank
            return d * d - to_centroid(points[row], near, X) - to_centroid(X[x], far, reference)
        if name == "mp_gaussian":
            return 1 - survival(d, asked[row]) * survival(d, of_item[x])
        if name == "mp_empirical":
            if d > own[x][-1][0]:
                return 1.0
            within = {j for other, j in asked[row] + own[x] if other <= d}
            return len(within | {x} | ({row} if queries is None else set())) / n
        if name.startswith("sim"):
            return size - sum(weights[j] for j in sorted({j for _, j in near} & sets[x]))
        if name.startswith("dynamic") and asked[row][0][1] not in activated:
            return -similarity(d)
        best = similarity(whole[x][0][0])
        total = sum(math.exp(beta * (similarity(other) - best)) for other, _ in whole[x])
        return best + math.log(total) / beta - similarity(d)

    return [
        sorted((value(row, d, x), d, x) for d, x in entries) for row, entries in enumerate(asked)
    ]


def f_norm(train, rows):
    n, out = len(train), []
    for row in rows:
        shares = [
            (sum(column < value) + sum(column == value) / 2) / n
            for value, column in zip(row, train.T, strict=True)
        ]
        scores = [NormalDist().inv_cdf(min(max(p, 1 / (2 * n)), 1 - 1 / (2 * n))) for p in shares]
        out.append([score / (math.hypot(*scores) or 1) for score in scores])
    return np.array(out)
