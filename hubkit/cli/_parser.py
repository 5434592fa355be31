"""An argument parser whose errors take one line."""

import argparse
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

from sklearn.metrics import get_scorer_names

from hubkit._core import warn
from hubkit.cli._values import CLASS_REFERENCE
from hubkit.cli._writing import OUTPUT_FLAGS
from hubkit.evaluation import SCORE_NAMES
from hubkit.learn import METHODS, REGRESSORS
from hubkit.reduction import REDUCTION_NAMES

_LIST_FLAGS: dict[str, Collection[str]] = {
    "--methods": (*METHODS, *REGRESSORS),
    "--scoring": (*SCORE_NAMES, *get_scorer_names()),
    "--reductions": (*REDUCTION_NAMES, "centering"),
}


class Parser(argparse.ArgumentParser):
    """A prefix of a flag is refused: once people relied on it, a new flag could break them."""

    commands: Mapping[str, argparse.ArgumentParser]

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message}; see {self.prog} --help.")


class _StoreOnce(argparse.Action):
    """Stores a flag's value, where argparse would silently drop an earlier one, and lists files."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        typed = vars(namespace).setdefault("typed_flags", set())
        is_output = self.dest in OUTPUT_FLAGS and self.metavar in ("FILE", "DIR")
        is_input = not is_output and (not option_string or "FILE" in str(self.metavar))
        if is_output:
            namespace.outputs = namespace.outputs | {self.dest: values}
        elif is_input:
            namespace.inputs = namespace.inputs + (values if isinstance(values, list) else [values])
        if option_string and self.dest in typed:
            if is_input:
                parser.error(f"{option_string} is given more than once, but takes one file")
            warn(f"{option_string} is given more than once; only the last is used.")
        typed.add(self.dest)
        setattr(namespace, self.dest, values)


def add_command(
    commands: Any,
    name: str,
    run: Callable[[argparse.Namespace], int | None],
    usage: str,
    summary: str,
) -> Parser:
    description = f"{summary[0].upper()}{summary[1:]}."
    parser: Parser = commands.add_parser(
        name, help=summary, description=description, usage=f"%(prog)s {usage} [options]"
    )
    parser.register("action", None, _StoreOnce)
    parser.set_defaults(run=run, inputs=[], outputs={})
    return parser


def joined_lists(argv: list[str]) -> list[str]:
    """Read `--methods knn hiknn` as `--methods knn,hiknn`.

    With argparse's own lists, a file name that followed would be taken for a method.
    """
    joined: list[str] = []
    for word in argv:
        flag = joined[-2] if len(joined) > 1 else ""
        is_name = word.partition(":")[0].partition(",")[0].lower() in _LIST_FLAGS.get(flag, ())
        is_k = flag in ("-k", "--n-neighbors") and word.isdecimal()
        is_class = flag == "--methods" and re.match(CLASS_REFERENCE, word)
        if (is_name or is_k or is_class) and not os.path.exists(word):
            joined[-1] += f",{word}"
        else:
            joined.append(word)
    return joined
