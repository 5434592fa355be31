"""Pickles of every release open and give the same answers; new ones survive a move of the code."""

import io
import pickle
import pickletools
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator, clone

import hubkit as hk
from hubkit._core import Picklable
from tests.pickles import samples

RELEASED = Path(__file__).with_name("unversioned.zip")
with zipfile.ZipFile(RELEASED) as archive:
    STORED = {name: archive.read(name) for name in archive.namelist()}
NAMES = [
    pytest.param(name[:-7], marks=[pytest.mark.slow] if "pynndescent" in name else [])
    for name in STORED
    if name.endswith(".pickle")
]
PUBLIC_CLASSES = [kind for name in hk.__all__ if isinstance(kind := getattr(hk, name), type)]


def released(name):
    if "hnswlib" in name:
        pytest.importorskip("hnswlib", reason="needs hnswlib")
    return pickle.loads(STORED[f"{name}.pickle"])


def our_modules_in(data):
    texts = {value for _, value, _ in pickletools.genops(data) if isinstance(value, str)}
    return {text for text in texts if text.partition(".")[0] == "hubkit"}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", NAMES)
def test_a_released_pickle_gives_the_same_answers_and_is_stored_again_by_public_names(name):
    sample = released(name)

    found = samples.answer(name, sample)
    again = pickle.dumps(sample)

    # NumPy's exp and log differ in the last bit between CPUs.
    np.testing.assert_allclose(found, np.load(io.BytesIO(STORED[f"{name}.npy"])), 1e-12, 1e-15)
    np.testing.assert_array_equal(samples.answer(name, pickle.loads(again)), found)
    assert our_modules_in(again) == {"hubkit"}
    if isinstance(sample, BaseEstimator) and name != "knn dask":
        assert repr(clone(sample)) == repr(sample)


@pytest.mark.parametrize("name", ["comparison", "analysis", "audit"])
def test_a_released_result_still_reports(name):
    result = released(name)

    assert "<table" in result.render("html")
    assert result.render("json").startswith("{")


@pytest.mark.slow
def test_a_released_pickle_opens_in_a_process_that_has_not_imported_hubkit():
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).classes_)"

    output = subprocess.check_output([sys.executable, "-c", code], input=STORED["knn.pickle"])

    assert output.strip() == b"[0 1 2]"


@pytest.mark.parametrize("kind", PUBLIC_CLASSES)
def test_a_public_class_is_pickled_by_its_public_name_with_a_version(kind):
    assert our_modules_in(pickle.dumps(kind)) == {"hubkit"}
    assert issubclass(kind, Picklable | Warning)


def test_a_pickle_from_a_later_release_is_refused():
    state = hk.KNNClassifier().__getstate__() | {"_hubkit_state_version": 1000}

    with pytest.raises(ValueError, match="upgrade hubkit"):
        hk.KNNClassifier().__setstate__(state)
