"""An audit's report."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from hubkit._core import check_count, counted
from hubkit.report._document import Cell, Document, Figure, Number, Passage, Table
from hubkit.report._words import (
    interval,
    metric_words,
    number,
    repeat_passages,
    search_words,
    sentence,
)
from hubkit.report.formats._data import with_rows
from hubkit.report.plots import _hubness as plots
from hubkit.report.views._audit_change import AuditChangeView
from hubkit.report.views._tables import measure_cell, measure_table, point_table, score_label
from hubkit.retrieval import Audit, AuditChange

_SCORES = ("recall", "mrr", "ndcg")
_LONGEST_TEXT = 160
# A row per item or query: too long for a report.
_LEFT_OUT = ("offsets", "items", "queries", "corrections")


class AuditView:
    """An audit, with the first `hubs` of its hubs and of its duplicates, and any `change`."""

    OPTIONS = ["hubs", "change"]

    def __init__(
        self, result: Audit, command: str = "", *, hubs: int = 10, change: AuditChange | None = None
    ) -> None:
        self._result, self._command = result, command
        self._n_shown = check_count("hubs", hubs, 0)
        self._label = partial(score_label, k=result.n_neighbors)
        self._change = None if change is None else AuditChangeView(change, hubs=hubs)

    def document(self, medium: str) -> Document:
        result = self._result
        has_queries = result.n_queries is not None
        search = [
            metric_words(result.metric),
            search_words(result.backend, [result.recall], result.is_exact),
        ]
        change = Document("", "", [], []) if self._change is None else self._change.document(medium)
        code = Passage("This code applies what is advised above.", result.code)
        return Document(
            title=f"Hubness audit of {result.name or 'the items'}",
            setting=sentence(
                [
                    *(["the lists as given"] if result.backend == "given" else search),
                    f"k = {result.n_neighbors}",
                    counted(result.n_items, "item"),
                    counted(result.n_queries or 0, "query") if has_queries else "each as a query",
                ]
            ),
            findings=[*change.findings, *result.findings, f"Advice: {result.advice}"],
            tables=[*change.tables, *self._tables()],
            notes=change.notes + result.notes,
            figures=list(self._figures()),
            repeat=repeat_passages(self._command, result.call),
            advice=code if result.code else None,
        )

    def frame(self) -> pd.DataFrame:
        """A row per figure: first over all queries, then for each trial over the final ones."""
        result = self._result
        rows = [
            {"queries": "all", "reduction": "none", "measure": name, "observed": value}
            | {"chance": result.chance.get(name)}
            for name, value in result.measures.items()
        ]
        rows += [
            {"queries": "final", "reduction": trial["reduction"], "measure": name}
            | {"observed": trial[name], "chance": chance}
            | {part: trial.get(f"{name}_{part}") for part in ("change", "low", "high")}
            for trial in result.trials.to_dict("records")
            for name, chance in result.trial_chance.items()
            if name in trial
        ]
        rows += [
            {"queries": "against baseline", "reduction": "none", "observed": figure["current"]}
            | {part: figure[part] for part in ("measure", "change", "low", "high")}
            for figure in ([] if self._change is None else self._change.frame().to_dict("records"))
        ]
        return pd.DataFrame(rows).assign(
            k=result.n_neighbors,
            metric=result.metric,
            search_recall=result.recall,
            severity=result.severity,
            recommended=result.recommended,
        )

    def record(self) -> dict[str, Any]:
        result = self._result
        record = {key: value for key, value in vars(result).items() if key not in _LEFT_OUT}
        if self._change is not None:
            record["change"] = self._change.record()
        return record | {"hubs": with_rows(result.hubs), "duplicates": with_rows(result.duplicates)}

    def _tables(self) -> Iterator[Table]:
        result = self._result
        if len(hubs := result.hubs.head(self._n_shown)):
            note = (
                f"A hub is in {result.hub_threshold} lists or more, which chance does not explain. "
                f"Rows count from 0.{_shown(hubs, result.hubs)}"
            )
            yield point_table("Hubs", _counts(hubs), note, shares=["query_share"])
            if "text" in hubs or "queries" in hubs:
                yield _text_table("The hubs in words", hubs)
        if len(copies := result.duplicates.head(self._n_shown)):
            note = (
                "Each set of copies by its first row, with the share of all results that the set "
                f"fills.{_shown(copies, result.duplicates)}"
            )
            yield point_table("Duplicates", _counts(copies), note, shares=["slot_share"])
            if "text" in copies:
                yield _text_table("The duplicates in words", copies)
        if ks := [int(name[7:]) for name in result.measures if name.startswith("recall@")]:
            rows: list[list[Cell]] = [
                [Number(str(k)), *(number(result.measures[f"{name}@{k}"], 3) for name in _SCORES)]
                for k in ks
            ]
            yield Table("Retrieval at each k", ["k", "recall", "MRR", "nDCG"], rows)
        if len(result.trials):
            if "parameters" in result.trials:  # a result of the first release has none
                yield self._choice()
            if result.ranked_by != "hubness":
                yield self._trials("Retrieval with each reduction", list(_SCORES))
                for k in ks[:-1]:
                    names = [f"{name}@{k}" for name in _SCORES]
                    yield replace(self._trials(f"The same at k = {k}", names), is_folded=True)
            names = ["overlap", "skewness", "never_retrieved", "hub_share_of_wrong"]
            yield self._trials("Hubness with each reduction", names)
        measures = {name: value for name, value in result.measures.items() if "@" not in name}
        yield measure_table("Measures", measures, result.chance)

    def _choice(self) -> Table:
        result = self._result
        is_judged = result.ranked_by != "hubness"
        header = ["reduction", "score when chosen"]
        if is_judged:
            header += ["on other queries", "change", "95% interval", "better", "worse"]
        rows: list[list[Cell]] = []
        for trial in result.trials.to_dict("records"):
            row: list[Cell] = [trial["reduction"], number(trial["choice_score"], 3)]
            if is_judged:
                row += [number(trial["score"], 3), *_change(trial, "score")]
                row += [number(trial["n_better"], 0), number(trial["n_worse"], 0)]
            rows.append([*row, trial["parameters"]])
        if is_judged:
            note = (
                "The score is the mean of recall and MRR. One part of the queries chose among the "
                "reductions; the change, and how many got better or worse, come from another."
            )
        else:
            note = (
                "The score is how many items two lists share, as a multiple of chance, on the part "
                "of the queries that chose among the reductions. Lower is less hubness."
            )
        if left_out := self._n_left_out():
            note += (
                f" The trials leave out {counted(left_out, 'item')} wanted only by queries that "
                "the reductions learnt from, so their figures differ from those of the whole index."
            )
        if not result.trials["parameters"].any():
            return Table("The reductions, best first", header, [row[:-1] for row in rows], note)
        return Table("The reductions, best first", [*header, "tuned to"], rows, note)

    def _n_left_out(self) -> int:
        result = self._result
        return result.n_distinct_items - (result.n_trial_items or result.n_distinct_items)

    def _trials(self, title: str, wanted: list[str]) -> Table:
        result = self._result
        names = [name for name in wanted if name in result.trials]
        header = ["reduction"]
        rows: list[list[Cell]] = [[name] for name in (*result.trials["reduction"], "random lists")]
        for name in names:
            header.append(self._label(name))
            values = [*result.trials[name], result.trial_chance.get(name)]
            columns = [[measure_cell(name, value) for value in values]]
            if f"{name}_change" in result.trials:
                header += ["change", "95% interval"]
                changes = [_change(trial, name) for trial in result.trials.to_dict("records")]
                columns += map(list, zip(*changes, (Number(""), Number("")), strict=True))
            for row, cells in zip(rows, zip(*columns, strict=True), strict=True):
                row += cells
        note = "From the queries that had no part in the choice; changes are from none."
        if left_out := self._n_left_out():
            note += (
                f" The trials search {left_out:,} fewer items, so compare with none, and not with "
                "the figures of the whole index."
            )
        if "overlap" in names:
            note += " Shared results are the items that two lists share, as a multiple of chance."
        return Table(title, header, rows, note)

    def _figures(self) -> Iterator[Figure]:
        result = self._result
        caption = "How many items are retrieved how often. Hubs form a long tail on the right."
        yield Figure(caption, partial(plots.occurrence_distribution, result))
        if len(result.trials) < 2:
            return
        for name in ["overlap"] if result.ranked_by == "hubness" else ["recall", "mrr", "overlap"]:
            label = self._label(name)
            aim = "Lower is less hubness" if name == "overlap" else "Higher is better"
            caption = f"What each reduction does to {label}, with 95% paired intervals. {aim}."
            yield Figure(caption, partial(plots.draw_trials, result.trials, name, label))


def _shown(head: pd.DataFrame, whole: pd.DataFrame) -> str:
    return f" These are the first {len(head)} of {len(whole):,}." if len(head) < len(whole) else ""


def _change(trial: dict[str, Any], name: str) -> tuple[Number, Number]:
    if trial["reduction"] == "none":
        return Number(""), Number("")
    span = interval(trial[f"{name}_low"], trial[f"{name}_high"], 3, signed=True)
    return number(trial[f"{name}_change"], 3, signed=True), span


def _counts(items: pd.DataFrame) -> pd.DataFrame:
    """The table without its texts, and without ids that are only row numbers."""
    is_row = items["id"].astype(str) == items.index.astype(str)
    left_out = ["text", "queries", "id"] if is_row.all() else ["text", "queries"]
    return items.drop(columns=left_out, errors="ignore")


def _text_table(title: str, items: pd.DataFrame) -> Table:
    rows: list[list[Cell]] = []
    for item in items.to_dict("records"):
        lines = [("reads", item["text"])] if "text" in item else []
        lines += [("returned for", query) for query in item.get("queries", [])]
        for at, (role, text) in enumerate(lines):
            words = " ".join(text.split()) or "(empty)"
            if len(words) > _LONGEST_TEXT:
                words = f"{words[: _LONGEST_TEXT - 3]}..."
            rows.append(["" if at else str(item["id"]), role, words])
    return Table(title, ["item", "", "text"], rows, n_keys=2)
