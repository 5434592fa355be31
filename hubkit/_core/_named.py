"""A name with its parameters as text: `name:key=value,key=value`."""

import ast
import re
from collections.abc import Mapping
from typing import Any

from hubkit._core._describe import as_json, as_text

Named = tuple[str, dict[str, Any]]


def named_list(text: str) -> list[Named]:
    """Read `name`, `name:key=value,key=value`, or several of these with commas between."""
    found: list[Named] = []
    for piece in map(str.strip, re.split(r",(?![^\[\]()]*[\])])", text)):
        if "=" not in piece.partition(":")[0]:
            name, _, piece = piece.partition(":")
            found.append((name, {}))
        if piece:
            key, equals, value = piece.partition("=")
            if not (found and equals and value):
                raise ValueError(f"write NAME or NAME:KEY=VALUE,KEY=VALUE, not {text!r}")
            found[-1][1][key.strip()] = _literal(value.strip())
    return found


def named_text(name: str, parameters: Mapping[str, object]) -> str:
    return f"{name}:{parameter_text(parameters)}" if parameters else name


def parameter_text(parameters: Mapping[str, object]) -> str:
    return ",".join(f"{key}={as_text(as_json(value))}" for key, value in parameters.items())


def _literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None, "inf": float("inf")}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
