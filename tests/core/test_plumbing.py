import numpy as np
import pytest
from scipy import sparse

from hubkit._core import _checks
from hubkit._core._checks import encode_column
from hubkit._core._files import atomic_write
from hubkit._core._hashing import content_hash


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "result").write_text("old")

    with pytest.raises(ZeroDivisionError), atomic_write(tmp_path / "result") as stream:
        stream.write(b"half")
        raise ZeroDivisionError

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "old"}


def test_a_hash_sees_content_and_not_layout():
    X = np.arange(12.0).reshape(3, 4)
    others = [X, X.reshape(4, 3), X.astype(np.int64), X[::-1], sparse.csr_matrix(X), None]

    assert content_hash(np.asfortranarray(X)) == content_hash(X)
    assert len({content_hash(other) for other in others}) == len(others)


@pytest.mark.parametrize(
    "labels", [["a", np.nan], ("a", np.nan), ["a", None], np.array([1, np.nan])]
)
def test_a_missing_label_is_refused(labels):
    with pytest.raises(ValueError, match="y is missing in row 1"):
        encode_column("y", labels, 2)


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(_checks, "_CONTAINER_LIMITS", [tmp_path / "memory.max"])
    (tmp_path / "memory.max").write_text("max\n")
    _checks.check_fits_in_memory("It", 2 * 10**8, "ask for less")
    (tmp_path / "memory.max").write_text("100000000\n")

    with pytest.raises(MemoryError, match="needs 0.2 GB, but only 0.1 GB"):
        _checks.check_fits_in_memory("It", 2 * 10**8, "ask for less")
