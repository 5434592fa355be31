"""The screen, the sweep and the tree, each on its own against the definition."""

import numpy as np
import pytest

import hubkit as hk
from hubkit.neighbors._rows import read_only
from hubkit.neighbors.exact._brute import BruteForce
from hubkit.neighbors.exact.bytes import _screen as _byte_screen
from hubkit.neighbors.exact.bytes._codes import encode, fit_grid
from hubkit.neighbors.exact.tree._search import Tree
from hubkit.neighbors.metrics._resolve import resolve_metric
from tests.neighbors.exact.dense_cases import (
    DEFINITIONS,
    KINDS,
    check,
    make,
    make_job,
    naive_lists,
    solve,
)
from tests.neighbors.exact.searching import sorted_lists


@pytest.mark.parametrize("metric", DEFINITIONS)
@pytest.mark.parametrize("kind", KINDS)
def test_awkward_data(kind, metric):
    for seed, (width, k) in enumerate([(1, 9), (3, 1), (11, 33)]):
        X = make(kind, (1300, width), seed)
        check(X, make_job(X, k, X[:37]), metric)


@pytest.mark.parametrize("metric", DEFINITIONS)
def test_every_width(metric):
    for width in [*range(1, 42), 255, 256, 257, 520]:
        X = make("normal", (70, width), width)
        assert check(X, make_job(X, 5, X[:9]), metric) == 1


def test_every_small_count_of_items_with_all_others_listed():
    for n_items in [*range(2, 70), 255, 256, 257]:
        X = make("tenths", (n_items, 5), n_items)
        assert check(X, make_job(X, n_items - 1)) == 1


@pytest.mark.parametrize("n_items", [2047, 2048, 2049, 16385, 40000])
def test_trees_with_several_levels(n_items):
    X = make("pixels", (n_items, 2))
    check(X, make_job(X, 12, X[-20:], n_threads=2))


def test_rows_as_far_apart_as_codes_can_be():
    X = read_only(np.random.default_rng(0).integers(0, 2, (40, 1)) * np.ones(1100), np.float64)
    assert check(X, make_job(X, 39)) == 1


@pytest.mark.parametrize("n_groups", [2, 5, 100])
@pytest.mark.parametrize("kind", ["normal", "duplicates", "trend"])
def test_groups(kind, n_groups):
    X = make(kind, (900, 6))
    check(X, make_job(X, 20, X[:50], groups=np.arange(900) * n_groups // 900))


@pytest.mark.parametrize("shift", [3.0, -1e6, 1e15, 1e149])
@pytest.mark.parametrize("kind", ["normal", "binary", "lognormal", "subnormal"])
def test_queries_far_outside_the_items(kind, shift):
    X = make(kind, (1500, 10))
    queries = make(kind, (30, 10), 1) + shift * make("binary", (30, 10), 2)
    check(X, make_job(X, 7, queries))


@pytest.mark.parametrize("kind", KINDS)
def test_the_byte_bound_holds(kind):
    X = make(kind, (400, 13))
    queries = read_only(np.r_[X[:20], 3 * X[20:40]], np.float64)
    grid = fit_grid(X, np.arange(len(X)))
    items, asked = encode(X, grid, 1), encode(queries, grid, 1)
    sads = np.abs(asked.words.view(np.uint8)[:, None] - items.words.view(np.uint8).astype(int))
    distances = np.abs(queries[:, None] - X).sum(axis=2)

    reach = (distances * (1 + 1e-14) - asked.overshoots[:, None]) * grid.scale

    assert (reach + 1e-9 >= sads.sum(axis=2) - asked.errors[:, None] - items.errors).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind", ["normal", "binary", "pixels", "offset", "tiny", "huge", "one outlier", "lognormal"]
)
def test_the_screen_proves_most_lists_of_ordinary_data(kind):
    X = make(kind, (12000, 20))
    assert check(X, make_job(X, 10, X[:40])) >= 0.9


def test_the_screen_takes_many_queries_in_parts(monkeypatch):
    monkeypatch.setattr(_byte_screen, "QUERIES_AT_ONCE", 16)
    X = read_only(np.r_[make("normal", (3000, 9)), np.zeros((9000, 9))], np.float64)
    job = make_job(X, 3, np.r_[3 * X[:20], X[-20:]])

    check(X, job)

    assert set(range(20, 40)) <= set(_byte_screen.ByteScreen(X).solve(job)) < set(range(40))


def test_the_screen_gives_up_where_bytes_cannot_tell_rows_apart():
    X = make("all equal", (12000, 3))
    assert check(X, make_job(X, 10, X[:10])) == 0


@pytest.mark.parametrize("kind", ["normal", "half steps", "tenths", "lognormal", "mostly zero"])
def test_bad_guesses_never_change_a_result(kind, monkeypatch):
    """Limits that are far too low leave lists that only the proof can reject."""
    attempt = _byte_screen.ByteScreen._try

    def without_margins(self, job, codes, pending, margins, *rest, **options):
        return attempt(self, job, codes, pending, np.zeros_like(margins), *rest, **options)

    monkeypatch.setattr(_byte_screen.ByteScreen, "_try", without_margins)
    X = make(kind, (3000, 12))
    check(X, make_job(X, 10, X[:100]))
    monkeypatch.setattr(
        _byte_screen, "_stages", lambda n_tiles, *_: np.array([[9, 1], [n_tiles, 10]])
    )
    assert check(X, make_job(X, 10, X[:100])) < 1


@pytest.mark.parametrize("kind", ["all equal", "duplicates", "binary"])
def test_duplicates_do_not_make_the_tree_quadratic(kind):
    X = make(kind, (50000, 3))
    tree = Tree(X, resolve_metric("manhattan"), 1)
    job, everything = make_job(X, 30), np.arange(len(X))
    assert tree.visits_less_than(0.02, job, everything)
    assert not tree.visits_less_than(0.0001, job, everything)


@pytest.mark.parametrize("p", [0.001, 0.1, 0.5, 1.5, 3, 50, 1e6])
@pytest.mark.parametrize("method", ["sweep", "tree"])
def test_minkowski_bounds_lose_no_neighbour(method, p):
    metric = resolve_metric(hk.Minkowski(p))
    for kind in KINDS:
        X = make(kind, (300, 5))
        job = make_job(X, 6, X[:11])
        lists = sorted_lists(X, job.queries, 6, metric, (job.query_tags, job.item_tags))

        solve(method, X, job, metric)

        np.testing.assert_array_equal((job.indices, job.distances), lists, err_msg=kind)


@pytest.mark.parametrize("k", [5, 257, 599])
def test_brute_force_matches_the_definition(k):
    X = make("tenths", (600, 9))
    job = make_job(X, k, X[:30])

    lists = BruteForce(X, resolve_metric("manhattan")).search(
        job.queries, k, job.query_tags, job.item_tags, 1
    )

    np.testing.assert_array_equal(lists, naive_lists(X, job, "manhattan"))


@pytest.mark.parametrize("asked", [[2], [2, 3, 4], [2, 4, 3, 5], [4, 3, 2], [1, 3]])
def test_a_task_copies_its_queries_only_if_they_are_scattered(asked):
    X = read_only(make("normal", (9, 4)))
    rows = make_job(X, 2).rows(np.array(asked))

    np.testing.assert_array_equal(rows, X[asked])
    assert np.shares_memory(rows, X) == (asked in ([2], [2, 3, 4]))
