"""Methods that take the comparison's settings, and a note on those that do not."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from hubkit._core import INCIDENTAL, as_text, check_choice, is_ours, listed
from hubkit.evaluation.running._runs import final_step, set_inherited
from hubkit.learn import METHODS, REGRESSORS
from hubkit.neighbors import IndexOptions, resolve_backend, resolve_metric
from hubkit.reduction import ReductionLike
from hubkit.search import SearchEstimator


@dataclass(frozen=True)
class Settings:
    """What a comparison gives to its methods. `grid` has the values to tune, k among them."""

    options: IndexOptions
    reduction: ReductionLike = None
    n_neighbors: list[int] | str | None = None
    grid: dict[str, list[Any]] = field(default_factory=dict)
    seed: int = 0

    def search(self) -> dict[str, Any]:
        return self.options.keywords() | {"reduction": self.reduction}


@dataclass(frozen=True)
class Configured:
    """A method given by name or as a class, with any parameters that override the comparison's."""

    source: str | type
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.source if isinstance(self.source, str) else self.source.__name__

    def accepted(self) -> Mapping[str, inspect.Parameter]:
        """The named parameters of its class."""
        parameters = inspect.signature(self._class_and_preset()[0]).parameters
        return {name: p for name, p in parameters.items() if p.kind is not p.VAR_KEYWORD}

    def build(self, settings: Settings, **choice: Any) -> Any:
        """The estimator, with the comparison's search where its own parameters are silent."""
        (kind, preset), accepted = self._class_and_preset(), self.accepted()
        own, search = self.parameters | choice, settings.search()
        is_searcher = issubclass(kind, SearchEstimator)
        if not is_searcher:  # to other libraries, `backend` or `n_jobs` may mean something else
            search = {name: search[name] for name in ("metric", "reduction")}
            if "p" in own and "metric" in accepted and accepted["metric"].default == "minkowski":
                search["metric"] = "minkowski"  # any other would ignore p
            if "metric" in accepted and is_ours(metric := (search | own)["metric"]):
                raise ValueError(
                    f"{self.name} cannot use metric={as_text(metric)}; give it a metric of its "
                    f"own, as in ({self.name}, {{'metric': 'euclidean'}})."
                )
        elif kind.chooses_search and resolve_metric(search["metric"]).is_precomputed:  # type: ignore[attr-defined]
            raise ValueError(f"{self.name} needs features, and cannot use metric='precomputed'.")
        can_inherit = is_searcher and not is_ours(kind)
        if unknown := own.keys() - {*accepted, "reduction", *(search if can_inherit else ())}:
            known = ", ".join(accepted) or "none"
            raise ValueError(f"{self.name} has no parameter {min(unknown)!r}; it has {known}.")
        if "random_state" in accepted and accepted["random_state"].default is None:
            search["random_state"] = settings.seed
        given = preset | search | own
        if missing := [k for k, p in accepted.items() if p.default is p.empty and k not in given]:
            raise ValueError(
                f"{self.name} needs {listed(missing)}; give a pair such as "
                f"({self.name}, {{{missing[0]!r}: ...}})."
            )
        estimator = kind(**{name: value for name, value in given.items() if name in accepted})
        others = {name: value for name, value in given.items() if name not in accepted}
        lacks_reduction = given["reduction"] is not None and not hasattr(estimator, "reduction")
        if lacks_reduction and (hasattr(estimator, "n_neighbors") or "reduction" in own):
            raise ValueError(
                f"{self.name} takes no reduction; leave it out of methods=, or run it unreduced "
                f"as {self.name}:reduction=none, in Python with the pair's {{'reduction': None}}."
            )
        if can_inherit:
            set_inherited(estimator, _left_open(estimator, others, own))
        return estimator

    def _class_and_preset(self) -> tuple[type, dict[str, Any]]:
        if not isinstance(self.source, str):
            return self.source, {}
        named: dict[str, tuple[type, dict[str, Any]]] = {**METHODS, **REGRESSORS}
        return named[check_choice("method", self.source, named)]

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{k}={as_text(v)}" for k, v in self.parameters.items())])


def _left_open(estimator: Any, values: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Of the keywords that a subclass's `__init__` does not list, those that it does not fix."""
    defaults = vars(IndexOptions()) | {"reduction": None}
    return {
        name: value
        for name, value in values.items()
        if (name in own or getattr(estimator, name, defaults[name]) == defaults[name])
        and (name != "reduction" or hasattr(estimator, name))
    }


def innermost(estimator: Any) -> Any:
    """The estimator at the end of any pipelines and parameter searches."""
    estimator = final_step(estimator)
    return innermost(estimator.estimator) if _is_tuner(estimator) else estimator


def ignored_settings(name: str, method: Any, estimator: Any, settings: Settings) -> Iterator[str]:
    """A note if a neighbour method runs without some setting that the call changes."""
    model = innermost(estimator)
    if not (hasattr(model, "n_neighbors") or hasattr(model, "metric")):
        return
    wanted, defaults = settings.search(), Settings(IndexOptions()).search()
    wanted = {key: value for key, value in wanted.items() if value != defaults.get(key)}
    if not isinstance(model, SearchEstimator) or resolve_backend(settings.options.backend).is_exact:
        wanted.pop("backend", None)
    is_configured = isinstance(method, Configured)
    takes_k = is_configured and "n_neighbors" in method.accepted()
    if settings.n_neighbors is not None and hasattr(model, "n_neighbors") and not takes_k:
        ks = settings.n_neighbors
        wanted["n_neighbors"] = ks[0] if len(ks) == 1 else ks
    chosen = list(method.parameters) if is_configured else _tuned_names(estimator)
    if is_configured and "metric" in method.accepted():
        chosen.append("metric")
    ignored = [
        f"{key}={value if isinstance(value, int | list) else as_text(value)}"
        for key, value in wanted.items()
        if key not in (*INCIDENTAL, "random_state", *chosen)
        and not _is_same(key, getattr(model, key, None), value)
    ]
    if ignored and is_configured:
        yield f"{name} ignores {listed(ignored)}, as its class has no such parameter."
    elif ignored:
        yield (
            f"{name} is an instance, so it runs as given and ignores {listed(ignored)}. Only a "
            "name, a class or a (class, parameters) pair takes the comparison's settings."
        )


def _is_same(key: str, own: Any, wanted: Any) -> bool:
    if key == "metric" and own is not None:
        try:
            return resolve_metric(own) == resolve_metric(wanted)
        except ValueError:  # another library's
            return False
    return as_text(own) == as_text(wanted)


def _is_tuner(estimator: Any) -> bool:
    return hasattr(estimator, "refit") and hasattr(estimator, "estimator")


def _tuned_names(estimator: Any) -> list[str]:
    """The parameters that a search chooses, without the names of their pipeline steps."""
    tuner = final_step(estimator)
    grids = getattr(tuner, "param_grid", None) or getattr(tuner, "param_distributions", [])
    grids = [grids] if isinstance(grids, Mapping) else grids
    return [name.rpartition("__")[2] for grid in grids for name in grid]
