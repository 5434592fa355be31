"""Wrong labels for the training rows of a fold."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hubkit._core import Integers, check_choice
from hubkit.evaluation.folds._fold import Fold
from hubkit.search import SearchSpec

HUB_DEPTH = 10


def noise_levels(label_noise: Any, target: str, search: SearchSpec) -> list["LabelNoise"]:
    """The noise for each distinct share, the least first."""
    several = isinstance(label_noise, Iterable) and not isinstance(label_noise, str)
    given = (list(label_noise) if several else []) or [label_noise]
    shares = sorted({float(LabelNoise(share, target, search).share) for share in given})
    return [LabelNoise(share, target, search, is_swept=len(shares) > 1) for share in shares]


@dataclass(frozen=True)
class LabelNoise:
    """Gives a `share` of the training rows another class: random rows, or the greatest hubs."""

    share: float
    target: str
    search: SearchSpec
    is_swept: bool = False  # one of several shares, each with a job of its own

    def __post_init__(self) -> None:
        if not isinstance(self.share, Real) or not 0 <= self.share <= 1:
            raise ValueError(f"label_noise must be a share from 0 to 1, got {self.share!r}.")
        check_choice("noise_on", self.target, ("random", "hubs"))

    @property
    def needs_graph(self) -> bool:
        return self.share > 0 and self.target == "hubs"

    def corrupt(self, fold: Fold, seed: int, number: int) -> Integers:
        """Return the training codes of fold `number`, with errors.

        The draws do not depend on `share`, so more noise keeps the errors of less.
        """
        n_rows, n_classes = len(fold.train), len(fold.known)
        generator = np.random.default_rng([seed, number])
        order = generator.permutation(n_rows)
        steps = generator.integers(1, max(n_classes, 2), n_rows)
        if self.needs_graph:
            graph = fold.training_graph(self.search, min(HUB_DEPTH, n_rows - 1))
            occurrences = np.bincount(graph.indices.ravel(), minlength=n_rows)
            order = order[np.argsort(-occurrences[order], kind="stable")]
        mislabelled = order[: round(self.share * n_rows)]
        codes = fold.codes.copy()
        codes[mislabelled] = (codes[mislabelled] + steps[mislabelled]) % n_classes
        return fold.known[codes]
