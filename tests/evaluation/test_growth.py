"""A comparison costs what its data holds, and refuses at once what it could not finish."""

import json
import tracemalloc
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import LeaveOneOut, LeavePOut, RepeatedKFold, ShuffleSplit

import hubkit as hk
from hubkit.evaluation.folds import _splits
from hubkit.neighbors import _vocabulary
from hubkit.reduction import _offset_rules
from tests.evaluation.naive import smooth_data
from tests.report.samples import made_up_comparison

pytestmark = pytest.mark.filterwarnings("ignore::hubkit.HubkitWarning")


@contextmanager
def allocating_under(n_bytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < n_bytes
    finally:
        tracemalloc.stop()


def scattered_rows(width, with_gaps):
    """Most columns occur once, so that test folds have columns that training lacks."""
    rng = np.random.default_rng(0)
    columns = np.sort(np.column_stack([np.tile([0, 3, 7], (40, 1)), rng.permutation(40) + 9]))
    values = rng.normal(size=(40, 4)) * [1, 3, 9, 2]
    values[::9, 1:] = 0  # and with the constant column, rows without a direction
    values[:, 0] = 2
    if with_gaps:
        values[:, 0], values[::7, 1], values[::5, 3] = np.nan, np.nan, np.nan
        values[::9, 2] = 1
    indices, starts = columns.ravel() * (width // 50), np.arange(41) * 4
    return sparse.csr_matrix((values.ravel(), indices, starts), (40, width)), np.arange(40) % 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"scale": "minmax", "metric": "cosine"},
        {"scale": "standard", "impute": "mean"},
        {"impute": "median"},
    ],
)
def test_wide_sparse_rows_cost_what_they_store_and_score_the_same(options, monkeypatch):
    def scores(width):
        data = scattered_rows(width, "impute" in options)
        methods, scoring = ["dw-knn", "frnn-owa"], ["accuracy", "log_loss"]
        return hk.compare(data, methods, n_neighbors=3, cv=2, scoring=scoring, **options).scores

    plain = scores(1000)
    monkeypatch.setattr(_vocabulary, "BLOCK_VALUES", 100)
    pd.testing.assert_frame_equal(scores(1000), plain, check_exact=True)
    with allocating_under(10**7):
        scores(10**8)


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [40, 5000])
def test_confusions_cost_the_pairs_that_occur(n_classes):
    labels = np.repeat(np.arange(n_classes), 2)
    predicted = np.where(np.arange(len(labels)) % 5, labels, (labels + 7) % n_classes)
    predicted[:2] = 9
    result = made_up_comparison(means={"first": [0.7, 0.8, 0.9]})
    rows = pd.DataFrame({"dataset": "first", "k": 5, "label": labels, "predicted": predicted})
    result.predictions = pd.concat(rows.assign(method=name) for name in result.methods)

    with allocating_under(2 * 10**7):
        table, text = (result.render(form, confusion=True) for form in ("table", "json"))

    record = json.loads(text)["confusion_matrices"][0]
    if n_classes == 40:
        record["pairs"] = [(*pair, n) for pair, n in np.ndenumerate(record["counts"]) if n]
    assert {(a, b): n for a, b, n in record["pairs"]} == Counter(
        zip(labels, predicted, strict=True)
    )
    assert table.partition("Confusion matrix of knn")[2].splitlines()[3].split() == ["0", "9", "2"]


def test_offsets_of_wide_sparse_rows_cost_what_they_store(monkeypatch):
    def offsets(width):
        X = scattered_rows(width, with_gaps=False)[0]
        reducer = hk.InvertedSoftmax(metric="cosine", cache=False)
        return reducer.fit(X[:25], bank=X[25:]).offsets_

    by_pairs = offsets(1000)
    monkeypatch.setattr(_offset_rules, "LARGEST_PAIRWISE_JOB", 0)
    with allocating_under(10**7):
        np.testing.assert_allclose(offsets(10**8), by_pairs, rtol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"n_repeats": 10**8},
        {"cv": RepeatedKFold(n_repeats=10**8)},
        {"cv": ShuffleSplit(10**8)},
        {"cv": LeavePOut(10)},
    ],
)
def test_too_many_folds_are_refused_at_once(options):
    with pytest.raises(ValueError, match="limit of 1,000,000 folds"):
        hk.compare(smooth_data(), ["knn"], **options)


def test_endless_splits_meet_the_limit_and_leave_one_out_does_not(monkeypatch):
    class Endless:
        def split(self, X=None, y=None, groups=None):
            while True:
                yield np.arange(20), [20]

    monkeypatch.setattr(_splits, "MOST_FOLDS", 10)
    X, y = smooth_data()

    for cv in (Endless(), Endless().split()):
        with pytest.raises(ValueError, match="limit of 10 folds"):
            hk.compare((X, y), ["knn"], cv=cv)
    assert len(hk.compare((X[:30], y[:30]), ["knn"], cv=LeaveOneOut()).scores) == 30
