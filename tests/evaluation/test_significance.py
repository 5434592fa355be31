import math

import baycomp
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import hubkit as hk
from hubkit.evaluation import Score
from hubkit.evaluation.statistics._ranking import rank_methods
from hubkit.evaluation.statistics._significance import adjust_pvalues
from tests.evaluation import naive


def paired_scores(seed):
    rng = np.random.default_rng(seed)
    first = rng.uniform(0.7, 0.9, 100)
    return first, first + rng.normal(0.005 * (seed - 2), 0.02, 100)


@pytest.mark.parametrize("seed", range(5))
def test_corrected_t_test_matches_its_definition(seed):
    first, second = paired_scores(seed)

    test = hk.corrected_t_test(first, second, test_train_ratio=1 / 9)

    assert (test.statistic, test.pvalue) == pytest.approx(naive.corrected_t(first, second, 1 / 9))
    # The interval that just reaches zero is the one at the p-value.
    assert min(map(abs, test.confidence_interval(1 - test.pvalue))) == pytest.approx(0, abs=1e-9)


def test_without_overlap_it_is_the_paired_t_test():
    first, second = paired_scores(0)

    test, expected = (
        hk.corrected_t_test(first, second, test_train_ratio=0),
        stats.ttest_rel(first, second),
    )

    assert (test.statistic, test.pvalue, test.df) == pytest.approx((*expected, expected.df))
    assert test.confidence_interval(0.9) == pytest.approx(tuple(expected.confidence_interval(0.9)))


@pytest.mark.parametrize(
    ("gap", "statistic", "pvalue"), [(0, 0, 1), (0.1, math.inf, 0), (-0.1, -math.inf, 0)]
)
def test_constant_differences(gap, statistic, pvalue):
    test = hk.corrected_t_test([0.5 + gap] * 7, [0.5] * 7, test_train_ratio=1 / 9)
    bayes = hk.bayesian_t_test([0.5 + gap] * 7, [0.5] * 7, test_train_ratio=1 / 9)

    assert (test.statistic, test.pvalue) == (statistic, pvalue)
    assert (bayes.p_better, bayes.p_equivalent, bayes.p_worse) == (gap > 0, gap == 0, gap < 0)


@pytest.mark.parametrize(
    ("first", "second", "ratio", "message"),
    [
        ([1, 2], [1, 2, 3], 0.1, "same folds"),
        ([1], [2], 0.1, "at least 2 folds"),
        ([1, np.nan], [1, 2], 0.1, "scores_a is nan in fold 1"),
        ([1, 2], [1, 3], -1, "test_train_ratio"),
    ],
)
def test_bad_scores_are_refused(first, second, ratio, message):
    with pytest.raises(ValueError, match=message):
        hk.corrected_t_test(first, second, test_train_ratio=ratio)


@pytest.mark.parametrize("seed", range(5))
def test_bayesian_test_matches_baycomp(seed):
    first, second = paired_scores(seed)

    test = hk.bayesian_t_test(first, second, test_train_ratio=1 / 9, rope=0.01)

    expected = baycomp.two_on_single(first, second, rope=0.01, runs=10)
    assert (test.p_better, test.p_equivalent, test.p_worse) == pytest.approx(expected, abs=1e-12)


def test_adjustments():
    pvalues = [0.04, 0.001, 0.03, 0.5, 0.03, 0.9]

    assert adjust_pvalues([*pvalues, np.nan], "holm")[:-1] == pytest.approx(naive.holm(pvalues))
    np.testing.assert_equal(adjust_pvalues([0.1, np.nan, 0.7], "bonferroni"), [0.2, np.nan, 1])
    assert adjust_pvalues(pvalues, None).tolist() == pvalues


def test_ranking_matches_scipy():
    means = pd.DataFrame(np.random.default_rng(0).random((14, 4)) + [0, 0.6, 0.2, 0.1])

    ranking = rank_methods(means, Score("accuracy", None), 0.05, None)

    friedman = stats.friedmanchisquare(*means.T.to_numpy())
    assert (ranking.friedman_statistic, ranking.friedman_pvalue) == pytest.approx(tuple(friedman))
    assert ranking.mean_ranks.index[0] == 1
    assert ranking.mean_ranks.sort_index().tolist() == pytest.approx(
        stats.rankdata(-means, axis=1).mean(0)
    )
    assert ranking.critical_difference == pytest.approx(1.25, abs=0.005)  # Demšar's example
    for pair in ranking.pairs.itertuples():
        expected = stats.wilcoxon(means[pair.method], means[pair.other])
        assert (pair.statistic, pair.pvalue) == pytest.approx(tuple(expected))
        assert pair.wins == (means[pair.method] > means[pair.other]).sum() == 14 - pair.losses
    adjusted = naive.holm(ranking.pairs["pvalue"].tolist())
    assert ranking.pairs["adjusted_pvalue"].tolist() == pytest.approx(adjusted)
    assert ranking.pairs["significant"].tolist() == [p < 0.05 for p in adjusted]


def test_ranking_with_ties():
    tenths = np.random.default_rng(1).integers(5, 9, (10, 3))

    ranking = rank_methods(pd.DataFrame(tenths / 10), Score("accuracy", None), 0.05, None)

    assert ranking.friedman_statistic == pytest.approx(stats.friedmanchisquare(*tenths.T).statistic)
    for pair in ranking.pairs.itertuples():
        differences = tenths[:, pair.method] - tenths[:, pair.other]
        assert pair.pvalue == pytest.approx(naive.signed_rank_pvalue(differences))
        assert pair.ties == (differences == 0).sum()


def test_ranking_of_equal_methods():
    ranking = rank_methods(pd.DataFrame(np.ones((3, 2))), Score("accuracy", None), 0.05, None)

    assert (ranking.friedman_pvalue, ranking.pairs["pvalue"].tolist()) == (1, [1])
