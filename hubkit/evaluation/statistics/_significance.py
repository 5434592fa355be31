"""Tests on the paired scores of two methods, which allow for the overlap of training folds."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from hubkit._core import Floats, Picklable, check_choice

CORRECTIONS = ("holm", "bonferroni", "none")
# Mean scores are compared to this many decimals, so that the order of a sum cannot break a tie.
TIE_DECIMALS = 12


@dataclass(frozen=True)
class TTest(Picklable):
    """The outcome of a corrected resampled t-test.

    Attributes
    ----------
    statistic : float
        t, positive when the first method scores higher.
    pvalue : float
        Two-sided.
    df : int
        Degrees of freedom: one less than the number of folds.
    difference : float
        Mean score of the first method minus that of the second.
    standard_error : float
        Of `difference`, with the correction.

    Examples
    --------
    >>> import hubkit as hk
    >>> a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.8, 0.85, 0.85]
    >>> test = hk.corrected_t_test(a, b, test_train_ratio=1 / 4)
    >>> round(test.statistic, 2), test.df
    (2.14, 4)
    """

    statistic: float
    pvalue: float
    df: int
    difference: float
    standard_error: float

    def confidence_interval(self, confidence_level: float = 0.95) -> tuple[float, float]:
        """Return the lower and upper end of the interval around `difference`.

        Parameters
        ----------
        confidence_level : float, default=0.95
            The interval's coverage, between 0 and 1.

        Examples
        --------
        >>> import hubkit as hk
        >>> a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.8, 0.85, 0.85]
        >>> test = hk.corrected_t_test(a, b, test_train_ratio=1 / 4)
        >>> [round(end, 3) for end in test.confidence_interval(0.9)]
        [0.0, 0.12]
        """
        check_level("confidence_level", confidence_level)
        reach = float(stdtrit(self.df, (1 + confidence_level) / 2)) * self.standard_error
        return self.difference - reach, self.difference + reach


@dataclass(frozen=True)
class BayesianTest(Picklable):
    """The outcome of a Bayesian correlated t-test: three probabilities that sum to 1.

    Attributes
    ----------
    p_better, p_equivalent, p_worse : float
        That the first method's true score is above the second's by more than `rope`, within
        `rope` of it, or below it by more than `rope`.
    rope : float
        Half the width of the region of practical equivalence.

    Examples
    --------
    >>> import hubkit as hk
    >>> a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.8, 0.85, 0.85]
    >>> test = hk.bayesian_t_test(a, b, test_train_ratio=1 / 4)
    >>> [round(p, 2) for p in (test.p_better, test.p_equivalent, test.p_worse)]
    [0.93, 0.04, 0.03]
    """

    p_better: float
    p_equivalent: float
    p_worse: float
    rope: float


def corrected_t_test(scores_a: ArrayLike, scores_b: ArrayLike, *, test_train_ratio: float) -> TTest:
    """Test whether two methods differ, by Nadeau and Bengio's corrected resampled t-test.

    Parameters
    ----------
    scores_a, scores_b : array-like
        The two methods' scores on the same folds, in the same order.
    test_train_ratio : float
        Test rows per training row: 1/9 for 10-fold cross-validation, however often repeated.

    Returns
    -------
    TTest
        If the difference is the same on every fold, p is 1 when it is zero and 0 otherwise.

    References
    ----------
    Nadeau and Bengio, "Inference for the generalization error", Machine Learning 52, 2003.

    Examples
    --------
    >>> import hubkit as hk
    >>> a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.8, 0.85, 0.85]
    >>> test = hk.corrected_t_test(a, b, test_train_ratio=1 / 4)
    >>> round(test.difference, 2), round(test.pvalue, 3)
    (0.06, 0.099)
    """
    first, second = _check_scores("scores_a", scores_a), _check_scores("scores_b", scores_b)
    if first.shape != second.shape:
        raise ValueError(
            f"scores_a has shape {first.shape} but scores_b has shape {second.shape}; "
            "score both methods on the same folds."
        )
    if first.size < 2:
        raise ValueError(f"A t-test needs the scores of at least 2 folds, got {first.size}.")
    _check_size("test_train_ratio", test_train_ratio, "1/9 for 10 folds")
    return t_test_of((first - second).ravel(), test_train_ratio)


def bayesian_t_test(
    scores_a: ArrayLike, scores_b: ArrayLike, *, test_train_ratio: float, rope: float = 0.01
) -> BayesianTest:
    """Say how probable it is that a method is better, as good or worse (Corani and Benavoli).

    Parameters
    ----------
    scores_a, scores_b : array-like
        The two methods' scores on the same folds, in the same order.
    test_train_ratio : float
        Test rows per training row: 1/9 for 10-fold cross-validation, however often repeated.
    rope : float, default=0.01
        Differences up to this size count as practically equivalent; 0.01 is one point of accuracy.

    Returns
    -------
    BayesianTest

    References
    ----------
    Corani and Benavoli, "A Bayesian approach for comparing cross-validated algorithms on multiple
    data sets", Machine Learning 100, 2015.

    Examples
    --------
    >>> import hubkit as hk
    >>> a, b = [0.9, 0.8, 0.85, 0.95, 0.9], [0.8, 0.8, 0.8, 0.85, 0.85]
    >>> test = hk.bayesian_t_test(a, b, test_train_ratio=1 / 4)
    >>> round(test.p_better, 2)
    0.93
    """
    _check_size("rope", rope, "0.01 for one point")
    test = corrected_t_test(scores_a, scores_b, test_train_ratio=test_train_ratio)
    if test.standard_error == 0:
        better, worse = float(test.difference > rope), float(test.difference < -rope)
    else:
        better = float(stdtr(test.df, (test.difference - rope) / test.standard_error))
        worse = float(stdtr(test.df, (-rope - test.difference) / test.standard_error))
    return BayesianTest(better, max(0.0, 1 - better - worse), worse, float(rope))


def t_test_of(differences: Floats, test_train_ratio: float) -> TTest:
    """The corrected t-test without checks. A single fold has no spread, so it gives NaN."""
    n_folds, mean = len(differences), float(differences.mean())
    if n_folds == 1:
        return TTest(math.nan, math.nan, 0, mean, math.nan)
    if differences.min() == differences.max():
        mean = float(differences[0])
        statistic = math.copysign(math.inf, mean) if mean else 0.0
        return TTest(statistic, float(mean == 0), n_folds - 1, mean, 0.0)
    error = math.sqrt((1 / n_folds + test_train_ratio) * differences.var(ddof=1))
    pvalue = 2 * float(stdtr(n_folds - 1, -abs(mean) / error))
    return TTest(mean / error, pvalue, n_folds - 1, mean, error)


def adjust_pvalues(pvalues: ArrayLike, correction: str | None) -> Floats:
    """Adjust one family of p-values for their number. A NaN is no test, and stays."""
    correction = check_choice("correction", correction or "none", CORRECTIONS)
    adjusted = np.array(pvalues, dtype=np.float64)
    n_tests = np.count_nonzero(~np.isnan(adjusted))
    ascending = np.argsort(adjusted)[:n_tests]
    if correction == "holm":
        adjusted[ascending] = np.maximum.accumulate(adjusted[ascending] * np.arange(n_tests, 0, -1))
    elif correction == "bonferroni":
        adjusted *= n_tests
    return np.minimum(adjusted, 1.0)


def check_level(name: str, value: float) -> None:
    """Refuse a significance or confidence level that is not a probability."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise ValueError(f"{name} must lie between 0 and 1, got {value!r}.")


def _check_size(name: str, value: float, example: str) -> None:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise ValueError(f"{name} must be a number of at least 0 ({example}), got {value!r}.")


def _check_scores(name: str, scores: ArrayLike) -> Floats:
    values = np.asarray(scores, dtype=np.float64)
    broken = np.flatnonzero(~np.isfinite(values))
    if len(broken):
        raise ValueError(
            f"{name} is {values.flat[broken[0]]} in fold {broken[0]}; "
            "leave that fold out for both methods."
        )
    return values
