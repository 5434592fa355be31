"""`hubkit report`, which shows a saved comparison again, and the file that it reads."""

import json
import re
import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from hubkit._core import PathLike, listed, warn, write_csv, write_text
from hubkit.cli import _flags
from hubkit.cli._parser import add_command
from hubkit.cli._writing import write_result
from hubkit.evaluation import CORRECTIONS, Comparison
from hubkit.report import FOOTERS, TABLES, ComparisonView

# These ask for one table on one occasion, so a saved run does not keep them.
_OF_ONE_TABLE = ("table", "caption", "table_label")


def register(commands: Any) -> None:
    summary = "show saved comparisons again, or part of them, without recomputing anything"
    parser = add_command(commands, "report", run, "RESULT...", summary)
    parser.add_argument(
        "result",
        nargs="+",
        metavar="RESULT",
        help="a file from hubkit compare --output; several on the same folds are merged",
    )
    add = parser.add_argument_group("selection").add_argument
    add("--datasets", metavar="NAME,...", help="only these data sets, in this order")
    add("--methods", metavar="NAME,...", help="only these methods, in this order")
    add_presentation(parser).add_argument(
        "--output", metavar="FILE", help="save the merged or selected run as JSON"
    )


def add_presentation(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("statistics").add_argument
    add("--alpha", type=float, metavar="LEVEL", help="of the marks and intervals (default: 0.05)")
    add("--correction", choices=CORRECTIONS, help="for the number of tests (default: holm)")
    add(
        "--baseline",
        metavar="METHOD",
        help="what the others are tested against (default: the better of knn and dw-knn)",
    )
    add(
        "--control",
        metavar="METHOD",
        help="test only this method against the rest, and correct for those tests alone",
    )
    add("--score", metavar="NAME", help="show only this one of the scores")
    add(
        "--rope",
        type=float,
        metavar="WIDTH",
        help="add the Bayesian test, with differences up to this counted as equal, as in 0.01",
    )
    add(
        "--at-k",
        type=int,
        metavar="K",
        help="the k of a sweep for ranks and confusion matrices (default: the largest)",
    )
    add("--confusion", action=BooleanOptionalAction, help="show confusion matrices")
    add = parser.add_argument_group("a paper's table").add_argument
    add("--table", choices=TABLES, help="show only this table, of the first score or --score")
    add("--caption", metavar="TEXT", help="the first sentence of its caption in LaTeX")
    add("--table-label", metavar="KEY", help="its label in LaTeX, as in tab:results")
    add("--deviations", action=BooleanOptionalAction, help="add the folds' standard deviations")
    add("--footer", choices=FOOTERS, help="a last row over the data sets (with --table: ranks)")
    group = _flags.add_output(parser)
    add = group.add_argument
    add("--details", action=BooleanOptionalAction, help="show every interval and p-value")
    add("--digits", type=int, metavar="N", help="decimals of a percentage (default: 1)")
    add("--predictions", metavar="FILE", help="write the out-of-fold predictions as CSV")
    return group


def run(args: Namespace) -> None:
    check_run_name(args.output)
    result, command, saved = _combined_run(args)
    if (args.predictions or args.confusion) and result.predictions is None:
        raise ValueError(
            f"{listed(args.result)} has no predictions; compare with --keep-predictions."
        )
    options = {name: saved[name] for name in ComparisonView.OPTIONS if name in saved}
    given = _flags.given(args, ComparisonView.OPTIONS)
    # The last of a repeated flag counts, so this command gives what is shown now.
    command = command and " ".join([command, *map(_as_flag, given.items())])
    options |= given
    ComparisonView(result, **options)  # refuses a bad option before anything is written
    for note in result.notes:
        warn(note)
    write_result(
        result,
        args,
        command,
        options,
        output=partial(save_run, result, command, options),
        predictions=partial(write_csv, result.predictions),
    )


def _combined_run(args: Namespace) -> tuple[Comparison, str, dict[str, Any]]:
    """As `load_run`. No saved command repeats a merged or selected run, but its call does."""
    runs = [load_run(path) for path in args.result]
    result, command, options = runs[0]
    if len(runs) > 1:
        result, command = Comparison.merge([run[0] for run in runs]), ""
    if args.datasets is not None or args.methods is not None:
        datasets = _names(args.datasets, result.datasets["dataset"].tolist())
        result, command = result.select(datasets, _names(args.methods, result.methods)), ""
    left: dict[str, Any] = dict.fromkeys(("baseline", "control"), result.methods)
    left |= {"score": result.score_names, "at_k": set(result.scores["k"].dropna())}
    left["confusion"] = [False, result.predictions is not None]
    return result, command, {k: v for k, v in options.items() if k not in left or v in left[k]}


def _names(text: str | None, known: Collection[str]) -> list[str] | None:
    """Split at the commas that are no part of a known name, such as SVC:C=10,gamma=auto."""
    if text is None:
        return None
    whole = "".join(f"{re.escape(name)}(?=,|$)|" for name in sorted(known, key=len, reverse=True))
    return re.findall(rf"\s*({whole}[^,]+)", text)


def _as_flag(option: tuple[str, Any]) -> str:
    name, value = option[0].replace("_", "-"), option[1]
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return shlex.join([f"--{name}", str(value)])


def check_run_name(path: str | None) -> None:
    if path and Path(path).suffix.lower() in (".csv", ".tex", ".md", ".html"):
        raise ValueError(
            f"--output saves the run as JSON, not as {Path(path).suffix}; for a table use "
            "--format and redirect it with >, and for a page use --report."
        )


def save_run(result: Comparison, command: str, options: dict[str, Any], path: PathLike) -> None:
    """Write what `Comparison.save` does, and one more key, which `Comparison.load` ignores."""
    document = json.loads(result.to_json())
    kept = {name: value for name, value in options.items() if name not in _OF_ONE_TABLE}
    document["invocation"] = {"command": command, "report": kept}
    write_text(path, f"{json.dumps(document)}\n")


def load_run(path: PathLike) -> tuple[Comparison, str, dict[str, Any]]:
    """Return the comparison, and the command and report options if it has any."""
    result = Comparison.load(path)
    match json.loads(Path(path).expanduser().read_bytes()).get("invocation"):
        case {"command": str(command), "report": dict(options)}:
            return result, command, options
    return result, "", {}
