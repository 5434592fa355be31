"""Parquet files, read in batches."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hubkit.datasets._open import decoding, open_seekable
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats._frames import table_of_frame

_BATCH_CELLS = 2**21


def read_parquet(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    from pyarrow.parquet import ParquetFile

    with open_seekable(path) as stream:
        with decoding("Parquet"):
            file = ParquetFile(stream)
            n_rows = max(1000, _BATCH_CELLS // max(256, file.metadata.num_columns))
            batches = file.iter_batches(n_rows)
            saved = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        start, names = 1, None
        while True:
            with decoding("Parquet"):
                if (batch := next(batches, None)) is None:
                    return
                frame = batch.to_pandas(ignore_metadata=True)
            table = table_of_frame(frame, keep_categories=False)
            if names not in (None, table.names):
                raise ValueError(f"the lists from row {start} on have another length than before.")
            names = table.names or []
            table.not_features += [names.index(name) for name in saved if name in names]
            table.lines, table.line_word = np.arange(start, start + len(frame)), "row"
            start += len(frame)
            yield table
