"""A comparison's report."""

from collections.abc import Iterator
from dataclasses import fields, replace
from functools import partial
from typing import Any

import pandas as pd

from hubkit._core import listed
from hubkit.evaluation import Comparison, Ranking
from hubkit.report._document import Document, Figure, Table
from hubkit.report._words import at_k
from hubkit.report.formats._data import matrix_record
from hubkit.report.plots._noise import draw_against_noise
from hubkit.report.plots._scores import draw_against_k, draw_intervals, draw_ranks
from hubkit.report.views.comparison import _sentences as sentences
from hubkit.report.views.comparison import _tables as tables
from hubkit.report.views.comparison._statistics import ComparisonOptions, Notation, Statistics

_MOST_DETAILED_ROWS = 30
_MOST_PLOTTED_DATASETS = 24
_MARK_WORDS = {"+": "better", "-": "worse", "": ""}


class ComparisonView:
    """A comparison under one choice of `ComparisonOptions`."""

    OPTIONS = [field.name for field in fields(ComparisonOptions)]

    def __init__(self, result: Comparison, command: str = "", **options: Any) -> None:
        self._result, self._command = result, command
        self._stats = Statistics(result, ComparisonOptions(**options))

    def document(self, medium: str) -> Document:
        stats, result = self._stats, self._result
        sources = result.datasets.get("source", result.datasets["dataset"]).unique()
        subject = listed(sources) if len(sources) < 3 else f"{len(sources)} data sets"
        kind = "Classifiers" if result.datasets["n_classes"].any() else "Regressors"
        document = Document(
            title=f"{kind} compared on {subject}",
            setting=sentences.setting(stats),
            findings=sentences.findings(stats),
            tables=[
                table for notation in stats.notations for table in self._tables(notation, medium)
            ],
            notes=result.notes,
        )
        document.tables += [*tables.choices(stats), *tables.confusions(stats)]
        if medium == "page":
            document.figures = list(self._figures(stats.notations[0]))
            document.repeat = sentences.how_to_repeat(result, self._command)
            document.records = [tables.datasets(result)]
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
            "rankings": [_ranking_record(each, stats.at_k) for each in stats.rankings.values()],
            "choices": result.choices,
            "confusion_matrices": [
                {"dataset": dataset, "method": method, "k": k, **(matrix_record(counts) or {})}
                for dataset, method, k, counts in stats.confusion_matrices()
            ],
            "notes": result.notes,
            "versions": result.versions,
        }

    def _tables(self, notation: Notation, medium: str) -> Iterator[Table]:
        stats, asked = self._stats, self._stats.options.details

        def qualified(table: Table, dataset: str | None = None) -> Table:
            caveats = sentences.caveats(stats, notation, dataset)
            return replace(table, note=" ".join([table.note, *caveats]).strip())

        is_one_row = len(stats.datasets) == 1 and not stats.swept_ks
        is_short = is_one_row or (len(stats.rows(notation)) <= _MOST_DETAILED_ROWS)
        can_fold = medium in ("notebook", "page")
        with_details = can_fold or (medium == "terminal" and is_short) if asked is None else asked
        if medium == "paper" or not (is_one_row and with_details):
            overview = tables.overview(stats, notation, sentences.recalls(self._result))
            if medium == "terminal" and asked is None and not with_details:
                hint = "For intervals and p-values pass details=True."
                overview = replace(overview, note=f"{overview.note} {hint}")
            yield qualified(overview)
        if ranking := stats.rankings.get(notation.score.name):
            yield qualified(tables.ranks(stats, notation, ranking))
            if asked or (can_fold and with_details):
                yield qualified(tables.pairs(stats, notation, ranking, is_folded=not asked))
        for dataset in stats.datasets if with_details else []:
            table = tables.details(stats, notation, dataset, is_folded=not (asked or is_one_row))
            is_note_due = can_fold or dataset == stats.datasets[-1]
            yield qualified(table if is_note_due else replace(table, note=""), dataset)
        yield from map(qualified, tables.bayesian(stats, notation))

    def _figures(self, notation: Notation) -> Iterator[Figure]:
        stats = self._stats
        n_methods = len(self._result.methods)
        if ranking := stats.rankings.get(notation.score.name):
            caption = (
                f"Mean ranks by {notation.name}{stats.ranked_at}, the best on the left. "
                "Wilcoxon's test with Holm's correction, as in the tables, cannot tell apart the "
                "methods that a bar or a dashed line joins."
            )
            diagram = partial(draw_ranks, ranking, notation.name, "wilcoxon")
            yield Figure(caption, diagram, (5.4, 1.3 + n_methods / 6))
        if stats.noise_levels:
            yield from self._noise_figures(notation)
            return
        for dataset in stats.datasets[:_MOST_PLOTTED_DATASETS]:
            runs = stats.rows(notation, dataset)
            caption = f"Mean {notation.name} on {dataset}"
            if stats.swept_ks:
                caption += " against k"
            caption += f", with {stats.level} intervals." if runs["low"].notna().any() else "."
            if stats.swept_ks:
                draw, size = draw_against_k, (5.8, 3.6) if len(stats.datasets) == 1 else (5.2, 3.4)
            else:
                draw, size = draw_intervals, (4.8, 0.9 + 0.21 * len(runs))
                if runs["pvalue"].notna().any():
                    caption += " Arrows mark significant differences from the dotted baseline."
            is_first = dataset == stats.datasets[0]
            if is_first and len(stats.datasets) > _MOST_PLOTTED_DATASETS:
                caption += f" Only the first {_MOST_PLOTTED_DATASETS} data sets are drawn."
            yield Figure(caption, partial(draw, runs, notation), size, shows_caption=is_first)

    def _noise_figures(self, notation: Notation) -> Iterator[Figure]:
        stats = self._stats
        for place, (source, runs) in enumerate(stats.rows(notation).groupby("source", sort=False)):
            caption = f"Mean {notation.name} on {source} against label noise{at_k(stats.at_k)}"
            caption += f", with {stats.level} intervals." if runs["low"].notna().any() else "."
            draw = partial(draw_against_noise, runs, notation, stats.at_k)
            yield Figure(caption, draw, (5.8, 3.6), shows_caption=place == 0)


def _without(record: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if key not in keys}


def _ranking_record(ranking: Ranking, k: int | None) -> dict[str, Any]:
    record = _without(vars(ranking), ("means",))
    return record | {"k": k, "mean_ranks": ranking.mean_ranks.to_dict()}
