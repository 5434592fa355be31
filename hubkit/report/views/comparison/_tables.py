"""The tables of a comparison."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hubkit._core import counted, percent
from hubkit.evaluation import Comparison, Ranking
from hubkit.report._document import Cell, Number, Table
from hubkit.report._words import at_k, number, p_equals, pvalue, recall_text, share
from hubkit.report.views._tables import class_table
from hubkit.report.views.comparison._sentences import baseline_words, fold_words
from hubkit.report.views.comparison._statistics import BAYES_COLUMNS, Notation, Statistics

_CORRECTED = {"holm": ", with Holm's correction", "bonferroni": ", with Bonferroni's correction"}


def overview(stats: Statistics, notation: Notation, recalls: dict[str, str]) -> Table:
    """A paper's table: a row per data set (and k, in a sweep), and a column per method."""
    runs = stats.rows(notation)
    rows = []
    for dataset in stats.datasets:
        own = list(runs[runs["dataset"] == dataset].itertuples())
        for k in stats.swept_ks or [None]:
            shown = {r.method: r for r in own if r.method not in stats.swept_methods or r.k == k}
            best = notation.cell(notation.best(run.mean for run in shown.values())).text
            cells = [_marked(notation, shown.get(method), best) for method in stats.result.methods]
            keys: list[Cell] = [dataset] if k is None else [dataset, Number(str(k))]
            recall = [Number(recalls[dataset])] if recalls else []
            rows.append([*keys, *cells, *recall])
    keys_header = ["data set", "k"] if stats.swept_ks else ["data set"]
    header = [*keys_header, *stats.result.methods]
    if recalls:
        header.append("recall")
    note = "{best}: best in the row."
    if not notation.score.greater_is_better:
        note += " Lower is better."
    if runs["pvalue"].notna().any():
        note += f" + and -: significantly better or worse than {baseline_words(runs)}."
        if runs["plain"].notna().any():
            note += " {up} and {down}: a weighted form against its plain one."
        note += f" {_test_words(stats)}"
    return Table(f"Mean {notation.label}", header, rows, note, n_keys=len(keys_header))


def _marked(notation: Notation, run: Any, best: str) -> Number:
    if run is None:
        return Number("")
    is_best = notation.cell(run.mean).text == best
    return notation.cell(run.mean, is_best=is_best, mark=run.mark, plain_mark=run.plain_mark)


def _test_words(stats: Statistics) -> str:
    correction = _CORRECTED.get(stats.options.correction or "", ", not adjusted for their number")
    return f"Corrected resampled t-tests at level {stats.options.alpha:g}{correction}."


def details(stats: Statistics, notation: Notation, dataset: str, *, is_folded: bool) -> Table:
    """One data set's means with intervals, and the size and p-value of each difference."""
    frame = stats.rows(notation, dataset)
    runs = list(frame.itertuples())
    best = notation.cell(notation.best(frame["mean"])).text
    columns: list[tuple[str, list[Any]]] = [("method", [run.method for run in runs])]
    if frame["k"].nunique(dropna=False) > 1:
        columns.append(("k", [number(run.k, 0) for run in runs]))
    n_keys = len(columns)
    means = [notation.cell(r.mean, is_best=notation.cell(r.mean).text == best) for r in runs]
    columns.append(("mean", means))
    is_tested = bool(frame["low"].notna().any())
    if is_tested:
        columns.append(
            (f"{stats.level} interval", [notation.interval(r.low, r.high) for r in runs])
        )
    note = "{best}: best."
    if len(runs) > 1:
        columns += _against_baseline(notation, frame, stats.level if is_tested else None)
    if frame["plain"].notna().any():
        gains = [notation.cell(r.plain_difference, signed=True, mark=r.plain_mark) for r in runs]
        columns.append(("vs plain", gains))
        if is_tested:
            columns.append(("p", [pvalue(r.plain_adjusted_pvalue) for r in runs]))
        note += " The plain form of a weighted method is the same without weights."
    if frame["pvalue"].notna().any():
        note += f" + and -: significantly better or worse. {_test_words(stats)}"
        if stats.options.correction in _CORRECTED:
            note += " The intervals are not adjusted."
    data = stats.result.datasets.set_index("dataset").loc[dataset]
    title = (
        f"{dataset}: {notation.label}; {counted(data.n_rows, 'row')}, "
        f"{counted(data.n_features, 'feature')}"
    )
    if data.n_classes:
        title += (
            f", {counted(data.n_classes, 'class')}, majority class {percent(data.majority_rate)}"
        )
    if "minority_class" in data:
        title += f", minority class {data.minority_class}"
    header, cells = zip(*columns, strict=True)
    return Table(title, header, list(zip(*cells, strict=True)), note, n_keys, is_folded)


def _against_baseline(
    notation: Notation, frame: pd.DataFrame, level: str | None
) -> list[tuple[str, list[Any]]]:
    runs = list(frame.itertuples())
    baselines = set(frame["baseline"])
    heading = f"vs {baselines.pop()}" if len(baselines) == 1 else "vs baseline"
    differences = [
        Number("baseline")
        if (run.method, str(run.k)) == (run.baseline, str(run.baseline_k))
        else notation.cell(run.difference, signed=True, mark=run.mark)
        for run in runs
    ]
    columns: list[tuple[str, list[Any]]] = [(heading, differences)]
    if frame["baseline"].nunique() > 1:
        columns.insert(0, ("baseline", [run.baseline for run in runs]))
    if level is not None:
        spans = [notation.interval(r.difference_low, r.difference_high, signed=True) for r in runs]
        columns += [(f"{level} interval", spans), ("p", [pvalue(r.adjusted_pvalue) for r in runs])]
    return columns


def bayesian(stats: Statistics, notation: Notation) -> Iterator[Table]:
    if stats.options.rope is None:
        return
    rows = [
        [run.dataset, run.method, number(run.k, 0), run.baseline]
        + [number(getattr(run, column), 3) for column in BAYES_COLUMNS]
        for run in stats.rows(notation).dropna(subset=BAYES_COLUMNS).itertuples()
    ]
    unit = ", on a scale of 0 to 1" if notation.score.range == (0, 1) else ""
    note = (
        "The probability that the method is better than the baseline, practically equivalent "
        f"(within {stats.options.rope:g}{unit}) or worse."
    )
    header = ["data set", "method", "k", "baseline", "better", "equivalent", "worse"]
    title = f"Bayesian correlated t-test of {notation.name}"
    yield Table(title, header, rows, note if rows else "It needs two methods and two folds.", 3)


def ranks(stats: Statistics, notation: Notation, ranking: Ranking) -> Table:
    """Mean ranks, and how each method fares against the best-ranked one."""
    first = ranking.mean_ranks.index[0]
    against_first = ranking.pairs[ranking.pairs["method"] == first].set_index("other")
    against_first = against_first.rename(columns={"wins": "losses", "losses": "wins"})
    rows: list[list[Cell]] = []
    for method, rank in ranking.mean_ranks.items():
        cells = [Number("")] * 2 if method == first else _pair_cells(against_first.loc[method])
        rows.append([method, number(rank, is_best=rank == ranking.mean_ranks.iloc[0]), *cells])
    note = (
        f"Rank 1 is best. Friedman's test: {p_equals(ranking.friedman_pvalue)}. Wins, ties and "
        f"losses are data sets, against {first}; p is Wilcoxon's, with Holm's correction over all "
        "pairs."
    )
    title = f"Ranks by {notation.name} over {stats.n_ranked} data sets{stats.ranked_at}"
    return Table(title, ["method", "mean rank", "wins/ties/losses", "p"], rows, note)


def pairs(stats: Statistics, notation: Notation, ranking: Ranking, *, is_folded: bool) -> Table:
    rows = [[pair.method, pair.other, *_pair_cells(pair)] for pair in ranking.pairs.itertuples()]
    title = f"Every pair of methods by {notation.name}{stats.ranked_at}"
    note = "Wilcoxon's signed-rank test over the data sets, with Holm's correction."
    return Table(title, ["method", "against", "wins/ties/losses", "p"], rows, note, 2, is_folded)


def _pair_cells(pair: Any) -> list[Number]:
    return [Number(f"{pair.wins}/{pair.ties}/{pair.losses}"), pvalue(pair.adjusted_pvalue)]


def choices(stats: Statistics) -> Iterator[Table]:
    """For each tuned parameter, the value that most folds chose."""
    chosen = stats.result.choices
    if chosen is None:
        return
    for parameter in chosen.columns.drop(["dataset", "method", "repeat", "fold"]):
        tuned = chosen.dropna(subset=parameter)
        methods = list(dict.fromkeys(tuned["method"]))
        values = dict(iter(tuned.groupby(["dataset", "method"])[parameter]))
        rows = [
            [dataset, *(_commonest(values.get((dataset, method))) for method in methods)]
            for dataset in stats.datasets
        ]
        note = "The commonest choice of the inner folds, and the share of folds that made it."
        yield Table(f"Choice of {parameter}", ["data set", *methods], rows, note)


def _commonest(values: pd.Series | None) -> str:
    if values is None:
        return ""
    texts = values.map(lambda value: f"{value:g}" if isinstance(value, float) else str(value))
    shares = texts.value_counts(normalize=True)
    return f"{shares.index[0]} ({shares.iloc[0]:.0%})"


def confusions(stats: Statistics) -> Iterator[Table]:
    for dataset, method, k, counts in stats.confusion_matrices():
        title = f"Confusion matrix of {method}{at_k(k)} on {dataset}"
        note = "Rows are true labels and columns are predictions, summed over all test folds."
        yield class_table(title, counts, ("true", "predicted"), note)


def datasets(result: Comparison) -> Table:
    rows = [
        [
            data.dataset,
            *(number(count, 0) for count in (data.n_rows, data.n_features, data.n_classes or None)),
            share(data.majority_rate),
            fold_words(data),
            recall_text(data.recall),
            data.hash[:12],
        ]
        for data in result.datasets.itertuples()
    ]
    header = ["data set", "rows", "features", "classes", "majority", "splits", "recall", "hash"]
    note = "The hash starts that of the features, labels and groups as they were read."
    return Table("Data sets", header, rows, note)
