"""From what a user passes as `methods` and `n_neighbors` to runs, and to their record."""

import copy
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from hubkit._core import INCIDENTAL, as_json, as_text, check_count, is_ours, listed, one_line
from hubkit.evaluation._configured import Configured, Settings, ignored_settings, innermost
from hubkit.evaluation._problems import distinct_names
from hubkit.evaluation.running._runs import (
    DistinctSearches,
    Kind,
    Run,
    inherited,
    predicts_numbers,
    run_of,
)
from hubkit.learn import AutoKNNClassifier, check_parameters
from hubkit.neighbors import IndexOptions
from hubkit.reduction import ReductionLike
from hubkit.scores import Score, listed_scoring
from hubkit.search import SearchEstimator, SearchSpec

DEFAULT_METHODS = (
    *("knn", "dw-knn", "hw-knn", "whw-knn", "h-fnn", "wh-fnn", "hiknn", "whiknn", "frnn-owa"),
)
AUTO_GRID = (1, 2, 3, 5, 7, 10, 15, 20, 30)


def check_n_neighbors(n_neighbors: Any) -> list[int] | str | None:
    """Return the distinct values of k, or "auto", or None for each method's own."""
    if n_neighbors is None or (isinstance(n_neighbors, str) and n_neighbors == "auto"):
        return n_neighbors
    several = isinstance(n_neighbors, Iterable) and not isinstance(n_neighbors, str)
    values = (list(n_neighbors) if several else []) or [n_neighbors]
    return list(dict.fromkeys(check_count("n_neighbors", value) for value in values))


def check_grid(param_grid: Any, n_neighbors: list[int] | str | None) -> dict[str, list[Any]]:
    """Return the values to try for each parameter. A plain list is of k."""
    if param_grid is None:
        return {}
    given = param_grid if isinstance(param_grid, Mapping) else {"n_neighbors": param_grid}
    grid = {}
    for name, values in given.items():
        is_list = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
        grid[name] = list(values) if is_list else []
        if not grid[name]:
            raise ValueError(f"param_grid needs a list of values for {name}, got {values!r}.")
    if "n_neighbors" in grid:
        if isinstance(n_neighbors, list):
            raise ValueError(
                "param_grid tunes k, but n_neighbors fixes it; pass n_neighbors='auto'."
            )
        if any(isinstance(k, Mapping) for k in grid["n_neighbors"]):
            raise ValueError(
                "param_grid is one dict; for several, give a GridSearchCV as a method."
            )
        grid["n_neighbors"] = [check_count("n_neighbors", k) for k in grid["n_neighbors"]]
    return grid


def default_methods(options: IndexOptions, reduction: ReductionLike) -> tuple[list[str], list[str]]:
    """The default names that can use the metric and reduction, and a note on those that cannot."""
    usable = []
    for name in DEFAULT_METHODS:
        with suppress(ValueError):
            check_parameters(Configured(name).build(Settings(options, reduction)))
            usable.append(name)
    if len(usable) == len(DEFAULT_METHODS):
        return usable, []
    setting, value = ("metric", options.metric) if reduction is None else ("reduction", reduction)
    left_out = ", ".join(name for name in DEFAULT_METHODS if name not in usable)
    return usable, [f"Left out, as unable to use {setting}={as_text(value)}: {left_out}."]


def default_scores(methods: Any) -> list[str]:
    """What `compare` scores these methods by, unless it is told."""
    first = next(iter(name_methods(methods or "knn").values()))
    if isinstance(first, Configured):
        first = first.build(Settings(IndexOptions()))
    return list(listed_scoring(None, predicts_numbers(first)))


def name_methods(methods: Any) -> dict[str, Any]:
    """Give each method, a name, a class or an estimator, the name that it has in the results."""
    if isinstance(methods, Mapping):
        named = {str(name): _check_method(method) for name, method in methods.items()}
    else:
        several = isinstance(methods, Iterable) and not _is_configured(methods)
        given = list(methods) if several and not hasattr(methods, "fit") else [methods]
        given = [_check_method(method) for method in given]
        classes = Counter(type(method) for method in given)
        names = [_name(method, is_alone=classes[type(method)] == 1) for method in given]
        named = dict(zip(distinct_names(names), given, strict=True))
    if not named:
        raise ValueError("methods is empty; give at least one, such as ['knn', 'hiknn'].")
    return named


def plan_runs(methods: dict[str, Any], settings: Settings, searches: DistinctSearches) -> list[Run]:
    """Check each method's parameters, and decide how it will be run."""
    runs = []
    for name, method in methods.items():
        if isinstance(method, Configured):
            runs += _configured_runs(name, method, settings, searches)
        else:
            runs.append(run_of(name, clone(method), searches))
    tuned = {key for run in runs if run.kind is Kind.AUTO for key in run.candidates[0].choice}
    if unused := [key for key in settings.grid if key not in tuned]:
        raise ValueError(
            f"param_grid has {listed(unused)}, which no method given by name or as a class leaves "
            "open to tuning."
        )
    return runs


def _configured_runs(
    name: str, method: Configured, settings: Settings, searches: DistinctSearches
) -> list[Run]:
    """A run for each k of a sweep. Each tunes what the grid has and the method does not fix."""
    own, accepted = dict(method.parameters), method.accepted()
    grid = {key: values for key, values in settings.grid.items() if key not in own}
    grid = {key: values for key, values in grid.items() if key in accepted}
    ks = settings.n_neighbors if "n_neighbors" in accepted else None
    if isinstance(own.get("n_neighbors"), str | Iterable):
        ks = check_n_neighbors(own.pop("n_neighbors"))
        method = Configured(method.source, own)
    elif "n_neighbors" in own:
        ks = None
    if ks == "auto":
        grid["n_neighbors"] = settings.grid.get("n_neighbors", list(AUTO_GRID))
    fixed = [{"n_neighbors": k} for k in ks] if isinstance(ks, list) else [{}]
    choices = list(ParameterGrid(grid))
    first = method.build(settings, **fixed[0], **choices[0])

    def variant(parameters: dict[str, Any]) -> Any:
        if not is_ours(first):
            return method.build(settings, **parameters)
        estimator = copy.copy(first)  # building each anew would slow a sweep down
        vars(estimator).update(parameters)
        return estimator

    if not grid:
        return [run_of(name, variant(k), searches) for k in fixed]
    runs = []
    for k in fixed:
        candidates = [run_of(name, variant(k | each), searches, each) for each in choices]
        runs.append(Run(name, Kind.AUTO, candidates[0].estimator, candidates=candidates))
    return runs


def choose_by(score: Score, methods: dict[str, Any], runs: list[Run]) -> None:
    """Have auto-knn choose by `score`, unless it is an instance or has a score of its own."""
    if score.reads == "estimator":  # its trials have no fitted model to inspect
        return
    for run in runs:
        for model in [each.estimator for each in (run, *run.candidates)]:
            is_open = isinstance(model, AutoKNNClassifier) and model.scoring is None
            if is_open and isinstance(methods[run.name], Configured):
                model.scoring = score.name if score.is_built_in else score


def are_regressors(runs: list[Run]) -> bool:
    """Whether the methods predict numbers. They cannot be mixed with classifiers."""
    kinds = {
        predicts_numbers(run.estimator): run.name for run in {r.name: r for r in runs}.values()
    }
    if len(kinds) > 1:
        raise ValueError(
            f"{kinds[True]} is a regressor, but {kinds[False]} is not; compare one kind at a time."
        )
    return True in kinds


def unequal_terms(methods: dict[str, Any], runs: list[Run], settings: Settings) -> list[str]:
    """A note on each method that ignores settings of the comparison."""
    estimators = {run.name: run.estimator for run in runs}
    return [
        note
        for name, method in methods.items()
        for note in ignored_settings(name, method, estimators[name], settings)
    ]


def describe_methods(methods: dict[str, Any], runs: list[Run]) -> dict[str, dict[str, Any]]:
    """What `Comparison.methods` records."""
    records, variants = {}, {}
    for name, method in methods.items():
        own = [run for run in runs if run.name == name]
        estimator = own[0].estimator
        parameters = as_json(estimator.get_params(deep=False) | inherited(estimator))
        if len(own) > 1:
            parameters["n_neighbors"] = [run.k for run in own]
        tried = [run.choice for run in own[0].candidates] if own[0].kind is Kind.AUTO else [{}]
        for key in tried[0]:
            values = [as_json(choice[key]) for choice in tried]
            parameters[key] = [v for place, v in enumerate(values) if v not in values[:place]]
        text = type(estimator).__name__ if isinstance(method, Configured) else one_line(method)
        records[name] = {
            "estimator": text,
            "parameters": parameters,
            **_describe_search(innermost(estimator)),
        }
        if isinstance(method, Configured) and not isinstance(estimator, SearchEstimator):
            # It was given the comparison's, where a reader would assume its library's default.
            records[name]["metric"] = as_text(getattr(estimator, "metric", None))
        for key in tried[0].keys() & {"metric", "reduction"}:
            texts = (as_text(choice[key]) or "none" for choice in tried)
            records[name][key] = " or ".join(dict.fromkeys(texts))
        variants[name] = {k: v for k, v in parameters.items() if k not in INCIDENTAL}
        variants[name] |= {"class": type(estimator), "kind": own[0].kind}
    return {name: records[name] | {"plain": _plain_form(name, variants)} for name in methods}


def _plain_form(name: str, variants: dict[str, dict[str, Any]]) -> str | None:
    """The first method that differs from this one only in counting every occurrence as 1."""
    if variants[name].get("occurrence_weights", "uniform") == "uniform":
        return None
    wanted = variants[name] | {"occurrence_weights": "uniform"}
    return next((other for other, variant in variants.items() if variant == wanted), None)


def _is_configured(method: Any) -> bool:
    is_pair = isinstance(method, tuple) and len(method) == 2 and isinstance(method[1], Mapping)
    return isinstance(method[0] if is_pair else method, str | type)


def _check_method(method: Any) -> Any:
    if _is_configured(method):
        source, parameters = method if isinstance(method, tuple) else (method, {})
        if isinstance(source, type) and not _is_estimator(source):
            raise ValueError(
                f"{source.__name__} is no scikit-learn estimator; it needs fit, predict and "
                "get_params."
            )
        source = source.lower() if isinstance(source, str) else source
        return Configured(source, dict(sorted(parameters.items())))
    if isinstance(method, tuple | list) and any(isinstance(each, Mapping) for each in method):
        raise ValueError(
            "A method with parameters is a tuple of a name or a class, not an instance, and a "
            "dict, as in ('h-fnn', {'theta': 2})."
        )
    if not _is_estimator(method):
        raise ValueError(
            f"methods holds a {type(method).__name__}; give names such as 'knn', or scikit-learn "
            "classifiers. Labels go with the features: compare((X, y), methods)."
        )
    return method


def _is_estimator(method: Any) -> bool:
    return all(hasattr(method, name) for name in ("fit", "predict", "get_params"))


def _name(method: Any, is_alone: bool) -> str:
    if isinstance(method, Configured):
        return str(method)
    text = type(method).__name__ if is_alone else one_line(method)
    return text if len(text) <= 80 else type(method).__name__


def _describe_search(estimator: Any) -> dict[str, str | bool | None]:
    if not isinstance(estimator, SearchEstimator):
        return dict.fromkeys(
            ("metric", "backend", "exact", "reduction", "ties", "allow_nan", "scales_features")
        )
    search, reduction = SearchSpec.of(estimator), getattr(estimator, "reduction", None)
    record: dict[str, str | bool | None] = {
        "metric": as_text(search.metric),
        "backend": as_text(search.backend),
        "exact": search.is_exact,
        "reduction": as_text(reduction),
        "ties": search.ties,
        "allow_nan": search.resolved_metric.allow_nan,
        "scales_features": search.resolved_metric.scales_features,
    }
    if estimator.chooses_search:
        record |= {"metric": None, "chooses_search": True}
    return record
