"""The one warning category."""

import sys
import warnings
from types import FrameType

_INNER_MODULES = ("hubkit.", "functools", "contextlib")  # their decorators call our functions


class HubkitWarning(UserWarning):
    """A result was computed, but something about it deserves a look.

    A result also keeps its warnings, in `notes`.

    Examples
    --------
    >>> import warnings
    >>> import hubkit as hk
    >>> with warnings.catch_warnings(action="ignore", category=hk.HubkitWarning):
    ...     analysis = hk.analyze([[0]] * 20 + [[1]] * 20, n_neighbors=3)  # nothing but ties
    >>> len(analysis.notes) > 0
    True
    """


def warn(message: str) -> None:
    """Issue a `HubkitWarning` that points at the first caller outside the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_INNER_MODULES):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, HubkitWarning, stacklevel=level)
