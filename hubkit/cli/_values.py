"""From the text of a flag to the value of a keyword."""

import importlib
import inspect
import os
import re
import sys
from argparse import ArgumentTypeError
from collections.abc import Callable, Collection
from typing import Any

from sklearn import model_selection

from hubkit._core import Named, check_choice, check_count, named_list, named_text
from hubkit.learn import METHODS, REGRESSORS, classifier
from hubkit.neighbors import (
    BACKENDS,
    DTW,
    HEOM,
    HVDM,
    Gower,
    IndexOptions,
    Minkowski,
    resolve_backend,
    resolve_metric,
)
from hubkit.reduction import REDUCTION_NAMES, Reducer, reducer

CLASS_REFERENCE = r"(?:^|(?<=,))\s*(?P<module>[A-Za-z_][\w.]*):[A-Za-z_]\w*(?=[,:]|$)"
_MOST_KS = 1000
_METRICS_WITH_PARAMETERS = {
    kind.__name__.lower(): kind for kind in (Minkowski, HEOM, Gower, HVDM, DTW)
}
_SEARCH_KEYWORDS = (*IndexOptions().keywords(), "reduction")
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "RepeatedKFold", "RepeatedStratifiedKFold", "GroupKFold"),
    *("StratifiedGroupKFold", "ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
    *("LeaveOneOut", "LeaveOneGroupOut", "TimeSeriesSplit"),
)


def argument(convert: Callable[[str], Any]) -> Callable[[str], Any]:
    """Keep a converter's own message, which argparse would replace with "invalid value"."""

    def converted(text: str) -> Any:
        try:
            return convert(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error).rstrip(".")) from None

    return converted


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"give a whole number, not {text!r}")
    return int(text)


def k_values(text: str) -> list[int]:
    """Read 30, 5,10,30, 2:30 or 5:50:5. A range includes both ends."""
    values: list[int] = []
    for part in text.split(","):
        if not re.fullmatch(r"0*[1-9]\d*(:0*[1-9]\d*){0,2}", part.strip()):
            raise ValueError(f"give a k of at least 1, such as 30, 5,10 or 2:30, not {text!r}")
        first, *rest = map(int, part.split(":"))
        last, step = (*rest, 1)[:2] if rest else (first, 1)
        if last < first:
            raise ValueError(f"the range {part} is empty; write {last}:{first}")
        if len(values) + (last - first) // step >= _MOST_KS:
            raise ValueError(f"{text} has over {_MOST_KS} values; add a step, as in 10:5000:10")
        values += range(first, last + 1, step)
    return list(dict.fromkeys(values))


def k_or_auto(text: str) -> list[int] | str | dict[str, Any]:
    """`auto:1,5,9` gives the grid of those values."""
    if text.startswith("auto:"):
        return {"n_neighbors": k_values(text.removeprefix("auto:"))}
    return text if text == "auto" else k_values(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _named(text: str) -> Named:
    first, *others = named_list(text)
    if others:
        raise ValueError(f"write one NAME or NAME:KEY=VALUE,KEY=VALUE, not {text!r}")
    return first


def _checked(name: str, kind: Any, parameters: dict[str, Any]) -> dict[str, Any]:
    known = [key for key in inspect.signature(kind).parameters if key not in _SEARCH_KEYWORDS]
    for key in parameters:
        if key in _SEARCH_KEYWORDS:
            raise ValueError(f"set {key} with its own flag, --{key.replace('_', '-')}")
        if key not in known:
            raise ValueError(
                f"{name} has no parameter {key!r}; it has {', '.join(known) or 'none'}"
            )
    return parameters


def metric(text: str) -> Any:
    name, parameters = _named(text)
    if not parameters:
        return resolve_metric(name.lower()).name
    kind = _METRICS_WITH_PARAMETERS.get(name.lower())
    if kind is None:
        raise ValueError(
            f"only {', '.join(_METRICS_WITH_PARAMETERS)} take parameters, as in minkowski:p=0.5"
        )
    return kind(**_checked(name, kind, parameters))


def backend(text: str) -> Any:
    name, parameters = _named(text)
    kind = BACKENDS[check_choice("backend", name, BACKENDS)]
    return resolve_backend(kind(**_checked(name, kind, parameters))) if parameters else name


def reduction(text: str) -> Any:
    name, parameters = _named(_classes_as_names(text, REDUCTION_NAMES))
    if "@" in name:
        return _own_reducer(name, parameters)
    if name == "none" and not parameters:
        return None
    kind = type(reducer(name))
    # With parameters or without, it is --metric that applies.
    return reducer(name, metric=None, **_checked(name, kind, parameters)) if parameters else name


def reductions(text: str) -> list[str | Reducer]:
    """Those for an audit, which reads the names itself."""
    return [
        _own_reducer(name, parameters) if "@" in name else named_text(name, parameters)
        for name, parameters in named_list(_classes_as_names(text, REDUCTION_NAMES))
        if name
    ]


def _own_reducer(name: str, parameters: dict[str, Any]) -> Reducer:
    kind = _imported_class(*name.split("@", 1))
    if not issubclass(kind, Reducer):
        raise ValueError(f"{kind.__name__} is no subclass of hubkit.Reducer")
    return kind(**_checked(kind.__name__, kind, parameters))


def method(text: str) -> Named:
    name, parameters = _named(text)
    return name.lower(), _method_parameters(name, type(classifier(name)), parameters)


def methods(text: str) -> dict[str, Any]:
    """Each method for `compare`, under the name that it gets in the results."""
    named = {**METHODS, **REGRESSORS}
    found: dict[str, Any] = {}
    for name, parameters in named_list(_classes_as_names(text, named)):
        own = ",".join(f"{key}={value}" for key, value in parameters.items()).replace(" ", "")
        source: str | type
        if "@" in name:
            source = _imported_class(*name.split("@", 1))
            name, parameters = source.__name__, _with_reduction(parameters)
        else:
            source = name = check_choice("method", name.lower(), named)
            parameters = _method_parameters(name, named[name][0], parameters)
        title, given = f"{name}:{own}" if own else name, (source, parameters) if own else source
        if isinstance(source, type) and found.get(title, given) != given:
            title = f"{source.__module__}.{title}"
        found[title] = given
    return found


def _method_parameters(name: str, kind: type, parameters: dict[str, Any]) -> dict[str, Any]:
    _checked(name, kind, {key: value for key, value in parameters.items() if key != "reduction"})
    return _with_reduction(parameters)


def _with_reduction(parameters: dict[str, Any]) -> dict[str, Any]:
    """Read a method's own `reduction=nicdm` or `reduction=nicdm(n_neighbors=20)`."""
    if parameters.get("reduction") is None:
        return parameters
    text = re.sub(r"^([\w.:-]+)\((.*)\)$", r"\1:\2", str(parameters["reduction"]))
    return parameters | {"reduction": reduction(text)}


def _classes_as_names(text: str, known: Collection[str]) -> str:
    """Write each MODULE:CLASS as MODULE@CLASS, so that a colon only starts parameters."""

    def as_one_name(match: re.Match[str]) -> str:
        return match[0] if match["module"].lower() in known else match[0].replace(":", "@")

    return re.sub(CLASS_REFERENCE, as_one_name, text)


def _imported_class(module: str, name: str) -> type:
    # Last, so that a file in the working folder cannot stand in for an installed package.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py")), name, None)
    except Exception as error:  # it runs the user's code
        raise ValueError(f"cannot import {module} ({type(error).__name__}: {error})") from None
    if not isinstance(found, type):
        raise ValueError(f"{module} has no class {name}")
    return found


def grid(text: str) -> dict[str, Any]:
    """Read values of k as `-k` does, or `theta=[0,2],n_neighbors=[5,15]`."""
    if "=" not in text:
        return {"n_neighbors": k_values(text)}
    return _named(f"grid:{text}")[1]


def shares(text: str) -> list[float]:
    try:
        return [float(part) for part in text.split(",")]
    except ValueError:
        raise ValueError(f"give shares such as 0.2 or 0,0.1,0.2, not {text!r}") from None


def splitter(text: str, seed: int) -> Any:
    """Read a number of folds, `loo`, or a scikit-learn splitter with its parameters."""
    if text.isdecimal():
        return int(text)
    name, parameters = _named("LeaveOneOut" if text == "loo" else text)
    if name not in _SPLITTERS:
        raise ValueError(
            f"--cv takes a number, loo or one of {', '.join(_SPLITTERS)}, not {text!r}; for "
            "repeated stratified folds use --folds and --repeats."
        )
    kind = getattr(model_selection, name)
    # Given anything else, scikit-learn's splitters fail later with a TypeError.
    for key, value in _checked(name, kind, parameters).items():
        is_share = "Shuffle" in name and key.endswith("_size") and isinstance(value, float)
        if key == "shuffle" and not isinstance(value, bool):
            raise ValueError(f"shuffle must be true or false, got {value!r}.")
        if key != "shuffle" and not is_share:
            check_count(key, value, minimum=0)
    shuffle = inspect.signature(kind).parameters.get("shuffle")
    is_random = parameters.get("shuffle") if shuffle else "Repeated" in name or "Shuffle" in name
    return kind(**({"random_state": seed} if is_random else {}) | parameters)
