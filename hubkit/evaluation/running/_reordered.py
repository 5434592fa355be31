"""A job's tied folds again, with the rows and classes in another order."""

import json
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from hubkit._core import Integers, as_json
from hubkit.evaluation.folds._fold import Fold, SharedGraph, Source, take_rows
from hubkit.evaluation.folds._splits import Split
from hubkit.evaluation.folds._tied import reordered_graph
from hubkit.evaluation.running._job import Job, Outcome
from hubkit.evaluation.running._predict import Answer, untuned_answers
from hubkit.evaluation.running._runs import Run
from hubkit.scores import Score, needs_confidence


@dataclass(frozen=True, eq=False)
class ReorderedJob(Job):
    """Its outcome holds only `scores`, which are NaN where no tie could decide a query.

    Every fold keeps its rows, its wrong labels and the parameters that we tuned. A search that
    runs the ordinary way tunes anew.
    """

    # For each run and fold, the run or its chosen candidate; or None to skip it.
    tied: dict[Run, list[Run | None]] = field(default_factory=dict)
    reordered: Source | None = None
    row_places: Integers | None = None
    class_places: Integers | None = None

    @classmethod
    def of(cls, job: Job, outcome: Outcome) -> Self:
        tied = {}
        for run, is_tied, choices in zip(
            job.runs, outcome["is_tied"], outcome["choices"], strict=True
        ):
            if is_tied.any():
                by_choice = {json.dumps(as_json(each.choice)): each for each in run.candidates}
                chosen = [by_choice.get(choice, run) for choice in choices]
                tied[run] = np.where(is_tied, np.array(chosen), np.array(None)).tolist()
        return replace(cls(**_job_fields(job), tied=tied), runs=list(tied), keep_predictions=False)

    @property
    def pooled(self) -> tuple[Score, ...]:
        return ()

    def prepared(self) -> Job:
        if self.source is not None:
            return self
        problem, (rows, classes) = self.problem, self._orders()
        used = dict.fromkeys(each for run in self.runs for each in self.tied[run] if each)
        plain = replace(Job(**_job_fields(self)), runs=list(used))
        source = plain.prepared().source
        assert source is not None
        is_square = any(search.is_precomputed for search in plain.searches())
        X = take_rows(problem.X, rows, rows if is_square else None)
        class_places = np.argsort(classes)
        codes = class_places[problem.codes[rows]]
        groups = None if problem.groups is None else problem.groups[rows]
        other = replace(
            plain,
            problem=replace(
                problem, X=X, classes=problem.classes[classes], codes=codes, groups=groups
            ),
            noise=replace(self.noise, share=0.0),
            shortcuts={
                search: SharedGraph(reordered_graph(way.graph, rows, search, X))
                for search, way in source.shortcuts.items()
                if isinstance(way, SharedGraph) and search in plain.searches()
            },
        )
        return replace(
            self,
            source=source,
            reordered=other.prepared().source,
            row_places=np.argsort(rows),
            class_places=class_places,
        )

    def fold_threads(self) -> int:
        return Job.fold_threads(replace(self, source=self.reordered))

    def _orders(self) -> tuple[Integers, Integers]:
        """Of the rows and the classes: 1 is reversed, 3 and 4 sort by class, the rest shuffle."""
        generator, codes = np.random.default_rng([self.seed, self.order]), self.problem.codes
        rows, classes = np.arange(len(codes)), np.arange(len(self.problem.classes))
        if self.order == 1:
            return rows[::-1], classes[::-1]
        rows = generator.permutation(rows)
        if self.order not in (3, 4):
            return rows, generator.permutation(classes)
        sign = 1 if self.order == 3 else -1
        return rows[np.argsort(sign * codes[rows], kind="stable")], classes[::sign]

    def _evaluate_fold(self, number: int) -> Outcome:
        chosen = [self.tied[run][number] for run in self.runs]
        scores = np.full((len(chosen), 1, len(self.scoring)), np.nan)
        if runs := [run for run in chosen if run is not None]:
            outcome = Job._evaluate_fold(replace(self, runs=runs), number)
            scores[[run is not None for run in chosen]] = outcome["scores"]
        return {"scores": scores}

    def _answers(self, fold: Fold) -> list[Answer]:
        """The answers of the reordered fold, in terms of the classes of `fold`."""
        source, row_places, class_places = self.reordered, self.row_places, self.class_places
        assert source is not None and row_places is not None and class_places is not None
        train = row_places[fold.train]
        ascending = np.argsort(train)
        split = Split(
            len(row_places), row_places[fold.test], train[ascending], fold.split.keeps_order
        )
        other = Fold(source, split, class_places[fold.known[fold.codes[ascending]]])
        own_codes = np.argsort(class_places[fold.known])
        columns = np.argsort(own_codes)
        found = untuned_answers(other, self.runs, needs_confidence(self.scoring), False)
        return [
            answer._replace(
                codes=own_codes[answer.codes],
                confidence=None if answer.confidence is None else answer.confidence[:, columns],
            )
            for answer in (found[run] for run in self.runs)
        ]


def _job_fields(job: Job) -> dict[str, Any]:
    return {each.name: getattr(job, each.name) for each in fields(Job)}
