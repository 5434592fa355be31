"""The base class of the estimators that search."""

from hubkit.neighbors import IndexEstimator
from hubkit.search._spec import SearchSpec


class SearchEstimator(IndexEstimator):
    """An estimator with the search keywords and, if it has that parameter, a `reduction`."""

    def _search(self) -> SearchSpec:
        return SearchSpec.of(self)
