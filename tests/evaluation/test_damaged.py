"""A saved comparison that has lost something is refused, and not summarised."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import hubkit as hk
from tests.evaluation.naive import tied_data

TABLES = ("scores", "datasets", "choices", "predictions", "pooled_scores", "reordered_scores")


@pytest.fixture(scope="module")
def text():
    X, y = tied_data()
    rare = np.where(np.arange(len(y)) < 2, "rare", y.astype(str))
    with warnings.catch_warnings(action="ignore"):
        result = hk.compare(
            {"rare": (X, rare), "plain": (X, y)},
            ["knn", ("hiknn", {"n_neighbors": "auto"})],
            n_splits=3,
            n_repeats=2,
            scoring=["accuracy", "f1_macro"],
            keep_predictions=True,
        )
    assert all(getattr(result, name) is not None for name in TABLES)
    return result.to_json()


@pytest.fixture
def load(tmp_path):
    def load(document):
        (tmp_path / "run.json").write_text(json.dumps(document))
        return hk.Comparison.load(tmp_path / "run.json")

    return load


def with_rows(document, table, choose):
    for column in document[table].values():
        column["values"] = choose(column["values"])
    return document


def test_the_whole_file_opens_in_any_order_of_rows(text, load):
    assert load(json.loads(text)).to_json() == text
    assert len(load(with_rows(json.loads(text), "scores", lambda rows: rows[::-1])).scores) == 24


@pytest.mark.slow
@pytest.mark.parametrize("table", TABLES)
def test_a_lost_row_is_noticed(text, load, table):
    with pytest.raises(ValueError, match="is damaged"):
        load(with_rows(json.loads(text), table, lambda rows: rows[:-1]))


@pytest.mark.parametrize("table", ["scores", "datasets", "predictions"])
@pytest.mark.parametrize("choose", [lambda rows: rows[:-1], lambda rows: [*rows[:-1], rows[0]]])
def test_the_first_format_needs_no_count_of_rows(load, table, choose):
    document = json.loads((Path(__file__).parent / "comparison-v1.json").read_text())
    if table == "datasets":
        choose = lambda rows: rows * 2  # noqa: E731

    with pytest.raises(ValueError, match="is damaged"):
        load(with_rows(document, table, choose))


@pytest.mark.parametrize("is_lost", [True, False])
@pytest.mark.parametrize(
    "table, column",
    [
        ("scores", "f1_macro"),
        ("scores", "fold"),
        ("datasets", "test_train_ratio"),
        ("datasets", "cv"),
        ("choices", "method"),
        ("predictions", "predicted"),
        ("pooled_scores", "f1_macro"),
        ("reordered_scores", "order"),
    ],
)
def test_a_lost_column_or_value_is_noticed(text, load, table, column, is_lost):
    document = json.loads(text)
    if is_lost:
        del document[table][column]
    else:
        document[table][column]["values"][0] = None

    with pytest.raises(ValueError, match="is damaged"):
        load(document)
