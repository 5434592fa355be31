"""Reductions that set a distance against the radii of its two ends."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hubkit._core import Floats, Integers, kernel
from hubkit.neighbors import Metric, read_only, row_blocks
from hubkit.reduction._offset_rules import NearestMean
from hubkit.reduction._reducer import Grid, Reducer
from hubkit.reduction._search import Candidates, SharedSearch


class _RadiusReducer(Reducer):
    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        self.radii_ = self._radii(self._neighborhoods(search), slice(None))

    def _radii(self, lists: Candidates, block: slice) -> Floats:
        distances = lists.distances[block]
        counts = np.minimum(lists.lengths[block], self.n_neighbors)
        radii = np.empty(len(counts))
        for rows in row_blocks(distances):
            # A running sum adds in the same order whatever the shape of the block.
            sums = np.cumsum(distances[rows, : self.n_neighbors], axis=1)
            radii[rows] = sums[np.arange(len(sums)), counts[rows] - 1] / counts[rows]
        return radii

    def _grid(self, search: SharedSearch) -> Grid:
        return [[{"n_neighbors": size}] for size in self._sizes(search, (100, 30, 10, 5))]


class RatioReducer(_RadiusReducer):
    """A reducer that divides by radii, and so needs distances that are never negative."""

    def _check_metric(self, metric: Metric) -> None:
        if metric.is_signed:
            raise ValueError(
                f"{self.name} divides by distances, and metric={metric.name!r} gives negative "
                "ones; use metric='cosine', or csls or inverted_softmax."
            )

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        lists = self._neighborhoods(search)
        self._refuse_negative(lists.distances)
        self.radii_ = self._radii(lists, slice(None))

    def _ratios(self, candidates: Candidates, block: slice, *, squared: bool) -> Floats:
        distances = candidates.distances[block]
        self._refuse_negative(distances)
        out = np.empty(distances.shape)
        radii = read_only(self._radii(candidates, block)), read_only(self.radii_)
        _divide_by_radii(candidates.indices[block], distances, *radii, squared, out)
        return out

    def _refuse_negative(self, distances: Floats) -> None:
        if distances[:, 0].min() < 0:
            raise ValueError(
                f"{self.name} divides by distances, but the metric gave {distances.min():g}; "
                "use a metric that is never negative, or csls."
            )


class LocalScaling(RatioReducer):
    """Local scaling: ``1 - exp(-d**2 / (radius(query) * radius(item)))``.

    A radius is the distance to the `n_neighbors`-th neighbour. Values lie in [0, 1].

    Parameters
    ----------
    n_neighbors : int, default=10
        The neighbour whose distance is a point's radius.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    radii_ : ndarray of shape (n_items,)
        Each item's radius.

    References
    ----------
    Zelnik-Manor and Perona, "Self-tuning spectral clustering", NIPS 2004.

    Schnitzer, Flexer, Schedl and Widmer, "Local and global scaling reduce hubs in space", JMLR 13,
    2012.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain, reduced = hk.neighbor_graph(X, 10), hk.LocalScaling().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [100, 36]
    """

    _name = "local_scaling"
    _item_attributes = ("radii_",)

    def _radii(self, lists: Candidates, block: slice) -> Floats:
        counts = np.minimum(lists.lengths[block], self.n_neighbors)
        return lists.distances[block][np.arange(len(counts)), counts - 1]

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        return -np.expm1(-self._ratios(candidates, block, squared=True))


class NICDM(RatioReducer):
    """Non-iterative contextual dissimilarity: ``d / sqrt(radius(query) * radius(item))``.

    A radius is the mean distance to the `n_neighbors` nearest. A point with that many duplicates
    has radius 0: it is at 0 from them, and infinitely far from all else.

    Parameters
    ----------
    n_neighbors : int, default=10
        How many distances a radius is the mean of.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    radii_ : ndarray of shape (n_items,)
        Each item's radius.

    References
    ----------
    Jégou, Harzallah and Schmid, "A contextual dissimilarity measure for accurate and efficient
    image search", CVPR 2007.

    Schnitzer, Flexer, Schedl and Widmer, "Local and global scaling reduce hubs in space", JMLR 13,
    2012.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain, reduced = hk.neighbor_graph(X, 10), hk.NICDM().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [100, 37]
    """

    _name = "nicdm"
    _item_attributes = ("radii_",)

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        return self._ratios(candidates, block, squared=False)


class CSLS(_RadiusReducer):
    """Cross-domain similarity local scaling: ``2 * d - radius(query) - radius(item)``.

    A radius is the mean distance to the `n_neighbors` nearest. Values can be negative.

    Parameters
    ----------
    n_neighbors : int, default=10
        How many distances a radius is the mean of.
    n_candidates : int or None, default=100
        How many of the nearest items are re-ranked; None is all.
    metric : str, metric or callable, optional
        The primary distance. By default that of whatever takes this as its ``reduction=``, or else
        Manhattan.
    backend : str or backend, optional
        What finds the candidates, such as "faiss". By default likewise, or else exact search.
    ties : {"first", "random"}, default="first"
        Whether equal distances go to the lower row, or are drawn.
    random_state : int, RandomState or None, default=0
        Seeds those draws.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Attributes
    ----------
    radii_ : ndarray of shape (n_items,)
        Each item's radius.
    offsets_ : ndarray of shape (n_items,)
        Minus half the radius. Sorting a query's candidates by distance plus offset gives the
        order of CSLS.

    References
    ----------
    Conneau et al., "Word translation without parallel data", ICLR 2018.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> plain, reduced = hk.neighbor_graph(X, 10), hk.CSLS().fit(X).neighbor_graph(10)
    >>> [int(hk.occurrences(graph).total.max()) for graph in (plain, reduced)]  # the largest hub
    [100, 39]
    """

    can_be_negative = True
    _name = "csls"
    _item_attributes = ("radii_", "offsets_")

    @property
    def _has_offsets(self) -> bool:
        return True

    def _measure_items(self, search: SharedSearch, y: ArrayLike | None) -> None:
        super()._measure_items(search, y)
        self.offsets_ = 0.0 - self.radii_ / 2
        at_zero = search.index.metric.similarity_at_zero or 0.0
        self._rule = NearestMean(int(self.n_neighbors), 0.5, -at_zero / 2)

    def _values(self, candidates: Candidates, block: slice) -> Floats:
        values = 2 * candidates.distances[block]
        values -= self._radii(candidates, block)[:, None]
        values -= self.radii_.take(candidates.indices[block])
        return values


@kernel
def _divide_by_radii(
    indices: Integers,
    distances: Floats,
    query_radii: Floats,
    item_radii: Floats,
    squared: bool,
    out: Floats,
) -> None:
    for row in range(len(indices)):
        for at in range(indices.shape[1]):
            distance, near, far = distances[row, at], query_radii[row], item_radii[indices[row, at]]
            if distance == 0.0:
                ratio = 0.0
            elif 1e-300 < near * far < 1e300 and 1e-150 < distance < 1e150:
                product = near * far
                ratio = distance * distance / product if squared else distance / math.sqrt(product)
            else:  # a product would overflow or vanish; a zero radius rightly gives infinity
                ratio = distance / (math.sqrt(abs(near)) * math.sqrt(abs(far)))
                ratio = ratio * ratio if squared else ratio
            out[row, at] = ratio
