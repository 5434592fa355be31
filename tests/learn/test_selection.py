import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import hubkit as hk
from hubkit.neighbors import _index
from tests.learn import naive
from tests.learn.samples import as_fractions, as_lists, sample

SELECTORS = [hk.InsightSelector, hk.FuzzyRoughSelector]


@pytest.mark.parametrize("criterion", ["good", "good_share", "penalized", "net_share"])
@pytest.mark.parametrize(("k", "n_keep"), [(1, None), (4, None), (3, 1), (3, 20)])
def test_insight_matches_the_definition(criterion, k, n_keep):
    for seed in range(4):
        X, y, _ = sample(seed, 50)
        model = hk.InsightSelector(k, criterion=criterion, n_keep=n_keep).fit(X, y)
        assert model.sample_indices_.tolist() == naive.insight(
            *as_lists(X, y), k, criterion, n_keep
        )


@pytest.mark.parametrize("seed", range(8))
def test_fuzzy_rough_selection_matches_the_definition(seed, monkeypatch):
    monkeypatch.setattr(_index, "BLOCK_VALUES", 300)
    X, y, _ = sample(seed)
    quality, kept = naive.frps(*as_lists(X, y))
    model = hk.FuzzyRoughSelector().fit(X, y)
    assert_allclose(model.scores_, quality, rtol=1e-13)
    assert model.sample_indices_.tolist() == kept
    assert model.threshold_ == model.scores_[kept].min()


def test_equal_rows_are_all_kept():
    model = hk.FuzzyRoughSelector().fit(np.ones((5, 2)), [0, 1, 0, 1, 0])
    assert model.sample_indices_.tolist() == [0, 1, 2, 3, 4]


def test_fuzzy_rough_selection_refuses_too_many_rows():
    with pytest.raises(ValueError, match="at most 100,000; got 100,001"):
        hk.FuzzyRoughSelector().fit(np.zeros((100_001, 1)), np.arange(100_001) % 2)


@pytest.mark.parametrize("kind", SELECTORS)
def test_resampling_keeps_the_kind_of_container(kind):
    X, y, _ = sample(1)
    kept = kind().fit(X, y).sample_indices_
    frame = pd.DataFrame(X, columns=[*"abc"], index=np.arange(len(X))[::-1])
    labels = pd.Series(y, frame.index, name="kind").astype(str)
    rows, targets = kind().fit_resample(frame, labels)
    pd.testing.assert_frame_equal(rows, frame.iloc[kept])
    pd.testing.assert_series_equal(targets, labels.iloc[kept])
    assert_array_equal(kind().fit_resample(sparse.coo_array(X), y)[0].toarray(), X[kept])
    assert list(kind().fit_resample(*as_lists(X, y))) == as_lists(X[kept], y[kept])


@pytest.mark.parametrize("kind", SELECTORS)
def test_selectors_work_in_an_imbalanced_learn_pipeline(kind):
    make_pipeline = pytest.importorskip("imblearn.pipeline").make_pipeline
    X, y, queries = sample(2)
    kept = kind().fit(X, y).sample_indices_
    assert len(kept) < len(X)
    assert_array_equal(
        make_pipeline(kind(), hk.HIKNNClassifier(3)).fit(X, y).predict_proba(queries),
        hk.HIKNNClassifier(3).fit(X[kept], y[kept]).predict_proba(queries),
    )


def test_rounding_in_the_scaling_does_not_decide_a_tie():
    for seed in range(25):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 11, (20, 1 + seed % 2)), np.arange(20) % 2
        kept = hk.FuzzyRoughSelector().fit(X, y).sample_indices_
        assert kept.tolist() == naive.frps(as_fractions(X), y.tolist())[1]
