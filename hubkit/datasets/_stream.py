"""Reading a test file of any size, some rows at a time."""

from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from hubkit._core import PathLike, blocks, check_count
from hubkit.datasets._align import align
from hubkit.datasets._assemble import assemble, row_values
from hubkit.datasets._dataset import Dataset
from hubkit.datasets._load import read_source
from hubkit.datasets._open import naming, plain_name
from hubkit.datasets._options import Options
from hubkit.datasets._table import Table
from hubkit.datasets.columns._encode import encode_features
from hubkit.datasets.columns._plan import Plan
from hubkit.datasets.columns._values import (
    check_no_summary_row,
    missing_rows,
    settle,
    settle_labels,
    warn_of_new_labels,
)
from hubkit.datasets.formats._readers import check_is_file, read_blocks, read_table

_CHUNK_CELLS = 2**21


def load_for_prediction(
    train: PathLike, test: PathLike, chunk_rows: int | None = None, **load_options: Any
) -> tuple[Dataset, Iterator[Dataset]]:
    """Return the training set, and the test rows in its encoding, at most `chunk_rows` at a time.

    The test file may lack the label column; a chunk has `y` only if all of its rows have a label.
    Text, Parquet and .npy files are read in bounded memory, and the other formats whole.
    """
    options = Options(**load_options)
    path = Path(test).expanduser()
    check_is_file(path)
    title, name, table = read_source(train, options)
    data, plan = assemble([(title, table)], name, options)
    if chunk_rows is None:
        is_dense = isinstance(data.X, np.ndarray)
        chunk_rows = max(256, _CHUNK_CELLS // data.X.shape[1]) if is_dense else 2**14
    columns = deepcopy(table.take(slice(0, 1)))  # a view would keep all the cells alive
    return data, _chunks(path, options, columns, plan, data, check_count("chunk_rows", chunk_rows))


def _chunks(
    path: Path, options: Options, train: Table, plan: Plan, data: Dataset, chunk_rows: int
) -> Iterator[Dataset]:
    n_rows = 0
    has_classes = data.y is not None and data.y.dtype.kind != "f"
    known = set(np.asarray(data.y).tolist()) if has_classes else set()
    with naming(path.name):
        for block in (
            [read_table(path, options)] if options.transpose else read_blocks(path, options)
        ):
            for rows in blocks(block.n_rows, chunk_rows):
                table, own_plan = align(block.take(rows), train, plan)
                values = row_values(table, own_plan, options)
                check_no_summary_row(table, values)
                chunk = Dataset(encode_features(table, own_plan), name=plain_name(path).stem)
                chunk.feature_names = data.feature_names
                if "y" in values and not missing_rows(values["y"]).any():
                    chunk.y = settle_labels(values["y"], data.y)
                    if has_classes:
                        warn_of_new_labels(chunk.name, chunk.y, known)
                if "ids" in values:
                    chunk.ids = settle(values["ids"], keep_spelling=True)
                n_rows += table.n_rows
                yield chunk
        if not n_rows:
            raise ValueError("there are no rows of data.")
