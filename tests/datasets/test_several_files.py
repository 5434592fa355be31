import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import hubkit as hk
from hubkit.datasets._stream import load_for_prediction

TRAIN = "id,x,colour,class\nr1,1.5,red,a\nr2,2.5,green,1\nr3,3.5,blue,a\nr4,4.5,red,1\n"


def test_folder(frame, write, tmp_path):
    for name in ("b.csv", "a.csv", "a.data"):
        write(frame.to_csv(index=False), name)
    for name in ("README.md", "a.names", ".hidden", "out.html"):
        write("words", name)

    assert [data.name for data in hk.load(tmp_path)] == ["a.csv", "a.data", "b"]
    write("x,class\n1\n2,a\n3,a\n", "bad1.csv"), write("", "bad2.csv")
    with pytest.raises(ValueError, match="bad1.csv: line 2 .* bad2.csv: the file is empty"):
        hk.load(tmp_path)


def test_keel_folds_are_one_data_set(write, tmp_path):
    rng = np.random.default_rng(0)
    rows = np.c_[rng.integers(0, 3, (66, 2)), rng.integers(1, 3, 66)]  # with many duplicates
    header = "@relation r\n@attribute a real\n@attribute b real\n@attribute c {1,2}\n@data\n"
    folds = [
        (rng.permutation(a), b) for a, b in KFold(11, shuffle=True, random_state=0).split(rows)
    ]
    for number, fold in enumerate(folds, 1):
        for part, chosen in zip(("tra", "tst"), fold, strict=True):
            text = "".join(f"{a}, {b}, {c}\n" for a, b, c in rows[chosen])
            last = write(header + text, f"toy/toy-11-{number}{part}.dat")

    for data in (*hk.load(tmp_path), *hk.load(tmp_path / "toy"), hk.load(last)):
        assert (data.name, len(data.y)) == ("toy-11", 66)
        assert sorted(np.concatenate([test for _, test in data.splits])) == list(range(66))
        for split, fold in zip(data.splits, folds, strict=True):
            assert sorted(np.concatenate(split)) == list(range(66))
            for ours, theirs in zip(split, fold, strict=True):
                assert np.c_[data.X, data.y][ours].tolist() == rows[theirs].tolist()
    last.unlink()
    with pytest.raises(ValueError, match="toy-11-11tra.dat: its tst file is missing"):
        hk.load(tmp_path)


def test_a_test_file_shares_the_encoding(write):
    test = write("class;Colour;x\n1;pink;5,5\n1;red;6,5\n", "test.csv")

    data = hk.load(write(TRAIN), test=test)

    assert data.feature_names == ["x", "colour=blue", "colour=green", "colour=red", "colour=pink"]
    assert data.X[3:].tolist() == [[4.5, 0, 0, 0.5, 0], [5.5, 0, 0, 0, 0.5], [6.5, 0, 0, 0.5, 0]]
    assert data.y.tolist() == ["a", "1", "a", "1", "1", "1"]
    assert [[part.tolist() for part in split] for split in data.splits] == [[[0, 1, 2, 3], [4, 5]]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,class\n1,a\n", "lacks the training file's column 'colour'"),
        ("x,colour\n1,red\n", "no label column"),
        ("1,2,3,4,5\n", "it has 5 columns"),
        ("x,colour,class\n1,red,a\nbig,red,a\n2,red,a\n3,red,a\n", "line 3: 'big'"),
    ],
)
def test_a_test_file_that_does_not_fit(text, message, write):
    with pytest.raises(ValueError, match=f"^test.csv: .*{message}"):
        hk.load(write(TRAIN), test=write(text, "test.csv"))


def test_a_spreadsheet_s_capitals_are_the_same_category_but_another_label(write):
    train = write("flag,class\nTrue,yes\nFalse,no\n")

    with pytest.warns(hk.HubkitWarning, match="only the test file has the label 'NO'"):
        data = hk.load(train, test=write("flag,class\nTRUE,yes\nFALSE,NO\n", "test.csv"))

    assert data.X.tolist() == [[1], [0], [1], [0]]


def test_a_row_of_totals_is_not_predicted(write):
    _, chunks = load_for_prediction(write(TRAIN), write(TRAIN + "Total,12,,\n", "test.csv"))

    with pytest.raises(ValueError, match="line 6: the row 'Total'"):
        list(chunks)


def test_svmlight_files_share_their_indices(write):
    data = hk.load(write("1 1:1\n2 2:2\n", "train"), test=write("1 0:5 3:3\n", "test"))

    assert data.X.toarray().tolist() == [[0, 1, 0, 0], [0, 0, 2, 0], [5, 0, 0, 3]]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("columns", ["id x colour class", "id x colour", "x colour"])
def test_chunks_have_the_training_encoding(columns, header, write, small_blocks):
    n = np.arange(1500)
    test = pd.DataFrame({"id": [f"t{i}" for i in n], "x": n / 8, "colour": "green", "class": 1})
    path = write(test[columns.split()].to_csv(index=False, header=header), "test.csv")

    chunks = list(load_for_prediction(write(TRAIN), path, chunk_rows=64)[1])

    assert max(len(chunk.X) for chunk in chunks) == 64
    assert np.vstack([c.X for c in chunks]).tolist() == [[i / 8, 0, 0.5, 0] for i in n]
    last = chunks[-1]
    assert (last.y[-1] == "1") if "class" in columns else (last.y is None)
    assert (last.ids[-1] == "t1499") if "id" in columns else (last.ids is None)


def test_chunks_with_new_values_and_blank_labels(write):
    test = write("x,colour,class\n1,pink,?\n2,?,?\n", "test.csv")

    with pytest.warns(hk.HubkitWarning, match="'pink'"):
        (chunk,) = load_for_prediction(write(TRAIN), test)[1]

    np.testing.assert_array_equal(chunk.X, [[1, 0, 0, 0], [2, np.nan, np.nan, np.nan]])
    assert chunk.y is None


def test_chunks_of_npy_and_svmlight(frame, write, tmp_path):
    X = np.arange(15, dtype=np.float32).reshape(5, 3)
    np.save(tmp_path / "test.npy", X)
    train = write("1 1:1 3:1\n2 2:2\n", "train")

    _, arrays = load_for_prediction(write(frame.to_csv()), tmp_path / "test.npy", chunk_rows=2)
    _, rows = load_for_prediction(train, write("2:7\n1:1 9:4\n", "test"))

    assert [chunk.X.tolist() for chunk in arrays] == [X[at : at + 2].tolist() for at in (0, 2, 4)]
    with pytest.warns(hk.HubkitWarning, match="Features after 3"):
        assert next(rows).X.toarray().tolist() == [[0, 7, 0], [1, 0, 0]]


@pytest.mark.slow
def test_memory_does_not_grow_with_the_test_file(frame, write, monkeypatch):
    monkeypatch.setattr("hubkit.datasets._open.BLOCK_CHARACTERS", 2**17)
    train, rows = write(frame.to_csv(index=False)), frame.to_csv(index=False, header=False)

    def peak(repeats):
        _, chunks = load_for_prediction(train, write(rows * repeats, "test.csv"))
        tracemalloc.start()
        assert sum(len(chunk.X) for chunk in chunks) == 30 * repeats
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    assert peak(12_000) < 1.3 * peak(2000)
