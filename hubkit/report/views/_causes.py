"""An analysis's findings on why there are hubs, and on the classes that suffer from them."""

from collections.abc import Iterator

import pandas as pd

from hubkit._core import counted, listed, percent
from hubkit.analysis import Analysis
from hubkit.report._document import Cell, Table
from hubkit.report._words import number, share

_CORRELATES = {
    "centroid_distance": "the distance to the centroid",
    "density": "local density",
    "row_length": "row length",
}
_ESTIMATORS = {"mle": "maximum likelihood", "twonn": "TwoNN"}
_TRIALS = {
    "ties": ("Ties account", "with each tie broken at random"),
    "duplicates": ("Duplicates account", "with each distinct row taken once"),
    "row_length": ("Row length accounts", "with every row scaled to length 1"),
}
_CLASS_FIGURES = {
    "bad_hubness": "its bad hubness is {}",
    "bad_neighbors": "{} of its own neighbours are of another class",
}
_MOST_NAMED_CLASSES, _MOST_TABLED_CLASSES, _WORST_TABLED_CLASSES = 3, 30, 10


def cause_findings(result: Analysis) -> Iterator[str]:
    if result.causes:
        yield from named_causes(result)
    elif result.has_hubness and result.causes is None:
        yield "To learn why there are hubs, analyse the rows themselves."
    elif result.has_hubness:
        yield "The checks on centrality, row length, ties and duplicates found no main cause."
    if result.correlations:
        parts = [
            f"{result.correlations[name]:z.2f} with {words}"
            for name, words in _CORRELATES.items()
            if name in result.correlations
        ]
        yield f"The rank correlation of N_{result.n_neighbors} is {listed(parts)}."
    if result.dimension:
        parts = [f"{value:.1f} by {_ESTIMATORS[name]}" for name, value in result.dimension.items()]
        text = f"The intrinsic dimension is about {listed(parts)}."
        if result.measures.get("tied_share", 0) >= 0.25:
            text += " These estimates are unreliable where so many distances are equal."
        yield text


def named_causes(result: Analysis) -> Iterator[str]:
    for cause in result.causes or []:
        if cause == "centrality":
            yield (
                "Centrality accounts for the hubs: the quarter of the items nearest the centroid "
                f"holds {percent(result.central_share or 0)} of the hubs' slots."
            )
            continue
        subject, condition = _TRIALS[cause]
        if cause == "row_length" and (n_zero := _n_zero_rows(result)):
            condition += f", and without the {counted(n_zero, 'row')} of zeros"
        yield (
            f"{subject} for most of the hubness: {condition}, the skewness falls from "
            f"{result.measures['skewness']:.2f} to {result.skewness_without[cause]:z.2f}."
        )


def _n_zero_rows(result: Analysis) -> int:
    return 0 if result.geometry is None else int((result.geometry["row_length"] == 0).sum())


def _worst_first(classes: pd.DataFrame) -> pd.DataFrame:
    """The classes with `badness`: a class may harm the lists of others, or be harmed in its own."""
    ranked = classes.assign(badness=classes[["bad_hubness", "bad_neighbors"]].max(axis=1))
    return ranked.sort_values(["badness", "size"], ascending=False, kind="stable")


def class_findings(result: Analysis) -> Iterator[str]:
    """Name the classes that are 20 points worse than the whole, or 10 and twice as bad."""
    if result.classes is None:
        return
    whole, ranked = result.measures["bad_hubness"], _worst_first(result.classes)
    worse = ranked[ranked["badness"] >= whole + min(0.2, max(0.1, whole))]
    for label, row in worse.head(_MOST_NAMED_CLASSES).iterrows():
        parts = [
            words.format(percent(row[column]))
            for column, words in _CLASS_FIGURES.items()
            if pd.notna(row[column])
        ]
        size = counted(int(row["size"]), "point")
        yield f"Class {label} ({size}) is much worse than the whole: {', and '.join(parts)}."
    if (more := len(worse) - _MOST_NAMED_CLASSES) > 0:
        yield f"So {'is' if more == 1 else 'are'} {counted(more, 'other class')}."


def classes_table(classes: pd.DataFrame) -> Table:
    note = (
        "Bad hubness is the share of a class's occurrences that are in another class's lists, and "
        "bad neighbours the share of its own neighbours that are of another class."
    )
    if "safe" in classes:
        note += (
            " Of a point's 5 nearest, 4 or 5 share its class if it is safe, 2 or 3 if borderline, "
            "1 if rare and none if an outlier."
        )
    if len(classes) > _MOST_TABLED_CLASSES:
        note += f" These are the worst of {len(classes):,} classes; JSON output has them all."
        classes = _worst_first(classes).head(_WORST_TABLED_CLASSES)[classes.columns]
    counts = classes.filter(["size", "queries"])
    shares = classes.drop(columns=counts.columns)
    rows: list[list[Cell]] = [
        [str(label), *(number(size, 0) for size in sizes), *map(share, values)]
        for label, sizes, values in zip(classes.index, counts.values, shares.values, strict=True)
    ]
    header = [name.replace("_neighbors", " neighbours").replace("_", " ") for name in classes]
    return Table("Classes", ["class", *header], rows, note)
