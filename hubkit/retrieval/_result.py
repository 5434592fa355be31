"""The result of `audit`."""

import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from hubkit._core import PathLike, atomic_write, write_csv
from hubkit._displayable import Displayable
from hubkit.retrieval._change import AuditChange, compare_audits
from hubkit.retrieval._correction import Correction
from hubkit.retrieval._methods import WITH_OFFSETS
from hubkit.retrieval._storage import read_fields, write_fields


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Displayable):
    """What an audit found and advises. Print it, or write a page with `report`.

    Every figure is taken over distinct items and distinct queries. Tables of items and queries
    are indexed by row number in the input.

    Attributes
    ----------
    severity : {"none", "mild", "moderate", "severe"}
    findings : list of str
        The results in sentences.
    measures, chance : dict
        Each figure over all queries, and its value if the lists were random. With several
        `n_neighbors`, the scores at each are named as in ``"ndcg@5"``.
    hub_threshold : int
        The least number of lists that an item must be in to be named a hub.
    hubs : DataFrame
        The named hubs, most retrieved first. Given texts, each has its `text`, and up to three
        `queries` that hit it.
    duplicates : DataFrame
        The first row of each set of copies among the items, and the result slots that they fill.
    items : DataFrame
        `id`, `copy_of`, `occurrences` and `hub` of every item. Copies share their first's values.
    queries : DataFrame
        `id`, `copy_of` and `part` (bank, choice or final) of every query, with the `overlap` of its
        list and any scores. A query with no right item has NaN for those.
    trials : DataFrame
        A row per reduction and one for ``"none"``, ranked by `choice_score`, which comes from the
        choice queries. All other columns come from the final queries; `*_low` and `*_high` bound
        the change from ``"none"`` with 95% confidence. `parameters` are the tuned ones. With
        truth or labels, `score` is the mean of recall and MRR, and `n_better` and `n_worse` count
        the queries whose score changed.
    n_trial_items : int or None
        The distinct items in the trials: all but those that only the bank's queries want.
    trial_chance : dict
        The chance values of those columns.
    ranked_by : {"truth", "labels", "hubness"}
    recommended : str or None
        The reduction to apply, or None to apply none.
    advice, code : str
        What to do, and Python that does it.
    offsets : DataFrame
        The number per item of each offset method in `reductions`, or by default of ``csls`` and
        ``inverted_softmax``, untuned and uncentred; see `export`.
    corrections : dict
        The `Correction` of each trial that is an offset, best first; see `correction`.
    name : str or None
        The name of the items' data set or file.
    n_items, n_distinct_items, n_distinct_queries, n_neighbors : int
    n_queries : int or None
        None when the items are their own queries.
    metric, backend : str
        The backend is "given" for lists that were given, with no vectors.
    recall : float or None
        The share of true neighbours that the search found: 1 if exact. For recall of the right
        answers see `measures`.
    notes : list of str
        The warnings that the audit gave.
    call : str or None
        Python that repeats the audit. None in a result of the first release.

    Examples
    --------
    >>> import numpy as np
    >>> import hubkit as hk
    >>> rng = np.random.default_rng(0)
    >>> items = rng.normal(size=(300, 32))
    >>> queries = items + rng.normal(size=(300, 32)) + 2 * rng.normal(size=32)
    >>> audit = hk.audit(items, queries, truth=np.arange(300), reductions=["csls"])
    >>> audit.severity, audit.recommended
    ('severe', 'csls')
    """

    severity: str
    findings: list[str]
    measures: dict[str, float]
    chance: dict[str, float]
    hub_threshold: int
    hubs: pd.DataFrame
    duplicates: pd.DataFrame
    items: pd.DataFrame
    queries: pd.DataFrame
    trials: pd.DataFrame
    trial_chance: dict[str, float]
    ranked_by: str
    recommended: str | None
    advice: str
    code: str
    offsets: pd.DataFrame
    name: str | None
    n_items: int
    n_queries: int | None
    n_distinct_items: int
    n_distinct_queries: int
    n_neighbors: int
    metric: str
    backend: str
    recall: float | None
    notes: list[str]
    call: str | None = None
    n_trial_items: int | None = None
    corrections: dict[str, Correction] = field(default_factory=dict)

    @property
    def is_exact(self) -> bool:
        """Whether the search was exact. Every exact `backend` is recorded as "exact".

        :meta private:
        """
        return self.backend == "exact"

    def correction(self, name: str | None = None) -> Correction:
        """Return a correction as it was tried, with its tuned parameters, to put into production.

        Parameters
        ----------
        name : str, optional
            A reduction in `trials` that is one offset for each item. By default the recommended
            one, or else the best that is an offset, even where the advice is to change nothing.

        Returns
        -------
        Correction

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> rng = np.random.default_rng(0)
        >>> items = rng.normal(size=(300, 32))
        >>> queries = items + rng.normal(size=(300, 32)) + 2 * rng.normal(size=32)
        >>> audit = hk.audit(items, queries, truth=np.arange(300), reductions=["csls"])
        >>> audit.correction().transform_items(items).shape
        (300, 33)
        """
        if not self.corrections:
            raise ValueError(
                "This audit holds no correction; run it with enough queries, and with one of "
                f"{', '.join(WITH_OFFSETS)} in reductions."
            )
        if name is None:
            name = self.recommended if self.recommended in self.corrections else None
        if name in self.corrections:
            return self.corrections[name]
        for fix in self.corrections.values():
            if name in (None, fix.method):
                return fix
        raise ValueError(
            f"{name!r} was not tried, or is not one offset for each item; choose "
            f"{' or '.join(self.corrections)}."
        )

    def compare(self, baseline: "Audit | PathLike") -> AuditChange:
        """Return the new hubs and the change in retrieval, for two models or two days.

        Items and queries are matched by id, or by row number if they have none. Both searches are
        taken as they are, with no reduction.

        Parameters
        ----------
        baseline : Audit or path
            The earlier audit, or a file that its `save` wrote. It must have the same `n_neighbors`.

        Returns
        -------
        AuditChange

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> items, queries = np.random.default_rng(0).normal(size=(2, 300, 64))
        >>> before = hk.audit(items, queries + 0.3, reductions=[])
        >>> after = hk.audit(np.vstack([items, np.ones(64)]), queries + 0.3, reductions=[])
        >>> after.compare(before).new_hubs["id"].tolist()
        [300]
        """
        if isinstance(baseline, str | os.PathLike):
            baseline = Audit.load(baseline)
        if not isinstance(baseline, Audit):
            raise ValueError(
                f"baseline must be an audit or a saved one's path, got {type(baseline).__name__}."
            )
        return compare_audits(self, baseline)

    def save(self, path: PathLike) -> None:
        """Write the whole audit to exactly this path, as a versioned ``.npz`` file with no pickle.

        Its corrections hold the bank: a third of the queries, or without queries all the items.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> items, queries = np.random.default_rng(0).normal(size=(2, 300, 64))
        >>> hk.audit(items, queries, reductions=[]).save("audit.npz")
        >>> hk.Audit.load("audit.npz").n_items
        300
        """
        write_fields(path, {each.name: getattr(self, each.name) for each in fields(Audit)})

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read an audit that `save` wrote.

        Parameters
        ----------
        path : path
            The .npz file.

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> items, queries = np.random.default_rng(0).normal(size=(2, 300, 64))
        >>> hk.audit(items, queries, reductions=[]).save("audit.npz")
        >>> hk.Audit.load("audit.npz").n_items
        300
        """
        return cls(**read_fields(path, {each.name for each in fields(Audit)}))

    def export(self, path: PathLike, reduction: str | None = None) -> None:
        """Write the one number per item that a vector database needs for re-ranking.

        Sort a query's candidates by distance plus offset, which under cosine is the order of
        offset minus similarity. These offsets are not tuned, and cover only today's items: an item
        that is added without one takes over the results. `correction` has neither limit.

        Parameters
        ----------
        path : path
            A ``.npy`` file gets the offsets in row order; a ``.csv`` file gets row, id and offset.
        reduction : str, optional
            A column of `offsets`. By default the first, which did best on the choice queries.

        Examples
        --------
        >>> import numpy as np
        >>> import hubkit as hk
        >>> rng = np.random.default_rng(0)
        >>> items = rng.normal(size=(300, 32))
        >>> queries = items + rng.normal(size=(300, 32)) + 2 * rng.normal(size=32)
        >>> audit = hk.audit(items, queries, truth=np.arange(300), reductions=["csls"])
        >>> audit.export("offsets.npy")
        >>> np.load("offsets.npy").shape
        (300,)
        """
        if not len(self.offsets.columns):
            raise ValueError(
                "This audit tried neither csls nor inverted_softmax, so it has no offsets; "
                "run it with one of them in reductions and enough queries."
            )
        chosen = self.offsets.columns[0] if reduction is None else reduction
        if chosen not in self.offsets:  # it may have been named with parameters
            chosen = next((c for c in self.offsets if c.startswith(f"{chosen}:")), chosen)
        if chosen not in self.offsets:
            names = " or ".join(self.offsets.columns)
            raise ValueError(f"There are no offsets for {chosen!r}; choose {names}.")
        suffix = Path(path).suffix.lower()
        if suffix not in (".npy", ".csv"):
            raise ValueError(f"Cannot export to {path}; end the name with .npy or .csv.")
        if suffix == ".npy":
            with atomic_write(path) as stream:
                np.save(stream, self.offsets[chosen].to_numpy())
        else:
            table = pd.DataFrame({"id": self.items["id"], "offset": self.offsets[chosen]})
            write_csv(table.reset_index(names="row"), path)

    def __repr__(self) -> str:
        return (
            f"<Audit of {self.n_items} items: hubness {self.severity}, {len(self.hubs)} hubs, "
            f"recommended reduction {self.recommended}>"
        )
