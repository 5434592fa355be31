"""A way of finding neighbours, which all the methods that use it share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sklearn.base import clone

from hubkit.evaluation._describe import fingerprint
from hubkit.neighbors import NeighborIndex, resolve_backend, resolve_metric
from hubkit.reduction import Reducer, resolve_reduction

KEYWORDS = ("metric", "backend", "cache", "n_jobs")
# A smaller fold is searched again sooner than it is stored, and would crowd out better entries.
CACHED_FOLD_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Search:
    """The search keywords and the unfitted reducer of one or more methods."""

    metric: Any
    backend: Any
    cache: Any
    n_jobs: int | None
    reducer: Reducer | None = None

    @classmethod
    def resolve(cls, reduction: Any = None, **keywords: Any) -> "Search":
        """Check the settings. A reducer object may bring a metric or a backend of its own."""
        resolve_metric(keywords["metric"])
        resolve_backend(keywords["backend"])
        if reduction is None:
            return cls(**keywords)
        reducer = resolve_reduction(reduction, **keywords)
        return cls(**{name: getattr(reducer, name) for name in KEYWORDS}, reducer=reducer)

    @classmethod
    def of(cls, estimator: Any) -> "Search":
        """The search that one of our estimators makes."""
        return cls.resolve(getattr(estimator, "reduction", None), **estimator._search())

    @cached_property
    def metric_name(self) -> str:
        return resolve_metric(self.metric).name

    @cached_property
    def is_exact(self) -> bool:
        return resolve_backend(self.backend).is_exact

    @cached_property
    def ignores_other_rows(self) -> bool:
        """Whether two rows' order in a list is the same whichever other rows are present."""
        fitted = resolve_metric(self.metric).fitted_to_data
        return self.is_exact and self.reducer is None and not fitted

    @property
    def is_precomputed(self) -> bool:
        return self.metric_name == "precomputed"

    def is_prefix(self, shorter: int, longer: int) -> bool:
        """Whether lists of one length are the start of those of another."""
        if shorter >= longer:
            return shorter == longer
        if self.reducer is None:
            return self.is_exact
        return self.reducer._depth(shorter) == self.reducer._depth(longer)

    def cache_for_fold(self, n_rows: int) -> Any:
        return self.cache if n_rows >= CACHED_FOLD_ROWS else False

    def index(self, rows: Any, *, is_fold: bool = False) -> NeighborIndex:
        """An index of a whole data set, or of a training fold, without the reduction."""
        cache = self.cache_for_fold(rows.shape[0]) if is_fold else self.cache
        return NeighborIndex(
            rows, metric=self.metric, backend=self.backend, cache=cache, n_jobs=self.n_jobs
        )

    def fitted_reducer(self, rows: Any, codes: Any) -> Reducer:
        """The reduction, fitted on a training fold."""
        # Several reducers find each other's candidates in the in-memory cache.
        cache = self.cache_for_fold(len(codes)) or bool(self.cache)
        return clone(self.reducer).set_params(cache=cache).fit(rows, codes)


class Searches:
    """Hands out one `Search` object for equal settings."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Search] = {}
        self._sources: list[Any] = []  # an id is unique only while its object lives

    def shared(self, keywords: dict[str, Any], reduction: Any = None) -> Search:
        settings = (keywords["metric"], keywords["backend"], reduction)
        where = (type(keywords["backend"]), repr(keywords["cache"]), keywords["n_jobs"])
        key = (*(fingerprint(value) or id(value) for value in settings), *where)
        if key not in self._known:
            self._known[key] = Search.resolve(reduction, **keywords)
            self._sources.append(settings)
        return self._known[key]

    def any_approximate(self) -> bool:
        return not all(search.is_exact for search in self._known.values())
