"""Keeping users' text as text, wherever it is written."""

import re
from collections.abc import Iterable

from hubkit._core import printable

# An underscore inside a word is no emphasis, and a bare address would become a link.
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]|~$#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.strip("\n").split("\n")))


def shortened(values: Iterable[object], limit: int) -> list[str]:
    """Cut the middle out of long names, but keep up to thrice `limit` to tell them apart."""
    texts = [printable(value) for value in values]
    for length in range(limit, 3 * limit):
        short = [_without_middle(text, length) for text in texts]
        if len(set(short)) == len(set(texts)):
            break
    return short


def _without_middle(text: str, limit: int) -> str:
    tail = (limit - 3) // 2
    return text if len(text) <= limit else f"{text[: limit - 3 - tail]}...{text[-tail:]}"


def for_markdown(text: str) -> str:
    text = _MARKDOWN_SIGNS.sub(r"\\\g<0>", printable(text))
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
