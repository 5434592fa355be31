"""The audit's conclusions in words, and the Python that applies its advice."""

import re
from typing import Any

import numpy as np

from hubkit._core import CodeWriter, Integers, counted, is_ours, percent
from hubkit.neighbors import IndexOptions, Metric, resolve_backend
from hubkit.retrieval._copies import NEAR_COPY_TOLERANCE, hubs_of_near_copies
from hubkit.retrieval._inputs import Vectors
from hubkit.retrieval._reranking import WITH_OFFSETS
from hubkit.retrieval._severity import Assessment
from hubkit.retrieval._trials import Trials

_HUBS_NAMED = 5


def describe_hubness(found: Assessment, hub_names: list[object]) -> list[str]:
    """The findings about hubs, each figure beside its chance value."""
    measures, chance = found.measures, found.chance
    severity, threshold = found.severity, found.threshold
    verdict = "No hubness" if severity == "none" else f"Hubness is {severity}"
    findings = [
        f"{verdict}: two lists share {measures['overlap']:.2f} times as many items as random "
        f"lists would, and skewness is {measures['skewness']:.2f} (by chance "
        f"{chance['skewness']:.2f})."
    ]
    if hub_names:
        more = len(hub_names) - _HUBS_NAMED
        findings.append(
            f"{counted(len(hub_names), 'hub')}, in {threshold} lists or more, "
            f"{'takes' if len(hub_names) == 1 else 'take'} {percent(measures['hub_share'])} of all "
            f"results (by chance {percent(chance['hub_share'])}): "
            f"{', '.join(map(str, hub_names[:_HUBS_NAMED]))}"
            + (f" and {more:,} more." if more > 0 else ".")
        )
    elif threshold > found.n_lists:
        findings.append(
            f"No item can be named a hub: that takes {threshold} lists, and there are only "
            f"{found.n_lists}. Give more items and queries, or lower n_neighbors=."
        )
    else:
        findings.append(f"No item is in {threshold} lists or more, so none is named a hub.")
    if "recall" in measures:
        findings.append(
            f"Recall is {measures['recall']:.3f} and MRR {measures['mrr']:.3f} (by chance "
            f"{chance['recall']:.3f} and {chance['mrr']:.3f})."
        )
        if _no_better_than_chance(found):
            findings[-1] += (
                " That is little or no better than chance: check that the right answers match "
                "the rows, which count from 0."
            )
    if hub_names and "hub_share_of_wrong" in measures:
        findings.append(
            f"Hubs are {percent(measures['hub_share_of_wrong'])} of the wrong results (by chance "
            f"{percent(chance['hub_share_of_wrong'])})."
        )
    findings.append(
        f"{percent(measures['never_retrieved'])} of the items are never retrieved (by chance "
        f"{percent(chance['never_retrieved'])})."
    )
    return findings


def describe_copies(items: Vectors, queries: Vectors | None) -> list[str]:
    """The findings about duplicates."""
    findings = []
    if items.n_copies:
        findings.append(
            f"Duplicates: {counted(items.n_copies, 'item')} copying an earlier one. Each set of "
            "copies counts as one item here, so duplicates do not pass for hubs."
        )
    if queries is not None and queries.n_copies:
        findings.append(
            f"Repeats: {queries.n_copies:,} of {len(queries.position):,} queries. Each distinct "
            "query counts once."
        )
    return findings


def near_copy_note(
    found: Assessment, lists: Integers, queries: Vectors, metric: Metric, same_points: bool
) -> str | None:
    """Say so if most of the leading hubs owe their counts to rows that are nearly the same."""
    hubs = np.flatnonzero(found.is_hub)
    if not len(hubs):
        return None
    leading = hubs[np.argsort(-found.counts[hubs], kind="stable")]
    suspect = hubs_of_near_copies(queries.distinct, metric, lists, leading)
    if suspect.mean() <= 0.5:
        return None
    return (
        f"Of the {counted(len(suspect), 'leading hub')}, {suspect.sum()} "
        f"{'is' if suspect.sum() == 1 else 'are'} retrieved mostly by "
        f"{'items' if same_points else 'queries'} that are nearly the same. If those are copies, "
        f"count them once with duplicate_tolerance={NEAR_COPY_TOLERANCE}."
    )


def advise(
    trials: Trials | None, found: Assessment, items: Vectors, *, near_copies: bool
) -> tuple[str | None, str]:
    """Return the reduction to apply, if any, and the advice in words."""
    recommended, reason = _choose(trials, found.severity)
    if near_copies and (trials is None or trials.ranked_by == "hubness"):
        recommended, action = None, "Change nothing yet."
        reason = (
            "Near-copies may explain the hubs, so first audit again with "
            f"duplicate_tolerance={NEAR_COPY_TOLERANCE}."
        )
    elif recommended is not None:
        action = f"{'Apply' if recommended == 'centering' else 'Re-rank with'} {recommended}."
    elif trials is None and found.severity != "none":
        action = "No reduction was tried."
    else:
        action = "Keep the ranking as it is." if items.n_copies else "Change nothing."
    sentences = [action, reason]
    if recommended in WITH_OFFSETS:
        sentences.append("A vector database needs only the offsets: use export() to write them.")
    if recommended is None and _no_better_than_chance(found):
        sentences.append("But recall is near chance, so check the right answers first.")
    elif recommended is None and found.is_hub.any() and not near_copies:
        sentences.append("Look at the named hubs, though: some may not belong in the index.")
    if items.n_copies:
        sentences.append(f"Drop the {counted(items.n_copies, 'duplicate item')} from the index.")
    if trials is not None and trials.ranked_by == "hubness":
        sentences.append(
            "The reductions are ranked by hubness alone, and less hubness need not mean better "
            "retrieval: give truth or labels to find out."
        )
    return recommended, " ".join(filter(None, sentences))


def _choose(trials: Trials | None, severity: str) -> tuple[str | None, str]:
    if severity == "none" and (trials is None or trials.ranked_by == "hubness"):
        return None, "There is no hubness to remove."
    if trials is None:
        return None, ""
    best = trials.table()["reduction"][0]
    if best == "none":
        return None, "No reduction beat doing nothing on the choice queries."
    change = trials.changes[best]
    if trials.ranked_by == "hubness":
        figure, confirmed = "overlap", change.high < 0
    else:
        figure, confirmed = "the mean of recall and MRR", change.low > 0
    evidence = (
        f"did best on the choice queries, and on the final ones it changed {figure} by "
        f"{change.mean:+.3f} (95% interval {change.low:+.3f} to {change.high:+.3f})"
    )
    if confirmed:
        return best, f"It {evidence}."
    return None, f"The reduction {best} {evidence}, which is no clear gain."


def _no_better_than_chance(found: Assessment) -> bool:
    if "recall" not in found.measures:
        return False
    chance = found.chance["recall"]
    return found.measures["recall"] < min(2 * chance, chance + 0.05) < 1


def write_code(
    reduction: str | None,
    items: Vectors,
    queries: Vectors | None,
    *,
    n_neighbors: int,
    n_candidates: int,
    n_bank: int,
    seed: int,
    options: IndexOptions,
    tolerance: float | None,
) -> str:
    """Python that sets `neighbors` to each query's item rows, as the audit measured them."""
    lines = ["import numpy as np", "import hubkit as hk", ""]
    for vectors in filter(None, (items, queries)):
        lines += vectors.source
    search = _keyword("metric", options.metric)
    copies = search if tolerance is None else f"{search}, tolerance={float(tolerance)!r}"
    if not resolve_backend(options.backend).is_exact:
        search += f", {_keyword('backend', options.backend)}"
    indexed, queried = "items", "queries"
    if items.n_copies:
        lines.append(f"kept = hk.distinct_rows(items, {copies})")
        indexed = "items[kept]"

    def lists() -> str:
        return f"n_neighbors={n_neighbors}" + (f", queries={queried}" if queries else "")

    if reduction == "centering":
        lines.append(f"centering = hk.Centering().fit({indexed})")
        indexed, queried = f"centering.transform({indexed})", "centering.transform(queries)"
    if reduction in (None, "centering"):
        lines.append(f"graph = hk.neighbor_graph({indexed}, {lists()}, {search})")
    else:
        if queries and n_bank:
            pool = f"hk.distinct_rows(queries, {copies})" if queries.n_copies else len(queries.kept)
            lines.append(
                f"bank_rows = np.random.default_rng({seed}).permutation({pool})[:{n_bank}]"
            )
        lines += [
            f"reducer = hk.reducer({reduction!r}, n_candidates={n_candidates}, {search})",
            f"reducer.fit({indexed}{', bank=queries[bank_rows]' if n_bank else ''})",
            f"graph = reducer.neighbor_graph({lists()})",
        ]
    lines.append(f"neighbors = {'kept[graph.indices]' if items.n_copies else 'graph.indices'}")
    code = "\n".join(lines) + "\n"
    return code if re.search(r"\bnp\.", code) else code.removeprefix("import numpy as np\n")


def _keyword(name: str, value: Any) -> str:
    """A value that is neither a name nor one of our objects is left to a variable."""
    writer = CodeWriter()
    text = writer.expression(value, name) if isinstance(value, str) or is_ours(value) else name
    return f"{name}={name if writer.imports or writer.variables else text}"
