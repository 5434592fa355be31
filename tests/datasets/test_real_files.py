import gzip
import re

import numpy as np
import pytest

import hubkit as hk

LABELS = {"wine.data": 1, "parkinsons.data": "status"}


@pytest.mark.slow
def test_every_file_has_the_size_in_its_readme(shared):
    rows = (shared / "data" / "README.md").read_text(encoding="utf-8").splitlines()
    files = sorted((shared / "data").glob("*/*"))
    files = [path for path in files if path.parent.name not in ("series", "embeddings")]
    assert files
    for path in files:
        row = next(row for row in rows if row.startswith(f"| {path.name} |"))
        n_rows, n_features, classes = re.search(
            r"\| (\d+) x (\d+)[^|]* \| ([^|]+) \|", row
        ).groups()
        stated = re.fullmatch(
            r"(\d+)( x \d+|, of .*)?", classes.split("declared, ")[-1].removesuffix(" present")
        )
        n_classes = 26 if "isolet5" in row[:12] else stated[1] if stated else classes.count(",") + 1
        if path.name == "dexter.svm.gz":  # svmlight cannot record the unused last feature
            n_features = 19999

        data = hk.load(path, label=LABELS.get(path.name))

        assert f"{n_rows} rows x {n_features} features, {n_classes} classes" in data.notes
        assert (data.X.shape[0], len(set(data.y))) == (int(n_rows), int(n_classes))
        assert data.X.shape[1] == int(n_features) or "nominal" in data.notes


@pytest.mark.parametrize("name", LABELS)
def test_a_label_in_an_unusual_place_is_named(name, shared):
    with pytest.raises(ValueError, match=f"Pass label={LABELS[name]!r} "):
        hk.load(shared / "data" / "formats" / name)


@pytest.mark.parametrize("name", ["sonar.all-data", "ecoli.data", "parkinsons.data"])
def test_distributed_files_equal_the_cleaned_copies(name, shared):
    with gzip.open(shared / "data" / "uci" / f"{name.split('.')[0]}.csv.gz", "rt") as stream:
        rows = [line.strip().split(",") for line in stream][1:]

    data = hk.load(shared / "data" / "formats" / name, label=LABELS.get(name))

    assert data.X.tolist() == [[float(cell) for cell in row[:-1]] for row in rows]
    assert data.y.astype(str).tolist() == [row[-1] for row in rows]


def test_a_quoted_question_mark_is_a_category(shared):
    folder = shared / "data" / "formats"

    assert not np.isnan(hk.load(folder / "anneal.arff").X).any()
    assert "22175 missing values" in hk.load(folder / "anneal.orig.arff").notes


def test_parkinsons_groups_are_its_people(shared):
    data = hk.load(shared / "data" / "formats" / "parkinsons.data", label="status", groups="name")

    assert len(set(data.groups)) == 32
