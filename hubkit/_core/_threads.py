"""Sharing work out over threads."""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from numbers import Integral
from typing import TypeVar

import joblib
import numba

Task = TypeVar("Task")
Result = TypeVar("Result")
_IMPORTED_BY = os.getpid()


def thread_count(n_jobs: int | None) -> int:
    """Threads for `n_jobs`: None or -1 is all cores, -2 all but one; `NUMBA_NUM_THREADS` caps."""
    available: int = min(_cpu_count(), numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
    if n_jobs is None:
        return available
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a number of threads, or -1 for all; got {n_jobs!r}.")
    return max(1, available + 1 + n_jobs) if n_jobs < 0 else min(int(n_jobs), available)


@cache
def _cpu_count() -> int:
    """Within a container's quota and a job's affinity. Asking takes longer than a small search."""
    return int(joblib.cpu_count())


def blocks(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def run_tasks(
    work: Callable[[Task], Result], tasks: Sequence[Task], n_threads: int
) -> list[Result]:
    """Return `work(task)` for each task, in order.

    Ctrl-C waits for the tasks that have started, so keep each one under half a second.
    """
    if n_threads == 1 or len(tasks) <= 1:
        return [work(task) for task in tasks]
    pool = ThreadPoolExecutor(n_threads)
    try:
        return list(pool.map(work, tasks))
    finally:
        pool.shutdown(cancel_futures=True)


def run_faiss(n_threads: int, work: Callable[[], Result]) -> Result:
    """Return `work()`, with faiss on this many threads. It is safe in a forked child."""
    import faiss

    def run() -> Result:
        before = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(n_threads)
        try:
            return work()
        finally:
            faiss.omp_set_num_threads(before)

    may_be_forked = os.getpid() != _IMPORTED_BY or multiprocessing.parent_process() is not None
    if n_threads == 1 or not may_be_forked:
        return run()  # faiss heeds Ctrl-C on the main thread only
    # After a fork, GNU OpenMP waits for the parent's threads for ever. A new thread gets its own.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(run).result()
