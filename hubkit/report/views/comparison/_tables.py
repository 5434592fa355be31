"""The tables of a comparison."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hubkit._core import counted, percent
from hubkit.evaluation import Comparison
from hubkit.report._document import Cell, Number, Table
from hubkit.report._words import at_k, number, pvalue, recall_text, share
from hubkit.report.views._tables import class_table
from hubkit.report.views.comparison import _auto_knn
from hubkit.report.views.comparison._ranking import rank_cells
from hubkit.report.views.comparison._sentences import baseline_words, fold_words, recall_words
from hubkit.report.views.comparison._statistics import BAYES_COLUMNS, Notation, Statistics

_CORRECTED = {"holm": ", with Holm's correction", "bonferroni": ", with Bonferroni's correction"}


def overview(stats: Statistics, notation: Notation) -> Table:
    """A paper's table: a row per data set (and k, in a sweep), and a column per method."""
    runs, recalls = stats.rows(notation), recall_words(stats.result)
    rows = []
    for dataset in stats.datasets:
        own = list(runs[runs["dataset"] == dataset].itertuples())
        for k in stats.swept_ks or [None]:
            shown = {r.method: r for r in own if r.method not in stats.swept_methods or r.k == k}
            best = notation.cell(notation.best(run.mean for run in shown.values())).text
            cells = [_marked(stats, notation, shown.get(m), best) for m in stats.result.methods]
            keys: list[Cell] = [dataset] if k is None else [dataset, Number(str(k))]
            recall = [Number(recalls[dataset])] if recalls else []
            rows.append([*keys, *cells, *recall])
    keys_header = ["data set", "k"] if stats.swept_ks else ["data set"]
    header = [*keys_header, *stats.result.methods]
    if recalls:
        header.append("recall")
    note = "{best} marks the best in the row."
    if not notation.score.greater_is_better:
        note += " Lower is better."
    if stats.options.deviations and runs["std"].notna().any():
        note += " The standard deviation over the folds follows each mean."
    if runs["pvalue"].notna().any():
        note += f" A + or - means significantly better or worse than {baseline_words(runs)}."
        if runs["plain"].notna().any():
            note += " Likewise {up} and {down} compare a weighted form with its plain one."
        note += f" {_test_words(stats)}"
    no_k, no_recall = [Number("")] * bool(stats.swept_ks), [Number("")] * bool(recalls)
    footer: list[list[Cell]] = [
        [name, *no_k, *cells, *no_recall] for name, cells in _footer(stats, notation)
    ]
    if footer and stats.ranked_at:
        note += f" The last {'two rows are' if footer[1:] else 'row is'} taken{stats.ranked_at}."
    title, methods = f"Mean {notation.label}", list(stats.result.methods)
    caption = f"{title} of {methods[0] if len(methods) == 1 else f'{len(methods)} methods'}"
    caption += f" on {stats.subject}"
    return Table(title, header, rows, note, len(keys_header), footer=footer, caption=caption)


def _footer(stats: Statistics, notation: Notation) -> Iterator[tuple[str, list[Number]]]:
    """Over the rows that are ranked. A table that is shown alone has the ranks unasked."""
    ranking, asked = stats.rankings.get(notation.score.name), stats.options.footer
    if asked in ("means", "both"):
        runs = stats.rows(notation)
        if stats.swept_ks:
            runs = runs[~runs["method"].isin(stats.swept_methods) | (runs["k"] == stats.at_k)]
        runs = runs[runs["dataset"].isin(stats.ranked_datasets)]
        means = runs.groupby("method")["mean"].mean().reindex(list(stats.result.methods))
        best = notation.cell(notation.best(means.dropna()))
        yield "mean", [notation.cell(mean, is_best=notation.cell(mean) == best) for mean in means]
    if ranking and (asked in ("ranks", "both") or (asked is None and stats.options.table)):
        yield "mean rank", rank_cells(ranking)


def _marked(stats: Statistics, notation: Notation, run: Any, best: str) -> Number:
    if run is None:
        return Number("")
    text = mean = notation.cell(run.mean).text
    if stats.options.deviations and pd.notna(run.std):
        text += f"±{notation.cell(run.std).text}"
    return Number(text, is_best=mean == best, mark=run.mark, plain_mark=run.plain_mark)


def _test_words(stats: Statistics) -> str:
    correction = _CORRECTED.get(stats.options.correction or "", ", not adjusted for their number")
    level = f"{stats.options.alpha:g}"
    return f"The tests are corrected resampled t-tests at level {level}{correction}."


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
    note = "{best} marks the best."
    if len(runs) > 1:
        columns += _against_baseline(notation, frame, stats.level if is_tested else None)
    if frame["plain"].notna().any():
        gains = [notation.cell(r.plain_difference, signed=True, mark=r.plain_mark) for r in runs]
        columns.append(("vs plain", gains))
        if is_tested:
            columns.append(("p", [pvalue(r.plain_adjusted_pvalue) for r in runs]))
        note += " The plain form of a weighted method is the same without weights."
    if frame["pvalue"].notna().any():
        note += f" A + or - means significantly better or worse. {_test_words(stats)}"
        if stats.options.correction in _CORRECTED:
            note += " The intervals are not adjusted."
    data = stats.result.datasets.set_index("dataset").loc[dataset]
    shape = f"{counted(data.n_rows, 'row')}, {counted(data.n_features, 'feature')}"
    if data.n_classes:
        shape += (
            f", {counted(data.n_classes, 'class')}, majority class {percent(data.majority_rate)}"
        )
    if "minority_class" in data:
        shape += f", minority class {data.minority_class}"
    header, cells = zip(*columns, strict=True)
    caption = f"Mean {notation.label} of each method on {dataset}, which has {shape}"
    rows = list(zip(*cells, strict=True))
    title = f"{dataset}: {notation.label}; {shape}"
    return Table(title, header, rows, note, n_keys, is_folded, caption=caption)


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


def choices(stats: Statistics) -> Iterator[Table]:
    """For each tuned parameter, the value that most folds chose."""
    chosen = stats.result.choices
    if chosen is None:
        return
    yield from _auto_knn.tables(stats)
    chosen = _auto_knn.without_auto_knn(chosen)
    for parameter in chosen.columns.drop(["dataset", "method", "repeat", "fold"], errors="ignore"):
        tuned = chosen.dropna(subset=parameter)
        methods = list(dict.fromkeys(tuned["method"]))
        values = dict(iter(tuned.groupby(["dataset", "method"])[parameter]))
        rows = [
            [dataset, *(_auto_knn.commonest(values.get((dataset, method))) for method in methods)]
            for dataset in stats.datasets
        ]
        note = "Each cell has the commonest choice of the inner folds, and its share of the folds."
        yield Table(f"Choice of {parameter}", ["data set", *methods], rows, note)


def confusions(stats: Statistics) -> Iterator[Table]:
    for dataset, method, k, classes, counts in stats.confusions():
        title = f"Confusion matrix of {method}{at_k(k)} on {dataset}"
        note = "Rows are true labels and columns are predictions, summed over all test folds."
        yield class_table(title, classes, counts, ("true", "predicted"), note)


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
