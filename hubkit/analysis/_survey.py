"""Analyses of several data sets or several k, as `hubkit analyze` makes them."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from hubkit._core import HubkitWarning, warn
from hubkit.analysis._analysis import Analysis
from hubkit.analysis._analyze import analyze
from hubkit.datasets import Dataset, nominal_of
from hubkit.evaluation import named_datasets
from hubkit.neighbors import IndexOptions
from hubkit.preprocessing import Preprocessor
from hubkit.search import SearchSpec


@dataclass(frozen=True)
class Survey:
    """An analysis for each data set and k. Only those at the largest k keep all their points."""

    analyses: list[Analysis]
    preparation: str

    @property
    def deepest(self) -> list[Analysis]:
        k = max(each.n_neighbors for each in self.analyses)
        return [each for each in self.analyses if each.n_neighbors == k]

    def points(self) -> pd.DataFrame:
        """Every data set's points at the largest k."""
        tables = {each.name: each.points for each in self.deepest}
        return pd.concat(tables, names=["dataset", "row"]).reset_index()


def survey(
    datasets: list[Dataset],
    ks: Sequence[int],
    *,
    queries: Dataset | None = None,
    scale: str | None = None,
    impute: str | None = "mean",
    suspects: int = 0,
    **keywords: Any,
) -> Survey:
    """Analyse each data set at each k, with imputation and scaling fitted on its items."""
    datasets, ks = named_datasets(datasets), sorted(set(ks), reverse=True)
    for data in datasets:
        _check(data, ks[0], queries is not None, suspects)
    if len(ks) > 1 and keywords.get("cache") is False:
        keywords["cache"] = True  # in memory, so that the deepest search serves every k
    analyses: list[Analysis] = []
    options = IndexOptions(keywords.get("metric", IndexOptions.metric))
    metric = SearchSpec.resolve(options, keywords.get("reduction")).resolved_metric
    imputed = False
    for data in datasets:
        preprocessor = Preprocessor.for_new_rows(data.X, impute, scale, nominal_of(data), metric)
        items = replace(data, X=preprocessor.train, nominal=preprocessor.nominal)
        prepared = queries and replace(queries, X=preprocessor.transform(queries.X))
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", HubkitWarning)
            own = list(_sweep(items, ks, queries=prepared, **keywords))
        # Only the largest k warns; the sweep's table shows the ties and recall of the others.
        skipped = {note for each in own[1:] for note in each.notes} - set(own[0].notes)
        for message in dict.fromkeys(str(each.message) for each in caught):
            if message not in skipped:
                warn(f"{data.name}: {message}")
        analyses += reversed(own)
        imputed |= preprocessor.imputes
    preparation = f"{scale} scaling" if scale else "unscaled features"
    if metric.scales_features:
        preparation = "features scaled by the metric"
    if imputed:
        preparation += f", missing values filled with the {impute}".replace("_", " ")
    return Survey(analyses, preparation)


def _check(data: Dataset, k: int, has_queries: bool, suspects: int) -> None:
    if k >= data.X.shape[0] + has_queries:
        raise ValueError(
            f"{data.name} has {data.X.shape[0]} rows, too few for {k} neighbours; "
            f"pass n_neighbors={data.X.shape[0] + has_queries - 1} or less."
        )
    if suspects and (data.y is None or has_queries):
        raise ValueError(f"{data.name}: to list suspects, pass label= and no queries=.")


def _sweep(data: Dataset, ks: Sequence[int], **keywords: Any) -> Iterator[Analysis]:
    for k in ks:
        try:
            analysis = analyze(data, n_neighbors=k, **keywords)
        except ValueError as error:
            raise ValueError(f"{data.name}: {error}") from None
        if k != ks[0]:
            hubs = analysis.points[analysis.points["hub"]]
            analysis = replace(analysis, points=hubs, geometry=None, _votes=None)
        yield analysis
