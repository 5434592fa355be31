"""One split of a data set: its labels, features and neighbour graphs, each made when first used."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit._core import Integers
from hubkit.datasets import Nominal
from hubkit.evaluation.folds._drawn import drawn_lists
from hubkit.evaluation.folds._filtering import FoldLists, filter_lists, first_neighbors
from hubkit.evaluation.folds._splits import Split
from hubkit.learn import Depths
from hubkit.neighbors import (
    Keys,
    Metric,
    NeighborGraph,
    NeighborIndex,
    Rows,
    item_keys,
    query_keys,
)
from hubkit.preprocessing import Preprocessor, preparation_key
from hubkit.search import Searcher, SearchSpec

# A smaller fold is searched again sooner than it is stored, and would crowd out better entries.
CACHED_FOLD_ROWS = 20_000


class Shortcut(Protocol):
    """What was searched once, and yields the lists of any fold whose rows keep their order."""

    def lister(self, fold: "Fold") -> Callable[[Integers, int], FoldLists]:
        """A function from some of the fold's rows, and a depth, to their lists."""


@dataclass(frozen=True)
class SharedGraph:
    """The shortcut for features that are the same in every fold."""

    graph: NeighborGraph

    def lister(self, fold: "Fold") -> Callable[[Integers, int], FoldLists]:
        return partial(filter_lists, self.graph, fold.positions)


@dataclass(eq=False)
class Source:
    """What all the folds of one cross-validation are cut from."""

    X: Any
    classes: NDArray[Any]
    codes: Integers
    groups: Integers | None = None
    steps: list[Any] = field(default_factory=list)
    depths: dict[SearchSpec, Depths] = field(default_factory=dict)
    shortcuts: dict[SearchSpec, Shortcut] = field(default_factory=dict)
    nominal: Nominal = field(default_factory=list)
    keeps_models: bool = False  # for a score that asks them itself
    outer: "Fold | None" = None  # for inner folds, whose `X` is its prepared training rows


class Features(NamedTuple):
    """A fold's imputed and scaled rows, and where their nominal features lie."""

    train: Any
    test: Any
    nominal: Nominal


class Fold:
    """The training and test rows of `split`. `noisy_codes` replace the training rows' own."""

    def __init__(self, source: Source, split: Split, noisy_codes: Integers | None = None) -> None:
        self.source, self.split = source, split
        self.train, self.test = split.train, split.test
        self.truth = source.codes[self.test]
        # An estimator knows only the classes that it is trained on, and numbers those from 0.
        self.codes = source.codes[self.train] if noisy_codes is None else noisy_codes
        sizes = np.bincount(self.codes)
        self.known = np.flatnonzero(sizes)
        self.sizes = sizes[self.known]
        self.prior = self.sizes / len(self.train)
        self.classes = source.classes[self.known]
        if len(self.known) < len(source.classes):
            self.codes = np.searchsorted(self.known, self.codes)
        self._features: dict[tuple[object, ...], Features] = {}
        self._graphs: dict[SearchSpec, FoldGraphs] = {}
        self._keys: dict[SearchSpec, Keys] = {}

    @cached_property
    def labels(self) -> NDArray[Any]:
        return self.classes[self.codes]

    @cached_property
    def positions(self) -> Integers:
        """Each row's place among the training rows, or -1."""
        positions = np.full(self.split.n_rows, -1)
        positions[self.train] = np.arange(len(self.train))
        return positions

    def features(self, pairwise: bool = False, metric: Metric | None = None) -> Features:
        """Features for a search under `metric`. Pairwise ones keep the training rows' columns."""
        key = pairwise, *preparation_key(metric)
        if key not in self._features:
            X, nominal = self.source.X, self.source.nominal
            if self.source.outer is not None:
                X, _, nominal = self.source.outer.features(pairwise, metric)
            columns = self.train if pairwise else None
            train, test = take_rows(X, self.train, columns), take_rows(X, self.test, columns)
            fitted = Preprocessor(
                self.source.steps, train, self.labels, nominal=nominal, metric=metric
            )
            self._features[key] = Features(fitted.train, fitted.transform(test), fitted.nominal)
        return self._features[key]

    def nominal(self, search: SearchSpec) -> Nominal:
        """The columns of each nominal feature in `rows`."""
        return self.features(search.is_precomputed, search.resolved_metric).nominal

    def rows(self, search: SearchSpec) -> tuple[Rows, Rows]:
        """The features as a search takes them."""
        metric = search.resolved_metric
        train, test, _ = self.features(search.is_precomputed, metric)
        return metric.as_rows(train, "The training fold"), metric.as_rows(test, "The test fold")

    def test_keys(self, search: SearchSpec) -> Keys | None:
        """The keys by which a fitted estimator would draw the test rows' ties, if it draws."""
        if search not in self._keys and (seed := search.tie_seed) is not None:
            self._keys[search] = query_keys(seed, self.rows(search)[1])
        return self._keys.get(search)

    def own_search(self, search: SearchSpec) -> SearchSpec:
        """`search` for this fold's own rows, with a cache only where one pays."""
        if len(self.train) >= CACHED_FOLD_ROWS:
            return search
        # Several reducers find each other's candidates in the in-memory cache.
        return replace(search, cache=search.reducer is not None and bool(search.cache))

    def training_graph(self, search: SearchSpec, depth: int) -> NeighborGraph:
        return self._graphs_under(search).get(self, depth, of_test=False)

    def test_graph(self, search: SearchSpec, depth: int) -> NeighborGraph:
        return self._graphs_under(search).get(self, depth, of_test=True)

    def _graphs_under(self, search: SearchSpec) -> "FoldGraphs":
        if search not in self._graphs:
            self._graphs[search] = FoldGraphs(search, self.source.depths.get(search, Depths()))
        return self._graphs[search]


class FoldGraphs:
    """One fold's graphs under one search, each equal to what a fitted estimator would find.

    It keeps no reference to its fold, so that both are freed as soon as the fold is done.
    """

    def __init__(self, search: SearchSpec, depths: Depths) -> None:
        self._search, self._depths = search, depths
        self._found: dict[bool, NeighborGraph] = {}
        # Methods share their counts through the graph object, so hand out the same one again.
        self._latest: dict[bool, NeighborGraph] = {}
        self._lister: Callable[[Integers, int], FoldLists] | None = None
        self._searcher: Searcher | None = None
        self._rows: tuple[Rows, ...] = ()

    def get(self, fold: Fold, depth: int, of_test: bool) -> NeighborGraph:
        latest = self._latest.get(of_test)
        if latest is not None and latest.n_neighbors == depth:
            return latest
        found = self._found.get(of_test)
        if found is None or not self._search.is_prefix(depth, found.n_neighbors):
            planned = min(
                self._depths.test if of_test else self._depths.training, len(fold.train) - 1
            )
            width = planned if self._search.is_prefix(depth, planned) else depth
            found = self._found[of_test] = self._find(fold, width, of_test)
        latest = first_neighbors(found, depth) if self._search.is_exact else found.truncate(depth)
        self._latest[of_test] = latest
        return latest

    def _find(self, fold: Fold, depth: int, of_test: bool) -> NeighborGraph:
        shortcut = fold.source.shortcuts.get(self._search)
        if shortcut is None or not fold.split.keeps_order:
            return self._searched(fold, depth, of_test)
        self._lister = self._lister or shortcut.lister(fold)
        rows, n_train = fold.test if of_test else fold.train, len(fold.train)
        if (seed := self._search.tie_seed) is None:
            indices, distances, short = self._lister(rows, depth)
        else:
            keys = fold.test_keys(self._search) if of_test else item_keys(seed, np.arange(n_train))
            assert keys is not None
            n_eligible = n_train if of_test else n_train - 1
            indices, distances, short = drawn_lists(self._lister, rows, depth, keys, n_eligible)
        if len(short):
            found = self._searched(fold, depth, of_test, short)
            indices[short], distances[short] = found.indices, found.distances
        return NeighborGraph(
            indices,
            distances,
            len(fold.train),
            same_points=not of_test,
            metric=self._search.metric_name,
            recall=1.0,
        )

    def _searched(
        self, fold: Fold, depth: int, of_test: bool, short: Integers | None = None
    ) -> NeighborGraph:
        """Search the fold itself: for all its lists, or for those that a shortcut left `short`."""
        if self._searcher is None:
            self._rows = fold.rows(self._search)
            self._searcher = fold.own_search(self._search).fit(self._rows[0], fold.codes).build()
        train, test = self._rows
        if short is None:
            return self._searcher.graph(depth, test if of_test else None)
        if of_test:
            return self._searcher.graph(depth, test[short])
        # As a group of its own, a training row stays out of its own list.
        index, groups = self._searcher.source, np.arange(len(fold.train))
        assert isinstance(index, NeighborIndex)  # a reducer has no shortcut
        return index.graph(depth, train[short], groups=groups, query_groups=short, as_items=short)


def take_rows(X: Any, rows: Integers, columns: Integers | None = None) -> Any:
    """Some rows of an array, CSR matrix or data frame, and of a square one some columns too."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[rows] if columns is None else X.iloc[rows, columns]
    return X[rows] if columns is None else X[np.ix_(rows, columns)]
