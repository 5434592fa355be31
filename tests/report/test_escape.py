"""Users' text stays text in every format."""

import csv
import io
import json
import shutil
import subprocess

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from hubkit._core._files import csv_text
from tests.report.samples import AWKWARD, Page, made_up_comparison

AS_SHOWN = [text.replace("\x1b", r"\x1b").replace("\n", r"\n") for text in AWKWARD]


def cells(html):
    return {cell for row in Page(html).rows for cell in row}


def test_terminal(awkward):
    text = str(awkward)

    assert text.replace("\n", "").isprintable()
    assert all(shown in text for shown in AS_SHOWN)


def test_long_names_that_differ_only_in_the_middle_stay_apart(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    names = [f"expression-matrix-{size}-genes-normalised" for size in (500, 900)]

    text = made_up_comparison(means=dict.fromkeys(names, [0.7, 0.8, 0.9])).render(details=False)

    assert [line.split()[0] for line in text.splitlines() if "70.0" in line] == names


def test_a_lone_sign_is_a_label_and_no_formula():
    labels = pd.DataFrame({"label": ["+", "-", "-1", "+a", "--"]})

    assert csv_text(labels).split() == ["label", "+", "-", "-1", "'+a", "'--"]


def test_html(awkward):
    html = awkward._repr_html_()

    assert "script" not in {tag for tag, _ in Page(html).tags}
    assert set(AS_SHOWN) <= cells(html)


def test_markdown(awkward):
    html = MarkdownIt("commonmark").enable("table").render(awkward.render("markdown"))

    assert not {"script", "a", "em"} & {tag for tag, _ in Page(html).tags}
    assert set(AS_SHOWN) <= cells(html)


def test_json(awkward):
    assert json.dumps(AWKWARD[4]) in awkward.render("json")


def test_latex_escapes(awkward):
    latex = awkward.render("latex")

    assert r"\$\textbackslash{}nosuch\{\$ \& 5\% \#\_\textasciicircum{}\textasciitilde{}" in latex
    assert r"{[}a{]}(b) {*}c{*}" in latex and "@sum -{}-x" in latex and "\x1b" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
def test_latex_compiles_within_the_page(awkward_results, tmp_path):
    results = [*awkward_results.values(), made_up_comparison(ks=range(1, 31))]
    body = "\\clearpage\n".join(result.render("latex") for result in results)
    preamble = r"\documentclass{article}\usepackage{booktabs}\setlength{\textwidth}{17cm}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\\begin{{document}}\n{body}\\end{{document}}")

    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")

    assert run.returncode == 0, run.stdout
    assert "Overfull" not in run.stdout and "too large" not in run.stdout


def test_csv_of_a_result_has_no_formula(awkward_results):
    rows = list(csv.reader(io.StringIO(awkward_results["comparison"].render("csv"))))

    assert {"'=1+cmd|x", "'@sum --x"} <= {row[0] for row in rows} & {row[2] for row in rows}


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_csv_guards_formulas_and_leaves_numbers(dtype):
    texts = ["=A1", " +A1", "-A1", "-1", "+1.5e3", "\t=A1", "a,b", None]
    frame = pd.DataFrame({"=head": pd.Series(texts, dtype=dtype), "x": -0.1})

    first, second = zip(*csv.reader(io.StringIO(csv_text(frame))), strict=True)

    assert first == ("'=head", "'=A1", "' +A1", "'-A1", "-1", "+1.5e3", r"\t=A1", "a,b", "")
    assert set(second[1:]) == {"-0.1"}


def test_wide_characters_keep_columns_in_line():
    text = str(made_up_comparison(means={"漢字漢字": [0.7] * 3, "12345678": [0.7] * 3}))
    wide, plain = (
        line for line in text.splitlines() if line.startswith(("漢字漢字  ", "12345678  "))
    )

    assert wide[4:] == plain[8:]
