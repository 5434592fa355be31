"""Adding the running command's flag where a library message advises a keyword."""

import re
import shlex
from argparse import ArgumentParser
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
_LITERAL = rf"{_QUOTED}|True|False|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?"
# Only advice gets a flag: from one of these verbs to the end of its clause.
_VERBS = r"(?i:pass|give|use|lower|choose|check|leave|load|audit again|count them)"
_TOKENS = (
    rf"(?<!\w){_QUOTED}(?!\w)"
    rf"|(?P<verb>(?<!\S){_VERBS})(?= )|(?P<stop>[.;](?!\S)|\n)"
    rf"|(?<= )(?P<keyword>[a-z_]+)(?:=(?P<value>{_LITERAL})?|\(\))(?=[.,;]?(?!\S))(?! \(--)"
    r"|(?<= lower )(?P<lowered>[a-z_]+)(?=[.,;]?(?!\S))"
)


class FlagHints:
    """Turns "pass label='kind'" into "pass label='kind' (--label kind)".

    Users' own text is skipped: anything quoted, the files in `argv`, and names given to `keep`.
    """

    def __init__(self, parser: ArgumentParser, argv: Iterable[str] = ()) -> None:
        self._actions = {flag: a for a in parser._actions for flag in a.option_strings}
        self._names: set[str] = set()
        self.keep(_file_names(argv))

    def keep(self, names: Iterable[object]) -> None:
        """Leave these as they are where a message has them without quotes."""
        self._names.update(name for name in map(str, names) if "=" in name or "()" in name)

    def __call__(self, message: str) -> str:
        is_advice = False

        def annotated(token: re.Match[str]) -> str:
            nonlocal is_advice
            keyword = token["keyword"] or token["lowered"]
            if token["verb"] or token["stop"]:
                is_advice = bool(token["verb"])
            elif is_advice and keyword and (flag := self._flag(keyword, token["value"])):
                return f"{token[0]} ({flag})"
            return token[0]

        names = map(re.escape, sorted(self._names, key=len, reverse=True))
        return re.sub("|".join([*names, _TOKENS]), annotated, message)

    def _flag(self, keyword: str, literal: str | None) -> str | None:
        """What to type for this keyword and value, if the command has a flag for them."""
        name = keyword.replace("_", "-")
        if literal == "False" and f"--no-{name}" in self._actions:
            return f"--no-{name}"
        action = self._actions.get(f"--{name}")
        if action is None:
            return None
        flag = action.option_strings[0]
        if literal is None or (literal == "True" and action.nargs == 0):
            return flag
        if literal in ("True", "False"):
            word = "yes" if literal == "True" else "no"
            return f"{flag} {word}" if word in (action.choices or ()) else None
        value = literal[1:-1] if literal[0] in "'\"" else literal
        # A value here is never a file, but audit's --ids takes one where load's takes a column.
        return None if action.metavar == "FILE" else f"{flag} {shlex.quote(value)}"


def _file_names(argv: Iterable[str]) -> Iterator[str]:
    """What messages may call the files that a command was given, and their data sets."""
    for word in filter(None, argv):
        path = Path(word.partition("=")[2] if word.startswith("--") else word)
        with suppress(OSError, RuntimeError):  # not every word can be a path
            path = path.expanduser()
            if path.exists() and (path.name or word.startswith(".")):
                for file in path.iterdir() if path.is_dir() else [path]:
                    yield from (file.name, file.stem, Path(file.stem).stem)
