"""Numbers and settings, worded the same way in every report."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import pandas as pd

from hubkit._core import percent
from hubkit.report._document import Number, Passage

RANDOM_TIES = "ties drawn at random"


def number(value: Any, digits: int = 2, *, signed: bool = False, **marks: Any) -> Number:
    """A cell with `digits` decimals, empty for a missing value."""
    if pd.isna(value):
        return Number("")
    return Number(f"{value:{'+' if signed else ''}z.{digits}f}", **marks)


def share(value: float) -> Number:
    return Number("" if pd.isna(value) else percent(value))


def interval(low: float, high: float, digits: int, *, signed: bool = False) -> Number:
    if pd.isna(low):
        return Number("")
    return Number(" to ".join(number(end, digits, signed=signed).text for end in (low, high)))


def pvalue(value: float) -> Number:
    return Number("<0.001") if value < 0.001 else number(value, 3)


def p_equals(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def k_range(values: Iterable[int]) -> str:
    ks = sorted(set(values))
    steps = {after - before for before, after in itertools.pairwise(ks)}
    if len(ks) > 2 and steps == {1}:
        return f"k = {ks[0]} to {ks[-1]}"
    if len(ks) > 4 and len(steps) == 1:
        return f"k = {ks[0]} to {ks[-1]} in steps of {steps.pop()}"
    return f"k = {', '.join(map(str, ks))}"


def at_k(k: int | None) -> str:
    return "" if k is None else f" at k = {k}"


def recall_text(recall: float | None) -> str:
    if recall is None or math.isnan(recall):
        return "unknown"
    return f"{min(recall, 0.999) if recall < 1 else 1:.3f}"


def search_words(backend: str | None, recalls: Iterable[float | None], is_exact: bool) -> str:
    """The search, with the range of its `recalls` unless it is exact."""
    if is_exact:
        return "exact search"
    texts = sorted(map(recall_text, recalls))
    recall = texts[0] if texts[0] == texts[-1] else f"{texts[0]} to {texts[-1]}"
    if backend is None:
        return f"search recall {recall}"
    return f"approximate search by {backend} with recall {recall}"


def metric_words(metric: str | None, reduction: str | None = None) -> str:
    words = f"metric: {metric or 'unknown'}"
    return f"{words}, reduced by {reduction}" if reduction else words


def sentence(parts: Iterable[str]) -> str:
    text = "; ".join(filter(None, parts))
    return f"{text[:1].upper()}{text[1:]}."


def repeat_passages(command: str, call: str | None = None) -> list[Passage]:
    """The command that made a result, or else its call, if either is known."""
    if command:
        return [Passage("Run this in the same folder:", command)]
    return [Passage("Run this in Python:", call)] if call else []
