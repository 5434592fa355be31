import bz2
import gzip
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hubkit as hk


def csv(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def with_line(frame, number, line, **options):
    lines = csv(frame, **options).splitlines()
    lines.insert(number - 1, line)
    return "\n".join(lines) + "\n"


SAME_TABLE = {
    "clean": csv,
    "no header": lambda f: csv(f, header=False),
    "semicolons, decimal commas": lambda f: csv(f, sep=";", decimal=","),
    "the same with no header": lambda f: csv(f, sep=";", decimal=",", header=False),
    "tabs, decimal commas": lambda f: csv(f, sep="\t", decimal=","),
    "spaces, decimal commas": lambda f: csv(f, sep=" ", decimal=","),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "bars": lambda f: csv(f, sep="|"),
    "aligned": lambda f: f.to_string(index=False),
    "uneven tabs": lambda f: csv(f, sep="\t").replace("\tv", "\t\tv"),
    "padded cells": lambda f: csv(f).replace(",", " , ").replace("\n", "\xa0\n"),
    "all quoted": lambda f: csv(f, quoting=1),
    "BOM": lambda f: csv(f, header=False).encode("utf-8-sig"),
    "UTF-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "CRLF": lambda f: csv(f, lineterminator="\r\n"),
    "CR": lambda f: csv(f, lineterminator="\r"),
    "doubled CR": lambda f: csv(f, lineterminator="\r\r\n"),
    "blank rows": lambda f: "\n" + with_line(f, 5, "\n  \n,,,") + ",,,\n\n",
    "trailing separators": lambda f: csv(f).replace("\n", ",\n"),
    "trailing separators below the header": lambda f: (
        "a,b,c,kind\n" + csv(f, header=False).replace("\n", ",\n")
    ),
    "title": lambda f: "Results, run 3\n\n" + csv(f),
    "title and no header": lambda f: "Results of run 3\n" + csv(f, header=False),
    "padded title": lambda f: "Results;;;\nRows;30;;\n;;;\n" + csv(f, sep=";"),
    "title as wide as the table": lambda f: "My very own data\n" + csv(f, sep=" "),
    "comments": lambda f: "# made, somehow\n" * 500 + csv(f),
    "group names": lambda f: "size,size,weight,\n" + csv(f),
    "separator hint": lambda f: "sep=;\n" + csv(f, sep=";"),
    "typographic minus": lambda f: csv(f).replace("-", "\u2212"),
    "numbered columns": lambda f: csv(f, header=[0, 1, 2, 3]),
    "numbered columns and index": lambda f: csv(f, header=[0, 1, 2, 3], index=True),
    "numbered features": lambda f: csv(f, header=[0, 1, 2, "y"]),
    "years as names": lambda f: csv(f, header=[2019, 2020, 2022, "kind"]),
    "wavelengths as names": lambda f: csv(f, header=[400.5, 410.5, 425.5, "variety"]),
    "index": lambda f: csv(f, index=True),
    "index and no header": lambda f: csv(f, index=True, header=False),
    "index saved twice": lambda f: csv(f.reset_index(names="Unnamed: 0"), index=True),
    "R's row names": lambda f: csv(f, index=True, index_label=False, sep=" ", quoting=2),
    "label first": lambda f: csv(f.rename(columns={"kind": "Class"}).iloc[:, [3, 0, 1, 2]]),
    "empty column": lambda f: csv(f.assign(notes="")),
}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_files_as_people_save_them_equal_the_clean_one(variant, frame, write, assert_is_frame):
    assert_is_frame(hk.load(write(SAME_TABLE[variant](frame))))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip", "zst"])
def test_compressed(suffix, frame, tmp_path, assert_is_frame):
    path, content = tmp_path / f"set.v2.csv.{suffix}", csv(frame).encode()
    if suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("inner.csv", content)
    elif suffix == "zst":
        path.write_bytes(pa.compress(content, "zstd", asbytes=True))
    else:
        path.write_bytes({"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(content))

    data = hk.load(path)

    assert_is_frame(data)
    assert data.name == "set.v2"
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(ValueError, match="damaged"):
        hk.load(path)


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("extra", ["", "?;?;?\n", "\n\n1;2;3\n"], ids=["clean", "gaps", "blanks"])
def test_numbers_are_correctly_rounded(decimal, extra, write):
    rng = np.random.default_rng(0)
    words = [f"{x:.25e}" for x in rng.normal(size=894) * 10.0 ** rng.integers(-300, 300, 894)]
    words += ["9007199254740993", "2.2250738585072011e-308", "4.9e-324", ".28", "+1E5", "0.1"]
    text = "".join(";".join(words[at : at + 3]) + "\n" for at in range(0, 900, 3))

    data = hk.load(write(text.replace(".", decimal) + extra), label=False)

    assert data.X[:300].ravel().tolist() == [float(word) for word in words]


@pytest.mark.slow
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("number", [2, 31, 901])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1,2,u", "line {} has 3 values"),
        ("1,2,3,4,u", "line {} has 5 values"),
        ("1,oops,3,u", "line {}: 'oops' in column .* is not a number"),
        ("1,#DIV/0!,3,u", "line {}: '#DIV/0!'"),
        ("1,inf,3,u", "line {}: .*inf"),
        ("1,2,3,", "line {}: the label is missing"),
        ("1,2,3,?", "line {}: the label is missing"),
    ],
)
def test_a_faulty_row_is_named_by_its_line(
    line, message, number, header, frame, write, small_blocks
):
    number -= not header
    path = write(with_line(pd.concat([frame] * 30), number, line, header=header))

    with pytest.raises(ValueError, match="^data.csv: " + message.format(number)):
        hk.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: with_line(f, 2, "cm,cm,kg,-"), "line 2: 'cm' .* units"),
        (lambda f: csv(f) + csv(f), "line 32: .* repeated header"),
        (lambda f: with_line(f, 9, '1,2,3,"u'), "line 9 opens a quote"),
        (lambda f: with_line(f, 9, "1,2,u").replace("\n", ",\n"), "line 9 has 3 values"),
        (lambda f: with_line(f, 9, "1 2 u", sep=" "), "line 9 has 3 values"),
        (lambda f: "a,b,kind\n" + csv(f, header=False), "line 1 has 3 names"),
        (lambda f: csv(f, index=True) + "Total,1,2,3,u\n", "line 32: the row 'Total'"),
        (lambda f: csv(f.assign(b=[f"{n}%" for n in range(30)])), "line 2: '0%'"),
        (lambda f: csv(f.assign(b=[f"{n},250.5" for n in range(1, 31)])), "decimal="),
        (lambda f: csv(f.assign(b=["2024-01-02", "2024-01-03"] * 15)), "'2024-01-02' .* drop='b'"),
        (lambda f: csv(f.assign(b=[0, 1] * 14 + [0, "yes"])), "line 31: 'yes'"),
        (lambda f: csv(f.assign(kind=[0, 1] * 14 + [0, "x"])), "line 31: the label 'x'"),
        (lambda f: csv(f.assign(kind=[0, 1] * 14 + [0, "NaN"])), "line 31: the label is missing"),
        (lambda f: csv(f.head(0)), "no rows"),
        (lambda f: "", "empty"),
        (lambda f: csv(f).encode("utf-16-le"), "encoding="),
    ],
)
def test_what_cannot_be_read_safely_is_refused(change, message, frame, write):
    with pytest.raises(ValueError, match=message):
        hk.load(write(change(frame)))


def test_line_numbers_count_blank_lines_and_line_breaks_in_cells(write):
    path = write('Title\n\nx,class\n1,"two\nlines"\n\n2,b\n3,b\noops,b\n4,b\n5,b\n')

    with pytest.raises(ValueError, match="line 9: 'oops'"):
        hk.load(path)


def test_decimals_or_thousands_is_for_the_user_to_say(write):
    path = write("a;b;class\n950;1;x\n1.200;2;y\n1.350;2;y\n")

    with pytest.raises(ValueError, match="line 3: '1.200' may have decimals or thousands"):
        hk.load(path)
    assert hk.load(path, decimal=",").X[:, 0].tolist() == [950, 1200, 1350]
    assert hk.load(path, decimal=".").X[:, 0].tolist() == [950, 1.2, 1.35]


@pytest.mark.parametrize(
    ("text", "X", "y"),
    [
        ("x;class\n1,5;a\n2,5;b\n3,5;a\n", [[1.5], [2.5], [3.5]], ["a", "b", "a"]),
        ("1,5 a\n2,5 b\n3,5 a\n", [[1.5], [2.5], [3.5]], ["a", "b", "a"]),
        (
            "My first data\n\n7 3 4 a\n5 2 9 a\n6 1 9 b\n",
            [[7, 3, 4], [5, 2, 9], [6, 1, 9]],
            ["a", "a", "b"],
        ),
        ("1.5,2,y\n3,4,n\n3,5,n\n", [[1.5, 2], [3, 4], [3, 5]], ["y", "n", "n"]),
        ("1,2,3,0\n4,5,6,1\n7,8,9,0\n", [[1, 2, 3], [4, 5, 6], [7, 8, 9]], [0, 1, 0]),
        ("1\t2\ttype 1\n3\t4\ttype 2\n", [[1, 2], [3, 4]], ["type 1", "type 2"]),
        ("x,y,label\n1,2,None\n3,4,NA\n5,6,na\n", [[1, 2], [3, 4], [5, 6]], ["None", "NA", "na"]),
        ("x,class\n1,1\n2,NA\n3,2\n", [[1], [2], [3]], ["1", "NA", "2"]),
        ("x,class\n1,True\n2,False\n", [[1], [2]], ["True", "False"]),
        ("x,class\n1,1.0\n2,+1\n3,-1\n", [[1], [2], [3]], [1, 1, -1]),
        ("x,class\n1,01\n2,1\n", [[1], [2]], ["01", "1"]),
        ("x,class\n1,caf\xe9\n2,cafe\u0301\n", [[1], [2]], ["caf\xe9", "caf\xe9"]),
    ],
)
def test_small_files(text, X, y, write):
    data = hk.load(write(text))

    assert (data.X.tolist(), data.y.tolist()) == (X, y)


def test_a_column_means_the_same_in_every_block(write, small_blocks):
    labels = ["1"] * 3000 + ["U", "1", "U"]

    data = hk.load(write("x,class\n" + "".join(f"0.5,{label}\n" for label in labels)))

    assert data.y.tolist() == labels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_survive(encoding, frame, write):
    data = hk.load(write(csv(frame).replace("u", "bénin").encode(encoding)))

    assert data.y[0] == "bénin"


def test_options_override_guesses(write):
    path = write("1:2:3\n4,5:6:да\n7:8:нет\n".encode("cp1251"))

    data = hk.load(path, sep=":", decimal=",", header=True, encoding="cp1251")

    assert (data.X.tolist(), data.y.tolist()) == ([[4.5, 6], [7, 8]], ["да", "нет"])
    assert data.feature_names == ["1", "2"]
    with pytest.raises(ValueError, match="encoding="):
        hk.load(path, encoding="utf-8")


@pytest.mark.parametrize(
    "option", [{"sep": ";;"}, {"decimal": "x"}, {"header": 0}, {"encoding": "?"}]
)
def test_bad_options(option):
    with pytest.raises(ValueError, match=f"^{next(iter(option))}"):
        hk.load("iris", **option)


def test_notes_give_each_guess_on_one_line(frame, write):
    data = hk.load(write("Title\n" + csv(frame, sep=";", decimal=",", index=True)))

    assert data.notes == (
        "data.csv: 30 rows x 3 features, 3 classes; separated by semicolons; decimal commas; "
        "skipped 1 line above the table; header on line 2; label is column 'kind', the last; "
        "ids from column 1"
    )
