"""Parameters as the text of a cache key."""

import dataclasses
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from hubkit._core import INCIDENTAL
from hubkit.neighbors import BACKENDS, Backend


def fingerprint(value: Any) -> str | None:
    """A text that fixes all that `value` can do, or None if there is no such text.

    There is none for a function or a user's class, whose code can change under the same name, nor
    for anything that draws random numbers without a seed, nor for a backend that is not
    reproducible.
    """
    backend = BACKENDS.get(value) if isinstance(value, str) else value
    if isinstance(value, str | Backend) and backend is not None:
        if not backend.is_reproducible:
            return None
        if backend.is_exact:  # wherever it runs
            return repr("exact")
    if value is None or type(value) in (bool, int, float, str, range):
        return repr(value)
    if isinstance(value, np.generic | np.ndarray):
        return _joined(value.dtype.str, [value.tolist()])
    if type(value) in (list, tuple):
        return _joined(type(value).__name__, list(value))
    if type(value) is dict:
        return _joined("dict", list(value.items()))
    kind = value if isinstance(value, type) else type(value)
    if kind.__module__.partition(".")[0] not in ("hubkit", "sklearn", "numpy"):
        return None
    name = f"{kind.__module__}.{kind.__qualname__}"
    if kind is value:
        return name
    state = _state(value)
    if state is None or (state.get("random_state", 0) is None and state.get("shuffle", True)):
        return None
    return _joined(name, [item for item in sorted(state.items()) if item[0] not in INCIDENTAL])


def _state(value: Any) -> dict[str, Any] | None:
    if isinstance(value, BaseEstimator):
        # A frozen estimator, for one, keeps through `clone` what it has learnt.
        if type(value).__sklearn_clone__ is not BaseEstimator.__sklearn_clone__:
            return None
        output = getattr(value, "_sklearn_output_config", None)
        # An estimator's `shuffle=False` does not show that it has no other use for chance.
        parameters = {
            f"{k}_" if k == "shuffle" else k: v for k, v in value.get_params(False).items()
        }
        return parameters | {"set_output": output}
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(vars(value)) if hasattr(value, "get_n_splits") else None


def _joined(name: str, parts: list[Any]) -> str | None:
    texts = [fingerprint(part) for part in parts]
    return None if None in texts else f"{name}({', '.join(map(str, texts))})"
