"""From the text of a flag to the value of a keyword."""

import inspect
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from typing import Any

from sklearn import model_selection

from hubkit._core import Named, check_choice, check_count, named_list
from hubkit.learn import classifier
from hubkit.neighbors import (
    BACKENDS,
    HEOM,
    HVDM,
    Gower,
    IndexOptions,
    Minkowski,
    resolve_backend,
    resolve_metric,
)
from hubkit.reduction import reducer

_MOST_KS = 1000
_METRICS_WITH_PARAMETERS = {kind.__name__.lower(): kind for kind in (Minkowski, HEOM, Gower, HVDM)}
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


def k_or_auto(text: str) -> list[int] | str:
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
    name, parameters = _named(text)
    if name == "none" and not parameters:
        return None
    kind = type(reducer(name))
    # With parameters or without, it is --metric that applies.
    return reducer(name, metric=None, **_checked(name, kind, parameters)) if parameters else name


def method(text: str) -> Named:
    name, parameters = _named(text)
    return name.lower(), _checked(name, type(classifier(name)), parameters)


def methods(text: str) -> dict[str, Any]:
    """Each method for `compare`, under the name that it gets in the results."""
    found = {}
    for name, parameters in named_list(text):
        _checked(name, type(classifier(name)), parameters)
        own = ",".join(f"{key}={value}" for key, value in parameters.items()).replace(" ", "")
        name = name.lower()
        found[f"{name}:{own}" if own else name] = (name, parameters) if own else name
    return found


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
