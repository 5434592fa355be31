"""Whether a saved comparison's tables are whole. A mean over part of the folds looks plausible."""

from typing import Any

import numpy as np
import pandas as pd

from hubkit._core import listed
from hubkit.scores import KEY_COLUMNS

_RUN = ["dataset", "method", "k"]
_COUNTS = ["n_rows", "n_features", "n_classes", "n_folds", "n_repeats", "test_train_ratio"]


def check_tables(fields: dict[str, Any]) -> None:
    """Raise a `ValueError` for missing rows, columns or values."""
    scores, datasets = fields["scores"], fields["datasets"]
    scoring = list(fields["settings"]["scoring"])
    # The columns of each table, and those among them that hold a finite number in every row.
    layouts = {
        "scores": (KEY_COLUMNS, scoring),
        "datasets": (["dataset", "majority_rate", "cv", "recall", "hash"], _COUNTS),
        "choices": (["dataset", "method"], ["repeat", "fold"]),
        "predictions": ([*KEY_COLUMNS, "label", "predicted"], ["row"]),
        "reordered_scores": (KEY_COLUMNS, ["order", *scoring]),
        "missed_classes": ([*_RUN, "label"], ["code"]),
    }
    if (pooled := fields["pooled_scores"]) is not None:
        layouts["pooled_scores"] = [*_RUN, "repeat"], [s for s in scoring if s in pooled] or scoring
    for name, (columns, numbers) in layouts.items():
        if fields[name] is not None:
            _check_columns(name, fields[name], [*columns, *numbers], numbers)
    if set(fields["methods"]) != set(scores["method"]):
        raise ValueError("methods and scores disagree")
    if sorted(datasets["dataset"]) != sorted(set(scores["dataset"])):
        raise ValueError("datasets and scores disagree")

    runs = scores[_RUN[1:]].drop_duplicates()
    for data in datasets.itertuples():
        folds = np.divmod(
            np.arange(min(data.n_folds, len(scores) + 1)), data.n_folds // data.n_repeats
        )
        wanted = runs.merge(pd.DataFrame({"repeat": folds[0], "fold": folds[1]}), "cross")
        for name in ("scores", "predictions", "pooled_scores"):
            if (table := fields[name]) is not None:
                _check_rows(name, table[table["dataset"] == data.dataset], wanted, data.dataset)


def _check_columns(name: str, table: pd.DataFrame, columns: list[str], numbers: list[str]) -> None:
    if missing := [column for column in columns if column not in table]:
        raise ValueError(f"{name} lacks {listed(missing)}")
    for column in columns:
        has_gaps = column not in ("k", "majority_rate", "recall") and table[column].isna().any()
        if has_gaps or (column in numbers and not np.isfinite(table[column].to_numpy()).all()):
            raise ValueError(f"{column} in {name} has missing or infinite values")


def _check_rows(name: str, rows: pd.DataFrame, wanted: pd.DataFrame, dataset: str) -> None:
    """Every run must have each fold of one data set, and no other."""
    if name == "pooled_scores" and rows.empty:  # only some data sets need pooling
        return
    keys = [key for key in wanted if key in rows]
    sizes = rows.groupby(keys, dropna=False).size().rename("size").reset_index()
    wanted = wanted[keys].drop_duplicates()
    is_whole = len(sizes) == len(wanted) == len(sizes.merge(wanted))
    if name == "predictions":
        is_whole &= (sizes.groupby(["repeat", "fold"])["size"].nunique() == 1).all()
    else:
        is_whole &= len(rows) == len(sizes)
    if not is_whole:
        raise ValueError(f"{name} has missing or repeated rows for {dataset}")
