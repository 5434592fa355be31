"""Deciding how each method is run on a fold."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, clone, is_regressor
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from hubkit._core import as_json, is_ours
from hubkit.evaluation._fingerprint import fingerprint
from hubkit.learn import Depths, GraphClassifier, check_parameters, family_of, fold_depths
from hubkit.neighbors import IndexOptions
from hubkit.reduction import ReductionLike
from hubkit.search import SearchSpec

_INHERITED = "_inherited_settings"


class DistinctSearches:
    """Hands out one `SearchSpec` for equal settings, so that methods can share its work."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], SearchSpec] = {}
        self._sources: list[Any] = []  # an id is unique only while its object lives

    def resolve(self, options: IndexOptions, reduction: ReductionLike = None) -> SearchSpec:
        keywords = options.keywords()
        where = (type(options.backend), repr(keywords.pop("cache")), keywords.pop("n_jobs"))
        settings = (*keywords.values(), reduction)
        key = (*(fingerprint(value) or id(value) for value in settings), *where)
        if key not in self._known:
            self._known[key] = SearchSpec.resolve(options, reduction)
            self._sources.append(settings)
        return self._known[key]

    def any_approximate(self) -> bool:
        return not all(search.is_exact for search in self._known.values())


class Kind(Enum):
    """How a run gets its predictions."""

    SHARED = auto()  # together with the runs of its family that make the same search
    GRID_SEARCH = auto()  # from the best of its candidates on inner folds
    AUTO = auto()  # likewise, with inner folds of our choosing
    ORDINARY = auto()  # from clone, fit and predict


@dataclass(frozen=True, eq=False)
class Run:
    """One method at one k, or one candidate of a tuned method with the `choice` that makes it."""

    name: str
    kind: Kind
    estimator: Any
    search: SearchSpec | None = None
    candidates: list["Run"] = field(default_factory=list)
    choice: dict[str, Any] = field(default_factory=dict)

    @property
    def k(self) -> int | None:
        k = as_json(getattr(final_step(self.estimator), "n_neighbors", None))
        is_tuned = self.kind is Kind.AUTO and "n_neighbors" in self.candidates[0].choice
        return k if isinstance(k, int) and not is_tuned else None

    @cached_property
    def family(self) -> type[GraphClassifier] | None:
        return family_of(self.estimator)

    @cached_property
    def depths(self) -> Depths | None:
        """How deep it reads a fold's graphs, or None if it does not."""
        return fold_depths(self.estimator) if self.kind is Kind.SHARED else None

    @cached_property
    def may_remember(self) -> bool:
        """Whether it is a user's class that holds an object, which a fold could change."""
        values = [value for name, value in vars(self.estimator).items() if name != _INHERITED]
        is_fixed = all(value is None or np.isscalar(value) or is_ours(value) for value in values)
        return not (is_ours(self.estimator) or is_fixed)

    def fresh_estimator(self) -> Any:
        """The estimator for one fold. A clone costs more than a small fold's vote."""
        return cloned(self.estimator) if self.may_remember else self.estimator

    def fitted_afresh(self) -> "Run":
        """The same run by clone, fit and predict, for a score that inspects the fitted model."""
        if self.kind is Kind.AUTO:
            return replace(self, candidates=[run.fitted_afresh() for run in self.candidates])
        return Run(self.name, Kind.ORDINARY, self.estimator, choice=self.choice)


def set_inherited(estimator: Any, settings: dict[str, Any]) -> None:
    """Set search keywords that a subclass inherits but does not list in its `__init__`."""
    vars(estimator).update(settings, **{_INHERITED: settings})


def inherited(estimator: Any) -> dict[str, Any]:
    return getattr(estimator, _INHERITED, {})


def cloned(estimator: Any) -> Any:
    """`clone`, which alone would lose what `set_inherited` has set."""
    fresh = clone(estimator)
    if settings := inherited(estimator):
        set_inherited(fresh, settings)
    return fresh


def final_step(estimator: Any) -> Any:
    """The classifier at the end of a pipeline, or else the estimator itself."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def predicts_numbers(estimator: Any) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def is_pairwise(estimator: Any) -> bool:
    """Whether the estimator reads a square matrix of distances or similarities."""
    return hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).input_tags.pairwise


def run_of(
    name: str, estimator: Any, searches: DistinctSearches, choice: dict[str, Any] | None = None
) -> Run:
    """Check the estimator's parameters if it is ours, and find the quickest way to run it."""
    if _can_share(estimator):
        check_parameters(estimator)
        options, reduction = IndexOptions.held_by(estimator), getattr(estimator, "reduction", None)
        search = searches.resolve(options, reduction)
        return Run(name, Kind.SHARED, estimator, search, choice=choice or {})
    if candidates := _grid_candidates(name, estimator, searches):
        return Run(name, Kind.GRID_SEARCH, estimator, candidates=candidates)
    return Run(name, Kind.ORDINARY, estimator, choice=choice or {})


def _can_share(estimator: Any) -> bool:
    # AUC would read a subclass's decision function, which needs a real fit.
    return family_of(estimator) is not None and not hasattr(estimator, "decision_function")


def _grid_candidates(name: str, grid: Any, searches: DistinctSearches) -> list[Run]:
    """The candidates of a grid search that we can reproduce exactly; otherwise none."""
    if type(grid) is not GridSearchCV or grid.refit is not True:
        return []
    base = grid.estimator
    if not _can_share(base):
        return []
    scores_accuracy = grid.scoring is None and type(base).score is ClassifierMixin.score
    is_known = isinstance(grid.scoring, str) or hasattr(grid.scoring, "reads_only_predictions")
    if not (scores_accuracy or is_known):
        return []
    try:
        candidates = [
            run_of(name, clone(base).set_params(**clone(choice, safe=False)), searches, choice)
            for choice in ParameterGrid(grid.param_grid)
        ]
    except ValueError:
        return []  # scikit-learn's `error_score` decides what becomes of a bad candidate
    pairwise = {is_pairwise(candidate.estimator) for candidate in candidates}
    return candidates if pairwise == {is_pairwise(base)} else []
