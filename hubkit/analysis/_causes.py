"""Why there are hubs: what N_k goes with, and what is left of its skewness without a cause."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from hubkit._core import Floats, Integers, check_fits_in_memory
from hubkit.analysis._analysis import Analysis
from hubkit.analysis._centrality import centroid_distances, norm_power, row_lengths, unit_rows
from hubkit.analysis._ties import Points
from hubkit.hubness import (
    RandomLists,
    dimensions_of_graph,
    dimensions_of_rows,
    obstacle_to_relative_weights,
    skewness,
)
from hubkit.neighbors import IndexOptions, Metric, NeighborGraph, Rows, first_copies, resolve_cache
from hubkit.search import SearchSpec

_DIMENSION_POINTS = (1000, 5000)  # as many as the analysis has lists, within these bounds
_LONGEST_SHORT_HUB = 0.6  # of the median length
_STRONG_TREND = -0.7  # half the variance of the ranks
_ROUNDING = 1e-6  # rows scaled in float32 differ in length by less than this


def explain_graph(analysis: Analysis, graph: NeighborGraph) -> Analysis:
    """Add what a graph can tell without its rows. It may be wider than the analysis's k."""
    correlations = _correlations(analysis, _density(graph.truncate(analysis.n_neighbors)))
    return replace(analysis, dimension=dimensions_of_graph(graph), correlations=correlations)


def explain_rows(
    analysis: Analysis, graph: NeighborGraph, search: SearchSpec, points: Points
) -> Analysis:
    """Add the dimension, the correlations and the causes. `search` of `points` gave `graph`."""
    # These searches are no results of the user's, so they stay out of a cache on disk.
    search = replace(search, cache=resolve_cache(search.cache) is not None)
    exact = IndexOptions(search.metric, "exact", search.cache, search.n_jobs)
    index = exact.index(points.items, points.y)
    columns = {"centroid_distance": centroid_distances(index, points.queries)}
    power = norm_power(index.metric)
    if power is not None and not index.metric.is_angular:
        columns["row_length"] = row_lengths(points.items, power)
    geometry = pd.DataFrame(columns)
    analysis = replace(
        analysis,
        geometry=geometry,
        central_share=_central_share(analysis.points, geometry, 0.25),
        dimension=_dimension(points, exact, len(graph)),
        correlations=_correlations(analysis, columns | _density(graph)),
        causes=[],
    )
    return (
        _with_causes(analysis, search, points, index.metric) if analysis.has_hubness else analysis
    )


def _central_share(points: pd.DataFrame, geometry: pd.DataFrame, nearest: float) -> float:
    """The share of the hubs' occurrences held by the share of items `nearest` the centroid."""
    is_central = geometry["centroid_distance"].rank(method="max", pct=True) <= nearest
    return _mean_over_hubs(points, is_central)


def _mean_over_hubs(points: pd.DataFrame, values: pd.Series) -> float:
    """Each hub counts as often as it occurs."""
    weights = points["occurrences"] * points["hub"]
    return float(weights @ values / max(weights.sum(), 1))


def _dimension(points: Points, options: IndexOptions, n_lists: int) -> dict[str, float]:
    n_points = int(np.clip(n_lists, *_DIMENSION_POINTS))
    try:
        return dimensions_of_rows(points.items, points.y, options, n_points)
    except ValueError:  # a metric may be undefined between items that only queries were to meet
        return {}


def _density(graph: NeighborGraph) -> dict[str, Floats]:
    """What ranks as each item's local density, if the graph holds its own plain distances."""
    if not graph.same_points or graph.reduction or obstacle_to_relative_weights(graph):
        return {}
    assert graph.distances is not None
    return {"density": -graph.distances[:, -1]}


def _correlations(analysis: Analysis, columns: dict[str, Floats]) -> dict[str, float]:
    """Spearman's correlation of N_k with each column that varies by more than rounding."""
    counts = analysis.points["occurrences"].to_numpy()
    return {
        name: float(stats.spearmanr(counts, values).statistic)
        for name, values in columns.items()
        if np.ptp(counts) > 0 and values.max() - _ROUNDING * np.abs(values).max() > values.min()
    }


def _with_causes(
    analysis: Analysis, search: SearchSpec, points: Points, metric: Metric
) -> Analysis:
    """Name each cause without which half the skewness beyond chance is gone, or else centrality."""
    k, chance = analysis.n_neighbors, analysis.chance["skewness"]
    trials: dict[str, tuple[float, float]] = {}
    if analysis.random_tie_skewness is not None:
        trials["ties"] = analysis.random_tie_skewness, chance
    changes = {"duplicates": _without_duplicates, "row_length": _with_unit_rows}
    for cause, change in changes.items():
        try:
            if changed := change(analysis, points, metric):
                trials[cause] = _skewness_and_chance(changed, search, k)
        except (ValueError, MemoryError):  # too few distinct rows for k, or no room for a copy
            continue
    most_left = (analysis.measures["skewness"] - chance) / 2
    causes = [cause for cause, (left, by_chance) in trials.items() if left - by_chance <= most_left]
    if not causes and _hubs_are_central(analysis):
        causes = ["centrality"]
    without = {cause: left for cause, (left, _) in trials.items()}
    return replace(analysis, causes=causes, skewness_without=without)


def _skewness_and_chance(points: Points, search: SearchSpec, k: int) -> tuple[float, float]:
    graph = points.graph(search, k)
    n_queries = None if graph.same_points else len(graph)
    chance = RandomLists(graph.n_items, n_queries, k, points.groups).measures()["skewness"]
    return skewness(np.bincount(graph.indices.ravel(), minlength=graph.n_items)), chance


def _without_duplicates(analysis: Analysis, points: Points, metric: Metric) -> Points | None:
    """The first of each set of equal items and of equal queries, if many are dropped."""
    items, queries = points.items, points.queries
    kept = np.unique(first_copies(items))
    asking = kept if queries is None else np.unique(first_copies(queries))
    n_dropped = analysis.n_items - len(kept)
    if queries is not None:
        n_dropped += queries.shape[0] - len(asking)
    if n_dropped < analysis.n_neighbors:
        return None
    return _some_rows(points, kept, asking, metric)


def _some_rows(points: Points, kept: Integers, asking: Integers, metric: Metric) -> Points:
    """The `kept` items, and of the rows that have lists those `asking`."""
    items, y, queries, groups = points
    _check_room_for_copy(items)
    if queries is not None:
        queries = queries[np.ix_(asking, kept) if metric.is_precomputed else asking]
    if groups is not None:
        groups = replace(groups, items=groups.items[kept], rows=groups.rows[asking])
    items = items[np.ix_(kept, kept) if metric.is_precomputed else kept]
    return Points(items, None if y is None else y[kept], queries, groups)


def _with_unit_rows(analysis: Analysis, points: Points, metric: Metric) -> Points | None:
    """The rows scaled to one length, if the hubs are much shorter than the rest.

    In centred data lengths are distances to the centroid, so evening out small differences would
    only remove centrality. Under inner products any lead in length counts.
    """
    power = norm_power(metric)
    if power is None or "row_length" not in analysis.correlations:
        return None
    assert analysis.geometry is not None
    lengths = analysis.geometry["row_length"]
    of_hubs, usual = _mean_over_hubs(analysis.points, lengths), lengths.median()
    stand_out = of_hubs > usual if metric.is_signed else of_hubs <= _LONGEST_SHORT_HUB * usual
    if not stand_out:
        return None
    # A zero row cannot be lengthened, and would stay a hub.
    kept = np.flatnonzero(lengths > 0)
    asking = kept if points.queries is None else np.arange(points.queries.shape[0])
    points = _some_rows(points, kept, asking, metric)
    queries = None if points.queries is None else unit_rows(points.queries, power)
    return points._replace(items=unit_rows(points.items, power), queries=queries)


def _check_room_for_copy(rows: Rows) -> None:
    check_fits_in_memory("A copy of the rows", 16 * rows.size, "skip it")


def _hubs_are_central(analysis: Analysis) -> bool:
    assert analysis.geometry is not None and analysis.central_share is not None
    correlation = analysis.correlations.get("centroid_distance")
    if correlation is None:
        return False
    if correlation <= _STRONG_TREND:
        return True
    if analysis.central_share < 2 / 3:
        return False
    # A few hubs can lie in the nearest quarter by luck: ask for a trend, or for the very centre.
    return correlation <= -0.2 or _central_share(analysis.points, analysis.geometry, 0.02) >= 0.5
