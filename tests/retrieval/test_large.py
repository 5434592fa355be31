"""A large audit copies no items and holds no list of the bank for each, with the same result."""

import pickle

import numpy as np
import pandas as pd
import pytest

import hubkit as hk
from hubkit._core import _row_view
from hubkit.neighbors.exact import _search as exact_search
from hubkit.reduction import _search as shared_search
from hubkit.retrieval._reranking import _mean_row


def vectors():
    rng = np.random.default_rng(0)
    items = rng.standard_normal((400, 24), np.float32) + 0.3
    items[5:9] = items[0]
    return items, items[:150] + rng.standard_normal((150, 24), np.float32) + 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("has_queries", "options"),
    [
        (True, {}),
        (False, {}),
        (True, {"metric": "euclidean", "reductions": ["dis_sim_local", "icdm", "nicdm", "csls"]}),
        (False, {"metric": "manhattan", "reductions": ["csls"]}),
        (True, {"backend": "faiss", "reductions": ["csls", "centering"]}),
    ],
)
def test_an_audit_in_parts_gives_the_same_figures(has_queries, options, monkeypatch):
    items, queries = vectors()
    given = {"queries": queries, "truth": np.arange(150)} if has_queries else {}
    whole = hk.audit(items, cache=False, n_jobs=1, **given, **options)
    monkeypatch.setattr(_row_view, "LARGEST_COPY", 24 * 110)
    monkeypatch.setattr(exact_search, "SHARD_VALUES", 24 * 110)
    monkeypatch.setattr(exact_search, "_query_blocks", lambda n, width, k: [slice(0, n)])
    monkeypatch.setattr(shared_search, "PART_ITEMS", 150)

    parts = hk.audit(items, cache=False, n_jobs=1, **given, **options)

    for name in ("trials", "offsets", "items"):
        pd.testing.assert_frame_equal(getattr(parts, name), getattr(whole, name), check_exact=True)
    assert parts.advice == whole.advice
    expected = whole.corrections["csls"].offsets(items[:9])
    for correction in (
        parts.corrections["csls"],
        pickle.loads(pickle.dumps(parts.corrections["csls"])),
    ):
        np.testing.assert_array_equal(correction.offsets(items[:9]), expected)


def test_the_mean_by_blocks_is_that_of_centering():
    rows = np.random.default_rng(0).standard_normal((5000, 500), np.float32)
    np.testing.assert_array_equal(_mean_row(rows), hk.Centering().fit(rows).mean_)
