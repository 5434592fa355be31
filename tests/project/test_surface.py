import re
from pathlib import Path

from tests.project.surface import (
    documented_attributes,
    examples,
    public_classes,
    public_names,
    recorded,
    surface,
)


def test_nothing_public_has_vanished_or_changed():
    assert sorted(recorded() - set(surface())) == []


def test_nothing_became_public_unnoticed():
    assert sorted(set(surface()) - recorded()) == [], "record it: python -m tests.project.surface"


def test_every_documented_attribute_exists():
    for kind in public_classes():
        names = documented_attributes(kind)
        instances = [each for each in examples() if isinstance(each, kind)]
        assert instances or not names, f"add a {kind.__name__} to the examples"
        for each in instances:
            assert {name for name in names if not hasattr(each, name)} == set(), kind.__name__


def test_the_api_reference_has_every_public_name_once():
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\.\. auto\w+:: hubkit\.([\w.]+)", page, re.MULTILINE)
    names = {name.removeprefix("hk.") for name in public_names() if ".plots." not in name}
    assert sorted(listed) == sorted({*names, "plots"} - {"__version__"})
