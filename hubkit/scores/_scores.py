"""Scores of a test fold. Each built-in one is defined when the fold lacks a class.

Most need only three counts per class, so all the runs of a fold are scored in one go
and no table grows with the square of the number of classes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin

from hubkit._core import Floats, Integers, Picklable, check_choice, kernel

KEY_COLUMNS = ("dataset", "method", "k", "repeat", "fold")
_FLAGS = ("greater_is_better", "in_percent", "averages_over_classes")


@dataclass(frozen=True)
class Score(Picklable):
    """A way to score predictions, with what tuning, tests and reports must know of it.

    Parameters
    ----------
    name : str
        Its column in `Comparison.scores`.
    function : callable or None
        Computes it, from what `reads` says. None in a score that is rebuilt from its `facts`.
    reads : {"labels", "confidence", "counts", "responses", "estimator"}, default="labels"
        With "labels", ``function(y_true, y_pred)`` scores one method on one fold. With
        "confidence", ``function(columns, confidence)`` gets a column per class of the data set,
        holding probabilities or a decision function, and each row's true column. With "counts",
        ``function(tally)`` scores every row of a `Tally` at once. With "estimator",
        ``function(estimator, X, y)`` gets a fitted model, so no method can use the shared graph.
        "responses" is the same for a function that only asks the model for its predictions on `X`.
    label : str, optional
        What reports call it; by default the name, with spaces for underscores.
    range : (float, float), optional
        Its least and greatest value, beyond which reports show no interval.
    greater_is_better : bool, default=True
        False for an error or a loss.
    in_percent : bool, default=False
        Reports show it as a percentage.
    averages_over_classes : bool, default=False
        It is a mean over classes or sets them against each other, and so means something else on
        a fold that lacks one. There it is reported from each repeat's pooled predictions.
    of_minority : bool, default=False
        It judges the data set's smallest class, whose column a function of "counts" or
        "confidence" gets as its last argument.

    Examples
    --------
    >>> from sklearn.metrics import zero_one_loss
    >>> import hubkit as hk
    >>> from hubkit.evaluation import Score
    >>> error = Score("error", zero_one_loss, range=(0, 1), greater_is_better=False)
    >>> result = hk.compare("wine", "hiknn", scoring=error, ties="random", n_repeats=1)
    >>> round(float(result.scores["error"].mean()), 2)
    0.25
    """

    name: str
    function: Callable[..., float | Floats] | None
    _: KW_ONLY
    reads: Literal["labels", "confidence", "counts", "responses", "estimator"] = "labels"
    label: str = ""
    range: tuple[float, float] = (-math.inf, math.inf)
    greater_is_better: bool = True
    in_percent: bool = False
    averages_over_classes: bool = False
    of_minority: bool = False
    _minority: object = field(default=None, compare=False, repr=False)  # its label, once known

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or self.name in ("", *KEY_COLUMNS):
            raise ValueError(
                f"A score's name must be a text other than {', '.join(KEY_COLUMNS)}; "
                f"got {self.name!r}."
            )
        check_choice(
            "reads", self.reads, ("labels", "confidence", "counts", "responses", "estimator")
        )
        if len(self.range) != 2 or not self.range[0] < self.range[1]:
            raise ValueError(f"range must be (least, greatest), got {self.range!r}.")

    @property
    def sign(self) -> int:
        """The factor that makes better values the greater ones."""
        return 1 if self.greater_is_better else -1

    @property
    def is_built_in(self) -> bool:
        """Whether its name alone says what it computes."""
        return BUILT_IN.get(self.name) == self

    def on_labels(self, classes: NDArray[Any], codes: Integers) -> "Score":
        """The score for one data set, so that every fold judges the same minority."""
        return replace(self, _minority=classes[smallest_class(codes)]) if self.of_minority else self

    def facts(self) -> dict[str, Any]:
        """What a result keeps of it, as JSON can hold it: an open end of the range is None."""
        ends = [float(end) if math.isfinite(end) else None for end in self.range]
        flags = {name: bool(getattr(self, name)) for name in _FLAGS}
        return {"label": str(self.label), "range": ends, **flags}

    @classmethod
    def from_facts(cls, name: str, facts: dict[str, Any]) -> "Score":
        """The score without its function. Facts that this release does not know are ignored."""
        low, high = facts["range"]
        ends = (-math.inf if low is None else low, math.inf if high is None else high)
        return cls(name, None, label=facts["label"], range=ends, **{k: facts[k] for k in _FLAGS})


def smallest_class(codes: Integers) -> int:
    """Of several that are equally small the last, which scikit-learn takes for the positive."""
    present, sizes = np.unique(codes, return_counts=True)
    return int(present[sizes == sizes.min()][-1])


class Tally(NamedTuple):
    """Test rows per class, with a row per run: of that class, predicted as it, and both."""

    actual: Floats
    predicted: Floats
    hits: Floats


class Scored(NamedTuple):
    """A fold's scores and predicted classes or values, with a row per answer, and their counts."""

    scores: Floats
    predictions: NDArray[Any]
    counts: Tally


def score_fold(
    scoring: Sequence[Score],
    truth: Integers,
    known: Integers,
    classes: NDArray[Any],
    answers: Sequence[Any],
) -> Scored:
    """Score answers whose `codes` and `confidence` refer to the `classes` numbered in `known`.

    For regressors, `classes` are the distinct targets, and an answer has `values` of its own.
    """
    n_classes, is_regression = len(classes), answers[0].values is not None
    if is_regression:
        predictions = np.array([answer.values for answer in answers])
        counts = Tally(*np.zeros((3, len(answers), 0)))
    else:
        predictions = np.array([answer.codes for answer in answers], np.int64)
        if len(known) < n_classes:
            predictions = known[predictions]
        counts = Tally(*np.zeros((3, len(answers), n_classes)))
        counts.actual[:] = np.bincount(truth, minlength=n_classes)
        _count_predictions(truth, predictions, counts.predicted, counts.hits)
    values = np.zeros((len(answers), len(scoring)))
    for column, score in enumerate(scoring):
        assert score.function is not None
        extra: list[int] = []
        if score.of_minority:
            label = classes[smallest_class(truth)] if score._minority is None else score._minority
            if not (extra := np.flatnonzero(classes == label).tolist()):
                continue  # the inner folds of a training fold that lacks it
        if score.reads == "counts":
            values[:, column] = score.function(counts, *extra)
            continue
        for run, answer in enumerate(answers):
            if score.reads == "labels":
                predicted = predictions[run].copy() if is_regression else classes[predictions[run]]
                values[run, column] = score.function(classes[truth], predicted)
            elif score.reads == "confidence":
                confidence = np.zeros((len(truth), n_classes))
                confidence[:, known] = answer.confidence
                values[run, column] = score.function(truth.copy(), confidence, *extra)
            else:
                model, X = answer.fitted or (
                    FixedPredictions(classes[known], answer),
                    truth[:, None],
                )
                values[run, column] = score.function(model, X, classes[truth])
    if not np.isfinite(values).all():
        run, column = np.argwhere(~np.isfinite(values))[0]
        raise ValueError(
            f"The score {scoring[column].name} is {values[run, column]}; "
            "its function must give a finite number on every fold."
        )
    return Scored(values, predictions, counts)


class FixedPredictions(ClassifierMixin, BaseEstimator):
    """Hands a scorer the predictions that are already made. `answer` refers to `classes`."""

    def __init__(self, classes: NDArray[Any], answer: Any) -> None:
        self._order = np.argsort(classes)  # scorers expect sorted classes
        self.classes_, self.classes, self.answer = classes[self._order], classes, answer

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes[self.answer.codes]

    def predict_proba(self, X: Any) -> Floats:
        return self.answer.confidence[:, self._order]


def needs_confidence(scoring: Sequence[Score]) -> bool:
    """Whether any of the scores reads more than the predicted classes."""
    return any(score.reads in ("confidence", "responses") for score in scoring)


@kernel
def _count_predictions(
    truth: Integers, predictions: Integers, predicted: Floats, hits: Floats
) -> None:
    for row in range(len(truth)):
        for run in range(len(predictions)):
            label = predictions[run, row]
            predicted[run, label] += 1
            hits[run, label] += label == truth[row]


def _ratio(above: Floats, below: Floats, otherwise: float = 0.0) -> Floats:
    return np.divide(above, below, out=np.full(np.shape(above), otherwise), where=below > 0)


def _accuracy(counts: Tally) -> Floats:
    return counts.hits.sum(-1) / counts.actual.sum(-1)


def _balanced_accuracy(counts: Tally) -> Floats:
    return _ratio(counts.hits, counts.actual).sum(-1) / np.count_nonzero(counts.actual, axis=-1)


def _f1_macro(counts: Tally) -> Floats:
    both = counts.actual + counts.predicted
    return _ratio(2 * counts.hits, both).sum(-1) / np.count_nonzero(both, axis=-1)


def _g_mean(counts: Tally) -> Floats:
    # Logarithms, since the product of a thousand recalls would underflow.
    with np.errstate(divide="ignore"):
        logarithms = np.log(_ratio(counts.hits, counts.actual, otherwise=1.0))
    return np.exp(logarithms.sum(-1) / np.count_nonzero(counts.actual, axis=-1))


def _agreement_beyond_chance(counts: Tally) -> Floats:
    chance = (counts.actual * counts.predicted).sum(-1)
    return counts.hits.sum(-1) * counts.actual.sum(-1) - chance


def _mcc(counts: Tally) -> Floats:
    pairs = counts.actual.sum(-1) ** 2
    spread = (pairs - (counts.actual**2).sum(-1)) * (pairs - (counts.predicted**2).sum(-1))
    return _ratio(_agreement_beyond_chance(counts), np.sqrt(spread))


def _kappa(counts: Tally) -> Floats:
    room = counts.actual.sum(-1) ** 2 - (counts.actual * counts.predicted).sum(-1)
    return _ratio(_agreement_beyond_chance(counts), room)


def _auc(truth: Integers, confidence: Floats) -> float:
    """Mean one-against-rest area under the ROC curve, over the classes in `truth`."""
    present, sizes = np.unique(truth, return_counts=True)
    if len(present) == 1:
        return 0.5
    if confidence.shape[1] == 2:  # the second class decides, as in scikit-learn
        present, sizes = present[1:], sizes[1:]
    ranks = rankdata(confidence[:, present], axis=0)
    wins = (ranks * (truth[:, None] == present)).sum(0) - sizes * (sizes + 1) / 2
    return float(np.mean(wins / (sizes * (len(truth) - sizes))))


def _f1_of(counts: Tally, column: int) -> Floats:
    return _ratio(2 * counts.hits, counts.actual + counts.predicted)[:, column]


def _recall_of(counts: Tally, column: int) -> Floats:
    return _ratio(counts.hits, counts.actual)[:, column]


def _average_precision_of(truth: Integers, confidence: Floats, column: int) -> float:
    if column not in truth:
        return 0.0
    return float(metrics.average_precision_score(truth == column, confidence[:, column]))


def _log_loss(estimator: Any, X: Any, y: NDArray[Any]) -> float:
    """A probability of 0, as that of a class which training lacks, counts as machine epsilon."""
    probabilities, eps = np.asarray(estimator.predict_proba(X), float), np.finfo(float).eps
    columns = pd.Index(estimator.classes_).get_indexer(y)
    of_truth = np.where(columns >= 0, probabilities[np.arange(len(y)), columns], 0)
    return float(-np.log(np.clip(of_truth, eps, 1 - eps)).mean())


_loss = partial(Score, range=(0, math.inf), greater_is_better=False)
_minority = partial(Score, range=(0, 1), averages_over_classes=True, of_minority=True)
_share = partial(Score, reads="counts", range=(0, 1), in_percent=True)
_TABLE = (
    _share("accuracy", _accuracy),
    _share("balanced_accuracy", _balanced_accuracy, averages_over_classes=True),
    _share("f1_macro", _f1_macro, label="macro F1", averages_over_classes=True),
    _share("g_mean", _g_mean, label="G-mean", averages_over_classes=True),
    Score("mcc", _mcc, reads="counts", label="MCC", range=(-1, 1), averages_over_classes=True),
    Score("kappa", _kappa, reads="counts", range=(-1, 1), averages_over_classes=True),
    Score("auc", _auc, reads="confidence", label="AUC", range=(0, 1), averages_over_classes=True),
)
_SPECIAL = (
    _loss("log_loss", _log_loss, reads="responses", label="log-loss"),
    _minority("f1_minority", _f1_of, reads="counts", label="minority F1", in_percent=True),
    _minority(
        "recall_minority", _recall_of, reads="counts", label="minority recall", in_percent=True
    ),
    _minority(
        "average_precision_minority",
        _average_precision_of,
        reads="confidence",
        label="minority average precision",
    ),
    _loss("rmse", metrics.root_mean_squared_error, label="RMSE"),
    _loss("mae", metrics.mean_absolute_error, label="MAE"),
    Score("r2", metrics.r2_score, label="R²", range=(-math.inf, 1)),
)
_SCIKIT_LEARN_NAMES = {"matthews_corrcoef": "mcc", "roc_auc": "auc", "roc_auc_ovr": "auc"}
SCORES = tuple(score.name for score in _TABLE)  # those that judge all classes alike
SCORE_NAMES = (*SCORES, *(score.name for score in _SPECIAL))
BUILT_IN = {score.name: score for score in _TABLE + _SPECIAL}
BUILT_IN |= {
    alias: replace(BUILT_IN[name], name=alias, label="")
    for alias, name in _SCIKIT_LEARN_NAMES.items()
}
