"""The flags of `hubkit.load`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from hubkit.cli._console import say
from hubkit.cli._flags import given
from hubkit.datasets import Dataset, load

SOURCE_HELP = "a file, a folder of files, openml:ID, or iris, wine, digits or breast_cancer"
_FLAGS: dict[str, dict[str, Any]] = {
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
    "features": {"metavar": "NAME", "help": "the matrix in a .mat or .npz file"},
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


def add_reading(
    parser: ArgumentParser, *, needs_label: bool = True, about_rows: bool = True
) -> Any:
    group = parser.add_argument_group(
        "reading files", "A column is a name or a position from 1. These override the guesses."
    )
    flags = _FLAGS if needs_label else {**_FLAGS, "label": _OPTIONAL_LABEL}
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
    return given(args, _FLAGS)


def load_all(args: Namespace, **options: Any) -> list[Dataset]:
    """Read every source, or report every one that is at fault."""
    datasets, faults = [], []
    for source in args.sources:
        try:
            found = load(source, **load_options(args), **options)
            datasets += found if isinstance(found, list) else [found]
        except (ValueError, OSError) as error:
            faults.append(str(error))
    if faults:
        raise ValueError("\n".join(faults))
    for data in datasets:
        say(args.with_flags(data.notes))
    return datasets
