"""The columns that sparse rows use, so that a very wide matrix costs no more than its entries."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Picklable, blocks
from hubkit.neighbors._rows import BLOCK_VALUES, Rows, read_only


def is_wide(rows: Rows) -> bool:
    """Whether a number for each column would outweigh the stored values."""
    return bool(sparse.issparse(rows) and rows.shape[1] > BLOCK_VALUES + rows.nnz // 8)


class Vocabulary(Picklable):
    """Numbers the columns of CSR rows as terms. Unless the items are wide, term j is column j."""

    def __init__(self, items: Rows) -> None:
        # The width ends the list as a term that no item has; every unknown column becomes it.
        self.columns = (
            np.append(np.unique(items.indices), items.shape[1]) if is_wide(items) else None
        )
        self.size = items.shape[1] if self.columns is None else len(self.columns)

    def terms(self, rows: Rows) -> NDArray[np.int32]:
        """The term of each stored entry."""
        if self.columns is None:
            return read_only(rows.indices, np.int32)
        terms = np.empty(rows.nnz, np.int32)
        for block in blocks(rows.nnz, BLOCK_VALUES):
            found = np.searchsorted(self.columns, rows.indices[block])
            is_known = self.columns[found] == rows.indices[block]
            terms[block] = np.where(is_known, found, self.size - 1)
        return read_only(terms, np.int32)

    def narrow(self, rows: Rows) -> Rows:
        """The same entries in the same order, with a column for each term."""
        if self.columns is None:
            return rows
        parts = rows.data, self.terms(rows), rows.indptr
        return sparse.csr_matrix(parts, (rows.shape[0], self.size), copy=True)
