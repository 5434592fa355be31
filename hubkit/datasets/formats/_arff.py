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
from hubkit.datasets.columns._ids import is_id_name
from hubkit.datasets.text._cells import (
    NO_VALUE,
    clean,
    is_missing,
    number_spellings,
    parse_cells,
    to_number,
)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_UNQUOTED_NAME = re.compile(r"(.*?)\s*(\{.*|\b(?:real|numeric|integer)\s*(?:\[.*)?)", re.IGNORECASE)
_FIELD = re.compile(rf"(?:^|,)\s*((?:[0-9]+\s+)?(?:{_QUOTED})(?=\s*(?:,|$))|[^,]*)")
# Weka's tokeniser: commas count as spaces, and % starts a comment anywhere outside quotes.
_TOKEN = re.compile(rf"{_QUOTED}|[^\s,]+")
_COMMENT = re.compile(rf"({_QUOTED})|%.*")
# KEEL and others leave values such as `very good` and `50%` unquoted, which Weka would refuse.
_SPACED_COMMENT = re.compile(rf"({_QUOTED})|(?:^|\s)%.*")
_WEIGHT = re.compile(r"\{\s*[-+.0-9eE]+\s*\}")
_ESCAPES = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def is_arff(head: list[str], options: LoadOptions) -> bool:
    first = next((line for line in map(clean, head) if line and line[0] not in "%#"), "%")
    return first.lower().startswith(("@relation", "@attribute")) or (
        first == "%" and head[0].startswith("%")
    )


def read_arff(stream: IO[str]) -> Iterator[RawTable]:
    header, string_columns, first_line, first_row = _read_header(stream)
    for start, text in text_blocks(stream, first_line, first_row + "\n"):
        lines = enumerate(map(clean, text.split("\n")), start)
        if rows := [(number, line) for number, line in lines if line and line[0] != "%"]:
            yield _read_rows(rows, header, string_columns)


def _without(comment: re.Pattern[str], line: str) -> str:
    return clean(comment.sub(lambda match: match[1] or "", line) if "%" in line else line)


def _declaration(line: str) -> str:
    """A line of the header without its comment, unless a % is needed to complete the line."""
    strict = _without(_COMMENT, line)
    match = _ATTRIBUTE.fullmatch(strict)
    is_cut = match and (not match[2] or strict.count("{") > strict.count("}"))
    if is_cut or strict.lower().startswith(("@input", "@output")):
        return _without(_SPACED_COMMENT, line)
    return strict


def _split_weight(text: str) -> tuple[str, bool]:
    """The text without a closing weight such as {2}, and whether it had one."""
    at = text.rfind("{")
    if at > 0 and _WEIGHT.fullmatch(text, at):
        return text[:at].rstrip(", \t"), True
    return text, False


def _unescape(match: re.Match[str]) -> str:
    return chr(int(match[1], 8)) if match[1] else _ESCAPES.get(match[2], match[2])


def _unquote(field: str) -> str:
    return clean(_quoted_text(field))


def _quoted_text(field: str) -> str:
    """With any spaces inside the quotes."""
    field = clean(field)
    if len(field) > 1 and field[0] == field[-1] and field[0] in "'\"":
        return re.sub(r"\\([0-3][0-7]{2})|\\(.)", _unescape, field[1:-1])
    return field


def _declared_values(text: str) -> list[str]:
    """Between commas, one value may have unquoted spaces."""
    fields = _fields(text)
    if len(fields) == 1 or any(re.search(r"""\t|['"] +['"]""", clean(f)) for f in fields):
        fields = _TOKEN.findall(text)
    values = list(dict.fromkeys(_quoted_text(field) for field in fields if clean(field)))
    stripped = list(map(clean, values))
    return stripped if len(set(stripped)) == len(values) else values  # ' a' beside 'a' is another


def _fields(text: str) -> list[str]:
    """Split at commas. Quotes stay on, since '?' is a value and ? is none."""
    return _FIELD.findall(" " + text) if "'" in text or '"' in text else text.split(",")


def _read_header(stream: IO[str]) -> tuple[RawTable, list[int], int, str]:
    """Return no rows, the string columns, the number of the @data line and the rest of it."""
    names: list[str] = []
    string_columns: list[int] = []
    lists: dict[str, list[str]] = {}
    header = RawTable(None, names=names)
    for number, line in enumerate(map(_declaration, iter(stream.readline, "")), 1):
        keyword, *rest = line.split(None, 1) or [""]
        keyword = keyword.lower()
        if keyword == "@data" and names:
            _apply_lists(header, lists)
            return header, string_columns, number, "".join(rest)
        if keyword in ("@inputs", "@input", "@outputs", "@output"):
            lists[keyword.rstrip("s")] = [_unquote(name) for name in _fields("".join(rest))]
        elif match := _ATTRIBUTE.fullmatch(line):
            name, kind = _unquote(match[1]), match[2]
            if re.match(r"(?i)(real|numeric|integer|\{.*\})\s*\{", kind):
                kind = _split_weight(kind)[0]
            if not re.match("(?i)string|date", kind) and (more := _UNQUOTED_NAME.fullmatch(kind)):
                name, kind = f"{name} {more[1]}".strip(), more[2]
            if kind.startswith("{") and kind.endswith("}"):
                header.declared[len(names)] = _declared_values(kind[1:-1])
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
    comments = [_COMMENT, _SPACED_COMMENT]
    if any("%" in value for values in header.declared.values() for value in values):
        comments.reverse()
    for number, written in rows:
        lines, weighted = zip(*(_split_weight(_without(c, written)) for c in comments), strict=True)
        if weighted[0]:
            notes = ["row weights ignored"]
        if written.startswith("{"):
            is_sparse = True
            positions, fields = _sparse_row(number, lines, width)
            columns += positions
        else:
            fields = _dense_row(number, lines, width)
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
        table.numbers, table.spellings = values.reshape(-1, width), {}
        for column, name in enumerate(header.names or []):
            if is_id_name(name) and column not in (*header.declared, *string_columns):
                kept = number_spellings(np.array(cells[column::width], object), ".")
                table.spellings |= {} if kept is None else {column: kept}
    return table


def _dense_row(number: int, readings: tuple[str, ...], width: int) -> list[str]:
    """The first reading of a line that has a value for each attribute."""
    for line in readings:
        fields = _fields(line)
        if len(fields) == width + 1 and not clean(fields[-1]):
            del fields[-1]
        if len(fields) == width and clean(fields[-1]):
            return fields
        if len(tokens := _TOKEN.findall(line)) == width:
            return tokens
        if len(fields) == width:
            return fields
    raise ValueError(
        f"line {number} has {counted(len(fields if ',' in line else tokens), 'value')} for "
        f"{counted(width, 'attribute')}; correct or remove it."
    )


def _sparse_row(number: int, readings: tuple[str, ...], width: int) -> tuple[list[int], list[str]]:
    inside = next((line[1:-1] for line in readings if line.endswith("}")), "?")
    tokens = _TOKEN.findall(inside)
    if len(tokens) % 2 or not all(map(str.isdecimal, tokens[::2])):
        tokens = [token for field in _fields(inside) for token in field.split(None, 1)]
    if len(tokens) % 2 == 0 and all(map(str.isdecimal, tokens[::2])):
        positions = list(map(int, tokens[::2]))
        if len(set(positions)) == len(positions) and max(positions, default=0) < width:
            return positions, tokens[1::2]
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
    for spelling in (_quoted_text(cell), word):
        if categories is not None and spelling in categories:
            return categories[spelling]
    number = to_number(word)
    if categories is not None:  # KEEL writes 1.0 for the category 1
        equal = [at for category, at in categories.items() if to_number(category) == number]
        return equal[0] if len(equal) == 1 else None
    return number if not np.isnan(number) or is_missing(word) else None
