"""An error about a label that nobody named says that it was a guess, wherever it is raised."""

import io

import numpy as np
import pytest
from scipy.io import savemat

import hubkit as hk

X = np.random.default_rng(0).normal(size=(30, 3))
GAPPED = np.where(np.arange(30) == 3, np.nan, np.arange(30) % 2)


@pytest.fixture(params=[".npz", ".mat"])
def saved(request, tmp_path):
    def save(y):
        path = tmp_path / f"arrays{request.param}"
        np.savez(path, X=X, y=y) if request.param == ".npz" else savemat(path, {"X": X, "y": y})
        return path

    return save


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (GAPPED, "row 4: the label is missing"),
        (X, "has shape"),
        (X[:, 0], "a measurement"),
        (np.ones(30), "only one class"),
        (np.arange(30) // 2, "largest class has 2 rows"),
    ],
)
def test_compare_names_a_guessed_array(saved, y, cause):
    with pytest.raises(ValueError, match=f"{cause}.* guessed to be array 'y'.*--label"):
        hk.compare(saved(y), ["knn"])
    with pytest.raises(ValueError, match=cause) as named:
        hk.compare(hk.load(saved(y), label="y"), ["knn"])
    assert "guess" not in str(named.value)


@pytest.mark.parametrize("y", [GAPPED, X, X[:, 0]])
def test_an_optional_label_that_cannot_serve_is_left_out(saved, y):
    with pytest.warns(hk.HubkitWarning, match="array 'y' is not used as the label"):
        data = hk.load(saved(y), require_label=False)
    assert data.y is None and data.X.tolist() == X.tolist()


def test_labels_that_fit_the_columns_still_ask_for_transpose(saved):
    with pytest.raises(ValueError, match="transpose=True"):
        hk.load(saved(np.array([0, 1, 1])), require_label=False)


def test_compare_and_predict_name_a_guessed_column(frame, write):
    path = write(frame.assign(target="same").to_csv(index=False))
    with pytest.raises(ValueError, match=r"one class.* guessed to be column 'target'"):
        hk.compare({"renamed": path}, ["knn"])
    with pytest.raises(ValueError, match=r"one class.* guessed to be column 'target'"):
        hk.predict_file(path, path, io.StringIO())


def test_other_errors_do_not_blame_the_label(frame, write):
    with pytest.raises(ValueError, match="too large") as caught:
        hk.compare(write(frame.to_csv(index=False)), ["knn"], n_neighbors=40)
    assert "guess" not in str(caught.value)


def test_a_target_of_few_values_in_two_spellings_serves_a_regressor(frame, write):
    spelt = frame.assign(kind=["1.5", "1.50", "2.25"] * 10)
    with pytest.warns(hk.HubkitWarning, match="stay text"):
        data = hk.load(write(spelt.to_csv(index=False)), label="kind")
    found, expected = (
        hk.compare(each, ["frnn-regressor"], cv=3).summary()["mean"].tolist()
        for each in (data, (data.X, np.array([1.5, 1.5, 2.25] * 10)))
    )
    assert found == expected
