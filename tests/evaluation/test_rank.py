"""Ranks and tests from a table of means, and of one method against the rest."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import hubkit as hk
from tests.report.samples import made_up_comparison

SHIFTS = {"a": 0, "mine": 2.5, "b": 0.5, "c": 2.4, "d": 5}
MEANS = pd.DataFrame(np.random.default_rng(0).normal(80, 1, (12, 5)), columns=list(SHIFTS)) + SHIFTS


def holm(pvalues):
    ordered = sorted(pvalues)
    steps = [(len(ordered) - place) * p for place, p in enumerate(ordered)]
    return [min(1, max(steps[: ordered.index(p) + 1])) for p in pvalues]


@pytest.mark.parametrize(("control", "n_tests"), [(None, 10), ("mine", 4)])
def test_ranks_and_pvalues_are_scipys(control, n_tests):
    ranking = hk.rank(MEANS, control)

    ranks = stats.rankdata(-MEANS, axis=1).mean(axis=0)
    assert ranking.mean_ranks[list(MEANS)].tolist() == pytest.approx(ranks)
    friedman = stats.friedmanchisquare(*MEANS.T.to_numpy())
    assert (ranking.friedman_statistic, ranking.friedman_pvalue) == pytest.approx(friedman)
    pairs = ranking.pairs
    pvalues = [stats.wilcoxon(MEANS[p.method], MEANS[p.other]).pvalue for p in pairs.itertuples()]
    assert len(pairs) == n_tests and pairs["pvalue"].tolist() == pytest.approx(pvalues)
    assert pairs["adjusted_pvalue"].tolist() == pytest.approx(holm(pvalues))
    assert control is None or set(pairs["method"]) == {control}


@pytest.mark.parametrize("unit", [1e-15, 0.01, 1e7 / 3])
def test_published_ties_hold_in_any_unit(unit):
    tenths = (10 * MEANS).round()

    found = hk.rank(-unit * tenths / 10, "mine", greater_is_better=False)

    pd.testing.assert_frame_equal(found.pairs, hk.rank(tenths, "mine").pairs)


def test_a_comparison_is_ranked_as_its_table():
    result = made_up_comparison(means=dict(enumerate(MEANS.to_numpy()[:, :3] / 100)))

    ranking = result.ranking(control="hiknn")

    pd.testing.assert_frame_equal(ranking.pairs, hk.rank(ranking.means, "hiknn").pairs)
    assert hk.rank(ranking.means, score="rmse").mean_ranks.index[-1] == "hiknn"


def test_the_report_and_the_diagram_claim_only_what_was_tested():
    ranking = hk.rank(MEANS.round(1), "mine")

    ax = hk.plots.critical_difference(ranking, Figure().add_subplot())

    text = " ".join(str(ranking).split())
    assert "mine is significantly better than b and a, " in text and "the 4 comparisons" in text
    assert "significantly worse than d," in text and f" {MEANS['a'][0]:.1f} " in text
    [joined] = [line for line in ax.lines if line.get_linestyle() == "--"]
    assert set(joined.get_xdata()) == set(ranking.mean_ranks[["mine", "c"]])
    assert all(line.get_linewidth() < 3 for line in ax.lines)


@pytest.mark.parametrize(("n_methods", "control", "needed"), [(2, 0, 6), (8, 0, 9), (9, None, 11)])
def test_a_report_says_when_no_scores_could_be_significant(n_methods, control, needed):
    clear_wins = pd.DataFrame(np.outer(np.arange(1, needed + 1), np.arange(n_methods)))

    enough, too_few = hk.rank(clear_wins, control), hk.rank(clear_wins[1:], control)

    assert enough.pairs["significant"].all() and "test needs" not in enough.render("markdown")
    assert not too_few.pairs["significant"].any()
    assert f"test needs {needed} data sets" in too_few.render("markdown")


def test_errors_that_are_ranked_highest_first_draw_a_warning():
    with pytest.warns(hk.HubkitWarning, match="pass greater_is_better=False"):
        hk.rank(MEANS, score="Error rate")


def test_a_published_tables_last_row_of_averages_draws_a_warning():
    with pytest.warns(hk.HubkitWarning, match="Avg. rank is ranked as a data set"):
        hk.rank(MEANS.rename(index={11: "Avg. rank"}))


@pytest.mark.parametrize(
    ("table", "control", "message"),
    [
        (MEANS.mask(MEANS > 86), None, "d has nan for"),
        (MEANS.assign(name="iris"), None, "name has iris for 0"),
        (MEANS.rename(columns={"b": "a"}), None, "Several columns are named a"),
        (MEANS[:1], None, "at least 2 data sets"),
        (MEANS, "Mine", "control must be one of a, mine"),
    ],
)
def test_mistakes_are_named(table, control, message):
    with pytest.raises(ValueError, match=message):
        hk.rank(table, control)
