"""Deciding how each method is run on a fold."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from sklearn.base import ClassifierMixin, clone
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.pipeline import Pipeline

from hubkit._core import plain
from hubkit.evaluation._search import Search, Searches
from hubkit.learn import searches_by_class, votes_on_graphs


class Kind(Enum):
    """How a run gets its predictions."""

    VOTES = auto()  # from the fold's shared graphs
    BY_CLASS = auto()  # from one search per class, shared with others of this kind
    GRID_SEARCH = auto()  # from the best of its candidates on inner folds
    AUTO_K = auto()  # likewise, with inner folds of our choosing
    ORDINARY = auto()  # from clone, fit and predict


@dataclass(frozen=True, eq=False)
class Run:
    """One method at one k, or one candidate of a tuned method with the `choice` that makes it."""

    name: str
    kind: Kind
    estimator: Any
    search: Search | None = None
    candidates: list["Run"] = field(default_factory=list)
    choice: dict[str, Any] = field(default_factory=dict)

    @property
    def k(self) -> int | None:
        k = plain(getattr(final_step(self.estimator), "n_neighbors", None))
        return k if isinstance(k, int) and self.kind is not Kind.AUTO_K else None

    @cached_property
    def is_users_class(self) -> bool:
        return not type(self.estimator).__module__.startswith("hubkit.")

    def fresh_estimator(self) -> Any:
        """The estimator for one fold. A user's may hold objects that remember an earlier fold."""
        return clone(self.estimator) if self.is_users_class else self.estimator


def final_step(estimator: Any) -> Any:
    """The classifier at the end of a pipeline, or else the estimator itself."""
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def run_of(
    name: str, estimator: Any, searches: Searches, choice: dict[str, Any] | None = None
) -> Run:
    """Check the estimator's parameters if it is ours, and find the quickest way to run it."""
    if _can_share(estimator):
        estimator._check_parameters()
        kind = Kind.VOTES if votes_on_graphs(estimator) else Kind.BY_CLASS
        search = searches.shared(estimator._search(), getattr(estimator, "reduction", None))
        return Run(name, kind, estimator, search, choice=choice or {})
    if candidates := _grid_candidates(name, estimator, searches):
        return Run(name, Kind.GRID_SEARCH, estimator, candidates=candidates)
    return Run(name, Kind.ORDINARY, estimator)


def _can_share(estimator: Any) -> bool:
    # AUC would read a subclass's decision function, which needs a real fit.
    is_ours = votes_on_graphs(estimator) or searches_by_class(estimator)
    return is_ours and not hasattr(estimator, "decision_function")


def _grid_candidates(name: str, grid: Any, searches: Searches) -> list[Run]:
    """The candidates of a grid search that we can reproduce exactly; otherwise none."""
    if type(grid) is not GridSearchCV or grid.refit is not True:
        return []
    base = grid.estimator
    if not _can_share(base):
        return []
    scores_accuracy = grid.scoring is None and type(base).score is ClassifierMixin.score
    if not (scores_accuracy or isinstance(grid.scoring, str)):
        return []
    try:
        candidates = [
            run_of(name, clone(base).set_params(**clone(choice, safe=False)), searches, choice)
            for choice in ParameterGrid(grid.param_grid)
        ]
    except ValueError:
        return []  # scikit-learn's `error_score` decides what becomes of a bad candidate
    pairwise = {candidate.estimator._is_precomputed() for candidate in candidates}
    return candidates if pairwise == {base._is_precomputed()} else []
