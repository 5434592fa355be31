"""No public parameter, result or attribute is left untyped, or typed as `Any`."""

import ast
import inspect
from functools import cached_property
from typing import Any, Optional

import pytest
from numpy.typing import NDArray

import hubkit as hk
from hubkit.evaluation import Score
from hubkit.neighbors import Backend, Metric
from tests.project.surface import members, our_bases

EXTENSION_POINTS = [Backend, Metric, Score]


def is_vague(annotation):
    """`Any` alone or in a union. Inside a container, as in `NDArray[Any]`, it says enough."""
    if annotation is inspect.Parameter.empty:
        return True
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return any(ast.unparse(part) in ("Any", "typing.Any") for part in alternatives(text))


def alternatives(text):
    pending = [ast.parse(text.replace("~", ""), mode="eval").body]
    while pending:
        match node := pending.pop():
            case ast.BinOp(left=left, right=right):
                pending += [left, right]
            case ast.Subscript(value=ast.Name(id="Optional" | "Union"), slice=inner):
                pending += getattr(inner, "elts", [inner])
            case _:
                yield node


def annotations(name, thing):
    """Each (place, annotation) of a public function, property or class."""
    if isinstance(thing, property | cached_property):
        thing = thing.fget if isinstance(thing, property) else thing.func
    if inspect.isclass(thing):
        for base in our_bases(thing):
            declared = inspect.get_annotations(base).items()
            yield from ((f"{name}.{key}", kind) for key, kind in declared if key[0] != "_")
        for member in ["__init__", "__call__", *members(thing)]:
            owner = next((base for base in thing.__mro__ if member in vars(base)), None)
            if owner in our_bases(thing):
                yield from annotations(f"{name}.{member}", getattr(thing, member, None))
    elif inspect.isroutine(thing):
        signature = inspect.signature(thing)
        if not name.endswith("__init__"):
            yield f"{name}()", signature.return_annotation
        for parameter in signature.parameters.values():
            if parameter.name != "self":
                yield f"{name}({parameter.name})", parameter.annotation


def test_nothing_public_is_any():
    public = [(name, getattr(module, name)) for module in (hk, hk.plots) for name in module.__all__]
    public += [(kind.__name__, kind) for kind in EXTENSION_POINTS]

    found = dict(pair for name, thing in public for pair in annotations(name, thing))

    assert {"compare(data)", "KNNClassifier.predict()", "Comparison.scores"} <= set(found)
    assert [place for place, annotation in found.items() if is_vague(annotation)] == []


@pytest.mark.parametrize(
    "annotation",
    [Any, "Any", int | Any, "Any | None", Optional[Any], inspect.Parameter.empty],  # noqa: UP045
)
def test_the_check_sees_any(annotation):
    assert is_vague(annotation)


@pytest.mark.parametrize("annotation", [int, None, NDArray[Any] | None, "dict[str, Any]"])
def test_the_check_accepts_a_real_type(annotation):
    assert not is_vague(annotation)
