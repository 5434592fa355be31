"""Tables and figures that go into a paper unedited, and a page that leads with what matters."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import hubkit as hk
from hubkit.cli import main
from tests.report.samples import AWKWARD, Page, made_up_comparison

NAMES = ["Wałęsa", "Nguyễn Phượng Hải", "≥50K", "β-Ω λ²", "漢字", "Ħé", "W" * 70, *AWKWARD]


def with_nine_methods(result):
    names = iter(hk.evaluation.DEFAULT_METHODS)
    parts = []
    for copy in range(3):
        renamed = {old: next(names) for old in result.methods}
        scores = result.scores.replace({"method": renamed})
        scores["accuracy"] += 0.02 * copy
        methods = {renamed[old]: record | {"plain": None} for old, record in result.methods.items()}
        datasets = result.datasets.assign(splits_hash="")
        parts.append(replace(result, scores=scores, methods=methods, datasets=datasets))
    return hk.Comparison.merge(parts)


def test_one_table_has_its_label_caption_deviations_and_footer(made_up):
    latex = made_up.render("latex", table="means", deviations=True, footer="both")

    assert latex.count(r"\begin{table}") == 1 and r"\label{tab:mean-accuracy}" in latex
    assert (
        r"\caption{Mean accuracy (\%) of 3 methods on first and second. The scores come from "
        "10-fold cross-validation, with unscaled features. The methods use the chebyshev metric, "
        "exact search and k = 5. Bold marks the best in the row."
    ) in latex
    assert rf"first & 70.0$\pm${np.std([1, -1] * 5, ddof=1):.1f} &" in latex
    assert r"mean & 65.0 & \textbf{70.0} & \textbf{70.0} \\" in latex
    assert r"mean rank & 2.25 & \textbf{1.75} & 2.00 \\" in latex
    own = made_up.render("latex", table="ranks", caption="Ours & theirs", table_label="tab:x")
    assert r"\caption{Ours \& theirs. " in own and r"\label{tab:x}" in own and "70.0" not in own


def test_the_footer_of_a_sweep_is_at_one_k():
    text = made_up_comparison(ks=(2, 3)).render("markdown", footer="means", at_k=3)

    assert "| mean |  | 64.0 | **69.0** | **69.0** |" in text and "row is taken at k = 3." in text


def test_a_setting_of_most_methods_names_the_exceptions():
    result = with_nine_methods(made_up_comparison())
    result.methods["hiknn"]["metric"] = "cosine"

    words = "use the chebyshev metric (all but hiknn), the cosine metric (hiknn), exact search and"
    assert words in result.render("latex")


def test_a_caption_names_once_the_methods_that_make_no_search():
    result = made_up_comparison()
    result.methods["knn"] |= {"metric": None, "backend": None}
    result.scores.loc[result.scores["method"] == "knn", "k"] = None

    words = "Apart from knn, the methods use the chebyshev metric, exact search and k = 5."
    assert words in result.render("latex")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"table": "rank"}, "table must be one of means, ranks"),
        ({"table": "choices"}, "No method was tuned"),
        ({"table": "bayesian"}, "pass rope="),
        ({"table_label": "tab:x"}, "for one table"),
        ({"table": "means", "table_label": "a}b"}, "table_label takes letters"),
        ({"control": "svm"}, "control must be one of knn"),
    ],
)
def test_mistakes_are_named(made_up, options, message):
    with pytest.raises(ValueError, match=message):
        made_up.render("latex", **options)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
@pytest.mark.parametrize("size", ["10pt", "11pt"])
def test_tables_fit_an_article_with_the_packages_that_they_name(size, tmp_path):
    odd = made_up_comparison(means=dict.fromkeys(NAMES, [0.7, 0.8, 0.9]))
    sets = {f"mfeat-set-{n}": [0.7, 0.8, 0.9] for n in range(16)}
    wide = with_nine_methods(made_up_comparison(means=sets))
    tables = [
        wide.render("latex", table="means"),
        wide.render("latex", table="means", deviations=True, table_label="tab:deviations"),
        wide.render("latex", table="pairs"),
        odd.render("latex", table="means", caption=" ".join(NAMES[:6]), table_label="tab:odd"),
        hk.rank(odd.ranking().means.T[NAMES[:6]]).render("latex", table="ranks"),
    ]
    body = "\\clearpage\n".join(tables)
    packages = "".join(set(re.findall(r"\\usepackage[^}]*}", body)))
    paper = rf"\documentclass[{size}]{{article}}{packages}\begin{{document}}\listoftables"
    (tmp_path / "paper.tex").write_text(f"{paper}\n{body}\\end{{document}}", encoding="utf-8")

    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):  # the second run reads the captions back
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
        assert run.returncode == 0, run.stdout

    assert not re.search("Overfull.*\n.*\\[\\] *\n|too large|multiply", run.stdout), run.stdout
    assert tables[0].count(r"\begin{tabular}") == 1


@pytest.mark.slow
def test_figures_are_written_as_pdf(made_up, tmp_path, capsys):
    made_up.save(tmp_path / "run.json")

    assert main(["report", str(tmp_path / "run.json"), "--figures", str(tmp_path / "a/b")]) == 0

    files = sorted((tmp_path / "a/b").iterdir())
    names = ["mean-accuracy-on-first", "mean-accuracy-on-second", "mean-ranks-by-accuracy"]
    assert [file.name for file in files] == [f"{name}.pdf" for name in names]
    for content in (file.read_bytes() for file in files):
        assert content.startswith(b"%PDF") and b"Type3" not in content


def test_of_nine_methods_only_the_baseline_has_a_band():
    sweep = with_nine_methods(made_up_comparison(ks=(2, 3), means={"only": [0.7, 0.8, 0.9]}))

    ax = hk.plots.accuracy_against_k(sweep, Figure().add_subplot())

    [band] = ax.collections
    baseline, heights = sweep.summary().query("method == 'dw-knn'"), band.get_paths()[0].vertices
    assert heights[:, 1].max() == pytest.approx(100 * baseline["high"].max())
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.lines}) == 9
    every = hk.plots.accuracy_against_k(sweep, Figure().add_subplot(), bands=True)
    assert len(every.collections) == 9


def test_a_heat_map_prints_its_numbers_where_they_fit():
    few = hk.analyze([[0.0], [1], [3], [7]], ["A", "B", "A", "A"], n_neighbors=2)
    many = hk.analyze(np.arange(120.0)[:, None], np.arange(120) // 2, n_neighbors=2)

    texts = [hk.plots.class_to_class(each, Figure().add_subplot()).texts for each in (few, many)]

    assert [text.get_text() for text in texts[0]] == ["50", "100", "50", "0"] and not texts[1]


def test_many_data_sets_and_scores_lead_with_two_tables():
    result = made_up_comparison(means={str(n): [0.7, 0.8, 0.9] for n in range(6)})
    result.scores["mcc"] = result.scores["kappa"] = result.scores["accuracy"]
    result.settings["scoring"] += ["mcc", "kappa"]

    html = result.render("html")

    assert html.count("<table>") == 3 * (3 + 6)
    leading = Page(html[: html.index("<details")])
    assert [tag for tag, _ in leading.tags].count("table") == 2
    assert html.count('<details class="section">') == 3
