"""auto-knn: the trials, and then the vote of the best."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import validate_data

from hubkit._core import Floats, Picklable, Seed, check_count, encode_column
from hubkit.datasets import Nominal, NominalLike, check_nominal, refuse_series
from hubkit.learn._checks import encode_classes
from hubkit.learn._classifier import GraphClassifier, Prediction
from hubkit.learn.auto._columns import NumericColumns
from hubkit.learn.auto._scalings import SCALINGS, FittedScaling, searchable
from hubkit.learn.auto._trials import (
    SEARCH,
    SETTINGS,
    LabelledRows,
    Trials,
    class_weighted,
    nicdm_of,
)
from hubkit.learn.voting._base import NeighborClassifier
from hubkit.learn.voting._hubness_aware import HFNNClassifier, HIKNNClassifier
from hubkit.learn.voting._knn import KNNClassifier
from hubkit.learn.voting._tally import to_probabilities
from hubkit.neighbors import (
    HEOM,
    CacheLike,
    IndexOptions,
    NeighborGraph,
    Rows,
    RowsLike,
    Ties,
    check_rows,
    draw_best,
)
from hubkit.reduction import drop_lists
from hubkit.scores import REGRESSION_SCORES, Score, ScoreLike, check_scoring
from hubkit.search import Searcher

_RULES: dict[str, Any] = {
    "dw-knn": KNNClassifier,
    "hiknn": HIKNNClassifier,
    "h-fnn": HFNNClassifier,
}


@dataclass(frozen=True, eq=False)
class TrialVoter(Picklable):
    """One trial, fitted to all the training rows."""

    scaling: FittedScaling
    learnt: Floats | None
    metric: str
    searcher: Searcher
    rule: NeighborClassifier
    size_power: float

    def probabilities(self, rows: Rows) -> Floats:
        queries = searchable(self.scaling.transform(rows), self.learnt, self.metric)
        graph = self.searcher.graph(self.rule.n_neighbors, queries)
        scores = self.rule.class_scores(graph, self.rule.votes_)
        return class_weighted(scores, self.rule.class_prior_, self.size_power)


class AutoKNNClassifier(GraphClassifier):
    """kNN that chooses its own scaling, metric, hubness reduction, voting rule and k.

    `fit` scores a few hundred combinations by leave-one-out on the training rows. Each search (a
    scaling, metric and reduction) keeps its best rule and k, and the best few searches average
    their probabilities. Rows may be sparse, or a data frame with text; a gap in a numeric column
    gets the column's mean.

    Parameters
    ----------
    scoring : str, scorer or Score, optional
        What to choose by, such as "balanced_accuracy". It scores all left-out predictions together.
        By default accuracy, or the first score of the comparison that runs it.
    n_voters : int, default=5
        How many searches vote. With 1, the classifier is the best trial alone.
    max_samples : int, default=3000
        With more training rows, the trials use a stratified sample of about this many. The
        voters are always fitted to all.
    nominal : list, optional
        The columns that hold category codes, by position or name, or a data set's `nominal`. A
        data frame's columns of text, categories and truth values count as well.
    ties : {"first", "random"}, default="first"
        Whether equal distances and tied votes go to the first row and class, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds the sample, the folds of the scalings that read labels, and any random ties.
    cache : bool, path or GraphCache, default=True
        Whether to keep the voters' searches in memory for reuse, or a folder to keep them in. Every
        search is exact.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, in the order of the probabilities' columns.
    trials_ : DataFrame
        A row for each trial, the best first: its `scaling`, `metric`, `reduction`, `rule`,
        `n_neighbors` and `size_power`; its leave-one-out `score`; its `brier` score, by which the
        lower of two equals comes first; and whether it is `chosen` to vote.
    best_params_ : dict
        The settings of the first trial.
    best_score_ : float
        Its score. As the best of many it is optimistic: cross-validate for a figure to report.
    score_name_ : str
        The name of that score.
    steps_ : DataFrame
        The way from dw-kNN on unscaled rows under Manhattan distance to the first trial. A row
        for the start, and for the scaling, metric, reduction and rule in turn, has the `choice`,
        the `score` so far at the best k, and the `gain`, which is positive for the better.

    Examples
    --------
    >>> import hubkit as hk
    >>> wine = hk.load("wine")
    >>> model = hk.AutoKNNClassifier().fit(wine.X[::2], wine.y[::2])
    >>> model.score(wine.X[1::2], wine.y[1::2]) > 0.95
    True
    >>> model.steps_["gain"].idxmax()
    'scaling'
    """

    nominal: NominalLike = None
    chooses_search = True
    _fitted_attribute = "_voters"

    def __init__(
        self,
        *,
        scoring: ScoreLike | None = None,
        n_voters: int = 5,
        max_samples: int = 3000,
        nominal: NominalLike = None,
        ties: Ties = "first",
        random_state: Seed = 0,
        cache: CacheLike = True,
        n_jobs: int | None = None,
    ) -> None:
        self.scoring = scoring
        self.n_voters = n_voters
        self.max_samples = max_samples
        self.nominal = nominal
        self.cache = cache
        self.n_jobs = n_jobs
        self._set_ties(ties, random_state)

    def fit(self, X: RowsLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Run the trials on the rows `X` and their labels `y`, and fit the best.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,)
            Their labels.
        groups : array-like of shape (n_rows,), optional
            Rows with equal values, such as those of one patient or the copies made by
            oversampling, are left out together.
        """
        table = self._training_rows(X)
        classes, codes = encode_classes(y, table.shape[0])
        self._check_parameters()
        group_codes = None if groups is None else encode_column("groups", groups, len(codes))[1]
        if group_codes is not None and not group_codes.any():
            raise ValueError("groups has one value, so no row has a neighbour; give two or more.")
        self._nominal = self._nominal_features(table)
        self._columns = NumericColumns(table, self._nominal)
        data = LabelledRows(self._columns.transform(table), codes, group_codes)

        options, seed = IndexOptions.held_by(self), self._seed()
        sample = data.sample(self.max_samples, np.random.default_rng(seed))
        score = self._score().on_labels(classes, codes)
        trials = Trials(sample, self._columns.is_nominal, classes, score, options, seed)
        tried = trials.table([name for name, each in SCALINGS.items() if each.suits(data.rows)])
        chosen = tried.drop_duplicates(SEARCH).head(self.n_voters)

        self.classes_, self._tie_seed = classes, options.tie_seed
        self.trials_ = tried.assign(chosen=tried.index.isin(chosen.index))
        self.best_params_ = tried[SETTINGS].head(1).to_dict("records")[0]
        self.best_score_, self.score_name_ = float(tried["score"].iloc[0]), score.name
        self.steps_ = trials.steps(tried)
        graphs = trials.graphs if sample is data else {}
        self._voters = list(self._fit_voters(chosen, data, options, graphs))
        return self

    def _fit_voters(
        self,
        chosen: pd.DataFrame,
        data: LabelledRows,
        options: IndexOptions,
        graphs: dict[tuple[str, str], NeighborGraph],
    ) -> Iterator[TrialVoter]:
        codes, prior = data.codes, np.bincount(data.codes) / len(data.codes)
        for (name, metric), trials in chosen.groupby(["scaling", "metric"], sort=False):
            scaling = SCALINGS[name]
            fitted = scaling.fit(data.rows, self._columns.is_nominal)
            rows = fitted.transform(data.rows)
            learnt = None if scaling.learn is None else scaling.learn(rows, codes)
            index = replace(options, metric=metric).index(searchable(rows, learnt, metric))
            graph = graphs.get((name, metric))
            for trial in trials.itertuples():
                rule = _RULES[trial.rule](trial.n_neighbors, distance_power=2)
                searcher, is_reduced = Searcher(index), trial.reduction != "none"
                depth = data.depth if is_reduced else rule.graph_depth()
                if depth > (0 if graph is None else graph.n_neighbors):
                    graph = index.graph(depth, groups=data.groups)
                lists = graph
                if is_reduced and graph is not None:
                    searcher = Searcher(reducer := nicdm_of(index, graph))
                    lists = searcher.graph(trial.n_neighbors)
                    drop_lists(reducer)
                rule._fit_graph(lists, codes, self.classes_, prior)
                yield TrialVoter(fitted, learnt, metric, searcher, rule, trial.size_power)

    def _prediction(self, X: RowsLike, *, with_recall: bool = False) -> Prediction:
        table = self._query_rows(X)
        rows = self._columns.transform(table)
        scores = np.sum([voter.probabilities(rows) for voter in self._voters], axis=0)
        probabilities = to_probabilities(scores, self._voters[0].rule.class_prior_)
        return Prediction(draw_best(probabilities, self._tie_keys(rows)), probabilities, 1.0)

    def _check_parameters(self) -> None:
        check_count("n_voters", self.n_voters)
        check_count("max_samples", self.max_samples, minimum=2)
        self._score()

    def _score(self) -> Score:
        score, *others = check_scoring(self.scoring)
        if others or score.name in REGRESSION_SCORES:
            raise ValueError(f"scoring must be one score of classes, got {self.scoring!r}.")
        return score

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31 - 1))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _rows(self, X: RowsLike, *, reset: bool, name: str = "X") -> Rows:
        refuse_series(X, name)
        may_hold_text = self.nominal is not None and not sparse.issparse(X)
        if not (may_hold_text or isinstance(X, pd.DataFrame | np.ma.MaskedArray)):
            X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
            return check_rows(X, name, allow_nan=True)
        rows: Rows = HEOM().as_rows(X, name)
        validate_data(
            self, X if hasattr(X, "columns") else rows, reset=reset, skip_check_array=True
        )
        for column in set() if reset else _columns_of(rows.nominal) - _columns_of(self._nominal):
            if not np.isnan(rows[:, column]).all():
                raise ValueError(
                    f"Column {rows.names[column]!r} of {name} holds categories, but held numbers "
                    "in training; correct it, or list it in nominal=."
                )
        return rows

    def _nominal_features(self, table: Rows) -> Nominal:
        """Those of `nominal`, and those that the table's own types show."""
        given: Any = [self.nominal] if isinstance(self.nominal, str) else self.nominal
        if (names := getattr(table, "names", None)) and np.iterable(given):
            given = [names.index(j) if isinstance(j, str) and j in names else j for j in given]
        features = check_nominal(given, table.shape[1])
        found = _columns_of(getattr(table, "nominal", [])) - _columns_of(features)
        return features + [[column] for column in sorted(found)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _columns_of(nominal: Nominal) -> set[int]:
    return {column for feature in nominal for column in feature}
