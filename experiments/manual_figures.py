"""Draws the figures of the README, the tutorial and the page on hubness, into docs/figures."""

import contextlib
import re
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np

import hubkit as hk

DOCS = Path(__file__).resolve().parents[1] / "docs"
FIGURES = DOCS / "figures"


def tutorial_figures() -> None:
    """Run the tutorial's own code, so that it shows the pictures that its reader gets."""
    page = (DOCS / "tutorial.md").read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
        for picture in Path().glob("*.png"):
            shutil.copy(picture, FIGURES)


def hubness_figure() -> None:
    X = np.random.default_rng(0).normal(size=(2000, 100))
    figure, ax = plt.subplots(figsize=(7, 2.6), layout="constrained")
    hk.plots.occurrence_distribution(hk.analyze(X, metric="euclidean"), ax=ax)
    figure.savefig(FIGURES / "hubness.png", dpi=130)


if __name__ == "__main__":
    tutorial_figures()
    hubness_figure()
