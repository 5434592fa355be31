"""Scoring every scaling, metric, reduction, rule and k by leave-one-out."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Booleans, Floats, Integers, check_fits_in_memory
from hubkit.learn.auto._scalings import SCALINGS, searchable
from hubkit.learn.voting._left_out import left_out_scores
from hubkit.learn.voting._tally import to_probabilities
from hubkit.neighbors import (
    IndexOptions,
    NeighborGraph,
    NeighborIndex,
    Rows,
    draw_best,
    first_copies,
    item_keys,
)
from hubkit.reduction import NICDM, Reducer, fit_to_lists
from hubkit.scores import FixedPredictions, Score, score_fold

KS = (1, 3, 5, 10, 20, 40)
SIZE_POWERS = (0.0, 0.5, 1.0)
REDUCTIONS = ("none", "nicdm")
# What each step has before it is chosen.
PLAIN = {"scaling": "none", "metric": "manhattan", "reduction": "none", "rule": "dw-knn"}
SEARCH = ["scaling", "metric", "reduction"]
SETTINGS = [*PLAIN, "n_neighbors", "size_power"]

_CANDIDATES, _NEIGHBORHOOD, _FOLDS = 50, 10, 5
_LEAST_IMBALANCE = 1.5


class LabelledRows(NamedTuple):
    """`codes` index the classes, each of which occurs."""

    rows: Rows
    codes: Integers
    groups: Integers | None

    @property
    def depth(self) -> int:
        """How many candidates are searched: no more than every row has outside its group."""
        largest_group = 1 if self.groups is None else int(np.bincount(self.groups).max())
        return min(_CANDIDATES, len(self.codes) - largest_group)

    def with_copies_grouped(self) -> "LabelledRows | None":
        """These rows with exact copies as groups, if most have a copy and many rows differ."""
        if self.groups is not None:
            return None
        _, groups, sizes = np.unique(
            first_copies(self.rows), return_inverse=True, return_counts=True
        )
        if len(sizes) <= _CANDIDATES or np.mean(sizes[groups] > 1) <= 0.5:
            return None
        return self._replace(groups=groups)

    def sample(self, size: int, rng: np.random.Generator) -> "LabelledRows":
        """About `size` rows, in their order. Each class's share is rounded up."""
        rows, codes, groups = self
        if len(codes) <= size:
            return self
        shuffled = rng.permutation(len(codes))
        places = pd.Series(shuffled).groupby(codes[shuffled]).cumcount().to_numpy()
        quotas = np.maximum(np.bincount(codes) * size / len(codes), 2)
        kept = np.sort(shuffled[places < quotas[codes[shuffled]]])
        if groups is not None and np.ptp(groups[kept]) == 0:  # its rows would have no neighbour
            kept = np.union1d(kept, np.argmax(groups != groups[kept[0]]))
        return LabelledRows(rows[kept], codes[kept], None if groups is None else groups[kept])


class _Answer(NamedTuple):
    """What `score_fold` reads."""

    codes: NDArray[np.intp]
    confidence: Floats
    values: None = None
    fitted: tuple[FixedPredictions, Rows] | None = None


def nicdm_of(index: NeighborIndex, graph: NeighborGraph) -> Reducer:
    """The reducer, fitted to the candidates in the items' own `graph`."""
    depth = graph.n_neighbors
    reducer = NICDM(min(_NEIGHBORHOOD, depth), n_candidates=depth, n_jobs=index.n_jobs)
    return fit_to_lists(reducer, index, graph)


def class_weighted(scores: Floats, prior: Floats, size_power: float) -> Floats:
    """Probabilities from scores that are divided by a power of their class's size, as in NWKNN."""
    return to_probabilities(scores * prior**-size_power if size_power else scores, prior)


@dataclass(frozen=True, eq=False)
class Trials:
    """The trials on some rows. `seed` draws the folds on which scalings learn from labels."""

    data: LabelledRows
    is_nominal: Booleans
    classes: NDArray[Any]
    score: Score
    options: IndexOptions
    seed: int
    # By scaling and metric, those that read no label and so can serve a voter too.
    graphs: dict[tuple[str, str], NeighborGraph] = field(default_factory=dict)
    _learnt: dict[str, list[Floats]] = field(default_factory=dict)

    def table(self, scalings: list[str]) -> pd.DataFrame:
        """A row for each trial, the best first."""
        table = self._scored(scalings)
        # Rounded, so that equal trials keep the order of the grid, which starts with the plainest.
        keys = [table["brier"].round(9), self._losses(table)]
        if (grouped := self.data.with_copies_grouped()) is not None:
            # A row's copy is its nearest in every search, so the scores cannot tell them apart.
            apart = replace(self, data=grouped, graphs={}, _learnt={})._scored(scalings)
            keys.insert(1, self._losses(table[SETTINGS].merge(apart, "left", SETTINGS)))
        return table.iloc[np.lexsort(keys)].reset_index(drop=True)

    def _losses(self, table: pd.DataFrame) -> pd.Series:
        return (-self.score.sign * table["score"]).round(12)

    def _scored(self, scalings: list[str]) -> pd.DataFrame:
        # One graph's probabilities are held at once; groups need counts for each listed pair.
        n_tables = 64 if self.data.groups is None else 64 + 4 * KS[-1]
        n_bytes = 8 * n_tables * len(self.data.codes) * len(self.classes)
        check_fits_in_memory("Scoring the trials", n_bytes, "lower max_samples, or merge classes")
        records = [
            record
            for scaling in scalings
            for record in self._records(scaling, SCALINGS[scaling].metrics)
        ]
        return pd.DataFrame(records, columns=[*SETTINGS, "score", "brier"])

    def steps(self, table: pd.DataFrame) -> pd.DataFrame:
        """The way from plain dw-kNN to the best trial, by one change at a time, at the best k."""
        best, setting = table.iloc[0], dict(PLAIN)
        if PLAIN["metric"] not in SCALINGS[best["scaling"]].metrics:
            more = self._records(best["scaling"], (PLAIN["metric"],))
            table = pd.concat([table, pd.DataFrame(list(more), columns=table.columns)])
        plain = table[table["size_power"] == 0]

        def score_of(setting: dict[str, str]) -> float:
            is_match = np.all([plain[step] == value for step, value in setting.items()], axis=0)
            return self.score.sign * (self.score.sign * plain["score"][is_match]).max()

        scores = [score_of(setting)]
        for step in SEARCH:
            setting[step] = best[step]
            scores.append(score_of(setting))
        scores.append(best["score"])
        gains = self.score.sign * np.diff(scores, prepend=scores[0]) + 0.0
        columns = {"choice": [PLAIN["rule"], *best[list(PLAIN)]], "score": scores, "gain": gains}
        return pd.DataFrame(columns, pd.Index(["start", *PLAIN], name="step"))

    @cached_property
    def _ks(self) -> list[int]:
        return [k for k in KS if k <= self.data.depth]

    @cached_property
    def _folds(self) -> list[Integers]:
        groups = np.arange(len(self.data.codes)) if self.data.groups is None else self.data.groups
        distinct, places = np.unique(groups, return_inverse=True)
        folds = np.random.default_rng(self.seed).permutation(len(distinct))[places] % _FOLDS
        return [np.flatnonzero(folds == number) for number in np.unique(folds)]

    def _records(self, scaling: str, metrics: tuple[str, ...]) -> Iterator[tuple[object, ...]]:
        rows = SCALINGS[scaling].fit(self.data.rows, self.is_nominal).transform(self.data.rows)
        for metric in metrics:
            graphs = self._left_out_graphs(rows, scaling, metric)
            for reduction, graph in zip(REDUCTIONS, graphs, strict=True):
                for trial in self._votes(graph):
                    yield scaling, metric, reduction, *trial

    def _left_out_graphs(self, rows: Rows, scaling: str, metric: str) -> list[NeighborGraph]:
        """The plain and the reduced graph. No row's list depends on its own label."""
        _, codes, groups = self.data
        options, depth = replace(self.options, metric=metric, cache=False), self.data.depth
        if SCALINGS[scaling].learn is None:
            index = options.index(searchable(rows, None, metric))
            graph = self.graphs[scaling, metric] = index.graph(depth, groups=groups)
        else:
            tags = np.arange(len(codes)) if groups is None else groups
            indices = np.empty((len(codes), depth), np.int64)
            distances = np.empty(indices.shape)
            for fold, learnt in zip(self._folds, self._learnt_apart(rows, scaling), strict=True):
                index = options.index(searchable(rows, learnt, metric))
                part = index.graph(
                    depth, index.items[fold], groups=tags, query_groups=tags[fold], as_items=fold
                )
                indices[fold], distances[fold] = part.indices, part.distances
            graph = NeighborGraph(indices, distances, len(codes), same_points=True)
        return [graph, nicdm_of(index, graph).neighbor_graph(self._ks[-1])]

    def _learnt_apart(self, rows: Rows, scaling: str) -> list[Floats]:
        """What the scaling learns from the rows outside each fold."""
        learn, codes = SCALINGS[scaling].learn, self.data.codes
        assert learn is not None
        if scaling not in self._learnt:
            others = [np.delete(np.arange(len(codes)), fold) for fold in self._folds]
            self._learnt[scaling] = [learn(rows[each], codes[each]) for each in others]
        return self._learnt[scaling]

    def _votes(self, graph: NeighborGraph) -> Iterator[tuple[str, int, float, float, float]]:
        rows, codes, groups = self.data
        prior, everyone = np.bincount(codes) / len(codes), np.arange(len(codes))
        is_uneven = prior.max() > _LEAST_IMBALANCE * prior.min()
        powers = SIZE_POWERS if is_uneven and self.score.averages_over_classes else SIZE_POWERS[:1]
        seed = self.options.tie_seed
        keys = None if seed is None else item_keys(seed, everyone)
        settings, answers, briers = [], [], []
        for rule, k, scores in left_out_scores(graph, self._ks, codes, groups):
            for power in powers:
                shares = class_weighted(scores, prior, power)
                settings.append((rule, k, power))
                answers.append(_Answer(draw_best(shares, keys), shares))
                errors = np.vdot(shares, shares) - 2 * shares[everyone, codes].sum()
                briers.append(1 + errors / len(codes))
        if self.score.reads == "estimator":  # it may look at the rows
            answers = [
                each._replace(fitted=(FixedPredictions(self.classes, each), rows))
                for each in answers
            ]
        scored = score_fold([self.score], codes, np.arange(len(prior)), self.classes, answers)
        for setting, value, brier in zip(settings, scored.scores[:, 0], briers, strict=True):
            yield *setting, value, brier
