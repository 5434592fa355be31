"""Our estimators inside other people's pipelines and searches over parameters."""

from collections.abc import Iterator
from typing import Any

from sklearn.base import OneToOneFeatureMixin
from sklearn.pipeline import Pipeline

from hubkit.datasets import Nominal
from hubkit.neighbors import Metric
from hubkit.search._spec import SearchEstimator, SearchSpec


def input_metric(estimator: object) -> Metric | None:
    """The metric of the first search that `estimator` makes on the columns it is given."""
    first = next(_readers(estimator), None)
    return None if first is None else SearchSpec.of(first).resolved_metric


def set_nominal(estimator: object, nominal: Nominal) -> None:
    """Fill in the `nominal` parameter of those of our estimators that leave it open."""
    for reader in _readers(estimator) if nominal else ():
        if hasattr(type(reader), "nominal") and reader.nominal is None:
            reader.nominal = nominal


def _readers(estimator: Any) -> Iterator[Any]:
    """Our estimators that see the given columns in their given places."""
    if isinstance(estimator, SearchEstimator):
        yield estimator
    elif isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _readers(step)
            if hasattr(step, "transform") and not isinstance(step, OneToOneFeatureMixin):
                break
    elif hasattr(estimator, "estimator") and not hasattr(estimator, "max_features"):
        yield from _readers(estimator.estimator)  # a tuner, but no ensemble that draws columns
