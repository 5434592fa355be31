"""The report of analyses of several data sets or several k."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from hubkit._core import listed
from hubkit.analysis import Analysis, Survey
from hubkit.report._document import Cell, Document, Figure, Number, Table
from hubkit.report._words import (
    RANDOM_TIES,
    k_range,
    metric_words,
    recall_text,
    repeat_passages,
    search_words,
    sentence,
)
from hubkit.report.plots import _hubness as plots
from hubkit.report.views._analysis import CURE, AnalysisView
from hubkit.report.views._causes import class_findings, named_causes
from hubkit.report.views._tables import measure_cell

_HEADINGS = {
    "skewness": "N_k skew",
    "weighted_skewness": "WN_k skew",
    "hub_occurrence": "hubs' slots",
    "antihub_occurrence": "in no list",
    "bad_hubness": "bad",
}
_MOST_PLOTTED_DATASETS = 6


class SurveyView:
    """A survey as one table; with a single analysis, as that analysis."""

    OPTIONS = [*AnalysisView.OPTIONS, "details"]

    def __init__(
        self,
        result: Survey,
        command: str = "",
        *,
        hubs: int = 10,
        suspects: int = 0,
        details: bool | None = None,
    ) -> None:
        self._all, self._deepest = result.analyses, result.deepest
        self._command, self._preparation = command, result.preparation
        self._suspects, self._details = suspects, details or bool(suspects)
        self._view = partial(
            AnalysisView, command=command, preparation=result.preparation, hubs=hubs
        )

    def document(self, medium: str) -> Document:
        views = [self._view(each, suspects=self._suspects) for each in self._deepest]
        if len(self._all) == 1:
            return views[0].document(medium)
        first = self._all[0]
        recalls = [each.recall for each in self._all]
        subject = first.name if len(views) == 1 else f"{len(views)} data sets"
        document = Document(
            title=f"Hubness of {subject}",
            setting=sentence(
                [
                    metric_words(first.metric, first.reduction),
                    search_words(first.backend, recalls, first.is_exact),
                    RANDOM_TIES if first.ties == "random" else "",
                    k_range(each.n_neighbors for each in self._all),
                    self._preparation,
                ]
            ),
            findings=self._findings(),
            tables=[self._table()],
            notes=[f"{each.name}: {note}" for each in self._deepest for note in each.notes],
            figures=list(self._figures()),
            repeat=repeat_passages(self._command),
        )
        for each, view in zip(self._deepest, views, strict=True):
            where = f"{each.name}, k = {each.n_neighbors}"
            if self._details or medium == "page":
                document.tables += [
                    replace(
                        table, title=f"{where}: {table.title.lower()}", is_folded=not self._details
                    )
                    for table in view.tables()
                ]
            if len(views) <= _MOST_PLOTTED_DATASETS:
                document.figures += [
                    replace(figure, caption=f"{where}. {figure.caption}")
                    for figure in view.figures()
                ]
        return document

    def frame(self) -> pd.DataFrame:
        shown = self._deepest if self._suspects else self._all
        return pd.concat([self._view(each, suspects=self._suspects).frame() for each in shown])

    def record(self) -> dict[str, Any] | list[dict[str, Any]]:
        """One analysis's record, or a list of them."""
        records = [
            self._view(each, suspects=self._suspects if each in self._deepest else 0).record()
            for each in self._all
        ]
        return records if len(records) > 1 else records[0]

    def _findings(self) -> list[str]:
        k = self._deepest[0].n_neighbors
        by_grade: dict[str, list[Any]] = {}
        for each in sorted(self._deepest, key=lambda each: -each.measures["skewness"]):
            by_grade.setdefault(each.grade, []).append(each.name)
        grades = [f"{word} hubness in {listed(names)}" for word, names in by_grade.items()]
        most = max(self._all, key=lambda each: each.measures["skewness"])
        found = [
            f"At k = {k} there is {'; '.join(grades)}. The grades go by skewness.",
            f"The highest skewness is {most.measures['skewness']:.2f}, on {most.name} at k = "
            f"{most.n_neighbors}, where random lists would give {most.chance['skewness']:.2f}.",
        ]
        if self._is_weighted():
            raised = sum(
                a.measures["weighted_skewness"] > a.measures["skewness"] for a in self._all
            )
            found.append(
                f"Weighting the occurrences by distance raises the skewness in {raised} of "
                f"{len(self._all)} cases."
            )
        for each in self._deepest:
            if own := [*named_causes(each), *class_findings(each)]:
                found.append(f"{each.name}: {' '.join(own)}")
        if "strong" in by_grade:
            found.append(CURE)
        return found

    def _is_weighted(self) -> bool:
        return all("weighted_skewness" in each.measures for each in self._all)

    def _table(self) -> Table:
        names = [name for name in _HEADINGS if any(name in each.measures for each in self._all)]
        shows_recall = not self._all[0].is_exact
        rows: list[list[Cell]] = []
        for each in self._all:
            cells = [_beside_chance(each, name) for name in names]
            cells.append(measure_cell("tied_share", each.measures.get("tied_share")))
            if shows_recall:
                cells.append(Number(recall_text(each.recall)))
            rows.append([str(each.name), Number(str(each.n_neighbors)), *cells])
        header = ["data set", "k", *map(_HEADINGS.__getitem__, names), "tied"]
        if shows_recall:
            header.append("recall")
        note = (
            "In brackets, the value if every list were random. Bad neighbours are of another "
            "class; tied lists are cut inside a tie."
        )
        return Table("Measures", header, rows, note, n_keys=2)

    def _figures(self) -> Iterator[Figure]:
        if len(self._all) > len(self._deepest):
            yield Figure("Skewness against k.", partial(plots.skewness_against_k, self._all))
        if 1 < len(self._deepest) <= _MOST_PLOTTED_DATASETS:
            caption = "How many of each data set's items are in how many lists."
            yield Figure(caption, partial(plots.occurrence_distribution, self._deepest), (6, 3.5))
        if len(self._deepest) > 1 and self._is_weighted():
            caption = f"Skewness at k = {self._deepest[0].n_neighbors}, plain and weighted."
            size = (4.8, max(3.5, 1 + 0.28 * len(self._deepest)))
            yield Figure(caption, partial(plots.weighted_skewness, self._deepest), size)


def _beside_chance(analysis: Analysis, name: str) -> Number:
    if name not in analysis.measures:
        return Number("")
    observed, chance = (measure_cell(name, v[name]) for v in (analysis.measures, analysis.chance))
    return Number(f"{observed.text} ({chance.text})")
