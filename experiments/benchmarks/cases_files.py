"""Reading files."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import hubkit as hk
from experiments.benchmarks.harness import Bench, Peer, Row, case


def same_numbers(data: hk.Dataset, X: np.ndarray) -> tuple[bool, str]:
    agrees = np.array_equal(data.X, X)
    return agrees, "same bits" if agrees else "other numbers"


@case("wide-csv")
def wide_csv(bench: Bench) -> list[Row]:
    """A row for each sample and a column for each gene. NumPy is told to skip the labels."""
    rng, rows = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as folder:
        for width in (1200,) if bench.quick else (4000, 40_000):
            file = Path(folder, f"{width}.csv")
            frame = pd.DataFrame(rng.normal(size=(100, width)).round(4)).add_prefix("g")
            frame.assign(kind=["tumour", "normal"] * 50).to_csv(file, index=False)
            loadtxt = partial(np.loadtxt, file, delimiter=",", skiprows=1, usecols=range(width))
            peer = Peer("np.loadtxt", loadtxt, same_numbers, target=1 / 5)
            rows += bench.race(f"hk.load, CSV of 100 × {width:,}", partial(hk.load, file), [peer])
    return rows
