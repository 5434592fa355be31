import ast
import re
from pathlib import Path

import numpy as np
import pytest

import hubkit as hk
from hubkit.cli._hints import FlagHints
from hubkit.cli._main import build_parser

COMMANDS = build_parser().commands


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("compare", "Too few rows; lower n_neighbors (-k) to 3, or pass n_splits= (--folds)."),
        ("audit", "Give more items, or lower n_neighbors (-k). Use a lower bound or metric."),
        ("compare", "Pass n_neighbors='auto' (-k auto) to choose."),
        ("compare", "pass header=False (--header no), or transpose=True (--transpose)"),
        ("compare", "pass ids=False (--no-ids) or label=False."),
        ("analyze", "pass ids=False (--no-ids) or label=False (--no-label)."),
        ("analyze", "pass ids='age' (--ids age) or drop=3 (--drop 3) or sep=';' (--sep ';')"),
        ("audit", "pass ids='age' or groups=, or use export() (--export)."),
        ("audit", "so audit again with duplicate_tolerance=0.05 (--duplicate-tolerance 0.05)."),
        ("report", "Pass n_neighbors='auto', or details=True (--details)."),
        ("compare", "Pass it on. n_neighbors=5 is too large for label=1 and label=2"),
        ("compare", "column 'pass label= now' is empty; leave out 'a label=1 b' or label=x"),
        ("compare", "use KNN(p=1, n_neighbors=5) or knn:n_neighbors=5"),
    ],
)
def test_advice_gets_the_flags_that_the_command_has(command, expected):
    message = re.sub(r" \(-[^)]*\)", "", expected)

    assert FlagHints(COMMANDS[command])(message) == expected


@pytest.mark.parametrize("source", ["'sets/use label=1 now.csv'", "sets"])
def test_names_of_files_and_columns_stay_as_they_are(hubkit, source):
    Path("sets").mkdir()
    rows = "".join(f"{'ab'[row % 2]},{row / 8}\n" for row in range(30))
    Path("sets/use label=1 now.csv").write_text(f"kind,pass label=2 here\n{rows}")

    error = hubkit(f"compare {source}").err[-1]

    assert "use label=1 now.csv: column 'pass label=2 here' does not" in error
    assert "label='kind' (--label kind)" in error and error.count("--") == 1


def test_notes_warnings_tables_and_pages_get_flags(hubkit, people):
    people.assign(copy=people["class"]).to_csv("twice.csv", index=False)

    run = hubkit("compare twice.csv --methods knn -k 2:3 --folds 2 --repeats 1 --report page.html")

    assert "(--groups person)" in " ".join(run.err) and "(--drop copy)" in " ".join(run.err)
    assert "(-k auto)" in " ".join(run.out.split())
    assert "(-k auto)" in Path("page.html").read_text()


@pytest.mark.slow
def test_only_the_command_line_spells_a_flag():
    flags = {flag for parser in COMMANDS.values() for flag in parser._option_string_actions}
    spelt = re.compile(rf"(?<![\w-])({'|'.join(flags)}|--$)(?![\w-])")
    root = Path(hk.__file__).parent
    found = [
        f"{path.relative_to(root)}:{node.lineno}"
        for path in root.rglob("*.py")
        if path.relative_to(root).parts[0] != "cli"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if node.value != "--" and spelt.search(node.value)
        if (path.name, spelt.findall(node.value)) != ("_label.py", ["--label"])  # for a guess
    ]

    assert not found


def test_a_hub_keeps_its_name(hubkit):
    points = np.random.default_rng(0).normal(size=(200, 40))
    points[0] = 0
    np.save("items.npy", points)
    names = ["how to use metric= here", *(f"item {row}" for row in range(1, 200))]
    Path("ids.txt").write_text("\n".join(names))

    run = hubkit("audit items.npy --ids ids.txt --metric euclidean --reductions none")

    assert "): how to use metric= here" in " ".join(run.out.split())
