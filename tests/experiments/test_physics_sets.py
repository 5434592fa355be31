import gzip
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import hubkit as hk
from experiments import physics_sets
from experiments.physics_sets import find_files, read_rows

HEPMASS_HEADER = ",".join(["# label", *(f"f{number}" for number in range(27)), "mass"])


def write(path, rows, header="", number="%.18e"):
    """As UCI's files are written: every number, the label too, in full scientific notation."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt") as stream:
        np.savetxt(stream, rows, number, ",", header=header, comments="")
    return path


def random_rows(n_rows, n_features):
    random = np.random.default_rng(n_rows)
    X = random.standard_normal((n_rows, n_features), np.float32)
    return np.column_stack([random.integers(2, size=n_rows), X])


def numbered_rows(start, stop):
    numbers = np.arange(start, stop)
    return np.column_stack([numbers % 2, numbers, -numbers])


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(physics_sets, "CHUNK_ROWS", 16)


@pytest.mark.parametrize("extension", [".csv", ".csv.gz"])
@pytest.mark.parametrize(
    ("name", "n_features", "header"),
    [("SUSY", 18, ""), ("HIGGS", 28, ""), ("HEPMASS", 28, HEPMASS_HEADER)],
    ids=["SUSY", "HIGGS", "HEPMASS"],
)
def test_uci_layouts_are_read_unchanged(
    tmp_path, small_chunks, name, n_features, header, extension
):
    rows = random_rows(50, n_features)
    if name == "HEPMASS":
        write(tmp_path / f"all_train{extension}", rows[:35], header)
        write(tmp_path / f"all_test{extension}", rows[35:], header)
    else:
        write(tmp_path / f"{name}{extension}", rows)

    data = read_rows(name, find_files(tmp_path, name), n_rows=1000)

    assert data.y.tolist() == rows[:, 0].tolist()
    assert np.array_equal(data.X, rows[:, 1:])


@pytest.mark.parametrize("header", ["a,b,c,class", "0,1,2,class"])
def test_a_column_named_class_is_the_label(tmp_path, header):
    rows = random_rows(20, 3)
    path = write(tmp_path / "higgs.csv.gz", np.roll(rows, -1, axis=1), header)

    data = read_rows("HIGGS", [path], n_rows=20)

    assert data.y.tolist() == rows[:, 0].tolist()
    assert np.array_equal(data.X, rows[:, 1:])


def test_the_whole_set_is_preferred_to_a_sample(tmp_path):
    for name in ("hepmass.csv.gz", "all_train.csv.gz", "higgs_imbalanced.csv.gz"):
        (tmp_path / name).touch()

    assert find_files(tmp_path, "HEPMASS") == [tmp_path / "all_train.csv.gz"]
    assert find_files(tmp_path, "HIGGS") == []


@pytest.mark.parametrize(
    ("whole", "sample"),
    [("HIGGS.csv.gz", "physics/higgs.csv.gz"), ("physics/HIGGS.csv", "higgs.csv")],
)
def test_the_whole_set_is_preferred_in_either_folder(tmp_path, whole, sample):
    (tmp_path / "physics").mkdir()
    (tmp_path / whole).touch()
    (tmp_path / sample).touch()

    assert find_files(tmp_path, "HIGGS") == [tmp_path / whole]


def test_the_notes_say_which_rows_of_which_files(tmp_path):
    paths = [write(tmp_path / name, numbered_rows(0, 30)) for name in ("a.csv", "b.csv")]

    data = read_rows("numbered", paths, n_rows=20)

    assert data.notes == f"20 of the 60 rows of {paths[0]} and {paths[1]}"


def test_every_row_of_every_file_is_equally_likely(tmp_path, small_chunks):
    paths = [
        write(tmp_path / "first.csv", numbered_rows(0, 40), number="%d"),
        write(tmp_path / "second.csv", numbered_rows(40, 60), number="%d"),
    ]
    times_drawn = np.zeros(60)
    for seed in range(100):
        data = read_rows("numbered", paths, n_rows=20, seed=seed)
        numbers = data.X[:, 0].astype(int)
        assert len(set(numbers)) == 20
        assert np.array_equal(data.y, numbers % 2) and np.array_equal(data.X[:, 1], -numbers)
        times_drawn[numbers] += 1

    assert stats.chisquare(times_drawn).pvalue > 0.05


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(physics_sets, "CHUNK_ROWS", 500)
    block = write(tmp_path / "block.csv.gz", random_rows(500, 28), number="%.3f").read_bytes()

    def peak(n_blocks):
        path = tmp_path / "HIGGS.csv.gz"
        path.write_bytes(block * n_blocks)
        tracemalloc.start()
        try:
            assert read_rows("HIGGS", [path], n_rows=1000).X.shape == (1000, 28)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The larger file's 100 000 rows would take 11.6 MB in single precision.
    assert peak(200) < peak(20) + 1e6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("1,0.5,0.5\n0,0.5\n", "row 2 lacks a value"),
        ("0.3,0.5,1\n", "row 1 .* label is not 0 or 1"),
        ("1,0.5,0.5\n0,0.5,0.5,0.5\n", "Expected 3 fields"),
        ("1,oops,0.5\n", "oops"),
        ("", "No columns"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, text, words):
    (tmp_path / "SUSY.csv").write_text(text)

    with pytest.raises(ValueError, match=f"SUSY.csv: .*{words}"):
        read_rows("SUSY", [tmp_path / "SUSY.csv"], n_rows=10)


def test_a_download_that_was_cut_short_is_refused(tmp_path):
    path = write(tmp_path / "SUSY.csv.gz", random_rows(200, 18))
    path.write_bytes(path.read_bytes()[:-500])

    with pytest.raises(ValueError, match=r"SUSY\.csv\.gz: "):
        read_rows("SUSY", [path], n_rows=10)


@pytest.mark.parametrize("name", ["SUSY", "HEPMASS"])
def test_the_samples_are_read_as_the_library_reads_them(shared, name):
    [path] = find_files(shared / "data" / "physics", name)

    data, expected = read_rows(name, [path], n_rows=2000), hk.load(path)

    assert np.array_equal(data.y, expected.y)
    assert np.array_equal(data.X, expected.X.astype(np.float32))
