"""Checking the files that a command will write, and writing its result."""

import os
import stat
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from hubkit._core import is_stream, write_text
from hubkit.report import render, render_page, write_figures

# Where one of these takes a FILE or a DIR, the parser lists it in `args.outputs`.
OUTPUT_FLAGS = ("output", "predictions", "export", "correction", "points", "report", "figures")
_FIGURE_SUFFIXES = (".pdf", ".png", ".svg")

FileId = tuple[int, int]  # the device and inode, which every name of a file shares
# The files that the running command will replace, each with the message for reading it.
_unreadable: dict[FileId, str] = {}


@contextmanager
def guarded_outputs(args: Namespace) -> Iterator[None]:
    """Check the outputs, and then refuse to read any of them, however a reader comes by it."""
    check_outputs(args)
    for flag, text in args.outputs.items():
        files = [path := Path(text).expanduser()]
        if path.is_dir():
            files = [file for file in path.iterdir() if file.suffix in _FIGURE_SUFFIXES]
        message = f"Cannot write --{flag} {text}: it is among the input files; choose another name."
        _unreadable.update(dict.fromkeys(filter(None, map(_file_id, files)), message))
    if _unreadable:
        _watch_reading()
    try:
        yield
    finally:
        _unreadable.clear()


@cache  # a hook cannot be removed, so there is one for all commands
def _watch_reading() -> None:
    def refuse_outputs(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and _unreadable:
            path, _, flags = arguments
            is_read = not isinstance(path, int) and not flags & os.O_WRONLY
            if is_read and (file := _file_id(path)) in _unreadable:
                raise PermissionError(_unreadable[file])

    sys.addaudithook(refuse_outputs)


def _file_id(path: str | Path | int) -> FileId | None:
    """None for anything but a plain file."""
    with suppress(OSError):
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and status.st_ino:  # some network drives have no inodes
            return status.st_dev, status.st_ino
    return None


def check_outputs(args: Namespace) -> None:
    """Refuse, before any work, a path that cannot be written or would destroy another file."""
    inputs = [Path(os.path.expanduser(text)) for text in args.inputs]
    taken = {
        _identity(path): "is an input of this command" for path in inputs if os.path.isfile(path)
    }
    for flag, text in args.outputs.items():
        path, problem = Path(os.path.expanduser(text)), f"Cannot write --{flag} {text}:"
        if (identity := _identity(path)) in taken:
            raise ValueError(f"{problem} it {taken[identity]}; choose another name.")
        try:
            with suppress(FileNotFoundError):
                path.stat()  # fails for a name that is too long
            if flag == "figures":
                _check_folder(path)
            elif path.is_dir() or text.endswith(("/", os.sep)):
                raise ValueError("that is a folder; give a file name.")
            elif is_stream(path):
                path.stat()  # fails for a descriptor that is not open
                continue
            elif identity in (_file_id(1), _file_id(2)):
                raise ValueError("what is printed is redirected to it too; choose another name.")
            elif not (folder := path.resolve().parent).is_dir():
                raise ValueError(f"the folder {folder} does not exist; create it first.")
            else:
                tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise ValueError(f"{problem} {error.strerror}; choose another path.") from None
        except ValueError as error:
            raise ValueError(f"{problem} {error}") from None
        taken[identity] = f"is also given for --{flag}"


def _identity(path: Path) -> FileId | str:
    return _file_id(path) or os.path.realpath(path)


def _check_folder(path: Path) -> None:
    """It is made when it is written to, with its parents."""
    existing = next(each for each in (path, *path.absolute().parents) if each.exists())
    if not existing.is_dir():
        raise ValueError("that is a file; give a folder.")
    with tempfile.TemporaryDirectory(dir=existing) as trial:
        for name in path.absolute().relative_to(existing.absolute()).parts:
            Path(trial, name).mkdir(exist_ok=True)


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
        if args.figures is not None:
            write_figures(result, args.figures, **options)
    finally:
        sys.stdout.write(render(result, args.format, command, args.with_flags, **options))
