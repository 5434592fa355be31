"""Intrinsic dimension, from how quickly the distances grow along each list."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hubkit._core import Floats, Integers, check_choice, check_count, counted, warn
from hubkit.neighbors import (
    METRICS,
    BackendLike,
    CacheLike,
    IndexOptions,
    Metric,
    MetricLike,
    NeighborGraph,
    Rows,
    RowsLike,
    first_copies,
    resolve_metric,
)

MLE_NEIGHBORS = 20
_FEWEST_POINTS = 3
_ROUNDING = 1e-14  # of a cosine, which leaves a row and its multiple not quite at 0


def intrinsic_dimension(
    data: RowsLike | NeighborGraph,
    method: str = "mle",
    *,
    n_neighbors: int = MLE_NEIGHBORS,
    metric: MetricLike = "euclidean",
    backend: BackendLike = "exact",
    cache: CacheLike = True,
    n_jobs: int | None = None,
) -> float:
    """Estimate how many dimensions the data really spans, which is what hubness grows with.

    Every method underestimates a large dimension, and assumes continuous features.

    Parameters
    ----------
    data : array-like, sparse matrix or NeighborGraph
        The rows, of which duplicates count once. Or their own unreduced graph, with distances.
    method : {"mle", "twonn", "twonn_mle"}, default="mle"
        Maximum likelihood; or TwoNN, which reads two neighbours and fits by least squares or by
        maximum likelihood.
    n_neighbors : int, default=20
        How many neighbours ``"mle"`` reads, or all that there are if those are fewer.
    metric : str, metric or callable, default="euclidean"
        Any distance but the inner product. Squared lengths, such as cosine distance, are rooted. A
        graph brings its own metric.
    backend : str or backend, default="exact"
        What finds the neighbours; "faiss", "hnswlib" and "pynndescent" are approximate.
    cache : bool, path or GraphCache, default=True
        Whether to keep searches in memory for reuse, or a folder to keep them in.
    n_jobs : int, optional
        The number of threads; by default all cores.

    Returns
    -------
    float
        Infinite if each point's neighbours are all equally far from it.

    Warns
    -----
    HubkitWarning
        If points are left out for being at distance 0 from another, as a graph's duplicates are.

    References
    ----------
    E. Levina and P. Bickel, "Maximum likelihood estimation of intrinsic dimension", NIPS 2004.

    E. Facco, M. d'Errico, A. Rodriguez and A. Laio, "Estimating the intrinsic dimension of
    datasets by a minimal neighborhood information", Scientific Reports 7, 2017.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> rng = np.random.default_rng(0)
    >>> plane = rng.random((500, 2)) @ rng.normal(size=(2, 30))
    >>> round(hk.intrinsic_dimension(plane))
    2
    """
    check_choice("method", method, _ESTIMATORS)
    k = check_count("n_neighbors", n_neighbors, 2)
    resolved = resolve_metric(metric)
    if isinstance(data, NeighborGraph):
        resolved = METRICS.get(data.metric or "", resolved)  # a graph keeps only the name
    if resolved.is_signed:
        raise ValueError(
            "Intrinsic dimension needs distances, and inner products are none; use "
            "metric='cosine' or metric='euclidean'."
        )
    if isinstance(data, NeighborGraph):
        if obstacle := _obstacle(data):
            raise ValueError(f"This graph gives no intrinsic dimension: {obstacle}; pass the rows.")
        distances = data.distances
    else:
        options = IndexOptions(metric, backend, cache, n_jobs)
        depth = k if method == "mle" else 2
        distances = _distinct_distances(resolved.as_rows(data), None, options, depth)
    assert distances is not None
    radii = _radii(distances[:, :k], resolved)
    if len(radii) < _FEWEST_POINTS:
        raise ValueError(
            f"Intrinsic dimension needs {_FEWEST_POINTS} points that are not at distance 0 from "
            "another; add rows, or drop the duplicates before the search."
        )
    if len(radii) < len(distances):
        warn(
            f"The dimension leaves out {counted(len(distances) - len(radii), 'point')} at "
            "distance 0 from another; drop the duplicates before the search to count each once."
        )
    return _ESTIMATORS[method](radii)


def dimensions_of_graph(graph: NeighborGraph) -> dict[str, float]:
    """The "mle" and "twonn" estimates, without any that the graph cannot give."""
    metric = METRICS.get(graph.metric or "", Metric())
    if metric.is_signed or graph.distances is None or _obstacle(graph):
        return {}
    return _finite_estimates(_radii(graph.distances[:, :MLE_NEIGHBORS], metric))


def dimensions_of_rows(
    rows: Rows, y: NDArray[np.generic] | None, options: IndexOptions, most_points: int
) -> dict[str, float]:
    """The same from checked rows, by the lists of a fixed sample of at most `most_points`."""
    metric = resolve_metric(options.metric)
    if metric.is_signed:
        return {}
    distances = _distinct_distances(rows, y, options, MLE_NEIGHBORS, most_points)
    return _finite_estimates(_radii(distances, metric))


def _finite_estimates(radii: Floats) -> dict[str, float]:
    if len(radii) < _FEWEST_POINTS:
        return {}
    estimates = {name: _ESTIMATORS[name](radii) for name in ("mle", "twonn")}
    return {name: value for name, value in estimates.items() if math.isfinite(value)}


def _obstacle(graph: NeighborGraph) -> str | None:
    if graph.distances is None or graph.distances.min() < 0:
        return "it holds no distances"
    if graph.reduction is not None:
        return f"{graph.reduction} has changed its distances"
    if not graph.same_points:
        return "its lists are those of separate queries"
    return "it lists one neighbour, and two are needed" if graph.n_neighbors < 2 else None


def _distinct_distances(
    rows: Rows,
    y: NDArray[np.generic] | None,
    options: IndexOptions,
    n_neighbors: int,
    most_points: float = math.inf,
) -> Floats:
    """The distances from distinct rows to their nearest other distinct rows."""
    metric = resolve_metric(options.metric)
    metric.check_items(rows)
    kept: Integers = np.unique(first_copies(rows))
    if len(kept) < _FEWEST_POINTS:
        return np.empty((0, 2))
    if len(kept) < rows.shape[0]:
        rows = rows[np.ix_(kept, kept) if metric.is_precomputed else kept]
    index = options.index(rows, None if y is None else y[kept])
    k = min(n_neighbors, len(kept) - 1)
    if len(kept) <= most_points:
        graph = index.graph(k)
    else:
        sample = np.sort(np.random.default_rng(0).choice(len(kept), int(most_points), False))
        graph = index.graph(k, rows[sample], groups=np.arange(len(kept)), query_groups=sample)
    assert graph.distances is not None
    return graph.distances


def _radii(distances: Floats, metric: Metric) -> Floats:
    """The distances as lengths, without the lists that start at 0."""
    usable = distances[distances[:, 0] > (_ROUNDING if metric.is_angular else 0)]
    return np.sqrt(usable) if metric.is_squared else usable  # only their ratios are read


def _ratio(numerator: float, denominator: float) -> float:
    return float(numerator / denominator) if denominator > 0 else math.inf


def _mle(radii: Floats) -> float:
    """The harmonic mean of the points' own estimates."""
    return _ratio(1, np.log(radii[:, -1:] / radii[:, :-1]).mean())


def _smallest_log_ratios(radii: Floats) -> Floats:
    return np.sort(np.log(radii[:, 1] / radii[:, 0]))[: 9 * len(radii) // 10]


def _twonn(radii: Floats) -> float:
    kept = _smallest_log_ratios(radii)
    expected = -np.log1p(-np.arange(1, len(kept) + 1) / len(radii))
    return _ratio(float(kept @ expected), float(kept @ kept))


def _twonn_mle(radii: Floats) -> float:
    kept = _smallest_log_ratios(radii)
    return _ratio(len(kept) - 1, kept.sum() + (len(radii) - len(kept)) * kept[-1])


_ESTIMATORS: dict[str, Callable[[Floats], float]] = {
    "mle": _mle,
    "twonn": _twonn,
    "twonn_mle": _twonn_mle,
}
