"""Flags that several commands share, and the keywords that they stand for."""

import shlex
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hubkit._core import thread_count
from hubkit.cli import _values
from hubkit.cli._console import say
from hubkit.cli._parser import Parser
from hubkit.cli._values import argument
from hubkit.datasets import Dataset, load, warning_of_unused
from hubkit.neighbors import (
    TIE_RULES,
    DaskExact,
    GraphCache,
    IndexOptions,
    resolve_backend,
    resolve_metric,
)
from hubkit.preprocessing import IMPUTATIONS, SCALINGS
from hubkit.reduction import REDUCTION_NAMES
from hubkit.report import FORMATS

_CONNECT_SECONDS = 10
SOURCE_HELP = "a file, a folder of files, openml:ID, or iris, wine, digits or breast_cancer"
_LOAD_FLAGS: dict[str, dict[str, Any]] = {
    "label": {"metavar": "COLUMN", "help": "the label (default: the class or last column)"},
    "labels": {"metavar": "FILE", "help": "labels in a file of their own, joined by id"},
    "ids": {"metavar": "COLUMN", "help": "the row names (default: recognised)"},
    "groups": {"metavar": "COLUMN|FILE", "help": "rows that belong together, as one person's do"},
    "drop": {"metavar": "COLUMNS", "help": "columns to leave out, with commas between"},
    "nominal": {"metavar": "COLUMNS", "help": "columns to read as categories"},
    "sep": {"metavar": "CHARACTER", "help": "the separator, or tab, or space"},
    "decimal": {"metavar": "MARK", "help": "the decimal mark, a point or a comma"},
    "header": {"choices": ["yes", "no"], "help": "whether a row of names comes first"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, such as cp1252"},
    "sheet": {"metavar": "SHEET", "help": "the sheet of a workbook"},
    "features": {"metavar": "NAME", "help": "the array, or the column of vectors, to use"},
    "transpose": {
        "action": "store_const",
        "const": True,
        "help": "the file has a row for each feature",
    },
}
_OPTIONAL_LABEL = {
    "metavar": "COLUMN",
    "help": "the label (default: only a column that plainly is one)",
}
# The audit has no groups, and its own --ids and --labels.
_ABOUT_ROWS = ("labels", "ids", "groups")


def given(args: Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those flags that were typed."""
    return {name: value for name in names if (value := getattr(args, name, None)) is not None}


def add_k(group: Any, convert: Any, help: str, **options: Any) -> None:
    group.add_argument(
        "-k", "--n-neighbors", type=argument(convert), metavar="K", help=help, **options
    )


def add_count(group: Any, *flags: str, help: str, **options: Any) -> None:
    group.add_argument(
        *flags, type=argument(_values.whole_number), metavar="N", help=help, **options
    )


def add_seed(group: Any, purpose: str) -> None:
    help = f"seeds {purpose} (default: 0)"
    add_count(group, "--seed", "--random-state", dest="random_state", default=0, help=help)


def add_preparation(group: Any, source: str) -> None:
    group.add_argument(
        "--scale", choices=[*SCALINGS, "none"], help=f"scale features, as fitted on {source}"
    )
    group.add_argument(
        "--impute",
        choices=[*IMPUTATIONS, "none"],
        default="mean",
        help=f"fill missing values from {source} (default: mean)",
    )
    group.add_argument(
        "--reduction",
        type=argument(_values.reduction),
        metavar="NAME[:KEY=VALUE,...]",
        help=f"re-rank neighbours by one of {', '.join(REDUCTION_NAMES)}, or by MODULE:CLASS",
    )


def preparation(args: Namespace) -> dict[str, Any]:
    is_precomputed = resolve_metric(args.metric).is_precomputed
    if is_precomputed and args.scale in SCALINGS:
        raise ValueError("--scale changes features, but precomputed gives distances; drop it.")
    steps = {"scale": args.scale, "impute": args.impute}
    if is_precomputed:
        steps["impute"] = "none"  # a column's mean is no stand-in for a missing distance
    return {key: None if value == "none" else value for key, value in steps.items()}


def add_search(
    parser: ArgumentParser, metric: str = "manhattan", *, precomputed: bool = True
) -> None:
    group = parser.add_argument_group("search")
    group.add_argument(
        "--metric",
        type=argument(_values.metric),
        default=metric,
        metavar="NAME",
        help="manhattan, euclidean, cosine, chebyshev, minkowski:p=P, inner_product, heom, "
        "gower[:weights=[W,...]], hvdm, dtw[:radius=STEPS|inf,power=P]"
        f"{', precomputed' if precomputed else ''} or a SciPy name (default: {metric})",
    )
    group.add_argument(
        "--backend",
        type=argument(_values.backend),
        default="exact",
        metavar="NAME[:KEY=VALUE,...]",
        help="exact (default), or the approximate faiss, hnswlib or pynndescent, as in "
        "faiss:M=16,ef=40 or faiss:target_recall=0.99",
    )
    _add_resources(group)


def add_ties(group: Any, what: str) -> None:
    group.add_argument(
        "--ties",
        choices=TIE_RULES,
        default="first",
        help=f"whether {what} go to the first, or are drawn by --seed (default: first)",
    )


def _add_resources(group: Any) -> None:
    group.add_argument("--cache", metavar="DIR", help="keep graphs here, not in the user cache")
    group.add_argument("--no-cache", action="store_true", help="keep nothing on disk")
    group.add_argument("-j", "--n-jobs", type=int, metavar="N", help="threads (default: all cores)")
    group.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")


def disk_cache(directory: str | None) -> GraphCache:
    if directory is not None and (not directory or Path(directory).expanduser().is_file()):
        raise ValueError(f"--cache takes a folder, which {directory!r} is not.")
    return GraphCache(directory)


@contextmanager
def search(args: Namespace, *, takes_client: bool = False) -> Iterator[dict[str, Any]]:
    """Yield the search keywords, connected to the scheduler if there is one."""
    if args.no_cache and args.cache:
        raise ValueError("--cache and --no-cache contradict each other; give one.")
    thread_count(args.n_jobs)
    keywords = IndexOptions.held_by(args).keywords()
    keywords["cache"] = False if args.no_cache else disk_cache(args.cache)
    if args.scheduler is None:
        yield keywords
        return
    if not takes_client and not resolve_backend(args.backend).is_exact:
        raise ValueError("--scheduler spreads exact search only; drop it or --backend.")
    with _client(args.scheduler) as client:
        yield keywords | ({"client": client} if takes_client else {"backend": DaskExact(client)})


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            '--scheduler needs the extra hubkit[dask]; run pip install "dask[distributed]".'
        ) from None
    if not address:  # Dask would start a cluster of its own
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786.")
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(f"No Dask scheduler answers at {address} ({error}); check it.") from None


def add_progress(group: Any) -> None:
    group.add_argument(
        "--progress",
        action=BooleanOptionalAction,
        help="show progress on standard error (default: if that is a terminal)",
    )


def add_output(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("output")
    group.add_argument(
        "--format",
        choices=[name for name in FORMATS if name != "html"],
        default="table",
        help="of standard output (default: table)",
    )
    group.add_argument("--report", metavar="FILE", help="also write one self-contained HTML page")
    group.add_argument("--figures", metavar="DIR", help="also write each figure there, as PDF")
    return group


def add_hub_count(group: Any) -> None:
    add_count(group, "--hubs", default=10, help="how many hubs to list (default: 10)")


def command_line(args: Namespace) -> str:
    """The command as typed, less the flags that only say where it runs and what it writes."""
    incidental = Parser(add_help=False)
    _add_resources(incidental)
    add_progress(incidental)
    for flag in ("format", *args.outputs):
        incidental.add_argument(f"--{flag}")
    return shlex.join(["hubkit", *incidental.parse_known_args(args.argv)[1]])


def add_reading(
    parser: ArgumentParser, *, needs_label: bool = True, about_rows: bool = True
) -> Any:
    group = parser.add_argument_group(
        "reading files", "A column is a name or a position from 1. These override the guesses."
    )
    flags = _LOAD_FLAGS if needs_label else {**_LOAD_FLAGS, "label": _OPTIONAL_LABEL}
    for name, options in flags.items():
        if about_rows or name not in _ABOUT_ROWS:
            group.add_argument(f"--{name}", **options)
    off: dict[str, Any] = {"action": "store_const", "const": False}
    group.add_argument("--no-ids", dest="ids", help="no column is row names", **off)
    if not needs_label:
        group.add_argument("--no-label", dest="label", help="no column is a label", **off)
    return group


def load_options(args: Namespace) -> dict[str, Any]:
    """The keywords of `load` whose flags were given."""
    return given(args, _LOAD_FLAGS)


def load_all(args: Namespace, **options: Any) -> list[Dataset]:
    """Read every source, or report every one that is at fault."""
    datasets, faults = [], []
    with warning_of_unused(load_options(args)):
        for source in args.sources:
            try:
                found = load(source, **load_options(args), **options)
                datasets += found if isinstance(found, list) else [found]
            except (ValueError, OSError) as error:
                faults.append(str(error))
        if faults:
            raise ValueError("\n".join(faults))
    for data in datasets:
        say_read(args, data)
    return datasets


def say_read(args: Namespace, data: Dataset) -> None:
    """Say what was read, and name the metrics that suit nominal columns and gaps."""
    metric, found = resolve_metric(args.metric), ["nominal features"] if data.nominal else []
    if (
        type(data.X) is np.ndarray
        and data.X.ndim == 2
        and data.X.dtype.kind == "f"
        and np.isnan(data.X.min())
    ):
        found.append("missing values")
    notes = args.with_flags(data.notes)
    if found and not (metric.converts_input or metric.is_precomputed):
        notes += f"; --metric heom, gower or hvdm takes {' and '.join(found)} as they are"
    say(notes)
