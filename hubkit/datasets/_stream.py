"""Reading test rows or queries in the encoding of the training file, some rows at a time."""

from collections.abc import Iterator
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from hubkit._core import Matrix, PathLike, blocks, check_count
from hubkit.datasets._align import align
from hubkit.datasets._assemble import assemble, row_values
from hubkit.datasets._dataset import Dataset
from hubkit.datasets._load import load_file, read_source
from hubkit.datasets._open import naming, plain_name
from hubkit.datasets._options import LoadOptions, warning_of_unused
from hubkit.datasets._series import join_series, values_per_item
from hubkit.datasets._side_files import read_labels
from hubkit.datasets._table import RawTable
from hubkit.datasets.columns._encode import encode_features
from hubkit.datasets.columns._plan import ColumnPlan
from hubkit.datasets.columns._values import (
    check_no_summary_row,
    missing_rows,
    settle_ids,
    settle_labels,
    twins,
    warn_of_new_labels,
)
from hubkit.datasets.formats import check_is_file, read_blocks, read_table

_CHUNK_CELLS = 2**21


def load_for_prediction(
    train: PathLike, test: PathLike, chunk_rows: int | None = None, **load_options: Any
) -> tuple[Dataset, Iterator[Dataset]]:
    """Return the training set, and the test rows in its encoding, at most `chunk_rows` at a time.

    The test file may lack the label column; a chunk has `y` only if all of its rows have a label.
    Text, Parquet and .npy files are read in bounded memory, and the other formats whole.
    """
    options = LoadOptions(**load_options)
    path = Path(test).expanduser()
    check_is_file(path)
    with warning_of_unused(load_options):
        title, name, table = read_source(train, options)
        data, plan = assemble([(title, table)], name, options)
        if path.suffixes != Path(train).suffixes:  # an option may be for the test file alone
            with suppress(ValueError):  # reported when the rows are read
                next(read_blocks(path, options), None)
    if chunk_rows is None:
        is_dense = isinstance(data.X, np.ndarray)
        chunk_rows = max(256, _CHUNK_CELLS // values_per_item(data.X)) if is_dense else 2**14
    columns = deepcopy(table.take(slice(0, 1)))  # a view would keep all the cells alive
    return data, _chunks(path, options, columns, plan, data, check_count("chunk_rows", chunk_rows))


def _chunks(
    path: Path,
    options: LoadOptions,
    train: RawTable,
    plan: ColumnPlan,
    data: Dataset,
    chunk_rows: int,
) -> Iterator[Dataset]:
    n_rows = 0
    has_classes = data.y is not None and data.y.dtype.kind != "f"
    known = set(np.asarray(data.y).tolist()) if has_classes else set()
    has_codes = data.y is not None and bool(twins(data.y))
    with naming(path.name):
        for block in (
            [read_table(path, options)] if options.transpose else read_blocks(path, options)
        ):
            for rows in blocks(block.n_rows, chunk_rows):
                table, own_plan = align(block.take(rows), train, plan)
                values = row_values(table, own_plan, options, has_codes)
                check_no_summary_row(table, values)
                chunk = Dataset(encode_features(table, own_plan), name=plain_name(path).stem)
                if table.holds_series:
                    chunk.X = join_series(values["series"].tolist())
                chunk.feature_names = data.feature_names
                if "y" in values and not missing_rows(values["y"]).any():
                    chunk.y = settle_labels(chunk.name, values["y"], data.y)
                    if has_classes:
                        warn_of_new_labels(chunk.name, chunk.y, known)
                if "ids" in values:
                    chunk.ids = settle_ids(values["ids"])
                n_rows += table.n_rows
                yield chunk
        if not n_rows:
            raise ValueError("there are no rows of data.")


def _stack(parts: list[Matrix]) -> Matrix:
    if sparse.issparse(parts[0]):
        return sparse.vstack(parts)
    if len({part.shape[1:] for part in parts}) == 1:
        return np.concatenate(parts)
    return join_series([np.atleast_2d(series) for part in parts for series in part])


def load_with_queries(
    source: PathLike,
    queries: PathLike,
    query_labels: PathLike | None,
    query_groups: str | None,
    **options: Any,
) -> tuple[Dataset, Dataset]:
    """Return the items and the queries. `options` are those of `load`, for both files."""
    if (options.get("groups") is None) != (query_groups is None):
        raise ValueError("With queries, give both groups= and query_groups=, or neither.")
    items, reader = load_for_prediction(source, queries, require_label=False, **options)
    chunks = list(reader)
    query_rows = Dataset(_stack([chunk.X for chunk in chunks]), name=chunks[0].name)
    labels = [chunk.y for chunk in chunks if chunk.y is not None]
    if len(labels) == len(chunks):
        query_rows.y = np.concatenate(labels)
    if query_labels is None and query_groups is None:
        return items, query_rows
    if query_labels is not None and items.y is None:
        raise ValueError(
            "Only the queries have labels; give the items theirs with label= or labels=."
        )
    # The queries can have ids where the items have none, and lack those that the items have.
    own: dict[str, Any] = options | {"groups": query_groups, "label": False, "labels": None}
    if options.get("ids") and chunks[0].ids is None:
        own["ids"] = None
    alone = load_file(queries, LoadOptions(**own))
    query_rows.groups = alone.groups
    if query_labels is not None:
        query_rows.y = read_labels(
            query_labels, alone.ids, query_rows.X.shape[0], items.y, options.get("encoding")
        )
    return items, query_rows
