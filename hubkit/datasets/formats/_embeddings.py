"""A table whose features are one column of vectors. Its other columns only describe the rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from hubkit._core import listed, quoted
from hubkit.datasets._options import LoadOptions, mark_used
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.columns._values import column_values
from hubkit.datasets.formats._frames import is_spark_vector, stack_vectors, table_of_frame

# The likeliest first.
_ID_NAMES = (r"_?ids?|uuid", r"(doc|item|query|q|p)_?(id|no)", r".*[_.]id")


def vector_columns(frame: pd.DataFrame) -> list[Any]:
    """The columns that could be the embedding. Token numbers and ragged lists give way."""
    found: dict[Any, tuple[bool, bool]] = {}
    for name, column in frame.items():
        sample = column.dropna().head(100).tolist() if column.dtype == object else []
        vectors = list(filter(_is_vector, sample))
        if sample and is_spark_vector(sample[0]):
            found[name] = (True, True)
        elif 2 * len(vectors) > len(sample):  # a faulty row is named when the column is read
            is_real = any(np.asarray(each).dtype.kind == "f" for each in vectors)
            found[name] = (is_real, len(set(map(len, vectors))) == 1)
    # Ragged whole numbers beside other features are tags or tokens.
    return [name for name, fit in found.items() if fit == max(found.values()) and any(fit)]


def _is_vector(value: Any) -> bool:
    try:
        return isinstance(value, np.ndarray | list) and np.asarray(value).dtype.kind in "biuf"
    except ValueError:  # lists of lists of several lengths
        return False


def names_vectors(frame: pd.DataFrame, options: LoadOptions) -> bool:
    """Whether `features` picks a column. In a folder it may be meant for other files."""
    if options.features is None:
        return False
    if options.features not in frame and (vectors := vector_columns(frame)):
        raise ValueError(
            f"there is no column {options.features!r}; give features= one of "
            f"{listed([quoted(name) for name in vectors])}."
        )
    return options.features in frame


def embedding_tables(frames: Iterable[pd.DataFrame], options: LoadOptions) -> Iterator[RawTable]:
    """A matrix for each batch of rows. The first batch decides the ids and the label."""
    mark_used("features")
    name, roles, width, start = options.features, None, None, 1
    for frame in frames:
        roles = _roles(frame, options) if roles is None else roles
        table = RawTable(_stacked(frame[name], width, start), is_matrix=True, line_word="row")
        table.lines, table.notes = start + np.arange(len(frame)), [f"features from {quoted(name)}"]
        for role, column in roles.items():
            cells = table_of_frame(frame[[column]], keep_categories=False)
            if cells.in_lists:
                raise ValueError(f"column {quoted(column)} holds lists, not one value a row.")
            table.beside[role] = column_values(cells, 0, role == "ids")
            table.notes.append(f"{'label' if role == 'y' else role} from {quoted(column)}")
        table.beside_names = set(roles.values())
        if options.label is None and "y" in roles:
            table.guessed_label = f"column {quoted(roles['y'])}"
        width, start = table.width, start + len(frame)
        yield table


def _roles(frame: pd.DataFrame, options: LoadOptions) -> dict[str, str]:
    """The columns of the label, the ids and the groups."""
    others = [name for name in frame if name != options.features]
    label = False if options.labels is not None else options.label
    given = {"y": label, "ids": options.ids, "groups": options.groups}
    roles = {role: name for role, name in given.items() if isinstance(name, str) and name in others}
    for role, option in (("y", "label"), ("ids", "ids")):
        if given[role] not in (None, False) and role not in roles:
            raise ValueError(
                f"there is no column {given[role]!r}; give {option}= one of "
                f"{listed([quoted(name) for name in others], 8) or 'its columns, by name'}."
            )
    if options.drop or options.nominal:
        raise ValueError("features= leaves the other columns out; leave out drop= and nominal=.")
    n_values = {
        name: frame[name].nunique()
        for name in others
        if isinstance(name, str)
        and name not in roles.values()
        and frame[name].notna().all()
        and pd.api.types.is_scalar(frame[name].iloc[0])
    }
    labels = [
        name
        for usual in LABEL_NAMES
        for name in n_values
        if name.casefold() == usual and (options.require_label or 2 * n_values[name] <= len(frame))
    ]
    if label is None and labels:
        roles["y"] = labels[0]
    keys = [name for name in n_values if n_values[name] == len(frame) and name != roles.get("y")]
    named = [name for usual in _ID_NAMES for name in n_values if re.fullmatch(usual, name, re.I)]
    words = [name for name in keys if all(_is_word(value) for value in frame[name])]
    index = frame.attrs.get("index", [])  # of a saved data frame
    ids = [name for name in named + index if name in keys] + words + named
    if options.ids is None and ids:
        roles["ids"] = ids[0]
    return roles


def _is_word(value: object) -> bool:
    return isinstance(value, str) and len(value.split()) == 1


def _stacked(column: pd.Series, width: int | None, start: int) -> Any:
    """The vectors as a matrix, in their own precision."""
    name, vectors = quoted(column.name), column.to_list()
    if is_spark_vector(vectors[0]):
        return stack_vectors(str(column.name), column)
    for row, vector in enumerate(vectors, start):
        if not isinstance(vector, np.ndarray | list) or not len(vector):
            raise ValueError(
                f"row {row} has no vector in column {name}; give every row a list of numbers "
                "there, without quotes, or choose another column with features=."
            )
        width = width or len(vector)
        if len(vector) != width:
            raise ValueError(
                f"row {row} has {len(vector)} values in column {name}, but earlier rows have "
                f"{width}; embed all rows with one model."
            )
    matrix = np.array(vectors) if all(map(_is_vector, vectors)) else np.empty(0)
    if matrix.ndim != 2:
        raise ValueError(f"column {name} holds lists of other things than numbers.")
    return matrix
