"""Content hashes of data."""

from typing import Any

import numpy as np
import xxhash
from scipy import sparse

from hubkit._core._row_view import RowView
from hubkit._core._threads import blocks


def content_hash(*parts: Any) -> str:
    """Hash arrays (dense, memory-mapped or CSR) by content, and anything else by its repr."""
    digest = xxhash.xxh3_128()
    for part in parts:
        if sparse.issparse(part):
            positions = (np.asarray(array, np.int64) for array in (part.indices, part.indptr))
            digest.update(content_hash("csr", part.shape, part.data, *positions).encode())
        elif isinstance(part, np.ndarray | RowView):
            array = np.asarray(part).astype(str) if part.dtype == object else part
            digest.update(f"{array.dtype.str}{array.shape}".encode())
            for rows in blocks(len(array), 2**22 // max(1, array[:1].nbytes)):
                digest.update(np.ascontiguousarray(array[rows]).view(np.uint8).data)
        else:
            digest.update(f"<{part!r}>".encode())
    return digest.hexdigest()
