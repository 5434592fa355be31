"""A bounded cache on disk that several processes can share.

An entry is one file: a line of JSON, then each array's bytes. It appears by atomic rename and is
checked whenever it is read, so no locks are needed. Its modification time is its last use.
"""

import contextlib
import json
import os
import re
import time
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from hubkit._core import PathLike, Picklable, atomic_write, check_count, content_hash, warn
from hubkit.neighbors._storage import Arrays

ENTRY_VERSION = 1
MAX_ENTRIES = 5000  # every write lists the folder
_OWN_FILE = re.compile(r"[0-9a-f]{32}\.hubkit(\.[0-9a-f]{32}\.part)?")
_ABANDONED_AFTER_NS = 3600 * 10**9


class GraphCache(Picklable):
    """A folder of graphs and finished blocks of work, from which killed runs continue.

    The least recently used entries are evicted first, and no file that the cache did not write is
    ever deleted. A damaged entry, or a full or read-only disk, gives a warning and no error.

    Parameters
    ----------
    directory : path, optional
        By default ``$HUBKIT_CACHE_DIR``, or else the platform's cache folder for this user.
    max_bytes : int, default=4 GiB
        The most that the entries may take together.

    Examples
    --------
    >>> import hubkit as hk
    >>> cache = hk.GraphCache("graphs", max_bytes=10**9)
    >>> hk.neighbor_graph([[0], [1], [3]], 1, cache=cache).indices.ravel()
    array([1, 0, 1])
    >>> cache.info()["entries"]
    1
    """

    persistent = True

    def __init__(self, directory: PathLike | None = None, max_bytes: float = 2**32) -> None:
        if directory is None:
            directory = os.environ.get("HUBKIT_CACHE_DIR") or platformdirs.user_cache_dir("hubkit")
        self.directory = Path(directory).expanduser().absolute()
        is_whole = isinstance(max_bytes, float) and max_bytes.is_integer()  # such as 2e9
        self.max_bytes = check_count("max_bytes", int(max_bytes) if is_whole else max_bytes)

    def __repr__(self) -> str:
        return f"GraphCache({str(self.directory)!r}, max_bytes={self.max_bytes})"

    def info(self) -> dict[str, Any]:
        """Return the `directory`, the number of `entries`, their `bytes` and `max_bytes`."""
        sizes = [size for _, size, path in self._files() if path.endswith(".hubkit")]
        return {
            "directory": str(self.directory),
            "entries": len(sizes),
            "bytes": sum(sizes),
            "max_bytes": self.max_bytes,
        }

    def clear(self) -> int:
        """Delete every entry, and return how many there were."""
        paths = [path for _, _, path in self._files()]
        for path in paths:
            Path(path).unlink(missing_ok=True)
        return sum(path.endswith(".hubkit") for path in paths)

    def get(self, key: str) -> Arrays | None:
        """Internal: the entry's arrays, if it is there and sound.

        :meta private:
        """
        path = self._path(key)
        try:
            arrays = _read_entry(path, key)
        except OSError:
            return None
        except (ValueError, KeyError, TypeError, SyntaxError):  # NumPy evaluates some type names
            warn(f"The cache entry {path} is damaged; computing it again.")
            self.discard(key)
            return None
        _touch(path)
        return arrays

    def put(self, key: str, arrays: Arrays) -> None:
        """Internal: store an entry, if the disk allows.

        :meta private:
        """
        arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        size = sum(array.nbytes for array in arrays.values())
        if size > self.max_bytes:
            warn(f"A result of {size:,} bytes was not cached, as max_bytes is {self.max_bytes:,}.")
            return
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            _write_entry(self._path(key), key, arrays)
            self._evict()
        except OSError as error:
            warn(
                f"Cannot write to the cache {self.directory} ({error.strerror}); going on without."
            )

    def discard(self, key: str) -> None:
        """Internal: forget an entry.

        :meta private:
        """
        with contextlib.suppress(OSError):
            self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self.directory / f"{content_hash(key)}.hubkit"

    def _files(self) -> list[tuple[int, int, str]]:
        """The last use, size and path of each of our files, newest first."""
        files = []
        with contextlib.suppress(FileNotFoundError), os.scandir(self.directory) as listing:
            for file in listing:
                if _OWN_FILE.fullmatch(file.name):
                    with contextlib.suppress(FileNotFoundError):  # another process evicted it
                        status = file.stat()
                        files.append((status.st_mtime_ns, status.st_size, file.path))
        return sorted(files, reverse=True)

    def _evict(self) -> None:
        total = 0
        for rank, (last_use, size, path) in enumerate(self._files()):
            if path.endswith(".part"):
                is_surplus = time.time_ns() - last_use > _ABANDONED_AFTER_NS
            elif size > self.max_bytes:  # it must not take every older entry with it
                is_surplus = True
            else:
                total += size
                is_surplus = total > self.max_bytes or rank >= MAX_ENTRIES
            if is_surplus:
                with contextlib.suppress(OSError):
                    os.unlink(path)


def _touch(path: Path) -> None:
    # The file system's own clock is too coarse to order uses in quick succession.
    with contextlib.suppress(OSError):
        os.utime(path, ns=(time.time_ns(),) * 2)


def _checksum(key: str, layout: list[Any], arrays: Arrays) -> str:
    return content_hash(key, json.dumps(layout), *(array.ravel() for array in arrays.values()))


def _write_entry(path: Path, key: str, arrays: Arrays) -> None:
    if any(array.dtype.hasobject for array in arrays.values()):
        raise TypeError("Only plain arrays can be cached.")
    layout = [[name, array.dtype.str, list(array.shape)] for name, array in arrays.items()]
    header = {
        "format_version": ENTRY_VERSION,
        "arrays": layout,
        "checksum": _checksum(key, layout, arrays),
    }
    with atomic_write(path) as stream:
        stream.write(json.dumps(header).encode() + b"\n")
        for array in arrays.values():
            stream.write(array.ravel().view(np.uint8).data)
    _touch(path)


def _read_entry(path: Path, key: str) -> Arrays | None:
    with path.open("rb") as stream:
        header = json.loads(stream.readline(2**20))
        if header["format_version"] > ENTRY_VERSION:
            warn(f"The cache entry {path} is from a newer release of hubkit; computing it again.")
            return None
        layout = [(name, np.dtype(dtype), shape) for name, dtype, shape in header["arrays"]]
        sizes = [int(np.prod(shape)) * dtype.itemsize for _, dtype, shape in layout]
        if stream.tell() + sum(sizes) != os.fstat(stream.fileno()).st_size:
            raise ValueError("The entry has the wrong length.")
        arrays = {
            name: np.fromfile(stream, np.uint8, size).view(dtype).reshape(shape)
            for (name, dtype, shape), size in zip(layout, sizes, strict=True)
        }
    if header["format_version"] < 1 or header["checksum"] != _checksum(
        key, header["arrays"], arrays
    ):
        raise ValueError("The entry has been altered.")
    return arrays
