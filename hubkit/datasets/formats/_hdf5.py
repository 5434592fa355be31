"""HDF5 files of named arrays, and AnnData, in memory or as .h5ad."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import listed, quoted
from hubkit.datasets._open import decoding, open_seekable, optional_library
from hubkit.datasets._options import LoadOptions, mark_used
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._values import column_values
from hubkit.datasets.formats._arrays import matrix_table, table_of_arrays
from hubkit.datasets.formats._frames import table_of_frame

# What the files of ANN-Benchmarks call their metrics.
_METRICS = {"angular": "cosine", "euclidean": "euclidean", "dot": "inner_product"}


def read_hdf5(path: Path, options: LoadOptions) -> Iterator[RawTable]:
    if ".h5ad" in path.name.lower():
        optional_library("anndata", "anndata")  # it brings h5py, so one error says all
    h5py = optional_library("h5py", "hdf5")
    with open_seekable(path) as stream:
        with decoding("HDF5"):
            file = h5py.File(stream, "r")
        with file:
            if file.attrs.get("encoding-type") == "anndata" or {"obs", "var"} <= set(file):
                anndata = optional_library("anndata", "anndata")
                with decoding("AnnData"):
                    parts = ("X", "obs", "var", "obsm", "layers")
                    found = {key: anndata.io.read_elem(file[key]) for key in parts if key in file}
                    data = anndata.AnnData(**found)
                table = table_of_anndata(data, options)
            else:
                table = table_of_arrays(_arrays(file, h5py, options), options)
                table.metric = _METRICS.get(str(file.attrs.get("distance")))
    yield table


def _arrays(file: Any, h5py: Any, options: LoadOptions) -> dict[str, Any]:
    """Each array by its path, unread. Only the file's own: links to others are not followed."""
    members: dict[str, Any] = {}
    file.visititems(members.__setitem__)
    if any("pandas_type" in member.attrs for member in members.values()):
        raise ValueError("this holds a pandas frame; read it with pandas, and save it as Parquet.")
    arrays = {name: each for name, each in members.items() if isinstance(each, h5py.Dataset)}
    if options.features is not None and options.features.lstrip("/") in arrays:
        arrays[options.features] = arrays.pop(options.features.lstrip("/"))
    return arrays


def is_anndata(source: object) -> bool:
    anndata = sys.modules.get("anndata")
    return anndata is not None and isinstance(source, anndata.AnnData)


def table_of_anndata(data: Any, options: LoadOptions) -> RawTable:
    """`features` is a key of `obsm` or `layers`. The label, ids and groups are columns of `obs`."""
    mark_used("features")
    holders = dict.fromkeys(data.layers, data.layers) | dict.fromkeys(data.obsm, data.obsm)
    name = options.features
    if name in holders:
        matrix = holders[name][name]
    elif name in (None, "X") and data.X is not None:
        name, matrix = "X", data.X
    else:
        known = [quoted(key) for key in ([] if data.X is None else ["X"]) + list(holders)]
        raise ValueError(
            f"there is no matrix {name or 'X'!r}; give features= one of {listed(known)}."
        )
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix  # of a backed file
    table = matrix_table(matrix if sparse.issparse(matrix) else np.asarray(matrix))
    table.notes.append(f"features from {quoted(name)}")
    if name not in data.obsm:
        table.names = [str(each) for each in data.var_names]
    if options.ids is not False:
        table.beside["ids"] = np.array([str(each) for each in data.obs_names], object)

    label = False if options.labels is not None else options.label
    if label is None:
        label = next((key for key in data.obs if str(key).casefold() in LABEL_NAMES[:3]), None)
    for role, option, column in (
        ("y", "label", label),
        ("ids", "ids", options.ids),
        ("groups", "groups", options.groups),
    ):
        if isinstance(column, str) and column in data.obs:
            cells = table_of_frame(pd.DataFrame(data.obs[column]), keep_categories=False)
            table.beside[role] = column_values(cells, 0, role == "ids")
            table.beside_names.add(column)
            table.notes.append(f"{option} from {quoted(column)}")
        elif column not in (None, False) and role != "groups":  # groups may be a file
            names = listed([quoted(key) for key in data.obs], 8) or "its columns, but it has none"
            raise ValueError(f"obs has no column {column!r}; give {option}= one of {names}.")
    return table
