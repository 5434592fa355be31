"""Making a user's parameter search tune the score that a comparison reports."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from hubkit._core import Picklable
from hubkit.evaluation.running._predict import Answer, confidence_of
from hubkit.evaluation.running._runs import Run, final_step
from hubkit.learn import AutoKNNClassifier
from hubkit.neighbors import RowsLike
from hubkit.scores import BUILT_IN, Score, check_scoring, needs_confidence, score_fold

_DEFAULT_SCORES = {ClassifierMixin.score: "accuracy", RegressorMixin.score: "r2"}
_NEGATED = {
    "neg_log_loss": "log_loss",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}


@dataclass(frozen=True)
class Scorer(Picklable):
    """One of `compare`'s scores as a scikit-learn scorer, for `GridSearchCV` and the like.

    As in scikit-learn, a score for which lower is better has its sign turned.

    Parameters
    ----------
    name : str
        The score, such as "g_mean" or "kappa", which scikit-learn lacks.

    Examples
    --------
    >>> import hubkit as hk
    >>> from hubkit.evaluation import Scorer
    >>> X, y = [[0], [1], [5], [6]], ["a", "a", "b", "b"]
    >>> Scorer("g_mean")(hk.KNNClassifier(1).fit(X, y), [[0], [5]], ["a", "a"])
    0.5
    """

    name: str
    reads_only_predictions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_scoring([self.name])

    def __call__(self, estimator: BaseEstimator, X: RowsLike, y: ArrayLike) -> float:
        [score] = scoring = check_scoring([self.name])
        assert score.function is not None
        if score.reads == "labels":
            return score.sign * float(score.function(y, estimator.predict(X)))
        if score.reads == "responses":
            return score.sign * float(score.function(estimator, X, np.ravel(y)))
        known = np.asarray(estimator.classes_)
        classes = np.union1d(known, y)
        codes = np.searchsorted(classes, estimator.predict(X))
        confidence = None
        if needs_confidence(scoring):
            confidence = np.zeros((len(codes), len(classes)))
            confidence[:, np.searchsorted(classes, known)] = confidence_of(estimator, X, known)
        truth, answer = np.searchsorted(classes, np.ravel(y)), Answer(codes, confidence, None)
        scored = score_fold(scoring, truth, np.arange(len(classes)), classes, [answer])
        return score.sign * float(scored.scores.item())


def tuning_remarks(runs: list[Run], score: Score) -> list[str]:
    """A warning for each search that tunes something other than the comparison's first score."""
    found = []
    for name, search in {run.name: final_step(run.estimator) for run in runs}.items():
        is_auto = isinstance(search, AutoKNNClassifier)
        if not (is_auto or (hasattr(search, "refit") and hasattr(search, "scoring"))):
            continue
        # A score of the user's own may be the search's under another name.
        if search.scoring is not None and not score.is_built_in:
            continue
        tuned = check_scoring(search.scoring)[0].name if is_auto else _tuned_score(search)
        if tuned in (None, score.name) or _function(tuned) is score.function:
            continue
        remedy = "the same score as its scoring"
        if score.name in get_scorer_names() or (is_auto and score.is_built_in):
            remedy = f"scoring={score.name!r}"
        elif score.is_built_in:
            remedy = f"scoring=hubkit.evaluation.Scorer({score.name!r})"
        found.append(
            f"{name} tunes {tuned} but is compared by {score.name}, which can make it look far "
            f"worse than it is; build it with {remedy}."
        )
    return found


def _function(name: str) -> object:
    name = _NEGATED.get(name, name)
    return BUILT_IN[name].function if name in BUILT_IN else None


def _tuned_score(search: Any) -> str | None:
    """The name of what a search chooses by, if that can be told."""
    scoring = search.scoring
    if callable(search.refit):
        return None
    if isinstance(scoring, dict):
        scoring = scoring.get(search.refit, scoring)
    elif isinstance(scoring, list | tuple | set):
        scoring = search.refit
    if scoring is None:
        model = final_step(getattr(search, "estimator", search))
        return _DEFAULT_SCORES.get(getattr(type(model), "score", None))
    if isinstance(scoring, Scorer):
        return scoring.name
    if isinstance(scoring, str):
        return scoring
    text = repr(scoring)
    return next((name for name in get_scorer_names() if repr(get_scorer(name)) == text), None)
