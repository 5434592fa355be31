"""The cache of compiled kernels is only a cache: it may cost a compilation, never an answer."""

import errno
import importlib
import os
import sys
from contextlib import contextmanager

import pytest

from hubkit import HubkitWarning
from hubkit._core import _jit

HEADER = "from hubkit._core._jit import kernel\n"
CALLER = f"{HEADER}from toy_parts import part\n@kernel\ndef call():\n    return part()\n"
READER = f"{HEADER}from toy_parts import PART\n@kernel\ndef call():\n    return PART\n"


def callee(answer):
    return f"{HEADER}@kernel\ndef part():\n    return {answer}\n"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Import the given source as a new process would. Return the answer, and if it was cached."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(_jit, "_module_hashes", {})
    monkeypatch.setattr(_jit, "_folder", lambda: tmp_path / "kernels")

    def run(main, parts):
        (tmp_path / "toy_main.py").write_text(main)
        (tmp_path / "toy_parts.py").write_text(parts)
        for remembered in (_jit._file_hash, _jit._warn_once, _jit._remove_unused_builds):
            remembered.cache_clear()
        importlib.invalidate_caches()
        try:
            call = importlib.import_module("toy_main").call
            return call(), bool(call.stats.cache_hits)
        finally:
            del sys.modules["toy_main"], sys.modules["toy_parts"]

    return run


def test_unchanged_source_is_not_compiled_again(run):
    assert [run(CALLER, callee(1)), run(CALLER, callee(1))] == [(1, False), (1, True)]


def test_a_kernel_follows_a_callee_in_another_file(run):
    assert [run(CALLER, callee(answer))[0] for answer in (1, 22, 1)] == [1, 22, 1]


def test_a_kernel_follows_an_imported_constant(run):
    assert [run(READER, f"PART = {answer}")[0] for answer in (1, 22, 1)] == [1, 22, 1]


def test_a_kernel_follows_the_order_of_a_named_tuples_fields(run):
    main = (
        f"{HEADER}import toy_parts\n@kernel\ndef left(pair):\n    return pair.left\n"
        "def call():\n    return left(toy_parts.Pair(left=1, right=2))\ncall.stats = left.stats"
    )
    parts = "import collections\nPair = collections.namedtuple('Pair', {!r})".format

    assert [run(main, parts(fields))[0] for fields in ("left right", "right left")] == [1, 1]


def test_a_build_that_does_not_load_is_compiled_again(run, monkeypatch):
    run(READER, "PART = 1")
    monkeypatch.setattr(_jit.CompileResult, "_rebuild", None)

    with pytest.warns(HubkitWarning, match="damaged"):
        assert run(READER, "PART = 1") == (1, False)


def test_another_cpu_gets_a_build_of_its_own(run, monkeypatch):
    from numba.core.codegen import JITCPUCodegen

    run(READER, "PART = 1")
    monkeypatch.setattr(JITCPUCodegen, "magic_tuple", lambda self: ("another", "cpu", ""))

    assert run(READER, "PART = 1") == (1, False)


@pytest.mark.parametrize("kept", [0, 16, 500])
def test_a_truncated_build_is_compiled_again(run, tmp_path, kept):
    run(READER, "PART = 1")
    (build,) = (tmp_path / "kernels").iterdir()
    build.write_bytes(build.read_bytes()[:kept])

    with pytest.warns(HubkitWarning, match="damaged"):
        assert run(READER, "PART = 1") == (1, False)
    assert run(READER, "PART = 1") == (1, True)


def test_old_code_under_a_new_name_is_not_run(run, tmp_path):
    run(READER, "PART = 1")
    (old,) = (tmp_path / "kernels").iterdir()
    run(READER, "PART = 22")
    (new,) = set((tmp_path / "kernels").iterdir()) - {old}
    new.write_bytes(old.read_bytes())

    with pytest.warns(HubkitWarning, match="damaged"):
        assert run(READER, "PART = 22") == (22, False)


def test_a_full_disk_during_an_upgrade_leaves_no_stale_code(run, monkeypatch):
    @contextmanager
    def full_disk(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        yield

    run(READER, "PART = 1")
    with monkeypatch.context() as patch, pytest.warns(HubkitWarning, match="No space left"):
        patch.setattr(_jit, "atomic_write", full_disk)
        assert run(READER, "PART = 22") == (22, False)

    assert run(READER, "PART = 22") == (22, False)


def test_a_folder_that_cannot_be_made_costs_a_warning(run, tmp_path):
    (tmp_path / "kernels").write_text("a file is in the way")

    with pytest.warns(HubkitWarning, match="Cannot keep compiled kernels"):
        assert run(READER, "PART = 1") == (1, False)


def test_only_unused_builds_of_other_source_are_removed(run, tmp_path):
    run(READER, "PART = 1")
    (unused,) = (tmp_path / "kernels").iterdir()
    run(READER, "PART = 2")
    os.utime(unused, (0, 0))
    run(READER, "PART = 3")

    assert not unused.exists()
    assert run(READER, "PART = 2") == (2, True)
