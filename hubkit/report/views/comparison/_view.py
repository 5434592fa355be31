"""A comparison's report."""

from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import pandas as pd

from hubkit.evaluation import Comparison
from hubkit.report._document import Document, Figure, Table
from hubkit.report._words import at_k
from hubkit.report.formats._data import confusion_record
from hubkit.report.plots._noise import draw_against_noise
from hubkit.report.plots._scores import MOST_BANDS, banded_method, draw_against_k, draw_intervals
from hubkit.report.views.comparison import _ranking
from hubkit.report.views.comparison import _sentences as sentences
from hubkit.report.views.comparison import _tables as tables
from hubkit.report.views.comparison._statistics import ComparisonOptions, Notation, Statistics

_MOST_DETAILED_ROWS = 30
_FEW_DATASETS, _MOST_PLOTTED_DATASETS = 4, 24
_MARK_WORDS = {"+": "better", "-": "worse", "": ""}


class ComparisonView:
    """A comparison under one choice of `ComparisonOptions`."""

    OPTIONS = [field.name for field in fields(ComparisonOptions)]

    def __init__(self, result: Comparison, command: str = "", **options: Any) -> None:
        self._result, self._command = result, command
        self._stats = Statistics(result, ComparisonOptions(**options))

    def document(self, medium: str) -> Document:
        stats, result = self._stats, self._result
        kind = "Classifiers" if result.datasets["n_classes"].any() else "Regressors"
        document = Document(
            title=f"{kind} compared on {stats.subject}",
            setting=sentences.setting(stats),
            setting_in_prose=sentences.setting(stats, in_prose=True),
            findings=sentences.findings(stats),
            tables=self._chosen_tables() if stats.options.table else self._usual_tables(medium),
            notes=result.notes,
        )
        if medium == "page":
            document.figures = list(self._figures(stats.notations[0]))
            document.repeat = sentences.how_to_repeat(result, self._command)
            document.records = [replace(tables.datasets(result), is_folded=self._has_many_sets)]
        return document

    def frame(self) -> pd.DataFrame:
        """The summary, with words for marks: to a spreadsheet a sign starts a formula."""
        table = self._stats.summary.copy()
        for column in ("mark", "plain_mark"):
            table[column] = table[column].map(_MARK_WORDS)
        for key in ("metric", "reduction", "backend"):
            table[key] = [self._result.methods[method].get(key) for method in table["method"]]
        recalls = self._result.datasets.set_index("dataset")["recall"]
        return table.assign(recall=table["dataset"].map(recalls))

    def record(self) -> dict[str, Any]:
        stats, result = self._stats, self._result
        unwanted = ("cache", "n_jobs")  # these change no figure
        methods = {
            name: each | {"parameters": _without(each["parameters"], unwanted)}
            for name, each in result.methods.items()
        }
        return {
            "findings": sentences.findings(stats),
            "settings": result.settings,
            "tests": {key: getattr(stats.options, key) for key in ("alpha", "correction", "rope")},
            "datasets": result.datasets,
            "methods": methods,
            "summary": stats.summary,
            "rankings": [_ranking.record(r) | {"k": stats.at_k} for r in stats.rankings.values()],
            "choices": result.choices,
            "confusion_matrices": [
                {"dataset": dataset, "method": method, "k": k, **confusion_record(classes, counts)}
                for dataset, method, k, classes, counts in stats.confusions()
            ],
            "notes": result.notes,
            "versions": result.versions,
        }

    @property
    def _has_many_sets(self) -> bool:
        return self._stats.n_ranked > _FEW_DATASETS

    def _qualified(self, notation: Notation, table: Table, *datasets: str) -> Table:
        caveats = sentences.caveats(self._stats, notation, *datasets)
        return replace(table, note=" ".join([table.note, *caveats]).strip())

    def _qualified_figure(self, notation: Notation, figure: Figure, *datasets: str) -> Figure:
        caveats = sentences.caveats(self._stats, notation, *datasets)
        caption = " ".join([figure.caption, *caveats])
        return replace(figure, caption=caption, shows_caption=figure.shows_caption or bool(caveats))

    def _chosen_tables(self) -> list[Table]:
        """One table, or where that kind has one for each data set or parameter, those."""
        stats, options, notation = self._stats, self._stats.options, self._stats.notations[0]
        qualified = partial(self._qualified, notation)
        match options.table:
            case "means":
                found = [qualified(tables.overview(stats, notation))]
            case "ranks" | "pairs":
                ranking = stats.rankings[notation.score.name]
                make = _ranking.ranks if options.table == "ranks" else _ranking.pairs
                found = [qualified(make(ranking, notation.name, stats.ranked_at))]
            case "details":
                found = [
                    qualified(tables.details(stats, notation, dataset, is_folded=False), dataset)
                    for dataset in stats.datasets
                ]
            case "bayesian":
                found = [*map(qualified, tables.bayesian(stats, notation))]
            case "choices":
                if not (found := list(tables.choices(stats))):
                    raise ValueError("No method was tuned, so there is no table of choices.")
            case "confusion":
                found = list(tables.confusions(stats))
            case _:
                found = [tables.datasets(self._result)]
        caption = options.caption or found[0].caption
        return [replace(found[0], caption=caption, label=options.table_label), *found[1:]]

    def _usual_tables(self, medium: str) -> list[Table]:
        """Over several data sets the first score's means and ranks lead; the rest is folded."""
        stats = self._stats
        sections: dict[str, list[Table]] = {}
        for notation in stats.notations:
            own = list(self._tables(notation, medium))
            if notation is stats.notations[0]:
                sections[""] = [table for table in own if not table.is_folded]
                heading = f"Intervals and tests of {notation.name}"
                sections[heading] = [table for table in own if table.is_folded]
            else:
                sections[f"The same for {notation.name}"] = own
        sections["What tuning chose"] = list(tables.choices(stats))
        sections["Confusion matrices"] = list(tables.confusions(stats))
        return [
            replace(table, section=heading if len(stats.datasets) > 1 else "")
            for heading, own in sections.items()
            for table in own
        ]

    def _tables(self, notation: Notation, medium: str) -> Iterator[Table]:
        stats, asked = self._stats, self._stats.options.details
        qualified = partial(self._qualified, notation)
        is_one_row = len(stats.datasets) == 1 and not stats.swept_ks
        is_short = is_one_row or (len(stats.rows(notation)) <= _MOST_DETAILED_ROWS)
        can_fold = medium in ("notebook", "page")
        with_details = can_fold or (medium == "terminal" and is_short) if asked is None else asked
        if medium == "paper" or stats.options.deviations or not (is_one_row and with_details):
            overview = tables.overview(stats, notation)
            if medium == "terminal" and asked is None and not with_details:
                hint = "For intervals and p-values pass details=True."
                overview = replace(overview, note=f"{overview.note} {hint}")
            yield qualified(overview)
        if ranking := stats.rankings.get(notation.score.name):
            yield qualified(_ranking.ranks(ranking, notation.name, stats.ranked_at))
            if (asked or (can_fold and with_details)) and ranking.control is None:
                pairs = _ranking.pairs(ranking, notation.name, stats.ranked_at)
                yield qualified(replace(pairs, is_folded=can_fold and not asked))
        for dataset in stats.datasets if with_details else []:
            is_folded = can_fold and not (asked or is_one_row)
            table = tables.details(stats, notation, dataset, is_folded=is_folded)
            is_note_due = can_fold or dataset == stats.datasets[-1]
            yield qualified(table if is_note_due else replace(table, note=""), dataset)
        yield from map(qualified, tables.bayesian(stats, notation))

    def _figures(self, notation: Notation) -> Iterator[Figure]:
        stats = self._stats
        if ranking := stats.rankings.get(notation.score.name):
            diagram = _ranking.diagram(ranking, notation.name, stats.ranked_at)
            yield self._qualified_figure(notation, diagram)
        if stats.noise_levels:
            yield from self._noise_figures(notation)
            return
        for dataset in stats.datasets[:_MOST_PLOTTED_DATASETS]:
            runs = stats.rows(notation, dataset)
            caption = f"Mean {notation.name} on {dataset}"
            if stats.swept_ks:
                caption += " against k"
            intervals = f"{stats.level} intervals"
            if stats.swept_ks and len(self._result.methods) > MOST_BANDS:
                intervals = f"the {stats.level} interval of {banded_method(runs)}"
            caption += f", with {intervals}." if runs["low"].notna().any() else "."
            draw: Callable[..., object]
            if stats.swept_ks:
                draw, size = draw_against_k, (5.8, 3.6) if len(stats.datasets) == 1 else (5.2, 3.4)
            else:
                draw, size = draw_intervals, (4.8, 0.9 + 0.21 * len(runs))
                if runs["pvalue"].notna().any():
                    caption += " Arrows mark significant differences from the dotted baseline."
            is_first = dataset == stats.datasets[0]
            if is_first and len(stats.datasets) > _MOST_PLOTTED_DATASETS:
                caption += f" Only the first {_MOST_PLOTTED_DATASETS} data sets are drawn."
            figure = Figure(
                caption, partial(draw, runs, notation), size, is_first, self._has_many_sets
            )
            yield self._qualified_figure(notation, figure, dataset)

    def _noise_figures(self, notation: Notation) -> Iterator[Figure]:
        stats = self._stats
        for place, (source, runs) in enumerate(stats.rows(notation).groupby("source", sort=False)):
            caption = f"Mean {notation.name} on {source} against label noise{at_k(stats.at_k)}"
            caption += f", with {stats.level} intervals." if runs["low"].notna().any() else "."
            draw = partial(draw_against_noise, runs, notation, stats.at_k)
            figure = Figure(caption, draw, (5.8, 3.6), place == 0, self._has_many_sets)
            yield self._qualified_figure(notation, figure, *runs["dataset"])


def _without(record: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}
