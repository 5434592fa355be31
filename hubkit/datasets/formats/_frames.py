"""A table from a data frame, and the sets that scikit-learn bundles or fetches from OpenML."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import quoted
from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import clean

BUNDLED = ("iris", "wine", "digits", "breast_cancer")
_SPARK_VECTOR = {"type", "size", "indices", "values"}
_WIDEST_DENSE = 1000  # Spark stores even short vectors sparsely, if most entries are zero


def table_of_frame(frame: pd.DataFrame, keep_categories: bool = True) -> RawTable:
    """A column of equally long lists, as embeddings are stored, becomes that many columns."""
    names: list[str] = []
    parts = []
    table = RawTable(None, names=names)
    for key, values in frame.items():
        name, column = clean(str(key)), len(names)
        sample = values.dropna().head(3).tolist() if values.dtype == object else []
        is_vector = any(map(is_spark_vector, sample))
        are_lists = [isinstance(value, np.ndarray | list) for value in sample]
        if is_vector or any(are_lists[:1]) or sum(are_lists) > 1:  # the first may be the faulty one
            parts.append(stack_vectors(name, values) if is_vector else _stack_lists(name, values))
            names += [f"{name}[{at}]" for at in range(parts[-1].shape[1])]
            table.in_lists += range(column, len(names))
            continue
        names.append(name)
        is_category = isinstance(values.dtype, pd.CategoricalDtype)
        if is_category and keep_categories:
            table.declared[column] = [clean(str(value)) for value in values.cat.categories]
            parts.append(values.cat.codes.replace(-1, np.nan).to_numpy(float))
        elif values.dtype.kind == "f" or (values.dtype.kind in "iu" and _is_exact(values)):
            parts.append(values.to_numpy(float, na_value=np.nan))
        else:
            strings = values.astype(object).map(_as_text, na_action="ignore")
            single = RawTable(np.empty((len(frame), 1)))
            single.fill([0], strings.to_numpy(object, na_value="")[:, None], verbatim=[0])
            parts.append(single.numbers)
            table.text[column] = single.text.get(0, np.empty(0, object))
            if is_category:
                table.worded.append(column)
    if any(map(sparse.issparse, parts)):
        blocks = [sparse.csr_matrix(part.reshape(len(frame), -1)) for part in parts]
        table.numbers = sparse.hstack(blocks, format="csr")
    else:
        table.numbers = np.column_stack(parts)
    return table


def is_spark_vector(value: object) -> bool:
    return isinstance(value, dict) and value.keys() == _SPARK_VECTOR


def _as_text(value: Any) -> str:
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _is_exact(integers: pd.Series) -> bool:
    return not (integers.abs() > 2**53).any()


def _stack_lists(name: str, values: pd.Series) -> Any:
    try:
        return np.stack(values.to_list()).astype(float).reshape(len(values), -1)
    except (ValueError, TypeError):
        odd = [value for value in values if isinstance(value, str)]
        example = f", such as {quoted(odd[0])}" if odd else ""
        raise ValueError(
            f"column {quoted(name)} holds lists that are not all numbers of one length{example}; "
            "correct or remove it."
        ) from None


def stack_vectors(name: str, vectors: pd.Series) -> Any:
    """Spark's vectors: type 1 is dense, and type 0 has a size and indices."""
    fault = f"column {quoted(name)} holds vectors that are missing or differ in size; remove it."
    if vectors.isna().any():
        raise ValueError(fault)
    sizes = {len(vector["values"]) if vector["type"] else int(vector["size"]) for vector in vectors}
    if len(sizes) > 1:
        raise ValueError(fault)
    (size,) = sizes
    if all(vector["type"] for vector in vectors):
        return _stack_lists(name, vectors.str["values"])
    indices = [np.arange(size) if vector["type"] else vector["indices"] for vector in vectors]
    values = np.concatenate([vector["values"] for vector in vectors]).astype(float)
    starts = np.cumsum([0, *map(len, indices)])
    matrix = sparse.csr_matrix((values, np.concatenate(indices), starts), (len(vectors), size))
    matrix.check_format(full_check=True)
    return matrix.toarray() if size <= _WIDEST_DENSE else matrix


def read_bundled(name: str) -> RawTable:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    names = [str(name) for name in bunch.feature_names]
    return RawTable(bunch.data, names=names, is_matrix=True, beside={"y": bunch.target})


def read_openml(identifier: str) -> tuple[RawTable, str]:
    """Return the data set and its name. scikit-learn downloads it, and keeps it for next time."""
    from sklearn import datasets

    if not identifier.isdecimal():
        raise ValueError("give OpenML's number for the data set, as in openml:307.")
    try:
        bunch = datasets.fetch_openml(data_id=int(identifier), as_frame="auto")
    except OSError as error:
        raise ConnectionError(
            f"openml:{identifier}: the download failed ({error}); check the number and the "
            "network, or give the path of its ARFF file."
        ) from error
    name = str(getattr(bunch, "details", {}).get("name", f"openml-{identifier}"))
    target = bunch.target
    if not isinstance(bunch.data, pd.DataFrame):
        X = sparse.csr_matrix(bunch.data) if sparse.issparse(bunch.data) else np.asarray(bunch.data)
        table = RawTable(X, names=list(getattr(bunch, "feature_names", [])) or None, is_matrix=True)
        table.beside = {} if target is None else {"y": np.asarray(target)}
        categories = getattr(bunch, "categories", None) or {}  # X holds positions in these lists
        for column, feature in enumerate(table.names or []):
            if feature in categories:
                table.declared[column] = [clean(str(value)) for value in categories[feature]]
        return table, name
    targets = pd.DataFrame(target)
    frame = bunch.data if target is None else pd.concat([bunch.data, targets], axis=1)
    table = table_of_frame(frame)
    if target is not None:
        table.label = table.width - targets.shape[1]
        table.not_features += range(table.label + 1, table.width)
    return table, name
