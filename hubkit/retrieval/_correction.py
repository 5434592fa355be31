"""A fitted correction: offsets for any items, and their form as extra coordinates."""

import json
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.extmath import row_norms

from hubkit._core import (
    Arrays,
    Floats,
    Matrix,
    PathLike,
    Picklable,
    as_json,
    blocks,
    check_choice,
    named_list,
    named_text,
    read_arrays,
    write_arrays,
)
from hubkit.neighbors import (
    BLOCK_VALUES,
    METRICS,
    IndexOptions,
    Metric,
    MetricLike,
    Minkowski,
    NeighborIndex,
    Rows,
    RowsLike,
    resolve_metric,
    row_blocks,
)
from hubkit.reduction import (
    NearestMean,
    OffsetRule,
    Reducer,
    SoftMaximum,
    bank_offsets,
    check_positive,
    has_offsets,
    list_offsets,
    offset_rule,
)
from hubkit.retrieval._methods import WITH_OFFSETS, build_reducer, own_parameters

CORRECTION_FORMAT = "hubkit-correction"
CORRECTION_VERSION = 1
_SPACES = ("inner_product", "euclidean", "cosine")
# Half-precision unit vectors miss a squared length of 1 by less than this.
_UNIT_SLACK = 2e-3


class Correction(Picklable):
    """A correction of hubness that is one offset for each item, ready for a search in production.

    Rank by similarity minus offset, or by distance plus offset. Make one with `fit`, `load` or
    `Audit.correction`. It holds the bank of queries, and nothing of the items unless they were
    their own bank.

    Attributes
    ----------
    method : {"csls", "inverted_softmax", "nnn", "sinkhorn"}
    parameters : dict
        Those of the method's reducer.
    metric : str
    bound : float
        No folded item may have an offset farther than this from 0.

    Examples
    --------
    >>> import hubkit as hk
    >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.6, 0.8]]
    >>> fix = hk.Correction.fit(items, bank, "nnn", n_neighbors=2, alpha=1)
    >>> fix.offsets([[1, 0], [0, 1], [-1, 0]]).round(2)
    array([ 0.2, -0.2, -1.4])
    >>> fix.transform_items(items).round(2)
    array([[ 1. ,  0. ,  0.2],
           [ 0. ,  1. , -0.2]])
    """

    method: str
    parameters: dict[str, Any]
    bound: float
    _metric: Metric
    _rule: OffsetRule
    _centre: float
    _bank: Rows
    _bank_is_items: bool

    @property
    def metric(self) -> str:
        return self._metric.name

    @classmethod
    def fit(
        cls,
        items: RowsLike,
        bank: RowsLike | None = None,
        method: str = "nnn",
        *,
        metric: MetricLike = "cosine",
        bound: float | None = None,
        **parameters: float | None,
    ) -> Self:
        """Fit a correction.

        Parameters
        ----------
        items : array-like or sparse matrix of shape (n_items, n_features)
            The vectors in the index. Their offsets average 0.
        bank : array-like or sparse matrix of shape (n_bank, n_features), optional
            Typical queries. Without it the items are their own bank, each without itself.
        method : {"nnn", "sinkhorn", "inverted_softmax", "csls"}, default="nnn"
            Perhaps with parameters, as in ``"nnn:alpha=1"``.
        metric : str, Minkowski or callable, default="cosine"
            What the search measures, such as "inner_product" or "euclidean".
        bound : float, optional
            By default twice the largest offset of `items`, and no less than the largest
            similarity that their lengths and the bank's allow, which is 1 under cosine.
        **parameters
            The method's own: `n_neighbors` and `alpha` for nnn, `temperature` and `n_iter` for
            sinkhorn, `beta` for inverted_softmax, and `n_neighbors` for csls.

        Returns
        -------
        Correction
        """
        named = named_list(method) if isinstance(method, str) else []
        name, inline = named[0] if len(named) == 1 else (method, {})
        check_choice("The method of a correction", name, WITH_OFFSETS)
        if bound is not None:
            check_positive("bound", bound)
        resolved = resolve_metric(metric)
        if resolved.is_precomputed:
            raise ValueError("A correction needs vectors, not precomputed distances.")
        reducer = build_reducer(name, inline | parameters, IndexOptions(metric))
        if not has_offsets(reducer):
            raise ValueError(f"{reducer.name} is not one offset for each item; drop dynamic=.")
        rows = resolved.as_rows(items, "items")
        bank_rows = None if bank is None else resolved.as_rows(bank, "bank").copy()
        reducer.fit(items, bank=bank)
        own_rows = rows.copy() if bank is None else rows
        return cls._of(reducer, own_rows, bank_rows, resolved.fit(rows), bound)

    @classmethod
    def _with(cls, **attributes: object) -> Self:
        correction = cls()
        vars(correction).update(attributes)
        return correction

    @classmethod
    def _of(
        cls,
        reducer: Reducer,
        items: Rows,
        bank: Rows | None,
        metric: Metric,
        bound: float | None = None,
    ) -> Self:
        """From a reducer that was fitted on these items and this bank."""
        rule, offsets = offset_rule(reducer)
        centre, reference = float(offsets.mean()), items if bank is None else bank
        if bound is None:
            bound = max(2 * float(np.abs(offsets - centre).max()), 1.0)
            if metric.similarity_at_zero is not None and not metric.is_angular:
                bound = max(bound, float(_lengths(items).max() * _lengths(reference).max()))
        unused = ["dynamic", *(() if bank is None else ["n_candidates"])]
        used = {k: v for k, v in own_parameters(reducer).items() if k not in unused}
        return cls._with(
            method=reducer.name,
            parameters=as_json(used),
            bound=float(bound),
            _metric=metric,
            _rule=rule,
            _centre=centre,
            _bank=reference,
            _bank_is_items=bank is None,
        )

    def offsets(self, items: RowsLike) -> Floats:
        """Return the offset of each of any items, old or new. None depends on the others.

        Parameters
        ----------
        items : array-like or sparse matrix of shape (n_items, n_features)
            The items' vectors.

        Returns
        -------
        ndarray of shape (n_items,)
            Centred on the items of `fit`.
        """
        rows = self._rows(items, "items")
        if self._bank_is_items:
            return self._offsets_among_items(rows) - self._centre
        return bank_offsets([self._rule], rows, self._bank, self._metric, None)[0] - self._centre

    def transform_items(self, items: RowsLike, space: str = "inner_product") -> Matrix:
        """Return vectors to store, with the offset folded into extra coordinates.

        An index of them, searched with `transform_queries`, returns the corrected order.

        Parameters
        ----------
        items : array-like or sparse matrix of shape (n_items, n_features)
            Under cosine they are scaled to unit length. Under inner product they must have it
            already, unless `space` is inner product too.
        space : {"inner_product", "euclidean", "cosine"}, default="inner_product"
            What the index measures.

        Returns
        -------
        ndarray or sparse matrix
            With one more column, or two for cosine. It is float32 for float32 or float16 items.
        """
        self._check_space(space)
        rows = self._rows(items, "items")
        offsets = self.offsets(rows)
        if len(beyond := np.flatnonzero(np.abs(offsets) > self.bound)):
            raise ValueError(
                f"Row {beyond[0]} of items has the offset {offsets[beyond[0]]:.4g}, which passes "
                f"this correction's bound of {self.bound:.4g}; check the item, or fit again with "
                "a larger bound= and transform every item again."
            )
        if space == "inner_product":
            return self._extended(rows, [offsets])
        room = 0.0 if self._metric.is_angular else _room_to_equal_length(rows, space)
        if space == "euclidean":
            return self._extended(rows, [np.sqrt(2 * (offsets + self.bound) + room)])
        return self._extended(rows, [offsets, np.sqrt(self.bound**2 - offsets**2 + room)])

    def transform_queries(self, queries: RowsLike, space: str = "inner_product") -> Matrix:
        """Return vectors to search with, in an index of `transform_items` for the same `space`.

        Parameters
        ----------
        queries : array-like or sparse matrix of shape (n_queries, n_features)
            The queries' vectors.
        space : {"inner_product", "euclidean", "cosine"}, default="inner_product"
            What the index measures.

        Returns
        -------
        ndarray or sparse matrix

        Examples
        --------
        >>> import hubkit as hk
        >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.6, 0.8]]
        >>> fix = hk.Correction.fit(items, bank, n_neighbors=2)
        >>> (fix.transform_queries([[0.8, 0.6]]) @ fix.transform_items(items).T).round(2)
        array([[0.65, 0.75]])
        """
        self._check_space(space)
        rows = self._rows(queries, "queries")
        extra = {"inner_product": [-1.0], "euclidean": [0.0], "cosine": [-1.0, 0.0]}[space]
        return self._extended(rows, [np.full(rows.shape[0], value) for value in extra])

    def save(self, path: PathLike) -> None:
        """Write the correction as a versioned ``.npz`` file, which holds no pickle.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import hubkit as hk
        >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.6, 0.8]]
        >>> fix = hk.Correction.fit(items, bank, n_neighbors=2)
        >>> fix.save("fix.npz")
        >>> hk.Correction.load("fix.npz").offsets(items).round(2)
        array([ 0.15, -0.15])
        """
        write_arrays(path, CORRECTION_FORMAT, CORRECTION_VERSION, self._to_arrays())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a correction that `save` wrote.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import hubkit as hk
        >>> items, bank = [[1, 0], [0, 1]], [[1, 0], [0.6, 0.8]]
        >>> fix = hk.Correction.fit(items, bank, n_neighbors=2)
        >>> fix.save("fix.npz")
        >>> hk.Correction.load("fix.npz").offsets(items).round(2)
        array([ 0.15, -0.15])
        """
        arrays = read_arrays(path, CORRECTION_FORMAT, CORRECTION_VERSION, "a saved correction")
        try:
            return cls._from_arrays(arrays)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is damaged: {error!r}") from None

    def __repr__(self) -> str:
        reference = "items" if self._bank_is_items else "queries"
        return (
            f"<Correction {named_text(self.method, self.parameters)} under {self.metric}, with a "
            f"bank of {self._bank.shape[0]} {reference}>"
        )

    def _rows(self, X: RowsLike, name: str) -> Rows:
        rows = self._metric.as_rows(X, name)
        if self._metric.same_width and rows.shape[1] != self._bank.shape[1]:
            raise ValueError(
                f"{name} has {rows.shape[1]} columns, but the correction was fitted on "
                f"{self._bank.shape[1]}; pass the vectors as the model gives them."
            )
        self._metric.check_rows(rows, name)
        return rows

    def _offsets_among_items(self, rows: Rows) -> Floats:
        """A row that was among the fitted items is left out of its own terms, as it was then."""
        bank, metric = self._bank, self._metric
        depth = min(self._rule.depth or bank.shape[0], bank.shape[0] - 1)
        index, parts = NeighborIndex(bank, metric=metric, cache=False), []

        def to_itself(points: Rows) -> Floats:
            own = np.arange(points.shape[0])[:, None]
            return metric.candidate_distances(points, points, own, 1)

        of_bank = to_itself(bank)[:, 0]
        for block in blocks(rows.shape[0], 4 * BLOCK_VALUES // depth):
            graph = index.graph(depth + 1, rows[block])
            indices, distances = graph.indices, graph.distances
            assert distances is not None
            # Under cosine and inner product this is a squared Euclidean distance.
            gaps = 2 * distances - to_itself(rows[block]) - of_bank[indices]
            is_itself = gaps <= 1e-10 * np.abs(distances).max(axis=1, keepdims=True)
            is_itself[:, -1] = True
            kept = np.arange(depth + 1) != is_itself.argmax(axis=1)[:, None]
            nearest = (each[kept].reshape(-1, depth) for each in (indices, distances))
            parts.append(list_offsets(self._rule, next(nearest), next(nearest), metric))
        return np.concatenate(parts)

    def _check_space(self, space: str) -> None:
        check_choice("space", space, _SPACES)
        if self._metric.similarity_at_zero is None:
            raise ValueError(
                f"Offsets under the metric {self.metric} cannot be folded into coordinates; that "
                "takes cosine or inner_product. Sort candidates by distance plus offsets(items)."
            )

    def _extended(self, rows: Rows, columns: list[Floats]) -> Rows:
        scales = 1 / _lengths(rows) if self._metric.is_angular else np.ones(rows.shape[0])
        if sparse.issparse(rows):
            return sparse.hstack([sparse.diags(scales) @ rows, np.column_stack(columns)], "csr")
        is_short = rows.dtype in (np.float16, np.float32)
        out = np.empty((len(rows), rows.shape[1] + len(columns)), np.float32 if is_short else float)
        for block in row_blocks(rows):
            out[block, : rows.shape[1]] = rows[block] * scales[block, None]
        out[:, rows.shape[1] :] = np.column_stack(columns)
        return out

    def _to_arrays(self) -> Arrays:
        metric, rule, bank = self._metric, self._rule, self._bank
        is_named = METRICS.get(metric.name) == metric and not metric.fitted_to_data
        if not is_named and not (
            metric.power and resolve_metric(Minkowski(metric.power)) == metric
        ):
            raise ValueError(
                f"A correction under the metric {metric.name} cannot be saved, since a name does "
                "not fix its distances; pickle it, or store offsets(items)."
            )
        fields: dict[str, Any] = {
            "method": self.method,
            "parameters": json.dumps(self.parameters),
            "bound": self.bound,
            "centre": self._centre,
            "bank_is_items": self._bank_is_items,
            "n_bank": bank.shape[0],
            **({"metric": metric.name} if is_named else {"minkowski_p": metric.power}),
            **{name: value for name, value in vars(rule).items() if value is not None},
        }
        if sparse.issparse(bank):
            parts = ("data", "indices", "indptr", "shape")
            fields |= {f"bank_{part}": getattr(bank, part) for part in parts}
        else:
            fields["bank"] = bank
        return {name: np.asarray(value) for name, value in fields.items()}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        single = {name: array.item() for name, array in arrays.items() if array.ndim == 0}
        metric = resolve_metric(single.get("metric") or Minkowski(single["minkowski_p"]))
        bank = arrays.get("bank")
        if bank is None:
            parts = tuple(arrays[f"bank_{part}"] for part in ("data", "indices", "indptr"))
            bank = sparse.csr_matrix(parts, tuple(arrays["bank_shape"]))
            bank.check_format()  # kernels check no bounds
        numbers = [part for part in arrays.values() if part.dtype.kind == "f"]
        if not all(np.isfinite(part).all() for part in numbers):
            raise ValueError("a value is not a number")
        n_bank = single.get("n_bank", bank.shape[0])
        if {bank.shape[0], len(arrays.get("potentials", range(n_bank)))} != {n_bank}:
            raise ValueError("rows of the bank are missing")
        rule: OffsetRule
        if "beta" in single:
            rule = SoftMaximum(single.get("depth"), single["beta"], arrays.get("potentials"))
        else:
            rule = NearestMean(single["depth"], single["weight"], single["constant"])
        return cls._with(
            method=single["method"],
            parameters=json.loads(single["parameters"]),
            bound=single["bound"],
            _metric=metric,
            _rule=rule,
            _centre=single["centre"],
            _bank=metric.as_rows(bank, "bank"),
            _bank_is_items=single["bank_is_items"],
        )


def _lengths(rows: Rows) -> NDArray[np.float64]:
    if sparse.issparse(rows):
        return np.asarray(row_norms(rows))
    return np.concatenate([row_norms(rows[block].astype(float)) for block in row_blocks(rows)])


def _room_to_equal_length(rows: Rows, space: str) -> Floats:
    """What each nearly unit row's squared length lacks of one common value."""
    squares = _lengths(rows) ** 2
    if len(other := np.flatnonzero(np.abs(squares - 1) > _UNIT_SLACK)):
        raise ValueError(
            f"A correction under inner_product folds into a {space} index only for items of unit "
            f"length, and row {other[0]} has length {squares[other[0]] ** 0.5:.4g}; use "
            "space='inner_product'."
        )
    return 1 + _UNIT_SLACK - squares
