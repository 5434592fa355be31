"""Checking the files that a command will write, and writing its result."""

import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from hubkit._core import write_text
from hubkit.report import render, render_page

OUTPUT_FLAGS = ("output", "predictions", "export", "correction", "points", "report")
_INPUT_FLAGS = (
    *("sources", "train", "test", "result", "items", "queries", "truth", "ids", "query_ids"),
    *("labels", "query_labels", "groups", "query_groups", "id_file", "label_file"),
)


def check_outputs(args: Namespace) -> None:
    """Refuse, before any work, a path that cannot be written or would destroy another file."""
    taken = dict.fromkeys(map(_resolved, _inputs(args)), "is an input of this command")
    for flag in OUTPUT_FLAGS:
        text = getattr(args, flag, None)
        if text is None:
            continue
        path, problem = Path(text).expanduser(), f"Cannot write --{flag} {text}:"
        if path.is_dir() or text.endswith(("/", os.sep)):
            raise ValueError(f"{problem} that is a folder; give a file name.")
        if path.exists() and not path.is_file():  # a pipe or a device
            continue
        path = path.resolve()
        if path in taken:
            raise ValueError(f"{problem} it {taken[path]}; choose another name.")
        if path.parent in taken and path.exists() and path.suffix not in (".html", ".json"):
            raise ValueError(f"{problem} it is among the input files; choose another folder.")
        taken[path] = f"is also given for --{flag}"
        if not path.parent.is_dir():
            raise ValueError(f"{problem} the folder {path.parent} does not exist; create it first.")
        try:
            tempfile.TemporaryFile(dir=path.parent).close()
        except OSError as error:
            raise ValueError(f"{problem} {error.strerror}; choose another folder.") from None


def _inputs(args: Namespace) -> Iterable[str]:
    for name in _INPUT_FLAGS:
        value = getattr(args, name, None)
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, str) and os.path.exists(_resolved(each)):
                yield each


def _resolved(text: str) -> Path:
    return Path(text).expanduser().resolve()


def write_result(
    result: Any,
    args: Namespace,
    command: str,
    options: dict[str, Any],
    **writers: Callable[[str], None],
) -> None:
    """Write the file of each flag in `writers` that was given, any page, and standard output.

    The files come first, so that a closed pipe cannot cost them; nor can a full disk cost the rest.
    """
    try:
        for flag, write in writers.items():
            if getattr(args, flag) is not None:
                write(getattr(args, flag))
        if args.report is not None:
            write_text(args.report, render_page(result, command, args.with_flags, **options))
    finally:
        sys.stdout.write(render(result, args.format, command, args.with_flags, **options))
