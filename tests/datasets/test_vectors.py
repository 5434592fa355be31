"""Vectors where they live: each source gives the matrix that was put in, and its ids."""

import gzip
import json
import struct
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import hubkit as hk
from hubkit.cli import main

pytestmark = pytest.mark.filterwarnings("error::hubkit.HubkitWarning")

X = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32)
IDS = [f"{row:03}" for row in range(60)]
FRAME = pd.DataFrame(
    {
        "n_tokens": np.arange(60) % 4,
        "text": [f"Text number {row}, of 12%" for row in range(60)],
        "tokens": [list(range(1 + row % 5)) for row in range(60)],
        "embedding": list(X),
        "id": IDS,
    }
)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def check_audit(source, ids=IDS, **options):
    audit = hk.audit(source, reductions=[], **options)
    expected = hk.audit(X, reductions=[], metric=options.get("metric", "cosine"))
    found = {"items": source}
    exec(audit.code, found)

    assert audit.measures == expected.measures and audit.items["id"].tolist() == list(ids)
    assert_array_equal(found["items"], X)
    return audit


def write_shards():
    Path("shards").mkdir()
    for part in range(12):
        FRAME[5 * part : 5 * part + 5].to_parquet(f"shards/part-{part}.parquet")
    return [f"shards/part-{part}.parquet" for part in range(12)]


def write_json_lines(name, frame=FRAME, encoding="utf-8"):
    rows = frame.to_dict("records")
    Path(name).write_text(
        "".join(json.dumps(r, default=np.ndarray.tolist) + "\r\n" for r in rows), encoding
    )
    return name


def test_a_named_list_column_is_all_the_features():
    FRAME.assign(label=np.arange(60) % 3).to_parquet("dump.parquet")

    data = hk.load("dump.parquet", features="embedding")
    other = hk.load("dump.parquet", features="embedding", label="n_tokens", ids="text")

    assert_array_equal(data.X, X, strict=True)
    assert (data.ids.tolist(), data.y.tolist()) == (IDS, [0, 1, 2] * 20)
    assert (other.ids[1], other.y[3]) == ("Text number 1, of 12%", 3)
    FRAME[["n_tokens", "embedding"]].to_parquet("glued.parquet")
    assert hk.load("glued.parquet", label=False).X.shape == (60, 9)


def test_shards_are_one_table_in_natural_order():
    files = write_shards()
    Path("shards/README.md").write_text("Embeddings.")

    for source in ("shards", "shards/*.parquet", files, [Path(files[0]), *files[1:]]):
        check_audit(source)
    assert_array_equal(hk.load(files[::-1], features="embedding").X[:5], X[55:])
    assert len(hk.load("shards", features="embedding")) == 12


def test_the_command_takes_shards_and_their_columns(capsys):
    files = write_shards()
    write_json_lines("queries.jsonl", FRAME.assign(embedding=list(X + 2)))
    options = "--queries queries.jsonl --texts text --query-texts text --exclude-self --no-cache"

    assert main(["audit", *files, *options.split(), "--reductions", "none"]) == 0

    printed = capsys.readouterr()
    assert "returned for  Text number" in printed.out and "warning" not in printed.err


def test_shards_of_arrays():
    np.save("a-9.npy", X[:25])
    np.save("a-10.npy", X[25:])
    check_audit("a-*.npy", range(60))
    np.save("a-11.npy", X[:, :3])

    with pytest.raises(ValueError, match="a-11.npy has other columns than a-9.npy"):
        hk.load("a-*.npy")
    with pytest.raises(ValueError, match="listed twice"):
        hk.load(["a-9.npy", "a-9.npy"])
    for name in ("one.csv", "two.csv"):
        np.savetxt(name, X, delimiter=",")
    with pytest.raises(ValueError, match="no format that comes in shards"):
        hk.load("*.csv")
    with pytest.raises(FileNotFoundError, match="none matches"):
        hk.load("b-*.npy")


def test_a_data_frame_and_its_index():
    check_audit(FRAME)
    check_audit(FRAME.drop(columns="id").set_axis(np.arange(100, 160)), range(100, 160))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_lines(encoding):
    nested = FRAME.assign(meta=[{"tags": ["a", "é"], "n": row} for row in range(60)])
    content = Path(write_json_lines("a.jsonl", nested, encoding)).read_bytes()
    Path("a.jsonl.gz").write_bytes(gzip.compress(content))
    Path("bare.ndjson").write_text("\n\n".join(json.dumps(row) for row in X.tolist()))

    quoted = FRAME.assign(embedding=[list(map(repr, row)) for row in X.tolist()])

    check_audit("a.jsonl")
    check_audit(write_json_lines("quoted.jsonl", quoted))
    check_audit("a.jsonl.gz")
    check_audit("bare.ndjson", range(60))


def test_json_lines_as_a_table_with_keys_that_come_late():
    rows = [{"x": row / 2, "class": "ab"[row % 2]} for row in range(8)]
    rows[-1]["late"] = {"z": 0.5}
    Path("t.jsonl").write_text("\n".join(map(json.dumps, rows)))

    data = hk.load("t.jsonl")

    assert (data.feature_names, data.y[-1], data.X[-1].tolist()) == (
        ["x", "late.z"],
        "b",
        [3.5, 0.5],
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign(embedding=[*X[:7], None, *X[8:]]), "row 8 has no vector"),
        (lambda f: f.assign(embedding=[*X[:7], X[7, :5], *X[8:]]), "row 8 has 5 values"),
        (lambda f: f.assign(other=list(X)), "'embedding' and 'other'; choose"),
    ],
)
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_faulty_vectors_are_refused(change, message, name):
    frame = change(FRAME)
    frame.to_parquet(name) if name == "a.parquet" else write_json_lines(name, frame)

    with pytest.raises(ValueError, match=message):
        hk.audit(name)
    with pytest.raises(ValueError, match="no column 'vector'.*'embedding'"):
        hk.load(name, features="vector")


def test_a_broken_line_is_named():
    write_json_lines("b.jsonl", FRAME.assign(embedding=[["N/A"] * 8, *X[1:]]))
    with pytest.raises(ValueError, match="b.jsonl: row 1 has no vector"):
        hk.audit("b.jsonl")
    Path("a.jsonl").write_text('{"v": [1.5, 2]}\n\n{"v": [1.5,')

    with pytest.raises(ValueError, match="a.jsonl: line 3 is not JSON"):
        hk.audit("a.jsonl")


@pytest.mark.parametrize(("suffix", "code"), [("fvecs", "f"), ("bvecs", "B"), ("ivecs", "i")])
def test_the_vecs_family(suffix, code):
    rows = X if code == "f" else np.abs(60 * X).astype(code)
    content = b"".join(struct.pack(f"<i8{code}", 8, *row) for row in rows)
    path = Path(f"base.{suffix}")

    path.write_bytes(content)
    assert_array_equal(hk.load(path).X, rows)
    path.write_bytes(content[:-1])
    with pytest.raises(ValueError, match="cut short"):
        hk.load(path)
    path.write_bytes(content + struct.pack(f"<i8{code}", 7, *rows[0]))
    with pytest.raises(ValueError, match="row 61 has another length"):
        hk.load(path)


def test_safetensors():
    saving = pytest.importorskip("safetensors.numpy")
    saving.save_file({"embeddings": X, "ids": np.arange(5, 65)}, "a.safetensors")
    saving.save_file({"docs": X, "half": X.astype(np.float16)}, "b.bin")
    header = json.dumps({"w": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]}}).encode()
    values = struct.pack("<4H", 0x3F80, 0xC000, 0x3FC0, 0x3E80)
    Path("c.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + values)

    check_audit("a.safetensors", range(5, 65))
    check_audit("b.bin", range(60), features="docs")
    assert_array_equal(hk.load("b.bin", features="half").X, X.astype(np.float16))
    assert hk.load("c.safetensors").X.tolist() == [[1, -2], [1.5, 0.25]]


@pytest.mark.parametrize(
    "kind", ["Flat", "HNSW8", "IVF1,Flat", "IDMap,Flat", "IDMap2,HNSW8", "IVF1,Flat with ids"]
)
def test_a_faiss_index_or_its_file(kind):
    faiss = pytest.importorskip("faiss")
    index = faiss.index_factory(8, kind.split()[0])
    index.train(X)
    ids = 7 + 3 * np.arange(60) if "id" in kind.lower() else range(60)
    index.add(X) if isinstance(ids, range) else index.add_with_ids(X, ids)
    faiss.write_index(index, "index.bin")
    before = faiss.serialize_index(index)

    check_audit(index, ids, metric="euclidean")
    check_audit("index.bin", ids, metric="euclidean")

    assert hk.analyze(index).measures == hk.analyze(X).measures
    assert_array_equal(faiss.serialize_index(index), before)


def test_what_a_faiss_index_changes_is_said():
    faiss = pytest.importorskip("faiss")
    flat, short, bits = (
        faiss.IndexFlatIP(8),
        faiss.index_factory(8, "SQfp16"),
        faiss.IndexBinaryFlat(8),
    )

    with pytest.raises(ValueError, match="is empty"):
        hk.audit(flat)
    flat.add(X)
    with pytest.warns(hk.HubkitWarning, match="pass metric='inner_product'"):
        hk.audit(flat, reductions=[])
    flat.reset()
    flat.add(X / np.linalg.norm(X, axis=1, keepdims=True))
    assert not hk.audit(flat, reductions=[]).notes
    short.add(X)
    with pytest.warns(hk.HubkitWarning, match="not the originals"):
        assert_array_equal(hk.load(short).X, X.astype(np.float16))
    bits.add(np.packbits(X > 0, axis=1, bitorder="little"))
    faiss.write_index_binary(bits, "bits.faiss")
    assert_array_equal(hk.load("bits.faiss").X, X > 0)
    Path("cut.faiss").write_bytes(faiss.serialize_index(flat).tobytes()[:-9])
    with pytest.raises(ValueError, match="cannot be read as a faiss index"):
        hk.load("cut.faiss")


def test_hdf5():
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file:
        file["model/vectors"], file["ids"] = X, IDS
    with h5py.File("benchmark.hdf5", "w") as file:
        file["train"], file["test"], file.attrs["distance"] = X, X[:20] + 1, "angular"

    check_audit("a.h5")
    with pytest.raises(ValueError, match="choose the features"):
        hk.audit("benchmark.hdf5")
    audit = hk.audit(
        *["benchmark.hdf5"] * 2, features="train", query_features="test", reductions=[]
    )
    assert audit.measures == hk.audit(X, X[:20] + 1, reductions=[]).measures


def test_a_missing_library_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    Path("a.h5").write_bytes(b"\x89HDF\r\n\x1a\n")

    with pytest.raises(ImportError, match=r"hubkit\[hdf5\]"):
        hk.load("a.h5")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_anndata():
    anndata = pytest.importorskip("anndata")
    counts = sparse.csr_matrix(np.maximum(X + 0.5, 0))
    # As objects, since some versions of anndata cannot write pandas' own strings.
    kinds = pd.Categorical.from_codes([0, 1] * 30, pd.Index(["B", "T"], dtype=object))
    obs = pd.DataFrame({"cell_type": kinds}, pd.Index(IDS, dtype=object))
    data = anndata.AnnData(
        counts, obs, pd.DataFrame(index=pd.Index(list("abcdefgh"), dtype=object))
    )
    data.obsm["X_pca"] = X
    data.write_h5ad("cells.h5ad")

    analysis = hk.analyze(data)

    assert analysis.measures == hk.analyze(counts).measures
    assert analysis.points["id"].tolist() == IDS
    assert_array_equal(hk.neighbor_graph(data, 3).indices, hk.neighbor_graph(counts, 3).indices)
    labels = data.obs["cell_type"]
    assert hk.KNNClassifier(1).fit(data, labels).score(data, labels) == 1
    assert hk.compare((data, labels), ["knn"], n_neighbors=3, n_repeats=1).scores.shape[0] == 10
    for source in (data, "cells.h5ad", anndata.read_h5ad("cells.h5ad", backed="r")):
        check_audit(source, features="X_pca")
        loaded = hk.load(source, label="cell_type")
        assert (counts != loaded.X).nnz == 0 and loaded.y[1] == "T"
        with pytest.raises(ValueError, match="'X' and 'X_pca'"):
            hk.load(source, features="X_umap")


def test_json_lines_named_json_are_told_their_suffix():
    with pytest.raises(ValueError, match="name it .jsonl"):
        hk.load(write_json_lines("dump.json", FRAME))
