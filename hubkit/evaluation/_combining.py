"""Taking part of a comparison, and joining several."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any, Protocol

import numpy as np
import pandas as pd

from hubkit._core import INCIDENTAL, check_choice, listed, warn
from hubkit.preprocessing import IMPUTATIONS
from hubkit.scores import Score

_TABLES = (
    "scores",
    "choices",
    "predictions",
    "pooled_scores",
    "reordered_scores",
    "missed_classes",
)
_RUN = ["dataset", "method", "k"]


class Result(Protocol):
    """A `Comparison`, which calls this module."""

    scores: pd.DataFrame
    datasets: pd.DataFrame
    methods: dict[str, dict[str, Any]]
    settings: dict[str, Any]
    versions: dict[str, str]
    notes: list[str]
    predictions: pd.DataFrame | None
    reordered_scores: pd.DataFrame | None
    missed_classes: pd.DataFrame | None
    call: str | None

    @property
    def score_names(self) -> list[str]: ...

    def score_named(self, name: str) -> Score: ...

    def summary_rows(self, dataset: str, score: str) -> list[dict[str, Any]]: ...


def select(
    result: Result, datasets: str | Iterable[str] | None, methods: str | Iterable[str] | None
) -> dict[str, Any]:
    """The fields that differ in the selection."""
    rows = result.datasets
    sources = rows.get("source", rows["dataset"])
    asked = _chosen("datasets", datasets, list(dict.fromkeys([*rows["dataset"], *sources])))
    names = [
        n for each in asked for n in rows["dataset"][(rows["dataset"] == each) | (sources == each)]
    ]
    names, kept = list(dict.fromkeys(names)), _chosen("methods", methods, list(result.methods))

    rows = rows.set_index("dataset").loc[names].reset_index()
    inexact = {name for name, record in result.methods.items() if record.get("exact") is False}
    if inexact.difference(kept):  # the recall may be that of a method which is left out
        rows["recall"] = np.nan if inexact.intersection(kept) else 1.0
    outdated = (
        *(f"{name}: " for name in result.datasets["dataset"] if name not in names),
        *(
            f"{m} {verb} "
            for m in result.methods.keys() - kept
            for verb in ("is", "ignores", "tunes")
        ),
    )
    given = [("datasets", datasets, asked), ("methods", methods, kept)]
    arguments = ", ".join(f"{key}={chosen!r}" for key, value, chosen in given if value is not None)
    tables: dict[str, Any] = {n: _arranged(getattr(result, n), names, kept) for n in _TABLES}
    tables["choices"] = _without_unused_parameters(tables["choices"])
    records = deepcopy({name: result.methods[name] for name in kept})
    return dict(
        **tables,
        datasets=rows,
        methods=_with_plain_forms(records, tables["scores"]),
        settings=deepcopy(result.settings),
        notes=[note for note in result.notes if not note.startswith(outdated)],
        call=result.call and f"{result.call}\nresult = result.select({arguments})",
    )


def merge(parts: Sequence[Result]) -> dict[str, Any]:
    """The fields of the merged comparison."""
    datasets, settings = _merged_datasets(parts), _merged_settings(parts)
    records, notes = _merged_methods(parts), []
    scoring = settings["scoring"]
    lost = [n for n in _distinct(n for p in parts for n in p.score_names) if n not in scoring]
    if lost:
        notes.append(f"Left out, as not all of the merged runs have them: {listed(lost)}.")
    if len(versions := _distinct(part.versions.get("hubkit") for part in parts)) > 1:
        notes.append(f"The merged runs are from hubkit {listed(versions)}.")
    tables: dict[str, Any] = _merged_tables(parts, lost)
    if len(_distinct(part.predictions is None for part in parts)) > 1:
        tables["predictions"] = None
        notes.append("The predictions are left out, as not all of the merged runs kept them.")
    names = list(datasets["dataset"])
    tables = {name: _arranged(table, names, list(records)) for name, table in tables.items()}
    tables["choices"] = _without_unused_parameters(tables["choices"])
    _check_complete(tables["scores"], tables["pooled_scores"])
    for name, ks in tables["scores"].groupby("method")["k"].unique().items():
        if len(ks) > 1:
            records[name]["parameters"]["n_neighbors"] = ks.tolist()
    for note in notes:
        warn(note)
    calls = [f"{part.call}\nparts.append(result)" for part in parts if part.call]
    call = "\n".join(["parts = []", *calls, "result = hk.Comparison.merge(parts)"])
    return dict(
        **tables,
        datasets=datasets,
        methods=_with_plain_forms(records, tables["scores"]),
        settings=settings,
        versions={
            package: " and ".join(_distinct(p.versions.get(package, version) for p in parts))
            for part in parts
            for package, version in part.versions.items()
        },
        notes=_distinct([*(note for part in parts for note in part.notes), *notes]),
        score_facts={name: parts[0].score_named(name).facts() for name in scoring},
        call=call if len(calls) == len(parts) else None,
    )


def _chosen(keyword: str, given: str | Iterable[str] | None, choices: list[str]) -> list[str]:
    names = choices if given is None else [given] if isinstance(given, str) else list(given)
    if not names:
        raise ValueError(f"{keyword} is empty; give some of {', '.join(choices)}.")
    return _distinct(str(check_choice(f"Each of {keyword}", name, choices)) for name in names)


def _distinct(values: Iterable[Any]) -> list[Any]:
    """In their order; the values may be lists."""
    found = list(values)
    return [value for place, value in enumerate(found) if value not in found[:place]]


def _arranged(
    table: pd.DataFrame | None, datasets: list[str], methods: list[str]
) -> pd.DataFrame | None:
    """The rows of these data sets and methods, in their order, or None if there are none."""
    if table is None:
        return None
    table = table[table["dataset"].isin(datasets) & table["method"].isin(methods)]
    places = [
        pd.Index(names).get_indexer(table[key])
        for key, names in (("method", methods), ("dataset", datasets))
    ]
    return table.iloc[np.lexsort(places)].reset_index(drop=True) if len(table) else None


def _without_unused_parameters(choices: pd.DataFrame | None) -> pd.DataFrame | None:
    if choices is None:
        return None
    choices = choices.dropna(axis=1, how="all").astype(object)
    return choices.where(choices.notna(), None).infer_objects()


def _class_name(record: dict[str, Any]) -> str:
    return str(record["estimator"]).partition("(")[0]


def _definition(record: dict[str, Any], *ignored: str) -> dict[str, Any]:
    parameters = record["parameters"].items()
    own = {key: value for key, value in parameters if key not in (*INCIDENTAL, *ignored)}
    return own | {"class": _class_name(record)}


def _with_plain_forms(
    records: dict[str, dict[str, Any]], scores: pd.DataFrame
) -> dict[str, dict[str, Any]]:
    """A weighted method's plain form may have been left out, or have come from another run."""
    has_k = scores["k"].notna().groupby(scores["method"]).any()
    forms = {name: _definition(each) | {"has k": has_k[name]} for name, each in records.items()}
    for name, record in records.items():
        if record["plain"] not in records:
            wanted = forms[name] | {"occurrence_weights": "uniform"}
            plain = (other for other in records if forms[other] == wanted != forms[name])
            record["plain"] = next(plain, None)
    return records


def _merged_datasets(parts: Sequence[Result]) -> pd.DataFrame:
    rows = pd.concat([part.datasets for part in parts], ignore_index=True)
    same = rows.groupby("dataset", sort=False)
    for column, problem in (
        ("hash", "different data under the name {}; give each data set a name of its own"),
        ("splits_hash", "different folds of {}; run them with the same cv and random_state"),
    ):
        if len(differing := rows["dataset"][same[column].transform("nunique") > 1].unique()):
            raise ValueError(f"The runs have {problem.format(listed(differing))}.")
    rows["recall"] = same["recall"].transform(lambda recalls: recalls.min(skipna=False))
    if "n_imputed" in rows:
        rows["n_imputed"] = same["n_imputed"].transform("max")
    optional = [key for key in rows if any(key not in part.datasets for part in parts)]
    return rows.drop(columns=optional).drop_duplicates("dataset", ignore_index=True)


def _merged_settings(parts: Sequence[Result]) -> dict[str, Any]:
    """What changes a method's training rows must agree. The rest is in each method's record."""
    shared = ["scale", "label_noise"]
    if any(map(_imputes, parts)):
        shared.append("impute")
    if np.any(parts[0].settings.get("label_noise")):
        shared += ["noise_on", "random_state"]
    for key in shared:
        if len(values := _distinct(part.settings.get(key) for part in parts)) > 1:
            raise ValueError(
                f"The runs differ in {key} ({listed(values)}), so their methods saw different "
                "training data; run them with the same."
            )
    scoring = [n for n in parts[0].score_names if all(n in part.score_names for part in parts)]
    if not scoring:
        raise ValueError("The runs have no score in common; run them with the same scoring.")
    for name in scoring:
        if len(_distinct(part.score_named(name).facts() for part in parts)) > 1:
            raise ValueError(f"The runs have different scores under the name {name}.")
    settings = {}
    for key in _distinct(key for part in parts for key in part.settings):
        values = _distinct(part.settings[key] for part in parts if key in part.settings)
        settings[key] = values if len(values) > 1 else values[0]
    if "impute" not in shared:
        settings["impute"] = parts[0].settings.get("impute")
    return deepcopy(settings) | {"scoring": scoring}


def _imputes(result: Result) -> bool:
    impute, counts = result.settings.get("impute"), result.datasets.get("n_imputed")
    return bool(counts.any() if impute in IMPUTATIONS and counts is not None else impute)


def _merged_methods(parts: Sequence[Result]) -> dict[str, dict[str, Any]]:
    """A name must mean one method throughout. Its runs at several k become a sweep."""
    records: dict[str, dict[str, Any]] = {}
    definitions: dict[str, dict[str, Any]] = {}
    for part in parts:
        has_k = part.scores["k"].notna().groupby(part.scores["method"]).any()
        for name, record in part.methods.items():
            own = _definition(record, "random_state", *(["n_neighbors"] if has_k[name] else []))
            own["choice of k"] = not has_k[name]
            first = definitions.setdefault(name, own)
            # A later release's class may have more parameters.
            if differing := [key for key in own if first.get(key, own[key]) != own[key]]:
                raise ValueError(
                    f"The runs differ in the {listed(differing)} of {name}; name the two apart, "
                    "with a dict as methods, or select one."
                )
            records.setdefault(name, deepcopy(record))
    return records


def _merged_tables(parts: Sequence[Result], lost: list[str]) -> dict[str, pd.DataFrame | None]:
    """A method that two runs share, as a baseline often is, must agree and is taken once."""
    scores = pd.concat([part.scores.drop(columns=lost, errors="ignore") for part in parts])
    scores = scores.drop_duplicates()
    if len(clashes := scores[scores.duplicated([*_RUN, "repeat", "fold"])]):
        raise ValueError(
            f"The runs have different scores for {listed(clashes['method'].unique())} on "
            f"{listed(clashes['dataset'].unique())}; name the two apart, or select one."
        )
    tables: dict[str, pd.DataFrame | None] = {}
    for name in _TABLES:
        found, seen = [], parts[0].scores[_RUN].iloc[:0]
        for part in parts:
            if (table := getattr(part, name)) is not None:
                keys = [key for key in _RUN if key in table]
                known = table[keys].merge(seen[keys].drop_duplicates(), "left", indicator=True)
                table = table[(known["_merge"] == "left_only").to_numpy()]
                # A parameter that only one run tunes must not turn from integers to floats.
                is_choice = name == "choices"
                found.append(
                    table.astype(object) if is_choice else table.drop(columns=lost, errors="ignore")
                )
            seen = pd.concat([seen, part.scores[_RUN].drop_duplicates()])
        tables[name] = pd.concat(found, ignore_index=True) if found else None
    pooled = tables["pooled_scores"]
    if pooled is not None and not pooled.columns.intersection(parts[0].score_names).size:
        tables["pooled_scores"] = None
    return tables


def _check_complete(scores: pd.DataFrame, pooled: pd.DataFrame | None) -> None:
    runs = scores[_RUN].drop_duplicates()
    needed = runs[["dataset"]].drop_duplicates().merge(runs[_RUN[1:]].drop_duplicates(), "cross")
    checks = [(needed, runs, "scores", "run it there too, or select what the runs share")]
    if pooled is not None:
        of_pooled = needed[needed["dataset"].isin(pooled["dataset"])]
        checks.append((of_pooled, pooled, "pooled scores", "repeat that run with this release"))
    for wanted, table, what, remedy in checks:
        found = wanted.merge(table[_RUN].drop_duplicates(), "left", indicator=True)
        if len(absent := found[found["_merge"] == "left_only"]):
            dataset, method, k = absent[_RUN].iloc[0]
            run = method if pd.isna(k) else f"{method} at k = {k}"
            raise ValueError(f"No run has {what} of {run} on {dataset}; {remedy}.")
