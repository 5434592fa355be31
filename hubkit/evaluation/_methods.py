"""From what a user passes as `methods` and `n_neighbors` to runs, and to their record."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone, is_regressor

from hubkit._core import INCIDENTAL, as_json, as_text, check_count, one_line
from hubkit.evaluation._problems import distinct_names
from hubkit.evaluation.running._runs import DistinctSearches, Kind, Run, final_step, run_of
from hubkit.learn import GraphClassifier, check_parameters, classifier
from hubkit.neighbors import IndexOptions
from hubkit.reduction import ReductionLike
from hubkit.search import SearchEstimator, SearchSpec

DEFAULT_METHODS = (
    *("knn", "dw-knn", "hw-knn", "whw-knn", "h-fnn", "wh-fnn", "hiknn", "whiknn", "frnn-owa"),
)
AUTO_GRID = (1, 2, 3, 5, 7, 10, 15, 20, 30)


@dataclass(frozen=True)
class ByName:
    """A method given by name, with any parameters that override those of the comparison."""

    name: str
    parameters: dict[str, Any] = field(default_factory=dict)

    def build(self, options: IndexOptions, reduction: ReductionLike) -> GraphClassifier:
        """The estimator, with the comparison's search where its own parameters are silent."""
        estimator = classifier(self.name, **options.keywords() | self.parameters)
        if hasattr(estimator, "reduction"):
            estimator.reduction = self.parameters.get("reduction", reduction)
        elif reduction is not None:
            raise ValueError(
                f"{self.name} takes no reduction; leave it out of methods=, or pass "
                f"{type(estimator).__name__}() to run it unreduced."
            )
        return estimator

    def __str__(self) -> str:
        return ":".join([self.name, *(f"{k}={as_text(v)}" for k, v in self.parameters.items())])


def check_n_neighbors(n_neighbors: Any) -> list[int] | str | None:
    """Return the distinct values of k, or "auto", or None for each method's own."""
    if n_neighbors is None or (isinstance(n_neighbors, str) and n_neighbors == "auto"):
        return n_neighbors
    several = isinstance(n_neighbors, Iterable) and not isinstance(n_neighbors, str)
    values = (list(n_neighbors) if several else []) or [n_neighbors]
    return list(dict.fromkeys(check_count("n_neighbors", value) for value in values))


def default_methods(options: IndexOptions, reduction: ReductionLike) -> tuple[list[str], list[str]]:
    """The default names that can use the metric and reduction, and a note on those that cannot."""
    usable = []
    for name in DEFAULT_METHODS:
        with suppress(ValueError):
            check_parameters(ByName(name).build(options, reduction))
            usable.append(name)
    if len(usable) == len(DEFAULT_METHODS):
        return usable, []
    setting, value = ("metric", options.metric) if reduction is None else ("reduction", reduction)
    left_out = ", ".join(name for name in DEFAULT_METHODS if name not in usable)
    return usable, [f"Left out, as unable to use {setting}={as_text(value)}: {left_out}."]


def name_methods(methods: Any) -> dict[str, Any]:
    """Give each method, a name or an estimator, the name that it has in the results."""
    if isinstance(methods, Mapping):
        named = {str(name): _check_method(method) for name, method in methods.items()}
    else:
        several = isinstance(methods, Iterable) and not _is_by_name(methods)
        listed = list(methods) if several and not hasattr(methods, "fit") else [methods]
        listed = [_check_method(method) for method in listed]
        classes = Counter(type(method) for method in listed)
        names = [_name(method, is_alone=classes[type(method)] == 1) for method in listed]
        named = dict(zip(distinct_names(names), listed, strict=True))
    if not named:
        raise ValueError("methods is empty; give at least one, such as ['knn', 'hiknn'].")
    return named


def plan_runs(
    methods: dict[str, Any],
    n_neighbors: list[int] | str | None,
    options: IndexOptions,
    reduction: ReductionLike,
    searches: DistinctSearches,
) -> list[Run]:
    """Check each method's parameters, and decide how it will be run.

    `options` and `reduction` are for the methods given by name.
    """
    runs = []
    for name, method in methods.items():
        if not isinstance(method, ByName):
            runs.append(run_of(name, clone(method), searches))
            continue
        estimator = method.build(options, reduction)
        if n_neighbors is None or "n_neighbors" in method.parameters:
            runs.append(run_of(name, estimator, searches))
        elif isinstance(n_neighbors, str):
            candidates = [
                run_of(name, _at_k(estimator, k), searches, {"n_neighbors": k}) for k in AUTO_GRID
            ]
            runs.append(Run(name, Kind.AUTO_K, estimator, candidates=candidates))
        else:
            runs += [run_of(name, _at_k(estimator, k), searches) for k in n_neighbors]
    return runs


def _at_k(estimator: Any, k: int) -> Any:
    variant = copy.copy(estimator)  # `clone` and `set_params` would slow a sweep down
    variant.n_neighbors = k
    return variant


def describe_methods(methods: dict[str, Any], runs: list[Run]) -> dict[str, dict[str, Any]]:
    """What `Comparison.methods` records."""
    records, variants = {}, {}
    for name, method in methods.items():
        own = [run for run in runs if run.name == name]
        estimator = own[0].estimator
        parameters = as_json(estimator.get_params(deep=False))
        if own[0].kind is Kind.AUTO_K or len(own) > 1:
            parameters["n_neighbors"] = [run.k for run in own[0].candidates or own]
        text = type(estimator).__name__ if isinstance(method, ByName) else one_line(method)
        records[name] = {
            "estimator": text,
            "parameters": parameters,
            **_describe_search(_innermost(estimator)),
        }
        variants[name] = {k: v for k, v in parameters.items() if k not in INCIDENTAL}
        variants[name] |= {"class": type(estimator), "kind": own[0].kind}
    return {name: records[name] | {"plain": _plain_form(name, variants)} for name in methods}


def _plain_form(name: str, variants: dict[str, dict[str, Any]]) -> str | None:
    """The first method that differs from this one only in counting every occurrence as 1."""
    if variants[name].get("occurrence_weights", "uniform") == "uniform":
        return None
    wanted = variants[name] | {"occurrence_weights": "uniform"}
    return next((other for other, variant in variants.items() if variant == wanted), None)


def _is_by_name(method: Any) -> bool:
    is_pair = isinstance(method, tuple) and len(method) == 2
    return isinstance(method, str) or (
        is_pair and isinstance(method[0], str) and isinstance(method[1], Mapping)
    )


def _check_method(method: Any) -> Any:
    if _is_by_name(method):
        name, parameters = (method, {}) if isinstance(method, str) else method
        return ByName(name.lower(), dict(sorted(parameters.items())))
    if isinstance(method, type):
        raise ValueError(f"methods holds the class {method.__name__}; write {method.__name__}().")
    if not all(hasattr(method, name) for name in ("fit", "predict", "get_params")):
        raise ValueError(
            f"methods holds a {type(method).__name__}; give names such as 'knn', or scikit-learn "
            "classifiers. Labels go with the features: compare((X, y), methods)."
        )
    if hasattr(method, "__sklearn_tags__") and is_regressor(method):
        raise ValueError(f"{type(method).__name__} is a regressor; compare takes classifiers.")
    return method


def _name(method: Any, is_alone: bool) -> str:
    if isinstance(method, ByName):
        return str(method)
    text = type(method).__name__ if is_alone else one_line(method)
    return text if len(text) <= 80 else type(method).__name__


def _innermost(estimator: Any) -> Any:
    estimator = final_step(estimator)
    is_tuner = hasattr(estimator, "refit") and hasattr(estimator, "estimator")
    return _innermost(estimator.estimator) if is_tuner else estimator


def _describe_search(estimator: Any) -> dict[str, str | bool | None]:
    if not isinstance(estimator, SearchEstimator):
        return dict.fromkeys(("metric", "backend", "exact", "reduction"))
    search, reduction = SearchSpec.of(estimator), getattr(estimator, "reduction", None)
    return {
        "metric": as_text(search.metric),
        "backend": as_text(search.backend),
        "exact": search.is_exact,
        "reduction": as_text(reduction),
    }
