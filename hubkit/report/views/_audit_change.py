"""The report of an audit's change from its baseline."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hubkit._core import check_count
from hubkit.report._document import Cell, Document, Table
from hubkit.report._words import interval, number
from hubkit.report.formats._data import with_rows
from hubkit.report.views._tables import score_label
from hubkit.retrieval import AuditChange


class AuditChangeView:
    """A change, with the first `hubs` of its new hubs."""

    OPTIONS = ["hubs"]

    def __init__(self, result: AuditChange, command: str = "", *, hubs: int = 10) -> None:
        self._result, self._n_shown = result, check_count("hubs", hubs, 0)

    def document(self, medium: str) -> Document:
        result = self._result
        title, setting = "Change from the baseline audit", f"k = {result.n_neighbors}."
        return Document(title, setting, result.findings, list(self._tables()), result.notes)

    def frame(self) -> pd.DataFrame:
        return self._result.changes.reset_index()

    def record(self) -> dict[str, Any]:
        result = self._result
        record = {key: value for key, value in vars(result).items() if not key.startswith("_")}
        hubs = {name: with_rows(record[name]) for name in ("new_hubs", "gone_hubs")}
        return record | hubs | {"changes": self.frame()}

    def _tables(self) -> Iterator[Table]:
        result = self._result
        rows: list[list[Cell]] = []
        hubs, changes = result.new_hubs.head(self._n_shown), result.changes
        if len(hubs):
            for hub in hubs.to_dict("records"):
                counts = [number(hub[name], 0) for name in ("occurrences", "baseline_occurrences")]
                texts = [hub["text"][:160]] if "text" in hub else []
                rows.append([str(hub["id"]), *counts, *texts])
            header = ["item", "lists", "in the baseline", "text"][: len(rows[0])]
            note = "Hubs that are new or have more than tripled, beyond what chance explains."
            yield Table("New hubs", header, rows, note)
        if result.changes.index.str.contains("@").any():  # these include the plain ones
            changes = changes.drop(["recall", "mrr", "ndcg"])
        header = ["figure", "baseline", "now", "change", "95% interval"]
        counted = ["n_better", "n_worse"] if changes["n_better"].notna().any() else []
        rows = []
        for name, figure in changes.to_dict("index").items():
            row: list[Cell] = [score_label(name, result.n_neighbors)]
            row += [number(figure["baseline"], 3), number(figure["current"], 3)]
            row += [number(figure["change"], 3, signed=True)]
            row += [interval(figure["low"], figure["high"], 3, signed=True)]
            rows.append(row + [number(figure[column], 0) for column in counted])
        if rows:
            note = "Shared results are the items that two lists share, as a multiple of chance."
            header += [column.removeprefix("n_") for column in counted]
            yield Table("Change from the baseline", header, rows, note)
