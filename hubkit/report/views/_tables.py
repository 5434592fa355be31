"""The tables that several reports share: of measures, of points and of classes."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from scipy import sparse

from hubkit.report._document import Cell, Number, Table
from hubkit.report._words import number, share

_LARGEST_MATRIX = 30
_MEANINGS = {
    "skewness": "of N_k: how many lists an item is in",
    "weighted_skewness": "of WN_k: nearer occurrences count more",
    "skewness_truncnorm": "third moment of a normal fit cut at 0",
    "robin_hood": "slots to move to even out the counts",
    "atkinson": "inequality of the counts, from 0 to 1",
    "gini": "inequality of the counts, from 0 to 1",
    "hub_occurrence": "slots held by hubs: N_k >= 2 x its mean",
    "antihub_occurrence": "items that are in no list",
    "groupie_ratio": "slots held by the largest hub",
    "bad_hubness": "slots held by an item of another class",
    "tied_share": "lists that are cut inside a tie",
    "overlap": "items shared by two lists, over chance",
    "never_retrieved": "items that are in no list",
    "hub_share": "slots held by the named hubs",
    "largest_share": "slots held by the most retrieved item",
    "recall": "recall@k: right items that are retrieved",
    "mrr": "mean of 1/rank of the first right item",
    "ndcg": "relevance by rank, over the best possible",
    "hub_share_of_wrong": "wrong results that are hubs",
}
_SCORE_LABELS = {"recall": "recall", "mrr": "MRR", "ndcg": "nDCG"}
_HEADINGS = {
    "overlap": "shared results",
    "never_retrieved": "never retrieved",
    "hub_share_of_wrong": "hubs in wrong",
}
_SHARES = (
    *("hub_occurrence", "antihub_occurrence", "groupie_ratio", "bad_hubness", "tied_share"),
    *("never_retrieved", "hub_share", "largest_share", "hub_share_of_wrong"),
)


def score_label(name: str, k: int) -> str:
    """What an audit's tables call a figure."""
    stem, _, cutoff = name.partition("@")
    if stem in _SCORE_LABELS:
        return f"{_SCORE_LABELS[stem]}@{cutoff or k}"
    return _HEADINGS.get(name, name)


def measure_cell(name: str, value: float | None) -> Number:
    if value is None:
        return Number("")
    return share(value) if name in _SHARES else number(value, 2 if "skewness" in name else 3)


def measure_table(title: str, measures: dict[str, float], chance: dict[str, float]) -> Table:
    rows: list[list[Cell]] = [
        [
            name,
            measure_cell(name, value),
            measure_cell(name, chance.get(name)),
            _MEANINGS.get(name, ""),
        ]
        for name, value in measures.items()
    ]
    note = "Chance is the value if every list were drawn uniformly at random."
    return Table(title, ["measure", "observed", "chance", "meaning"], rows, note)


def _frame_rows(frame: pd.DataFrame, shares: Iterable[str] = ()) -> list[list[Cell]]:
    """The cells of a table of points, after its row number. Names and labels stay as they are."""
    as_share = set(shares)

    def cell(column: str, value: Any) -> Cell:
        if column in ("id", "label", "suggested"):
            return str(value)
        if isinstance(value, bool):
            return "yes" if value else "no"
        if column in as_share:
            return share(value)
        return number(value, 0 if isinstance(value, int) else 2)

    records = zip(frame.index, frame.to_dict("records"), strict=True)
    return [[Number(str(row)), *(cell(*item) for item in each.items())] for row, each in records]


def point_table(title: str, frame: pd.DataFrame, note: str, shares: Iterable[str] = ()) -> Table:
    header = ["row", *(column.replace("_", " ") for column in frame)]
    return Table(title, header, _frame_rows(frame, shares), note)


def class_table(
    title: str, classes: pd.Index, counts: sparse.coo_array, roles: tuple[str, str], note: str
) -> Table:
    """Counts by pairs of classes, or only the largest between different ones if there are many."""
    names = [str(label) for label in classes]
    if len(names) <= _LARGEST_MATRIX:
        rows: list[list[Cell]] = [
            [name, *(number(value, 0) for value in values)]
            for name, values in zip(names, counts.toarray(), strict=True)
        ]
        return Table(title, [" / ".join(roles), *names], rows, note)
    pairs = pd.DataFrame({"a": counts.row, "b": counts.col, "n": counts.data})
    largest = pairs[pairs["a"] != pairs["b"]].nlargest(20, "n").itertuples(index=False)
    rows = [[names[a], names[b], number(n, 0)] for a, b, n in largest]
    note = f"The largest counts between two of {len(names):,} classes; JSON output has them all."
    return Table(title, [*roles, "count"], rows, note, n_keys=2)
