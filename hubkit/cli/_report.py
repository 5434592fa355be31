"""`hubkit report`, which shows a saved comparison again, and the file that it reads."""

import json
import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from functools import partial
from pathlib import Path
from typing import Any

from hubkit._core import PathLike, warn, write_csv, write_text
from hubkit.cli import _flags
from hubkit.cli._parser import add_command
from hubkit.cli._writing import write_result
from hubkit.evaluation import CORRECTIONS, Comparison
from hubkit.report import ComparisonView


def register(commands: Any) -> None:
    summary = "show a saved comparison again, without recomputing it"
    parser = add_command(commands, "report", run, "RESULT", summary)
    parser.add_argument("result", metavar="RESULT", help="a file from hubkit compare --output")
    add_presentation(parser)


def add_presentation(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("statistics").add_argument
    add("--alpha", type=float, metavar="LEVEL", help="of the marks and intervals (default: 0.05)")
    add("--correction", choices=CORRECTIONS, help="for the number of tests (default: holm)")
    add(
        "--baseline",
        metavar="METHOD",
        help="what the others are tested against (default: the better of knn and dw-knn)",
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
    group = _flags.add_output(parser)
    add = group.add_argument
    add("--details", action=BooleanOptionalAction, help="show every interval and p-value")
    add("--digits", type=int, metavar="N", help="decimals of a percentage (default: 1)")
    add("--predictions", metavar="FILE", help="write the out-of-fold predictions as CSV")
    return group


def run(args: Namespace) -> None:
    result, command, saved = load_run(args.result)
    if (args.predictions or args.confusion) and result.predictions is None:
        raise ValueError(f"{args.result} has no predictions; compare with --keep-predictions.")
    options = {name: saved[name] for name in ComparisonView.OPTIONS if name in saved}
    given = _flags.given(args, ComparisonView.OPTIONS)
    # The last of a repeated flag counts, so this command gives what is shown now.
    command = command and " ".join([command, *map(_as_flag, given.items())])
    options |= given
    ComparisonView(result, **options)  # refuses a bad option before anything is written
    for note in result.notes:
        warn(note)
    write_result(result, args, command, options, predictions=partial(write_csv, result.predictions))


def _as_flag(option: tuple[str, Any]) -> str:
    name, value = option[0].replace("_", "-"), option[1]
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return shlex.join([f"--{name}", str(value)])


def save_run(result: Comparison, command: str, options: dict[str, Any], path: PathLike) -> None:
    """Write what `Comparison.save` does, and one more key, which `Comparison.load` ignores."""
    document = json.loads(result.to_json())
    document["invocation"] = {"command": command, "report": options}
    write_text(path, f"{json.dumps(document)}\n")


def load_run(path: PathLike) -> tuple[Comparison, str, dict[str, Any]]:
    """Return the comparison, and the command and report options if it has any."""
    result = Comparison.load(path)
    match json.loads(Path(path).expanduser().read_bytes()).get("invocation"):
        case {"command": str(command), "report": dict(options)}:
            return result, command, options
    return result, "", {}
