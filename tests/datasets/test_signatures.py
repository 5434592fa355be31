"""A file is what its first bytes say, whatever it is called."""

import gzip
import io
import os
import pickle
import sqlite3
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

import hubkit as hk
from hubkit.datasets import open_text


def arrays(frame):
    return {"X": frame[["a", "b", "c"]].to_numpy(), "y": frame["kind"].to_numpy(str)}


def zipped(stream, members):
    with zipfile.ZipFile(stream, "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)


def saved(save, frame):
    save(frame, stream := io.BytesIO())
    return stream.getvalue()


READ = {
    "workbook": lambda f, s: f.to_excel(s, index=False),
    "Parquet": lambda f, s: f.to_parquet(s),
    "npz": lambda f, s: np.savez(s, **arrays(f)),
    "npy": lambda f, s: np.save(s, f.to_records(index=False, column_dtypes={"kind": "U1"})),
    "MATLAB": lambda f, s: savemat(s, arrays(f)),
    "gzip": lambda f, s: s.write(gzip.compress(f.to_csv().encode())),
    "gzipped Parquet": lambda f, s: s.write(gzip.compress(f.to_parquet())),
    "zip": lambda f, s: zipped(s, {"inner.csv": f.to_csv()}),
}


@pytest.mark.parametrize("name", ["set", "set.csv", "set.zip"])
@pytest.mark.parametrize("kind", READ)
def test_a_format_is_read_under_any_name(kind, name, frame, write, assert_is_frame):
    assert_is_frame(hk.load(write(saved(READ[kind], frame), name)))


@pytest.mark.parametrize("name", ["set.xls", "set.npz", "set.arff"])
def test_a_signature_outranks_another_format_s_suffix(name, frame, write, assert_is_frame):
    assert_is_frame(hk.load(write(saved(READ["workbook"], frame), name)))


def tar(frame, stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("set.csv"))


def database(frame, stream):
    frame.to_sql("plants", connection := sqlite3.connect(":memory:"))
    stream.write(connection.serialize())
    connection.close()


REFUSED = {
    "Feather": lambda f, s: f.to_feather(s),
    "Stata": lambda f, s: f.to_stata(s),
    "pickle": lambda f, s: pickle.dump(f, s),
    "tar": tar,
    "SQLite": database,
    "PyTorch": lambda f, s: zipped(s, {"m/data.pkl": "", "m/version": "3"}),
    "OpenDocument": lambda f, s: zipped(s, {"content.xml": "", "META-INF/manifest.xml": ""}),
    "R data": lambda f, s: s.write(gzip.compress(b"RDX3\nX\n\0\0\0\3")),
    "Excel 97": lambda f, s: s.write(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500)),
    "web page": lambda f, s: s.write(f.to_html().encode()),
    "JSON": lambda f, s: f.to_json(s, orient="records"),
    "Git LFS": lambda f, s: s.write(b"version https://git-lfs.github.com/spec/v1\nsize 12\n"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_another_format_is_refused_by_name(kind, frame, write):
    with pytest.raises(ValueError, match=f"^data.csv: this is .*{kind}"):
        hk.load(write(saved(REFUSED[kind], frame)))


@pytest.mark.parametrize(
    "name", ["PAR1", "ORC", "CDF", "PK", "MATLAB", "BZh9", "FEA1", "<5", "[a]"]
)
def test_a_column_s_name_is_no_signature(name, frame, write, assert_is_frame):
    assert_is_frame(hk.load(write(frame.rename(columns={"a": name}).to_csv(index=False))))


def test_a_workbook_is_not_opened_as_text(frame, write):
    with pytest.raises(ValueError, match="an Excel workbook, not text"):
        open_text(write(saved(READ["workbook"], frame), "ids.txt"))


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs a path for a pipe")
def test_text_from_a_pipe_is_read_whole():
    reader, writer = os.pipe()
    os.write(writer, b"a\nb\n"), os.close(writer)

    with open_text(Path(f"/dev/fd/{reader}")) as stream:
        assert stream.read() == "a\nb\n"
    os.close(reader)


@pytest.mark.parametrize("with_ids", [True, False])
def test_the_encoding_reaches_labels_and_groups(with_ids, frame, write):
    words = frame["kind"].map({"u": "мох", "v": "хвощ", "w": "плаун"})
    side = write(words.to_csv(index=with_ids).encode("cp1251"), "side.csv")
    path = write(frame.drop(columns="kind").to_csv())

    data = hk.load(path, labels=side, groups=side, encoding="cp1251")

    assert data.y.tolist() == data.groups.tolist() == words.tolist()


@pytest.mark.parametrize("name", ["a.xlsx", "a.npy", "a.mat", "a.json", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    "text",
    [
        "%%MatrixMarket matrix array real general\n2 2\n1\n3\n2\n4\n",
        "% by Weka\n@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n3,4\n",
        "@RELATION r\n@attribute a real\n@attribute b real\n@data\n1,2\n3,4\n",
    ],
)
def test_text_that_declares_its_format_outranks_any_suffix(write, text, name):
    assert hk.load(write(text, name), label=False).X.tolist() == [[1, 2], [3, 4]]


def test_an_arrow_stream_is_refused_by_name(frame, tmp_path):
    import pyarrow as pa

    table = pa.Table.from_pandas(frame)
    with pa.ipc.new_stream(tmp_path / "data.arrow", table.schema) as stream:
        stream.write(table)
    with pytest.raises(ValueError, match="an Arrow stream"):
        hk.load(tmp_path / "data.arrow")


@pytest.mark.parametrize("name", ["a.parquet", "a.npy", "a.fvecs", "a.xlsx"])
@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("version https://git-lfs.github.com/spec/v1\nsize 3\n", "a Git LFS pointer"),
        ("<!DOCTYPE html>\n<html>Not found</html>\n", "a web page"),
    ],
)
def test_a_failed_download_is_named_under_any_suffix(write, text, what, name):
    with pytest.raises(ValueError, match=what):
        hk.load(write(text, name))
