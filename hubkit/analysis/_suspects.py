"""Scoring how likely each training label is to be wrong."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hubkit.hubness import Labels


def label_doubts(indices: NDArray[np.int64], labels: Labels) -> pd.DataFrame:
    """Let each point's neighbours, and the points that list it, testify about its label.

    A wrong label also casts doubt on the right labels around it. So the score is taken twice, and
    the second time a witness counts only as far as its own label was believed.
    """
    n_points, n_neighbors = indices.shape
    codes, n_classes = labels.items, len(labels.classes)
    owners, listed = np.repeat(np.arange(n_points), n_neighbors), indices.ravel()
    points, witnesses = np.concatenate([owners, listed]), np.concatenate([listed, owners])
    against = codes[points] != codes[witnesses]

    belief = np.ones(n_points)
    for _ in range(2):
        weights = belief[witnesses]
        # The added 1 is the point's own label, which keeps thin evidence from ranking first.
        score = np.bincount(points, weights * against) / (np.bincount(points, weights) + 1)
        belief = 1 - score

    cells, cell_of_entry = np.unique(points * n_classes + codes[witnesses], return_inverse=True)
    support = np.bincount(cell_of_entry, weights)
    ranked = cells[np.lexsort((-support, cells // n_classes))]
    best = ranked[np.searchsorted(ranked // n_classes, np.arange(n_points))] % n_classes
    return pd.DataFrame(
        {
            "suggested": labels.classes[best],
            "score": score,
            "disagreement": against[: len(listed)].reshape(indices.shape).mean(axis=1),
        }
    )
