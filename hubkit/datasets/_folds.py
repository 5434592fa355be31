"""KEEL's ready-made folds: NAME-1tra.dat, NAME-1tst.dat, NAME-2tra.dat and so on."""

import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit.datasets._dataset import SplitRows
from hubkit.datasets._open import plain_name

_FOLD_FILE = re.compile(r"(.+)-([0-9]+)(tra|tst)\.dat", re.IGNORECASE)


def fold_set_name(path: Path) -> str | None:
    match = _FOLD_FILE.fullmatch(plain_name(path).name)
    return match[1] if match else None


def fold_files(path: Path) -> list[Path]:
    """Each fold's training file and then its test file, or nothing if `path` has no such pair."""
    name = fold_set_name(path)
    if name is None:
        return []
    folds: dict[int, dict[str, Path]] = defaultdict(dict)
    for file in sorted(path.parent.iterdir()):
        if (match := _FOLD_FILE.fullmatch(plain_name(file).name)) and match[1] == name:
            folds[int(match[2])][match[3].lower()] = file
    if all(len(pair) == 1 for pair in folds.values()):
        return []
    for pair in folds.values():
        if len(pair) == 1:
            ((part, file),) = pair.items()
            other = "tst" if part == "tra" else "tra"
            raise ValueError(
                f"{file.name}: its {other} file is missing; add it or remove the fold."
            )
    return [folds[number][part] for number in sorted(folds) for part in ("tra", "tst")]


def merge_folds(
    X: NDArray[Any], y: NDArray[Any] | None, splits: list[SplitRows]
) -> tuple[NDArray[np.int64], list[SplitRows]]:
    """Every fold repeats the same rows. Return the rows to keep, and the splits in terms of them.

    Equal rows within one fold stay separate rows, and each fold keeps the order of its files.
    """
    labels = np.zeros(len(X), int) if y is None else pd.factorize(y)[0]
    contents = [(row.tobytes(), label) for row, label in zip(X, labels.tolist(), strict=True)]
    kept: list[int] = []
    copies: dict[tuple[bytes, int], list[int]] = defaultdict(list)
    tested: set[int] = set()
    merged = []
    for train, test in splits:
        # Training takes the copies that were tested before, which leaves the others to the test.
        unused = {
            key: sorted(rows, key=lambda r: (r in tested, -r)) for key, rows in copies.items()
        }
        positions = []
        for row in (*train, *test):
            if unused.get(contents[row]):
                positions.append(unused[contents[row]].pop())
            else:
                positions.append(len(kept))
                copies[contents[row]].append(len(kept))
                kept.append(row)
        tested.update(positions[len(train) :])
        merged.append((np.array(positions[: len(train)]), np.array(positions[len(train) :])))
    return np.array(kept), merged
