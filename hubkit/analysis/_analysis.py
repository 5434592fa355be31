"""The result of `analyze`."""

from dataclasses import dataclass, field

import pandas as pd

from hubkit._core import check_count
from hubkit._displayable import Displayable
from hubkit.analysis._suspects import LabelVotes

# By how much the skewness exceeds that of random lists: a rule of thumb, and no test.
_STRONG, _MODERATE = 2.0, 0.7


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Analysis(Displayable):
    """The hubness of one neighbour graph. Print it, or write a page with `report`.

    Attributes
    ----------
    measures : dict
        Each measure's observed value. Those that need absent labels or distances are left out.
    chance : dict
        The same measures if every list were drawn uniformly at random.
    points : DataFrame
        A row per item: its counts and entropies, and whether it is a hub or an anti-hub.
    classes : DataFrame or None
        A row per class: its `size`; its `bad_hubness`, the share of its occurrences that are bad,
        and that share by `chance`; `bad_neighbors`, the share of its own neighbours that are of
        another class; and its shares of `safe`, `borderline`, `rare` and `outlier` points.
    dimension : dict
        The items' intrinsic dimension by "mle" and "twonn", where distances allow it.
    geometry : DataFrame or None
        A row per item: its `centroid_distance` and, where the metric has one, its `row_length`.
    central_share : float or None
        The share of the hubs' occurrences held by the quarter of items nearest the centroid.
    correlations : dict
        Spearman's correlation of N_k with "centroid_distance", "density" and "row_length", where
        each is known and varies.
    causes : list of str or None
        Which of "centrality", "row_length", "ties" and "duplicates" account for the hubs. Empty
        if none does, or there is little hubness; None for a graph, which has no rows to examine.
    skewness_without : dict
        For each cause that was put to the test, the skewness with that cause removed.
    class_to_class, weighted_class_to_class : DataFrame or None
        Occurrences by the neighbour's class (row) and the querying class (column).
    permuted_skewness : float or None
        The skewness after shuffling the rows; measured only when many lists end inside a tie.
    random_tie_skewness : float or None
        Likewise, with each list's tie broken at random: the hubness that ties did not make.
    name : str or None
        The data set's name.
    n_items, n_neighbors : int
    n_queries : int or None
        None when the items are their own queries.
    metric, reduction, backend : str or None
    ties : {"first", "random"}
        Whether equal distances went to the lower row, or were drawn.
    recall : float or None
        The share of true neighbours that the search found: 1 if exact, None if unknown.
    notes : list of str
        The warnings that the analysis gave.
    call : str or None
        Python that repeats the analysis. None in a result of the first release.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> X = np.random.default_rng(0).normal(size=(300, 50))
    >>> analysis = hk.analyze(X)
    >>> int(analysis.points["occurrences"].max()), analysis.n_neighbors
    (100, 10)
    """

    measures: dict[str, float]
    chance: dict[str, float]
    points: pd.DataFrame
    class_to_class: pd.DataFrame | None
    weighted_class_to_class: pd.DataFrame | None
    permuted_skewness: float | None
    random_tie_skewness: float | None
    name: str | None
    n_items: int
    n_queries: int | None
    n_neighbors: int
    metric: str | None
    reduction: str | None
    backend: str | None
    recall: float | None
    notes: list[str]
    _votes: LabelVotes | None = None
    call: str | None = None
    ties: str = "first"
    classes: pd.DataFrame | None = None
    dimension: dict[str, float] = field(default_factory=dict)
    geometry: pd.DataFrame | None = None
    central_share: float | None = None
    correlations: dict[str, float] = field(default_factory=dict)
    causes: list[str] | None = None
    skewness_without: dict[str, float] = field(default_factory=dict)

    @property
    def is_exact(self) -> bool:
        """Whether the search was exact. Every exact `backend` is recorded as "exact".

        :meta private:
        """
        return self.backend == "exact"

    @property
    def grade(self) -> str:
        """The word for how far the skewness is beyond chance.

        :meta private:
        """
        if not self.has_hubness:
            return "little or no"
        return "strong" if self._excess_skewness() >= _STRONG else "moderate"

    @property
    def has_hubness(self) -> bool:
        """Whether the hubness is at least moderate.

        :meta private:
        """
        return self._excess_skewness() >= _MODERATE

    def _excess_skewness(self) -> float:
        return self.measures["skewness"] - self.chance["skewness"]

    def worst_hubs(self, n: int = 10) -> pd.DataFrame:
        """Return up to `n` hubs from `points`: most bad occurrences first, then most in all.

        Parameters
        ----------
        n : int, default=10
            The most rows to return.

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> X = np.random.default_rng(0).normal(size=(300, 50))
        >>> analysis = hk.analyze(X)
        >>> analysis.worst_hubs(3)["occurrences"].tolist()
        [100, 98, 71]
        """
        hubs = self.points[self.points["hub"]]
        keys = [column for column in ("bad", "occurrences") if column in hubs]
        return hubs.sort_values(keys, ascending=False, kind="stable").head(check_count("n", n, 0))

    def suspects(self, n: int | None = None) -> pd.DataFrame:
        """Rank the points by how likely their labels are to be wrong, most likely first.

        Parameters
        ----------
        n : int, optional
            How many to return; by default every point.

        Returns
        -------
        DataFrame
            Indexed by row number. `score`, from 0 to below 1, is the share of the evidence that
            is against `label`, from the point's own neighbours and from its bad occurrences; it
            ranks and is no probability. `suggested` is the best supported label, and
            `disagreement` the plain share of the point's neighbours with another label.

        Examples
        --------
        >>> import hubkit as hk
        >>> X, y = [[0], [1], [3], [6], [20], [21], [23]], list("abaabbb")
        >>> hk.analyze(X, y, n_neighbors=2).suspects(1)[["label", "suggested"]]
          label suggested
        1     b         a
        """
        if self._votes is None:
            raise ValueError(
                "Suspect labels need labelled points that are each other's neighbours; "
                "give y or load the file with label=, and pass no queries=."
            )
        named = self.points.filter(["id", "label"])
        table = pd.concat([named, self._votes.table(), self.points[["occurrences", "bad"]]], axis=1)
        table = table.sort_values("score", ascending=False, kind="stable")
        return table if n is None else table.head(check_count("n", n, 0))

    def __repr__(self) -> str:
        return (
            f"<Analysis of {self.n_items} items at k={self.n_neighbors}: skewness "
            f"{self.measures['skewness']:.2f}, by chance {self.chance['skewness']:.2f}>"
        )
