"""`hubkit audit`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from hubkit._core import write_csv
from hubkit.cli import _flags, _values
from hubkit.cli._console import say
from hubkit.cli._parser import add_command
from hubkit.cli._writing import write_result
from hubkit.datasets import warning_of_unused
from hubkit.report import with_rows
from hubkit.retrieval import (
    EXPORTED,
    WITH_OFFSETS,
    Audit,
    AuditChange,
    audit,
    check_conditions,
    holds_lists,
    open_vectors,
    severe_failure,
)

_PASSED_ON = (
    *("query_ids", "truth", "query_labels", "texts", "query_texts", "exclude_self"),
    *("skip_unknown", "encoding", "n_items", "n_neighbors"),
    *("reductions", "n_candidates", "duplicate_tolerance", "random_state"),
)
_GATE_FAILED = 1


def register(commands: Any) -> None:
    summary = "find the hubs of an embedding search, try reductions, and advise"
    parser = add_command(commands, "audit", run, "ITEMS", summary)
    parser.add_argument(
        "items",
        metavar="ITEMS",
        nargs="+",
        help="the vectors in the index, as in items.npy or shards/*.parquet; or the lists that a "
        "system returned, as a TREC run or a saved graph",
    )
    add = parser.add_argument_group("inputs").add_argument
    add("--queries", metavar="FILE", help="a sample of real queries (default: the items)")
    add("--query-features", metavar="NAME", help="their column or array (default: --features)")
    add("--ids", dest="id_file", metavar="FILE", help="the items' names, one a line, or a column")
    add("--query-ids", metavar="FILE", help="the queries' names; as --ids")
    add("--texts", metavar="FILE", help="the items' texts, to show the hubs by; as --ids")
    add("--query-texts", metavar="FILE", help="the queries' texts; as --ids")
    add("--truth", metavar="FILE", help="right query and item pairs, as CSV or TREC qrels")
    add(
        "--labels",
        dest="label_file",
        metavar="FILE",
        help="instead of truth: the items' labels, one a line",
    )
    add("--query-labels", metavar="FILE", help="the queries' labels; as --labels")
    add("--exclude-self", action="store_true", help="leave out the item with the query's own id")
    add("--skip-unknown", action="store_true", help="leave out truth that names an unknown id")
    add(
        "--n-items",
        type=_values.argument(_values.whole_number),
        metavar="N",
        help="the size of the index, for a run without --ids",
    )
    add = parser.add_argument_group("gate").add_argument
    add("--baseline", metavar="FILE", help="show the change from an audit that --output saved")
    add(
        "--fail-on",
        type=_values.argument(check_conditions),
        action="extend",
        default=[],
        metavar="CONDITION,...",
        help="exit with 1 on any of new-hub, worse (both need --baseline) and severe",
    )
    group = parser.add_argument_group("trials")
    _flags.add_k(
        group,
        _values.k_values,
        "the length of a result list; with several, as in 1,5,10, the largest (default: 10)",
        default=10,
    )
    group.add_argument(
        *("--reductions", "--reduction"),
        type=_values.argument(_values.reductions),
        metavar="NAME,...",
        help="the reductions to try, as in csls,nnn:alpha=1,centering, MODULE:CLASS or none "
        "(default: those that suit the metric, tuned)",
    )
    _flags.add_count(
        group,
        "--n-candidates",
        default=100,
        help="how many nearest items a reduction re-ranks (default: 100)",
    )
    group.add_argument(
        "--duplicate-tolerance",
        type=float,
        metavar="GAP",
        help="rows this close, as a share of the data's spread, are copies, as in 0.05 (default: "
        "equal up to rounding)",
    )
    _flags.add_seed(group, "the division of the queries")
    _flags.add_search(parser, metric="cosine", precomputed=False)
    _flags.add_reading(parser, needs_label=False, about_rows=False)
    group = _flags.add_output(parser)
    _flags.add_hub_count(group)
    add = group.add_argument
    add("-o", "--output", metavar="FILE", help="save the audit, for --baseline and hk.Audit.load")
    add("--points", metavar="FILE", help="write each item's count as CSV")
    add("--correction", metavar="FILE", help="save the best offset method, for hk.Correction.load")
    add("--export", metavar="FILE", help="write each item's untuned offset as .npy or .csv")
    add(
        "--export-reduction",
        choices=WITH_OFFSETS,
        help="the method for --correction and --export (default: the best)",
    )


def run(args: Namespace) -> int:
    if args.export is not None:
        _check_export(args)
    if args.correction is not None:
        _check_tried(args, "--correction", WITH_OFFSETS)
    if args.baseline is None and (needing := set(args.fail_on) - {"severe"}):
        raise ValueError(f"--fail-on {min(needing)} needs --baseline, a file from --output.")
    baseline = None if args.baseline is None else Audit.load(args.baseline)
    with _flags.search(args) as search, warning_of_unused(_flags.load_options(args)):
        items, queries = args.items[0] if len(args.items) == 1 else args.items, args.queries
        if not holds_lists(items, args.encoding):
            items = _read(args, "items", items, args.id_file, args.features)
            features = args.query_features or args.features
            queries = queries and _read(args, "queries", queries, args.query_ids, features)
        result = audit(
            items,
            queries,
            ids=args.id_file,
            labels=args.label_file,
            **{name: getattr(args, name) for name in _PASSED_ON},
            **search,
        )
    args.with_flags.keep(result.hubs["id"])
    change = None
    try:
        change = None if baseline is None else result.compare(baseline)
    finally:  # the audit stands, even if its baseline does not fit
        _write(args, result, change)
    failures = severe_failure(result) if change is None else change.failures(args.fail_on)
    failed = [name for name in dict.fromkeys(args.fail_on) if name in failures]
    sys.stdout.flush()
    for name in failed:
        say(f"failed on {name}. {failures[name]}")
    return _GATE_FAILED if failed else 0


def _write(args: Namespace, result: Audit, change: AuditChange | None) -> None:
    write_result(
        result,
        args,
        _flags.command_line(args),
        {"hubs": args.hubs, "change": change},
        output=result.save,
        points=lambda path: write_csv(with_rows(result.items), path),
        correction=lambda path: result.correction(args.export_reduction).save(path),
        export=lambda path: result.export(path, args.export_reduction),
    )


def _read(args: Namespace, role: str, source: Any, ids: str | None, features: str | None) -> Any:
    options = _flags.load_options(args) | {"features": features}
    file = open_vectors(role, source, ids, options)
    say(args.with_flags(file.data.notes))
    return file


def _check_export(args: Namespace) -> None:
    if Path(args.export).suffix.lower() not in (".npy", ".csv"):
        raise ValueError(f"Cannot write --export {args.export}; end the name with .npy or .csv.")
    _check_tried(args, "--export", EXPORTED)


def _check_tried(args: Namespace, flag: str, by_default: tuple[str, ...]) -> None:
    needed = [args.export_reduction] if args.export_reduction else WITH_OFFSETS
    tried = by_default if args.reductions is None else args.reductions
    if not set(needed) & {name.partition(":")[0] for name in tried if isinstance(name, str)}:
        raise ValueError(f"{flag} needs {' or '.join(needed)} among the --reductions.")
