"""Doing the blocks of every job, here or on a Dask cluster."""

import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hubkit._core import blocks, check_workers, run_tasks, submit_checked
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._resume import Checkpoints, code_hash, plan_checkpoints
from hubkit.evaluation.running._runs import Run
from hubkit.neighbors import resolve_backend

# Each unfinished job, with its parts and where their runs are in it.
Pending = list[tuple[Job, list[tuple[Checkpoints, slice]]]]
# Each block's outcome, with the `code_hash` of the process that computed it.
Finished = Iterator[tuple[Checkpoints, range, Outcome, str]]


def execute(jobs: list[Job], store: Any, client: Any, progress: bool | None) -> list[Outcome]:
    """Return the outcome of each job, taking what is finished already from `store`."""
    plans = [plan_checkpoints(job, store) for job in jobs]
    pending: Pending = [work for plan in plans if (work := _unfinished(plan))]
    parts = [part for plan in plans for part in plan]
    total = sum(len(part.job.problem.splits) for part in parts)
    done = total - sum(len(block) for part in parts for block in part.missing())
    with _progress_bar(progress, done, total) as advance:
        if client is None:
            finished = _run_here(pending, advance)
        else:
            finished = _run_on_cluster(client, pending, advance)
        for part, block, outcome, computed_by in finished:
            part.put(block, outcome, computed_by)
    return [_join_parts(job, plan) for job, plan in zip(jobs, plans, strict=True)]


def _unfinished(plan: list[Checkpoints]) -> tuple[Job, list[tuple[Checkpoints, slice]]] | None:
    """One job for all the parts that lack blocks, so that they share their data and searches."""
    runs: list[Run] = []
    parts = []
    for part in plan:
        if part.missing():
            parts.append((part, slice(len(runs), len(runs) + len(part.job.runs))))
            runs += part.job.runs
    return (replace(plan[0].job, runs=runs), parts) if parts else None


@contextmanager
def _progress_bar(progress: bool | None, done: int, total: int) -> Iterator[Callable[..., Any]]:
    if not (sys.stderr and sys.stderr.isatty() if progress is None else progress):
        yield lambda *_: None  # even a disabled bar would start a thread
        return
    from tqdm import tqdm

    with tqdm(total=total, initial=done, unit="fold", leave=False) as bar:
        yield bar.update


def _run_here(pending: Pending, advance: Callable[..., Any]) -> Finished:
    for job, parts in pending:
        prepared = job.prepared()
        for part, runs in parts:
            own, missing = prepared.only(runs), part.missing()
            evaluate, n_threads = partial(own.evaluate, on_fold=advance), own.fold_threads()
            for turn in blocks(len(missing), n_threads):
                found = run_tasks(evaluate, missing[turn], n_threads)
                for block, outcome in zip(missing[turn], found, strict=True):
                    yield part, block, outcome, code_hash()


def _run_on_cluster(client: Any, pending: Pending, advance: Callable[[int], Any]) -> Finished:
    """Yield each block as it is finished.

    One task per data set makes the shared searches. Its blocks depend on that task, so Dask sends
    data and graphs once to each worker that takes a block, and to no other.
    """
    from distributed import Client, as_completed

    if not isinstance(client, Client):
        raise ValueError(f"client must be a dask.distributed.Client, got {client!r}.")
    check_workers(client)
    tasks: dict[Any, tuple[Checkpoints, range]] = {}
    try:
        for job, parts in pending:
            if any(resolve_backend(search.backend).is_distributed for search in job.searches()):
                job = job.prepared()  # a search can be spread only from here, where the client is
            with warnings.catch_warnings():
                # Dask advises `scatter`, but scattered data dies with its worker. As part of a
                # task, the scheduler can send it again.
                warnings.filterwarnings("ignore", "Sending large graph")
                prepared = submit_checked(client, type(job).prepared, job)
            for part, runs in parts:
                for block in part.missing():
                    tasks[submit_checked(client, _evaluate, prepared, runs, block)] = part, block
        for future in as_completed(list(tasks), loop=client.loop):
            part, block = tasks[future]
            outcome, computed_by = future.result()
            yield part, block, outcome, computed_by
            advance(len(block))
    finally:
        client.cancel(list(tasks))


def _evaluate(prepared: Job, runs: slice, block: range) -> tuple[Outcome, str]:
    return prepared.only(runs).evaluate(block), code_hash()


def _join_parts(job: Job, plan: list[Checkpoints]) -> Outcome:
    parts = [part.outcome() for part in plan]
    place = {run: row for row, run in enumerate(run for part in plan for run in part.job.runs)}
    order = [place[run] for run in job.runs]
    return {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]}
