"""What a report says, apart from how a format writes it.

All text here is raw. Each format escapes all of it, so none can forget a user's label.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Number:
    """A formatted number. `mark` is against the baseline and `plain_mark` the plain form."""

    text: str
    is_best: bool = False
    mark: str = ""
    plain_mark: str = ""


Cell = str | Number


@dataclass(frozen=True)
class Table:
    """A table whose first `n_keys` columns name the row, and are repeated if it is split.

    In `note`, the format fills in its own signs for {best}, {up} and {down}. `footer` has rows
    that sum up the others. A page folds the tables of a `section` away together. In LaTeX, a
    `caption` replaces the title, and `label` the one that is made from it.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    n_keys: int = 1
    is_folded: bool = False
    footer: Sequence[Sequence[Cell]] = ()
    section: str = ""
    caption: str = ""
    label: str = ""

    @property
    def all_rows(self) -> list[Sequence[Cell]]:
        return [*self.rows, *self.footer]

    def numbers(self, column: int) -> list[Number]:
        return [cell for row in self.all_rows if isinstance(cell := row[column], Number)]

    def has_marks(self, column: int) -> bool:
        return any(cell.mark or cell.plain_mark for cell in self.numbers(column))

    def legend(self, best: str, up: str, down: str) -> str:
        return self.note.replace("{best}", best).replace("{up}", up).replace("{down}", down)

    def split(self, widths: Sequence[float], limit: float) -> list[list[int]]:
        """Divide the columns into parts of about equal width, each within `limit` if it can be."""
        keys = list(range(self.n_keys))
        room = limit - sum(widths[: self.n_keys])

        def distribute(room: float) -> list[list[int]]:
            parts: list[list[int]] = [[]]
            for column in range(self.n_keys, len(self.header)):
                if parts[-1] and sum(widths[c] for c in parts[-1]) + widths[column] > room:
                    parts.append([])
                parts[-1].append(column)
            return parts

        n_parts = len(distribute(room))
        while n_parts > 1 and room > 1 and len(distribute(room - 1)) == n_parts:
            room -= 1
        return [keys + part for part in distribute(room)]


@dataclass(frozen=True)
class Figure:
    """`size` is in inches."""

    caption: str
    draw: Callable[[Axes], object]
    size: tuple[float, float] = (4.8, 3.5)
    shows_caption: bool = True
    is_folded: bool = False


@dataclass(frozen=True)
class Passage:
    """A sentence or two, and the code that they introduce."""

    text: str
    code: str = ""


@dataclass
class Document:
    """`figures`, `notes`, `repeat` and `records` appear on a page, but not in plain text.

    A caption in LaTeX takes `setting_in_prose` if there is one.
    """

    title: str
    setting: str
    findings: list[str]
    tables: list[Table]
    notes: list[str] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    repeat: list[Passage] = field(default_factory=list)
    records: list[Table] = field(default_factory=list)
    advice: Passage | None = None
    setting_in_prose: str = ""


def distinct_slugs(titles: Iterable[str]) -> list[str]:
    """Titles as names that suit a file or a LaTeX label. Those that come out alike are numbered."""
    slugs: list[str] = []
    for title in titles:
        letters = unicodedata.normalize("NFKD", title.lower()).encode("ascii", "ignore").decode()
        slug = stem = "-".join(re.findall("[a-z0-9]+", letters))[:70].strip("-")
        number = 1
        while slug in slugs:
            number += 1
            slug = f"{stem}-{number}"
        slugs.append(slug)
    return slugs
