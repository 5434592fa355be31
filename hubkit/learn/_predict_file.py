"""Classifying a file of any size."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from tqdm import tqdm

from hubkit._core import Floats, PathLike, Seed, atomic_write, blocks, check_choice, csv_text, warn
from hubkit.datasets import Dataset, explaining_guess, load_for_prediction, nominal_of
from hubkit.learn._classifier import family_of
from hubkit.learn._names import classifier
from hubkit.learn.auto._classifier import AutoKNNClassifier
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.neighbors import TIE_RULES, NeighborIndex, Ties
from hubkit.preprocessing import Preprocessor, StepLike
from hubkit.search import SAMPLED_LISTS, heavily_tied, input_metric, set_nominal

# Neighbours or probabilities held at once.
_CELLS_AT_ONCE = 2**19


class FileSummary(TypedDict):
    n_rows: int
    accuracy: float | None
    recall: float | None


def predict_file(
    train: PathLike,
    test: PathLike,
    output: PathLike | TextIO,
    *,
    method: str | BaseEstimator = "hiknn",
    scale: StepLike = None,
    impute: StepLike = "mean",
    ties: Ties = "first",
    random_state: Seed = 0,
    progress: bool | None = None,
    **load_options: PathLike | int | Sequence[str | int] | None,
) -> FileSummary:
    """Fit on one file, and write the labels and probabilities of another as CSV.

    The test rows are read, classified and written a block at a time, so memory does not grow with
    a text, Parquet or .npy test file.

    Parameters
    ----------
    train, test : path
        The test file may lack the label column.
    output : path or text stream
        Gets `row` (from 0), `id` if the rows have names, `predicted`, and `p_CLASS` for each
        class. A file appears only once it is complete.
    method : str or classifier, default="hiknn"
        A name of `hubkit.classifier`, or any classifier with `predict_proba`.
    scale : {"minmax", "standard"} or transformer, optional
        Fitted on `train`. Under a name, a mismatch in a nominal feature counts 1.
    impute : {"mean", "median", "most_frequent"}, transformer or None, default="mean"
        Fills the missing values of both files from `train`. A name is skipped for a metric that
        takes them as they are.
    ties : {"first", "random"}, default="first"
        "random" has one of hubkit's classifiers draw among equally near rows and tied classes.
        The default leaves a classifier object with its own rule, and warns of heavy ties.
    random_state : int or None, default=0
        Seeds those draws.
    progress : bool, optional
        Show a count on standard error. By default only if that is a terminal.
    **load_options
        How to read both files: keywords of `hubkit.load`, such as `label` and `sep`.

    Returns
    -------
    dict
        `n_rows`, the `accuracy` (None unless every test row has a label) and the search's
        `recall` on the first block (None if unknown).

    Examples
    --------
    >>> import pandas as pd
    >>> import hubkit as hk
    >>> pd.DataFrame({"size": [1, 2, 8, 9], "class": list("aabb")}).to_csv("train.csv", index=False)
    >>> pd.DataFrame({"size": [0, 7]}).to_csv("test.csv", index=False)
    >>> done = hk.predict_file("train.csv", "test.csv", "out.csv", method=hk.KNNClassifier(1))
    >>> done["n_rows"], pd.read_csv("out.csv")["predicted"].tolist()
    (2, ['a', 'b'])
    """
    if check_choice("ties", ties, TIE_RULES) == "random":
        method = classifier(method) if isinstance(method, str) else clone(method)
        if not {"ties", "random_state"} <= method.get_params(deep=False).keys():
            raise ValueError(
                f"{type(method).__name__} has no ties and random_state; set them on the hubkit "
                "classifier inside it, or leave ties='random' out."
            )
        method.set_params(ties=ties, random_state=random_state)
    _refuse_overwriting(output, [train, test, *map(load_options.get, ("labels", "groups"))])
    keywords: dict[str, Any] = load_options  # each has a type of its own in `load`
    data, chunks = load_for_prediction(train, test, **keywords)
    return predict_rows(data, chunks, output, method, scale, impute, progress)


def _refuse_overwriting(output: PathLike | TextIO, sources: list[object]) -> None:
    if not isinstance(output, str | os.PathLike):
        return
    for source in (each for each in sources if isinstance(each, str | os.PathLike)):
        paths = os.path.expanduser(source), os.path.expanduser(output)
        if all(map(os.path.isfile, paths)) and os.path.samefile(*paths):
            raise ValueError(f"Cannot write {output}: it is an input; choose another name.")


def predict_rows(
    data: Dataset,
    chunks: Iterator[Dataset],
    output: PathLike | TextIO,
    method: str | BaseEstimator,
    scale: StepLike,
    impute: StepLike,
    progress: bool | None,
) -> FileSummary:
    """`predict_file`, once the training file has been read."""
    if data.y is None:
        raise ValueError(f"{data.name} has no labels to learn from; pass label=.")
    model = classifier(method) if isinstance(method, str) else clone(method)
    if not hasattr(model, "predict_proba"):
        raise ValueError(f"{type(model).__name__} has no predict_proba; give one that has.")
    n_rows, n_right, recall = 0, 0.0, None
    bar = tqdm(unit=" rows", leave=False, disable=None if progress is None else not progress)
    with _writer(output) as write, bar:
        preprocessor = None
        for chunk in chunks:
            if preprocessor is None:  # only now, so that a bad test file fails before a long fit
                preprocessor = Preprocessor.for_new_rows(
                    data.X, impute, scale, nominal_of(data), input_metric(model)
                )
                set_nominal(model, preprocessor.nominal)
                with explaining_guess(data.guessed_label):
                    model.fit(preprocessor.train, data.y)
            width = max(len(model.classes_), getattr(model, "n_neighbors", 0), 16)
            for rows in blocks(chunk.X.shape[0], _CELLS_AT_ONCE // width):
                try:
                    X = preprocessor.transform(chunk.X[rows])
                    labels, shares, measured = _classify(model, X, with_recall=not n_rows)
                except ValueError as error:
                    raise ValueError(f"{chunk.name}, counting from row {n_rows}: {error}") from None
                table = pd.DataFrame(shares, columns=[f"p_{label}" for label in model.classes_])
                table.insert(0, "predicted", labels)
                if chunk.ids is not None:
                    table.insert(0, "id", chunk.ids[rows])
                table.insert(0, "row", n_rows + table.index)
                write(csv_text(table, header=not n_rows))
                if not n_rows:  # measuring it takes an exact search
                    recall = measured
                    _warn_of_ties(model, X)
                n_rows += len(table)
                n_right += np.nan if chunk.y is None else np.sum(chunk.y[rows] == labels)
                bar.update(len(table))
    accuracy = None if np.isnan(n_right) else float(n_right / n_rows)
    return {"n_rows": n_rows, "accuracy": accuracy, "recall": recall}


def _classify(model: Any, X: Any, with_recall: bool) -> tuple[NDArray[Any], Floats, float | None]:
    """Labels, probabilities and recall. Our own classifiers search only once."""
    if family_of(model) or type(model) is AutoKNNClassifier:
        codes, probabilities, recall = model._prediction(X, with_recall=with_recall)
        return model.classes_[codes], probabilities, recall
    return model.predict(X), model.predict_proba(X), None


def _warn_of_ties(model: Any, X: Any) -> None:
    if not isinstance(model, NeighborClassifier) or family_of(model) is None:
        return
    index = model._searcher.source
    if model._tie_seed is not None or not isinstance(index, NeighborIndex):
        return
    queries = index.check_queries(X)
    if queries.shape[0] >= SAMPLED_LISTS and heavily_tied(index, queries, [model.n_neighbors]):
        warn(
            "Many training rows are equally near, so their order picks a quarter or more of the "
            "neighbours, and can change the predictions; pass ties='random' to draw them instead."
        )


@contextmanager
def _writer(output: PathLike | TextIO) -> Iterator[Callable[[str], Any]]:
    if isinstance(output, str | os.PathLike):
        with atomic_write(output) as stream:
            yield lambda text: stream.write(text.encode())
    else:
        yield output.write
