"""Inverted softmax, also called querybank normalisation, and its dynamic form."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from hubkit._core import Floats, blocks
from hubkit.neighbors import (
    BLOCK_VALUES,
    BackendLike,
    CacheLike,
    MetricLike,
    Rows,
    kernel_rows,
    row_blocks,
)
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._search import Candidates, SharedSearch

# Up to this many multiplications, pairs are measured singly, which gives equal items equal bits.
LARGEST_PAIRWISE_JOB = 2**30


class InvertedSoftmax(Reducer):
    """Inverted softmax: an item's offset, less its similarity to the query.

    The offset is ``logsumexp(beta * similarity) / beta`` over the whole bank, so an item that is
    like many queries is held back. Without a bank, the item's `n_candidates` nearest other items
    stand in for one. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=10
        Under metrics other than cosine and inner product, similarity is minus the distance, and
        `beta` is divided by the items' mean distance to this many neighbours.
    beta : float, default=20
        The inverse temperature.
    dynamic : bool, default=False
        Add the offsets only for a query whose nearest item is also the nearest of some bank row.
        Other queries keep their order, with minus the similarity for values.
    n_candidates, metric, backend, cache, n_jobs
        As in `Reducer`, but on its own it takes a `metric` of None for cosine.

    Attributes
    ----------
    offsets_ : ndarray of shape (n_items,)
        Sorting a query's candidates by distance plus offset gives the order of the plain form.
    """

    can_be_negative = True
    _name = "inverted_softmax"
    _default_metric = "cosine"

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        beta: float = 20.0,
        dynamic: bool = False,
        n_candidates: int | None = 100,
        metric: MetricLike | None = None,
        backend: BackendLike | None = None,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, n_candidates=n_candidates)
        self._set_search(metric, backend, cache, n_jobs)
        self.beta, self.dynamic = beta, dynamic

    @property
    def name(self) -> str:
        return f"dynamic_{self._name}" if self.dynamic else self._name

    def _check_parameters(self) -> None:
        super()._check_parameters()
        is_number = isinstance(self.beta, Real) and not isinstance(self.beta, bool)
        if not is_number or not 0 < self.beta < math.inf:
            raise ValueError(f"beta must be a positive number, got {self.beta!r}.")
        if not isinstance(self.dynamic, bool | np.bool_):
            raise ValueError(f"dynamic must be True or False, got {self.dynamic!r}.")

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        similarity_at_zero = search.index.metric.similarity_at_zero
        self._similarity_at_zero = similarity_at_zero or 0.0
        self._scaled_beta = float(self.beta)
        if similarity_at_zero is None:
            self._scaled_beta /= self._unit(self._neighborhoods(search))
        if search.bank is None:
            distances = search.profiles(self._depth()).distances  # padding adds exp(-inf)
            parts = [
                _soft_maximum(-distances[rows], self._scaled_beta) for rows in row_blocks(distances)
            ]
            self.offsets_ = np.concatenate(parts) + self._similarity_at_zero
        else:
            self.offsets_ = self._bank_offsets(search, search.bank)
        self._activated = None
        if self.dynamic:
            depth = self._depth() if search.bank is None or not search.index.is_exact else 1
            nearest = search.candidates(depth, search.bank).indices[:, 0]
            self._activated = np.bincount(nearest, minlength=search.index.n_items) > 0

    def _unit(self, lists: Candidates) -> float:
        nearest = np.abs(lists.distances[:, : self.n_neighbors])
        mean = float(nearest[np.isfinite(nearest)].mean())
        return mean if mean > 1e-300 else 1.0

    def _bank_offsets(self, search: SharedSearch, bank: Rows) -> Floats:
        items, metric = search.index.items, search.index.metric
        n_products = items.shape[0] * (bank.nnz if sparse.issparse(bank) else bank.size)
        if metric.similarity_at_zero is not None and n_products > LARGEST_PAIRWISE_JOB:
            return _offsets_from_products(
                items, bank, self._scaled_beta, unit_length=metric.is_angular
            )
        parts = [
            _soft_maximum(
                self._similarity_at_zero - search.bank_distances(block), self._scaled_beta
            )
            for block in search.item_blocks()
        ]
        return np.concatenate(parts)

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        indices = candidates.indices[block]
        offsets = self.offsets_.take(indices)
        if self._activated is not None:
            offsets[~self._activated[indices[:, 0]]] = 0.0
        return offsets - (self._similarity_at_zero - candidates.distances[block])


def _soft_maximum(similarities: Floats, beta: float) -> Floats:
    """Each row's logsumexp(beta * similarities) / beta. It overwrites its argument."""
    largest = similarities.max(axis=1)
    similarities -= largest[:, None]
    with np.errstate(over="ignore", under="ignore"):
        similarities *= beta
        return largest + np.log(np.exp(similarities, out=similarities).sum(axis=1)) / beta


def _offsets_from_products(items: Rows, bank: Rows, beta: float, *, unit_length: bool) -> Floats:
    is_sparse = sparse.issparse(items) or sparse.issparse(bank)
    size = 1024 if is_sparse else min(1024, 4 * BLOCK_VALUES // items.shape[1])

    def prepared(rows: Rows) -> Rows:
        rows = kernel_rows(rows, as_sparse=is_sparse)
        if not unit_length:
            return rows
        shrink = 1 / row_norms(rows)
        return sparse.diags(shrink) @ rows if is_sparse else rows * shrink[:, None]

    offsets = np.full(items.shape[0], -np.inf)
    for bank_rows in blocks(bank.shape[0], 4 * size):
        columns = prepared(bank[bank_rows]).T
        for rows in blocks(items.shape[0], size):
            products = safe_sparse_dot(prepared(items[rows]), columns, dense_output=True)
            both = np.column_stack([offsets[rows], _soft_maximum(products, beta)])
            offsets[rows] = _soft_maximum(both, beta)
    return offsets
