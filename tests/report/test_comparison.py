import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ShuffleSplit
from sklearn.naive_bayes import GaussianNB

import hubkit as hk
from hubkit.datasets.formats._delimited import EXACT_FLOATS
from tests.report.samples import Page, made_up_comparison

FORMATS = ["table", "csv", "json", "markdown", "latex", "html"]


def words(text):
    return " ".join(text.split())


def test_each_format_shows_the_means_the_best_and_both_marks(made_up):
    assert "first 70.0 80.0 + 90.0 *+^ second 60.0 * 60.0 * 50.0 -v" in words(str(made_up))
    assert "| first | 70.0 | 80.0 + | **90.0** +↑ |" in made_up.render("markdown")
    assert "| second | **60.0** | **60.0** | 50.0 -↓ |" in made_up.render("markdown")
    latex = made_up.render("latex")
    assert r"first & 70.0 & 80.0\rlap{$^{+}$} & \textbf{90.0}\rlap{$^{+\uparrow}$} \\" in latex
    assert all(rule in latex for rule in (r"\toprule", r"\midrule", r"\bottomrule"))
    rows = [[cell.strip() for cell in row] for row in Page(made_up._repr_html_()).rows]
    assert ["second", "60.0", "60.0", "50.0−↓"] in rows


def test_details_hold_the_corrected_interval_and_test(made_up):
    # hiknn's folds are 0.80 ± 0.01, and knn's differ from them by 0.10 ± 0.02.
    error = np.sqrt((1 / 10 + 1 / 9) * 10 / 9)
    reach = 2.262157 * error

    assert (
        f"hiknn 80.0 {80 - reach:.1f} to {80 + reach:.1f} +10.0 + "
        f"+{10 - 2 * reach:.1f} to +{10 + 2 * reach:.1f} <0.001"
    ) in words(str(made_up))


def test_findings_name_the_winner_and_each_significant_difference():
    text = words(str(made_up_comparison(means={"only": [0.7, 0.8, 0.6]})))

    assert "On only, hiknn has the highest accuracy, 80.0%" in text
    assert "majority class gives 55.0%" in text
    assert (
        "better than the baseline, knn: hiknn (+10.0 points). Significantly worse: whiknn" in text
    )
    assert "significantly hurts hiknn (-20.0 points)" in text


def test_a_tie_names_no_single_winner():
    text = words(str(made_up_comparison(means={"only": [0.7, 0.7, 0.6]})))

    assert "knn and hiknn share the highest accuracy" in text
    assert "No method is significantly better" in text


def test_ranks_count_each_methods_own_wins():
    means = {name: [0.9, 0.8, 0.7] for name in "abc"} | {"d": [0.8, 0.9, 0.8]}
    text = made_up_comparison(means=means).render("markdown")

    assert "| knn | **1.38** |  |  |" in text
    assert "| hiknn | 1.75 | 1/0/3 |" in text
    assert "| whiknn | 2.88 | 0/1/3 |" in text


def test_a_sweep_has_a_row_for_each_k_and_is_ranked_at_one():
    sweep = made_up_comparison(ks=(2, 3, 4))

    assert "| first | 4 | 68.0 | 78.0 + | **88.0** +↑ |" in sweep.render("markdown")
    assert "k = 2 to 4" in str(sweep) and "optimistic" in str(sweep)
    assert "over 2 data sets at k = 4" in str(sweep)
    assert "over 2 data sets at k = 3" in sweep.render(at_k=3)
    assert "At one k or more, significantly better than the baseline, knn: " in words(str(sweep))
    assert "k = 5 to 25 in steps of 5;" in words(str(made_up_comparison(ks=range(5, 26, 5))))


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_names_the_metric_and_the_recall(format):
    text = made_up_comparison(backend="faiss", recall=0.937).render(format)

    assert "chebyshev" in text and "0.937" in text and "faiss" in text


def test_an_imperfect_recall_is_never_shown_as_one():
    assert "recall 0.999" in words(str(made_up_comparison(backend="faiss", recall=0.9998)))


def test_csv_keeps_every_digit_and_adds_the_bayesian_test(made_up):
    text = made_up.render("csv", rope=0.09)
    table = pd.read_csv(io.StringIO(text), **EXACT_FLOATS)
    test = made_up.bayesian_test("hiknn", "knn", dataset="first", rope=0.09)

    assert table["mean"].tolist() == made_up.summary()["mean"].tolist()
    assert table["mark"].fillna("").tolist() == ["", "better", "better", "", "", "worse"]
    assert table.loc[1, ["p_better", "p_equivalent", "p_worse"]].tolist() == [
        test.p_better,
        test.p_equivalent,
        test.p_worse,
    ]
    assert f"first hiknn 5 knn {test.p_better:.3f}" in words(made_up.render(rope=0.09))


def test_json_has_null_for_a_test_that_was_not_made(made_up):
    record = json.loads(made_up.render("json"), parse_constant=pytest.fail)

    assert record["summary"][0]["pvalue"] is None
    assert record["rankings"][0]["mean_ranks"] == {"hiknn": 1.75, "whiknn": 2.0, "knn": 2.25}


@pytest.mark.slow
@pytest.mark.parametrize("columns", [50, 80, 120])
def test_tables_fit_the_terminal_and_lose_no_number(made_up, columns, monkeypatch):
    def numbers():
        return sorted(re.findall(r"\d+\.\d+", str(made_up)))

    monkeypatch.setenv("COLUMNS", "500")
    everything = numbers()
    monkeypatch.setenv("COLUMNS", str(columns))

    assert max(map(len, str(made_up).splitlines())) <= columns
    assert numbers() == everything


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "pdf"}, "format must be one of"),
        ({"alpah": 0.1}, "got 'alpah'"),
        ({"baseline": "svm"}, "baseline must be one of knn"),
        ({"rope": 1}, "0.01 is a point"),
        ({"at_k": 7}, "no method runs at that k"),
        ({"confusion": True}, "keep_predictions"),
    ],
)
def test_a_bad_option_is_refused(made_up, options, message):
    with pytest.raises(ValueError, match=message):
        made_up.render(**options)


@pytest.mark.slow
@pytest.mark.parametrize(
    "keywords",
    [
        {"methods": ["knn"]},
        {"methods": [GaussianNB()]},
        {"methods": ["knn", GaussianNB()], "n_neighbors": [1, 3], "scoring": ["mcc", "auc"]},
        {"methods": ["knn", "frnn-owa"], "cv": ShuffleSplit(1, random_state=0)},
        {"methods": ["knn", GaussianNB()], "n_neighbors": "auto"},
    ],
)
@pytest.mark.parametrize("data", [["iris"], ["iris", "wine"]])
def test_unusual_comparisons_show_no_missing_value(data, keywords, tmp_path):
    result = hk.compare(data, n_splits=2, n_repeats=1, keep_predictions=True, **keywords)
    options = {"rope": 0.01, "confusion": True, "details": True}
    result.report(tmp_path / "page.html", **options)
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8")).text

    for text in (page, result.render(**options), result.render("csv", **options)):
        assert not re.search(r"\b(nan|NaN|NA)\b", text)
    assert json.loads(result.render("json", **options), parse_constant=pytest.fail)["summary"]


def test_the_code_on_the_page_repeats_the_run(tmp_path):
    data = hk.load("wine")
    result = hk.compare(
        data,
        {"mine": "dw-knn", "other": ("h-fnn", {"theta": 2}), "fixed": hk.HIKNNClassifier(7)},
        n_neighbors=[3, 4],
        metric=hk.Minkowski(3),
        scale="minmax",
        n_splits=3,
        n_repeats=1,
        label_noise=0.2,
        random_state=4,
    )
    result.report(tmp_path / "page.html")
    page = Page((tmp_path / "page.html").read_text(encoding="utf-8")).text
    namespace = {"data": data}

    exec(re.search(r"import hubkit.*?\n\)", page, re.DOTALL)[0], namespace)

    pd.testing.assert_frame_equal(namespace["result"].scores, result.scores)
