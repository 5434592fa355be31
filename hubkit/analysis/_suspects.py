"""Scoring how likely each training label is to be wrong."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hubkit._core import Integers, Picklable
from hubkit.hubness import Labels


@dataclass(frozen=True, eq=False)
class LabelVotes(Picklable):
    """Each point's neighbours, and the points that list it, vote on its label."""

    indices: Integers
    labels: Labels

    def table(self) -> pd.DataFrame:
        """Each point's suggested label, score and disagreement; see `Analysis.suspects`.

        A wrong label also counts against the right labels around it. So the score is taken twice,
        and the second time each vote is weighted by one minus the voter's own score.
        """
        n_points, n_neighbors = self.indices.shape
        codes, n_classes = self.labels.items, len(self.labels.classes)
        owners, listed = np.repeat(np.arange(n_points), n_neighbors), self.indices.ravel()
        points, voters = np.concatenate([owners, listed]), np.concatenate([listed, owners])
        against = codes[points] != codes[voters]

        score = np.zeros(n_points)
        for _ in range(2):
            weights = (1 - score)[voters]
            # The added 1 is the point's own label, which keeps a few votes from ranking first.
            score = np.bincount(points, weights * against) / (np.bincount(points, weights) + 1)

        cells, cell_of_entry = np.unique(points * n_classes + codes[voters], return_inverse=True)
        support = np.bincount(cell_of_entry, weights)
        ranked = cells[np.lexsort((-support, cells // n_classes))]
        best = ranked[np.searchsorted(ranked // n_classes, np.arange(n_points))] % n_classes
        return pd.DataFrame(
            {
                "suggested": self.labels.classes[best],
                "score": score,
                "disagreement": against[: len(listed)].reshape(self.indices.shape).mean(axis=1),
            }
        )
