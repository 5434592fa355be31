"""`hubkit audit`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from hubkit._core import named_list, named_text, write_csv
from hubkit.cli import _flags, _values
from hubkit.cli._console import say
from hubkit.cli._parser import add_command
from hubkit.cli._writing import check_outputs, write_result
from hubkit.report import with_rows
from hubkit.retrieval import EXPORTED, WITH_OFFSETS, VectorFile, audit

_PASSED_ON = (
    *("query_ids", "truth", "query_labels", "n_neighbors"),
    *("reductions", "n_candidates", "duplicate_tolerance", "random_state"),
)


def register(commands: Any) -> None:
    summary = "find the hubs of an embedding search, try reductions, and advise"
    parser = add_command(commands, "audit", run, "ITEMS", summary)
    parser.add_argument("items", metavar="ITEMS", help="the vectors in the index, as in items.npy")
    add = parser.add_argument_group("inputs").add_argument
    add("--queries", metavar="FILE", help="a sample of real queries (default: the items)")
    add("--ids", dest="id_file", metavar="FILE", help="the items' names, one a line")
    add("--query-ids", metavar="FILE", help="the queries' names, one a line")
    add("--truth", metavar="FILE", help="right query and item pairs, as CSV or TREC qrels")
    add(
        "--labels",
        dest="label_file",
        metavar="FILE",
        help="instead of truth: the items' labels, one a line",
    )
    add("--query-labels", metavar="FILE", help="the queries' labels; as --labels")
    group = parser.add_argument_group("trials")
    _flags.add_k(
        group, _values.whole_number, "the length of a result list (default: 10)", default=10
    )
    group.add_argument(
        *("--reductions", "--reduction"),
        type=_values.argument(_reductions),
        metavar="NAME,...",
        help="the reductions to try, as in csls,nnn:alpha=1,centering, or none (default: those "
        "that suit the metric, tuned)",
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
    add("--points", metavar="FILE", help="write each item's count as CSV")
    add("--correction", metavar="FILE", help="save the best offset method, for hk.Correction.load")
    add("--export", metavar="FILE", help="write each item's untuned offset as .npy or .csv")
    add(
        "--export-reduction",
        choices=WITH_OFFSETS,
        help="the method for --correction and --export (default: the best)",
    )


def _reductions(text: str) -> list[str]:
    return [named_text(name, parameters) for name, parameters in named_list(text) if name]


def run(args: Namespace) -> None:
    check_outputs(args)
    if args.export is not None:
        _check_export(args)
    if args.correction is not None:
        _check_tried(args, "--correction", WITH_OFFSETS)
    with _flags.search(args) as search:
        items, queries = _read(args, "items"), _read(args, "queries")
        result = audit(
            items,
            queries,
            ids=args.id_file,
            labels=args.label_file,
            **{name: getattr(args, name) for name in _PASSED_ON},
            **search,
        )
    args.with_flags.keep(result.hubs["id"])
    write_result(
        result,
        args,
        _flags.command_line(args),
        {"hubs": args.hubs},
        points=lambda path: write_csv(with_rows(result.items), path),
        correction=lambda path: result.correction(args.export_reduction).save(path),
        export=lambda path: result.export(path, args.export_reduction),
    )


def _read(args: Namespace, role: str) -> VectorFile | None:
    if getattr(args, role) is None:
        return None
    file = VectorFile.read(role, getattr(args, role), **_flags.load_options(args))
    say(args.with_flags(file.data.notes))
    return file


def _check_export(args: Namespace) -> None:
    if Path(args.export).suffix.lower() not in (".npy", ".csv"):
        raise ValueError(f"Cannot write --export {args.export}; end the name with .npy or .csv.")
    _check_tried(args, "--export", EXPORTED)


def _check_tried(args: Namespace, flag: str, by_default: tuple[str, ...]) -> None:
    needed = [args.export_reduction] if args.export_reduction else WITH_OFFSETS
    tried = by_default if args.reductions is None else args.reductions
    if not set(needed) & {name.partition(":")[0] for name in tried}:
        raise ValueError(f"{flag} needs {' or '.join(needed)} among the --reductions.")
