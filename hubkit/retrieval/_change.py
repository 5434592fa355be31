"""What changed between two audits, and the conditions that fail a gate."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import special

from hubkit._core import check_choice, counted, listed, percent, warn
from hubkit._displayable import Displayable
from hubkit.retrieval._relevance import SCORES
from hubkit.retrieval._trials import OVERLAP_SPREAD, Change
from hubkit.retrieval._truth import name_text

CONDITIONS = ("new-hub", "worse", "severe")
_NEW_HUB_LEVEL = 0.05
# A hub that is returned this many times as often as before is not the hub that was accepted.
_HUB_GROWTH = 3
_MORE_COPY_SLOTS = 0.05
_WORDS = {"recall": "recall", "mrr": "MRR", "ndcg": "nDCG"}


class Findings(Protocol):
    """What a comparison reads of an `Audit`."""

    @property
    def severity(self) -> str: ...
    @property
    def measures(self) -> dict[str, float]: ...
    @property
    def n_neighbors(self) -> int: ...
    @property
    def hub_threshold(self) -> int: ...
    @property
    def backend(self) -> str: ...
    @property
    def n_distinct_items(self) -> int: ...
    @property
    def hubs(self) -> pd.DataFrame: ...
    @property
    def duplicates(self) -> pd.DataFrame: ...
    @property
    @property
    def items(self) -> pd.DataFrame: ...
    @property
    def queries(self) -> pd.DataFrame: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditChange(Displayable):
    """How an audit differs from a baseline. Get one from `Audit.compare`, and print it.

    Attributes
    ----------
    new_hubs : DataFrame
        The rows of the audit's `hubs` that were no hubs in the baseline and rose by more than
        chance explains, or that were hubs and more than tripled. `baseline_occurrences` is NaN
        for an item that the baseline lacks.
    gone_hubs : DataFrame
        The same with the two audits swapped; its last column is `later_occurrences`.
    changes : DataFrame
        A row for each figure that both audits have: `baseline`, `current`, `change`, its 95%
        interval from `low` to `high`, `n_queries`, and for paired ones `n_better` and `n_worse`.
    is_paired : bool
        Whether the audits have most of their queries in common, and are compared on those.
    severity, baseline_severity : str
    n_neighbors : int
    findings, notes : list of str
        The results in sentences, and the warnings that the comparison gave.

    Examples
    --------
    >>> import hubkit as hk
    >>> import numpy as np
    >>> items, queries = np.random.default_rng(0).normal(size=(2, 300, 64))
    >>> queries += 0.3
    >>> before = hk.audit(items, queries, reductions=[])
    >>> after = hk.audit(np.vstack([items, np.ones(64)]), queries, reductions=[])
    >>> change = after.compare(before)
    >>> change.new_hubs["id"].tolist(), list(change.failures("new-hub"))
    ([300], ['new-hub'])
    """

    new_hubs: pd.DataFrame
    gone_hubs: pd.DataFrame
    changes: pd.DataFrame
    is_paired: bool
    severity: str
    baseline_severity: str
    n_neighbors: int
    findings: list[str]
    notes: list[str]
    _reasons: dict[str, str]
    _obstacle_to_worse: str | None

    def failures(self, conditions: str | Iterable[str] = CONDITIONS) -> dict[str, str]:
        """Return each of the conditions that holds, with the reason in words.

        Parameters
        ----------
        conditions : str or list of str, default=("new-hub", "worse", "severe")
            ``"new-hub"`` holds if there are `new_hubs`, and ``"severe"`` if that is the
            `severity`. ``"worse"`` holds if the interval of recall, MRR or nDCG lies below 0, or,
            where neither audit has truth or labels, if that of overlap lies above what a larger
            index explains. It also holds if duplicates fill 5% more of all results.

        Returns
        -------
        dict
            Empty if the gate is passed.
        """
        asked = check_conditions(conditions)
        if "worse" in asked and self._obstacle_to_worse is not None:
            raise ValueError(f"Cannot tell whether it got worse. {self._obstacle_to_worse}")
        return {name: self._reasons[name] for name in asked if name in self._reasons}

    def __repr__(self) -> str:
        return (
            f"<AuditChange: hubness {self.baseline_severity} to {self.severity}, "
            f"{counted(len(self.new_hubs), 'new hub')}>"
        )


def check_conditions(conditions: str | Iterable[str]) -> list[str]:
    names = conditions.split(",") if isinstance(conditions, str) else conditions
    return [check_choice("A condition", name.strip(), CONDITIONS) for name in names]


def severe_failure(audit: Findings) -> dict[str, str]:
    """The one condition that needs no baseline."""
    if audit.severity != "severe":
        return {}
    return {
        "severe": f"Hubness is severe: two lists share {audit.measures['overlap']:.2f} times as "
        "many items as random lists would."
    }


def compare_audits(now: Findings, before: Findings) -> AuditChange:
    if now.n_neighbors != before.n_neighbors:
        raise ValueError(
            f"The audit has lists of {now.n_neighbors}, but its baseline of {before.n_neighbors}; "
            f"audit again with n_neighbors={before.n_neighbors}."
        )
    new_hubs = _risen_hubs(now, before, "baseline_occurrences")
    gone_hubs = _risen_hubs(before, now, "later_occurrences")
    notes = _check_item_names(now.items, before.items, bool(len(new_hubs) and len(gone_hubs)))
    ours, theirs, is_paired = _matched_queries(now.queries, before.queries)
    changes = _changes(ours, theirs, is_paired)
    is_scored = ["recall" in audit.measures for audit in (now, before)]
    judged_by = list(SCORES) if any(is_scored) else ["overlap"]

    obstacle, n_lost = None, 0
    if is_scored[0] != is_scored[1]:
        which = "this audit" if is_scored[0] else "the baseline"
        obstacle = f"Only {which} has truth or labels; give them to both."
    elif "overlap" not in ours or "overlap" not in theirs:
        obstacle = "An audit of release 0.1 has no figures for each query; run it again."
    elif judged_by[0] not in changes.index:
        obstacle = "Fewer than 2 queries are scored in both audits; give truth for the same ones."
    elif is_paired and any(is_scored) and (n_lost := theirs["mrr"][ours["mrr"].isna()].count()):
        notes.append(
            f"The baseline has right items for {counted(n_lost, 'query')} for which this audit "
            "has none, so the change leaves them out; check that no item went missing."
        )
    if obstacle is not None:
        notes.append(obstacle)
    for note in notes:
        warn(note)

    basis = "on the same {}" if is_paired else "on {}, which are not paired with the baseline's"
    if is_paired and _goes_by_row(now.queries):
        basis = "on {}, matched by row"
    reasons = severe_failure(now)
    if len(new_hubs):
        reasons["new-hub"] = _describe_new_hubs(new_hubs, "row " if _goes_by_row(now.items) else "")
    figures = changes.loc[[name for name in judged_by if name in changes.index]]
    # More items lower the chance value, so the very same lists are a larger multiple of it.
    growth = max(0.0, now.n_distinct_items / before.n_distinct_items - 1)
    is_worse = (
        figures["high"] < 0 if any(is_scored) else figures["low"] > growth * figures["baseline"]
    )
    more_copies = _describe_more_copies(now, before)
    worse = [_describe_changes(figures[is_worse], basis)] if is_worse.any() else []
    if worse or more_copies:
        reasons["worse"] = " ".join(worse + more_copies)
    findings = [
        f"Against the baseline, hubness went from {before.severity} to {now.severity}."
        if before.severity != now.severity
        else f"Hubness is {now.severity}, as in the baseline.",
        reasons.get("new-hub", "There is no new hub."),
    ]
    if len(gone_hubs):
        findings[-1] += f" Gone: {counted(len(gone_hubs), 'hub')} ({listed(gone_hubs['id'], 4)})."
    if len(figures):
        if "worse" in reasons:
            verdict = "It is worse."
        elif not any(is_scored):
            verdict = "Hubness is not clearly worse; to judge retrieval, give truth or labels."
        elif (figures["low"] > 0).all() and not n_lost:
            verdict = "It is better."
        else:
            verdict = "It is not clearly worse."
        findings.append(" ".join([_describe_changes(figures, basis), *more_copies, verdict]))
    return AuditChange(
        new_hubs=new_hubs,
        gone_hubs=gone_hubs,
        changes=changes,
        is_paired=is_paired,
        severity=now.severity,
        baseline_severity=before.severity,
        n_neighbors=now.n_neighbors,
        findings=findings,
        notes=notes,
        _reasons=reasons,
        _obstacle_to_worse=obstacle,
    )


def _names(table: pd.DataFrame) -> pd.Index:
    return pd.Index([name_text(name) for name in table["id"]], dtype=object)


def _goes_by_row(table: pd.DataFrame) -> bool:
    return table["id"].dtype.kind in "iu" and bool((table["id"] == table.index).all())


def _check_item_names(ours: pd.DataFrame, theirs: pd.DataFrame, hubs_moved: bool) -> list[str]:
    if not _names(ours).isin(_names(theirs)).any():
        raise ValueError(
            "The audit and its baseline have no item's id in common; give both the same ids=."
        )
    may_have_moved = len(ours) < len(theirs) or (len(ours) > len(theirs) and hubs_moved)
    if may_have_moved and _goes_by_row(ours) and _goes_by_row(theirs):
        return [
            f"The items have no ids and are matched by row, but there are {len(ours):,} against "
            f"the baseline's {len(theirs):,}. If rows have moved, give both audits ids=."
        ]
    return []


def _risen_hubs(now: Findings, before: Findings, column: str) -> pd.DataFrame:
    """The hubs of `now` that `before` lacks, but not those that merely crossed the threshold.

    If nothing changed, an item's lists divide between two audits binomially. The test is corrected
    for the number of items that have enough lists in all to be a hub.
    """
    earlier = before.items[["occurrences", "hub"]].groupby(_names(before.items)).max()
    was = earlier.reindex(_names(now.items)).set_axis(now.items.index).astype(float)
    was = was.groupby(now.items["copy_of"]).max()  # any of a set of copies may have the old name
    counts = now.items["occurrences"][was.index]
    n_tested = max(1, int((counts + was["occurrences"].fillna(0) >= now.hub_threshold).sum()))
    ours, theirs = (_n_lists(audit) for audit in (now, before))
    old, new = was.loc[now.hubs.index], now.hubs["occurrences"].to_numpy()
    total = new + old["occurrences"].fillna(0).to_numpy(np.int64)
    allowed = ours * np.where(old["hub"] == 1, _HUB_GROWTH, 1)
    tail = special.bdtrc(new - 1, total, allowed / (allowed + theirs))
    is_new = old["hub"].isna() | (tail < _NEW_HUB_LEVEL / n_tested)
    return now.hubs.assign(**{column: old["occurrences"]})[is_new]


def _n_lists(audit: Findings) -> int:
    distinct = audit.items[audit.items["copy_of"] == audit.items.index]
    return int(distinct["occurrences"].sum()) // audit.n_neighbors


def _matched_queries(
    ours: pd.DataFrame, theirs: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame, bool]:
    """Each audit's distinct queries: in pairs, if at least half of each's are in both."""
    sizes = [int((table["copy_of"] == table.index).sum()) for table in (ours, theirs)]
    names = [_names(table) for table in (ours, theirs)]
    # Row numbers say nothing of samples of different sizes, and repeated ids nothing at all.
    is_other_sample = len(ours) != len(theirs) and _goes_by_row(ours) and _goes_by_row(theirs)
    if not is_other_sample and all(each.is_unique for each in names):
        at = names[1].get_indexer(names[0])
        first, second = ours[at >= 0].reset_index(), theirs.iloc[at[at >= 0]].reset_index()
        is_repeat = first["copy_of"].duplicated() & second["copy_of"].duplicated()
        if 2 * (~is_repeat).sum() >= min(sizes):
            return first[~is_repeat], second[~is_repeat], True
    return ours[ours["copy_of"] == ours.index], theirs[theirs["copy_of"] == theirs.index], False


def _changes(ours: pd.DataFrame, theirs: pd.DataFrame, is_paired: bool) -> pd.DataFrame:
    rows = {}
    figures = [name for name in ours if name.partition("@")[0] in SCORES] + ["overlap"]
    for name in (name for name in figures if name in ours and name in theirs):
        after, before = ours[name].to_numpy(float), theirs[name].to_numpy(float)
        if is_paired:
            is_in_both = ~np.isnan(after + before)
            after, before = after[is_in_both], before[is_in_both]
        after, before = after[~np.isnan(after)], before[~np.isnan(before)]
        if min(len(after), len(before)) < 2:
            continue
        spread, signs = OVERLAP_SPREAD if name == "overlap" else 1, [np.nan, np.nan]
        if is_paired:
            change = Change.of(after - before, spread)
            signs = signs if name == "overlap" else [change.n_up, change.n_down]
        else:
            change = Change.between(after, before, spread)
        rows[name] = [before.mean(), after.mean(), change.mean, change.low, change.high]
        rows[name] += [len(after), *signs]
    columns = ["baseline", "current", "change", "low", "high", "n_queries", "n_better", "n_worse"]
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="measure"), columns, float)
    return table.astype(dict.fromkeys(columns[-3:], "Int64"))


def _describe_more_copies(now: Findings, before: Findings) -> list[str]:
    """Copies count as one item, so a model that gives all items one vector would score best."""
    ours, theirs = (float(audit.duplicates["slot_share"].sum()) for audit in (now, before))
    if before.backend == "given" or ours - theirs < _MORE_COPY_SLOTS:  # lists show no copies
        return []
    return [
        f"Duplicates fill {percent(ours)} of all results (before, {percent(theirs)}), which the "
        "figures hide, since they count each set of copies as one item."
    ]


def _describe_new_hubs(hubs: pd.DataFrame, prefix: str) -> str:
    named = []
    for hub in hubs.itertuples():
        was = hub.baseline_occurrences
        before = "not in the baseline" if np.isnan(was) else f"before, {was:,.0f}"
        named.append(f"{prefix}{hub.id} in {hub.occurrences:,} lists ({before})")
    return f"{counted(len(hubs), 'new hub')}: {listed(named, 4)}."


def _describe_changes(figures: pd.DataFrame, basis: str) -> str:
    clauses = [
        f"{_WORDS.get(row.Index, 'the items that two lists share, as a multiple of chance,')} went "
        f"from {row.baseline:.3f} to {row.current:.3f} (95% interval of the change "
        f"{row.low:+z.3f} to {row.high:+z.3f})"
        for row in figures.itertuples()
    ]
    queries = counted(int(figures["n_queries"].iloc[0]), "query")
    return f"Measured {basis.format(queries)}, {listed(clauses)}."
