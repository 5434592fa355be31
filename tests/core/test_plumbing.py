import os
import stat

import numpy as np
import pytest
from scipy import sparse

from hubkit._core._checks import encode_column
from hubkit._core._files import atomic_write, write_text
from hubkit._core._hashing import content_hash


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "result").write_text("old")

    with pytest.raises(ZeroDivisionError), atomic_write(tmp_path / "result") as stream:
        stream.write(b"half")
        raise ZeroDivisionError

    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "old"}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")
class TestPosixFiles:
    @pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
    def test_a_replaced_file_keeps_its_permissions_and_links(self, tmp_path, mode):
        (tmp_path / "result").touch()
        (tmp_path / "result").chmod(mode)
        (tmp_path / "link").symlink_to("result")

        write_text(tmp_path / "link", "new")

        assert (tmp_path / "result").read_text() == "new"
        assert stat.S_IMODE((tmp_path / "result").stat().st_mode) == mode

    def test_the_longest_name_can_be_written(self, tmp_path):
        path = tmp_path / ("n" * os.pathconf(tmp_path, "PC_NAME_MAX"))
        write_text(path, "new")

        assert path.read_text() == "new"

    @pytest.mark.parametrize("mode", ["a", "w"])
    def test_a_file_behind_a_descriptor_is_continued(self, tmp_path, mode):
        with (tmp_path / "log").open(mode) as log:
            print("before", file=log, flush=True)
            (tmp_path / "link").symlink_to(f"/dev/fd/{log.fileno()}")
            write_text(tmp_path / "link", "ours\n")
            print("after", file=log)

        assert (tmp_path / "log").read_text().split() == ["before", "ours", "after"]

    def test_a_named_pipe_is_written_to(self, tmp_path):
        os.mkfifo(tmp_path / "pipe")
        with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
            write_text(tmp_path / "pipe", "ours")

            assert reader.read() == "ours" and (tmp_path / "pipe").is_fifo()

    @pytest.mark.parametrize("n_values", [100, 10_000])
    def test_a_short_write_by_numpy_is_an_error(self, tmp_path, n_values):
        import resource

        before = resource.getrlimit(resource.RLIMIT_FSIZE)
        with pytest.raises(OSError), atomic_write(tmp_path / "values.npy") as stream:
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, before[1]))
            try:
                np.save(stream, np.zeros(n_values))
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)

        assert not os.listdir(tmp_path)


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
