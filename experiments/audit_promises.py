"""Does the gain that an audit promises hold for queries that it never saw?

Each item has two queries. The audit gets the first ones, and its correction is then applied to
the whole index and scored on the second ones.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import hubkit as hk
from experiments.study import Results, parser_for

Vectors = NDArray[np.float32]


def wordnet(folder: Path) -> list[Vectors]:
    parts = ("items", "queries_a", "queries_b")
    return [np.load(folder / f"embeddings/wordnet_{part}.npy").astype("f4") for part in parts]


def generated() -> list[Vectors]:
    rng = np.random.default_rng(0)
    items, lean = rng.standard_normal((600, 48), np.float32), rng.standard_normal(48, np.float32)
    noises = rng.standard_normal((2, *items.shape), np.float32)
    return [items, *(items + 1.5 * noise + lean for noise in noises)]


def scores(items: Vectors, queries: Vectors, fix: hk.Correction | None) -> NDArray[np.float64]:
    """Each query's mean of recall@10 and reciprocal rank; item i is right for query i."""
    index = hk.Index(items, offsets=None if fix is None else fix.offsets(items))
    hits = index.search(queries, n_neighbors=10).indices == np.arange(len(queries))[:, None]
    return hits.any(axis=1) * (1 + 1 / (hits.argmax(axis=1) + 1)) / 2


def check(items: Vectors, asked: Vectors, fresh: Vectors, seed: int) -> dict[str, str | float]:
    audit = hk.audit(items, asked, truth=np.arange(len(items)), random_state=seed)
    fix = audit.correction()
    trial = audit.trials.set_index("reduction").loc[fix.method]
    gains = scores(items, fresh, fix) - scores(items, fresh, None)
    return {
        "seed": seed,
        "correction": f"{fix.method}:{trial['parameters']}",
        "promised": trial["score_change"],
        "low": trial["score_low"],
        "high": trial["score_high"],
        "new queries": gains.mean(),
        "for the bank's items": gains[audit.queries["part"] == "bank"].mean(),
    }


def main() -> None:
    options = parser_for(__doc__).parse_args()
    vectors = generated() if options.quick else wordnet(options.data)
    results = Results("audit_promises", options)
    rows = results.measure("gains", lambda: [check(*vectors, seed) for seed in range(5)])
    title = "Change in the mean of recall@10 and MRR"
    results.table("gains", title, rows.set_index("seed"), "{:+.3f}")


if __name__ == "__main__":
    main()
