"""The tie rule as a seed, the keys that it gives to lists, and draws among what is at hand."""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from hubkit._core import Floats, Integers, Seed, check_choice, check_count
from hubkit.neighbors._rows import Rows, kernel_rows, read_only, row_blocks
from hubkit.neighbors.ties._tickets import Keys, random_bits, sort_by_ticket

Ties: TypeAlias = Literal["first", "random"]
TIE_RULES = ("first", "random")


def tie_seed(ties: str, random_state: Seed) -> int | None:
    """The seed of the draws, or None if there are none, and then `random_state` is not read."""
    if check_choice("ties", ties, TIE_RULES) == "first":
        return None
    if random_state is None:  # as in scikit-learn, NumPy's global generator
        return int(np.random.randint(2**31 - 1))  # noqa: NPY002
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return check_count("random_state", random_state, minimum=0)


def item_keys(seed: int, rows: Integers) -> Keys:
    """The keys of the items' own lists. Identical items draw apart, or they would make hubs."""
    return random_bits(_streams(seed)[0], rows.astype(np.uint64))


def query_keys(seed: int, queries: Rows) -> Keys:
    """The keys of checked queries, from their values alone, in whatever type, layout or batch."""
    stream = _streams(seed)[1]

    def terms(values: Floats, columns: Integers) -> Keys:
        hashed = random_bits(random_bits(stream, columns.astype(np.uint64)), values.view(np.uint64))
        # Zeros add nothing, since a sparse row leaves them out. Nor do gaps.
        return np.where(np.abs(values) > 0, hashed, np.uint64(0))

    if sparse.issparse(queries):
        totals = np.zeros(len(queries.data) + 1, np.uint64)
        np.cumsum(terms(queries.data, queries.indices), out=totals[1:])
        return random_bits(stream, np.diff(totals[queries.indptr]))
    columns = np.arange(queries.shape[1])
    parts = (kernel_rows(queries[block], as_sparse=False) for block in row_blocks(queries, 2**16))
    return random_bits(stream, np.concatenate([terms(part, columns).sum(axis=1) for part in parts]))


def order_ties(indices: Integers, distances: Floats, keys: Keys, k: int) -> Integers:
    """The first `k` of each sorted list, with equal distances in the order that its key draws."""
    if indices.shape != distances.shape or len(keys) != len(indices) or k > indices.shape[1]:
        raise ValueError(f"Cannot order {k} of {indices.shape} entries by {len(keys)} keys.")
    out = np.empty((len(indices), k), np.int64)
    lists = read_only(indices, np.int64), read_only(distances, np.float64)
    sort_by_ticket(*lists, read_only(keys, np.uint64), np.empty(k, np.uint64), out)
    return out


def draw_best(scores: Floats, keys: Keys | None) -> NDArray[np.intp]:
    """Each row's best column. Equals are drawn among by its key; with no keys, the first wins."""
    best = scores.argmax(axis=1)
    if keys is None:
        return best
    is_best = scores == scores[np.arange(len(best)), best, None]
    if len(tied := np.flatnonzero(is_best.sum(axis=1) > 1)):
        # Another stream than the list's, or the winning class would depend on the winning items.
        tickets = random_bits(~keys[tied, None], np.arange(scores.shape[1], dtype=np.uint64))
        best[tied] = np.where(is_best[tied], tickets | np.uint64(1), np.uint64(0)).argmax(axis=1)
    return best


def _streams(seed: int) -> Keys:
    return np.random.SeedSequence(seed).generate_state(2, np.uint64)  # type: ignore[return-value]
