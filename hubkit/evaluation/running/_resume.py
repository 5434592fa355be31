"""Finished blocks of folds, kept in a disk cache so that a killed comparison can continue."""

import platform
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from typing import Any

import numba
import numpy as np
import pandas as pd
import scipy
import sklearn

from hubkit._core import SOURCE_HASH, VERSION, content_hash
from hubkit.evaluation._fingerprint import fingerprint
from hubkit.evaluation.running._job import Job, Outcome, join_folds

_BACKEND_PACKAGES = ("faiss-cpu", "hnswlib", "pynndescent")


class Checkpoints:
    """The finished blocks of some runs of a job. Without a `key` nothing is stored or found."""

    def __init__(self, job: Job, store: Any = None, key: str | None = None) -> None:
        self.job, self._store, self._key = job, store, key
        self._outcomes: dict[range, Any] = {
            block: store.get(content_hash(key, block)) if key else None for block in job.blocks()
        }

    def missing(self) -> list[range]:
        return [block for block, outcome in self._outcomes.items() if outcome is None]

    def put(self, block: range, outcome: Outcome, computed_by: str) -> None:
        """Take a block, and store it unless a worker's other libraries computed it."""
        self._outcomes[block] = outcome
        if self._key and computed_by == code_hash():
            self._store.put(content_hash(self._key, block), outcome)

    def outcome(self) -> Outcome:
        return join_folds(list(self._outcomes.values()))


def plan_checkpoints(job: Job, store: Any) -> list[Checkpoints]:
    """Divide a job into the runs whose results can be stored, and the others.

    A result is stored only if its key fixes it: see `fingerprint`.
    """
    if store is None or not store.persistent:
        return [Checkpoints(job)]
    search = job.noise.search
    noise = [float(job.noise.share), job.noise.target]
    noise += [search.metric, search.backend, search.ties] if job.noise.needs_graph else []
    scoring = [score.name if score.is_built_in else score for score in job.scoring]
    settings = fingerprint([job.steps, scoring, noise, job.seed, job.keep_predictions, job.order])
    texts = {run: fingerprint([run.kind.name, run.estimator]) for run in job.runs}
    stored = [run for run in job.runs if settings and texts[run]]
    if not stored:
        return [Checkpoints(job)]
    key = content_hash(
        "comparison",
        code_hash(),
        job.problem.data_hash(),
        job.problem.nominal,
        job.problem.splits_hash(),
        settings,
        [texts[run] for run in stored],
    )
    parts = [Checkpoints(replace(job, runs=stored), store, key)]
    if others := [run for run in job.runs if texts[run] is None]:
        parts.append(Checkpoints(replace(job, runs=others)))
    return parts


def versions(with_backends: bool) -> dict[str, str]:
    """The versions of what computes the scores."""
    found = {"hubkit": VERSION, "python": platform.python_version()}
    found |= {module.__name__: module.__version__ for module in (np, scipy, pd, numba)}
    found["scikit-learn"] = sklearn.__version__
    for name in _BACKEND_PACKAGES if with_backends else ():
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


@cache
def code_hash() -> str:
    """Of all that computes the scores in this process."""
    return content_hash(versions(with_backends=True), SOURCE_HASH)
