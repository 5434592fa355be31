"""A document as Markdown with pipe tables."""

import re

from hubkit.report._document import Cell, Document, Number, Table
from hubkit.report.formats._escape import for_markdown, printable_lines

ARROWS = {"+": "↑", "-": "↓", "": ""}


def to_markdown(document: Document) -> str:
    parts = [
        f"## {for_markdown(document.title)}",
        for_markdown(document.setting),
        " ".join(map(for_markdown, document.findings)),
        *map(_table, document.tables),
    ]
    if document.advice:
        code = printable_lines(document.advice.code)
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        parts += ["### Advice", for_markdown(document.advice.text)]
        parts.append(f"{fence}python\n{code}\n{fence}")
    return "\n\n".join(filter(None, parts)) + "\n"


def _table(table: Table) -> str:
    rule = ["---:" if table.numbers(place) else ":---" for place in range(len(table.header))]
    rows = [map(for_markdown, table.header), rule, *(map(_cell, row) for row in table.all_rows)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    note = for_markdown(table.legend("Bold", ARROWS["+"], ARROWS["-"]))
    return f"### {for_markdown(table.title)}\n\n{lines}\n\n{note}".rstrip()


def _cell(cell: Cell) -> str:
    if not isinstance(cell, Number):
        return for_markdown(cell)
    text = f"**{cell.text}**" if cell.is_best else cell.text
    return f"{text} {cell.mark}{ARROWS[cell.plain_mark]}".rstrip()
