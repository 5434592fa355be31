"""Opening the unversioned pickles of release 0.1, which name the modules of that release.

`pickle.load` has no hook for us, so importing hubkit makes those names resolve again.
"""

import importlib
import sys
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

from hubkit._core import UPGRADES, State, picklable_class
from hubkit.evaluation import Comparison, add_exactness
from hubkit.learn import NeighborClassifier
from hubkit.neighbors import Metric, Minkowski, NeighborGraph, resolve_metric
from hubkit.search import NeighborsTransformer

_OLD_MODULES = {
    "analysis._analysis": ["Analysis"],
    "analysis._audit_result": ["Audit"],
    "analysis._suspects": ["label_doubts"],
    "datasets._dataset": ["Dataset"],
    "evaluation._comparison": ["Comparison"],
    "evaluation._ranking": ["Ranking"],
    "evaluation._significance": ["BayesianTest", "TTest"],
    "hubness._labels": ["Labels"],
    "hubness._occurrences": ["Occurrences"],
    "learn._class_search": ["ClassSearch"],
    "learn._clustering": ["HubClustering"],
    "learn._frnn": ["FRNNClassifier"],
    "learn._hubness_aware": [
        *("HFNNClassifier", "HIKNNClassifier", "HWKNNClassifier", "NHBNNClassifier")
    ],
    "learn._insight": ["InsightSelector"],
    "learn._knn": ["FuzzyKNNClassifier", "KNNClassifier"],
    "learn._outliers": ["AntiHubDetector"],
    "learn._prototypes": ["FuzzyRoughSelector"],
    "learn._ranges": ["RangeScaling"],
    "learn._regression": ["FRNNRegressor"],
    "learn._voting": ["NeighborClassifier"],  # cloudpickle stores a user's subclass by its base
    "neighbors._disk_cache": ["GraphCache"],
    "neighbors._graph": ["NeighborGraph"],
    "neighbors._index": ["NeighborIndex"],
    "neighbors._metrics": ["Metric", "Minkowski"],
    "neighbors.backends._base": ["Exact"],
    "neighbors.backends._dask": ["DaskExact"],
    "neighbors.backends._faiss": ["FaissHNSW", "_FaissIndex"],
    "neighbors.backends._gate": ["Gate"],
    "neighbors.backends._hnswlib": ["Hnswlib", "_HnswlibIndex"],
    "neighbors.backends._nndescent": ["NNDescent", "NNDescentIndex"],
    "neighbors.backends._single_precision": ["SinglePrecision"],
    "reduction._block_scaler": ["BlockScaler"],
    "reduction._dis_sim_local": ["DisSimLocal"],
    "reduction._inverted_softmax": ["InvertedSoftmax"],
    "reduction._mutual_proximity": ["MutualProximityEmpirical", "MutualProximityGaussian"],
    "reduction._reducer": ["Reducer"],
    "reduction._scaling": ["CSLS", "LocalScaling", "NICDM"],
    "reduction._search": ["Lists", "SharedSearch"],
    "reduction._shared_neighbors": ["SimCos", "SimHub"],
    "reduction._transformer": ["NeighborsTransformer"],
    "reduction._vectors": ["Centering", "FNorm"],
}
_MINKOWSKI_KIND = 3


class _OldMetric:
    name: str
    kind: int
    p: float
    function: Any
    parameters: dict[str, Any]

    def current(self) -> Metric:
        if self.kind == _MINKOWSKI_KIND:
            return resolve_metric(Minkowski(self.p))
        metric: Any = resolve_metric(self.name if self.function is None else self.function)
        return replace(metric, parameters=self.parameters) if self.parameters else metric


class _OldLabels(NamedTuple):
    classes: Any
    items: Any
    rows: Any


_STAND_INS = {"Metric": _OldMetric, "Labels": _OldLabels}
_RENAMED = {"Lists": "Candidates", "label_doubts": "LabelVotes"}


def _current(value: Any) -> Any:
    if isinstance(value, _OldMetric):
        return value.current()
    return picklable_class("Labels")(*value) if isinstance(value, _OldLabels) else value


def _upgrade(owner: object, state: State) -> State:
    state = {name: _current(value) for name, value in state.items()}
    searcher = picklable_class("Searcher")
    if isinstance(owner, NeighborClassifier) and "_searcher" in state:
        state["_searcher"] = searcher(state["_searcher"])
    if isinstance(owner, NeighborsTransformer) and "reducer_" in state:
        index = state.pop("_index", None)
        state["_searcher"] = searcher(state["reducer_"] or index)
    if isinstance(owner, Comparison):
        add_exactness(state["methods"])
    if isinstance(owner, NeighborGraph):
        state.pop("_memo", None)
    if isinstance(doubts := state.pop("_doubts", None), partial):  # of an Analysis
        state["_votes"] = doubts.func(*map(_current, doubts.args))
    return state


def install() -> None:
    """Make the old names importable, and register the upgrade of their state."""
    UPGRADES[0] = _upgrade
    for path, names in _OLD_MODULES.items():
        try:
            module = importlib.import_module(f"hubkit.{path}")
        except ModuleNotFoundError:
            module = sys.modules[f"hubkit.{path}"] = ModuleType(f"hubkit.{path}")
        for name in names:
            kind = _STAND_INS.get(name) or picklable_class(_RENAMED.get(name, name))
            vars(module).setdefault(name, kind)
