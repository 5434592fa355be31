"""Counts, shares and lists, worded the same way in every message and report."""

import re
from collections.abc import Iterable

# Controls, line separators, direction overrides, and what is not Unicode text at all.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def counted(count: int, noun: str, separator: str = ",") -> str:
    """A count with its noun. `separator` goes between thousands."""
    plural = noun + "es" if noun.endswith("s") else re.sub(r"([^aeiou])y$", r"\1ie", noun) + "s"
    return f"{count:{separator}} {noun if count == 1 else plural}"


def percent(value: float) -> str:
    """A share that is shown as 0% or 100% only if it is exactly that."""
    if 0 < value < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= value < 1 else f"{value:.1%}"


def listed(names: Iterable[object], limit: int = 6) -> str:
    """Join names as a sentence would, and stop at a few."""
    words = [str(name) for name in names]
    if len(words) > limit + 1:
        words[limit:] = [f"{len(words) - limit} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(value: object) -> str:
    """A user's value as it appears in a message: short, and with no control characters."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:37] + "...")


def printable(value: object) -> str:
    """One line with no escape codes: a control character is spelt out, as in Python source."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))
