"""The corrections that an audit tries, from what a user passes as `reductions`."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from sklearn.utils import get_tags

from hubkit._core import check_choice, named_list, named_text
from hubkit.neighbors import IndexOptions, Metric, resolve_backend, resolve_metric
from hubkit.reduction import REDUCTION_NAMES, Reducer, has_offsets, reducer, resolve_reduction

ReductionsLike = str | Reducer | Sequence[str | Reducer] | None

WITH_OFFSETS = tuple(name for name in REDUCTION_NAMES if has_offsets(reducer(name)))
# A default audit has the offsets of these at their own defaults, whatever the tuning finds.
EXPORTED = ("csls", "inverted_softmax")
# A reducer that is fitted on labels would then be scored on the same ones.
_ALLOWED = [name for name in REDUCTION_NAMES if not get_tags(reducer(name)).target_tags.required]
_ALLOWED.append("centering")
_SEARCH_KEYWORDS = [field.name for field in fields(IndexOptions)]


@dataclass(frozen=True)
class Method:
    """One row of the trials. Centering has no reducer."""

    label: str
    reducer: Reducer | None
    is_tuned: bool = False


def choose_methods(
    asked: ReductionsLike, options: IndexOptions, n_candidates: int, *, dense: bool
) -> list[Method]:
    """Check the reductions asked for, or pick those that suit the metric and the vectors."""
    given = _suitable(resolve_metric(options.metric), dense) if asked is None else asked
    methods: dict[str, Method] = {}
    for each in [given] if isinstance(given, str | Reducer) else given:
        if isinstance(each, Reducer):
            label = named_text(each.name, _changed(each))
            if label in methods:  # two classes of one name, or parameters that print alike
                label = f"{label} ({len(methods) + 1})"
            methods[label] = Method(label, _for_audit(each, options))
            continue
        if not isinstance(each, str):
            raise ValueError(
                f"Each of reductions must be a name or a reducer such as hk.NNN(); got {each!r}."
            )
        for name, parameters in named_list(each):
            label = named_text(name, parameters)
            if label == "none":  # doing nothing is always tried
                continue
            check_choice("Each of reductions", name, _ALLOWED)
            if name != "centering":
                found = build_reducer(name, {"n_candidates": n_candidates} | parameters, options)
                methods[label] = Method(label, found, is_tuned=asked is None)
            elif parameters:
                raise ValueError(f"centering takes no parameters, but reductions has {label}.")
            elif not dense:
                raise ValueError(
                    "centering would make sparse vectors dense; drop it from reductions."
                )
            else:
                methods[label] = Method(label, None)
    return list(methods.values())


def build_reducer(name: str, parameters: dict[str, Any], options: IndexOptions) -> Reducer:
    """A checked reducer. `parameters` are its own, and the search is that of `options`."""
    known = [key for key in reducer(name).get_params() if key not in _SEARCH_KEYWORDS]
    for key in parameters:
        if key not in known:
            raise ValueError(f"{name} has no parameter {key!r}; it has {', '.join(known)}.")
    return resolve_reduction(reducer(name, **parameters, **options.keywords()), options)


def own_parameters(method: Reducer) -> dict[str, Any]:
    """The parameters that are not those of the search, in the order of the signature."""
    names = inspect.signature(type(method)).parameters
    return {key: getattr(method, key) for key in names if key not in _SEARCH_KEYWORDS}


def _changed(method: Reducer) -> dict[str, Any]:
    defaults = inspect.signature(type(method)).parameters
    parameters = own_parameters(method).items()
    return {key: value for key, value in parameters if repr(value) != repr(defaults[key].default)}


def _suitable(metric: Metric, dense: bool) -> list[str]:
    names = [*EXPORTED, "nnn", "sinkhorn", "mp_gaussian"]
    names += [] if metric.is_signed else ["nicdm", "local_scaling"]
    names += ["dis_sim_local"] if metric.power == 2 else []
    depends_on_origin = metric.is_angular or metric.is_signed
    return names + (["centering"] if dense and depends_on_origin else [])


def _for_audit(given: Reducer, options: IndexOptions) -> Reducer:
    if get_tags(given).target_tags.required:
        raise ValueError(f"An audit cannot try {given.name}, which is fitted on labels.")
    resolved = resolve_reduction(given, options)
    for key, resolve in (("metric", resolve_metric), ("backend", resolve_backend)):
        ours, theirs = getattr(options, key), getattr(resolved, key)
        if ours != theirs and resolve(ours) != resolve(theirs):
            raise ValueError(
                f"The audit has {key}={ours!r}, but {given.name} has {key}={theirs!r}; all trials "
                "share one search, so set it on the audit."
            )
    return resolved
