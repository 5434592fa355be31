"""An analysis's report."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from scipy.sparse import coo_array

from hubkit._core import check_count, counted, percent
from hubkit.analysis import Analysis, TieEffects
from hubkit.hubness import hub_count
from hubkit.report._document import Document, Figure, Table
from hubkit.report._words import RANDOM_TIES, metric_words, repeat_passages, search_words, sentence
from hubkit.report.formats._data import matrix_record, with_rows
from hubkit.report.plots import _hubness as plots
from hubkit.report.views._causes import cause_findings, class_findings, classes_table
from hubkit.report.views._tables import class_table, measure_table, point_table

_HUB_COLUMNS = ["id", "label", "occurrences", "good", "bad", "weighted_occurrences"]
_RECORDED = (
    *("name", "n_items", "n_queries", "n_neighbors", "metric", "reduction", "backend", "recall"),
    *("measures", "chance", "permuted_skewness", "random_tie_skewness", "ties", "notes", "call"),
    *("dimension", "correlations", "central_share", "causes", "skewness_without"),
)
CURE = (
    "For classification, try auto-knn (hk.AutoKNNClassifier), which chooses the scaling, metric, "
    "reduction and voting rule."
)


class AnalysisView:
    """An analysis, with `hubs` of its worst hubs and `suspects` of its doubtful labels."""

    OPTIONS = ["hubs", "suspects"]

    def __init__(
        self,
        result: Analysis,
        command: str = "",
        preparation: str = "",
        *,
        hubs: int = 10,
        suspects: int = 0,
    ) -> None:
        self._result, self._command, self._preparation = result, command, preparation
        self._hubs = result.worst_hubs(check_count("hubs", hubs, 0))
        self._suspects = result.suspects(suspects) if check_count("suspects", suspects, 0) else None

    def document(self, medium: str) -> Document:
        result = self._result
        size = counted(result.n_items, "item")
        if result.n_queries is not None:
            size += f" and {counted(result.n_queries, 'query')}"
        return Document(
            title=f"Hubness of {result.name or 'the data'}",
            setting=sentence(
                [
                    metric_words(result.metric, result.reduction),
                    search_words(result.backend, [result.recall], result.is_exact),
                    RANDOM_TIES if result.ties == "random" else "",
                    f"k = {result.n_neighbors}",
                    size,
                    self._preparation,
                ]
            ),
            findings=self._findings(),
            tables=list(self.tables()),
            notes=result.notes,
            figures=list(self.figures()),
            repeat=repeat_passages(self._command, result.call),
        )

    def frame(self) -> pd.DataFrame:
        """The measures, or the suspects if they were asked for."""
        result = self._result
        if self._suspects is None:
            rows = [(name, value, result.chance[name]) for name, value in result.measures.items()]
            table = pd.DataFrame(rows, columns=["measure", "observed", "chance"])
        else:
            table = with_rows(self._suspects)
        search = {key: getattr(result, key) for key in ("metric", "reduction", "recall")}
        return table.assign(dataset=result.name, k=result.n_neighbors, **search)

    def record(self) -> dict[str, Any]:
        result = self._result
        return {
            "findings": self._findings(),
            **{key: getattr(result, key) for key in _RECORDED},
            "preparation": self._preparation or None,
            "worst_hubs": with_rows(self._hubs),
            "classes": None if result.classes is None else result.classes.reset_index(),
            "class_to_class": matrix_record(result.class_to_class),
            "suspects": None if self._suspects is None else with_rows(self._suspects),
        }

    def tables(self) -> Iterator[Table]:
        result = self._result
        yield measure_table("Measures", result.measures, result.chance)
        if len(self._hubs):
            note = f"Of {counted(int(result.points['hub'].sum()), 'hub')}, those with the most "
            if "bad" in self._hubs:
                note += "bad occurrences, which are in the lists of points of another class."
            else:
                note += "occurrences."
            note += " Rows count from 0."
            yield point_table("Worst hubs", self._hubs.filter(_HUB_COLUMNS), note)
        if result.classes is not None:
            yield classes_table(result.classes)
        if result.class_to_class is not None:
            note = "How often points of the row's class are in the lists of the column's class."
            roles = ("neighbour", "query")
            classes, counts = (
                result.class_to_class.index,
                coo_array(result.class_to_class.to_numpy()),
            )
            yield class_table("Class-to-class hubness", classes, counts, roles, note)
        if self._suspects is not None:
            note = "The score ranks the evidence against a label; it is no probability."
            yield point_table("Suspect labels", self._suspects, note, shares=["disagreement"])

    def figures(self) -> Iterator[Figure]:
        result = self._result
        caption = "How many items are in how many lists. Hubs form a long tail on the right."
        yield Figure(caption, partial(plots.occurrence_distribution, result))
        if result.geometry is not None:
            caption = "Occurrences against distance to the centroid. Central hubs are on the left."
            yield Figure(caption, partial(plots.occurrence_against_centroid, result))
        if "bad" in result.points:
            caption = (
                "Good against bad hubness. Points above the line are more often the neighbour of "
                "another class than of their own; a larger dot is several points."
            )
            yield Figure(caption, partial(plots.good_against_bad, result))
        if result.class_to_class is not None:
            caption = "Where each class finds its neighbours. A dark row is a class of bad hubs."
            yield Figure(caption, partial(plots.class_to_class, result), (4.8, 3.9))

    def _findings(self) -> list[str]:
        result, k = self._result, self._result.n_neighbors
        measures, chance = result.measures, result.chance

        def beside_chance(name: str, words: str) -> str:
            return f"{percent(measures[name])} {words} (by chance {percent(chance[name])})"

        hubs = counted(int(result.points["hub"].sum()), "hub")
        least = hub_count(k * (result.n_queries or result.n_items), result.n_items)
        found = [
            f"There is {result.grade} hubness, graded by skewness: the skewness of N_{k} is "
            f"{measures['skewness']:.2f}, where random lists would give {chance['skewness']:.2f}.",
            f"Of all neighbour slots, {beside_chance('hub_occurrence', f'go to {hubs}')}, while "
            f"{beside_chance('antihub_occurrence', 'of the items are in no list')}. A hub here "
            f"is any item in {counted(least, 'list')} or more: at least twice the mean.",
        ]
        if "bad_hubness" in measures:
            bad = beside_chance("bad_hubness", "of the neighbours are of another class")
            found.append(f"Bad hubness: {bad}.")
            found += class_findings(result)
        ties = TieEffects(result.permuted_skewness, result.random_tie_skewness)
        if ties != TieEffects():
            found.append(
                "Many lists are cut inside a tie, and sending ties to the lower row can itself "
                f"make hubs. {ties.describe(measures['skewness'])}"
            )
        found += cause_findings(result)
        if result.grade == "strong":
            found.append(CURE)
        return found
