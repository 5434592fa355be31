"""The audit's conclusions in words, for a reader who does not know our terms."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from hubkit._core import Integers, counted, listed, percent
from hubkit.neighbors import Metric
from hubkit.retrieval._copies import NEAR_COPY_TOLERANCE, hubs_of_near_copies
from hubkit.retrieval._inputs import Side
from hubkit.retrieval._severity import Assessment
from hubkit.retrieval._standouts import Standouts
from hubkit.retrieval._trials import Change, Trials
from hubkit.retrieval._truth import Truth

_HUBS_NAMED = 5
# Copies that fill this share of all results make the search unlike the one that is measured.
_MANY_COPY_SLOTS = 0.25


def describe_hubness(found: Assessment, hub_names: list[object], k: int) -> list[str]:
    """The findings about hubs, each figure beside its chance value."""
    measures, chance = found.measures, found.chance
    severity, threshold = found.severity, found.threshold
    verdict = f"Hubness is {severity}: some items are returned for more than their share of queries"
    if severity == "none":
        verdict = "No hubness: no items are clearly returned for more than their share of queries"
    findings = [
        f"{verdict}. The result lists of two queries share {measures['overlap']:.2f} times as many "
        "items as random lists would."
    ]
    if hub_names:
        more = len(hub_names) - _HUBS_NAMED
        findings.append(
            f"{counted(len(hub_names), 'hub')}, returned for {threshold} queries or more, which "
            "chance does not explain, "
            f"{'takes' if len(hub_names) == 1 else 'take'} {percent(measures['hub_share'])} of all "
            f"results (by chance {percent(chance['hub_share'])}): "
            f"{', '.join(map(str, hub_names[:_HUBS_NAMED]))}"
            + (f" and {more:,} more." if more > 0 else ".")
        )
    elif threshold > found.n_lists:
        findings.append(
            f"No item can be named a hub: that takes {threshold} lists, and there are only "
            f"{found.n_lists}. Give more items and queries, or lower n_neighbors."
        )
    else:
        findings.append(f"No item is in {threshold} lists or more, so none is named a hub.")
    if "recall" in measures:
        findings.append(
            f"Recall is {measures['recall']:.3f}, MRR {measures['mrr']:.3f} and nDCG "
            f"{measures['ndcg']:.3f} in the top {k} (by chance {chance['recall']:.3f}, "
            f"{chance['mrr']:.3f} and {chance['ndcg']:.3f})."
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
        f"{percent(chance['never_retrieved'])}). The skewness of how often items are returned is "
        f"{measures['skewness']:.2f} (by chance {chance['skewness']:.2f})."
    )
    return findings


def describe_copies(items: Side, queries: Side | None, slot_share: float) -> list[str]:
    """The findings about duplicates, whose sets fill `slot_share` of all results."""
    findings = []
    if items.n_copies:
        findings.append(
            f"Duplicates: {counted(items.n_copies, 'item')} copying an earlier one. Each set of "
            "copies counts as one item here, so duplicates do not pass for hubs."
        )
        if slot_share >= _MANY_COPY_SLOTS:
            findings[-1] += (
                f" But they fill {percent(slot_share)} of all results, so these figures flatter "
                "the search as it is. Before you drop them, check that they are the same items, "
                "and not different ones that the model gave one vector."
            )
    if queries is not None and queries.n_copies:
        findings.append(
            f"Repeats: {queries.n_copies:,} of {len(queries.position):,} queries. Each distinct "
            "query counts once."
        )
    return findings


def describe_left_out(truth: Truth | None, own: Integers | None) -> list[str]:
    """The findings about what the user asked to leave out."""
    findings = []
    if own is not None:
        findings.append(
            f"For {np.sum(own >= 0):,} of {len(own):,} queries, the item with the same id is left "
            "out of the list."
        )
    if truth is not None and truth.n_skipped:
        findings.append(
            f"Skipped: {truth.n_skipped:,} of {truth.n_skipped + len(truth.pairs):,} right answers "
            "name an unknown query or item. The scores count only the others."
        )
    return findings


def near_copy_note(
    found: Assessment, lists: Integers, queries: Side, metric: Metric, same_points: bool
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


@dataclass(frozen=True)
class Verdict:
    """The reduction to apply, if any, and why. `action` is set where it is not the usual one."""

    reduction: str | None
    reason: str
    action: str | None = None


def decide(
    trials: Trials | None, severity: str, with_offsets: Collection[str], *, near_copies: bool
) -> Verdict:
    """The choice queries nominate one reduction, and the final ones confirm it or not."""
    if trials is None or trials.ranked_by == "hubness":
        if near_copies:
            reason = (
                "Near-copies may explain the hubs, so first audit again with "
                f"duplicate_tolerance={NEAR_COPY_TOLERANCE}."
            )
            return Verdict(None, reason, "Change nothing yet.")
        if severity == "none":
            return Verdict(None, "There is no hubness to remove.")
    if trials is None:
        return Verdict(None, "", "No reduction was tried.")
    ranking = trials.ranking()
    leader = ranking[0]
    if leader == "none":
        return Verdict(None, "No reduction beat doing nothing.")
    offset = next((name for name in ranking[: ranking.index("none")] if name in with_offsets), None)
    best = offset if offset is not None and trials.is_tie(leader, offset) else leader
    change = trials.changes[best]
    evidence = (
        f"On {counted(change.n, 'query')} that had no part in choosing it, "
        f"{_effect(change, trials)}"
    )
    if change.low <= 0:
        return Verdict(None, f"The most promising was {best}. {evidence}, which is no clear gain.")
    if severity == "none" and not change.is_certain:
        reason = f"The most promising was {best}. {evidence}. With no hubness to remove, "
        return Verdict(None, reason + "that may well be luck.")
    reason = f"{evidence}."
    if trials.ranked_by != "hubness":
        reason += f" Of those queries, {change.n_up:,} got better and {change.n_down:,} got worse."
    if best != leader:
        reason += f" It did about as well as {leader}, and is easier to serve."
    return Verdict(best, reason)


def _effect(change: Change, trials: Trials) -> str:
    if trials.ranked_by == "hubness":
        return (
            f"it changed how many items two lists share by {-change.mean:+.3f} times chance (95% "
            f"interval {-change.high:+.3f} to {-change.low:+.3f})"
        )
    return (
        f"it changed the mean of recall and MRR by {change.mean:+.3f} (95% interval "
        f"{change.low:+.3f} to {change.high:+.3f})"
    )


def advise(
    verdict: Verdict,
    trials: Trials | None,
    found: Assessment,
    items: Side,
    standouts: Standouts | None,
    serving: str,
) -> str:
    """The advice in words. `serving` says how to put the recommended reduction to use."""
    recommended = verdict.reduction
    if recommended is not None:
        action = f"{'Apply' if recommended == 'centering' else 'Re-rank with'} {recommended}."
    elif standouts is not None:
        action = "Otherwise keep the ranking as it is."
    else:
        action = "Keep the ranking as it is." if items.n_copies else "Change nothing."
    sentences = [verdict.action or action, verdict.reason, serving]
    if standouts is not None:
        sentences.insert(0, _describe_standouts(standouts, found, items))
        if recommended is not None:
            sentences.append("If you remove what you inspect, audit again: the gain may go too.")
    if recommended is None and _no_better_than_chance(found):
        sentences.append("But recall is near chance, so check the right answers first.")
    elif recommended is None and found.is_hub.any() and standouts is None:
        sentences.append("Look at the named hubs, though: some may not belong in the index.")
    if items.n_copies:
        sentences.append(f"Drop the {counted(items.n_copies, 'duplicate item')} from the index.")
    if trials is not None and trials.ranked_by == "hubness":
        sentences.append(
            "The reductions are ranked by hubness alone, and less hubness need not mean better "
            "retrieval: give truth or labels to find out."
        )
    return " ".join(filter(None, sentences))


def describe_serving(folded: Change | None, trials: Trials) -> str:
    """How to serve an offset. `folded` is what it gains when every item is a candidate."""
    serving = (
        "It holds back popular items by one number for each, which audit.correction() gives for "
        "new items too."
    )
    if folded is None or folded.low > 0:
        return serving
    return (
        f"{serving} Use it only to re-rank candidates: applied to the whole index, "
        f"{_effect(folded, trials)}."
    )


def _describe_standouts(standouts: Standouts, found: Assessment, items: Side) -> str:
    names = items.names[items.kept[standouts.rows]]
    named = listed(f"row {name}" if items.ids is None else name for name in names)
    it, them = ("it is", "it") if len(names) == 1 else ("they are", "them")
    inspect = (
        f"First inspect {named}: {it} returned for {listed(f'{n:,}' for n in standouts.counts)} of "
        f"{found.n_lists:,} queries, and no other item for more than {standouts.next_count:,}. "
        "Empty, boilerplate or planted text can do that."
    )
    before, after = found.measures, standouts.measures
    if after is None:
        return f"{inspect} For the figures without {them}, give longer lists or lower n_neighbors."
    figures = [
        f"two lists share {after['overlap']:.2f} times as many items as random ones",
        f"skewness is {after['skewness']:.2f}",
    ]
    if "recall" in after:
        figures += [
            f"recall is {after['recall']:.3f} (with {them}, {before['recall']:.3f})",
            f"MRR is {after['mrr']:.3f} ({before['mrr']:.3f})",
        ]
    grade = "there is no hubness"
    if standouts.severity != "none":
        grade = f"hubness is {standouts.severity}"
    return f"{inspect} Without {them} {grade}: {listed(figures)}."


def _no_better_than_chance(found: Assessment) -> bool:
    if "recall" not in found.measures:
        return False
    chance = found.chance["recall"]
    return found.measures["recall"] < min(2 * chance, chance + 0.05) < 1
