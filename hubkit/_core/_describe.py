"""The record of a call: its arguments as text, as JSON, and as Python that repeats it."""

import dataclasses
import inspect
import keyword
import math
import re
import sys
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from hubkit._core._pickling import is_ours

# These decide where and how fast a result is computed, never what it is.
INCIDENTAL = ("cache", "n_jobs", "progress", "verbose", "client")
# A longer list or array is data, which stays off the page.
_MOST_ITEMS = 200
_LINE = 80


def one_line(value: Any) -> str:
    """A repr without line breaks or memory addresses."""
    if callable(value) and hasattr(value, "__qualname__"):
        return f"{value.__module__}.{value.__qualname__}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def as_json(value: Any) -> Any:
    """Return `value` as JSON can hold it. An estimator becomes its class and parameters."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else repr(value)
    if isinstance(value, list | tuple | range):
        return [as_json(item) for item in value]
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, BaseEstimator):
        return {"class": type(value).__name__, "parameters": as_json(value.get_params(deep=False))}
    return one_line(value)


def as_text(value: Any) -> str | None:
    """A short text for a setting that is a name or an object."""
    return value if value is None or isinstance(value, str) else one_line(value)


def record_call(
    target: str, function: Callable[..., Any], arguments: Mapping[str, Any], data: Collection[str]
) -> str:
    """Return Python that repeats a call of a public function, and assigns its result to `target`.

    The parameters named in `data` are left to variables of the same names, as is any value that
    cannot be written out. A first line of comment lists these. Defaults are omitted.
    """
    parameters = inspect.signature(function).parameters
    given = _changed(parameters, {k: v for k, v in arguments.items() if k not in INCIDENTAL})
    writer, lines = CodeWriter(target), []
    variables = {name: writer.variable(given[name], name) for name in given if name in data}
    for name, value in given.items():
        text = variables.get(name) or writer.expression(value, name)
        if type(value) is dict and text.startswith("{") and len(text) > _LINE:
            text = "".join(["{\n", *(f"        {x},\n" for x in writer.items(value)), "    }"])
        is_first = name == next(iter(parameters))
        lines.append(f"    {text}," if is_first else f"    {name}={text},")
    return "\n".join(
        [
            f"# Define as in the original call: {', '.join(writer.variables)}",
            "import hubkit as hk",
            *sorted(writer.imports),
            "",
            f"{target} = hk.{function.__name__}(",
            *lines,
            ")",
        ]
    )


class CodeWriter:
    """Writes values as expressions, and collects the `imports` and `variables` that these need.

    Expressions assume ``import hubkit as hk``, and use none of the `reserved` names.
    """

    def __init__(self, *reserved: str) -> None:
        self.imports: set[str] = set()
        self.variables: list[str] = []
        self._meanings: dict[str, Any] = dict.fromkeys(("hk", *reserved), self)

    def expression(self, value: Any, role: str) -> str:
        """Python for `value`, or else a variable that is named after its `role`."""
        if isinstance(value, np.generic):
            value = value.item()
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f"float('{value}')"
        if value is None or kind in (bool, int, float, str, range, slice):
            return repr(value)
        if kind is dict and len(value) <= _MOST_ITEMS:
            return f"{{{', '.join(self.items(value))}}}"
        if kind in (list, tuple) and len(value) <= _MOST_ITEMS:
            items = ", ".join(self.expression(item, role) for item in value)
            return f"[{items}]" if kind is list else f"({items}{',' if len(value) == 1 else ''})"
        if kind is np.ndarray and value.size <= _MOST_ITEMS and value.dtype.kind in "biuf":
            items = self.expression(value.tolist(), role)
            return f"{self._reference(np.array, role)}({items}, '{value.dtype}')"
        if callable(value) and hasattr(value, "__name__"):
            return self._reference(value, role)
        arguments = _constructor_arguments(value)
        if arguments is None:
            return self.variable(value, role)
        keywords = ", ".join(f"{k}={self.expression(v, k)}" for k, v in arguments.items())
        return f"{self._reference(kind, role)}({keywords})"

    def items(self, mapping: dict[Any, Any]) -> list[str]:
        """Python for each item of a dict."""
        return [
            f"{self.expression(key, 'key')}: {self.expression(value, str(key))}"
            for key, value in mapping.items()
        ]

    def variable(self, value: Any, role: str) -> str:
        """The name that the reader must give to `value`."""
        name = self._name(value, role)
        if name not in self.variables:
            self.variables.append(name)
        return name

    def _reference(self, value: Any, role: str) -> str:
        """A class or function, imported from the outermost package that exports it."""
        name = value.__name__
        path = (getattr(value, "__module__", None) or "numpy").split(".")  # a ufunc may have none
        modules = [".".join(path[:end]) for end in range(1, len(path) + 1)]
        home = next((m for m in modules if getattr(sys.modules.get(m), name, None) is value), None)
        if home in (None, "__main__"):
            return self.variable(value, name if name.isidentifier() else role)
        if home == "hubkit":
            return f"hk.{name}"
        alias = self._name(value, name)
        if (home, alias) != ("builtins", name):
            self.imports.add(f"from {home} import {name}{'' if alias == name else f' as {alias}'}")
        return alias

    def _name(self, value: Any, wanted: str) -> str:
        stem = wanted if wanted.isidentifier() and not keyword.iskeyword(wanted) else "value"
        name, number = stem, 1
        while self._meanings.setdefault(name, value) is not value:
            number += 1
            name = f"{stem}_{number}"
        return name


def _constructor_arguments(value: Any) -> dict[str, Any] | None:
    """The keywords that rebuild an estimator, a splitter, a dataclass or an object of ours."""
    kind = type(value)
    if hasattr(value, "get_params"):
        # Neither a frozen estimator's fit nor a `set_output` is among the parameters.
        if kind.__name__ == "FrozenEstimator" or hasattr(value, "_sklearn_output_config"):
            return None
        state = value.get_params(deep=False)
    elif is_ours(value) or dataclasses.is_dataclass(value) or hasattr(value, "get_n_splits"):
        # A repeated splitter keeps `n_splits` in `cvargs`.
        state = getattr(value, "__dict__", {}) | getattr(value, "cvargs", {})
    else:
        return None
    parameters = dict(inspect.signature(kind).parameters)
    for name, parameter in list(parameters.items()):
        if parameter.kind is parameter.VAR_KEYWORD and hasattr(value, "get_params"):
            del parameters[name]
            parameters |= {k: parameter for k in state if k not in parameters}
        elif name not in state:
            return None
        elif is_ours(value) and name in INCIDENTAL and parameter.default is not parameter.empty:
            del parameters[name]
    return _changed(parameters, state)


def _changed(
    parameters: Mapping[str, inspect.Parameter], arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """The arguments that differ from their defaults, in the order of the parameters."""

    def is_default(value: Any, default: Any) -> bool:
        is_simple = type(value) is type(default) and isinstance(value, int | float | str)
        return value is default or (is_simple and value == default)

    return {
        name: arguments[name]
        for name, parameter in parameters.items()
        if name in arguments and not is_default(arguments[name], parameter.default)
    }
