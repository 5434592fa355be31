"""How much more memory this process may take."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller, which version 2 leaves unnamed: the files of the limit and of what is in use, and
# the prefix of the totals in memory.stat.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def fits_in_memory(n_bytes: int) -> bool:
    """Whether this process could hold an array of this size."""
    return n_bytes < 2**26 or n_bytes <= available_memory()


def check_fits_in_memory(what: str, n_bytes: int, remedy: str) -> None:
    """Refuse, before any work is done, an array that this process could not hold."""
    if not fits_in_memory(n_bytes):
        raise MemoryError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB, but only {available_memory() / 1e9:,.1f} GB "
            f"of memory is available; {remedy}."
        )


def available_memory() -> int:
    """Bytes left under the tightest limit. psutil sees the host's, even in a container."""
    left = [psutil.virtual_memory().available, *_left_to_process(), *_left_to_cgroups()]
    return max(0, min(left))


def _left_to_process() -> Iterator[int]:
    process = psutil.Process()
    used = process.memory_info()
    if hasattr(psutil, "RLIMIT_AS"):
        for kind, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) > 0:
                yield limit - taken
    # A Slurm cluster without cgroups kills a job that it sees above its request.
    per_cpu = _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE")
    if mebibytes := _slurm("MEM_PER_NODE") or per_cpu:
        yield mebibytes * 2**20 - used.rss


def _slurm(name: str) -> int:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() else 0


def _left_to_cgroups() -> Iterator[int]:
    """A container's limit is on the topmost group that it sees, and a job's on one in between."""
    for line in _read(_OWN_CGROUPS).splitlines():
        _, controller, own = line.split(":", 2)
        if controller not in _CGROUP_FILES:
            continue
        limit_file, used_file, prefix = _CGROUP_FILES[controller]
        group = PurePosixPath(own.lstrip("/"))
        for folder in (_CGROUP_ROOT / controller / each for each in (group, *group.parents)):
            if not (limit := _read(folder / limit_file)).isdecimal():  # absent, or "max"
                continue
            totals = dict(map(str.split, _read(folder / "memory.stat").splitlines()))
            # Cached files count as used, but make way.
            cached = sum(int(totals.get(prefix + k, 0)) for k in ("active_file", "inactive_file"))
            yield int(limit) - max(0, int(_read(folder / used_file) or 0) - cached)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
