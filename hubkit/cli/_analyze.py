"""`hubkit analyze`."""

from argparse import Namespace
from typing import Any

from hubkit._core import write_csv
from hubkit.analysis import DEFAULT_NEIGHBORS, survey
from hubkit.cli import _flags, _values
from hubkit.cli._parser import add_command
from hubkit.cli._writing import write_result
from hubkit.datasets import load_with_queries


def register(commands: Any) -> None:
    summary = "measure hubness, with each figure beside its chance value"
    parser = add_command(commands, "analyze", run, "SOURCE...", summary)
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help=_flags.SOURCE_HELP)
    group = parser.add_argument_group("lists")
    _flags.add_k(
        group,
        _values.k_values,
        f"10, a list 5,10, or a sweep 2:30 with both ends included (default: {DEFAULT_NEIGHBORS})",
        default=[DEFAULT_NEIGHBORS],
    )
    add = group.add_argument
    add("--queries", metavar="FILE", help="count these rows' lists, not the items' own")
    add("--query-labels", metavar="FILE", help="their labels, if not in that file; as --labels")
    add("--query-groups", metavar="COLUMN|FILE", help="their groups, needed with --groups")
    _flags.add_preparation(group, "the items")
    _flags.add_ties(group, "equally near rows")
    _flags.add_seed(group, "the ties, and the check of what they do")
    _flags.add_search(parser)
    _flags.add_reading(parser, needs_label=False)
    group = _flags.add_output(parser)
    _flags.add_hub_count(group)
    _flags.add_count(
        group,
        "--suspects",
        nargs="?",
        const=10,
        default=0,
        help="list the N points whose labels are most likely wrong (default: 10)",
    )
    add = group.add_argument
    add("--details", action="store_true", help="with several data sets or k, show every table")
    add("--points", metavar="FILE", help="write each point's counts as CSV")


def run(args: Namespace) -> None:
    with _flags.search(args) as search:
        datasets, queries = _load(args)
        result = survey(
            datasets,
            args.n_neighbors,
            queries=queries,
            suspects=args.suspects,
            reduction=args.reduction,
            **_flags.preparation(args),
            **search | {"random_state": args.random_state},
        )
    options = {name: getattr(args, name) for name in ("hubs", "suspects", "details")}
    write_result(
        result,
        args,
        _flags.command_line(args),
        options,
        points=lambda path: write_csv(result.points(), path),
    )


def _load(args: Namespace) -> tuple[Any, Any]:
    if args.queries is None:
        if args.query_labels or args.query_groups:
            raise ValueError("--query-labels and --query-groups need --queries.")
        return _flags.load_all(args, require_label=False), None
    if len(args.sources) > 1:
        raise ValueError(f"--queries goes with one file of items, not {len(args.sources)}.")
    items, queries = load_with_queries(
        args.sources[0],
        args.queries,
        args.query_labels,
        args.query_groups,
        **_flags.load_options(args),
    )
    _flags.say_read(args, items)
    return [items], queries
