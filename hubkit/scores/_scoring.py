"""From what a user passes as `scoring`, scikit-learn's scorers included, to scores."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import count
from typing import Any, Protocol, TypeAlias

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, get_scorer, get_scorer_names, make_scorer

from hubkit._core import as_json, as_text
from hubkit.neighbors import RowsLike
from hubkit.scores._scores import BUILT_IN, KEY_COLUMNS, SCORE_NAMES, Score

REGRESSION_SCORES = ("rmse", "mae", "r2")
# scikit-learn has no public name for its scorers' class, nor for what they hold.
_SCORER = type(make_scorer(accuracy_score))
_OVER_CLASSES = (
    *("balanced_accuracy_score", "matthews_corrcoef", "cohen_kappa_score", "roc_auc_score"),
    *("average_precision_score", "geometric_mean_score"),
    *("precision_score", "recall_score", "f1_score", "fbeta_score", "jaccard_score"),
)
_SHARES = (*_OVER_CLASSES[3:], "accuracy_score", "top_k_accuracy_score")


class ScorerLike(Protocol):
    """A scorer, as in scikit-learn. Greater is better."""

    def __call__(self, estimator: BaseEstimator, X: RowsLike, y: ArrayLike, /) -> float: ...


ScoreLike: TypeAlias = str | Score | ScorerLike
ScoringLike: TypeAlias = ScoreLike | Iterable[ScoreLike] | Mapping[str, ScoreLike] | None


class _Default(str):
    """The default of `scoring`, which for regressors stands for their own scores."""


DEFAULT_SCORING = _Default("accuracy")


def listed_scoring(scoring: Any, for_regressors: bool = False) -> list[Any] | dict[str, Any]:
    """The items of `scoring` as a list, or as a dict if they have names."""
    if scoring is None or isinstance(scoring, _Default):
        return list(REGRESSION_SCORES) if for_regressors else ["accuracy"]
    if isinstance(scoring, Mapping) and scoring:
        return dict(scoring)
    several = isinstance(scoring, Iterable) and not isinstance(scoring, str)
    return (list(scoring) if several else []) or [scoring]


def check_scoring(scoring: ScoringLike) -> tuple[Score, ...]:
    """Return the distinct scores in `scoring`: a name, a `Score` or a scorer, or several."""
    given = listed_scoring(scoring)
    if isinstance(given, dict):
        return tuple(_renamed(_as_score(item), name) for name, item in given.items())
    scores: dict[str, Score] = {}
    for item in given:
        score = _as_score(item)
        if callable(item) and not score.is_built_in:  # its name is only our guess
            taken = [*KEY_COLUMNS, *BUILT_IN, *scores]
            names = (score.name if n == 1 else f"{score.name} ({n})" for n in count(1))
            score = replace(score, name=next(name for name in names if name not in taken))
        if score != scores.setdefault(score.name, BUILT_IN.get(score.name, score)):
            raise ValueError(f"Another score is called {score.name}; give yours a name of its own.")
    return tuple(scores.values())


def responses_of(score: Score) -> tuple[str, ...]:
    """An estimator needs one of these methods for `score`, if there are any."""
    if score.reads == "confidence":
        return ("predict_proba", "decision_function")
    if score.reads != "responses":
        return ()
    methods = getattr(score.function, "_response_method", "predict_proba")
    return (methods,) if isinstance(methods, str) else tuple(methods)


def is_scikit_learns(score: Score) -> bool:
    """Whether it is one of scikit-learn's metrics of predicted labels."""
    function = score.function
    return (
        isinstance(function, partial)
        and function.func is _score_labels
        and getattr(function.args[0]._score_func, "__module__", "").startswith("sklearn.")
    )


def _renamed(score: Score, name: str) -> Score:
    return score if name == score.name else replace(score, name=name, label=name)


def _as_score(item: Any) -> Score:
    if getattr(item, "reads_only_predictions", False):  # our own `Scorer`
        item = item.name
    if isinstance(item, Score):
        if not callable(item.function):
            raise ValueError(f"The score {item.name} needs a function, got {item.function!r}.")
        return item
    if isinstance(item, str) and (item in BUILT_IN or item in get_scorer_names()):
        return BUILT_IN.get(item) or _named_scorer(item)
    if isinstance(item, _SCORER):
        return _from_scorer(item)
    if not callable(item):
        raise ValueError(
            f"scoring must be one of {', '.join(SCORE_NAMES)}, or a scikit-learn scorer or its "
            f"name; got {item!r}."
        )
    name = getattr(item, "__name__", type(item).__name__).strip("<>")
    required = [p for p in inspect.signature(item).parameters.values() if p.default is p.empty]
    if len(required) == 2 and all(p.kind is not p.VAR_POSITIONAL for p in required):
        raise ValueError(
            f"A scorer takes (estimator, X, y); for a function of true and predicted labels give "
            f"make_scorer({name})."
        )
    return Score(name if name not in KEY_COLUMNS else f"{name}_score", item, reads="estimator")


@cache
def _named_scorer(name: str) -> Score:
    return replace(_from_scorer(get_scorer(name)), name=name, label="")


def _from_scorer(scorer: Any) -> Score:
    """Its values are scikit-learn's, so a loss is negated and greater is always better."""
    metric, keywords = getattr(scorer._score_func, "__name__", "score").strip("<>"), scorer._kwargs
    name = metric if scorer._sign > 0 else f"neg_{metric}"
    if keywords:
        name += f"({', '.join(f'{k}={as_text(as_json(v))}' for k, v in keywords.items())})"
    reads_labels = scorer._response_method == "predict"
    score = Score(
        name,
        partial(_score_labels, scorer) if reads_labels else scorer,
        reads="labels" if reads_labels else "responses",
        label=name,
        averages_over_classes=metric in _OVER_CLASSES
        and keywords.get("average") not in ("micro", "weighted"),
    )
    is_share = metric in _SHARES and scorer._sign > 0 and keywords.get("normalize", True)
    return replace(score, range=(0, 1)) if is_share else score


def _score_labels(scorer: Any, y_true: ArrayLike, y_pred: ArrayLike) -> float:
    return float(scorer._sign * scorer._score_func(y_true, y_pred, **scorer._kwargs))
