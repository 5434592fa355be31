import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.impute import SimpleImputer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import hubkit as hk
from hubkit.datasets.formats._delimited import EXACT_FLOATS
from hubkit.learn import _predict_file as _predictions


@pytest.fixture
def files(tmp_path):
    """A test file that lies outside the training range, and misses a value only near its end."""
    rng = np.random.default_rng(0)
    train = pd.DataFrame(rng.random((60, 3)) * [1, 10, 100], columns=list("abc")).round(5)
    test = pd.DataFrame(rng.random((50, 3)) * [3, 10, 50], columns=list("abc")).round(5)
    test.loc[47, "b"] = np.nan
    for name, table in (("train", train), ("test", test)):
        table["class"] = np.where(table["a"] > 0.5, "=high", "low")
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    return tmp_path / "train.csv", tmp_path / "test.csv", train, test


@pytest.mark.parametrize("method", ["hiknn", "frnn-owa", GaussianNB()])
def test_blocks_equal_a_pipeline_fitted_on_the_training_file(files, method, monkeypatch):
    train_path, test_path, train, test = files
    monkeypatch.setattr(_predictions, "_CELLS_AT_ONCE", 160)
    model = hk.classifier(method) if isinstance(method, str) else method
    pipeline = make_pipeline(SimpleImputer(), MinMaxScaler(), model)
    pipeline.fit(train[list("abc")], train["class"])
    labels = pipeline.predict(test[list("abc")])
    output = io.StringIO()

    outcome = hk.predict_file(train_path, test_path, output, method=method, scale="minmax")

    table = pd.read_csv(io.StringIO(output.getvalue()), **EXACT_FLOATS)
    assert list(table) == ["row", "predicted", "p_=high", "p_low"]
    assert table["row"].tolist() == list(range(50))
    assert table["predicted"].tolist() == [label.replace("=", "'=") for label in labels]
    np.testing.assert_allclose(table.iloc[:, 2:], pipeline.predict_proba(test[list("abc")]), 1e-9)
    assert outcome["n_rows"] == 50 and outcome["accuracy"] == np.mean(labels == test["class"])


def test_a_failure_leaves_the_old_output(files, tmp_path):
    output = tmp_path / "out.csv"
    output.write_text("old")

    with pytest.raises(ValueError, match="test.*47"):
        hk.predict_file(*files[:2], output, impute=None)

    assert output.read_text() == "old"


@pytest.mark.slow
def test_memory_does_not_grow_with_the_test_file(files, tmp_path, monkeypatch):
    monkeypatch.setattr(_predictions, "_CELLS_AT_ONCE", 16_000)

    def peak(n_rows):
        np.save(tmp_path / "test.npy", np.random.default_rng(0).random((n_rows, 3)))
        tracemalloc.start()
        outcome = hk.predict_file(
            files[0],
            tmp_path / "test.npy",
            tmp_path / "out.csv",
            method=hk.KNNClassifier(cache=False),
            chunk_rows=1000,
        )
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert outcome == {"n_rows": n_rows, "accuracy": None, "recall": 1.0}
        return size

    peak(2000)  # loads the kernels
    assert peak(20_000) < 1.3 * peak(2000)


@pytest.mark.parametrize("which", [0, 1])
def test_neither_file_is_overwritten(files, which):
    before = files[which].read_bytes()

    with pytest.raises(ValueError, match="it is an input"):
        hk.predict_file(files[0], files[1], files[which])
    assert files[which].read_bytes() == before


@pytest.mark.parametrize(
    ("levels", "ties", "n_warnings"), [(2, "first", 1), (2, "random", 0), (10**6, "first", 0)]
)
def test_heavy_ties_draw_one_warning(levels, ties, n_warnings, tmp_path, monkeypatch, recwarn):
    monkeypatch.setattr(_predictions, "_CELLS_AT_ONCE", 16 * 40)
    table = pd.DataFrame(np.random.default_rng(0).integers(levels, size=(120, 3)), None, [*"abc"])
    table.assign(label=np.repeat(["x", "y"], 60)).to_csv(path := tmp_path / "rows.csv", index=False)

    hk.predict_file(path, path, io.StringIO(), ties=ties)

    assert sum("ties='random'" in str(each.message) for each in recwarn) == n_warnings
