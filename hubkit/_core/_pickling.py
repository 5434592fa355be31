"""Pickles that name no module of ours but `hubkit`, so that code can move freely.

A public class is pickled under its public name, and any other under its bare name. When the
attributes of a released class change, raise `STATE_VERSION` and add a step to `UPGRADES`. A new
constructor parameter needs neither: an older object gets its default.
"""

import dataclasses
import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, SupportsIndex

State = dict[str, Any]

STATE_VERSION = 1
# For each version, what turns an object's state into that of the next. 0 is unversioned.
UPGRADES: dict[int, Callable[[Any, State], State]] = {}
_VERSION_KEY = "_hubkit_state_version"
_classes: dict[str, type] = {}


def is_ours(value: object) -> bool:
    """Whether hubkit defines this class, or the class of this object."""
    kind = value if isinstance(value, type) else type(value)
    return kind.__module__.partition(".")[0] == "hubkit"


class Picklable:
    """The base of every class that can end up in a user's pickle."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if is_ours(cls):
            _classes[cls.__name__] = cls

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        kind = type(self)
        if kind.__module__ != "hubkit" and _classes.get(kind.__name__) is kind:
            return new_object, (kind.__name__,), self.__getstate__()
        return super().__reduce_ex__(protocol)

    def __getstate__(self) -> State:
        return {**vars(self), _VERSION_KEY: STATE_VERSION}

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        version = state.pop(_VERSION_KEY, 0)
        if version > STATE_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was pickled with state version {version}, but this "
                f"release reads up to {STATE_VERSION}; upgrade hubkit to open it."
            )
        for step in range(version, STATE_VERSION):
            state = UPGRADES[step](self, state)
        vars(self).update(_defaults(type(self)) | state)


def picklable_class(name: str) -> type:
    """Our class of this name, wherever it lives."""
    return _classes[name]


def new_object(class_name: str) -> object:
    """What pickles call, as `hubkit._new_object`, for an object of an internal class."""
    return object.__new__(_classes[class_name])


new_object.__module__, new_object.__qualname__ = "hubkit", "_new_object"


def _defaults(kind: Any) -> State:
    """A dataclass's default fields, or the default parameters of one of our estimators."""
    if dataclasses.is_dataclass(kind):  # its plain defaults are attributes of the class
        return {
            field.name: field.default_factory()
            for field in dataclasses.fields(kind)
            if callable(field.default_factory)
        }
    if not hasattr(kind, "get_params"):
        return {}
    return _default_parameters(next(filter(is_ours, kind.__mro__)))


@cache
def _default_parameters(kind: Any) -> State:
    parameters = inspect.signature(kind.__init__).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}
