"""How kernels are compiled and kept on disk.

Kernels are serial and release the GIL, and our own threads share the work out. Numba's parallel
layers abort when two threads enter them, or kill a forked child.

Numba's own cache watches only a kernel's file, and its index can point at another build's code.
Here each build is one checksummed file, named after everything that went into it.
"""

import contextlib
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
import xxhash
from numba import extending, njit
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from hubkit._core._files import atomic_write
from hubkit._core._warnings import warn

_KEEP_OTHER_BUILDS = 24 * 3600  # seconds; several installs may share one folder
_CONSTANT_TYPES = (bool, int, float, complex, str, bytes, np.generic, np.dtype)
# Hashed on import: the files may have changed by the time that a kernel is first called.
_module_hashes = {__name__: xxhash.xxh3_128_hexdigest(Path(__file__).read_bytes())}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile lazily and without the GIL. `options` go to `numba.njit`."""
    if function is None:
        return partial(kernel, **options)  # which takes further options
    _register(function)
    dispatcher: Any = njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _KernelCache(function)
    return dispatcher


def intrinsic(function: Callable[..., Any]) -> Any:
    """`numba.extending.intrinsic`, with the function's file counted as kernel source."""
    _register(function)
    return extending.intrinsic(function)


def _register(function: Callable[..., Any]) -> None:
    """Hash the module's text, and its constants so far, which may be imported from anywhere."""
    names = function.__globals__.items()
    constants = [item for item in names if not item[0].startswith("__") and _is_constant(item[1])]
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):
        described = _file_hash(function.__code__.co_filename) + repr(constants)
    _module_hashes[function.__module__] = xxhash.xxh3_128_hexdigest(described.encode())


@cache
def _file_hash(path: str) -> str:
    return xxhash.xxh3_128_hexdigest(Path(path).read_bytes())


def _source_hash() -> str:
    """Of all the kernels' source, since a kernel may call any other."""
    return xxhash.xxh3_64_hexdigest(repr(sorted(_module_hashes.items())).encode())


def _is_constant(value: Any) -> bool:
    """Whether Numba would compile the value into a kernel that names it."""
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, (*_CONSTANT_TYPES, np.ndarray))


class _KernelCache(NullCache):
    """Whatever goes wrong in here costs a warning and a compilation."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        target_context.refresh()
        path = self._path(signature, target_context.codegen())
        try:
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:16], stored[16:]
        if checksum == _checksum(path, payload):
            with contextlib.suppress(OSError):
                os.utime(path)
            with contextlib.suppress(Exception):  # such as a class in it that has since moved
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        _warn_once(f"A compiled kernel in {path.parent} is damaged; compiling it again.")
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # it holds addresses of this process
            return
        path = self._path(signature, compiled.codegen)
        payload = serialize.dumps(compiled._reduce())
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as stream:
                stream.write(_checksum(path, payload) + payload)
            _remove_unused_builds(path.parent, path.name.partition("-")[0])
        except OSError as error:
            _warn_once(
                f"Cannot keep compiled kernels in {path.parent} ({error.strerror}), so each run "
                "compiles them again; set NUMBA_CACHE_DIR to a writable folder."
            )

    def _path(self, signature: Any, codegen: Any) -> Path:
        tools = sys.version, numba.__version__, llvmlite.__version__, np.__version__
        options = [(k, v) for k, v in sorted(os.environ.items()) if _changes_machine_code(k)]
        machine = codegen.magic_tuple()
        build = repr(
            [self._name, str(signature), machine, tools, options, *_field_names(signature)]
        )
        return _folder() / f"{_source_hash()}-{xxhash.xxh3_128_hexdigest(build.encode())}.nbc"


def _field_names(types: Iterable[Any]) -> Iterator[tuple[str, ...]]:
    """Of named tuples. Code reads a field by its place, and a type's name leaves the order out."""
    for each in types:
        if isinstance(each, numba.types.BaseNamedTuple):
            yield each.fields  # type: ignore[attr-defined]
        if isinstance(each, numba.types.BaseTuple):
            yield from _field_names(each.types)  # type: ignore[attr-defined]


def _changes_machine_code(variable: str) -> bool:
    return variable in ("NUMBA_BOUNDSCHECK", "NUMBA_OPT", "NUMBA_DEBUGINFO")


def _checksum(path: Path, payload: bytes) -> bytes:
    return xxhash.xxh3_128_digest(path.name.encode() + payload)


@cache
def _folder() -> Path:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(chosen, "hubkit").absolute()
    own = Path(__file__).parents[1] / "__pycache__"
    with contextlib.suppress(OSError):
        own.mkdir(exist_ok=True)
        if os.access(own, os.W_OK):
            return own
    return platformdirs.user_cache_path("hubkit") / "kernels"


@cache
def _remove_unused_builds(folder: Path, current_source: str) -> None:
    for path in folder.glob(f"{'?' * 16}-{'?' * 32}.nbc"):
        with contextlib.suppress(OSError):
            is_unused = time.time() - path.stat().st_mtime > _KEEP_OTHER_BUILDS
            if is_unused and not path.name.startswith(current_source):
                path.unlink()


_warn_once = cache(warn)
