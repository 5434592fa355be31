"""HEOM, Gower's distance and HVDM, for numeric and nominal columns with gaps."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hubkit._core import Floats, Integers, check_fits_in_memory, content_hash, encode_column, varies
from hubkit.datasets import Nominal, check_nominal
from hubkit.neighbors._rows import Rows, RowsLike
from hubkit.neighbors.exact._recoded import MixedSearch
from hubkit.neighbors.metrics._base import Metric
from hubkit.neighbors.metrics._mixed_pairs import ColumnMetric
from hubkit.neighbors.metrics._mixed_rows import FIRST_WORD_CODE, MixedRows, joined, mixed_rows

ColumnsLike = Sequence[int | str | Sequence[int]] | None


@dataclass(eq=False, repr=False)
class MixedMetric(Metric):
    """`fit` finds the features, and a subclass says in `_fit_terms` what each adds."""

    nominal: ColumnsLike = None
    # Set by `fit`. The key is a field so that a comparison tells two fits apart.
    _terms: Any = field(default=None, init=False)
    _key: str | None = field(default=None, init=False)

    fitted_to_data = allow_nan = converts_input = scales_features = is_thread_safe = True
    cost = 3

    def __post_init__(self) -> None:
        self._given_features(None)

    def __repr__(self) -> str:
        given = ((each.name, getattr(self, each.name)) for each in fields(self) if each.init)
        shown = [f"{name}={np.asarray(v, object).tolist()}" for name, v in given if v is not None]
        return f"{type(self).__name__}({', '.join(shown)})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MixedMetric) and (repr(self), self._key) == (
            repr(other),
            other._key,
        )

    def __hash__(self) -> int:
        return hash(repr(self))

    @property
    def cache_key(self) -> str | None:
        return self._key

    def as_rows(self, X: RowsLike, name: str = "X") -> MixedRows:
        return mixed_rows(X, name)

    def mark_nominal(self, X: Rows, nominal: Nominal) -> MixedRows:
        return mixed_rows(X, "X", nominal)

    def fit(self, items: RowsLike, y: ArrayLike | None = None) -> Self:
        """Return a copy that is fitted to `items`, whose labels are `y`.

        A search does this by itself. A metric that is fitted already stays as it is.

        Parameters
        ----------
        items : array-like, DataFrame or Dataset
            The rows whose ranges and categories are measured.
        y : array-like of shape (n_items,), optional
            Their labels, which HVDM needs.

        Examples
        --------
        >>> import hubkit as hk
        >>> hk.Gower().fit([[0], [10]]).pairwise([[1]], [[2], [6]])
        array([[0.1, 0.5]])
        """
        rows = self.as_rows(items)
        if self._terms is not None:
            self.check_rows(rows, "X")
            return self
        return copy.copy(self)._learn(rows, y)

    def pairwise(self, queries: RowsLike, items: RowsLike) -> Floats:
        """Return the distances from each query, a row each, to each item.

        A metric that is not yet fitted is fitted to `items`.

        Parameters
        ----------
        queries, items : array-like or DataFrame
            Rows with the same columns.

        Examples
        --------
        >>> import hubkit as hk
        >>> hk.HEOM(nominal=[1]).pairwise([[3, 7]], [[0, 8], [4, 7]])
        array([[1.25, 0.25]])
        """
        rows, query_rows = self.as_rows(items), self.as_rows(queries, "queries")
        fitted = self.fit(rows)
        fitted.check_rows(query_rows, "queries")
        return fitted.all_distances(query_rows, rows)

    def check_rows(self, rows: Rows, name: str) -> None:
        if self._terms is None:
            return
        if rows.shape[1] != self._width:
            raise ValueError(
                f"{name} has {rows.shape[1]} columns, but {self.name} was fitted to {self._width}."
            )
        for column, *_ in getattr(rows, "nominal", ()):
            if column in self._numeric and (rows[:, column] >= FIRST_WORD_CODE).any():
                raise ValueError(
                    f"Column {rows.names[column] if rows.names else column!r} of {name} holds "
                    "text, but numbers among the items; correct it, or list it in the "
                    "metric's nominal=."
                )

    def check_distances(self, farthest: Floats) -> None:
        if np.isinf(farthest).any():
            raise ValueError(
                f"{self.name} distances are too large for float64; give the queries in the units "
                "of the items."
            )

    def all_distances(self, queries: Rows, items: Rows) -> Floats:
        return self._terms.all_distances(self._columns(queries), self._columns(items))

    def candidate_distances(
        self, items: Rows, queries: Rows, candidates: Integers, n_threads: int
    ) -> Floats:
        if candidates.size < len(items):  # convert only the rows that are needed
            items = items[candidates.ravel()]
            candidates = np.arange(candidates.size).reshape(candidates.shape)
        columns = self._columns(items), self._columns(queries)
        return self._terms.candidate_distances(*columns, candidates, n_threads)

    def exact_method(self, items: Rows, n_queries: int) -> MixedSearch:
        return MixedSearch(items, self._terms, self._columns)

    def _learn(self, rows: MixedRows, y: ArrayLike | None) -> Self:
        self._width: int = rows.shape[1]
        nominal = joined(check_nominal(self._given_features(rows), self._width), rows.nominal)
        self._features = sorted(joined(nominal, [[j] for j in range(self._width)]), key=min)
        firsts = {feature[0] for feature in nominal}
        self._is_nominal = np.array([feature[0] in firsts for feature in self._features])
        values = self._feature_values(rows)
        # An empty column has no type to go by, and is a gap whatever a query holds there.
        holds_numbers = ~self._is_nominal & ~np.isnan(values).all(axis=0)
        self._numeric = {self._features[at][0] for at in np.flatnonzero(holds_numbers)}
        self._terms = terms = self._fit_terms(values, y)
        learnt = terms.is_nominal, terms.scales, terms.weights, *self._tables()
        self._key = content_hash(self.name, self._features, *learnt)
        return self

    def _fit_terms(self, values: Floats, y: ArrayLike | None) -> ColumnMetric:
        """From the items' `_feature_values`."""
        raise NotImplementedError

    def _columns(self, rows: Rows) -> Floats:
        """Rows as `_terms` measures them."""
        return self._feature_values(rows)

    def _tables(self) -> Iterable[Floats]:
        """Whatever else `_columns` has learnt from the items."""
        return ()

    def _feature_values(self, rows: Rows) -> Floats:
        """A column for each feature. One with a column for each category gets that one's place."""
        rows = np.asarray(rows)
        if len(self._features) == rows.shape[1]:
            return rows
        values = rows.take([feature[0] for feature in self._features], axis=1)
        for at, feature in enumerate(self._features):
            if len(feature) > 1:
                indicators = rows[:, feature]
                largest = indicators.max(axis=1)  # NaN for a gap, and 0 for a new category
                values[:, at] = np.where(largest > 0, indicators.argmax(axis=1) + 1, 0 * largest)
        return values

    def _range_scales(self, values: Floats) -> Floats:
        low, high = _extremes(values)
        return self._scales(values, high - low)

    def _scales(self, values: Floats, spreads: Floats) -> Floats:
        """What a difference is multiplied by: 0 in a numeric column that is constant or empty."""
        counts = varies(*_extremes(values)) & (spreads > 1e-300) & ~self._is_nominal
        return np.divide(1, spreads, out=self._is_nominal.astype(np.float64), where=counts)

    def _given_features(self, rows: MixedRows | None) -> Nominal:
        """`nominal` as positions. Without `rows`, names are left out."""
        if self.nominal is None:
            return []
        given = [self.nominal] if isinstance(self.nominal, str | int) else list(self.nominal)
        names = [each for each in given if isinstance(each, str)]
        positions: list[Any] = [each for each in given if not isinstance(each, str)]
        for name in names if rows is not None else ():
            if name not in rows.names:  # type: ignore[union-attr]
                raise ValueError(
                    f"nominal has the name {name!r}, but X has no such column; give a data frame "
                    "that has it, or positions from 0."
                )
            positions.append(rows.names.index(name))  # type: ignore[union-attr]
        return check_nominal(positions)


def _extremes(values: Floats) -> tuple[Floats, Floats]:
    return np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)


@dataclass(eq=False, repr=False)
class HEOM(MixedMetric):
    """The heterogeneous Euclidean-overlap metric, ``metric="heom"``.

    A numeric feature's term is the difference over the training range, a nominal one's is 1 for a
    mismatch, and a gap's is 1. The distance is the root of the sum of their squares.

    Parameters
    ----------
    nominal : list, optional
        The columns that hold category codes, by position from 0 or by a data frame's names; or a
        `Dataset.nominal`. A data set's own nominal features, and a data frame's columns of text,
        categories and truth values, are nominal without this.

    References
    ----------
    Wilson and Martinez (1997), Improved heterogeneous distance functions, JAIR 6.

    Examples
    --------
    >>> import hubkit as hk
    >>> X = [[0, 7], [3, 8], [4, float("nan")]]
    >>> hk.neighbor_graph(X, 1, metric=hk.HEOM(nominal=[1])).distances[0]
    array([1.25])
    """

    name = "heom"

    def unit_cube_diameter(self, n_features: int) -> float:
        return math.sqrt(n_features if self._terms is None else len(self._features))

    def _fit_terms(self, values: Floats, y: ArrayLike | None) -> ColumnMetric:
        gap_terms = np.ones(values.shape[1])
        return ColumnMetric(
            self.name, True, self._is_nominal, self._range_scales(values), gap_terms
        )


@dataclass(eq=False, repr=False)
class Gower(MixedMetric):
    """Gower's distance, ``metric="gower"``.

    A numeric feature's term is the difference over the training range, and a nominal one's is 1
    for a mismatch. The distance is their mean over the features that both rows have, or 1 if there
    is none.

    Parameters
    ----------
    nominal : list, optional
        The columns that hold category codes, by position from 0 or by a data frame's names; or a
        `Dataset.nominal`. A data set's own nominal features, and a data frame's columns of text,
        categories and truth values, are nominal without this.
    weights : array-like of shape (n_features,), optional
        For a weighted mean. A nominal feature has one weight, however many columns it has.

    References
    ----------
    Gower (1971), A general coefficient of similarity and some of its properties, Biometrics 27.

    Examples
    --------
    >>> import hubkit as hk
    >>> import pandas as pd
    >>> plants = pd.DataFrame({"height": [0, 1, 4], "soil": ["clay", "sand", None]})
    >>> hk.Gower().pairwise(plants[:1], plants)
    array([[0.   , 0.625, 1.   ]])
    """

    weights: ArrayLike | None = None

    name = "gower"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights is None:
            return
        weights = np.asarray(self.weights)
        are_numbers = weights.ndim == 1 and weights.dtype.kind in "biuf"
        if not (are_numbers and 0 < weights.sum() < 1e100 and weights.min() >= 0):
            raise ValueError(
                "weights must be a list of finite numbers, none negative and not all 0; "
                f"got {self.weights!r}."
            )

    def unit_cube_diameter(self, n_features: int) -> float:
        return 1.0

    def _fit_terms(self, values: Floats, y: ArrayLike | None) -> ColumnMetric:
        n_features = values.shape[1]
        weights = np.ones(n_features) if self.weights is None else np.array(self.weights, float)
        if len(weights) != n_features:
            raise ValueError(
                f"weights has {len(weights)} values for {n_features} features; give one for each, "
                "counting a nominal feature once."
            )
        scales = self._range_scales(values) * weights
        return ColumnMetric(self.name, False, self._is_nominal, scales, weights)


@dataclass(eq=False, repr=False)
class HVDM(MixedMetric):
    """The heterogeneous value difference metric, ``metric="hvdm"``. It is fitted to labels.

    A numeric feature's term is the difference over four standard deviations. A nominal one's is the
    Euclidean distance between the two categories' class shares, which are all 0 for a category that
    training lacks. A gap's is 1. The distance is the root of the sum of their squares.

    Parameters
    ----------
    nominal : list, optional
        The columns that hold category codes, by position from 0 or by a data frame's names; or a
        `Dataset.nominal`. A data set's own nominal features, and a data frame's columns of text,
        categories and truth values, are nominal without this.

    References
    ----------
    Wilson and Martinez (1997), Improved heterogeneous distance functions, JAIR 6.

    Examples
    --------
    >>> import hubkit as hk
    >>> X, y = [["clay"], ["loam"], ["sand"]], ["fern", "fern", "moss"]
    >>> hk.HVDM().fit(X, y).pairwise([["clay"]], X).round(2)
    array([[0.  , 0.  , 1.41]])
    """

    name = "hvdm"

    def _fit_terms(self, values: Floats, y: ArrayLike | None) -> ColumnMetric:
        if y is None:
            raise ValueError(
                "metric='hvdm' is fitted to labels; give y, or use metric='heom', which is also "
                "the one for regression, clustering and outliers."
            )
        classes, codes = encode_column("y", y, len(values))
        widths = np.where(self._is_nominal, len(classes), 1)
        check_fits_in_memory(
            "HVDM's class shares", 24 * len(values) * int(widths.sum()), "use metric='heom'"
        )
        self._shares = {
            at: _class_shares(values[:, at], codes, len(classes))
            for at in np.flatnonzero(self._is_nominal).tolist()
        }
        self.holds_labels = bool(self._shares)
        # Row by row, so that the bits do not depend on the layout.
        deviations = np.ma.masked_invalid(np.ascontiguousarray(values)).std(axis=0).filled(0)
        scales = self._scales(values, 4 * deviations)
        gap_terms = np.zeros(widths.sum())
        gap_terms[np.cumsum(widths) - 1] = 1  # once for each feature
        is_nominal = np.zeros(len(gap_terms), np.bool_)
        return ColumnMetric(self.name, True, is_nominal, scales.repeat(widths), gap_terms)

    def _columns(self, rows: Rows) -> Floats:
        parts = []
        for at, column in enumerate(self._feature_values(rows).T):
            if at not in self._shares:
                parts.append(column[:, None])
                continue
            categories, shares = self._shares[at]
            places = np.searchsorted(categories, column)  # the last category is NaN, with no shares
            parts.append(shares[np.where(categories[places] == column, places, -1)])
            parts[-1][np.isnan(column)] = np.nan
        return np.hstack(parts)

    def _tables(self) -> Iterable[Floats]:
        return (table for pair in self._shares.values() for table in pair)


def _class_shares(column: Floats, codes: Integers, n_classes: int) -> tuple[Floats, NDArray[Any]]:
    """The sorted categories and then NaN, and for each its share of each class."""
    is_known = ~np.isnan(column)
    categories, places = np.unique(column[is_known], return_inverse=True)
    cells = places * n_classes + codes[is_known]
    counts = np.bincount(cells, minlength=(len(categories) + 1) * n_classes).reshape(-1, n_classes)
    return np.append(categories, np.nan), counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
