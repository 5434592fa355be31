"""Matrix Market's exchange format, sparse or dense."""

import io
from collections.abc import Iterator
from typing import IO

from hubkit._core import check_fits_in_memory
from hubkit.datasets._open import decoding
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._arrays import matrix_table


def is_matrix_market(head: list[str], options: LoadOptions) -> bool:
    return head[0].lstrip().lower().startswith("%%matrixmarket")


def read_matrix_market(stream: IO[str]) -> Iterator[RawTable]:
    from scipy.io import mminfo, mmread

    content = stream.read().strip().encode() + b"\n"
    with decoding("Matrix Market"):
        n_rows, _, n_entries, *_ = mminfo(io.BytesIO(content))
        size = 32 * n_entries + 8 * n_rows
        check_fits_in_memory("The matrix", size, "check the sizes in its header")
        matrix = mmread(io.BytesIO(content))
    yield matrix_table(matrix)
