"""Reducers by name, and what a `reduction` argument means."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone

from hubkit.neighbors import IndexOptions, resolve_backend, resolve_metric
from hubkit.reduction._dis_sim_local import DisSimLocal
from hubkit.reduction._icdm import ICDM
from hubkit.reduction._inverted_softmax import InvertedSoftmax
from hubkit.reduction._mutual_proximity import MutualProximityEmpirical, MutualProximityGaussian
from hubkit.reduction._nnn import NNN
from hubkit.reduction._reducer import Reducer
from hubkit.reduction._scaling import CSLS, NICDM, LocalScaling
from hubkit.reduction._shared_neighbors import SimCos, SimHub
from hubkit.reduction._sinkhorn import Sinkhorn

ReductionLike = str | Reducer | None

_PRESETS: list[tuple[Callable[..., Reducer], dict[str, Any]]] = [
    (LocalScaling, {}),
    (NICDM, {}),
    (CSLS, {}),
    (DisSimLocal, {}),
    (MutualProximityGaussian, {}),
    (MutualProximityEmpirical, {}),
    (InvertedSoftmax, {}),
    (InvertedSoftmax, {"dynamic": True}),
    (SimCos, {}),
    (SimHub, {}),
    (NNN, {}),
    (Sinkhorn, {}),
    (ICDM, {}),
]
_REDUCERS = {kind(**preset).name: (kind, preset) for kind, preset in _PRESETS}
REDUCTION_NAMES = tuple(_REDUCERS)
_TRANSFORMERS = {"centering": "Centering", "f_norm": "FNorm"}


def reducer(name: str, **parameters: object) -> Reducer:
    """Build an unfitted hubness reduction by name.

    Parameters
    ----------
    name : str
        One of "local_scaling", "nicdm", "csls", "dis_sim_local", "mp_gaussian", "mp_empirical",
        "inverted_softmax", "dynamic_inverted_softmax", "simcos", "simhub", "nnn", "sinkhorn" and
        "icdm".
    **parameters
        Any of the reducer's parameters, such as `n_neighbors`, `n_candidates` and `metric`.

    Returns
    -------
    Reducer

    Examples
    --------
    >>> import hubkit as hk
    >>> hk.reducer("nicdm", n_neighbors=5)
    NICDM(n_neighbors=5)
    """
    key = name.lower().replace("-", "_") if isinstance(name, str) else None
    if key in _TRANSFORMERS:
        raise ValueError(
            f"{name} changes the features and re-ranks nothing; apply hk.{_TRANSFORMERS[key]}() "
            "as a transformer, or pass it to compare as scale=."
        )
    if key not in _REDUCERS:
        raise ValueError(f"Unknown reduction {name!r}; choose {', '.join(REDUCTION_NAMES)}.")
    kind, preset = _REDUCERS[key]
    return kind(**(preset | parameters))


def resolve_reduction(reduction: ReductionLike, options: IndexOptions) -> Reducer:
    """A new, unfitted and checked reducer, for a caller with these options.

    An object's own metric or backend stands where the caller's is the default, so it is the
    returned reducer's that a report must name.
    """
    if isinstance(reduction, Reducer):
        if hasattr(reduction, "_shared") and reduction._shared.bank is not None:
            raise ValueError(
                "reduction= fits a reducer afresh, which would lose this one's bank; use its own "
                "neighbor_graph(n_neighbors, queries), which hk.analyze also takes."
            )
        resolved = clone(reduction)
        # Not `set_params`: a user's subclass need not list the search keywords.
        vars(resolved).update(_from_caller(reduction, options))
    elif isinstance(reduction, str):
        resolved = reducer(reduction, **options.keywords())
    else:
        raise ValueError(
            f"reduction must be a reducer such as hk.NICDM(), or one of "
            f"{', '.join(REDUCTION_NAMES)}; got {reduction!r}."
        )
    resolved._check_parameters()
    return resolved


def _from_caller(reduction: Reducer, options: IndexOptions) -> dict[str, Any]:
    """The caller's keywords that the reducer takes over. Two different choices are refused."""
    search, defaults = options.keywords(), IndexOptions().keywords()
    taken = {key: value for key, value in search.items() if value != defaults.get(key)}
    # These change results, so a reducer leaves them None to show that it has made no choice.
    for key, resolve in (("metric", resolve_metric), ("backend", resolve_backend)):
        own = getattr(reduction, key)
        if own is None:
            taken[key] = search[key]
        elif key in taken and own != taken[key] and resolve(own) != resolve(taken[key]):
            raise ValueError(
                f"{key}={taken[key]!r}, but the reducer has {key}={own!r}; set it in one place."
            )
    return taken
