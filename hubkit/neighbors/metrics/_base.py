"""What every metric knows about itself."""

from enum import Flag, auto
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import Floats, Integers, Matrix, Picklable
from hubkit.datasets import Nominal
from hubkit.neighbors._rows import Rows, RowsLike, check_rows, kernel_rows, row_blocks


class Screens(Flag):
    """The methods that rule pairs out by a bound. With none, a search measures every pair."""

    NONE = 0
    TILES = auto()  # the tree and the sweep
    BYTES = auto()
    PRODUCTS = auto()
    INVERTED = auto()
    BITS = auto()  # of a `BitMetric`
    RESCALING = auto()  # a fold that is scaled on its own measures a shared graph again


class ExactMethod(Protocol):
    """Exact search over fixed items: read-only C-contiguous float64, or canonical CSR."""

    def search(
        self, queries: Rows, k: int, query_tags: Integers, item_tags: Integers, n_threads: int
    ) -> tuple[Integers, Floats]:
        """Return each query's `k` nearest items, ordered by (distance, row).

        Queries have the items' layout, and are the same object in a self-search. An item is
        skipped for a query with an equal tag; tags are read-only, and at least `k` items remain.
        """
        ...


class Metric(Picklable):
    """A distance, with the facts that searches and estimators ask of it.

    A subclass needs only `name` and `pairwise`. The defaults promise nothing, so they are safe
    for any distance that is never negative and depends on its two rows alone.
    """

    name: str
    is_signed = False  # distances can be negative, so their ratios mean nothing
    is_angular = False  # only the rows' directions count
    is_squared = False  # a distance is the square of a length, up to a factor
    is_precomputed = False  # a row holds its distances to the items
    fitted_to_data = False  # a pair's distance depends on the other items; see `fit`
    holds_labels = False  # it is fitted, and its distances depend on the labels that it saw
    allow_nan = False  # it takes missing values as they are, so nothing is imputed for it
    converts_input = False  # `as_rows` takes more than a table of numbers, such as text or series
    scales_features = False  # it divides each feature by its spread, so nothing is scaled for it
    takes_series = False  # a row holds the steps of a time series, so rows have no mean
    same_width = True  # queries have as many columns as the items
    is_shift_invariant = False  # adding one vector to all rows changes no distance
    power: float | None = None  # p, for a Minkowski distance
    similarity_at_zero: float | None = None  # for a distance that is this minus a dot product

    screens = Screens.NONE
    kind: int  # with screens, the number by which their kernels know the metric
    cost = 100  # of one feature of one pair, in Manhattan terms
    takes_sparse = False  # sparse rows are measured without being made dense
    is_thread_safe = False

    def __repr__(self) -> str:
        return self.name

    @property
    def cache_key(self) -> str | None:
        """A text that fixes every distance. Without one, graphs are not cached."""
        return None

    def pairwise(self, queries: Floats, items: Floats) -> Floats:
        """All distances between two small blocks of dense float64 rows, a row for each query."""
        raise NotImplementedError(f"{type(self).__name__} must define pairwise(queries, items).")

    def as_rows(self, X: RowsLike, name: str = "X") -> Rows:
        """What a user passes, as a checked 2-D table of numbers with a row per point.

        Rows are sliced and checked again on their way to a search, so its own results must pass
        unchanged. It may not depend on `fit`.
        """
        return check_rows(X, name, allow_nan=self.allow_nan)

    def mark_nominal(self, X: Rows, nominal: Nominal) -> Rows:
        """A data set's features, in the form that tells `fit` which columns are nominal."""
        return X

    @property
    def indicator_height(self) -> float:
        """What a category's own column must hold for a mismatch of two categories to count 1."""
        return 0.5 ** (1 / (self.power or 1))

    def fit(self, items: Matrix, y: ArrayLike | None = None) -> Self:
        """The metric to use on these items, whose labels are `y`. A fitted one returns a copy."""
        return self

    def exact_method(self, items: Rows, n_queries: int) -> ExactMethod | None:
        """A search of its own over these float64 items, in place of the general ones."""
        return None

    def unit_cube_diameter(self, n_features: int) -> float | None:
        """The largest distance between rows whose features lie in 0..1, if there is one."""
        if self.fitted_to_data or self.is_precomputed or self.is_signed:
            return None
        corners = np.repeat([[0.0], [1.0]], n_features, axis=1)
        try:
            with np.errstate(all="ignore"):
                diagonal = float(self.all_distances(corners, corners)[0, 1])
        except ValueError:
            return None
        return diagonal if 0 < diagonal < np.inf else None

    def check_rows(self, rows: Matrix, name: str) -> None:
        """Refuse rows on which this metric is undefined."""

    def check_items(self, items: Matrix) -> None:
        """Refuse rows that cannot be the items of a search."""
        self.check_rows(items, "X")

    def check_distances(self, farthest: Floats) -> None:
        """Refuse a search whose lists end in these distances."""

    def all_distances(self, queries: Matrix, items: Matrix) -> NDArray[Any]:
        """From each of a few queries to every item. Rows are checked, in any layout."""
        return np.hstack([self._block(queries, items[block]) for block in row_blocks(items)])

    def candidate_distances(
        self, items: Matrix, queries: Matrix, candidates: NDArray[np.int64], n_threads: int
    ) -> Floats:
        """From each query to each of its candidates. Rows are checked, in any layout."""
        out = np.empty(candidates.shape)
        for row, listed in enumerate(candidates):
            out[row] = self._block(queries[row : row + 1], items[listed])[0]
        return out

    def _block(self, queries: Matrix, items: Matrix) -> Floats:
        dense = (kernel_rows(rows, as_sparse=False) for rows in (queries, items))
        distances = np.asarray(self.pairwise(*dense), np.float64)
        if distances.shape != (queries.shape[0], items.shape[0]):  # kernels check no bounds
            raise ValueError(
                f"metric {self.name!r} gives distances of shape {distances.shape} for "
                f"{queries.shape[0]} queries and {items.shape[0]} items."
            )
        if not np.isfinite(distances).all():
            raise ValueError(
                f"metric {self.name!r} gives NaN or infinity for some pairs of rows; look for "
                "constant or all-zero rows, or choose another metric."
            )
        return distances
