"""File readers."""

from hubkit.datasets._dataset import Dataset, Nominal, NominalLike, check_nominal, nominal_of
from hubkit.datasets._load import load
from hubkit.datasets._open import format_suffix, naming, open_text
from hubkit.datasets._options import warning_of_unused
from hubkit.datasets._series import (
    holds_series,
    join_series,
    refuse_series,
    split_series,
    values_per_item,
)
from hubkit.datasets._side_files import read_labels
from hubkit.datasets._sources import (
    SourceLike,
    VectorHolder,
    embedding_columns,
    find_shards,
    held_matrix,
    holds_vectors,
    shards_in,
)
from hubkit.datasets._stream import load_for_prediction, load_with_queries
from hubkit.datasets.columns._label import LabelError, explaining_guess
from hubkit.datasets.formats._arrays import as_column
from hubkit.datasets.formats._numpy import load_npy
from hubkit.datasets.formats._parquet import is_parquet_folder
from hubkit.datasets.text._cells import clean

__all__ = [
    "Dataset",
    "LabelError",
    "Nominal",
    "NominalLike",
    "SourceLike",
    "VectorHolder",
    "as_column",
    "check_nominal",
    "clean",
    "embedding_columns",
    "explaining_guess",
    "find_shards",
    "format_suffix",
    "held_matrix",
    "holds_series",
    "holds_vectors",
    "is_parquet_folder",
    "join_series",
    "load",
    "load_for_prediction",
    "load_npy",
    "load_with_queries",
    "naming",
    "nominal_of",
    "open_text",
    "read_labels",
    "refuse_series",
    "shards_in",
    "split_series",
    "values_per_item",
    "warning_of_unused",
]
