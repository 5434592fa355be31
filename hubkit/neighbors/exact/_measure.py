"""True distances from queries to candidates that something else nominated."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import blocks, run_tasks
from hubkit.neighbors._rows import (
    BLOCK_VALUES,
    Rows,
    csr_parts,
    kernel_rows,
    needs_no_copy,
    read_only,
)
from hubkit.neighbors.exact._pairs import measure_candidates
from hubkit.neighbors.exact._sparse_pairs import measure_sparse_candidates
from hubkit.neighbors.metrics._metrics import EXTERNAL, PRECOMPUTED, Metric


def candidate_distances(
    items: Rows, queries: Rows, candidates: NDArray[np.int64], metric: Metric, n_threads: int
) -> NDArray[np.float64]:
    """Each query's distance to each of its candidates. Rows are checked, in any layout."""
    if metric.kind == PRECOMPUTED:
        return np.take_along_axis(np.asarray(queries), candidates, axis=1).astype(np.float64)
    out = np.empty(candidates.shape)
    if metric.kind == EXTERNAL:
        for row, listed in enumerate(candidates):
            out[row] = metric.external_distances(queries[row : row + 1], items[listed])[0]
        return out

    is_sparse = sparse.issparse(items)
    in_place = is_sparse or needs_no_copy(items)
    whole = csr_parts(items) if is_sparse else read_only(items, np.float64) if in_place else None

    def measure(block: slice) -> None:
        listed, rows = candidates[block], kernel_rows(queries[block], as_sparse=is_sparse)
        if is_sparse:
            arguments = csr_parts(rows), whole, read_only(listed, np.int64)
            measure_sparse_candidates(metric.kind, metric.p, *arguments, out[block])
            return
        source = whole
        if source is None:  # convert only the rows that this block needs
            source = read_only(items[listed.ravel()], np.float64)
            listed = np.arange(listed.size).reshape(listed.shape)
        listed = read_only(listed, np.int64)
        measure_candidates(metric.kind, metric.p, rows, source, listed, out[block])

    width = max(1, items.nnz // items.shape[0]) if is_sparse else items.shape[1]
    size = BLOCK_VALUES * (8 if in_place else 1) // (candidates.shape[1] * width)
    run_tasks(measure, blocks(len(candidates), size), n_threads)
    return out
