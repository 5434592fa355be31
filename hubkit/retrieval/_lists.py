"""The lists that a real system returned, as a graph or a TREC run."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from hubkit._core import Integers, PathLike, check_count, counted, quoted
from hubkit.datasets import format_suffix, naming, open_text
from hubkit.neighbors import NeighborGraph
from hubkit.retrieval._inputs import Columns, Side, read_side
from hubkit.retrieval._truth import RowNames, Truth, TruthLike, name_text, read_truth

ListsLike: TypeAlias = NeighborGraph | Mapping[Any, Mapping[Any, float] | Sequence[Any]] | PathLike

_RUN_LINE = re.compile(r"\S+\s+Q0\s+\S+\s+\d+\s+\S+(\s+\S+)?", re.I)
# With 0 for Q0 one line could be a table's, so it takes the first two results of one query.
_RUN_START = re.compile(
    r"(\S+)\s+0\s+\S+\s+[01]\s+\S+\s+([a-z]\S*)\s+\1\s+0\s+\S+\s+[12]\s+\S+\s+\2\s", re.I
)
_RUN_FIELDS = ["query", "iteration", "item", "rank", "score", "tag"]


@dataclass(frozen=True)
class GivenLists:
    """Each query's items, best first and padded with -1. A run has had its `truth` read."""

    indices: Integers
    items: Side
    queries: Side | None
    truth: TruthLike | Truth | None
    graph: NeighborGraph | None = None
    notes: list[str] = field(default_factory=list)


def holds_lists(source: object, encoding: str | None) -> bool:
    """Whether an audit was given result lists, and not vectors."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, NeighborGraph | Mapping)
    path = Path(source).expanduser()
    try:
        if not path.is_file():
            return False
        if _is_archive(path):
            with np.load(path) as archive:
                return {"header", "indices"} <= set(archive)
        with open_text(path, encoding) as stream:
            start = stream.read(4096).lstrip()
    except Exception:  # whatever is wrong with it, the reader of vectors will say
        return False
    is_run = _RUN_LINE.fullmatch(start.partition("\n")[0].strip()) or _RUN_START.match(start)
    return path.suffix.lower() in (".trec", ".run") or is_run is not None


def read_lists(
    source: Any,
    columns: Columns,
    query_columns: Columns,
    truth: TruthLike | None,
    n_items: int | None,
    depth: int,
    skip_unknown: bool,
) -> GivenLists:
    """Keep the first `depth` of each list. A run without ids may have more items in `truth`."""
    if n_items is not None:
        check_count("n_items", n_items)
    name, run, encoding = None, source, columns.encoding
    ids, query_ids = columns.read_ids(), query_columns.read_ids()
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        name = path.stem
        run = NeighborGraph.load(path) if _is_archive(path) else _read_run(path, encoding)
    elif isinstance(source, Mapping):
        run = _run_of_mapping(source)
    known = run.n_items if isinstance(run, NeighborGraph) else None if ids is None else len(ids)
    if None not in (n_items, known) and n_items != known:
        raise ValueError(f"n_items={n_items}, but there are {known} items; leave it out.")
    if isinstance(run, NeighborGraph):
        item_set = read_side("items", run.n_items, replace(columns, ids=ids), name)
        query_set = None if run.same_points else read_side("queries", len(run), query_columns, None)
        return GivenLists(run.indices[:, :depth], item_set, query_set, truth, run)

    assert isinstance(run, pd.DataFrame)
    run, notes = _in_trec_order(run, depth)
    if query_ids is None:
        query_ids = np.asarray(pd.unique(run["query"].sort_index()), object)
    queries = RowNames("query", query_ids, len(query_ids), "query_ids=")
    items = RowNames.open("item") if ids is None else RowNames("item", ids, len(ids), "ids=")
    rows, listed = _rows(run["query"], queries), _rows(run["item"], items)
    places = run.groupby("query", sort=False).cumcount().to_numpy()
    lists = np.full((len(query_ids), min(depth, places.max() + 1)), -1, np.int64)
    lists[rows[places < depth], places[places < depth]] = listed[places < depth]
    read = None if truth is None else read_truth(truth, queries, items, skip_unknown, encoding)
    if ids is None:
        if n_items is None:
            notes.append(
                f"The size of the index is unknown, so the {counted(items.n_rows, 'item')} named "
                "in the run or in truth stand for it. That understates hubness and the items "
                "never retrieved; pass n_items= or ids=."
            )
        elif n_items < items.n_rows:
            raise ValueError(f"n_items={n_items}, but the run and truth name {items.n_rows} items.")
        ids = np.full(n_items or items.n_rows, "", object)
        ids[: items.n_rows] = items.names
    item_set = read_side("items", len(ids), replace(columns, ids=ids), name)
    query_set = read_side("queries", len(lists), replace(query_columns, ids=query_ids), None)
    return GivenLists(lists, item_set, query_set, read, notes=notes)


def _is_archive(path: Path) -> bool:
    return format_suffix(path) == ".npz"


def _read_run(path: Path, encoding: str | None) -> pd.DataFrame:
    with naming(path.name), open_text(path, encoding) as stream:
        lines = pd.read_csv(
            stream,
            sep=r"\s+",
            names=_RUN_FIELDS,
            dtype=str,
            keep_default_na=False,
            quoting=3,  # a quote is part of an id
        )
        numbers = lines[["rank", "score"]].apply(pd.to_numeric, errors="coerce")
        if (is_faulty := numbers.isna().any(axis=1)).any():
            line = " ".join(lines[is_faulty].iloc[0].dropna()).strip()
            raise ValueError(
                f"the line {quoted(line)} is not query, Q0, item, rank, score and tag; correct it."
            )
    return pd.concat([lines[["query", "item"]], numbers], axis=1)


def _run_of_mapping(run: Mapping[Any, Any]) -> pd.DataFrame:
    run = {query: _scores(query, results) for query, results in run.items()}
    if not any(run.values()):
        raise ValueError("The run has no results; give each query's items.")
    lines = pd.DataFrame(
        [(name_text(q), name_text(d), score) for q in run for d, score in run[q].items()],
        columns=["query", "item", "score"],
    )
    lines["score"] = pd.to_numeric(lines["score"], errors="coerce")
    if lines["score"].isna().any():
        query, item, _ = lines[lines["score"].isna()].iloc[0]
        raise ValueError(f"The score of {item!r} for the query {query!r} is not a number.")
    return lines


def _scores(query: Any, results: Any) -> Mapping[Any, Any]:
    """Items that are listed best first get falling scores."""
    if isinstance(results, Mapping):
        return results
    is_list = isinstance(results, list | tuple | np.ndarray)
    if not is_list or not all(isinstance(item, str | int | np.integer) for item in results):
        raise ValueError(
            "A run must map each query to its items' scores, as {'q1': {'d7': 0.9}}, or to their "
            "ids, best first."
        )
    if len(set(results)) < len(results):
        raise ValueError(f"The run lists an item twice for the query {query!r}; list each once.")
    return {item: -rank for rank, item in enumerate(results)}


def _in_trec_order(run: pd.DataFrame, depth: int) -> tuple[pd.DataFrame, list[str]]:
    """As trec_eval has it: by falling score, then by falling id, whatever the ranks say."""
    if (is_repeat := run.duplicated(["query", "item"])).any():
        query, item = run[is_repeat].iloc[0][["query", "item"]]
        raise ValueError(
            f"The run lists {item!r} twice for the query {query!r}; give one run, with one line "
            "for each result."
        )
    run = run.sort_values(["query", "score", "item"], ascending=[True, False, False])
    if "rank" not in run:
        return run, []
    leading = run.groupby("query", sort=False).head(depth)
    is_reordered = leading.groupby("query", sort=False)["rank"].diff() < 0
    if not is_reordered.any():
        return run, []
    return run, [
        f"In {counted(leading['query'][is_reordered].nunique(), 'list')} of the run, the ranks "
        "disagree with the order that was used, which is trec_eval's: by falling score, and equal "
        "scores by falling id. If the scores are distances, negate them."
    ]


def _rows(names: pd.Series, known: RowNames) -> Integers:
    codes, distinct = pd.factorize(names)
    return np.array([known.row(name, "The run") for name in distinct], np.int64)[codes]
