"""The options of `load`, checked once."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from hubkit._core import PathLike, warn

Column = str | int
SPACES = " "  # as a separator: any run of spaces and tabs

_SEPARATOR_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "space": SPACES,
    "whitespace": SPACES,
    "\\s+": SPACES,
    "comma": ",",
    "semicolon": ";",
}
# The options that only some formats have, and what each is for.
_APPLIES_TO = {
    "sep": "text tables",
    "decimal": "text tables and workbooks",
    "header": "text tables and workbooks",
    "encoding": "text files",
    "sheet": "workbooks",
    "features": "named arrays and columns of vectors",
    "transpose": "files",
}
_used: ContextVar[set[str] | None] = ContextVar("used_options", default=None)


def mark_used(*options: str) -> None:
    """A reader says which options of `_APPLIES_TO` it follows."""
    if (used := _used.get()) is not None:
        used.update(options)


@contextmanager
def warning_of_unused(options: Mapping[str, object]) -> Iterator[None]:
    """Warn of each option that no file read in the outermost such block has a use for."""
    if _used.get() is not None:
        yield
        return
    used = set() if options.get("transpose") else {"transpose"}
    token = _used.set(used)
    try:
        yield
    finally:
        _used.reset(token)
    for name, files in _APPLIES_TO.items():
        if options.get(name) is not None and name not in used:
            warn(f"{name}= applies to none of the files, as it is for {files}; leave out {name}=.")


@dataclass
class LoadOptions:
    """See `load` for each meaning."""

    label: Column | None = None
    require_label: bool = True
    ids: Column | None = None
    groups: Column | PathLike | None = None
    drop: Column | Sequence[Column] | None = None
    nominal: Column | Sequence[Column] | None = None
    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: Column | None = None
    features: str | None = None
    transpose: bool = False
    labels: PathLike | None = None
    # Set for a file of labels, where any column may hold the ids.
    spells_all = False

    def __post_init__(self) -> None:
        if self.sep is not None:
            self.sep = _SEPARATOR_NAMES.get(self.sep, self.sep)
            if not isinstance(self.sep, str) or len(self.sep) != 1 or self.sep in '"\r\n':
                raise ValueError(f"sep must be one character, 'tab' or 'space'; got {self.sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ','; got {self.decimal!r}.")
        if self.header in ("yes", "no"):
            self.header = self.header == "yes"
        # pandas' header=0 means the opposite of False.
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header must be True or False (yes or no); got {self.header!r}.")
        if self.encoding is not None:
            try:
                codecs.lookup(self.encoding)
            except LookupError:
                raise ValueError(
                    f"encoding {self.encoding!r} is unknown; try utf-8, cp1252 or utf-16."
                ) from None
