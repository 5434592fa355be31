import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hubkit.retrieval._truth import RowNames, read_truth

ITEMS = np.array(["NA", "b, c", "007", "d"])


def pairs(truth, item_ids=ITEMS, query_ids=None):
    queries, items = (
        RowNames("query", query_ids, 3, "query_ids"),
        RowNames("item", item_ids, 4, "ids"),
    )
    return read_truth(truth, queries, items).pairs.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "0,NA\n2,007\n",
        "query,item\r\n0, NA\r\n\r\n2,007",
        "\ufeff0;NA\n2;007\n",
        'query,item,relevance\n0,NA,2\n1,"b, c",0\n2,007,1\n',
        "query-id\tcorpus-id\tscore\n0\tNA\t1\n2\t007\t1\n",
        "0 0 NA 1\n1 0 elsewhere 0\n1 0 d -1\n2  0  007  3\n",
        "0\tQ0\tNA\t1\n2\tQ0\t007\t1\n",
        "0.0e+00,NA\n2.0e+00,007\n",
        "0.00E+00,NA\n2.00E+00,007\n",
        ",,\nquery,item,score\n0,NA,1\n,,\n2,007,1\n,,\n",
    ],
)
def test_files(tmp_path, text):
    (tmp_path / "truth").write_bytes(text.encode())

    assert pairs(tmp_path / "truth") == [[0, 0], [2, 2]]


@pytest.mark.parametrize(
    "truth",
    [
        [(0, 1), (2, 3)],
        zip([0, 2], [1, 3], strict=True),
        np.array([[0.0, 1, 1], [1, 1, 0], [2, 3, 0.5]]),
        pd.DataFrame({"query": [0, 2], "item": ["b", "d"]}),
        pd.Series({0: "b", 2: "d"}),
        sparse.csr_matrix(([1, 1], ([0, 2], [1, 3]))),
        {0: "b", 1: [], 2: {3}},
        {"0": {"b": 1, "c": 0}, "2": {"d": 2}},
    ],
)
def test_objects(truth):
    assert pairs(truth, np.array(list("abcd"))) == [[0, 1], [2, 3]]


@pytest.mark.parametrize(
    "columns",
    [
        {"item": [1, 2], "query": [0, 1]},
        {"doc_id": [1, 2, 0], "relevance": [1, 1, 0], "Query ID": [0, 1, 2]},
        {"qid": [0, 1], "iteration": [0, 0], "docno": [1, 2], "rel": [2, 1]},
        {"a": [0, 1], "b": [1, 2]},
    ],
)
@pytest.mark.parametrize("index", [False, True])
def test_headings_tell_the_columns_apart(tmp_path, columns, index):
    pd.DataFrame(columns).to_csv(tmp_path / "truth.csv", index=index)

    for truth in (tmp_path / "truth.csv", pd.read_csv(tmp_path / "truth.csv")):
        assert pairs(truth, None) == [[0, 1], [1, 2]]


def test_what_numpy_saves(tmp_path):
    expected = [[0, 3], [1, 0], [2, 1]]
    for truth in (expected, [3, 0, 1]):
        np.save(tmp_path / "truth.npy", truth)
        np.savetxt(tmp_path / "truth.csv", truth, delimiter=",")

        for given in (truth, tmp_path / "truth.npy", tmp_path / "truth.csv"):
            assert pairs(given, None) == expected


def test_it_does_not_matter_how_accents_are_stored():
    ids = np.array(["a", "caf\u00e9", "nai\u0308ve", "d"])

    assert pairs([(0, "cafe\u0301"), (1, "na\u00efve")], ids) == [[0, 1], [1, 2]]


def test_numeric_ids_are_never_taken_for_row_numbers():
    ids = np.array([4, 3, 2, 1])

    assert pairs([(0, 1)], ids) == [[0, 3]]
    with pytest.raises(ValueError, match="'0', which is not one of ids"):
        pairs([(0, 0)], ids)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3,d\n", "'3', which is not a row number from 0 to 2"),
        ("0,typo\n1,d\n", "'typo'"),
        ("7,9\n1,d\n", "'7'"),
        ("0,d\n1\n", "item ''"),
        ("0,d\n1,d,1,1\n", "line 2"),
        ("0,d,yes\n", "'yes'"),
        ("0\n1\n", "1 column"),
        ("query,item\n", "no pairs"),
        ("", "a pair on each line"),
        (",\n,\n", "a pair on each line"),
    ],
)
def test_faulty_files_are_refused(tmp_path, text, message):
    (tmp_path / "truth").write_text(text)

    with pytest.raises(ValueError, match=message):
        pairs(tmp_path / "truth")


def test_an_ambiguous_id_is_refused():
    with pytest.raises(ValueError, match="several rows"):
        pairs([(0, "a")], np.array(list("aabc")))
