import dataclasses
import io
import json

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit.datasets.formats._delimited import EXACT_FLOATS

# N_2 = (2, 3, 3, 0), of which bad: (1, 3, 1, 0).
POINTS, LABELS = np.array([[0.0], [1], [3], [7]]), ["A", "B", "A", "A"]


@pytest.fixture
def small():
    return hk.analyze(POINTS, LABELS, n_neighbors=2)


def test_measures_stand_beside_their_chance_values(small):
    text = " ".join(str(small).split())

    assert f"skewness -0.82 {small.chance['skewness']:.2f}" in text
    assert "bad_hubness 62.5% 50.0%" in text and "antihub_occurrence 25.0%" in text
    assert "| neighbour / query | A | B |" in small.render("markdown")
    assert "| A | 3 | 2 |\n| B | 3 | 0 |" in small.render("markdown")


def test_csv_and_json_hold_the_measures_unrounded(small):
    table = pd.read_csv(io.StringIO(small.render("csv")), **EXACT_FLOATS)
    record = json.loads(small.render("json"))

    assert table.set_index("measure")["observed"].to_dict() == small.measures == record["measures"]
    assert table.set_index("measure")["chance"].to_dict() == small.chance == record["chance"]
    assert record["class_to_class"]["counts"] == [[3, 2], [3, 0]]


@pytest.mark.parametrize("format", ["table", "csv", "json", "markdown", "latex", "html"])
@pytest.mark.parametrize("kind", ["analysis", "audit"])
def test_every_format_names_the_metric_and_the_recall(awkward_results, kind, format):
    search = {"metric": "canberra", "backend": "faiss", "recall": 0.937}
    result = dataclasses.replace(awkward_results[kind], **search)

    assert "canberra" in result.render(format) and "0.937" in result.render(format)


@pytest.mark.parametrize("kind", ["analysis", "audit"])
def test_an_exact_search_is_called_so(awkward_results, kind):
    assert "exact search" in str(awkward_results[kind])


def test_a_graph_from_elsewhere_says_what_is_unknown(tmp_path):
    analysis = hk.analyze(hk.NeighborGraph.from_arrays(np.array([[1], [0], [1]])))
    analysis.report(tmp_path / "page.html")

    assert "Metric: unknown; search recall unknown" in str(analysis)
    assert "Metric: unknown" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_hubness_is_graded_against_chance(awkward_results):
    rng = np.random.default_rng(0)
    lists = np.array([rng.choice(50_000, 10, replace=False) for _ in range(200)])
    random = hk.analyze(hk.NeighborGraph.from_arrays(lists, n_items=50_000))

    assert random.measures["skewness"] > 4
    assert "little or no hubness" in str(random)
    assert "strong hubness" in str(awkward_results["analysis"])


@pytest.mark.parametrize("format", ["table", "markdown", "json", "html"])
def test_hubness_that_ties_made_is_shown_beside_the_figure_without_them(format):
    with pytest.warns(hk.HubkitWarning, match="inside a tie"):
        tied = hk.analyze(np.random.default_rng(0).integers(3, size=(3000, 6)))
    text = " ".join(dataclasses.replace(tied, notes=[]).render(format).split())

    assert tied.measures["skewness"] > 1.5 and tied.random_tie_skewness < 0.5
    assert f"broken at random it is {tied.random_tie_skewness:.2f}" in text


@pytest.mark.parametrize("kind", ["analysis", "audit"])
def test_json_leaves_out_no_single_value_of_a_result(awkward_results, kind):
    result = awkward_results[kind]
    single = {key for key, value in vars(result).items() if np.isscalar(value) or value is None}

    assert single - {"_votes"} <= set(json.loads(result.render("json")))


def test_a_wrong_option_is_answered_with_the_documented_ones(small):
    with pytest.raises(ValueError, match="hubs.*suspects") as error:
        small.render(command="hubkit")

    assert "origin" not in str(error.value)


def test_many_classes_give_the_largest_pairs_and_no_matrix():
    X = np.arange(200.0)[:, None] ** 1.5
    text = hk.analyze(X, np.arange(200) // 2, n_neighbors=2).render("markdown")

    assert "| neighbour | query | count |" in text and text.count("\n") < 80


def test_suspects_are_listed_on_request(small):
    assert "Suspect" not in str(small)
    assert "| 1 | B | A |" in small.render("markdown", suspects=1)


def test_an_audit_names_its_hubs_and_ends_with_advice_and_code(awkward_results):
    audit = awkward_results["audit"]
    text = str(audit)

    assert text.endswith(audit.code) and "Advice: " in text
    assert len(json.loads(audit.render("json"))["hubs"]) == len(audit.hubs) > 0
    assert f"csls {audit.trials.set_index('reduction').overlap['csls']:.3f}" in " ".join(
        text.split()
    )
