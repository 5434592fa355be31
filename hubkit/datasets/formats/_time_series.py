"""Time series as the UEA and UCR archives keep them: .ts files, and .tsv with the class first."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np

from hubkit._core import Floats, counted, quoted
from hubkit.datasets._open import format_suffix, open_text, plain_name
from hubkit.datasets._options import LoadOptions
from hubkit.datasets._table import RawTable
from hubkit.datasets.text._cells import clean, is_missing, to_number

_TS_TAG = re.compile(r"(?i)@(problemName|timeStamps|univariate|equalLength|(class|target)Label)\s")
_SPLIT_FILE = re.compile(r"(.+)_(TRAIN|TEST)\.((?i:tsv?))")
_BLOCK_VALUES = 2**20
_LINES_TO_JUDGE = 10_000
_MOST_CLASSES = 20

# A line's number, its series as (channels, steps), and its label if it has one.
Record = tuple[int, Floats, str | None]


def is_ts(head: list[str], options: LoadOptions) -> bool:
    tags = (line for _, line in _filled_lines(head))
    return next(tags, "").startswith("@") and any(map(_TS_TAG.match, map(clean, head)))


def read_ts(stream: IO[str]) -> Iterator[RawTable]:
    lines, tags = _filled_lines(stream), {}
    for number, line in lines:
        tag, *words = line.lower().split()
        if tag == "@data":
            break
        if not tag.startswith("@"):
            raise ValueError(f"line {number} comes before @data, but is no @ line of a .ts file.")
        tags[tag[1:]] = words
    if tags.get("timestamps") == ["true"]:
        raise ValueError("series with time stamps are not read; save their values at even steps.")
    yield from _tables(_ts_records(lines, tags), [])


def _ts_records(lines: Iterable[tuple[int, str]], tags: dict[str, list[str]]) -> Iterator[Record]:
    has_labels = any(tags.get(tag, [])[:1] == ["true"] for tag in ("classlabel", "targetlabel"))
    classes = set(tags.get("classlabel", [])[1:])
    is_equal = tags.get("equallength") == ["true"]
    n_channels = 1 if tags.get("univariate") == ["true"] else _count(tags, "dimensions")
    n_steps = _count(tags, "serieslength") if is_equal else None
    for number, line in lines:
        channels = line.split(":")
        label = clean(channels.pop()) if has_labels else None
        if label is not None and not channels:
            raise ValueError(f"line {number} does not end in a colon and a label; is it cut short?")
        if label is not None and classes and not _is_among(label.lower(), classes):
            raise ValueError(f"line {number} ends in {quoted(label)}, which @classLabel lacks.")
        n_channels = n_channels or len(channels)
        if len(channels) != n_channels:
            raise ValueError(
                f"line {number} has {counted(len(channels), 'channel')}, not {n_channels}; a colon "
                "ends each, and a label needs @classLabel true."
            )
        parts = [_values(channel.split(","), number) for channel in channels]
        if len({len(part) for part in parts}) > 1:
            raise ValueError(f"the channels in line {number} differ in length; give them one.")
        series = np.array(parts)
        n_steps = n_steps or series.shape[1]
        if is_equal and series.shape[1] != n_steps:
            raise ValueError(
                f"line {number} has {counted(series.shape[1], 'step')}, not {n_steps}; correct it, "
                "or write @equalLength false."
            )
        yield number, series if is_equal else _without_padding(series), label


def _count(tags: dict[str, list[str]], tag: str) -> int | None:
    text = "".join(tags.get(tag, []))
    return int(text) if text.isdecimal() else None


def _is_among(label: str, classes: set[str]) -> bool:
    return label in classes or any(to_number(label) == to_number(each) for each in classes)


def split_files(path: Path, options: LoadOptions) -> tuple[str, Path, Path] | None:
    """The name, training file and test file of an archive's data set, if `path` is one of them."""
    parts = _parts(path)
    if len(parts) < 2 or not (format_suffix(path) == ".ts" or is_ucr(path, options)):
        return None
    return plain_name(path).stem.rpartition("_")[0], parts["TRAIN"], parts["TEST"]


def _parts(path: Path) -> dict[str, Path]:
    """`path` and its other half, under TRAIN and TEST. Either may be compressed."""
    own = _SPLIT_FILE.fullmatch(plain_name(path).name)
    if own is None:
        return {}
    other = "TEST" if own[2] == "TRAIN" else "TRAIN"
    name = f"{own[1]}_{other}.{own[3]}"
    found = [file for file in path.parent.iterdir() if plain_name(file).name == name]
    found.sort(key=lambda file: (file.suffix != path.suffix, file))
    return {own[2]: path} | ({other: found[0]} if found else {})


def is_ucr(path: Path, options: LoadOptions) -> bool:
    """Whether this is a NAME_TRAIN.tsv or NAME_TEST.tsv with no header and the class first.

    The training file decides for both. An option about columns has it read as any other table.
    """
    about_columns = options.drop, options.nominal, options.labels, options.header, options.transpose
    if any(about_columns) or options.ids is not None or options.label not in (None, 1, "1"):
        return False
    if str(options.groups).isdecimal() or options.sep not in (None, "\t"):
        return False
    if not plain_name(path).name.lower().endswith(".tsv") or not (parts := _parts(path)):
        return False
    with open_text(parts.get("TRAIN", path), options.encoding) as stream:
        lines = (line for _, line in islice(_filled_lines(stream), _LINES_TO_JUDGE))
        top = list(islice(lines, 2))
        ends = [(line.partition("\t")[0], line.rpartition("\t")[2]) for line in chain(top, lines)]
    if not top or not _starts_with_series(top, [label for label, _ in ends]):
        return False
    first, last = (set(map(clean, column)) for column in zip(*ends, strict=True))
    if options.label is not None:
        return True
    is_last_better = _may_be_classes(last) and 1 < len(last) <= min(len(first), _MOST_CLASSES)
    are_names = len(first) == len(ends) > _MOST_CLASSES
    return _may_be_classes(first) and not is_last_better and not are_names


def _starts_with_series(top: list[str], labels: list[str]) -> bool:
    """Whether the first line is neither a header nor a row with nominal features."""
    cells, below = top[0].split("\t"), top[-1].split("\t")
    if len(cells) > 3 and cells == [str(j) for j in range(len(cells))]:  # as pandas names columns
        return False
    if not _is_value(labels[0]) and labels.count(labels[0]) == 1:
        return False
    # A stray word is a fault in a series, which the reader will name.
    words = [j for j in range(1, len(cells)) if not _is_value(cells[j])]
    are_strays = all(j < len(below) and _is_value(below[j]) for j in words)
    return are_strays and 2 * len(words) < len(cells) - 1


def _is_value(cell: str) -> bool:
    return not np.isnan(to_number(clean(cell))) or is_missing(clean(cell))


def _may_be_classes(cells: set[str]) -> bool:
    return not any(is_missing(cell) or to_number(cell) % 1 > 0 for cell in cells)


def read_ucr(stream: IO[str]) -> Iterator[RawTable]:
    """Shorter series are padded with NaN."""

    def records() -> Iterator[Record]:
        widths: set[int] = set()
        for number, line in enumerate(stream, 1):
            if not _is_filled(line.strip()):
                continue
            label, *cells = line.split("\t")
            if len(widths) == 1 and len(cells) < min(widths) and not line.endswith("\n"):
                raise ValueError(f"line {number} is cut short; copy the file again.")
            widths.add(len(cells))
            yield number, _without_padding(_values(cells, number)[None]), clean(label)

    return _tables(records(), ["time series, with the label in column 1"])


def _filled_lines(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, lines), 1)
    return ((number, line) for number, line in stripped if _is_filled(line))


def _is_filled(line: str) -> bool:
    return line[:1] not in ("", "#", "%", "\x1a")


def _values(cells: list[str], number: int) -> Floats:
    try:
        values = np.array(cells, np.float64)
    except ValueError:
        cells = [clean(cell) for cell in cells]
        if words := [cell for cell in cells if not _is_value(cell)]:
            raise ValueError(
                f"line {number}: {quoted(words[0])} is not a number; correct it."
            ) from None
        values = np.array([to_number(cell) for cell in cells])
    if np.isnan(values).all():
        raise ValueError(f"line {number} has an empty series; remove it.")
    if np.isinf(values).any():
        raise ValueError(f"line {number} has an infinite value; correct it.")
    return values


def _without_padding(series: Floats) -> Floats:
    return series[:, : np.flatnonzero(~np.isnan(series).all(axis=0))[-1] + 1]


def _tables(records: Iterable[Record], notes: list[str]) -> Iterator[RawTable]:
    """Series have no columns, so they lie beside a table of their lengths."""

    def table(block: list[Record]) -> RawTable:
        lines, series, labels = zip(*block, strict=True)
        lengths = np.array([[each.shape[1]] for each in series], np.float64)
        beside = {"series": np.fromiter(series, object, len(series))}
        beside |= {} if labels[0] is None else {"y": np.array(labels, object)}
        return RawTable(
            lengths, lines=np.array(lines), is_matrix=True, beside=beside, notes=list(notes)
        )

    block, n_values = [], 0
    for record in records:
        block.append(record)
        n_values += record[1].size
        if n_values >= _BLOCK_VALUES:
            yield table(block)
            block, n_values = [], 0
    if block:
        yield table(block)
