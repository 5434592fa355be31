"""Finding the header and the first row of data among a file's first rows."""

import re
from dataclasses import dataclass, field

from hubkit._core import counted
from hubkit.datasets.text._dialect import Row
from hubkit.datasets.text._sample import Sample, filled_length, has_label_name

_SPELLING_MATTERS = re.compile(r"(?:0[0-9]+|[0-9]{16,})\s*")


@dataclass
class Layout:
    width: int  # without the empty columns that trailing separators make
    padded_width: int
    first_line: int
    names: list[str] | None
    verbatim: list[int]  # columns of words or codes
    notes: list[str] = field(default_factory=list)


def find_layout(
    rows: list[Row], decimal: str, header: bool | None, *, transpose: bool, is_spaced: bool
) -> Layout:
    """`is_spaced` says that spaces separate cells, so that a title has many cells too."""
    sample = Sample(rows, decimal)
    n_rows = len(rows)
    data = next((at for at in range(n_rows) if sample.is_data(at)), n_rows)
    above = range(data if data < n_rows else max(1, n_rows // 2))
    wordy = [at for at in above if sample.could_name_columns(at)]
    fitting = [at for at in wordy if sample.names(at) is not None]

    def merit(at: int) -> tuple[bool, int, int]:
        names = [name for name in sample.names(at) or [] if name]
        is_plain = not any(name[0] in "([" for name in names)  # not a row of units
        if transpose:  # a row of labels may follow
            return True, len(set(names[-(sample.width - 1) :])), -at
        return has_label_name(names), len(set(names)) * is_plain, at if sample.numeric else -at

    chosen = max(fitting, key=merit) if fitting and header is not False else None
    if chosen is None and header:
        chosen = next((at for at in range(n_rows) if sample.names(at) is not None), None)
    if chosen is None and header is None and wordy and not is_spaced:
        _refuse_misfit(sample, wordy[-1])
    if chosen is not None:
        start, titles = chosen + 1, chosen
    else:
        # A first row that is short, or has a stray word, is a fault and not a title.
        faulty = (at for at in above if sample.is_faulty_data(at) or at in fitting)
        start = titles = next(faulty, data if data < n_rows else 0)
    notes = [f"skipped {counted(titles, 'line')} above the table"] if titles else []
    if header is None:
        notes.append("no header" if chosen is None else f"header on line {sample.lines[chosen]}")
    return Layout(
        sample.width,
        sample.padded_width,
        sample.lines[start] if start < n_rows else sample.lines[-1] + 1,
        None if chosen is None else sample.names(chosen),
        sample.textual + [j for j in sample.numeric if _has_codes(sample.rows[start:], j)],
        notes,
    )


def _refuse_misfit(sample: Sample, at: int) -> None:
    if len(sample.rows[at]) > 2 and not sample.rows[at][0].startswith(("#", "%")):
        raise ValueError(
            f"line {sample.lines[at]} has {counted(filled_length(sample.rows[at]), 'name')} but "
            f"the rows have {counted(sample.width, 'value')}; correct it, or if it is a title pass "
            "header=False."
        )


def _has_codes(rows: list[list[str]], column: int) -> bool:
    return any(_SPELLING_MATTERS.fullmatch(row[column]) for row in rows if column < len(row))
