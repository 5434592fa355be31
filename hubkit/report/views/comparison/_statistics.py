"""The figures of a comparison under one choice of report options, each worked out once."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hubkit._core import check_choice, check_count, listed
from hubkit.evaluation import (
    BUILT_IN,
    CORRECTIONS,
    Comparison,
    Ranking,
    RunName,
    Score,
    bayesian_t_test,
    check_level,
)
from hubkit.report._document import Number
from hubkit.report._words import at_k, interval, number

BAYES_COLUMNS = ["p_better", "p_equivalent", "p_worse"]
TABLES = ("means", "ranks", "pairs", "details", "bayesian", "choices", "confusion", "datasets")
FOOTERS = ("means", "ranks", "both", "none")


@dataclass(frozen=True)
class Notation:
    """How one score is named and written: as a percentage, or else with two more decimals."""

    score: Score
    decimals: int = 1

    @property
    def name(self) -> str:
        return self.score.label or self.score.name.replace("_", " ")

    @property
    def factor(self) -> int:
        return 100 if self.score.in_percent else 1

    @property
    def label(self) -> str:
        return f"{self.name} (%)" if self.score.in_percent else self.name

    @property
    def digits(self) -> int:
        return self.decimals if self.score.in_percent else self.decimals + 2

    def cell(self, value: float, **options: Any) -> Number:
        return number(value * self.factor, self.digits, **options)

    def best(self, means: Iterable[float]) -> float:
        return max(means) if self.score.greater_is_better else min(means)

    def bounded(self, values: Any) -> Any:
        """Clip the ends of a mean's t interval, which can reach past what a score can be."""
        return np.clip(values, *self.score.range)

    def interval(self, low: float, high: float, *, signed: bool = False) -> Number:
        if not signed:
            low, high = self.bounded([low, high])
        return interval(low * self.factor, high * self.factor, self.digits, signed=signed)

    def amount(self, value: float) -> str:
        return self.cell(value).text + ("%" if self.score.in_percent else "")

    def change(self, value: float) -> str:
        return self.cell(value, signed=True).text + (" points" if self.score.in_percent else "")


@dataclass(frozen=True, kw_only=True)
class ComparisonOptions:
    """What a comparison's report can be asked; the command line checks these before it runs."""

    alpha: float = 0.05
    correction: str | None = "holm"
    baseline: str | None = None
    score: str | None = None
    rope: float | None = None
    at_k: int | None = None
    digits: int = 1
    details: bool | None = None
    confusion: bool = False
    control: str | None = None
    table: str | None = None
    caption: str = ""
    table_label: str = ""
    deviations: bool = False
    footer: str | None = None

    def check(self, methods: Collection[str], scores: Collection[str], ks: Collection[int]) -> None:
        check_level("alpha", self.alpha)
        check_choice("correction", self.correction or "none", CORRECTIONS)
        if check_count("digits", self.digits, minimum=0) > 12:
            raise ValueError(f"digits must be at most 12, got {self.digits}; CSV has every digit.")
        among = {"baseline": methods, "control": methods, "score": scores}
        for name, choices in (among | {"table": TABLES, "footer": FOOTERS}).items():
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        check_table_label(self.table, self.caption, self.table_label)
        if self.table == "bayesian" and self.rope is None:
            raise ValueError("The Bayesian table needs a width of equivalence; pass rope=0.01.")
        if self.rope is not None:
            _check_rope(self.rope, [self.score] if self.score else scores)
        if self.at_k is not None and self.at_k not in ks:
            raise ValueError(
                f"at_k is {self.at_k}, but no method runs at that k; choose another at_k=."
            )

    def check_ranks(self, n_datasets: int, n_methods: int) -> None:
        """Levels of noise do not count as data sets."""
        if self.table in ("ranks", "pairs") and min(n_datasets, n_methods) < 2:
            raise ValueError(
                f"Ranks need two data sets and two methods, got {n_datasets} and {n_methods}; "
                "pass table='means'."
            )


def _check_rope(rope: object, scores: Collection[str]) -> None:
    """It is in the score's units, so only a score that ends at 1 shows that points were meant."""
    if not (isinstance(rope, Real) and 0 <= float(rope) < math.inf):
        raise ValueError(f"rope must be a number from 0 up (0.01 is a point), got {rope}.")
    if float(rope) >= 1 and all(s in BUILT_IN and BUILT_IN[s].range[1] == 1 for s in scores):
        raise ValueError(f"rope must be from 0 to below 1 (0.01 is a point), got {rope}.")


def check_table_label(table: str | None, caption: str, label: str) -> None:
    if (caption or label) and table is None:
        raise ValueError("A caption or a label is for one table; pass table='means' to choose it.")
    if label and not re.fullmatch(r"[\w:./+-]+", label, re.ASCII):
        raise ValueError(f"table_label takes letters, digits and : . / + - _, not {label!r}.")


class Statistics:
    """A comparison's summary, rankings and confusion matrices."""

    def __init__(self, result: Comparison, options: ComparisonOptions) -> None:
        self.result, self.options = result, options
        runs = result.scores[["method", "k"]].drop_duplicates()
        self.ks = sorted(runs["k"].dropna().unique().tolist())
        options.check(result.methods, result.score_names, self.ks)
        swept = runs[runs["method"].duplicated(keep=False)]
        self.swept_methods = set(swept["method"])
        self.swept_ks = sorted(swept["k"].dropna().unique().tolist())
        self.at_k = None
        if self.swept_ks:
            self.at_k = options.at_k if options.at_k in self.swept_ks else self.swept_ks[-1]
        self.datasets: list[str] = list(result.datasets["dataset"])
        self.noise_levels = sorted(set(result.datasets.get("label_noise", ())))
        ranked = result.datasets
        if self.noise_levels:
            ranked = ranked[ranked["label_noise"] == self.noise_levels[-1]]
        self.ranked_datasets: list[str] = list(ranked["dataset"])
        self.n_ranked = len(ranked)
        options.check_ranks(self.n_ranked, len(result.methods))
        scores = [options.score] if options.score else result.score_names
        scores = scores[:1] if options.table else scores
        self.notations = [self._notation(name) for name in scores]
        self.level = f"{100 * (1 - options.alpha):g}%"

    @property
    def subject(self) -> str:
        """The data sets, by name if they are few."""
        datasets = self.result.datasets
        sources = datasets.get("source", datasets["dataset"]).unique()
        return listed(sources) if len(sources) < 3 else f"{len(sources)} data sets"

    @property
    def ranked_at(self) -> str:
        """The k of a sweep and the level of noise that the rankings are for."""
        noise = f" with {100 * self.noise_levels[-1]:g}% noise" if self.noise_levels else ""
        return at_k(self.at_k) + noise

    @cached_property
    def summary(self) -> pd.DataFrame:
        options = self.options
        table = self.result.summary(
            alpha=options.alpha,
            correction=options.correction,
            baseline=options.baseline or options.control,
            score=options.score,
        )
        if options.rope is not None:
            table[BAYES_COLUMNS] = self._bayesian_tests(table, options.rope)
        return table

    @cached_property
    def rankings(self) -> dict[str, Ranking]:
        """By score; empty unless there are several data sets and several methods."""
        if self.n_ranked < 2 or len(self.result.methods) < 2:
            return {}
        keywords: dict[str, Any] = {"alpha": self.options.alpha, "n_neighbors": self.at_k}
        keywords["label_noise"] = max(self.noise_levels, default=None)
        keywords["control"] = self.options.control
        names = [notation.score.name for notation in self.notations]
        return {name: self.result.ranking(score=name, **keywords) for name in names}

    def rows(self, notation: Notation, dataset: str | None = None) -> pd.DataFrame:
        rows = self.summary[self.summary["score"] == notation.score.name]
        return rows if dataset is None else rows[rows["dataset"] == dataset]

    def confusions(self) -> Iterator[tuple[str, str, int | None, pd.Index, sparse.coo_array]]:
        """If asked for, each data set's and method's, with its k if that was swept."""
        if not (self.options.confusion or self.options.table == "confusion"):
            return
        for dataset in self.datasets:
            for method in self.result.methods:
                k = self.at_k if method in self.swept_methods else None
                yield dataset, method, k, *self.result.confusions(method, dataset, k)

    def _notation(self, name: str) -> Notation:
        """An error in the target's units gets more decimals where it is small."""
        score, decimals = self.result.score_named(name), self.options.digits
        if not score.in_percent and math.isinf(score.range[1]):
            sizes = self.result.scores.groupby("dataset")[name].mean().abs()
            if (sizes > 0).any():
                decimals += min(max(0, -math.floor(math.log10(sizes[sizes > 0].min())) - 1), 9)
        return Notation(score, decimals)

    def _bayesian_tests(self, table: pd.DataFrame, rope: float) -> list[list[float]]:
        ratios = self.result.datasets.set_index("dataset")["test_train_ratio"]
        fold_scores = cache(self.result.fold_scores)
        tests = []
        for row in table.itertuples():
            if pd.isna(row.pvalue):
                tests.append([math.nan] * len(BAYES_COLUMNS))
                continue
            folds = fold_scores(row.dataset, row.score)
            sign = self.result.score_named(row.score).sign
            own, baseline = (
                sign * folds[RunName(method, None if pd.isna(k) else k)]
                for method, k in ((row.method, row.k), (row.baseline, row.baseline_k))
            )
            ratio = float(ratios[row.dataset])
            test = bayesian_t_test(own, baseline, test_train_ratio=ratio, rope=rope)
            tests.append([getattr(test, column) for column in BAYES_COLUMNS])
        return tests
