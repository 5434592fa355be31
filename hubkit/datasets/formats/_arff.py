"""Weka's ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import counted, listed, quoted
from hubkit.datasets._open import text_blocks
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import LABEL_NAMES, RawTable
from hubkit.datasets.text._cells import NO_VALUE, clean, is_missing, parse_cells, to_number

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_UNQUOTED_NAME = re.compile(r"(.*?)\s*(\{.*|\b(?:real|numeric|integer)\s*(?:\[.*)?)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)\s*((?:[0-9]+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)")
_SPACED_FIELD = re.compile(rf"{_QUOTED}|\S+")
_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_WEIGHT = re.compile(r"(?:,|(?<=\}))\s*\{\s*[-+.0-9eE]+\s*\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(head: list[str], options: LoadOptions) -> bool:
    first = next((line for line in map(clean, head) if line and line[0] not in "%#"), "%")
    return first.lower().startswith(("@relation", "@attribute")) or (
        first == "%" and head[0].startswith("%")
    )


def read_arff(stream: IO[str]) -> Iterator[RawTable]:
    header, string_columns, first_line = _read_header(stream)
    for start, text in text_blocks(stream, first_line):
        lines = enumerate(map(_without_comment, text.split("\n")), start)
        if rows := [(number, line) for number, line in lines if line]:
            yield _read_rows(rows, header, string_columns)


def _without_comment(line: str) -> str:
    return clean(_COMMENT.sub(lambda match: match[1] or "", line) if "%" in line else line)


def _unquote(field: str) -> str:
    field = clean(field)
    if len(field) > 1 and field[0] == field[-1] and field[0] in "'\"":
        return clean(re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), field[1:-1]))
    return field


def _fields(text: str) -> list[str]:
    """Split at commas. Quotes stay on, since '?' is a value and ? is none."""
    return _FIELD.findall(" " + text) if "'" in text or '"' in text else text.split(",")


def _read_header(stream: IO[str]) -> tuple[RawTable, list[int], int]:
    names: list[str] = []
    string_columns: list[int] = []
    lists: dict[str, list[str]] = {}
    header = RawTable(None, names=names)
    for number, line in enumerate(map(_without_comment, iter(stream.readline, "")), 1):
        keyword, *rest = line.split(None, 1) or [""]
        keyword = keyword.lower()
        if keyword == "@data" and names:
            _apply_lists(header, lists)
            return header, string_columns, number + 1
        if keyword in ("@inputs", "@input", "@outputs", "@output"):
            lists[keyword.rstrip("s")] = [_unquote(name) for name in _fields("".join(rest))]
        elif match := _ATTRIBUTE.fullmatch(line):
            name, kind = _unquote(match[1]), match[2]
            if not re.match("(?i)string|date", kind) and (more := _UNQUOTED_NAME.fullmatch(kind)):
                name, kind = f"{name} {more[1]}".strip(), more[2]
            if kind.startswith("{") and kind.endswith("}"):
                values = [_unquote(field) for field in _fields(kind[1:-1]) if clean(field)]
                header.declared[len(names)] = list(dict.fromkeys(values))
            elif re.match("(?i)string|date", kind):
                string_columns.append(len(names))
                if kind.lower().startswith("date"):
                    header.not_features.append(len(names))
            elif not re.match("(?i)real|numeric|integer", kind):
                raise ValueError(
                    f"line {number}: the type {quoted(kind)} cannot be read; "
                    "use numeric, {a, b}, string or date."
                )
            names.append(name)
        elif keyword not in ("", "@relation") and keyword[0] != "#":
            raise ValueError(f"line {number}: expected @attribute or @data, found {quoted(line)}.")
    raise ValueError("there is no @data line.")


def _apply_lists(header: RawTable, lists: dict[str, list[str]]) -> None:
    """Find the class attribute, and the attributes that KEEL lists as neither input nor output."""
    names = header.names or []
    header.numbers = np.empty((0, len(names)))
    positions = {name.casefold(): j for j, name in enumerate(names)}
    positions |= {name: j for j, name in enumerate(names)}
    columns = {}
    for keyword, members in lists.items():
        members = [part for m in members for part in ([m] if m in positions else m.split())]
        if unknown := [m for m in members if m not in positions and m.casefold() not in positions]:
            raise ValueError(f"{keyword}s names {quoted(unknown[0])}, which is not an attribute.")
        columns[keyword] = [positions.get(m, positions[m.casefold()]) for m in members]
    outputs = columns.get("@output", [])
    if outputs:
        header.label = outputs[0]
        used = set(columns.get("@input") or range(len(names))) - set(outputs[1:]) | {outputs[0]}
        header.not_features += [j for j in range(len(names)) if j not in used]
    elif "@@class@@" in names:  # as Weka names it when it reads a folder of texts
        header.label = names.index("@@class@@")
    elif len(names) - 1 in header.declared:
        # Among word counts, a numeric attribute called "class" is just a word.
        named = [j for j in header.declared if names[j].casefold() in LABEL_NAMES]
        header.label = None if named else len(names) - 1


def _read_rows(
    rows: list[tuple[int, str]], header: RawTable, string_columns: list[int]
) -> RawTable:
    """Every stored cell goes into one flat list, whether its row is dense or sparse."""
    width, is_sparse, notes = header.width, False, []
    cells: list[str] = []
    columns: list[int] = []
    starts = [0]
    for number, line in rows:
        if line.endswith("}") and (weight := _WEIGHT.search(line)):
            line, notes = line[: weight.start()].rstrip(), ["row weights ignored"]
        if line.startswith("{"):
            is_sparse = True
            positions, fields = _sparse_row(number, line, width)
            columns += positions
        else:
            fields = _fields(line) if "," in line else _SPACED_FIELD.findall(line)
            if len(fields) == width + 1 and not clean(fields[-1]):
                del fields[-1]
            if len(fields) != width:
                raise ValueError(
                    f"line {number} has {counted(len(fields), 'value')} for "
                    f"{counted(width, 'attribute')}; correct or remove it."
                )
            columns += range(width)
        cells += fields
        starts.append(len(cells))
    table = replace(header, lines=np.array([number for number, _ in rows]), text={}, notes=notes)
    row_of = np.repeat(np.arange(len(rows)), np.diff(starts))
    values = _values(table, np.array(cells, object), row_of, np.array(columns, int), string_columns)
    if is_sparse:
        table.numbers = sparse.csr_matrix((values, columns, starts), shape=(len(rows), width))
        table.numbers.sort_indices()
    else:
        table.numbers = values.reshape(-1, width)
    return table


def _sparse_row(number: int, line: str, width: int) -> tuple[list[int], list[str]]:
    pairs = [field.split(None, 1) for field in _fields(line[1:-1]) if field.strip()]
    if line.endswith("}") and all(len(pair) == 2 and pair[0].isdecimal() for pair in pairs):
        positions = [int(pair[0]) for pair in pairs]
        if len(set(positions)) == len(positions) and max(positions, default=0) < width:
            return positions, [pair[1] for pair in pairs]
    raise ValueError(
        f"line {number} is not a row such as {{0 1.5, 3 yes}} with distinct indices "
        f"below {width}; correct or remove it."
    )


def _values(
    table: RawTable,
    cells: NDArray[Any],
    rows: NDArray[Any],
    columns: NDArray[Any],
    string_columns: list[int],
) -> NDArray[np.float64]:
    """Turn cells into numbers or category positions. Strings go to `table.text`."""
    values = parse_cells(cells)
    for column in string_columns:
        at = columns == column
        table.text[column] = np.full(len(table.lines), "", object)  # type: ignore[arg-type]
        table.text[column][rows[at]] = [_unquote(cell) for cell in cells[at]]
    is_word = np.isnan(values) | np.isin(columns, list(table.declared))
    pending = np.flatnonzero(is_word & ~np.isin(columns, string_columns))
    words, distinct = pd.factorize(cells[pending])
    codes, pairs = pd.factorize(columns[pending] * len(distinct) + words)
    positions = {j: {c: i for i, c in enumerate(values)} for j, values in table.declared.items()}
    meanings = np.empty(len(pairs))
    for code, pair in enumerate(pairs.tolist()):
        column, cell = pair // len(distinct), distinct[pair % len(distinct)]
        meaning = _meaning(cell, positions.get(column))
        if meaning is None:
            place = table.place(rows[pending[np.argmax(codes == code)]])
            expected = "a number"
            if column in positions:
                expected = f"one of {listed([quoted(value) for value in positions[column]])}"
            raise ValueError(
                f"{place}: {quoted(_unquote(cell))} in {table.title(column)} is not {expected}; "
                "correct it, or write ? for a missing value."
            )
        meanings[code] = meaning
    values[pending] = meanings[codes]
    return values


def _meaning(cell: str, categories: dict[str, int] | None) -> float | None:
    if clean(cell) in NO_VALUE:
        return np.nan
    word = _unquote(cell)
    if categories is not None and word in categories:
        return categories[word]
    number = to_number(word)
    if categories is not None:  # KEEL writes 1.0 for the category 1
        equal = [at for category, at in categories.items() if to_number(category) == number]
        return equal[0] if len(equal) == 1 else None
    return number if not np.isnan(number) or is_missing(word) else None
