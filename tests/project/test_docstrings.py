"""Every public name has a docstring that stands alone, and its example runs."""

import doctest
import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import hubkit as hk
from tests.project.surface import NOT_CONSTRUCTED, members, our_bases, public_names

NEEDS = {"hk.DaskExact": "distributed", "hk.Hnswlib": "hnswlib"}
# hubkit's own tools, and methods too old to cite. Any other name is a published method.
WITHOUT_REFERENCES = """
    AutoKNNClassifier BlockScaler DaskExact Dataset GraphCache Index KNNClassifier KeptColumns
    Minkowski NeighborClassifier NeighborsTransformer Score Scorer audit classifier distinct_rows
    load neighbor_graph predict_file reducer
"""
POINTS_ELSEWHERE = re.compile(r"(As (in|for)|See|Those of) `")
# A subclass's version of a hook has the arguments that its base describes.
HOOKS = {"votes", "class_scores", "fit_rows", "query_scores", "describe", "rescore"}


def section(docstring, title):
    pattern = rf"^{title}\n-+\n(.*?)(?=^\w+\n-+$|\Z)"
    found = re.search(pattern, inspect.cleandoc(docstring or ""), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def described(docstring):
    """The parameters that have a description of their own."""
    entries = re.findall(r"^(\S.*)\n +(\S.*)", section(docstring, "Parameters"), re.MULTILINE)
    return {
        name.lstrip("*")
        for heading, text in entries
        if not POINTS_ELSEWHERE.match(text)
        for name in heading.partition(" : ")[0].split(", ")
    }


def parameters(thing):
    if thing in NOT_CONSTRUCTED and thing is not hk.Reducer:
        return set()
    return {name for name in inspect.signature(thing).parameters if name[0] != "_"} - {"self"}


def methods(kind):
    """Those that take arguments."""
    for name in members(kind):
        method = getattr(kind, name, None)
        owner = next((base for base in kind.__mro__ if name in vars(base)), None)
        is_override = name in HOOKS and owner not in (hk.NeighborClassifier, hk.Reducer)
        is_ours = callable(method) and owner in our_bases(kind)
        if is_ours and parameters(method) and not is_override:
            yield name, method


NAMES = {name: thing for name, thing in public_names().items() if callable(thing)}
CLASSES = [thing for thing in NAMES.values() if inspect.isclass(thing)]
METHODS = {method.__qualname__: method for kind in CLASSES for _, method in methods(kind)}
EXAMPLES = {name: each.__doc__ for name, each in (NAMES | METHODS).items() if ">>>" in each.__doc__}


def test_every_parameter_is_described_in_place():
    differences = {
        name: parameters(thing) ^ described(thing.__doc__)
        for name, thing in (NAMES | METHODS).items()
    }
    assert {name: wrong for name, wrong in differences.items() if wrong} == {}


def test_a_pointer_or_a_bare_name_is_no_description():
    docstring = "Do.\n\nParameters\n---\na, b : int\n    Sizes.\nc : int\nd\n    As in `other`."
    assert described(docstring) == {"a", "b"}


def test_every_name_has_an_example():
    assert [name for name, each in NAMES.items() if not section(each.__doc__, "Examples")] == []


def test_every_method_but_an_estimators_is_called_in_an_example():
    missing = [
        method.__qualname__
        for kind in CLASSES
        if not issubclass(kind, BaseEstimator)
        for name, method in methods(kind)
        if f".{name}(" not in "".join(section(each.__doc__, "Examples") for each in (method, kind))
    ]
    assert missing == []


def test_every_published_method_has_references():
    uncited = [
        thing.__name__
        for name, thing in NAMES.items()
        if thing not in NOT_CONSTRUCTED and not name.startswith("hk.plots.")
        if not section(thing.__doc__, "References")
    ]
    assert sorted(uncited) == sorted(WITHOUT_REFERENCES.split())


@pytest.mark.filterwarnings("error::hubkit.HubkitWarning")
@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_prints_what_it_shows(name, tmp_path, monkeypatch):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name], reason="needs an extra")
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[name], {}, name, None, None)

    outcome = doctest.DocTestRunner(verbose=False).run(example)
    pyplot.close("all")

    assert outcome.attempted > 0 and outcome.failed == 0
