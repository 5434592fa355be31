import gzip

import numpy as np
import pytest

import hubkit as hk
from hubkit.datasets import load_for_prediction, load_with_queries

HEAD = "# A comment\n@problemName waves\n@classLabel true up Down\n"
PLAIN = HEAD + "@univariate true\n@equalLength true\n@seriesLength 3\n@data\n"


def ucr(labels, seed=0, width=5):
    values = np.random.default_rng(seed).normal(size=(len(labels), width)).round(3)
    rows = [[label, *row] for label, row in zip(labels, values.tolist(), strict=True)]
    return values, "".join("\t".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("save", "name"),
    [
        (str, "a.ts"),
        (str, "a.txt"),
        (lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"), "a.TS"),
        (lambda text: text.replace("#", "%").replace("@data", "@DATA").rstrip(), "a.ts"),
        (lambda text: text.encode("utf-16"), "a.ts"),
        (lambda text: gzip.compress(text.encode()), "a.ts.gz"),
    ],
)
def test_ts_as_people_save_it(write, save, name):
    data = hk.load(write(save(PLAIN + "1,2.5,-3e-1:up\n4, ?,6 : Down\n"), name))
    np.testing.assert_array_equal(data.X, [[1, 2.5, -0.3], [4, np.nan, 6]])
    assert data.y.tolist() == ["up", "Down"]
    assert "2 series of 3 steps, 2 classes" in data.notes
    assert "1 missing value" in data.notes


def test_channels_and_unequal_lengths(write):
    equal = hk.load(write(HEAD + "@data\n1,2:3,4:up\n5,6:7,8:Down\n", "a.ts"))
    assert equal.X.tolist() == [[[1, 2], [3, 4]], [[5, 6], [7, 8]]]
    ragged = hk.load(write(HEAD + "@data\n1,2:3,4:up\n5,?:7,?:Down\n", "b.ts"))
    assert [each.tolist() for each in ragged.X] == [[[1, 2], [3, 4]], [[5], [7]]]
    assert "2 series of 1 to 2 steps in 2 channels" in repr(ragged)


def test_targets_or_no_labels(write):
    targets = hk.load(write("@problemName a\n@targetLabel true\n@data\n1,2:0.5\n3,4:7\n", "a.ts"))
    assert targets.y.tolist() == [0.5, 7]
    bare = hk.load(write("@problemName a\n@classLabel false\n@data\n1,2\n3,4\n", "b.ts"))
    assert bare.y is None
    assert bare.X.tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "1,2,3:up\n1,2:up\n", "line 9 has 2 steps, not 3"),
        (PLAIN + "1,2,3:up\n1,2", "line 9 .* cut short"),
        (PLAIN + "1,2,3:Do", "line 8 ends in 'Do'"),
        (PLAIN + "1,x,3:up\n", "line 8: 'x' is not a number"),
        (PLAIN + "1,inf,3:up\n", "line 8 has an infinite"),
        (PLAIN + ":up\n", "line 8 has an empty series"),
        (PLAIN, "no rows"),
        (HEAD + "@data\n1:2:up\n1:up\n", "line 6 has 1 channel, not 2"),
        (HEAD + "@data\n1,2:2:up\n", "channels in line 5 differ"),
        (HEAD + "@timeStamps true\n@data\n(0,1),(1,2):up\n", "time stamps"),
        ("import a from 'b'\n", "line 1 comes before @data"),
    ],
)
def test_a_faulty_ts_file_is_named(write, text, message):
    with pytest.raises(ValueError, match=f"a.ts: .*{message}"):
        hk.load(write(text, "a.ts"))


def test_a_folder_pairs_training_and_test_files(write, tmp_path):
    train, text = ucr([1, 1, 2, -1])
    write(text, "Leaf/Leaf_TRAIN.tsv")
    test, text = ucr([2, 1], seed=1)
    write(gzip.compress(text.encode()), "Leaf/Leaf_TEST.tsv.gz")
    write(HEAD + "@data\n1,2:up\n3,4:Down\n", "a_b_TRAIN.ts")
    write(HEAD + "@data\n5,6,7:up\n", "a_b_TEST.ts")
    write(HEAD + "@data\n1,2:up\n", "lone_TRAIN.ts")
    leaf, ragged, lone = hk.load(tmp_path)
    assert [leaf.name, ragged.name, lone.name] == ["Leaf", "a_b", "lone_TRAIN"]
    assert np.array_equal(leaf.X, np.vstack([train, test]))
    assert leaf.y.tolist() == [1, 1, 2, -1, 2, 1]
    assert [rows.tolist() for rows in leaf.splits[0]] == [[0, 1, 2, 3], [4, 5]]
    assert [each.tolist() for each in ragged.X] == [[1, 2], [3, 4], [5, 6, 7]]
    assert lone.splits is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\t0.5\t#DIV/0!\t2.5\n2\t1\t2\t3.5\n", "line 1: '#DIV/0!' is not a number"),
        ("1\t0.5\t1\t2.5\n2\t1\tinf\t3.5\n", "line 2 has an infinite value"),
        ("1\t0.5\t1\t2.5\n2\t1\t2.5", "line 2 is cut short"),
    ],
)
def test_a_faulty_ucr_file_is_named(write, text, message):
    with pytest.raises(ValueError, match=message):
        hk.load(write(text, "a_TRAIN.tsv"))


def test_series_that_all_end_at_zero_do_not_end_in_a_label(write, tmp_path):
    for part in ("TRAIN", "TEST"):
        write(ucr([1, 2] * 3)[1].replace("\n", "\t0.0\n"), f"a_{part}.tsv")
    (data,) = hk.load(tmp_path)
    assert data.y.tolist() == [1, 2] * 6
    assert data.X.shape == (12, 6)


def test_ucr_padding_is_dropped(write, tmp_path):
    write("1\t0.5\t2\tNaN\tNaN\n2\t0.25\tNaN\tNaN\tNaN\n", "a_TRAIN.tsv")
    write("1\t1\t2\t3\t4\n", "a_TEST.tsv")
    (data,) = hk.load(tmp_path)
    assert [each.tolist() for each in data.X] == [[0.5, 2], [0.25], [1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("suffix", "text", "options"),
    [
        ("tsv", "class\ta\tb\n" + ucr([1, 2] * 6, width=2)[1], {}),
        ("tsv", "".join(f"{i / 7}\t{i / 3}\t{i % 2}\n" for i in range(1, 13)), {}),
        ("tsv", "".join(f"{i % 5}\t{i % 3}\t{i % 2}\n" for i in range(1, 13)), {}),
        ("tsv", "class\t1\t2\t3\t4\t5\n" + ucr([1, 2] * 6)[1], {}),
        ("tsv", ucr([1, 2] * 6)[1].replace("\n", "\tclay\t0.5\n"), {"label": 1}),
        ("tsv", ucr([1, 2] * 6)[1], {"ids": False, "label": 1}),
        ("csv", ucr([1, 2] * 6)[1].replace("\t", ","), {"label": 1}),
    ],
)
def test_other_tables_stay_two_data_sets(write, tmp_path, suffix, text, options):
    for part in ("TRAIN", "TEST"):
        write(text, f"a_{part}.{suffix}")
    found = hk.load(tmp_path, **options)
    assert [(data.name, len(set(data.y))) for data in found] == [("a_TEST", 2), ("a_TRAIN", 2)]


def test_test_rows_come_in_blocks(write, monkeypatch):
    monkeypatch.setattr("hubkit.datasets.formats._time_series._BLOCK_VALUES", 4)
    train = write(HEAD + "@data\n1,2:up\n3,4:Down\n", "a.ts")
    test = write(HEAD + "@data\n1,2:up\n3,4:up\n5:Down\n6,7,8:up\n9:up\n", "b.ts")
    chunks = load_for_prediction(train, test)[1]
    assert [chunk.y.tolist() for chunk in chunks] == [["up", "up"], ["Down", "up"], ["up"]]
    queries = load_with_queries(train, test, None, None)[1]
    assert [each.tolist() for each in queries.X] == [[1, 2], [3, 4], [5], [6, 7, 8], [9]]


def test_a_test_file_must_have_the_same_channels(write):
    train = write(HEAD + "@data\n1,2:up\n3,4:Down\n", "a.ts")
    with pytest.raises(ValueError, match=r"b\.ts: it has 2 channels, but training has 1"):
        hk.load(train, test=write(HEAD + "@data\n1:2:up\n", "b.ts"))
    with pytest.raises(ValueError, match="no columns"):
        hk.load(train, drop=1)
