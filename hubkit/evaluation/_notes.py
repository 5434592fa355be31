"""The part of a data set's warning that depends on which methods are compared."""

from collections.abc import Sequence

import pandas as pd

from hubkit._core import listed
from hubkit.evaluation._combining import Result
from hubkit.evaluation.statistics._order import order_warning


def missed_warning(missed_classes: pd.DataFrame | None, dataset: str) -> str:
    """What to say of the classes that some methods never predict, if anything."""
    if missed_classes is None:
        return ""
    rows = missed_classes[missed_classes["dataset"] == dataset]
    if rows.empty:
        return ""
    names, labels = rows["method"].unique(), rows.sort_values("code")["label"].unique()
    verb = "never predicts" if len(names) == 1 else "each never predicts"
    what = f"class {labels[0]}" if len(labels) == 1 else f"some of the classes {listed(labels, 8)}"
    return f"{listed(names, 12)} {verb} {what}; accuracy alone hides this."


def restated_notes(result: Result, sources: Sequence[Result]) -> list[str]:
    """The notes of a selection or merger: one for each data set, about the methods that it has."""
    notes = list(result.notes)
    for dataset in result.datasets["dataset"]:
        prefix, lasting = f"{dataset}: ", []
        for source in sources:
            for note in (note for note in source.notes if note.startswith(prefix)):
                for remark in _remarks_on_methods(source, dataset):
                    note = note.replace(remark, "")
                lasting.append(note.removeprefix(prefix).strip())
        notes = [note for note in notes if not note.startswith(prefix)]
        found = [*filter(None, dict.fromkeys(lasting)), *_remarks_on_methods(result, dataset)]
        if found:
            notes.append(prefix + " ".join(found))
    return notes


def _remarks_on_methods(result: Result, dataset: str) -> list[str]:
    found = [missed_warning(result.missed_classes, dataset)]
    reordered = result.reordered_scores
    if reordered is not None and (reordered["dataset"] == dataset).any():
        rows = [row for score in result.score_names for row in result.summary_rows(dataset, score)]
        found.append(order_warning(pd.DataFrame(rows), result.settings))
    return [remark for remark in found if remark]
