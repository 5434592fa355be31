"""The rules of docs/architecture.md on what a package may know of the others."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "hubkit"
ORDER = [
    *("_core", "_displayable", "datasets", "neighbors", "hubness", "preprocessing", "reduction"),
    *("search", "scores", "learn", "evaluation", "analysis", "retrieval", "report", "plots", "cli"),
    *("_old_pickles", "__main__"),
]
HEAVY = ["matplotlib", "jinja2", "faiss", "hnswlib", "pynndescent", "dask", "distributed"]
SOURCES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_text(encoding="utf-8")
    )
    for path in PACKAGE.rglob("*.py")
}


def package_of(module):
    return module.partition(".")[2].partition(".")[0]


@cache
def nodes(source):
    return list(ast.walk(ast.parse(source)))


def imports(sources):
    """Each (importer, module, name) within hubkit, but for a result's late import of report."""
    for importer, source in sources.items():
        functions = [node for node in nodes(source) if isinstance(node, ast.FunctionDef)]
        late = {node for function in functions for node in ast.walk(function)}
        for node in nodes(source):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{importer} has a relative import"
                found = [(node.module, alias.name) for alias in node.names]
            elif isinstance(node, ast.Import):
                found = [(alias.name, "") for alias in node.names]
            else:
                continue
            for module, name in found:
                if f"{module}.{name}" in sources:
                    module, name = f"{module}.{name}", ""
                shows_itself = node in late and module == "hubkit.report"
                is_excused = shows_itself and package_of(importer) != "_core"
                if module.partition(".")[0] == "hubkit" and not is_excused:
                    yield importer, module, name


def private_imports(sources):
    return [
        (importer, module)
        for importer, module, name in imports(sources)
        if package_of(importer) != package_of(module)
        and any(part[:1] == "_" for part in [*module.split(".")[2:], name])
    ]


def backward_imports(sources):
    place = {name: position for position, name in enumerate([*ORDER, ""])}
    return [
        (importer, module)
        for importer, module, _ in imports(sources)
        if place[package_of(module)] > place[package_of(importer)]
    ]


def import_cycle(sources):
    sorter = graphlib.TopologicalSorter()
    for importer, module, _ in imports(sources):
        sorter.add(importer, module)
    try:
        sorter.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def private_attributes(sources):
    """Uses of a private attribute that only other packages define, by a dot or by `getattr`.

    A subclass may use what it inherits, through `self`.
    """
    owners, uses = defaultdict(set), []
    for module, source in sources.items():
        for node in nodes(source):
            match node:
                case (
                    ast.FunctionDef(name=name)
                    | ast.Name(id=name, ctx=ast.Store())
                    | ast.Attribute(value=ast.Name(id="self"), attr=name, ctx=ast.Store())
                ):
                    owners[name].add(package_of(module))
                case ast.Attribute(value=ast.Name(id="self")):
                    pass
                case (
                    ast.Attribute(attr=name)
                    | ast.Call(
                        func=ast.Name(id="getattr" | "hasattr" | "setattr"),
                        args=[_, ast.Constant(value=name), *_],
                    )
                ) if re.match("_[^_]", name):
                    uses.append((module, name))
    return [(m, name) for m, name in uses if owners[name] and package_of(m) not in owners[name]]


def flags_in_the_library(sources):
    """Messages name keywords; cli/_hints.py adds the flags of the command that is running."""
    return [
        (module, flag)
        for module, source in sources.items()
        if package_of(module) != "cli"
        for node in nodes(source)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"(?<![\w-])(?:--[a-z][\w-]*|-[kjoq]\b)", node.value)
        if (module, flag) != ("hubkit.datasets.columns._label", "--label")  # a guess must offer it
    ]


def kernels_outside_the_cache_key(sources):
    """Only the `kernel` and `intrinsic` of _core/_jit.py add a file to the kernel cache's key."""
    compilers = r"(?:n?jit|intrinsic|overload\w*|register_jitable|(?:gu)?vectorize|cfunc)\b"
    pattern = rf"from numba\S* import (?:\([^)]*|.*)\b{compilers}|@(?:numba|extending)\."
    return [
        m for m, text in sources.items() if m != "hubkit._core._jit" and re.search(pattern, text)
    ]


@pytest.mark.parametrize(
    "check",
    [
        *(private_imports, backward_imports, import_cycle),
        *(private_attributes, flags_in_the_library, kernels_outside_the_cache_key),
    ],
)
def test_the_source_keeps_the_rule(check):
    assert check(SOURCES) == []


@pytest.mark.parametrize(
    ("check", "module", "line"),
    [
        (private_imports, "cli._main", "from hubkit.neighbors._graph import NeighborGraph"),
        (private_imports, "cli._main", "from hubkit.neighbors import _graph"),
        (private_imports, "cli._main", "import hubkit.neighbors.exact._pairs"),
        (private_imports, "_displayable", "def f():\n from hubkit.report._render import render"),
        (backward_imports, "_core._files", "from hubkit.datasets import load"),
        (backward_imports, "_core._files", "def f():\n from hubkit.report import render"),
        (backward_imports, "neighbors._graph", "import hubkit"),
        (backward_imports, "neighbors._graph", "from hubkit import report"),
        (import_cycle, "neighbors._graph", "from hubkit.neighbors import neighbor_graph"),
        (import_cycle, "neighbors._graph", "def f():\n from hubkit.neighbors import _index"),
        (private_attributes, "cli._main", "graph._recall"),
        (private_attributes, "cli._main", "graph._recall = 1"),
        (private_attributes, "cli._main", "getattr(graph, '_recall', None)"),
        (flags_in_the_library, "datasets._load", "f'{name} has no label; pass --label NAME'"),
        (flags_in_the_library, "datasets._load", "'lower n_neighbors (-k)'"),
        (kernels_outside_the_cache_key, "hubness._counts", "from numba import njit"),
        (kernels_outside_the_cache_key, "hubness._counts", "from numba.extending import intrinsic"),
    ],
)
def test_the_check_sees_a_broken_rule(check, module, line):
    assert check(dict.fromkeys(SOURCES, "") | _with_neighbors(f"hubkit.{module}", line)) != []


def _with_neighbors(module, line):
    neighbors = {name: text for name, text in SOURCES.items() if package_of(name) == "neighbors"}
    return neighbors | {module: f"{SOURCES[module]}\n{line}"}


@pytest.mark.slow
def test_importing_loads_no_plotting_approximate_or_cluster_library():
    code = f"import sys, hubkit, hubkit.cli; print([m for m in {HEAVY} if m in sys.modules])"

    output = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)

    assert output == "[]\n"
