"""What each format's own definition allows."""

import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.xml import constants
from scipy import io, sparse
from sklearn import datasets
from sklearn.utils import Bunch

import hubkit as hk

ARFF = "@relation r\n@attribute a numeric\n@attribute b numeric\n@attribute class {p,q}\n@data\n"


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


@pytest.mark.parametrize(
    "row",
    [
        "1.5,2,q%note, it's",
        "1.5\t2,q",
        "1.5 2 q {3}",
        ",1.5,,2,,q",
        "1.5,2,'\\161'",
        "{0 1.5 1 2 2 q}",
        "{0,1.5,1,2,2,'q'}%note",
    ],
)
def test_rows_that_weka_reads(row, write):
    data = hk.load(write(f"{ARFF}{row}\n3,4,p\n"))

    assert (dense(data.X).tolist(), data.y.tolist()) == ([[1.5, 2], [3, 4]], ["q", "p"])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{p,q}", "{p q}%note"),
        ("{p,q}", "{'p' 'q', r} {0.5}"),
        ("a numeric", "a numeric%note"),
        ("a numeric", "a numeric {2}"),
        ("a numeric", "fat% numeric % note"),
        ("@data\n", "@data "),
    ],
)
def test_headers_that_weka_reads(old, new, write):
    data = hk.load(write(ARFF.replace(old, new) + "1.5,2,q\n3,4,p\n"))

    assert (data.X.tolist(), data.y.tolist()) == ([[1.5, 2], [3, 4]], ["q", "p"])


def test_values_that_weka_would_need_quoted(write):
    data = hk.load(write(ARFF.replace("p,q", "5%, very good") + "1,2,5% % note\n3,4,very good\n"))

    assert data.y.tolist() == ["5%", "very good"]


ORANGE = {
    "words": "kind\tsize\tsoil\tplot\tnote\ndiscrete\tcontinuous\t1 2\tc\tstring\n"
    "class\t\t\tignore\tmeta",
    "letters": "kind\tsize\tsoil\tplot\tnote\nd\tc\td\tc\ts\nc\tunit=cm\t\ti",
    "prefixes": "cD#kind\tC#size\tD#soil\ti#plot\tmS#note",
}


@pytest.mark.parametrize("name", ["set.tab", "set.txt"])
@pytest.mark.parametrize("header", ORANGE)
def test_orange(header, name, write):
    rows = "\nfern\t1.5\t2\t7\tx\nmoss\t~\t1\t7\ty\nfern\t3\t?\t8\tz\n"

    data = hk.load(write(ORANGE[header] + rows, name))

    np.testing.assert_array_equal(data.X, [[1.5, 1], [np.nan, 0], [3, np.nan]])
    assert (data.feature_names, data.nominal) == (["size", "soil=2"], [[1]])
    assert (data.y.tolist(), data.ids.tolist()) == (["fern", "moss", "fern"], list("xyz"))


def test_orange_with_a_blank_line_of_flags(write):
    data = hk.load(write("size\tkind\nc\td\n\t\n1\tfern\n2\tmoss\n3\tfern\n", "set.tab"))

    assert (data.X.tolist(), data.y.tolist()) == ([[1], [2], [3]], ["fern", "moss", "fern"])


def test_orange_leaves_off_missing_values_at_the_end_of_a_row(write):
    data = hk.load(write("kind\ta\tb\nd\tc\tc\nclass\nfern\t1\nmoss\t2\t3\n", "set.tab"))

    np.testing.assert_array_equal(data.X, [[1, np.nan], [2, 3]])


def test_a_column_that_orange_ignores_gives_no_ids(write):
    data = hk.load(write("kind\ta\tb\nd\tc\tc\nclass\tweight\nfern\t1\t5\nmoss\t2\t3\n"))

    assert (data.X.tolist(), data.ids) == ([[5], [3]], None)


def test_rows_of_single_letters_are_not_orange_s_header(write):
    assert len(hk.load(write("cap\tclass\n" + "d\tc\nc\tm\n" * 4, "set.tab")).y) == 8


@pytest.mark.parametrize("name", ["set.mtx", "set.txt"])
@pytest.mark.parametrize("store", [np.array, sparse.coo_matrix])
@pytest.mark.parametrize("symmetric", [True, False])
def test_matrix_market(symmetric, store, name, tmp_path):
    X = sparse.random(6, 6, density=0.4, random_state=0).toarray()
    X = X + X.T if symmetric else X[:, :5]
    io.mmwrite(tmp_path / "set.mtx", store(X), precision=17)

    data = hk.load((tmp_path / "set.mtx").rename(tmp_path / name))

    assert dense(data.X).tolist() == X.tolist()
    assert sparse.issparse(data.X) == (store is not np.array)


@pytest.mark.parametrize("body", ["2 2 2\n1 1 1\n", "2 2 1\n3 1 1\n", "2 2 1\n1 1 x\n"])
def test_faulty_matrix_market(body, write):
    with pytest.raises(ValueError, match="Matrix Market"):
        hk.load(write("%%MatrixMarket matrix coordinate real general\n" + body))


@pytest.fixture
def book(frame):
    book = openpyxl.Workbook()
    for row in [list(frame), *frame.to_numpy().tolist()]:
        book.active.append(row)
    return book


@pytest.fixture
def load(book, tmp_path):
    def load(**options):
        book.save(tmp_path / "set.xlsx")
        return hk.load(tmp_path / "set.xlsx", **options)

    return load


@pytest.mark.parametrize("error", ["#REF!", "#N/A"])
def test_a_spreadsheet_s_error_is_not_a_class(error, book, load):
    book.active["D5"] = error

    with pytest.raises(ValueError, match=f"row 5: .*{error}"):
        load()
    assert load(drop="kind", label=False).X.shape == (30, 3)


def test_a_spreadsheet_s_error_is_not_a_category(book, load):
    book.active["D5"] = "#VALUE!"

    with pytest.raises(ValueError, match="row 5: '#VALUE!' in column 'kind'"):
        load(label=False)


def test_a_hidden_sheet_is_read_only_on_request(book, load):
    book.copy_worksheet(book.active)["A1"] = "shown"
    book.active.sheet_state, book.active = "hidden", 1

    assert (load().feature_names[0], load(sheet=1).feature_names[0]) == ("shown", "a")


def test_excel_s_escapes(book, load, tmp_path, frame):
    book.active["D2"], book.active["B1"] = "u_x000D_", "b_x005F_x0020_"
    data = load()
    assert (data.y.tolist(), data.feature_names[1]) == (frame["kind"].tolist(), "b_x0020_")

    # Excel itself keeps text in a table of shared strings.
    with zipfile.ZipFile(tmp_path / "set.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet, cell = "xl/worksheets/sheet1.xml", 't="inlineStr"><is><t>a</t></is>'
    entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{constants.SHARED_STRINGS}"/>'
    types = parts["[Content_Types].xml"]
    parts["[Content_Types].xml"] = types.replace("</Types>", entry + "</Types>")
    parts[sheet] = parts[sheet].replace(cell, 't="s"><v>0</v>')
    parts["xl/sharedStrings.xml"] = (
        f'<sst xmlns="{constants.SHEET_MAIN_NS}"><si><t>a_x0020_b_x005F_x0020_</t></si></sst>'
    )
    with zipfile.ZipFile(tmp_path / "shared.xlsx", "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text)
    assert hk.load(tmp_path / "shared.xlsx").feature_names[0] == "a b_x0020_"


def test_a_formatted_cell_in_the_last_column_costs_nothing(book, load, assert_is_frame):
    load()
    book.active["XFD1"].number_format = "0.00"

    tracemalloc.start()
    data = load()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert_is_frame(data)
    assert peak < 30 * 16384 * 8 / 2  # half of a pointer for each cell up to there


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table.parquet", "table"])
def test_parquet_parts_are_one_table(name, frame, tmp_path, assert_is_frame):
    (folder := tmp_path / name).mkdir()
    (folder / ("_SUCCESS" if name == "table" else ".part.0.parquet.crc")).touch()
    for part in range(15):
        rows = frame.iloc[2 * part : 2 * part + 2]
        (rows.iloc[:, ::-1] if part == 3 else rows).to_parquet(folder / f"part.{part}.parquet")

    for data in (hk.load(folder), *hk.load(tmp_path)):
        assert_is_frame(data)
        assert (data.name, data.ids.tolist()) == ("table", list(range(30)))
    frame.rename(columns={"a": "z"}).to_parquet(folder / "part.15.parquet")
    with pytest.raises(ValueError, match="part.15.parquet .* differ in the column 'a' and 'z'"):
        hk.load(folder)


def test_other_folders_of_parquet_files_are_lists(frame, tmp_path):
    frame.to_parquet(tmp_path / "a.parquet"), frame.to_parquet(tmp_path / "b.parquet")

    assert [(data.name, data.ids) for data in hk.load(tmp_path)] == [("a", None), ("b", None)]


def test_a_partition_s_folder_is_a_column(frame, tmp_path, assert_is_frame):
    frame.to_parquet(tmp_path / "set.parquet", partition_cols=["kind"])

    assert_is_frame(hk.load(tmp_path / "set.parquet"))


@pytest.mark.parametrize("index", [pd.RangeIndex(30, name="id"), pd.RangeIndex(100, 10, -3)])
def test_a_range_index_gives_ids(index, frame, tmp_path, assert_is_frame):
    frame.set_axis(index).to_parquet(tmp_path / "set.parquet")

    assert_is_frame(data := hk.load(tmp_path / "set.parquet"))
    assert data.ids.tolist() == list(index)


@pytest.mark.parametrize("size", [3, 5000])
def test_spark_s_vectors(size, tmp_path):
    X = np.zeros((4, size))
    X[0, :3], X[1, -1], X[3, 1] = [1.5, 2, 3], 4, 5
    vectors = [{"type": 1, "size": None, "indices": None, "values": X[0]}] + [
        {"type": 0, "size": size, "indices": np.flatnonzero(x), "values": x[x != 0]} for x in X[1:]
    ]
    pq.write_table(pa.table({"label": [0.0, 1, 0, 1], "features": vectors}), tmp_path / "s.parquet")

    data = hk.load(tmp_path / "s.parquet")

    assert (dense(data.X).tolist(), data.y.tolist()) == (X.tolist(), [0, 1, 0, 1])
    assert sparse.issparse(data.X) == (size > 3)


def test_nominal_columns_of_a_sparse_openml_set(monkeypatch):
    bunch = Bunch(
        data=sparse.csr_matrix([[1.5, 0], [0, 2], [3, 1]]),
        target=np.array(["p", "q", "p"], object),
        feature_names=["size", "soil"],
        categories={"soil": ["sand", "clay", "loam"]},
    )
    monkeypatch.setattr(datasets, "fetch_openml", lambda **options: bunch)

    data = hk.load("openml:1")

    assert data.X.toarray().tolist() == [[1.5, 0.5, 0, 0], [0, 0, 0, 0.5], [3, 0, 0.5, 0]]
    assert data.feature_names == ["size", "soil=sand", "soil=clay", "soil=loam"]
    assert data.nominal == [[1, 2, 3]]


def test_arff_values_that_differ_in_quoted_spaces_stay_apart(write):
    text = ARFF.replace("{p,q}", "{' p',p}") + "1,2,' p'\n3,4,p\n5,6,'p'\n7,8,' p'\n"
    assert hk.load(write(text, "a.arff")).y.tolist() == [" p", "p", "p", " p"]


@pytest.mark.parametrize("ids", [["007", "008"], [str(2**60), str(2**60 + 1)], [7, 8]])
def test_arff_ids_are_kept_as_written(write, ids):
    text = ARFF.replace("attribute a", "attribute id") + f"{ids[0]},2,p\n{ids[1]},4,q\n"
    assert hk.load(write(text, "a.arff")).ids.tolist() == ids


def test_sparks_csv_parts_are_not_called_damaged(frame, write):
    write(frame.to_csv(index=False), "out/part-0.csv")
    with pytest.raises(ValueError, match=r"part-0\.csv is not Parquet"):
        hk.load(write("", "out/_SUCCESS").parent)


def test_a_faulty_first_vector_is_named(write):
    path = write('{"v": [0.1, "x"]}\n' + '{"v": [0.5, 0.25]}\n' * 5, "a.jsonl")
    with pytest.raises(ValueError, match=r"""not all numbers.*0\.1, "x"\]"""):
        hk.load(path, require_label=False)


def test_whole_ids_with_a_point_keep_their_spelling_and_their_value(write):
    ids = hk.load(write("id,a,class\n1.0,0.5,p\n2.0,0.7,q\n")).ids.tolist()
    assert ids == [1, 2] and list(map(str, ids)) == ["1.0", "2.0"]
