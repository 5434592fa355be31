"""Lists what a program can rely on. Run as a module, it records what is new."""

import inspect
import json
import re
import tempfile
import warnings
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

import hubkit as hk
from hubkit.cli._main import build_parser
from hubkit.evaluation import Score, Scorer
from hubkit.learn._names import METHODS
from hubkit.neighbors import Metric
from hubkit.neighbors.backends._resolve import BACKENDS
from hubkit.reduction._resolve import REDUCTION_NAMES
from hubkit.report import FOOTERS, FORMATS, TABLES, ComparisonOptions
from hubkit.report._render import _VIEWS
from hubkit.scores import SCORES

RECORD = Path(__file__).with_name("public_surface.txt")
INTERNAL = ":meta private:"
ATTRIBUTES_SECTION = re.compile(r"^Attributes\n-+\n(.*?)(?=^\w+\n-+$|\Z)", re.MULTILINE | re.DOTALL)
NAMES = {"method": METHODS, "reduction": REDUCTION_NAMES, "backend": BACKENDS, "score": SCORES}
NAMES |= {"format": FORMATS, "table": TABLES, "footer": FOOTERS}
KEYED_ATTRIBUTES = {
    "Analysis": "measures chance points classes dimension geometry correlations",
    "Audit": "measures chance hubs duplicates items queries trials trial_chance offsets",
    "AuditChange": "new_hubs gone_hubs changes",
    "AutoKNNClassifier": "trials_ best_params_ steps_",
    "Comparison": "scores datasets settings versions choices predictions",
    "Ranking": "pairs",
}
# Users get these from a call, so their constructors are free to change.
NOT_CONSTRUCTED = (
    *(hk.Analysis, hk.Audit, hk.AuditChange, hk.BayesianTest, hk.Comparison, hk.HubkitWarning),
    *(hk.NeighborGraph, hk.Occurrences, hk.Ranking, hk.Reducer, hk.TTest, hk.Correction),
)


def surface():
    """A line for each name, parameter, key and flag, so that additions only add lines."""
    for name, thing in public_names().items():
        yield from describe(name, thing)
    yield from report_options()
    for role, names in NAMES.items():
        yield from (f"{role} {name}" for name in names)
    for name, table in tables().items():
        yield from (f"hk.{name}[{key!r}]" for key in table)
    for command, parser in build_parser().commands.items():
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"hubkit {command} {flag}"
                yield from (f"hubkit {command} {flag} {choice}" for choice in action.choices or ())


def public_names():
    modules = {"hk": hk, "hk.plots": hk.plots}
    found = {f"{at}.{name}": getattr(m, name) for at, m in modules.items() for name in m.__all__}
    return found | {f"hk.evaluation.{kind.__name__}": kind for kind in (Score, Scorer)}


def report_options():
    """What `render` and `report` take as `**options`, with the defaults."""
    for kind, view in _VIEWS.items():
        if kind in public_classes():
            taken = inspect.signature(ComparisonOptions if kind is hk.Comparison else view)
            for name in set(view.OPTIONS) - {"change"}:  # which only the command line passes
                option = f"{name}={taken.parameters[name].default!r}"
                yield from (f"hk.{kind.__name__}.{to}({option})" for to in ("render", "report"))


def describe(name, thing):
    yield name
    if callable(thing) and thing not in NOT_CONSTRUCTED:
        taken = inspect.signature(thing).parameters.values()
        parameters = [p for p in taken if p.name != "self" and not p.name.startswith("_")]
        for position, parameter in enumerate(parameters):
            is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            place = f"{position}: " if is_positional else ""
            yield f"{name}({place}{parameter.replace(annotation=parameter.empty)})"
    if inspect.isclass(thing):
        for member in members(thing):
            yield from describe(f"{name}.{member}", getattr(thing, member, None))


def our_bases(kind):
    """scikit-learn's members vary with its version."""
    return [base for base in kind.__mro__ if base.__module__.startswith("hubkit")]


def members(kind):
    if kind in (Score, Scorer):  # the rest is what comparisons ask of them
        return []
    if issubclass(kind, Metric):  # the rest is what searches ask of it
        return sorted({*inspect.signature(kind).parameters, "fit", "pairwise"})
    names = set(getattr(kind, "__dataclass_fields__", ())) | documented_attributes(kind)
    for base in our_bases(kind):
        names |= {
            name
            for name in vars(base)
            if inspect.isroutine(value := getattr(base, name))
            or isinstance(value, property | cached_property)
            if INTERNAL not in (value.__doc__ or "") and not name.endswith("_request")
        }
    return sorted(name for name in names if not name.startswith("_"))


def documented_attributes(kind):
    """Those that an instance sets cannot be seen on its class, except in the docstring."""
    docstrings = (inspect.cleandoc(base.__doc__ or "") for base in our_bases(kind))
    sections = "\n".join(found for text in docstrings for found in ATTRIBUTES_SECTION.findall(text))
    entries = re.findall(r"^(\w[\w, ]*?)(?: :.*)?$", sections, re.MULTILINE)
    return {name for entry in entries for name in entry.split(", ")}


@cache
def examples():
    """An instance of each public class that has attributes, fitted if it is an estimator."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 8)), np.arange(90) % 3
    data = hk.Dataset(X, y, ids=np.arange(90))
    graph = hk.neighbor_graph(X, 5)
    options = {"n_splits": 2, "n_repeats": 1, "n_neighbors": "auto", "keep_predictions": True}
    with warnings.catch_warnings(action="ignore", category=hk.HubkitWarning):
        result = hk.compare({"a": data, "b": data}, ["hiknn", "whiknn"], **options)
        found = [data, graph, hk.occurrences(graph, y), hk.analyze(data), hk.audit(data)]
        found.append(found[-1].compare(found[-1]))
    found += [
        result,
        result.ranking(),
        hk.GraphCache(),
        hk.Minkowski(3),
        hk.Correction.fit(X),
        hk.Index(X),
    ]
    found += [test("whiknn", "hiknn", dataset="a") for test in (result.test, result.bayesian_test)]
    for kind in public_classes():
        is_base = kind in (hk.NeighborClassifier, hk.Reducer)
        if issubclass(kind, BaseEstimator) and hasattr(kind, "fit") and not is_base:
            found.append(kind().fit(X, y))
    return found


def public_classes():
    return [thing for name in hk.__all__ if inspect.isclass(thing := getattr(hk, name))]


def tables():
    """The results' dicts and data frames, whose keys are as public as any attribute."""
    example = {type(each).__name__: each for each in examples()}
    analysis, result = example["Analysis"], example["Comparison"]
    found = {
        "Analysis.suspects()": analysis.suspects(),
        "Comparison.summary()": result.summary(),
        "Comparison.methods[name]": result.methods["whiknn"],
        "Comparison.score_facts[name]": result.score_facts["accuracy"],
        **returned_from_files(),
    }
    for kind, names in KEYED_ATTRIBUTES.items():
        found |= {f"{kind}.{name}": getattr(example[kind], name) for name in names.split()}
    for kind in ("Analysis", "Audit", "AuditChange", "Comparison", "Ranking"):
        found[f"{kind}.render('json')"] = json.loads(example[kind].render("json"))
    return found


@cache
def returned_from_files():
    with tempfile.TemporaryDirectory() as folder:
        rows, output = Path(folder, "rows.csv"), Path(folder, "output.csv")
        pd.DataFrame({"size": [1.5, 2, 8, 9], "class": list("aabb")}).to_csv(rows, index=False)
        return {
            "predict_file()": hk.predict_file(rows, rows, output, method=hk.KNNClassifier(1)),
            "GraphCache.info()": hk.GraphCache(folder).info(),
        }


def recorded():
    return set(RECORD.read_text().splitlines())


if __name__ == "__main__":
    RECORD.write_text("\n".join(sorted(recorded() | set(surface()))) + "\n")
