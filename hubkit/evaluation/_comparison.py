"""The result of `compare`: plain data, and the statistics drawn from it."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import Floats, PathLike, check_choice, check_fits_in_memory, warn, write_text
from hubkit._displayable import Displayable
from hubkit.evaluation import _combining, _storage
from hubkit.evaluation._notes import restated_notes
from hubkit.evaluation.statistics._order import (
    REACH,
    changed_marks,
    moved_means,
    single_split_margin,
)
from hubkit.evaluation.statistics._ranking import Ranking, rank_methods, verdict
from hubkit.evaluation.statistics._significance import (
    BayesianTest,
    TTest,
    bayesian_t_test,
    check_level,
    corrected_t_test,
    t_test_of,
)
from hubkit.evaluation.statistics._summary import (
    SUMMARY_COLUMNS,
    FoldScores,
    RunName,
    scores_by_order,
    scores_by_run,
    summary_rows,
)
from hubkit.scores import BUILT_IN, Score


@dataclass(eq=False, repr=False)
class Comparison(Displayable):
    """The scores of several methods on the same folds, as returned by `compare`.

    Attributes
    ----------
    scores : DataFrame
        `dataset`, `method`, `k`, `repeat`, `fold` (both from 0) and a column per score. `k` is
        missing for a method that has none or that tunes it.
    datasets : DataFrame
        A row per data set: `dataset`, `n_rows`, `n_features`, `n_classes`, `majority_rate`, `cv`,
        `n_folds` (over all repeats), `n_repeats`, `test_train_ratio`, `recall` (the mean over
        folds for the least exact method; NaN if unknown), and the `hash` of its features, labels
        and groups and the `splits_hash` of its folds. `n_imputed` counts the missing values left to
        an `impute` given by name, and `has_equal_ranges` says that range scaling would change
        nothing; older saved files lack both. For regression `n_classes` is 0. A
        score of the minority adds `minority_class`. Several levels of noise give a row each, with
        its `label_noise` and the `source` data set; `scores` and `summary` then have the level too.
    methods : dict
        For each name: its `estimator` as text, its `parameters`, `metric`, `backend` and
        `reduction`, whether its search is `exact`, and the name of its `plain` form if it weighs
        occurrences.
    settings : dict
        The other arguments of `compare` that affect the scores.
    versions : dict
        Of Python and the libraries that computed the scores.
    notes : list of str
        What `compare` warned about.
    choices : DataFrame or None
        What tuned methods chose: `dataset`, `method`, `repeat`, `fold` and a column per parameter.
    predictions : DataFrame or None
        With `keep_predictions=True`, a row per test row: `dataset`, `method`, `k`, `repeat`,
        `fold`, `row`, `label` and `predicted`.
    score_facts : dict or None
        For each score: its `label`, `range`, `greater_is_better`, `in_percent` and
        `averages_over_classes`. None in a result of the first release.
    call : str or None
        Python that repeats the comparison. None in a result of the first release.
    pooled_scores : DataFrame or None
        For the data sets where a test fold lacks a class: `dataset`, `method`, `k`, `repeat`, and
        each score that averages over classes, from that repeat's pooled predictions. Summaries and
        ranks use their mean, which has no interval and no test.
    reordered_scores : DataFrame or None
        The rows of `scores` that came out otherwise with the rows and classes in another `order`,
        which is numbered from 1.
    missed_classes : DataFrame or None
        A row for each class that a test fold holds and a method never predicts: `dataset`,
        `method`, `k`, the class's `code` (its place among the sorted labels) and `label` as text.

    Examples
    --------
    >>> import hubkit as hk
    >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
    >>> result.scores.groupby("method")["accuracy"].mean().round(2).to_dict()
    {'hiknn': 0.75, 'knn': 0.77}
    """

    scores: pd.DataFrame
    datasets: pd.DataFrame
    methods: dict[str, dict[str, Any]]
    settings: dict[str, Any]
    versions: dict[str, str]
    notes: list[str]
    choices: pd.DataFrame | None = None
    predictions: pd.DataFrame | None = None
    score_facts: dict[str, dict[str, Any]] | None = None
    call: str | None = None
    pooled_scores: pd.DataFrame | None = None
    reordered_scores: pd.DataFrame | None = None
    missed_classes: pd.DataFrame | None = None

    @property
    def score_names(self) -> list[str]:
        """The score columns of `scores`."""
        return list(self.settings["scoring"])

    def summary(
        self,
        *,
        alpha: float = 0.05,
        correction: str | None = "holm",
        baseline: str | None = None,
        score: str | None = None,
    ) -> pd.DataFrame:
        """Return mean scores, with corrected t-tests against a baseline and against plain forms.

        Parameters
        ----------
        alpha : float, default=0.05
            The level of the marks. Intervals cover 1 - `alpha`, without adjustment.
        correction : {"holm", "bonferroni", "none"} or None, default="holm"
            Adjusts p-values within each data set and score.
        baseline : str, optional
            A method's name. By default the better of `knn` and `dw-knn`, else the first method.
            It is taken at the same k where it was run at that k, else at its best k.
        score : str, optional
            One score; by default all.

        Returns
        -------
        DataFrame
            A row per `dataset`, `score`, `method` and `k`, with the `mean`, its interval from
            `low` to `high`, the folds' `std` and the `majority_rate`. Against `baseline` at
            `baseline_k`: `difference`, `difference_low`, `difference_high`, `pvalue`,
            `adjusted_pvalue` and `mark` ("+" for better, "-" for worse, or ""). For a weighted
            form, against its `plain` one: `plain_difference`, `plain_pvalue`,
            `plain_adjusted_pvalue` and `plain_mark`. A data set with a single split has NaN for
            spreads and tests, as has a score that is `pooled`; see `pooled_scores`. Where ties
            are decided by the order of the rows or classes, `order_changes_mark` says that another
            order can change a mark, and `order_moves_mean` that one took the mean out of its
            interval, or on a single split beyond a binomial one.

        References
        ----------
        Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.summary()[["method", "mean", "pvalue"]].round(2)
          method  mean  pvalue
        0    knn  0.77     NaN
        1  hiknn  0.75    0.69
        """
        check_level("alpha", alpha)
        if baseline is not None:
            check_choice("baseline", baseline, self.methods)
        names = self.score_names if score is None else [_choose("score", score, self.score_names)]
        rows = [
            row
            for dataset in self.datasets["dataset"]
            for name in names
            for row in self.summary_rows(dataset, name, alpha, correction, baseline)
        ]
        table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS)
        if "label_noise" in self.datasets:
            levels = self.datasets[["dataset", "source", "label_noise"]]
            table = table.merge(levels, on="dataset", how="left")
        return table.astype({"k": "Int64", "baseline_k": "Int64"})

    def test(
        self,
        method_a: str,
        method_b: str,
        *,
        dataset: str | None = None,
        n_neighbors: int | None = None,
        score: str | None = None,
    ) -> TTest:
        """Return the corrected t-test of one method against another.

        A pooled score has no valid test: it gives a warning, and NaN for all but the difference.

        Parameters
        ----------
        method_a, method_b : str
            The methods' names. A difference is the first's score less the second's.
        dataset : str, optional
            The data set's name; needed if there are several.
        n_neighbors : int, optional
            Picks one k; needed in a sweep.
        score : str, optional
            The score's name; needed if there are several.

        Returns
        -------
        TTest

        References
        ----------
        Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> test = result.test("hiknn", "knn")
        >>> round(test.difference, 2), round(test.pvalue, 2)
        (-0.01, 0.69)
        """
        first, second, ratio = self._pair(method_a, method_b, dataset, n_neighbors, score)
        if ratio is None:
            return t_test_of(first - second, math.nan)
        return corrected_t_test(first, second, test_train_ratio=ratio)

    def bayesian_test(
        self,
        method_a: str,
        method_b: str,
        *,
        rope: float = 0.01,
        dataset: str | None = None,
        n_neighbors: int | None = None,
        score: str | None = None,
    ) -> BayesianTest:
        """Return the Bayesian correlated t-test of one method against another.

        Where lower scores are better, `p_better` is the probability of a lower one.

        Parameters
        ----------
        method_a, method_b : str
            The methods' names. A difference is the first's score less the second's.
        rope : float, default=0.01
            Differences up to this size count as practically equivalent; 0.01 is one point of
            accuracy.
        dataset : str, optional
            The data set's name; needed if there are several.
        n_neighbors : int, optional
            Picks one k; needed in a sweep.
        score : str, optional
            The score's name; needed if there are several.

        Returns
        -------
        BayesianTest

        References
        ----------
        Corani and Benavoli, "A Bayesian approach for comparing cross-validated algorithms on
        multiple data sets", Machine Learning 100, 2015.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> round(result.bayesian_test("hiknn", "knn").p_better, 2)
        0.24
        """
        first, second, ratio = self._pair(method_a, method_b, dataset, n_neighbors, score)
        if ratio is None:
            return BayesianTest(math.nan, math.nan, math.nan, rope)
        sign = self.score_named(score or self.score_names[0]).sign
        return bayesian_t_test(sign * first, sign * second, test_train_ratio=ratio, rope=rope)

    def ranking(
        self,
        *,
        alpha: float = 0.05,
        score: str | None = None,
        n_neighbors: int | None = None,
        label_noise: float | None = None,
        control: str | None = None,
    ) -> Ranking:
        """Rank the methods over the data sets, with Friedman's and Wilcoxon's tests.

        Parameters
        ----------
        alpha : float, default=0.05
            The significance level.
        score : str, optional
            By default the first.
        n_neighbors : int, optional
            Picks one k of a sweep. Without it, each k of a method is ranked separately.
        label_noise : float, optional
            Picks one of several levels, which are no independent data sets. Needed if there are.
        control : str, optional
            Tests only this method against each other one, so that Holm's correction covers those
            tests alone. Choose it before you see the scores.

        Returns
        -------
        Ranking

        References
        ----------
        Demšar, "Statistical comparisons of classifiers over multiple data sets", JMLR 7, 2006.

        Examples
        --------
        >>> import hubkit as hk
        >>> sets = ["iris", "wine", "breast_cancer"]
        >>> result = hk.compare(sets, ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.ranking().pairs[["method", "other", "wins", "ties", "losses"]]
          method  other  wins  ties  losses
        0    knn  hiknn     2     0       1
        """
        check_level("alpha", alpha)
        score = _choose("score", score or self.score_names[0], self.score_names)
        means: dict[str, dict[str, float]] = {}
        reordered: dict[int, dict[str, dict[str, float]]] = defaultdict(dict)
        for dataset in self._datasets_at(label_noise):
            scores = self.fold_scores(dataset, score)
            runs = list(scores)
            if n_neighbors is not None:
                runs = _pick_runs(scores, self.methods, n_neighbors)
            n_runs = Counter(run.method for run in runs)
            names = {
                run: run.method if n_runs[run.method] == 1 else f"{run.method} (k={run.k})"
                for run in runs
            }
            means[dataset] = {names[run]: scores[run].mean() for run in runs}
            if not self.is_pooled(dataset, score):  # other orders keep no pooled scores
                orders = scores_by_order(self.scores, self.reordered_scores, dataset, score)
                for order, other in orders.items():
                    reordered[order][dataset] = {names[run]: other[run].mean() for run in runs}

        def ranked(rows: dict[str, dict[str, float]]) -> Ranking:
            table = pd.DataFrame.from_dict(rows, orient="index")
            table = table.rename_axis(index="dataset", columns="method")
            return rank_methods(table, self.score_named(score), alpha, control)

        ranking = ranked(means)
        verdicts = (verdict(ranked(means | changes)) for changes in reordered.values())
        return replace(ranking, order_changes_verdict=any(v != verdict(ranking) for v in verdicts))

    def select(
        self,
        datasets: str | Iterable[str] | None = None,
        methods: str | Iterable[str] | None = None,
    ) -> "Comparison":
        """Return the comparison of some data sets and methods, in the order given.

        Tests, corrections, ranks and warnings then cover these alone. A data set's own name selects
        it at every level of noise.

        Parameters
        ----------
        datasets, methods : list of str, optional
            The names to keep; by default all.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare(["wine", "iris"], ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.select(datasets=["iris"], methods=["hiknn", "knn"])
        <Comparison of hiknn, knn on iris>
        """
        part = replace(self, **_combining.select(self, datasets, methods))
        return replace(part, notes=restated_notes(part, [self]))

    @classmethod
    def merge(cls, comparisons: Iterable["Comparison | PathLike"]) -> "Comparison":
        """Join runs of other methods, other data sets or other k, given as results or saved files.

        Runs are refused if a data set of one name has other rows or folds, if they scale, impute
        or mislabel differently, or if some method would lack a data set. A method that is in
        several runs must have the same scores in each.

        Parameters
        ----------
        comparisons : list of Comparison or path
            The runs to join.

        Examples
        --------
        >>> import hubkit as hk
        >>> runs = [hk.compare("wine", m, ties="random", n_repeats=1) for m in ("knn", "hiknn")]
        >>> hk.Comparison.merge(runs)
        <Comparison of knn, hiknn on wine>
        """
        is_list = isinstance(comparisons, Iterable) and not isinstance(comparisons, str)
        given = list(comparisons) if is_list else []
        if not given or not all(isinstance(each, Comparison | str | os.PathLike) for each in given):
            raise ValueError("merge takes a list of comparisons, or of their saved files.")
        parts = [each if isinstance(each, Comparison) else cls.load(each) for each in given]
        merged = cls(**_combining.merge(parts))
        return replace(merged, notes=restated_notes(merged, parts))

    def confusion_matrix(
        self, method: str, *, dataset: str | None = None, n_neighbors: int | None = None
    ) -> pd.DataFrame:
        """Count out-of-fold predictions over all folds and repeats; true labels are the rows.

        This needs `compare(..., keep_predictions=True)`.

        Parameters
        ----------
        method : str
            The method's name.
        dataset : str, optional
            The data set's name; needed if there are several.
        n_neighbors : int, optional
            Picks one k; needed in a sweep.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", "hiknn", ties="random", n_repeats=1, keep_predictions=True)
        >>> result.confusion_matrix("hiknn").to_numpy()
        array([[53,  1,  5],
               [ 5, 49, 17],
               [ 4, 12, 32]])
        """
        classes, counts = self.confusions(method, dataset, n_neighbors)
        what = f"A confusion matrix of {len(classes):,} classes"
        check_fits_in_memory(what, 8 * len(classes) ** 2, "count the pairs in predictions instead")
        rows, columns = classes.rename("label"), classes.rename("predicted")
        return pd.DataFrame(counts.toarray(), rows, columns, copy=False)

    def confusions(
        self, method: str, dataset: str | None, n_neighbors: int | None
    ) -> tuple[pd.Index, sparse.coo_array]:
        """The classes of `confusion_matrix`, and its counts for the pairs that occur.

        :meta private:
        """
        if not self.datasets["n_classes"].any():
            raise ValueError("Regressors have no confusion matrix; see their predictions instead.")
        if self.predictions is None:
            raise ValueError("No predictions were kept; pass keep_predictions=True to compare.")
        dataset = _choose("dataset", dataset, list(self.datasets["dataset"]))
        [run] = _pick_runs(self.fold_scores(dataset, self.score_names[0]), [method], n_neighbors)
        rows = self.predictions
        rows = rows[(rows["dataset"] == dataset) & (rows["method"] == method)]
        if run.k is not None:
            rows = rows[rows["k"] == run.k]
        classes = pd.Index(sorted({*rows["label"].unique(), *rows["predicted"].unique()}))
        pairs = classes.get_indexer(rows["label"]), classes.get_indexer(rows["predicted"])
        counts = sparse.coo_array((np.ones(len(rows), np.int64), pairs), (len(classes),) * 2)
        return classes, counts.tocsr().tocoo()  # which adds up the repeats

    def to_json(self) -> str:
        """Return the text that `save` writes."""
        return _storage.to_json({each.name: getattr(self, each.name) for each in fields(self)})

    def save(self, path: PathLike) -> None:
        """Write everything to one JSON file, which `Comparison.load` reads back unchanged.

        Parameters
        ----------
        path : path
            The JSON file.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.save("result.json")
        >>> hk.Comparison.load("result.json")
        <Comparison of knn, hiknn on wine>
        """
        write_text(path, self.to_json())

    @classmethod
    def load(cls, path: PathLike) -> "Comparison":
        """Read a file written by `save`, in this release or an earlier one.

        Parameters
        ----------
        path : path
            The JSON file.

        Examples
        --------
        >>> import hubkit as hk
        >>> result = hk.compare("wine", ["knn", "hiknn"], ties="random", n_repeats=1)
        >>> result.save("result.json")
        >>> hk.Comparison.load("result.json")
        <Comparison of knn, hiknn on wine>
        """
        return cls(**_storage.read_fields(path))

    def __repr__(self) -> str:
        datasets = ", ".join(self.datasets["dataset"])
        return f"<Comparison of {', '.join(self.methods)} on {datasets}>"

    def score_named(self, name: str) -> Score:
        """One of the scores, as far as the result knows it.

        :meta private:
        """
        if self.score_facts and name in self.score_facts:
            return Score.from_facts(name, self.score_facts[name])
        return BUILT_IN.get(name) or Score(name, None)

    def summary_rows(
        self,
        dataset: str,
        score: str,
        alpha: float = 0.05,
        correction: str | None = "holm",
        baseline: str | None = None,
        reach: float = REACH,
    ) -> list[dict[str, Any]]:
        """The rows of `summary` for one data set and score.

        :meta private:
        """
        data = self.datasets.set_index("dataset").loc[dataset]
        usual: list[str] = [name for name in ("knn", "dw-knn") if name in self.methods]
        summarise = partial(
            summary_rows,
            baselines=[baseline] if baseline is not None else usual or list(self.methods)[:1],
            plain_forms={method: record["plain"] for method, record in self.methods.items()},
            sign=self.score_named(score).sign,
            ratio=data["test_train_ratio"],
            alpha=alpha,
            correction=correction,
        )
        rows, is_pooled = (
            summarise(self.fold_scores(dataset, score)),
            self.is_pooled(dataset, score),
        )
        changed = moved = [False] * len(rows)
        if orders := scores_by_order(self.scores, self.reordered_scores, dataset, score):
            others = [summarise(scores) for scores in orders.values()]
            # A pooled score has no marks, and its folds must show how far it moves.
            given = summarise(scores_by_run(self.scores, dataset, score)) if is_pooled else rows
            margins = [row["high"] - row["mean"] for row in given]
            if data["n_folds"] == 1:
                n_test = data["n_rows"] / (1 + 1 / data["test_train_ratio"])
                known = self.score_named(score)
                margins = [single_split_margin(row["mean"], known, n_test, alpha) for row in given]
            moved = moved_means(given, others, margins)
            if not is_pooled:
                changed = changed_marks(
                    rows, others, alpha, correction, reach if max(orders) > 1 else 0
                )
        shared = {"dataset": dataset, "score": score, "majority_rate": data["majority_rate"]}
        return [
            shared
            | row
            | {"pooled": is_pooled, "order_changes_mark": mark, "order_moves_mean": mean}
            for row, mark, mean in zip(rows, changed, moved, strict=True)
        ]

    def is_pooled(self, dataset: str, score: str) -> bool:
        """Whether a score is reported from `pooled_scores`.

        :meta private:
        """
        table = self.pooled_scores
        if table is None or score not in table:
            return False
        return bool(table.loc[table["dataset"] == dataset, score].notna().any())

    def fold_scores(self, dataset: str, score: str) -> FoldScores:
        """Each run's scores on one data set, in the order of the folds.

        A pooled score has one value, the mean over the repeats. They all test the same rows, so
        their spread says nothing about new ones.

        :meta private:
        """
        folds = scores_by_run(self.scores, dataset, score)
        if not self.is_pooled(dataset, score):
            return folds
        repeats = scores_by_run(self.pooled_scores, dataset, score)
        return {run: repeats[run].mean(keepdims=True) for run in folds}

    def _datasets_at(self, label_noise: float | None) -> pd.Series:
        names = self.datasets["dataset"]
        levels = self.datasets.get("label_noise", self.settings.get("label_noise", 0.0))
        levels = pd.Series(levels, names.index)
        if label_noise is None and levels.nunique() == 1:
            return names
        if label_noise not in levels.tolist():
            raise ValueError(
                f"Methods are ranked at one level of noise; pass label_noise= to ranking() with "
                f"one of {', '.join(f'{level:g}' for level in levels.unique())}."
            )
        return names[levels == label_noise]

    def _pair(
        self, method_a: str, method_b: str, dataset: str | None, k: int | None, score: str | None
    ) -> tuple[Floats, Floats, float | None]:
        """Two runs' scores, and the ratio for their test or None if there is no valid one."""
        ratios = self.datasets.set_index("dataset")["test_train_ratio"]
        dataset = _choose("dataset", dataset, list(ratios.index))
        score = _choose("score", score, self.score_names)
        scores = self.fold_scores(dataset, score)
        first, second = _pick_runs(scores, [method_a, method_b], k)
        if self.is_pooled(dataset, score):
            warn(
                f"Some test folds of {dataset} lack a class, so {score} has no valid test; use "
                "no more folds than the smallest class has rows."
            )
            return scores[first], scores[second], None
        return scores[first], scores[second], float(ratios[dataset])


def _choose(keyword: str, value: str | None, choices: list[str]) -> str:
    if value is not None:
        return check_choice(keyword, value, choices)
    if len(choices) > 1:
        raise ValueError(f"This is ambiguous; pass {keyword}= with one of {', '.join(choices)}.")
    return choices[0]


def _pick_runs(runs: Collection[RunName], methods: Collection[str], k: int | None) -> list[RunName]:
    """Each method's run at `k`, or its only run."""
    picked = []
    for method in methods:
        check_choice("method", method, dict.fromkeys(run.method for run in runs))
        own = [run for run in runs if run.method == method]
        matching = own if len(own) == 1 else [run for run in own if run.k == k]
        if not matching:
            raise ValueError(
                f"{method} was run at k = {', '.join(str(run.k) for run in own)}; "
                f"pass n_neighbors= with one of these, not {k!r}."
            )
        picked += matching
    if k is not None and all(run.k != k for run in picked):
        raise ValueError(f"None of {', '.join(methods)} was run at k = {k!r}; omit n_neighbors.")
    return picked
