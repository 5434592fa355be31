"""Which hubkit code a process runs, and whether a cluster's workers run the same."""

import pkgutil
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import xxhash

from hubkit._core._words import listed

_REMEDY = "install this very copy of hubkit on every worker, and restart them"


def _hash_source(package: Path) -> str:
    digest = xxhash.xxh3_128()
    # No module's name starts with a dot, unlike an editor's lock files and checkpoints.
    names = (path.relative_to(package).as_posix() for path in package.rglob("*.py"))
    for name in sorted(name for name in names if "/." not in f"/{name}"):
        # Git gives a Windows clone other line ends.
        digest.update(name.encode() + (package / name).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


# Of the source itself, since an edited clone keeps its version number; and on import, since a
# worker or a notebook goes on running the old code after an upgrade.
SOURCE_HASH = _hash_source(Path(__file__).parents[1])


def check_workers(client: Any, workers: list[str] | None = None) -> None:
    """Refuse Dask workers that have other hubkit code, or none."""
    # A function of ours might not exist there.
    answers = client.run(
        pkgutil.resolve_name, f"{__name__}:SOURCE_HASH", workers=workers, on_error="return"
    )
    others = [
        worker
        for worker, answer in sorted(answers.items())
        if answer != SOURCE_HASH and not isinstance(answer, OSError)  # that one has died
    ]
    if others:
        raise ValueError(
            f"Dask workers have other hubkit code than this process, or none: {listed(others, 3)}; "
            f"{_REMEDY}."
        )


def submit_checked(client: Any, task: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """`client.submit`, for a worker that may have joined or restarted since `check_workers`."""
    key = f"{task.__name__}-{uuid.uuid4().hex}"  # Dask learns how long tasks take by this name
    return client.submit(_run_checked, SOURCE_HASH, task, *arguments, key=key, **options)


def _run_checked(source_hash: str, task: Callable[..., Any], *arguments: Any) -> Any:
    if source_hash != SOURCE_HASH:
        raise ValueError(f"A Dask worker has other hubkit code than its client; {_REMEDY}.")
    return task(*arguments)
