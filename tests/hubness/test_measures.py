import json

import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_wine

import hubkit as hk
from hubkit.hubness._chance import RandomLists
from hubkit.hubness._counts import encode_labels
from hubkit.hubness._measures import count_measures
from tests.hubness import naive


@pytest.mark.parametrize("seed", range(12))
def test_measures_match_their_definitions(seed):
    rng = np.random.default_rng(seed)
    counts = rng.geometric([0.9, 0.3, 0.02][seed % 3], size=40) - seed % 2

    assert count_measures(counts) == pytest.approx(naive.measures(counts.tolist()), rel=1e-11)


def test_equal_counts_have_no_hubness():
    assert count_measures(np.full(7, 3)) == pytest.approx(naive.measures([3] * 7), abs=1e-15)
    assert hk.skewness([0.3, 0.1 + 0.2, 0.3]) == 0
    assert hk.skewness([0, 0]) == 0


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_skewness_does_not_depend_on_scale(scale):
    assert hk.skewness(np.array([0, 0, 1, 5]) * scale) == pytest.approx(stats.skew([0, 0, 1, 5]))


@pytest.mark.parametrize("counts", [[], [[1, 2]], [1, np.nan], ["a"], None])
def test_skewness_refuses_what_is_not_counts(counts):
    with pytest.raises(ValueError, match="counts"):
        hk.skewness(counts)


def test_chance_values_of_a_large_sparsely_queried_index():
    chance = RandomLists(200_000, 1000, 10).measures()

    assert chance["skewness"] == pytest.approx(stats.binom.stats(1000, 10 / 200_000, moments="s"))
    assert chance["antihub_occurrence"] == pytest.approx((1 - 10 / 200_000) ** 1000)


@pytest.mark.parametrize(("n_items", "n_queries"), [(200_000, 1000), (2000, None), (50, 20_000)])
def test_hub_threshold_is_the_corrected_binomial_quantile_or_twice_the_mean(n_items, n_queries):
    trials, pool = (n_queries, n_items) if n_queries else (n_items - 1, n_items - 1)
    quantile = stats.binom.isf(0.001 / n_items, trials, 10 / pool) + 1

    threshold = RandomLists(n_items, n_queries, 10).hub_threshold(0.001)

    assert threshold == max(quantile, 2 * 10 * (n_queries or n_items) / n_items)


@pytest.mark.parametrize("n_queries", [None, 7])
def test_lists_that_hold_everything_leave_nothing_to_chance(n_queries):
    k = 6 if n_queries is None else 7
    lists = RandomLists(7, n_queries, k)

    assert lists.measures() == pytest.approx(naive.measures([k] * 7), abs=1e-12)
    assert lists.weighted_skewness(np.ones((7, k))) == 0


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["one set", "queries", "uneven groups", "grouped queries"])
def test_chance_values_match_simulated_lists(layout):
    rng = np.random.default_rng(0)
    n, k = 600, 5
    n_queries = 200 if "queries" in layout else None
    item_groups = rng.choice(4, n, p=[0.7, 0.2, 0.06, 0.04]) if "group" in layout else np.arange(n)
    row_groups = {"queries": np.full(200, -1), "grouped queries": np.arange(200) % 5}.get(
        layout, item_groups
    )
    y, row_labels = item_groups % 2, row_groups % 2
    weights = rng.random((len(row_groups), k))
    barred = row_groups[:, None] == item_groups
    draws = []
    for _ in range(80):
        indices = np.argsort(rng.random(barred.shape) + barred)[:, :k]
        draws.append(
            naive.measures(np.bincount(indices.ravel(), minlength=n).tolist())
            | {
                "weighted": stats.skew(np.bincount(indices.ravel(), weights.ravel(), n)),
                "bad": np.mean(y[indices] != row_labels[:, None]),
            }
        )
    groups = encode_labels(item_groups, row_groups if n_queries else None, n, n_queries)

    lists = RandomLists(n, n_queries, k, groups if "group" in layout else None)

    chance = lists.measures() | {
        "weighted": lists.weighted_skewness(weights),
        "bad": lists.bad_share(encode_labels(y, row_labels if n_queries else None, n, n_queries)),
    }
    for name, value in chance.items():
        simulated = [draw[name] for draw in draws]
        assert value == pytest.approx(np.mean(simulated), abs=4 * stats.sem(simulated)), name


PEER_NAMES = {
    "skewness": "k_skewness",
    "skewness_truncnorm": "k_skewness_truncnorm",
    "robin_hood": "robinhood",
}


@pytest.mark.parametrize("data", ["wine", "gaussian_0"])
@pytest.mark.parametrize("setting", ["one_set_euclidean", "one_set_cosine", "queries_euclidean"])
def test_matches_scikit_hubness(shared, data, setting):
    reference = json.loads((shared / "reference/skhubness.json").read_text())
    expected = reference["datasets"][data]["measures"][setting]
    X = load_wine().data if data == "wine" else np.random.RandomState(0).normal(size=(500, 100))
    held_out = (np.arange(len(X)) % 5 == 0) & setting.startswith("queries")
    rows = np.flatnonzero(~held_out)

    analysis = hk.analyze(
        X[rows], queries=X[held_out] if held_out.any() else None, metric=setting.split("_")[-1]
    )

    assert analysis.points["occurrences"].tolist() == expected["k_occurrence"]
    assert rows[analysis.points["hub"]].tolist() == expected["hubs"]
    assert rows[analysis.points["antihub"]].tolist() == expected["antihubs"]
    for name in naive.measures([1, 2]):
        assert analysis.measures[name] == pytest.approx(expected[PEER_NAMES.get(name, name)], 1e-9)
