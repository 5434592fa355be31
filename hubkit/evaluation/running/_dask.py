"""Spreading blocks of folds over a Dask cluster."""

import warnings
from collections.abc import Callable
from typing import Any

from distributed import Client, as_completed

from hubkit.evaluation.running._execute import Finished, Pending
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._resume import Checkpoints
from hubkit.neighbors import DaskExact


def run_on_cluster(client: Any, pending: Pending, advance: Callable[[int], Any]) -> Finished:
    """Yield each block as it is finished.

    One task per data set makes the shared searches. Its blocks depend on that task, so Dask sends
    data and graphs once to each worker that takes a block, and to no other.
    """
    if not isinstance(client, Client):
        raise ValueError(f"client must be a dask.distributed.Client, got {client!r}.")
    tasks: dict[Any, tuple[Checkpoints, range]] = {}
    try:
        for job, parts in pending:
            if any(isinstance(search.backend, DaskExact) for search in job.searches()):
                job = job.prepared()  # a search can be spread only from here, where the client is
            with warnings.catch_warnings():
                # Dask advises `scatter`, but scattered data dies with its worker. As part of a
                # task, the scheduler can send it again.
                warnings.filterwarnings("ignore", "Sending large graph")
                prepared = client.submit(Job.prepared, job, pure=False)
            for part, runs, blocks in parts:
                for block in blocks:
                    tasks[client.submit(_evaluate, prepared, runs, block, pure=False)] = part, block
        for future in as_completed(list(tasks), loop=client.loop):
            part, block = tasks[future]
            yield part, block, future.result()
            advance(len(block))
    finally:
        client.cancel(list(tasks))


def _evaluate(prepared: Job, runs: slice, block: range) -> Outcome:
    return prepared.only(runs).evaluate(block)
