import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import hubkit as hk
from tests.learn.samples import as_lists, manhattan, nearest_rows, sample

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps no row:hubkit.HubkitWarning")


def naive_edited(X, y, k, rule):
    def stays(i):
        around = [y[j] for j in nearest_rows(X, X[i], [j for j in range(len(X)) if j != i])[:k]]
        if rule == "mode":
            return y[i] == min(around, key=lambda label: (-around.count(label), label))
        if rule == "all":
            return set(around) == {y[i]}
        return around.count(y[i]) > k / 2 or y.index(y[i]) == i

    return [i for i in range(len(X)) if stays(i)]


def naive_condensed(X, y, rho, seed):
    rows, draws = range(len(X)), np.random.RandomState(seed)
    between = [manhattan(X[i], X[j]) for i in rows for j in rows if y[i] != y[j]]
    margin = rho * min(distance for distance in between if distance > 0)
    kept = [draws.choice([i for i in rows if y[i] == label]) for label in sorted(set(y))]

    def nearest(i, same):
        return min(manhattan(X[i], X[j]) for j in kept if (y[j] == y[i]) == same)

    while left := [
        i for i in rows if i not in kept and not nearest(i, False) - nearest(i, True) > margin
    ]:
        kept.append(draws.choice(left))
    return sorted(kept)


@pytest.mark.parametrize("rule", ["mode", "all", "majority"])
@pytest.mark.parametrize(("seed", "k"), [(0, 3), (1, 2), (3, 4)])
def test_editing_matches_the_definition(rule, seed, k):
    X, y, _ = sample(seed)

    found = hk.EditedSelector(k, rule=rule).fit(X, y).sample_indices_

    assert found.tolist() == naive_edited(*as_lists(X, y), k, rule)


@pytest.mark.parametrize("rho", [0, 0.99])
@pytest.mark.parametrize("seed", range(4))
def test_condensing_matches_the_definition_on_rows_of_any_form(rho, seed):
    X, y, _ = sample(seed)
    X = X + 4 * y[:, None] * (np.arange(len(y)) > 1)[:, None]
    y[:2] = 0, 1  # enemies at distance 0
    forms = [(X, "manhattan"), (sparse.csr_matrix(X), "manhattan")]

    for rows, metric in [*forms, (cdist(X, X, "cityblock"), "precomputed")]:
        found = hk.CondensedSelector(rho, random_state=seed, metric=metric).fit(rows, y)

        assert found.sample_indices_.tolist() == naive_condensed(*as_lists(X, y), rho, seed)


def test_the_margin_counts_the_enemy_behind_an_identical_one():
    X, y = [[0], [0], [0.1], [5], [10], [20]], [0, 1, 0, 0, 1, 1]

    for seed in range(10):
        found = hk.CondensedSelector(1, random_state=seed).fit(X, y).sample_indices_

        assert found.tolist() == naive_condensed(X, y, 1, seed)


def test_the_condensed_rows_label_every_training_row_rightly():
    digits = hk.load("digits")
    X, y = digits.X[:400], digits.y[:400]

    kept_X, kept_y = hk.CondensedSelector().fit_resample(X, y)

    assert len(kept_y) < 100
    assert hk.KNNClassifier(1).fit(kept_X, kept_y).score(X, y) == 1


def test_losing_a_whole_class_draws_a_warning():
    with pytest.warns(hk.HubkitWarning, match="keeps no row of the class 'rare'"):
        hk.EditedSelector().fit([[0], [1], [2], [3], [4]], ["a", "a", "rare", "a", "a"])


@pytest.mark.parametrize(
    ("selector", "message"),
    [
        (hk.EditedSelector(rule="most"), "rule"),
        (hk.CondensedSelector(2), "rho"),
        (hk.CondensedSelector(0.5, metric="inner_product"), "negative"),
    ],
)
def test_bad_parameters_are_refused(selector, message):
    with pytest.raises(ValueError, match=message):
        selector.fit(*sample(0)[:2])
