"""`load`: a data set from a file, a folder or a name."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Literal

import pandas as pd

from hubkit._core import PathLike
from hubkit.datasets._assemble import assemble
from hubkit.datasets._dataset import Dataset
from hubkit.datasets._folds import fold_files, fold_set_name
from hubkit.datasets._open import naming, plain_name
from hubkit.datasets._options import LoadOptions, warning_of_unused
from hubkit.datasets._sources import (
    SourceLike,
    find_shards,
    holds_vectors,
    read_object,
    read_shards,
)
from hubkit.datasets._table import RawTable
from hubkit.datasets.formats import read_table
from hubkit.datasets.formats._frames import BUNDLED, read_bundled, read_openml
from hubkit.datasets.formats._parquet import is_parquet_folder
from hubkit.datasets.formats._time_series import split_files

_NOT_DATA = re.compile(
    r"(?i)[.~].*|(readme|licen[cs]e|citation|changelog)(\W.*)?|index|makefile|thumbs\.db"
    r"|.*[-.]names(\.txt)?|.*\.(md|rst|html?|pdf|docx?|png|jpe?g|svg|json|py|ipynb|r|m|sh|tex|bib"
    r"|log|info|metadata|ini|toml|ya?ml|part)"
)


def load(
    source: SourceLike,
    *,
    label: str | int | Literal[False] | None = None,
    require_label: bool = True,
    ids: str | int | Literal[False] | None = None,
    groups: str | int | PathLike | None = None,
    drop: str | int | Sequence[str | int] | None = None,
    nominal: str | int | Sequence[str | int] | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    features: str | None = None,
    transpose: bool = False,
    labels: PathLike | None = None,
    test: PathLike | None = None,
) -> Dataset | list[Dataset]:
    """Read a data set. Its `notes` say what was read, and each guess made.

    Wherever an option takes a column, give its name or its position from 1.

    Parameters
    ----------
    source : str, path, list of paths, faiss index, AnnData or DataFrame
        A file (CSV, TSV, UCI .data, ARFF, KEEL .dat, Orange .tab, LIBSVM, Matrix Market, .mat,
        .npy, .npz, Parquet or .xlsx, compressed or not), a folder of them, ``"openml:ID"``, or one
        of scikit-learn's ``"iris"``, ``"wine"``, ``"digits"`` and ``"breast_cancer"``. Vectors also
        come as JSON Lines, .fvecs, .bvecs, safetensors, HDF5, .h5ad or a faiss file. A list of
        files, or a pattern such as ``"shards/*.parquet"``, is one data set. A data frame needs
        `features`. Time series come from .ts files and UCR's .tsv; in a folder, NAME_TRAIN and
        NAME_TEST are one data set with its split.
    label : column or False, optional
        By default the declared class attribute, else a column named class, label, target or y,
        else the last column; it is an error if that does not look like classes. False says that
        there is none. In a .mat or .npz file it may be the name of an array.
    require_label : bool, default True
        If False, a table with no clear label is read without one, and keeps its last column.
        A guessed label with gaps is left out, with a warning.
    ids : column or False, optional
        The row names. By default ids, row names and a saved index are recognised and kept out of
        the features. False keeps them in.
    groups : column or path, optional
        What keeps rows on one side of a split: a column, or a file like `labels`.
    drop : column or list of columns, optional
        Columns to leave out.
    nominal : column or list of columns, optional
        Columns to read as categories, whatever they look like.
    sep : str, optional
        One character, ``"tab"``, or ``"space"`` for any run of spaces and tabs.
    decimal : {".", ","}, optional
        The decimal mark. Once it is given, the other mark may separate thousands.
    header : bool, optional
        Whether a row of names comes before the data.
    encoding : str, optional
        The text encoding, such as ``"cp1252"``, of every text file that is read.
    sheet : str or int, optional
        The sheet of a workbook, by name or position from 1.
    features : str, optional
        The name of the feature matrix among a file's arrays, or in an AnnData's `obsm` or `layers`.
        Or a column of vectors, which are then the only features.
    transpose : bool, default False
        The file has a row for each feature and a column for each item.
    labels : path, optional
        A file of ids and labels, joined by id, or of labels alone, in row order. `label` then
        picks a column of that file.
    test : path, optional
        A file of test rows. They follow the training rows, and `splits` holds the one split.

    Returns
    -------
    Dataset, or a list of them for a folder

    Raises
    ------
    ValueError
        If a file is faulty or ambiguous. For a folder, the message names every such file.

    Examples
    --------
    >>> import hubkit as hk
    >>> iris = hk.load("iris")
    >>> iris.X.shape, iris.y.shape
    ((150, 4), (150,))
    >>> import pandas as pd
    >>> pd.DataFrame({"size": [1.5, 2.5], "kind": ["a", "b"]}).to_csv("plants.csv", index=False)
    >>> plants = hk.load("plants.csv", label="kind")
    >>> plants.feature_names, plants.y.tolist()
    (['size'], ['a', 'b'])
    """
    given = dict(locals())
    options = LoadOptions(**{field.name: given[field.name] for field in fields(LoadOptions)})
    is_object = holds_vectors(source) or (isinstance(source, pd.DataFrame) and features is not None)
    if is_object or find_shards(source):
        with warning_of_unused(given):
            return load_file(source, options, test)
    if not isinstance(source, str | os.PathLike) or source == "":
        raise ValueError(
            f"source must be a path or a name, got {type(source).__name__} {str(source)[:20]!r}; "
            "for arrays, use hk.Dataset(X, y)."
        )
    path = Path(source).expanduser()
    with warning_of_unused(given):
        if not path.is_dir() or is_parquet_folder(path):
            return load_file(source, options, test)
        if test is not None:
            raise ValueError(f"{path} is a folder; pass test= with one training file only.")
        return _load_folder(path, options)


def load_file(
    source: SourceLike, options: LoadOptions, test: PathLike | None = None, name: str | None = None
) -> Dataset:
    """Read any source but a folder of data sets."""
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    if test is None and path is not None and path.is_file() and (folds := fold_files(path)):
        files = [(file.name, read_table(file, options)) for file in folds]
        return assemble(files, str(fold_set_name(path)), options, are_folds=True)[0]
    title, own_name, table = read_source(source, options)
    files = [(title, table)]
    if test is not None:
        test_path = Path(test).expanduser()
        files.append((test_path.name, read_table(test_path, options)))
    return assemble(files, name or own_name, options)[0]


def read_source(source: SourceLike, options: LoadOptions) -> tuple[str, str, RawTable]:
    """Return what messages call the source, the data set's name, and its cells."""
    if shards := find_shards(source):
        name = shards[0].resolve().parent.name if len(shards) > 1 else plain_name(shards[0]).stem
        with naming(name):
            return name, name, read_shards(shards, options)
    if not isinstance(source, str | os.PathLike):
        with naming(name := type(source).__name__):
            return name, name, read_object(source, options)
    path, text = Path(source).expanduser(), os.fspath(source)
    if not path.exists():
        if text in BUNDLED:
            return text, text, read_bundled(text)
        if text.lower().startswith("openml:"):
            with naming(text):
                table, name = read_openml(text.partition(":")[2])
            return text, name, table
        if text.isidentifier():
            raise FileNotFoundError(
                f"{text}: there is no such file, and the bundled sets are {', '.join(BUNDLED)}."
            )
    return path.name, plain_name(path).stem, read_table(path, options)


def _load_folder(folder: Path, options: LoadOptions) -> list[Dataset]:
    side_files = [f for f in (options.labels, options.groups) if isinstance(f, str | os.PathLike)]
    skipped = {Path(file).expanduser().resolve() for file in side_files}
    files = [file for file in folder.iterdir() if not _NOT_DATA.fullmatch(file.name)]
    # KEEL and the archives of time series keep each set's files in a folder of their own.
    inner = [file for sub in files if sub.is_dir() for file in sub.iterdir()]
    files += [file for file in inner if fold_set_name(file) or split_files(file, options)]
    loaded: dict[Path, Dataset] = {}
    faults = []
    for file in sorted(files):
        if (file.is_dir() and not is_parquet_folder(file)) or file.resolve() in skipped:
            continue
        try:
            skipped.update(fold.resolve() for fold in fold_files(file))
            with naming(file.name):
                name, train, test = split_files(file, options) or (None, file, None)
            skipped.update(part.resolve() for part in (train, test) if part)
            loaded[train] = load_file(train, options, test, name)
        except (ValueError, OSError) as error:
            faults.append(str(error))
    faults = list(dict.fromkeys(faults))
    if len(faults) > 1:
        raise ValueError(f"{len(faults)} files in {folder} cannot be read. " + " | ".join(faults))
    if faults or not loaded:
        raise ValueError(faults[0] if faults else f"{folder}: the folder itself has no data files.")
    uses = Counter(data.name for data in loaded.values())
    for file, data in loaded.items():
        if uses[data.name] > 1:
            data.name = file.relative_to(folder).as_posix()
    return list(loaded.values())
