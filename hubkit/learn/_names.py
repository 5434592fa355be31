"""Classifiers and regressors by the names that the literature gives them."""

from typing import Any

from hubkit._core import check_choice
from hubkit.learn._classifier import GraphClassifier
from hubkit.learn._regressor import HubnessRegressor
from hubkit.learn.auto._classifier import AutoKNNClassifier
from hubkit.learn.fuzzy_rough._frnn import FRNNClassifier
from hubkit.learn.fuzzy_rough._frovoco import FROVOCOClassifier
from hubkit.learn.fuzzy_rough._regression import FRNNRegressor
from hubkit.learn.voting._adaptive import AKNNClassifier
from hubkit.learn.voting._hubness_aware import (
    HFNNClassifier,
    HIKNNClassifier,
    HWKNNClassifier,
    NHBNNClassifier,
)
from hubkit.learn.voting._knn import FuzzyKNNClassifier, KNNClassifier, NWKNNClassifier
from hubkit.search import SearchEstimator

_RELATIVE = {"occurrence_weights": "relative"}

METHODS: dict[str, tuple[type[GraphClassifier], dict[str, Any]]] = {
    "knn": (KNNClassifier, {}),
    "dw-knn": (KNNClassifier, {"distance_power": 2}),
    "hw-knn": (HWKNNClassifier, {}),
    "whw-knn": (HWKNNClassifier, _RELATIVE),
    "h-fnn": (HFNNClassifier, {}),
    "wh-fnn": (HFNNClassifier, _RELATIVE),
    "hiknn": (HIKNNClassifier, {}),
    "whiknn": (HIKNNClassifier, _RELATIVE),
    "frnn-owa": (FRNNClassifier, {}),
    "fuzzy-knn": (FuzzyKNNClassifier, {}),
    "nhbnn": (NHBNNClassifier, {}),
    "aknn": (AKNNClassifier, {}),
    "nwknn": (NWKNNClassifier, {}),
    "frovoco": (FROVOCOClassifier, {}),
    "auto-knn": (AutoKNNClassifier, {}),
}
REGRESSORS: dict[str, tuple[type[SearchEstimator], dict[str, Any]]] = {
    **{name: (HubnessRegressor, {"method": name}) for name in ("ewknn", "ecknn", "ewcknn")},
    "frnn-regressor": (FRNNRegressor, {}),
}


def classifier(name: str, **parameters: object) -> GraphClassifier:
    """Build a classifier by name.

    Parameters
    ----------
    name : str
        One of knn, dw-knn, hw-knn, whw-knn, h-fnn, wh-fnn, hiknn, whiknn, frnn-owa, fuzzy-knn,
        nhbnn, aknn, nwknn, frovoco and auto-knn, in either case.
    **parameters
        Any of the estimator's parameters, such as `n_neighbors` and `metric`.

    Returns
    -------
    classifier
        The estimator, not yet fitted.

    Examples
    --------
    >>> import hubkit as hk
    >>> model = hk.classifier("whiknn", n_neighbors=10)
    >>> type(model).__name__, model.occurrence_weights
    ('HIKNNClassifier', 'relative')
    """
    key = check_choice("method", name.lower() if isinstance(name, str) else name, METHODS)
    kind, preset = METHODS[key]
    estimator = kind(**preset)
    known = estimator.get_params(deep=False)
    for parameter, value in parameters.items():
        if parameter not in known:
            raise ValueError(f"{key} has no parameter {parameter!r}; it has {', '.join(known)}.")
        setattr(estimator, parameter, value)
    return estimator
