"""All the work on one data set, cut into blocks of folds that can be done anywhere."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hubkit._core import as_json, blocks, thread_count
from hubkit.evaluation._fingerprint import fingerprint
from hubkit.evaluation._problems import Problem
from hubkit.evaluation.folds._drawn import shared_graph
from hubkit.evaluation.folds._fold import Fold, SharedGraph, Shortcut, Source
from hubkit.evaluation.folds._noise import HUB_DEPTH, LabelNoise
from hubkit.evaluation.folds._rescaled import RescaledGraph, can_rescale
from hubkit.evaluation.folds._splits import training_share
from hubkit.evaluation.running._pooling import over_all_classes, scores_to_pool
from hubkit.evaluation.running._predict import Answer, ordinary_answer, shared_answers
from hubkit.evaluation.running._runs import Kind, Run
from hubkit.evaluation.running._tuning import depths_with_tuning, tuned_answers
from hubkit.learn import Depths
from hubkit.preprocessing import steps_for
from hubkit.scores import Score, needs_confidence, score_fold
from hubkit.search import SearchSpec

# Arrays with a row per run, and along the next axis the folds or their test rows: `scores`,
# `recall`, `choices` (JSON texts), `is_tied`, `tied_share`, `ever_predicted` (per class),
# `predictions` and `confidence`.
Outcome = dict[str, NDArray[Any]]

# Above this many rows, a single fold is worth storing or sending to a worker.
LARGE_ROWS = 5000
FOLDS_PER_BLOCK = 10
# Rows times runs. Above this, a fold in a thread would hold up Ctrl-C.
THREADED_VOTERS = 2**22
# Rows times classes. Above this, a vote table for each thread would take gigabytes.
THREADED_VOTES = 2**25
# With less of the data in training, a shared graph would be mostly filtered out.
LEAST_TRAINING_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Job:
    """Some runs on every fold of one data set."""

    problem: Problem
    runs: list[Run]
    steps: list[Any]
    scoring: tuple[Score, ...]
    noise: LabelNoise
    seed: int
    keep_predictions: bool
    source: Source | None = None
    order: int = 0  # of the rows and classes; 0 is as they were given
    # Shared with its copies, so that the check of other orders need not search again.
    shortcuts: dict[SearchSpec, Shortcut] = field(default_factory=dict)

    @cached_property
    def pooled(self) -> tuple[Score, ...]:
        """The scores that are reported from each repeat's pooled predictions."""
        return scores_to_pool(self.scoring, self.problem.splits, self.problem.codes)

    def blocks(self) -> list[range]:
        """The numbers of the folds in each block."""
        size = 1 if len(self.problem.codes) > LARGE_ROWS else FOLDS_PER_BLOCK
        return [range(part.start, part.stop) for part in blocks(len(self.problem.splits), size)]

    def searches(self) -> set[SearchSpec]:
        """The searches of the runs that share them, tuned runs included."""
        return {each.search for run in self.runs for each in (run, *run.candidates) if each.search}

    def only(self, runs: slice) -> "Job":
        """Some of the runs, with any searches that are done."""
        return replace(self, runs=self.runs[runs])

    def prepared(self) -> "Job":
        """The same job, with the searches done that serve all its folds."""
        if self.source is not None:
            return self
        problem, n_rows = self.problem, len(self.problem.codes)
        depths = depths_with_tuning(self.runs, n_rows)
        # One neighbour more shows whether a test row's list ends in a tie.
        depths = {search: each._replace(test=each.test + 1) for search, each in depths.items()}
        if self.noise.needs_graph:
            training, test = depths.get(self.noise.search, Depths())
            depths[self.noise.search] = Depths(max(training, HUB_DEPTH), test)
        source = Source(
            problem.X,
            problem.classes,
            problem.codes,
            problem.groups,
            self.steps,
            depths,
            nominal=problem.nominal,
        )
        source.shortcuts = self.shortcuts
        source.keeps_models = any(s.reads in ("responses", "estimator") for s in self.scoring)
        in_order = [split for split in problem.splits if split.keeps_order]
        if len(in_order) > 1 and (share := training_share(in_order)) >= LEAST_TRAINING_SHARE:
            for search, needed in depths.items():
                if not search.ignores_other_rows or search in source.shortcuts:
                    continue
                if can_rescale(problem.X, self.steps, search):
                    rescaled = RescaledGraph(problem.X, self.steps[0], search, max(needed), share)
                    source.shortcuts[search] = rescaled
                elif not steps_for(self.steps, search.resolved_metric):
                    graph = shared_graph(search, problem.X, max(needed), share)
                    source.shortcuts[search] = SharedGraph(graph)
        return replace(self, source=source)

    def fold_threads(self) -> int:
        """How many blocks of a prepared job to run at once.

        A search has threads of its own, a small fold is mostly Python, and other people's code may
        not be safe in threads. That leaves large folds that are only filtered and counted.
        """
        assert self.source is not None
        shortcuts, n_rows = self.source.shortcuts, len(self.problem.codes)
        if n_rows <= LARGE_ROWS or n_rows * len(self.runs) > THREADED_VOTERS:
            return 1
        if not self.problem.is_regression and n_rows * len(self.problem.classes) > THREADED_VOTES:
            return 1
        if not all(score.is_built_in for score in self.scoring):
            return 1
        filtered = [search for search, way in shortcuts.items() if isinstance(way, SharedGraph)]
        only_counts = all(split.keeps_order for split in self.problem.splits) and all(
            run.depths is not None and run.search in filtered and fingerprint(run.estimator)
            for run in self.runs
        )
        return min(thread_count(search.n_jobs) for search in filtered) if only_counts else 1

    def evaluate(self, block: range, on_fold: Callable[[], Any] = lambda: None) -> Outcome:
        """Run a block of folds of a prepared job."""
        outcomes = []
        for number in block:
            try:
                outcomes.append(self._evaluate_fold(number))
            except ValueError as error:
                raise ValueError(f"{self.problem.name}, split {number}: {error}") from error
            on_fold()
        return join_folds(outcomes)

    def _evaluate_fold(self, number: int) -> Outcome:
        assert self.source is not None
        fold = Fold(self.source, self.problem.splits[number])
        if self.noise.share:
            fold = Fold(self.source, fold.split, self.noise.corrupt(fold, self.seed, number))
        answers = self._answers(fold)
        scores, predictions, counts = score_fold(
            self.scoring, fold.truth, fold.known, self.problem.classes, answers
        )
        choices = ["" if a.choice is None else json.dumps(as_json(a.choice)) for a in answers]
        n_kept = len(fold.test) if self.keep_predictions or self.pooled else 0
        confidence = np.empty((len(answers), 0, 0))
        if needs_confidence(self.pooled):
            confidence = over_all_classes(fold, answers, with_confidence=True).confidence
        return {
            "scores": scores[:, None],
            "recall": np.array([[answer.recall] for answer in answers], np.float64),
            "choices": np.array(choices)[:, None],
            "is_tied": np.array([[answer.is_tied] for answer in answers]),
            "tied_share": np.array([[answer.tied_share] for answer in answers]),
            "ever_predicted": counts.predicted > 0,
            "predictions": predictions[:, :n_kept].astype(
                np.float64 if self.problem.is_regression else np.int32
            ),
            "confidence": confidence,
        }

    def _answers(self, fold: Fold) -> list[Answer]:
        with_confidence = needs_confidence(self.scoring)
        answers = dict(shared_answers(fold, self.runs, with_confidence))
        answers.update(tuned_answers(fold, self.runs, self.scoring[0], self.seed, with_confidence))
        for run in self.runs:
            if run.kind is Kind.ORDINARY:
                answers[run] = ordinary_answer(fold, run.estimator, with_confidence)
        return [answers[run] for run in self.runs]


def join_folds(outcomes: list[Outcome]) -> Outcome:
    """Put the outcomes of consecutive folds or blocks together."""
    columns = {name: [outcome[name] for outcome in outcomes] for name in outcomes[0]}
    return {
        name: np.any(parts, axis=0) if name == "ever_predicted" else np.concatenate(parts, axis=1)
        for name, parts in columns.items()
    }
