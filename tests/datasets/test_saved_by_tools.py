"""Files as pandas, R, Weka and others really write them."""

import numpy as np
import pandas as pd
import pytest
from scipy import io

import hubkit as hk
from hubkit.datasets._stream import load_for_prediction

RNG = np.random.default_rng(1)
FRACTIONS = RNG.normal(size=(60, 4)).round(3)
COUNTS = RNG.integers(0, 16, (60, 4))
Y = np.repeat([0, 1, 2], 20)
KEPT = np.sort(RNG.choice(200, 60, replace=False))  # the index of a filtered frame
SAMPLES = [f"s{n}" for n in range(60)]
both_kinds = pytest.mark.parametrize("X", [FRACTIONS, COUNTS], ids=["fractions", "counts"])


def table(X=FRACTIONS):
    return pd.DataFrame(X, columns=list("abcd")).assign(kind=Y)


def check(data, X=FRACTIONS, y=Y):
    np.testing.assert_array_equal(data.X, X)
    assert data.y is None if y is None else data.y.tolist() == list(y)


SAVED = {
    "concat": lambda f: f.set_axis([0, 1, 2, 3, 0], axis=1).to_csv(index=False),
    "concat and index": lambda f: f.set_axis([0, 1, 2, 3, 0], axis=1).to_csv(),
    "columns from 1": lambda f: f.set_axis(range(1, 6), axis=1).to_csv(index=False),
    "R, numbered columns": lambda f: (
        f.set_axis(range(5), axis=1).set_axis(SAMPLES).to_csv(sep="\t", index_label=False)
    ),
    "R's X": lambda f: f.set_axis(KEPT).reset_index(names="X").to_csv(),
    "readr's ...1": lambda f: f.set_axis(KEPT[::-1]).to_csv(index_label="...1"),
    "serial number": lambda f: f.set_axis(KEPT).to_csv(index_label="Sl. No."),
    "shuffled index, no header": lambda f: f.set_axis(KEPT[::-1]).to_csv(header=False),
    "index that starts again": lambda f: (
        f.set_axis([*range(20)] * 3).reset_index().to_csv(index=False)
    ),
    "the same with no header": lambda f: f.set_axis([*range(25), *range(35)]).to_csv(header=False),
    "two index levels": lambda f: f.set_axis(pd.MultiIndex.from_arrays([Y, KEPT % 7])).to_csv(),
    "id with a gap": lambda f: f.set_axis([np.nan, *KEPT[1:]]).to_csv(index_label="id"),
    "closing remark": lambda f: f.to_csv(index=False) + "#end\n",
}


@both_kinds
@pytest.mark.parametrize("variant", SAVED)
def test_no_header_becomes_a_row_and_no_index_a_feature(variant, X, write):
    check(hk.load(write(SAVED[variant](table(X)))), X)


@pytest.mark.parametrize(
    "X",
    [
        np.arange(100).reshape(20, 5) + 1,
        np.vstack([np.arange(5), *(RNG.permutation(5) for _ in range(59))]),
        np.vstack([np.full(4, np.nan), FRACTIONS]),
        np.c_[RNG.choice(np.arange(20_000, 90_000), 60, replace=False), FRACTIONS],
    ],
    ids=["counting on", "rankings", "missing first row", "incomes"],
)
def test_data_that_resemble_a_header_or_an_index_are_kept(X, write):
    text = pd.DataFrame(X).to_csv(index=False, header=False, na_rep="NaN")

    check(hk.load(write(text), label=False), X, None)


def test_a_named_column_that_never_repeats_stays_with_a_note(write):
    data = hk.load(write(table().set_axis(KEPT).to_csv(index_label="age")))

    check(data, np.c_[KEPT, FRACTIONS])
    assert "ids='age'" in data.notes


def test_words_under_a_blank_corner_are_names(write):
    frame = pd.DataFrame({"sky": ["grey", "blue"] * 6, "kind": list("aaaaaabbbbbb")})

    assert hk.load(write(frame.to_csv(quoting=2))).feature_names == ["sky=grey"]


def test_a_subject_after_the_label_is_not_taken_for_it(write):
    with pytest.raises(ValueError, match="Pass label='kind'"):
        hk.load(write(table().assign(subject_id=np.arange(60) // 6).to_csv(index=False)))


def test_a_copy_of_the_label_among_the_features_warns(write):
    frame = table().rename(columns={"kind": "target"}).assign(species=np.array(list("wvu"))[Y])

    with pytest.warns(hk.HubkitWarning, match="drop='species'"):
        hk.load(write(frame.to_csv(index=False)))
    with pytest.warns(hk.HubkitWarning, match="drop='target'"):
        hk.load(write(frame.to_csv(index=False)), label="species")


@pytest.mark.parametrize("pattern", ["{}±0.1", "{}D+00", "[{}, 0.5]", "{} (0.2)"])
def test_measurements_in_text_are_not_ids(pattern, write):
    frame = table().assign(a=[pattern.format(x) for x in FRACTIONS[:, 0]])

    with pytest.raises(ValueError, match="line 2: .* column 'a' is not a number"):
        hk.load(write(frame.to_csv(index=False)))


def test_padded_codes_in_the_middle_stay_distinct(write):
    labels = np.repeat(["10", "010", "8"], 20)

    check(hk.load(write(table().assign(kind=labels).to_csv(index=False))), y=labels)


@pytest.mark.parametrize("top", ["", "60 4\n"], ids=["GloVe", "word2vec"])
def test_word_vectors(top, write):
    words = ["the", ",", ".", '"', "-", "#", "1", "2010", *SAMPLES[8:]]
    rows = [" ".join(map(str, [word, *row])) for word, row in zip(words, FRACTIONS, strict=True)]

    data = hk.load(write(top + "\n".join(rows), "vectors.txt"), require_label=False)

    check(data, y=None)
    assert data.ids.tolist() == words


def expression(X=FRACTIONS, samples=SAMPLES, genes="abcd"):
    return pd.DataFrame(X.T, index=list(genes), columns=samples)


EXPRESSION = {
    "GEO": lambda e: (
        '!Series_title\t"x"\n' * 12
        + e.to_csv(sep="\t", index_label="ID_REF")
        + "!series_matrix_table_end\n"
    ),
    "GCT": lambda e: (
        "#1.2\n4\t60\n"
        + e.set_index(pd.Index(list("wxyz")), append=True).to_csv(
            sep="\t", index_label=["Name", "Description"]
        )
    ),
    "index before the genes": lambda e: e.reset_index(names="gene").to_csv(),
    "R": lambda e: e.to_csv(sep="\t", index_label=False),
}


@pytest.mark.parametrize("samples", [SAMPLES, list(KEPT + 100)], ids=["names", "numbers"])
@pytest.mark.parametrize("variant", EXPRESSION)
def test_expression_matrices(variant, samples, write):
    labels = pd.DataFrame({"type": Y}, index=samples)[::-1].to_csv()
    matrix = write(EXPRESSION[variant](expression(samples=samples)))

    data = hk.load(matrix, transpose=True, labels=write(labels, "labels.csv"))

    check(data)
    assert data.feature_names == list("abcd")


def test_the_index_of_a_transposed_parquet_file_names_the_features(tmp_path):
    expression(genes=[5, 9, 3, 77]).to_parquet(tmp_path / "e.parquet")

    data = hk.load(tmp_path / "e.parquet", transpose=True, label=False)

    check(data, y=None)
    assert (data.feature_names, data.ids.tolist()) == (["5", "9", "3", "77"], SAMPLES)


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (SAMPLES, pd.DataFrame({"t": Y}, SAMPLES)[::-1].to_csv(sep=" ", index_label=False)),
        (SAMPLES, pd.DataFrame({"s": SAMPLES, "t": list(map(str, Y))})[::-1].to_csv(quoting=2)),
        (KEPT, pd.Series(Y, KEPT)[::-1].to_csv()),
        (None, pd.Series(Y).to_csv()),
        (None, pd.Series(Y).to_csv(index=False)),
        (None, pd.DataFrame({"t": Y, "n": range(60)}).to_csv(index=False)),
    ],
    ids=["write.table", "write.csv", "Series", "Series by row", "Series alone", "counter last"],
)
def test_label_files(ids, text, write):
    matrix = pd.DataFrame(FRACTIONS, ids, list("abcd")).to_csv(index=ids is not None)

    check(hk.load(write(matrix), labels=write(text, "labels.csv")))


@pytest.mark.parametrize("labels", [["label", *Y[1:]], [7, *Y]])
def test_a_list_of_labels_that_is_off_by_one_is_refused(labels, write):
    path = write("\n".join(map(str, labels)), "labels.txt")

    with pytest.raises(ValueError, match="labels for 60 rows"):
        hk.load(write(table().iloc[:, :4].to_csv()), labels=path)


def test_a_second_array_is_a_label_only_if_it_repeats(tmp_path):
    np.savez(tmp_path / "words.npz", vectors=FRACTIONS, words=SAMPLES)
    np.savez(tmp_path / "norms.npz", vectors=FRACTIONS, norms=FRACTIONS[:, 0])
    io.savemat(tmp_path / "set.mat", {"meas": FRACTIONS, "species": Y, "note": "mine"})
    io.savemat(tmp_path / "net.mat", {"x": FRACTIONS.T, "y": np.eye(3)[Y].T})

    check(hk.load(tmp_path / "words.npz"), y=None)
    assert hk.load(tmp_path / "words.npz").ids.tolist() == SAMPLES
    check(hk.load(tmp_path / "norms.npz"), y=None)
    check(hk.load(tmp_path / "set.mat"))
    check(hk.load(tmp_path / "net.mat", transpose=True))


def test_weka_s_sparse_text_with_an_id(write):
    text = "@relation r\n@attribute ID numeric\n@attribute @@class@@ {0,1,2}\n"
    text += "".join(f"@attribute {name} numeric\n" for name in "abcd") + "@data\n"
    for row in np.c_[KEPT + 1, Y, COUNTS]:
        text += "{" + ",".join(f"{j} {value}" for j, value in enumerate(row) if value) + "}\n"

    data = hk.load(write(text, "texts.arff"))

    assert (data.X.toarray().tolist(), data.y.tolist()) == (COUNTS.tolist(), Y.tolist())


@pytest.mark.parametrize("ids", [SAMPLES, range(60)], ids=["names", "numbers"])
def test_a_headerless_test_file_may_lack_the_ids_or_the_label(ids, write):
    frame = table().set_axis(ids)
    train = write(frame.to_csv(header=False))

    for text in (frame.to_csv(header=False, index=False), frame.iloc[:, :4].to_csv(header=False)):
        (chunk,) = load_for_prediction(train, write(text, "test.csv"))[1]
        np.testing.assert_array_equal(chunk.X, FRACTIONS)


def test_a_label_new_in_a_streamed_file_warns_once(frame, write):
    test = write(frame.replace("v", "vv").to_csv(), "test.csv")

    with pytest.warns(hk.HubkitWarning, match="only the test file has the label 'vv'") as caught:
        list(load_for_prediction(write(frame.to_csv()), test, chunk_rows=4)[1])

    assert len(caught) == 1


@pytest.mark.parametrize(
    ("encoding", "words"), [("cp1251", "кошка собака птица"), ("gbk", "猫科 狗类 鸟类")]
)
def test_other_code_pages_must_be_named(encoding, words, write):
    labels = np.repeat(words.split(), 20)
    text = table().assign(kind=labels).to_csv(index=False)

    with pytest.raises(ValueError, match="encoding="):
        hk.load(write(text.encode(encoding)))
    check(hk.load(write(text.encode(encoding)), encoding=encoding), y=labels)
    check(hk.load(write(text)), y=labels)
