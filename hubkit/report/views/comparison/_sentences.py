"""What a comparison found and how it was run, in sentences."""

from functools import partial
from typing import Any

import pandas as pd

from hubkit._core import counted, listed, percent
from hubkit.evaluation import TIE_DECIMALS, Comparison, order_warning
from hubkit.preprocessing import IMPUTATIONS, SCALINGS
from hubkit.report._document import Passage
from hubkit.report._words import (
    RANDOM_TIES,
    k_range,
    metric_words,
    recall_text,
    repeat_passages,
    search_words,
    sentence,
)
from hubkit.report.views.comparison import _auto_knn, _ranking
from hubkit.report.views.comparison._statistics import Notation, Statistics

# A saved result knows its estimators only as text.
_FUZZY_ROUGH = ("FRNNClassifier", "FRNNRegressor", "FROVOCOClassifier")
_MAY_SCALE = ("Pipeline", "AutoKNNClassifier")


def findings(stats: Statistics) -> list[str]:
    """The conclusions for the first score."""
    notation = stats.notations[0]
    runs = stats.rows(notation)
    if len(stats.datasets) == 1:
        found = [_best_run(stats, notation, runs), *_against_baseline(stats, notation, runs)]
    elif stats.n_ranked == 1:
        noisiest = stats.rows(notation, stats.ranked_datasets[0])
        found = [_best_run(stats, notation, noisiest), *_beaten_baselines(stats, runs)]
    else:
        ranking = stats.rankings.get(notation.score.name)
        if ranking:
            found = _ranking.findings(ranking, notation.name, stats.ranked_at)
        else:
            found = [_range(stats, notation, runs)]
        found += _beaten_baselines(stats, runs)
    found += _weighting(stats, notation, runs)
    found += _auto_knn.findings(stats)
    found += caveats(stats, notation)
    found += _unequal_scaling(stats, notation, runs)
    if (runs["low"].isna() & ~runs["pooled"]).any():
        found.append("A single split allows no intervals and no significance tests.")
    if stats.swept_ks:
        found.append(
            "The best k of a sweep is picked on the test folds, so its score is optimistic; "
            "pass n_neighbors='auto' to choose k inside each training fold."
        )
    return found


def caveats(stats: Statistics, notation: Notation, *datasets: str) -> list[str]:
    """What must go wherever a score on `datasets`, or on all, goes: finding, tables and figures."""
    runs, found = stats.rows(notation), []
    runs = runs[runs["dataset"].isin(datasets or stats.datasets)]
    if pooled := list(runs.loc[runs["pooled"], "dataset"].unique()):
        found.append(
            f"Some test folds of {listed(pooled)} lack a class, so the {notation.name} there "
            "comes from each repeat's pooled predictions, and has no interval or t-test."
        )
    affected = runs.loc[runs["order_changes_mark"] | runs["order_moves_mean"], "dataset"]
    if len(affected):
        where = f" of {listed(affected.unique())}" if len(stats.datasets) > 1 else ""
        found.append(order_warning(runs, stats.result.settings, where))
    return found


def _unequal_scaling(stats: Statistics, notation: Notation, runs: pd.DataFrame) -> list[str]:
    result = stats.result
    scaled = _range_scaled(result)
    unscaled = [
        name
        for name, each in result.methods.items()
        if name not in scaled and not any(kind in each["estimator"] for kind in _MAY_SCALE)
    ]
    if result.settings.get("scale") or not unscaled:
        return []
    if "has_equal_ranges" in result.datasets:  # older saved files lack it
        even = result.datasets.loc[result.datasets["has_equal_ranges"].eq(True), "dataset"]
        runs = runs[~runs["dataset"].isin(even)]
    is_best = runs["mean"] == runs.groupby("dataset")["mean"].transform(notation.best)
    if not (runs["method"].isin(scaled) & (is_best | (runs["mark"] == "+"))).any():
        return []
    is_alone = len(scaled) + len(unscaled) == len(result.methods)
    others = "alone" if is_alone else f"but not for {listed(unscaled)}"
    return [
        f"The features are scaled for {listed(scaled)} {others}, which may explain a lead; pass "
        "scale='minmax' to scale them for every method."
    ]


def _best_run(stats: Statistics, notation: Notation, runs: pd.DataFrame) -> str:
    means = runs["mean"].round(TIE_DECIMALS)
    best = runs[means == notation.best(means)]
    names, run = _run_names(stats, best), next(best.itertuples())
    verb = "has" if len(best) == 1 else "share"
    extreme = "highest" if notation.score.greater_is_better else "lowest"
    claim = (
        f"{verb} the {extreme} {notation.name},"
        if len(runs) > 1
        else f"has a mean {notation.name} of"
    )
    text = f"On {run.dataset}, {listed(names)} {claim} {notation.amount(run.mean)}"
    if len(best) == 1 and pd.notna(run.low):
        text += f" ({stats.level} interval {notation.interval(run.low, run.high).text})"
    if notation.score.name == "accuracy":
        text += f"; always guessing the majority class gives {percent(run.majority_rate)}"
    return f"{text}."


def _run_names(stats: Statistics, runs: pd.DataFrame) -> list[str]:
    return [
        f"{run.method} at k = {run.k}" if run.method in stats.swept_methods else run.method
        for run in runs.itertuples()
    ]


def baseline_words(runs: pd.DataFrame) -> str:
    names = list(dict.fromkeys(runs["baseline"]))
    which = "the better of " if len(names) > 1 else ""
    return f"the baseline, {which}{' and '.join(names)}"


def _against_baseline(stats: Statistics, notation: Notation, runs: pd.DataFrame) -> list[str]:
    if runs["pvalue"].isna().all():
        return []
    better = runs[runs["mark"] == "+"].sort_values("difference", ascending=False, key=abs)
    if len(better):
        gains = zip(_run_names(stats, better), better["difference"], strict=True)
        names = listed(f"{name} ({notation.change(gain)})" for name, gain in gains)
        text = f"Significantly better than {baseline_words(runs)}: {names}."
    else:
        text = f"No method is significantly better than {baseline_words(runs)}."
    worse = _run_names(stats, runs[runs["mark"] == "-"])
    if worse and not stats.swept_ks:
        text += f" Significantly worse: {listed(worse)}."
    return [text]


def _range(stats: Statistics, notation: Notation, runs: pd.DataFrame) -> str:
    low, high = (runs.loc[place] for place in (runs["mean"].idxmin(), runs["mean"].idxmax()))
    return (
        f"Over {stats.n_ranked} data sets, the {notation.name} of {low['method']} runs from "
        f"{notation.amount(low['mean'])} on {low['dataset']} to {notation.amount(high['mean'])} on "
        f"{high['dataset']}."
    )


def _beaten_baselines(stats: Statistics, runs: pd.DataFrame) -> list[str]:
    if runs["pvalue"].isna().all():
        return []
    wins = runs[runs["mark"] == "+"].groupby("method", sort=False)["dataset"].unique()
    if not len(wins):
        return [f"On no data set is a method significantly better than {baseline_words(runs)}."]
    winners: dict[str, list[Any]] = {}
    for method, where in sorted(wins.items(), key=lambda item: -len(item[1])):
        winners.setdefault(listed(where), []).append(method)
    clauses = [f"{listed(methods)} on {where}" for where, methods in winners.items()]
    lead = "At one k or more, significantly" if stats.swept_ks else "Significantly"
    return [f"{lead} better than {baseline_words(runs)}: {'; '.join(clauses)}."]


def _weighting(stats: Statistics, notation: Notation, runs: pd.DataFrame) -> list[str]:
    tested = runs[runs["plain_pvalue"].notna()]
    if not len(tested):
        return []
    helped, hurt = (tested[tested["plain_mark"] == mark] for mark in "+-")
    if not len(helped) + len(hurt):
        return ["Weighting the occurrences by distance makes no significant difference."]
    if len(stats.datasets) > 1 or stats.swept_ks:
        return [
            f"Weighting the occurrences by distance helps significantly in {len(helped)} of "
            f"{counted(len(tested), 'case')}, and hurts in {len(hurt) or 'none'}."
        ]
    effects = [
        f"{verb} "
        + listed(f"{r.plain} ({notation.change(r.plain_difference)})" for r in rows.itertuples())
        for verb, rows in (("helps", helped), ("hurts", hurt))
        if len(rows)
    ]
    return [f"Weighting the occurrences by distance significantly {', and '.join(effects)}."]


def recall_words(result: Comparison) -> dict[str, str]:
    """Each data set's recall, if any method searches approximately."""
    if all(record["exact"] for record in result.methods.values() if record.get("backend")):
        return {}
    return {data.dataset: recall_text(data.recall) for data in result.datasets.itertuples()}


def setting(stats: Statistics, *, in_prose: bool = False) -> str:
    """Everything that a reader of the numbers must know, as a terse list or for a caption."""
    result, settings = stats.result, stats.result.settings
    of_metric = "the {} metric".format if in_prose else metric_words
    reduced = "distances reduced" if in_prose else "reduced"
    metrics = {of_metric(m): names for m, names in _grouped(result, "metric").items()}
    reductions = {f"{reduced} by {r}": names for r, names in _grouped(result, "reduction").items()}
    searches: dict[str, list[str]] = {}
    for backend, names in _grouped(result, "backend").items():
        words = search_words(backend, result.datasets["recall"], result.methods[names[0]]["exact"])
        searches.setdefault(words, []).extend(names)
    if choosing := [name for name, each in result.methods.items() if each.get("chooses_search")]:
        metrics["settings chosen by leave-one-out"] = choosing
    drawing = _grouped(result, "ties").get("random")
    shares = stats.noise_levels or [settings.get("label_noise") or 0]
    noise = listed(map(percent, shares), 12) if any(shares) else ""
    noisy = "hubs'" if settings.get("noise_on") == "hubs" else "random"
    # A caption names once the methods that the search does not concern.
    others = [name for name, each in result.methods.items() if not each.get("metric")]
    others = others if in_prose and metrics else []
    per_method = partial(_per_method, [name for name in result.methods if name not in others])
    of_methods = [
        per_method(metrics) or ([] if in_prose else ["no metric of hubkit's"]),
        per_method(reductions),
        per_method(searches),
        per_method({RANDOM_TIES: drawing} if drawing else {}),
        per_method(_k_groups(stats)),
    ]
    of_data = [
        _impute_words(result),
        _scale_words(result),
        f"{noisy} labels wrong in {noise} of each training fold" if noise else "",
        _minority_words(result, in_prose),
    ]
    folds = " or ".join(dict.fromkeys(map(fold_words, result.datasets.itertuples())))
    if not in_prose:
        return sentence([*map(", ".join, of_methods), *of_data, folds])
    text = (
        f"The scores come from {folds.replace(' x ', '×')}, with {listed(filter(None, of_data))}."
    )
    if phrases := [phrase for own in of_methods for phrase in own]:
        who = f"Apart from {listed(others)}, the" if others else "The"
        text += f" {who} methods use {listed(phrases, len(phrases))}."
    return text


def _grouped(result: Comparison, key: str) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, record in result.methods.items():
        if record.get(key):
            groups.setdefault(record[key], []).append(name)
    return groups


def _per_method(everyone: list[str], groups: dict[str, list[str]]) -> list[str]:
    """Each setting, and whom it is for if that is not everyone."""
    phrases = []
    for words, names in groups.items():
        rest = [name for name in everyone if name not in names]
        if set(names) == set(everyone):
            phrases.append(words)
        elif set(names) < set(everyone) and len(rest) + 2 < len(names):
            phrases.append(f"{words} (all but {listed(rest)})")
        else:
            phrases.append(f"{words} ({listed(names)})")
    return phrases


def _impute_words(result: Comparison) -> str:
    impute = result.settings.get("impute")
    if impute not in IMPUTATIONS:
        return f"imputed by {impute}" if impute else ""
    counts = result.datasets.get("n_imputed")  # older saved files lack it
    if counts is None or not counts.any():
        return ""
    how = f"filled with the training fold's {impute.replace('_', ' ')} value"
    where = (
        f" in {listed(result.datasets['dataset'][counts > 0])}" if len(result.datasets) > 1 else ""
    )
    if spared := _methods_whose_metric(result, "allow_nan"):
        how += f" (not for {listed(spared)})"
    return f"{counted(counts.sum(), 'missing value')}{where} {how}"


def _methods_whose_metric(result: Comparison, fact: str) -> list[str]:
    return [name for name, each in result.methods.items() if each.get(fact)]


def _range_scaled(result: Comparison) -> list[str]:
    """The methods that scale the features themselves, or whose metric does."""
    return [
        name
        for name, each in result.methods.items()
        if each.get("scales_features") or any(kind in each["estimator"] for kind in _FUZZY_ROUGH)
    ]


def _minority_words(result: Comparison, in_prose: bool) -> str:
    """Where the data sets have different ones, the table of each names its own."""
    names = set(result.datasets.get("minority_class", ()))
    words = "{} as the minority class" if in_prose else "minority class: {}"
    return words.format(*names) if len(names) == 1 else ""


def _scale_words(result: Comparison) -> str:
    scale = result.settings.get("scale")
    words = f"{scale} scaling" if scale else "unscaled features"
    by_metric = _methods_whose_metric(result, "scales_features")
    if len(by_metric) == len(result.methods) and scale in (None, *SCALINGS):
        return "features scaled by the metric"
    if (
        own := [name for name in _range_scaled(result) if name not in by_metric]
    ) and scale != "minmax":
        words += f" ({listed(own)}: always range-scaled)"
    return f"{words} ({listed(by_metric)}: scaled by the metric)" if by_metric else words


def _is_own_search(record: dict[str, Any]) -> bool:
    return bool(record.get("metric") and record.get("backend"))


def _k_groups(stats: Statistics) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    is_auto = stats.result.settings.get("n_neighbors") == "auto"
    choices, tuned = stats.result.choices, set()
    if choices is not None and "n_neighbors" in choices:
        tuned = set(choices.dropna(subset="n_neighbors")["method"])
    for method, ks in stats.result.scores.groupby("method", sort=False)["k"]:
        if ks.notna().any():
            groups.setdefault(k_range(ks.dropna().unique().tolist()), []).append(method)
        elif method in tuned or (is_auto and _is_own_search(stats.result.methods[method])):
            groups.setdefault("k chosen inside each training fold", []).append(method)
    return groups


def fold_words(data: Any) -> str:
    """Name the splits of a row of `Comparison.datasets`."""
    if data.n_folds == 1:
        return "one split"
    if "KFold" not in data.cv:
        splitter = data.cv.partition("(")[0]
        return f"{data.n_folds} {'given' if splitter == 'given splits' else splitter} splits"
    repeats = f"{data.n_repeats} x " if data.n_repeats > 1 else ""
    grouped = "grouped " if "Group" in data.cv else ""
    return f"{grouped}{repeats}{data.n_folds // data.n_repeats}-fold cross-validation"


def how_to_repeat(result: Comparison, command: str) -> list[Passage]:
    """The command or the call that made the result, or else what is known of it."""
    found = repeat_passages(command, result.call)
    if not found:
        lines = [f"{key}: {value!r}" for key, value in result.settings.items()]
        lines += [f"cv: {cv}" for cv in result.datasets["cv"].unique()]
        for name, record in result.methods.items():
            lines.append(f"{name}: {record['estimator']} {record['parameters']}")
        found = [Passage("The call was not recorded. Its settings and methods:", "\n".join(lines))]
    versions = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    seed = result.settings.get("random_state")
    return [*found, Passage(f"The seed was {seed}. Versions: {versions}.")]
