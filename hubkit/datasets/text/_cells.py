"""What one cell of text means: a number, a missing value or a word."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

NO_VALUE = frozenset({"", "?", "<null>"})
_MISSING = NO_VALUE | {"na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "none"}
# What a spreadsheet shows where a formula failed.
ERRORS = frozenset(
    {"#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#N/A", "#SPILL!", "#CALC!"}
    | {"#GETTING_DATA", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#BUSY!", "#UNKNOWN!", "#ERROR!"}
)
_PADDING = re.compile(r"^[\s\0\ufeff\u200b]+|[\s\0\ufeff\u200b]+$")
_PATTERNS = {
    ".": r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?",
    ",": r"[-+]?(?:[0-9]+(?:,[0-9]+)?|,[0-9]+)(?:[eE][-+]?[0-9]+)?",
}
NUMBER = {mark: re.compile(pattern) for mark, pattern in _PATTERNS.items()}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+(?:[{mark}][0-9]+)?")
    for mark, other in (".,", ",.")
}


def is_missing(word: str) -> bool:
    """Whether this stands for "no value" in a column of numbers."""
    return word.lower() in _MISSING


def as_category(word: str) -> str:
    """A spreadsheet saves True again as TRUE."""
    return word.capitalize() if word.lower() in ("true", "false") else word


def clean(cell: str) -> str:
    """Remove differences that nobody can see: padding, and how accents are stored."""
    if cell.isascii():
        return cell.strip(" \t\r\n\0")
    return unicodedata.normalize("NFC", _PADDING.sub("", cell))


def to_number(word: str, decimal: str = ".", thousands: bool = False) -> float:
    """The value of a clean cell, or NaN if it is not a number."""
    if not word.isascii():
        narrow = (
            unicodedata.normalize("NFKC", c) if c.isdecimal() or c in "．－＋\xa0\u202f" else c
            for c in word
        )
        word = "".join(narrow).replace("\u2212", "-")
    if NUMBER[decimal].fullmatch(word):
        return float(word.replace(",", "."))
    if thousands and _GROUPED[decimal].fullmatch(word):
        return float(re.sub(rf"[^-0-9{decimal}]", "", word).replace(",", "."))
    return np.nan


def has_fraction(numbers: Any) -> Any:
    """Elementwise; false for NaN and infinity."""
    return numbers > np.floor(numbers)


def spell(number: float) -> str:
    """A number as a name: 3, not 3.0."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e16 else repr(number)


def parse_cells(
    cells: NDArray[Any], decimal: str = ".", thousands: bool = False
) -> NDArray[np.float64]:
    """Each string's correctly rounded value, or NaN."""
    import pyarrow as pa
    import pyarrow.compute as pc

    flat = cells.ravel()
    strings = pc.ascii_trim_whitespace(pa.array(flat, pa.large_string()))
    plain = pc.match_substring_regex(strings, f"^{_PATTERNS[decimal]}$")
    digits = strings.filter(plain)
    if decimal == ",":
        digits = pc.replace_substring(digits, ",", ".")
    is_plain = plain.to_numpy(zero_copy_only=False)
    numbers = np.empty(len(flat))
    numbers[is_plain] = pc.cast(digits, pa.float64()).to_numpy()
    codes, others = pd.factorize(flat[~is_plain])
    values = [to_number(clean(cell), decimal, thousands) for cell in others]
    numbers[~is_plain] = np.array(values, float)[codes]
    return numbers.reshape(cells.shape)


def number_spellings(cells: NDArray[Any], decimal: str) -> NDArray[Any] | None:
    """The cells that are numbers but not plain integers, with a decimal point, if there are any."""
    import pyarrow as pa
    import pyarrow.compute as pc

    strings = pc.ascii_trim_whitespace(pa.array(cells, pa.large_string()))
    is_kept = pc.invert(pc.match_substring_regex(strings, "^(0|-?[1-9][0-9]{0,14})$"))
    if not pc.any(is_kept).as_py():
        return None
    is_kept = pc.and_(is_kept, pc.match_substring_regex(strings, f"^{_PATTERNS[decimal]}$"))
    kept = pc.if_else(is_kept, pc.replace_substring(strings, ",", "."), None)
    return kept.to_numpy(zero_copy_only=False)


def clean_cells(cells: NDArray[Any]) -> NDArray[Any]:
    codes, distinct = pd.factorize(cells)
    return np.array([clean(cell) for cell in distinct], object)[codes]
