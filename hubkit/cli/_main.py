"""Choosing the command, and turning whatever ends it into an exit status."""

import os
import sys
from collections.abc import Sequence

from hubkit._core import VERSION
from hubkit.cli import _analyze, _audit, _cache, _compare, _predict, _report
from hubkit.cli._console import console, say
from hubkit.cli._hints import FlagHints
from hubkit.cli._parser import Parser, joined_lists
from hubkit.cli._writing import guarded_outputs

_MISTAKE, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141  # the last two are 128 + the signal's number


def main(argv: Sequence[str] | None = None) -> int:
    """Run a `hubkit` command and return its exit status."""
    argv = joined_lists(list(sys.argv[1:] if argv is None else argv))
    parser = build_parser()
    command = parser.commands.get(argv[0]) if argv else None
    # A saved comparison advises what it did when it was run.
    advised = parser.commands["compare"] if argv[:1] == ["report"] else command
    with_flags = FlagHints(advised or parser, argv[1:])
    try:
        with console(with_flags):
            # Only a command's own parser lets files come both before and after options.
            args = command.parse_intermixed_args(argv[1:]) if command else parser.parse_args(argv)
            args.argv, args.with_flags = argv, with_flags
            with guarded_outputs(args):
                status = args.run(args) or 0
            sys.stdout.flush()
    except KeyboardInterrupt:
        say("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except (ValueError, OSError, MemoryError, ImportError) as error:
        say(f"error: {with_flags(_described(error))}")
        return _MISTAKE
    finally:
        _settle_output()
    return status


def build_parser() -> Parser:
    parser = Parser(
        prog="hubkit",
        description="Hubness-aware nearest-neighbour research on fast exact search.",
        epilog="Try: hubkit compare wine -k 10. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"hubkit {VERSION}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (_compare, _report, _analyze, _audit, _predict, _cache):
        module.register(commands)
    parser.commands = commands.choices
    return parser


def _described(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    lines = [line.strip() for line in str(error).split("\n")]
    return " | ".join(filter(None, lines)) or type(error).__name__


def _settle_output() -> None:
    """Python flushes these as it exits, and would report a closed pipe or a full disk again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
