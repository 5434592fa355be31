"""The two rules that turn an item's similarities into its offset."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from hubkit._core import Floats, Integers, Picklable, blocks, thread_count
from hubkit.neighbors import BLOCK_VALUES, Metric, Rows, Vocabulary, kernel_rows, row_blocks

# Up to this many multiplications, pairs are measured singly, which gives equal items equal bits.
LARGEST_PAIRWISE_JOB = 2**30


@dataclass(frozen=True)
class NearestMean(Picklable):
    """`weight` times the mean of an item's `depth` largest similarities, plus `constant`."""

    depth: int
    weight: float
    constant: float = 0.0

    def of(self, descending: Floats, columns: Integers | None = None) -> Floats:
        nearest = descending[:, : self.depth]
        counts = np.isfinite(nearest).sum(axis=1)  # padding comes last
        # A running sum adds in the same order whatever the shape of the block.
        sums = np.cumsum(nearest, axis=1)[np.arange(len(counts)), counts - 1]
        return self.weight * (sums / counts) + self.constant


@dataclass(frozen=True, eq=False)
class SoftMaximum(Picklable):
    """``logsumexp(beta * (similarity - potential)) / beta``, with a potential for each bank row.

    Without a bank it runs over the `depth` nearest items, or over all if that is None.
    """

    depth: int | None
    beta: float
    potentials: Floats | None = None
    weight: ClassVar[float] = 1.0

    def of(self, similarities: Floats, columns: Integers | None = None) -> Floats:
        if self.potentials is not None:
            listed = self.potentials if columns is None else self.potentials[columns]
            similarities = similarities - listed
        return soft_maximum(similarities, self.beta)


OffsetRule = NearestMean | SoftMaximum


def list_offsets(rule: OffsetRule, indices: Integers, distances: Floats, metric: Metric) -> Floats:
    """Offsets from each item's nearest others. Padding is infinitely far, and adds nothing."""
    parts = [rule.of(-distances[rows], indices[rows]) for rows in row_blocks(distances)]
    return np.concatenate(parts) + rule.weight * (metric.similarity_at_zero or 0.0)


def bank_offsets(
    rules: Sequence[OffsetRule], items: Rows, bank: Rows, metric: Metric, n_jobs: int | None
) -> list[Floats]:
    """Each rule's offsets, from the items' similarities to the whole bank."""
    found = [np.empty(items.shape[0]) for _ in rules]
    needs_order = any(isinstance(rule, NearestMean) for rule in rules)
    for rows, similarities in similarity_blocks(items, bank, metric, n_jobs):
        descending = np.sort(similarities, axis=1)[:, ::-1] if needs_order else similarities
        terms, largest, beta = similarities, similarities.max(axis=1), math.nan
        for rule, offsets in zip(rules, found, strict=True):
            if isinstance(rule, NearestMean):
                offsets[rows] = rule.of(descending)
            elif rule.potentials is not None:
                offsets[rows] = rule.of(similarities)
            else:
                if rule.beta == 2 * beta:  # as in a grid, where squares are cheaper than exp
                    with np.errstate(under="ignore"):
                        terms *= terms
                else:
                    terms = _exponentials(similarities, largest, rule.beta)
                beta = rule.beta
                offsets[rows] = largest + np.log(terms.sum(axis=1)) / beta
    return found


def similarity_blocks(
    items: Rows, bank: Rows, metric: Metric, n_jobs: int | None
) -> Iterator[tuple[slice, Floats]]:
    """The similarities of each block of items, a row each, to the whole bank."""
    n_items, n_bank = items.shape[0], bank.shape[0]
    n_products = n_items * (bank.nnz if sparse.issparse(bank) else bank.size)
    if metric.similarity_at_zero is None or n_products <= LARGEST_PAIRWISE_JOB:
        for rows in blocks(n_items, BLOCK_VALUES // n_bank):
            listed = np.arange(rows.start, rows.stop)
            candidates = np.broadcast_to(listed, (n_bank, len(listed)))
            distances = metric.candidate_distances(items, bank, candidates, thread_count(n_jobs))
            yield rows, (metric.similarity_at_zero or 0.0) - np.ascontiguousarray(distances.T)
        return

    is_sparse = sparse.issparse(items) or sparse.issparse(bank)
    vocabulary = Vocabulary(kernel_rows(bank, as_sparse=True)) if is_sparse else None

    def prepared(rows: Rows) -> Rows:
        rows = kernel_rows(rows, as_sparse=is_sparse)
        rows = rows if vocabulary is None else vocabulary.narrow(rows)
        if not metric.is_angular:
            return rows
        shrink = 1 / row_norms(rows)
        return sparse.diags(shrink) @ rows if is_sparse else rows * shrink[:, None]

    columns = prepared(bank).T.tocsr() if is_sparse else prepared(bank).T
    width = n_bank if is_sparse else max(n_bank, items.shape[1])
    for rows in blocks(n_items, max(32, BLOCK_VALUES // 4 // width)):
        yield rows, safe_sparse_dot(prepared(items[rows]), columns, dense_output=True)


def soft_maximum(similarities: Floats, beta: float) -> Floats:
    """Each row's logsumexp(beta * similarities) / beta."""
    largest = similarities.max(axis=1)
    return largest + np.log(_exponentials(similarities, largest, beta).sum(axis=1)) / beta


def _exponentials(similarities: Floats, largest: Floats, beta: float) -> Floats:
    terms = similarities - largest[:, None]
    with np.errstate(over="ignore", under="ignore"):
        terms *= beta
        return np.exp(terms, out=terms)
